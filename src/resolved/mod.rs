//! A job's spec with its strings parsed and its defaults filled in.
//!
//! The controller resolves specs that earlier releases accepted and stored, so this may only ever
//! grow more lenient. New strictness belongs in the rules.

mod cluster;
mod edit;
mod own_cluster;
mod program;

use std::time::Duration;

pub use cluster::{ResolvedCluster, ResolvedRole, pod_identity};
pub use edit::{Edit, classify_edit};
pub(crate) use own_cluster::{
    APPLICATION, APPLICATION_OPTIONS, FILE_SYSTEMS, LOCAL_PROGRAM, application_ha_dir,
    with_options_of_job,
};
pub use program::{Program, PythonEntry};

use crate::{
    ClusterStrategy, ConfigurationSource, DeletionMode, ExecutionMode, FlinkClusterSpec,
    FlinkJobSpec, JobState, Preflight, Renderer, Restore, SavepointFormat, Scalar, UpgradeMode,
    flink::Settings,
    values::{self, Schedule, Sha256},
};

const FIVE_MINUTES: Duration = Duration::from_secs(300);

/// The field that kept a spec from being resolved. Validation says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("spec.{0} is missing or malformed")]
pub struct Unresolved(&'static str);

/// What a [`FlinkJobSpec`] means. Each field is the spec's field of that name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResolvedJob {
    pub renderer: Renderer,
    pub placement: Placement,
    pub is_application: bool,
    pub program: Program,
    pub jar_sha256: Option<Sha256>,
    pub artifact_secret_name: Option<String>,
    pub entry_class: Option<String>,
    pub args: Vec<String>,
    pub parallelism: u32,
    pub settings: Settings,
    /// Sorted by key.
    pub secret_settings: Vec<SecretSetting>,
    pub suspended: bool,
    pub upgrade_mode: UpgradeMode,
    /// Whether state must survive a restart: not in `Stateless` mode, and not a batch job.
    pub stateful: bool,
    pub state_dir: Option<String>,
    pub restore: Option<ResolvedRestore>,
    pub allow_non_restored_state: bool,
    pub restart_nonce: Option<String>,
    pub savepoint_cadence: Option<Cadence>,
    pub savepoints_kept: usize,
    pub savepoint_format: SavepointFormat,
    pub rollout_deadline: Duration,
    pub rollback: bool,
    /// None leaves the choice to the controller.
    pub preflight: Option<Preflight>,
    pub cluster_strategy: ClusterStrategy,
    pub max_attempts: u32,
    pub allow_older_state: bool,
    pub deletion: ResolvedDeletion,
}

/// Where a job runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// On the FlinkCluster of this name.
    Shared(String),
    Dedicated(Box<FlinkClusterSpec>),
}

/// A Flink option whose value is an entry of a Secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SecretSetting {
    pub key: String,
    pub secret: String,
    pub entry: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResolvedRestore {
    pub source: RestoreSource,
    pub nonce: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RestoreSource {
    Path(String),
    /// The name of a FlinkSavepoint.
    Savepoint(String),
    Empty,
}

/// When periodic savepoints are due.
#[derive(Clone, Debug)]
pub enum Cadence {
    Every(Duration),
    On(Box<Schedule>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResolvedDeletion {
    pub mode: DeletionMode,
    pub timeout: Duration,
}

impl ResolvedDeletion {
    /// Stands alone, so that a job can be deleted as it asks even if the rest of its spec is broken.
    pub fn new(spec: &FlinkJobSpec, stateful: bool) -> Result<Self, Unresolved> {
        let deletion = spec.deletion.clone().unwrap_or_default();
        let usual = if stateful {
            DeletionMode::Savepoint
        } else {
            DeletionMode::Cancel
        };
        Ok(Self {
            mode: choice(&deletion.mode, DeletionMode::parse, "deletion.mode")?.unwrap_or(usual),
            timeout: duration(&deletion.timeout, "deletion.timeout")?.unwrap_or(FIVE_MINUTES),
        })
    }
}

impl ResolvedJob {
    pub fn new(spec: &FlinkJobSpec) -> Result<Self, Unresolved> {
        Self::rendered_by(spec, Renderer::NEWEST)
    }

    pub fn rendered_by(spec: &FlinkJobSpec, renderer: Renderer) -> Result<Self, Unresolved> {
        let savepoints = spec.savepoints.clone().unwrap_or_default();
        let rollout = spec.rollout.clone().unwrap_or_default();
        let recovery = spec.recovery.clone().unwrap_or_default();
        let program = Program::new(spec)?;
        let mut settings = Settings::of(spec.flink_configuration.as_ref());
        if let Program::Sql(script) = &program {
            settings.extend_from_sql(script);
        }
        let upgrade_mode = choice(&spec.upgrade_mode, UpgradeMode::parse, "upgradeMode")?
            .unwrap_or(crate::defaults::UPGRADE_MODE);
        let own_cluster = spec.cluster.as_ref();
        let of_cluster = Settings::of(own_cluster.and_then(|own| own.flink_configuration.as_ref()));
        let batch = (settings.get(crate::flink::keys::RUNTIME_MODE))
            .or(of_cluster.get(crate::flink::keys::RUNTIME_MODE))
            .is_some_and(|mode| mode.eq_ignore_ascii_case("batch"));
        let is_on_forst = (settings.get(crate::flink::keys::STATE_BACKEND))
            .or(of_cluster.get(crate::flink::keys::STATE_BACKEND))
            .is_some_and(crate::flink::is_forst);
        let stateful = upgrade_mode != UpgradeMode::Stateless && !batch;
        let schedule = choice(
            &savepoints.schedule,
            |text| Schedule::parse(text).ok(),
            "savepoints.schedule",
        )?;

        choice(&spec.execution_mode, ExecutionMode::parse, "executionMode")?;

        Ok(Self {
            renderer,
            placement: match (&spec.cluster_name, &spec.cluster) {
                (Some(name), None) if !spec.is_application() => Placement::Shared(name.clone()),
                (None, Some(own)) => Placement::Dedicated(Box::new(own_cluster::of_job(
                    own, spec, &settings, &program, renderer,
                ))),
                _ => return Err(Unresolved("clusterName")),
            },
            is_application: spec.is_application(),
            program,
            jar_sha256: choice(
                &spec.jar_sha256,
                |text| Sha256::parse(text).ok(),
                "jarSha256",
            )?,
            artifact_secret_name: spec.artifact_secret_name.clone(),
            entry_class: spec.entry_class.clone(),
            args: spec
                .args
                .iter()
                .map(|arg| text(arg, "args"))
                .collect::<Result<_, _>>()?,
            parallelism: count(spec.parallelism, 1, "parallelism")?.unwrap_or(1),
            settings,
            secret_settings: secret_settings(&spec.flink_configuration_from)
                .ok_or(Unresolved("flinkConfigurationFrom"))?,
            suspended: choice(&spec.state, JobState::parse, "state")? == Some(JobState::Suspended),
            upgrade_mode,
            stateful,
            state_dir: spec
                .state_dir
                .as_ref()
                .map(|dir| dir.trim_end_matches('/').to_owned()),
            restore: spec.restore.as_ref().map(restore).transpose()?,
            allow_non_restored_state: spec.allow_non_restored_state.unwrap_or(false),
            restart_nonce: spec
                .restart_nonce
                .as_ref()
                .map(|nonce| text(nonce, "restartNonce"))
                .transpose()?,
            savepoint_cadence: duration(&savepoints.interval, "savepoints.interval")?
                .map(Cadence::Every)
                .or(schedule.map(|schedule| Cadence::On(Box::new(schedule)))),
            savepoints_kept: count(savepoints.keep, 1, "savepoints.keep")?.unwrap_or(5) as usize,
            savepoint_format: choice(
                &savepoints.format,
                SavepointFormat::parse,
                "savepoints.format",
            )?
            .unwrap_or(match is_on_forst {
                true => SavepointFormat::Native,
                false => SavepointFormat::Canonical,
            }),
            rollout_deadline: duration(&rollout.deadline, "rollout.deadline")?
                .unwrap_or(FIVE_MINUTES),
            rollback: rollout.rollback.unwrap_or(true),
            preflight: choice(&rollout.preflight, Preflight::parse, "rollout.preflight")?,
            cluster_strategy: choice(
                &rollout.cluster_strategy,
                ClusterStrategy::parse,
                "rollout.clusterStrategy",
            )?
            .unwrap_or(ClusterStrategy::Warm),
            max_attempts: count(recovery.max_attempts, 0, "recovery.maxAttempts")?.unwrap_or(5),
            allow_older_state: recovery.allow_older_state.unwrap_or(false),
            deletion: ResolvedDeletion::new(spec, stateful)?,
        })
    }

    /// What the job's own cluster takes from Secrets.
    pub fn cluster_secret_settings(&self) -> Vec<SecretSetting> {
        match &self.placement {
            Placement::Dedicated(own) => secret_settings(&own.flink_configuration_from),
            _ => None,
        }
        .unwrap_or_default()
    }

    /// Whether Flink takes over the state that the job is restored from, and deletes it in time. In
    /// application mode it never does.
    pub fn claims_state(&self) -> bool {
        let mode = self.settings.get(crate::flink::keys::CLAIM_MODE);
        !self.is_application
            && self.sets(crate::flink::keys::CLAIM_MODE)
            && mode.is_none_or(|mode| !mode.eq_ignore_ascii_case("NO_CLAIM"))
    }

    /// The job's own value of a Flink option is given, in the open or from a Secret.
    pub fn sets(&self, key: &str) -> bool {
        let key = crate::flink::canonical_key(key);
        self.settings.get(key).is_some()
            || self
                .secret_settings
                .iter()
                .any(|setting| crate::flink::canonical_key(&setting.key) == key)
    }
}

fn choice<T>(
    given: &Option<String>,
    parse: impl FnOnce(&str) -> Option<T>,
    field: &'static str,
) -> Result<Option<T>, Unresolved> {
    given
        .as_deref()
        .map(|text| parse(text).ok_or(Unresolved(field)))
        .transpose()
}

fn duration(given: &Option<Scalar>, field: &'static str) -> Result<Option<Duration>, Unresolved> {
    given
        .as_ref()
        .map(|value| values::duration(value).map_err(|_| Unresolved(field)))
        .transpose()
}

fn count(given: Option<i64>, least: i64, field: &'static str) -> Result<Option<u32>, Unresolved> {
    match given {
        Some(count) if count < least => Err(Unresolved(field)),
        other => Ok(other.map(|count| u32::try_from(count).unwrap_or(u32::MAX))),
    }
}

fn text(value: &Scalar, field: &'static str) -> Result<String, Unresolved> {
    value.text().map(String::from).ok_or(Unresolved(field))
}

fn restore(given: &Restore) -> Result<ResolvedRestore, Unresolved> {
    let source = match (
        &given.path,
        &given.savepoint_name,
        given.empty.unwrap_or(false),
    ) {
        // Flink takes an empty path for "no state", and says nothing.
        (Some(path), None, false) if !path.trim().is_empty() => RestoreSource::Path(path.clone()),
        (None, Some(name), false) => RestoreSource::Savepoint(name.clone()),
        (None, None, true) => RestoreSource::Empty,
        _ => return Err(Unresolved("restore")),
    };
    Ok(ResolvedRestore {
        source,
        nonce: given.nonce.unwrap_or(0),
    })
}

fn secret_settings(sources: &[ConfigurationSource]) -> Option<Vec<SecretSetting>> {
    let mut settings = sources
        .iter()
        .map(|source| {
            let reference = source.secret_key_ref.as_ref()?;
            Some(SecretSetting {
                key: source.key.clone()?,
                secret: reference.name.clone()?,
                entry: reference.key.clone()?,
            })
        })
        .collect::<Option<Vec<_>>>()?;
    settings.sort();
    Some(settings)
}
