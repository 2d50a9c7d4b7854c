//! Reads the messages and items of chat APIs and agent frameworks. They gain fields often, so unknown ones are
//! ignored, but an unknown kind of message, item or part is refused: it could be a call.

mod ai_sdk;
mod messages;
mod responses;

use std::sync::Arc;

use foldhash::HashMap;

use super::node::Node;
use super::{Act, Approval, Asked, Decision, Event, Reply};

/// These formats do not record who answered a request for approval.
const APPROVER: &str = "user";

/// What a message or an item says, before requests for approval are matched with their answers.
pub(super) enum Step {
    Act(Act),
    /// A request to approve a call that is recorded only once it has run.
    AskBefore {
        id: String,
        asked: Asked,
    },
    /// A request to approve a call that is already recorded, and waits.
    AskAbout {
        id: String,
        call_id: String,
    },
    Answer {
        id: String,
        decision: Decision,
        note: String,
    },
}

#[derive(Default)]
pub(super) struct Reader {
    /// A call that moved behind its approval leaves a gap.
    events: Vec<Option<Event>>,
    messages: usize,
    /// The place of the latest call with each id, until it has a result.
    waiting: HashMap<String, usize>,
    /// What each request is about, and the id of its call if that is recorded already.
    requests: HashMap<String, (Asked, Option<String>)>,
    /// Approved calls that the trace has not shown yet, each with its approval's place.
    due: Vec<(usize, Asked)>,
}

impl Reader {
    /// Names the events of the seventh message `msg-7`, `msg-7-2` and so on.
    pub(super) fn push(&mut self, message: &Node, line: usize) -> Result<(), String> {
        self.messages += 1;
        let (mut number, record) = (0, Some(Arc::from(message.raw)));
        for step in steps(message)? {
            let (act, held_call) = match step {
                Step::Act(act) => (act, None),
                Step::AskBefore { id, asked } => {
                    self.requests.insert(id, (asked, None));
                    (Act::Message(String::new()), None)
                }
                Step::AskAbout { id, call_id } => {
                    if let Some(asked) = self.waiting_call(&call_id) {
                        self.requests.insert(id, (asked, Some(call_id)));
                    }
                    continue;
                }
                Step::Answer { id, decision, note } => self.answer(id, decision, note),
            };
            number += 1;
            let part = if number == 1 { String::new() } else { format!("-{number}") };
            let event = Event::new(format!("msg-{}{part}", self.messages), act, line, None);
            self.add(Event { record: record.clone(), ..event });
            if let Some(call) = held_call {
                self.add(call);
            }
        }
        Ok(())
    }

    /// An approved call that the trace never shows may have run, so it counts as a call with no result.
    pub(super) fn finish(mut self) -> Vec<Event> {
        for (place, Asked { tool, arguments }) in self.due {
            let Some(Event { id, line, .. }) = &self.events[place] else { continue };
            let id = format!("{id}-call");
            self.events.push(Some(Event::new(id.clone(), Act::call(&id, &tool, arguments), *line, None)));
        }
        self.events.into_iter().flatten().collect()
    }

    fn add(&mut self, event: Event) {
        match &event.act {
            Act::Call { call_id, tool, .. } => {
                self.waiting.insert(call_id.clone(), self.events.len());
                if let Some(shown) = self.due.iter().position(|(_, asked)| asked.tool == *tool) {
                    self.due.remove(shown);
                }
            }
            Act::Result { call_id, .. } => _ = self.waiting.remove(call_id),
            Act::Message(_) | Act::Approval(_) => {}
        }
        self.events.push(Some(event));
    }

    fn waiting_call(&self, call_id: &str) -> Option<Asked> {
        let Act::Call { tool, json, .. } = &self.events[*self.waiting.get(call_id)?].as_ref()?.act else { return None };
        Some(Asked { tool: tool.clone(), arguments: json.clone() })
    }

    /// Also takes out the call that waited for this answer, since it runs only afterwards.
    fn answer(&mut self, id: String, decision: Decision, note: String) -> (Act, Option<Event>) {
        let (asked, call_id) = self.requests.get(&id).cloned().unzip();
        let mut held_call = None;
        match (call_id.flatten(), &asked) {
            (Some(call_id), _) => held_call = self.waiting.remove(&call_id).and_then(|place| self.events[place].take()),
            (None, Some(asked)) if decision == Decision::Approved => self.due.push((self.events.len(), asked.clone())),
            (None, _) => {}
        }
        let scope = asked.as_ref().map_or(&id, |asked| &asked.tool).clone();
        (Act::Approval(Approval { id, scope, approver: APPROVER.to_owned(), decision, note, asked }), held_call)
    }
}

pub(super) fn steps(entry: &Node) -> Result<Vec<Step>, String> {
    match (entry["role"].as_str(), entry["type"].as_str()) {
        (_, Some(kind)) if responses::knows(kind) => responses::item(entry, kind),
        (Some(role), _) => messages::message(entry, role),
        (None, Some(kind)) => responses::item(entry, kind),
        (None, None) if !entry["$schemaVersion"].is_null() => {
            Err("a saved `RunState` is not read; record the run's items".into())
        }
        (None, None) => Err("neither a chat message, which has a `role`, nor an event, which has an `eventId`".into()),
    }
}

/// Arguments as JSON text, whether they are recorded as JSON or as a string of it. Other text stays a string.
pub(super) fn arguments(value: &Node) -> String {
    match value.as_str().map(str::trim) {
        Some("") => "{}",
        Some(text) if super::json::parse(text).is_ok() => text,
        _ => value.raw,
    }
    .to_owned()
}

fn call(id: &str, tool: &str, given: &Node) -> Step {
    Step::Act(Act::call(id, tool, arguments(given)))
}

fn result(id: &str, tool: &str, reply: Reply) -> Step {
    Step::Act(Act::result(id, tool, reply))
}

fn answer(id: &str, holder: &Node, key: &str) -> Result<Step, String> {
    let approved = holder[key].as_bool().ok_or_else(|| format!("field `{key}` must be true or false"))?;
    let decision = if approved { Decision::Approved } else { Decision::Rejected };
    Ok(Step::Answer { id: id.to_owned(), decision, note: holder["reason"].word().to_owned() })
}
