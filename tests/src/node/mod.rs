//! A one-node Kubernetes cluster that runs real pods, with Weir installed by its chart.
//!
//! It starts on first use, only under `tests/node/isolate.sh`, and serves all of a binary's tests:
//!
//! ```text
//! let node = Node::shared();
//! let space = node.space("upgrade");
//! let image = node.flink_image(FlinkVersion::V2_3);
//! ```

mod daemons;
mod images;

use std::ops::Deref;
use std::sync::{LazyLock, PoisonError, RwLock};
use std::{env, fs};

pub use images::Image;
use serde_json::{Value, json};

use crate::{
    CHART, ControlPlane, FileServer, FlinkVersion, Kubectl, Process, S3Server, Space, eventually,
    helm, http, run, session, tools,
};

static NODE: LazyLock<RwLock<Node>> = LazyLock::new(|| RwLock::new(Node::start()));

pub struct Node {
    /// Serves `counter.jar` and `faulty.jar` at an address that pods reach.
    pub files: FileServer,
    pub plane: ControlPlane,
    flink_images: images::FlinkImages,
    _daemons: Vec<Process>,
}

impl Node {
    /// The node, for a test that leaves Weir's installation alone.
    pub fn shared() -> impl Deref<Target = Self> {
        NODE.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The node with no other test on it. Leave Weir as [`Node::install`] without flags does.
    pub fn exclusive() -> impl Deref<Target = Self> {
        NODE.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn start() -> Self {
        let isolated = env::var("WEIR_NODE").is_ok_and(|stage| stage == "inside");
        assert!(
            isolated,
            "a node starts only under tests/node/isolate.sh; run `make test-node`"
        );
        let (plane, daemons) = daemons::start();
        let node = Self {
            files: FileServer::start_on(daemons::ADDRESS).with_jobs(),
            plane,
            flink_images: Default::default(),
            _daemons: daemons,
        };
        let namespace = tools::repository().join("deploy/base/namespace.yaml");
        node.system()
            .ok(&["apply", "-f", &namespace.to_string_lossy()]);
        node.helm("install", CHART, &[]);
        node
    }

    /// kubectl in Weir's own namespace.
    pub fn system(&self) -> Kubectl {
        self.plane.kubectl().in_namespace("weir-system")
    }

    /// Runs `helm upgrade` with the chart's defaults and `flags`, and waits until the webhook answers.
    pub fn install(&self, flags: &[&str]) {
        self.helm("upgrade", CHART, &[&["--reset-values"], flags].concat());
    }

    /// Installs the last release, with its own chart and programs.
    pub fn install_released(&self) {
        let release = tools::fetch("released");
        images::load_weir_as("weir:released", release.join("bin"));
        let chart = release.join("deploy/chart");
        let flags = ["--reset-values", "--set=image.tag=released"];
        self.helm("upgrade", &chart.to_string_lossy(), &flags);
    }

    fn helm(&self, verb: &str, chart: &str, flags: &[&str]) {
        let system = self.system();
        let outcome = helm(
            Some(&system),
            &[&[verb, "weir", chart, "--wait"], flags].concat(),
        );
        let pods = || system.run(&["describe", "pods"]).stdout;
        assert!(
            outcome.succeeded(),
            "{outcome}\n{}\npods' logs: {}",
            pods(),
            session::logs().display()
        );
        // A pod is ready a moment before kube-proxy routes to it.
        let job = tools::repository().join("examples/job.yaml");
        eventually("the webhook to answer", || {
            let outcome = system.run(&["apply", "--dry-run=server", "-f", &job.to_string_lossy()]);
            outcome.succeeded().then_some(()).ok_or(outcome.stderr)
        });
    }

    /// `weir.test/flink:VERSION`, with the official image's layout, user and entry point.
    pub fn flink_image(&self, version: FlinkVersion) -> Image {
        self.flink_images.get(version)
    }

    /// A new namespace. Its folder is within the volume of [`Node::shared_volume`].
    pub fn space(&self, stem: &str) -> Space {
        let kubectl = self.plane.namespace(stem);
        let folder = daemons::shared_folder().join(kubectl.namespace());
        daemons::create_for_pods(&folder);
        kubectl.wait_until("serviceaccount", "default", "to exist", |_| true);
        Space::in_folder(kubectl, &self.files, folder)
    }

    /// A pod template that mounts every space's folder in the container `flink`, at the tests' own path.
    pub fn shared_volume(&self) -> Value {
        let path = daemons::shared_folder();
        json!({"spec": {
            "volumes": [{"name": "shared", "hostPath": {"path": path}}],
            "containers": [{"name": "flink", "volumeMounts": [{"name": "shared", "mountPath": path}]}],
        }})
    }

    /// Starts a session cluster behind the Service `flink-jobmanager`, and returns its address.
    /// `option` is one more line of its configuration.
    pub fn start_flink(&self, space: &Space, option: &str) -> String {
        let manifest = fs::read_to_string(tools::repository().join("tests/node/flink.yaml"));
        space.apply(
            &(manifest.expect("read the session cluster's manifest"))
                .replace("@IMAGE@", &self.flink_image(FlinkVersion::V2_3).name)
                .replace("@OPTION@", option)
                .replace("@SHARED@", &daemons::shared_folder().to_string_lossy()),
        );
        self.service_url(space, "flink-jobmanager", 8081)
    }

    /// An S3 server at an address that pods reach.
    pub fn start_s3(&self) -> S3Server {
        S3Server::start_on(daemons::ADDRESS, crate::free_port())
    }

    /// Waits until a TaskManager is registered.
    pub fn wait_for_flink(&self, url: &str) {
        eventually("Flink to start", || {
            let overview = http::json(http::client().get(format!("{url}/overview")))?;
            (overview["taskmanagers"].as_u64() > Some(0))
                .then_some(())
                .ok_or(overview.to_string())
        });
    }

    /// Where a test reaches a Service. Only pods can resolve its name.
    pub fn service_url(&self, namespace: &Kubectl, name: &str, port: u16) -> String {
        let service = namespace.get("service", name);
        let address = service["spec"]["clusterIP"]
            .as_str()
            .expect("a Service's address");
        format!("http://{address}:{port}")
    }

    /// Sends SIGKILL to a pod's first container, which gets no chance to clean up.
    pub fn crash(&self, pod: &Value) {
        let id = pod["status"]["containerStatuses"][0]["containerID"].as_str();
        let id = id
            .and_then(|id| id.strip_prefix("containerd://"))
            .expect("a running container");
        let kill = ["-n", "k8s.io", "tasks", "kill", "--signal=KILL", id];
        run(std::process::Command::new("ctr").args(kill), "").expect_success();
    }
}
