//! Chooses what to work towards. A new spec becomes the goal only once it has passed every check.

use weir_spec::{JobState, LifeCycleStatus as Life, Preflight, Program, ResolvedDeletion};

use super::place::{self, cluster_of};
use super::{boot, namesake, ownership, prepare, quota, restore};
use crate::{
    ClusterView, Endpoint, Reach, Release, Spec, pass::Pass, request::Prepare, situation::Situation,
};

pub(crate) enum Goal {
    /// Run the present release.
    Keep,
    /// Run the present release, since the new spec cannot run yet, for this reason.
    Held(Situation),
    /// Run this release, whose jar has this id.
    Change(Box<Release>, String),
    /// Stop, so that the cluster can restart.
    MakeWay,
    Suspend,
    Delete(ResolvedDeletion),
}

impl Goal {
    pub(super) fn ends_run(&self) -> bool {
        !matches!(self, Self::Keep | Self::Held(_))
    }
}

pub(crate) fn choose(pass: &mut Pass<'_>, spec: &Spec) -> Goal {
    let goal = pick(pass, spec);
    if matches!(goal, Goal::Keep | Goal::Suspend | Goal::Delete(_)) {
        pass.ledger.next_cluster = None;
    }
    goal
}

fn pick(pass: &mut Pass<'_>, spec: &Spec) -> Goal {
    let staged = pass.ledger.staged.take();
    // These two are read from the object itself, so that they work even if the spec is invalid.
    if pass.job.deleted_at.is_some() {
        return Goal::Delete(
            ResolvedDeletion::new(pass.job.spec, spec.stateful).unwrap_or(spec.deletion),
        );
    }
    if spec.suspended || pass.job.spec.state.as_deref() == Some(JobState::Suspended.as_str()) {
        return Goal::Suspend;
    }
    if place::must_make_way(pass) {
        pass.ledger.staged = staged;
        place::note_progress(pass);
        return Goal::MakeWay;
    }
    if pass.ledger.rolled_back.is_some() {
        return Goal::Keep;
    }
    let cluster = cluster_of(pass, spec);
    if !needs_restart(pass, spec, &cluster) {
        if let Some(release) = &mut pass.ledger.release {
            release.spec = spec.clone();
        }
        pass.ledger.retries.preflight = None;
        pass.ledger.retries.stop = None;
        return Goal::Keep;
    }
    pass.ledger.staged = staged;
    match preflight(pass, spec, cluster) {
        Ok(goal) => goal,
        Err(held) if place::give_up(pass, spec, &held) => Goal::Keep,
        Err(held) => Goal::Held(held),
    }
}

/// Takes up new credentials, or a new address of the same Flink. Any other change of address is a move.
pub(crate) fn follow_cluster(pass: &mut Pass<'_>) {
    let Some(release) = &pass.ledger.release else {
        return;
    };
    let ClusterView::At { endpoint, .. } = cluster_of(pass, &release.spec) else {
        return;
    };
    if endpoint == release.endpoint {
        return;
    }
    let lists_run = |endpoint: &Endpoint| match (pass.world.flink(endpoint), &pass.ledger.run) {
        (Reach::Up(flink), Some(run)) => flink.job(run.id).is_some(),
        _ => false,
    };
    if endpoint.url == release.endpoint.url || lists_run(&endpoint) {
        let old = release.endpoint.clone();
        let releases = pass
            .ledger
            .release
            .iter_mut()
            .chain(&mut pass.ledger.fallback);
        for release in releases.filter(|release| release.endpoint == old) {
            release.endpoint = endpoint.clone();
        }
    }
}

fn needs_restart(pass: &Pass<'_>, spec: &Spec, cluster: &ClusterView) -> bool {
    let ledger = &pass.ledger;
    let Some(release) = &ledger.release else {
        return true;
    };
    let moved =
        matches!(cluster, ClusterView::At { endpoint, .. } if *endpoint != release.endpoint);
    if moved && ledger.end.is_none() {
        return true;
    }
    if *spec == release.spec {
        return false;
    }
    let new_restore = spec.restore != release.spec.restore
        && spec
            .restore
            .as_ref()
            .is_some_and(|restore| ledger.awaits_restore(restore.nonce));
    new_restore
        || spec.needs_restart_after(&release.spec)
        || spec.may_change_backend_after(&release.spec)
        || spec
            .jar_sha256
            .as_ref()
            .is_some_and(|digest| !release.digest.starts_with(digest.as_str()))
        || (needs_state_dir(spec) && release.dirs.checkpoints.is_none())
}

fn needs_state_dir(spec: &Spec) -> bool {
    spec.stateful || spec.savepoint_cadence.is_some()
}

fn preflight(pass: &mut Pass<'_>, spec: &Spec, cluster: ClusterView) -> Result<Goal, Situation> {
    let name = spec.written().cluster_name.as_deref().unwrap_or_default();
    let (endpoint, state_dir) = match cluster {
        ClusterView::At {
            endpoint,
            state_dir,
        } => (endpoint, state_dir),
        ClusterView::Missing => {
            let message = format!("Waiting for the FlinkCluster {name}, which does not exist");
            return Err(Situation::troubled(
                Life::Pending,
                "ClusterNotFound",
                message,
            ));
        }
        ClusterView::Unusable(cause) => {
            let message = format!("The job's cluster cannot be used: {cause}");
            return Err(Situation::stalled(
                Life::Pending,
                "ClusterUnusable",
                message,
            ));
        }
    };
    place::request(pass, spec, &endpoint)?;
    let facts = if spec.is_application {
        boot::facts(spec).into()
    } else {
        let flink = pass.flink(&endpoint);
        flink.map_err(|cause| Situation::unreachable(&cause))?.facts
    };

    let dirs = prepare::dirs(pass.job.identity, spec, state_dir.as_deref(), &facts);
    if dirs.checkpoints.is_none() && needs_state_dir(spec) {
        let message = format!(
            "The job has nowhere to keep its state: set stateDir on it or on the FlinkCluster {name}, or use upgradeMode Stateless without savepoints"
        );
        return Err(Situation::stalled(
            Life::Pending,
            "StateDirMissing",
            message,
        ));
    }
    // On a new cluster of the job's own, `main()` can harm no running job.
    let is_alone = spec.revision().is_some()
        && pass
            .ledger
            .release
            .as_ref()
            .is_none_or(|old| old.spec.revision() != spec.revision());
    let request = Prepare {
        plans: match spec.preflight {
            _ if spec.is_application => false,
            Some(preflight) => preflight == Preflight::Plan,
            None => match spec.program {
                Program::Jar(_) => is_alone,
                Program::Sql(_) => true,
                Program::Python { .. } => false,
            },
        },
        spec: spec.clone(),
        endpoint: endpoint.clone(),
        dirs: dirs.clone(),
        digest: None,
    };
    let prepared = prepare::prepare(pass, request, Life::Pending)?;
    pass.ledger.staged = Some(prepared.digest.clone());
    quota::claim(pass, spec.parallelism)?;

    let supplies_interval = spec.stateful
        && !spec.sets("execution.checkpointing.interval")
        && !facts.sets_checkpoint_interval;
    let release = Release {
        spec: spec.clone(),
        digest: prepared.digest,
        endpoint,
        dirs,
        supplies_interval,
        began_stateful: spec.stateful,
        proved: false,
    };
    restore::check(pass, spec, release.host())?;
    // The start checks these too, but by then the old run has been stopped.
    if pass.ledger.run.is_some() {
        if !spec.is_application {
            namesake::check_none_is_live(pass, spec, &release.endpoint)?;
        }
        let restores = restore::pending(&pass.ledger, spec).is_some();
        ownership::claim(pass, &release, restores, Life::Pending)?;
    }
    Ok(Goal::Change(Box::new(release), prepared.jar_id))
}
