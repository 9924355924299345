//! What Flink knows of a job's checkpoints.

use weir_planner::request::{Checkpoints, ReadCheckpoints, ReadRetention};
use weir_planner::{Failure, JobId, Snapshot};

use super::Caller;
use crate::flink::replies::{
    Checkpoint, CheckpointConfig, CheckpointStatistics, JobPlan, LatestCheckpoints,
};
use crate::flink::{Call, CallError, Flink};

const REASON: &str = "CheckpointsUnreadable";

impl Caller {
    pub(super) async fn read_checkpoints(
        &self,
        request: &ReadCheckpoints,
    ) -> Result<Option<Checkpoints>, Failure> {
        let flink = self.flink(&request.endpoint);
        let Some(latest) = self
            .explain(REASON, latest(&flink, request.job).await)
            .await?
        else {
            return Ok(None);
        };
        let mut checkpoints = summarise(latest);
        if let Some((_, cause)) = &mut checkpoints.failed {
            *cause = self.redactor().await.cause(cause);
        }
        Ok(Some(checkpoints))
    }

    pub(super) async fn read_retention(&self, request: &ReadRetention) -> Result<bool, Failure> {
        let call = Call::get(
            "checkpoint-config",
            &["jobs", &request.job.to_string(), "checkpoints", "config"],
        );
        let config: CheckpointConfig = self
            .explain(REASON, self.flink(&request.endpoint).call(call).await)
            .await?;
        Ok(config.externalization.enabled && !config.externalization.delete_on_cancellation)
    }
}

/// None for a batch job.
async fn latest(flink: &Flink, job: JobId) -> Result<Option<LatestCheckpoints>, CallError> {
    let job = job.to_string();
    match flink
        .call::<CheckpointStatistics>(Call::get("checkpoints", &["jobs", &job, "checkpoints"]))
        .await
    {
        Ok(statistics) => Ok(Some(statistics.latest)),
        // Flink says the same of a streaming job that is, or failed while it was, initialising.
        Err(error) if error.says("Checkpointing has not been enabled") => {
            let plan = flink
                .call::<JobPlan>(Call::get("job-plan", &["jobs", &job, "plan"]))
                .await;
            let is_batch = plan.is_ok_and(|plan| plan.plan.kind.as_deref() == Some("BATCH"));
            Ok((!is_batch).then(LatestCheckpoints::default))
        }
        Err(error) => Err(error),
    }
}

fn summarise(latest: LatestCheckpoints) -> Checkpoints {
    let snapshot = |checkpoint: Checkpoint| Snapshot {
        id: checkpoint.id,
        // A checkpoint in the JobManager's memory has a remark in angle brackets for a path.
        path: checkpoint
            .external_path
            .filter(|path| !checkpoint.discarded && !path.is_empty() && !path.starts_with('<')),
    };
    let savepoint = latest.savepoint.filter(|savepoint| {
        let rewound = |restored: &Checkpoint| {
            restored.id < savepoint.id && restored.trigger_timestamp > savepoint.trigger_timestamp
        };
        !latest.restored.as_ref().is_some_and(rewound)
    });
    Checkpoints {
        completed: latest.completed.map(snapshot),
        stopped: savepoint.as_ref().is_some_and(|savepoint| {
            savepoint.checkpoint_type.as_deref() == Some("SYNC_SAVEPOINT")
        }),
        // Flink never discards a savepoint, though it may say so.
        savepoint: savepoint.map(|savepoint| {
            snapshot(Checkpoint {
                discarded: false,
                ..savepoint
            })
        }),
        restored: latest.restored.map(snapshot),
        failed: latest
            .failed
            .map(|failed| (failed.id, failed.failure_message.unwrap_or_default())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn state_that_cannot_or_must_not_be_restored_is_not_offered() {
        let latest = json!({
            "completed": {"id": 4, "external_path": "s3://a/chk-4", "discarded": true},
            "savepoint": {"id": 5, "external_path": "s3://a/savepoint-5", "trigger_timestamp": 100},
            "restored": {"id": 4, "external_path": "<checkpoint-not-externally-addressable>", "restore_timestamp": 200},
        });
        let checkpoints = summarise(serde_json::from_value(latest).unwrap());
        let without_path = Some(Snapshot { id: 4, path: None });
        assert_eq!(
            (&checkpoints.completed, &checkpoints.restored),
            (&without_path, &without_path)
        );
        assert_eq!(checkpoints.savepoint, None);
    }
}
