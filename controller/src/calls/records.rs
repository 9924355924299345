//! The FlinkSavepoints that the controller writes.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::core::ObjectMeta;
use kube::{Api, Resource};
use serde_json::json;
use weir_planner::request::{FindPredecessor, Record, Retire, Supersede};
use weir_planner::{Failure, RecordView};
use weir_service::with_deadline;
use weir_spec::{FlinkJob, FlinkSavepoint, FlinkSavepointSpec, SavepointReason};

use super::{Caller, operations};
use crate::kubernetes::{
    CLUSTER_ANNOTATION, JOB_LABEL, Raw, SUPERSEDED_LABEL, Savepoint, Stored, is_namespace_ending,
};

fn failure(error: kube::Error) -> Failure {
    let cause = match error {
        kube::Error::Api(status) => status.message,
        error => error.to_string(),
    };
    Failure::unavailable(
        "RecordFailed",
        format!("The job's FlinkSavepoints cannot be read or written: {cause}"),
    )
}

/// Takes an answer with this code for a success.
fn tolerate<T>(code: u16, result: kube::Result<T>) -> Result<(), Failure> {
    match result {
        Err(kube::Error::Api(status)) if status.code == code => Ok(()),
        Err(error) if !is_namespace_ending(&error) => Err(failure(error)),
        _ => Ok(()),
    }
}

fn is_final(reason: Option<&str>) -> bool {
    reason == Some(SavepointReason::Final.as_str())
}

impl Caller {
    fn records(&self) -> Result<Api<FlinkSavepoint>, Failure> {
        (self.context.may_change(self.namespace()))
            .map_err(|cause| Failure::unavailable("RecordFailed", cause))?;
        self.context.metrics.api_write();
        Ok(Api::namespaced(
            self.context.client.clone(),
            self.namespace(),
        ))
    }

    /// The cache may not yet hold the record of a job that was deleted a moment ago.
    pub(super) async fn find_predecessor(
        &self,
        _: &FindPredecessor,
    ) -> Result<Vec<RecordView>, Failure> {
        let (context, name) = (&self.context, &self.job.identity.name);
        let api = Api::<Raw<FlinkSavepoint>>::namespaced(context.client.clone(), self.namespace());
        context.metrics.read_live();
        let labelled = ListParams::default().labels(&format!("{JOB_LABEL}={name}"));
        let listed = with_deadline(api.list(&labelled)).await.map_err(failure)?;
        let mut finals: Vec<_> = listed
            .into_iter()
            .map(|raw| Savepoint::read(raw).view())
            .collect();
        // A record that someone wrote or restored by hand may lack the label.
        let unlabelled = context.savepoints.group(self.namespace(), name).into_iter();
        let unlabelled = unlabelled.filter(|other| {
            other
                .meta
                .labels
                .as_ref()
                .is_none_or(|labels| !labels.contains_key(JOB_LABEL))
        });
        finals.extend(unlabelled.map(|other| other.view()));
        finals.retain(|view| {
            view.record
                .as_ref()
                .is_some_and(|record| is_final(record.reason.as_deref()))
        });
        Ok(finals)
    }

    pub(super) async fn record(&self, request: &Record) -> Result<(), Failure> {
        let job = &self.job.identity;
        let owner = OwnerReference {
            api_version: FlinkJob::api_version(&()).into(),
            kind: FlinkJob::kind(&()).into(),
            name: job.name.clone(),
            uid: job.uid.clone(),
            ..OwnerReference::default()
        };
        let release = self.job.ledger().and_then(|ledger| ledger.release.as_ref());
        let cluster = release.and_then(|release| release.spec.written().cluster_name.clone());
        let record = FlinkSavepoint {
            metadata: ObjectMeta {
                name: Some(request.name.clone()),
                labels: Some([(JOB_LABEL.into(), job.name.clone())].into()),
                annotations: cluster.map(|cluster| [(CLUSTER_ANNOTATION.into(), cluster)].into()),
                owner_references: (!is_final(request.record.reason.as_deref()))
                    .then(|| vec![owner]),
                ..ObjectMeta::default()
            },
            spec: FlinkSavepointSpec {
                job_name: Some(job.name.clone()),
                record: Some(request.record.clone()),
                ..FlinkSavepointSpec::default()
            },
            status: None,
        };
        let params = PostParams {
            field_manager: Some("weir-controller".into()),
            ..PostParams::default()
        };
        tolerate(
            409,
            with_deadline(self.records()?.create(&params, &record)).await,
        )
    }

    pub(super) async fn supersede(&self, request: &Supersede) -> Result<(), Failure> {
        let patch = Patch::Merge(json!({"metadata": {"labels": {SUPERSEDED_LABEL: "true"}}}));
        tolerate(
            404,
            with_deadline(
                self.records()?
                    .patch(&request.name, &PatchParams::default(), &patch),
            )
            .await,
        )
    }

    pub(super) async fn retire(&self, request: &Retire) -> Result<bool, Failure> {
        if let Some(path) = &request.path {
            if self.is_needed_unwatched("DisposalFailed", path).await? {
                return Ok(false);
            }
            self.explain(
                "DisposalFailed",
                operations::dispose(&self.flink(&request.endpoint), path).await,
            )
            .await?;
        }
        tolerate(
            404,
            with_deadline(
                self.records()?
                    .delete(&request.name, &DeleteParams::default()),
            )
            .await,
        )?;
        Ok(true)
    }
}
