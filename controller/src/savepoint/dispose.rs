//! Removes the files of a deleted FlinkSavepoint that asks for it, once nothing needs them.

use std::sync::Arc;
use std::time::Duration;

use weir_planner::{Endpoint, Standing, Time};

use super::errands::Ending;
use super::take::{AGAIN, endpoint_of};
use super::{Errands, Pass};
use crate::calls::operations;
use crate::context::{Context, now};
use crate::facts::Known;
use crate::flink::Flinks;
use crate::kubernetes::{CLUSTER_ANNOTATION, Key, set_finalizer};
use crate::needs::Doomed;
use crate::work::{Outcome, Topic};

/// After this long the object goes, and its files stay.
const PATIENCE: Duration = Duration::from_secs(300);
const LOOK_AGAIN: Duration = Duration::from_secs(10);

impl Pass<'_> {
    pub(super) async fn dispose(&self) -> Outcome {
        let deleted_at = self
            .savepoint
            .meta
            .deletion_timestamp
            .as_ref()
            .map(|time| Time::from(time.0));
        let deadline = deleted_at.unwrap_or_default() + PATIENCE;
        let Some(path) = self.savepoint.path() else {
            return match self.intent().filter(|_| now() < deadline) {
                Some(intent) => self.collect(intent).await.map(|_| Some(deadline)),
                None => self.release().await,
            };
        };
        let doomed = Doomed {
            namespace: &self.key.namespace,
            path,
            record: Some(&self.key.name),
        };
        if let Some(record) = doomed.kept_for_successor(self.context) {
            self.tell(
                false,
                "NotDisposed",
                format!("{path} stays, since the final record {record} points to it"),
            );
            return self.release().await;
        }
        if let Some(job) = doomed.needed_by(self.context, None) {
            self.reader.follow(&Topic::Job(&job.namespace, &job.name));
            let is_neighbour = job.namespace == self.key.namespace;
            return self
                .wait_for(deadline, is_neighbour.then_some(&job.name))
                .await;
        }

        let cause = match self.disposer() {
            None => "its cluster is gone".to_owned(),
            Some(endpoint) => {
                let (context, key) = (Arc::clone(self.context), self.key.clone());
                let errand = remove(context, key, endpoint, path.to_owned());
                match Errands::follow(self.context, self.key, "dispose", errand) {
                    Some(Ending::Disposed) => return self.release().await,
                    Some(Ending::Needed) => {
                        self.context.errands.forget(self.key);
                        return self.wait_for(deadline, None).await;
                    }
                    Some(Ending::Failed(cause)) => cause,
                    // One attempt is always seen to its end, however long the wait before it was.
                    _ => return Ok(None),
                }
            }
        };
        self.context.errands.forget(self.key);
        if now() >= deadline {
            self.tell(
                true,
                "DisposalFailed",
                format!("{path} is left behind: {cause}"),
            );
            return self.release().await;
        }
        let message = format!("The savepoint cannot be disposed of: {cause}");
        self.show(
            self.savepoint.status.clone(),
            Standing::Reconciling,
            "DisposalFailed",
            &message,
        )
        .await?;
        Ok(Some(now() + LOOK_AGAIN))
    }

    /// This wait has no end: giving up would either break the job or leave the files for good.
    async fn wait_for(&self, deadline: Time, neighbour: Option<&str>) -> Outcome {
        let who = neighbour.unwrap_or("a job in another namespace");
        let message = format!(
            "Waiting until {who} no longer needs the savepoint. Set disposeOnDelete: false to keep its files"
        );
        self.wait(deadline, "StillNeeded", &message).await?;
        Ok(Some(now() + LOOK_AGAIN))
    }

    /// The Flink that runs the job now, or else the one that took the savepoint.
    fn disposer(&self) -> Option<Endpoint> {
        let of_job = || Some(self.job()?.ledger()?.release.as_ref()?.endpoint.clone());
        let of_record = || {
            let name = self
                .savepoint
                .meta
                .annotations
                .as_ref()?
                .get(CLUSTER_ANNOTATION)?;
            let cluster = self.context.clusters.get(&self.key.namespace, name)?;
            crate::cluster::endpoint(
                &Known {
                    context: self.context,
                    reader: self.reader,
                },
                &cluster,
            )
            .ok()
        };
        of_job()
            .or_else(|| endpoint_of(&self.savepoint.status))
            .or_else(of_record)
    }

    async fn release(&self) -> Outcome {
        set_finalizer(self.context, self.savepoint, false)
            .await
            .map(|()| None)
    }
}

async fn remove(context: Arc<Context>, key: Key, endpoint: Endpoint, path: String) -> Ending {
    let doomed = Doomed {
        namespace: &key.namespace,
        path: &path,
        record: Some(&key.name),
    };
    let flink = Flinks::get(&context, &key.namespace, &endpoint);
    let cause = match doomed.is_needed_unwatched(&context).await {
        Ok(true) => return Ending::Needed,
        Ok(false) => match operations::dispose(&flink, &path).await {
            Ok(()) => return Ending::Disposed,
            Err(error) => error.to_string(),
        },
        Err(cause) => cause,
    };
    tokio::time::sleep(AGAIN).await;
    Ending::Failed(cause)
}
