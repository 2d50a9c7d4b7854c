//! Reads messages in the OpenAI and Anthropic chat formats. Both gain fields often, so unknown ones are
//! ignored, but an unknown kind of message or block is refused: it could be a call.

use serde_json::Value;

use super::json;
use super::{Act, Status};
use crate::model::text::quoted;

const ROLES: [&str; 4] = ["system", "developer", "user", "assistant"];
/// Blocks that say or show something, and call nothing.
const SPOKEN: [&str; 13] = [
    "text",
    "input_text",
    "output_text",
    "refusal",
    "image",
    "image_url",
    "input_image",
    "input_audio",
    "file",
    "input_file",
    "document",
    "search_result",
    "container_upload",
];
const THOUGHT: [&str; 3] = ["thinking", "redacted_thinking", "reasoning"];

#[derive(Default)]
pub(super) struct Reader {
    pub(super) events: Vec<(String, Act)>,
    messages: usize,
}

impl Reader {
    /// Names the events of the seventh message `msg-7`, `msg-7-2` and so on.
    pub(super) fn push(&mut self, message: &Value) -> Result<(), String> {
        self.messages += 1;
        for (number, act) in (1..).zip(acts(message)?) {
            let part = if number == 1 { String::new() } else { format!("-{number}") };
            self.events.push((format!("msg-{}{part}", self.messages), act));
        }
        Ok(())
    }
}

fn text<'v>(value: &'v Value, key: &str) -> Result<&'v str, String> {
    value[key].as_str().filter(|text| !text.is_empty()).ok_or_else(|| format!("field `{key}` must be a string"))
}

fn acts(message: &Value) -> Result<Vec<Act>, String> {
    let name = message["name"].as_str().unwrap_or_default();
    match (message["role"].as_str(), message["type"].as_str()) {
        (Some("tool"), _) => Ok(vec![result(text(message, "tool_call_id")?, name, message, "content")]),
        (Some("function"), _) => Ok(vec![result(text(message, "name")?, name, message, "content")]),
        (Some(role), _) if ROLES.contains(&role) => turn(message),
        (Some(role), _) => Err(format!("field `role`: {} is not one of {}, tool", quoted(role), ROLES.join(", "))),
        (None, Some("function_call")) => Ok(vec![call(text(message, "call_id")?, message, "arguments")?]),
        (None, Some("function_call_output")) => Ok(vec![result(text(message, "call_id")?, name, message, "output")]),
        (None, Some(kind)) if THOUGHT.contains(&kind) => Ok(Vec::new()),
        (None, _) => Err("neither a chat message, which has a `role`, nor an event, which has an `eventId`".to_owned()),
    }
}

fn turn(message: &Value) -> Result<Vec<Act>, String> {
    let mut acts = match &message["content"] {
        Value::Null => Vec::new(),
        Value::String(content) => Vec::from_iter((!content.trim().is_empty()).then_some(Act::Message)),
        Value::Array(blocks) => blocks.iter().filter_map(|item| block(item).transpose()).collect::<Result<_, _>>()?,
        _ => return Err("field `content` must be a string, an array of blocks or null".to_owned()),
    };
    match &message["tool_calls"] {
        Value::Null => {}
        Value::Array(calls) => {
            for entry in calls {
                let called = text(entry, "id").and_then(|id| match entry.get("custom") {
                    Some(custom) => call(id, custom, "input"),
                    None => call(id, &entry["function"], "arguments"),
                });
                acts.push(called.map_err(|cause| format!("in `tool_calls`: {cause}"))?);
            }
        }
        _ => return Err("field `tool_calls` must be an array".to_owned()),
    }
    if let function @ Value::Object(_) = &message["function_call"] {
        acts.push(call(text(function, "name")?, function, "arguments")?);
    }
    Ok(acts)
}

fn block(block: &Value) -> Result<Option<Act>, String> {
    Ok(Some(match text(block, "type").map_err(|cause| format!("in `content`: {cause}"))? {
        kind if kind.ends_with("tool_use") => call(text(block, "id")?, block, "input")?,
        kind if kind.ends_with("tool_result") => result(text(block, "tool_use_id")?, "", block, "content"),
        kind if SPOKEN.contains(&kind) => Act::Message,
        kind if THOUGHT.contains(&kind) => return Ok(None),
        kind => return Err(format!("in `content`: a block of type {} is unknown", quoted(kind))),
    }))
}

fn call(id: &str, function: &Value, key: &str) -> Result<Act, String> {
    let arguments = match &function[key] {
        Value::String(text) if text.trim().is_empty() => Some(Value::Object(Default::default())),
        Value::String(text) => json::parse(text).ok(),
        other => Some(other.clone()),
    };
    let arguments = arguments.and_then(|value| if let Value::Object(object) = value { Some(object) } else { None });
    Ok(Act::Call { call_id: id.to_owned(), tool: text(function, "name")?.to_owned(), arguments })
}

fn result(id: &str, tool: &str, holder: &Value, key: &str) -> Act {
    let parsed = |text: &str| json::parse(text).unwrap_or_else(|_| text.into());
    let result = match &holder[key] {
        Value::String(text) => parsed(text),
        Value::Array(blocks) => parsed(&blocks.iter().filter_map(|block| block["text"].as_str()).collect::<String>()),
        other => other.clone(),
    };
    let failed = holder["is_error"].as_bool().unwrap_or_else(|| holder["status"] == "error" || reads_as_error(&result));
    let status = if failed { Status::Error } else { Status::Ok };
    Act::Result { call_id: id.to_owned(), tool: tool.to_owned(), status, result }
}

/// OpenAI's format has no flag for an error, so this goes by what tools commonly write.
fn reads_as_error(result: &Value) -> bool {
    match result {
        Value::String(text) => {
            let first_word = text.trim_start().split(|letter: char| !letter.is_alphabetic()).next();
            first_word.is_some_and(|word| word.eq_ignore_ascii_case("error"))
        }
        _ => {
            result["status"] == "error"
                || !(result["error"].is_null() || result["error"] == false || result["error"] == "")
        }
    }
}
