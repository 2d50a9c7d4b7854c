//! Makes runs of spans. One call can show in a model's output, in a tool's span and in the history of each later
//! request, and must count once.

pub(super) mod export;
mod ledger;

use foldhash::{HashMap, HashSet};

use super::chat::{self, Step};
use super::node::Node;
use super::{Act, Event, Reply, Status};
use crate::model::text::quoted;
use export::Span;
use ledger::{Ledger, Listing};

const INPUT: &str = "gen_ai.input.messages";
const OUTPUT: &str = "gen_ai.output.messages";
const AI_SDK_CALLS: &str = "ai.response.toolCalls";
const TOOL_NAME: [&str; 2] = ["gen_ai.tool.name", "ai.toolCall.name"];

/// A line, and what is wrong there.
pub(super) type Fault = (usize, String);

/// Each conversation, or else each trace, with its id. One with no message and no call is not an agent's.
pub(super) fn runs(spans: &[Span]) -> Result<Vec<(String, Vec<Event>)>, Fault> {
    let mut conversations = HashMap::default();
    for span in spans {
        let conversation = span.word(&["gen_ai.conversation.id"]);
        if !conversation.is_empty() {
            conversations.entry(&span.trace).or_insert(conversation);
        }
    }
    let (mut groups, mut places) = (Vec::<(&String, Vec<&Span>)>::new(), HashMap::default());
    let mut seen = HashSet::default();
    // An exporter that retries sends a span again.
    for span in spans
        .iter()
        .filter(|span| span.id.is_empty() || seen.insert((&span.trace, &span.id, span.start, &span.attributes)))
    {
        let name = conversations.get(&span.trace).unwrap_or(&span.trace);
        let place = *places.entry(name).or_insert(groups.len());
        if place == groups.len() {
            groups.push((name, Vec::new()));
        }
        groups[place].1.push(span);
    }
    let mut runs = Vec::new();
    for (name, spans) in groups {
        runs.push((name.clone(), events(&spans)?));
    }
    runs.retain(|(_, events)| !events.is_empty());
    Ok(runs)
}

fn events(spans: &[&Span]) -> Result<Vec<Event>, Fault> {
    let parents: HashSet<_> = spans.iter().map(|span| span.parent.as_str()).filter(|id| !id.is_empty()).collect();
    let is_timed = spans.iter().any(|span| span.start.is_some());
    // A span's input is known at its start, and its output at its end.
    let mut edges: Vec<_> =
        spans.iter().flat_map(|span| [(span.start, false, *span), (span.end.or(span.start), true, *span)]).collect();
    edges.sort_by_key(|(time, ..)| *time);
    let mut ledger = Ledger::default();
    for (_, is_end, span) in edges {
        let has_children = parents.contains(span.id.as_str());
        let read = if is_end { finish(span, has_children, &mut ledger) } else { begin(span, is_timed, &mut ledger) };
        read.map_err(|cause| (span.line, format!("span {}: {cause}", quoted(&span.name))))?;
    }
    Ok(ledger.events())
}

fn begin(span: &Span, is_timed: bool, ledger: &mut Ledger) -> Result<(), String> {
    let (tool, history) = (tool_name(span)?, acts(span, INPUT)?);
    if is_timed && span.start.is_none() && (tool.is_some() || span.attribute(&[INPUT, OUTPUT]).is_some()) {
        return Err("it has no start time, so its place among the others is unknown".to_owned());
    }
    let Some(tool) = tool else {
        refuse_other_conventions(span)?;
        ledger.list(history, Listing::History, span.start, span.line);
        return Ok(());
    };
    let arguments = span.attribute(&["gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input"]);
    let body = span.attribute(&["gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output"]);
    let mut reply = body.map_or_else(|| Reply::new("null", Status::Ok), |body| Reply::read(&body));
    reply.fail_if(span.failed);
    let error = span.word(&["error.type"]).to_lowercase();
    let never_ended = span.start.is_some() && span.end.is_none();
    reply.interrupt_if(never_ended || ["timeout", "cancel", "abort"].iter().any(|word| error.contains(word)));
    let id = span.word(&["gen_ai.tool.call.id", "ai.toolCall.id"]);
    ledger.execute(span, &id, &tool, arguments.as_ref().map(chat::arguments), reply);
    Ok(())
}

fn finish(span: &Span, has_children: bool, ledger: &mut Ledger) -> Result<(), String> {
    let is_agent = span.word(&["gen_ai.operation.name"]).starts_with("invoke_");
    let listing = if has_children || is_agent { Listing::Summary } else { Listing::Output };
    let mut output = acts(span, OUTPUT)?;
    if output.is_empty() {
        output = acts(span, AI_SDK_CALLS)?;
    }
    ledger.list(output, listing, span.end.or(span.start), span.line);
    Ok(())
}

fn tool_name(span: &Span) -> Result<Option<String>, String> {
    let (name, operation) = (span.word(&TOOL_NAME), span.word(&["gen_ai.operation.name"]));
    let in_title = span.name.strip_prefix("execute_tool ").or(span.name.strip_prefix("tools/call "));
    let is_tool =
        operation == "execute_tool" || ["execute_tool", "tools/call", "ai.toolCall"].contains(&span.name.as_str());
    match in_title {
        _ if !name.is_empty() => Ok(Some(name)),
        Some(name) => Ok(Some(name.to_owned())),
        None if is_tool => Err("it runs a tool, but has no `gen_ai.tool.name`".to_owned()),
        None => Ok(None),
    }
}

fn refuse_other_conventions(span: &Span) -> Result<(), String> {
    let has_messages = span.attribute(&[OUTPUT]).is_some();
    for (key, value) in &span.attributes {
        let marks_tool = key.ends_with("span.kind") && value.eq_ignore_ascii_case("\"tool\"");
        let lists_calls = key.contains(".tool_calls.")
            || key.contains(".function_call.")
            || (["gen_ai.completion", "gen_ai.prompt"].contains(&key.as_str()) && value.contains("tool_calls"));
        if marks_tool || key.starts_with("gen_ai.tool.call.") || (lists_calls && !has_messages) {
            return Err(format!("the attribute {} may mark a call, in a form that is unknown", quoted(key)));
        }
    }
    Ok(())
}

/// The attribute is an array, or a string of one.
fn acts(span: &Span, key: &str) -> Result<Vec<Act>, String> {
    let Some(value) = span.attribute(&[key]) else { return Ok(Vec::new()) };
    let within = |cause: String| format!("in `{key}`: {cause}");
    let list =
        Node::parse(value.as_str().unwrap_or(value.raw)).map_err(|error| within(format!("not valid JSON: {error}")))?;
    let mut acts = Vec::new();
    for entry in list.as_list().ok_or_else(|| within("it must be an array".to_owned()))? {
        if key == AI_SDK_CALLS {
            let (tool, given) = (entry.text(&["toolName"]).map_err(within)?, entry.any(&["input", "args"]));
            acts.push(Act::call(entry["toolCallId"].word(), tool, chat::arguments(given)));
            continue;
        }
        for step in chat::steps(entry).map_err(within)? {
            let Step::Act(act) = step else { return Err(within("approvals are not read from spans".to_owned())) };
            acts.push(act);
        }
    }
    Ok(acts)
}
