//! Clears away the jars that no job needs any more, on disk and on the JobManagers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};

use crate::context::Context;

/// The files that one namespace's jobs may have to start from.
#[derive(Default)]
pub(crate) struct Needed {
    digests: HashSet<String>,
    /// A job's status cannot be read.
    is_unknown: bool,
}

impl Needed {
    pub fn contains(&self, digest: &str) -> bool {
        self.is_unknown || self.digests.contains(digest)
    }
}

pub(crate) async fn clear_downloads(context: Arc<Context>) {
    loop {
        let needed = next_round(&context).await;
        context.secrets.forget_expired();
        let context = Arc::clone(&context);
        let clear = move || {
            let args = &context.args;
            (context.artifacts).clear(&needed, args.cleanup_after, args.download_timeout)
        };
        let _ = tokio::task::spawn_blocking(clear).await;
    }
}

/// For the leader alone.
pub(crate) async fn clear_uploads(context: Arc<Context>) {
    let idle = context.args.cleanup_after;
    loop {
        let (needed, none) = (next_round(&context).await, Needed::default());
        let reachable = context
            .flinks
            .all()
            .into_iter()
            .filter(|flink| flink.config().is_some());
        let clearings: Vec<_> = reachable
            .map(|flink| (needed.get(&flink.namespace).unwrap_or(&none), flink))
            .collect();
        stream::iter(clearings)
            .for_each_concurrent(8, |(needed, flink)| async move {
                if let Err(error) = flink.clear_jars(needed, idle).await {
                    tracing::debug!(namespace = flink.namespace, %error, "cannot clear uploaded jars");
                }
            })
            .await;
    }
}

/// Waits for it, and answers with what each namespace needs then.
async fn next_round(context: &Context) -> HashMap<String, Needed> {
    tokio::time::sleep((context.args.cleanup_after / 2).min(Duration::from_secs(300))).await;
    let mut needed = HashMap::<String, Needed>::new();
    for job in context.jobs.all() {
        let digests = job.ledger().into_iter().flat_map(|ledger| ledger.digests());
        let needed = needed.entry(job.identity.namespace.clone()).or_default();
        needed.digests.extend(digests.map(str::to_owned));
        needed.is_unknown |= job.status.is_err();
    }
    needed
}
