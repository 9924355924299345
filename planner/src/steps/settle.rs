//! Closes the books on a run that is over: what state it left, and what comes next.

use std::time::Duration;

use weir_spec::LifeCycleStatus as Life;

use super::find_state;
use crate::{
    Failure, FlinkState, FlinkView, JobView, Litter, Release, Run, Snapshot, Spec, Time,
    ledger::{Carried, End, Lost, Phase, SetAside},
    pass::Pass,
    request::{Checkpoints, Read, ReadCheckpoints, ReadFailures},
    retry::Backoff,
    situation::Situation,
    time::minutes,
};

/// A run that lasts this long ends a series of recovery attempts.
const RECOVERED_AFTER: Duration = minutes(10);

const CACHE_MARGIN: Duration = Duration::from_millis(200);

/// A job that never stays up must not grow its status without bound.
const MOST_LITTER: usize = 20;
const MOST_SET_ASIDE: usize = 8;

/// Whether Flink keeps each run's checkpoints in a folder that is named after its id.
pub(super) fn has_run_folders(spec: &Spec) -> bool {
    let option = spec.option("execution.checkpointing.create-subdir");
    option.is_none_or(|on| !on.eq_ignore_ascii_case("false"))
}

/// Where Flink keeps this run's checkpoints. The job's code may have chosen another place.
pub(super) fn checkpoint_dir(release: &Release, run: &Run) -> Option<String> {
    let seen = run.checkpoint.as_ref().and_then(folder_of);
    let configured = || {
        let dir = release.dirs.checkpoints.as_ref()?.trim_end_matches('/');
        Some(match has_run_folders(&release.spec) {
            true => format!("{dir}/{}", run.id),
            false => dir.to_owned(),
        })
    };
    seen.map(str::to_owned).or_else(configured)
}

/// The run's origin is now the job's own past: its restore nonce is used, and there is no way back.
pub(super) fn progressed(pass: &mut Pass<'_>, run: &Run) {
    adopt_origin(pass, run);
    prove_release(pass);
    pass.ledger.earlier_job = None;
}

fn adopt_origin(pass: &mut Pass<'_>, run: &Run) {
    let ledger = &mut pass.ledger;
    ledger.state = run
        .origin
        .path
        .clone()
        .map_or(Carried::Nothing, Carried::At);
    ledger.restore_nonce = ledger
        .restore_nonce
        .max(run.origin.restore_nonce)
        .or(Some(0));
    if !run.proved {
        ledger.superseded = run.origin.predecessor.clone().or(ledger.superseded.take());
    }
}

fn prove_release(pass: &mut Pass<'_>) {
    pass.ledger.first_restore = None;
    let predecessor = pass.ledger.predecessor.take();
    pass.ledger.superseded = pass.ledger.superseded.take().or(predecessor);
    pass.ledger.fallback = None;
    if let Some(release) = &mut pass.ledger.release {
        release.proved = true;
    }
}

/// Carries state that the last run wrote itself. `directory` held that run's checkpoints.
pub(super) fn own_state(pass: &mut Pass<'_>, directory: Option<String>, path: Option<String>) {
    prove_release(pass);
    if let Some(directory) = directory {
        let checkpoint = path.clone().filter(|path| is_checkpoint(path));
        let litter = &mut pass.ledger.litter;
        litter.drain(..litter.len().saturating_sub(MOST_LITTER - 1));
        litter.push(Litter {
            directory,
            checkpoint,
        });
    }
    pass.ledger.state = path.map_or(Carried::Nothing, Carried::At);
}

pub(super) fn is_checkpoint(path: &str) -> bool {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .is_some_and(|name| name.starts_with("chk-"))
}

fn carry(pass: &mut Pass<'_>, run: &Run, path: Option<String>) {
    let directory = pass
        .ledger
        .release
        .as_ref()
        .and_then(|release| checkpoint_dir(release, run));
    adopt_origin(pass, run);
    own_state(pass, directory, path);
}

pub(super) fn stopped(pass: &mut Pass<'_>, run: &Run, path: String) {
    pass.savepoint_taken(&path, false);
    pass.ledger.retries.stop = None;
    pass.ledger.retries.recovery = None;
    carry(pass, run, Some(path));
}

/// Flink lists the run as ended. None once that is settled.
pub(super) fn ended(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    view: &JobView,
    flink: &FlinkView,
) -> Option<Situation> {
    let (endpoint, job, state) = (&release.endpoint, run.id, view.state);
    let on_purpose = matches!(run.phase, Phase::Cancelling { failure: None });
    if let Phase::Stopped { path, .. } = run.phase.clone() {
        stopped(pass, run, path);
        return None;
    }
    // Nobody wants this state, there is no checkpoint to clear away, and no older state would pass for
    // the newest: spare the wait for Flink's cache.
    if on_purpose
        && !spec.stateful
        && !release.spec.stateful
        && run.checkpoint.is_none()
        && run.origin.path.is_none()
        && pass.ledger.state == Carried::Nothing
        && state != FlinkState::Finished
    {
        return None;
    }

    // Someone else's stop may have gone to any directory, and only the statistics name it.
    let mut may_have_stopped = state == FlinkState::Finished || was_stopping(pass, run);
    let cause = match (&run.phase, state) {
        (Phase::Cancelling { failure }, _) => Some(failure.clone().unwrap_or_default()),
        (_, FlinkState::Failed) => {
            let reply = pass.ask(ReadFailures {
                endpoint: endpoint.clone(),
                job,
                ended: true,
            });
            let newest = reply.map(|failures| failures.unwrap_or_default().into_iter().next());
            may_have_stopped |= !matches!(&newest, Some(Some(it)) if !it.follows_savepoint);
            newest.map(|failure| {
                failure.map_or_else(|| "The job failed".into(), |failure| failure.cause)
            })
        }
        (_, FlinkState::Canceled) => {
            Some("The job was cancelled in Flink, not through this resource".into())
        }
        _ => Some("The job was stopped in Flink, not through this resource".into()),
    };
    let statistics = if pass.reached(view.since + flink.facts.cache_lag + CACHE_MARGIN) {
        pass.ask(ReadCheckpoints {
            endpoint: endpoint.clone(),
            job,
            read: Read::Final,
        })
    } else {
        let early = (!may_have_stopped).then(|| statistics_from_storage(pass, release, run));
        early.flatten().map(|statistics| Ok(Some(statistics)))
    };
    let (statistics, cause) = match (statistics, cause) {
        (Some(Ok(statistics)), Some(cause)) => (statistics.unwrap_or_default(), cause),
        (Some(Err(failure)), _) => {
            return Some(Situation::troubled(
                Life::Recovering,
                failure.reason,
                failure.cause,
            ));
        }
        (_, cause) => return Some(reading_state(run, state, cause)),
    };

    let was_asked = run.phase != Phase::Running || pass.ledger.retries.stop.is_some();
    // A plain savepoint that overlaps a stop takes its place in the statistics, and holds the same state.
    let is_stop = statistics.stopped || (was_asked && state == FlinkState::Finished);
    let is_newest = |savepoint: &Snapshot| {
        statistics
            .completed
            .as_ref()
            .is_none_or(|other| other.id <= savepoint.id)
    };
    let stop_path = statistics
        .savepoint
        .clone()
        .filter(|savepoint| is_stop && is_newest(savepoint));
    match stop_path.and_then(|savepoint| savepoint.path) {
        Some(path) => {
            let series = pass.ledger.retries.recovery.clone();
            stopped(pass, run, path);
            if was_asked {
                return None;
            }
            pass.ledger.retries.recovery = series;
        }
        // Another JobManager has no statistics of the run, so a stop may well be what ended it. With
        // standbys, the one that answers need not be the one that has changed.
        None if state == FlinkState::Finished
            && was_asked
            && (run.incarnation != flink.facts.incarnation
                || flink.facts.high_availability && statistics.completed.is_none())
            && !run.batch =>
        {
            lose_state(pass, release, run, true);
            return None;
        }
        None if state == FlinkState::Finished => {
            carry(pass, run, None);
            pass.ledger.retries.recovery = None;
            pass.ledger.end = Some(End::Finished);
            return None;
        }
        None => carry_newest(pass, release, run, statistics, flink),
    }
    if !on_purpose {
        let reason = if state == FlinkState::Failed || run.phase != Phase::Running {
            "JobFailed"
        } else {
            "JobCancelled"
        };
        failed(pass, spec, run, &Failure::refused(reason, cause));
    }
    None
}

/// A deletion may cancel a job in the middle of its stop.
fn was_stopping(pass: &Pass<'_>, run: &Run) -> bool {
    matches!(run.phase, Phase::Stopping(_))
        || pass.ledger.retries.stop.is_some()
        || (pass.job.deleted_at.is_some() && matches!(run.phase, Phase::Cancelling { .. }))
}

/// Flink's statistics lag for seconds after a job has ended, but storage has its last checkpoint at once.
/// None while only the statistics can tell.
fn statistics_from_storage(
    pass: &mut Pass<'_>,
    release: &Release,
    run: &mut Run,
) -> Option<Checkpoints> {
    // A pod would take longer than the wait, and checkpoints that are not retained are about to go.
    let spec = &release.spec;
    if spec.is_application || spec.sets("execution.checkpointing.externalized-checkpoint-retention")
    {
        return None;
    }
    let request = ReadCheckpoints {
        endpoint: release.endpoint.clone(),
        job: run.id,
        read: Read::Ended,
    };
    let cached = pass.ask(request)?.ok()?.filter(|it| !it.stopped)?;
    let triggered = run.checkpoint.as_ref().map(|known| known.id);
    let floor = triggered.max(cached.completed.as_ref().map(|it| it.id))?;
    // A path from Flink itself shows where the job's code keeps its checkpoints.
    let seen = cached.completed.as_ref().and_then(folder_of);
    let run_dir = seen
        .map(str::to_owned)
        .or_else(|| checkpoint_dir(release, run))?;
    let last = find_state::last_checkpoint(pass, release.host(), run.id, &run_dir, floor)?;
    Some(Checkpoints {
        completed: Some(last),
        ..Checkpoints::default()
    })
}

pub(super) fn folder_of(checkpoint: &Snapshot) -> Option<&str> {
    Some(checkpoint.path.as_ref()?.rsplit_once("/chk-")?.0)
}

fn reading_state(run: &Run, state: FlinkState, cause: Option<String>) -> Situation {
    let message = "The job has ended; reading which state it left";
    match (&run.phase, state) {
        (Phase::Running, FlinkState::Failed) => Situation::troubled(
            Life::Recovering,
            "JobFailed",
            cause.unwrap_or_else(|| "The job failed".into()),
        ),
        (Phase::Running, _) => Situation::working(Life::Recovering, "FindingState", message),
        _ => Situation::working(Life::Upgrading, "FindingState", message),
    }
}

/// Leaves the carried state alone if the run provably wrote none.
fn carry_newest(
    pass: &mut Pass<'_>,
    release: &Release,
    run: &mut Run,
    statistics: Checkpoints,
    flink: &FlinkView,
) {
    // After an HA failover the statistics begin anew, with one of the run's own checkpoints as restored.
    let id = run.id.to_string();
    let restored = statistics.restored.filter(|restored| {
        restored
            .path
            .as_ref()
            .is_some_and(|path| path.contains(&id))
    });
    let known = [
        run.checkpoint.take(),
        restored,
        statistics.completed.clone(),
    ];
    run.checkpoint = known
        .into_iter()
        .flatten()
        .max_by_key(|checkpoint| checkpoint.id);

    let floor = run.checkpoint.as_ref().map(|checkpoint| checkpoint.id);
    let newest = [statistics.completed, statistics.savepoint]
        .into_iter()
        .flatten()
        .max_by_key(|snapshot| snapshot.id);
    match newest {
        Some(Snapshot {
            id,
            path: Some(path),
        }) if Some(id) >= floor => carry(pass, run, Some(path)),
        // An application may have run under an earlier JobManager, of which the controller saw nothing.
        None if floor.is_none()
            && run.incarnation == flink.facts.incarnation
            && !release.spec.is_application => {}
        _ => lose_state(pass, release, run, false),
    }
}

/// No JobManager lists the run, and none of its tasks can be alive. If it has `expired`, it ended by itself.
pub(super) fn lost(pass: &mut Pass<'_>, spec: &Spec, release: &Release, run: &Run, expired: bool) {
    let may_have_finished = expired && run.phase == Phase::Running;
    lose_state(pass, release, run, may_have_finished);
    if may_have_finished && (!release.spec.stateful || run.batch) {
        pass.ledger.end = Some(End::Vanished);
        return;
    }
    let cause = format!("The JobManager has forgotten the Flink job {}", run.id);
    // Losing a JobManager says nothing against a new spec, so this is never a reason to roll back.
    if run.phase == Phase::Running {
        count_attempt(pass, spec, run, &Failure::refused("JobLost", cause));
    } else {
        pass.warn("JobLost", cause);
    }
}

pub(super) fn lose_state(
    pass: &mut Pass<'_>,
    release: &Release,
    run: &Run,
    may_have_finished: bool,
) {
    let is_new_start = run.origin.replaces_state || pass.ledger.state == Carried::Unseen;
    let set_aside = (is_new_start && !run.proved && run.checkpoint.is_none()).then(|| {
        let mut state = pass.ledger.state.clone();
        state.forget_set_aside_beyond(MOST_SET_ASIDE - 1);
        SetAside {
            state,
            restore_nonce: pass.ledger.restore_nonce,
        }
    });
    let superseded = pass.ledger.superseded.clone();
    adopt_origin(pass, run);
    // If the run wrote nothing, its predecessor's record still names the newest state.
    if set_aside.is_some() && !run.batch && run.origin.predecessor.is_some() {
        pass.ledger.predecessor = std::mem::replace(&mut pass.ledger.superseded, superseded);
    }
    if run.checkpoint.is_some() {
        prove_release(pass);
    }
    if run.batch {
        return;
    }
    let stop_dir = match &run.phase {
        Phase::Stopping(trigger) => {
            let own_folder = format!("/{}", run.id);
            Some(trigger.directory.trim_end_matches(&own_folder).to_owned())
        }
        _ => None,
    };
    let mut savepoint_dirs: Vec<_> = stop_dir
        .into_iter()
        .chain(release.dirs.savepoints.clone())
        .collect();
    savepoint_dirs.dedup();

    let savepoint = pass.shown.last_savepoint.clone().unwrap_or_default();
    let in_this_run = savepoint
        .time
        .is_some_and(|time| Time::from(time.0) > run.started_at);
    // A checkpoint that the run started from is removed once the run has its own.
    let origin = run
        .origin
        .path
        .clone()
        .filter(|path| !is_checkpoint(path) || run.checkpoint.is_none());
    let older = match (savepoint.path, origin) {
        (Some(path), _) if in_this_run => Some(path),
        (savepoint, origin) => origin.or(savepoint.filter(|_| run.origin.path.is_some())),
    };
    pass.ledger.state = Carried::Lost(Box::new(Lost {
        job: run.id,
        started_at: Some(run.started_at),
        was_stopping: was_stopping(pass, run),
        is_searched: false,
        checkpoints: checkpoint_dir(release, run),
        savepoint_dirs,
        floor: run.checkpoint.as_ref().map(|checkpoint| checkpoint.id),
        origin: run.origin.path.clone(),
        older,
        may_have_finished,
        set_aside,
    }));
}

/// The run is over against our will, and its state is settled: roll back, or try again.
pub(super) fn failed(pass: &mut Pass<'_>, spec: &Spec, run: &Run, failure: &Failure) {
    let ledger = &mut pass.ledger;
    if let Carried::Lost(lost) = &mut ledger.state
        && lost.job != run.id
        && rule_out_origin(lost, run, &failure.cause)
    {
        return;
    }
    if !spec.rollback || ledger.fallback.is_none() || failure.reason == "JobCancelled" {
        return count_attempt(pass, spec, run, failure);
    }
    roll_back(pass, spec, &failure.cause);
}

pub(super) fn roll_back(pass: &mut Pass<'_>, spec: &Spec, cause: &str) {
    let ledger = &mut pass.ledger;
    let given_up = std::mem::replace(&mut ledger.release, ledger.fallback.take());
    // A spec that came later has not been tried.
    if given_up.is_some_and(|release| release.spec == *spec) {
        ledger.rolled_back = Some(cause.to_owned());
    }
    ledger.retries.recovery = None;
    pass.warn(
        "RolledBack",
        format!("Rolling back to the last good spec: {cause}"),
    );
}

/// Drops the older state that stood in for lost state, if Flink did not find it. That is no fault of the spec's.
fn rule_out_origin(lost: &mut Lost, run: &Run, cause: &str) -> bool {
    // The fall-back is the last resort, so only Flink's own words for missing state rule it out.
    let signs = [
        "Cannot find checkpoint or savepoint",
        "Cannot find meta data file",
    ];
    let is_gone = signs.iter().any(|sign| cause.contains(sign));
    is_gone
        && !run.origin.replaces_state
        && (lost.older)
            .take_if(|older| run.origin.path.as_ref() == Some(older))
            .is_some()
}

fn count_attempt(pass: &mut Pass<'_>, spec: &Spec, run: &Run, failure: &Failure) {
    let lasted = run.proved && pass.now.since(run.started_at) >= RECOVERED_AFTER;
    let series = pass.ledger.retries.recovery.as_ref().filter(|_| !lasted);
    let mut retry = Backoff::RECOVERY.after(series, failure, pass.now);
    retry.lasting = false;
    if retry.attempts > spec.max_attempts {
        pass.ledger.end = Some(End::GaveUp);
    }
    pass.ledger.retries.recovery = Some(retry);
    pass.warn(failure.reason, failure.cause.clone());
}
