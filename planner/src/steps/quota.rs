//! A job's share of its namespace's `maxNamespaceParallelism`.

use weir_spec::LifeCycleStatus as Life;

use super::Goal;
use crate::{
    ledger::Carried,
    pass::{AGAIN, Pass},
    situation::Situation,
};

/// What a job already holds is never taken from it, so a tightened quota stops nothing.
pub(super) fn claim(pass: &mut Pass<'_>, parallelism: u32) -> Result<(), Situation> {
    if parallelism > pass.ledger.claim {
        if pass
            .world
            .headroom()
            .is_some_and(|headroom| parallelism > headroom)
        {
            pass.reached(pass.now + AGAIN);
            let message = format!(
                "Waiting until the namespace's maxNamespaceParallelism has room for a parallelism of {parallelism}"
            );
            return Err(Situation::troubled(Life::Pending, "QuotaExceeded", message));
        }
        pass.ledger.claim = parallelism;
    }
    Ok(())
}

/// Gives back the share of the quota that no run, rollback or pending change needs.
pub(super) fn release(pass: &mut Pass<'_>, goal: &Goal) {
    let ledger = &mut pass.ledger;
    // A deletion needs the job's cluster to look for lost state.
    let idle = matches!(goal, Goal::Suspend)
        || (matches!(goal, Goal::Delete(_)) && !matches!(ledger.state, Carried::Lost(_)))
        || ledger.end.is_some();
    let releases = ledger
        .release
        .iter()
        .chain(&ledger.fallback)
        .filter(|_| ledger.run.is_some() || !idle);
    let next = match goal {
        Goal::Change(next, _) => Some(&**next),
        _ => None,
    };
    let needed = releases
        .chain(next)
        .map(|release| release.spec.parallelism)
        .chain(
            ledger
                .next_cluster
                .as_ref()
                .and(ledger.accepted.as_ref())
                .map(|spec| spec.parallelism),
        )
        .max()
        .unwrap_or(0);
    ledger.claim = ledger.claim.min(needed);
}
