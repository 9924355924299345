//! The part of Flink's REST API that the controller calls.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::{Value, json};

use super::state_helper::Storage;

/// How long a job that has ended stays listed.
const EXPIRY: Duration = Duration::from_secs(60);

type Reply = (u16, Value);

#[derive(Default)]
pub(super) struct Cluster {
    /// Names by id.
    jars: BTreeMap<String, String>,
    jobs: BTreeMap<String, Job>,
    storage: Storage,
}

struct Job {
    state: &'static str,
    changed_at: u128,
    ended: Option<Instant>,
    checkpoint_dir: String,
    /// The id of the newest checkpoint or savepoint.
    serial: u64,
    latest: Value,
    /// Results by trigger id.
    operations: HashMap<String, Value>,
}

fn refuse(status: u16, cause: &str) -> Reply {
    (status, json!({"errors": [cause]}))
}

fn no_such_jar(id: &str) -> Reply {
    refuse(
        500,
        &format!("Jar file /tmp/flink-web-upload/{id} does not exist"),
    )
}

fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

pub(super) fn millis() -> u128 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()
}

fn completed(operation: &Value) -> Reply {
    (
        200,
        json!({"status": {"id": "COMPLETED"}, "operation": operation}),
    )
}

impl Cluster {
    /// The reply to `GET /jobs/overview`. As text, since building it from values would be most of a fleet's CPU time.
    pub fn list_jobs(&mut self) -> String {
        self.jobs
            .retain(|_, job| job.ended.is_none_or(|at| at.elapsed() < EXPIRY));
        let jobs = Vec::from_iter(self.jobs.iter().map(|(id, job)| job.overview(id)));
        format!(r#"{{"jobs":[{}]}}"#, jobs.join(","))
    }

    pub fn answer(&mut self, method: &str, path: &[&str], body: &[u8]) -> Reply {
        let fields = || serde_json::from_slice::<Value>(body).unwrap_or_default();
        match (method, path) {
            ("GET", ["overview"]) => (
                200,
                json!({"flink-version": "2.3.0", "taskmanagers": 1, "slots-total": 1000, "slots-available": 1000}),
            ),
            ("GET", ["jobmanager", "config"]) => {
                let expiry = EXPIRY.as_secs().to_string();
                let options = [
                    ("web.tmpdir", "/tmp/flink-web"),
                    ("web.refresh-interval", "1"),
                    ("jobstore.expiration-time", &expiry),
                ];
                (
                    200,
                    options
                        .map(|(key, value)| json!({"key": key, "value": value}))
                        .into(),
                )
            }
            ("GET", ["jars"]) => {
                let files = self
                    .jars
                    .iter()
                    .map(|(id, name)| json!({"id": id, "name": name}));
                (200, json!({"files": Value::from_iter(files)}))
            }
            ("POST", ["jars", "upload"]) => self.upload(body),
            ("DELETE", ["jars", id]) => match self.jars.remove(*id) {
                Some(_) => (200, json!({})),
                None => refuse(400, &format!("File {id} does not exist")),
            },
            ("POST", ["jars", id, "run"]) => self.run(id, &fields()),
            ("POST", ["jars", id, "plan"]) => self.plan(id, &fields()),
            ("GET", ["jobmanager", "thread-dump"]) => {
                let thread = json!({"threadName": "main", "stringifiedThreadInfo": "WAITING"});
                (200, json!({"threadInfos": [thread]}))
            }
            ("POST", ["savepoint-disposal"]) => {
                let path = fields()["savepoint-path"].take();
                self.storage.remove(path.as_str().unwrap_or_default());
                (200, json!({"request-id": random_id()}))
            }
            ("GET", ["savepoint-disposal", _]) => completed(&json!({})),
            (_, ["jobs", id, rest @ ..]) => match self.jobs.get_mut(*id) {
                Some(job) => job.answer(id, method, rest, &fields(), &mut self.storage),
                None => refuse(404, "Job could not be found."),
            },
            _ => refuse(404, "Not found"),
        }
    }

    fn upload(&mut self, body: &[u8]) -> Reply {
        let head = String::from_utf8_lossy(&body[..body.len().min(1024)]);
        let name = head
            .split("filename=\"")
            .nth(1)
            .and_then(|rest| rest.split('"').next());
        let name = name.unwrap_or_default();
        let id = format!("{}_{name}", random_id());
        self.jars.insert(id.clone(), name.to_owned());
        (
            200,
            json!({"filename": format!("/tmp/flink-web-upload/{id}"), "status": "success"}),
        )
    }

    fn plan(&mut self, jar: &str, request: &Value) -> Reply {
        if !self.jars.contains_key(jar) {
            return no_such_jar(jar);
        }
        let argument = request["programArgsList"][0].as_str().unwrap_or_default();
        let name = match request["entryClass"] == "dev.weir.state.StateHelper" {
            true => self
                .storage
                .answer(&serde_json::from_str(argument).unwrap_or_default())
                .to_string(),
            false => "job".into(),
        };
        (200, json!({"plan": {"name": name}}))
    }

    fn run(&mut self, jar: &str, request: &Value) -> Reply {
        let id = request["jobId"]
            .as_str()
            .map_or_else(random_id, str::to_owned);
        if !self.jars.contains_key(jar) {
            return no_such_jar(jar);
        }
        if self.jobs.contains_key(&id) {
            return refuse(400, "DuplicateJobSubmissionException");
        }
        let dir = request["flinkConfiguration"]["execution.checkpointing.dir"].as_str();
        let restored = request["savepointPath"]
            .as_str()
            .map(|path| json!({"id": 1, "external_path": path}));
        let job = Job {
            state: "RUNNING",
            changed_at: millis(),
            ended: None,
            checkpoint_dir: format!("{}/{id}", dir.unwrap_or_default()),
            serial: 1,
            latest: json!({"restored": restored}),
            operations: HashMap::new(),
        };
        self.jobs.insert(id.clone(), job);
        (200, json!({"jobid": id}))
    }
}

impl Job {
    /// With all of Flink's fields, so that it costs as much to read.
    fn overview(&self, id: &str) -> String {
        let (state, since, duration) = (self.state, self.changed_at, millis() - self.changed_at);
        let [running, finished, canceled] =
            ["RUNNING", "FINISHED", "CANCELED"].map(|counted| if state == counted { 2 } else { 0 });
        format!(
            r#"{{"jid":"{id}","name":"job","state":"{state}","jobType":"STREAMING","pending-operators":0,
"start-time":{since},"end-time":-1,"duration":{duration},"last-modification":{since},
"tasks":{{"total":2,"running":{running},"finished":{finished},"canceled":{canceled},"created":0,
"scheduled":0,"deploying":0,"initializing":0,"canceling":0,"failed":0,"reconciling":0}}}}"#
        )
    }

    fn end(&mut self, state: &'static str) {
        (self.state, self.changed_at, self.ended) = (state, millis(), Some(Instant::now()));
    }

    fn answer(
        &mut self,
        id: &str,
        method: &str,
        path: &[&str],
        request: &Value,
        storage: &mut Storage,
    ) -> Reply {
        match (method, path) {
            ("PATCH", []) if self.state == "FINISHED" => refuse(409, "The job has finished"),
            ("PATCH", []) => {
                self.end("CANCELED");
                (202, json!({}))
            }
            ("GET", ["checkpoints"]) => (200, json!({"latest": self.latest})),
            ("GET", ["checkpoints", "config"]) => (
                200,
                json!({"externalization": {"enabled": true, "delete_on_cancellation": false}}),
            ),
            ("GET", ["exceptions"]) => (200, json!({"exceptionHistory": {"entries": []}})),
            ("GET", ["checkpoints" | "savepoints", trigger]) => self
                .operations
                .get(*trigger)
                .map_or_else(|| refuse(404, "No such operation"), completed),
            ("POST", [kind @ ("checkpoints" | "savepoints" | "stop")]) => {
                let trigger = request["triggerId"]
                    .as_str()
                    .map_or_else(random_id, str::to_owned);
                if !self.operations.contains_key(&trigger) {
                    let result = self.snapshot(id, kind, request, storage);
                    self.operations.insert(trigger.clone(), result);
                }
                (202, json!({"request-id": trigger}))
            }
            _ => refuse(404, "Not found"),
        }
    }

    fn snapshot(&mut self, id: &str, kind: &str, request: &Value, storage: &mut Storage) -> Value {
        if self.ended.is_some() {
            return json!({"failure-cause": {"stack-trace": "FlinkJobNotFoundException"}});
        }
        self.serial += 1;
        let entry = |path: &str, kind| json!({"id": self.serial, "external_path": path, "checkpoint_type": kind, "discarded": false});
        if kind == "checkpoints" {
            let path = format!("{}/chk-{}", self.checkpoint_dir, self.serial);
            self.latest["completed"] = entry(&path, "CHECKPOINT");
            storage.remove(&self.checkpoint_dir);
            storage.write(&path, "checkpoint", self.serial);
            return json!({"checkpointId": self.serial});
        }
        let (field, sort) = match kind {
            "stop" => ("targetDirectory", "SYNC_SAVEPOINT"),
            _ => ("target-directory", "SAVEPOINT"),
        };
        let dir = request[field].as_str().unwrap_or_default();
        let path = format!("{dir}/savepoint-{}-{}", &id[..6], &random_id()[..12]);
        self.latest["savepoint"] = entry(&path, sort);
        storage.write(&path, kind.trim_end_matches('s'), self.serial);
        if kind == "stop" {
            storage.remove(&self.checkpoint_dir);
            if let Some(checkpoint) = self.latest.get_mut("completed") {
                checkpoint["discarded"] = true.into();
            }
            self.end("FINISHED");
        }
        json!({"location": path})
    }
}
