//! A controller process: its caches, which may be stale, and its passes, which may be cut short.

use std::collections::BTreeMap;

use weir_planner::{
    ClusterView, Endpoint, FlinkView, Inbox, Job, JobId, JobManagerPods, JobView, Observation,
    Reach, Readiness, RecordView, Spec, Tasks, Time, plan,
};
use weir_spec::FlinkJobSpec;

use crate::api::{Api, Object};
use crate::managed::SHARED;
use crate::world::{SECOND, World, note};

pub struct Controller {
    pub inbox: Inbox,
    /// Raised when it loses its memory, so that the answers to earlier calls reach nobody.
    pub life: u64,
    pub is_active: bool,
    pub cache: Api,
    /// The last poll of each Flink.
    pub views: BTreeMap<usize, Reach>,
    uid: String,
    wake_at: Option<Time>,
}

impl Default for Controller {
    fn default() -> Self {
        Self {
            inbox: Inbox::default(),
            life: 0,
            is_active: true,
            cache: Api::default(),
            views: BTreeMap::new(),
            uid: String::new(),
            wake_at: None,
        }
    }
}

struct Caches<'a>(&'a Controller, &'a Object, &'a World);

impl Observation for Caches<'_> {
    fn judge(&self, _: Option<&FlinkJobSpec>) -> Result<Spec, String> {
        Spec::new(self.1.spec.clone()).map_err(|error| error.to_string())
    }

    fn violations(&self) -> Option<Vec<String>> {
        None
    }

    fn headroom(&self) -> Option<u32> {
        Some(8)
    }

    fn cluster(&self, name: &str) -> ClusterView {
        match name {
            "absent" | "absent-too" => ClusterView::Missing,
            SHARED => ClusterView::At {
                endpoint: Endpoint::of_managed("shop", name),
                state_dir: Some("s3://state".into()),
            },
            _ => ClusterView::At {
                endpoint: Endpoint {
                    url: name.into(),
                    secret_name: None,
                    managed: None,
                },
                state_dir: (name != "without-state-dir").then(|| "s3://state".into()),
            },
        }
    }

    fn readiness(&self, name: &str, revision: Option<&str>, _: u32) -> Readiness {
        self.2.readiness(name, revision)
    }

    fn job_manager(&self, name: &str, job: Option<JobId>) -> JobManagerPods {
        self.2.job_manager_pods(name, job)
    }

    fn is_gone(&self, name: &str) -> bool {
        self.2.is_gone(name)
    }

    fn cluster_trouble(&self, name: &str) -> Option<String> {
        self.2.cluster_trouble(name)
    }

    fn flink(&self, endpoint: &Endpoint) -> Reach {
        if (endpoint.managed.as_ref()).is_some_and(|name| self.is_gone(name)) {
            return Reach::Up(FlinkView {
                at: self.2.now,
                facts: Default::default(),
                jobs: Vec::new(),
            });
        }
        let view = self.0.views.get(&self.2.flink_at(endpoint).unwrap());
        view.cloned().unwrap_or(Reach::Unknown)
    }

    fn namesake(&self, _: &Endpoint, name: &str) -> Option<JobId> {
        (self.2.namesake).and_then(|(id, own)| (own == name).then_some(id))
    }

    fn namesake_of(&self, endpoint: &Endpoint, _: JobId) -> Option<(JobId, String)> {
        let name = self.2.name_in_code?;
        Some((self.namesake(endpoint, name)?, name.into()))
    }

    fn savepoints(&self) -> Vec<RecordView> {
        self.0.cache.records.values().cloned().collect()
    }

    fn savepoint_path(&self, name: &str) -> Option<String> {
        self.0.cache.records.get(name)?.path.clone()
    }

    fn needed_elsewhere(&self, _: &str, _: Option<&str>) -> bool {
        false
    }
}

impl World {
    pub fn watch(&mut self, index: usize, state: Api) {
        if state.version > self.controllers[index].cache.version {
            self.controllers[index].cache = state;
            self.wake(index, self.now);
        }
    }

    pub fn flink_changed(&mut self, flink: usize) {
        for index in 0..self.controllers.len() {
            let lag = self.random.i64(1..SECOND) + self.lag();
            self.after(lag, move |world| world.poll(index, flink));
        }
    }

    /// Reads the list of jobs, and wakes the job if that has changed.
    pub fn poll(&mut self, index: usize, flink: usize) {
        let before = match self.controllers[index].views.get(&flink) {
            Some(Reach::Up(view)) => Some(view),
            _ => None,
        };
        let listed = self
            .jobs
            .iter()
            .filter(|job| job.flink == flink && job.is_listed)
            .map(|job| {
                let starting =
                    u32::from(!job.tasks_run && job.state == weir_planner::FlinkState::Running);
                let tasks = Tasks {
                    total: 1,
                    running: job.tasks_run.into(),
                    initializing: starting,
                    ..Tasks::default()
                };
                let view = JobView {
                    id: job.id,
                    state: job.state,
                    tasks,
                    flink_time: job.changed_at.0,
                    since: self.now,
                };
                let earlier = before.and_then(|before| before.job(job.id));
                earlier
                    .copied()
                    .filter(|earlier| {
                        *earlier
                            == JobView {
                                since: earlier.since,
                                ..view
                            }
                    })
                    .unwrap_or(view)
            });
        let view = self.answers(flink).then(|| FlinkView {
            at: self.now,
            facts: self.flinks[flink].facts(),
            jobs: listed.collect(),
        });
        let is_same = match (self.controllers[index].views.get(&flink), &view) {
            (Some(Reach::Up(before)), Some(view)) => {
                before.jobs == view.jobs && before.facts == view.facts
            }
            (before, view) => matches!(before, Some(Reach::Down(_))) && view.is_none(),
        };
        let reach = view.map_or_else(|| Reach::Down("no answer".into()), Reach::Up);
        self.controllers[index].views.insert(flink, reach);
        if !is_same {
            self.wake(index, self.now);
        }
    }

    pub fn wake(&mut self, index: usize, at: Time) {
        if self.controllers[index]
            .wake_at
            .is_none_or(|planned| at < planned)
        {
            self.controllers[index].wake_at = Some(at);
            self.after(at.0 - self.now.0, move |world| {
                if world.controllers[index]
                    .wake_at
                    .take_if(|planned| *planned == at)
                    .is_some()
                {
                    world.pass(index);
                }
            });
        }
    }

    /// The process loses all that it has in memory, and is back after a while.
    pub fn crash(&mut self, index: usize) {
        let longest = if self.mishap() {
            400 * SECOND
        } else {
            5 * SECOND
        };
        let (away, life) = (self.random.i64(1..longest), self.unique());
        note!(self, "controller {index}: crashes for {away} ms");
        self.controllers[index] = Controller {
            life,
            is_active: false,
            ..Controller::default()
        };
        self.after(away, move |world| {
            if world.controllers[index].life == life {
                world.boot(index);
            }
        });
    }

    pub fn boot(&mut self, index: usize) {
        self.controllers[index].is_active = true;
        self.controllers[index].cache = self.api.clone();
        self.wake(index, self.now);
    }

    fn pass(&mut self, index: usize) {
        let Some(object) = self.controllers[index]
            .cache
            .job
            .clone()
            .filter(|_| self.controllers[index].is_active)
        else {
            return;
        };
        if self.controllers[index].uid != object.identity.uid {
            let life = self.unique();
            let controller = &mut self.controllers[index];
            (controller.uid, controller.inbox, controller.life) = (
                object.identity.uid.clone(),
                Inbox::opened_at(self.now),
                life,
            );
        }
        // The poller runs on its own clock, so a pass often has an older list.
        for flink in 0..self.flinks.len() {
            let is_old = |view: &FlinkView| self.now.0 - view.at.0 >= SECOND;
            if !matches!(self.controllers[index].views.get(&flink), Some(Reach::Up(view)) if !is_old(view))
                && !self.mishap()
            {
                self.poll(index, flink);
            }
        }
        let (controller, status) = (&self.controllers[index], &object.status);
        let job = Job {
            identity: &object.identity,
            generation: object.generation,
            spec: &object.spec,
            deleted_at: object.deleted_at,
            takes_over_from: object.takes_over_from.as_deref(),
            status,
        };
        let Some(step) = plan(
            &job,
            &Caches(controller, &object, self),
            &controller.inbox,
            self.now,
        ) else {
            return self.wake(index, Time(self.now.0 + SECOND));
        };

        let writes = step.write.is_some();
        if let Some(status) = step.write {
            self.oracle.activity += 1;
            if self.mishap() && self.mishap() {
                return self.crash(index);
            }
            let (is_refused, is_reply_lost) = (self.mishap(), self.mishap());
            let is_stored = !is_refused && self.write_status(&object, status);
            if is_stored {
                self.written(index);
            }
            if !is_stored || is_reply_lost {
                note!(
                    self,
                    "controller {index}: its write fails; stored: {is_stored}"
                );
                return self.wake(index, Time(self.now.0 + SECOND));
            }
            if self.mishap() {
                return self.crash(index);
            }
            // A relist can bring an older state back, so the planner may not count on seeing its own write.
            if !self.mishap() {
                self.controllers[index].cache.job = self.api.job.clone();
                self.wake(index, Time(self.now.0 + 1));
            }
        }
        for event in step.events {
            note!(
                self,
                "controller {index}: event {}: {}",
                event.reason,
                event.message
            );
            *self.reasons.entry(event.reason).or_default() += 1;
        }
        for (ticket, request) in self.controllers[index].inbox.follow(step.requests) {
            self.check_request(&object, &request);
            self.call(index, ticket, request);
        }
        if !writes {
            let (ledger, uid) = (&object.status.ledger, &object.identity.uid);
            let none_left = self.sync_own_clusters(uid, ledger, !step.may_go || step.leaves_run);
            let due = (object.deleted_at.zip(step.deletion)).map(|(at, how)| at + how.timeout);
            match due.filter(|due| !none_left && self.now < *due) {
                _ if !step.may_go => {}
                Some(due) => self.wake(index, due),
                None => self.release(&object),
            }
        }
        if let Some(at) = step.wake_at {
            self.wake(index, at);
        }
    }

    fn written(&mut self, index: usize) {
        let object = self.api.job.clone().unwrap();
        let ready = &object.status.shown.conditions[0];
        note!(
            self,
            "controller {index}: writes {}: {} {}",
            ready.reason,
            ready.message,
            brief(&object)
        );
        self.check_status(&object);
    }
}

/// The ledger without its specs.
fn brief(object: &Object) -> serde_json::Value {
    let mut ledger = serde_json::json!(object.status.ledger);
    ledger.as_object_mut().unwrap().retain(|field, _| {
        ![
            "accepted", "release", "fallback", "format", "serial", "claim",
        ]
        .contains(&field.as_str())
    });
    ledger
}
