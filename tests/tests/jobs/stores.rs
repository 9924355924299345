//! Jars and state on a real S3 server.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};
use weir_tests::{S3Server, Space, free_port, status, tools};

use crate::{BED, CACHE_DIR, OWN_S3_PORT, assert_runs_once, is_stalled};

/// A zip may have anything in front of it, which gives each version a digest of its own.
fn jar(version: &str) -> Vec<u8> {
    [version.into(), std::fs::read(tools::faulty_jar()).unwrap()].concat()
}

fn keys(server: &S3Server, (id, key): (&str, &str)) -> Value {
    json!({"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": key, "AWS_ENDPOINT_URL": server.url()})
}

fn digest(job: &Value) -> &str {
    job["status"]["ledger"]["release"]["digest"]
        .as_str()
        .unwrap()
}

/// Waits until the job's present spec has failed for this reason, with `cause` in its error.
#[track_caller]
pub fn wait_refused(space: &Space, reason: &str, cause: &str) {
    let job = space.wait_reason("flinkjob", "job", reason);
    let error = status(&job, "error");
    assert!(error.contains(cause) && is_stalled(&job), "{error}");
    space.wait_event("job", error);
}

#[track_caller]
pub fn assert_never_shown(space: &Space, values: &[&str]) {
    let job = space.get("flinkjob", "job").to_string();
    let shown = [job, space.events("job").join("\n"), BED.controller.log()].concat();
    for value in values {
        assert!(!shown.contains(value), "{value} is shown");
    }
}

#[test]
fn a_jar_from_s3_runs_survives_bad_edits_and_upgrades_with_its_state() {
    let (space, server) = (BED.space("s3"), S3Server::start(free_port()));
    let uri = server.put("team", "orders/job+1.jar", jar("first"));
    space.secret("reader", keys(&server, S3Server::READER));
    let mut job = space.job("job");
    job["spec"]["jarUri"] = uri.clone().into();
    job["spec"]["artifactSecretName"] = "reader".into();
    let first = space.start(&job);
    // A download would put a new file in its place.
    let cached = (CACHE_DIR.join(space.namespace())).join(format!("{}.jar", digest(&first)));
    let downloaded = std::fs::File::open(&cached).unwrap();

    space.secret("wrong", keys(&server, (S3Server::READER.0, "hunter2-key")));
    let mend = "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the Secret";
    for (secret, uri, reason, cause) in [
        (
            "wrong",
            server.put("team", "other.jar", jar("other")),
            "DownloadFailed",
            &*format!("403 Forbidden (SignatureDoesNotMatch){mend}"),
        ),
        (
            "reader",
            "s3://team/absent.jar".into(),
            "JarNotFound",
            "404 Not Found (NoSuchKey)",
        ),
        (
            "reader",
            server.put("private", "job.jar", jar("private")),
            "DownloadFailed",
            "403 Forbidden (AccessDenied)",
        ),
        (
            "reader",
            server.put("team", "large.jar", vec![0; 2 << 20]),
            "JarTooLarge",
            "--max-artifact-size",
        ),
    ] {
        space.edit("job", json!({"jarUri": uri, "artifactSecretName": secret}));
        wait_refused(&space, reason, cause);
    }
    assert_runs_once(&space, &first);
    assert_eq!(BED.flink.jobs_of(&space, "job").len(), 1);

    space.edit(
        "job",
        json!({"jarUri": uri, "entryClass": "dev.weir.Absent"}),
    );
    wait_refused(&space, "EntryClassNotFound", "dev.weir.Absent");
    assert_eq!(
        cached.metadata().unwrap().ino(),
        downloaded.metadata().unwrap().ino()
    );

    server.put("team", "orders/job+1.jar", jar("second"));
    space.edit("job", json!({"entryClass": null, "restartNonce": 1}));
    let second = space.wait_restarted(&first);
    assert_ne!(digest(&second), digest(&first));
    assert!(status(&second, "restoredFrom").contains("/savepoint-"));
    assert_runs_once(&space, &second);
    let (id, key) = S3Server::READER;
    assert_never_shown(&space, &[id, key, "hunter2-key", server.url()]);
}

#[test]
fn the_controllers_own_identity_serves_only_below_a_prefix_and_without_a_secret() {
    let (space, server) = (BED.space("own-s3"), S3Server::start(*OWN_S3_PORT));
    let mut job = space.job("job");
    job["spec"]["jarUri"] = server.put("shared", "flink-old/job.jar", jar("own")).into();
    space.apply_json(&job);
    wait_refused(
        &space,
        "DownloadFailed",
        "not below one of the controller's --storage-prefix",
    );
    space.edit("job", json!({"jarUri": "s3://shared/flink/absent.jar"}));
    wait_refused(&space, "JarNotFound", "there is no such object");

    // The controller could read this jar, and must not do so in a Secret's stead.
    let uri = server.put("shared", "flink/job.jar", jar("own"));
    space.secret("keyless", json!({"AWS_ENDPOINT_URL": server.url()}));
    space.edit(
        "job",
        json!({"jarUri": uri, "artifactSecretName": "keyless"}),
    );
    wait_refused(
        &space,
        "SecretUnusable",
        "lacks AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    );
    space.secret("reader", keys(&server, S3Server::READER));
    space.edit("job", json!({"artifactSecretName": "reader"}));
    wait_refused(&space, "DownloadFailed", "403 Forbidden (AccessDenied)");
    space.edit("job", json!({"artifactSecretName": null}));
    assert_runs_once(&space, &space.wait_ready("flinkjob", "job"));

    // The controller could list this, but state is Flink's business, and this Flink has no S3 plugin.
    let restore = json!({"path": "s3://shared/flink/savepoint-1", "nonce": 1});
    space.edit("job", json!({"restore": restore}));
    let held = space.wait_reason("flinkjob", "job", "StorageUnavailable");
    assert!(status(&held, "error").contains("flink-s3-fs-"), "{held}");
}
