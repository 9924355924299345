//! Starts and cancels a Flink job.

use reqwest::{Method, StatusCode};
use serde::de::IgnoredAny;
use weir_planner::request::{Cancel, Submit};
use weir_planner::{Failure, FailureKind};

use super::Caller;
use crate::flink::{Call, CallError, MainCall};
use crate::program::Invocation;

const REASON: &str = "SubmitFailed";

impl Caller {
    pub(super) async fn submit(&self, request: &Submit) -> Result<(), Failure> {
        let (release, flink) = (&request.release, self.flink(&request.release.endpoint));
        let spec = &release.spec;
        let program = Invocation {
            spec,
            dirs: &release.dirs,
            supplies_interval: release.supplies_interval,
        };
        let mut body = self
            .run_request(&program, Some((&flink, &request.jar_id)))
            .await?;
        body["jobId"] = request.job.to_string().into();
        if let Some(path) = &request.restore_path {
            body["savepointPath"] = path.as_str().into();
            // Left unsaid, both would follow the JobManager's options, and state might be lost.
            if spec.allow_non_restored_state
                || !spec.sets("execution.state-recovery.ignore-unclaimed-state")
            {
                body["allowNonRestoredState"] = spec.allow_non_restored_state.into();
            }
            // Flink before 1.20 refuses a body with this field's newer name.
            if !spec.claims_state() {
                body["restoreMode"] = "NO_CLAIM".into();
            }
        }

        let call = MainCall {
            route: "run",
            jar_id: &request.jar_id,
            body,
            is_python: program.is_python(),
            timeout: request.timeout,
            only_for: Some(request.incarnation.as_deref()),
        };
        let result = match flink.call_main::<IgnoredAny>(call).await {
            Err(error) if !is_duplicate(&error) => Err(error),
            _ => Ok(()),
        };
        let result = self.explain(REASON, result).await;
        if result
            .as_ref()
            .is_err_and(|failure| failure.kind == FailureKind::Unavailable)
        {
            return result;
        }
        // A job can run although its call was refused, so only a newer list tells.
        flink.hurry();
        match flink.refresh().await {
            Ok(()) => result,
            Err(error) => Err(Failure::unknown(
                REASON,
                result.map_or_else(|failure| failure.cause, |()| error.to_string()),
            )),
        }
    }

    pub(super) async fn cancel(&self, request: &Cancel) -> Result<(), Failure> {
        let flink = self.flink(&request.endpoint);
        let call = Call::new("cancel", Method::PATCH, &["jobs", &request.job.to_string()]);
        let result = match flink.call::<IgnoredAny>(call).await {
            Err(error) if !error.has_status(StatusCode::CONFLICT) => Err(error),
            _ => Ok(()),
        };
        flink.hurry();
        self.explain("CancelFailed", result).await
    }
}

fn is_duplicate(error: &CallError) -> bool {
    error.says("DuplicateJobSubmissionException")
        || error.says("DuplicateApplicationSubmissionException")
}
