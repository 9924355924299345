//! Keeps two Kubernetes clusters from running one job.
//!
//! Between two runs, Flink shows nothing that would hold a second cluster back. So the cluster that
//! runs a job is recorded beside its state and on its JobManager, before each stop and each start.

use weir_spec::LifeCycleStatus as Life;

use super::{find_state, predecessor, restore};
use crate::{
    Reach, Release, Spec,
    pass::{Outcome, Pass},
    request::{Claim, Disown},
    situation::Situation,
    storage::{Directory, Owner},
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

fn restore_of(spec: &Spec) -> String {
    (spec.restore.as_ref()).map_or_else(|| "none".into(), restore::fingerprint_of)
}

/// None if the job has no place that another Kubernetes cluster could see.
fn request(pass: &Pass<'_>, release: &Release) -> Option<Claim> {
    let (folder, incarnation) = (folder(pass, release), shared_incarnation(pass, release));
    (folder.is_some() || incarnation.is_some()).then(|| Claim {
        host: release.host(),
        folder,
        incarnation,
        restore: restore_of(&release.spec),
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
    // A block that both have comes from one Git repository, and is no wish to move the job.
    let is_moved = (restores && owner.restore != request.restore)
        || pass.job.takes_over_from == Some(&owner.cluster);
    if !is_moved {
        return stall(format!(
            "To move it here, suspend or delete it there, and annotate this one with {TAKE_OVER_ANNOTATION}={}",
            owner.cluster
        ));
    }
    let listing = predecessor::list(pass, release, None)?;
    if let Some(path) = predecessor::recent_checkpoint(release, &listing)
        && !is_in_hand(pass, release, path)
    {
        return stall("It has taken a checkpoint lately, so it may still run. Suspend it there; it is moved once three checkpoint intervals pass without one".into());
    }
    let replaces = Some(owner.cluster.clone());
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

/// Whether the job that took this checkpoint is the ledger's own run, or is listed as ended.
fn is_in_hand(pass: &Pass<'_>, release: &Release, checkpoint: &str) -> bool {
    let mut ids = Vec::from_iter(pass.ledger.run.as_ref().map(|run| run.id));
    if let Reach::Up(flink) = pass.world.flink(&release.endpoint) {
        let ended = flink.jobs.iter().filter(|job| job.state.has_ended());
        ids.extend(ended.map(|job| job.id));
    }
    ids.iter().any(|id| checkpoint.contains(&id.to_string()))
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
