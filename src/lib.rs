//! Resource types, defaults, validation and policy. Pure: no client, runtime, clock or I/O.

// What is hidden here is shared with Weir's other crates, and is no part of the stable interface.
mod defaults;
mod facts;
mod finding;
#[doc(hidden)]
pub mod flink;
mod path;
pub mod policy;
mod renderer;
mod report;
mod resolved;
mod resources;
mod rules;
mod secrets;
#[doc(hidden)]
pub mod sql;
#[doc(hidden)]
pub mod values;
mod verdict;
mod view;
mod wording;

pub use defaults::{Addition, defaults};
pub use facts::{Facts, Labels, Lookup, NoFacts, Request};
pub use finding::{Code, Finding, Severity};
pub use path::{FieldPath, Segment};
#[doc(hidden)]
pub use renderer::Renderer;
#[doc(hidden)]
pub use resolved::{
    Cadence, Placement, Program, PythonEntry, ResolvedCluster, ResolvedDeletion, ResolvedJob,
    ResolvedRestore, ResolvedRole, RestoreSource, SecretSetting, pod_identity,
};
pub use resolved::{Edit, Unresolved, classify_edit};
pub use resources::*;
#[doc(hidden)]
pub use secrets::mask as mask_secrets;
pub use verdict::{Scale, Subject, Verdict, scale_verdict, verdict, violations};
#[doc(hidden)]
pub use wording::nearest;
