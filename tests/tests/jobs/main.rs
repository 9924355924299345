//! A job's life on real Kubernetes and real Flink. These tests share both, and break neither.

#![allow(clippy::unwrap_used)]

mod access;
mod artifacts;
mod commands;
mod contract;
mod deletion;
mod earlier_state;
mod first_job;
mod gitops;
mod migration;
mod quota;
mod recovery;
mod restore;
mod rollback;
mod savepoints;
mod sql;
mod stops;
mod store_mocks;
mod stores;
mod submissions;
mod unreadable;
mod upgrades;

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use weir_tests::{
    FlinkVersion, Proxy, S3Server, Space, Testbed, condition, free_port, scratch, status,
};

/// `WEIR_TEST_FLINK=1.20` runs them all on the older Flink.
static BED: LazyLock<Testbed> = LazyLock::new(|| {
    let chosen = std::env::var("WEIR_TEST_FLINK").ok();
    let version = chosen.map(|minor| {
        *FlinkVersion::LATEST
            .iter()
            .find(|version| version.minor() == minor)
            .unwrap()
    });
    let flags = [
        "--leader-elect=false".to_owned(),
        "--cleanup-after=4s".to_owned(),
        "--max-artifact-size=1m".to_owned(),
        format!("--artifact-dir={}", ARTIFACT_DIR.display()),
        format!("--cache-dir={}", CACHE_DIR.display()),
        // For jars alone. No job here keeps its state below it.
        "--storage-prefix=s3://shared/flink".to_owned(),
    ];
    let bed = Testbed::start_with_env(
        version.unwrap_or_default(),
        &flags.each_ref().map(String::as_str),
        &[
            (
                "AWS_ENDPOINT",
                &format!("http://127.0.0.1:{}", *OWN_S3_PORT),
            ),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", S3Server::OWNER.0),
            ("AWS_SECRET_ACCESS_KEY", S3Server::OWNER.1),
        ],
    );
    bed.plane.start_controller_manager();
    bed
});

/// Where the controller's own identity leads. One test starts a server there.
static OWN_S3_PORT: LazyLock<u16> = LazyLock::new(free_port);
static ARTIFACT_DIR: LazyLock<std::path::PathBuf> = LazyLock::new(|| scratch("artifacts"));
static CACHE_DIR: LazyLock<std::path::PathBuf> = LazyLock::new(|| scratch("cache"));

/// A namespace whose cluster `flink` is reached through a proxy.
fn proxied(stem: &str) -> (Proxy, Space) {
    let (proxy, space) = (
        Proxy::to(BED.flink.url()),
        Space::new(BED.plane.namespace(stem), &BED.files),
    );
    space.apply_json(&space.cluster("flink", proxy.url()));
    (proxy, space)
}

/// The job's Flink job is the only live one, and goes on with nothing lost or repeated.
#[track_caller]
fn assert_runs_once(space: &Space, job: &Value) {
    let name = job["metadata"]["name"].as_str().unwrap();
    space.output(name).assert_grows_exactly_once();
    assert_eq!(BED.flink.live_jobs(space, name), [status(job, "jobId")]);
}

fn is_stalled(object: &Value) -> bool {
    condition(object, "Stalled")["status"] == "True"
}

fn holds_state(path: &str) -> bool {
    Path::new(path.trim_start_matches("file:"))
        .join("_metadata")
        .exists()
}

/// Has a checkpoint taken now, for a job whose own interval is long.
fn checkpoint(job: &Value) {
    BED.flink.post(
        &format!("/jobs/{}/checkpoints", status(job, "jobId")),
        &serde_json::json!({}),
    );
}
