//! Changes after which a job drops its state, or may not be able to read it.

use super::backend::is_forst;
use super::{parallelism::HIGHEST, state};
use crate::{
    Code, FieldPath, LifeCycleStatus as Life, Restore, SavepointFormat, UpgradeMode,
    flink::{Version, catalogue, keys, parse_boolean},
    report::{Report, error_if},
    view::{ClusterView, JobView},
};

const DROP_STATE: &str = "or give the state up with restore: {empty: true} and a higher nonce";

pub fn check_job(new: &JobView<'_>, old: &JobView<'_>, report: &mut Report) {
    let nonce = |restore: &Restore| restore.nonce.unwrap_or(0);
    let used = old.spec.restore.as_ref().map_or(0, nonce);
    let restore = new
        .spec
        .restore
        .as_ref()
        .filter(|restore| Some(*restore) != old.spec.restore.as_ref());
    if restore.is_some_and(|restore| nonce(restore) <= used) {
        report
            .warn(
                Code::ConfigIneffective,
                FieldPath::of("spec.restore.nonce"),
                "a job that has run restores only for a higher nonce",
            )
            .help(format!("use {} to restore it now", used.saturating_add(1)));
    }
    if !old.is_stateful() {
        return;
    }
    if let Some(restore) = restore.filter(|restore| nonce(restore) > used) {
        if restore.empty == Some(true) {
            report
                .warn(
                    Code::StateDiscarded,
                    FieldPath::of("spec.restore.empty"),
                    "the job will start again without its state",
                )
                .help("take a FlinkSavepoint first if you may want it back");
        }
    } else if new.is_stateful() {
        check_max_parallelism(new, old, report);
        check_backend(new, old, report);
        check_query(new, old, report);
        let path = if new.spec.cluster.is_some() {
            "spec.cluster.image"
        } else {
            "spec.clusterName"
        };
        check_version(new.version(), old.version(), FieldPath::of(path), report);
    } else if new.is_batch() {
        let path = new
            .locate(keys::RUNTIME_MODE)
            .map_or_else(|| FieldPath::of("spec.clusterName"), |(_, path)| path);
        report
            .warn(
                Code::StateDiscarded,
                path,
                "in batch mode the job starts again without the state that it has",
            )
            .help("take a FlinkSavepoint first if you may want it back");
    // A job that checkpoints has been told already.
    } else if new.upgrade_mode() == Some(UpgradeMode::Stateless)
        && !state::checkpoints(new).is_some_and(|(on, _)| on)
    {
        report
            .warn(
                Code::StateDiscarded,
                FieldPath::of("spec.upgradeMode"),
                "with Stateless, the job's next restart drops the state that it has",
            )
            .help("take a FlinkSavepoint first if you may want it back");
    }
}

pub fn check_cluster(new: &ClusterView, old: &ClusterView, report: &mut Report) {
    if !new.is_external {
        check_version(new.version, old.version, new.path.field("image"), report);
    }
    let is_on = |value: &str| parse_boolean(value) == Some(true);
    let changelog = new
        .options
        .locate(keys::CHANGELOG)
        .filter(|(value, _)| is_on(value));
    if let Some((_, path)) =
        changelog.filter(|_| !old.options.get(keys::CHANGELOG).is_some_and(is_on))
    {
        let message = "the cluster's jobs would be restored with the changelog on, which fails every checkpoint unless a job claims its state";
        report
            .error(Code::CheckpointsUnusable, path, message)
            .help(format!(
                "set it on each job instead, with {}: CLAIM",
                keys::CLAIM_MODE
            ));
    }
}

/// What Flink chooses for a job that first runs with this parallelism.
fn derived_max_parallelism(parallelism: i64) -> i64 {
    let parallelism = parallelism.clamp(1, HIGHEST).unsigned_abs();
    ((parallelism + parallelism / 2).next_power_of_two() as i64).clamp(128, HIGHEST)
}

fn check_max_parallelism(new: &JobView<'_>, old: &JobView<'_>, report: &mut Report) {
    // The old spec tells what the state is like only if it has run. The change may be what mends it.
    let life = old
        .job
        .status
        .as_ref()
        .and_then(|status| Life::parse(status.life_cycle_status.as_deref()?));
    if matches!(
        life,
        Some(Life::Pending | Life::Starting | Life::Upgrading | Life::RolledBack)
    ) {
        return;
    }
    let never_started = life == Some(Life::Suspended)
        && (old.job.status.as_ref())
            .is_some_and(|it| it.job_id.is_none() && it.last_savepoint.is_none());
    let has_run = !never_started && !matches!(life, Some(Life::Recovering | Life::Failed));
    let before = old
        .max_parallelism()
        .unwrap_or_else(|| derived_max_parallelism(old.parallelism()));
    let surely = if has_run && old.max_parallelism().is_some() {
        ""
    } else {
        "probably "
    };
    let split = format!("the job's state is {surely}split into {before} key groups");
    match (new.max_parallelism(), new.locate(keys::MAX_PARALLELISM)) {
        (Some(after), place) if after != before => {
            let is_proven =
                place.is_some() && old.locate(keys::MAX_PARALLELISM).is_some() && surely.is_empty();
            let path = place.map_or_else(|| FieldPath::of("spec.clusterName"), |(_, path)| path);
            let message =
                format!("{split}, and Flink cannot restore it with a max parallelism of {after}");
            report
                .add(error_if(is_proven), Code::StateIncompatible, path, message)
                .help(format!("keep {before}, {DROP_STATE}"));
        }
        // Without a value of its own, the job takes that of its state.
        (None, _) if new.parallelism() > before && new.parallelism() <= HIGHEST => {
            let message = format!(
                "{split}, so it cannot be spread over {} tasks",
                new.parallelism()
            );
            report
                .warn(
                    Code::StateIncompatible,
                    FieldPath::of("spec.parallelism"),
                    message,
                )
                .help(format!("use {before} or less, {DROP_STATE}"));
        }
        _ => {}
    }
}

fn check_backend(new: &JobView<'_>, old: &JobView<'_>, report: &mut Report) {
    let backend = |job: &JobView<'_>| match catalogue::normalise(
        keys::STATE_BACKEND,
        job.effective(keys::STATE_BACKEND).unwrap_or("hashmap"),
    ) {
        old_name if old_name == "filesystem" || old_name == "jobmanager" => "hashmap".to_owned(),
        name => name,
    };
    let format = new
        .spec
        .savepoints
        .as_ref()
        .and_then(|savepoints| savepoints.format.as_deref());
    let carrier = match new.upgrade_mode() {
        Some(UpgradeMode::LastState) => "a checkpoint",
        _ if is_forst(old) || format == Some(SavepointFormat::Native.as_str()) => {
            "a native savepoint"
        }
        _ => return,
    };
    if backend(new) != backend(old) {
        let path = new.locate(keys::STATE_BACKEND).map_or_else(
            || new.options.path.key(keys::STATE_BACKEND),
            |(_, path)| path,
        );
        report
            .warn(
                Code::StateIncompatible,
                path,
                format!(
                    "the state backend changes, and only the one that wrote {carrier} can read it"
                ),
            )
            .help(match is_forst(old) {
                true => format!("keep ForSt, which takes no other savepoint, {DROP_STATE}"),
                false => {
                    "make this change with upgradeMode Savepoint and savepoints.format Canonical"
                        .into()
                }
            });
    }
}

/// Flink derives the ids of a SQL job's operators, under which their state is kept, from the whole plan.
fn check_query(new: &JobView<'_>, old: &JobView<'_>, report: &mut Report) {
    if new.script == old.script {
        return;
    }
    let path = match new.script {
        Some(_) => "spec.sql",
        None => "spec.jarUri",
    };
    let message =
        "a changed query may not be able to restore the old one's state, and is then rolled back";
    report
        .warn(Code::StateIncompatible, FieldPath::of(path), message)
        .help(format!(
            "keep the query's operators and their order, {DROP_STATE}"
        ));
}

fn check_version(new: Option<Version>, old: Option<Version>, path: FieldPath, report: &mut Report) {
    let change = match new.zip(old) {
        Some((new, old)) if new < old => {
            format!("Flink {new} is older than {old}, and need not be able to read its state")
        }
        Some((new, old)) if new.major != old.major => {
            format!("Flink {new} does not promise to read the state of {old}")
        }
        _ => return,
    };
    report
        .warn(Code::StateIncompatible, path, change)
        .help("try a copy of the job from a savepoint first");
}
