//! Removes a managed cluster: after its jobs, and with all that it has left behind.

use std::sync::Arc;
use std::time::Duration;

use weir_planner::Standing;

use super::parts::{Kind, Part};
use super::rollout::{is_beyond_saving, listing};
use super::{Parts, Pass, RECHECK, Report, pods};
use crate::context::now;
use crate::kubernetes::{has_finalizer, set_finalizer};
use crate::work::Outcome;

impl Pass<'_> {
    pub(super) async fn tear_down(&self, parts: &[Arc<Part>]) -> Outcome {
        if !has_finalizer(&self.cluster.object.metadata) {
            return Ok(None);
        }
        let waiting = |reason, message: String| Report {
            status: self.before(),
            ..Report::new(Standing::Reconciling, reason, message)
        };
        // Jobs need the cluster to stop.
        let tenants = [self.tenants(), self.unknown_tenants()].concat();
        let has_job_manager = parts.iter().any(|part| {
            part.kind == Kind::Deployment
                && pods::role_of(part) == Some(super::workloads::Role::JobManager)
        });
        if !tenants.is_empty() && has_job_manager && !is_beyond_saving(parts) {
            let message = format!(
                "Waiting for {} to be deleted, suspended or moved",
                listing(&tenants)
            );
            self.show(waiting("InUse", message)).await?;
            return Ok(pods::job_manager_down_since(parts).map(|_| now() + RECHECK));
        }

        let uid = self
            .cluster
            .object
            .metadata
            .uid
            .as_deref()
            .unwrap_or_default();
        let has_pods = parts
            .iter()
            .any(|part| matches!(part.kind, Kind::Pod | Kind::Deployment));
        let remove = async {
            let own = || parts.iter().filter(|part| part.is_owned_by(uid));
            // Without this Service the cluster never ran, and HA data of its name is another Flink's.
            let rest = format!("{}-rest", self.key.name);
            if !has_pods && own().any(|part| part.kind == Kind::Service && part.key.name == rest) {
                Parts::delete_ha_data(self.context, self.key).await?;
            }
            // Flink's pods use their rights and their configuration until they have ended.
            let is_due =
                |part: &&Arc<Part>| matches!(part.kind, Kind::Pod | Kind::Deployment) || !has_pods;
            for part in own().filter(|part| !part.is_ending()).filter(is_due) {
                Parts::delete(self.context, part).await?;
            }
            Ok(())
        };
        match remove.await {
            Ok(()) if has_pods => self
                .show(waiting(
                    "Stopping",
                    "Waiting for the cluster's pods to go".into(),
                ))
                .await
                .map(|()| None),
            Ok(()) => set_finalizer(self.context, self.cluster, false)
                .await
                .map(|()| None),
            Err(cause) => {
                self.show(Report {
                    is_error: true,
                    ..waiting("Stopping", cause)
                })
                .await?;
                Ok(Some(now() + Duration::from_secs(5)))
            }
        }
    }
}
