//! A 200 MB jar that 20 jobs of one namespace share, on two clusters.

use std::process::Command;

use serde_json::json;
use weir_tests::{SimulatedFlink, scratch, tools};

use crate::fleet::{Fleet, create};
use crate::measure::{at_most, peak_memory, show};

pub fn run() {
    let folder = scratch("large-jar");
    std::fs::copy(tools::counter_jar(), folder.join("large.jar")).unwrap();
    let script = "head -c 200000000 /dev/urandom >filler && \"$0\" --update --no-compress --file large.jar filler && sha256sum large.jar";
    let mut command = Command::new("sh");
    command
        .current_dir(&folder)
        .args(["-c", script])
        .arg(tools::program("jdk", "jar"));
    let digest = weir_tests::run(&mut command, "").expect_success()[..64].to_owned();

    let (fleet, second) = (Fleet::start(1, &[]), SimulatedFlink::start());
    let (first, space) = &fleet.clusters[0];
    create(space, &space.cluster("second", second.url()));
    let url = fleet.files.set_file("large.jar", &folder.join("large.jar"));
    let before = peak_memory(&fleet.controller);
    for index in 0..20 {
        let (mut job, cluster) = (
            space.job(&format!("job-{index}")),
            ["flink", "second"][index % 2],
        );
        json_patch::merge(
            &mut job["spec"],
            &json!({"clusterName": cluster, "jarUri": url, "jarSha256": digest}),
        );
        create(space, &job);
    }
    fleet.wait_healthy(20);
    at_most(
        "downloads",
        fleet.files.requests("large.jar") as f64,
        "",
        1.0,
    );
    // The state helper is the other upload.
    let uploads = [first, &second].map(|flink| flink.calls("POST /jars/upload") - 1);
    at_most(
        "uploads to one cluster",
        uploads[0].max(uploads[1]) as f64,
        "",
        1.0,
    );
    show("the controller's peak memory before", before, "MiB");
    at_most(
        "its growth",
        peak_memory(&fleet.controller) - before,
        "MiB",
        20.0,
    );
}
