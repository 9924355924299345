//! Clusters that Weir runs: which one a spec needs, and waiting until it can take the job.

use weir_spec::{ClusterStrategy, LifeCycleStatus as Life, Placement, values::ArtifactUri};

use super::{prepare, quota};
use crate::{
    ClusterView, Endpoint, Readiness, Release, Spec, fingerprint, ledger::NextCluster, pass::Pass,
    request::Prepare, situation::Situation, time::seconds,
};

const STARTING: &str = "ClusterStarting";

pub(super) fn cluster_of(pass: &Pass<'_>, spec: &Spec) -> ClusterView {
    let own = match &spec.placement {
        Placement::Shared(name) => return pass.world.cluster(name),
        Placement::Dedicated(own) => own,
    };
    let job = pass.job.identity;
    let is_kept = |release: &&Release| {
        let old = release.spec.revision();
        old.is_some()
            && (old == spec.revision() || spec.cluster_strategy == ClusterStrategy::InPlace)
    };
    let kept = pass
        .ledger
        .release
        .as_ref()
        .filter(is_kept)
        .map(|release| release.endpoint.clone());
    let endpoint = kept.unwrap_or_else(|| {
        let suffix = hex::encode(fingerprint::<3>(&[
            &job.uid,
            spec.revision().unwrap_or_default(),
        ]));
        Endpoint::of_managed(&job.namespace, &format!("{}-{}", job.name, &suffix[..5]))
    });
    ClusterView::At {
        endpoint,
        state_dir: own.state_dir.clone(),
    }
}

/// Whether the job's cluster is about to restart, and waits for the job to save its state.
pub(super) fn must_make_way(pass: &Pass<'_>) -> bool {
    let release = pass.ledger.run.as_ref().and(pass.ledger.release.as_ref());
    let name = release.and_then(|release| release.endpoint.managed.as_deref());
    name.is_some_and(|name| pass.world.readiness(name, None, 0) == Readiness::Draining)
}

/// The time that a job takes to stop does not count against its new cluster.
pub(super) fn note_progress(pass: &mut Pass<'_>) {
    if let Some(next) = &mut pass.ledger.next_cluster
        && pass.now.since(next.since) >= seconds(5)
    {
        next.since = pass.now;
    }
}

/// Asks for the cluster that a new spec needs, and waits until that has room for it.
pub(super) fn request(
    pass: &mut Pass<'_>,
    spec: &Spec,
    endpoint: &Endpoint,
) -> Result<(), Situation> {
    let Some(name) = &endpoint.managed else {
        pass.ledger.next_cluster = None;
        return Ok(());
    };
    let revision = spec.revision().map(str::to_owned);
    if pass
        .ledger
        .next_cluster
        .as_ref()
        .is_none_or(|next| (&next.name, &next.revision) != (name, &revision))
    {
        pass.ledger.next_cluster = None;
        check_before_replacing(pass, spec, endpoint)?;
        quota::claim(pass, spec.parallelism)?;
        pass.ledger.next_cluster = Some(NextCluster {
            name: name.clone(),
            revision,
            since: pass.now,
        });
    }
    quota::claim(pass, spec.parallelism).inspect_err(|_| pass.ledger.next_cluster = None)?;
    wait(
        pass.world
            .readiness(name, spec.revision(), spec.parallelism),
        Life::Pending,
    )
}

/// The release whose cluster this spec would replace in place.
fn replaced<'a>(pass: &'a Pass<'_>, spec: &Spec, name: Option<&String>) -> Option<&'a Release> {
    let is_replaced = |release: &&Release| {
        release.endpoint.managed.as_ref() == name && release.spec.revision() != spec.revision()
    };
    pass.ledger.release.as_ref().filter(is_replaced)
}

/// Replacing a cluster stops its job, so the jar is checked on the old one first.
fn check_before_replacing(
    pass: &mut Pass<'_>,
    spec: &Spec,
    endpoint: &Endpoint,
) -> Result<(), Situation> {
    let Some(old) = replaced(pass, spec, endpoint.managed.as_ref()).cloned() else {
        return Ok(());
    };
    // A cluster that is down may be what the edit mends, an application's takes no jar, and one in the
    // new image is not there yet.
    let is_local = spec.program.main_file().is_some_and(ArtifactUri::is_local);
    if pass.ledger.run.is_none()
        || !spec.is_application
            && (is_local || old.spec.is_application || pass.flink(endpoint).is_err())
    {
        return Ok(());
    }
    let request = Prepare {
        spec: spec.clone(),
        endpoint: old.endpoint,
        dirs: old.dirs,
        digest: None,
        plans: false,
    };
    prepare::prepare(pass, request, Life::Pending).map(drop)
}

/// A cluster that was replaced in place and cannot take the job gives way to the old one. True if it does.
pub(super) fn give_up(pass: &mut Pass<'_>, spec: &Spec, held: &Situation) -> bool {
    let Some(next) = pass.ledger.next_cluster.clone() else {
        return false;
    };
    let can_go_back =
        spec.rollback && replaced(pass, spec, Some(&next.name)).is_some_and(|old| old.proved);
    let is_hopeless = held.standing == crate::Standing::Stalled
        || pass.reached(next.since + spec.rollout_deadline);
    if can_go_back && is_hopeless {
        pass.ledger.rolled_back = Some(held.message.clone());
        pass.ledger.next_cluster = None;
    }
    can_go_back && is_hopeless
}

/// Whether the new spec is held by a cluster that has had a whole deadline to start.
pub(super) fn is_overdue(pass: &mut Pass<'_>, spec: &Spec, held: &Situation) -> bool {
    let since = pass.ledger.next_cluster.as_ref().map(|next| next.since);
    held.reason == STARTING
        && since.is_some_and(|since| pass.reached(since + spec.rollout_deadline))
}

/// Waits for the cluster of a release that is started again.
pub(super) fn await_cluster(
    pass: &mut Pass<'_>,
    release: &Release,
    life: Life,
) -> Result<(), Situation> {
    let Some(name) = &release.endpoint.managed else {
        return Ok(());
    };
    // The claim is what has the cluster brought up.
    quota::claim(pass, release.spec.parallelism)?;
    wait(pass.world.readiness(name, release.spec.revision(), 0), life)
}

pub(super) fn wait(readiness: Readiness, life: Life) -> Result<(), Situation> {
    match readiness {
        Readiness::Ready => Ok(()),
        Readiness::Draining => Err(making_way()),
        Readiness::Starting(message) => Err(Situation::working(life, STARTING, message)),
        Readiness::Troubled(cause) => Err(Situation::troubled(life, "ClusterNotReady", cause)),
    }
}

pub(super) fn making_way() -> Situation {
    Situation::working(
        Life::Upgrading,
        "ClusterRestarting",
        "Waiting for the job's cluster to restart",
    )
}
