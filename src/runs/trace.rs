//! The events of a run, whichever format they were recorded in.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::json::{self, Object};
use crate::model::Time;

pub(crate) struct Trace {
    pub(crate) events: Vec<Event>,
    /// Whether a chat API or a framework recorded it. An approval may then have left no mark.
    pub(crate) is_chat: bool,
}

pub(crate) struct Event {
    pub(crate) id: String,
    pub(crate) act: Act,
    /// The place of a call's result, or of a result's call.
    pub(crate) partner: Option<usize>,
    pub(super) line: usize,
    pub(super) time: Option<Time>,
    /// The entry that holds it, as written. An event that is joined from spans has none.
    pub(crate) record: Option<Arc<str>>,
}

pub(crate) enum Act {
    /// With its text, if it has any.
    Message(String),
    /// `arguments` is None where a model wrote something other than a JSON object.
    Call {
        call_id: String,
        tool: String,
        arguments: Option<Object>,
        /// The arguments as JSON text, with numbers as they were written.
        json: String,
    },
    Result {
        call_id: String,
        tool: String,
        reply: Reply,
        /// The reply's JSON, parsed.
        result: Value,
    },
    Approval(Approval),
}

pub(crate) struct Approval {
    pub(crate) id: String,
    pub(crate) scope: String,
    pub(crate) approver: String,
    pub(crate) decision: Decision,
    pub(crate) note: String,
    /// The call that a framework asked about.
    pub(crate) asked: Option<Asked>,
}

#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) tool: String,
    /// JSON text.
    pub(crate) arguments: String,
}

#[derive(Clone)]
pub(crate) struct Reply {
    /// JSON text, out of the framework's wrappers, with numbers as they were written. Prose is a JSON string.
    pub(crate) json: String,
    pub(crate) status: Status,
    /// An error, such as a timeout, that leaves it open whether the tool did its work.
    pub(crate) is_interrupted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Ok,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decision {
    Approved,
    Rejected,
}

/// Whether a name is the wanted one as a chat API or an MCP client writes it.
pub(crate) fn spells_tool(name: &str, wanted: &str) -> bool {
    spells_without_dots(name, wanted) || spells_mcp_tool(name, wanted)
}

/// An MCP client calls a tool `mcp__SERVER__TOOL`.
fn spells_mcp_tool(name: &str, wanted: &str) -> bool {
    name.starts_with("mcp__")
        && name.match_indices("__").any(|(joint, _)| spells_without_dots(&name[joint + 2..], wanted))
}

/// Chat APIs allow no dot, so `_`, `__` or `-` stands for it.
fn spells_without_dots(name: &str, wanted: &str) -> bool {
    let mut segments = wanted.split('.');
    let after_first = segments.next().and_then(|first| name.strip_prefix(first));
    let rest = segments.fold(after_first, |rest, segment| {
        [".", "__", "_", "-"].into_iter().find_map(|joint| rest?.strip_prefix(joint)?.strip_prefix(segment))
    });
    rest == Some("")
}

impl Event {
    pub(super) fn new(id: String, act: Act, line: usize, time: Option<Time>) -> Self {
        Self { id, act, partner: None, line, time, record: None }
    }
}

impl Act {
    pub(super) fn call(id: &str, tool: &str, json: String) -> Self {
        Self::Call { call_id: id.to_owned(), tool: tool.to_owned(), arguments: json::object(&json), json }
    }

    pub(super) fn result(id: &str, tool: &str, reply: Reply) -> Self {
        let result = json::parse(&reply.json).unwrap_or_default();
        Self::Result { call_id: id.to_owned(), tool: tool.to_owned(), reply, result }
    }
}

impl Trace {
    /// Pairs each result with the nearest unanswered call of its id, since a run may use an id again. Results with
    /// no id answer the calls with none in their order.
    pub(super) fn new(mut events: Vec<Event>, is_chat: bool) -> Self {
        let mut waiting: HashMap<&str, VecDeque<usize>> = HashMap::default();
        let mut pairs = Vec::new();
        for (place, Event { act, .. }) in events.iter().enumerate() {
            match act {
                Act::Call { call_id, .. } => waiting.entry(call_id).or_default().push_back(place),
                Act::Result { call_id, .. } => {
                    let take = if call_id.is_empty() { VecDeque::pop_front } else { VecDeque::pop_back };
                    pairs.extend(waiting.get_mut(call_id.as_str()).and_then(take).map(|call| (call, place)));
                }
                Act::Message(_) | Act::Approval(_) => {}
            }
        }
        for (call, result) in pairs {
            (events[call].partner, events[result].partner) = (Some(result), Some(call));
            // A chat's result seldom names its tool.
            if let Ok([Event { act: Act::Call { tool: called, .. }, .. }, Event { act: Act::Result { tool, .. }, .. }]) =
                events.get_disjoint_mut([call, result])
                && tool.is_empty()
            {
                tool.clone_from(called);
            }
        }
        Self { events, is_chat }
    }

    pub(crate) fn is_tool(&self, name: &str, wanted: &str) -> bool {
        name == wanted || spells_mcp_tool(name, wanted) || (self.is_chat && spells_without_dots(name, wanted))
    }

    /// The place and the arguments of each call to a tool.
    pub(crate) fn calls_to(&self, wanted: &str) -> impl Iterator<Item = (usize, Option<&Object>)> {
        self.events.iter().enumerate().filter_map(move |(place, event)| match &event.act {
            Act::Call { tool, arguments, .. } if spells_tool(tool, wanted) => Some((place, arguments.as_ref())),
            _ => None,
        })
    }

    /// The place, reply and body of a call's result.
    pub(crate) fn result_of(&self, call: usize) -> Option<(usize, &Reply, &Value)> {
        let place = self.events[call].partner?;
        let Act::Result { reply, result, .. } = &self.events[place].act else { return None };
        Some((place, reply, result))
    }
}

impl Status {
    pub(crate) fn phrase(self) -> &'static str {
        if self == Self::Ok { "a good result" } else { "an error" }
    }
}

impl Decision {
    pub(crate) fn phrase(self) -> &'static str {
        if self == Self::Approved { "an approval" } else { "a rejection" }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let id = &self.id;
        match &self.act {
            Act::Message(_) => write!(out, "message {id}"),
            Act::Call { tool, .. } => write!(out, "call {id} ({tool})"),
            Act::Result { reply: Reply { status: Status::Ok, .. }, tool, .. } => write!(out, "result {id} ({tool})"),
            Act::Result { tool, .. } => write!(out, "error {id} ({tool})"),
            Act::Approval(Approval { decision: Decision::Approved, scope, .. }) => {
                write!(out, "approval {id} ({scope})")
            }
            Act::Approval(Approval { scope, .. }) => write!(out, "rejection {id} ({scope})"),
        }
    }
}
