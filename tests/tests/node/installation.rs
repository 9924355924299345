//! The chart's pods, under the chart's own rights.

use std::process::Command;

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{Kubectl, eventually, run, status, tools};

fn leader(system: &Kubectl) -> Result<String, String> {
    let lease = system
        .try_get("lease", "weir-controller")?
        .unwrap_or_default();
    lease["spec"]["holderIdentity"]
        .as_str()
        .map(str::to_owned)
        .ok_or(lease.to_string())
}

fn wait_new_leader(system: &Kubectl, old: &str) -> String {
    eventually("another leader", || {
        leader(system).and_then(|new| if new == old { Err(new) } else { Ok(new) })
    })
}

#[test]
fn the_chart_runs_a_job_that_neither_an_upgrade_nor_the_leaders_death_restarts() {
    let node = Node::exclusive();
    let (system, space) = (node.system(), node.space("install"));
    let rejected =
        std::fs::read_to_string(tools::repository().join("examples/rejected-job.yaml")).unwrap();
    let denial = space.try_apply(&rejected, &[]).expect_failure();
    assert!(
        ["parallelism-invalid", "program-missing", "value-invalid"]
            .iter()
            .all(|code| denial.contains(code)),
        "{denial}"
    );

    // The short name must mean the job's namespace, not the controller's.
    let flink = node.start_flink(&space, "");
    space.apply_json(&space.cluster("flink", "http://flink-jobmanager:8081"));
    node.wait_for_flink(&flink);
    let job = space.start(&space.job("job"));
    let mut doctor = Command::new(tools::binary("weir"));
    let diagnosis = run(
        doctor
            .env("KUBECONFIG", space.kubeconfig())
            .args(["doctor", "-n", space.namespace()]),
        "",
    )
    .expect_success();
    assert!(diagnosis.contains("has 2 ready pods"), "{diagnosis}");

    let first = leader(&system).unwrap();
    node.install(&["--set=controller.replicas=2,log.format=json"]);
    let second = wait_new_leader(&system, &first);
    node.crash(&system.get("pod", second.split('_').next().unwrap()));
    wait_new_leader(&system, &second);

    // An edit that restarts nothing shows that the new leader has passed over the job.
    space.edit("job", json!({"savepoints": {"keep": 2}}));
    assert_eq!(
        status(&space.wait_ready("flinkjob", "job"), "jobId"),
        status(&job, "jobId")
    );
    let listed: Value =
        serde_json::from_str(&weir_tests::http::get(&format!("{flink}/jobs/overview")).unwrap())
            .unwrap();
    assert_eq!(
        (
            listed["jobs"].as_array().unwrap().len(),
            &listed["jobs"][0]["state"]
        ),
        (1, &json!("RUNNING"))
    );
    space.output("job").assert_grows_exactly_once();

    space.edit("job", json!({"parallelism": 2}));
    space.wait_restarted(&job);
    space.output("job").assert_grows_exactly_once();
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    let logs = system.ok(&[
        "logs",
        "--selector=app.kubernetes.io/name=weir",
        "--tail=-1",
    ]);
    assert!(!logs.contains("forbidden"), "{logs}");
    space.ok(&["delete", "pods", "--all", "--wait=false"]);
    node.install(&[]);
}
