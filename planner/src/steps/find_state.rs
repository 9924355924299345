//! Looks in storage for the state that a run has left. What cannot be listed is never guessed.

use std::time::Duration;

use weir_spec::LifeCycleStatus as Life;

use super::settle;
use crate::{
    JobId, Snapshot,
    ledger::{Carried, Lost},
    pass::Pass,
    request::Search,
    situation::Situation,
    storage::{
        Directory, Host, Listing, Location, Runs, SnapshotKind, StoredSnapshot, is_same_snapshot,
    },
    time::{minutes, seconds},
};

/// How far the storage's clock may be from the controller's.
const CLOCK_SKEW: Duration = seconds(30);

/// How often a job that waits for its storage asks again. For an application, each time takes a pod.
pub(super) fn period(host: &Host, has_failed: bool) -> Duration {
    match (&host.application, has_failed) {
        (None, true) => seconds(3),
        (None, false) => seconds(15),
        (Some(_), true) => seconds(20),
        (Some(_), false) => minutes(2),
    }
}

fn searching(life: Life) -> Situation {
    Situation::working(life, "FindingState", "Looking for the job's state")
}

pub(super) fn list(pass: &mut Pass<'_>, request: Search, life: Life) -> Result<Listing, Situation> {
    let host = request.host.clone();
    let reply = pass.ask_again(request, |reply| Some(period(&host, reply.is_err())));
    // The newest state may well be there, so nothing older will do.
    reply.ok_or_else(|| searching(life))?.map_err(|failure| {
        let message = format!("Flink cannot look for the job's state: {}", failure.cause);
        Situation::troubled(life, "StorageUnavailable", message)
    })
}

/// `run_dir` is where the run's `chk-N` folders are believed to be.
fn request(pass: &Pass<'_>, host: Host, job: JobId, run_dir: &str) -> Search {
    let base = run_dir.strip_suffix(&format!("/{job}"));
    let mut directory = Directory::of(pass.job.identity, base.unwrap_or(run_dir));
    // With `create-subdir: false` a job has the whole directory to itself.
    directory.is_own |= base.is_none();
    Search {
        host,
        runs: Runs::One(job),
        checkpoint_dirs: vec![directory],
        savepoint_dirs: Vec::new(),
        paths: Vec::new(),
        after: None,
    }
}

fn newest_checkpoint(listing: &Listing) -> Option<&StoredSnapshot> {
    let checkpoints = listing.snapshots.iter();
    let checkpoints = checkpoints.filter(|it| it.kind == SnapshotKind::Checkpoint);
    checkpoints.min_by_key(|it| it.location)
}

/// The last checkpoint of a run that has ended, and is known to have completed the one with the id `floor`.
pub(super) fn last_checkpoint(
    pass: &mut Pass<'_>,
    host: Host,
    job: JobId,
    run_dir: &str,
    floor: u64,
) -> Option<Snapshot> {
    let listing = pass.ask(request(pass, host, job, run_dir))?.ok()?;
    let found = newest_checkpoint(&listing).filter(|found| found.id >= floor)?;
    Some(Snapshot {
        id: found.id,
        path: Some(found.path.clone()),
    })
}

/// Carries the state of a lost run, if storage tells what that is. Otherwise it says why not.
pub(super) fn of_lost_run(pass: &mut Pass<'_>, host: Host) -> Result<Option<String>, Situation> {
    let Carried::Lost(lost) = &pass.ledger.state else {
        return Ok(None);
    };
    let lost = (**lost).clone();
    let Some(run_dir) = lost.checkpoints.clone() else {
        return Ok(Some("it had no checkpoint directory".into()));
    };
    let savepoint_dirs = lost.savepoint_dirs.iter();
    let request = Search {
        savepoint_dirs: Vec::from_iter(
            savepoint_dirs.map(|it| Directory::of(pass.job.identity, it)),
        ),
        ..request(pass, host, lost.job, &run_dir)
    };
    let listing = list(pass, request, Life::Recovering)?;
    match newest_of(&lost, &listing) {
        Err(doubt) => return Ok(Some(doubt)),
        Ok(Some(found)) if Some(found.id) >= lost.floor => {
            settle::own_state(pass, Some(run_dir), Some(found.path.clone()));
        }
        // A job that finishes takes its checkpoints with it.
        _ if lost.may_have_finished => {
            return Ok(Some(format!(
                "it is not in {run_dir}, and the job may have finished"
            )));
        }
        Ok(None) if lost.floor.is_none() => {
            pass.ledger.state = lost.origin.map_or(Carried::Nothing, Carried::At);
            if let Some(before) = lost.set_aside {
                (pass.ledger.state, pass.ledger.restore_nonce) =
                    (before.state, before.restore_nonce);
                // What is carried now has to be judged from the start.
                pass.reached(pass.now + Duration::from_millis(1));
                return Err(searching(Life::Recovering));
            }
        }
        Ok(_) => return Ok(Some(format!("it is not in {run_dir}"))),
    }
    Ok(None)
}

/// The last snapshot with which the run has committed output. A plain savepoint never counts: Flink
/// itself goes back past one, and then aborts the transactions that it holds.
fn newest_of<'a>(lost: &Lost, listing: &'a Listing) -> Result<Option<&'a StoredSnapshot>, String> {
    let started_at = lost.started_at.unwrap_or_default();
    let may_be_own = |it: &StoredSnapshot| {
        let is_origin =
            (lost.origin.as_deref()).is_some_and(|path| is_same_snapshot(path, &it.path));
        it.location == Location::RunFolder || (!is_origin && it.modified + CLOCK_SKEW >= started_at)
    };
    let unsure = |it: &StoredSnapshot| Err(format!("{} may be its own or another job's", it.path));

    let checkpoint = newest_checkpoint(listing).filter(|it| may_be_own(it));
    let stop = listing.newest(|it| {
        let is_stop = it.kind == SnapshotKind::Stop
            || (it.kind == SnapshotKind::Unreadable && lost.was_stopping);
        let is_last = |last: &StoredSnapshot| it.id > last.id && it.modified >= last.modified;
        is_stop && may_be_own(it) && Some(it.id) >= lost.floor && checkpoint.is_none_or(is_last)
    });
    // A stop that succeeds removes the checkpoints.
    let is_expected = lost.was_stopping || checkpoint.is_none();
    let in_run_folder =
        listing.newest(|it| it.location == Location::RunFolder && it.kind == SnapshotKind::Stop);
    match (in_run_folder.or(stop), checkpoint) {
        (Some(stop), _) if stop.location == Location::RunFolder => Ok(Some(stop)),
        (Some(stop), _) if stop.location == Location::OwnDirectory && is_expected => Ok(Some(stop)),
        (Some(stop), _) if stop.location == Location::OwnDirectory || is_expected => unsure(stop),
        // Without folders for runs, only its time tells a run's first checkpoint from an earlier run's last.
        (_, Some(it))
            if it.location != Location::RunFolder
                && lost.floor.is_none()
                && it.modified < started_at + CLOCK_SKEW
                && lost
                    .set_aside
                    .as_ref()
                    .is_none_or(|before| before.state != Carried::Unseen) =>
        {
            unsure(it)
        }
        (_, checkpoint) => Ok(checkpoint),
    }
}
