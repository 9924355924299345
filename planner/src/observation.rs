//! What a plan may know of the world. All of it comes from memory.

use std::{sync::Arc, time::Duration};

use weir_spec::FlinkJobSpec;

use crate::{Endpoint, JobId, RecordView, Spec, Time};

/// The surroundings of one job. Whatever a plan reads here wakes the job when it changes.
pub trait Observation {
    /// Judges the job's spec against the last one accepted. The error lists the findings.
    fn judge(&self, accepted: Option<&FlinkJobSpec>) -> Result<Spec, String>;

    /// None if no policy applies; otherwise the job's violations.
    fn violations(&self) -> Option<Vec<String>>;

    /// The parallelism that the namespace's other jobs leave of its quota, if it has one.
    fn headroom(&self) -> Option<u32>;

    fn cluster(&self, name: &str) -> ClusterView;

    /// Whether the managed cluster of this name runs `revision`, if one is given, and has `slots` for the job.
    fn readiness(&self, name: &str, revision: Option<&str>, slots: u32) -> Readiness;

    /// What is wrong with a pod of the managed cluster of this name.
    fn cluster_trouble(&self, name: &str) -> Option<String>;

    /// The pods of that cluster's JobManager. With a `job`, only those that were started to run it.
    fn job_manager(&self, name: &str, job: Option<JobId>) -> JobManagerPods;

    /// Whether no pod of that cluster exists or will come back with its jobs.
    fn is_gone(&self, name: &str) -> bool;

    fn flink(&self, endpoint: &Endpoint) -> Reach;

    /// A live job of this name on that Flink, which no FlinkJob has started. It wakes nobody.
    fn namesake(&self, endpoint: &Endpoint, name: &str) -> Option<JobId>;

    /// The same for the name under which Flink lists this job, with that name.
    fn namesake_of(&self, endpoint: &Endpoint, job: JobId) -> Option<(JobId, String)>;

    /// The FlinkSavepoints of this job's name.
    fn savepoints(&self) -> Vec<RecordView>;

    /// The path of any finished FlinkSavepoint in the namespace.
    fn savepoint_path(&self, name: &str) -> Option<String>;

    /// Whether another job needs the state at or below this path, or the FlinkSavepoint of this name.
    fn needed_elsewhere(&self, path: &str, name: Option<&str>) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterView {
    Missing,
    /// It cannot be used until someone mends it, for this reason.
    Unusable(String),
    At {
        endpoint: Endpoint,
        state_dir: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// It restarts as soon as its jobs have stopped.
    Draining,
    Starting(String),
    Troubled(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobManagerPods {
    /// One of them passes its readiness probe.
    pub is_serving: bool,
    /// Why the process in one of them has failed, be it running again.
    pub exit: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Reach {
    /// The first poll has not ended.
    Unknown,
    Down(String),
    Up(FlinkView),
}

#[derive(Clone, Debug)]
pub struct FlinkView {
    /// When the poll began.
    pub at: Time,
    pub facts: Arc<FlinkFacts>,
    /// Only those with this job's name tag.
    pub jobs: Vec<JobView>,
}

impl FlinkView {
    pub fn job(&self, id: JobId) -> Option<&JobView> {
        self.jobs.iter().find(|job| job.id == id)
    }
}

/// From the JobManager's own configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlinkFacts {
    /// Differs for each JobManager process.
    pub incarnation: Option<String>,
    pub high_availability: bool,
    /// How long tasks go on after their JobManager has died.
    pub heartbeat_timeout: Duration,
    /// How long it lists a job that has ended.
    pub job_expiry: Duration,
    /// How old an answer about a job's checkpoints or failures may be.
    pub cache_lag: Duration,
    pub checkpoint_dir: Option<String>,
    pub savepoint_dir: Option<String>,
    pub sets_checkpoint_interval: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobView {
    pub id: JobId,
    pub state: FlinkState,
    pub tasks: Tasks,
    /// When its state last changed, on the JobManager's clock.
    pub flink_time: i64,
    /// Since when it has looked exactly like this.
    pub since: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default)]
pub struct Tasks {
    pub total: u32,
    pub scheduled: u32,
    pub initializing: u32,
    pub running: u32,
    pub finished: u32,
}

impl JobView {
    /// Flink calls a job RUNNING while none of its tasks does.
    pub fn all_running(&self) -> bool {
        let Tasks {
            total,
            running,
            finished,
            ..
        } = self.tasks;
        self.state == FlinkState::Running
            && running > 0
            && running.saturating_add(finished) == total
    }

    pub(crate) fn lacks_slots(&self) -> bool {
        self.state == FlinkState::Created
            || (self.state == FlinkState::Running && self.tasks.scheduled > 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum FlinkState {
    Initializing,
    Created,
    Running,
    Failing,
    Failed,
    Cancelling,
    Canceled,
    Finished,
    Restarting,
    Suspended,
    Reconciling,
    #[serde(other)]
    Unknown,
}

impl FlinkState {
    /// SUSPENDED is not among these: with HA, another JobManager takes the job up.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Canceled | Self::Finished)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Initializing => "INITIALIZING",
            Self::Created => "CREATED",
            Self::Running => "RUNNING",
            Self::Failing => "FAILING",
            Self::Failed => "FAILED",
            Self::Cancelling => "CANCELLING",
            Self::Canceled => "CANCELED",
            Self::Finished => "FINISHED",
            Self::Restarting => "RESTARTING",
            Self::Suspended => "SUSPENDED",
            Self::Reconciling => "RECONCILING",
            Self::Unknown => "UNKNOWN",
        }
    }
}
