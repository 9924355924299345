//! Run and plan calls, which have a JobManager execute a program's `main()`.
//!
//! Flink keeps the current call's environment in a static field. A Java program has a copy for its thread,
//! but a Python program reads the field, and would start under the id of any call that overlaps it. So a
//! Python call has the JobManager to itself.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio::time::Instant;

use super::replies::{Thread, ThreadDump};
use super::{Call, CallError, Flink};

const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// A program gets its environment as it begins. One that is stuck for this long no longer holds up all others.
const STUCK_AFTER: Duration = Duration::from_secs(300);

/// A JobManager goes by its URL, which covers its standbys, and by its process, which covers other URLs.
#[derive(Default)]
pub(crate) struct MainCalls {
    locks: Mutex<HashMap<String, Weak<RwLock<()>>>>,
    /// Those that have not answered a Python call. Its program runs on, though the caller has gone.
    unanswered: Mutex<HashSet<String>>,
    /// By URL and thread: since when each program that no lock stands for has been in the way.
    in_the_way: Mutex<HashMap<String, HashMap<String, Instant>>>,
}

pub(crate) struct MainCall<'a> {
    /// `run` or `plan`.
    pub route: &'static str,
    pub jar_id: &'a str,
    pub body: Value,
    pub is_python: bool,
    /// For the wait and the call together.
    pub timeout: Duration,
    /// The only JobManager process that may get the call.
    pub only_for: Option<Option<&'a str>>,
}

impl MainCalls {
    /// Whether any of these threads, which are all that are in the way, is still worth the wait.
    fn must_wait<'a>(
        &self,
        url: &str,
        threads: impl Iterator<Item = &'a Thread>,
        now: Instant,
    ) -> bool {
        let mut in_the_way = self.in_the_way.lock();
        let before = in_the_way.remove(url).unwrap_or_default();
        let since = HashMap::<_, _>::from_iter(threads.map(|thread| {
            let id = thread
                .stack
                .split_whitespace()
                .find(|word| word.starts_with("Id="));
            let key = format!("{} {}", thread.name, id.unwrap_or_default());
            let since = before.get(&key).copied().unwrap_or(now);
            (key, since)
        }));
        let must_wait = since.values().any(|since| now < *since + STUCK_AFTER);
        if !since.is_empty() {
            in_the_way.insert(url.to_owned(), since);
        }
        must_wait
    }

    fn lock_of(&self, name: &str) -> Arc<RwLock<()>> {
        let mut locks = self.locks.lock();
        locks.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.retain(|_, lock| lock.strong_count() > 0);
            locks.insert(name.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }
}

impl Flink {
    pub async fn call_main<T: DeserializeOwned>(&self, call: MainCall<'_>) -> Result<T, CallError> {
        let (calls, deadline) = (&self.context.main_calls, Instant::now() + call.timeout);
        let process = self.config().and_then(|it| it.facts.incarnation.clone());
        let names = Vec::from_iter([self.endpoint.url.clone()].into_iter().chain(process));

        let (mut alone, mut shared) = (Vec::new(), Vec::<OwnedRwLockReadGuard<()>>::new());
        let turn = async {
            for lock in names.iter().map(|name| calls.lock_of(name)) {
                match call.is_python {
                    true => alone.push(lock.write_owned().await),
                    false => shared.push(lock.read_owned().await),
                }
            }
            self.await_abandoned_calls(&names, call.is_python).await;
        };
        // The call itself keeps at least half of the time.
        if tokio::time::timeout(call.timeout / 2, turn).await.is_err() {
            let cause = "The JobManager is busy with another program's main(), and a Python program's must run alone";
            return Err(CallError::NotDelivered(cause.into()));
        }
        if let Some(expected) = call.only_for {
            match self.is_incarnation(expected).await {
                Ok(true) => {}
                Ok(false) => {
                    return Err(CallError::NotDelivered(
                        "The JobManager has restarted".into(),
                    ));
                }
                Err(error) => return Err(CallError::NotDelivered(error.to_string())),
            }
        }

        // Noted beforehand, since this task may be ended at any point.
        if call.is_python {
            calls.unanswered.lock().extend(names.iter().cloned());
        }
        let request = Call::post(call.route, &["jars", call.jar_id, call.route], call.body);
        let result = self.call(request.within(deadline - Instant::now())).await;
        if call.is_python && !matches!(result, Err(CallError::NoAnswer(_))) {
            calls.unanswered.lock().retain(|name| !names.contains(name));
        }
        result.map_err(|error| self.notice_lost_jar(call.jar_id, error))
    }

    /// Waits for the programs that this call must not overlap, and that no lock stands for.
    async fn await_abandoned_calls(&self, names: &[String], is_python: bool) {
        let unanswered = &self.context.main_calls.unanswered;
        let is_doubtful = !self.is_vetted.load(Ordering::Relaxed)
            || names.iter().any(|name| unanswered.lock().contains(name));
        if !is_python && !is_doubtful {
            return;
        }
        let is_in_the_way = |thread: &&Thread| {
            thread
                .stack
                .contains("org.apache.flink.client.python.PythonDriver")
                || thread.name.starts_with("py4j-gateway")
                || (is_python && thread.name.starts_with("flink-jar-runner"))
        };
        let dump = || self.call::<ThreadDump>(Call::get("threads", &["jobmanager", "thread-dump"]));
        // A proxy may forbid this route, and the locks then have to do.
        while dump().await.is_ok_and(|dump| {
            let threads = dump.threads.iter().filter(is_in_the_way);
            (self.context.main_calls).must_wait(&self.endpoint.url, threads, Instant::now())
        }) {
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        self.is_vetted.store(true, Ordering::Relaxed);
        unanswered.lock().retain(|name| !names.contains(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_program_is_waited_for_only_so_long_and_a_later_one_anew() {
        let [stuck, later] = [7, 8].map(|id| Thread {
            name: "flink-jar-runner-thread-1".into(),
            stack: format!("\"flink-jar-runner-thread-1\" Id={id} WAITING"),
        });
        let (calls, start) = (MainCalls::default(), Instant::now());
        assert!(calls.must_wait("url", [&stuck].into_iter(), start));
        assert!(!calls.must_wait("url", [&stuck].into_iter(), start + STUCK_AFTER));
        assert!(calls.must_wait("url", [&stuck, &later].into_iter(), start + STUCK_AFTER));
    }
}
