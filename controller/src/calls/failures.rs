//! Why a job has failed.

use std::cmp::Reverse;

use weir_planner::Failure;
use weir_planner::request::{JobFailure, ReadFailures};

use super::Caller;
use crate::flink::Call;
use crate::flink::replies::{Exceptions, ExecutionResult};

const REASON: &str = "FailuresUnreadable";

impl Caller {
    pub(super) async fn read_failures(
        &self,
        request: &ReadFailures,
    ) -> Result<Vec<JobFailure>, Failure> {
        let (flink, job) = (self.flink(&request.endpoint), request.job.to_string());
        let mut traces = Vec::new();
        // The history is cached, and under the adaptive scheduler a job can fail without an entry in it.
        if request.ended {
            let reply = flink
                .call(Call::get("result", &["jobs", &job, "execution-result"]))
                .await;
            let ExecutionResult { result } = self.explain(REASON, reply).await?;
            traces.extend(
                result
                    .and_then(|result| result.failure)
                    .map(|failure| (0, failure.trace)),
            );
        }
        if traces.is_empty() {
            let reply = flink
                .call(Call::get("exceptions", &["jobs", &job, "exceptions"]))
                .await;
            let Exceptions { history } = self.explain(REASON, reply).await?;
            traces.extend(
                history
                    .entries
                    .into_iter()
                    .map(|entry| (entry.timestamp, entry.stacktrace)),
            );
            traces.sort_by_key(|(time, _)| Reverse(*time));
        }
        if traces.is_empty() {
            return Ok(Vec::new());
        }
        let redactor = self.redactor().await;
        let failure = |(flink_time, trace): (i64, String)| JobFailure {
            flink_time,
            cause: redactor.cause(&trace),
            follows_savepoint: super::operations::written_despite(&trace).is_some(),
        };
        Ok(traces.into_iter().map(failure).collect())
    }
}
