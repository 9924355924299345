//! The decisions of Weir's controller, as pure functions. Internal to Weir: no item here is stable.
//!
//! [`plan`] takes a job and what is known of the world, and returns the job's next status with the
//! calls to make. The caller stores that status under a `resourceVersion` precondition, and makes the
//! calls only if it succeeds. So every call that cannot be repeated follows its stored intent, and
//! nothing is ever done on the strength of a stale read.
#![doc(hidden)]

mod conditions;
mod demand;
mod ids;
mod inbox;
mod ledger;
mod observation;
mod pass;
mod plan;
pub mod request;
mod retry;
mod situation;
mod spec;
mod status;
mod steps;
pub mod storage;
mod time;

pub use conditions::{Conditions, Standing};
pub use demand::{Demand, Launch, Start};
pub use ids::{Identity, JobId, NameTag, fingerprint};
pub use inbox::{Inbox, Ticket, Wanted};
pub use ledger::{Dirs, Endpoint, Ledger, Litter, Release, Run, Snapshot, Trigger};
pub use observation::{
    ClusterView, FlinkFacts, FlinkState, FlinkView, JobManagerPods, JobView, Observation, Reach,
    Readiness, Tasks,
};
pub use plan::{Event, Job, Status, Step, plan};
pub use request::{Answer, Failure, FailureKind, RecordView, Request};
pub use spec::{Spec, revision};
pub use steps::TAKE_OVER_ANNOTATION;
pub use time::Time;
