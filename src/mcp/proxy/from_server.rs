//! The server's messages: each is passed on, once the gate has been told what it shows.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Proxy, send_to_client};
use crate::mcp::calls::{Expected, Watched};
use crate::mcp::message::{Object, batch};
use crate::mcp::replies::{INVALID_REQUEST, PARSE_ERROR};
use crate::tools::{PayoutOutcome, ToolResult};

const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
/// The headers, the client's capabilities or the revision do not suit the server.
const UNSUITABLE_REQUEST: RangeInclusive<i64> = -32022..=-32020;
/// In revision 2025-11-25 the client makes the call again, once the user has been to a web page.
const URL_ELICITATION_REQUIRED: i64 = -32042;

impl Proxy {
    pub(in crate::mcp) fn take_from_server(&self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        let mut messages = batch(&text).unwrap_or_else(|| vec![&*text]);
        let count = messages.len();
        messages.retain(|message| Object::parse(message).is_none_or(|message| self.note_message(&message)));
        if messages.len() == count {
            send_to_client(line);
        } else if !messages.is_empty() {
            send_to_client(format!("[{}]", messages.join(",")).as_bytes());
        }
    }

    /// False for a late answer to a request that the proxy has answered.
    fn note_message(&self, message: &Object) -> bool {
        if let Some(method) = message.text("method") {
            if method.starts_with("notifications/tasks") {
                let params = message.object("params");
                let watched = params.text("taskId").and_then(|task| self.calls().task(&task));
                watched.iter().for_each(|watched| self.note_task_status(watched, &params));
            }
            return true;
        }
        let (expected, is_timed_out) = message.id("id").and_then(|id| self.calls().take_answered(&id)).unzip();
        match (expected, message.json("result"), message.json("error")) {
            (Some(Expected::TaskStatus(watched)), ..) => self.note_task_status(&watched, &message.object("result")),
            (Some(Expected::ToolResult(watched)), Some(result), None) => self.note_result(watched, result),
            (Some(Expected::ToolResult(watched)), None, Some(_)) => self.note_error(watched, &message.object("error")),
            (Some(Expected::TaskResult(watched)), Some(result), None) => self.conclude(&watched, result),
            (Some(Expected::ToolResult(watched) | Expected::TaskResult(watched)), ..) => self.give_up(&watched),
            _ => {}
        }
        is_timed_out != Some(true)
    }

    fn note_result(&self, watched: Watched, json: &str) {
        let Some(result) = Object::parse(json) else { return self.give_up(&watched) };
        // Revision 2025-11-25 wraps a task, and later ones give it a type.
        let wrapped = result.object("task").text("taskId");
        match (result.text("resultType").as_deref(), wrapped, result.text("taskId")) {
            (Some("input_required"), ..) => self.calls().interrupt(watched, result.text("requestState")),
            (Some("task"), _, Some(task)) | (_, Some(task), _) => {
                self.calls().become_task(Arc::clone(&watched), task);
                self.note_task_status(&watched, &result);
            }
            (None | Some("complete"), ..) => self.conclude(&watched, json),
            _ => self.give_up(&watched),
        }
    }

    fn note_task_status(&self, watched: &Watched, task: &Object) {
        match (task.text("status").as_deref(), task.json("result")) {
            (Some("completed"), Some(result)) => self.conclude(watched, result),
            // In revision 2025-11-25 a task also fails if its result has `isError`, and that result is still to be fetched.
            (Some("failed"), _) if task.json("error").is_some() => self.give_up(watched),
            (Some("cancelled"), _) => self.give_up(watched),
            _ => {}
        }
    }

    fn note_error(&self, watched: Watched, error: &Object) {
        let message = error.text("message").unwrap_or_default().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let never_ran = match error.get("code") {
            Some(URL_ELICITATION_REQUIRED) => return self.calls().interrupt(watched, None),
            Some(PARSE_ERROR | INVALID_REQUEST | METHOD_NOT_FOUND) => true,
            // Some servers give this code to a result that does not fit its schema, after the tool has run.
            Some(INVALID_PARAMS) => !says(&["output", "structured", "result"]),
            code => code.is_some_and(|code| UNSUITABLE_REQUEST.contains(&code)),
        };
        self.settle(
            &watched,
            &if never_ran { PayoutOutcome::Failed { receipt: None } } else { PayoutOutcome::Unknown },
        );
    }

    fn conclude(&self, watched: &Watched, json: &str) {
        let Some(result) = ToolResult::from_mcp(json) else { return self.give_up(watched) };
        self.calls().forget_task_of(watched);
        if let Some((_, payout)) = &watched.payment {
            self.settle(watched, &self.guard.map.outcome(payout, &watched.call, &result));
        }
        self.guard.learn(watched.tool, &watched.call, &result);
    }

    /// A plain outcome is reported even after a timeout or a cancellation.
    fn settle(&self, watched: &Watched, outcome: &PayoutOutcome) {
        match &watched.payment {
            Some((_, payout)) if *outcome != PayoutOutcome::Unknown => {
                self.calls().stop_clock(watched);
                self.guard.report(payout, outcome);
            }
            _ => self.give_up(watched),
        }
    }
}
