//! A JobManager that restarts without HA, or forgets a job that has ended.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;
use weir_tests::{Flink, FlinkOptions, FlinkVersion, eventually, holds_for, status};

use crate::Stage;

fn comes_back_from_its_newest_checkpoint(version: FlinkVersion, retained: &str) {
    let options = FlinkOptions::from(version).set("execution.checkpointing.num-retained", retained);
    let stage = Stage::new("forgotten", options);
    let (space, controller) = (&stage.space, stage.controller(&[]));
    let first = space.start(&space.job("job"));
    // The job takes checkpoints that the controller never sees.
    controller.kill();
    (0..2).for_each(|_| _ = space.output("job").assert_grows_exactly_once());
    let killed_at = Instant::now();
    stage.flink.restart_job_manager();
    let newest = space.newest_checkpoint(&first);
    controller.restart();
    space.wait_reason("flinkjob", "job", "JobMissing");
    eventually("a new job", || {
        stage.flink.jobs().pop().ok_or_else(String::new)
    });
    assert!(killed_at.elapsed() > Flink::HEARTBEAT_TIMEOUT);
    let second = space.wait_restarted(&first);
    assert_eq!(status(&second, "restoredFrom"), newest);
    stage.assert_runs_once(&second);
}

#[test]
fn a_forgotten_job_comes_back_from_its_only_checkpoint() {
    comes_back_from_its_newest_checkpoint(FlinkVersion::V2_3, "1");
}

#[test]
fn a_forgotten_job_comes_back_from_the_newest_of_three_checkpoints() {
    comes_back_from_its_newest_checkpoint(FlinkVersion::V1_20, "3");
}

#[test]
fn a_job_whose_checkpoints_are_gone_goes_back_to_older_state_only_with_leave() {
    let stage = Stage::new("gone", FlinkVersion::V2_3);
    let (space, _controller) = (&stage.space, stage.controller(&[]));
    let first = space.start(&space.job("job"));
    space.edit("job", json!({"restartNonce": 1}));
    let second = space.wait_restarted(&first);
    stage.flink.restart_job_manager();
    let checkpoints = format!("state/{}/job/checkpoints", space.namespace());
    fs::remove_dir_all(space.folder.join(checkpoints)).unwrap();
    let stalled = space.wait_reason("flinkjob", "job", "StateNotFound");
    assert!(
        status(&stalled, "error").contains("recovery.allowOlderState"),
        "{stalled}"
    );
    assert_eq!(stage.flink.live_jobs(space, "job"), [""; 0]);

    space.edit("job", json!({"recovery": {"allowOlderState": true}}));
    assert_eq!(
        space.wait_restarted(&second)["status"]["restoredFrom"],
        second["status"]["restoredFrom"]
    );
    space.wait_event("job", "Warning OlderState");
}

#[test]
fn another_jobs_savepoint_whose_name_begins_alike_is_not_taken_for_a_forgotten_jobs_state() {
    let stage = Stage::new("alike", FlinkVersion::V2_3);
    // State is found without this flag. With it, the first release found the wrong state.
    let prefix = format!("--storage-prefix=file://{}", stage.space.folder.display());
    let (space, _controller) = (&stage.space, stage.controller(&[&prefix]));
    let shared = space.folder.join("savepoints");
    let [job, _] = ["job", "other"].map(|name| {
        let mut job = space.job(name);
        job["spec"]["flinkConfiguration"]["execution.checkpointing.savepoint-dir"] =
            format!("file://{}", shared.display()).into();
        space.start(&job)
    });
    space.edit("other", json!({"state": "Suspended"}));
    let other = space.wait_state("other", "Suspended")["status"]["lastSavepoint"]["path"].take();
    stage.flink.restart_job_manager();

    // Bytes 8 to 16 of the metadata are the checkpoint's id.
    let mut metadata = fs::read(format!("{}/_metadata", &other.as_str().unwrap()[5..])).unwrap();
    metadata[8..16].copy_from_slice(&9000_u64.to_be_bytes());
    let alike = shared.join(format!(
        "savepoint-{}-0123456789ab",
        &status(&job, "jobId")[..6]
    ));
    fs::create_dir(&alike).unwrap();
    fs::write(alike.join("_metadata"), metadata).unwrap();

    let newest = space.newest_checkpoint(&job);
    let restored = space.wait_restarted(&job);
    assert_eq!(status(&restored, "restoredFrom"), newest);
    stage.assert_runs_once(&restored);
}

#[test]
fn a_finished_job_that_expires_from_flinks_list_stays_finished_and_can_still_be_edited() {
    let stage = Stage::new(
        "expired",
        FlinkOptions::from(FlinkVersion::V1_20).set("jobstore.expiration-time", "12"),
    );
    let (space, controller) = (&stage.space, stage.controller(&[]));
    space.apply_json(&space.job_with_args("job", &["--records", "300"]));
    let finished = space.wait_state("job", "Finished");
    eventually("the job to expire", || {
        stage
            .flink
            .jobs()
            .is_empty()
            .then_some(())
            .ok_or_else(String::new)
    });
    controller.restart();
    space.edit("job", json!({"rollout": {"deadline": "1m"}}));
    space.wait_state("job", "Finished");
    holds_for(Duration::from_secs(3), "it is not run again", || {
        (stage.proxy.calls("/run") == 1)
            .then_some(())
            .ok_or_else(String::new)
    });
    assert_eq!(space.output("job").assert_exactly_once(), 300);

    space.set_args("job", &["--records", "100"]);
    space.wait_restarted(&finished);
}
