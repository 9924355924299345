//! The controller's side of the API server.

mod cluster_id;
mod events;
mod lease;
mod objects;
mod raw;
mod secrets;
mod store;
mod unreadable;
mod write;

pub(crate) use cluster_id::ClusterId;
pub(crate) use events::Events;
pub(crate) use lease::{Election, Leadership};
pub(crate) use objects::{
    CLUSTER_ANNOTATION, Cluster, JOB_LABEL, JOB_UID_ANNOTATION, Job, SUPERSEDED_LABEL, Savepoint,
};
pub(crate) use raw::Raw;
pub(crate) use secrets::{Secret, SecretError, Secrets};
pub(crate) use store::{Key, Store, Stored, list_everywhere};
pub(crate) use unreadable::UnreadableStatus;
pub(crate) use write::{
    WriteError, has_finalizer, is_namespace_ending, patch_status, set_finalizer, set_status,
};
