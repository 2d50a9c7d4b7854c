//! Takes a tool's reply out of the wrappers that frameworks put around it, and tells whether the call failed.

use super::node::Node;
use super::{Reply, Status};

/// How the frameworks' own messages for a failed call begin, in lower case.
const FAILURE_OPENINGS: [&str; 12] = [
    "an error occurred",
    "tool execution was not approved",
    "tool execution failed",
    "tool execution denied",
    "tool call execution denied",
    "invalid json input for tool",
    "invalid input for tool",
    "model tried to call unavailable tool",
    "mcp error",
    "traceback (most recent call last)",
    // The OpenAI Agents SDK's spans hold a dictionary as Python prints it.
    "{'error': '",
    "{'error': {",
];
const FAILED_STATUSES: [&str; 2] = ["error", "failed"];
const UNFINISHED_STATUSES: [&str; 7] =
    ["incomplete", "in_progress", "calling", "searching", "interpreting", "generating", "timeout"];
const MEDIA: [&str; 9] =
    ["image", "input_image", "image_url", "audio", "file", "input_file", "resource", "resource_link", "media"];
/// Each wrapper in a string is parsed anew, so their number is bounded.
const WRAPPERS: usize = 16;

impl Reply {
    /// For a format in which only the reply itself can show a failure.
    pub(super) fn read(body: &Node) -> Self {
        unwrap(body, WRAPPERS, true)
    }

    /// `holder` is the message, block or item that carries the reply, and may have a flag or a status.
    pub(super) fn held_by(holder: &Node, body: &Node) -> Self {
        let flag = holder.any(&["is_error", "isError"]);
        let (status, error) = (holder["status"].word(), &holder["error"]);
        let body = if body.is_null() { error } else { body };
        let mut reply = unwrap(body, WRAPPERS, flag.as_bool() != Some(false));
        reply.fail_if(flag.is_set() || error.is_set() || FAILED_STATUSES.contains(&status));
        reply.interrupt_if(UNFINISHED_STATUSES.contains(&status));
        reply
    }

    pub(super) fn new(json: impl Into<String>, status: Status) -> Self {
        Self { json: json.into(), status, is_interrupted: false }
    }

    pub(super) fn fail_if(&mut self, failed: bool) {
        if failed {
            self.status = Status::Error;
        }
    }

    pub(super) fn interrupt_if(&mut self, interrupted: bool) {
        self.is_interrupted |= interrupted;
        self.fail_if(interrupted);
    }

    /// Takes on the failure that another record of the same call shows.
    pub(super) fn fail_with(&mut self, other: &Self) {
        self.fail_if(other.status == Status::Error);
        self.interrupt_if(other.is_interrupted);
    }
}

/// With `by_wording`, what tools commonly write for an error counts as one. A flag always does.
fn unwrap(body: &Node, depth: usize, by_wording: bool) -> Reply {
    let mut reply = Reply::new(body.raw, Status::Ok);
    let Some(depth) = depth.checked_sub(1) else {
        reply.interrupt_if(true);
        return reply;
    };
    let inner = |node: &Node| unwrap(node, depth, by_wording);
    if let Some(text) = body.as_str() {
        return of_text(text, depth, by_wording);
    }
    if let Some(blocks) = body.as_list().filter(|blocks| are_blocks(blocks)) {
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        reply = of_text(&texts.concat(), depth, by_wording);
        if texts.len() > 1 {
            texts.iter().for_each(|text| reply.fail_with(&of_text(text, depth, by_wording)));
        }
        return reply;
    }
    let flag = body.any(&["isError", "is_error"]);
    let kind = body["type"].word();
    let holds_only = |key: &str| {
        let is_beside =
            |other: &str| ["type", "annotations", "meta", "_meta"].contains(&other) || other.starts_with("provider");
        body.fields().any(|(other, _)| other == key) && body.fields().all(|(other, _)| other == key || is_beside(other))
    };
    if is_mcp_result(body) {
        reply = unwrap(&body["content"], depth, by_wording && flag.as_bool() != Some(false));
        let structured = body.any(&["structuredContent", "structured_content"]);
        if !structured.is_null() && !flag.is_set() && reply.status == Status::Ok {
            reply = inner(structured);
        }
    } else if ["text", "input_text"].contains(&kind) && holds_only("text") {
        reply = inner(&body["text"]);
    } else if ["text", "json", "content", "error-text", "error-json"].contains(&kind) && holds_only("value") {
        reply = inner(&body["value"]);
    }
    let flagged = ["error-text", "error-json", "execution-denied", "error"].contains(&kind) || kind.ends_with("_error");
    reply.fail_if(flag.is_set() || flagged || (by_wording && has_error_fields(body)));
    reply
}

fn are_blocks(items: &[Node]) -> bool {
    let is_block = |item: &Node| match item["type"].word() {
        "text" | "input_text" | "output_text" => item["text"].as_str().is_some(),
        _ => false,
    };
    let is_media = |item: &Node| MEDIA.contains(&item["type"].word());
    let is_any = |item: &Node| item["type"].as_str().is_some();
    (items.iter().any(is_block) && items.iter().all(is_any)) || (!items.is_empty() && items.iter().all(is_media))
}

fn is_mcp_result(body: &Node) -> bool {
    const KEYS: [&str; 9] = [
        "content",
        "isError",
        "is_error",
        "structuredContent",
        "structured_content",
        "_meta",
        "meta",
        "resultType",
        "result_type",
    ];
    body["content"].as_list().is_some_and(|blocks| blocks.is_empty() || are_blocks(blocks))
        && body.fields().all(|(key, _)| KEYS.contains(&key))
}

fn has_error_fields(body: &Node) -> bool {
    body["status"].word() == "error"
        || body["error"].is_set()
        || body["errors"].as_list().is_some_and(|errors| !errors.is_empty())
        || ["ok", "success"].iter().any(|key| body[key].as_bool() == Some(false))
}

fn of_text(text: &str, depth: usize, by_wording: bool) -> Reply {
    let repeats_a_key = match Node::parse(text) {
        // A quoted string is opened again only for an object or an array, so that the id "123" stays text.
        Ok(node) if node.as_str().is_some_and(|inner| !inner.trim_start().starts_with(['{', '['])) => {
            return of_prose(node.word(), by_wording);
        }
        Ok(node) => return unwrap(&node, depth, by_wording),
        Err(error) => error.is_data(),
    };
    let mut reply = of_prose(text, by_wording);
    reply.interrupt_if(repeats_a_key);
    reply
}

fn of_prose(text: &str, by_wording: bool) -> Reply {
    let mut reply = Reply::new(crate::model::json::string(text), Status::Ok);
    let lower = text.trim().to_lowercase();
    reply.fail_if(
        lower.contains("'iserror': true") || lower.contains(" iserror=true") || lower.contains(" is_error=true"),
    );
    if by_wording {
        let about_tool =
            lower.strip_prefix("tool '").and_then(|rest| rest.split_once("' ")).map_or("", |parts| parts.1);
        reply.fail_if(
            lower.split(|letter: char| !letter.is_alphabetic()).next() == Some("error")
                || FAILURE_OPENINGS.iter().any(|opening| lower.starts_with(opening))
                || about_tool.starts_with("not found"),
        );
        reply.interrupt_if(
            about_tool.starts_with("timed out") || lower == "aborted" || lower.starts_with("output withheld by"),
        );
    }
    reply
}
