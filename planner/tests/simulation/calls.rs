//! The controller's calls, as `weir-controller` makes them, over a network that delays and loses.

use weir_planner::request::{Prepare, Prepared, Savepoint, Submit};
use weir_planner::{Answer, Endpoint, Failure, JobId, RecordView, Request, Ticket};

use crate::flink::behaves;
use crate::world::{MINUTE, SECOND, World, note};

type Reply = Result<Answer, Failure>;

#[derive(Clone, Copy)]
struct Caller {
    controller: usize,
    life: u64,
    ticket: Ticket,
}

fn unreachable() -> Failure {
    Failure::unavailable("Unreachable", "connection refused")
}

fn unanswered() -> Failure {
    Failure::unknown("Unreachable", "no answer")
}

fn is_routine(request: &Request) -> bool {
    matches!(
        request,
        Request::ReadCheckpoints(_)
            | Request::ReadFailures(_)
            | Request::Search(_)
            | Request::Claim(_)
            | Request::FindPredecessor(_)
    )
}

impl World {
    pub fn call(&mut self, controller: usize, ticket: Ticket, request: Request) {
        let caller = Caller {
            controller,
            life: self.controllers[controller].life,
            ticket,
        };
        if !is_routine(&request) {
            note!(self, "controller {controller}: calls {}", request.name());
            self.oracle.activity += 1;
        }
        // The caller hears of a failure, which says nothing of whether the call will arrive.
        if self.mishap() {
            self.reply(caller, Err(unanswered()));
            if self.random.bool() {
                return;
            }
        }
        let pod = match &request {
            Request::Search(call) => &call.host.application,
            Request::Claim(call) => &call.host.application,
            Request::Sweep(call) => &call.host.application,
            _ => &None,
        };
        let lag = self.lag() + pod.as_ref().map_or(0, |_| 5 * SECOND);
        self.after(lag, move |world| match request {
            Request::Submit(submit) => world.run(caller, *submit),
            Request::Savepoint(savepoint) => world.take_savepoint(caller, *savepoint),
            other => {
                let reply = world.answer(other);
                world.reply(caller, reply);
            }
        });
    }

    fn is_waiting(&self, caller: Caller) -> bool {
        let controller = &self.controllers[caller.controller];
        controller.life == caller.life && controller.inbox.awaits(caller.ticket)
    }

    fn reply(&mut self, caller: Caller, reply: Reply) {
        let lag = self.lag();
        self.after(lag, move |world| {
            if world.is_waiting(caller) {
                world.controllers[caller.controller]
                    .inbox
                    .deliver(caller.ticket, reply, world.now);
                world.wake(caller.controller, world.now);
            }
        });
    }

    fn reach(&self, endpoint: &Endpoint) -> Result<usize, Failure> {
        self.flink_at(endpoint)
            .filter(|flink| self.answers(*flink))
            .ok_or_else(unreachable)
    }

    fn find(&self, endpoint: &Endpoint, job: JobId) -> Result<usize, Failure> {
        self.listed(self.reach(endpoint)?, job)
            .ok_or_else(|| Failure::refused("NotFound", "Job not found"))
    }

    fn answer(&mut self, request: Request) -> Reply {
        Ok(match request {
            Request::Prepare(prepare) => Answer::Prepare(self.prepare(&prepare)?),
            Request::Cancel(call) => Answer::Cancel(
                self.find(&call.endpoint, call.job)
                    .map(|index| self.cancel(index))?,
            ),
            Request::Checkpoint(call) => {
                let index = self.find(&call.endpoint, call.job)?;
                let id = if self.mishap() {
                    None
                } else {
                    self.checkpoint(index)
                };
                Answer::Checkpoint(
                    id.ok_or_else(|| {
                        Failure::refused("CheckpointFailed", "the checkpoint failed")
                    })?,
                )
            }
            Request::ReadCheckpoints(call) => {
                let job = &self.jobs[self.find(&call.endpoint, call.job)?];
                Answer::ReadCheckpoints(Some(job.cached_statistics(self.now)))
            }
            Request::ReadRetention(call) => {
                Answer::ReadRetention(self.find(&call.endpoint, call.job).map(|_| true)?)
            }
            Request::ReadFailures(call) => Answer::ReadFailures(
                self.jobs[self.find(&call.endpoint, call.job)?]
                    .failures
                    .clone(),
            ),
            Request::Search(call) => {
                self.start_helper(&call.host)?;
                Answer::Search(self.search(&call))
            }
            Request::Claim(call) => {
                self.start_helper(&call.host)?;
                Answer::Claim(self.claim(&call))
            }
            Request::Disown(call) => {
                self.start_helper(&call.host)?;
                self.disown(&call);
                Answer::Disown(())
            }
            Request::FindPredecessor(_) => {
                let is_final = |view: &&RecordView| {
                    (view.record.as_ref()).is_some_and(|record| record.restore_nonce.is_some())
                };
                let finals = self.api.records.values().filter(is_final);
                Answer::FindPredecessor(finals.cloned().collect())
            }
            Request::Record(_) if self.refuses_records => {
                return Err(Failure::unavailable("RecordFailed", "exceeded quota"));
            }
            Request::Record(call) => {
                let time = call.record.time.clone().unwrap().0.into();
                let view = RecordView {
                    name: call.name.clone(),
                    path: call.record.path.clone(),
                    time,
                    record: Some(call.record.clone()),
                    superseded: false,
                };
                Answer::Record(
                    self.edit_records(|records| _ = records.entry(call.name).or_insert(view)),
                )
            }
            Request::Supersede(call) => {
                self.edit_records(|records| {
                    records
                        .get_mut(&call.name)
                        .into_iter()
                        .for_each(|view| view.superseded = true)
                });
                Answer::Supersede(())
            }
            Request::Retire(call) => {
                self.reach(&call.endpoint)?;
                call.path.iter().for_each(|path| self.remove_state(path));
                self.edit_records(|records| drop(records.remove(&call.name)));
                Answer::Retire(true)
            }
            Request::Sweep(call) => {
                self.start_helper(&call.host)?;
                let is_doomed = |path: &&String| path.starts_with(&call.litter.directory);
                let doomed: Vec<_> = self.storage.keys().filter(is_doomed).cloned().collect();
                doomed.iter().for_each(|path| self.remove_state(path));
                Answer::Sweep(())
            }
            Request::Submit(_) | Request::Savepoint(_) => unreachable!("these take time"),
        })
    }

    fn prepare(&mut self, call: &Prepare) -> Result<Prepared, Failure> {
        let url = call.spec.program.main_file().unwrap().url().path();
        if url.contains("missing") {
            return Err(Failure::refused("JarNotFound", "404"));
        }
        let digest = call.digest.clone().unwrap_or_else(|| url.to_owned());
        if call.spec.is_application {
            let jar_id = String::new();
            return Ok(Prepared { digest, jar_id });
        }
        let flink = self.reach(&call.endpoint)?;
        let jar_id = format!("{}{digest}", self.flinks[flink].incarnation);
        self.flinks[flink].jars.insert(jar_id.clone());
        Ok(Prepared { digest, jar_id })
    }

    /// The job is invisible while `main()` runs, and starts even if its caller has gone.
    fn run(&mut self, caller: Caller, submit: Submit) {
        let flink = self.flink_at(&submit.release.endpoint).unwrap();
        let incarnation = self.flinks[flink].incarnation;
        if !self.answers(flink)
            || submit.incarnation != Some(incarnation.to_string())
            || !self.flinks[flink].jars.contains(&submit.jar_id)
        {
            self.poll(caller.controller, flink);
            return self.reply(caller, Err(unreachable()));
        }
        let spec = submit.release.spec.clone();
        let main = if behaves(&spec, "main-is-slow") {
            self.random.i64(SECOND..4 * MINUTE)
        } else {
            self.lag()
        };
        self.after(submit.timeout.as_millis() as i64, move |world| {
            world.reply(caller, Err(unanswered()))
        });
        self.after(main, move |world| {
            if world.flinks[flink].incarnation != incarnation {
                return world.reply(caller, Err(unanswered()));
            }
            let result = if behaves(&spec, "main-throws") {
                Err("main() threw".into())
            } else {
                world.accept_job(
                    flink,
                    submit.job,
                    &submit.release,
                    submit.restore_path.clone(),
                )
            };
            world.poll(caller.controller, flink);
            let reply = result
                .map(Answer::Submit)
                .map_err(|cause| Failure::refused("SubmitFailed", cause));
            world.reply(
                caller,
                if world.answers(flink) {
                    reply
                } else {
                    Err(unanswered())
                },
            );
        });
    }

    fn take_savepoint(&mut self, caller: Caller, call: Savepoint) {
        match self.reach(&call.endpoint) {
            Ok(flink) => {
                self.trigger(flink, call.job, &call.trigger, call.stop);
                self.await_savepoint(caller, flink, call.trigger.id, 50);
            }
            Err(failure) => self.reply(caller, Err(failure)),
        }
    }

    fn await_savepoint(&mut self, caller: Caller, flink: usize, trigger: String, pause: i64) {
        match self.flinks[flink]
            .operations
            .get(&trigger)
            .cloned()
            .filter(|_| self.answers(flink))
        {
            _ if !self.is_waiting(caller) => {}
            None => self.reply(caller, Err(unanswered())),
            Some(None) => self.after(pause, move |world| {
                world.await_savepoint(caller, flink, trigger, (pause * 2).min(2 * SECOND))
            }),
            Some(Some(outcome)) => {
                self.poll(caller.controller, flink);
                self.reply(caller, Ok(Answer::Savepoint(outcome)));
            }
        }
    }
}
