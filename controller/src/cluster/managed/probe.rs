//! A pod that tries what the next revision's pods need, before any job is stopped for them: their
//! images, their Secrets, and the job's program if that is in the image.

use std::path::Path;

use serde_json::{Value, json};

use super::Blueprint;
use super::configuration::{self, SECRETS};
use super::merge::merge;
use super::parts::Kind;
use super::workloads::{REVISION_LABEL, Role, template};

/// The container that looks for the program.
pub(super) const PROGRAM: &str = "weir-program";

pub(super) fn resources() -> Value {
    let small = json!({"cpu": "10m", "memory": "32Mi"});
    json!({"requests": small, "limits": small})
}

pub(super) fn pod(blueprint: &Blueprint<'_>) -> (Kind, Value) {
    let pods =
        [Role::JobManager, Role::TaskManager].map(|role| template(blueprint, role)["spec"].take());
    let like = |container: &Value, name: &str, command: Value| {
        let mut probe = json!({"name": name, "command": command, "resources": resources()});
        for field in ["image", "imagePullPolicy", "securityContext"] {
            merge(&mut probe, &json!({field: container[field]}));
        }
        probe
    };
    let containers = pods.iter().flat_map(|pod| {
        ["initContainers", "containers"]
            .into_iter()
            .filter_map(|list| pod[list].as_array())
            .flatten()
    });
    let mut probes: Vec<Value> = Vec::new();
    for container in containers {
        if probes
            .iter()
            .all(|probe| probe["image"] != container["image"])
        {
            probes.push(like(
                container,
                &format!("image-{}", probes.len()),
                json!(["true"]),
            ));
        }
    }
    let flink = &pods[0]["containers"][0];
    if let Some(first) = probes.first_mut() {
        // The kubelet starts no container whose Secret is missing.
        first["env"] =
            configuration::secret_variables(SECRETS, &blueprint.resolved.secret_settings).into();
    }
    let mut mounts = flink["volumeMounts"].as_array().into_iter().flatten();
    let mut is_mounted = |file: &str| {
        mounts.any(|mount| {
            mount["mountPath"]
                .as_str()
                .is_some_and(|folder| Path::new(file).starts_with(folder))
        })
    };
    if let Some(file) = blueprint
        .resolved
        .local_program()
        .filter(|file| !is_mounted(file))
    {
        // Kubernetes would expand $(NAME) in a command.
        probes.push(like(
            flink,
            PROGRAM,
            json!(["test", "-f", file.replace('$', "$$")]),
        ));
    }
    let mut spec = json!({"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": false, "containers": probes});
    for field in [
        "imagePullSecrets",
        "nodeSelector",
        "securityContext",
        "serviceAccountName",
        "tolerations",
    ] {
        merge(&mut spec, &json!({field: pods[0][field]}));
    }
    let fields =
        json!({"metadata": {"labels": {REVISION_LABEL: blueprint.revision}}, "spec": spec});
    blueprint.object(Kind::Pod, &format!("pull-{}", blueprint.revision), fields)
}
