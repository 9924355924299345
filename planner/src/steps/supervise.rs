//! Looks after the run that is, or may be, live.

use std::time::Duration;

use weir_spec::{DeletionMode, LifeCycleStatus as Life};

use super::{Goal, boot, namesake, settle, stop, submit, watch, withdraw};
use crate::{
    Endpoint, Failure, FlinkView, JobId, Release, Run, Spec, Time,
    ledger::{Phase, Withdrawal},
    pass::{Outcome, Pass},
    request::Cancel,
    situation::Situation,
    time::{minutes, seconds},
};

/// Added to the heartbeat timeout: tasks take a moment to end, and clocks differ.
const FENCE_MARGIN: Duration = seconds(10);

const CANCEL_AGAIN: Duration = seconds(5);

/// With HA a new leader brings its jobs back by itself, so it gets at least this long.
const FAILOVER_PATIENCE: Duration = minutes(2);

/// More than a cluster has JobManagers.
const MOST_PROCESSES: usize = 8;

/// None: no run is live, and the ledger carries the newest state.
pub(crate) fn supervise(pass: &mut Pass<'_>, spec: &Spec, goal: &Goal) -> Option<Situation> {
    let release = pass.ledger.release.clone()?;
    if matches!(goal, Goal::Delete(deletion) if deletion.mode == DeletionMode::Orphan) {
        return None;
    }
    let mut run = pass.ledger.run.take()?;
    let situation = follow(pass, spec, goal, &release, &mut run);
    match situation {
        Some(_) => pass.ledger.run = Some(run),
        None => pass.ledger.settled_at = Some(pass.now),
    }
    situation
}

fn follow(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
) -> Option<Situation> {
    let flink = pass.flink(&release.endpoint);
    if let Some(cluster) = &release.endpoint.managed {
        boot::note_idleness(pass, cluster, run, flink.as_ref().ok());
    }
    if let Some(withdrawal) = &run.withdrawn {
        return withdraw::follow(pass, spec, release, run, withdrawal);
    }
    if release.spec.is_application
        && let Some(situation) = boot::follow(pass, spec, goal, release, run, flink.as_ref().ok())
    {
        return Some(situation);
    }
    match flink {
        Ok(flink) => reachable(pass, spec, goal, release, run, &flink),
        Err(_) if submit::hold(pass, spec, release, run) => None,
        Err(cause) => Some(unreachable(pass, spec, goal, release, run, &cause)),
    }
}

/// Silence is no evidence that the job has ended, so nothing is done.
fn unreachable(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
    cause: &str,
) -> Situation {
    end_absence(run);
    watch::recall_checkpoint(pass, release, run);
    stop::collect(pass, release, run);
    if let Some(situation) = withdraw::if_down(pass, spec, goal, release, run) {
        return situation;
    }
    if !matches!(goal, Goal::Change(..)) {
        return Situation::unreachable(cause);
    }
    let message = format!(
        "The job cannot be moved until its present cluster answers, as it may still run there: {cause}"
    );
    Situation::stalled(Life::UnhealthyJobManager, "MoveBlocked", message)
}

fn reachable(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
    flink: &FlinkView,
) -> Option<Situation> {
    run.down_since = None;
    let others = flink
        .jobs
        .iter()
        .filter(|job| job.id != run.id)
        .copied()
        .collect();
    end_strays(
        pass,
        &release.endpoint,
        &FlinkView {
            jobs: others,
            ..flink.clone()
        },
        Life::Recovering,
    );
    let stop_in_flight = stop::collect(pass, release, run);

    let Some(view) = flink.job(run.id) else {
        return match run.phase.clone() {
            Phase::Submitting(submission) => {
                submit::follow(pass, spec, release, run, submission, flink)
            }
            Phase::Stopped { path, .. } => {
                settle::stopped(pass, run, path);
                None
            }
            _ => missing(pass, spec, release, run, flink),
        };
    };
    end_absence(run);
    pass.shown.job_status = Some(view.state.as_str().to_owned());
    if let Phase::Submitting(_) = run.phase {
        run.phase = Phase::Running;
        pass.ledger.retries.restart = None;
    }

    if view.state.has_ended() && !stop_in_flight {
        return settle::ended(pass, spec, release, run, view, flink);
    }
    namesake::check_listed_name(pass, release, run);
    if let Some(situation) = stop::proceed(pass, spec, goal, release, run, view) {
        return Some(situation);
    }
    let health = watch::watch(pass, spec, release, run, view);
    Some(stop::begin(pass, spec, goal, release, run, view, &flink.facts).unwrap_or(health))
}

/// The JobManager answers, and does not list a job that it once accepted.
fn missing(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    flink: &FlinkView,
) -> Option<Situation> {
    let mut patience = flink.facts.heartbeat_timeout.saturating_add(FENCE_MARGIN);
    if flink.facts.high_availability {
        patience = patience.max(FAILOVER_PATIENCE).max(spec.rollout_deadline);
    }
    watch::recall_checkpoint(pass, release, run);
    let until = absent_since(run, flink, pass.now) + patience;
    pass.shown.job_status = None;
    if flink.at >= until {
        // The same JobManager forgets a job only some time after it has ended.
        let expired = run.incarnation.is_some() && run.incarnation == flink.facts.incarnation;
        // An application's `main()` is running again, and may yet bring the job back.
        if release.spec.is_application && !expired {
            return Some(withdraw::begin(pass, run, Withdrawal::Lost));
        }
        settle::lost(pass, spec, release, run, expired);
        return None;
    }
    await_poll_after(pass, until);
    let message = format!(
        "The JobManager no longer lists the Flink job {}. Waiting {} s, until its tasks cannot be running",
        run.id,
        patience.as_secs()
    );
    Some(Situation::troubled(Life::Recovering, "JobMissing", message))
}

/// A new JobManager process starts the wait again: the job may have run, unseen, under the one before.
/// Standbys answer in turn, so each counts as new only once.
fn absent_since(run: &mut Run, flink: &FlinkView, now: Time) -> Time {
    let known = &mut run.missing_from;
    if let Some(process) = &flink.facts.incarnation
        && !known.contains(process)
    {
        known.drain(..known.len().saturating_sub(MOST_PROCESSES - 1));
        known.push(process.clone());
        run.missing_since = None;
    }
    *run.missing_since.get_or_insert(now)
}

fn end_absence(run: &mut Run) {
    run.missing_since = None;
    run.missing_from.clear();
}

/// Wakes the job once a poll that began after `time` can have ended.
pub(super) fn await_poll_after(pass: &mut Pass<'_>, time: Time) {
    pass.reached(time.max(pass.now) + seconds(1));
}

/// The submission has been decided; the next pass looks for the job.
pub(super) fn recheck(pass: &mut Pass<'_>) -> Situation {
    pass.reached(pass.now + Duration::from_millis(100));
    pass.in_transition = true;
    Situation::working(
        rollout_life(pass),
        "WaitingForTasks",
        watch::WAITING_FOR_TASKS,
    )
}

/// What to call a run that is not proved yet.
pub(super) fn rollout_life(pass: &Pass<'_>) -> Life {
    match (&pass.ledger.retries.recovery, &pass.ledger.fallback) {
        (Some(_), _) => Life::Recovering,
        (None, Some(_)) => Life::Upgrading,
        (None, None) => Life::Starting,
    }
}

/// Cancels the listed jobs that this object started: the ledger has given them up.
pub(super) fn end_strays(
    pass: &mut Pass<'_>,
    endpoint: &Endpoint,
    flink: &FlinkView,
    life: Life,
) -> Option<Situation> {
    let stray = flink
        .jobs
        .iter()
        .find(|job| !job.state.has_ended() && pass.job.identity.started(job.id))?;
    let message = format!(
        "Cancelling the Flink job {}, which appeared after it had been given up",
        stray.id
    );
    match cancel(pass, endpoint, stray.id) {
        Ok(true) => pass.warn("StrayJob", message.clone()),
        Ok(false) => {}
        Err(failure) => {
            let message = format!("{message}: {}", failure.cause);
            return Some(Situation::troubled(life, "CancelFailed", message));
        }
    }
    Some(Situation::troubled(life, "StrayJob", message))
}

/// With no run, a cluster that does not answer is no reason to wait.
pub(super) fn end_strays_of_release(pass: &mut Pass<'_>) -> Option<Situation> {
    let release = pass.ledger.release.as_ref();
    // An application has no JobManager without a run.
    let endpoint = release
        .filter(|own| !own.spec.is_application)?
        .endpoint
        .clone();
    let flink = pass.flink(&endpoint).ok()?;
    end_strays(pass, &endpoint, &flink, Life::Recovering)
}

/// Cancels a job, again and again while it is live. True the first time; an error if the last call failed.
pub(super) fn cancel(
    pass: &mut Pass<'_>,
    endpoint: &Endpoint,
    job: JobId,
) -> Result<bool, Failure> {
    pass.in_transition = true;
    let request = Cancel {
        endpoint: endpoint.clone(),
        job,
    };
    let is_first = match pass.outcome(request.clone()) {
        Outcome::Unheard => true,
        Outcome::Done(_, at) if pass.reached(at + CANCEL_AGAIN) => false,
        Outcome::Done(..) | Outcome::InFlight => {
            return pass.last_failure(request).map_or(Ok(false), Err);
        }
    };
    pass.command(request.clone());
    pass.last_failure(request).map_or(Ok(is_first), Err)
}
