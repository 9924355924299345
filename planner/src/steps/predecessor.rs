//! What earlier jobs of the same name have left. No job starts empty over it, or from anything older.

use std::time::Duration;

use weir_spec::{LifeCycleStatus as Life, ResolvedRestore, flink::parse_duration};

use super::{find_state, restore, settle};
use crate::{
    JobId, RecordView, Release,
    ledger::Origin,
    pass::Pass,
    request::{FindPredecessor, Search},
    situation::Situation,
    storage::{Directory, Listing, Runs, StoredSnapshot, is_same_snapshot},
    time::{minutes, seconds},
};

/// No job is taken over sooner than this after it has written state.
const LEAST_QUIET: Duration = seconds(10);

/// Lists the snapshots of every run that the job's name has had, and looks `path` up.
pub(super) fn list(
    pass: &mut Pass<'_>,
    release: &Release,
    path: Option<&str>,
) -> Result<Listing, Situation> {
    let (job, dirs) = (pass.job.identity, &release.dirs);
    let with_default = |own: &Option<String>, name: &str| {
        let default = dirs.root.iter().map(|root| format!("{root}/{name}"));
        let paths = own.iter().cloned().chain(default);
        let mut all = Vec::from_iter(paths.map(|path| Directory::of(job, &path)));
        all.dedup();
        all
    };
    let mut checkpoint_dirs = with_default(&dirs.checkpoints, "checkpoints");
    let Some(first) = checkpoint_dirs.first_mut() else {
        return Ok(Listing::default());
    };
    first.is_own |= !settle::has_run_folders(&release.spec);
    let request = Search {
        host: release.host(),
        runs: Runs::Named(job.name_tag()),
        checkpoint_dirs,
        savepoint_dirs: with_default(&dirs.savepoints, "savepoints"),
        paths: path.map(str::to_owned).into_iter().collect(),
        after: Some((
            pass.job.generation,
            pass.job.takes_over_from.map(str::to_owned),
        )),
    };
    find_state::list(pass, request, Life::Pending)
}

/// A snapshot that has committed output since the one that [`list`] looked up.
fn newer_than<'a>(listing: &'a Listing, path: Option<&str>) -> Option<&'a str> {
    let completed_at = listing.paths.first().copied().flatten();
    let newest = listing.newest_commit()?;
    let is_same = path.is_some_and(|path| is_same_snapshot(path, &newest.path));
    (!is_same && Some(newest.modified) > completed_at).then_some(&newest.path)
}

/// The job may have run on elsewhere: in another Kubernetes cluster while it was down here, or before a
/// backup put an older status back.
pub(super) fn check_not_outrun(
    pass: &mut Pass<'_>,
    release: &Release,
    origin: Option<&str>,
) -> Result<(), Situation> {
    let last_run = pass.shown.job_id.clone().map(JobId::try_from);
    let is_copied = matches!(last_run, Some(Ok(id)) if !pass.job.identity.started(id));
    let settled_at = *pass.ledger.settled_at.get_or_insert(pass.now);
    if !is_copied && pass.now < settled_at + LEAST_QUIET {
        return Ok(());
    }
    let listing = list(pass, release, origin)?;
    let is_later = is_copied
        || listing
            .newest_commit()
            .is_some_and(|it| it.modified > settled_at);
    newer_than(&listing, origin)
        .filter(|_| is_later)
        .map_or(Ok(()), |path| {
            let at = mention(pass, release, &listing, path);
            let why = format!("{at} has run since this one last did");
            Err(stall(&why, pass.ledger.restore_nonce))
        })
}

/// A job created under the name of an earlier one carries on from it, or says why it cannot.
pub(super) fn first_origin(pass: &mut Pass<'_>, release: &Release) -> Result<Origin, Situation> {
    let spec = &release.spec;
    let finals = pass.ask_every(seconds(15), FindPredecessor {});
    let finals = finals
        .ok_or_else(|| {
            Situation::working(Life::Pending, "Preparing", "Fetching and checking the jar")
        })?
        .map_err(|failure| Situation::troubled(Life::Pending, failure.reason, failure.cause))?;
    let last = finals
        .iter()
        .max_by_key(|view| (!view.superseded, view.time));
    let record = last.and_then(|view| view.record.as_ref());
    let used = record.map(|record| record.restore_nonce.unwrap_or(0));
    let live = last.filter(|view| !view.superseded);
    let final_path = live.and_then(|view| view.path.as_deref());

    // A block that the object was created with may be an old one from Git. One that came later is not.
    let is_edited = spec.written().restore != pass.ledger.first_restore;
    let is_told = spec.restore.as_ref().is_some_and(|block| {
        is_edited && live.is_none_or(|view| has_had(view, block) != Some(true))
    });
    let listing = match spec.stateful && !is_told {
        true => list(pass, release, final_path)?,
        false => Listing::default(),
    };
    let outrun_by = final_path.and_then(|path| newer_than(&listing, Some(path)));
    let current = live.filter(|_| outrun_by.is_none());
    let recorded = pass.world.savepoints().into_iter();
    let recorded = recorded.filter(|view| view.path.is_some() && spec.stateful);
    let recorded = recorded
        .max_by_key(|view| view.time)
        .and_then(|view| view.path);
    let newest_of_all = listing.newest(|_| true).map(|it| it.path.as_str());
    let newest = (listing.newest_commit().map(|it| it.path.as_str()))
        .or(newest_of_all)
        .or(recorded.as_deref());

    let unknown = || vec![restore::UNKNOWN.to_owned()];
    let inherited = record.map(|record| record.restores.clone().unwrap_or_else(unknown));
    restore::add_restores(&mut pass.ledger.restores, inherited.unwrap_or_default());
    let predecessor = live.map(|view| view.name.clone());
    let first_nonce = pass.ledger.first_restore.as_ref().and_then(|it| it.nonce);
    let at = newest.map_or_else(String::new, |path| mention(pass, release, &listing, path));

    if let Some(block) = &spec.restore {
        let highest = used.max(first_nonce).max(Some(block.nonce));
        let asked = restore::asked_for(pass, block);
        let named = asked
            .as_ref()
            .ok()
            .and_then(|origin| origin.path.as_deref());
        let mut known = [
            newest,
            newest_of_all,
            final_path.filter(|_| current.is_some()),
        ]
        .into_iter()
        .flatten();
        let names_newest = named.is_some_and(|own| known.any(|path| is_same_snapshot(own, path)));
        let is_old = match current {
            _ if is_told || names_newest => Some(false),
            Some(view) => has_had(view, block),
            None if !spec.stateful || (newest.is_none() && last.is_none()) => Some(false),
            None => None,
        };
        match is_old {
            Some(false) => {
                return Ok(Origin {
                    predecessor,
                    restore_nonce: highest,
                    ..asked?
                });
            }
            None if spec.stateful => {
                let why = format!("{at} may have used this restore block already");
                return Err(stall(&why, highest));
            }
            _ => {}
        }
    }

    let origin = Origin {
        predecessor,
        restore_nonce: used,
        ..Origin::default()
    };
    let why = match (
        pass.ledger.earlier_job.as_ref().map(|it| it.id),
        last,
        current,
    ) {
        _ if !spec.stateful => return Ok(origin),
        (Some(id), ..) => format!("{at} ran as the Flink job {id}"),
        (None, None, _) if newest.is_none() => return Ok(origin),
        (None, None, _) => format!("{at} left no final record"),
        (None, Some(view), None) => {
            format!(
                "{at} ran on from the FlinkSavepoint {} without a new final record",
                view.name
            )
        }
        (None, _, Some(view)) if view.path.is_some() => {
            return Ok(Origin {
                path: view.path.clone(),
                ..origin
            });
        }
        (None, _, Some(_)) => {
            let note = record.and_then(|record| record.note.as_deref());
            match note.unwrap_or("left no savepoint") {
                note if note.contains('/') => format!(" {note}"),
                note => format!("{at} {note}"),
            }
        }
    };
    Err(stall(&why, used))
}

/// Whether the job that left this final record had the block. None if the record cannot tell.
fn has_had(view: &RecordView, block: &ResolvedRestore) -> Option<bool> {
    let record = view.record.as_ref()?;
    let used = record.restore_nonce.unwrap_or(0);
    match &record.restores {
        _ if block.nonce > used => Some(false),
        Some(all) if all.contains(&restore::fingerprint_of(block)) => Some(true),
        Some(all)
            if all.len() < restore::MAX_RESTORES && all.iter().all(|it| it != restore::UNKNOWN) =>
        {
            Some(false)
        }
        // The first release recorded only the nonce, and 0 for a job that had no block.
        _ => (block.nonce == used && used > 0).then_some(true),
    }
}

/// An earlier job that still runs keeps replacing its checkpoint. Naming each would never let the
/// status rest, so from the second on only their directory is named, until the job has fallen quiet.
fn mention(pass: &Pass<'_>, release: &Release, listing: &Listing, path: &str) -> String {
    let exact = format!(" has its newest state at {path}, and");
    let said = pass.shown.error.as_deref().unwrap_or_default();
    match path.rsplit_once("/chk-") {
        Some((directory, _))
            if said.contains(directory)
                && !said.contains(&exact)
                && recent_commit(release, listing).is_some() =>
        {
            format!(" has gone on checkpointing to {directory}, so it may still run, and")
        }
        _ => exact,
    }
}

/// A checkpoint or a stop so recent that its job may be about to take the next, or to start again.
pub(super) fn recent_commit<'a>(
    release: &Release,
    listing: &'a Listing,
) -> Option<&'a StoredSnapshot> {
    let interval = release.spec.option("execution.checkpointing.interval");
    let interval = interval.and_then(|text| parse_duration(&text).ok());
    let quiet = (interval.unwrap_or(minutes(1)).saturating_mul(3)).max(LEAST_QUIET);
    (listing.newest_commit()).filter(|newest| listing.at < newest.modified + quiet)
}

fn stall(why: &str, used_nonce: Option<i64>) -> Situation {
    let choices = restore::choices(used_nonce);
    let message = format!("An earlier job of this name{why}. Set {choices}");
    Situation::stalled(Life::Pending, "EarlierStateFound", message)
}
