//! Managed clusters that several jobs share.

use std::time::Duration;

use serde_json::json;
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, holds_for, http, status};

use crate::{apply_cluster, cluster_spec, delete_jobs, rest_url};

#[test]
fn a_cluster_grows_for_a_third_job_and_restarts_with_all_counts_intact() {
    let node = Node::shared();
    let space = node.space("shared");
    apply_cluster(&space, &cluster_spec(&node, &space, FlinkVersion::V2_3));
    let task_managers = |count: u64| {
        space.wait_until("flinkcluster", "flink", "to be sized", |cluster| {
            cluster["status"]["availableTaskManagers"] == count
        })
    };
    let mut jobs = Vec::from(["a", "b"].map(|name| space.start(&space.job(name))));
    task_managers(1);
    jobs.push(space.start(&space.job("c")));
    task_managers(2);

    // Neither of these edits could give a cluster that starts, so neither stops a job.
    let secret = json!([{"key": "app.password", "secretKeyRef": {"name": "absent", "key": "a"}}]);
    let template = json!({"podTemplate": {"spec": {"hostname": "Not a name"}}});
    for (field, value, cause) in [
        ("flinkConfigurationFrom", secret, "absent"),
        ("taskManager", template, "would be refused"),
    ] {
        space.patch("flinkcluster", "flink", &json!({"spec": {field: value}}));
        space.wait_until("flinkcluster", "flink", cause, |cluster| {
            weir_tests::condition(cluster, "Stalled")["message"]
                .to_string()
                .contains(cause)
        });
        let mend = json!({"flinkConfigurationFrom": null, "taskManager": {"podTemplate": null}});
        space.patch("flinkcluster", "flink", &json!({"spec": mend}));
    }
    assert_eq!(
        space.get("flinkjob", "a")["status"]["jobId"],
        jobs[0]["status"]["jobId"]
    );

    let change = json!({"spec": {"flinkConfiguration": {"heartbeat.interval": "5s"}}});
    space.patch("flinkcluster", "flink", &change);
    for (job, name) in jobs.iter().zip(["a", "b", "c"]) {
        space.wait_restarted(job);
        space.output(name).assert_grows_exactly_once();
    }

    space.ok(&[
        "delete",
        "flinkcluster",
        "flink",
        "--wait=false",
        "--cascade=foreground",
    ]);
    space.wait_reason("flinkcluster", "flink", "InUse");
    space.output("a").assert_grows_exactly_once();
    delete_jobs(&space);
    let finals = space.list("flinksavepoint");
    let has_savepoint = |record| status(record, "path").contains("/savepoint-");
    assert!(
        finals.len() == 3 && finals.iter().all(has_savepoint),
        "{finals:?}"
    );
}

#[test]
fn awkward_values_arrive_unchanged_in_both_dialects() {
    let options = json!({
        "app.quotes": "it's \"so\"",
        "app.colons": "a: b:c # d",
        "app.shell": "$(id) ${HOME} `id` \\",
        "app.lines": "one\ntwo",
    });
    for version in [FlinkVersion::V1_20, FlinkVersion::V2_3] {
        let node = Node::shared();
        let space = node.space("dialect");
        let mut spec = cluster_spec(&node, &space, version);
        spec["flinkConfiguration"] = options.clone();
        apply_cluster(&space, &spec);
        let url = rest_url(&node, &space, &space.wait_ready("flinkcluster", "flink"));
        let shown = weir_tests::eventually("the configuration", || {
            http::json(http::client().get(format!("{url}/jobmanager/config")))
        });
        for (key, value) in options.as_object().unwrap() {
            let mut entries = shown.as_array().unwrap().iter();
            let entry = entries.find(|entry| entry["key"] == *key).unwrap();
            assert_eq!(entry["value"], *value, "{key} on {}", version.minor());
        }
        space.ok(&["delete", "flinkcluster", "flink", "--timeout=3m"]);
    }
}

#[test]
fn a_cluster_is_not_replaced_under_a_job_whose_status_cannot_be_read() {
    let node = Node::shared();
    let space = node.space("unreadable");
    apply_cluster(&space, &cluster_spec(&node, &space, FlinkVersion::V2_3));
    let job = space.start(&space.job("job"));
    space.set_ledger_format("job", "V99");
    space.wait_reason("flinkjob", "job", "StatusUnreadable");
    let names = || space.ok(&["get", "pods", "--output=name"]);
    let before = names();

    let change = json!({"spec": {"flinkConfiguration": {"heartbeat.interval": "5s"}}});
    space.patch("flinkcluster", "flink", &change);
    holds_for(Duration::from_secs(20), "the pods stay", || {
        let now = names();
        (now == before).then_some(()).ok_or(now)
    });
    space.output("job").assert_grows_exactly_once();

    space.set_ledger_format("job", "V1");
    assert!(status(&space.wait_restarted(&job), "restoredFrom").contains("/savepoint-"));
    space.output("job").assert_grows_exactly_once();
    space.delete("flinkcluster", "flink");
    delete_jobs(&space);
}
