//! Keeps a job from running beside a live Flink job of the same name.

use weir_spec::LifeCycleStatus as Life;

use super::restore;
use crate::{
    Endpoint, JobId, Release, Run, Spec,
    ledger::{Carried, EarlierJob, Phase},
    pass::{AGAIN, Pass},
    situation::Situation,
};

/// Stalls while a job of this name that this object did not start is live on the session cluster.
pub(super) fn check_none_is_live(
    pass: &mut Pass<'_>,
    spec: &Spec,
    endpoint: &Endpoint,
) -> Result<(), Situation> {
    let flink = (pass.flink(endpoint)).map_err(|cause| Situation::unreachable(&cause))?;
    let job = pass.job.identity;
    let name = spec.settings.get("pipeline.name").unwrap_or(&job.name);
    // The user has said that it is another job, by naming this one otherwise.
    pass.ledger.earlier_job.take_if(|earlier| {
        earlier.restore.is_none() && earlier.name.as_ref().is_some_and(|own| own != name)
    });
    let block = restore::fingerprint_in(spec);
    let in_code = (pass.ledger.earlier_job.as_ref())
        .filter(|earlier| earlier.restore.as_ref() == Some(&block))
        .and_then(|earlier| earlier.name.clone());

    let run = pass.ledger.run.as_ref();
    let is_other = |id: JobId| !job.started(id) && run.is_none_or(|run| run.id != id);
    let mut live = flink.jobs.iter().filter(|it| !it.state.has_ended());
    if let Some(id) = live.find_map(|it| is_other(it.id).then_some(it.id)) {
        remember(pass, id, None);
        return Err(stall(format!(
            "The Flink job {id} still runs. It belongs to an earlier FlinkJob of this name, or to one in \
            another Kubernetes cluster. Suspend that FlinkJob or, if it is gone, stop the job in Flink"
        )));
    }
    let (name, remedy) = match &in_code {
        Some(name) => (
            &**name,
            "add or edit the restore block, such as restore.empty",
        ),
        None => (name, "give this one another pipeline.name"),
    };
    let Some(id) = pass.world.namesake(endpoint, name) else {
        return Ok(());
    };
    pass.reached(pass.now + AGAIN);
    if in_code.is_none() {
        remember(pass, id, Some(name));
    }
    Err(stall(format!(
        "The Flink job {id} is also called {name}, and Weir did not start it. Stop it with a savepoint \
        and name that in restore.path or, if it is another job, {remedy}"
    )))
}

/// A name in the program's code wins over `pipeline.name`, and shows only once Flink lists the job.
pub(super) fn check_listed_name(pass: &mut Pass<'_>, release: &Release, run: &mut Run) {
    if pass.ledger.state != Carried::Unseen || run.phase != Phase::Running {
        return;
    }
    let Some((id, name)) = pass.world.namesake_of(&release.endpoint, run.id) else {
        return;
    };
    let block = restore::fingerprint_in(&release.spec);
    let earlier = pass.ledger.earlier_job.as_ref();
    if earlier.is_some_and(|it| it.restore.as_ref().is_some_and(|then| *then != block)) {
        return;
    }
    pass.ledger.earlier_job = Some(EarlierJob {
        id,
        name: Some(name),
        restore: Some(block),
    });
    run.phase = Phase::Cancelling { failure: None };
}

fn remember(pass: &mut Pass<'_>, id: JobId, name: Option<&str>) {
    if pass.ledger.state == Carried::Unseen {
        pass.ledger.earlier_job = Some(EarlierJob {
            id,
            name: name.map(str::to_owned),
            restore: None,
        });
    }
}

fn stall(message: String) -> Situation {
    Situation::stalled(Life::Pending, "PredecessorRunning", message)
}
