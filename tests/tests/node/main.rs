//! Weir as pods on a real node, installed by its chart. It needs root: `make test-node`.

#![allow(clippy::unwrap_used)]

mod application;
mod components;
mod dedicated;
mod installation;
mod python;
mod recovery;
mod release;
mod s3;
mod shared;
mod versions;

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, eventually, http};

/// A managed cluster with two slots in each TaskManager, small enough that several fit on the node.
fn cluster_spec(node: &Node, space: &Space, version: FlinkVersion) -> Value {
    json!({
        "image": node.flink_image(version).name,
        "stateDir": format!("file://{}/state", space.folder.display()),
        "podTemplate": node.shared_volume(),
        "jobManager": {"memory": "1Gi", "cpu": "100m"},
        "taskManager": {"memory": "1200Mi", "cpu": "100m", "slots": 2},
    })
}

/// The job `job`, with such a cluster of its own.
fn dedicated_job(node: &Node, space: &Space, version: FlinkVersion) -> Value {
    let mut job = space.job("job");
    job["spec"].as_object_mut().unwrap().remove("clusterName");
    job["spec"]["cluster"] = cluster_spec(node, space, version);
    job
}

fn application(node: &Node, space: &Space, version: FlinkVersion) -> Value {
    let mut job = dedicated_job(node, space, version);
    job["spec"]["executionMode"] = "Application".into();
    job
}

fn apply_cluster(space: &Space, spec: &Value) {
    let mut cluster = space.cluster("flink", "");
    cluster["spec"] = spec.clone();
    space.apply_json(&cluster);
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn upgrade_with_state(space: &Space, job: &Value, edit: Value) {
    let first = space.start(job);
    space.edit(name_of(job), edit);
    let second = space.wait_restarted(&first);
    assert!(weir_tests::status(&second, "restoredFrom").contains("/savepoint-"));
    space.output(name_of(job)).assert_grows_exactly_once();
}

fn delete_jobs(space: &Space) {
    space.ok(&["delete", "flinkjobs", "--all", "--timeout=3m"]);
    assert_nothing_is_left(space);
}

/// `role` is `jobmanager` or `taskmanager`.
fn pods(space: &Space, role: &str) -> Vec<Value> {
    let has_role = |pod: &Value| pod["metadata"]["labels"]["weir.dev/role"] == role;
    space.list("pod").into_iter().filter(has_role).collect()
}

fn rest_url(node: &Node, space: &Space, cluster: &Value) -> String {
    let host = weir_tests::status(cluster, "url").trim_start_matches("http://");
    node.service_url(space, host.split('.').next().unwrap(), 8081)
}

/// The id and the state of every job that the cluster lists.
fn flink_jobs(
    node: &Node,
    space: &Space,
    cluster: &Value,
) -> Result<Vec<(String, String)>, String> {
    let url = format!("{}/jobs/overview", rest_url(node, space, cluster));
    let overview = http::json(http::client().get(url))?;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let jobs = overview["jobs"].as_array().unwrap().iter();
    Ok(jobs
        .map(|job| (text(&job["jid"]), text(&job["state"])))
        .collect())
}

fn assert_nothing_is_left(space: &Space) {
    eventually("the cluster's objects to go", || {
        let kinds = "flinkclusters,deployments,pods,services,configmaps,roles";
        let names = space.ok(&["get", kinds, "--output=name"]);
        let mut left = names
            .lines()
            .filter(|name| !name.ends_with("/kube-root-ca.crt"));
        left.next().map_or(Ok(()), |_| Err(names.clone()))
    });
}
