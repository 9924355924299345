//! A job's own cluster: its `cluster` block, with what the job adds to it.

use std::collections::BTreeSet;

use super::{Program, cluster::file_systems};
use crate::{
    FlinkClusterSpec, FlinkJobSpec, Renderer,
    flink::{Settings, canonical_key, file_systems::schemes_in, keys, scope},
    sql::Script,
};

/// On a job's own cluster: the path of the program's main file, if that is in the image.
pub const LOCAL_PROGRAM: &str = "weir.local-program";

/// On a job's own cluster: its JobManager runs only while the job does, in Flink's application mode.
pub const APPLICATION: &str = "weir.application";

/// On a job's own cluster: a URI of each file system that the job or the cluster names.
pub const FILE_SYSTEMS: &str = "weir.file-systems";

/// On a job's own cluster that has Secrets of the job's: only new pods read them again.
const RESTART_NONCE: &str = "weir.restart-nonce";

/// With these, an application's JobManager outlives its job, lists one that failed in `main()`, and
/// does not run it again once it has ended.
pub const APPLICATION_OPTIONS: &[(&str, bool)] = &[
    ("execution.shutdown-on-application-finish", false),
    ("execution.submit-failed-job-on-application-error", true),
    ("job-result-store.delete-on-commit", false),
];

/// Where an application keeps the data of HA, if it is the job that turns HA on.
/// Only HA tells a restarted JobManager of the newest checkpoint, so any place for state does.
pub(crate) fn application_ha_dir(
    own: &FlinkClusterSpec,
    job: &FlinkJobSpec,
    options: &Settings,
) -> Option<String> {
    let given = Settings::of(own.flink_configuration.as_ref()).overridden_by(options);
    if own.state_dir.is_some() || given.get(keys::HA_TYPE).is_some() {
        return None;
    }
    let dir = [keys::CHECKPOINT_DIR, keys::SAVEPOINT_DIR].map(|key| given.get(key));
    let dir = job.state_dir.as_deref().or(dir[0]).or(dir[1])?;
    let below = || format!("{}/_ha", dir.trim_end_matches('/'));
    Some(given.get(keys::HA_DIR).map_or_else(below, str::to_owned))
}

/// A job's `cluster`, with those of the job's options that only a cluster reads, and what its program needs of it.
pub(super) fn of_job(
    own: &FlinkClusterSpec,
    job: &FlinkJobSpec,
    options: &Settings,
    program: &Program,
    renderer: Renderer,
) -> FlinkClusterSpec {
    let (mut cluster, mut inherited) = (own.clone(), options.cluster_level(renderer));
    if renderer >= Renderer::V2 {
        let nonce = job
            .restart_nonce
            .as_ref()
            .and_then(|nonce| nonce.text().map(String::from));
        if let (true, Some(nonce)) = (hand_over_secrets(job, &mut cluster), nonce) {
            inherited.push(RESTART_NONCE, &nonce);
        }
        let mut schemes = file_systems(own, &Settings::of(own.flink_configuration.as_ref()));
        schemes.extend(file_systems_of_job(job, options, program));
        if !schemes.is_empty() {
            let uris = Vec::from_iter(schemes.iter().map(|scheme| format!("{scheme}://")));
            inherited.push(FILE_SYSTEMS, &uris.join(" "));
        }
    }
    if let Some(file) = program.main_file().filter(|file| file.is_local()) {
        inherited.push(LOCAL_PROGRAM, &file.path());
    }
    if job.is_application() {
        inherited.push(APPLICATION, "true");
        for (key, value) in APPLICATION_OPTIONS {
            inherited.push(key, &value.to_string());
        }
        if let Some(dir) = application_ha_dir(own, job, options) {
            inherited.push(keys::HA_TYPE, "kubernetes");
            inherited.push(keys::HA_DIR, &dir);
        }
    }
    if !inherited.entries().is_empty() {
        let merged = Settings::of(cluster.flink_configuration.as_ref()).overridden_by(&inherited);
        cluster.flink_configuration = Some(
            merged
                .iter()
                .map(|(key, value)| (key.to_owned(), value.into()))
                .collect(),
        );
    }
    cluster
}

/// A job's `cluster` as it is written, with the job's options that it is handed.
pub(crate) fn with_options_of_job(own: &FlinkClusterSpec, job: &FlinkJobSpec) -> FlinkClusterSpec {
    let (mut cluster, mut options) = (own.clone(), Settings::of(job.flink_configuration.as_ref()));
    options.extend_from_sql(&job.sql.as_deref().map(Script::read).unwrap_or_default());
    hand_over_secrets(job, &mut cluster);
    let handed = options.cluster_level(Renderer::NEWEST);
    for (key, value) in handed.iter() {
        let written = cluster.flink_configuration.get_or_insert_default();
        written.retain(|own, _| canonical_key(own) != canonical_key(key));
        written.insert(key.to_owned(), value.into());
    }
    cluster
}

/// `restore` is left out: removing that block must not replace the cluster.
fn file_systems_of_job(
    job: &FlinkJobSpec,
    options: &Settings,
    program: &Program,
) -> BTreeSet<&'static str> {
    let args = Vec::from_iter(
        job.args
            .iter()
            .filter_map(|arg| arg.text().map(String::from)),
    );
    let statements = match program {
        Program::Sql(script) => &script.statements[..],
        Program::Jar(_) | Program::Python { .. } => &[],
    };
    let statements = statements.iter().map(|it| it.text.as_str());
    let texts = options.iter().map(|(_, value)| value).chain(statements);
    schemes_in(
        texts
            .chain(args.iter().map(String::as_str))
            .chain(job.state_dir.as_deref()),
    )
}

/// They win over the cluster's own values, as the job's other options do. False if there are none.
fn hand_over_secrets(job: &FlinkJobSpec, cluster: &mut FlinkClusterSpec) -> bool {
    let mut has_any = false;
    for source in &job.flink_configuration_from {
        let name = canonical_key(source.key.as_deref().unwrap_or_default());
        if !scope::is_handed_from_secret(name) {
            continue;
        }
        has_any = true;
        let is_other = |key: &str| canonical_key(key) != name;
        let sources = &mut cluster.flink_configuration_from;
        sources.retain(|own| own.key.as_deref().is_none_or(is_other));
        sources.push(source.clone());
        let written = Settings::of(cluster.flink_configuration.as_ref());
        if written.get(name).is_some() {
            let kept = written.iter().filter(|(key, _)| is_other(key));
            let kept = kept.map(|(key, value)| (key.to_owned(), value.into()));
            cluster.flink_configuration = Some(kept.collect());
        }
    }
    has_any
}
