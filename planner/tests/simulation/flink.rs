//! Flink, with the quirks that were measured on the real one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use weir_planner::request::{Checkpoints, JobFailure, SavepointOutcome};
use weir_planner::storage::SnapshotKind;
use weir_planner::{FlinkFacts, FlinkState, JobId, Release, Snapshot, Spec, Time};

use crate::managed::Cluster;
use crate::world::{MINUTE, SECOND, World, note};

pub const HEARTBEAT: i64 = 50 * SECOND;
const BROKEN_STOP: &str = "failed during stopping";
const CACHE_LAG: i64 = 3 * SECOND;

#[derive(Default)]
pub struct Flink {
    pub has_ha: bool,
    /// Fails a job that cannot restore only after it has answered the call.
    pub is_adaptive: bool,
    /// Forgets an ended job after two minutes, not an hour.
    pub forgets_soon: bool,
    pub incarnation: u32,
    pub down_until: Time,
    /// Until then its pod is not ready either.
    pub boots_until: Time,
    /// Set if Weir runs it.
    pub cluster: Option<Cluster>,
    pub jars: BTreeSet<String>,
    /// By trigger id. None while it is under way.
    pub operations: BTreeMap<String, Option<SavepointOutcome>>,
}

pub struct FlinkJob {
    pub id: JobId,
    pub flink: usize,
    pub incarnation: u32,
    pub spec: Spec,
    pub state: FlinkState,
    pub tasks_run: bool,
    pub changed_at: Time,
    pub is_listed: bool,
    /// Its JobManager has died without HA, and its tasks go on until then.
    pub ghost_until: Option<Time>,
    pub origin: Option<String>,
    pub checkpoint: Option<Snapshot>,
    pub statistics: Checkpoints,
    /// The statistics from before the last checkpoint, and when that was taken.
    earlier_statistics: (Checkpoints, Time),
    pub failures: Vec<JobFailure>,
    pub is_stopping: bool,
    directory: String,
    last_id: u64,
    checkpoints_itself: bool,
    /// Raised at each change, which voids the timers from before it.
    epoch: u32,
}

/// The job's first argument says how it behaves.
pub fn behaves(spec: &Spec, so: &str) -> bool {
    spec.args.first().is_some_and(|argument| argument == so)
}

impl Flink {
    fn memory(&self) -> i64 {
        if self.forgets_soon {
            2 * MINUTE
        } else {
            60 * MINUTE
        }
    }

    pub fn facts(&self) -> Arc<FlinkFacts> {
        Arc::new(FlinkFacts {
            incarnation: Some(self.incarnation.to_string()),
            high_availability: self.has_ha,
            heartbeat_timeout: Duration::from_millis(HEARTBEAT as u64),
            job_expiry: Duration::from_millis(self.memory() as u64),
            cache_lag: Duration::from_millis(CACHE_LAG as u64),
            ..FlinkFacts::default()
        })
    }
}

impl FlinkJob {
    pub fn is_live(&self, now: Time) -> bool {
        !self.state.has_ended() && self.ghost_until.is_none_or(|until| now < until)
    }

    /// The REST API answers from a cache, which may have been filled just before the last snapshot.
    pub fn cached_statistics(&self, now: Time) -> Checkpoints {
        let (earlier, replaced_at) = &self.earlier_statistics;
        match now.0 < replaced_at.0 + CACHE_LAG && *replaced_at != Time(0) {
            true => earlier.clone(),
            false => self.statistics.clone(),
        }
    }

    fn fill_cache(&mut self, now: Time) {
        if now.0 >= self.earlier_statistics.1.0 + CACHE_LAG {
            self.earlier_statistics = (self.statistics.clone(), now);
        }
    }

    pub fn end_with_its_pods(&mut self, now: Time) {
        (self.is_listed, self.tasks_run, self.epoch) = (false, false, self.epoch + 1);
        self.ghost_until = Some(self.ghost_until.unwrap_or(now).min(now));
    }

    /// Whether its JobManager still has it in hand.
    pub fn is_managed(&self) -> bool {
        !self.state.has_ended() && self.ghost_until.is_none() && self.is_listed
    }
}

impl World {
    pub fn listed(&self, flink: usize, id: JobId) -> Option<usize> {
        self.jobs
            .iter()
            .position(|job| job.id == id && job.flink == flink && job.is_listed)
    }

    pub fn managed_job(&self) -> Option<usize> {
        self.jobs.iter().rposition(FlinkJob::is_managed)
    }

    fn set_state(&mut self, index: usize, state: FlinkState, tasks_run: bool) {
        let job = &mut self.jobs[index];
        (job.state, job.tasks_run, job.changed_at, job.epoch) =
            (state, tasks_run, self.now, job.epoch + 1);
        let flink = job.flink;
        note!(
            self,
            "flink {flink}: {} is {state:?}, tasks run: {tasks_run}",
            self.jobs[index].id
        );
        self.flink_changed(flink);
    }

    /// Runs `event` later, unless the job has changed by then.
    fn unless_changed(&mut self, index: usize, delay: i64, event: fn(&mut Self, usize)) {
        let epoch = self.jobs[index].epoch;
        self.after(delay, move |world| {
            if world.jobs[index].epoch == epoch {
                event(world, index);
            }
        });
    }

    /// `main()` has built the job. The error is what the run call answers.
    pub fn accept_job(
        &mut self,
        flink: usize,
        id: JobId,
        release: &Release,
        origin: Option<String>,
    ) -> Result<(), String> {
        let incarnation = self.flinks[flink].incarnation;
        // An id stays taken for the life of the process, also once its job has left the list.
        if self
            .jobs
            .iter()
            .any(|job| job.id == id && job.flink == flink && job.incarnation == incarnation)
        {
            return Ok(());
        }
        let (index, spec) = (self.jobs.len(), &release.spec);
        let restored = origin
            .as_ref()
            .map(|path| self.storage.get(path).map(|stored| stored.id));
        self.jobs.push(FlinkJob {
            id,
            flink,
            incarnation,
            spec: spec.clone(),
            state: FlinkState::Initializing,
            tasks_run: false,
            changed_at: self.now,
            is_listed: true,
            ghost_until: None,
            checkpoint: None,
            statistics: Checkpoints {
                restored: restored.flatten().map(|id| Snapshot {
                    id,
                    path: origin.clone(),
                }),
                ..Checkpoints::default()
            },
            origin,
            earlier_statistics: Default::default(),
            failures: Vec::new(),
            is_stopping: false,
            directory: format!(
                "{}/{}",
                release.dirs.checkpoints.as_deref().unwrap_or("memory"),
                id
            ),
            last_id: restored.flatten().unwrap_or(0),
            checkpoints_itself: release.supplies_interval
                || spec.sets("execution.checkpointing.interval"),
            epoch: 0,
        });
        let cause = match restored {
            Some(None) => "java.io.FileNotFoundException: Cannot find checkpoint or savepoint",
            Some(Some(_)) if behaves(spec, "cannot-restore") => {
                "Cannot map checkpoint/savepoint state"
            }
            _ => {
                self.check_start(index);
                self.start_tasks(index);
                return if behaves(spec, "main-throws-after") {
                    Err("main() threw".into())
                } else {
                    Ok(())
                };
            }
        };
        self.fail(index, cause);
        if self.flinks[flink].is_adaptive {
            Ok(())
        } else {
            Err(cause.into())
        }
    }

    fn start_tasks(&mut self, index: usize) {
        self.set_state(index, FlinkState::Running, false);
        let restoring = if behaves(&self.jobs[index].spec, "restores-slowly") {
            7 * MINUTE
        } else {
            self.random.i64(100..3000)
        };
        self.unless_changed(index, restoring, |world, index| {
            world.set_state(index, FlinkState::Running, true);
            world.tick(index);
            let spec = world.jobs[index].spec.clone();
            if behaves(&spec, "crashes")
                || (behaves(&spec, "crashes-later") && world.jobs[index].failures.len() > 1)
            {
                let life = world.random.i64(1..4000);
                world.unless_changed(index, life, Self::fail_over);
            } else if behaves(&spec, "crashes-later") {
                world.unless_changed(index, 40 * SECOND, Self::fail_over);
            } else if behaves(&spec, "ends-its-job-manager") && spec.is_application {
                world.checkpoint(index);
                world.exit_job_manager(world.jobs[index].flink, 60 * MINUTE);
            } else if behaves(&spec, "finishes") {
                let life = world.random.i64(1..2 * MINUTE);
                world.unless_changed(index, life, Self::finish);
            }
        });
    }

    fn tick(&mut self, index: usize) {
        if self.jobs[index].checkpoints_itself {
            self.unless_changed(index, 30 * SECOND, |world, index| {
                world.checkpoint(index);
                world.tick(index);
            });
        }
    }

    pub fn checkpoint(&mut self, index: usize) -> Option<u64> {
        let job = &mut self.jobs[index];
        if !job.tasks_run || job.is_stopping || behaves(&job.spec, "crashes") {
            return None;
        }
        job.fill_cache(self.now);
        job.last_id += 1;
        let (id, path) = (
            job.last_id,
            format!("{}/chk-{}", job.directory, job.last_id),
        );
        job.statistics.completed = Some(Snapshot {
            id,
            path: Some(path.clone()),
        });
        let older = job.checkpoint.replace(Snapshot {
            id,
            path: Some(path.clone()),
        });
        let job = job.id;
        self.write_state(&path, job, id, SnapshotKind::Checkpoint);
        older.and_then(|older| self.storage.remove(&older.path?));
        note!(self, "flink: {path}");
        self.committed(index, path);
        Some(id)
    }

    /// The job goes back to its last checkpoint. A savepoint since then is not used.
    pub fn fail_over(&mut self, index: usize) {
        let job = &mut self.jobs[index];
        job.failures.insert(
            0,
            JobFailure {
                flink_time: self.now.0,
                cause: "a task failed".into(),
                follows_savepoint: false,
            },
        );
        job.failures.truncate(16);
        let checkpoint = job.checkpoint.as_ref().map(|checkpoint| checkpoint.id);
        job.statistics
            .savepoint
            .take_if(|savepoint| checkpoint.is_some_and(|id| id < savepoint.id));
        job.statistics.restored = job.checkpoint.clone().or(job.statistics.restored.take());
        job.is_stopping = false;
        // Flink's default strategy backs off.
        let delay = (SECOND << job.failures.len()).min(MINUTE);
        self.set_state(index, FlinkState::Restarting, false);
        self.unless_changed(index, delay, Self::start_tasks);
    }

    pub fn fail(&mut self, index: usize, cause: &str) {
        self.jobs[index].failures.insert(
            0,
            JobFailure {
                flink_time: self.now.0,
                cause: cause.into(),
                follows_savepoint: cause == BROKEN_STOP,
            },
        );
        self.end(index, FlinkState::Failed);
    }

    pub fn cancel(&mut self, index: usize) {
        if self.jobs[index].is_managed() && self.jobs[index].state != FlinkState::Cancelling {
            // A checkpoint can still complete while the cancellation is on its way.
            if self.mishap() {
                self.checkpoint(index);
            }
            self.set_state(index, FlinkState::Cancelling, false);
            let lag = self.lag();
            self.unless_changed(index, lag, |world, index| {
                world.end(index, FlinkState::Canceled)
            });
        }
    }

    pub fn finish(&mut self, index: usize) {
        self.finished(index);
        self.end(index, FlinkState::Finished);
    }

    fn end(&mut self, index: usize, state: FlinkState) {
        self.set_state(index, state, false);
        let job = &mut self.jobs[index];
        // Retention does not apply to a job that finishes, be it by a stop.
        if state == FlinkState::Finished {
            job.statistics
                .completed
                .iter_mut()
                .for_each(|completed| completed.path = None);
            job.checkpoint
                .take()
                .and_then(|checkpoint| self.storage.remove(&checkpoint.path?));
        }
        let memory = self.flinks[job.flink].memory();
        self.unless_changed(index, memory, |world, index| {
            world.jobs[index].is_listed = false;
            world.flink_changed(world.jobs[index].flink);
        });
    }

    /// Starts a savepoint, unless its trigger id is known.
    pub fn trigger(
        &mut self,
        flink: usize,
        job: JobId,
        trigger: &weir_planner::Trigger,
        stop: bool,
    ) {
        if self.flinks[flink].operations.contains_key(&trigger.id) {
            return;
        }
        self.flinks[flink]
            .operations
            .insert(trigger.id.clone(), None);
        let index = self
            .listed(flink, job)
            .filter(|index| self.jobs[*index].tasks_run);
        if let Some(index) = index.filter(|_| stop) {
            self.check_stop(index);
            self.jobs[index].is_stopping = true;
        }
        let (incarnation, trigger, lag) =
            (self.flinks[flink].incarnation, trigger.clone(), self.lag());
        let epoch = index.map(|index| self.jobs[index].epoch);
        self.after(lag, move |world| {
            if world.flinks[flink].incarnation != incarnation {
                return;
            }
            let outcome = match index.filter(|index| Some(world.jobs[*index].epoch) == epoch) {
                Some(index) => world.savepoint(index, &trigger, stop),
                None => SavepointOutcome::Failed {
                    cause: "Not all required tasks are currently running".into(),
                    written: None,
                },
            };
            note!(world, "flink {flink}: {outcome:?}, stop: {stop}");
            world.flinks[flink]
                .operations
                .insert(trigger.id.clone(), Some(outcome));
            world.after(5 * MINUTE, move |world| {
                drop(world.flinks[flink].operations.remove(&trigger.id))
            });
        });
    }

    fn savepoint(
        &mut self,
        index: usize,
        trigger: &weir_planner::Trigger,
        stop: bool,
    ) -> SavepointOutcome {
        if self.mishap() || (!stop && self.jobs[index].is_stopping) {
            if stop {
                self.fail_over(index);
            }
            return SavepointOutcome::Failed {
                cause: "Checkpoint expired".into(),
                written: None,
            };
        }
        let path = format!(
            "{}/{}{}",
            trigger.directory,
            self.jobs[index].id.savepoint_prefix(),
            self.unique()
        );
        let job = &mut self.jobs[index];
        job.fill_cache(self.now);
        job.last_id += 1;
        job.statistics.savepoint = Some(Snapshot {
            id: job.last_id,
            path: Some(path.clone()),
        });
        job.statistics.stopped = stop;
        let (job, id) = (job.id, job.last_id);
        let kind = match stop {
            true => SnapshotKind::Stop,
            false => SnapshotKind::Savepoint,
        };
        self.write_state(&path, job, id, kind);
        if !stop {
            self.oracle.allow(Some(path.clone()));
            return SavepointOutcome::Taken(path);
        }
        self.committed(index, path.clone());
        if self.mishap() {
            self.fail(index, BROKEN_STOP);
            return SavepointOutcome::Failed {
                cause: BROKEN_STOP.into(),
                written: Some(path),
            };
        }
        if self.mishap() {
            // A plain savepoint overlapped the stop.
            let (statistics, twin) = (&mut self.jobs[index].statistics, format!("{path}0"));
            statistics.savepoint = Some(Snapshot {
                id: id + 1,
                path: Some(twin.clone()),
            });
            statistics.stopped = false;
            self.write_state(&twin, job, id + 1, SnapshotKind::Savepoint);
            self.oracle.allow(Some(twin));
        }
        self.end(index, FlinkState::Finished);
        SavepointOutcome::Taken(path)
    }

    /// Without HA the JobManager forgets everything, while its tasks go on. With HA it lists no job for a while.
    pub fn restart_job_manager(&mut self, flink: usize) {
        let outage = self.random.i64(SECOND..70 * SECOND);
        self.restart_job_manager_for(flink, outage);
    }

    pub fn restart_job_manager_for(&mut self, flink: usize, outage: i64) {
        let recovery = self.random.i64(0..MINUTE);
        note!(self, "flink {flink}: the JobManager dies for {outage} ms");
        let manager = &mut self.flinks[flink];
        manager.incarnation += 1;
        manager.down_until = manager.down_until.max(Time(self.now.0 + outage));
        manager.boots_until = manager.boots_until.max(Time(self.now.0 + outage));
        manager.jars.clear();
        manager.operations.clear();
        let (has_ha, incarnation) = (manager.has_ha, manager.incarnation);
        for index in 0..self.jobs.len() {
            let job = &mut self.jobs[index];
            if job.flink != flink {
                continue;
            }
            let was_listed = job.is_listed;
            job.earlier_statistics = Default::default();
            (job.is_listed, job.tasks_run, job.is_stopping, job.epoch) =
                (false, false, false, job.epoch + 1);
            if has_ha && job.ghost_until.is_none() && !job.state.has_ended() {
                job.incarnation = incarnation;
                job.statistics = Checkpoints {
                    restored: job.checkpoint.clone(),
                    ..Checkpoints::default()
                };
                job.failures.clear();
                self.unless_changed(index, outage + recovery, |world, index| {
                    world.jobs[index].is_listed = true;
                    world.start_tasks(index);
                });
            } else if has_ha && was_listed && job.state.has_ended() && self.random.bool() {
                // Its result had not been cleaned up, so the new leader lists it, with no statistics.
                (job.is_listed, job.statistics) = (true, Checkpoints::default());
            } else {
                job.ghost_until.get_or_insert(Time(self.now.0 + HEARTBEAT));
            }
        }
        self.cut_off(flink, outage);
    }

    /// The JobManager does not answer for a while. Its jobs run on.
    pub fn cut_off(&mut self, flink: usize, outage: i64) {
        note!(self, "flink {flink}: unreachable for {outage} ms");
        self.flinks[flink].down_until =
            self.flinks[flink].down_until.max(Time(self.now.0 + outage));
        self.flink_changed(flink);
        self.after(outage, move |world| world.flink_changed(flink));
    }

    pub fn answers(&self, flink: usize) -> bool {
        self.now >= self.flinks[flink].down_until && self.flinks[flink].has_job_manager()
    }
}
