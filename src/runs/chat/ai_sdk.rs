//! The tool parts of the Vercel AI SDK's model messages and UI messages, in versions 4 to 6.

use super::{Step, answer, call, result};
use crate::model::text::quoted;
use crate::runs::node::Node;
use crate::runs::{Reply, Status};

const INPUT: [&str; 3] = ["input", "args", "rawInput"];
const OUTPUT: [&str; 2] = ["output", "result"];

pub(super) fn tool_part(part: &Node, kind: &str) -> Result<Vec<Step>, String> {
    let (id, tool) = (part.text(&["toolCallId"]), part["toolName"].word());
    // A UI part is named after its tool, which may itself be called `call` or `result`.
    if !part["state"].is_null() {
        let tool = kind.strip_prefix("tool-").map_or_else(|| part.text(&["toolName"]), Ok)?;
        return in_state(part, tool);
    }
    let step = match kind {
        "tool-invocation" => return invocation(&part["toolInvocation"]),
        "tool-call" => call(id?, part.text(&["toolName"])?, part.any(&INPUT)),
        "tool-result" if part["preliminary"].is_set() => return Ok(Vec::new()),
        "tool-result" => result(id?, tool, Reply::held_by(part, part.any(&OUTPUT))),
        "tool-error" | "tool-output-denied" => result(id?, tool, failure(&part["error"])),
        "tool-approval-request" => {
            let call_id = id.or_else(|_| part["toolCall"].text(&["toolCallId"]))?.to_owned();
            Step::AskAbout { id: part.text(&["approvalId"])?.to_owned(), call_id }
        }
        "tool-approval-response" => answer(part.text(&["approvalId"])?, part, "approved")?,
        _ => return Err(format!("a part of type {} needs a `state`", quoted(kind))),
    };
    Ok(vec![step])
}

/// Version 4's form of a UI part.
pub(super) fn invocation(invocation: &Node) -> Result<Vec<Step>, String> {
    in_state(invocation, invocation.text(&["toolName"])?)
}

/// One UI part holds a call, its approval and its result.
fn in_state(part: &Node, tool: &str) -> Result<Vec<Step>, String> {
    let (id, approval) = (part.text(&["toolCallId"])?, &part["approval"]);
    let mut steps = vec![call(id, tool, part.any(&INPUT))];
    if !approval["approved"].is_null() {
        let request = approval.text(&["id"]).map_err(|cause| format!("in `approval`: {cause}"))?;
        steps.push(Step::AskAbout { id: request.to_owned(), call_id: id.to_owned() });
        steps.push(answer(request, approval, "approved")?);
    }
    // The oldest invocations have a result and no state.
    let stateless = if part["result"].is_null() { "call" } else { "result" };
    let reply = match part["state"].as_str().unwrap_or(stateless) {
        "partial-call" | "call" | "input-streaming" | "input-available" => None,
        "approval-requested" | "approval-responded" => None,
        "output-available" if part["preliminary"].is_set() => None,
        "result" | "output-available" => Some(Reply::held_by(part, part.any(&OUTPUT))),
        "output-error" => Some(failure(&part["errorText"])),
        "output-denied" => Some(failure(&approval["reason"])),
        state => return Err(format!("a tool call in the state {} is unknown", quoted(state))),
    };
    steps.extend(reply.map(|reply| result(id, tool, reply)));
    Ok(steps)
}

fn failure(cause: &Node) -> Reply {
    Reply { status: Status::Error, ..Reply::read(cause) }
}
