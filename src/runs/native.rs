//! Reads events in StateProof's format.

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::Value;

use super::scalars::{Timestamp, ToolName};
use super::source::Closed;
use super::{Act, Approval};
use crate::model::Text;
use crate::model::text::quoted;

#[derive(Default)]
pub(super) struct Reader {
    pub(super) events: Vec<(String, Act)>,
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

pub(super) fn is_event(value: &Value) -> bool {
    ["eventId", "seq"].iter().any(|key| value.get(key).is_some())
}

impl Reader {
    pub(super) fn push(&mut self, value: Value) -> Result<(), String> {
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
        self.latest = Some(time);
        self.events.push((id, act(&mut event)?));
        event.finish()
    }
}

fn act(event: &mut Closed) -> Result<Act, String> {
    let tool = |event: &mut Closed| event.typed::<ToolName>("toolName").map(|name| name.to_string());
    Ok(match event.typed("type")? {
        Type::AgentMessage => {
            event.typed::<Role>("role")?;
            event.text("content")?;
            Act::Message
        }
        Type::ToolCall => Act::Call {
            call_id: event.text("callId")?,
            tool: tool(event)?,
            arguments: Some(event.object("arguments")?),
        },
        Type::ToolResult => Act::Result {
            call_id: event.text("callId")?,
            tool: tool(event)?,
            status: event.typed("status")?,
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
            })
        }
    })
}
