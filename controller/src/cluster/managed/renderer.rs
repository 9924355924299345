//! Which version of the [`Renderer`] a cluster's objects have.

use std::sync::Arc;

use weir_spec::{FlinkClusterStatus, Renderer};

use super::parts::{Kind, Part};
use super::pods;

/// On a Deployment, but for one of the first version.
pub(super) const RENDERER_LABEL: &str = "weir.dev/renderer";

fn known(version: i64) -> Result<Renderer, String> {
    Renderer::from_version(version).ok_or_else(|| {
        format!(
            "A later release of Weir rendered the cluster's pods, with version {version} of its renderer, \
            so they are left as they are. Run that release again"
        )
    })
}

fn of_deployment(part: &Part) -> i64 {
    part.label(RENDERER_LABEL)
        .map_or(1, |text| text.parse().unwrap_or(i64::MAX))
}

fn deployments(parts: &[Arc<Part>]) -> impl Iterator<Item = &Arc<Part>> {
    parts.iter().filter(|part| part.kind == Kind::Deployment)
}

/// The error is for a cluster that a later release has rendered.
pub(super) fn check(status: &FlinkClusterStatus, parts: &[Arc<Part>]) -> Result<(), String> {
    let mut versions = deployments(parts)
        .map(|part| of_deployment(part))
        .chain(status.renderer_version);
    versions.try_for_each(|version| known(version).map(drop))
}

/// A revision keeps the version that has rendered it, and a new one gets the newest.
pub(super) fn of_revision(revision: &str, parts: &[Arc<Part>]) -> Result<Renderer, String> {
    let own = deployments(parts).find(|part| pods::revision_of(part) == Some(revision));
    own.map_or(Ok(Renderer::NEWEST), |part| known(of_deployment(part)))
}

/// That of the pods which exist, be they of an earlier revision.
pub(super) fn in_use(parts: &[Arc<Part>]) -> Option<i64> {
    deployments(parts).map(|part| of_deployment(part)).min()
}

#[cfg(test)]
mod tests;
