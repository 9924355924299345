//! Holds what Weir says of a job's options to what Flink does with them.

use serde_json::{Value, json};
use weir_tests::http::Method;
use weir_tests::{Flink, FlinkVersion, Space, status};

/// An option gets a `config-ineffective` exactly if Flink ignores it. The cluster names another backend.
pub fn check_sample(flink: &Flink, space: &Space, version: FlinkVersion) {
    let retained = match version < FlinkVersion::V1_20 {
        true => "state.checkpoints.num-retained",
        false => "execution.checkpointing.num-retained",
    };
    let mut job = space.job("sample");
    job["spec"]["deletion"] = json!({"mode": "Cancel"});
    let options = json!({
        retained: 3,
        "execution.checkpointing.timeout": "7 min",
        "jobmanager.scheduler": "adaptive",
        "pipeline.object-reuse": true,
        "execution.checkpointing.tolerable-failed-checkpoints": 7,
        // An old name, which must win over the cluster's new one.
        "state.backend": "rocksdb",
    });
    json_patch::merge(&mut job["spec"]["flinkConfiguration"], &options);
    let warnings = space.try_apply(&job.to_string(), &[]).stderr;
    let job = space.start(&job);
    (0..4).for_each(|_| _ = space.output("sample").assert_grows_exactly_once());

    let get = |route: &str| {
        flink.call(
            Method::GET,
            &format!("/jobs/{}/{route}", status(&job, "jobId")),
            None,
        )
    };
    let (checkpoints, config) = (get("checkpoints/config").unwrap(), get("config").unwrap());
    let (statistics, is_adaptive) = (
        get("checkpoints").unwrap(),
        get("resource-requirements").is_ok(),
    );
    let is_retained = |it: &&Value| it["status"] == "COMPLETED" && it["discarded"] == false;
    let kept = statistics["history"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_retained);
    for (key, is_in_effect) in [
        (retained, kept.count() > 2),
        (
            "execution.checkpointing.timeout",
            checkpoints["timeout"] == 420_000,
        ),
        ("jobmanager.scheduler", is_adaptive),
        (
            "pipeline.object-reuse",
            config["execution-config"]["object-reuse-mode"] == true,
        ),
        (
            "execution.checkpointing.tolerable-failed-checkpoints",
            checkpoints["tolerable_failed_checkpoints"] == 7,
        ),
        (
            "state.backend",
            checkpoints["state_backend"].to_string().contains("RocksDB"),
        ),
    ] {
        let is_reported =
            |line: &str| line.contains(&format!("[{key}]")) && line.contains("config-ineffective");
        assert_ne!(
            warnings.lines().any(is_reported),
            is_in_effect,
            "{key}: {warnings}\n{config}\n{checkpoints}"
        );
    }
    space.ok(&["delete", "flinkjob", "sample", "--timeout=3m"]);
    space.ok(&["delete", "flinksavepoints", "--all"]);
}
