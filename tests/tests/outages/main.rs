//! Processes that die, pause or forget. Each test has a Flink and a controller of its own to break.

#![allow(clippy::unwrap_used)]

mod chaos;
mod controller;
mod job_manager;
mod kubernetes;
mod probe;
mod webhook;

use std::sync::LazyLock;

use serde_json::Value;
use weir_tests::{ControlPlane, Controller, FileServer, Flink, FlinkOptions, Proxy, Space, status};

static PLANE: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::start);
static FILES: LazyLock<FileServer> = LazyLock::new(|| FileServer::start().with_jobs());

/// A namespace whose cluster `flink` is reached through a proxy, and no controller yet.
struct Stage {
    space: Space,
    proxy: Proxy,
    flink: Flink,
}

impl Stage {
    fn new(stem: &str, options: impl Into<FlinkOptions>) -> Self {
        let flink = Flink::launch(options);
        let (space, proxy) = (
            Space::new(PLANE.namespace(stem), &FILES),
            Proxy::to(flink.url()),
        );
        space.apply_json(&space.cluster("flink", proxy.url()));
        flink.wait_ready();
        Self {
            space,
            proxy,
            flink,
        }
    }

    /// A controller of this namespace alone, without a lease unless `flags` ask for one.
    fn controller(&self, flags: &[&str]) -> Controller {
        let elects = flags.iter().any(|flag| flag.starts_with("--lease"));
        let own = [
            format!("--namespace={}", self.space.namespace()),
            format!("--leader-elect={elects}"),
        ];
        Controller::start(
            &PLANE,
            &[&own.each_ref().map(String::as_str), flags].concat(),
        )
    }

    #[track_caller]
    fn assert_runs_once(&self, job: &Value) {
        let name = job["metadata"]["name"].as_str().unwrap();
        self.space.output(name).assert_grows_exactly_once();
        assert_eq!(
            self.flink.live_jobs(&self.space, name),
            [status(job, "jobId")]
        );
    }
}
