//! The probe and the state helper ask for little, which a namespace's LimitRange may forbid.

use serde_json::Value;

use super::parts::Kind;
use super::workloads::{self, Role};
use super::{Blueprint, Parts, probe};
use crate::context::Context;

/// Stores an object. A pod that is refused as too small gets the JobManager's resources, which must be allowed.
pub(super) async fn apply(
    context: &Context,
    blueprint: &Blueprint<'_>,
    kind: Kind,
    manifest: &Value,
) -> Result<(), String> {
    match Parts::apply(context, blueprint.uid, kind, manifest).await {
        Err(cause) if kind == Kind::Pod && is_of_limit_range(&cause) => {
            Parts::apply(context, blueprint.uid, kind, &enlarged(blueprint, manifest)).await
        }
        other => other,
    }
}

fn is_of_limit_range(cause: &str) -> bool {
    cause.contains(" per Container is ") || cause.contains(" per Pod is ")
}

fn enlarged(blueprint: &Blueprint<'_>, manifest: &Value) -> Value {
    let (mut pod, mut template) = (
        manifest.clone(),
        workloads::template(blueprint, Role::JobManager),
    );
    let mut of_job_manager = template["spec"]["containers"][0]["resources"].take();
    let containers = pod["spec"]["containers"]
        .as_array_mut()
        .into_iter()
        .flatten();
    // The probe's further containers get the LimitRange's defaults.
    for (index, container) in containers.enumerate() {
        if index == 0 || container["resources"] == probe::resources() {
            container["resources"] = of_job_manager.take();
        }
    }
    pod
}
