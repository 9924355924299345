//! A job whose status a later release has written may run, and may need anything.

use std::time::Duration;

use serde_json::json;
use weir_tests::{PAST_ADMISSION, Space, condition, holds_for, status, tools};

use crate::{BED, CACHE_DIR, holds_state, quota, savepoints};

fn make_unreadable(space: &Space, job: &str) {
    space.set_ledger_format(job, "V99");
    space.wait_reason("flinkjob", job, "StatusUnreadable");
}

fn make_readable(space: &Space, job: &str) {
    space.set_ledger_format(job, "V1");
    space.wait_ready("flinkjob", job);
}

#[test]
fn its_savepoint_is_not_disposed_of() {
    let space = BED.space("unreadable-savepoint");
    space.start(&space.job("job"));
    space.apply_json(&savepoints::request("origin", true));
    let path = status(&space.wait_ready("flinksavepoint", "origin"), "path").to_owned();
    let mut copy = space.job("copy");
    copy["spec"]["restore"] = json!({"path": path});
    space.apply_json(&copy);
    space.wait_ready("flinkjob", "copy");
    // Only its ledger now tells what it has started from.
    space.edit("copy", json!({"restore": null}));
    space.wait_ready("flinkjob", "copy");
    make_unreadable(&space, "copy");

    space.delete("flinksavepoint", "origin");
    space.wait_reason("flinksavepoint", "origin", "StillNeeded");
    assert!(holds_state(&path));
    make_readable(&space, "copy");
}

#[test]
fn its_jar_is_not_deleted() {
    let space = BED.space("unreadable-jar");
    // A zip may have anything in front of it, which gives this test a digest of its own.
    let bytes = [
        b"unreadable".to_vec(),
        std::fs::read(tools::faulty_jar()).unwrap(),
    ];
    let mut job = space.job("job");
    job["spec"]["jarUri"] = BED.files.set("unreadable.jar", bytes.concat()).into();
    let job = space.start(&job);
    let digest = job["status"]["ledger"]["release"]["digest"]
        .as_str()
        .unwrap();
    let cached = CACHE_DIR.join(format!("{}/{digest}.jar", space.namespace()));
    make_unreadable(&space, "job");
    holds_for(Duration::from_secs(15), "both copies stay", || {
        let is_uploaded = BED.flink.get("/jars").to_string().contains(digest);
        (cached.exists() && is_uploaded)
            .then_some(())
            .ok_or_else(String::new)
    });
    make_readable(&space, "job");
}

#[test]
fn its_quota_is_not_freed() {
    let space = BED.space("unreadable-quota");
    quota::limit(&space, json!({"maxNamespaceParallelism": 1}));
    space.wait_until("flinkcluster", "flink", "to meet the policy", |cluster| {
        condition(cluster, "PolicyCompliant").is_object()
    });
    space.start(&space.job("job"));
    make_unreadable(&space, "job");
    let next = space.job("next").to_string();
    space.try_apply(&next, &PAST_ADMISSION).expect_success();
    let waiting = space.wait_reason("flinkjob", "next", "QuotaExceeded");
    assert_eq!(status(&waiting, "jobId"), "");
    make_readable(&space, "job");
}
