//! FlinkJob.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FlinkClusterSpec, FlinkJobStatus, Object, Scalar, loose::any_object};

/// What to run, where, and how to carry its state from one version to the next.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "weir.dev",
    version = "v1beta1",
    kind = "FlinkJob",
    shortname = "fj",
    category = "weir",
    doc = "A job that Weir keeps running on Apache Flink.",
    derive = "PartialEq",
    derive = "Default",
    namespaced,
    status = "FlinkJobStatus",
    scale(
        spec_replicas_path = ".spec.parallelism",
        status_replicas_path = ".status.parallelism"
    ),
    printcolumn = r#"{"name": "Status", "type": "string", "jsonPath": ".status.lifeCycleStatus"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}"#,
    printcolumn = r#"{"name": "Flink", "type": "string", "jsonPath": ".status.jobStatus"}"#,
    printcolumn = r#"{"name": "Parallelism", "type": "integer", "jsonPath": ".spec.parallelism"}"#,
    printcolumn = r#"{"name": "Cluster", "type": "string", "jsonPath": ".spec.clusterName"}"#,
    printcolumn = r#"{"name": "Job ID", "type": "string", "jsonPath": ".status.jobId", "priority": 1}"#,
    printcolumn = r#"{"name": "Error", "type": "string", "jsonPath": ".status.error", "priority": 1}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct FlinkJobSpec {
    /// The FlinkCluster in this namespace to run on. Changing it moves the job with its state. Give
    /// exactly one of clusterName and cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_name: Option<String>,
    /// A managed cluster for this job alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Box<FlinkClusterSpec>>,
    /// Session (the default), or Application: Flink's application mode, which needs cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_mode: Option<String>,
    /// Where the job's jar is: an https, http, s3, gs or abfss URI, local (in the image of the
    /// job's own cluster), or file (below the controller's --artifact-dir). Give exactly one of
    /// jarUri, sql and python.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jar_uri: Option<String>,
    /// A Flink SQL script. Its INSERT statements run as one job. In a string, ${secret:KEY} stands
    /// for the value of that key of flinkConfigurationFrom.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// A PyFlink program. The cluster's machines or image need Python and PyFlink.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<Python>,
    /// The SHA-256 digest, in hex, of the jar or of python.uri. A file with another is not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jar_sha256: Option<String>,
    /// A Secret with credentials for the download, labelled weir.dev/usable=true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact_secret_name: Option<String>,
    /// The class whose main() builds the job. Default: the one in the jar's manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry_class: Option<String>,
    /// Arguments for main(), passed verbatim.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Scalar>,
    /// The job's default parallelism, from 1 to 32768. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallelism: Option<i64>,
    /// Flink options, flat or nested. Values are strings, numbers or booleans.
    #[schemars(schema_with = "any_object")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flink_configuration: Option<Object>,
    /// Flink options whose values come from Secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flink_configuration_from: Vec<ConfigurationSource>,
    /// Running (the default) or Suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// How state crosses a restart: Savepoint (the default), LastState (the newest checkpoint) or
    /// Stateless (it is dropped).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade_mode: Option<String>,
    /// Checkpoints and savepoints go below `<stateDir>/<namespace>/<name>/`. Default: the
    /// cluster's. Flink's own directory options win over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_dir: Option<String>,
    /// The state to start from. Applies to the first deployment, and afterwards only when its nonce
    /// is raised, so it is safe to leave in Git.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Restore>,
    /// Whether to drop state that no operator of the job claims. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_non_restored_state: Option<bool>,
    /// A new value restarts the job through its upgrade mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_nonce: Option<Scalar>,
    /// Periodic savepoints, and how many savepoints to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savepoints: Option<Savepoints>,
    /// How a change is checked and, if it fails, undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// How a failed, cancelled or lost job is brought back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// What happens to the Flink job when this object is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion: Option<Deletion>,
}

/// Exactly one of uri and module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Python {
    /// The .py file to run, with the schemes of jarUri.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// The module to run, from files or from the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// Further .py, .zip, .egg or .whl files, put on the Python path of main() and of the tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

/// A Flink option whose value is in a Secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigurationSource {
    /// The Flink option.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Where its value is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_key_ref: Option<SecretKeyRef>,
}

/// One entry of a Secret in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretKeyRef {
    /// The Secret, which must be labelled weir.dev/usable=true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// Exactly one of path, savepointName and empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    /// A savepoint or a retained checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// A FlinkSavepoint in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savepoint_name: Option<String>,
    /// Set to true to start without state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty: Option<bool>,
    /// Raise it above every value used so far to restore a job that has run. Default: 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<i64>,
}

/// At most one of interval and schedule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Savepoints {
    /// The time between savepoints, such as 6h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Scalar>,
    /// A cron expression of five fields, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<String>,
    /// How many periodic and upgrade savepoints to keep. Older ones are disposed of, unless
    /// something needs them. Default: 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<i64>,
    /// Canonical or Native. Default: Canonical, but Native under the ForSt state backend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

/// The checks before a change, and the way back after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// How long a rollout may go without progress. Default: 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Scalar>,
    /// Whether a failed rollout returns to the last good spec. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<bool>,
    /// What is checked before the running job is stopped: Artifact (download, digest and entry
    /// class) or Plan (also runs main() through Flink's plan call). Default: Plan for SQL and for
    /// a jar on a new session cluster of the job's own, and otherwise Artifact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preflight: Option<String>,
    /// For a dedicated cluster: Warm (the default) starts the new cluster beside the old one;
    /// InPlace replaces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_strategy: Option<String>,
}

/// The limits of automatic recovery.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    /// How many times in a row the job is started again before it is left Failed. Default: 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<i64>,
    /// Whether to fall back on older state when the newest cannot be found. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_older_state: Option<bool>,
}

/// How the job ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    /// Savepoint (stop with a final savepoint), Cancel, or Orphan (leave it running). Default:
    /// Savepoint, or Cancel for a stateless job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// After this long the job is cancelled, its checkpoints are kept and the object is released.
    /// Default: 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Scalar>,
}

impl FlinkJobSpec {
    pub(crate) fn is_application(&self) -> bool {
        self.execution_mode.as_deref() == Some(super::ExecutionMode::Application.as_str())
    }
}
