//! Applications on every Flink version and state backend that Weir admits.

use std::fs;

use weir_tests::lifecycle::{Backend, live_through};
use weir_tests::node::Node;
use weir_tests::{FlinkVersion, http, status, tools};

use crate::recovery::crash_with_ha;
use crate::{application, assert_nothing_is_left, rest_url};

fn runs_on(version: FlinkVersion, backend: Option<Backend>) {
    let node = Node::shared();
    let space = node.space("versions");
    let mut job = application(&node, &space, version);
    if version == FlinkVersion::V1_18 {
        let image = node
            .flink_image(version)
            .extend("weir.test/job:1.18", |root| {
                fs::copy(tools::faulty_jar(), root.join("job.jar")).unwrap();
            });
        job["spec"]["cluster"]["image"] = image.name.into();
        job["spec"]["jarUri"] = "local:///job.jar".into();
        job["spec"]["entryClass"] = "dev.weir.test.FaultyJob".into();
    }
    backend.inspect(|backend| backend.configure(&mut job));
    live_through(&space, &job, |job| {
        let url = rest_url(&node, &space, &space.list("flinkcluster")[0]);
        let config = format!("{url}/jobs/{}/checkpoints/config", status(job, "jobId"));
        backend.inspect(|it| it.assert_in_effect(&http::json(http::client().get(config)).unwrap()));
        crash_with_ha(&node, &space, job);
    });
    assert_nothing_is_left(&space);
}

macro_rules! applications {
    ($($name:ident: $version:ident with $backend:expr,)+) => {
        $(
            #[test]
            fn $name() {
                runs_on(FlinkVersion::$version, $backend);
            }
        )+
    };
}

// Admission refuses the changelog for an application.
applications! {
    an_application_lives_on_flink_1_18: V1_18 with None,
    an_application_lives_on_flink_1_19: V1_19 with None,
    an_application_lives_on_flink_1_20: V1_20 with None,
    an_application_lives_on_flink_2_0: V2_0 with None,
    an_application_lives_on_flink_2_1: V2_1 with None,
    an_application_lives_on_flink_2_2: V2_2 with None,
    an_application_lives_on_flink_2_3: V2_3 with None,
    an_application_lives_with_incremental_rocksdb: V2_3 with Some(Backend::IncrementalRocksDb),
    an_application_lives_with_forst: V2_3 with Some(Backend::ForSt),
    an_application_lives_with_unaligned_checkpoints: V2_3 with Some(Backend::Unaligned),
}
