//! From `kubectl apply` to a running job, and back.

use std::time::Duration;

use serde_json::json;
use weir_tests::{Fault, Flink, FlinkVersion, Space, condition, holds_for, status, tools};

use crate::{BED, assert_runs_once, proxied};

#[test]
fn three_mistakes_give_one_denial_however_the_job_is_applied() {
    let space = BED.space("denial");
    let manifest =
        std::fs::read_to_string(tools::repository().join("examples/rejected-job.yaml")).unwrap();
    for flags in [&[][..], &["--server-side"], &["--dry-run=server"]] {
        let denial = space.try_apply(&manifest, flags).expect_failure();
        for finding in [
            "spec.parallelism",
            "[parallelism-invalid]",
            "spec.jarUri",
            "[program-missing]",
            "spec.upgradeMode",
            "[value-invalid]",
        ] {
            assert!(
                denial.contains(finding),
                "{flags:?} lacks {finding}: {denial}"
            );
        }
    }
    assert!(space.list("flinkjob").is_empty());
}

fn runs_upgrades_and_goes(version: FlinkVersion) {
    let flink = Flink::start(version);
    let space = Space::new(BED.plane.namespace("version"), &BED.files);
    space.apply_json(&space.cluster("flink", flink.url()));
    let mut job = space.job("counter");
    job["spec"]["jarUri"] = BED.files.url("counter.jar").into();
    let wait = || {
        space.ok(&[
            "wait",
            "--for=condition=Ready",
            "flinkjob/counter",
            "--timeout=3m",
        ])
    };
    space.apply_json(&job);
    wait();
    space.output("counter").assert_grows_exactly_once();
    assert!(
        status(&space.get("flinkcluster", "flink"), "flinkVersion").starts_with(version.minor())
    );

    job["spec"]["parallelism"] = 2.into();
    space.apply_json(&job);
    wait();
    let upgraded = space.get("flinkjob", "counter");
    assert_eq!(
        upgraded["status"]["restoredFrom"],
        upgraded["status"]["lastSavepoint"]["path"]
    );
    assert_eq!(
        (
            status(&upgraded, "jobStatus"),
            &upgraded["status"]["parallelism"]
        ),
        ("RUNNING", &json!(2))
    );
    space.output("counter").assert_grows_exactly_once();
    assert_eq!(
        flink.live_jobs(&space, "counter"),
        [status(&upgraded, "jobId")]
    );

    space.ok(&["delete", "flinkjob", "counter", "--timeout=3m"]);
    assert_eq!(flink.live_jobs(&space, "counter"), [""; 0]);
    space.output("counter").assert_exactly_once();
}

#[test]
fn on_flink_1_20_a_job_runs_is_upgraded_with_its_count_and_is_deleted() {
    runs_upgrades_and_goes(FlinkVersion::V1_20);
}

#[test]
fn on_flink_2_3_a_job_runs_is_upgraded_with_its_count_and_is_deleted() {
    runs_upgrades_and_goes(FlinkVersion::V2_3);
}

#[test]
fn a_second_apply_changes_nothing_and_checkpoints_cost_no_write() {
    let space = BED.space("again");
    for (name, flags) in [("client", &[][..]), ("server", &["--server-side"])] {
        let manifest = space.job(name).to_string();
        space.try_apply(&manifest, flags).expect_success();
        let first = space.wait_ready("flinkjob", name);
        let defaults =
            ["parallelism", "state", "upgradeMode"].map(|field| first["spec"][field].clone());
        assert_eq!(defaults, [json!(1), json!("Running"), json!("Savepoint")]);
        space.try_apply(&manifest, flags).expect_success();
        assert_eq!(space.get("flinkjob", name), first);
    }
    let settled = space.list("flinkjob");
    // Longer than the period in which the controller reads a job's checkpoints.
    holds_for(Duration::from_secs(12), "nothing is written", || {
        let now = space.list("flinkjob");
        (now == settled).then_some(()).ok_or(format!("{now:?}"))
    });
}

#[test]
fn the_controllers_writes_take_no_field_from_server_side_apply() {
    let space = BED.space("ownership");
    let mut job = space.job("job");
    job["metadata"]["labels"] = json!({"team": "a"});
    job["spec"]["recovery"] = json!({"maxAttempts": 2});
    space
        .try_apply(&job.to_string(), &["--server-side"])
        .expect_success();
    space.wait_ready("flinkjob", "job");
    space
        .try_apply(&space.job("job").to_string(), &["--server-side"])
        .expect_success();
    let job = space.get("flinkjob", "job");
    assert!(
        job["metadata"]["labels"].is_null() && job["spec"]["recovery"].is_null(),
        "{job}"
    );
}

#[test]
fn a_job_applied_before_its_cluster_waits_for_it() {
    let space = Space::new(BED.plane.namespace("order"), &BED.files);
    let applied = space.try_apply(&space.job("job").to_string(), &[]);
    assert!(
        applied.succeeded() && applied.stderr.contains("[reference-missing]"),
        "{applied}"
    );
    let waiting = space.wait_reason("flinkjob", "job", "ClusterNotFound");
    assert_eq!(status(&waiting, "lifeCycleStatus"), "Pending");
    assert_eq!(condition(&waiting, "Reconciling")["status"], "True");
    space.apply_json(&space.cluster("flink", BED.flink.url()));
    assert_runs_once(&space, &space.wait_ready("flinkjob", "job"));
}

#[test]
fn an_unreachable_job_manager_shows_on_its_jobs_and_clears_by_itself() {
    let (proxy, space) = proxied("unreachable");
    let job = space.start(&space.job("job"));
    proxy.inject("/", Fault::Answer(502));
    let unhealthy = space.wait_state("job", "UnhealthyJobManager");
    assert!(status(&unhealthy, "error").contains("502"), "{unhealthy}");
    space.wait_reason("flinkcluster", "flink", "JobManagerUnreachable");
    proxy.heal();
    space.wait_ready("flinkjob", "job");
    space.wait_ready("flinkcluster", "flink");
    assert_runs_once(&space, &job);
}

#[test]
fn jobs_of_one_cluster_share_its_poll_and_its_jar() {
    let (proxy, space) = proxied("shared");
    let names = ["a", "b", "c"];
    space.apply_json(
        &json!({"apiVersion": "v1", "kind": "List", "items": names.map(|name| space.job(name))}),
    );
    names
        .iter()
        .for_each(|name| drop(space.wait_ready("flinkjob", name)));
    let stored = space.list("flinkjob").remove(0);
    let digest = stored["status"]["ledger"]["release"]["digest"].as_str();
    assert_eq!(
        (proxy.uploads(digest.unwrap()), proxy.calls("/run")),
        (1, 3)
    );
    assert_eq!(proxy.calls("/status"), 0);
}

#[test]
fn an_invalid_spec_that_got_past_admission_is_reported_and_the_last_good_one_is_kept() {
    let space = BED.space("invalid");
    let job = space.start(&space.job("job"));
    let patch = r#"{"spec": {"parallelism": 0, "upgradeMode": "stateful"}}"#;
    let command = ["patch", "flinkjob", "job", "--type=merge", "-p", patch];
    space.ok(&[&command[..], &weir_tests::PAST_ADMISSION].concat());
    let invalid = space.wait_state("job", "Invalid");
    assert!(
        ["spec.parallelism", "spec.upgradeMode"]
            .iter()
            .all(|path| status(&invalid, "error").contains(path))
    );
    assert!(crate::is_stalled(&invalid));

    BED.flink.cancel(status(&job, "jobId"));
    let recovered = space.wait_until("flinkjob", "job", "to be recovered", |now| {
        status(now, "jobId") != status(&job, "jobId") && status(now, "jobStatus") == "RUNNING"
    });
    assert_eq!(status(&recovered, "lifeCycleStatus"), "Invalid");
    assert_runs_once(&space, &recovered);
}

#[test]
fn an_unreadable_object_a_hanging_cluster_and_a_crawling_download_hold_up_no_other_job() {
    let (proxy, stuck) = proxied("stuck");
    proxy.inject("/", Fault::Hang);
    stuck.apply_json(&stuck.cluster("working", BED.flink.url()));
    let mut items = Vec::new();
    // More of each than there are workers.
    for index in 0..20 {
        let mut crawling = stuck.job(&format!("crawling-{index}"));
        crawling["spec"]["clusterName"] = "working".into();
        crawling["spec"]["jarUri"] = BED.files.crawl(&format!("crawl-{index}.jar")).into();
        items.extend([crawling, stuck.job(&format!("hanging-{index}"))]);
    }
    stuck.apply_json(&json!({"apiVersion": "v1", "kind": "List", "items": items}));
    let deep = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    let unreadable = stuck.job("deep").to_string().replace(r#""1s""#, &deep);
    stuck
        .try_apply(&unreadable, &weir_tests::PAST_ADMISSION)
        .expect_success();

    let space = BED.space("unaffected");
    assert_runs_once(&space, &space.start(&space.job("job")));
    stuck.ok(&[
        "wait",
        "--for=jsonpath={.status.lifeCycleStatus}=Invalid",
        "flinkjob/deep",
        "--timeout=3m",
    ]);
    stuck.wait_reason("flinkjob", "crawling-19", "Preparing");
    stuck.wait_state("hanging-19", "UnhealthyJobManager");
    stuck.ok(&["delete", "flinkjobs", "--all", "--timeout=3m"]);
}

#[test]
fn a_status_from_a_later_release_is_left_alone() {
    let space = BED.space("later");
    let job = space.start(&space.job("job"));
    space.set_ledger_format("job", "V99");
    let stalled = space.wait_reason("flinkjob", "job", "StatusUnreadable");
    assert_eq!(
        stalled["status"]["ledger"]["run"],
        job["status"]["ledger"]["run"]
    );
    space.set_ledger_format("job", "V1");
    space.wait_ready("flinkjob", "job");
    assert_runs_once(&space, &job);
}
