//! A controller that dies, is paused, or hands over.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use weir_tests::{
    Controller, Fault, FlinkOptions, FlinkVersion, SimulatedFlink, Space, eventually, holds_for,
    status,
};

use crate::{FILES, PLANE, Stage};

#[test]
fn a_controller_that_dies_at_any_point_of_an_upgrade_neither_stops_nor_submits_twice() {
    let stage = Stage::new(
        "dies",
        FlinkOptions::from(FlinkVersion::V1_20).set("rest.async.store-duration", "10s"),
    );
    let (space, proxy, controller) = (&stage.space, &stage.proxy, stage.controller(&[]));
    let mut job = space.start(&space.job("job"));
    let points = [
        ("/stop", Fault::Hang, 0),
        ("/stop", Fault::HoldReply, 0),
        ("/savepoints/", Fault::Hang, 0),
        // By now Flink has forgotten the trigger, and only the finished job knows the path.
        ("/savepoints/", Fault::Hang, 12),
        ("/run", Fault::Hang, 0),
        ("/run", Fault::HoldReply, 0),
    ];
    for (round, (call, fault, away)) in points.into_iter().enumerate() {
        let before = proxy.calls(call);
        proxy.inject(call, fault);
        space.edit("job", json!({"restartNonce": round}));
        eventually(call, || {
            (proxy.calls(call) > before)
                .then_some(())
                .ok_or_else(String::new)
        });
        controller.kill();
        proxy.heal();
        std::thread::sleep(Duration::from_secs(away));
        controller.restart();
        job = space.wait_restarted(&job);
        assert!(
            status(&job, "restoredFrom").contains("savepoint-"),
            "round {round}: {job}"
        );
        assert_eq!(stage.flink.jobs_of(space, "job").len(), round + 2);
    }
    stage.assert_runs_once(&job);
    let savepoints = space
        .folder
        .join("state")
        .join(space.namespace())
        .join("job/savepoints");
    assert!(std::fs::read_dir(savepoints).unwrap().count() <= 6);
    // A busy machine may really be slow to free the old run's slots.
    let mut warnings = space.events("job");
    warnings.retain(|event| event.starts_with("Warning") && !event.contains("WaitingForSlots"));
    assert!(warnings.is_empty(), "{warnings:?}");
}

fn wait_leading(controller: &Controller) {
    eventually("the controller to lead", || {
        (controller.metric("weir_leader", &[]) == 1.0)
            .then_some(())
            .ok_or_else(String::new)
    });
}

#[test]
fn a_leader_that_is_paused_past_its_lease_changes_nothing_when_it_resumes() {
    let stage = Stage::new("paused", FlinkVersion::V2_3);
    let (space, flags) = (&stage.space, ["--lease-name=paused", "--lease-duration=9s"]);
    let old = stage.controller(&flags);
    let first = space.start(&space.job("job"));
    let new = stage.controller(&flags);
    assert_eq!(new.metric("weir_leader", &[]), 0.0);

    // It is paused with a stop decided and stored, which Flink has not got.
    stage.proxy.inject("/stop", Fault::Hang);
    space.edit("job", json!({"parallelism": 2}));
    stage.proxy.wait_called("/stop");
    old.pause();
    stage.proxy.heal();
    wait_leading(&new);
    let second = space.wait_restarted(&first);
    space.edit("job", json!({"parallelism": 3}));
    let third = space.wait_restarted(&second);
    let changes = || ["/stop", "/run", "PATCH"].map(|call| stage.proxy.calls(call));
    let before = changes();

    old.resume();
    assert!(!old.wait_exit().success() && old.log().contains("lost the lease"));
    assert_eq!(changes(), before);
    assert_eq!(
        space.wait_ready("flinkjob", "job")["status"]["jobId"],
        third["status"]["jobId"]
    );
    stage.assert_runs_once(&third);
}

#[test]
fn two_controllers_split_a_fleet_by_label_and_a_namespace_moves_between_them_with_no_restart() {
    let flink = SimulatedFlink::start();
    let spaces = ["a", "b"].map(|part| Space::new(PLANE.namespace(part), &FILES));
    let label = |space: &Space, part: &str| {
        space.ok(&[
            "label",
            "--overwrite",
            "namespace",
            space.namespace(),
            &format!("part={part}"),
        ]);
    };
    let [a, b] = ["a", "b"].map(|part| {
        let flags = [
            format!("--namespace-selector=part={part}"),
            format!("--lease-name=part-{part}"),
        ];
        Controller::start(&PLANE, &flags.each_ref().map(String::as_str))
    });
    let wait_shares = |expected: [f64; 2]| {
        eventually("each to serve its share", || {
            let shares = [&a, &b].map(|part| part.metric("weir_jobs", &["Healthy"]));
            (shares == expected)
                .then_some(())
                .ok_or(format!("{shares:?}"))
        });
    };
    for (space, part) in spaces.iter().zip(["a", "b"]) {
        label(space, part);
        space.apply_json(&space.cluster("flink", flink.url()));
        space.apply_json(&space.job("job"));
    }
    wait_shares([1.0, 1.0]);
    assert!(!a.log().contains(spaces[1].namespace()));

    label(&spaces[0], "b");
    wait_shares([0.0, 2.0]);
    let before = spaces[0].wait_ready("flinkjob", "job");
    assert_eq!(flink.calls("POST /jars/:id/run"), 2);
    spaces[0].edit("job", json!({"parallelism": 2}));
    let id = spaces[0].wait_restarted(&before)["status"]["jobId"].take();
    let id = id.as_str().unwrap();
    assert!(b.log().contains(id) && !a.log().contains(id));

    // The upgrade is held up while its namespace changes hands.
    let before = spaces[0].wait_ready("flinkjob", "job");
    flink.hang(true);
    spaces[0].edit("job", json!({"parallelism": 3}));
    spaces[0].wait_until("flinkjob", "job", "to upgrade", |job| {
        job["status"]["lifeCycleStatus"] != "Healthy"
    });
    label(&spaces[0], "a");
    flink.hang(false);
    spaces[0].wait_restarted(&before);
    wait_shares([1.0, 1.0]);
    assert_eq!(flink.calls("POST /jars/:id/run"), 4);
}

#[test]
fn a_leader_hands_its_lease_over_on_sigterm_and_serves_only_its_namespaces() {
    let (served, other) = (
        Space::new(PLANE.namespace("served"), &FILES),
        Space::new(PLANE.namespace("other"), &FILES),
    );
    // No lease expires within this test.
    let flags = [
        "--lease-name=handover",
        "--lease-duration=1h",
        "--namespace",
        served.namespace(),
    ];
    let old = Controller::start(&PLANE, &flags);
    wait_leading(&old);
    assert!(old.terminate().success());
    wait_leading(&Controller::start(&PLANE, &flags));

    let _controller = Controller::start(
        &PLANE,
        &[
            "--leader-elect=false",
            "--workers=1",
            "--namespace",
            served.namespace(),
        ],
    );
    other.apply_json(&other.job("job"));
    served.apply_json(&served.job("job"));
    served.wait_reason("flinkjob", "job", "ClusterNotFound");
    holds_for(
        Duration::from_secs(1),
        "the other namespace is left alone",
        || {
            let job = other.get("flinkjob", "job");
            (job["status"] == json!({"observedGeneration": -1}))
                .then_some(())
                .ok_or(job.to_string())
        },
    );
}

#[test]
fn retention_keeps_a_savepoint_that_a_job_of_another_controller_restores_from() {
    let stage = Stage::new("split-retention", FlinkVersion::V2_3);
    let (space, controller) = (&stage.space, stage.controller(&[]));
    let mut job = space.job("job");
    job["spec"]["savepoints"] = json!({"interval": "2s", "keep": 100});
    space.start(&job);
    let paths = || {
        let records = space.list("flinksavepoint");
        Vec::from_iter(
            records
                .iter()
                .map(|it| it["spec"]["record"]["path"].clone()),
        )
    };
    let (needed, spare) = eventually("three savepoints", || {
        let mut records = space.list("flinksavepoint");
        records.sort_by_key(|it| it["spec"]["record"]["time"].to_string());
        let path = |index: usize| records[index]["spec"]["record"]["path"].clone();
        (records.len() > 2)
            .then(|| (path(0), path(1)))
            .ok_or_else(String::new)
    });
    let elsewhere = Space::new(PLANE.namespace("unwatched"), &FILES);
    let mut copy = elsewhere.job("copy");
    copy["spec"]["restore"] = json!({"path": needed});
    elsewhere.apply_json(&copy);

    space.edit("job", json!({"savepoints": {"keep": 1}}));
    eventually("the spare savepoint to go", || {
        (!paths().contains(&spare))
            .then_some(())
            .ok_or_else(|| controller.log())
    });
    assert!(paths().contains(&needed));
    assert!(
        Path::new(&needed.as_str().unwrap()[5..])
            .join("_metadata")
            .exists()
    );
}
