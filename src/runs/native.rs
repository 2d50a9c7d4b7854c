//! Reads events in StateProof's format.

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::scalars::{Timestamp, ToolName};
use super::source::Closed;
use super::{Act, Approval, Event, Reply};
use crate::model::text::quoted;
use crate::model::{Text, Time};

/// The keys that tell an event from a chat message.
pub(super) const MARKS: [&str; 2] = ["eventId", "seq"];

#[derive(Default)]
pub(super) struct Reader {
    pub(super) events: Vec<Event>,
    ids: HashSet<Text>,
    latest: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Type {
    AgentMessage,
    ToolCall,
    ToolResult,
    HumanApproval,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Assistant,
    User,
    System,
}

/// The arguments of a call, or the body of a result, as written.
#[derive(Deserialize)]
struct Payload<'t> {
    #[serde(borrow, rename = "arguments", alias = "result")]
    json: &'t RawValue,
}

pub(super) fn is_event(value: &Value) -> bool {
    MARKS.iter().any(|key| value.get(key).is_some())
}

impl Reader {
    pub(super) fn push(&mut self, value: Value, raw: &str, line: usize) -> Result<(), String> {
        let mut event = Closed::new(value, "an event")?;
        let id = event.text("eventId")?;
        if !self.ids.insert(id.as_str().into()) {
            return Err(format!("field `eventId`: {} is the id of an earlier event", quoted(&id)));
        }
        let (seq, due) = (event.any("seq")?, self.events.len() + 1);
        if seq.as_f64() != Some(due as f64) {
            return Err(format!(
                "field `seq` is {seq}, where the number {due} is due; events count from 1, with none left out"
            ));
        }
        let time: Timestamp = event.typed("timestamp")?;
        if let Some(latest) = self.latest.as_ref().filter(|latest| time < **latest) {
            return Err(format!("field `timestamp` goes back from {} to {}", &**latest, &*time));
        }
        // The format checks only the shape of a timestamp, so it may name no real time.
        let instant = time.parse().ok().and_then(|stamp| Time::from_timestamp(stamp).ok());
        self.latest = Some(time);
        self.events.push(Event { record: Some(raw.into()), ..Event::new(id, act(&mut event, raw)?, line, instant) });
        event.finish()
    }
}

fn act(event: &mut Closed, raw: &str) -> Result<Act, String> {
    // An event with both keys is refused afterwards, for the one that is unknown.
    let json = || serde_json::from_str::<Payload>(raw).map(|payload| payload.json.get().to_owned()).unwrap_or_default();
    let tool = |event: &mut Closed| event.typed::<ToolName>("toolName").map(|name| name.to_string());
    Ok(match event.typed("type")? {
        Type::AgentMessage => {
            event.typed::<Role>("role")?;
            Act::Message(event.text("content")?)
        }
        Type::ToolCall => Act::Call {
            call_id: event.text("callId")?,
            tool: tool(event)?,
            arguments: Some(event.object("arguments")?),
            json: json(),
        },
        Type::ToolResult => Act::Result {
            call_id: event.text("callId")?,
            tool: tool(event)?,
            reply: Reply::new(json(), event.typed("status")?),
            result: event.any("result")?,
        },
        Type::HumanApproval => {
            let note = match event.optional("note") {
                Some(Value::String(note)) => note,
                None | Some(Value::Null) => String::new(),
                Some(_) => return Err("field `note` must be a string".to_owned()),
            };
            Act::Approval(Approval {
                id: event.text("approvalId")?,
                scope: event.text("scope")?,
                approver: event.text("approver")?,
                decision: event.typed("decision")?,
                note,
                asked: None,
            })
        }
    })
}
