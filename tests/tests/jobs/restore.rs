//! The `restore` block, and jobs that are created again.

use serde_json::{Value, json};
use weir_tests::{PAST_ADMISSION, Space, eventually, named_state, status};

use crate::{BED, assert_runs_once, is_stalled};

/// Runs the job `source` into the output of `job`, and returns the savepoint at which it stopped.
fn earlier_savepoint(space: &Space) -> String {
    let mut source = space.job("job");
    source["metadata"]["name"] = "source".into();
    space.apply_json(&source);
    space.wait_ready("flinkjob", "source");
    space.output("job").assert_grows_exactly_once();
    space.edit("source", json!({"state": "Suspended"}));
    space.wait_state("source", "Suspended")["status"]["lastSavepoint"]["path"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn restoring(space: &Space, args: &[&str], restore: Value) -> Value {
    let mut job = space.job_with_args("job", args);
    job["spec"]["restore"] = restore;
    job
}

#[test]
fn restore_still_applies_when_a_failed_first_deployment_is_mended() {
    let space = BED.space("mended");
    let path = earlier_savepoint(&space);
    space.apply_json(&restoring(
        &space,
        &["--uid", "renamed"],
        json!({"path": path}),
    ));
    space.wait_event("job", "JobFailed");
    space.set_args("job", &[]);
    let job = space.wait_ready("flinkjob", "job");
    assert_eq!(status(&job, "restoredFrom"), path);
    assert_runs_once(&space, &job);
}

#[test]
fn an_old_restore_block_rewinds_nothing_when_it_is_reverted_to_or_applied_again() {
    let space = BED.space("reverted");
    let path = earlier_savepoint(&space);
    let original = restoring(&space, &[], json!({"path": path}));
    let first = space.start(&original);
    space.edit("job", json!({"restore": null, "parallelism": 2}));
    let second = space.wait_restarted(&first);
    space.edit("job", json!({"restore": {"path": path}, "parallelism": 1}));
    let third = space.wait_restarted(&second);
    assert_ne!(status(&third, "restoredFrom"), path);

    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    let again = space.start(&original);
    assert_ne!(status(&again, "restoredFrom"), path);
    space.wait_event("job", "ResumedFromPredecessor");
    assert_runs_once(&space, &again);
}

#[test]
fn a_higher_nonce_restores_a_running_job_once_its_state_is_known_to_exist() {
    let space = BED.space("nonce");
    let first = space.start(&space.job("job"));
    space.edit(
        "job",
        json!({"restore": {"path": format!("file://{}/typo", space.folder.display()), "nonce": 1}}),
    );
    space.wait_reason("flinkjob", "job", "RestoreNotFound");
    space.edit(
        "job",
        json!({"restore": {"path": null, "savepointName": "chosen"}}),
    );
    space.wait_reason("flinkjob", "job", "SavepointNotFound");
    assert_runs_once(&space, &first);

    space.apply_json(&crate::savepoints::request("chosen", false));
    let second = space.wait_restarted(&first);
    assert_eq!(
        status(&second, "restoredFrom"),
        status(&space.get("flinksavepoint", "chosen"), "path")
    );
    space.edit(
        "job",
        json!({"restore": {"savepointName": null, "empty": true, "nonce": 2}}),
    );
    assert_eq!(status(&space.wait_restarted(&second), "restoredFrom"), "");
}

#[test]
fn a_job_that_finds_earlier_state_but_no_record_stalls_and_names_the_choices() {
    let space = BED.space("no-record");
    space.start(&space.job("job"));
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.ok(&["delete", "flinksavepoints", "--all"]);
    space.apply_json(&space.job("job"));
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    let error = status(&stalled, "error");
    assert!(
        is_stalled(&stalled) && error.contains("restore.empty"),
        "{error}"
    );

    let path = named_state(&stalled);
    space.edit("job", json!({"restore": {"path": path}}));
    assert_runs_once(&space, &space.wait_ready("flinkjob", "job"));
}

#[test]
fn an_old_restore_block_is_not_trusted_where_state_is_visible_but_its_record_is_gone() {
    let space = BED.space("old-block");
    let job = restoring(&space, &[], json!({"empty": true}));
    space.start(&job);
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.ok(&["delete", "flinksavepoints", "--all"]);
    space.apply_json(&job);
    assert!(
        status(
            &space.wait_reason("flinkjob", "job", "EarlierStateFound"),
            "error"
        )
        .contains("restore.nonce: 1")
    );
    space.edit("job", json!({"restore": {"nonce": 1}}));
    assert_eq!(
        status(&space.wait_ready("flinkjob", "job"), "restoredFrom"),
        ""
    );
}

#[test]
fn a_job_that_is_created_again_applies_a_restore_block_that_it_never_had() {
    let space = BED.space("new-block");
    let path = earlier_savepoint(&space);
    space.start(&space.job("other"));
    for (restore, origin) in [
        (json!({"path": path}), &*path),
        (json!({"empty": true}), ""),
    ] {
        space.ok(&["delete", "flinkjob", "other", "--timeout=3m"]);
        let mut job = space.job("other");
        job["spec"]["restore"] = restore;
        space.apply_json(&job);
        assert_eq!(
            status(&space.wait_ready("flinkjob", "other"), "restoredFrom"),
            origin
        );
    }
    let events = space.events("other").join("\n");
    assert!(!events.contains("used before"), "{events}");
}

#[test]
fn a_job_that_a_backup_puts_back_without_its_status_does_not_rewind_to_its_restore_block() {
    let space = BED.space("backup");
    let mut job = restoring(&space, &[], json!({"path": earlier_savepoint(&space)}));
    space.start(&job);
    space.edit("job", json!({"state": "Suspended"}));
    let newest = space.wait_state("job", "Suspended")["status"]["lastSavepoint"]["path"].take();
    let record = eventually("the savepoint's record", || {
        let mut records = space.list("flinksavepoint").into_iter();
        records
            .find(|it| it["spec"]["record"]["path"] == newest)
            .ok_or_else(String::new)
    });
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.ok(&["delete", "flinksavepoints", "--all"]);

    let mut copy = crate::savepoints::request("from-backup", false);
    copy["spec"] = record["spec"].clone();
    space
        .try_apply(&copy.to_string(), &PAST_ADMISSION)
        .expect_success();
    job["spec"]["state"] = "Running".into();
    space.apply_json(&job);
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    assert_eq!(named_state(&stalled), newest);
    space.edit("job", json!({"restore": {"path": newest}}));
    assert_runs_once(&space, &space.wait_ready("flinkjob", "job"));
}
