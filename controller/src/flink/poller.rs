//! One poll of `/jobs/overview` serves all of a Flink's jobs, and wakes those that have changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use weir_planner::{FlinkFacts, FlinkView, JobId, JobView, NameTag, Reach, Time};
use weir_spec::flink::{canonical_key, parse_duration};

use super::listed::ListedJobs;
use super::replies::{Capacity, ConfigEntry, JobList, TaskManagerList};
use super::{Call, CallError, Flink};
use crate::context::now;
use crate::work::{Pacer, Topic, on_beat};

const SLOWEST: Duration = Duration::from_secs(1);
const FASTEST: Duration = Duration::from_millis(25);
/// A few Flinks at rest are polled more often, so that a failure shows sooner. Each adds `REST_GAP` to their period.
const FASTEST_AT_REST: Duration = Duration::from_millis(400);
const REST_GAP: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(10);
const CAPACITY_PERIOD: Duration = Duration::from_secs(5);
const CONFIG_PERIOD: Duration = Duration::from_secs(30);

/// When many jobs change at once, fast polls would take the time that their rollouts need.
static HURRIED_POLLS: Pacer = Pacer::new(Duration::from_millis(10));

#[derive(Default)]
pub(super) struct Poller {
    state: RwLock<State>,
    /// Held during a poll.
    last: tokio::sync::Mutex<Last>,
    hurried_at: Mutex<Option<Instant>>,
    hurried: Notify,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Unknown,
    Down(String),
    Up(Arc<Listing>),
}

/// What one poll found.
struct Listing {
    at: Time,
    config: Config,
    capacity: Capacity,
    jobs: ListedJobs,
}

#[derive(Clone)]
pub(crate) struct Config {
    pub facts: Arc<FlinkFacts>,
    /// Where uploaded jars are on its disk.
    pub upload_dir: String,
    pub python_files: Option<String>,
    pub has_changelog: bool,
}

#[derive(Default)]
struct Last {
    poll: Option<(Instant, Result<(), CallError>)>,
    config_read: Option<Instant>,
    capacity_read: Option<Instant>,
}

impl Flink {
    pub fn reach(&self, tag: NameTag) -> Reach {
        match &*self.poller.state.read() {
            State::Unknown => Reach::Unknown,
            State::Down(cause) => Reach::Down(cause.clone()),
            State::Up(listing) => Reach::Up(FlinkView {
                at: listing.at,
                facts: Arc::clone(&listing.config.facts),
                jobs: listing.jobs.tagged(tag),
            }),
        }
    }

    /// None until the first poll has ended.
    pub fn capacity(&self) -> Option<Result<Capacity, String>> {
        match &*self.poller.state.read() {
            State::Unknown => None,
            State::Down(cause) => Some(Err(cause.clone())),
            State::Up(listing) => Some(Ok(listing.capacity.clone())),
        }
    }

    pub fn config(&self) -> Option<Config> {
        self.listing().map(|listing| listing.config.clone())
    }

    pub fn job(&self, id: JobId) -> Option<JobView> {
        self.listing()?.jobs.get(id).copied()
    }

    /// The live jobs of this name whose ids do not look like Weir's.
    pub fn foreign_jobs(&self, name: &str) -> Vec<JobId> {
        let listing = self.listing();
        listing.map_or_else(Vec::new, |listing| listing.jobs.foreign(name))
    }

    /// The job's name, if one of those has it too.
    pub fn contested_name(&self, job: JobId) -> Option<String> {
        self.listing()?.jobs.contested_name(job).map(str::to_owned)
    }

    fn listing(&self) -> Option<Arc<Listing>> {
        match &*self.poller.state.read() {
            State::Up(listing) => Some(Arc::clone(listing)),
            State::Unknown | State::Down(_) => None,
        }
    }

    /// A job is about to change. Polls are fast now, and slow down again within ten seconds.
    pub fn hurry(&self) {
        *self.poller.hurried_at.lock() = Some(Instant::now());
        self.poller.hurried.notify_one();
    }

    pub(super) async fn keep_polling(self: Arc<Self>) {
        while !self.context.flinks.retire(&self) {
            let started = Instant::now();
            let _ = self.refresh().await;
            self.pause(started.elapsed()).await;
        }
    }

    async fn pause(&self, took: Duration) {
        let ended = tokio::time::Instant::now();
        let at_rest = (REST_GAP * self.context.flinks.count()).clamp(FASTEST_AT_REST, SLOWEST);
        loop {
            let hurried_at = *self.poller.hurried_at.lock();
            let wanted = hurried_at.map_or(at_rest, |at| (at.elapsed() / 10).min(at_rest));
            // A long list must not keep the JobManager busy all the time.
            let pause = wanted.max(took * 2).clamp(FASTEST, SLOWEST);
            let is_hurried = wanted < at_rest;
            let due = if is_hurried {
                ended + pause
            } else {
                on_beat(ended + pause)
            };
            let hurried = self.poller.hurried.notified();
            if tokio::time::timeout_at(due, hurried).await.is_err() {
                if is_hurried {
                    tokio::time::sleep_until(HURRIED_POLLS.turn_before(ended + at_rest)).await;
                }
                return;
            }
        }
    }

    /// Returns once a poll that began after this call has ended.
    pub async fn refresh(&self) -> Result<(), CallError> {
        let asked_at = Instant::now();
        let mut last = self.poller.last.lock().await;
        if let Some((_, result)) = last.poll.as_ref().filter(|(began, _)| *began >= asked_at) {
            return result.clone();
        }
        let began = Instant::now();
        let failed_before = matches!(last.poll, Some((_, Err(_))));
        let result = self.poll(&mut last).await;
        match &result {
            Ok(listing) => self.publish(State::Up(Arc::clone(listing))),
            Err(error) => {
                // Whatever answers next may be another process.
                last.config_read = None;
                // One failure is not worth a write to every job.
                if failed_before || self.listing().is_none() {
                    self.publish(State::Down(error.to_string()));
                }
            }
        }
        let result = result.map(drop);
        last.poll = Some((began, result.clone()));
        result
    }

    /// Asks the JobManager itself which process it is.
    pub async fn is_incarnation(&self, expected: Option<&str>) -> Result<bool, CallError> {
        let is_expected = self.read_config().await?.facts.incarnation.as_deref() == expected;
        if !is_expected {
            self.poller.last.lock().await.config_read = None;
            self.refresh().await?;
        }
        Ok(is_expected)
    }

    async fn poll(&self, last: &mut Last) -> Result<Arc<Listing>, CallError> {
        let (at, before) = (now(), self.listing());
        let list: JobList = self
            .call(Call::get("jobs", &["jobs", "overview"]).within(TIMEOUT))
            .await?;
        let none = ListedJobs::default();
        let earlier = before.as_ref().map_or(&none, |before| &before.jobs);
        let jobs = ListedJobs::new(list.jobs, earlier, now());
        let is_fresh = |read: Option<Instant>, period| read.is_some_and(|at| at.elapsed() < period);

        // Read after the list, so that a list from a new process is never taken for the old one's.
        let config = match &before {
            Some(before)
                if is_fresh(last.config_read, CONFIG_PERIOD) && !jobs.lacks_any_of(earlier) =>
            {
                before.config.clone()
            }
            _ => {
                let config = self.read_config().await?;
                (last.config_read, last.capacity_read) = (Some(Instant::now()), None);
                config
            }
        };
        // Someone is probably waiting for a first TaskManager, or for any of a managed cluster.
        let capacity = match &before {
            Some(before)
                if is_fresh(last.capacity_read, CAPACITY_PERIOD)
                    && before.capacity.taskmanagers > 0
                    && (self.endpoint.managed.is_none()
                        || is_fresh(last.capacity_read, SLOWEST)) =>
            {
                before.capacity.clone()
            }
            _ => {
                let capacity = self.read_capacity().await?;
                last.capacity_read = Some(Instant::now());
                capacity
            }
        };
        Ok(Arc::new(Listing {
            at,
            config,
            capacity,
            jobs,
        }))
    }

    async fn read_capacity(&self) -> Result<Capacity, CallError> {
        let mut capacity: Capacity = self
            .call(Call::get("overview", &["overview"]).within(TIMEOUT))
            .await?;
        if self.endpoint.managed.is_some() {
            let list: TaskManagerList = self
                .call(Call::get("taskmanagers", &["taskmanagers"]).within(TIMEOUT))
                .await?;
            capacity.busy.extend(
                list.taskmanagers
                    .into_iter()
                    .filter(|one| one.free_slots < one.slots_number)
                    .map(|one| one.id),
            );
            capacity.busy.sort();
        }
        Ok(capacity)
    }

    async fn read_config(&self) -> Result<Config, CallError> {
        let call = Call::get("config", &["jobmanager", "config"]).within(TIMEOUT);
        Ok(config(&self.call::<Vec<ConfigEntry>>(call).await?))
    }

    fn publish(&self, new: State) {
        let old = std::mem::replace(&mut *self.poller.state.write(), new.clone());
        let (context, namespace, endpoint) = (&self.context, &self.namespace, &self.endpoint);
        match (&old, &new) {
            (State::Down(old), State::Down(new)) if old == new => {}
            (State::Up(old), State::Up(new)) if old.config.facts == new.config.facts => {
                if old.capacity != new.capacity {
                    context.announce(&Topic::FlinkCapacity(namespace, endpoint));
                }
                for tag in new.jobs.changes_since(&old.jobs) {
                    context.announce(&Topic::FlinkJobs(namespace, endpoint, tag));
                }
            }
            _ => context.announce(&Topic::Flink(namespace, endpoint)),
        }
    }
}

fn config(entries: &[ConfigEntry]) -> Config {
    let get = |key: &str| {
        let exact = entries.iter().find(|entry| entry.key == key);
        let entry = exact.or_else(|| {
            entries
                .iter()
                .find(|entry| canonical_key(&entry.key) == key)
        });
        entry.map(|entry| entry.value.as_str())
    };
    let duration = |key| get(key).and_then(|text| parse_duration(text).ok());
    let seconds = |key| get(key)?.trim().parse().ok().map(Duration::from_secs);
    let refresh = duration("web.refresh-interval").unwrap_or(Duration::from_secs(3));
    Config {
        facts: Arc::new(FlinkFacts {
            // Each JobManager process makes itself a folder with a random name, and reports it here.
            incarnation: get("web.tmpdir")
                .map(|dir| hex::encode(weir_planner::fingerprint::<8>(&[dir]))),
            high_availability: get("high-availability.type")
                .is_some_and(|kind| !kind.eq_ignore_ascii_case("none")),
            heartbeat_timeout: duration("heartbeat.timeout").unwrap_or(Duration::from_secs(50)),
            job_expiry: (duration("completed-application-store.expiration-time")
                .or(seconds("jobstore.expiration-time")))
            .unwrap_or(Duration::from_secs(3600)),
            cache_lag: refresh
                .max(duration("rest.cache.checkpoint-statistics.timeout").unwrap_or_default()),
            checkpoint_dir: get("execution.checkpointing.dir").map(str::to_owned),
            savepoint_dir: get("execution.checkpointing.savepoint-dir").map(str::to_owned),
            sets_checkpoint_interval: duration("execution.checkpointing.interval")
                .is_some_and(|every| !every.is_zero()),
        }),
        has_changelog: get("state.changelog.enabled")
            .is_some_and(|on| on.eq_ignore_ascii_case("true")),
        upload_dir: format!(
            "{}/flink-web-upload",
            get("web.upload.dir")
                .or(get("web.tmpdir"))
                .unwrap_or_default()
        ),
        python_files: get(crate::program::PYTHON_FILES).map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_job_managers_options_are_read_under_their_old_names_too() {
        let entries = [
            ("high-availability", "zookeeper"),
            ("state.checkpoints.dir", "s3://a"),
            ("heartbeat.timeout", "90000"),
        ];
        let entries = entries.map(|(key, value)| ConfigEntry {
            key: key.into(),
            value: value.into(),
        });
        let facts = config(&entries).facts;
        assert!(facts.high_availability);
        assert_eq!(
            (
                facts.checkpoint_dir.as_deref(),
                facts.heartbeat_timeout.as_secs()
            ),
            (Some("s3://a"), 90)
        );
    }
}
