//! The working state of one plan, and its means of asking, waiting and telling.

use std::time::Duration;

use weir_spec::{FlinkJobStatus, LastSavepoint};

use crate::{
    Endpoint, Event, Failure, FlinkView, Inbox, Job, Ledger, Observation, Reach, Request, Time,
    Wanted, ledger::Unrecorded, request::Question, time::seconds,
};

/// How long to wait before repeating a call that is safe to repeat.
pub(crate) const AGAIN: Duration = seconds(2);

pub(crate) type Reply<Q> = Result<<Q as Question>::Answer, Failure>;

pub(crate) enum Outcome<T> {
    /// This process has not made the call. Another may have.
    Unheard,
    InFlight,
    Done(Result<T, Failure>, Time),
}

pub(crate) struct Pass<'a> {
    pub job: &'a Job<'a>,
    pub world: &'a dyn Observation,
    pub now: Time,
    pub ledger: Ledger,
    pub shown: FlinkJobStatus,
    pub events: Vec<Event>,
    pub wanted: Vec<Wanted>,
    pub wake_at: Option<Time>,
    pub fenced: bool,
    pub in_transition: bool,
    pub may_go: bool,
    pub leaves_run: bool,
    /// A cluster that matters has not been polled yet, so nothing can be concluded.
    pub premature: bool,
    pub inbox: &'a Inbox,
}

impl<'a> Pass<'a> {
    pub fn new(job: &'a Job<'a>, world: &'a dyn Observation, inbox: &'a Inbox, now: Time) -> Self {
        Self {
            job,
            world,
            now,
            ledger: job.status.ledger.clone(),
            shown: job.status.shown.clone(),
            events: Vec::new(),
            wanted: Vec::new(),
            wake_at: None,
            fenced: false,
            in_transition: false,
            may_go: false,
            leaves_run: false,
            premature: false,
            inbox,
        }
    }

    /// Whether `time` has come. If not, the job is woken when it does.
    pub fn reached(&mut self, time: Time) -> bool {
        if time > self.now {
            self.wake_at = Some(self.wake_at.map_or(time, |earliest| earliest.min(time)));
        }
        time <= self.now
    }

    /// The cluster's last poll, or why it does not answer.
    pub fn flink(&mut self, endpoint: &Endpoint) -> Result<FlinkView, String> {
        match self.world.flink(endpoint) {
            Reach::Up(view) => Ok(view),
            Reach::Down(cause) => Err(cause),
            Reach::Unknown => {
                self.premature = true;
                Err(String::new())
            }
        }
    }

    /// What has become of a request, which stays in the inbox.
    pub fn outcome<Q: Question<Answer: Clone>>(&mut self, question: Q) -> Outcome<Q::Answer> {
        let request = question.into();
        let outcome = match self.inbox.find(&request) {
            Some(entry) if entry.in_flight.is_some() => Outcome::InFlight,
            _ => self
                .last_reply::<Q>(&request)
                .map_or(Outcome::Unheard, |(reply, at)| Outcome::Done(reply, at)),
        };
        self.wanted.push(Wanted {
            request,
            start: false,
        });
        outcome
    }

    /// Makes a call that changes Flink. It goes out only if this pass's status write succeeds, which
    /// proves that the ledger was current and stores the intent.
    pub fn command(&mut self, request: impl Into<Request>) {
        self.fenced = true;
        self.wanted.push(Wanted {
            request: request.into(),
            start: true,
        });
    }

    /// Makes a command that Flink runs once however often it is sent, until there is an answer.
    pub fn insist<Q: Question<Answer: Clone> + Clone>(&mut self, question: Q) -> Option<Reply<Q>> {
        match self.outcome(question.clone()) {
            Outcome::InFlight => None,
            Outcome::Done(Ok(answer), _) => Some(Ok(answer)),
            Outcome::Done(Err(failure), at) => {
                if self.reached(at + AGAIN) {
                    self.command(question);
                }
                Some(Err(failure))
            }
            Outcome::Unheard => {
                self.command(question);
                None
            }
        }
    }

    /// Asks once. A failure is handed over once, and the next pass that asks starts afresh.
    pub fn attempt<Q: Question<Answer: Clone>>(&mut self, question: Q) -> Option<Reply<Q>> {
        let request = question.into();
        let reply = self.last_reply::<Q>(&request).map(|(reply, _)| reply);
        if !matches!(reply, Some(Err(_))) {
            let start = self.inbox.find(&request).is_none();
            self.wanted.push(Wanted { request, start });
        }
        reply
    }

    /// Asks until there is an answer, and meanwhile gives the last failure.
    pub fn ask<Q: Question<Answer: Clone>>(&mut self, question: Q) -> Option<Reply<Q>> {
        self.ask_again(question, |reply| reply.is_err().then_some(AGAIN))
    }

    /// Gives the last reply, and asks again when it is older than `period`.
    pub fn ask_every<Q: Question<Answer: Clone>>(
        &mut self,
        period: Duration,
        question: Q,
    ) -> Option<Reply<Q>> {
        self.ask_again(question, |_| Some(period))
    }

    /// Gives the last reply, and asks again when that has outlived its `lifetime`.
    pub fn ask_again<Q: Question<Answer: Clone>>(
        &mut self,
        question: Q,
        lifetime: impl FnOnce(&Reply<Q>) -> Option<Duration>,
    ) -> Option<Reply<Q>> {
        let request = question.into();
        let last = self.last_reply::<Q>(&request);
        let in_flight = self
            .inbox
            .find(&request)
            .is_some_and(|entry| entry.in_flight.is_some());
        let start = !in_flight
            && last.as_ref().is_none_or(|(reply, at)| {
                lifetime(reply).is_some_and(|life| self.reached(*at + life))
            });
        self.wanted.push(Wanted { request, start });
        last.map(|(reply, _)| reply)
    }

    /// Whether a short call that this pass has asked about has never been answered.
    pub fn awaits_first_reply(&self) -> bool {
        self.wanted.iter().any(|Wanted { request, start }| {
            let is_short = !matches!(request, Request::Submit(_) | Request::Savepoint(_));
            is_short
                && self
                    .inbox
                    .find(request)
                    .map_or(*start, |entry| entry.reply.is_none())
        })
    }

    /// The last answer to a request, which is not kept for it.
    pub fn recall<Q: Question<Answer: Clone>>(&self, question: Q) -> Option<Q::Answer> {
        self.last_reply::<Q>(&question.into())?.0.ok()
    }

    pub fn last_failure<Q: Question<Answer: Clone>>(&self, question: Q) -> Option<Failure> {
        self.last_reply::<Q>(&question.into())?.0.err()
    }

    fn last_reply<Q: Question<Answer: Clone>>(
        &self,
        request: &Request,
    ) -> Option<(Reply<Q>, Time)> {
        let (result, at) = self.inbox.find(request)?.reply.as_ref()?;
        let reply = match result {
            Ok(answer) => Ok(Q::pick(answer)?.clone()),
            Err(failure) => Err(failure.clone()),
        };
        Some((reply, *at))
    }

    pub fn tell(&mut self, reason: &str, message: String) {
        self.events.push(Event {
            warning: false,
            reason: reason.to_owned(),
            message,
        });
    }

    pub fn warn(&mut self, reason: &str, message: String) {
        self.events.push(Event {
            warning: true,
            reason: reason.to_owned(),
            message,
        });
    }

    pub fn savepoint_taken(&mut self, path: &str, periodic: bool) {
        if self
            .shown
            .last_savepoint
            .as_ref()
            .is_some_and(|last| last.path.as_deref() == Some(path))
        {
            return;
        }
        self.shown.last_savepoint = Some(LastSavepoint {
            path: Some(path.to_owned()),
            time: Some(self.now.for_api()),
        });
        // The stop of a deletion gets the final record instead.
        if periodic || self.job.deleted_at.is_none() {
            self.ledger.unrecorded.push(Unrecorded {
                periodic,
                path: path.to_owned(),
                time: self.now,
            });
        }
        self.tell("SavepointTaken", format!("Took the savepoint {path}"));
    }
}
