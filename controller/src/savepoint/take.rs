//! Takes the savepoint that a user has asked for.

use std::sync::Arc;
use std::time::Duration;

use reqwest::StatusCode;
use weir_planner::{Endpoint, FailureKind, JobId, Standing, Time, Trigger};
use weir_spec::{ExternalCluster, FlinkSavepointStatus, SavepointFormat};

use super::errands::Ending;
use super::{Errands, Pass};
use crate::calls::operations::{await_savepoint, behind, trigger_savepoint};
use crate::context::now;
use crate::flink::Flinks;
use crate::kubernetes::Job;
use crate::redact::Redactor;
use crate::work::{Outcome, Topic};

const FAILED: &str = "SavepointFailed";
const WAIT_FOR_JOB: Duration = Duration::from_secs(300);
const WAIT_FOR_FLINK: Duration = Duration::from_secs(3600);
pub(super) const AGAIN: Duration = Duration::from_secs(2);

/// The operation that a status says is under way.
pub(super) struct Intent {
    endpoint: Endpoint,
    job: JobId,
    trigger_id: String,
}

pub(super) fn endpoint_of(status: &FlinkSavepointStatus) -> Option<Endpoint> {
    let cluster = status.cluster.clone()?;
    Some(Endpoint {
        url: cluster.url?,
        secret_name: cluster.secret_name,
        managed: None,
    })
}

impl Pass<'_> {
    pub(super) async fn take(&self) -> Outcome {
        let status = self.savepoint.status.clone();
        if let Some(path) = status.path.clone() {
            self.context.errands.forget(self.key);
            return self
                .show(
                    status,
                    Standing::Ready,
                    "Taken",
                    &format!("The savepoint is at {path}"),
                )
                .await
                .map(|()| None);
        }
        if let Some(failure) = self.failure() {
            self.context.errands.forget(self.key);
            return self
                .show(status, Standing::Stalled, FAILED, failure)
                .await
                .map(|()| None);
        }
        match self.intent() {
            Some(intent) => self.collect(intent).await,
            None => self.begin().await,
        }
    }

    fn failure(&self) -> Option<&str> {
        let ready = self.savepoint.status.conditions.first()?;
        (ready.reason == FAILED).then_some(&ready.message)
    }

    pub(super) fn intent(&self) -> Option<Intent> {
        let status = Some(&self.savepoint.status)
            .filter(|status| status.path.is_none() && self.failure().is_none())?;
        Some(Intent {
            endpoint: endpoint_of(status)?,
            job: status.job_id.clone()?.try_into().ok()?,
            trigger_id: status.trigger_id.clone()?,
        })
    }

    pub(super) fn job(&self) -> Option<Arc<Job>> {
        let name = self.savepoint.spec.job_name.as_deref()?;
        self.reader.follow(&Topic::Job(&self.key.namespace, name));
        self.context.jobs.get(&self.key.namespace, name)
    }

    fn created_at(&self) -> Time {
        self.savepoint
            .meta
            .creation_timestamp
            .as_ref()
            .map_or_else(now, |time| time.0.into())
    }

    async fn begin(&self) -> Outcome {
        let (spec, deadline) = (&self.savepoint.spec, self.created_at() + WAIT_FOR_JOB);
        let name = spec.job_name.as_deref().unwrap_or_default();
        let Some(job) = self.job() else {
            return self
                .wait(
                    deadline,
                    "JobNotFound",
                    &format!("Waiting for the FlinkJob {name}, which does not exist"),
                )
                .await;
        };
        let is_running = |(release, id): &(&weir_planner::Release, JobId)| {
            self.reader.follow(&Topic::FlinkJobs(
                &self.key.namespace,
                &release.endpoint,
                id.name_tag(),
            ));
            let flink = Flinks::follow(
                self.context,
                self.reader,
                &self.key.namespace,
                &release.endpoint,
            );
            flink.job(*id).is_some_and(|job| job.all_running())
        };
        let Some((release, id)) = job
            .ledger()
            .and_then(|ledger| ledger.steady_run())
            .filter(is_running)
        else {
            let message = format!("Waiting until {name} is a streaming job of which all tasks run");
            return self.wait(deadline, "WaitingForJob", &message).await;
        };
        let Some(directory) = release.dirs.savepoints.clone() else {
            let message = format!(
                "{name} has nowhere to keep a savepoint; set stateDir on it or on its cluster"
            );
            return self
                .wait(Time::default(), "StateDirMissing", &message)
                .await;
        };

        let asked = spec.format.as_deref().and_then(SavepointFormat::parse);
        let backend = release
            .spec
            .option("state.backend.type")
            .unwrap_or_default();
        if asked == Some(SavepointFormat::Canonical) && weir_spec::flink::is_forst(&backend) {
            let (status, cause) = (
                self.savepoint.status.clone(),
                "The ForSt state backend takes no canonical savepoint. Ask for one without a format",
            );
            return self
                .show(status, Standing::Stalled, FAILED, cause)
                .await
                .map(|()| None);
        }
        let format = asked.unwrap_or(release.spec.savepoint_format);
        let trigger = Trigger {
            id: format!("{:032x}", fastrand::u128(..)),
            directory,
            native: format == SavepointFormat::Native,
            since: now(),
        };
        let Endpoint {
            url, secret_name, ..
        } = release.endpoint.clone();
        let status = FlinkSavepointStatus {
            job_id: Some(id.to_string()),
            trigger_id: Some(trigger.id.clone()),
            cluster: Some(ExternalCluster {
                url: Some(url),
                secret_name,
            }),
            ..self.savepoint.status.clone()
        };
        self.show(
            status,
            Standing::Reconciling,
            "Taking",
            "Flink is taking the savepoint",
        )
        .await?;
        let intent = Intent {
            endpoint: release.endpoint.clone(),
            job: id,
            trigger_id: trigger.id.clone(),
        };
        self.ending(intent, Some(trigger));
        Ok(None)
    }

    /// Follows an operation that has been triggered, by this process or by an earlier one.
    pub(super) async fn collect(&self, intent: Intent) -> Outcome {
        let mut status = self.savepoint.status.clone();
        let job = self.job();
        let run = job.as_ref().and_then(|job| job.ledger()?.steady_run());
        let goes_on = run.is_some_and(|(_, id)| id == intent.job);
        match self.ending(intent, None) {
            None | Some(Ending::Disposed | Ending::Needed) => {
                let began = status
                    .conditions
                    .first()
                    .map(|ready| Time::from(ready.last_transition_time.0));
                return self
                    .wait(
                        began.unwrap_or_else(now) + WAIT_FOR_FLINK,
                        "Taking",
                        "Flink is taking the savepoint",
                    )
                    .await;
            }
            Some(Ending::Taken(path)) => {
                (status.path, status.time) = (Some(path.clone()), Some(now().for_api()));
                self.show(
                    status,
                    Standing::Ready,
                    "Taken",
                    &format!("The savepoint is at {path}"),
                )
                .await?;
                self.tell(
                    false,
                    "SavepointTaken",
                    format!("Took the savepoint {path}"),
                );
            }
            Some(Ending::Failed(cause)) if goes_on => {
                self.show(status, Standing::Stalled, FAILED, &cause).await?
            }
            // The job was being replaced, or its JobManager was. The next run is asked instead.
            Some(Ending::Failed(_) | Ending::Forgotten) => {
                (status.job_id, status.trigger_id, status.cluster) = (None, None, None);
                self.show(
                    status,
                    Standing::Reconciling,
                    "WaitingForJob",
                    "The job has restarted meanwhile",
                )
                .await?;
            }
        }
        Ok(None)
    }

    fn ending(&self, intent: Intent, mut trigger: Option<Trigger>) -> Option<Ending> {
        let (context, job, name) = (
            Arc::clone(self.context),
            self.job(),
            intent.trigger_id.clone(),
        );
        let flink = Flinks::get(self.context, &self.key.namespace, &intent.endpoint);
        Errands::follow(self.context, self.key, &name, async move {
            let before = flink.job(intent.job);
            let has_moved_on = || {
                let identity = job.as_ref().map(|job| &job.identity);
                let now = identity.and_then(|it| context.jobs.get(&it.namespace, &it.name));
                let run = now.as_ref().and_then(|job| job.ledger()?.steady_run());
                run.is_some_and(|(_, id)| id != intent.job)
            };
            let trace = loop {
                let taken = async {
                    if let Some(trigger) = &trigger {
                        trigger_savepoint(&flink, intent.job, trigger, false).await?;
                    }
                    trigger = None;
                    await_savepoint(&flink, intent.job, &intent.trigger_id).await
                };
                match taken.await {
                    Ok(Ok(path)) => return Ending::Taken(path),
                    Ok(Err(trace)) => break Ok(behind(&flink, before, trace).await),
                    Err(error) if error.has_status(StatusCode::NOT_FOUND) => {
                        tokio::time::sleep(AGAIN).await;
                        return Ending::Forgotten;
                    }
                    Err(error) if error.kind() == FailureKind::Refused => break Err(error),
                    Err(_) if has_moved_on() => return Ending::Forgotten,
                    Err(_) => tokio::time::sleep(AGAIN).await,
                }
            };
            let redactor = Redactor::of(&context, job.as_deref()).await;
            Ending::Failed(trace.map_or_else(
                |error| redactor.failure(FAILED, &error).cause,
                |trace| redactor.cause(&trace),
            ))
        })
    }
}
