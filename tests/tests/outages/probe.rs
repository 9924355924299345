//! A node that evicts the pod which tries a cluster's images. No kubelet runs here, so the test speaks for it.

use serde_json::json;
use weir_tests::{ControlPlane, Controller, Space, condition, eventually};

use crate::FILES;

#[test]
fn an_evicted_probe_is_named_and_created_again_and_does_not_count_as_passed() {
    let plane = ControlPlane::start();
    let _controller = Controller::start(&plane, &[]);
    let space = Space::new(plane.namespace("probe"), &FILES);
    space.apply_json(&json!({
        "apiVersion": "weir.dev/v1beta1", "kind": "FlinkJob", "metadata": {"name": "job"},
        "spec": {
            "executionMode": "Application", "upgradeMode": "Stateless",
            "sql": "INSERT INTO a SELECT 1", "cluster": {"image": "flink:2.3"},
        },
    }));
    let probe = || space.list("pod").pop().ok_or_else(String::new);
    let first = eventually("a probe", probe);
    let ended = json!({"terminated": {"reason": "ContainerStatusUnknown", "exitCode": 137}});
    let container = json!({
        "name": first["spec"]["containers"][0]["name"], "image": "flink:2.3", "imageID": "",
        "ready": false, "restartCount": 0, "state": ended,
    });
    let status = json!({"status": {"phase": "Failed", "reason": "Evicted", "containerStatuses": [container]}});
    space.ok(&[
        "patch",
        "pod",
        first["metadata"]["name"].as_str().unwrap(),
        "--subresource=status",
        "--type=merge",
        "-p",
        &status.to_string(),
    ]);
    eventually("the cluster to name the eviction", || {
        let message = condition(&space.list("flinkcluster")[0], "Ready")["message"].to_string();
        message.contains("Evicted").then_some(()).ok_or(message)
    });
    eventually("another probe", || {
        let is_new = probe()?["metadata"]["uid"] != first["metadata"]["uid"];
        is_new.then_some(()).ok_or_else(String::new)
    });
}

#[test]
fn a_probe_is_made_as_large_as_a_limit_range_demands() {
    let plane = ControlPlane::start();
    let _controller = Controller::start(&plane, &[]);
    let space = Space::new(plane.namespace("limit-range"), &FILES);
    let least = json!({"type": "Container", "min": {"cpu": "200m", "memory": "256Mi"}});
    space.apply_json(&json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "least"}, "spec": {"limits": [least]},
    }));
    space.apply_json(&json!({
        "apiVersion": "weir.dev/v1beta1", "kind": "FlinkJob", "metadata": {"name": "job"},
        "spec": {
            "executionMode": "Application", "upgradeMode": "Stateless",
            "jarUri": "local:///job.jar", "cluster": {"image": "flink:2.3"},
        },
    }));
    let probe = eventually("a probe", || {
        space.list("pod").pop().ok_or_else(String::new)
    });
    let containers = probe["spec"]["containers"].as_array().unwrap().iter();
    let memory = Vec::from_iter(containers.map(|it| &it["resources"]["requests"]["memory"]));
    assert_eq!(memory, [&(1600_u64 << 20).to_string(), "256Mi"]);
}
