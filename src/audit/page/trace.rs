//! A run's events in words, each with its time and its source record.

use serde::Serialize;
use serde_json::Value;

use crate::runs::{Act, Decision, Event, Run, Status};

/// A longer message or record is cut, since a tool may return megabytes.
const SHOWN_CHARS: usize = 8_000;

#[derive(Serialize)]
pub(super) struct TraceEntry {
    id: String,
    at: Option<String>,
    kind: &'static str,
    message: String,
    /// What was said, or the approver's note.
    text: String,
    line: usize,
    record: String,
}

pub(super) fn shown(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}\n[{} more bytes are not shown]", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}

/// `refunds` has the terms of each refund call, by its place, in order.
pub(super) fn entries(run: &Run, refunds: &[(usize, String)]) -> Vec<TraceEntry> {
    let entry = |(place, event): (usize, &Event)| {
        let refund = refunds.binary_search_by_key(&place, |(place, _)| *place).ok().map(|found| &refunds[found].1);
        let (kind, message) = in_words(event, refund);
        let (text, json) = match &event.act {
            Act::Message(text) => (text.as_str(), ""),
            Act::Call { arguments, json, .. } => {
                let summary = arguments.as_ref().and_then(|arguments| arguments.get("summary")?.as_str());
                (summary.unwrap_or_default(), json.as_str())
            }
            Act::Result { reply, .. } => ("", reply.json.as_str()),
            Act::Approval(approval) => (approval.note.as_str(), ""),
        };
        let (mark, record) = (run.mark(place), shown(event.record.as_deref().unwrap_or(json)));
        let at = mark.time.map(|time| time.to_string());
        TraceEntry { id: event.id.clone(), at, kind, message, text: shown(text), line: mark.line, record }
    };
    run.trace.events.iter().enumerate().map(entry).collect()
}

fn in_words(event: &Event, refund: Option<&String>) -> (&'static str, String) {
    match &event.act {
        Act::Message(_) => {
            let record: Value = serde_json::from_str(event.record.as_deref().unwrap_or_default()).unwrap_or_default();
            ("message", record["role"].as_str().map_or("A message".to_owned(), |role| format!("The {role} said")))
        }
        Act::Call { tool, .. } => {
            let purpose = refund.map(|terms| format!(" to refund {terms}")).unwrap_or_default();
            ("call", format!("The agent called {tool}{purpose}"))
        }
        Act::Result { tool, reply, .. } => {
            let tool = if tool.is_empty() { "A tool" } else { tool };
            match reply.status {
                Status::Ok => ("result", format!("{tool} answered")),
                Status::Error => ("error", format!("{tool} gave an error")),
            }
        }
        Act::Approval(approval) => match approval.decision {
            Decision::Approved => ("approval", format!("{} approved {}", approval.approver, approval.scope)),
            Decision::Rejected => ("rejection", format!("{} rejected {}", approval.approver, approval.scope)),
        },
    }
}
