//! Lets a deleted job go, and leaves word for a successor of the same name.

use std::time::Duration;

use weir_spec::{
    DeletionMode, LifeCycleStatus as Life, ResolvedDeletion, SavepointReason, SavepointRecord,
};

use super::{find_state, keep_house, ownership, place, restore, supervise};
use crate::{
    ledger::Carried,
    pass::{Outcome, Pass},
    request::{Question, Record, Supersede},
    retry::Backoff,
    situation::Situation,
    time::seconds,
};

/// After the timeout, how long a JobManager that answers gets to cancel the job, and then how long the
/// API server gets to take the record.
const GRACE: Duration = seconds(15);

/// A successor may start from the wrong state without the records, so time alone does not give them up:
/// the grace can pass with hardly a try.
const MOST_RECORD_FAILURES: u32 = 10;

/// `of_run` is given while a run is, or may be, live.
pub(crate) fn delete(
    pass: &mut Pass<'_>,
    deletion: ResolvedDeletion,
    of_run: Option<Situation>,
) -> Situation {
    let timeout_at = pass.job.deleted_at.unwrap_or_default() + deletion.timeout;
    let orphan = deletion.mode == DeletionMode::Orphan;
    let unsettled = of_run
        .or_else(|| {
            (!orphan)
                .then(|| supervise::end_strays_of_release(pass))
                .flatten()
        })
        .or_else(|| find_lost_state(pass).err());
    pass.leaves_run |= (orphan && pass.ledger.run.is_some())
        || (deletion.mode == DeletionMode::Savepoint && has_state_only_while_it_runs(pass));
    if let Some(situation) = &unsettled {
        let grace = if situation.life == Life::UnhealthyJobManager {
            Duration::ZERO
        } else {
            GRACE
        };
        if !pass.reached(timeout_at) || !is_over(pass, grace) {
            return situation.clone();
        }
    }

    let is_overdue = pass.now >= timeout_at;
    let mut pending = pass.ledger.superseded.is_some();
    if let Some(name) = pass.ledger.superseded.clone().filter(|_| is_overdue) {
        count_failure(pass, Supersede { name });
    }
    let mut unrecorded = None;
    let mut situation = Situation::working(
        Life::Deleting,
        "Recording",
        "Writing the job's final record",
    );
    if let Some(record) = final_record(pass, deletion) {
        let name = keep_house::record_name(pass, SavepointReason::Final, "");
        let request = Record { name, record };
        if is_overdue {
            count_failure(pass, request.clone());
        }
        match pass.ask(request) {
            Some(Ok(())) => {}
            Some(Err(failure)) => {
                pending = true;
                unrecorded = Some(failure.cause.clone());
                situation = Situation::troubled(Life::Deleting, failure.reason, failure.cause);
            }
            None => pending = true,
        }
    }
    if !is_overdue && pass.ledger.run.is_none() {
        pending |= !ownership::disown(pass);
    }
    if pending && !(pass.reached(timeout_at) && is_over(pass, GRACE + GRACE) && has_tried(pass)) {
        return situation;
    }

    pass.may_go = true;
    match (unsettled, unrecorded) {
        (Some(situation), _) => {
            let message = format!(
                "The deletion timed out, and the job may still run in Flink: {}",
                situation.message
            );
            Situation::troubled(Life::Deleting, "DeletionTimedOut", message)
        }
        (None, Some(cause)) => {
            let state = match &pass.ledger.state {
                Carried::At(path) => format!("; its newest state is at {path}"),
                _ => String::new(),
            };
            let message = format!(
                "The deletion timed out, and the job leaves no final record{state}: {cause}"
            );
            Situation::troubled(Life::Deleting, "DeletionTimedOut", message)
        }
        _ if is_overdue && deletion.mode == DeletionMode::Savepoint && !is_saved(pass) => {
            let message = "The deletion timed out before a savepoint was taken; the checkpoints that the job retains are kept";
            Situation::troubled(Life::Deleting, "DeletionTimedOut", message)
        }
        _ => Situation::working(Life::Deleting, "Released", "The job is released"),
    }
}

/// The final record should name the state of a lost run, and it takes the job's cluster to look for it.
fn find_lost_state(pass: &mut Pass<'_>) -> Result<(), Situation> {
    let ledger = &pass.ledger;
    let (Carried::Lost(lost), None, Some(release)) =
        (&ledger.state, &ledger.run, ledger.release.clone())
    else {
        return Ok(());
    };
    if lost.is_searched {
        return Ok(());
    }
    match (&release.endpoint.managed, release.spec.revision()) {
        (Some(name), Some(revision)) => {
            // A job that was suspended or had given up gets its cluster back for this.
            (pass.ledger.claim, pass.ledger.end) = (pass.ledger.claim.max(1), None);
            place::wait(
                pass.world.readiness(name, Some(revision), 0),
                Life::Deleting,
            )?;
        }
        (Some(name), None) if pass.world.is_gone(name) => return Ok(()),
        _ => {}
    }
    let doubt = find_state::of_lost_run(pass, release.host())?;
    if let (Carried::Lost(lost), Some(_)) = (&mut pass.ledger.state, doubt) {
        lost.is_searched = true;
    }
    pass.ledger.claim = 0;
    Ok(())
}

/// Removing the job's own cluster would end it, and Flink would then delete its checkpoints.
fn has_state_only_while_it_runs(pass: &Pass<'_>) -> bool {
    let (ledger, key) = (
        &pass.ledger,
        "execution.checkpointing.externalized-checkpoint-retention",
    );
    let retention = (ledger.release.as_ref()).and_then(|release| release.spec.settings.get(key));
    ledger
        .run
        .as_ref()
        .is_some_and(|run| run.checkpoint.is_some())
        && retention.is_some_and(|it| !it.eq_ignore_ascii_case("RETAIN_ON_CANCELLATION"))
}

fn is_saved(pass: &Pass<'_>) -> bool {
    let last = pass.shown.last_savepoint.as_ref();
    matches!(&pass.ledger.state, Carried::At(path) if last.and_then(|last| last.path.as_ref()) == Some(path))
}

/// A controller that was away at the timeout must still have its try, so the grace starts when it is back,
/// and does not end while a first call is unanswered.
fn is_over(pass: &mut Pass<'_>, grace: Duration) -> bool {
    let since = *pass.ledger.overdue_since.get_or_insert(pass.now);
    pass.reached(since + grace) && !pass.awaits_first_reply()
}

fn count_failure(pass: &mut Pass<'_>, write: impl Question<Answer = ()>) {
    if let Outcome::Done(Err(failure), at) = pass.outcome(write)
        && !has_tried(pass)
    {
        let series = &mut pass.ledger.retries.record;
        if series.as_ref().is_none_or(|retry| at >= retry.next_at) {
            *series = Some(Backoff::COUNT.after(series.as_ref(), &failure, at));
        }
    }
}

fn has_tried(pass: &Pass<'_>) -> bool {
    let series = pass.ledger.retries.record.as_ref();
    series.is_some_and(|retry| retry.attempts >= MOST_RECORD_FAILURES)
}

/// None if the job leaves nothing that a successor could lose.
fn final_record(pass: &Pass<'_>, deletion: ResolvedDeletion) -> Option<SavepointRecord> {
    let ledger = &pass.ledger;
    let release = ledger.release.as_ref()?;
    let kept_state = release.spec.stateful
        || ledger
            .fallback
            .as_ref()
            .is_some_and(|old| old.spec.stateful);
    if !kept_state && deletion.mode != DeletionMode::Savepoint {
        return None;
    }
    let (path, note) = match (&ledger.run, &ledger.state) {
        (Some(run), _) => (
            None,
            Some(format!(
                "was deleted while its Flink job {} may still have run",
                run.id
            )),
        ),
        (None, Carried::Unseen | Carried::Nothing) => return None,
        (None, Carried::Lost(lost)) => (
            None,
            Some(format!(
                "lost track of the state of its Flink job {}",
                lost.job
            )),
        ),
        (None, Carried::At(path)) if deletion.mode == DeletionMode::Cancel => (
            None,
            Some(format!(
                "was cancelled without a savepoint, and left its newest state at {path}"
            )),
        ),
        (None, Carried::At(path)) => (Some(path.clone()), None),
    };
    let of_run = ledger.run.as_ref().and_then(|run| run.origin.restore_nonce);
    let mut restores = ledger.restores.clone();
    let blocks = ledger.specs().filter_map(|spec| spec.restore.as_ref());
    restore::add_restores(&mut restores, blocks.map(restore::fingerprint_of));
    restore::add_restores(
        &mut restores,
        (!ledger.has_all_restores).then(|| restore::UNKNOWN.into()),
    );
    Some(SavepointRecord {
        restores: Some(restores),
        reason: Some(SavepointReason::Final.to_string()),
        path,
        time: pass.job.deleted_at.map(crate::Time::for_api),
        restore_nonce: Some(ledger.restore_nonce.max(of_run).unwrap_or(0)),
        note,
    })
}
