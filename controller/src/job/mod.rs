//! One pass over a FlinkJob: observe, plan, store the plan, and only then act.

mod memory;
mod own_clusters;
mod world;

use std::sync::Arc;

use serde_json::json;
use weir_planner::{Conditions, Event, Standing, Status, TAKE_OVER_ANNOTATION, Time};
use weir_spec::{LifeCycleStatus, ResolvedDeletion, Verdict};

pub(crate) use memory::Memories;
use world::World;

use crate::context::{Context, now};
use crate::kubernetes::{Job, Key, has_finalizer, patch_status, set_finalizer, set_status};
use crate::redact::cut;
use crate::work::{Outcome, Reader};

pub(crate) async fn reconcile(context: &Arc<Context>, reader: &Reader<'_>, key: &Key) -> Outcome {
    let job = context.jobs.get(&key.namespace, &key.name);
    let is_released =
        |job: &Arc<Job>| job.meta.deletion_timestamp.is_some() && !has_finalizer(&job.meta);
    let Some(job) = job.filter(|job| !is_released(job)) else {
        context.memories.forget(key);
        return Ok(None);
    };
    // The write wakes the job again.
    if !has_finalizer(&job.meta) {
        return set_finalizer(context, &*job, true).await.map(|()| None);
    }
    match &job.status {
        Ok(status) => follow_plan(context, reader, &job, status).await,
        Err(unreadable) => leave_alone(context, &job, &unreadable.fault).await,
    }
}

async fn follow_plan(
    context: &Arc<Context>,
    reader: &Reader<'_>,
    job: &Arc<Job>,
    status: &Status,
) -> Outcome {
    let span = tracing::Span::current();
    span.record("phase", status.shown.life_cycle_status.as_deref());
    let world = World::new(context, reader, job);
    let _quota = match world.quota {
        Some(_) => Some(context.quotas.lock(job.identity.namespace.clone()).await),
        None => None,
    };
    let memory = context.memories.of(job);
    let unreadable = weir_spec::FlinkJobSpec::default();
    let subject = weir_planner::Job {
        identity: &job.identity,
        generation: job.meta.generation.unwrap_or_default(),
        spec: job.spec.as_deref().unwrap_or(&unreadable),
        deleted_at: deleted_at(job),
        takes_over_from: (job.meta.annotations.as_ref())
            .and_then(|annotations| annotations.get(TAKE_OVER_ANNOTATION))
            .map(String::as_str),
        status,
    };
    let Some(step) = weir_planner::plan(&subject, &world, &memory.lock().inbox, now()) else {
        return Ok(None);
    };

    if let Some(status) = &step.write {
        set_status(context, &**job, status).await?;
        memory.lock().time_upgrade(context, status);
        if step.in_transition {
            world.hurry();
        }
    }
    // The write has put the job's new form in the store, and a call must know that ledger.
    let written = context
        .jobs
        .get(&job.identity.namespace, &job.identity.name);
    let job = written
        .as_ref()
        .filter(|written| written.identity == job.identity)
        .unwrap_or(job);
    memory::start_calls(context, job, &memory, step.requests);
    for event in step.events {
        context.events.publish(&**job, event);
    }
    // After a write there is another pass, which decides again on the newest form.
    if step.write.is_none() {
        let ledger = &status.ledger;
        let demands = if step.may_go && !step.leaves_run {
            Vec::new()
        } else {
            ledger.demands()
        };
        let none_left = own_clusters::sync(context, reader, job, &demands).await?;
        if step.may_go {
            // A pod on a dead node never goes. The cluster's own finalizer goes on waiting for it.
            let due = (deleted_at(job).zip(step.deletion))
                .map(|(at, how)| at + how.timeout)
                .filter(|due| !none_left && now() < *due);
            if due.is_some() {
                return Ok(due);
            }
            set_finalizer(context, &**job, false).await?;
        }
    }
    Ok(step.wake_at)
}

fn deleted_at(job: &Job) -> Option<Time> {
    job.meta
        .deletion_timestamp
        .as_ref()
        .map(|time| time.0.into())
}

fn deletion_deadline(job: &Job) -> Option<Time> {
    let deletion = ResolvedDeletion::new(&job.spec.clone().unwrap_or_default(), true);
    Some(deleted_at(job)? + deletion.map(|own| own.timeout).unwrap_or_default())
}

/// Without its ledger nothing is known of the job, so anything done to it might lose state.
async fn leave_alone(context: &Context, job: &Job, fault: &str) -> Outcome {
    const REASON: &str = "StatusUnreadable";
    let message = "The job's status was written by a later release of Weir or by hand, so the job is left as it is. \
        Run that release again, or put the status back";
    if context
        .memories
        .of(job)
        .lock()
        .is_first_to_report(&job.meta)
    {
        let generation = job.meta.generation.unwrap_or_default();
        let conditions =
            Conditions::new(&[], generation, now()).standing(Standing::Stalled, REASON, message);
        let fields = json!({
            "observedGeneration": generation,
            "conditions": conditions.finish(),
            "lifeCycleStatus": LifeCycleStatus::Failed.as_str(),
            "error": message,
        });
        patch_status(context, job, fields).await?;
        context.memories.of(job).lock().reported(&job.meta);
        tracing::debug!(fault);
        context.events.publish(
            job,
            Event {
                warning: true,
                reason: REASON.into(),
                message: message.into(),
            },
        );
    }
    let Some(release_at) = deletion_deadline(job) else {
        return Ok(None);
    };
    if now() < release_at {
        return Ok(Some(release_at));
    }
    set_finalizer(context, job, false).await?;
    let message = "The deletion timed out, and the job may still run in Flink".into();
    context.events.publish(
        job,
        Event {
            warning: true,
            reason: "DeletionTimedOut".into(),
            message,
        },
    );
    Ok(None)
}

/// A verdict's errors in one line, if it has any.
pub(crate) fn describe_errors(verdict: &Verdict) -> Option<String> {
    let errors: Vec<_> = verdict.errors().map(ToString::to_string).collect();
    (!errors.is_empty()).then(|| cut(&errors.join(". "), 4096))
}
