//! All the parts together.

use std::fs::DirEntry;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{
    ControlPlane, Controller, FileServer, Flink, FlinkOptions, JobOutput, Kubectl, Webhook, scratch,
};

/// A control plane, Flink, both of Weir's servers, and a file server with `counter.jar` and `faulty.jar`.
pub struct Testbed {
    pub controller: Controller,
    pub webhook: Webhook,
    pub files: FileServer,
    pub flink: Flink,
    pub plane: ControlPlane,
}

impl Testbed {
    /// Its controller holds no lease, so that it acts at once after a restart.
    pub fn start(flink: impl Into<FlinkOptions>) -> Self {
        Self::start_with(flink, &["--leader-elect=false"])
    }

    pub fn start_with(flink: impl Into<FlinkOptions>, controller_args: &[&str]) -> Self {
        Self::start_with_env(flink, controller_args, &[])
    }

    pub fn start_with_env(
        flink: impl Into<FlinkOptions>,
        controller_args: &[&str],
        controller_env: &[(&str, &str)],
    ) -> Self {
        let files = FileServer::start().with_jobs();
        let flink = Flink::launch(flink);
        let plane = ControlPlane::start();
        let webhook = Webhook::start(&plane, &[]);
        let controller = Controller::start_with_env(&plane, controller_args, controller_env);
        flink.wait_ready();
        Self {
            controller,
            webhook,
            files,
            flink,
            plane,
        }
    }

    /// A new namespace, with a FlinkCluster called `flink`.
    pub fn space(&self, stem: &str) -> Space {
        let space = Space::new(self.plane.namespace(stem), &self.files);
        space.apply_json(&space.cluster("flink", self.flink.url()));
        space
    }
}

/// One test's namespace and folder. It dereferences to kubectl in that namespace.
pub struct Space {
    kubectl: Kubectl,
    jar_url: String,
    /// Holds `state/` and the jobs' output, and has room for marker files.
    pub folder: PathBuf,
}

impl Space {
    pub fn new(kubectl: Kubectl, files: &FileServer) -> Self {
        let folder = scratch(kubectl.namespace());
        Self::in_folder(kubectl, files, folder)
    }

    pub(crate) fn in_folder(kubectl: Kubectl, files: &FileServer, folder: PathBuf) -> Self {
        Self {
            folder,
            jar_url: files.url("faulty.jar"),
            kubectl,
        }
    }

    /// A new namespace of this name in another Kubernetes cluster, with the same folder.
    pub fn twin_in(&self, plane: &ControlPlane) -> Self {
        let kubectl = plane.kubectl().in_namespace(self.namespace());
        kubectl.ok(&["create", "namespace", self.namespace()]);
        Self {
            kubectl,
            jar_url: self.jar_url.clone(),
            folder: self.folder.clone(),
        }
    }

    /// The manifest of an external FlinkCluster that keeps state in this test's folder.
    pub fn cluster(&self, name: &str, url: &str) -> Value {
        json!({
            "apiVersion": "weir.dev/v1beta1",
            "kind": "FlinkCluster",
            "metadata": {"name": name},
            "spec": {
                "external": {"url": url},
                "stateDir": format!("file://{}/state", self.folder.display()),
            },
        })
    }

    /// The manifest of a job on the cluster `flink` that checkpoints every second into [`Space::output`].
    pub fn job(&self, name: &str) -> Value {
        self.job_with_args(name, &[])
    }

    /// The same, with further arguments of `FaultyJob.java`.
    pub fn job_with_args(&self, name: &str, args: &[&str]) -> Value {
        let output = self.output(name).path().display().to_string();
        let args = [&["--output", &output], args].concat();
        json!({
            "apiVersion": "weir.dev/v1beta1",
            "kind": "FlinkJob",
            "metadata": {"name": name},
            "spec": {
                "clusterName": "flink",
                "jarUri": self.jar_url,
                "args": args,
                "flinkConfiguration": {"execution.checkpointing.interval": "1s"},
            },
        })
    }

    /// Applies a job, and waits until it has committed records.
    #[track_caller]
    pub fn start(&self, job: &Value) -> Value {
        let name = job["metadata"]["name"].as_str().expect("a name");
        self.apply_json(job);
        let job = self.wait_ready("flinkjob", name);
        crate::eventually("the job's first records", || {
            self.output(name)
                .records()
                .first()
                .copied()
                .ok_or_else(String::new)
        });
        job
    }

    /// Merges `spec` into the job's.
    #[track_caller]
    pub fn edit(&self, job: &str, spec: Value) {
        self.patch("flinkjob", job, &json!({"spec": spec}));
    }

    /// Gives the job these further arguments, in place of its present ones.
    #[track_caller]
    pub fn set_args(&self, job: &str, args: &[&str]) {
        self.edit(
            job,
            json!({"args": self.job_with_args(job, args)["spec"]["args"]}),
        );
    }

    /// Waits until the job is Ready under another id than in `before`.
    #[track_caller]
    pub fn wait_restarted(&self, before: &Value) -> Value {
        let name = before["metadata"]["name"].as_str().expect("a name");
        self.wait_until("flinkjob", name, "to run again", |job| {
            crate::is_ready(job) && job["status"]["jobId"] != before["status"]["jobId"]
        })
    }

    /// Waits until the job runs its last good spec again.
    #[track_caller]
    pub fn wait_rolled_back(&self, name: &str) -> Value {
        self.wait_until("flinkjob", name, "to run its last good spec", |job| {
            crate::status(job, "lifeCycleStatus") == "RolledBack"
                && job["status"]["ledger"]["run"]["proved"] == true
        })
    }

    /// Gives the job's ledger this format. No release reads `V99`.
    #[track_caller]
    pub fn set_ledger_format(&self, job: &str, format: &str) {
        let patch = json!({"status": {"ledger": {"format": format}}}).to_string();
        self.ok(&[
            "patch",
            "flinkjob",
            job,
            "--subresource=status",
            "--type=merge",
            "-p",
            &patch,
        ]);
    }

    /// The complete checkpoint with the highest id of the job's present run, in the folder of [`Space::cluster`].
    #[track_caller]
    pub fn newest_checkpoint(&self, job: &Value) -> String {
        let name = job["metadata"]["name"].as_str().expect("a name");
        let run = crate::status(job, "jobId");
        let folder = (self.folder).join(format!(
            "state/{}/{name}/checkpoints/{run}",
            self.namespace()
        ));
        let entries = folder.read_dir().expect("list the checkpoints").flatten();
        let complete = entries.filter(|entry| entry.path().join("_metadata").exists());
        let id = |entry: DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix("chk-")?
                .parse::<u64>()
                .ok()
        };
        let newest = complete.filter_map(id).max().expect("a checkpoint");
        format!("file:{}/chk-{newest}", folder.display())
    }

    /// Creates a Secret that is open to Weir.
    #[track_caller]
    pub fn secret(&self, name: &str, entries: Value) {
        self.apply_json(&json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": name, "labels": {"weir.dev/usable": "true"}},
            "stringData": entries,
        }));
    }

    /// The path of a file that switches a fault of the job on while it exists.
    pub fn switch(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    pub fn output(&self, job: &str) -> JobOutput {
        JobOutput::at(self.folder.join("output").join(job))
    }
}

/// Jobs that were left running would slow the other tests down.
impl Drop for Space {
    fn drop(&mut self) {
        self.run(&[
            "delete",
            "flinkjobs",
            "--all",
            "--wait=false",
            "--request-timeout=5s",
        ]);
    }
}

impl Deref for Space {
    type Target = Kubectl;

    fn deref(&self) -> &Kubectl {
        &self.kubectl
    }
}
