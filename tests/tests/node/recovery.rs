//! SIGKILL of a JobManager, under the chart's defaults.

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, eventually, http, status};

use crate::{application, apply_cluster, cluster_spec, delete_jobs, name_of, pods, rest_url};

const RETAINED: &str = "execution.checkpointing.num-retained";
const CASES: [(FlinkVersion, u32); 2] = [(FlinkVersion::V2_3, 1), (FlinkVersion::V1_20, 3)];

/// Kills a JobManager that has no HA, so that the controller has to bring its job back.
fn crash_without_ha(node: &Node, space: &Space, pod: impl FnOnce() -> Value) {
    let job = space.start(&space.job("job"));
    (0..3).for_each(|_| _ = space.output("job").assert_grows_exactly_once());
    node.crash(&pod());
    space.wait_reason("flinkjob", "job", "JobMissing");
    let newest = space.newest_checkpoint(&job);
    assert_eq!(status(&space.wait_restarted(&job), "restoredFrom"), newest);
    space.output("job").assert_grows_exactly_once();
}

/// Kills a JobManager that has HA, so that Flink brings the job back under its id.
pub fn crash_with_ha(node: &Node, space: &Space, job: &Value) {
    let url = rest_url(node, space, &space.list("flinkcluster")[0]);
    let wait_for = |kind: &str, least: u64| {
        eventually(kind, || {
            let path = format!("{url}/jobs/{}/checkpoints", status(job, "jobId"));
            let id = http::json(http::client().get(path))?["latest"][kind]["id"].as_u64();
            id.filter(|id| *id >= least).ok_or(format!("{id:?}"))
        })
    };
    let seen = wait_for("completed", 0);
    node.crash(&pods(space, "jobmanager")[0]);
    wait_for("completed", wait_for("restored", seen) + 1);
    let resumed = space.wait_ready("flinkjob", name_of(job));
    assert_eq!(status(&resumed, "jobId"), status(job, "jobId"));
}

#[test]
fn a_job_on_an_external_cluster_comes_back_from_its_newest_checkpoint() {
    let node = Node::shared();
    for (_, retained) in CASES {
        let space = node.space("kill-external");
        let flink = node.start_flink(&space, &format!("{RETAINED}: {retained}"));
        space.apply_json(&space.cluster("flink", "http://flink-jobmanager:8081"));
        node.wait_for_flink(&flink);
        crash_without_ha(&node, &space, || space.get("pod", "jobmanager"));
        space.ok(&["delete", "flinkjobs", "--all", "--timeout=3m"]);
        space.ok(&["delete", "pods", "--all", "--wait=false"]);
    }
}

#[test]
fn a_job_on_a_managed_cluster_without_ha_comes_back_from_its_newest_checkpoint() {
    let node = Node::shared();
    for (version, retained) in CASES {
        let space = node.space("kill-managed");
        let mut cluster = cluster_spec(&node, &space, version);
        cluster["flinkConfiguration"] =
            json!({"high-availability.type": "NONE", RETAINED: retained});
        apply_cluster(&space, &cluster);
        crash_without_ha(&node, &space, || pods(&space, "jobmanager").remove(0));
        space.delete("flinkcluster", "flink");
        delete_jobs(&space);
    }
}

#[test]
fn an_application_comes_back_from_its_newest_checkpoint() {
    let node = Node::shared();
    for (version, retained) in CASES {
        let space = node.space("kill-application");
        let mut job = application(&node, &space, version);
        job["spec"]["flinkConfiguration"][RETAINED] = retained.into();
        crash_with_ha(&node, &space, &space.start(&job));
        space.output("job").assert_grows_exactly_once();
        delete_jobs(&space);
    }
}

#[test]
fn an_application_whose_records_are_gone_does_not_start_empty_over_its_state() {
    let node = Node::shared();
    let space = node.space("application-again");
    let job = application(&node, &space, FlinkVersion::V2_3);
    space.start(&job);
    delete_jobs(&space);
    space.ok(&["delete", "flinksavepoints", "--all"]);
    space.apply_json(&job);
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    space.edit(
        "job",
        json!({"restore": {"path": weir_tests::named_state(&stalled)}}),
    );
    space.wait_ready("flinkjob", "job");
    space.output("job").assert_grows_exactly_once();
    delete_jobs(&space);
}
