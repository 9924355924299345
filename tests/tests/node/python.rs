//! The PyFlink example, which has a second file that its tasks import too.

use std::sync::OnceLock;

use serde_json::{Value, json};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, Space, http, status, tools};

use crate::{apply_cluster, cluster_spec, delete_jobs, name_of, rest_url, upgrade_with_state};

fn serve(node: &Node, name: &str) -> String {
    let file = tools::repository().join("examples/python").join(name);
    node.files.set_file(name, &file)
}

fn example(node: &Node, space: &Space) -> Value {
    static IMAGE: OnceLock<String> = OnceLock::new();
    let build = || {
        node.flink_image(FlinkVersion::V2_3)
            .with_python("weir.test/pyflink:2.3")
            .name
    };
    let mut job = tools::example("python-job.yaml");
    let mut cluster = cluster_spec(node, space, FlinkVersion::V2_3);
    cluster["image"] = IMAGE.get_or_init(build).as_str().into();
    cluster["taskManager"]["memory"] = job["spec"]["cluster"]["taskManager"]["memory"].take();
    job["spec"]["cluster"] = cluster;
    job["spec"]["python"] =
        json!({"uri": serve(node, "counter.py"), "files": [serve(node, "keys.py")]});
    job["spec"]["args"][1] = json!(space.output(name_of(&job)).path());
    job
}

#[test]
fn as_an_application_it_upgrades_with_its_state() {
    let node = Node::shared();
    let space = node.space("python");
    upgrade_with_state(&space, &example(&node, &space), json!({"restartNonce": 1}));
    delete_jobs(&space);
}

#[test]
fn on_a_shared_cluster_it_upgrades_from_a_file_to_a_module_with_its_state() {
    let node = Node::shared();
    let space = node.space("python-session");
    let mut job = example(&node, &space);
    apply_cluster(&space, &job["spec"]["cluster"].take());
    job["spec"]["executionMode"].take();
    job["spec"]["clusterName"] = "flink".into();
    let files = ["counter.py", "keys.py"].map(|name| serve(&node, name));
    upgrade_with_state(
        &space,
        &job,
        json!({"python": {"uri": null, "module": "counter", "files": files}}),
    );
    space.ok(&["delete", "flinkcluster", "flink", "--wait=false"]);
    delete_jobs(&space);
}

#[test]
fn it_starts_under_its_own_id_when_other_jobs_are_submitted_meanwhile() {
    let node = Node::shared();
    let space = node.space("python-overlap");
    let mut python = example(&node, &space);
    let mut cluster = python["spec"]["cluster"].take();
    cluster["taskManager"]["slots"] = 4.into();
    apply_cluster(&space, &cluster);
    python["spec"]["executionMode"].take();
    python["spec"]["clusterName"] = "flink".into();
    // The cluster has a TaskManager by then, so that no submission waits for one.
    space.start(&space.job("first"));

    space.apply_json(&python);
    space.wait_reason("flinkjob", name_of(&python), "Submitting");
    space.apply_json(&space.job_with_args("slow", &["--main-sleeps", "20"]));
    let url = rest_url(&node, &space, &space.get("flinkcluster", "flink"));
    for name in [name_of(&python), "slow"] {
        let job = space.wait_ready("flinkjob", name);
        let listed =
            http::json(http::client().get(format!("{url}/jobs/{}", status(&job, "jobId"))));
        assert_eq!(listed.unwrap()["name"], name);
        space.output(name).assert_grows_exactly_once();
        let events = space.events(name).join("\n");
        assert!(!events.contains("Warning"), "{events}");
    }
    space.delete("flinkcluster", "flink");
    delete_jobs(&space);
}
