//! A Flink session cluster without HA: one JobManager and one TaskManager.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use weir_planner::{Identity, JobId};

use crate::http::{self, Method};
use crate::{Kubectl, Process, free_port, scratch, tools};

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum FlinkVersion {
    V1_18,
    V1_19,
    V1_20,
    V2_0,
    V2_1,
    V2_2,
    #[default]
    V2_3,
}

impl FlinkVersion {
    /// The last of each major version, on which `make test` runs.
    pub const LATEST: [Self; 2] = [Self::V1_20, Self::V2_3];

    pub fn minor(self) -> &'static str {
        match self {
            Self::V1_18 => "1.18",
            Self::V1_19 => "1.19",
            Self::V1_20 => "1.20",
            Self::V2_0 => "2.0",
            Self::V2_1 => "2.1",
            Self::V2_2 => "2.2",
            Self::V2_3 => "2.3",
        }
    }

    /// Flink reads YAML only from 1.19 on.
    fn config_file(self) -> &'static str {
        match self {
            Self::V1_18 => "flink-conf.yaml",
            _ => "config.yaml",
        }
    }

    /// Flink's home folder.
    pub fn home(self) -> PathBuf {
        tools::fetch(&format!("flink-{}", self.minor()))
    }
}

#[derive(Clone, Debug)]
pub struct FlinkOptions {
    pub version: FlinkVersion,
    pub slots: u32,
    /// The name of a pinned tool.
    pub jdk: &'static str,
    /// A folder with one folder for each plugin.
    pub plugins: Option<PathBuf>,
    /// Further Flink options. They override the testbed's.
    pub config: Vec<(String, String)>,
}

impl Default for FlinkOptions {
    fn default() -> Self {
        FlinkVersion::default().into()
    }
}

impl From<FlinkVersion> for FlinkOptions {
    fn from(version: FlinkVersion) -> Self {
        Self {
            version,
            slots: 32,
            jdk: "jdk",
            plugins: None,
            config: Vec::new(),
        }
    }
}

impl FlinkOptions {
    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.config.push((key.into(), value.into()));
        self
    }
}

pub struct Flink {
    url: String,
    /// `kill()`, `pause()` and `resume()` it here; start it with [`Flink::restart_job_manager`].
    pub job_manager: Process,
    /// The same, with [`Flink::restart_task_manager`].
    pub task_manager: Process,
}

impl Flink {
    /// How long the two processes take to give each other up.
    pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);

    pub fn start(options: impl Into<FlinkOptions>) -> Self {
        let flink = Self::launch(options);
        flink.wait_ready();
        flink
    }

    /// Starts it without waiting for it.
    pub fn launch(options: impl Into<FlinkOptions>) -> Self {
        let options = options.into();
        let folder = scratch("flink");
        let rest_port = free_port();
        let config = configuration(&options, rest_port);
        let config = match options.version {
            FlinkVersion::V1_18 => config
                .iter()
                .map(|(key, value)| format!("{key}: {value}\n"))
                .collect(),
            _ => serde_json::to_string_pretty(&config).expect("a map of strings"),
        };
        fs::write(folder.join(options.version.config_file()), config)
            .expect("write Flink's configuration");
        let java = |main| java(&options, &folder, main);
        Self {
            url: format!("http://127.0.0.1:{rest_port}"),
            job_manager: Process::spawn("jobmanager", java(JOB_MANAGER)),
            task_manager: Process::spawn("taskmanager", java(TASK_MANAGER)),
        }
    }

    /// Waits until a TaskManager is registered.
    pub fn wait_ready(&self) {
        self.wait_for_rest();
        self.task_manager.wait_until("registration", || {
            let overview = self.call(Method::GET, "/overview", None)?;
            let registered = overview["taskmanagers"].as_u64() > Some(0);
            registered.then_some(()).ok_or_else(|| overview.to_string())
        });
    }

    fn wait_for_rest(&self) {
        self.job_manager
            .wait_until("REST", || self.call(Method::GET, "/overview", None));
    }

    /// Kills the JobManager if it runs, starts one on the same ports, and waits until it answers.
    pub fn restart_job_manager(&self) {
        self.job_manager.respawn();
        self.wait_for_rest();
    }

    /// Kills the TaskManager if it runs, and starts another without waiting for it.
    pub fn restart_task_manager(&self) {
        self.task_manager.respawn();
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The body of a successful REST call.
    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let request = http::client().request(method, format!("{}{path}", self.url));
        http::json(match body {
            Some(body) => request.json(body),
            None => request,
        })
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, None).unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        self.call(Method::POST, path, Some(body)).unwrap()
    }

    /// Cancels a job, as Flink's web UI does.
    #[track_caller]
    pub fn cancel(&self, job_id: &str) {
        let path = format!("/jobs/{job_id}?mode=cancel");
        self.call(Method::PATCH, &path, None).unwrap();
    }

    /// Uploads a jar, and returns its id.
    #[track_caller]
    pub fn upload(&self, jar: &Path) -> String {
        use reqwest::multipart::{Form, Part};

        let part = Part::bytes(fs::read(jar).expect("read a jar")).file_name("job.jar");
        let request = http::client().post(format!("{}/jars/upload", self.url));
        let reply = http::json(request.multipart(Form::new().part("jarfile", part))).unwrap();
        let path = reply["filename"].as_str().expect("a file name");
        path.rsplit('/').next().unwrap_or(path).to_owned()
    }

    /// The entries of `/jobs/overview`.
    #[track_caller]
    pub fn jobs(&self) -> Vec<Value> {
        let overview = self.get("/jobs/overview");
        overview["jobs"].as_array().cloned().unwrap_or_default()
    }

    /// The Flink jobs of every FlinkJob that has had this name.
    #[track_caller]
    pub fn jobs_of(&self, space: &Kubectl, name: &str) -> Vec<Value> {
        let tag = Identity::new(space.namespace(), name, "").name_tag();
        let id = |job: &Value| serde_json::from_value::<JobId>(job["jid"].clone());
        let mut jobs = self.jobs();
        jobs.retain(|job| id(job).is_ok_and(|id| id.name_tag() == tag));
        jobs
    }

    /// The ids of those that have not ended.
    #[track_caller]
    pub fn live_jobs(&self, space: &Kubectl, name: &str) -> Vec<String> {
        let is_live = |job: &&Value| {
            !matches!(
                job["state"].as_str(),
                Some("FINISHED" | "CANCELED" | "FAILED")
            )
        };
        let jobs = self.jobs_of(space, name);
        jobs.iter()
            .filter(is_live)
            .filter_map(|job| job["jid"].as_str())
            .map(str::to_owned)
            .collect()
    }
}

const JOB_MANAGER: &str = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint";
const TASK_MANAGER: &str = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner";

/// What Flink's start scripts would run, less the extra JVM that they spend on working out memory.
fn java(options: &FlinkOptions, folder: &Path, main: &str) -> Command {
    let home = options.version.home();
    let shipped = fs::read_to_string(home.join("conf").join(options.version.config_file()));
    let shipped = shipped.expect("read Flink's defaults");
    let module_flags = shipped
        .split_whitespace()
        .filter(|word| word.starts_with("--add-"));
    let logging = tools::repository().join("tests/tools/log4j.properties");
    let mut command = Command::new(tools::program(options.jdk, "java"));
    command
        .current_dir(folder)
        .env("FLINK_CONF_DIR", folder)
        .env("FLINK_LIB_DIR", home.join("lib"))
        .envs(
            options
                .plugins
                .iter()
                .map(|path| ("FLINK_PLUGINS_DIR", path)),
        )
        // An S3 client must never look for the machine's cloud identity.
        .env("AWS_EC2_METADATA_DISABLED", "true")
        // Java 8 has no modules.
        .arg("-XX:+IgnoreUnrecognizedVMOptions")
        .args(module_flags)
        // A quick start and little background work matter here, and throughput does not.
        .args([
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
        ])
        .args([
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-BytecodeVerificationRemote",
        ])
        .args(["-Xms256m", "-Xmx1g"])
        .args([
            "-Djava.net.preferIPv4Stack=true",
            "-Dlog4j2.disableJmx=true",
        ])
        .arg(format!("-Djava.io.tmpdir={}", folder.display()))
        .arg(format!("-Dlog4j.configurationFile={}", logging.display()))
        .arg("-classpath")
        .arg(home.join("lib/*"))
        .args([main, "--configDir"])
        .arg(folder);
    command
}

fn configuration(options: &FlinkOptions, rest_port: u16) -> BTreeMap<String, String> {
    let loopback = [
        "jobmanager.bind-host",
        "jobmanager.rpc.address",
        "rest.address",
        "rest.bind-address",
        "taskmanager.bind-host",
        "taskmanager.host",
    ];
    // Before 1.20, the first four are numbers of milliseconds.
    let fixed = [
        ("cluster.registration.max-timeout", "1000"),
        ("cluster.registration.error-delay", "500"),
        ("cluster.registration.refused-registration-delay", "1000"),
        ("heartbeat.interval", "2000"),
        ("pekko.ask.timeout", "60s"),
        ("taskmanager.registration.timeout", "1h"),
        ("taskmanager.cpu.cores", "2"),
        ("taskmanager.memory.framework.heap.size", "128m"),
        ("taskmanager.memory.framework.off-heap.size", "128m"),
        ("taskmanager.memory.jvm-metaspace.size", "256m"),
        ("taskmanager.memory.jvm-overhead.max", "192m"),
        ("taskmanager.memory.jvm-overhead.min", "192m"),
        ("taskmanager.memory.managed.size", "128m"),
        ("taskmanager.memory.network.max", "64m"),
        ("taskmanager.memory.network.min", "64m"),
        ("taskmanager.memory.task.heap.size", "768m"),
        ("taskmanager.memory.task.off-heap.size", "0m"),
    ];
    let chosen = [
        (
            "heartbeat.timeout",
            Flink::HEARTBEAT_TIMEOUT.as_millis().to_string(),
        ),
        ("jobmanager.rpc.port", free_port().to_string()),
        ("rest.port", rest_port.to_string()),
        ("taskmanager.numberOfTaskSlots", options.slots.to_string()),
    ];
    (loopback
        .map(|key| (key, "127.0.0.1"))
        .into_iter()
        .chain(fixed))
    .map(|(key, value)| (key, value.to_owned()))
    .chain(chosen)
    .map(|(key, value)| (key.to_owned(), value))
    .chain(options.config.iter().cloned())
    .collect()
}
