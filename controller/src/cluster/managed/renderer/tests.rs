//! Each JSON file here holds what one version renders for these cases. None may ever change.

use std::sync::Arc;

use serde_json::{Value, json};
use weir_planner::{Identity, Launch, Release, Start};
use weir_spec::{FlinkClusterSpec, Placement, Renderer, ResolvedCluster};

use super::super::application::Duty;
use super::super::components::{self, Stand};
use super::super::launch::Application;
use super::super::parts::{Kind, Part};
use super::super::{Blueprint, Rollout};
use crate::kubernetes::Key;

fn objects(
    renderer: Renderer,
    spec: &FlinkClusterSpec,
    duty: impl FnOnce(&Blueprint<'_>) -> Duty,
) -> Value {
    let blueprint = Blueprint {
        key: &Key::new("shop", "orders"),
        uid: "cluster-uid",
        anchor: Some("anchor-uid"),
        spec,
        resolved: ResolvedCluster::new(spec).unwrap(),
        revision: weir_planner::revision(spec),
        renderer,
    };
    let stand = Stand {
        blueprint: &blueprint,
        rollout: Rollout::Settled,
        duty: duty(&blueprint),
        parts: &[],
        capacity: None,
    };
    let components = components::list(&stand, 2, "weir-system").into_iter();
    let manifests = components.flat_map(|component| component.objects);
    Value::from_iter(manifests.map(|(_, mut manifest)| {
        // The SQL runner may change: a pod reads it only as it starts.
        manifest.as_object_mut().unwrap().remove("binaryData");
        manifest
    }))
}

fn session(renderer: Renderer, spec: Value) -> Value {
    objects(renderer, &serde_json::from_value(spec).unwrap(), |_| {
        Duty::Serve
    })
}

/// With no `start`, the cluster is between two runs.
fn application(renderer: Renderer, mut spec: Value, start: Option<Start<'_>>) -> Value {
    spec["executionMode"] = "Application".into();
    spec["rendererVersion"] = renderer.version().into();
    let release: Release = serde_json::from_value(json!({
        "spec": spec, "digest": "ab".repeat(32), "endpoint": {"url": "http://orders-rest.shop.svc:8081"},
        "dirs": {"checkpoints": "s3://state/shop/orders/checkpoints"},
        "suppliesInterval": true, "beganStateful": true, "proved": true,
    }))
    .unwrap();
    let Placement::Dedicated(own) = &release.spec.placement else {
        panic!("an application has its own cluster")
    };
    objects(renderer, own, |blueprint| {
        let Some(start) = start else {
            return Duty::Idle;
        };
        let application = Application {
            blueprint,
            job: &Identity::new("shop", "orders", "job-uid"),
            launch: Launch {
                job: "12".repeat(16).try_into().unwrap(),
                release: &release,
                start,
                is_new: false,
            },
            artifact_url: Some(
                &"http://weir-controller.weir-system.svc:8082"
                    .parse()
                    .unwrap(),
            ),
        };
        Duty::Run(application.objects(1))
    })
}

fn cases(renderer: Renderer) -> Value {
    let session = |spec| session(renderer, spec);
    let application = |spec, start| application(renderer, spec, start);
    let secret = json!([{"key": "s3.secret-key", "secretKeyRef": {"name": "s3", "key": "secret"}}]);
    let cluster = json!({"image": "flink:2.3", "stateDir": "s3://state"});
    let local = json!({"cluster": {"image": "flink:1.18"}, "stateDir": "s3://state", "jarUri": "local:///job.jar"});
    json!({
        "session with HA": session(json!({
            "image": "flink:1.20", "stateDir": "s3://state", "jobManager": {"replicas": 2},
            "taskManager": {"memory": "2Gi", "cpu": 1, "slots": 2},
            "flinkConfiguration": {"heartbeat.timeout": "1min"}, "flinkConfigurationFrom": secret,
            "logConfiguration": {"log4j-console.properties": "rootLogger.level = WARN"},
            "ingress": {"host": "flink.example.com", "tlsSecretName": "tls"}, "networkPolicy": {},
        })),
        "session with templates": session(json!({
            "image": "flink:2.3", "imagePullPolicy": "Always", "serviceAccountName": "own",
            "podTemplate": {"spec": {"containers": [{"name": "sidecar", "image": "sidecar:1"}]}},
            "taskManager": {"podTemplate": {"spec": {"nodeSelector": {"disk": "ssd"}}}},
        })),
        "application between runs": application(local.clone(), None),
        "application from its image": application(local, Some(Start::Empty)),
        "application from a remote jar": application(
            json!({
                "cluster": cluster, "jarUri": "https://example.com/a.jar", "entryClass": "a.Main",
                "args": ["--rate", "5"], "flinkConfigurationFrom": secret,
            }),
            Some(Start::From("s3://state/savepoint-1")),
        ),
        "application in SQL": application(
            json!({"cluster": cluster, "sql": "INSERT INTO a SELECT * FROM b"}),
            Some(Start::Resume),
        ),
        "application in Python": application(
            json!({"cluster": cluster, "python": {"uri": "https://example.com/a.py"}}),
            Some(Start::Empty),
        ),
    })
}

fn assert_unchanged(renderer: Renderer, golden: &str) {
    let (golden, rendered) = (
        serde_json::from_str::<Value>(golden).unwrap(),
        cases(renderer),
    );
    for (case, objects) in golden.as_object().unwrap() {
        assert_eq!(
            format!("{:#}", rendered[case]),
            format!("{objects:#}"),
            "{case}"
        );
    }
    assert_eq!(rendered, golden);
}

#[test]
fn the_objects_of_version_1_never_change() {
    assert_unchanged(Renderer::V1, include_str!("v1.json"));
}

#[test]
fn the_objects_of_version_2_never_change() {
    assert_unchanged(Renderer::V2, include_str!("v2.json"));
}

#[test]
fn a_revision_keeps_its_version_and_a_later_version_is_refused() {
    let deployment = |labels: Value| {
        let object = serde_json::from_value(json!({"metadata": {"labels": labels}}));
        [Arc::new(Part::new(Kind::Deployment, object.unwrap()))]
    };
    let first = deployment(json!({"weir.dev/revision": "old"}));
    assert_eq!(super::of_revision("old", &first), Ok(Renderer::V1));
    assert_eq!(super::of_revision("new", &first), Ok(Renderer::NEWEST));

    let later = deployment(json!({"weir.dev/renderer": "99"}));
    let status = serde_json::from_value(json!({"rendererVersion": 99})).unwrap();
    for refusal in [
        super::check(&Default::default(), &later),
        super::check(&status, &first),
    ] {
        assert!(refusal.unwrap_err().contains("version 99"));
    }
}
