//! Messages with a role: OpenAI's Chat Completions, Anthropic's Messages, the AI SDK and OpenTelemetry GenAI.

use super::{Step, ai_sdk, call, result};
use crate::model::text::quoted;
use crate::runs::node::Node;
use crate::runs::{Act, Reply};

const ROLES: [&str; 4] = ["system", "developer", "user", "assistant"];
/// Parts that say or show something, and call nothing.
const SPOKEN: [&str; 18] = [
    "text",
    "input_text",
    "output_text",
    "refusal",
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "input_video_reference",
    "file",
    "file_data",
    "input_file",
    "blob",
    "uri",
    "document",
    "search_result",
    "container_upload",
];
/// Parts that are no event.
const SILENT: [&str; 9] = [
    "thinking",
    "redacted_thinking",
    "reasoning",
    "redacted-reasoning",
    "reasoning-file",
    "step-start",
    "source",
    "source-url",
    "source-document",
];
const CALL_FIELDS: [&str; 3] = ["tool_calls", "function_call", "toolInvocations"];

pub(super) fn message(message: &Node, role: &str) -> Result<Vec<Step>, String> {
    refuse_unread_calls(message)?;
    let (name, content) = (message["name"].word(), &message["content"]);
    let has_parts = content.as_list().is_some() || message["parts"].is_set();
    let answering = |key| Ok(vec![result(message.text(&[key])?, name, Reply::held_by(message, content))]);
    match role {
        "tool" if has_parts && message["tool_call_id"].is_null() => {
            let steps = turn(message)?;
            if steps.iter().any(|step| matches!(step, Step::Act(Act::Message(_)))) {
                return answering("tool_call_id");
            }
            Ok(steps)
        }
        "tool" => answering("tool_call_id"),
        "function" => answering("name"),
        _ if ROLES.contains(&role) => turn(message),
        _ => Err(format!("field `role`: {} is not one of {}, tool", quoted(role), ROLES.join(", "))),
    }
}

/// Other frameworks keep their calls in fields of similar names.
fn refuse_unread_calls(message: &Node) -> Result<(), String> {
    let own = message.fields().filter(|(key, _)| !CALL_FIELDS.contains(key));
    // LangChain repeats the message's calls there.
    let repeated = message["additional_kwargs"].fields().filter(|_| !message["tool_calls"].is_set());
    for (key, value) in own.chain(repeated) {
        let name = key.to_lowercase().replace(['_', '-'], "");
        let names_calls = ["toolcall", "functioncall", "toolinvocation", "tooluse", "toolresult"];
        let holds_objects = value.is_object() || value.as_list().is_some_and(|items| items.iter().any(Node::is_object));
        if holds_objects && names_calls.iter().any(|word| name.contains(word)) {
            return Err(format!("field {} may hold a call, in a form that is unknown", quoted(key)));
        }
    }
    Ok(())
}

fn turn(message: &Node) -> Result<Vec<Step>, String> {
    let (content, parts, mut steps) = (&message["content"], message.list("parts")?, Vec::new());
    if let Some(blocks) = content.as_list() {
        read_parts(blocks, "content", &mut steps)?;
    } else if let Some(text) = content.as_str() {
        // Beside parts, the text only repeats them.
        if !text.trim().is_empty() && !parts.iter().any(|part| part["type"].word() == "text") {
            steps.push(Step::Act(Act::Message(text.to_owned())));
        }
    } else if !content.is_null() {
        return Err("field `content` must be a string, an array of blocks or null".to_owned());
    }
    read_parts(parts, "parts", &mut steps)?;
    for invocation in message.list("toolInvocations")? {
        let id = invocation["toolCallId"].word();
        if !parts.iter().any(|part| part["toolInvocation"]["toolCallId"].as_str() == Some(id)) {
            steps.extend(ai_sdk::invocation(invocation).map_err(|cause| format!("in `toolInvocations`: {cause}"))?);
        }
    }
    for entry in message.list("tool_calls")? {
        let (function, key) = if entry["custom"].is_null() { ("function", "arguments") } else { ("custom", "input") };
        let called = entry.text(&["id"]).and_then(|id| named_call(id, &entry[function], key));
        steps.push(called.map_err(|cause| format!("in `tool_calls`: {cause}"))?);
    }
    let function = &message["function_call"];
    if function.is_set() {
        let called = function.text(&["name"]).and_then(|name| named_call(name, function, "arguments"));
        steps.push(called.map_err(|cause| format!("in `function_call`: {cause}"))?);
    }
    Ok(steps)
}

fn read_parts(parts: &[Node], field: &str, steps: &mut Vec<Step>) -> Result<(), String> {
    for entry in parts {
        steps.extend(part(entry).map_err(|cause| format!("in `{field}`: {cause}"))?);
    }
    Ok(())
}

fn part(part: &Node) -> Result<Vec<Step>, String> {
    // OpenTelemetry's ids are optional.
    let id = part["id"].word();
    let step = match part.text(&["type"])? {
        kind if kind.starts_with("tool-") || kind == "dynamic-tool" => return ai_sdk::tool_part(part, kind),
        kind if SILENT.contains(&kind) || kind.starts_with("data-") => return Ok(Vec::new()),
        kind if SPOKEN.contains(&kind) => {
            Step::Act(Act::Message(part.any(&["text", "content", "refusal"]).word().to_owned()))
        }
        kind if kind.ends_with("tool_use") => named_call(part.text(&["id"])?, part, "input")?,
        kind if kind.ends_with("tool_result") => {
            let mut reply = Reply::held_by(part, &part["content"]);
            reply.fail_if(!["", "0"].contains(&part["content"]["return_code"].word()));
            result(part.text(&["tool_use_id"])?, "", reply)
        }
        "tool_call" => named_call(id, part, "arguments")?,
        "server_tool_call" => named_call(id, part, "server_tool_call")?,
        "tool_call_response" | "server_tool_call_response" => {
            result(id, "", Reply::held_by(part, part.any(&["response", "result", "server_tool_call_response"])))
        }
        kind => return Err(format!("a block of type {} is unknown", quoted(kind))),
    };
    Ok(vec![step])
}

fn named_call(id: &str, function: &Node, key: &str) -> Result<Step, String> {
    Ok(call(id, function.text(&["name"])?, &function[key]))
}
