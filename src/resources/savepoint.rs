//! FlinkSavepoint.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A request for a savepoint, or the record of one that the controller took.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "weir.dev",
    version = "v1beta1",
    kind = "FlinkSavepoint",
    shortname = "fsp",
    category = "weir",
    doc = "A savepoint of a FlinkJob.",
    derive = "PartialEq",
    derive = "Default",
    namespaced,
    status = "FlinkSavepointStatus",
    printcolumn = r#"{"name": "Job", "type": "string", "jsonPath": ".spec.jobName"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name": "Record", "type": "string", "jsonPath": ".spec.record.reason"}"#,
    printcolumn = r#"{"name": "Path", "type": "string", "jsonPath": ".status.path"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct FlinkSavepointSpec {
    /// The FlinkJob in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_name: Option<String>,
    /// Canonical or Native. Default: the job's savepoints.format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// Whether deleting this object also deletes the savepoint's files, once no job needs them.
    /// Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispose_on_delete: Option<bool>,
    /// Set by the controller. An object with a record triggers nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<SavepointRecord>,
}

/// The facts of a record. They are in the spec so that they are stored in one write, and survive a
/// backup that drops status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SavepointRecord {
    /// Periodic, Upgrade or Final.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where the state is. A final record has none if its job left no state that is safe to resume
    /// from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// When it was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// On a final record: the highest restore nonce that the job had used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_nonce: Option<i64>,
    /// On a final record: the fingerprints of the restore blocks that the job has had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restores: Option<Vec<String>>,
    /// On a final record without a path: why, and what is known of the job's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlinkSavepointStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled, to the rules of kstatus.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Where the savepoint is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// When it was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// The Flink job that was asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
    /// The id of Flink's operation, stored before the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger_id: Option<String>,
    /// The Flink that took it, and that can dispose of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<super::ExternalCluster>,
}
