//! The status of a FlinkCluster.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller last saw of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlinkClusterStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled, to the rules of kstatus, and one for each component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The version that the JobManager reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flink_version: Option<String>,
    /// The address of Flink's REST API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// TaskManagers registered with the JobManager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available_task_managers: Option<i64>,
    /// Their task slots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slots_total: Option<i64>,
    /// The slots that no job uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slots_available: Option<i64>,
    /// Of a cluster that Weir runs: the version of the renderer that made its pods. Absent means 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renderer_version: Option<i64>,
}
