//! Works on a job's storage through the state helper, with Flink's identity and never the controller's.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use weir_planner::request::{Claim, Disown, Search, Sweep};
use weir_planner::storage::{Host, Listing, Owner, Runs};
use weir_planner::{Failure, JobId};

use super::{Caller, operations};
use crate::cluster::run_helper_pod;
use crate::flink::MainCall;
use crate::flink::replies::JobPlan;
use crate::program::{STATE_HELPER, STATE_HELPER_CLASS};

const REASON: &str = "StorageUnavailable";

/// A store's client may retry for a minute before it names the cause.
const TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reply<T> {
    Ok(T),
    Error(String),
}

impl Caller {
    pub(super) async fn search(&self, search: &Search) -> Result<Listing, Failure> {
        let mut request = json!({
            "verb": "search",
            "checkpointDirs": search.checkpoint_dirs,
            "savepointDirs": search.savepoint_dirs,
            "paths": search.paths,
        });
        match search.runs {
            Runs::One(job) => request["job"] = job.to_string().into(),
            Runs::Named(tag) => request["jobPattern"] = tag.pattern().into(),
        }
        self.ask_helper(&search.host, request).await
    }

    pub(super) async fn claim(&self, claim: &Claim) -> Result<Option<Owner>, Failure> {
        let local_folder = claim
            .incarnation
            .as_ref()
            .map(|_| self.local_folder(&claim.host));
        let request = json!({
            "verb": "claim",
            "claimant": self.claimant().await?,
            "folder": claim.folder,
            "localFolder": local_folder.transpose()?,
            "restore": claim.restore,
            "replaces": claim.replaces,
        });
        self.ask_helper(&claim.host, request).await
    }

    pub(super) async fn disown(&self, disown: &Disown) -> Result<(), Failure> {
        let request = json!({
            "verb": "release",
            "claimant": self.claimant().await?,
            "folder": disown.folder,
            "localFolder": self.local_folder(&disown.host)?,
        });
        self.ask_helper(&disown.host, request).await
    }

    pub(super) async fn sweep(&self, Sweep { host, litter }: &Sweep) -> Result<(), Failure> {
        // Only a folder that is named after one of this job's own runs holds nothing else.
        let name = litter.directory.rsplit('/').next().unwrap_or_default();
        let is_own =
            JobId::try_from(name.to_owned()).is_ok_and(|run| self.job.identity.started(run));
        if !is_own
            || self
                .is_needed_unwatched("CleanupFailed", &litter.directory)
                .await?
        {
            return Ok(());
        }
        // With entropy injection a checkpoint's files lie elsewhere, and only Flink's disposal finds them.
        if let Some(path) = &litter.checkpoint {
            let _ = operations::dispose(&self.flink(&host.endpoint), path).await;
        }
        let request = json!({"verb": "remove", "directory": litter.directory});
        self.ask_helper(host, request).await
    }

    async fn claimant(&self) -> Result<&str, Failure> {
        let id = self.context.cluster_id.get(&self.context.client).await;
        id.map_err(|error| {
            let cause = format!("the controller cannot get the namespace kube-system, whose uid names this Kubernetes cluster: {error}");
            Failure::unavailable(REASON, cause)
        })
    }

    /// Where the JobManager's own disk records who runs the job, for jobs that share no storage.
    fn local_folder(&self, host: &Host) -> Result<String, Failure> {
        let config = self.flink(&host.endpoint).config();
        let config =
            config.ok_or_else(|| Failure::unavailable(REASON, "The JobManager does not answer"))?;
        let job = &self.job.identity;
        Ok(format!(
            "{}/weir-owners/{}/{}",
            config.upload_dir, job.namespace, job.name
        ))
    }

    async fn ask_helper<T: DeserializeOwned>(
        &self,
        host: &Host,
        request: Value,
    ) -> Result<T, Failure> {
        let request = request.to_string();
        let reply = match (&host.application, &host.endpoint.managed) {
            (Some(spec), Some(cluster)) => {
                match run_helper_pod(&self.context, &self.job, cluster, spec, &request).await {
                    Ok(reply) => reply,
                    Err(trace) => {
                        return Err(Failure::unavailable(
                            REASON,
                            self.redactor().await.cause(&trace),
                        ));
                    }
                }
            }
            _ => self.plan_helper(host, request).await?,
        };
        match serde_json::from_str(&reply) {
            Ok(Reply::Ok(answer)) => Ok(answer),
            Ok(Reply::Error(cause)) => Err(Failure::refused(
                REASON,
                self.redactor().await.cause(&cause),
            )),
            Err(_) => Err(Failure::unknown(
                REASON,
                "The state helper's reply cannot be read",
            )),
        }
    }

    /// The helper answers with the name of the job that it plans.
    async fn plan_helper(&self, host: &Host, request: String) -> Result<String, Failure> {
        let flink = self.flink(&host.endpoint);
        let jar = self
            .context
            .artifacts
            .store(self.namespace(), STATE_HELPER)
            .await?;
        let jar_id = self.upload(&flink, jar).await?.jar_id;
        let planned = flink.call_main::<JobPlan>(MainCall {
            route: "plan",
            jar_id: &jar_id,
            body: json!({"entryClass": STATE_HELPER_CLASS, "programArgsList": [request], "parallelism": 1}),
            is_python: false,
            timeout: TIMEOUT,
            only_for: None,
        });
        Ok(self.explain(REASON, planned.await).await?.plan.name)
    }
}
