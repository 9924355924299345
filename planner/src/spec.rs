//! A spec that was accepted.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use weir_spec::{
    FlinkClusterSpec, FlinkJobSpec, Placement, ResolvedJob, Unresolved, flink::Settings,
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
        let resolved = ResolvedJob::new(&written)?;
        let revision = match &resolved.placement {
            Placement::Dedicated(own) => Some(revision(own)),
            Placement::Shared(_) => None,
        };
        Ok(Self(Arc::new((Arc::new(written), resolved, revision))))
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
        Arc::ptr_eq(&self.0, &other.0) || self.written() == other.written()
    }
}

/// Arguments, options and URLs may hold credentials, so none is shown.
impl std::fmt::Debug for Spec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Spec({} x{})", self.upgrade_mode, self.parallelism)
    }
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(FlinkJobSpec::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
