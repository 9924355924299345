//! The parts of Flink's replies that the controller reads.

use serde::Deserialize;
use weir_planner::{FlinkState, JobId, Tasks};

#[derive(Deserialize)]
pub(crate) struct JobList {
    pub jobs: Vec<ListedJob>,
}

#[derive(Deserialize)]
pub(crate) struct ListedJob {
    pub jid: JobId,
    #[serde(default)]
    pub name: String,
    pub state: FlinkState,
    #[serde(default)]
    pub tasks: Tasks,
    #[serde(default, rename = "last-modification")]
    pub last_modification: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Capacity {
    pub flink_version: String,
    pub taskmanagers: i64,
    pub slots_total: i64,
    pub slots_available: i64,
    /// Of a managed cluster: the ids of the TaskManagers that have a slot in use.
    #[serde(skip)]
    pub busy: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct TaskManagerList {
    pub taskmanagers: Vec<TaskManager>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TaskManager {
    pub id: String,
    pub slots_number: i64,
    pub free_slots: i64,
}

#[derive(Deserialize)]
pub(crate) struct ConfigEntry {
    pub key: String,
    pub value: String,
}

#[derive(Deserialize)]
pub(crate) struct JarList {
    pub files: Vec<ListedJar>,
}

#[derive(Deserialize)]
pub(crate) struct ListedJar {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
pub(crate) struct Uploaded {
    pub filename: String,
}

#[derive(Deserialize)]
pub(crate) struct Triggered {
    #[serde(rename = "request-id")]
    pub id: String,
}

/// A savepoint, a checkpoint or a disposal.
#[derive(Deserialize)]
pub(crate) struct Progress {
    pub status: ProgressStatus,
    pub operation: Option<Operation>,
}

#[derive(Deserialize)]
pub(crate) struct ProgressStatus {
    pub id: String,
}

#[derive(Default, Deserialize)]
pub(crate) struct Operation {
    pub location: Option<String>,
    #[serde(rename = "checkpointId")]
    pub checkpoint_id: Option<u64>,
    #[serde(rename = "failure-cause", alias = "failureCause")]
    pub failure: Option<Throwable>,
}

#[derive(Deserialize)]
pub(crate) struct Throwable {
    #[serde(default, rename = "stack-trace")]
    pub trace: String,
}

#[derive(Deserialize)]
pub(crate) struct ExecutionResult {
    #[serde(rename = "job-execution-result")]
    pub result: Option<Operation>,
}

#[derive(Deserialize)]
pub(crate) struct Exceptions {
    #[serde(rename = "exceptionHistory")]
    pub history: ExceptionHistory,
}

#[derive(Deserialize)]
pub(crate) struct ExceptionHistory {
    pub entries: Vec<Exception>,
}

#[derive(Deserialize)]
pub(crate) struct Exception {
    pub stacktrace: String,
    pub timestamp: i64,
}

#[derive(Deserialize)]
pub(crate) struct CheckpointStatistics {
    pub latest: LatestCheckpoints,
}

#[derive(Default, Deserialize)]
pub(crate) struct LatestCheckpoints {
    pub completed: Option<Checkpoint>,
    pub savepoint: Option<Checkpoint>,
    pub failed: Option<Checkpoint>,
    pub restored: Option<Checkpoint>,
}

#[derive(Deserialize)]
pub(crate) struct Checkpoint {
    pub id: u64,
    pub external_path: Option<String>,
    #[serde(default)]
    pub discarded: bool,
    pub checkpoint_type: Option<String>,
    pub failure_message: Option<String>,
    #[serde(default, alias = "restore_timestamp")]
    pub trigger_timestamp: i64,
}

#[derive(Deserialize)]
pub(crate) struct CheckpointConfig {
    pub externalization: Externalization,
    pub state_backend: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Externalization {
    pub enabled: bool,
    pub delete_on_cancellation: bool,
}

#[derive(Deserialize)]
pub(crate) struct JobPlan {
    pub plan: Plan,
}

#[derive(Deserialize)]
pub(crate) struct Plan {
    #[serde(default)]
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct ThreadDump {
    #[serde(rename = "threadInfos")]
    pub threads: Vec<Thread>,
}

#[derive(Deserialize)]
pub(crate) struct Thread {
    #[serde(rename = "threadName")]
    pub name: String,
    #[serde(rename = "stringifiedThreadInfo")]
    pub stack: String,
}
