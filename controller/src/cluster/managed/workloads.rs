//! The pods of a cluster.
//!
//! A change to a pod template here belongs in a new version of the [`Renderer`].

use serde_json::{Value, json};
use weir_spec::{Renderer, ResolvedRole};

use super::merge::merge;
use super::parts::Kind;
use super::renderer::RENDERER_LABEL;
use super::{Blueprint, CLUSTER_LABEL, components, configuration};

pub(super) const ROLE_LABEL: &str = "weir.dev/role";
pub(super) const REVISION_LABEL: &str = "weir.dev/revision";
/// On an application's JobManager and its ConfigMap: the id of its Flink job.
pub(super) const RUN_LABEL: &str = "weir.dev/run";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    JobManager,
    TaskManager,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::JobManager => "jobmanager",
            Self::TaskManager => "taskmanager",
        }
    }

    pub fn selector(self, blueprint: &Blueprint<'_>) -> Value {
        json!({CLUSTER_LABEL: blueprint.key.name, ROLE_LABEL: self.name()})
    }

    fn of<'a>(self, blueprint: &'a Blueprint<'_>) -> &'a ResolvedRole {
        match self {
            Self::JobManager => &blueprint.resolved.job_manager,
            Self::TaskManager => &blueprint.resolved.task_manager,
        }
    }
}

pub(super) fn deployment(blueprint: &Blueprint<'_>, role: Role, replicas: u32) -> (Kind, Value) {
    let mut fields = json!({
        "metadata": {"labels": {ROLE_LABEL: role.name(), REVISION_LABEL: blueprint.revision}},
        "spec": {
            "replicas": replicas,
            "revisionHistoryLimit": 0,
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": role.selector(blueprint)},
            "template": template(blueprint, role),
        },
    });
    if blueprint.renderer >= Renderer::V2 {
        fields["metadata"]["labels"][RENDERER_LABEL] =
            blueprint.renderer.version().to_string().into();
    }
    blueprint.object(Kind::Deployment, role.name(), fields)
}

/// Weir's defaults, then the user's templates, then what Weir relies on.
pub(super) fn template(blueprint: &Blueprint<'_>, role: Role) -> Value {
    let mut pod =
        json!({"spec": {"enableServiceLinks": false, "containers": [container(blueprint, role)]}});
    for template in role.of(blueprint).templates.iter().flatten() {
        merge(&mut pod, &json!(template));
    }
    let field = |name: &str, path: &str| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
    let mut env = vec![
        field("WEIR_POD_IP", "status.podIP"),
        field("WEIR_POD_NAME", "metadata.name"),
        json!({"name": "WEIR_FLINK_VERSION", "value": blueprint.resolved.version.to_string()}),
    ];
    env.extend(configuration::secret_variables(
        configuration::SECRETS,
        &blueprint.resolved.secret_settings,
    ));
    let mut labels = role.selector(blueprint);
    labels[REVISION_LABEL] = blueprint.revision.as_str().into();
    let account = blueprint.spec.service_account_name.is_some()
        || pod["spec"]["serviceAccountName"].is_null();
    merge(
        &mut pod,
        &json!({
            "metadata": {"labels": labels, "name": null, "namespace": null},
            "spec": {
                "containers": [{
                    "name": "flink",
                    // The image's entry point runs first, and then passes an unknown command on.
                    "args": ["bash", "/weir/config/start.sh", role.name()],
                    "env": env,
                    "volumeMounts": [{"name": "weir-config", "mountPath": "/weir/config"}, {"name": "weir-work", "mountPath": "/weir/work"}],
                }],
                "volumes": [
                    {"name": "weir-config", "configMap": {"name": blueprint.name(&configuration::suffix(blueprint))}},
                    {"name": "weir-work", "emptyDir": {}},
                ],
            },
        }),
    );
    if account {
        pod["spec"]["serviceAccountName"] = components::service_account(blueprint).into();
    }
    pod
}

fn container(blueprint: &Blueprint<'_>, role: Role) -> Value {
    let size = role.of(blueprint);
    let mut container = json!({"name": "flink", "image": blueprint.resolved.image});
    let resources = json!({"memory": size.memory.to_string(), "cpu": size.cpu});
    // Of the two, only memory is limited: a JVM under a CPU limit takes many times as long to start.
    merge(
        &mut container,
        &json!({
            "imagePullPolicy": blueprint.spec.image_pull_policy,
            "resources": {"requests": resources, "limits": {"memory": size.memory.to_string()}},
        }),
    );
    if role == Role::JobManager {
        let port = |name: &str, port: u16| json!({"name": name, "containerPort": port});
        container["ports"] = json!([port("rest", 8081), port("rpc", 6123), port("blob", 6124)]);
        // An open port is not enough: this answers only while there is a leader.
        container["readinessProbe"] = json!({
            "httpGet": {"path": "/overview", "port": 8081},
            "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 10,
        });
    }
    container
}
