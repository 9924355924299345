//! The chores beside a job's life: periodic savepoints, records, retention and old checkpoints.

use std::{cmp::Reverse, time::Duration};

use weir_spec::{Cadence, SavepointFormat, SavepointReason, SavepointRecord};

use super::{Goal, ownership};
use crate::{
    Failure, Reach, RecordView, Release, Spec, Time, Trigger, fingerprint,
    ledger::{Periodic, Phase},
    pass::{Outcome, Pass},
    request::{Record, Retire, Savepoint, SavepointOutcome, Supersede, Sweep},
    retry::Backoff,
    time::minutes,
};

/// A periodic savepoint that has not answered by then is given up.
const SAVEPOINT_PATIENCE: Duration = minutes(60);

/// How often a savepoint that another controller's job needs is looked at again.
const NEEDED_PERIOD: Duration = minutes(10);

/// While the API server refuses records, the oldest are dropped. Their files stay.
const MOST_UNRECORDED: usize = 20;

pub(crate) fn keep_house(pass: &mut Pass<'_>, spec: &Spec, goal: &Goal, savepoints: &[RecordView]) {
    let steady = steady_release(pass).filter(|_| matches!(goal, Goal::Keep | Goal::Held(_)));
    follow_periodic(pass);
    begin_periodic(pass, spec, steady.as_ref());
    write_records(pass);
    if let Some(release) = &steady {
        ownership::catch_up(pass, release);
        forget_claimed(pass, release, savepoints);
        retire(pass, spec, release, savepoints);
        sweep(pass, release);
    }
    super::quota::release(pass, goal);
}

/// The release, if its run is proved and all its tasks run.
fn steady_release(pass: &Pass<'_>) -> Option<Release> {
    let (run, release) = pass.ledger.run.as_ref().zip(pass.ledger.release.as_ref())?;
    let Reach::Up(flink) = pass.world.flink(&release.endpoint) else {
        return None;
    };
    (run.proved && run.phase == Phase::Running && flink.job(run.id)?.all_running())
        .then(|| release.clone())
}

fn begin_periodic(pass: &mut Pass<'_>, spec: &Spec, steady: Option<&Release>) {
    let Some(cadence) = &spec.savepoint_cadence else {
        pass.ledger
            .periodic
            .take_if(|periodic| periodic.under_way.is_none());
        pass.ledger.retries.savepoint = None;
        return;
    };
    let run = pass
        .ledger
        .run
        .as_ref()
        .filter(|run| !run.batch)
        .map(|run| run.id);
    let (Some(release), Some(job)) = (steady, run) else {
        return;
    };
    let Some(directory) = release.dirs.savepoints.clone() else {
        return;
    };
    let periodic = pass.ledger.periodic.get_or_insert(Periodic {
        since: pass.now,
        under_way: None,
    });
    let due = match cadence {
        _ if periodic.under_way.is_some() => None,
        Cadence::Every(interval) => Some(periodic.since + *interval),
        Cadence::On(schedule) => schedule
            .next_after(periodic.since.timestamp())
            .map(Time::from),
    };
    let Some(due) = due else { return };
    let retry_at = pass
        .ledger
        .retries
        .savepoint
        .as_ref()
        .map(|retry| retry.next_at);
    if !pass.reached(retry_at.map_or(due, |at| at.max(due))) {
        return;
    }
    let native = spec.savepoint_format == SavepointFormat::Native;
    let trigger = Trigger {
        id: job.trigger(pass.ledger.next_serial()),
        directory,
        native,
        since: pass.now,
    };
    let endpoint = release.endpoint.clone();
    pass.command(Savepoint {
        endpoint: endpoint.clone(),
        job,
        trigger: trigger.clone(),
        stop: false,
    });
    if let Some(periodic) = &mut pass.ledger.periodic {
        periodic.under_way = Some((endpoint, job, trigger));
    }
}

/// A savepoint is followed to its end even if its job is stopped meanwhile, so that it gets a record.
fn follow_periodic(pass: &mut Pass<'_>) {
    let under_way = pass
        .ledger
        .periodic
        .as_ref()
        .and_then(|periodic| periodic.under_way.clone());
    let Some((endpoint, job, trigger)) = under_way else {
        return;
    };
    let (since, overdue) = (
        trigger.since,
        pass.reached(trigger.since + SAVEPOINT_PATIENCE),
    );
    let is_gone = (endpoint.managed.as_ref()).is_some_and(|name| pass.world.is_gone(name));
    let reachable = !is_gone && matches!(pass.world.flink(&endpoint), Reach::Up(_));
    let reply = reachable
        .then(|| {
            pass.insist(Savepoint {
                endpoint,
                job,
                trigger,
                stop: false,
            })
        })
        .flatten();
    let result = match reply {
        Some(Ok(SavepointOutcome::Taken(path))) => Ok(path),
        Some(Ok(SavepointOutcome::Failed { cause, .. })) => Err(cause),
        _ if overdue || is_gone => Err("Flink did not report its outcome".to_owned()),
        _ => return,
    };
    let Some(periodic) = &mut pass.ledger.periodic else {
        return;
    };
    periodic.under_way = None;
    match result {
        Ok(path) => {
            periodic.since = since;
            pass.ledger.retries.savepoint = None;
            pass.savepoint_taken(&path, true);
        }
        Err(cause) => {
            let failure = Failure::refused(
                "SavepointFailed",
                format!("A periodic savepoint failed: {cause}"),
            );
            let retries = &mut pass.ledger.retries;
            retries.savepoint =
                Some(Backoff::SAVEPOINT.after(retries.savepoint.as_ref(), &failure, pass.now));
        }
    }
}

/// The same savepoint always gets the same name, so writing its record twice is harmless.
pub(super) fn record_name(pass: &Pass<'_>, reason: SavepointReason, path: &str) -> String {
    let job = pass.job.identity;
    let suffix = hex::encode(fingerprint::<5>(&[&job.uid, path]));
    format!("{}-{}-{suffix}", job.name, reason.as_str().to_lowercase())
}

fn write_records(pass: &mut Pass<'_>) {
    let mut unrecorded = std::mem::take(&mut pass.ledger.unrecorded);
    unrecorded.drain(..unrecorded.len().saturating_sub(MOST_UNRECORDED));
    unrecorded.retain(|savepoint| {
        let reason = if savepoint.periodic {
            SavepointReason::Periodic
        } else {
            SavepointReason::Upgrade
        };
        let record = SavepointRecord {
            reason: Some(reason.to_string()),
            path: Some(savepoint.path.clone()),
            time: Some(savepoint.time.for_api()),
            ..SavepointRecord::default()
        };
        let name = record_name(pass, reason, &savepoint.path);
        !matches!(pass.ask(Record { name, record }), Some(Ok(())))
    });
    pass.ledger.unrecorded = unrecorded;

    if let Some(name) = pass.ledger.superseded.clone()
        && let Some(Ok(())) = pass.ask(Supersede { name })
    {
        pass.ledger.superseded = None;
        pass.reached(pass.now + Duration::from_millis(1));
    }
}

/// Flink deletes a savepoint that it has claimed, so its record would name nothing.
fn forget_claimed(pass: &mut Pass<'_>, release: &Release, savepoints: &[RecordView]) {
    let run = pass
        .ledger
        .run
        .as_ref()
        .filter(|run| run.checkpoint.is_some());
    let claimed = run.and_then(|run| run.origin.path.clone());
    // Under LEGACY, Flink uses the savepoint's files and leaves them.
    let mode = release
        .spec
        .settings
        .get("execution.state-recovery.claim-mode");
    let deletes =
        release.spec.claims_state() && mode.is_some_and(|it| it.eq_ignore_ascii_case("CLAIM"));
    if claimed.is_none() || !deletes {
        return;
    }
    pass.shown
        .last_savepoint
        .take_if(|last| last.path == claimed);
    let is_stale =
        |view: &&RecordView| view.record.is_some() && !view.is_live_final() && view.path == claimed;
    for view in savepoints.iter().filter(is_stale) {
        pass.ask(Retire {
            endpoint: release.endpoint.clone(),
            name: view.name.clone(),
            path: None,
        });
    }
}

/// Disposes of the records beyond `savepoints.keep`. Savepoints that users asked for are theirs.
fn retire(pass: &mut Pass<'_>, spec: &Spec, release: &Release, savepoints: &[RecordView]) {
    let mut records: Vec<_> = savepoints
        .iter()
        .filter(|view| view.record.is_some() && !view.is_live_final())
        .collect();
    records.sort_by_key(|view| (view.path.is_none(), Reverse(view.time), &view.name));
    let last = pass
        .shown
        .last_savepoint
        .as_ref()
        .and_then(|last| last.path.as_deref());
    let needed = |view: &RecordView| {
        view.path.as_deref().is_some_and(|path| {
            Some(path) == last
                || pass.ledger.needed_paths().any(|needed| needed == path)
                || pass.world.needed_elsewhere(path, Some(&view.name))
        })
    };
    let mut excess: Vec<_> = records
        .into_iter()
        .skip(spec.savepoints_kept)
        .filter(|view| !needed(view))
        .collect();
    if !excess.is_empty() && !ownership::may_remove_state(pass, release) {
        return;
    }
    let request_for = |view: &RecordView| {
        let is_twin = |other: &RecordView| other.name != view.name && other.path == view.path;
        Retire {
            endpoint: release.endpoint.clone(),
            name: view.name.clone(),
            path: view
                .path
                .clone()
                .filter(|_| !savepoints.iter().any(is_twin)),
        }
    };
    excess.retain(|view| {
        let request = request_for(view);
        if pass.recall(request.clone()) != Some(false) {
            return true;
        }
        if let Outcome::Done(_, at) = pass.outcome(request.clone())
            && pass.reached(at + NEEDED_PERIOD)
        {
            pass.command(request);
        }
        false
    });
    let failed = pass.ledger.retries.disposal.clone();
    // After a failure the next in line gets a turn, so that one stuck savepoint holds up no other.
    let turn = failed.as_ref().map_or(0, |retry| retry.attempts as usize) % excess.len().max(1);
    let Some(view) = excess.iter().rev().nth(turn) else {
        pass.ledger.retries.disposal = None;
        return;
    };
    if failed
        .as_ref()
        .is_some_and(|retry| !pass.reached(retry.next_at))
    {
        return;
    }
    let request = request_for(view);
    match pass.outcome(request.clone()) {
        Outcome::Unheard => pass.command(request),
        Outcome::Done(Err(failure), _) => {
            let cause = format!(
                "The savepoint of {} could not be disposed of: {}",
                view.name, failure.cause
            );
            let retry = Backoff::SAVEPOINT.after(
                failed.as_ref(),
                &Failure::refused("DisposalFailed", cause),
                pass.now,
            );
            pass.reached(retry.next_at);
            pass.ledger.retries.disposal = Some(retry);
        }
        Outcome::InFlight | Outcome::Done(Ok(_), _) => {}
    }
}

/// A run's first checkpoint is complete in itself, so the checkpoints of earlier runs can go.
fn sweep(pass: &mut Pass<'_>, release: &Release) {
    let Some((litter, run)) = pass
        .ledger
        .litter
        .first()
        .cloned()
        .zip(pass.ledger.run.as_ref())
    else {
        return;
    };
    if run.checkpoint.is_none() && run.origin.path.is_some() {
        return;
    }
    // A job that claims what it restores from goes on using those files, and clears them itself.
    let keep = release.spec.claims_state() || pass.world.needed_elsewhere(&litter.directory, None);
    if !keep {
        if !ownership::may_remove_state(pass, release) {
            return;
        }
        let request = Sweep {
            host: release.host(),
            litter: litter.clone(),
        };
        match pass.outcome(request.clone()) {
            Outcome::Unheard => return pass.command(request),
            Outcome::InFlight => return,
            Outcome::Done(Err(failure), at) if failure.kind != crate::FailureKind::Refused => {
                if pass.reached(at + minutes(1)) {
                    pass.command(request);
                }
                return;
            }
            Outcome::Done(Err(failure), _) => {
                pass.warn(
                    "CleanupFailed",
                    format!("{} is left behind: {}", litter.directory, failure.cause),
                );
            }
            Outcome::Done(Ok(()), _) => {}
        }
    }
    pass.ledger.litter.remove(0);
    pass.reached(pass.now + Duration::from_millis(1));
}
