//! Real kubectl, in one namespace.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Outcome, PATIENCE, http, run, tools, wait};

/// Direct access as the administrator. Polling through it spares starting kubectl many times a second.
#[derive(Clone)]
pub(crate) struct Api {
    pub url: String,
    pub token: String,
    pub client: reqwest::Client,
}

impl Api {
    pub fn get(&self, path: &str) -> reqwest::RequestBuilder {
        let url = format!("{}{path}", self.url);
        self.client.get(url).bearer_auth(&self.token)
    }
}

pub struct Reply {
    pub status: u16,
    pub warnings: Vec<String>,
    pub body: Value,
}

#[derive(Clone)]
pub struct Kubectl {
    kubeconfig: PathBuf,
    namespace: String,
    api: Api,
}

impl Kubectl {
    pub(crate) fn new(kubeconfig: PathBuf, api: Api) -> Self {
        let namespace = "default".into();
        Self {
            kubeconfig,
            namespace,
            api,
        }
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            namespace: namespace.into(),
            ..self.clone()
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// kubectl with `args`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(tools::program("kubernetes", "kubectl"));
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.kubeconfig.with_file_name("cache"))
            .env("KUBECTL_KUBERC", "false")
            .args(["--namespace", &self.namespace])
            .args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Outcome {
        run(&mut self.command(args), input)
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args).expect_success()
    }

    /// `kubectl apply FLAGS -f -`.
    pub fn try_apply(&self, manifest: &str, flags: &[&str]) -> Outcome {
        self.run_with_input(&[&["apply", "-f", "-"], flags].concat(), manifest)
    }

    #[track_caller]
    pub fn apply(&self, manifest: &str) -> String {
        self.try_apply(manifest, &[]).expect_success()
    }

    #[track_caller]
    pub fn apply_json(&self, manifest: &Value) -> String {
        self.apply(&manifest.to_string())
    }

    /// Applies a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: &Value) {
        self.ok(&[
            "patch",
            kind,
            name,
            "--type=merge",
            "-p",
            &patch.to_string(),
        ]);
    }

    /// Asks for a deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.ok(&["delete", kind, name, "--wait=false"]);
    }

    /// The object, or `None` if there is none. `kind` is singular and in lower case.
    pub fn try_get(&self, kind: &str, name: &str) -> Result<Option<Value>, String> {
        let body = if let Some(path) = self.collection(kind) {
            match http::send(self.api.get(&format!("{path}/{name}")))? {
                (200, body) => body,
                (404, _) => return Ok(None),
                (status, body) => return Err(format!("HTTP {status}: {body}")),
            }
        } else {
            let outcome = self.run(&["get", kind, name, "--ignore-not-found", "-o=json"]);
            match (outcome.succeeded(), outcome.stdout.is_empty()) {
                (true, false) => outcome.stdout,
                (true, true) => return Ok(None),
                (false, _) => return Err(outcome.stderr),
            }
        };
        serde_json::from_str(&body).map_err(|error| error.to_string())
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        match self.try_get(kind, name) {
            Ok(Some(object)) => object,
            other => panic!("could not get {kind} {name}: {other:?}"),
        }
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let body = match self.collection(kind) {
            Some(path) => http::text(self.api.get(&path)).expect("list objects"),
            None => self.ok(&["get", kind, "-o=json"]),
        };
        let list: Value = serde_json::from_str(&body).expect("a JSON list");
        list["items"].as_array().cloned().unwrap_or_default()
    }

    /// One call to the API server, without kubectl: with all rights, and under the name of `user` if given.
    #[track_caller]
    pub fn call(
        &self,
        method: http::Method,
        path: &str,
        body: &Value,
        user: Option<&str>,
    ) -> Reply {
        let mut request = (self.api.client).request(method, format!("{}{path}", self.api.url));
        if let Some(user) = user {
            request = request
                .header("Impersonate-User", user)
                .header("Impersonate-Group", "system:masters");
        }
        let warning = |header: &reqwest::header::HeaderValue| {
            let quoted = String::from_utf8_lossy(header.as_bytes());
            serde_json::from_str(quoted.trim_start_matches("299 - ")).expect("a warning in quotes")
        };
        http::runtime().block_on(async {
            let reply = request
                .bearer_auth(&self.api.token)
                .json(body)
                .send()
                .await
                .expect("call the API server");
            Reply {
                status: reply.status().as_u16(),
                warnings: reply
                    .headers()
                    .get_all("Warning")
                    .iter()
                    .map(warning)
                    .collect(),
                body: reply.json().await.expect("a JSON reply"),
            }
        })
    }

    /// The API path of the kinds that tests poll most.
    fn collection(&self, kind: &str) -> Option<String> {
        let group = match kind {
            "flinkjob" | "flinkcluster" | "flinksavepoint" => "apis/weir.dev/v1beta1",
            "event" | "pod" | "secret" | "service" | "serviceaccount" => "api/v1",
            "lease" => "apis/coordination.k8s.io/v1",
            _ => return None,
        };
        Some(format!("/{group}/namespaces/{}/{kind}s", self.namespace))
    }

    /// The events about the objects called `name`, each as `Type Reason: message`.
    pub fn events(&self, name: &str) -> Vec<String> {
        let text = |event: &Value, key| event[key].as_str().unwrap_or_default().to_owned();
        let mut events = self.list("event");
        events.retain(|event| event["involvedObject"]["name"] == name);
        events.sort_by_key(|event| text(event, "eventTime"));
        let line = |event| ["type", "reason", "message"].map(|key| text(event, key));
        let lines = events.iter().map(line);
        lines
            .map(|[kind, reason, message]| format!("{kind} {reason}: {message}"))
            .collect()
    }

    /// Waits until the object exists and `test` holds for it, and returns it.
    #[track_caller]
    pub fn wait_until(
        &self,
        kind: &str,
        name: &str,
        what: &str,
        test: impl Fn(&Value) -> bool,
    ) -> Value {
        self.wait(kind, name, what, |object| object.filter(&test))
    }

    /// Waits for `Ready=True` on the object's present generation.
    #[track_caller]
    pub fn wait_ready(&self, kind: &str, name: &str) -> Value {
        self.wait_until(kind, name, "to be Ready", is_ready)
    }

    /// Waits until a FlinkJob's present generation has this `lifeCycleStatus`.
    #[track_caller]
    pub fn wait_state(&self, name: &str, state: &str) -> Value {
        self.wait_until("flinkjob", name, &format!("to be {state}"), |job| {
            is_observed(job) && job["status"]["lifeCycleStatus"] == state
        })
    }

    /// Waits until the `Ready` condition of the object's present generation has this reason.
    #[track_caller]
    pub fn wait_reason(&self, kind: &str, name: &str, reason: &str) -> Value {
        self.wait_until(
            kind,
            name,
            &format!("to have the reason {reason}"),
            |object| is_observed(object) && condition(object, "Ready")["reason"] == reason,
        )
    }

    /// Waits for an event whose line contains `text`, and returns that line.
    #[track_caller]
    pub fn wait_event(&self, name: &str, text: &str) -> String {
        wait::eventually(&format!("an event of {name} with {text:?}"), || {
            let events = self.events(name);
            let found = events.iter().find(|event| event.contains(text));
            found.cloned().ok_or_else(|| events.join("\n"))
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        self.wait(kind, name, "to be gone", |object| {
            object.is_none().then_some(())
        });
    }

    #[track_caller]
    fn wait<T>(
        &self,
        kind: &str,
        name: &str,
        what: &str,
        test: impl Fn(Option<Value>) -> Option<T>,
    ) -> T {
        let probe = || test(self.try_get(kind, name)?).ok_or_else(String::new);
        match wait::poll(PATIENCE, probe) {
            Ok(value) => value,
            Err(error) => {
                let object = self.run(&["get", kind, name, "-o=yaml"]);
                let events = self.run(&["events"]).stdout;
                let what = format!("{kind} {}/{name} {what}", self.namespace);
                wait::give_up(PATIENCE, &what, &format!("{error}{object}\n{events}"))
            }
        }
    }
}

/// The object's condition of this type; `Null` if it has none.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

/// A text field of the object's status; empty if it has none.
pub fn status<'a>(object: &'a Value, field: &str) -> &'a str {
    object["status"][field].as_str().unwrap_or_default()
}

/// The first path of a checkpoint or a savepoint that the job's error names.
#[track_caller]
pub fn named_state(job: &Value) -> &str {
    let mut words = status(job, "error").split([' ', ',']);
    let path = words.find(|word| word.contains("/chk-") || word.contains("/savepoint-"));
    let path = path.unwrap_or_else(|| panic!("no state is named: {job}"));
    path.trim_end_matches('.')
}

fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

/// Whether the object's present generation has `Ready=True`.
pub fn is_ready(object: &Value) -> bool {
    is_observed(object) && condition(object, "Ready")["status"] == "True"
}
