//! SIGKILL of a JobManager, under the chart's defaults.

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, eventually, http, status};

use crate::{application, apply_cluster, cluster_spec, delete_jobs, name_of, pods, rest_url};

fn retaining(mut job: Value, count: u32) -> Value {
    job["spec"]["flinkConfiguration"]["execution.checkpointing.num-retained"] = count.into();
    job
}

fn start_two_jobs(space: &Space) -> [Value; 2] {
    let jobs = [("one", 1), ("three", 3)].map(|(name, count)| retaining(space.job(name), count));
    jobs.iter().for_each(|job| drop(space.apply_json(job)));
    jobs.map(|job| space.start(&job))
}

/// Kills a JobManager that has no HA, so that the controller has to bring its jobs back.
fn crash_without_ha(node: &Node, space: &Space, pod: &Value, jobs: &[Value]) {
    (0..3).for_each(|_| _ = space.output("three").assert_grows_exactly_once());
    node.crash(pod);
    for job in jobs {
        space.wait_reason("flinkjob", name_of(job), "JobMissing");
    }
    let newest = Vec::from_iter(jobs.iter().map(|job| space.newest_checkpoint(job)));
    for (job, newest) in jobs.iter().zip(newest) {
        assert_eq!(status(&space.wait_restarted(job), "restoredFrom"), newest);
        space.output(name_of(job)).assert_grows_exactly_once();
    }
}

/// Kills a JobManager that has HA, so that Flink brings its jobs back under their ids.
fn crash_with_ha(node: &Node, space: &Space, jobs: &[Value]) {
    let url = rest_url(node, space, &space.list("flinkcluster")[0]);
    let latest = |job: &Value, kind: &str| {
        eventually(kind, || {
            let path = format!("{url}/jobs/{}/checkpoints", status(job, "jobId"));
            let statistics = http::json(http::client().get(path))?;
            statistics["latest"][kind]["id"]
                .as_u64()
                .ok_or_else(String::new)
        })
    };
    let seen = Vec::from_iter(jobs.iter().map(|job| latest(job, "completed")));
    node.crash(&pods(space, "jobmanager")[0]);
    for (job, seen) in jobs.iter().zip(seen) {
        assert!(latest(job, "restored") >= seen);
        // The first growth may be the commit of what the last checkpoint held.
        (0..2).for_each(|_| _ = space.output(name_of(job)).assert_grows_exactly_once());
        let resumed = space.wait_ready("flinkjob", name_of(job));
        assert_eq!(status(&resumed, "jobId"), status(job, "jobId"));
    }
}

#[test]
fn jobs_on_an_external_cluster_come_back_from_their_newest_checkpoints() {
    let node = Node::shared();
    let space = node.space("kill-external");
    let flink = node.start_flink(&space);
    space.apply_json(&space.cluster("flink", "http://flink-jobmanager:8081"));
    node.wait_for_flink(&flink);
    let jobs = start_two_jobs(&space);
    crash_without_ha(&node, &space, &space.get("pod", "jobmanager"), &jobs);
    space.ok(&["delete", "flinkjobs", "--all", "--timeout=3m"]);
    space.ok(&["delete", "pods", "--all", "--wait=false"]);
}

#[test]
fn jobs_on_a_managed_cluster_without_ha_come_back_from_their_newest_checkpoints() {
    let node = Node::shared();
    let space = node.space("kill-managed");
    let mut cluster = cluster_spec(&node, &space, FlinkVersion::V1_20);
    cluster["flinkConfiguration"] = json!({"high-availability.type": "NONE"});
    apply_cluster(&space, &cluster);
    let jobs = start_two_jobs(&space);
    crash_without_ha(&node, &space, &pods(&space, "jobmanager")[0], &jobs);
    space.delete("flinkcluster", "flink");
    delete_jobs(&space);
}

#[test]
fn jobs_on_a_managed_cluster_with_ha_come_back_from_their_newest_checkpoints() {
    let node = Node::shared();
    let space = node.space("kill-managed-ha");
    apply_cluster(&space, &cluster_spec(&node, &space, FlinkVersion::V2_3));
    crash_with_ha(&node, &space, &start_two_jobs(&space));
    space.delete("flinkcluster", "flink");
    delete_jobs(&space);
}

#[test]
fn an_application_comes_back_from_its_newest_checkpoint() {
    let node = Node::shared();
    for (version, retained) in [(FlinkVersion::V1_20, 1), (FlinkVersion::V2_3, 3)] {
        let space = node.space("kill-application");
        let job = space.start(&retaining(application(&node, &space, version), retained));
        crash_with_ha(&node, &space, &[job]);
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
