//! Judges the health of a live run: first until it is proved, then for as long as it lasts.

use std::time::Duration;

use weir_spec::LifeCycleStatus as Life;

use super::{settle, supervise};
use crate::{
    FlinkState, JobView, Release, Run, Snapshot, Spec,
    ledger::{Phase, Trouble},
    pass::{AGAIN, Pass},
    request::{Checkpoint, Checkpoints, JobFailure, Read, ReadCheckpoints, ReadFailures},
    situation::Situation,
    time::{minutes, seconds},
};

pub(super) const WAITING_FOR_TASKS: &str = "Waiting for all tasks to run";

/// How long a restore or a first checkpoint that has not failed may outlast the rollout's deadline.
const SLOW_STATE_PATIENCE: Duration = minutes(60);

/// All tasks must run this long before a spell of trouble is over.
const STEADY: Duration = seconds(10);

/// This many failures within the window, or in one spell of trouble, are a crash loop.
const CRASH_LOOP: usize = 3;
const CRASH_WINDOW_MILLIS: i64 = 5 * 60_000;

/// A crash loop is over once all tasks have run this long.
const STEADY_AFTER_CRASHES: Duration = seconds(90);

const CHECKPOINT_READ_PERIOD: Duration = seconds(10);

pub(super) fn watch(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    view: &JobView,
) -> Situation {
    if !run.proved {
        if let Some(situation) = prove(pass, spec, release, run, view) {
            return situation;
        }
        settle::progressed(pass, run);
        run.proved = true;
    }
    read_checkpoints(pass, release, run);
    // A checkpoint can prove the run before a poll has shown its tasks, which is no trouble yet.
    if view.all_running() {
        run.running_at.get_or_insert(pass.now);
    } else if !run.has_run()
        && !run.batch
        && run.trouble.is_none()
        && !pass.reached(view.since + STEADY)
    {
        return supervise::recheck(pass);
    }
    if let Some(situation) = trouble(pass, spec, release, run, view) {
        return situation;
    }
    Situation::ready(Life::Healthy, "The job is running")
}

/// None once all tasks run and, for a stateful job, a checkpoint has completed.
fn prove(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    view: &JobView,
) -> Option<Situation> {
    let life = supervise::rollout_life(pass);
    let (endpoint, job) = (&release.endpoint, run.id);
    pass.in_transition = true;
    if view.all_running() {
        run.running_at.get_or_insert(pass.now);
        if !release.spec.stateful {
            return None;
        }
    }

    // Most runs are proved before there is any point in these reads.
    let mut last_failure = None;
    if pass.reached(run.started_at + AGAIN) {
        match pass.ask_every(
            AGAIN,
            ReadCheckpoints {
                endpoint: endpoint.clone(),
                job,
                read: Read::Prompt,
            },
        ) {
            Some(Ok(Some(Checkpoints {
                completed: Some(completed),
                ..
            }))) => {
                run.checkpoint = Some(completed);
                return None;
            }
            Some(Ok(None)) if view.tasks.running > 0 => {
                run.batch = true;
                return None;
            }
            _ => {}
        }
        last_failure = failures(pass, release, run)
            .into_iter()
            .next()
            .map(|failure| failure.cause);
    }

    let mut busy_with_state = view.tasks.initializing > 0 || view.state == FlinkState::Initializing;
    let mut situation = Situation::working(life, "WaitingForTasks", WAITING_FOR_TASKS);
    if view.all_running() {
        let pause =
            (pass.now.since(run.running_at.unwrap_or(pass.now)) / 4).clamp(AGAIN, minutes(2));
        match pass.ask_every(
            pause,
            Checkpoint {
                endpoint: endpoint.clone(),
                job,
                before_stop: false,
            },
        ) {
            Some(Ok(id)) => {
                note_triggered(release, run, id);
                return None;
            }
            Some(Err(failure)) => {
                situation = Situation::troubled(life, "CheckpointFailed", failure.cause)
            }
            None => {
                busy_with_state = true;
                situation = Situation::working(
                    life,
                    "WaitingForCheckpoint",
                    "Waiting for the first checkpoint",
                );
            }
        }
    } else if let Some(waiting) = lack_of_slots(pass, view, life) {
        situation = waiting;
    }
    if let Some(cause) = last_failure {
        busy_with_state = false;
        situation = Situation::troubled(life, "TasksFailing", cause);
    }

    let patience = if busy_with_state {
        SLOW_STATE_PATIENCE
    } else {
        Duration::ZERO
    };
    if !pass.reached(run.running_at.unwrap_or(run.started_at) + spec.rollout_deadline + patience) {
        return Some(situation);
    }
    let cause = format!(
        "No progress within the rollout's deadline: {}",
        situation.message
    );
    if spec.rollback && pass.ledger.fallback.is_some() {
        run.phase = Phase::Cancelling {
            failure: Some(cause.clone()),
        };
        let _ = supervise::cancel(pass, endpoint, job);
        return Some(Situation::troubled(life, "RollingBack", cause));
    }
    // With nothing to go back to, the job is left to come right by itself.
    Some(Situation::stalled(life, "DeadlineExceeded", cause))
}

fn lack_of_slots(pass: &mut Pass<'_>, view: &JobView, life: Life) -> Option<Situation> {
    (view.lacks_slots() && pass.reached(view.since + AGAIN)).then(|| {
        let message = "The cluster has too few free slots for the job's tasks; add TaskManagers or lower the parallelism";
        Situation::troubled(life, "WaitingForSlots", message)
    })
}

fn failures(pass: &mut Pass<'_>, release: &Release, run: &Run) -> Vec<JobFailure> {
    let request = ReadFailures {
        endpoint: release.endpoint.clone(),
        job: run.id,
        ended: false,
    };
    pass.ask_every(AGAIN, request)
        .and_then(Result::ok)
        .unwrap_or_default()
}

/// Flink answers a trigger with an id alone. A later read of the statistics corrects the path.
pub(super) fn note_triggered(release: &Release, run: &mut Run, id: u64) {
    if run.checkpoint.as_ref().is_none_or(|known| known.id < id) {
        let path = settle::checkpoint_dir(release, run).map(|dir| format!("{dir}/chk-{id}"));
        run.checkpoint = Some(Snapshot { id, path });
    }
}

fn trouble(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    view: &JobView,
) -> Option<Situation> {
    let running = view.all_running() || (run.batch && view.state == FlinkState::Running);
    let finishing = view.state == FlinkState::Running && view.tasks.finished == view.tasks.total;
    let calm = |trouble: &Trouble| {
        if trouble.crash_loop {
            STEADY_AFTER_CRASHES
        } else {
            STEADY
        }
    };
    if finishing
        || (running
            && run
                .trouble
                .as_ref()
                .is_none_or(|trouble| pass.reached(view.since + calm(trouble))))
    {
        run.trouble = None;
        return None;
    }
    let failures = failures(pass, release, run);
    let trouble = run.trouble.get_or_insert(Trouble {
        since: pass.now,
        flink_time: view.flink_time,
        cause: None,
        crash_loop: false,
    });
    if !trouble.crash_loop {
        // The failure that began the trouble came a little before the poll that saw it.
        let began = trouble.flink_time.saturating_sub(5_000);
        let window = began.min(view.flink_time.saturating_sub(CRASH_WINDOW_MILLIS));
        // Each stop that fails restarts the job, which is no fault of the job's.
        let excused = pass
            .ledger
            .retries
            .stop
            .as_ref()
            .map_or(0, |retry| retry.attempts as usize);
        let count = failures
            .iter()
            .filter(|failure| failure.flink_time >= window)
            .count();
        trouble.crash_loop = count >= CRASH_LOOP + excused;
        let recent: Vec<_> = failures
            .into_iter()
            .filter(|failure| failure.flink_time >= began)
            .collect();
        trouble.cause = recent
            .into_iter()
            .next()
            .map(|failure| failure.cause)
            .or(trouble.cause.take());
    }

    let cause = trouble
        .cause
        .as_deref()
        .unwrap_or("Not all of the job's tasks are running");
    if trouble.crash_loop {
        return Some(Situation::stalled(Life::Recovering, "CrashLoop", cause));
    }
    if running {
        return None;
    }
    pass.in_transition = true;
    let mut situation = lack_of_slots(pass, view, Life::Recovering)
        .unwrap_or_else(|| Situation::troubled(Life::Recovering, "TasksFailing", cause));
    if pass.reached(trouble.since + spec.rollout_deadline) {
        situation.standing = crate::Standing::Stalled;
    }
    Some(situation)
}

fn routine_read(release: &Release, run: &Run) -> ReadCheckpoints {
    ReadCheckpoints {
        endpoint: release.endpoint.clone(),
        job: run.id,
        read: Read::Routine,
    }
}

fn read_checkpoints(pass: &mut Pass<'_>, release: &Release, run: &mut Run) {
    if run.batch {
        return;
    }
    let Some(Ok(statistics)) = pass.ask_every(CHECKPOINT_READ_PERIOD, routine_read(release, run))
    else {
        return;
    };
    let Some(Checkpoints {
        completed,
        savepoint,
        failed,
        ..
    }) = statistics
    else {
        return;
    };
    // A single failure is routine: every restart causes one.
    let newest = completed
        .iter()
        .chain(&savepoint)
        .map(|snapshot| snapshot.id)
        .max();
    match failed
        .filter(|(id, _)| newest.is_none_or(|newest| *id > newest.saturating_add(1)) && *id > 1)
    {
        Some((_, cause)) if run.checkpoint_failure.is_none() => {
            run.checkpoint_failure = Some(format!("Checkpoints are failing: {cause}"));
        }
        Some(_) => {}
        None => run.checkpoint_failure = None,
    }
    // That there is a checkpoint at all is worth one write, and so is a directory that the job's code chose.
    let seen_in = completed.as_ref().and_then(settle::folder_of);
    match (&mut run.checkpoint, seen_in) {
        (None, _) => run.checkpoint = completed,
        (Some(known), Some(seen_in))
            if !settle::folder_of(known).is_some_and(|dir| is_same_folder(dir, seen_in)) =>
        {
            known.path = Some(format!("{seen_in}/chk-{}", known.id));
        }
        _ => {}
    }
}

/// Flink spells `file:///a` as `file:/a`.
fn is_same_folder(one: &str, other: &str) -> bool {
    fn parts(path: &str) -> impl Iterator<Item = &str> {
        path.split('/').filter(|part| !part.is_empty())
    }
    parts(one).eq(parts(other))
}

/// Moves the last checkpoint seen from memory to the ledger.
pub(super) fn recall_checkpoint(pass: &Pass<'_>, release: &Release, run: &mut Run) {
    let seen = pass
        .recall(routine_read(release, run))
        .flatten()
        .and_then(|statistics| statistics.completed);
    if let Some(seen) = seen.filter(|seen| {
        run.checkpoint
            .as_ref()
            .is_none_or(|known| known.id <= seen.id)
    }) {
        run.checkpoint = Some(seen);
    }
}

/// For a pass that writes anyway.
pub(crate) fn note_last_checkpoint(pass: &mut Pass<'_>) {
    if let Some(mut run) = pass.ledger.run.take() {
        if let Some(release) = &pass.ledger.release {
            recall_checkpoint(pass, release, &mut run);
        }
        pass.ledger.run = Some(run);
    }
}
