//! The calls that a plan can ask for. Each runs in the background; a later pass sees its answer.

use std::time::Duration;

use weir_spec::{SavepointReason, SavepointRecord};

use crate::storage::{Directory, Host, Listing, Owner, Runs};
use crate::{Dirs, Endpoint, JobId, Litter, Release, Snapshot, Spec, Time, Trigger};

/// Ties a request to the type of its answer.
pub(crate) trait Question: Into<Request> {
    type Answer;

    fn pick(answer: &Answer) -> Option<&Self::Answer>;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* } -> $answer:ty;)+) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Request {
            $($name(Box<$name>),)+
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Answer {
            $($name($answer),)+
        }

        impl Request {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)+
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl From<$name> for Request {
                fn from(request: $name) -> Self {
                    Self::$name(Box::new(request))
                }
            }

            impl Question for $name {
                type Answer = $answer;

                fn pick(answer: &Answer) -> Option<&$answer> {
                    match answer {
                        Answer::$name(answer) => Some(answer),
                        _ => None,
                    }
                }
            }
        )+
    };
}

requests! {
    /// Checks all that can be checked of a spec, and sees that its jar is on the JobManager, or an
    /// application's files in the controller's cache.
    Prepare {
        spec: Spec,
        endpoint: Endpoint,
        dirs: Dirs,
        /// Set to start an earlier release again, whatever its URL serves by now.
        digest: Option<String>,
        /// Also runs `main()`, through Flink's plan call.
        plans: bool,
    } -> Prepared;

    /// Runs the jar. By the time of the answer, the list of jobs has been read again.
    Submit {
        job: JobId,
        attempt: u32,
        release: Release,
        jar_id: String,
        restore_path: Option<String>,
        /// No other JobManager process may get the call: it would not know the id as taken.
        incarnation: Option<String>,
        timeout: Duration,
    } -> ();

    /// Takes a savepoint, and answers with its path.
    Savepoint {
        endpoint: Endpoint,
        job: JobId,
        trigger: Trigger,
        stop: bool,
    } -> SavepointOutcome;

    Cancel {
        endpoint: Endpoint,
        job: JobId,
    } -> ();

    /// Triggers a checkpoint, and answers with its id.
    Checkpoint {
        endpoint: Endpoint,
        job: JobId,
        /// Tells the checkpoint before a stop from the one that proves a rollout.
        before_stop: bool,
    } -> u64;

    /// Reads the checkpoint statistics. A batch job has none.
    ReadCheckpoints {
        endpoint: Endpoint,
        job: JobId,
        read: Read,
    } -> Option<Checkpoints>;

    /// Whether the job's checkpoints outlive its cancellation. Its code may overrule its options.
    ReadRetention {
        endpoint: Endpoint,
        job: JobId,
    } -> bool;

    /// Reads the job's latest failures, newest first.
    ReadFailures {
        endpoint: Endpoint,
        job: JobId,
        ended: bool,
    } -> Vec<JobFailure>;

    /// Lists storage for complete checkpoints and savepoints. After a failure, nothing is known.
    Search {
        host: Host,
        runs: Runs,
        checkpoint_dirs: Vec<Directory>,
        savepoint_dirs: Vec<Directory>,
        /// Snapshots to look up by their paths.
        paths: Vec<String>,
        /// The user's last word: the job's generation, and whom to take it over from. What was found
        /// before that may be from before the user stopped another job.
        after: Option<(i64, Option<String>)>,
    } -> Listing;

    /// Records that this Kubernetes cluster runs the job, in `folder` and on a JobManager that jobs
    /// share. It answers with the owner if that is another.
    Claim {
        host: Host,
        folder: Option<String>,
        /// The JobManager process to record it on.
        incarnation: Option<String>,
        /// The fingerprint of the job's `restore` block.
        restore: String,
        /// An owner to take the job from, unless it has claimed the job anew.
        replaces: Option<Owner>,
    } -> Option<Owner>;

    /// Withdraws that record.
    Disown {
        host: Host,
        folder: Option<String>,
    } -> ();

    /// Reads the final records of earlier FlinkJobs of this name from the API server itself.
    FindPredecessor {} -> Vec<RecordView>;

    /// Writes a FlinkSavepoint, unless it exists.
    Record {
        name: String,
        record: SavepointRecord,
    } -> ();

    /// Marks a final record as no longer the newest state.
    Supersede {
        name: String,
    } -> ();

    /// Disposes of a savepoint's files, if a path is given, and then deletes its record. It answers
    /// false, and does neither, if a job that another controller serves needs the files.
    Retire {
        endpoint: Endpoint,
        name: String,
        path: Option<String>,
    } -> bool;

    /// Removes the checkpoints of an earlier run.
    Sweep {
        host: Host,
        litter: Litter,
    } -> ();
}

impl Request {
    /// A submission stays the same call when the spec is edited under it.
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Submit(a), Self::Submit(b)) => (a.job, a.attempt) == (b.job, b.attempt),
            _ => self == other,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    /// For a condition or an event.
    pub reason: &'static str,
    /// The root cause, in one line.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The answer is no.
    Refused,
    /// Nothing was done, and it may work later.
    Unavailable,
    /// The call may or may not have taken effect, or may yet.
    Unknown,
}

impl Failure {
    pub fn refused(reason: &'static str, cause: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Refused,
            reason,
            cause: cause.into(),
        }
    }

    pub fn unavailable(reason: &'static str, cause: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Unavailable,
            reason,
            cause: cause.into(),
        }
    }

    pub fn unknown(reason: &'static str, cause: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Unknown,
            reason,
            cause: cause.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prepared {
    pub digest: String,
    pub jar_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SavepointOutcome {
    Taken(String),
    /// A stop can fail after its savepoint was written.
    Failed {
        cause: String,
        written: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// Of a healthy job. These reads share one rate limit.
    Routine,
    Prompt,
    /// Of a job that has just ended. Flink may answer from its cache.
    Ended,
    /// Of a job that has ended, once Flink's cache can no longer hold an answer from before.
    Final,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkpoints {
    pub completed: Option<Snapshot>,
    /// Left out if the job has since failed over to an older checkpoint.
    pub savepoint: Option<Snapshot>,
    /// That savepoint was taken to stop the job.
    pub stopped: bool,
    pub restored: Option<Snapshot>,
    /// The id and cause of the latest checkpoint that failed.
    pub failed: Option<(u64, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFailure {
    /// On the JobManager's clock.
    pub flink_time: i64,
    pub cause: String,
    /// It broke a stop whose savepoint was complete.
    pub follows_savepoint: bool,
}

/// A FlinkSavepoint of this job's name.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordView {
    pub name: String,
    pub path: Option<String>,
    pub time: Time,
    /// None if a user asked for the savepoint.
    pub record: Option<SavepointRecord>,
    pub superseded: bool,
}

impl RecordView {
    /// Whether a later job of the same name would resume from it.
    pub fn is_live_final(&self) -> bool {
        let reason = self
            .record
            .as_ref()
            .and_then(|record| record.reason.as_deref());
        !self.superseded && reason == Some(SavepointReason::Final.as_str())
    }
}
