//! `v1.json` holds what the first release rendered for each of these cases. It must never change.

use serde_json::{Value, json};
use weir_planner::{Identity, Launch, Release, Start};
use weir_spec::{FlinkClusterSpec, Placement, ResolvedCluster};

use super::super::application::Duty;
use super::super::components::{self, Stand};
use super::super::launch::Application;
use super::super::{Blueprint, Rollout};
use crate::kubernetes::Key;

fn objects(spec: &FlinkClusterSpec, duty: impl FnOnce(&Blueprint<'_>) -> Duty) -> Value {
    let blueprint = Blueprint {
        key: &Key::new("shop", "orders"),
        uid: "cluster-uid",
        anchor: Some("anchor-uid"),
        spec,
        resolved: ResolvedCluster::new(spec).unwrap(),
        revision: weir_planner::revision(spec),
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

fn session(spec: Value) -> Value {
    objects(&serde_json::from_value(spec).unwrap(), |_| Duty::Serve)
}

/// With no `start`, the cluster is between two runs.
fn application(mut spec: Value, start: Option<Start<'_>>) -> Value {
    spec["executionMode"] = "Application".into();
    let release: Release = serde_json::from_value(json!({
        "spec": spec, "digest": "ab".repeat(32), "endpoint": {"url": "http://orders-rest.shop.svc:8081"},
        "dirs": {"checkpoints": "s3://state/shop/orders/checkpoints"},
        "suppliesInterval": true, "beganStateful": true, "proved": true,
    }))
    .unwrap();
    let Placement::Dedicated(own) = &release.spec.placement else {
        panic!("an application has its own cluster")
    };
    objects(own, |blueprint| {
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

fn cases() -> Value {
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

#[test]
fn the_objects_of_version_1_never_change() {
    let golden: Value = serde_json::from_str(include_str!("v1.json")).unwrap();
    let rendered = cases();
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
fn a_cluster_without_a_version_has_the_first_and_one_with_a_later_is_refused() {
    let of = |status| super::Renderer::of(&serde_json::from_value(status).unwrap());
    assert_eq!(of(json!({})), Ok(super::Renderer::V1));
    assert!(
        of(json!({"rendererVersion": 99}))
            .unwrap_err()
            .contains("version 99")
    );
}
