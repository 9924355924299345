//! All that the controller must not forget about a job. It is stored in `status.ledger`.
//!
//! This is a stored format: add fields with defaults, and never change the meaning of one.

use serde::{Deserialize, Serialize};

use weir_spec::{Restore, values::ArtifactUri};

use crate::{JobId, Spec, Time, retry::Retry, storage::Host};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    pub(crate) format: Format,
    /// The last spec that was valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Spec>,
    /// The last edit or withdrawal of a job that was not Ready. It gets a whole deadline before it stalls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wait_began_at: Option<Time>,
    /// What runs, or would if the job were started again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    /// The last proved release, until its successor is proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fallback: Option<Release>,
    /// The digest of a program that has passed preflight and is not released yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) staged: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next_cluster: Option<NextCluster>,
    /// Why the accepted spec was rolled back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rolled_back: Option<String>,
    /// The one Flink job that is or may be live. It runs `release`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// Why no further run is started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) end: Option<End>,
    /// The state from before `run`, or the newest if there is no run.
    pub(crate) state: Carried,
    /// The highest `restore.nonce` used. None until the first deployment has made progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restore_nonce: Option<i64>,
    /// The `restore` block that the object was created with, until a run has made progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) first_restore: Option<Restore>,
    /// The fingerprints of the `restore` blocks that the job and its predecessors have had, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) restores: Vec<String>,
    /// `restores` has been kept since the object was created. The first release kept none.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_all_restores: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) earlier_job: Option<EarlierJob>,
    /// When the last run was settled. Any state from after that is someone else's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) settled_at: Option<Time>,
    /// The final record that a lost first run started from, until that run is known to have got anywhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) predecessor: Option<String>,
    /// Counts the ids handed out.
    pub(crate) serial: u32,
    /// The parallelism held of the namespace's quota.
    pub claim: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retries: Retries,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) periodic: Option<Periodic>,
    /// Savepoints whose FlinkSavepoint is still to be written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unrecorded: Vec<Unrecorded>,
    /// A predecessor's final record, still to be marked as superseded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) superseded: Option<String>,
    /// Checkpoints of earlier runs, to remove once a later run has its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) litter: Vec<Litter>,
    /// When the controller first saw that a deletion had reached its timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) overdue_since: Option<Time>,
}

/// A Flink job of this name that was live before this object's first run made progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EarlierJob {
    pub id: JobId,
    /// Set if Weir did not start it, so that only this name ties it to the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Set if the program chose that name itself: the fingerprint of the `restore` block at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<String>,
}

/// A controller that meets a format from a later release cannot read it, and leaves the job alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Format {
    #[default]
    V1,
}

impl Ledger {
    /// Every spec that is in force, or may be again.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        let releases = self.release.iter().chain(&self.fallback);
        releases.map(|release| &release.spec).chain(&self.accepted)
    }

    /// Frees the release's copy of the spec, which is mostly the accepted one.
    pub fn compact(&mut self) {
        if let Some((release, accepted)) = self.release.as_mut().zip(self.accepted.as_ref())
            && release.spec == *accepted
        {
            release.spec = accepted.clone();
        }
    }

    /// The streaming run that is proved, unless it is being ended.
    pub fn steady_run(&self) -> Option<(&Release, JobId)> {
        let (release, run) = self.release.as_ref().zip(self.run.as_ref())?;
        (run.proved && !run.batch && run.phase == Phase::Running).then_some((release, run.id))
    }

    /// The files that the job may have to start from.
    pub fn digests(&self) -> impl Iterator<Item = &str> {
        let releases = self.release.iter().chain(&self.fallback);
        releases
            .map(|release| release.digest.as_str())
            .chain(self.staged.as_deref())
            .flat_map(|digests| digests.split(','))
    }

    /// The savepoints and checkpoints that the job, or its rollback, may have to start from.
    pub fn needed_paths(&self) -> impl Iterator<Item = &str> {
        let origin = self.run.as_ref().and_then(|run| run.origin.path.as_ref());
        let carried = std::iter::successors(Some(&self.state), |state| state.set_aside());
        let carried = carried.flat_map(Carried::paths);
        carried.chain([origin]).flatten().map(String::as_str)
    }

    /// Whether a `restore` block with this nonce is still to be applied.
    pub fn awaits_restore(&self, nonce: i64) -> bool {
        self.restore_nonce.is_none_or(|used| nonce > used)
    }

    pub(crate) fn next_serial(&mut self) -> u32 {
        self.serial = self.serial.wrapping_add(1);
        self.serial
    }
}

/// A spec, with all that was settled when it passed preflight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub spec: Spec,
    /// One for each of the program's files, joined by commas. That of a file in the image may be empty.
    /// For Python on a session cluster, that of the jar which holds them comes last.
    pub digest: String,
    pub endpoint: Endpoint,
    pub dirs: Dirs,
    /// Whether the controller gives it a checkpoint interval.
    pub supplies_interval: bool,
    /// It was stateful when it passed preflight. An edit that restarts nothing may have changed that since.
    pub(crate) began_stateful: bool,
    pub(crate) proved: bool,
}

impl Release {
    pub(crate) fn host(&self) -> Host {
        Host::new(&self.spec, &self.endpoint)
    }

    /// The program's files, each with its digest.
    pub fn files(&self) -> impl Iterator<Item = (&ArtifactUri, &str)> {
        self.spec.program.files().zip(self.digest.split(','))
    }
}

/// A Flink's REST API. It is kept here, so that a job stays in reach when its FlinkCluster goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_name: Option<String>,
    /// The FlinkCluster's name, if Weir runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed: Option<String>,
}

impl Endpoint {
    pub fn of_managed(namespace: &str, name: &str) -> Self {
        Self {
            url: format!("http://{name}-rest.{namespace}.svc:8081"),
            secret_name: None,
            managed: Some(name.to_owned()),
        }
    }
}

/// The managed cluster that the accepted spec waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NextCluster {
    pub name: String,
    /// Set if it is the job's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub since: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dirs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoints: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savepoints: Option<String>,
    /// `<stateDir>/<namespace>/<name>`, which no other job writes to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
}

/// One Flink job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: JobId,
    pub(crate) origin: Origin,
    pub(crate) phase: Phase,
    /// The JobManager process that it was submitted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) incarnation: Option<String>,
    pub(crate) started_at: Time,
    /// When all its tasks first ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) running_at: Option<Time>,
    pub(crate) proved: bool,
    /// This Kubernetes cluster is recorded as the job's owner. The first release recorded none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_claimed: bool,
    /// Flink runs it as a batch job, which has no checkpoints.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) batch: bool,
    /// The newest checkpoint at the last write. There is no write for its own sake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checkpoint: Option<Snapshot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checkpoint_failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trouble: Option<Trouble>,
    /// Since when a JobManager that answers has not listed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) missing_since: Option<Time>,
    /// The JobManager processes that have not listed it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing_from: Vec<String>,
    /// Since when the JobManager of the job's own cluster has been down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) down_since: Option<Time>,
    /// Of an application: up to this time it was watched without a gap, and no task was seen to run.
    /// It may still have run between two polls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idle_until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) withdrawn: Option<Withdrawal>,
}

/// Why a run is ended by removing the job's own cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Withdrawal {
    /// An application did not start, for this cause.
    Failed(String),
    /// Its JobManager is down, or has forgotten it.
    Lost,
}

impl Run {
    pub fn started_at(&self) -> Time {
        self.started_at
    }

    /// Whether all its tasks have run at some time.
    pub fn has_run(&self) -> bool {
        self.running_at.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Phase {
    Submitting(Submission),
    /// An application, which its JobManager has not listed yet.
    Booting,
    Running,
    Stopping(Trigger),
    /// The stop has reported its savepoint.
    Stopped {
        path: String,
        at: Time,
    },
    /// `failure` is set if it is cancelled because its rollout failed.
    Cancelling {
        #[serde(skip_serializing_if = "Option::is_none")]
        failure: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Submission {
    pub jar_id: String,
    pub attempt: u32,
    pub sent_at: Time,
    /// Until when a call whose outcome is unknown may still start the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt_until: Option<Time>,
    /// Set once no further call will be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A savepoint operation. Flink runs it once, however often it is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trigger {
    pub id: String,
    pub directory: String,
    pub native: bool,
    pub since: Time,
}

/// What a run started from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The nonce that counts as used once the run makes progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_nonce: Option<i64>,
    /// The final record of a predecessor, which that progress supersedes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predecessor: Option<String>,
    /// The spec's `restore` block chose it.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces_state: bool,
}

/// A completed checkpoint or savepoint. The two share one sequence of ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: u64,
    /// None if it was discarded, or only ever in the JobManager's memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// A proved run whose tasks have not all run steadily.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Trouble {
    pub since: Time,
    /// The same moment on the JobManager's clock.
    pub flink_time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub crash_loop: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Carried {
    /// No run has made progress; a predecessor may have left state.
    #[default]
    Unseen,
    Nothing,
    At(String),
    Lost(Box<Lost>),
}

impl Carried {
    fn set_aside(&self) -> Option<&Self> {
        match self {
            Self::Lost(lost) => lost.set_aside.as_ref().map(|before| &before.state),
            _ => None,
        }
    }

    /// Each restore whose run is lost sets aside what came before it. This keeps the latest `depth` of them.
    pub fn forget_set_aside_beyond(&mut self, depth: usize) {
        let Self::Lost(lost) = self else { return };
        match (&mut lost.set_aside, depth.checked_sub(1)) {
            (Some(before), Some(rest)) => before.state.forget_set_aside_beyond(rest),
            (set_aside, _) => *set_aside = None,
        }
    }

    fn paths(&self) -> [Option<&String>; 2] {
        match self {
            Self::At(path) => [Some(path), None],
            Self::Lost(lost) => [&lost.origin, &lost.older].map(Option::as_ref),
            Self::Unseen | Self::Nothing => [None; 2],
        }
    }
}

/// What is known of the state of a run that Flink can no longer account for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lost {
    pub job: JobId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// The controller had begun to stop it with a savepoint.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_stopping: bool,
    /// A deletion has looked for it in vain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_searched: bool,
    /// The job's own checkpoint directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoints: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub savepoint_dirs: Vec<String>,
    /// The highest checkpoint id that is known to have completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<u64>,
    /// What the run started from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// What `recovery.allowOlderState` falls back on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older: Option<String>,
    /// It may have finished, which removes its checkpoints.
    pub may_have_finished: bool,
    /// Set if it was a first run or a `restore` block chose its origin, and it is not known to have got anywhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<SetAside>,
}

/// What the run's origin replaced. It holds again if the run turns out to have written nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetAside {
    pub state: Carried,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_nonce: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum End {
    Finished,
    /// It ended unobserved, and has no state that would tell whether it had finished.
    Vanished,
    /// Recovery ran out of attempts.
    GaveUp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Retries {
    /// Of the checks on a new spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preflight: Option<Retry>,
    /// Of getting the present release as far as Flink again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savepoint: Option<Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disposal: Option<Retry>,
    /// Of writing records, once a deletion has reached its timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Periodic {
    /// The next savepoint is due one period after this.
    pub since: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under_way: Option<(Endpoint, JobId, Trigger)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unrecorded {
    pub periodic: bool,
    pub path: String,
    pub time: Time,
}

/// The checkpoint directory of a run that is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Litter {
    pub directory: String,
    /// The checkpoint that Flink retained in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}
