//! The client's messages: a tool call is judged, and the rest is noted and passed on.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use super::{Proxy, send_to_client};
use crate::mcp::calls::{Expected, WatchedCall};
use crate::mcp::message::{Id, Object, TOOL_CALL, batch, may_hide_a_tool_call};
use crate::mcp::replies::{self, Block, INVALID_REQUEST, PARSE_ERROR};
use crate::model::text::quoted;
use crate::render::terminal::{notice, warn};
use crate::tools::{Ask, Call, Meaning};

/// The answer to give in place of passing a message on. A notification gets none.
struct Withheld(Option<String>);

impl Proxy {
    /// Gives what to send to the server.
    pub(in crate::mcp) fn take_from_client<'l>(&self, line: &'l [u8]) -> Option<Cow<'l, [u8]>> {
        // Some servers end a line at a carriage return, and would find another message inside this one.
        if line.contains(&b'\r') {
            let joined: Vec<_> = line.iter().map(|byte| if *byte == b'\r' { b' ' } else { *byte }).collect();
            return self.take_from_client(&joined).map(|passed| passed.into_owned().into());
        }
        let Some(messages) = str::from_utf8(line).ok().and_then(batch) else {
            let Err(Withheld(answer)) = self.take_message(line) else { return Some(line.into()) };
            answer.iter().for_each(|answer| send_to_client(answer.as_bytes()));
            return None;
        };
        let (mut passed, mut answers) = (Vec::new(), Vec::new());
        for message in &messages {
            match self.take_message(message.as_bytes()) {
                Ok(()) => passed.push(*message),
                Err(Withheld(answer)) => answers.extend(answer),
            }
        }
        if !answers.is_empty() {
            send_to_client(format!("[{}]", answers.join(",")).as_bytes());
        }
        if passed.len() == messages.len() {
            return Some(line.into());
        }
        (!passed.is_empty()).then(|| format!("[{}]", passed.join(",")).into_bytes().into())
    }

    fn take_message(&self, text: &[u8]) -> Result<(), Withheld> {
        let Some(message) = str::from_utf8(text).ok().and_then(Object::parse) else {
            if !may_hide_a_tool_call(text) {
                return Ok(());
            }
            return self.reject(None, PARSE_ERROR, "a message that may hold a tool call is not a JSON object");
        };
        let (method, params, id) = (message.text("method"), message.object("params"), message.id("id"));
        let is_call = message.may_be_a_tool_call();
        if method.is_none() && !is_call {
            return Ok(());
        }
        // One request's answer could otherwise pass for the outcome of another.
        if id.as_ref().is_some_and(|id| self.calls().is_in_use(id)) {
            return self.reject(id.as_ref(), INVALID_REQUEST, "an earlier request with this id has no answer yet");
        }
        let expected = match method.as_deref().unwrap_or_default() {
            _ if is_call => self.take_call(&message, &params, id.as_ref())?,
            "notifications/cancelled" => {
                let watched = params.id("requestId").and_then(|id| self.calls().cancel(&id));
                watched.iter().for_each(|watched| self.give_up(watched));
                Expected::Anything
            }
            method if method.starts_with("tasks/") => self.take_task_request(method, &params, id.as_ref())?,
            _ => Expected::Anything,
        };
        if let Some(id) = id {
            self.calls().expect(id, expected);
        }
        Ok(())
    }

    fn take_call(&self, message: &Object, params: &Object, id: Option<&Id>) -> Result<Expected, Withheld> {
        let doubt = message.doubtful_key(&["id", "method", "params"]);
        let doubt = doubt.or_else(|| params.doubtful_key(&["name", "arguments", "requestState"]));
        let tool = params.text("name").filter(|_| message.text("method").as_deref() == Some(TOOL_CALL));
        let (Some(tool), None) = (tool, doubt) else {
            let cause = match doubt {
                Some(key) => format!("the key {} of a tool call is given twice or misspelt", quoted(key)),
                None => format!("a tool call needs the method {TOOL_CALL} and the `name` of a tool"),
            };
            return self.reject(id, INVALID_REQUEST, &cause).map(|()| Expected::Anything);
        };
        let arguments = params.json("arguments").unwrap_or("{}").to_owned();
        let call = Call { id: new_call_id(), tool, arguments, at: None };
        let (name, call_id) = (quoted(&call.tool), call.id.clone());
        let states_revision = params.stated_revision().is_some();
        let block = match self.guard.map.meaning(&call) {
            Meaning::Harmless => return Ok(Expected::Anything),
            Meaning::Informs(tool) => {
                return Ok(Expected::ToolResult(Arc::new(WatchedCall { call, tool, payment: None, states_revision })));
            }
            Meaning::Refused(cause) => Block::refused(cause),
            Meaning::Pays(_) if id.is_none() => Block::refused("it has no id, so its outcome could not be known"),
            Meaning::Pays(ask) => match self.take_payment(call, *ask, params) {
                Ok(expected) => return Ok(expected),
                Err(block) => block,
            },
        };
        if self.guard.is_shadow {
            warn(format_args!("shadow mode passes on a call of {name} that is not recorded: {}", block.cause));
            return Ok(Expected::Anything);
        }
        notice(format_args!("blocked a call of {name}: {}", block.cause));
        let mut result = block.result(params);
        if params.json("task").is_some() && !states_revision {
            let task = replies::failed_task(&call_id, &result);
            self.calls().blocked_tasks.insert(call_id, (task.clone(), result.clone()));
            result["task"] = task;
        }
        Err(Withheld(id.map(|id| replies::result(id, &result))))
    }

    fn take_payment(&self, call: Call, ask: Ask, params: &Object) -> Result<Expected, Block> {
        let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        let mut calls = self.calls();
        if calls.is_closed {
            return Err(Block::unjudged("the proxy is stopping"));
        }
        let watched = match calls.resume(&call, &ask, params.text("requestState").as_deref()) {
            Some(watched) => watched,
            None => {
                drop(calls);
                let payout = self.guard.ask(&ask, &call)?;
                calls = self.calls();
                Arc::new(WatchedCall {
                    call,
                    tool: ask.tool,
                    payment: Some((ask, payout)),
                    states_revision: params.stated_revision().is_some(),
                })
            }
        };
        calls.start_clock(&watched, self.timeout);
        Ok(Expected::ToolResult(watched))
    }

    fn take_task_request(&self, method: &str, params: &Object, id: Option<&Id>) -> Result<Expected, Withheld> {
        let name = params.text("taskId").unwrap_or_default();
        if let Some((task, result)) = self.calls().blocked_tasks.get(&name) {
            let answer = if method == "tasks/result" { result } else { task };
            return Err(Withheld(id.map(|id| replies::result(id, answer))));
        }
        let Some(watched) = self.calls().task(&name) else { return Ok(Expected::Anything) };
        Ok(match method {
            "tasks/result" => Expected::TaskResult(watched),
            "tasks/get" => Expected::TaskStatus(watched),
            "tasks/cancel" => {
                self.give_up(&watched);
                Expected::Anything
            }
            _ => Expected::Anything,
        })
    }

    /// Shadow mode passes even this on.
    fn reject(&self, id: Option<&Id>, code: i64, cause: &str) -> Result<(), Withheld> {
        warn(cause);
        if self.guard.is_shadow { Ok(()) } else { Err(Withheld(Some(replies::error(id, code, cause)))) }
    }
}

/// A request's id is new on each retry, and comes round again with each client, so it names nothing at the gate.
fn new_call_id() -> String {
    let random = || getrandom::u64().unwrap_or_else(|_| fastrand::u64(..));
    format!("mcp-{:016x}{:08x}", random(), random() as u32)
}
