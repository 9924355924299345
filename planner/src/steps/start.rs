//! Starts a run, when none is live.

use weir_spec::LifeCycleStatus as Life;

use super::{Goal, namesake, ownership, place, prepare, quota, restore, settle, submit, supervise};
use crate::{
    Readiness, Release, Spec,
    ledger::{Carried, End},
    pass::Pass,
    request::Prepare,
    situation::Situation,
};

pub(crate) fn start(pass: &mut Pass<'_>, spec: &Spec, goal: &Goal) -> Situation {
    if matches!(goal, Goal::Keep) {
        give_up_move(pass, spec);
    }
    let (release, jar_id) = match goal {
        Goal::Suspend | Goal::Delete(_) => return rest(pass, spec),
        Goal::MakeWay => return place::making_way(),
        Goal::Change(release, jar_id) => ((**release).clone(), Some(jar_id.clone())),
        Goal::Keep | Goal::Held(_) => match present_release(pass, spec, goal) {
            Ok(release) => (release, None),
            Err(situation) => return situation,
        },
    };
    launch(pass, spec, release, jar_id).unwrap_or_else(|situation| situation)
}

/// A job whose new cluster went silent before it took the job goes back to the old one, if that answers.
fn give_up_move(pass: &mut Pass<'_>, spec: &Spec) {
    let ledger = &pass.ledger;
    let (Some(new), Some(old), Some(retry)) =
        (&ledger.release, &ledger.fallback, &ledger.retries.restart)
    else {
        return;
    };
    let (new, old) = (new.endpoint.clone(), old.endpoint.clone());
    let (deadline, cause) = (retry.first_at + spec.rollout_deadline, retry.cause.clone());
    let is_stranded =
        spec.rollback && new != old && pass.reached(deadline) && pass.flink(&new).is_err();
    let can_take_it = |pass: &mut Pass<'_>| match &old.managed {
        Some(name) => pass.world.readiness(name, None, 0) == Readiness::Ready,
        None => pass.flink(&old).is_ok(),
    };
    if is_stranded && can_take_it(pass) {
        pass.ledger.retries.restart = None;
        settle::roll_back(pass, spec, &cause);
    }
}

fn rest(pass: &mut Pass<'_>, spec: &Spec) -> Situation {
    if let Some(situation) = supervise::end_strays_of_release(pass) {
        return situation;
    }
    ownership::renew(pass);
    let ledger = &mut pass.ledger;
    ledger.retries.stop = None;
    ledger.settled_at.get_or_insert(pass.now);
    if !spec.stateful
        && ledger
            .release
            .as_ref()
            .is_some_and(|release| release.proved && !release.spec.stateful)
    {
        ledger.state = Carried::Nothing;
    }
    Situation::ready(Life::Suspended, "The job is suspended")
}

/// The release to start again, or why none is.
fn present_release(pass: &mut Pass<'_>, spec: &Spec, goal: &Goal) -> Result<Release, Situation> {
    let is_overdue = matches!(goal, Goal::Held(held) if place::is_overdue(pass, spec, held));
    let ledger = &mut pass.ledger;
    let recovery = ledger.retries.recovery.clone();
    if let Some(end) = ledger.end.clone() {
        return Err(supervise::end_strays_of_release(pass).unwrap_or_else(|| match (end, recovery) {
            (End::Finished, _) => Situation::ready(Life::Finished, "The job has finished"),
            (End::GaveUp, Some(retry)) => Situation {
                attempts: retry.attempts,
                ..Situation::stalled(Life::Failed, "RecoveryExhausted", retry.cause)
            },
            _ => Situation::stalled(
                Life::Failed,
                "OutcomeUnknown",
                "The job ended unobserved, and Flink no longer knows whether it finished. Change restartNonce to run it again",
            ),
        }));
    }
    if let Goal::Held(held) = goal {
        // A check that is merely under way is worth the wait, unless the old job is down by accident.
        if !held.is_error && !is_overdue && recovery.is_none() {
            return Err(held.clone());
        }
        if ledger.fallback.is_some() {
            ledger.release = ledger.fallback.take();
        }
        if ledger
            .release
            .as_ref()
            .is_none_or(|release| !release.proved)
        {
            return Err(held.clone());
        }
    }
    let Some(release) = ledger.release.clone() else {
        return Err(Situation::working(
            Life::Pending,
            "NotStarted",
            "The job has not started",
        ));
    };
    match recovery {
        Some(retry) if !pass.reached(retry.next_at) => {
            Err(Situation::retrying(Life::Recovering, &retry))
        }
        _ => Ok(release),
    }
}

/// `jar_id` is given for a release that has just passed preflight.
fn launch(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: Release,
    jar_id: Option<String>,
) -> Result<Situation, Situation> {
    let is_change = jar_id.is_some();
    let life = match &pass.ledger.release {
        Some(_) if is_change => Life::Upgrading,
        _ => supervise::rollout_life(pass),
    };
    place::await_cluster(pass, &release, life)?;
    let incarnation = match release.spec.is_application {
        true => None,
        false => find_way_clear(pass, &release, life)?,
    };
    quota::claim(pass, release.spec.parallelism)?;

    let origin = restore::origin(pass, spec, &release);
    let jar_id = match jar_id {
        Some(jar_id) => Ok(jar_id),
        None => {
            let request = Prepare {
                spec: release.spec.clone(),
                endpoint: release.endpoint.clone(),
                dirs: release.dirs.clone(),
                digest: Some(release.digest.clone()),
                plans: false,
            };
            prepare::prepare(pass, request, life).map(|prepared| prepared.jar_id)
        }
    };
    let (origin, jar_id) = (origin?, jar_id?);
    ownership::claim(pass, &release, origin.replaces_state, life)?;

    // State that the user sets aside is the user's to remove.
    let dropped = !release.spec.stateful
        && pass
            .ledger
            .release
            .as_ref()
            .is_some_and(|old| old.spec.stateful || old.began_stateful);
    if origin.replaces_state || dropped {
        pass.ledger.litter.clear();
    }
    if is_change {
        replace_release(pass, release.clone());
    }
    Ok(submit::begin(
        pass,
        spec,
        &release,
        origin,
        jar_id,
        incarnation,
    ))
}

/// Sees that no job of this name is live on the cluster, and tells which JobManager process says so.
fn find_way_clear(
    pass: &mut Pass<'_>,
    release: &Release,
    life: Life,
) -> Result<Option<String>, Situation> {
    let flink = pass
        .flink(&release.endpoint)
        .map_err(|cause| Situation::unreachable(&cause))?;
    if let Some(situation) = supervise::end_strays(pass, &release.endpoint, &flink, life) {
        return Err(situation);
    }
    namesake::check_none_is_live(pass, &release.spec, &release.endpoint)?;
    Ok(flink.facts.incarnation.clone())
}

fn replace_release(pass: &mut Pass<'_>, release: Release) {
    let ledger = &mut pass.ledger;
    let old = ledger.release.replace(release);
    // A job that is over must not be run again by a rollback.
    if ledger.end.take().is_some() {
        ledger.fallback = None;
    } else if old.as_ref().is_some_and(|old| old.proved) {
        ledger.fallback = old;
    }
    ledger.staged = None;
    ledger.next_cluster = None;
    ledger.retries.stop = None;
    ledger.retries.restart = None;
    ledger.retries.recovery = None;
}
