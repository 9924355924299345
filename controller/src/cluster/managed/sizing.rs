//! How many TaskManagers a cluster should have.

use std::sync::Arc;

use serde_json::json;

use super::parts::{DELETION_COST, Kind, Part};
use super::workloads::Role;
use super::{Blueprint, Parts, Pass, pods};
use crate::flink::replies::Capacity;

impl Pass<'_> {
    /// The names of the jobs that have a run on the cluster.
    pub(super) fn tenants(&self) -> Vec<String> {
        let jobs = self
            .context
            .jobs
            .in_namespace(&self.key.namespace)
            .into_iter();
        let running = jobs.filter(|job| {
            job.ledger()
                .is_some_and(|ledger| ledger.is_tenant_of(&self.key.name))
        });
        running.map(|job| job.identity.name.clone()).collect()
    }

    /// The names of the jobs that may have one, since their status cannot be read.
    pub(super) fn unknown_tenants(&self) -> Vec<String> {
        let jobs = self.context.jobs.in_namespace(&self.key.namespace);
        let unknown = jobs
            .iter()
            .filter(|job| job.unknown_slots_on(self.cluster).is_some());
        unknown.map(|job| job.identity.name.clone()).collect()
    }

    fn needed_task_managers(&self, blueprint: &Blueprint<'_>) -> u32 {
        let jobs = self.context.jobs.in_namespace(&self.key.namespace);
        let demands = jobs
            .iter()
            .filter_map(|job| job.ledger())
            .flat_map(|ledger| ledger.demands());
        let slots = demands
            .filter(|demand| demand.cluster == self.key.name)
            .map(|demand| demand.slots)
            .chain(
                jobs.iter()
                    .filter_map(|job| job.unknown_slots_on(self.cluster)),
            )
            .fold(0, u32::saturating_add);
        slots.div_ceil(blueprint.resolved.slots)
    }

    /// Without `replicas`, as many as the jobs need. It grows at once, and shrinks only by TaskManagers that run no task.
    pub(super) async fn task_managers(
        &self,
        blueprint: &Blueprint<'_>,
        parts: &[Arc<Part>],
        capacity: Option<&Capacity>,
    ) -> u32 {
        if let Some(replicas) = blueprint.resolved.task_manager.replicas {
            return replicas;
        }
        let own = || {
            parts
                .iter()
                .filter(|part| pods::role_of(part) == Some(Role::TaskManager) && !part.is_ending())
        };
        let present = own().find_map(|part| part.replicas).unwrap_or(0);
        let (needed, policies) = (self.needed_task_managers(blueprint), &self.context.policies);
        if needed >= present {
            let labels = policies.namespace_labels(&self.key.namespace);
            let limit = policies
                .policies()
                .task_manager_limit(&self.key.namespace, labels.as_deref());
            return limit
                .and_then(|limit| u32::try_from(limit).ok())
                .map_or(needed, |limit| needed.min(limit).max(present));
        }
        let Some(capacity) = capacity.filter(|_| self.unknown_tenants().is_empty()) else {
            return present;
        };
        let mut busy = 0;
        for pod in own().filter(|part| part.kind == Kind::Pod) {
            let is_busy = capacity.busy.contains(&pod.key.name);
            busy += u32::from(is_busy);
            // Kubernetes removes the cheapest pods first.
            let cost = json!({DELETION_COST: if is_busy { "1" } else { "0" }});
            if capacity.busy.len() < present as usize
                && pod.is_costly != is_busy
                && Parts::annotate(self.context, pod, cost).await.is_err()
            {
                return present;
            }
        }
        needed.max(busy).min(present)
    }
}
