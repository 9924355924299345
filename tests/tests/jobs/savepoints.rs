//! Savepoints on request and by the clock, and their retention.

use serde_json::{Value, json};
use weir_tests::{Fault, Space, condition, eventually, status};

use crate::{BED, assert_runs_once, holds_state, is_stalled, proxied};

pub fn request(name: &str, dispose_on_delete: bool) -> Value {
    json!({
        "apiVersion": "weir.dev/v1beta1", "kind": "FlinkSavepoint", "metadata": {"name": name},
        "spec": {"jobName": "job", "disposeOnDelete": dispose_on_delete},
    })
}

/// The paths of the records with this reason.
pub fn records(space: &Space, reason: &str) -> Vec<String> {
    let all = space.list("flinksavepoint");
    let records = all
        .iter()
        .map(|savepoint| &savepoint["spec"]["record"])
        .filter(|record| record["reason"] == reason);
    records
        .map(|record| record["path"].as_str().unwrap_or_default().to_owned())
        .collect()
}

pub fn wait_record(space: &Space, reason: &str) -> String {
    eventually(reason, || {
        records(space, reason).pop().ok_or_else(String::new)
    })
}

#[test]
fn a_savepoint_waits_for_its_job_and_its_files_go_with_it_only_on_request() {
    let space = BED.space("request");
    space.apply_json(&request("kept", false));
    space.wait_reason("flinksavepoint", "kept", "JobNotFound");
    let job = space.start(&space.job("job"));
    let mut native = request("disposed", true);
    native["spec"]["format"] = "Native".into();
    space.apply_json(&native);
    let paths = ["kept", "disposed"]
        .map(|name| status(&space.wait_ready("flinksavepoint", name), "path").to_owned());
    assert!(paths.iter().all(|path| holds_state(path)));
    space.wait_until("flinkjob", "job", "to show it", |job| {
        job["status"]["lastSavepoint"]["path"].is_string()
    });

    space.ok(&["delete", "flinksavepoints", "--all", "--timeout=3m"]);
    assert_eq!(paths.map(|path| holds_state(&path)), [true, false]);
    assert_runs_once(&space, &job);
}

#[test]
fn a_savepoint_that_fails_says_why() {
    let space = BED.space("request-fails");
    let mut job = space.job("job");
    std::fs::write(space.switch("a-file"), "").unwrap();
    job["spec"]["flinkConfiguration"]["execution.checkpointing.savepoint-dir"] =
        format!("file://{}/below", space.switch("a-file")).into();
    job["spec"]["deletion"] = json!({"mode": "Cancel"});
    space.start(&job);
    space.apply_json(&request("failing", false));
    let failed = space.wait_reason("flinksavepoint", "failing", "SavepointFailed");
    assert!(
        is_stalled(&failed)
            && condition(&failed, "Ready")["message"]
                .as_str()
                .unwrap()
                .contains("a-file"),
        "{failed}"
    );
}

#[test]
fn a_savepoint_is_not_disposed_of_while_a_job_runs_from_it() {
    let space = BED.space("needed");
    space.start(&space.job("job"));
    space.apply_json(&request("origin", true));
    let path = status(&space.wait_ready("flinksavepoint", "origin"), "path").to_owned();
    let mut copy = space.job("copy");
    copy["spec"]["restore"] = json!({"savepointName": "origin"});
    copy["spec"]["state"] = "Suspended".into();
    space.apply_json(&copy);
    space.wait_state("copy", "Suspended");
    space.delete("flinksavepoint", "origin");
    space.wait_reason("flinksavepoint", "origin", "StillNeeded");
    assert!(holds_state(&path));
    space.delete("flinkjob", "copy");
    space.wait_gone("flinksavepoint", "origin");
    assert!(!holds_state(&path));
}

#[test]
fn retention_disposes_of_old_savepoints_but_keeps_the_upgrade_savepoint() {
    let space = BED.space("retention");
    let first = space.start(&space.job("job"));
    space.edit(
        "job",
        json!({"parallelism": 2, "savepoints": {"interval": "2s", "keep": 1}}),
    );
    let second = space.wait_restarted(&first);
    let periodic = wait_record(&space, "Periodic");
    eventually("the first periodic savepoint to go", || {
        let left = records(&space, "Periodic");
        (!left.contains(&periodic) && !holds_state(&periodic))
            .then_some(())
            .ok_or(left.join(" "))
    });
    assert_eq!(
        records(&space, "Upgrade"),
        [status(&second, "restoredFrom")]
    );
    assert!(holds_state(status(&second, "restoredFrom")));
    let namespace = format!("\"{}\"", space.namespace());
    assert!(BED.controller.metrics().lines().any(|line| line.starts_with("weir_savepoint_age_seconds") && line.contains(&namespace)));
    assert_runs_once(&space, &second);
}

#[test]
fn a_disposal_that_fails_keeps_its_record_and_is_retried() {
    let (proxy, space) = proxied("disposal");
    proxy.inject("/savepoint-disposal", Fault::Answer(500));
    let mut job = space.job("job");
    job["spec"]["savepoints"] = json!({"interval": "3s", "keep": 1});
    space.start(&job);
    let oldest = wait_record(&space, "Periodic");
    space.wait_until("flinkjob", "job", "to report it", |job| {
        condition(job, "SavepointsHealthy")["reason"] == "DisposalFailed"
    });
    assert!(records(&space, "Periodic").contains(&oldest) && holds_state(&oldest));
    proxy.heal();
    eventually("the disposal", || {
        (!holds_state(&oldest) && !records(&space, "Periodic").contains(&oldest))
            .then_some(())
            .ok_or_else(String::new)
    });
}

#[test]
fn a_schedule_takes_a_savepoint_on_the_minute() {
    let space = BED.space("cron");
    let mut job = space.job("job");
    job["spec"]["savepoints"] = json!({"schedule": "* * * * *"});
    space.start(&job);
    assert!(holds_state(&wait_record(&space, "Periodic")));
}

#[test]
fn a_savepoint_outlives_the_checkpoints_with_which_it_shares_a_directory() {
    let space = BED.space("one-directory");
    let mut job = space.job("job");
    for option in ["dir", "savepoint-dir"] {
        job["spec"]["flinkConfiguration"][format!("execution.checkpointing.{option}")] =
            format!("file://{}/both", space.folder.display()).into();
    }
    let first = space.start(&job);
    space.edit("job", json!({"restartNonce": 1}));
    let second = space.wait_restarted(&first);
    space.wait_until("flinkjob", "job", "to clean up", |job| {
        job["status"]["ledger"]["litter"].is_null()
    });
    assert!(holds_state(status(&second, "restoredFrom")));
}
