//! Fetching, checking and clearing jars.

use serde_json::json;
use weir_tests::{Fault, Proxy, eventually, run, status, tools};

use crate::{ARTIFACT_DIR, BED, CACHE_DIR, assert_runs_once, is_stalled, proxied};

fn digest_of_faulty_jar() -> String {
    let sum = run(
        std::process::Command::new("sha256sum").arg(tools::faulty_jar()),
        "",
    )
    .expect_success();
    sum[..64].to_owned()
}

#[test]
fn a_bad_jar_gives_a_one_line_cause_and_the_old_job_is_never_stopped() {
    let space = BED.space("bad-jar");
    let mut good = space.job("job");
    good["spec"]["jarSha256"] = digest_of_faulty_jar().into();
    let running = space.start(&good);
    let cases = [
        (
            "JarNotFound",
            "answers 404 Not Found",
            json!({"jarUri": BED.files.url("absent.jar")}),
        ),
        (
            "JarInvalid",
            "is not a zip file",
            json!({"jarUri": BED.files.set("page.jar", "<html>"), "jarSha256": null}),
        ),
        (
            "DigestMismatch",
            "but jarSha256 is 000",
            json!({"jarUri": good["spec"]["jarUri"], "jarSha256": "0".repeat(64)}),
        ),
        // The old digest must not bring the old jar out of the cache.
        (
            "DigestMismatch",
            "counter.jar has the digest",
            json!({"jarUri": BED.files.url("counter.jar"), "jarSha256": good["spec"]["jarSha256"]}),
        ),
        (
            "EntryClassNotFound",
            "did you mean dev.weir.example.CounterJob?",
            json!({"jarSha256": null, "entryClass": "dev.weir.example.CounterJb"}),
        ),
        (
            "JarTooLarge",
            "--max-artifact-size",
            json!({"jarUri": BED.files.set("large.jar", vec![0; 2 << 20])}),
        ),
        (
            "DownloadFailed",
            "not below one of the controller's --storage-prefix",
            json!({"jarUri": "s3://jars/job.jar"}),
        ),
        (
            "JarInvalid",
            "page.zip is not a zip file",
            json!({"jarUri": null, "entryClass": null, "python": {"module": "job", "files": [BED.files.set("page.zip", "<html>")]}}),
        ),
        (
            "JarTooLarge",
            "in all",
            json!({"python": {"files": (["a.py", "b.py"].map(|name| BED.files.set(name, vec![b'#'; 600 << 10])))}}),
        ),
    ];
    for (reason, cause, edit) in cases {
        space.edit("job", edit);
        let job = space.wait_reason("flinkjob", "job", reason);
        let error = status(&job, "error");
        assert!(
            error.contains(cause) && !error.contains('\n') && is_stalled(&job),
            "{error}"
        );
        space.wait_event("job", error);
        let description = space.ok(&["describe", "flinkjob", "job"]);
        assert!(
            description
                .lines()
                .any(|line| line.trim().starts_with("Error:") && line.ends_with(error))
        );
        assert!(
            description
                .lines()
                .any(|line| line.contains("Warning") && line.ends_with(error))
        );
    }
    assert_runs_once(&space, &running);
    assert_eq!(BED.flink.jobs_of(&space, "job").len(), 1);
}

#[test]
fn a_missing_jar_is_retried_with_a_count_until_it_is_there() {
    let space = BED.space("late-jar");
    let mut job = space.job("job");
    job["spec"]["jarUri"] = BED.files.url("late.jar").into();
    space.apply_json(&job);
    space.wait_until("flinkjob", "job", "to count attempts", |job| {
        job["status"]["attempts"].as_i64() >= Some(2)
    });
    BED.files.set_file("late.jar", &tools::faulty_jar());
    let job = space.wait_ready("flinkjob", "job");
    assert!(job["status"]["attempts"].is_null() && job["status"]["error"].is_null());
}

#[test]
fn a_jar_with_a_digest_is_downloaded_once() {
    let space = BED.space("cached");
    let mut job = space.job("job");
    job["spec"]["jarUri"] = BED
        .files
        .set_file("pinned.jar", &tools::faulty_jar())
        .into();
    job["spec"]["jarSha256"] = digest_of_faulty_jar().to_uppercase().into();
    let first = space.start(&job);
    space.edit("job", json!({"parallelism": 2}));
    space.wait_restarted(&first);
    assert_eq!(BED.files.requests("pinned.jar"), 1);
}

#[test]
fn a_file_is_read_only_below_the_artifact_dir() {
    let space = BED.space("file");
    std::fs::copy(tools::faulty_jar(), ARTIFACT_DIR.join("job.jar")).unwrap();
    let outside = space.folder.join("outside.jar");
    std::fs::copy(tools::faulty_jar(), &outside).unwrap();
    std::os::unix::fs::symlink(&outside, ARTIFACT_DIR.join("link.jar")).unwrap();
    let mut job = space.job("job");
    for path in [outside, ARTIFACT_DIR.join("link.jar")] {
        job["spec"]["jarUri"] = format!("file://{}", path.display()).into();
        space.apply_json(&job);
        let refused = space.wait_reason("flinkjob", "job", "DownloadFailed");
        assert!(status(&refused, "error").contains("not below the controller's --artifact-dir"));
    }
    job["spec"]["jarUri"] = format!("file://{}/job.jar", ARTIFACT_DIR.display()).into();
    space.start(&job);
}

#[test]
fn download_credentials_do_not_follow_a_redirect_to_another_server() {
    let space = BED.space("redirect");
    let files = BED.files.url("").trim_end_matches('/').to_owned();
    let (repository, mirror) = (Proxy::to(&files), Proxy::to(&files));
    repository.demand("Bearer hunter2");
    repository.inject(
        "/faulty.jar",
        Fault::RedirectTo(format!("{}/faulty.jar", mirror.url())),
    );
    let mut job = space.job("job");
    job["spec"]["jarUri"] = format!("{}/faulty.jar", repository.url()).into();
    space.apply_json(&job);
    let refused = space.wait_reason("flinkjob", "job", "DownloadFailed");
    assert!(status(&refused, "error").contains("check artifactSecretName"));

    space.secret("repository", json!({"token": "hunter2"}));
    space.edit("job", json!({"artifactSecretName": "repository"}));
    space.wait_ready("flinkjob", "job");
    assert!(mirror.calls("/faulty.jar") > 0 && !mirror.saw_credentials());
}

#[test]
fn a_plan_check_finds_a_main_that_throws_before_the_old_job_is_stopped() {
    let space = BED.space("plan");
    let mut job = space.job("job");
    job["spec"]["rollout"] = json!({"preflight": "Plan"});
    let running = space.start(&job);
    space.set_args("job", &["--main-throws", "before"]);
    let refused = space.wait_reason("flinkjob", "job", "PlanFailed");
    assert_eq!(
        status(&refused, "error"),
        "java.lang.IllegalStateException: main() was told to throw"
    );
    assert_runs_once(&space, &running);
}

#[test]
fn a_jar_that_someone_deleted_from_flink_is_uploaded_again_and_is_cleared_when_its_job_goes() {
    let (proxy, space) = proxied("jars");
    // A zip may have anything in front of it, which gives this test a digest of its own.
    let bytes = [
        b"jars".to_vec(),
        std::fs::read(tools::faulty_jar()).unwrap(),
    ]
    .concat();
    let mut job = space.job("job");
    job["spec"]["jarUri"] = BED.files.set("own.jar", bytes).into();
    let first = space.start(&job);
    let digest = first["status"]["ledger"]["release"]["digest"]
        .as_str()
        .unwrap();
    let uploaded = || {
        let jars = BED.flink.get("/jars")["files"].as_array().unwrap().clone();
        let ids = jars
            .iter()
            .map(|jar| jar["id"].as_str().unwrap().to_owned());
        ids.filter(|id| id.contains(digest)).collect::<Vec<_>>()
    };
    BED.flink
        .call(
            weir_tests::http::Method::DELETE,
            &format!("/jars/{}", uploaded()[0]),
            None,
        )
        .unwrap();
    space.edit("job", json!({"parallelism": 2}));
    let second = space.wait_restarted(&first);
    assert_runs_once(&space, &second);
    assert_eq!((proxy.uploads(digest), uploaded().len()), (2, 1));

    let cached = CACHE_DIR
        .join(space.namespace())
        .join(format!("{digest}.jar"));
    assert!(cached.exists());
    space.delete("flinkjob", "job");
    eventually("both copies to go", || {
        (uploaded().is_empty() && !cached.exists())
            .then_some(())
            .ok_or_else(String::new)
    });
}
