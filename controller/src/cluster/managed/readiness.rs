//! What a job may conclude about a managed cluster, from the caches alone.

use weir_planner::{JobId, JobManagerPods, Readiness};

use super::parts::Kind;
use super::workloads::Role;
use super::{DRAINING, TASK_MANAGERS, pods};
use crate::cluster::condition;
use crate::context::Context;
use crate::kubernetes::{Key, has_finalizer};
use crate::work::{Reader, Topic};

/// Whether no pod of the cluster exists or will come back with its jobs, which proves that these have ended.
pub(crate) fn is_gone(context: &Context, reader: &Reader<'_>, key: &Key) -> bool {
    reader.follow(&Topic::Cluster(&key.namespace, &key.name));
    // One that has become external loses its finalizer with its last pod.
    let cluster = context.clusters.get(&key.namespace, &key.name);
    if cluster
        .is_some_and(|it| it.object.spec.external.is_none() || has_finalizer(&it.object.metadata))
    {
        return false;
    }
    reader.follow(&Topic::Parts(&key.namespace, &key.name));
    !context
        .parts
        .of(key)
        .iter()
        .any(|part| matches!(part.kind, Kind::Pod | Kind::Deployment))
}

/// With a `job`, only the pods that were started to run it.
pub(crate) fn job_manager_pods(
    context: &Context,
    reader: &Reader<'_>,
    key: &Key,
    job: Option<JobId>,
) -> JobManagerPods {
    reader.follow(&Topic::Parts(&key.namespace, &key.name));
    let (mut parts, job) = (context.parts.of(key), job.map(|job| job.to_string()));
    parts.retain(|part| {
        pods::role_of(part) == Some(Role::JobManager)
            && (job.is_none() || pods::run_of(part) == job.as_deref())
    });
    JobManagerPods {
        is_serving: pods::has_ready_job_manager(&parts),
        exit: parts.iter().find_map(|part| pods::exit(part)),
    }
}

/// Whether the cluster runs `revision`, if one is given, and has `slots` beside those of jobs other than `job`.
pub(crate) fn readiness(
    context: &Context,
    reader: &Reader<'_>,
    key: &Key,
    job: &str,
    revision: Option<&str>,
    slots: u32,
) -> Readiness {
    let name = &key.name;
    reader.follow(&Topic::Cluster(&key.namespace, name));
    let starting = || Readiness::Starting(format!("Waiting for the FlinkCluster {name} to start"));
    let Some(cluster) = context.clusters.get(&key.namespace, name) else {
        return if revision.is_some() {
            starting()
        } else {
            Readiness::Troubled(format!("The FlinkCluster {name} does not exist"))
        };
    };
    let object = &cluster.object;
    if object.metadata.deletion_timestamp.is_some() {
        // A job's own cluster is made anew, once the job has stopped and it has gone.
        return if revision.is_some() {
            starting()
        } else if cluster.job().is_some() {
            Readiness::Draining
        } else {
            Readiness::Troubled(format!("The FlinkCluster {name} is being deleted"))
        };
    }
    let status = object
        .status
        .as_ref()
        .filter(|status| status.observed_generation == object.metadata.generation);
    let Some((status, ready)) =
        status.and_then(|status| Some((status, condition(status, "Ready")?)))
    else {
        return starting();
    };
    if ready.reason == DRAINING {
        return Readiness::Draining;
    }
    if revision.is_some_and(|revision| revision != cluster.revision) {
        return starting();
    }

    let is_updating = status
        .conditions
        .iter()
        .any(|condition| condition.reason == "Updating");
    // The old pods of a shared cluster serve on while its new image cannot be pulled.
    let serves = status.slots_total.is_some()
        && !is_updating
        && (ready.reason != "Blocked" || revision.is_none() || has_pods_of(context, key, revision));
    let has_room = || {
        if object
            .spec
            .task_manager
            .as_ref()
            .is_some_and(|role| role.replicas.is_some())
        {
            return status.slots_total >= Some(slots.into())
                || condition(status, TASK_MANAGERS).is_some_and(|own| own.status == "True");
        }
        let jobs = context.jobs.in_namespace(&key.namespace);
        let others = jobs.iter().filter(|other| other.identity.name != job);
        let held: i64 = others
            .filter_map(|other| match other.ledger() {
                Some(ledger) => ledger.slots_held_on(name),
                None => other.unknown_slots_on(&cluster),
            })
            .map(i64::from)
            .sum();
        status.slots_total >= Some(held + i64::from(slots))
    };
    match ready.reason.as_str() {
        _ if serves && (slots == 0 || has_room()) => Readiness::Ready,
        "Blocked" | "InvalidSpec" => Readiness::Troubled(format!(
            "The FlinkCluster {name} is not ready: {}",
            ready.message
        )),
        _ if serves => Readiness::Starting(format!(
            "Waiting for the FlinkCluster {name} to have room for a parallelism of {slots}"
        )),
        _ => starting(),
    }
}

fn has_pods_of(context: &Context, key: &Key, revision: Option<&str>) -> bool {
    context
        .parts
        .of(key)
        .iter()
        .any(|part| pods::is_ready(part) && pods::revision_of(part) == revision)
}
