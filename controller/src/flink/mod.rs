//! The Flinks that the controller talks to.

mod jars;
mod listed;
mod main_calls;
mod poller;
pub(crate) mod replies;
mod rest;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use weir_planner::Endpoint;

pub(crate) use main_calls::{MainCall, MainCalls};
pub(crate) use rest::{Call, CallError};

use crate::context::Context;
use crate::work::{Reader, Topic};

/// One Flink, as one namespace reaches it.
pub(crate) struct Flink {
    context: Arc<Context>,
    pub namespace: String,
    pub endpoint: Endpoint,
    connection: rest::Connection,
    poller: poller::Poller,
    jars: jars::Jars,
    /// Its JobManager was seen to run no Python program that an earlier controller had called.
    is_vetted: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Flinks(Mutex<HashMap<(String, Endpoint), Arc<Flink>>>);

impl Flinks {
    /// Has the reader woken when the Flink comes, goes or is configured anew.
    pub fn follow(
        context: &Arc<Context>,
        reader: &Reader<'_>,
        namespace: &str,
        endpoint: &Endpoint,
    ) -> Arc<Flink> {
        reader.follow(&Topic::Flink(namespace, endpoint));
        Self::get(context, namespace, endpoint)
    }

    /// The Flink is polled for as long as an object follows it or a call uses it.
    pub fn get(context: &Arc<Context>, namespace: &str, endpoint: &Endpoint) -> Arc<Flink> {
        let mut flinks = context.flinks.0.lock();
        let flink = flinks
            .entry((namespace.to_owned(), endpoint.clone()))
            .or_insert_with(|| {
                let flink = Arc::new(Flink {
                    context: Arc::clone(context),
                    namespace: namespace.to_owned(),
                    endpoint: endpoint.clone(),
                    connection: rest::Connection::default(),
                    poller: poller::Poller::default(),
                    jars: jars::Jars::default(),
                    is_vetted: AtomicBool::new(false),
                });
                tokio::spawn(Arc::clone(&flink).keep_polling());
                flink
            });
        Arc::clone(flink)
    }

    pub fn all(&self) -> Vec<Arc<Flink>> {
        self.0.lock().values().cloned().collect()
    }

    fn count(&self) -> u32 {
        u32::try_from(self.0.lock().len()).unwrap_or(u32::MAX)
    }

    /// For the poller: true if nobody else has a use for the Flink, which is then forgotten.
    fn retire(&self, flink: &Arc<Flink>) -> bool {
        let mut flinks = self.0.lock();
        let topic = Topic::Flink(&flink.namespace, &flink.endpoint);
        // The two that remain are the poller's and the map's.
        let is_idle = Arc::strong_count(flink) <= 2 && !flink.context.topics.is_read(&topic);
        if is_idle {
            flinks.remove(&(flink.namespace.clone(), flink.endpoint.clone()));
        }
        is_idle
    }
}
