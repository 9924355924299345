//! Ends a run whose JobManager cannot be asked to, by removing the job's own cluster.
//!
//! Silence is no evidence that a job has ended, but the end of all its pods is.

use super::{Goal, settle, supervise};
use crate::{
    Failure, Release, Run, Spec,
    ledger::{Phase, Withdrawal},
    pass::Pass,
    situation::Situation,
};

pub(super) fn begin(pass: &mut Pass<'_>, run: &mut Run, withdrawal: Withdrawal) -> Situation {
    pass.ledger.wait_began_at = Some(pass.now);
    removing(pass, run.withdrawn.insert(withdrawal))
}

fn removing(pass: &Pass<'_>, withdrawal: &Withdrawal) -> Situation {
    let cause = match withdrawal {
        Withdrawal::Failed(cause) => cause,
        Withdrawal::Lost => "Its JobManager cannot account for the job",
    };
    let message = format!("Removing the job's cluster, so that the job cannot be running: {cause}");
    Situation::troubled(supervise::rollout_life(pass), "RemovingCluster", message)
}

/// Gives up on a JobManager whose pods have been down for a whole deadline, if an edit waits for it.
pub(super) fn if_down(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
) -> Option<Situation> {
    let cluster = release
        .spec
        .revision()
        .and(release.endpoint.managed.as_ref())?;
    if pass.world.job_manager(cluster, None).is_serving {
        run.down_since = None;
        return None;
    }
    let since = *run.down_since.get_or_insert(pass.now);
    (!matches!(goal, Goal::Keep) && pass.reached(since + spec.rollout_deadline))
        .then(|| begin(pass, run, Withdrawal::Lost))
}

/// None once the pods are gone and the run is settled.
pub(super) fn follow(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &Run,
    withdrawal: &Withdrawal,
) -> Option<Situation> {
    let cluster = release.endpoint.managed.as_deref()?;
    if !pass.world.is_gone(cluster) {
        return Some(removing(pass, withdrawal));
    }
    // Even an application that was never seen to run may have taken a checkpoint between two polls.
    match (&run.phase, withdrawal) {
        (Phase::Stopped { path, .. }, _) => settle::stopped(pass, run, path.clone()),
        (_, Withdrawal::Failed(cause)) => {
            settle::lose_state(pass, release, run, false);
            settle::failed(pass, spec, run, &Failure::refused("JobFailed", cause));
        }
        (_, Withdrawal::Lost) => settle::lost(pass, spec, release, run, false),
    }
    None
}
