//! One series of calls, which real Flink and the simulated one must both answer as the controller expects.

use std::fs;
use std::path::Path;
use std::process::Command;

use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use weir_tests::http::{self, Method};
use weir_tests::{FlinkVersion, SimulatedFlink, eventually, run, scratch, tools};

use crate::BED;

struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn call(&self, method: Method, path: &str, body: &Value) -> (u16, Value) {
        let request = http::client().request(method, format!("{}{path}", self.0));
        let request = if body.is_null() {
            request
        } else {
            request.json(body)
        };
        let (status, text) = http::send(request).unwrap();
        (status, serde_json::from_str(&text).unwrap())
    }

    fn upload(&self, jar: &Path) -> String {
        let jar = Part::bytes(fs::read(jar).unwrap()).file_name("contract.jar");
        let upload = http::client().post(format!("{}/jars/upload", self.0));
        let uploaded = http::json(upload.multipart(Form::new().part("jarfile", jar))).unwrap();
        let path = uploaded["filename"].as_str().unwrap();
        path.rsplit('/').next().unwrap().to_owned()
    }

    /// Each snapshot that the state helper finds of the job as `kind location path`, and whether `path` is one.
    fn search(&self, job: &str, directory: &str, path: &Value) -> (Vec<String>, bool) {
        let jar =
            self.upload(&tools::repository().join("controller/state-helper/state-helper.jar"));
        let own = json!([{"path": directory, "isOwn": true}]);
        let request = json!({"verb": "search", "job": job, "checkpointDirs": own, "savepointDirs": own, "paths": [path]});
        let body = json!({"entryClass": "dev.weir.state.StateHelper", "programArgsList": [request.to_string()]});
        let (_, planned) = self.call(Method::POST, &format!("/jars/{jar}/plan"), &body);
        let reply: Value = serde_json::from_str(planned["plan"]["name"].as_str().unwrap()).unwrap();
        let line = |it: &Value| {
            ["kind", "location", "path"]
                .map(|key| it[key].as_str().unwrap())
                .join(" ")
        };
        let snapshots = reply["ok"]["snapshots"].as_array().unwrap().iter();
        (
            snapshots.map(line).collect(),
            reply["ok"]["paths"][0].is_u64(),
        )
    }

    fn until(&self, path: &str, pick: impl Fn(&Value) -> Option<Value>) -> Value {
        eventually(path, || {
            let (_, reply) = self.call(Method::GET, path, &Value::Null);
            pick(&reply).ok_or(reply.to_string())
        })
    }

    /// Waits until the job is listed in this state, with all its tasks.
    fn wait_state(&self, id: &str, state: &str) {
        self.until("/jobs/overview", |list| {
            let job = list["jobs"]
                .as_array()?
                .iter()
                .find(|job| job["jid"] == id)?;
            let all = job["tasks"][state.to_lowercase()] == job["tasks"]["total"];
            (job["state"] == state && all && job["last-modification"].is_i64()).then(|| job.clone())
        });
    }

    fn operate(&self, job: &str, route: &str, polled: &str, body: &Value) -> Value {
        let (status, reply) = self.call(Method::POST, &format!("/jobs/{job}/{route}"), body);
        assert_eq!(status, 202, "{reply}");
        let path = format!(
            "/jobs/{job}/{polled}/{}",
            reply["request-id"].as_str().unwrap()
        );
        self.until(&path, |reply| {
            (reply["status"]["id"] == "COMPLETED").then(|| reply["operation"].clone())
        })
    }

    fn latest(&self, job: &str, kind: &str) -> Value {
        self.until(&format!("/jobs/{job}/checkpoints"), |reply| {
            reply["latest"][kind]
                .is_object()
                .then(|| reply["latest"].clone())
        })
    }
}

fn keeps_the_contract(url: &str) {
    let (rest, folder) = (Rest(url), scratch("contract"));
    let (state, fresh_id) = (format!("file:{}", folder.display()), || {
        format!("{:032x}", fastrand::u128(..))
    });
    let jar = &*rest.upload(&tools::counter_jar());
    rest.until("/jars", |list| {
        let mut files = list["files"].as_array()?.iter();
        files
            .find(|file| file["id"] == jar && file["name"] == "contract.jar")
            .cloned()
    });
    let run = |id: &str, from: &Value| {
        let options = json!({
            "execution.checkpointing.dir": state,
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        });
        let body = json!({"jobId": id, "savepointPath": from, "programArgsList": ["--output", folder.join("out")], "flinkConfiguration": options});
        rest.call(Method::POST, &format!("/jars/{jar}/run"), &body)
    };
    let cancel = |id: &str| {
        rest.call(Method::PATCH, &format!("/jobs/{id}"), &Value::Null)
            .0
    };

    let first = fresh_id();
    assert_eq!(run(&first, &Value::Null).1["jobid"], first);
    let (status, again) = run(&first, &Value::Null);
    assert!(
        status == 400 && again.to_string().contains("Duplicate"),
        "{again}"
    );
    rest.wait_state(&first, "RUNNING");
    let id = rest.operate(&first, "checkpoints", "checkpoints", &json!({}))["checkpointId"].clone();
    assert_eq!(
        rest.latest(&first, "completed")["completed"]["external_path"],
        format!("{state}/{first}/chk-{id}")
    );
    let checkpoint = format!("checkpoint runFolder {state}/{first}/chk-{id}");
    let absent = json!(format!("{state}/absent"));
    assert_eq!(
        rest.search(&first, &state, &absent),
        (vec![checkpoint], false)
    );
    let retention = rest.until(&format!("/jobs/{first}/checkpoints/config"), |reply| {
        reply.get("externalization").cloned()
    });
    assert_eq!(
        retention,
        json!({"enabled": true, "delete_on_cancellation": false})
    );

    let stop = json!({"triggerId": fresh_id(), "targetDirectory": state});
    let path = rest.operate(&first, "stop", "savepoints", &stop)["location"].clone();
    assert!(
        path.as_str()
            .unwrap()
            .starts_with(&format!("{state}/savepoint-{}-", &first[..6]))
    );
    rest.wait_state(&first, "FINISHED");
    assert_eq!(
        rest.operate(&first, "stop", "savepoints", &stop)["location"],
        path
    );
    let late = rest.operate(
        &first,
        "savepoints",
        "savepoints",
        &json!({"target-directory": state}),
    );
    assert!(late["failure-cause"]["stack-trace"].is_string(), "{late}");
    let latest = rest.latest(&first, "savepoint");
    let savepoint = &latest["savepoint"];
    assert_eq!(
        [&savepoint["external_path"], &savepoint["checkpoint_type"]],
        [&path, &json!("SYNC_SAVEPOINT")]
    );
    let stopped = format!("stop ownDirectory {}", path.as_str().unwrap());
    eventually("the stop to remove the checkpoint", || {
        let found = rest.search(&first, &state, &path);
        (found == (vec![stopped.clone()], true))
            .then_some(())
            .ok_or(format!("{found:?}"))
    });
    let (_, dump) = rest.call(Method::GET, "/jobmanager/thread-dump", &Value::Null);
    let thread = &dump["threadInfos"][0];
    assert!(thread["threadName"].is_string() && thread["stringifiedThreadInfo"].is_string());
    assert_eq!((cancel(&first), cancel(&fresh_id())), (409, 404));

    let second = fresh_id();
    assert_eq!(run(&second, &path).0, 200);
    rest.wait_state(&second, "RUNNING");
    assert_eq!(
        rest.latest(&second, "restored")["restored"]["external_path"],
        path
    );
    assert_eq!(cancel(&second), 202);
    rest.wait_state(&second, "CANCELED");

    let delete = || {
        rest.call(Method::DELETE, &format!("/jars/{jar}"), &Value::Null)
            .0
    };
    assert_eq!((delete(), delete()), (200, 400));
    let (_, gone) = run(&fresh_id(), &Value::Null);
    assert!(
        gone.to_string().contains(&format!("{jar} does not exist")),
        "{gone}"
    );
}

#[test]
fn real_flink_keeps_the_contract() {
    keeps_the_contract(BED.flink.url());
}

#[test]
fn the_simulated_flink_keeps_the_contract() {
    keeps_the_contract(SimulatedFlink::start().url());
}

#[test]
fn the_controllers_jars_are_in_step_with_their_source() {
    let controller = tools::repository().join("controller");
    for name in ["sql-runner", "state-helper"] {
        let built = scratch(name).join("built.jar");
        let mut build = Command::new(controller.join("build_jar.py"));
        build.args([tools::fetch("jdk"), FlinkVersion::V1_20.home()]);
        run(build.arg(name).arg(&built), "").expect_success();
        let shipped = controller.join(format!("{name}/{name}.jar"));
        assert!(
            fs::read(built).unwrap() == fs::read(shipped).unwrap(),
            "run `make manifests`"
        );
    }
}
