//! Takes a new spec, if it is valid.

use super::restore;
use crate::{
    ledger::{End, Retries},
    pass::Pass,
    retry::Retry,
};

/// The error lists what is wrong with the spec; the last good one then stays in force.
pub(crate) fn accept(pass: &mut Pass<'_>) -> Result<(), String> {
    let accepted = pass.ledger.accepted.as_ref().map(|spec| spec.written());
    if accepted == Some(pass.job.spec) {
        return Ok(());
    }
    let mut spec = pass.world.judge(accepted)?;
    if let Some(release) = &pass.ledger.release {
        spec = spec.following(&release.spec);
    }

    // The edit may be the mend, so it gets a fresh set of attempts.
    let ledger = &mut pass.ledger;
    if ledger.accepted.is_none() {
        ledger.first_restore.clone_from(&spec.written().restore);
        ledger.has_all_restores = true;
    }
    if let Some(old) = ledger.accepted.replace(spec) {
        restore::remember(ledger, &old);
    }
    ledger.wait_began_at = pass.job.status.unready_since().map(|_| pass.now);
    ledger.rolled_back = None;
    // A rollout that is under way keeps the time of its first failure, from which a rollback is due.
    let restart = (ledger.retries.restart.take()).filter(|_| ledger.fallback.is_some());
    ledger.retries = Retries {
        restart: restart.map(|retry| Retry {
            next_at: pass.now,
            ..retry
        }),
        disposal: ledger.retries.disposal.take(),
        ..Retries::default()
    };
    ledger.end.take_if(|end| *end == End::GaveUp);
    Ok(())
}
