//! The example that keeps its state on S3, with only its addresses and keys changed.

use std::fs;

use serde_json::json;
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, JobOutput, S3Server, Space, eventually, status, tools};

use crate::recovery::crash_with_ha;
use crate::{delete_jobs, name_of, pods};

/// How many records the job has committed, each once. Without arguments it writes them to its pod's disk.
fn committed_beyond(space: &Space, least: usize) -> usize {
    let output = JobOutput::fresh();
    eventually("more records", || {
        let pod = pods(space, "taskmanager").remove(0);
        let read = [
            "exec",
            name_of(&pod),
            "--",
            "sh",
            "-c",
            "cat /tmp/counter/part-*",
        ];
        fs::write(output.path().join("part-all"), space.run(&read).stdout).unwrap();
        let count = output.check()?;
        (count > least).then_some(count).ok_or(count.to_string())
    })
}

#[test]
fn the_example_checkpoints_to_s3_outlives_its_job_manager_and_is_upgraded() {
    let node = Node::shared();
    let (space, server) = (node.space("s3"), node.start_s3());
    server.put("flink-state", "bucket-exists", Vec::new());
    // As in the official image, the plugin is in opt, where Flink does not load it.
    node.flink_image(FlinkVersion::V2_3)
        .extend("flink:2.3", |root| {
            let plugin = tools::fetch("flink-s3")
                .join("s3")
                .read_dir()
                .unwrap()
                .next();
            let (plugin, opt) = (plugin.unwrap().unwrap(), root.join("opt/flink/opt"));
            fs::create_dir_all(&opt).unwrap();
            std::os::unix::fs::chown(root.join("opt/flink"), Some(9999), Some(9999)).unwrap();
            fs::copy(plugin.path(), opt.join(plugin.file_name())).unwrap();
        });
    let (id, key) = S3Server::OWNER;
    space.secret("flink-state", json!({"access-key": id, "secret-key": key}));
    let mut job = tools::example("dedicated-job.yaml");
    job["spec"]["jarUri"] = node.files.url("counter.jar").into();
    job["spec"]["cluster"]["flinkConfiguration"]["s3.endpoint"] = server.url().into();
    space.apply_json(&job);
    let first = space.wait_ready("flinkjob", "payments");

    crash_with_ha(&node, &space, &first);
    let count = committed_beyond(&space, 0);
    space.edit("payments", json!({"restartNonce": 1}));
    let second = space.wait_restarted(&first);
    let savepoints = format!(
        "s3://flink-state/{}/payments/savepoints/",
        space.namespace()
    );
    assert!(
        status(&second, "restoredFrom").starts_with(&savepoints),
        "{second}"
    );
    committed_beyond(&space, count);
    delete_jobs(&space);
}
