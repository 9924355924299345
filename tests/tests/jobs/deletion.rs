//! Deleting jobs, and the namespaces that hold them.

use serde_json::json;
use weir_tests::{Fault, eventually, named_state, status};

use crate::savepoints::{records, wait_record};
use crate::{BED, assert_runs_once, holds_state, proxied};

#[test]
fn a_foreground_deletion_takes_the_final_savepoint_whose_record_alone_outlives_the_job() {
    let space = BED.space("final");
    let first = space.start(&space.job("job"));
    space.edit("job", json!({"parallelism": 2}));
    space.wait_restarted(&first);
    wait_record(&space, "Upgrade");
    space.ok(&[
        "delete",
        "flinkjob",
        "job",
        "--cascade=foreground",
        "--timeout=3m",
    ]);
    assert!(holds_state(&wait_record(&space, "Final")));
    eventually("the other records to go", || {
        records(&space, "Upgrade")
            .is_empty()
            .then_some(())
            .ok_or_else(String::new)
    });
    assert_eq!(BED.flink.live_jobs(&space, "job"), [""; 0]);
}

#[test]
fn cancel_keeps_the_checkpoint_and_a_successor_asks_before_it_starts() {
    let space = BED.space("cancel");
    let mut job = space.job("job");
    job["spec"]["deletion"] = json!({"mode": "Cancel"});
    space.start(&job);
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    assert_eq!(BED.flink.jobs_of(&space, "job")[0]["state"], "CANCELED");
    space.apply_json(&job);
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    assert!(holds_state(named_state(&stalled)), "{stalled}");
}

#[test]
fn an_orphan_runs_on_and_no_successor_starts_beside_it() {
    let space = BED.space("orphan");
    let mut job = space.job("job");
    job["spec"]["deletion"] = json!({"mode": "Orphan"});
    let orphan = space.start(&job);
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.apply_json(&space.job("job"));
    space.wait_reason("flinkjob", "job", "PredecessorRunning");
    assert_runs_once(&space, &orphan);
    BED.flink.cancel(status(&orphan, "jobId"));
}

#[test]
fn a_job_that_never_ran_has_ended_or_has_lost_its_cluster_goes_without_a_timeout() {
    let space = BED.space("at-once");
    let mut never = space.job("never");
    never["spec"]["clusterName"] = "absent".into();
    space.apply_json(&never);
    space.apply_json(&space.job_with_args("ended", &["--records", "50"]));
    space.start(&space.job("stranded"));
    space.wait_state("ended", "Finished");
    space.ok(&["delete", "flinkcluster", "flink"]);
    // The deletion's own timeout is five minutes.
    space.ok(&["delete", "flinkjobs", "--all", "--timeout=3m"]);
    assert_eq!(BED.flink.live_jobs(&space, "stranded"), [""; 0]);
    assert!(holds_state(&wait_record(&space, "Final")));
}

#[test]
fn a_job_on_an_unreachable_cluster_goes_at_its_timeout_with_a_warning() {
    let (proxy, space) = proxied("timeout");
    let mut job = space.job("job");
    job["spec"]["deletion"] = json!({"timeout": "5s"});
    let job = space.start(&job);
    proxy.inject("/", Fault::Answer(502));
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.wait_event(
        "job",
        "Warning DeletionTimedOut: The deletion timed out, and the job may still run",
    );
    BED.flink.cancel(status(&job, "jobId"));
}

#[test]
fn a_job_whose_savepoints_fail_is_cancelled_at_its_timeout_and_keeps_its_checkpoint() {
    let space = BED.space("no-final");
    let mut job = space.job_with_args("job", &["--snapshot-hangs", &space.switch("fault")]);
    job["spec"]["deletion"] = json!({"timeout": "5s"});
    space.start(&job);
    std::fs::write(space.switch("fault"), "").unwrap();
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.wait_event("job", "Warning DeletionTimedOut");
    let state = wait_record(&space, "Final");
    assert!(state.contains("/chk-") && holds_state(&state), "{state}");
    assert_eq!(BED.flink.live_jobs(&space, "job"), [""; 0]);
}

#[test]
fn a_deletion_that_times_out_does_not_cancel_away_checkpoints_that_are_not_retained() {
    let space = BED.space("not-retained");
    let mut job = space.job_with_args("job", &["--snapshot-hangs", &space.switch("fault")]);
    job["spec"]["deletion"] = json!({"timeout": "5s"});
    job["spec"]["flinkConfiguration"]["execution.checkpointing.externalized-checkpoint-retention"] =
        "NO_EXTERNALIZED_CHECKPOINTS".into();
    let job = space.start(&job);
    std::fs::write(space.switch("fault"), "").unwrap();
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.wait_event("job", "Warning DeletionTimedOut");
    assert!(holds_state(&space.newest_checkpoint(&job)));
    BED.flink.cancel(status(&job, "jobId"));
}

#[test]
fn a_namespace_is_deleted_with_its_jobs_their_cluster_and_its_secret() {
    let (proxy, space) = proxied("namespace");
    proxy.demand("Bearer hunter2");
    space.secret("access", json!({"token": "hunter2"}));
    space.patch(
        "flinkcluster",
        "flink",
        &json!({"spec": {"external": {"secretName": "access"}}}),
    );
    space.start(&space.job("job"));
    space.apply_json(&crate::savepoints::request("taken", true));
    space.wait_ready("flinksavepoint", "taken");
    space.ok(&["delete", "namespace", space.namespace(), "--timeout=3m"]);
    assert_eq!(BED.flink.jobs_of(&space, "job")[0]["state"], "FINISHED");
}
