//! Everything that exists in a history, and its clock.

use std::collections::BTreeMap;

use fastrand::Rng;
use weir_planner::storage::Owner;
use weir_planner::{JobId, Time};

use crate::api::Api;
use crate::controller::Controller;
use crate::flink::{Flink, FlinkJob};
use crate::promises::Oracle;
use crate::storage::Stored;

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;

type Event = Box<dyn FnOnce(&mut World)>;

pub struct World {
    pub random: Rng,
    pub now: Time,
    /// In a hundred, how often each thing that can go wrong does.
    pub mishaps: u8,
    /// The state helper cannot reach storage.
    pub is_storage_down: bool,
    /// Of the Kubernetes cluster.
    pub cluster_id: String,
    /// The API server takes no FlinkSavepoint, as under a quota.
    pub refuses_records: bool,
    /// A Flink job that someone else has started, with its name.
    pub namesake: Option<(JobId, &'static str)>,
    /// What the job's program calls itself.
    pub name_in_code: Option<&'static str>,
    pub api: Api,
    pub controllers: Vec<Controller>,
    /// Two external ones, the shared managed one, and then those that jobs have had for themselves.
    pub flinks: Vec<Flink>,
    /// Every job that any Flink has accepted.
    pub jobs: Vec<FlinkJob>,
    /// By path.
    pub storage: BTreeMap<String, Stored>,
    /// By the folder that records them.
    pub owners: BTreeMap<String, Owner>,
    pub oracle: Oracle,
    pub reasons: BTreeMap<String, u64>,
    pub trace: Vec<String>,
    pub traces: bool,
    events: BTreeMap<(Time, u64), Event>,
    serial: u64,
}

/// Adds a step to the trace. Its text is only built for a replay.
macro_rules! note {
    ($world:expr, $($text:tt)*) => {
        if $world.traces {
            let step = format!("{:9.3} {}", $world.now.0 as f64 / 1000.0, format_args!($($text)*));
            $world.trace.push(step);
        }
    };
}
pub(crate) use note;

impl World {
    pub fn new(seed: u64, traces: bool) -> Self {
        Self {
            random: Rng::with_seed(seed),
            now: Time(SECOND),
            mishaps: 0,
            is_storage_down: false,
            cluster_id: "first".into(),
            refuses_records: false,
            namesake: None,
            name_in_code: None,
            api: Api::default(),
            controllers: vec![Controller::default()],
            flinks: vec![Flink::default(), Flink::default(), Flink::shared()],
            jobs: Vec::new(),
            storage: BTreeMap::new(),
            owners: BTreeMap::new(),
            oracle: Oracle::default(),
            reasons: BTreeMap::new(),
            trace: Vec::new(),
            traces,
            events: BTreeMap::new(),
            serial: 0,
        }
    }

    pub fn unique(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn after(&mut self, delay: i64, event: impl FnOnce(&mut Self) + 'static) {
        let key = (Time(self.now.0 + delay), self.unique());
        self.events.insert(key, Box::new(event));
    }

    pub fn mishap(&mut self) -> bool {
        self.random.u8(..100) < self.mishaps
    }

    /// The time that a message takes: little, unless something goes wrong.
    pub fn lag(&mut self) -> i64 {
        let longest = if self.mishap() { 20 * SECOND } else { 40 };
        self.random.i64(1..longest)
    }

    /// Runs for `limit`, or until `is_done`. The promises are checked after every step.
    pub fn run_until(&mut self, limit: i64, is_done: impl Fn(&Self) -> bool) -> bool {
        let (end, mut steps) = (Time(self.now.0 + limit), 0);
        while !is_done(self) {
            let Some(entry) = self
                .events
                .first_entry()
                .filter(|entry| entry.key().0 <= end)
            else {
                self.now = end;
                return false;
            };
            let ((time, _), event) = entry.remove_entry();
            self.now = time;
            event(self);
            self.check_one_job_at_most();
            steps += 1;
            assert!(steps < 10_000 + limit / 20, "the controller spins");
        }
        true
    }

    pub fn run_for(&mut self, time: i64) {
        self.run_until(time, |_| false);
    }
}
