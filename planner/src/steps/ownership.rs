//! Keeps two Kubernetes clusters from running one job.
//!
//! Between two runs, Flink shows nothing that would hold a second cluster back. So the cluster that
//! runs a job is recorded beside its state and on its JobManager, before each start.

use weir_spec::LifeCycleStatus as Life;

use super::{find_state, predecessor, restore};
use crate::{
    Reach, Release, Run,
    pass::{Outcome, Pass},
    request::{Claim, Disown},
    situation::Situation,
    storage::{Directory, Owner, SnapshotKind, is_same_snapshot},
    time::minutes,
};

/// Names the Kubernetes cluster from which a job may be taken over.
pub const TAKE_OVER_ANNOTATION: &str = "weir.dev/take-over-from";

/// Beside the checkpoints, where Flink has to be able to write anyway.
fn folder(pass: &Pass<'_>, release: &Release) -> Option<String> {
    let job = pass.job.identity;
    let checkpoints = Directory::of(job, release.dirs.checkpoints.as_deref()?);
    Some(match checkpoints.path.rsplit_once('/') {
        Some((root, _)) if checkpoints.is_own => format!("{root}/_owner"),
        _ => format!(
            "{}/_owners/{}/{}",
            checkpoints.path, job.namespace, job.name
        ),
    })
}

/// The JobManager process, if other Kubernetes clusters may use it too.
fn shared_incarnation(pass: &Pass<'_>, release: &Release) -> Option<String> {
    match release
        .spec
        .revision()
        .is_none()
        .then(|| pass.world.flink(&release.endpoint))?
    {
        Reach::Up(flink) => flink.facts.incarnation.clone(),
        Reach::Down(_) | Reach::Unknown => None,
    }
}

/// None if the job has no place that another Kubernetes cluster could see.
fn request(pass: &Pass<'_>, release: &Release) -> Option<Claim> {
    let (folder, incarnation) = (folder(pass, release), shared_incarnation(pass, release));
    (folder.is_some() || incarnation.is_some()).then(|| Claim {
        host: release.host(),
        folder,
        incarnation,
        restore: restore::fingerprint_in(&release.spec),
        replaces: None,
    })
}

fn ask(pass: &mut Pass<'_>, request: Claim, life: Life) -> Result<Option<Owner>, Situation> {
    let host = request.host.clone();
    let reply = pass.ask_again(request, |reply| match reply {
        Ok(None) => Some(minutes(10)),
        _ => Some(find_state::period(&host, reply.is_err())),
    });
    let checking = || Situation::working(life, "Preparing", "Checking the job's storage");
    reply.ok_or_else(checking)?.map_err(|failure| {
        let message = format!("Flink cannot use the job's storage: {}", failure.cause);
        Situation::troubled(life, "StorageUnavailable", message)
    })
}

/// Sees that the job is this Kubernetes cluster's. It `restores` if it is about to apply its `restore` block.
pub(super) fn claim(
    pass: &mut Pass<'_>,
    release: &Release,
    restores: bool,
    life: Life,
) -> Result<(), Situation> {
    let Some(request) = request(pass, release) else {
        return Ok(());
    };
    let Some(owner) = ask(pass, request.clone(), life)? else {
        return Ok(());
    };
    let stall = |fix: String| {
        let message = format!(
            "The Kubernetes cluster {} runs a job of this namespace and name on the same Flink or storage. {fix}",
            owner.cluster
        );
        Err(Situation::stalled(life, "OwnedElsewhere", message))
    };
    let to_move = format!(
        "To move it here, suspend or delete it there, and annotate this one with {TAKE_OVER_ANNOTATION}={}",
        owner.cluster
    );
    // A block that both have comes from one Git repository, and is no wish to move the job.
    let block =
        (release.spec.restore.as_ref()).filter(|_| restores && owner.restore != request.restore);
    let wanted = block.and_then(|block| restore::path_of(pass, &block.source).ok()?);
    let is_annotated = pass.job.takes_over_from == Some(&owner.cluster);
    if wanted.is_none() && !is_annotated {
        return stall(to_move);
    }
    // Only the state at which the job was left there is proof that someone has seen it stop.
    let listing = predecessor::list(pass, release, None)?;
    let is_wanted = |path: &str| (wanted.as_deref()).is_some_and(|own| is_same_snapshot(own, path));
    let mut newest = [listing.newest_commit(), listing.newest(|_| true)]
        .into_iter()
        .flatten();
    if !is_annotated && !newest.any(|it| is_wanted(&it.path)) {
        return stall(to_move);
    }
    if let Some(last) = predecessor::recent_commit(release, &listing)
        && !(last.kind == SnapshotKind::Stop && is_wanted(&last.path))
        && !is_in_hand(pass, release, &last.path, is_wanted(&last.path))
    {
        return stall("It has written state lately, so it may still run. Suspend it there; it is moved once three checkpoint intervals pass without any".into());
    }
    let replaces = Some(owner.clone());
    match ask(
        pass,
        Claim {
            replaces,
            ..request
        },
        life,
    )? {
        None => Ok(()),
        Some(next) => stall(format!(
            "The cluster {} has just taken it over",
            next.cluster
        )),
    }
}

/// Whether the job that wrote this is the ledger's own run or, if it `is_wanted`, is listed as ended.
fn is_in_hand(pass: &Pass<'_>, release: &Release, path: &str, is_wanted: bool) -> bool {
    let mut ids = Vec::from_iter(pass.shown.job_id.clone());
    if let Reach::Up(flink) = pass.world.flink(&release.endpoint) {
        let ended = flink
            .jobs
            .iter()
            .filter(|job| is_wanted && job.state.has_ended());
        ids.extend(ended.map(|job| job.id.to_string()));
    }
    ids.iter().any(|id| path.contains(id))
}

/// A run that came with a copied status may be another Kubernetes cluster's, and not this one's to end.
pub(super) fn check_may_end(
    pass: &mut Pass<'_>,
    release: &Release,
    run: &Run,
) -> Result<(), Situation> {
    if pass.job.identity.started(run.id) {
        return Ok(());
    }
    claim(pass, release, false, Life::Upgrading).inspect_err(|_| pass.leaves_run = true)
}

/// Records the owner of a run that the first release has started. An application would need a pod for
/// it, and is recorded at its next upgrade.
pub(super) fn catch_up(pass: &mut Pass<'_>, release: &Release) {
    let is_due = |run: &Run| !run.is_claimed && pass.job.identity.started(run.id);
    if release.spec.is_application || !pass.ledger.run.as_ref().is_some_and(is_due) {
        return;
    }
    let is_done = request(pass, release).is_none_or(|request| {
        let reply = pass.ask_again(request, |reply| reply.is_err().then_some(minutes(10)));
        matches!(reply, Some(Ok(_)))
    });
    if let Some(run) = &mut pass.ledger.run {
        run.is_claimed = is_done;
    }
}

/// Whether the job may remove state. One whose status was copied from another object has to ask.
pub(super) fn may_remove_state(pass: &mut Pass<'_>, release: &Release) -> bool {
    let run = pass.ledger.run.as_ref();
    run.is_some_and(|run| pass.job.identity.started(run.id))
        || claim(pass, release, false, Life::Healthy).is_ok()
}

/// A JobManager that restarts forgets the claim of a suspended job, so each new process is told.
pub(super) fn renew(pass: &mut Pass<'_>) {
    let release = pass.ledger.release.as_ref();
    let request = release.and_then(|release| request(pass, release));
    if let Some(request) = request.filter(|request| request.incarnation.is_some()) {
        pass.ask_again(request, |reply| reply.is_err().then_some(minutes(1)));
    }
}

/// Frees the name of a deleted job for other Kubernetes clusters, with one try. False until that is over.
pub(super) fn disown(pass: &mut Pass<'_>) -> bool {
    let release = pass.ledger.release.as_ref();
    let request = release.and_then(|release| request(pass, release));
    let Some(Claim { host, folder, .. }) = request.filter(|it| it.incarnation.is_some()) else {
        return true;
    };
    let request = Disown { host, folder };
    let outcome = pass.outcome(request.clone());
    if let Outcome::Unheard = outcome {
        pass.command(request);
    }
    matches!(outcome, Outcome::Done(..))
}
