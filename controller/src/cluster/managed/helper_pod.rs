//! Runs the state helper for an application, whose JobManager takes no jar. Its pod is made from the
//! JobManager's template, so it has the same plugins, volumes, keys and service account.

use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};
use weir_planner::Spec;

use super::configuration::{self, quoted};
use super::merge::merge;
use super::parts::{Kind, Part};
use super::workloads::{self, REVISION_LABEL, ROLE_LABEL, Role};
use super::{Blueprint, launch, pods, small_pod};
use crate::context::Context;
use crate::kubernetes::{Job, Key};
use crate::program::{STATE_HELPER, STATE_HELPER_CLASS};
use crate::work::Topic;

const MEMORY: u64 = 640 << 20;
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Keeps the cluster from pruning the pod and its ConfigMap, which it does as soon as this is dropped.
struct Awaited<'a> {
    context: &'a Context,
    cluster: &'a Key,
    pod: Key,
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.context.parts.awaited.lock().remove(&self.pod);
        (self.context).announce(&Topic::Parts(&self.cluster.namespace, &self.cluster.name));
    }
}

/// The helper's reply. The error may hold the job's secrets.
pub(crate) async fn run_helper_pod(
    context: &Context,
    job: &Job,
    cluster: &str,
    spec: &Spec,
    request: &str,
) -> Result<String, String> {
    let key = Key::new(&job.identity.namespace, cluster);
    let not_there = || format!("The FlinkCluster {} is not there to run a pod", key.name);
    let cluster = context.clusters.get(&key.namespace, &key.name);
    let cluster =
        cluster.filter(|it| it.belongs_to(job) && it.object.metadata.deletion_timestamp.is_none());
    let (cluster, parts) = (cluster.ok_or_else(not_there)?, context.parts.of(&key));
    let blueprint = Blueprint::new(&key, &cluster, &parts)?;

    let suffix = format!("helper-{:08x}", fastrand::u32(..));
    let awaited = Awaited {
        context,
        cluster: &key,
        pod: Key::new(&key.namespace, &blueprint.name(&suffix)),
    };
    context.parts.awaited.lock().insert(awaited.pod.clone());
    // The cause is shown in the job's status, which must not change with each try.
    let unnamed = |cause: String| cause.replace(&suffix, "helper");
    for (kind, manifest) in objects(&blueprint, &suffix, spec, request) {
        (small_pod::apply(context, &blueprint, kind, &manifest).await).map_err(unnamed)?;
    }

    let pod = || {
        let mut parts = context.parts.of(&key).into_iter();
        parts.find(|part| part.kind == Kind::Pod && part.key == awaited.pod)
    };
    let end = async {
        let mut was_seen = false;
        loop {
            match pod().as_deref().map(outcome) {
                Some(Some(outcome)) => return outcome,
                Some(None) => was_seen = true,
                None if was_seen => return Err("The helper's pod was deleted".into()),
                None => {}
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    };
    let outcome = tokio::time::timeout(spec.rollout_deadline, end).await;
    let too_slow = |_| {
        let trouble = pod().as_deref().and_then(pods::trouble);
        Err(trouble.unwrap_or_else(|| {
            "The helper's pod has not answered within the rollout's deadline".into()
        }))
    };
    outcome.unwrap_or_else(too_slow).map_err(unnamed)
}

/// None while it may yet answer. A sidecar keeps the pod running, so only the helper's container counts.
fn outcome(pod: &Part) -> Option<Result<String, String>> {
    let mut containers = pod.status["containerStatuses"]
        .as_array()
        .into_iter()
        .flatten();
    let helper = containers.find(|container| container["name"] == "flink");
    let state = helper.map_or(&Value::Null, |helper| &helper["state"]);
    let (end, name) = (&state["terminated"], &pod.key.name);
    let message = end["message"]
        .as_str()
        .filter(|text| !text.trim().is_empty());
    match (end["exitCode"].as_i64(), message) {
        (Some(0), Some(reply)) => Some(Ok(reply.to_owned())),
        (Some(_), _) if end["reason"] == "OOMKilled" => {
            Some(Err(format!("The pod {name} ran out of memory")))
        }
        (Some(_), Some(trace)) => Some(Err(trace.to_owned())),
        (Some(code), None) => Some(Err(format!("The pod {name} exited with {code}"))),
        (None, _) if pod.status["phase"] == "Failed" => {
            let why = pods::rejection(pod).unwrap_or("an init container has failed");
            Some(Err(format!("The pod {name} did not start: {why}")))
        }
        (None, _) if state["waiting"]["reason"] == "CreateContainerConfigError" => {
            pods::trouble(pod).map(Err)
        }
        (None, _) => None,
    }
}

fn objects(
    blueprint: &Blueprint<'_>,
    suffix: &str,
    spec: &Spec,
    request: &str,
) -> [(Kind, Value); 2] {
    let mut lines =
        configuration::option_lines(spec.settings.iter(), launch::SECRETS, &spec.secret_settings);
    lines.push(format!(
        "program=({STATE_HELPER_CLASS} {})\n",
        quoted(request)
    ));
    let files = json!({
        "data": {"application.sh": include_str!("helper.sh"), "launch.sh": lines.join("\n")},
        "binaryData": {"state-helper.jar": base64::engine::general_purpose::STANDARD.encode(STATE_HELPER)},
    });

    let mut pod = workloads::template(blueprint, Role::JobManager);
    let memory = blueprint
        .resolved
        .job_manager
        .memory
        .min(MEMORY)
        .to_string();
    merge(
        &mut pod["spec"],
        &launch::mount(spec, &blueprint.name(suffix)),
    );
    merge(
        &mut pod,
        &json!({
            "metadata": {"labels": {ROLE_LABEL: "helper", REVISION_LABEL: null}},
            "spec": {
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": 0,
                // A volume of the JobManager's may not attach to a second node.
                "affinity": {
                    "podAntiAffinity": null,
                    "podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{
                        "weight": 100,
                        "podAffinityTerm": {
                            "labelSelector": {"matchLabels": Role::JobManager.selector(blueprint)},
                            "topologyKey": "kubernetes.io/hostname",
                        },
                    }]},
                },
                "topologySpreadConstraints": null,
                "containers": [{
                    "name": "flink",
                    "resources": {"requests": {"cpu": "100m", "memory": memory}, "limits": {"memory": memory}},
                    "terminationMessagePath": null,
                    "terminationMessagePolicy": "FallbackToLogsOnError",
                    "ports": null, "lifecycle": null,
                    "startupProbe": null, "livenessProbe": null, "readinessProbe": null,
                }],
            },
        }),
    );
    [
        blueprint.object(Kind::ConfigMap, suffix, files),
        blueprint.object(Kind::Pod, suffix, pod),
    ]
}
