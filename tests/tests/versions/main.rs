//! Session jobs on every Flink version and state backend that Weir admits. Each test has a Flink of its own.

#![allow(clippy::unwrap_used)]

mod backends;
mod options;

use std::sync::LazyLock;

use serde_json::{Value, json};
use weir_tests::lifecycle::live_through;
use weir_tests::{
    ControlPlane, Controller, FileServer, Flink, FlinkOptions, FlinkVersion, Space, Webhook,
    status, tools,
};

static FILES: LazyLock<FileServer> = LazyLock::new(|| FileServer::start().with_jobs());
static WEIR: LazyLock<(ControlPlane, Webhook, Controller)> = LazyLock::new(|| {
    let plane = ControlPlane::start();
    let (webhook, controller) = (Webhook::start(&plane, &[]), Controller::start(&plane, &[]));
    (plane, webhook, controller)
});

/// A namespace whose cluster `flink` has told its version.
fn start(options: impl Into<FlinkOptions>) -> (Flink, Space) {
    let flink = Flink::launch(options);
    let space = Space::new(WEIR.0.namespace("versions"), &FILES);
    flink.wait_ready();
    space.apply_json(&space.cluster("flink", flink.url()));
    space.wait_ready("flinkcluster", "flink");
    (flink, space)
}

fn recover(flink: &Flink, space: &Space, job: &Value) {
    flink.restart_job_manager();
    let newest = space.newest_checkpoint(job);
    assert_eq!(status(&space.wait_restarted(job), "restoredFrom"), newest);
}

fn runs_on(version: FlinkVersion) {
    let (flink, space) = start(FlinkOptions::from(version).set("state.backend.type", "hashmap"));
    options::check_sample(&flink, &space, version);
    live_through(&space, &space.job("job"), |job| {
        recover(&flink, &space, job)
    });
}

macro_rules! versions {
    ($($name:ident: $version:ident,)+) => {
        $(
            #[test]
            fn $name() {
                runs_on(FlinkVersion::$version);
            }
        )+
    };
}

versions! {
    a_job_lives_on_flink_1_18: V1_18,
    a_job_lives_on_flink_1_19: V1_19,
    a_job_lives_on_flink_1_20: V1_20,
    a_job_lives_on_flink_2_0: V2_0,
    a_job_lives_on_flink_2_1: V2_1,
    a_job_lives_on_flink_2_2: V2_2,
    a_job_lives_on_flink_2_3: V2_3,
}

#[test]
fn a_script_upgrades_on_the_oldest_flink_and_java() {
    let (_flink, space) = start(FlinkOptions {
        jdk: "jdk-8",
        ..FlinkVersion::V1_18.into()
    });
    space.secret("counts", json!({"path": space.output("counts").path()}));
    let mut job = tools::example("sql-job.yaml");
    job["spec"]["clusterName"] = "flink".into();
    let first = space.start(&job);
    space.edit("counts", json!({"restartNonce": 1}));
    assert!(status(&space.wait_restarted(&first), "restoredFrom").contains("/savepoint-"));
    space.output("counts").assert_grows_exactly_once();
    space.ok(&["delete", "flinkjob", "counts", "--timeout=3m"]);
}
