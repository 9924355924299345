//! An upgrade from the last release.

use std::time::Duration;

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, holds_for, status};

use crate::{application, apply_cluster, cluster_spec, delete_jobs, name_of};

/// What tells each pod from its replacement, and from itself after a restart.
fn pods(space: &Space) -> Vec<Value> {
    let identity = |pod: &Value| {
        let restarts = &pod["status"]["containerStatuses"][0]["restartCount"];
        json!([
            pod["metadata"]["uid"],
            pod["metadata"]["generation"],
            restarts
        ])
    };
    space.list("pod").iter().map(identity).collect()
}

#[test]
fn it_restarts_no_job_and_changes_no_pod() {
    let node = Node::exclusive();
    node.install_released();
    let spaces = ["release-shared", "release-application"].map(|stem| node.space(stem));
    let [shared, own] = &spaces;
    apply_cluster(shared, &cluster_spec(&node, shared, FlinkVersion::V1_20));
    shared.apply_json(&shared.job("job"));
    // The next version of the renderer hands this option to the job's cluster.
    let mut job = application(&node, own, FlinkVersion::V2_3);
    job["spec"]["flinkConfiguration"]["classloader.resolve-order"] = "child-first".into();
    let second = own.start(&job);
    let jobs = [shared.start(&shared.job("job")), second];
    let before = spaces.each_ref().map(pods);

    node.install(&[]);
    for (space, job) in spaces.iter().zip(&jobs) {
        // An edit that restarts nothing shows that the new controller has passed over the job.
        space.edit("job", json!({"savepoints": {"keep": 2}}));
        assert_eq!(
            status(&space.wait_ready("flinkjob", "job"), "jobId"),
            status(job, "jobId")
        );
    }
    holds_for(Duration::from_secs(20), "the pods stay", || {
        let now = spaces.each_ref().map(pods);
        (now == before)
            .then_some(())
            .ok_or(format!("{before:?} became {now:?}"))
    });

    for (space, job) in spaces.iter().zip(&jobs) {
        space.edit("job", json!({"restartNonce": 1}));
        assert!(status(&space.wait_restarted(job), "restoredFrom").contains("/savepoint-"));
        space.output(name_of(job)).assert_grows_exactly_once();
    }
    shared.delete("flinkcluster", "flink");
    spaces.iter().for_each(delete_jobs);
}
