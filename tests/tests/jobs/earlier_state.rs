//! A new FlinkJob whose name has state already, or a job that runs.

use serde_json::{Value, json};
use weir_tests::{Flink, S3Server, Space, free_port, named_state, status, tools};

use crate::{BED, assert_runs_once, is_stalled};

/// The job stalls, and loses nothing if it is given the state that it names.
#[track_caller]
fn resume_as_told(space: &Space, job: &Value) -> Value {
    space.apply_json(job);
    let stalled = space.wait_reason("flinkjob", "job", "EarlierStateFound");
    space.edit("job", json!({"restore": {"path": named_state(&stalled)}}));
    let resumed = space.wait_ready("flinkjob", "job");
    space.output("job").assert_grows_exactly_once();
    resumed
}

/// Leaves nothing of the job but its checkpoints.
fn cancel_without_a_record(space: &Space, job: &mut Value) {
    job["spec"]["deletion"] = json!({"mode": "Cancel"});
    space.start(job);
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
    space.ok(&["delete", "flinksavepoints", "--all"]);
}

#[test]
fn a_job_whose_namespace_is_deleted_and_applied_again_does_not_start_empty() {
    let first = BED.space("again");
    first.start(&first.job("job"));
    first.ok(&["delete", "namespace", first.namespace(), "--timeout=3m"]);
    let space = first.twin_in(&BED.plane);
    space.apply_json(&space.cluster("flink", BED.flink.url()));
    assert_runs_once(&space, &resume_as_told(&space, &space.job("job")));
}

#[test]
fn checkpoints_are_found_without_a_folder_for_each_run() {
    let space = BED.space("no-subdir");
    let mut job = space.job("job");
    job["spec"]["flinkConfiguration"]["execution.checkpointing.create-subdir"] = false.into();
    cancel_without_a_record(&space, &mut job);
    assert_runs_once(&space, &resume_as_told(&space, &job));
}

#[test]
fn checkpoints_are_found_on_s3_with_entropy_injection_and_flinks_own_keys() {
    let server = S3Server::start(free_port());
    let flink = Flink::launch(server.flink_options().set("s3.entropy.key", "_entropy_"));
    server.put("state", "bucket-exists", Vec::new());
    let space = BED.space("entropy");
    let mut cluster = space.cluster("flink", flink.url());
    cluster["spec"]["stateDir"] = "s3://state/_entropy_/flink".into();
    space.apply_json(&cluster);
    flink.wait_ready();
    let mut job = space.job("job");
    cancel_without_a_record(&space, &mut job);
    let resumed = resume_as_told(&space, &job);
    assert!(status(&resumed, "restoredFrom").starts_with("s3://state/flink/"));

    flink.restart_job_manager();
    space.wait_restarted(&resumed);
    space.output("job").assert_grows_exactly_once();
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
}

#[test]
fn a_job_does_not_start_beside_a_flink_job_of_its_name_that_weir_did_not_start() {
    let space = BED.space("namesake");
    let (name, output) = (space.namespace(), space.output(space.namespace()));
    let state = format!("file:{}/by-hand", space.folder.display());
    let options = json!({"pipeline.name": name, "execution.checkpointing.interval": "1s"});
    let run =
        json!({"programArgsList": ["--output", output.path()], "flinkConfiguration": options});
    let jar = BED.flink.upload(&tools::faulty_jar());
    let by_hand = BED.flink.post(&format!("/jars/{jar}/run"), &run)["jobid"].take();
    let by_hand = by_hand.as_str().unwrap();
    output.assert_grows_exactly_once();

    space.apply_json(&space.job(name));
    let stalled = space.wait_reason("flinkjob", name, "PredecessorRunning");
    assert!(
        is_stalled(&stalled) && status(&stalled, "error").contains(by_hand),
        "{stalled}"
    );
    BED.flink.post(
        &format!("/jobs/{by_hand}/stop"),
        &json!({"targetDirectory": state}),
    );
    space.wait_reason("flinkjob", name, "EarlierStateFound");

    let savepoint = space.folder.join("by-hand").read_dir().unwrap().next();
    let path = format!("file:{}", savepoint.unwrap().unwrap().path().display());
    space.edit(name, json!({"restore": {"path": path}}));
    assert_runs_once(&space, &space.wait_ready("flinkjob", name));
}
