//! One pass over one job.

use serde::{Deserialize, Serialize};
use weir_spec::{FlinkJobSpec, FlinkJobStatus, LifeCycleStatus as Life, ResolvedDeletion};

use crate::{
    Identity, Inbox, Ledger, Observation, Spec, Standing, Time, Wanted,
    pass::Pass,
    situation::Situation,
    status,
    steps::{self, Goal},
};

/// A FlinkJob, as far as the plan needs it.
pub struct Job<'a> {
    pub identity: &'a Identity,
    pub generation: i64,
    pub spec: &'a FlinkJobSpec,
    pub deleted_at: Option<Time>,
    /// The Kubernetes cluster that its annotation says to take the job over from.
    pub takes_over_from: Option<&'a str>,
    pub status: &'a Status,
}

/// A FlinkJob's status, with its ledger typed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    #[serde(default)]
    pub ledger: Ledger,
    #[serde(flatten)]
    pub shown: FlinkJobStatus,
}

impl Status {
    pub(crate) fn unready_since(&self) -> Option<Time> {
        let mut conditions = self.shown.conditions.iter();
        let ready = conditions.find(|it| it.type_ == "Ready" && it.status == "False")?;
        Some(ready.last_transition_time.0.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

/// What to do. Nothing else may be done unless `write` is stored.
#[derive(Debug)]
pub struct Step {
    pub write: Option<Status>,
    pub requests: Vec<Wanted>,
    pub events: Vec<Event>,
    pub wake_at: Option<Time>,
    /// The job is about to change, so its cluster is worth polling fast.
    pub in_transition: bool,
    /// The deletion is done, and the finalizer may go.
    pub may_go: bool,
    /// The Flink job is to outlive the object, so its own cluster stays.
    pub leaves_run: bool,
    /// How the job is being deleted, if it has ever had a valid spec.
    pub deletion: Option<ResolvedDeletion>,
}

/// Decides a job's next step, or none while a cluster that matters has never been polled.
pub fn plan(job: &Job<'_>, world: &dyn Observation, inbox: &Inbox, now: Time) -> Option<Step> {
    let mut pass = Pass::new(job, world, inbox, now);
    let savepoints = world.savepoints();

    let invalid = steps::accept(&mut pass).err();
    let mut deletion = None;
    let mut situation = match pass.ledger.accepted.clone() {
        Some(spec) => {
            let (goal, situation) = pursue(&mut pass, &spec);
            steps::keep_house(&mut pass, &spec, &goal, &savepoints);
            if let Goal::Delete(how) = goal {
                deletion = Some(how);
            }
            situation
        }
        None => {
            pass.may_go = job.deleted_at.is_some();
            Situation::working(
                Life::Pending,
                "NotStarted",
                "The job has never had a valid spec",
            )
        }
    };
    if job.deleted_at.is_some() {
        situation.life = Life::Deleting;
        situation.standing = Standing::Reconciling;
    } else if let Some(findings) = invalid {
        situation = over(
            Situation::stalled(Life::Invalid, "InvalidSpec", findings),
            &situation,
        );
    }
    if pass.premature {
        return None;
    }

    status::show(&mut pass, &situation, &savepoints);
    let changed = pass.ledger != job.status.ledger || pass.shown != job.status.shown;
    if changed {
        steps::note_last_checkpoint(&mut pass);
    }
    Some(Step {
        write: (changed || pass.fenced).then_some(Status {
            ledger: pass.ledger,
            shown: pass.shown,
        }),
        requests: pass.wanted,
        events: pass.events,
        wake_at: pass.wake_at,
        in_transition: pass.in_transition,
        may_go: pass.may_go,
        leaves_run: pass.leaves_run,
        deletion,
    })
}

fn pursue(pass: &mut Pass<'_>, spec: &Spec) -> (Goal, Situation) {
    steps::follow_cluster(pass);
    let goal = steps::choose(pass, spec);
    let of_run = steps::supervise(pass, spec, &goal);
    if let Goal::Delete(deletion) = goal {
        let situation = steps::delete(pass, deletion, of_run);
        return (goal, situation);
    }
    let mut situation = of_run.unwrap_or_else(|| steps::start(pass, spec, &goal));

    if let Goal::Held(held) = &goal
        && situation.life != Life::UnhealthyJobManager
        && (held.is_error || !situation.is_error)
    {
        let life = match (&pass.ledger.run, held.standing) {
            (Some(_), _) => Life::Upgrading,
            (None, Standing::Stalled) => Life::Failed,
            (None, _) => held.life,
        };
        situation = over(
            Situation {
                life,
                ..held.clone()
            },
            &situation,
        );
    }
    escalate(pass, spec, &mut situation);
    if let Some(cause) = &pass.ledger.rolled_back
        && situation.life != Life::UnhealthyJobManager
    {
        let message = format!("Rolled back to the last good spec: {cause}");
        situation = over(
            Situation::stalled(Life::RolledBack, "RolledBack", message),
            &situation,
        );
    }
    (goal, situation)
}

/// Trouble that might have passed by itself needs a person once the job has not been Ready for a whole deadline.
fn escalate(pass: &mut Pass<'_>, spec: &Spec, situation: &mut Situation) {
    const REASONS: &[&str] = &[
        "CancelFailed",
        "CheckpointsUnreadable",
        "ClusterNotFound",
        "ClusterNotReady",
        "ClusterRestarting",
        "ClusterStarting",
        "DownloadFailed",
        "RecordFailed",
        "RemovingCluster",
        "SavepointNotFound",
        "SecretUnusable",
        "StorageUnavailable",
        "SubmitFailed",
        "UploadFailed",
    ];
    let wait_began_at = pass.ledger.wait_began_at.unwrap_or_default();
    if let Some(since) = pass.job.status.unready_since()
        && REASONS.contains(&situation.reason.as_str())
        && pass.reached(since.max(wait_began_at) + spec.rollout_deadline)
    {
        (situation.standing, situation.is_error) = (Standing::Stalled, true);
    }
}

/// Puts the fate of the spec first, without hiding what is wrong with the job that runs instead.
fn over(mut of_spec: Situation, of_job: &Situation) -> Situation {
    if of_job.is_error && of_job.message != of_spec.message {
        of_spec.message = format!(
            "{}. Also: {}",
            of_spec.message.trim_end_matches('.'),
            of_job.message
        );
    }
    of_spec
}
