//! Policies, as the controller meets them.

use serde_json::{Value, json};
use weir_tests::{PAST_ADMISSION, Space, condition, eventually, is_ready, status};

use crate::{BED, assert_runs_once};

pub fn limit(space: &Space, limits: Value) {
    space.apply_json(&json!({
        "apiVersion": "weir.dev/v1beta1", "kind": "FlinkPolicy", "metadata": {"name": space.namespace()},
        "spec": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.namespace()}},
            "limits": limits,
        },
    }));
}

#[test]
fn of_jobs_that_raced_past_admission_the_excess_waits_for_the_quota() {
    let space = BED.space("quota");
    limit(&space, json!({"maxNamespaceParallelism": 2}));
    space.wait_until("flinkcluster", "flink", "to meet the policy", |cluster| {
        condition(cluster, "PolicyCompliant").is_object()
    });
    let jobs = json!({"apiVersion": "v1", "kind": "List", "items": (["a", "b", "c"].map(|name| space.job(name)))});
    // Admission is skipped, as if each of three replicas had seen only one of the jobs.
    space
        .try_apply(&jobs.to_string(), &PAST_ADMISSION)
        .expect_success();
    let (running, waiting) = eventually("two jobs to run and one to wait", || {
        let (running, waiting): (Vec<_>, Vec<_>) =
            space.list("flinkjob").into_iter().partition(is_ready);
        let is_settled =
            running.len() == 2 && condition(&waiting[0], "Ready")["reason"] == "QuotaExceeded";
        if is_settled {
            Ok((running, waiting))
        } else {
            Err(format!("{waiting:?}"))
        }
    });
    assert_eq!(status(&waiting[0], "lifeCycleStatus"), "Pending");
    let name = |job: &Value| job["metadata"]["name"].as_str().unwrap().to_owned();
    space.edit(&name(&running[0]), json!({"state": "Suspended"}));
    space.wait_ready("flinkjob", &name(&waiting[0]));
}

#[test]
fn a_tightened_policy_stops_no_job_and_lets_it_be_recovered_suspended_and_deleted() {
    let space = BED.space("tightened");
    let mut job = space.job("job");
    job["spec"]["parallelism"] = 2.into();
    let first = space.start(&job);
    limit(
        &space,
        json!({"maxParallelism": 1, "maxNamespaceParallelism": 1, "allowedClusterUrls": []}),
    );
    let flagged = space.wait_until("flinkjob", "job", "to be flagged", |job| {
        condition(job, "PolicyCompliant")["status"] == "False"
    });
    assert!(
        is_ready(&flagged)
            && condition(&flagged, "PolicyCompliant")["message"]
                .as_str()
                .unwrap()
                .contains("maxParallelism")
    );
    let labels = ["kind=\"FlinkJob\"", &format!("\"{}\"", space.namespace())];
    eventually("the metric", || {
        (BED.controller.metric("weir_noncompliant_objects", &labels) == 1.0)
            .then_some(())
            .ok_or_else(String::new)
    });

    BED.flink.cancel(status(&first, "jobId"));
    assert_runs_once(&space, &space.wait_restarted(&first));
    space.edit("job", json!({"state": "Suspended"}));
    space.wait_state("job", "Suspended");
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
}
