//! A spec that was accepted.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use weir_spec::{
    FlinkClusterSpec, FlinkJobSpec, Placement, Renderer, ResolvedJob, Unresolved, flink::Settings,
};

/// Stored as the user wrote it, so that a later release compares two specs by its own reading of
/// both, and an upgrade of Weir restarts nothing.
#[derive(Clone)]
pub struct Spec(Arc<(Arc<FlinkJobSpec>, ResolvedJob, Option<String>)>);

/// Names the pods of a managed cluster: it changes exactly when they must be replaced.
pub fn revision(cluster: &FlinkClusterSpec) -> String {
    hex::encode(crate::fingerprint::<4>(&[&weir_spec::pod_identity(
        cluster,
    )]))
}

impl Spec {
    pub fn new(written: FlinkJobSpec) -> Result<Self, Unresolved> {
        Self::rendered_by(written, Renderer::NEWEST)
    }

    fn rendered_by(written: FlinkJobSpec, renderer: Renderer) -> Result<Self, Unresolved> {
        let resolved = ResolvedJob::rendered_by(&written, renderer)?;
        let revision = match &resolved.placement {
            Placement::Dedicated(own) => Some(revision(own)),
            Placement::Shared(_) => None,
        };
        Ok(Self(Arc::new((Arc::new(written), resolved, revision))))
    }

    /// An edit that restarts nothing keeps the renderer of what runs.
    pub(crate) fn following(self, running: &Self) -> Self {
        let as_before = (running.renderer != self.renderer)
            .then(|| Self::rendered_by(self.written().clone(), running.renderer).ok());
        let as_before = as_before.flatten();
        as_before
            .filter(|spec| {
                !spec.needs_restart_after(running)
                    && spec.may_ignore_backend() == running.may_ignore_backend()
            })
            .unwrap_or(self)
    }

    /// The first renderer lets a cluster's `state.backend.type` win over a job's `state.backend`.
    fn may_ignore_backend(&self) -> bool {
        let is_written = |name| self.settings.iter().any(|(key, _)| key == name);
        self.renderer == Renderer::V1
            && is_written("state.backend")
            && !is_written("state.backend.type")
    }

    /// If so, only a canonical savepoint is sure to carry the state over.
    pub(crate) fn may_change_backend_after(&self, running: &Self) -> bool {
        running.may_ignore_backend() && !self.may_ignore_backend()
    }

    /// That of the job's own cluster, if it has one.
    pub fn revision(&self) -> Option<&str> {
        self.0.2.as_deref()
    }

    /// The job's value of an option, or else that of its own cluster.
    pub fn option(&self, key: &str) -> Option<String> {
        let of_cluster = || match &self.placement {
            Placement::Dedicated(own) => {
                let options = Settings::from_spec(own.flink_configuration.as_ref()?);
                options.get(key).map(str::to_owned)
            }
            Placement::Shared(_) => None,
        };
        self.settings
            .get(key)
            .map(str::to_owned)
            .or_else(of_cluster)
    }

    pub fn written(&self) -> &FlinkJobSpec {
        &self.0.0
    }

    /// Its own copy, if the two are equal.
    pub fn share(&self, written: &FlinkJobSpec) -> Option<Arc<FlinkJobSpec>> {
        (*self.0.0 == *written).then(|| Arc::clone(&self.0.0))
    }
}

impl Deref for Spec {
    type Target = ResolvedJob;

    fn deref(&self) -> &ResolvedJob {
        &self.0.1
    }
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.written() == other.written() && self.renderer == other.renderer)
    }
}

/// Arguments, options and URLs may hold credentials, so none is shown.
impl std::fmt::Debug for Spec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Spec({} x{})", self.upgrade_mode, self.parallelism)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored<T> {
    #[serde(flatten)]
    written: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    renderer_version: Option<i64>,
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            written: self.written(),
            renderer_version: (self.renderer != Renderer::default())
                .then(|| self.renderer.version()),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let renderer =
            (stored.renderer_version).map_or(Some(Renderer::default()), Renderer::from_version);
        let renderer = renderer.ok_or_else(|| D::Error::custom("unknown rendererVersion"))?;
        Self::rendered_by(stored.written, renderer).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_backend_that_may_have_been_ignored_takes_effect_only_through_a_savepoint() {
        let written = |key: &str| json!({"clusterName": "c", "jarUri": "https://example.com/a.jar", "flinkConfiguration": {key: "rocksdb"}});
        let running: Spec = serde_json::from_value(written("state.backend")).unwrap();
        for (key, changes) in [("state.backend", false), ("state.backend.type", true)] {
            let edited = Spec::new(serde_json::from_value(written(key)).unwrap()).unwrap();
            assert_eq!(
                edited
                    .following(&running)
                    .may_change_backend_after(&running),
                changes
            );
        }
    }

    #[test]
    fn a_stored_spec_keeps_its_cluster_until_an_edit_restarts_the_job() {
        let mut written = json!({
            "jarUri": "https://example.com/a.jar", "cluster": {"image": "flink:2.3"},
            "stateDir": "gs://state", "flinkConfiguration": {"s3.endpoint": "https://example.com"},
        });
        let running: Spec = serde_json::from_value(written.clone()).unwrap();
        let mut edit = |field: &str, value| {
            written[field] = value;
            let spec = Spec::new(serde_json::from_value(written.clone()).unwrap()).unwrap();
            serde_json::from_value::<Spec>(json!(spec.following(&running))).unwrap()
        };
        assert_eq!(
            edit("savepoints", json!({"keep": 2})).revision(),
            running.revision()
        );

        let restarted = edit("restartNonce", json!(1));
        let Placement::Dedicated(own) = &restarted.placement else {
            panic!("the job has a cluster of its own")
        };
        let expected = json!({"s3.endpoint": "https://example.com", "weir.file-systems": "gs://"});
        assert_eq!(json!(own.flink_configuration), expected);
    }
}
