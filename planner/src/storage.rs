//! A job's files, as the state helper sees them with Flink's file systems and Flink's identity.

use serde::{Deserialize, Serialize};

use crate::{Endpoint, Identity, JobId, NameTag, Spec, Time};

/// Where the state helper runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub endpoint: Endpoint,
    /// An application's JobManager takes no jar, so the helper gets a pod with this job's options.
    pub application: Option<Spec>,
}

impl Host {
    pub(crate) fn new(spec: &Spec, endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.clone(),
            application: spec.is_application.then(|| spec.clone()),
        }
    }
}

/// The Flink jobs whose snapshots are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    One(JobId),
    /// Those of every FlinkJob that has had this name.
    Named(NameTag),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    pub path: String,
    /// No job of another name writes to it.
    pub is_own: bool,
}

impl Directory {
    pub(crate) fn of(job: &Identity, path: &str) -> Self {
        let path = path.trim_end_matches('/');
        let below_state_dir = |name| format!("/{}/{}/{name}", job.namespace, job.name);
        Self {
            path: path.to_owned(),
            is_own: ["checkpoints", "savepoints"]
                .iter()
                .any(|name| path.ends_with(&below_state_dir(name))),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Listing {
    /// On the helper's clock.
    pub at: Time,
    /// The newest of each kind in each location. With none, the directories are known to be empty.
    pub snapshots: Vec<StoredSnapshot>,
    /// For each path that was asked about, when its snapshot was completed.
    pub paths: Vec<Option<Time>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct StoredSnapshot {
    pub path: String,
    pub id: u64,
    pub kind: SnapshotKind,
    pub location: Location,
    /// On the storage's clock.
    pub modified: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SnapshotKind {
    /// A savepoint that the job ran on from. It has committed no output.
    Savepoint,
    /// A savepoint whose metadata this Flink cannot read.
    Unreadable,
    Checkpoint,
    /// The savepoint of a stop.
    Stop,
}

/// How sure it is whose snapshot it is. Its metadata does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Location {
    /// In a folder that is named after the job's whole id.
    RunFolder,
    /// In a directory of this FlinkJob's name, but perhaps from another run.
    OwnDirectory,
    /// A savepoint among other jobs', named after 24 bits of the id.
    SharedDirectory,
}

impl Listing {
    pub(crate) fn newest(&self, test: impl Fn(&StoredSnapshot) -> bool) -> Option<&StoredSnapshot> {
        let fitting = self.snapshots.iter().filter(|snapshot| test(snapshot));
        fitting.max_by_key(|snapshot| (snapshot.modified, snapshot.id))
    }

    /// The newest snapshot that has committed output.
    pub(crate) fn newest_commit(&self) -> Option<&StoredSnapshot> {
        self.newest(|it| matches!(it.kind, SnapshotKind::Checkpoint | SnapshotKind::Stop))
    }
}

/// Another Kubernetes cluster, which has claimed the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// The uid of its namespace `kube-system`.
    pub cluster: String,
    /// The fingerprint of the `restore` block that its job had.
    pub restore: String,
}

/// The last two parts of a path name a savepoint or a job's checkpoint, however the rest is spelt.
pub(crate) fn is_same_snapshot(one: &str, other: &str) -> bool {
    fn name(path: &str) -> impl Iterator<Item = &str> {
        let folder = path.trim_end_matches("_metadata").trim_end_matches('/');
        folder.rsplit('/').take(2)
    }
    name(one).eq(name(other))
}
