//! Jobs in Flink's application mode: jars and SQL.

use std::fs;

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, eventually, http, status, tools};

use crate::{
    application, cluster_spec, delete_jobs, flink_jobs, name_of, pods, rest_url, upgrade_with_state,
};

/// Replaces the JobManager's pod, after which the same job must go on from its newest checkpoint.
fn fail_over(node: &Node, space: &Space, job: &Value) {
    space.output("job").assert_grows_exactly_once();
    space.ok(&["delete", "pod", name_of(&pods(space, "jobmanager")[0])]);
    let expected = [(status(job, "jobId").to_owned(), "RUNNING".to_owned())];
    eventually("the job to resume", || {
        let listed = flink_jobs(node, space, &space.list("flinkcluster")[0])?;
        (listed == expected)
            .then_some(())
            .ok_or(format!("{listed:?}"))
    });
    // The first growth may be the commit of what the last checkpoint held.
    for _ in 0..2 {
        space.output("job").assert_grows_exactly_once();
    }
}

/// An upgrade that cannot restore the state is rolled back with Flink's cause.
fn roll_back(space: &Space) -> Value {
    space.set_args("job", &["--uid", "renamed"]);
    let back = space.wait_rolled_back("job");
    assert!(
        status(&back, "error").contains("Cannot map checkpoint/savepoint state"),
        "{back}"
    );
    back
}

#[test]
fn a_remote_jar_upgrades_on_the_same_task_managers_and_is_never_rewound() {
    let node = Node::shared();
    let space = node.space("application");
    let first = space.start(&application(&node, &space, FlinkVersion::V2_3));
    let url = rest_url(&node, &space, &space.list("flinkcluster")[0]);
    let jars = http::json(http::client().get(format!("{url}/jars")));
    assert!(jars.unwrap_err().contains("404"));
    let task_manager = pods(&space, "taskmanager").remove(0);

    space.set_args(
        "job",
        &[
            "--rate",
            "50",
            "--awkward",
            "-D $(it's) * \"so\"\n",
            "--empty",
            "",
        ],
    );
    let second = space.wait_restarted(&first);
    assert!(status(&second, "restoredFrom").contains("/savepoint-"));
    assert_eq!(
        name_of(&pods(&space, "taskmanager")[0]),
        name_of(&task_manager)
    );
    fail_over(&node, &space, &second);
    let back = roll_back(&space);
    let records = space.output("job").assert_grows_exactly_once();

    // With HA's data gone too, a JobManager has only its arguments to go by.
    let pod = pods(&space, "jobmanager").remove(0);
    let stop = "kill -STOP $(pidof java)";
    space.ok(&["exec", name_of(&pod), "--", "sh", "-c", stop]);
    space.ok(&[
        "delete",
        "configmaps",
        "--selector=type=flink-native-kubernetes",
    ]);
    space.ok(&["delete", "pod", name_of(&pod), "--grace-period=1"]);
    let after = space.wait_until("flinkjob", "job", "to give the run up", |job| {
        status(job, "error").contains("cannot be found")
            || job["status"]["ledger"]["run"]["proved"] == true
                && status(job, "jobId") != status(&back, "jobId")
    });
    assert!(
        space.output("job").assert_exactly_once() >= records,
        "{after}"
    );
    delete_jobs(&space);
}

#[test]
fn a_jar_in_the_image_sees_usrlib_and_a_job_manager_that_exits_is_rolled_back() {
    let node = Node::shared();
    let space = node.space("usrlib");
    let image = node
        .flink_image(FlinkVersion::V1_20)
        .extend("weir.test/usrlib:1.20", |root| {
            let usrlib = root.join("opt/flink/usrlib");
            fs::create_dir_all(&usrlib).unwrap();
            std::os::unix::fs::chown(root.join("opt/flink"), Some(9999), Some(9999)).unwrap();
            fs::copy(tools::faulty_jar(), usrlib.join("library.jar")).unwrap();
            fs::copy(tools::counter_jar(), root.join("the job.jar")).unwrap();
        });
    let mut job = application(&node, &space, FlinkVersion::V1_20);
    job["spec"]["jarUri"] = "local:///the%20job.jar".into();
    job["spec"]["cluster"]["image"] = image.name.into();
    // Without the cluster's stateDir, HA is on for the job's sake.
    job["spec"]["stateDir"] = job["spec"]["cluster"]["stateDir"].take();
    // The jar's own main() blocks in execute().
    let first = space.start(&job);

    space.edit("job", json!({"jarUri": "local:///absent.jar"}));
    let held = space.wait_reason("flinkjob", "job", "ClusterNotReady");
    assert!(status(&held, "error").contains("finds no file"), "{held}");
    assert_eq!(status(&held, "jobId"), status(&first, "jobId"));

    let in_usrlib = "dev.weir.test.FaultyJob";
    space.edit(
        "job",
        json!({"jarUri": job["spec"]["jarUri"], "entryClass": in_usrlib}),
    );
    space.wait_restarted(&first);
    fail_over(&node, &space, &roll_back(&space));
    delete_jobs(&space);
}

#[test]
fn a_script_runs_as_an_application_too() {
    let node = Node::shared();
    let space = node.space("sql");
    space.secret("counts", json!({"path": space.output("counts").path()}));
    let mut job = tools::example("sql-job.yaml");
    job["spec"]["clusterName"].take();
    job["spec"]["executionMode"] = "Application".into();
    job["spec"]["cluster"] = cluster_spec(&node, &space, FlinkVersion::V1_20);
    upgrade_with_state(&space, &job, json!({"restartNonce": 1}));
    delete_jobs(&space);
}
