//! One job's requests and their answers. It lives in memory, and losing it is always safe.

use crate::{Answer, Failure, Request, Time};

/// Names one execution of a request.
pub type Ticket = u64;

#[derive(Clone, Debug, Default)]
pub struct Inbox {
    entries: Vec<Entry>,
    tickets: Ticket,
    /// What happened before this, the present controller has not seen.
    pub(crate) opened_at: Time,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    request: Request,
    pub in_flight: Option<Ticket>,
    pub reply: Option<(Result<Answer, Failure>, Time)>,
}

/// A request that a plan still cares about.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub request: Request,
    /// Run it now, for the first time or again.
    pub start: bool,
}

impl Inbox {
    pub fn opened_at(time: Time) -> Self {
        Self {
            opened_at: time,
            ..Self::default()
        }
    }

    pub(crate) fn find(&self, request: &Request) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.request.is(request))
    }

    /// Forgets what is no longer wanted, and returns what must be started.
    pub fn follow(&mut self, wanted: Vec<Wanted>) -> Vec<(Ticket, Request)> {
        self.entries.retain(|entry| {
            wanted
                .iter()
                .any(|wanted| wanted.request.is(&entry.request))
        });
        let mut started = Vec::new();
        for Wanted { request, .. } in wanted.into_iter().filter(|wanted| wanted.start) {
            self.tickets += 1;
            let in_flight = Some(self.tickets);
            match self
                .entries
                .iter_mut()
                .find(|entry| entry.request.is(&request))
            {
                Some(entry) if entry.in_flight.is_some() => continue,
                Some(entry) => entry.in_flight = in_flight,
                None => self.entries.push(Entry {
                    request: request.clone(),
                    in_flight,
                    reply: None,
                }),
            }
            started.push((self.tickets, request));
        }
        // Thousands of jobs each hold one entry for long.
        self.entries.shrink_to_fit();
        started
    }

    pub fn awaits(&self, ticket: Ticket) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.in_flight == Some(ticket))
    }

    /// A failure to read something again does not erase what was read before, unless that is of storage.
    pub fn deliver(&mut self, ticket: Ticket, result: Result<Answer, Failure>, now: Time) {
        let Some(entry) = self
            .entries
            .iter_mut()
            .find(|entry| entry.in_flight == Some(ticket))
        else {
            return;
        };
        entry.in_flight = None;
        let is_of_storage = matches!(entry.request, Request::Search(_) | Request::Claim(_));
        entry.reply = Some(match (entry.reply.take(), result) {
            (Some((Ok(known), _)), Err(_)) if !is_of_storage => (Ok(known), now),
            (_, result) => (result, now),
        });
    }
}
