//! Starts an application, whose JobManager runs the job as it boots.
//!
//! No call is made: the stored run is what has its JobManager created. One that exits before its job was
//! seen to run is given up at once. One that exits later gets the time to bring the job back from HA.

use std::time::Duration;

use weir_spec::{
    Placement,
    flink::{Settings, parse_duration},
};

use super::{Goal, supervise, withdraw};
use crate::{
    FlinkFacts, FlinkView, Release, Run, Spec,
    ledger::{Phase, Withdrawal},
    pass::Pass,
    situation::Situation,
    time::seconds,
};

/// How often it is stored that no task has run.
const NOTE_PERIOD: Duration = seconds(10);

/// In a longer gap between those notes, the job may have run unseen.
const LONGEST_GAP: Duration = seconds(40);

/// What the spec says of its cluster. A JobManager would show the options of the run that it was started for.
pub(super) fn facts(spec: &Spec) -> FlinkFacts {
    let Placement::Dedicated(own) = &spec.placement else {
        return FlinkFacts::default();
    };
    let options = own.flink_configuration.as_ref().map(Settings::from_spec);
    let get = |key| options.as_ref()?.get(key);
    FlinkFacts {
        checkpoint_dir: get("execution.checkpointing.dir").map(str::to_owned),
        savepoint_dir: get("execution.checkpointing.savepoint-dir").map(str::to_owned),
        sets_checkpoint_interval: get("execution.checkpointing.interval")
            .and_then(|text| parse_duration(text).ok())
            .is_some_and(|every| !every.is_zero()),
        ..FlinkFacts::default()
    }
}

pub(super) fn booting(pass: &mut Pass<'_>) -> Situation {
    pass.in_transition = true;
    Situation::working(
        supervise::rollout_life(pass),
        "Booting",
        "Waiting for the JobManager to start and run the job's main()",
    )
}

/// Keeps `idle_until` true.
pub(super) fn note_idleness(
    pass: &mut Pass<'_>,
    cluster: &str,
    run: &mut Run,
    flink: Option<&FlinkView>,
) {
    let Some(noted) = run.idle_until else { return };
    let view = flink.and_then(|flink| flink.job(run.id));
    let has_run = view.is_some_and(|view| view.tasks.running > 0 || view.tasks.finished > 0);
    let was_unwatched = noted < pass.inbox.opened_at || pass.now.since(noted) > LONGEST_GAP;
    if has_run || was_unwatched {
        run.idle_until = None;
        return;
    }
    let is_hidden = flink.is_none() && pass.world.job_manager(cluster, Some(run.id)).is_serving;
    if pass.reached(noted + NOTE_PERIOD) {
        if !is_hidden {
            run.idle_until = Some(pass.now);
        }
        pass.reached(pass.now + NOTE_PERIOD);
    }
}

/// Follows an application that has yet to get going. None: it is listed, or is to be treated as any other run.
pub(super) fn follow(
    pass: &mut Pass<'_>,
    spec: &Spec,
    goal: &Goal,
    release: &Release,
    run: &mut Run,
    flink: Option<&FlinkView>,
) -> Option<Situation> {
    let cluster = release.endpoint.managed.as_deref()?;
    let is_booting = run.phase == Phase::Booting;
    if let Some(flink) = flink.filter(|flink| flink.job(run.id).is_some()) {
        if is_booting {
            run.phase = Phase::Running;
            run.incarnation.clone_from(&flink.facts.incarnation);
        }
        return None;
    }
    if !is_booting && run.idle_until.is_none() {
        return None;
    }

    let trouble = pass.world.cluster_trouble(cluster);
    let is_overdue = pass.reached(run.started_at + spec.rollout_deadline);
    let withdrawal = match pass.world.job_manager(cluster, Some(run.id)).exit {
        // After a gap, the JobManager may be on its way back to a job that ran well.
        Some(cause) if run.idle_until.is_some() || is_overdue => Withdrawal::Failed(cause),
        _ if is_overdue => Withdrawal::Failed(format!(
            "No progress within the rollout's deadline: {}",
            trouble.as_deref().unwrap_or("main() has started no job")
        )),
        // One that is merely slow is cancelled in good order once it is listed.
        _ if trouble.is_some() && goal.ends_run() => Withdrawal::Lost,
        _ => {
            let life = supervise::rollout_life(pass);
            let blocked = trouble.map(|cause| Situation::troubled(life, "ClusterNotReady", cause));
            return Some(blocked.unwrap_or_else(|| booting(pass)));
        }
    };
    Some(withdraw::begin(pass, run, withdrawal))
}
