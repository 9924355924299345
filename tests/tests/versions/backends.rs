//! State backends, each on the newest Flink and on an older one.

use serde_json::{Value, json};
use weir_tests::lifecycle::{Backend, live_through};
use weir_tests::{FlinkOptions, FlinkVersion, eventually, scratch, status};

use crate::{recover, start};

fn runs_with(backend: Backend, version: FlinkVersion) {
    let mut options = FlinkOptions::from(version);
    // Flink's default keeps the changelog in memory, so one version gets what production would have.
    if matches!(backend, Backend::Changelog) && version == FlinkVersion::V2_3 {
        let folder = format!("file://{}", scratch("changelog").display());
        options = (options.set("state.changelog.storage", "filesystem"))
            .set("state.changelog.dstl.dfs.base-path", &folder);
    }
    let (flink, space) = start(options);
    let mut job = space.job("job");
    backend.configure(&mut job);
    live_through(&space, &job, |job| {
        backend.assert_in_effect(&flink.get(&format!(
            "/jobs/{}/checkpoints/config",
            status(job, "jobId")
        )));
        eventually("every record to name a savepoint that exists", || {
            let is_gone = |record: &Value| {
                let path = record["spec"]["record"]["path"].as_str().unwrap();
                !std::path::Path::new(&path["file:".len()..])
                    .join("_metadata")
                    .exists()
            };
            let gone = space.list("flinksavepoint").into_iter().find(is_gone);
            gone.map_or(Ok(()), |record| Err(record.to_string()))
        });
        recover(&flink, &space, job);
    });
}

macro_rules! backends {
    ($($name:ident: $backend:ident on $version:ident,)+) => {
        $(
            #[test]
            fn $name() {
                runs_with(Backend::$backend, FlinkVersion::$version);
            }
        )+
    };
}

backends! {
    incremental_rocksdb_on_1_20: IncrementalRocksDb on V1_20,
    incremental_rocksdb_on_2_3: IncrementalRocksDb on V2_3,
    forst_on_2_0: ForSt on V2_0,
    forst_on_2_3: ForSt on V2_3,
    the_changelog_on_1_20: Changelog on V1_20,
    the_changelog_on_2_3: Changelog on V2_3,
    unaligned_checkpoints_on_1_20: Unaligned on V1_20,
    unaligned_checkpoints_on_2_3: Unaligned on V2_3,
}

#[test]
fn a_backend_that_only_an_external_cluster_names_is_respected() {
    let options = FlinkOptions::default().set("state.backend.type", "forst");
    let (flink, space) = start(options.set("state.changelog.enabled", "true"));
    space.apply_json(&space.job("job"));
    let refused = space.wait_reason("flinkjob", "job", "ClusterUnusable");
    assert!(
        status(&refused, "error").contains("claim-mode: CLAIM"),
        "{refused}"
    );

    space.edit(
        "job",
        json!({"flinkConfiguration": {"state.changelog.enabled": false}}),
    );
    let first = space.wait_ready("flinkjob", "job");
    space.edit("job", json!({"restartNonce": 1}));
    let second = space.wait_restarted(&first);
    assert!(status(&second, "restoredFrom").contains("/savepoint-"));
    Backend::ForSt.assert_in_effect(&flink.get(&format!(
        "/jobs/{}/checkpoints/config",
        status(&second, "jobId")
    )));
    space.output("job").assert_grows_exactly_once();
    space.ok(&["delete", "flinkjob", "job", "--timeout=3m"]);
}
