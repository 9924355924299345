//! Flink's asynchronous operations: savepoints, checkpoints and disposals.

use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use serde_json::json;
use weir_planner::request::{Checkpoint, Savepoint, SavepointOutcome};
use weir_planner::{Failure, FailureKind, JobId, JobView, Trigger};

use super::Caller;
use crate::flink::replies::{CheckpointConfig, Exceptions, Operation, Progress, Triggered};
use crate::flink::{Call, CallError, Flink};

/// How long the answer to a stop is held back so that it arrives together with the job's end.
const ENDS_WITHIN: Duration = Duration::from_millis(500);

/// Polls, fast at first, until the operation is over.
async fn outcome(flink: &Flink, path: &[&str]) -> Result<Operation, CallError> {
    let started = Instant::now();
    loop {
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_secs(2)),
        )
        .await;
        let progress: Progress = flink.call(Call::get("progress", path)).await?;
        if progress.status.id == "COMPLETED" {
            return Ok(progress.operation.unwrap_or_default());
        }
    }
}

/// ForSt fails its task when it is asked for a canonical savepoint. Only Flink knows the backend, since the
/// cluster or the job's code may have chosen it.
async fn is_on_forst(flink: &Flink, job: JobId) -> Result<bool, CallError> {
    let path = ["jobs", &job.to_string(), "checkpoints", "config"];
    match flink
        .call::<CheckpointConfig>(Call::get("checkpoint-config", &path))
        .await
    {
        Ok(config) => Ok(config
            .state_backend
            .is_some_and(|name| name.contains("ForSt"))),
        Err(error) if error.has_status(reqwest::StatusCode::NOT_FOUND) => Ok(false),
        Err(error) => Err(error),
    }
}

pub(crate) async fn trigger_savepoint(
    flink: &Flink,
    job: JobId,
    trigger: &Trigger,
    stop: bool,
) -> Result<(), CallError> {
    let (name, route, directory) = if stop {
        ("stop", "stop", "targetDirectory")
    } else {
        ("savepoint", "savepoints", "target-directory")
    };
    let format = if trigger.native || is_on_forst(flink, job).await? {
        "NATIVE"
    } else {
        "CANONICAL"
    };
    let body = json!({"triggerId": trigger.id, directory: trigger.directory, "formatType": format});
    flink
        .call::<IgnoredAny>(Call::post(name, &["jobs", &job.to_string(), route], body))
        .await
        .map(drop)
}

/// The savepoint's path, or the trace of its failure.
pub(crate) async fn await_savepoint(
    flink: &Flink,
    job: JobId,
    trigger_id: &str,
) -> Result<Result<String, String>, CallError> {
    let operation = outcome(flink, &["jobs", &job.to_string(), "savepoints", trigger_id]).await?;
    match (operation.location, operation.failure) {
        (Some(path), _) if !path.is_empty() => Ok(Ok(path)),
        (_, Some(failure)) => Ok(Err(failure.trace)),
        (_, None) => Err(CallError::NoAnswer(
            "Flink reports neither a savepoint nor a failure".into(),
        )),
    }
}

/// Has Flink remove a savepoint or a retained checkpoint. That it is gone already is no failure.
pub(crate) async fn dispose(flink: &Flink, path: &str) -> Result<(), CallError> {
    let call = Call::post(
        "dispose",
        &["savepoint-disposal"],
        json!({"savepoint-path": path}),
    );
    let Triggered { id } = flink.call(call).await?;
    match outcome(flink, &["savepoint-disposal", &id]).await?.failure {
        Some(failure) if !failure.trace.contains("FileNotFoundException") => {
            Err(CallError::Flink {
                status: reqwest::StatusCode::OK,
                trace: failure.trace,
            })
        }
        _ => Ok(()),
    }
}

/// Whether it has one of the reasons for which Flink gives a snapshot up after something else has failed.
fn is_secondary(trace: &str) -> bool {
    const REASONS: &[&str] = &[
        "CheckpointCoordinator shutdown",
        "Coordinator is suspending",
        "FailoverRegion is restarting",
        "JobManager failure",
        "Task has failed",
        "The job has failed",
        "task is closing",
    ];
    REASONS.iter().any(|words| trace.contains(words))
}

/// When a task fails under a snapshot, Flink reports only that the snapshot was given up. The task's own
/// failure is in the job's history, after the last change in `before`.
pub(crate) async fn behind(flink: &Flink, before: Option<JobView>, trace: String) -> String {
    let Some((before, config)) = before.zip(flink.config()).filter(|_| is_secondary(&trace)) else {
        return trace;
    };
    tokio::time::sleep(config.facts.cache_lag).await;
    let history = flink
        .call::<Exceptions>(Call::get(
            "exceptions",
            &["jobs", &before.id.to_string(), "exceptions"],
        ))
        .await;
    let entries = history
        .into_iter()
        .flat_map(|exceptions| exceptions.history.entries);
    let first = entries
        .filter(|entry| entry.timestamp > before.flink_time)
        .min_by_key(|entry| entry.timestamp);
    first.map_or(trace, |entry| entry.stacktrace)
}

/// The path in the failure of a stop that broke after its savepoint was complete.
pub(super) fn written_despite(trace: &str) -> Option<String> {
    let (_, rest) = trace.split_once("savepoint has been created at: ")?;
    rest.split_once(", but the corresponding job")
        .map(|(path, _)| path.to_owned())
}

impl Caller {
    pub(super) async fn savepoint(&self, request: &Savepoint) -> Result<SavepointOutcome, Failure> {
        let (flink, job) = (self.flink(&request.endpoint), request.job);
        let before = flink.job(job);
        let taken = async {
            let refusal = match trigger_savepoint(&flink, job, &request.trigger, request.stop).await
            {
                Err(error) if error.kind() == FailureKind::Unknown => return Err(error),
                other => other.err(),
            };
            // An earlier call with this trigger may have been accepted. If not, no savepoint is under way.
            match (
                await_savepoint(&flink, job, &request.trigger.id).await,
                refusal,
            ) {
                (Err(unknown), Some(refusal))
                    if unknown.has_status(reqwest::StatusCode::NOT_FOUND) =>
                {
                    Ok(Err(refusal.into_trace()))
                }
                (outcome, _) => outcome,
            }
        };
        let outcome = match self.explain("SavepointFailed", taken.await).await? {
            Ok(path) => SavepointOutcome::Taken(path),
            Err(trace) => SavepointOutcome::Failed {
                written: written_despite(&trace),
                cause: self
                    .redactor()
                    .await
                    .cause(&behind(&flink, before, trace).await),
            },
        };
        if request.stop {
            let (started, ends) = (
                Instant::now(),
                matches!(outcome, SavepointOutcome::Taken(_)),
            );
            let is_live = || flink.job(job).is_some_and(|job| !job.state.has_ended());
            while flink.refresh().await.is_ok()
                && ends
                && is_live()
                && started.elapsed() < ENDS_WITHIN
            {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
        Ok(outcome)
    }

    pub(super) async fn checkpoint(&self, request: &Checkpoint) -> Result<u64, Failure> {
        let (flink, job) = (self.flink(&request.endpoint), request.job.to_string());
        let before = flink.job(request.job);
        let taken = async {
            let Triggered { id } = flink
                .call(Call::post(
                    "checkpoint",
                    &["jobs", &job, "checkpoints"],
                    json!({}),
                ))
                .await?;
            let operation = outcome(&flink, &["jobs", &job, "checkpoints", &id]).await?;
            if let Some(id) = operation.checkpoint_id {
                return Ok(id);
            }
            let trace = operation
                .failure
                .map_or_else(|| "The checkpoint failed".into(), |failure| failure.trace);
            Err(CallError::Flink {
                status: reqwest::StatusCode::OK,
                trace: behind(&flink, before, trace).await,
            })
        };
        self.explain("CheckpointFailed", taken.await).await
    }
}

#[cfg(test)]
mod tests {
    use super::{is_secondary, written_despite};

    #[test]
    fn a_failover_is_not_taken_for_the_cause_of_a_failed_snapshot() {
        assert!(is_secondary(
            "x.CheckpointException: FailoverRegion is restarting."
        ));
        assert!(!is_secondary(
            "x.CheckpointException: Checkpoint expired before completing."
        ));
    }

    #[test]
    fn the_path_of_a_stop_that_broke_late_is_read_from_its_failure() {
        let trace = "x.StopWithSavepointStoppingException: A savepoint has been created at: s3://a/savepoint-1, \
            but the corresponding job 00 failed during stopping.";
        assert_eq!(
            written_despite(trace).as_deref(),
            Some("s3://a/savepoint-1")
        );
        assert_eq!(
            written_despite("x.CheckpointException: Checkpoint expired"),
            None
        );
    }
}
