//! A managed cluster's spec with its strings parsed and its defaults filled in.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{APPLICATION, LOCAL_PROGRAM, SecretSetting, Unresolved, count, secret_settings};
use crate::{
    FieldPath, FlinkClusterSpec, Object,
    flink::{Settings, Version, canonical_key, catalogue, file_systems::schemes_in, keys},
    view::{ClusterView, Role},
};

/// What the [`FlinkClusterSpec`] of a managed cluster means.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResolvedCluster {
    pub image: String,
    pub version: Version,
    /// Each under the newest name that this Flink reads.
    pub options: BTreeMap<String, String>,
    pub secret_settings: Vec<SecretSetting>,
    /// The schemes in its options and its `stateDir` that need one of Flink's plugins.
    pub file_systems: BTreeSet<&'static str>,
    pub has_ha: bool,
    pub slots: u32,
    pub job_manager: ResolvedRole,
    pub task_manager: ResolvedRole,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResolvedRole {
    pub replicas: Option<u32>,
    pub cpu: Option<String>,
    /// In bytes.
    pub memory: u64,
    /// The cluster's template, then the role's own.
    pub templates: [Option<Object>; 2],
}

impl ResolvedCluster {
    pub fn new(spec: &FlinkClusterSpec) -> Result<Self, Unresolved> {
        let view = ClusterView::new(spec, FieldPath::default());
        let version = view.version.ok_or(Unresolved("flinkVersion"))?;
        let name = |key: &str| catalogue::newest_name(key, version).to_owned();
        let role = |role: &Role, own: Option<&Object>| {
            Ok(ResolvedRole {
                replicas: count(role.replicas, 0, "replicas")?,
                cpu: role.cpu.as_ref().map(ToString::to_string),
                memory: view.layout(role).map_err(|_| Unresolved("memory"))?.total,
                templates: [spec.pod_template.clone(), own.cloned()],
            })
        };
        let mut secret_settings = secret_settings(&spec.flink_configuration_from)
            .ok_or(Unresolved("flinkConfigurationFrom"))?;
        secret_settings
            .iter_mut()
            .for_each(|setting| setting.key = name(&setting.key));
        Ok(Self {
            image: spec.image.clone().ok_or(Unresolved("image"))?,
            version,
            options: view
                .options
                .settings
                .iter()
                .map(|(key, value)| (name(key), value.to_owned()))
                .collect(),
            secret_settings,
            file_systems: file_systems(spec, &view.options.settings),
            has_ha: view.has_ha(),
            slots: count(view.slots_per_task_manager(), 1, "taskManager.slots")?.unwrap_or(1),
            job_manager: role(
                &view.job_manager,
                spec.job_manager
                    .as_ref()
                    .and_then(|role| role.pod_template.as_ref()),
            )?,
            task_manager: role(
                &view.task_manager,
                spec.task_manager
                    .as_ref()
                    .and_then(|role| role.pod_template.as_ref()),
            )?,
        })
    }
}

pub(super) fn file_systems(spec: &FlinkClusterSpec, options: &Settings) -> BTreeSet<&'static str> {
    let values = options.iter().map(|(_, value)| value);
    schemes_in(values.chain(spec.state_dir.as_deref()))
}

/// Equal for two specs exactly if the pods of one can serve the other. Replicas, the Ingress and the
/// NetworkPolicy change in place.
///
/// Running clusters are compared by it, so a later release must give the same text for the same spec.
pub fn pod_identity(spec: &FlinkClusterSpec) -> String {
    let version = ClusterView::version_of(spec).map(|version| version.to_string());
    let mut spec = spec.clone();
    (spec.ingress, spec.network_policy, spec.flink_version) = (None, None, None);
    let bytes = |memory: &crate::Scalar| {
        crate::values::memory(memory)
            .map_or_else(|_| memory.clone(), |bytes| crate::Scalar(bytes.into()))
    };
    let job_manager = spec.job_manager.get_or_insert_default();
    (job_manager.replicas, job_manager.memory) = (None, job_manager.memory.as_ref().map(bytes));
    let task_manager = spec.task_manager.get_or_insert_default();
    (task_manager.replicas, task_manager.memory) = (None, task_manager.memory.as_ref().map(bytes));
    // Not under their current names, which a later Flink may change.
    let settings = Settings::of(spec.flink_configuration.take().as_ref());
    let options: BTreeMap<_, _> = settings
        .iter()
        .map(|(key, value)| (key, catalogue::normalise(key, value)))
        .collect();
    let mut identity = json!([spec, options, version]);
    identity.sort_all_objects();
    identity.to_string()
}

impl ResolvedCluster {
    pub fn is_application(&self) -> bool {
        self.options.contains_key(APPLICATION)
    }

    pub fn local_program(&self) -> Option<&str> {
        self.options.get(LOCAL_PROGRAM).map(String::as_str)
    }

    /// Whether the user gives this option, in the open or from a Secret.
    pub fn sets(&self, name: &str) -> bool {
        let mut given = self
            .options
            .keys()
            .chain(self.secret_settings.iter().map(|setting| &setting.key));
        given.any(|key| canonical_key(key) == name)
    }

    /// Whether HA keeps its leader in ConfigMaps, for which Flink's pods need rights.
    pub fn has_kubernetes_ha(&self) -> bool {
        self.has_ha
            && self
                .options
                .get(keys::HA_TYPE)
                .is_none_or(|kind| kind.to_lowercase().contains("kubernetes"))
    }
}
