//! The way from one revision of a cluster's pods to the next. Each stage is told from what exists.

use std::sync::Arc;
use std::time::Duration;

use super::parts::{Kind, Part};
use super::{Blueprint, pods};
use crate::context::now;

/// Long enough for a JobManager's pod to be replaced.
const DOWN_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq)]
pub(super) enum Rollout {
    Settled,
    /// These jobs may run on the old pods, and cannot be stopped: their status is unreadable.
    Held(String),
    /// A pod is trying the new image, before any job is stopped for it.
    CheckingImage,
    /// These jobs have yet to stop.
    Draining(String),
    /// The old pods have yet to go.
    Replacing,
}

impl Rollout {
    /// `tenants` are the jobs that have a run on the cluster, and `unknown` those that may have one.
    pub fn of(
        blueprint: &Blueprint<'_>,
        parts: &[Arc<Part>],
        tenants: &[String],
        unknown: &[String],
    ) -> Self {
        let is_old = |part: &&Arc<Part>| {
            pods::role_of(part).is_some() && pods::revision_of(part) != Some(&blueprint.revision)
        };
        let old: Vec<_> = parts.iter().filter(is_old).collect();
        let still_runs = old.iter().any(|part| part.kind == Kind::Deployment);
        if still_runs && !unknown.is_empty() {
            return Self::Held(listing(unknown));
        }
        if still_runs && !tenants.is_empty() {
            if !pods::has_passed_probe(blueprint, parts) {
                return Self::CheckingImage;
            }
            if !is_beyond_saving(parts) {
                return Self::Draining(listing(tenants));
            }
        }
        if old.is_empty() {
            Self::Settled
        } else {
            Self::Replacing
        }
    }
}

/// A JobManager that stays down can save nothing, so its jobs are not waited for.
pub(super) fn is_beyond_saving(parts: &[Arc<Part>]) -> bool {
    pods::job_manager_down_since(parts).is_some_and(|since| now() >= since + DOWN_PATIENCE)
}

/// The first few names.
pub(super) fn listing(names: &[String]) -> String {
    let shown = names
        .iter()
        .take(3)
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ");
    if names.len() > 3 {
        format!("{shown} and other jobs")
    } else {
        shown
    }
}
