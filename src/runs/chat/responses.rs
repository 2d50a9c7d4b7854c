//! The items of OpenAI's Responses API, also as the Agents SDKs for Python and JavaScript write them.

use super::{Step, answer, arguments, call, result};
use crate::model::text::quoted;
use crate::runs::node::Node;
use crate::runs::{Asked, Reply};

const CALL_ID: [&str; 3] = ["call_id", "callId", "id"];
/// Items that call nothing.
const SILENT: [&str; 10] = [
    "reasoning",
    "thinking",
    "redacted_thinking",
    "reasoning_deadline",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "additional_tools",
    "mcp_list_tools",
];
/// Built-in tools whose one item, `TOOL_call`, holds both the call and its result.
const HOSTED: [&str; 4] = ["web_search", "file_search", "code_interpreter", "image_generation"];
/// Built-in tools whose result is an item of its own.
const ANSWERED: [&str; 9] = [
    "computer",
    "shell",
    "local_shell",
    "apply_patch",
    "tool_search",
    "program",
    "clock",
    "video_metadata",
    "video_read",
];

/// Whether this is an item even if it has a `role`, as some do.
pub(super) fn knows(kind: &str) -> bool {
    kind == "additional_tools" || kind.ends_with("_call") || kind.ends_with("_call_output")
}

pub(super) fn item(item: &Node, kind: &str) -> Result<Vec<Step>, String> {
    let (id, name) = (item.text(&CALL_ID), item.text(&["name"]));
    let step = match kind {
        _ if SILENT.contains(&kind) => return Ok(Vec::new()),
        "function_call" => call(id?, name?, &item["arguments"]),
        "custom_tool_call" => call(id?, name?, &item["input"]),
        "function_call_output" | "function_call_result" | "custom_tool_call_output" => {
            result(item.text(&CALL_ID[..2])?, item["name"].word(), Reply::held_by(item, &item["output"]))
        }
        "mcp_call" => return Ok(hosted(item, id?, name?, &item["arguments"], &item["output"])),
        "mcp_approval_request" => {
            let asked = Asked { tool: name?.to_owned(), arguments: arguments(&item["arguments"]) };
            Step::AskBefore { id: item.text(&["id"])?.to_owned(), asked }
        }
        "mcp_approval_response" => answer(item.text(&["approval_request_id", "approvalRequestId"])?, item, "approve")?,
        "hosted_tool_call" => return wrapped(item),
        "item_reference" => {
            return Err("an item of type \"item_reference\" may stand for a call; record the item".into());
        }
        _ => return built_in(item, kind),
    };
    Ok(vec![step])
}

/// The JavaScript SDK keeps the API's own item under `providerData`.
fn wrapped(outer: &Node) -> Result<Vec<Step>, String> {
    let data = &outer["providerData"];
    let kind = data.text(&["type"]).or_else(|_| outer.text(&["name"]))?;
    if kind == "hosted_tool_call" {
        return Err(unknown(kind));
    }
    let kind = if HOSTED.contains(&kind) { format!("{kind}_call") } else { kind.to_owned() };
    let inner = outer.overlaid(data);
    if inner["name"].word() == kind && ["mcp_call", "mcp_approval_request"].contains(&kind.as_str()) {
        return Err(format!("an item of type {} must name its tool in `providerData`", quoted(&kind)));
    }
    item(&inner, &kind)
}

fn built_in(item: &Node, kind: &str) -> Result<Vec<Step>, String> {
    let id = item.any(&CALL_ID).word();
    let given = Some(item.any(&["action", "operation", "arguments"])).filter(|given| given.is_object()).unwrap_or(item);
    let tool = kind.strip_suffix("_call").or((kind == "program").then_some(kind));
    let answered = ["_call_output", "_call_result", "_output"].iter().find_map(|ending| kind.strip_suffix(ending));
    let output = item.any(&["output", "outputs", "result", "results", "tools"]);
    match (tool, answered) {
        (Some(tool), _) if HOSTED.contains(&tool) => Ok(hosted(item, id, tool, given, output)),
        (Some(tool), _) if ANSWERED.contains(&tool) => Ok(vec![call(id, tool, given)]),
        (_, Some(tool)) if ANSWERED.contains(&tool) => {
            let mut reply = Reply::held_by(item, output);
            for outcome in output.as_list().unwrap_or_default().iter().map(|command| &command["outcome"]) {
                reply.fail_if(!["", "0"].contains(&outcome.any(&["exit_code", "exitCode"]).word()));
                reply.interrupt_if(outcome["type"].word() == "timeout");
            }
            Ok(vec![result(id, tool, reply)])
        }
        _ => Err(unknown(kind)),
    }
}

fn hosted(item: &Node, id: &str, tool: &str, given: &Node, output: &Node) -> Vec<Step> {
    let mut steps = vec![call(id, tool, given)];
    if !output.is_null() || item["error"].is_set() || item["status"].is_set() {
        steps.push(result(id, tool, Reply::held_by(item, output)));
    }
    steps
}

fn unknown(kind: &str) -> String {
    format!("an item of type {} is unknown, and may be a call", quoted(kind))
}
