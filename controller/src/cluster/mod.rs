//! One pass over a FlinkCluster, and what its jobs may know of it.

mod external;
mod managed;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use weir_planner::{Conditions, Endpoint, Event, Standing};
use weir_spec::{FlinkCluster, FlinkClusterStatus};

pub(crate) use external::is_listed;
pub(crate) use managed::{Parts, is_gone, job_manager_pods, readiness, run_helper_pod};

use crate::context::{Context, now};
use crate::facts::Known;
use crate::flink::replies::Capacity;
use crate::kubernetes::{Cluster, Key, WriteError, has_finalizer, set_status};
use crate::work::{Outcome, Reader};

/// Where the cluster is, or why no job may be started on it.
pub(crate) fn endpoint(facts: &Known<'_>, cluster: &Cluster) -> Result<Endpoint, String> {
    match (&cluster.fault, &cluster.object.spec.external) {
        (Some(fault), _) => Err(fault.clone()),
        (None, Some(_)) => external::endpoint(facts, cluster),
        (None, None) => managed::endpoint(facts, cluster),
    }
}

pub(crate) async fn reconcile(context: &Arc<Context>, reader: &Reader<'_>, key: &Key) -> Outcome {
    let Some(cluster) = context.clusters.get(&key.namespace, &key.name) else {
        return Ok(None);
    };
    let pass = Pass {
        context,
        reader,
        key,
        cluster: &cluster,
    };
    // The finalizer stays on a cluster that has become external, until its pods are gone.
    if cluster.object.spec.external.is_none() || has_finalizer(&cluster.object.metadata) {
        pass.run_managed().await
    } else {
        pass.watch_external().await
    }
}

struct Pass<'a> {
    context: &'a Arc<Context>,
    reader: &'a Reader<'a>,
    key: &'a Key,
    cluster: &'a Cluster,
}

/// What a pass has found.
struct Report {
    standing: Standing,
    reason: &'static str,
    message: String,
    /// Something is wrong, and not merely under way.
    is_error: bool,
    /// Each a condition's type, whether it holds, its reason and its message.
    components: Vec<(&'static str, bool, &'static str, String)>,
    status: FlinkClusterStatus,
}

impl Report {
    fn new(standing: Standing, reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            standing,
            reason,
            message: message.into(),
            is_error: standing == Standing::Stalled,
            components: Vec::new(),
            status: FlinkClusterStatus::default(),
        }
    }

    fn note_capacity(&mut self, capacity: &Capacity) {
        self.status.flink_version = Some(crate::redact::cut(&capacity.flink_version, 64));
        self.status.available_task_managers = Some(capacity.taskmanagers);
        self.status.slots_total = Some(capacity.slots_total);
        self.status.slots_available = Some(capacity.slots_available);
    }
}

fn condition<'a>(status: &'a FlinkClusterStatus, kind: &str) -> Option<&'a Condition> {
    status
        .conditions
        .iter()
        .find(|condition| condition.type_ == kind)
}

impl Pass<'_> {
    fn facts(&self) -> Known<'_> {
        Known {
            context: self.context,
            reader: self.reader,
        }
    }

    fn before(&self) -> FlinkClusterStatus {
        self.cluster.object.status.clone().unwrap_or_default()
    }

    /// Writes the status if it differs, with an event for each change that matters.
    async fn show(&self, report: Report) -> Result<(), WriteError> {
        let Report {
            standing,
            reason,
            message,
            is_error,
            components,
            mut status,
        } = report;
        tracing::Span::current().record("phase", reason);
        let (before, generation) = (self.before(), self.cluster.object.metadata.generation);
        let mut conditions =
            Conditions::new(&before.conditions, generation.unwrap_or_default(), now())
                .standing(standing, reason, &message);
        for (kind, holds, reason, message) in &components {
            conditions = conditions.with(kind, *holds, reason, message);
        }
        let violations = self.facts().violations(&self.key.namespace, || {
            FlinkCluster::clone(&self.cluster.object)
        });
        status.conditions = conditions.compliance(violations).finish();
        status.observed_generation = generation;
        // Admission goes on judging jobs by the version that was last seen.
        status.flink_version = status.flink_version.or(before
            .flink_version
            .clone()
            .filter(|_| before.url == status.url));
        if status == before {
            return Ok(());
        }
        set_status(self.context, self.cluster, &status).await?;
        let tell = |warning, reason: &str, message| {
            self.context.events.publish(
                self.cluster,
                Event {
                    warning,
                    reason: reason.into(),
                    message,
                },
            )
        };
        if condition(&before, "Ready").is_none_or(|ready| ready.message != message) {
            tell(is_error, reason, message);
        }
        if let Some((old, new)) = before
            .available_task_managers
            .zip(status.available_task_managers)
            .filter(|(old, new)| old != new)
        {
            tell(
                false,
                "TaskManagersChanged",
                format!("{new} TaskManagers are available, where there were {old}"),
            );
        }
        Ok(())
    }
}
