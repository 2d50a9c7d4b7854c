//! The requests that await an answer, and the tool calls whose result matters.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde_json::Value;

use super::message::Id;
use crate::tools::{Ask, Call, Payout, ToolId};

/// A call that pays, or whose result gives observations. It can outlast the request that began it.
pub(super) struct WatchedCall {
    pub(super) call: Call,
    pub(super) tool: ToolId,
    pub(super) payment: Option<(Ask, Payout)>,
    pub(super) states_revision: bool,
}

pub(super) type Watched = Arc<WatchedCall>;

pub(super) enum Expected {
    Anything,
    ToolResult(Watched),
    TaskResult(Watched),
    TaskStatus(Watched),
}

struct Request {
    id: Id,
    expected: Expected,
    /// It is kept all the same, since a late answer must not pass for that of a later request with its id.
    is_cancelled: bool,
    /// The proxy has answered it, so the client must not get the server's answer too.
    is_timed_out: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    requests: HashMap<String, Request>,
    tasks: HashMap<String, Watched>,
    /// Those that the server has sent back for input, each with its `requestState`.
    interrupted: Vec<(Watched, Option<String>)>,
    /// The paying calls whose outcome has not been reported, by their own id, each with its deadline.
    unreported: HashMap<String, (Watched, Option<Instant>)>,
    /// For a blocked call that asked for a task: the task and its result.
    pub(super) blocked_tasks: HashMap<String, (Value, Value)>,
    /// Once it is set, no call is passed on.
    pub(super) is_closed: bool,
}

impl Calls {
    pub(super) fn is_in_use(&self, id: &Id) -> bool {
        self.requests.contains_key(&id.key())
    }

    pub(super) fn expect(&mut self, id: Id, expected: Expected) {
        self.requests.insert(id.key(), Request { id, expected, is_cancelled: false, is_timed_out: false });
    }

    /// Also says whether the request has timed out.
    pub(super) fn take_answered(&mut self, id: &Id) -> Option<(Expected, bool)> {
        self.requests.remove(&id.key()).map(|request| (request.expected, request.is_timed_out))
    }

    /// Gives the requests that await this call's result, for the proxy to answer.
    pub(super) fn time_out(&mut self, watched: &Watched) -> Vec<Id> {
        let mut ids = Vec::new();
        for request in self.requests.values_mut().filter(|request| !request.is_cancelled) {
            if matches!(&request.expected, Expected::ToolResult(it) | Expected::TaskResult(it) if Arc::ptr_eq(it, watched))
            {
                request.is_timed_out = true;
                ids.push(request.id.clone());
            }
        }
        ids
    }

    /// Gives the call that the request was making.
    pub(super) fn cancel(&mut self, id: &Id) -> Option<Watched> {
        let request = self.requests.get_mut(&id.key())?;
        request.is_cancelled = true;
        if let Expected::ToolResult(watched) = &request.expected { Some(Arc::clone(watched)) } else { None }
    }

    pub(super) fn unanswered(&self) -> impl Iterator<Item = &Id> {
        self.requests
            .values()
            .filter(|request| !request.is_cancelled && !request.is_timed_out)
            .map(|request| &request.id)
    }

    pub(super) fn start_clock(&mut self, watched: &Watched, timeout: Duration) {
        if watched.payment.is_some() {
            self.unreported.insert(watched.call.id.clone(), (Arc::clone(watched), Instant::now().checked_add(timeout)));
        }
    }

    pub(super) fn become_task(&mut self, watched: Watched, task: String) {
        self.tasks.insert(task, watched);
    }

    pub(super) fn task(&self, task: &str) -> Option<Watched> {
        self.tasks.get(task).cloned()
    }

    /// A call that was given up on cannot go on, since a person may have freed its money.
    pub(super) fn interrupt(&mut self, watched: Watched, state: Option<String>) {
        if self.unreported.contains_key(&watched.call.id) {
            self.interrupted.push((watched, state));
        }
    }

    /// The interrupted call that this one goes on with. A retry has a new id, so it is known by all else.
    pub(super) fn resume(&mut self, call: &Call, ask: &Ask, state: Option<&str>) -> Option<Watched> {
        let arguments = |call: &Call| serde_json::from_str::<Value>(&call.arguments).ok();
        let place = self.interrupted.iter().position(|(first, first_state)| {
            first_state.as_deref() == state
                && first.call.tool == call.tool
                && first.payment.as_ref().is_some_and(|(first_ask, _)| first_ask == ask)
                && arguments(call).is_some_and(|sent| Some(sent) == arguments(&first.call))
        })?;
        Some(self.interrupted.swap_remove(place).0)
    }

    /// False if an outcome has been reported for it already.
    pub(super) fn stop_clock(&mut self, watched: &Watched) -> bool {
        self.interrupted.retain(|(other, _)| !Arc::ptr_eq(other, watched));
        self.unreported.remove(&watched.call.id).is_some()
    }

    pub(super) fn forget_task_of(&mut self, watched: &Watched) {
        self.tasks.retain(|_, other| !Arc::ptr_eq(other, watched));
    }

    /// After the close, that is every paying call with no outcome.
    pub(super) fn overdue(&self) -> Vec<Watched> {
        let is_overdue = |deadline: &Option<Instant>| self.is_closed || deadline.is_some_and(|it| it <= Instant::now());
        self.unreported.values().filter(|(_, deadline)| is_overdue(deadline)).map(|(it, _)| Arc::clone(it)).collect()
    }
}
