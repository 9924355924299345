//! The components of a cluster: what each depends on, its objects, and how its state is told.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::application::Duty;
use super::parts::{Kind, Part};
use super::workloads::{self, Role};
use super::{
    Blueprint, CLUSTER_LABEL, JOB_MANAGER, Rollout, TASK_MANAGERS, configuration, pods, probe,
};
use crate::flink::replies::Capacity;

const CONFIGURATION: &str = "ConfigurationReady";
const ACCESS: &str = "AccessReady";
const SERVICES: &str = "ServicesReady";
const NETWORK_POLICY: &str = "NetworkPolicyReady";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    Ready,
    Pending(String),
    /// It needs a person.
    Blocked(String),
    Updating(String),
}

impl State {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Ready => "Ready",
            Self::Pending(_) => "Pending",
            Self::Blocked(_) => "Blocked",
            Self::Updating(_) => "Updating",
        }
    }

    pub fn into_message(self) -> String {
        match self {
            Self::Ready => String::new(),
            Self::Pending(message) | Self::Blocked(message) | Self::Updating(message) => message,
        }
    }
}

pub(super) struct Component {
    pub condition: &'static str,
    pub depends_on: Vec<&'static str>,
    pub objects: Vec<(Kind, Value)>,
    /// Objects that it will need later, which the API server must be willing to store.
    pub upcoming: Vec<(Kind, Value)>,
    /// Set if it has pods, with their number.
    workload: Option<(Role, u32)>,
}

/// Where a cluster stands in one pass.
pub(super) struct Stand<'a> {
    pub blueprint: &'a Blueprint<'a>,
    pub rollout: Rollout,
    pub duty: Duty,
    pub parts: &'a [Arc<Part>],
    /// What the JobManager says, if there is one that answers.
    pub capacity: Option<Capacity>,
}

impl Stand<'_> {
    /// The TaskManagers that an application has for its job, before a JobManager can count them.
    pub fn waiting_task_managers(&self) -> Option<i64> {
        let is_vetted = match self.duty {
            Duty::Serve => false,
            Duty::Idle => pods::has_passed_probe(self.blueprint, self.parts),
            Duty::Clear | Duty::Run(_) | Duty::Hold => true,
        };
        let is_waiting = |part: &&Arc<Part>| {
            pods::role_of(part) == Some(Role::TaskManager) && pods::is_ready(part)
        };
        is_vetted.then(|| self.parts.iter().filter(is_waiting).map(|_| 1).sum())
    }

    fn probe_trouble(&self) -> Option<String> {
        let mut probes = self
            .parts
            .iter()
            .filter(|part| pods::is_probe(self.blueprint, part));
        probes.find_map(|part| match pods::rejection(part) {
            Some(reason) => Some(format!(
                "The pod {} was ended by its node: {reason}",
                part.key.name
            )),
            None => pods::trouble(part),
        })
    }
}

/// In an order in which each comes after what it depends on. TaskManagers start beside the JobManager.
pub(super) fn list(
    stand: &Stand<'_>,
    task_managers: u32,
    controller_namespace: &str,
) -> Vec<Component> {
    let Stand {
        blueprint,
        rollout,
        parts,
        duty,
        ..
    } = stand;
    let plain = |condition, depends_on: &[_], objects| Component {
        condition,
        depends_on: depends_on.to_vec(),
        objects,
        upcoming: Vec::new(),
        workload: None,
    };
    let mut components = vec![
        plain(
            CONFIGURATION,
            &[],
            vec![configuration::config_map(blueprint)],
        ),
        plain(ACCESS, &[], access(blueprint, parts)),
        plain(SERVICES, &[], services(blueprint)),
    ];
    components.extend(
        network_policy(blueprint, controller_namespace)
            .map(|policy| plain(NETWORK_POLICY, &[], vec![policy])),
    );
    let foundations: Vec<_> = components
        .iter()
        .map(|component| component.condition)
        .collect();
    let job_managers = blueprint.resolved.job_manager.replicas.unwrap_or(1);
    for (condition, role, replicas) in [
        (JOB_MANAGER, Role::JobManager, job_managers),
        (TASK_MANAGERS, Role::TaskManager, task_managers),
    ] {
        let mut upcoming = Vec::new();
        let objects = match rollout {
            Rollout::Settled if role == Role::JobManager => duty.objects(blueprint, replicas),
            Rollout::Settled => vec![workloads::deployment(blueprint, role, replicas)],
            // No new pod may meet an old one.
            Rollout::Replacing => vec![workloads::deployment(blueprint, role, 0)],
            Rollout::CheckingImage | Rollout::Draining(_) if role == Role::JobManager => {
                if !parts.iter().any(|part| pods::is_probe(blueprint, part)) {
                    upcoming.extend(
                        [Role::JobManager, Role::TaskManager]
                            .map(|role| workloads::deployment(blueprint, role, 0)),
                    );
                }
                vec![probe::pod(blueprint)]
            }
            Rollout::Held(_) | Rollout::CheckingImage | Rollout::Draining(_) => Vec::new(),
        };
        components.push(Component {
            upcoming,
            workload: Some((role, replicas)),
            ..plain(condition, &foundations, objects)
        });
    }
    components.extend(
        ingress(blueprint).map(|ingress| plain("IngressReady", &[SERVICES], vec![ingress])),
    );
    components
}

impl Component {
    /// Its state once its objects are stored.
    pub fn observe(&self, stand: &Stand<'_>) -> State {
        let (parts, capacity) = (stand.parts, stand.capacity.as_ref());
        let Some((role, replicas)) = self.workload else {
            return State::Ready;
        };
        match stand.rollout {
            Rollout::Settled if role == Role::JobManager && matches!(stand.duty, Duty::Idle) => {
                return match (stand.waiting_task_managers(), stand.probe_trouble()) {
                    (Some(_), _) => State::Ready,
                    (None, Some(trouble)) => State::Blocked(trouble),
                    (None, None) => State::Pending("Pulling the JobManager's images".into()),
                };
            }
            Rollout::Settled => {}
            Rollout::CheckingImage => {
                return stand.probe_trouble().map_or_else(
                    || State::Updating("Pulling the new image, while the old pods run on".into()),
                    State::Blocked,
                );
            }
            Rollout::Held(_) => return State::Pending("The old pods run on".into()),
            Rollout::Draining(_) => return State::Updating("Waiting for the jobs to stop".into()),
            Rollout::Replacing => return State::Updating("Waiting for the old pods to go".into()),
        }
        let own = || {
            parts
                .iter()
                .filter(|part| pods::role_of(part) == Some(role) && !part.is_ending())
        };
        let ready = own().filter(|part| pods::is_ready(part)).count();
        let wait = match (role, capacity) {
            (Role::JobManager, None) => Some("Waiting for the JobManager to answer".to_owned()),
            (Role::JobManager, Some(_)) => (ready < replicas as usize)
                .then(|| "Waiting for the standby JobManagers".to_owned()),
            (Role::TaskManager, _) => {
                let registered = capacity
                    .map(|capacity| capacity.taskmanagers)
                    .or_else(|| stand.waiting_task_managers())
                    .unwrap_or(0);
                (registered < replicas.into())
                    .then(|| format!("{registered} of {replicas} TaskManagers have registered"))
            }
        };
        match (own().find_map(|part| pods::trouble(part)), wait) {
            (Some(trouble), _) => State::Blocked(trouble),
            (None, Some(wait)) => State::Pending(wait),
            (None, None) => State::Ready,
        }
    }
}

pub(super) fn service_account(blueprint: &Blueprint<'_>) -> String {
    blueprint
        .spec
        .service_account_name
        .clone()
        .unwrap_or_else(|| blueprint.name("flink"))
}

fn access(blueprint: &Blueprint<'_>, parts: &[Arc<Part>]) -> Vec<(Kind, Value)> {
    let (mut objects, has_ha) = (Vec::new(), blueprint.resolved.has_kubernetes_ha());
    if blueprint.spec.service_account_name.is_none() {
        objects.push(blueprint.object(
            Kind::ServiceAccount,
            "flink",
            json!({"automountServiceAccountToken": has_ha}),
        ));
    }
    if has_ha {
        let verbs = [
            "get", "list", "watch", "create", "update", "patch", "delete",
        ];
        let rules =
            json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]});
        // A template may name an account of its own, and old pods need theirs until they have gone.
        let of_role = |role| {
            workloads::template(blueprint, role)["spec"]["serviceAccountName"]
                .as_str()
                .map(str::to_owned)
        };
        let is_old = |part: &&Arc<Part>| {
            pods::role_of(part).is_some() && pods::revision_of(part) != Some(&blueprint.revision)
        };
        let accounts: BTreeSet<_> = (parts
            .iter()
            .filter(is_old)
            .map(|part| part.service_account.clone()))
        .chain([Role::JobManager, Role::TaskManager].map(of_role))
        .flatten()
        .collect();
        let subject = |name| json!({"kind": "ServiceAccount", "name": name, "namespace": blueprint.key.namespace});
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": blueprint.name("ha")},
            "subjects": Vec::from_iter(accounts.iter().map(subject)),
        });
        objects.extend([
            blueprint.object(Kind::Role, "ha", rules),
            blueprint.object(Kind::RoleBinding, "ha", binding),
        ]);
    }
    objects
}

fn services(blueprint: &Blueprint<'_>) -> Vec<(Kind, Value)> {
    let selector = Role::JobManager.selector(blueprint);
    let port = |name: &str, port: u16| json!({"name": name, "port": port, "targetPort": port});
    let rpc = json!({"selector": selector, "publishNotReadyAddresses": true, "ports": [port("rpc", 6123), port("blob", 6124)]});
    // A jar is only on the JobManager that it was uploaded to, so a caller must stay with one.
    let rest =
        json!({"selector": selector, "sessionAffinity": "ClientIP", "ports": [port("rest", 8081)]});
    vec![
        blueprint.object(Kind::Service, "jobmanager", json!({"spec": rpc})),
        blueprint.object(Kind::Service, "rest", json!({"spec": rest})),
    ]
}

fn network_policy(blueprint: &Blueprint<'_>, controller_namespace: &str) -> Option<(Kind, Value)> {
    let asked = blueprint.spec.network_policy.as_ref()?;
    let own = json!({"matchLabels": {CLUSTER_LABEL: blueprint.key.name}});
    let controller = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": controller_namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "weir", "app.kubernetes.io/component": "controller"}},
    });
    let mut rules = vec![
        json!({"from": [{"podSelector": own}]}),
        json!({"from": [controller], "ports": [{"port": 8081}]}),
    ];
    rules.extend(asked.ingress.iter().map(|rule| json!(rule)));
    Some(blueprint.object(
        Kind::NetworkPolicy,
        "flink",
        json!({"spec": {"podSelector": own, "policyTypes": ["Ingress"], "ingress": rules}}),
    ))
}

fn ingress(blueprint: &Blueprint<'_>) -> Option<(Kind, Value)> {
    let asked = blueprint.spec.ingress.as_ref()?;
    let backend = json!({"service": {"name": blueprint.name("rest"), "port": {"number": 8081}}});
    let mut fields = json!({"spec": {"rules": [{"host": asked.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]}});
    let tls = asked
        .tls_secret_name
        .as_ref()
        .map(|secret| json!([{"hosts": [asked.host], "secretName": secret}]));
    let optional = json!({"metadata": {"annotations": asked.annotations}, "spec": {"ingressClassName": asked.class_name, "tls": tls}});
    super::merge::merge(&mut fields, &optional);
    Some(blueprint.object(Kind::Ingress, "ui", fields))
}
