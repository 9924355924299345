//! The version of the code that turns a cluster's spec into Kubernetes objects.
//!
//! A cluster's revision hashes only its spec. If a release of Weir rendered other pods for the same
//! spec, Kubernetes would replace the running ones with no savepoint. So the objects of a version
//! never change, and each cluster's status names the version that rendered it.

use weir_spec::FlinkClusterStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Renderer {
    V1 = 1,
}

impl Renderer {
    /// The error is for a cluster that a later release has rendered.
    pub fn of(status: &FlinkClusterStatus) -> Result<Self, String> {
        match status.renderer_version {
            None | Some(1) => Ok(Self::V1),
            Some(other) => Err(format!(
                "A later release of Weir rendered the cluster's pods, with version {other} of its renderer, \
                so they are left as they are. Run that release again"
            )),
        }
    }
}

#[cfg(test)]
mod tests;
