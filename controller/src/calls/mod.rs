//! Carries out the planner's requests. Each runs as a task of its own, so no worker waits for one.

mod checkpoints;
mod failures;
pub(crate) mod operations;
mod prepare;
mod records;
mod run_request;
mod state_helper;
mod submit;

use std::sync::Arc;
use std::time::Duration;

use weir_planner::request::Read;
use weir_planner::{Answer, Endpoint, Failure, Request};

use crate::context::Context;
use crate::flink::{CallError, Flink, Flinks};
use crate::kubernetes::Job;
use crate::needs::Doomed;
use crate::redact::Redactor;
use crate::work::Turnstile;

pub(crate) static ROUTINE_CALLS: Turnstile = Turnstile::new(Duration::from_millis(50));

/// Whether every running job makes this call again and again, so that it has to pass [`ROUTINE_CALLS`].
pub(crate) fn is_routine(request: &Request) -> bool {
    matches!(request, Request::ReadCheckpoints(call) if call.read == Read::Routine)
}

/// The job on whose behalf a call is made, as it was when the call was decided.
pub(crate) struct Caller {
    pub context: Arc<Context>,
    pub job: Arc<Job>,
}

impl Caller {
    pub async fn perform(&self, request: Request) -> Result<Answer, Failure> {
        // Boxed, so that a task is as large as its own call and not as the largest.
        macro_rules! answer {
            ($($name:ident => $method:ident,)+) => {
                match request {
                    $(Request::$name(request) => Box::pin(self.$method(&request)).await.map(Answer::$name),)+
                }
            };
        }
        answer! {
            Prepare => prepare,
            Submit => submit,
            Cancel => cancel,
            Savepoint => savepoint,
            Checkpoint => checkpoint,
            ReadCheckpoints => read_checkpoints,
            ReadRetention => read_retention,
            ReadFailures => read_failures,
            Search => search,
            Claim => claim,
            Disown => disown,
            Sweep => sweep,
            FindPredecessor => find_predecessor,
            Record => record,
            Supersede => supersede,
            Retire => retire,
        }
    }

    fn namespace(&self) -> &str {
        &self.job.identity.namespace
    }

    fn flink(&self, endpoint: &Endpoint) -> Arc<Flink> {
        Flinks::get(&self.context, self.namespace(), endpoint)
    }

    async fn is_needed_unwatched(&self, reason: &'static str, path: &str) -> Result<bool, Failure> {
        let doomed = Doomed {
            namespace: self.namespace(),
            path,
            record: None,
        };
        let is_needed = doomed.is_needed_unwatched(&self.context).await;
        is_needed.map_err(|cause| Failure::unavailable(reason, cause))
    }

    async fn redactor(&self) -> Redactor {
        Redactor::of(&self.context, Some(&self.job)).await
    }

    async fn explain<T>(
        &self,
        reason: &'static str,
        result: Result<T, CallError>,
    ) -> Result<T, Failure> {
        match result {
            Ok(value) => Ok(value),
            Err(error) => Err(self.redactor().await.failure(reason, &error)),
        }
    }
}
