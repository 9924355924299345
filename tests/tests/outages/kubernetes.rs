//! Two Kubernetes clusters with one job: side by side, or one in the other's place.

use std::time::Duration;

use serde_json::json;
use weir_tests::{
    ControlPlane, Controller, Flink, FlinkVersion, Space, holds_for, named_state, status,
};

use crate::Stage;

/// The stage's namespace in a Kubernetes cluster of its own, with a controller that has no flags.
struct Second {
    space: Space,
    _controller: Controller,
    _plane: ControlPlane,
}

impl Second {
    fn new(stage: &Stage, flink: &Flink) -> Self {
        let plane = ControlPlane::start();
        let space = stage.space.twin_in(&plane);
        space.apply_json(&space.cluster("flink", flink.url()));
        Self {
            space,
            _controller: Controller::start(&plane, &[]),
            _plane: plane,
        }
    }

    #[track_caller]
    fn assert_does_not_start(&self) {
        holds_for(Duration::from_secs(6), "the second does not start", || {
            let job = self.space.get("flinkjob", "job");
            (job["status"]["ledger"]["run"].is_null())
                .then_some(())
                .ok_or(job.to_string())
        });
    }
}

#[test]
fn a_job_that_outlives_its_kubernetes_and_is_stopped_in_flink_does_not_start_empty() {
    let stage = Stage::new("rebuilt", FlinkVersion::V2_3);
    let controller = stage.controller(&[]);
    let first = stage.space.start(&stage.space.job("job"));
    controller.kill();

    let rebuilt = Second::new(&stage, &stage.flink);
    let space = &rebuilt.space;
    space.apply_json(&space.job("job"));
    space.wait_reason("flinkjob", "job", "PredecessorRunning");
    stage.flink.cancel(status(&first, "jobId"));
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    assert_eq!(named_state(&stalled), space.newest_checkpoint(&first));
    space.edit("job", json!({"restore": {"path": named_state(&stalled)}}));
    stage.assert_runs_once(&space.wait_ready("flinkjob", "job"));
}

#[test]
fn a_second_cluster_on_one_flink_starts_in_no_gap_of_a_stateless_job() {
    let stage = Stage::new("one-flink", FlinkVersion::V2_3);
    let (space, _controller) = (&stage.space, stage.controller(&[]));
    let mut job = space.job("job");
    job["spec"]["upgradeMode"] = "Stateless".into();
    let first = space.start(&job);
    let second = Second::new(&stage, &stage.flink);
    // The two share no storage.
    let apart = format!("file://{}/apart", space.folder.display());
    job["spec"]["stateDir"] = apart.into();
    second.space.apply_json(&job);
    second
        .space
        .wait_reason("flinkjob", "job", "PredecessorRunning");

    space.edit("job", json!({"state": "Suspended"}));
    space.wait_state("job", "Suspended");
    second.assert_does_not_start();
    second
        .space
        .wait_reason("flinkjob", "job", "OwnedElsewhere");
    space.edit("job", json!({"state": "Running"}));
    space.wait_restarted(&first);

    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    let moved = second.space.wait_ready("flinkjob", "job");
    assert_eq!(
        stage.flink.live_jobs(space, "job"),
        [status(&moved, "jobId")]
    );
}

#[test]
fn a_second_cluster_on_one_state_dir_waits_until_the_job_is_moved_on_purpose() {
    let other_flink = Flink::launch(FlinkVersion::V2_3);
    let stage = Stage::new("one-state-dir", FlinkVersion::V2_3);
    let (space, _controller) = (&stage.space, stage.controller(&[]));
    let mut job = space.job("job");
    job["spec"]["restore"] = json!({"empty": true});
    let first = space.start(&job);
    other_flink.wait_ready();
    let second = Second::new(&stage, &other_flink);
    second.space.apply_json(&job);
    second
        .space
        .wait_reason("flinkjob", "job", "EarlierStateFound");

    // An upgrade with a new restore block, which Git brings to both.
    space.edit("job", json!({"state": "Suspended"}));
    let path = space.wait_state("job", "Suspended")["status"]["lastSavepoint"]["path"].take();
    second.assert_does_not_start();
    let restore = json!({"state": "Running", "restore": {"empty": null, "path": path, "nonce": 1}});
    space.edit("job", restore.clone());
    let resumed = space.wait_restarted(&first);
    second.space.edit("job", restore);
    second
        .space
        .wait_reason("flinkjob", "job", "OwnedElsewhere");
    stage.assert_runs_once(&resumed);

    space.edit("job", json!({"state": "Suspended"}));
    let last = space.wait_state("job", "Suspended")["status"]["lastSavepoint"]["path"].take();
    second.assert_does_not_start();
    second.space.edit("job", json!({"restore": {"path": last}}));
    let moved = second.space.wait_ready("flinkjob", "job");
    assert_eq!(status(&moved, "restoredFrom"), last);

    space.edit("job", json!({"state": "Running"}));
    space.wait_reason("flinkjob", "job", "EarlierStateFound");
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.output("job").assert_grows_exactly_once();
    assert_eq!(stage.flink.live_jobs(space, "job"), [""; 0]);
}
