//! A cluster that Weir runs: a list of components, each synced once those that it depends on are ready.

mod application;
mod components;
mod configuration;
mod helper_pod;
mod launch;
mod merge;
mod parts;
mod pods;
mod probe;
mod readiness;
mod renderer;
mod rollout;
mod sizing;
mod small_pod;
mod teardown;
mod workloads;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use weir_planner::{Endpoint, Standing};
use weir_spec::{FlinkClusterSpec, Renderer, ResolvedCluster};

pub(crate) use helper_pod::run_helper_pod;
pub(crate) use parts::{CLUSTER_LABEL, Parts};
pub(crate) use readiness::{is_gone, job_manager_pods, readiness};

use super::{Pass, Report};
use crate::context::now;
use crate::facts::Known;
use crate::flink::Flinks;
use crate::job::describe_errors;
use crate::kubernetes::{Cluster, Key, has_finalizer, set_finalizer};
use crate::work::{Outcome, Topic};
use application::Duty;
use components::{Component, Stand, State};
use parts::{Kind, OWNER_LABEL, Part};
use rollout::Rollout;

const JOB_MANAGER: &str = "JobManagerReady";
const TASK_MANAGERS: &str = "TaskManagersReady";
/// The reason of a cluster whose jobs must stop.
const DRAINING: &str = "Draining";
/// How often a cluster looks again at what is not watched.
const RECHECK: Duration = Duration::from_secs(15);

/// An empty ConfigMap that has no owner, and is a second owner of all the cluster's objects. A deletion in
/// the foreground would otherwise remove the pods before their jobs have stopped.
const ANCHOR: &str = "anchor";

/// All that the manifests of one cluster are made from.
struct Blueprint<'a> {
    key: &'a Key,
    uid: &'a str,
    /// The anchor's uid.
    anchor: Option<&'a str>,
    spec: &'a FlinkClusterSpec,
    resolved: ResolvedCluster,
    /// Changes when the pods must be replaced.
    revision: String,
    renderer: Renderer,
}

impl<'a> Blueprint<'a> {
    fn new(key: &'a Key, cluster: &'a Cluster, parts: &'a [Arc<Part>]) -> Result<Self, String> {
        let object = &cluster.object;
        let uid = object.metadata.uid.as_deref().unwrap_or_default();
        let is_anchor = |part: &&Arc<Part>| part.is_owned_by(uid) && is_anchor(key, part);
        Ok(Self {
            key,
            uid,
            anchor: parts.iter().find(is_anchor).and_then(|part| part.uid()),
            spec: &object.spec,
            resolved: ResolvedCluster::new(&object.spec).map_err(|error| error.to_string())?,
            revision: cluster.revision.clone(),
            renderer: renderer::of_revision(&cluster.revision, parts)?,
        })
    }

    fn name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.key.name)
    }

    /// The manifest of one of the cluster's objects. `fields` are those beside its metadata.
    fn object(&self, kind: Kind, suffix: &str, mut fields: Value) -> (Kind, Value) {
        let owner = json!({"apiVersion": "weir.dev/v1beta1", "kind": "FlinkCluster", "name": self.key.name, "uid": self.uid, "controller": true});
        let anchor = |uid| json!([owner, {"apiVersion": "v1", "kind": "ConfigMap", "name": self.name(ANCHOR), "uid": uid}]);
        let common = json!({
            "apiVersion": kind.resource().api_version,
            "kind": kind.resource().kind,
            "metadata": {
                "name": self.name(suffix),
                "namespace": self.key.namespace,
                "labels": {CLUSTER_LABEL: self.key.name, OWNER_LABEL: self.uid, "app.kubernetes.io/managed-by": "weir"},
                "ownerReferences": self.anchor.map(anchor),
            },
        });
        merge::merge(&mut fields, &common);
        (kind, fields)
    }
}

pub(super) fn endpoint(facts: &Known<'_>, cluster: &Cluster) -> Result<Endpoint, String> {
    let (object, key) = (&*cluster.object, Key::of(&cluster.object.metadata));
    // A job's own cluster was judged with its job, and a policy that came later stops no cluster.
    let is_new = cluster.job().is_none()
        && object
            .status
            .as_ref()
            .is_none_or(|status| status.url.is_none());
    match is_new
        .then(|| describe_errors(&weir_spec::verdict(object, None, None, facts)))
        .flatten()
    {
        Some(errors) => Err(errors),
        None => Ok(Endpoint::of_managed(&key.namespace, &key.name)),
    }
}

impl Pass<'_> {
    pub(super) async fn run_managed(&self) -> Outcome {
        let (object, key) = (&self.cluster.object, self.key);
        self.reader.follow(&Topic::Parts(&key.namespace, &key.name));
        self.reader
            .follow(&Topic::Tenants(&key.namespace, &key.name));
        let parts = self.context.parts.of(key);
        if object.metadata.deletion_timestamp.is_some() || object.spec.external.is_some() {
            return self.tear_down(&parts).await;
        }
        if let Err(cause) = renderer::check(&self.before(), &parts) {
            return self.leave_alone("Blocked", cause).await;
        }
        let (endpoint, blueprint) = match super::endpoint(&self.facts(), self.cluster)
            .and_then(|at| Ok((at, Blueprint::new(key, self.cluster, &parts)?)))
        {
            Ok(found) => found,
            Err(fault) => return self.leave_alone("InvalidSpec", fault).await,
        };
        if !has_finalizer(&object.metadata) {
            return set_finalizer(self.context, self.cluster, true)
                .await
                .map(|()| None);
        }
        let mut report = match self.sync(&blueprint, &endpoint, &parts).await {
            Ok(Some(report)) => report,
            Ok(None) => return Ok(None),
            Err(cause) => Report {
                status: self.before(),
                ..Report::new(Standing::Stalled, "Blocked", cause)
            },
        };
        report.status.renderer_version =
            renderer::in_use(&parts).or(Some(blueprint.renderer.version()));
        let is_stuck = report.standing == Standing::Stalled || report.reason == DRAINING;
        self.show(report).await?;
        Ok(is_stuck.then(|| now() + RECHECK))
    }

    /// What runs is left as it is.
    async fn leave_alone(&self, reason: &'static str, cause: String) -> Outcome {
        let report = Report {
            status: self.before(),
            ..Report::new(Standing::Stalled, reason, cause)
        };
        self.show(report).await.map(|()| None)
    }

    /// None while the watch has yet to show the anchor.
    async fn sync(
        &self,
        blueprint: &Blueprint<'_>,
        endpoint: &Endpoint,
        parts: &[Arc<Part>],
    ) -> Result<Option<Report>, String> {
        if blueprint.anchor.is_none() {
            let (kind, anchor) = blueprint.object(Kind::ConfigMap, ANCHOR, json!({}));
            return Parts::apply(self.context, blueprint.uid, kind, &anchor)
                .await
                .map(|()| None);
        }
        let duty = self.duty(blueprint, parts).await?;
        let has_job_manager =
            pods::has_ready_job_manager(parts) && !matches!(duty, Duty::Idle | Duty::Clear);
        let flink = has_job_manager.then(|| {
            self.reader
                .follow(&Topic::FlinkCapacity(&self.key.namespace, endpoint));
            Flinks::follow(self.context, self.reader, &self.key.namespace, endpoint)
        });
        let stand = Stand {
            blueprint,
            rollout: Rollout::of(blueprint, parts, &self.tenants(), &self.unknown_tenants()),
            duty,
            parts,
            capacity: flink.and_then(|flink| flink.capacity()?.ok()),
        };
        let task_managers = self
            .task_managers(blueprint, parts, stand.capacity.as_ref())
            .await;
        let components = components::list(
            &stand,
            task_managers,
            self.context.client.default_namespace(),
        );

        let mut states: Vec<(&'static str, State)> = Vec::new();
        for component in &components {
            let is_ready = |name: &&str| {
                states
                    .iter()
                    .any(|(other, state)| other == name && *state == State::Ready)
            };
            let state = match component.depends_on.iter().find(|name| !is_ready(name)) {
                Some(name) => State::Pending(format!("Waiting for {name}")),
                None => match self.apply(blueprint, component).await {
                    Err(cause) => State::Blocked(cause),
                    Ok(()) => component.observe(&stand),
                },
            };
            states.push((component.condition, state));
        }
        self.prune(&stand, &components).await;

        let mut report = summarise(&stand.rollout, &states);
        report.components = states
            .into_iter()
            .map(|(kind, state)| {
                (
                    kind,
                    state == State::Ready,
                    state.reason(),
                    state.into_message(),
                )
            })
            .collect();
        report.status.url = Some(endpoint.url.clone());
        let waiting = stand.waiting_task_managers();
        report.status.available_task_managers = Some(waiting.unwrap_or(0));
        report.status.slots_total =
            waiting.map(|count| count * i64::from(blueprint.resolved.slots));
        if let Some(capacity) = stand.capacity.as_ref() {
            report.note_capacity(capacity);
        }
        Ok(Some(report))
    }

    async fn apply(&self, blueprint: &Blueprint<'_>, component: &Component) -> Result<(), String> {
        for (kind, manifest) in &component.upcoming {
            Parts::try_out(self.context, *kind, manifest).await?;
        }
        for (kind, manifest) in &component.objects {
            small_pod::apply(self.context, blueprint, *kind, manifest).await?;
        }
        Ok(())
    }

    /// Removes the objects that no component lists. While old pods run, they keep what they use.
    async fn prune(&self, stand: &Stand<'_>, components: &[Component]) {
        let Stand {
            blueprint,
            rollout,
            parts,
            ..
        } = stand;
        let objects = || components.iter().flat_map(|component| &component.objects);
        for part in parts
            .iter()
            .filter(|part| part.is_owned_by(blueprint.uid) && !part.is_ending())
            .filter(|part| !is_anchor(self.key, part) && !application::is_in_use(part, parts))
            .filter(|part| !self.context.parts.is_awaited(&part.key))
        {
            let is_listed = objects().any(|(kind, manifest)| {
                *kind == part.kind && manifest["metadata"]["name"] == part.key.name
            });
            let is_free = *rollout == Rollout::Settled
                || matches!(part.kind, Kind::Ingress | Kind::NetworkPolicy | Kind::Pod);
            // The next pass creates it again.
            let is_spent = pods::is_probe(blueprint, part)
                && pods::rejection(part).is_some()
                && !pods::has_passed_probe(blueprint, parts)
                && part.created_at().is_none_or(|at| now() >= at + RECHECK);
            if (is_spent || (!is_listed && is_free))
                && let Err(error) = Parts::delete(self.context, part).await
            {
                tracing::warn!(%error, name = part.key.name, "cannot remove an object that the cluster no longer needs");
            }
        }
    }
}

fn is_anchor(cluster: &Key, part: &Part) -> bool {
    part.kind == Kind::ConfigMap && part.key.name == format!("{}-{ANCHOR}", cluster.name)
}

fn summarise(rollout: &Rollout, states: &[(&'static str, State)]) -> Report {
    let first = |test: fn(&State) -> bool| {
        states
            .iter()
            .map(|(_, state)| state)
            .find(|state| test(state))
            .cloned()
            .map(State::into_message)
    };
    match (
        rollout,
        first(|state| matches!(state, State::Blocked(_))),
        first(|state| *state != State::Ready),
    ) {
        (Rollout::Draining(jobs), ..) => Report::new(
            Standing::Reconciling,
            DRAINING,
            format!("Waiting for {jobs} to stop with a savepoint, before the cluster restarts"),
        ),
        (Rollout::Held(jobs), ..) => Report::new(
            Standing::Stalled,
            "Blocked",
            format!(
                "The cluster is not restarted while the status of {jobs} cannot be read, since a job may run on it"
            ),
        ),
        (_, Some(cause), _) => Report::new(Standing::Stalled, "Blocked", cause),
        (Rollout::Settled, _, Some(wait)) => Report::new(Standing::Reconciling, "Starting", wait),
        (_, _, Some(wait)) => Report::new(Standing::Reconciling, "Restarting", wait),
        (_, None, None) => Report::new(Standing::Ready, "Running", "The cluster is running"),
    }
}
