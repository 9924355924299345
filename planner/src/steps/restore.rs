//! Chooses the state that a run starts from.

use weir_spec::{LifeCycleStatus as Life, ResolvedRestore, RestoreSource};

use super::{find_state, predecessor};
use crate::{
    Ledger, Release, Spec, fingerprint,
    ledger::{Carried, Origin},
    pass::Pass,
    request::Search,
    situation::Situation,
    storage::{Host, Runs},
};

/// How many `restore` blocks a job remembers.
pub(super) const MAX_RESTORES: usize = 32;

/// Among the fingerprints, it stands for the blocks that the first release did not record.
pub(super) const UNKNOWN: &str = "unknown";

/// The same for two blocks exactly if they ask for the same. It is stored, so it must never change.
pub(super) fn fingerprint_of(restore: &ResolvedRestore) -> String {
    let (kind, source) = match &restore.source {
        RestoreSource::Empty => ("empty", ""),
        RestoreSource::Path(path) => ("path", path.trim_end_matches('/')),
        RestoreSource::Savepoint(name) => ("savepointName", name.as_str()),
    };
    hex::encode(fingerprint::<6>(&[
        kind,
        source,
        &restore.nonce.to_string(),
    ]))
}

pub(super) fn fingerprint_in(spec: &Spec) -> String {
    (spec.restore.as_ref()).map_or_else(|| "none".into(), fingerprint_of)
}

/// Notes that the job has had this spec's block, if there is one.
pub(super) fn remember(ledger: &mut Ledger, spec: &Spec) {
    add_restores(
        &mut ledger.restores,
        spec.restore.iter().map(fingerprint_of),
    );
}

pub(super) fn add_restores(known: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for fingerprint in more {
        if !known.contains(&fingerprint) {
            known.push(fingerprint);
        }
    }
    known.drain(..known.len().saturating_sub(MAX_RESTORES));
}

/// The block that a job which has run is yet to apply.
pub(super) fn pending<'a>(ledger: &Ledger, spec: &'a Spec) -> Option<&'a ResolvedRestore> {
    let used = ledger.restore_nonce?;
    spec.restore.as_ref().filter(|restore| restore.nonce > used)
}

/// Part of preflight: the state that such a block names must exist.
///
/// Before the first run there is nothing to protect, and a predecessor may yet void the block.
pub(super) fn check(pass: &mut Pass<'_>, spec: &Spec, host: Host) -> Result<(), Situation> {
    let source = pending(&pass.ledger, spec).map(|restore| &restore.source);
    let Some(path) = source.map_or(Ok(None), |source| path_of(pass, source))? else {
        return Ok(());
    };
    let request = Search {
        host,
        runs: Runs::Named(pass.job.identity.name_tag()),
        checkpoint_dirs: Vec::new(),
        savepoint_dirs: Vec::new(),
        paths: vec![path.clone()],
        after: None,
    };
    let listing = find_state::list(pass, request, Life::Pending)?;
    if listing.paths.iter().any(Option::is_some) {
        return Ok(());
    }
    let message = format!("There is no savepoint or checkpoint at {path}, which restore names");
    Err(Situation::stalled(
        Life::Pending,
        "RestoreNotFound",
        message,
    ))
}

pub(super) fn path_of(
    pass: &Pass<'_>,
    source: &RestoreSource,
) -> Result<Option<String>, Situation> {
    match source {
        RestoreSource::Empty => Ok(None),
        RestoreSource::Path(path) => Ok(Some(path.clone())),
        RestoreSource::Savepoint(name) => {
            pass.world.savepoint_path(name).map(Some).ok_or_else(|| {
                let message = format!(
                    "Waiting for the FlinkSavepoint {name}, which does not exist or has no path yet"
                );
                Situation::troubled(Life::Pending, "SavepointNotFound", message)
            })
        }
    }
}

pub(super) fn asked_for(pass: &Pass<'_>, restore: &ResolvedRestore) -> Result<Origin, Situation> {
    let path = path_of(pass, &restore.source)?;
    Ok(Origin {
        path,
        restore_nonce: Some(restore.nonce),
        replaces_state: true,
        ..Origin::default()
    })
}

/// `spec` is the newest spec, whose leave to fall back holds for an earlier release too.
pub(super) fn origin(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
) -> Result<Origin, Situation> {
    if pass.ledger.state == Carried::Unseen {
        return predecessor::first_origin(pass, release);
    }
    if let Some(restore) = pending(&pass.ledger, &release.spec) {
        return asked_for(pass, restore);
    }
    let is_stateful = release.spec.stateful;
    if !is_stateful && !release.proved {
        return Ok(Origin::default());
    }
    let doubt = match find_state::of_lost_run(pass, release.host()) {
        Err(situation) if situation.is_error && !is_stateful => None,
        other => other?,
    };
    let path = match &pass.ledger.state {
        Carried::At(path) => Some(path.clone()),
        Carried::Unseen | Carried::Nothing => None,
        Carried::Lost(lost) if !is_stateful || (spec.allow_older_state && lost.older.is_some()) => {
            lost.older.clone()
        }
        Carried::Lost(lost) => {
            let older = lost.older.as_ref().map_or_else(String::new, |path| {
                format!(". With recovery.allowOlderState it would go back to {path}, and repeat all output since then")
            });
            let message = format!(
                "The newest state of the Flink job {} cannot be found: {}. Set {}{older}",
                lost.job,
                doubt.unwrap_or_default(),
                choices(pass.ledger.restore_nonce)
            );
            return Err(Situation::stalled(Life::Failed, "StateNotFound", message));
        }
    };
    if is_stateful {
        predecessor::check_not_outrun(pass, release, path.as_deref())?;
    }
    Ok(Origin {
        path,
        ..Origin::default()
    })
}

pub(super) fn choices(used_nonce: Option<i64>) -> String {
    let nonce = used_nonce.map_or_else(String::new, |used| {
        format!(", with restore.nonce: {}", used.saturating_add(1))
    });
    format!(
        "restore.path or restore.savepointName to start from given state, or restore.empty to start without{nonce}"
    )
}
