//! Decides what becomes of each message. It passes on the bytes that it was given.

mod from_client;
mod from_server;

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::calls::{Calls, Watched};
use super::guard::Guard;
use super::replies;
use crate::tools::PayoutOutcome;

pub(super) struct Proxy {
    guard: Guard,
    timeout: Duration,
    /// It is never held while anything is sent.
    calls: Mutex<Calls>,
    /// Held from asking the gate until the attempt is in `calls`, so that the close cannot miss one.
    asking: Mutex<()>,
}

impl Proxy {
    pub(super) fn new(guard: Guard, timeout: Duration) -> Self {
        Self { guard, timeout, calls: Mutex::default(), asking: Mutex::default() }
    }

    pub(super) fn awaits_an_answer(&self) -> bool {
        self.calls().unanswered().next().is_some()
    }

    pub(super) fn look_at_deadlines(&self) {
        let overdue = self.calls().overdue();
        for watched in &overdue {
            self.give_up(watched);
            self.answer_overdue(watched);
        }
        self.guard.retry_backlog();
    }

    /// The close has its own answer, and shadow mode changes nothing that the agent sees.
    fn answer_overdue(&self, watched: &Watched) {
        let Some((_, payout)) = &watched.payment else { return };
        if self.guard.is_shadow || self.calls().is_closed {
            return;
        }
        let ids = self.calls().time_out(watched);
        for id in ids {
            send_to_client(replies::result(&id, &replies::timed_out(payout, watched.states_revision)).as_bytes());
        }
    }

    /// No answer will come any more.
    pub(super) fn close(&self) {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        self.calls().is_closed = true;
        self.look_at_deadlines();
        self.guard.close();
        let unanswered: Vec<_> = self.calls().unanswered().cloned().collect();
        for id in unanswered {
            let cause = "the server ended before it answered, so the request may or may not have taken effect";
            send_to_client(replies::error(Some(&id), replies::INTERNAL_ERROR, cause).as_bytes());
        }
    }

    /// Reports a paying call's outcome as unknown, unless it has one.
    fn give_up(&self, watched: &Watched) {
        let is_unreported = self.calls().stop_clock(watched);
        if let Some((_, payout)) = watched.payment.as_ref().filter(|_| is_unreported) {
            self.guard.report(payout, &PayoutOutcome::Unknown);
        }
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn send_to_client(message: &[u8]) {
    let mut output = io::stdout().lock();
    // Outcomes are still reported after the client has gone.
    let _ = output.write_all(&[message, b"\n"].concat()).and_then(|()| output.flush());
}
