//! Ends a live run on purpose, in a way that keeps its state.

use weir_spec::{DeletionMode, LifeCycleStatus as Life, SavepointFormat, UpgradeMode};

use super::{Goal, ownership, place, prepare, supervise, watch};
use crate::{
    ClusterView, Failure, FlinkFacts, FlinkState, JobView, Release, Run, Spec, Trigger,
    ledger::Phase,
    pass::{Outcome, Pass},
    request::{Checkpoint, ReadRetention, Savepoint, SavepointOutcome},
    retry::Backoff,
    situation::Situation,
    storage::Directory,
    time::minutes,
};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Savepoint,
    /// Cancel, and carry the newest checkpoint.
    Checkpoint,
    /// Cancel at once, unless that would discard the checkpoints.
    CancelIfRetained,
    /// Cancel, whatever becomes of the state.
    Cancel,
}

fn may_change_backend(pass: &Pass<'_>, spec: &Spec) -> bool {
    (pass.ledger.release.as_ref())
        .is_some_and(|release| spec.may_change_backend_after(&release.spec))
}

/// How the goal wants the run ended, if it does.
fn method(pass: &mut Pass<'_>, spec: &Spec, goal: &Goal) -> Option<Method> {
    let of_mode = match spec.upgrade_mode {
        _ if !spec.stateful => Method::Cancel,
        // A restart may bring another Flink, which is surest to read a savepoint.
        _ if matches!(goal, Goal::MakeWay) => Method::Savepoint,
        _ if may_change_backend(pass, spec) => Method::Savepoint,
        UpgradeMode::Savepoint => Method::Savepoint,
        UpgradeMode::LastState | UpgradeMode::Stateless => Method::Checkpoint,
    };
    Some(match goal {
        Goal::Keep | Goal::Held(_) => return None,
        Goal::Change(..) => of_mode,
        // Suspending always works, so it does not wait for ever on savepoints that fail.
        Goal::Suspend | Goal::MakeWay => match pass
            .ledger
            .retries
            .stop
            .as_ref()
            .map(|retry| retry.first_at)
        {
            Some(first)
                if of_mode == Method::Savepoint && pass.reached(first + spec.rollout_deadline) =>
            {
                Method::Checkpoint
            }
            _ => of_mode,
        },
        Goal::Delete(deletion) => {
            let overdue = pass.reached(pass.job.deleted_at.unwrap_or_default() + deletion.timeout);
            match deletion.mode {
                DeletionMode::Savepoint if overdue => Method::CancelIfRetained,
                DeletionMode::Savepoint => Method::Savepoint,
                DeletionMode::Cancel | DeletionMode::Orphan => Method::Cancel,
            }
        }
    })
}

fn stop_request(release: &Release, run: &Run, trigger: &Trigger) -> Savepoint {
    Savepoint {
        endpoint: release.endpoint.clone(),
        job: run.id,
        trigger: trigger.clone(),
        stop: true,
    }
}

/// Takes the answer to a stop into the ledger. True while it is awaited.
pub(super) fn collect(pass: &mut Pass<'_>, release: &Release, run: &mut Run) -> bool {
    let Phase::Stopping(trigger) = &run.phase else {
        return false;
    };
    match pass.outcome(stop_request(release, run, trigger)) {
        Outcome::InFlight => return true,
        Outcome::Done(
            Ok(
                SavepointOutcome::Taken(path)
                | SavepointOutcome::Failed {
                    written: Some(path),
                    ..
                },
            ),
            _,
        ) => {
            // Flink fails a job for good whose stop breaks after the savepoint, so either way it ends.
            pass.savepoint_taken(&path, false);
            run.phase = Phase::Stopped { path, at: pass.now };
        }
        Outcome::Done(
            Ok(SavepointOutcome::Failed {
                cause,
                written: None,
            }),
            _,
        ) => {
            failed(pass, &Failure::refused("SavepointFailed", cause));
            run.phase = Phase::Running;
            // The restart that a failed stop causes is no sign of a crash loop.
            run.trouble = None;
        }
        Outcome::Done(Err(_), _) | Outcome::Unheard => {}
    }
    false
}

fn failed(pass: &mut Pass<'_>, failure: &Failure) {
    let retries = &mut pass.ledger.retries;
    let mut retry = Backoff::SAVEPOINT.after(retries.stop.as_ref(), failure, pass.now);
    retry.cause = format!(
        "The job goes on, because its state could not be saved: {}",
        retry.cause
    );
    retry.lasting = retry.attempts >= 3;
    retries.stop = Some(retry);
}

/// Carries on with a stop or a cancellation that has begun. None: there is none.
pub(super) fn proceed(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
    view: &JobView,
) -> Option<Situation> {
    match run.phase.clone() {
        Phase::Submitting(_) | Phase::Booting | Phase::Running => None,
        Phase::Cancelling { failure } => {
            let refusal = supervise::cancel(pass, &release.endpoint, run.id).err();
            if let Some(refusal) = refusal.filter(|_| view.state != FlinkState::Cancelling) {
                let message = format!("The job cannot be cancelled: {}", refusal.cause);
                return Some(Situation::troubled(
                    Life::Upgrading,
                    "CancelFailed",
                    message,
                ));
            }
            if view.state == FlinkState::Cancelling
                && pass.reached(view.since + spec.rollout_deadline)
            {
                let message =
                    "Flink has been cancelling the job for longer than the rollout's deadline";
                return Some(Situation::stalled(Life::Upgrading, "CancelFailed", message));
            }
            Some(failure.map_or_else(cancelling, |cause| {
                Situation::troubled(Life::Upgrading, "RollingBack", cause)
            }))
        }
        Phase::Stopped { at, .. } => {
            // It ends by itself within moments. If not, its state is safe, and it must not run on.
            if pass.reached(at + minutes(1)) {
                let _ = supervise::cancel(pass, &release.endpoint, run.id);
            }
            pass.in_transition = true;
            Some(stopping())
        }
        Phase::Stopping(_) if method(pass, spec, goal) == Some(Method::Cancel) => {
            Some(cancel(pass, release, run))
        }
        Phase::Stopping(_) if method(pass, spec, goal) == Some(Method::CancelIfRetained) => {
            Some(cancel_if_retained(pass, release, run))
        }
        Phase::Stopping(trigger) => {
            let mut situation = match pass.insist(stop_request(release, run, &trigger)) {
                Some(Err(failure)) => {
                    Situation::troubled(Life::Upgrading, "Stopping", failure.cause)
                }
                _ => stopping(),
            };
            // Flink's own checkpoint timeout ends the wait; a second stop would only break the first.
            if pass.reached(trigger.since + spec.rollout_deadline) {
                let mut message = "The savepoint has outlasted the rollout's deadline, and may still be under way".to_owned();
                if situation.is_error {
                    message = format!("{message}: {}", situation.message);
                }
                situation = Situation::stalled(Life::Upgrading, "SavepointSlow", message);
            }
            Some(situation)
        }
    }
}

fn stopping() -> Situation {
    Situation::working(
        Life::Upgrading,
        "Stopping",
        "Stopping the job with a savepoint",
    )
}

fn cancelling() -> Situation {
    Situation::working(Life::Upgrading, "Cancelling", "Cancelling the job")
}

fn cancel(pass: &mut Pass<'_>, release: &Release, run: &mut Run) -> Situation {
    run.phase = Phase::Cancelling { failure: None };
    let _ = supervise::cancel(pass, &release.endpoint, run.id);
    pass.tell("Cancelling", format!("Cancelling the Flink job {}", run.id));
    cancelling()
}

/// A job that would lose its state by a cancellation is left running, where it can still be saved.
fn cancel_if_retained(pass: &mut Pass<'_>, release: &Release, run: &mut Run) -> Situation {
    let request = ReadRetention {
        endpoint: release.endpoint.clone(),
        job: run.id,
    };
    let situation = match pass.ask(request) {
        Some(Ok(is_retained)) if is_retained || run.checkpoint.is_none() => {
            return cancel(pass, release, run);
        }
        Some(Ok(_)) => {
            let message = format!(
                "The Flink job {} took no savepoint, and a cancellation would discard its checkpoints, \
                so it is left running. Stop it in Flink",
                run.id
            );
            Situation::troubled(Life::Deleting, "CheckpointsNotRetained", message)
        }
        Some(Err(failure)) => Situation::troubled(Life::Deleting, failure.reason, failure.cause),
        None => cancelling(),
    };
    pass.leaves_run = true;
    situation
}

/// Begins to end the run, if the goal asks for it. None: its health is all there is to say.
pub(super) fn begin(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
    view: &JobView,
    facts: &FlinkFacts,
) -> Option<Situation> {
    let method = method(pass, spec, goal).filter(|_| run.phase == Phase::Running)?;
    if let Err(situation) = ownership::check_may_end(pass, release, run) {
        return Some(situation);
    }
    // A run that is not proved has nothing to save: its origin, or a checkpoint, is found afterwards.
    if method == Method::Cancel || !run.proved || run.batch {
        return Some(cancel(pass, release, run));
    }
    if method == Method::CancelIfRetained {
        return Some(cancel_if_retained(pass, release, run));
    }
    let broken = run.trouble.as_ref().is_some_and(|trouble| {
        trouble.crash_loop
            || (!view.all_running() && pass.reached(trouble.since + spec.rollout_deadline))
    });
    let directory = savepoint_dir(pass, spec, goal, release, facts);
    Some(
        match directory.filter(|_| method == Method::Savepoint && !broken) {
            Some(directory) => with_savepoint(pass, spec, release, run, view, directory),
            None => with_checkpoint(
                pass,
                release,
                run,
                view.all_running() && !broken && method == Method::Checkpoint,
            ),
        },
    )
}

/// The newest spec's directory, since the edit may be the one that adds or mends it.
fn savepoint_dir(
    pass: &Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    facts: &FlinkFacts,
) -> Option<String> {
    let newest = match (goal, place::cluster_of(pass, spec)) {
        (Goal::Change(next, _), _) => next.dirs.savepoints.clone(),
        (
            _,
            ClusterView::At {
                endpoint,
                state_dir,
            },
        ) if endpoint == release.endpoint => {
            prepare::dirs(pass.job.identity, spec, state_dir.as_deref(), facts).savepoints
        }
        _ => None,
    };
    newest.or_else(|| release.dirs.savepoints.clone())
}

fn with_savepoint(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    view: &JobView,
    directory: String,
) -> Situation {
    let steady = view.all_running() && run.trouble.is_none();
    let waiting = |pass: &Pass<'_>, otherwise: Situation| {
        pass.ledger
            .retries
            .stop
            .as_ref()
            .map_or(otherwise, |retry| {
                Situation::retrying(Life::Upgrading, retry)
            })
    };
    let due = pass
        .ledger
        .retries
        .stop
        .as_ref()
        .map(|retry| retry.next_at)
        .is_none_or(|at| pass.reached(at));
    if !due || !steady {
        let message = "Waiting for all tasks to run steadily, so that a savepoint can be taken";
        return waiting(
            pass,
            Situation::working(Life::Upgrading, "WaitingForTasks", message),
        );
    }
    // A stop that fails restarts the job from its last checkpoint, or empty if it has none.
    if run.checkpoint.is_none() {
        match pass.attempt(Checkpoint {
            endpoint: release.endpoint.clone(),
            job: run.id,
            before_stop: true,
        }) {
            Some(Ok(id)) => watch::note_triggered(release, run, id),
            Some(Err(failure)) => {
                failed(pass, &failure);
                return with_savepoint(pass, spec, release, run, view, directory);
            }
            None => return waiting(pass, checkpointing()),
        }
    }
    // A savepoint's name has only 24 bits of the job's id, which do not tell it from other jobs'.
    let directory = match Directory::of(pass.job.identity, &directory) {
        Directory { is_own: true, .. } => directory,
        Directory { path, .. } => format!("{path}/{}", run.id),
    };
    let trigger = Trigger {
        id: run.id.trigger(pass.ledger.next_serial()),
        directory,
        native: spec.savepoint_format == SavepointFormat::Native && !may_change_backend(pass, spec),
        since: pass.now,
    };
    pass.command(stop_request(release, run, &trigger));
    pass.reached(trigger.since + spec.rollout_deadline);
    pass.tell(
        "Stopping",
        format!("Stopping the Flink job {} with a savepoint", run.id),
    );
    run.phase = Phase::Stopping(trigger);
    stopping()
}

fn checkpointing() -> Situation {
    Situation::working(
        Life::Upgrading,
        "Checkpointing",
        "Taking a checkpoint before the job is stopped",
    )
}

fn with_checkpoint(
    pass: &mut Pass<'_>,
    release: &Release,
    run: &mut Run,
    can_checkpoint: bool,
) -> Situation {
    let (endpoint, job) = (release.endpoint.clone(), run.id);
    let retained = pass.ask(ReadRetention {
        endpoint: endpoint.clone(),
        job,
    });
    let has_state = run.checkpoint.is_some() || can_checkpoint;
    match retained {
        Some(Ok(false)) if has_state => {
            let message = "The job cannot be cancelled, because Flink would discard its checkpoints. \
                Use upgradeMode Savepoint while all its tasks run, or Stateless to drop its state";
            return Situation::stalled(Life::Upgrading, "CheckpointsNotRetained", message);
        }
        Some(Ok(_)) => {}
        Some(Err(failure)) => {
            return Situation::troubled(Life::Upgrading, failure.reason, failure.cause);
        }
        None => return checkpointing(),
    }
    // A fresh checkpoint shortens the replay. Without one, the last will do.
    if can_checkpoint {
        match pass.attempt(Checkpoint {
            endpoint,
            job,
            before_stop: true,
        }) {
            Some(Ok(id)) => watch::note_triggered(release, run, id),
            Some(Err(_)) => {}
            None => return checkpointing(),
        }
    }
    cancel(pass, release, run)
}
