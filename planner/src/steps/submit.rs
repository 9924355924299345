//! Submits a run, and finds out what became of the call.
//!
//! A job is invisible while its `main()` runs, and starts even if the caller has gone. So after a call
//! with no answer, no other id is used until that call can no longer succeed. Sending the same id again
//! is safe, and usually settles the matter at once.

use std::time::Duration;

use super::{boot, settle, supervise};
use crate::{
    Failure, FailureKind, FlinkView, Release, Run, Spec,
    ledger::{Carried, Origin, Phase, Submission},
    pass::{AGAIN, Outcome, Pass},
    request::Submit,
    retry::Backoff,
    situation::Situation,
    time::minutes,
};

/// Each call runs `main()` again, so a JobManager is not buried under them.
const MOST_CALLS: u32 = 3;

/// How long after a call its job may still appear. One that comes later is cancelled as a stray.
fn doubt_window(spec: &Spec) -> Duration {
    spec.rollout_deadline.saturating_mul(2).max(minutes(5))
}

pub(super) fn begin(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    origin: Origin,
    jar_id: String,
    incarnation: Option<String>,
) -> Situation {
    let is_application = release.spec.is_application;
    let submission = Submission {
        jar_id,
        attempt: 1,
        sent_at: pass.now,
        doubt_until: None,
        failure: None,
    };
    let run = Run {
        id: pass.job.identity.job_id(pass.ledger.next_serial()),
        origin,
        phase: match is_application {
            true => Phase::Booting,
            false => Phase::Submitting(submission.clone()),
        },
        incarnation,
        started_at: pass.now,
        running_at: None,
        proved: false,
        batch: false,
        checkpoint: None,
        checkpoint_failure: None,
        trouble: None,
        missing_since: None,
        missing_from: Vec::new(),
        down_since: None,
        is_claimed: true,
        idle_until: is_application.then_some(pass.now),
        withdrawn: None,
    };
    let situation = if is_application {
        pass.ledger.retries.restart = None;
        boot::booting(pass)
    } else {
        pass.command(request(spec, release, &run, &submission));
        submitting(pass)
    };
    announce(pass, &run);

    pass.shown.job_id = Some(run.id.to_string());
    pass.shown.job_status = None;
    pass.shown.restored_from.clone_from(&run.origin.path);
    pass.ledger.run = Some(run);
    situation
}

fn announce(pass: &mut Pass<'_>, run: &Run) {
    let Origin {
        path,
        predecessor,
        replaces_state,
        ..
    } = &run.origin;
    let from = path
        .as_ref()
        .map_or_else(|| "without state".to_owned(), |path| format!("from {path}"));
    pass.tell(
        "Submitted",
        format!("Starting the Flink job {} {from}", run.id),
    );

    let asked = pass.job.spec.restore.is_some();
    match (predecessor, path, &pass.ledger.state) {
        (Some(record), Some(_), _) if !replaces_state => {
            let ignored = if asked {
                "; that job had the same spec.restore, so it is passed over"
            } else {
                ""
            };
            let message = format!(
                "Resuming from {record}, the final record of an earlier job of this name{ignored}"
            );
            pass.tell("ResumedFromPredecessor", message);
        }
        (_, _, Carried::Lost(_)) if !replaces_state => {
            pass.warn(
                "OlderState",
                format!("The newest state was not found; starting {from}"),
            );
        }
        _ => {}
    }
}

fn request(spec: &Spec, release: &Release, run: &Run, submission: &Submission) -> Submit {
    Submit {
        job: run.id,
        attempt: submission.attempt,
        release: release.clone(),
        jar_id: submission.jar_id.clone(),
        restore_path: run.origin.path.clone(),
        incarnation: run.incarnation.clone(),
        timeout: spec.rollout_deadline,
    }
}

fn submitting(pass: &mut Pass<'_>) -> Situation {
    pass.in_transition = true;
    Situation::working(
        supervise::rollout_life(pass),
        "Submitting",
        "Waiting for Flink to run the job's main()",
    )
}

/// Keeps the call's answer while Flink is silent. True if that shows that no call has ever reached it.
pub(super) fn hold(pass: &mut Pass<'_>, spec: &Spec, release: &Release, run: &Run) -> bool {
    let Phase::Submitting(submission) = &run.phase else {
        return false;
    };
    match pass.outcome(request(spec, release, run, submission)) {
        Outcome::Done(Err(failure), _)
            if failure.kind == FailureKind::Unavailable
                && submission.attempt == 1
                && submission.doubt_until.is_none() =>
        {
            never_started(pass, spec, run, &failure);
            true
        }
        _ => false,
    }
}

/// Follows a submission whose job is not listed. None: there is no such job, and none will come.
pub(super) fn follow(
    pass: &mut Pass<'_>,
    spec: &Spec,
    release: &Release,
    run: &mut Run,
    mut submission: Submission,
    flink: &FlinkView,
) -> Option<Situation> {
    // By now the job could have come, checkpointed, ended and left the list, all unseen.
    let may_have_expired = flink.at >= run.started_at + flink.facts.job_expiry;
    let has_restarted = run.incarnation != flink.facts.incarnation;
    let started_nothing = |failure: &Failure| match failure.kind {
        FailureKind::Unavailable => true,
        // `main()` can throw after it has started its job, so it takes a list that would show that job.
        FailureKind::Refused => !has_restarted && !may_have_expired,
        FailureKind::Unknown => false,
    };
    let mut again_at = None;
    if submission.failure.is_none() {
        match pass.outcome(request(spec, release, run, &submission)) {
            Outcome::InFlight => return Some(submitting(pass)),
            Outcome::Done(Ok(()), _) => {
                run.phase = Phase::Running;
                pass.ledger.retries.restart = None;
                return Some(supervise::recheck(pass));
            }
            Outcome::Done(Err(failure), _)
                if started_nothing(&failure) && submission.doubt_until.is_none() =>
            {
                never_started(pass, spec, run, &failure);
                return None;
            }
            Outcome::Done(Err(failure), at) => {
                if failure.kind == FailureKind::Unknown {
                    submission.doubt_until = Some(submission.sent_at + doubt_window(spec));
                }
                if failure.kind == FailureKind::Refused || is_spent(spec, run, &submission, pass) {
                    submission.failure = Some(failure.cause);
                }
                again_at = Some(at + AGAIN);
            }
            Outcome::Unheard => {
                submission.doubt_until = Some(submission.sent_at + doubt_window(spec));
                if submission.attempt >= MOST_CALLS {
                    submission.failure =
                        Some("the controller restarted during each call to run the job".into());
                }
                again_at = Some(pass.now);
            }
        }
    }

    // The job may have run on the JobManager that is gone, so it is treated as any lost job is.
    if has_restarted {
        run.phase = Phase::Running;
        return Some(supervise::recheck(pass));
    }
    let situation = match submission.failure.clone() {
        Some(cause) if flink.at >= submission.doubt_until.unwrap_or_default() => {
            if may_have_expired {
                settle::lose_state(pass, release, run, false);
            }
            settle::failed(pass, spec, run, &Failure::refused("SubmitFailed", cause));
            return None;
        }
        Some(cause) => {
            supervise::await_poll_after(pass, submission.doubt_until.unwrap_or_default());
            let message =
                format!("Waiting until an unanswered call can no longer start the job: {cause}");
            Situation::troubled(supervise::rollout_life(pass), "SubmitUnconfirmed", message)
        }
        None => {
            if again_at.is_some_and(|at| pass.reached(at)) {
                submission.attempt += 1;
                submission.sent_at = pass.now;
                pass.command(request(spec, release, run, &submission));
            }
            submitting(pass)
        }
    };
    run.phase = Phase::Submitting(submission);
    Some(situation)
}

fn is_spent(spec: &Spec, run: &Run, submission: &Submission, pass: &Pass<'_>) -> bool {
    submission.attempt >= MOST_CALLS || pass.now >= run.started_at + spec.rollout_deadline
}

fn never_started(pass: &mut Pass<'_>, spec: &Spec, run: &Run, failure: &Failure) {
    if failure.kind == FailureKind::Refused {
        settle::failed(pass, spec, run, failure);
    } else {
        let retries = &mut pass.ledger.retries;
        retries.restart = Some(Backoff::CHECK.after(retries.restart.as_ref(), failure, pass.now));
    }
}
