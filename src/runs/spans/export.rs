//! Brings spans to one shape from OTLP JSON, an OpenTelemetry SDK's own JSON, and the OpenAI Agents SDK's export.

use std::collections::BTreeMap;

use crate::model::Time;
use crate::model::json::string;
use crate::model::text::quoted;
use crate::runs::node::Node;

/// OTLP's three levels, for spans and for log records, each in both spellings.
const LEVELS: [&[&str]; 3] = [
    &["resourceSpans", "resource_spans", "resourceLogs", "resource_logs"],
    &["scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs"],
    &["spans", "logRecords", "log_records"],
];

pub(in crate::runs) struct Span {
    pub(super) trace: String,
    pub(super) id: String,
    pub(super) parent: String,
    pub(super) name: String,
    pub(super) start: Option<Time>,
    pub(super) end: Option<Time>,
    pub(super) failed: bool,
    pub(super) line: usize,
    /// Each as JSON text. Those of the span's events are among them.
    pub(super) attributes: BTreeMap<String, String>,
}

pub(in crate::runs) fn is_export(value: &Node) -> bool {
    let has_ids = !value.any(&["traceId", "trace_id", "spanId", "span_id", "context"]).is_null();
    let names_gen_ai = |holder: &Node| holder.fields().any(|(key, _)| key.starts_with("gen_ai."));
    value["role"].is_null()
        && (!value.any(LEVELS[0]).is_null()
            || value["spans"].as_list().is_some()
            || ["trace", "trace.span"].contains(&value["object"].word())
            || value["data"]
                .as_list()
                .and_then(<[_]>::first)
                .is_some_and(|first| first["object"].word().starts_with("trace"))
            || (has_ids && !value["attributes"].is_null())
            || names_gen_ai(value)
            || names_gen_ai(&value["attributes"]))
}

/// The spans in a value that [`is_export`].
pub(in crate::runs) fn records<'n, 't>(value: &'n Node<'t>) -> Result<Vec<&'n Node<'t>>, String> {
    if let Some(spans) = value.any(&["spans", "data"]).as_list() {
        return Ok(spans.iter().collect());
    }
    let mut nodes = vec![value];
    if !value.any(LEVELS[0]).is_null() {
        for keys in LEVELS {
            let mut below = Vec::new();
            for node in nodes {
                for key in keys {
                    below.extend(node.list(key)?);
                }
            }
            nodes = below;
        }
    }
    Ok(nodes)
}

impl Span {
    pub(in crate::runs) fn read(node: &Node, line: usize) -> Result<Self, String> {
        if !node.is_object() {
            return Err("a span must be a JSON object".to_owned());
        }
        let either = |keys: &[&str]| [node, &node["context"]].map(|holder| holder.any(keys).word()).concat();
        let logged = time(node, &["timeUnixNano", "time_unix_nano", "observedTimeUnixNano"])?;
        let status = node["status"].any(&["code", "status_code"]).word();
        let mut span = Self {
            trace: either(&["traceId", "trace_id"]),
            id: if logged.is_some() { String::new() } else { either(&["spanId", "span_id", "id"]) },
            parent: node.any(&["parentSpanId", "parent_span_id", "parent_id"]).word().to_owned(),
            name: node.any(&["name", "eventName", "event_name"]).word().to_owned(),
            start: time(node, &["startTimeUnixNano", "start_time_unix_nano", "start_time", "started_at"])?.or(logged),
            end: time(node, &["endTimeUnixNano", "end_time_unix_nano", "end_time", "ended_at"])?.or(logged),
            failed: status == "2" || status.to_uppercase().ends_with("ERROR") || node["error"].is_set(),
            line,
            attributes: attributes(if node["attributes"].is_null() { node } else { &node["attributes"] })?,
        };
        refuse_old_event(&span.name, node)?;
        for event in node.list("events")? {
            refuse_old_event(event["name"].word(), event)?;
            span.failed |= event["name"].word() == "exception";
            for (key, value) in attributes(&event["attributes"])? {
                span.attributes.entry(key).or_insert(value);
            }
        }
        span.failed |= !span.word(&["error.type"]).is_empty();
        if node["span_data"].is_object() {
            span.adopt(&node["span_data"])?;
        }
        Ok(span)
    }

    /// Gives an Agents SDK span the attributes that OpenTelemetry would.
    fn adopt(&mut self, data: &Node) -> Result<(), String> {
        match data.text(&["type"])? {
            "function" => {
                let name = string(data.text(&["name"])?);
                self.attributes.insert("gen_ai.tool.name".to_owned(), name);
                self.attributes.insert("gen_ai.tool.call.arguments".to_owned(), data["input"].raw.to_owned());
                self.attributes.insert("gen_ai.tool.call.result".to_owned(), data["output"].raw.to_owned());
                // A call that paused for approval leaves its input and no output.
                if data["input"].is_set() && !data["output"].is_set() && !self.failed {
                    self.end = None;
                }
            }
            "agent" | "task" | "turn" | "generation" | "response" | "handoff" | "guardrail" | "custom"
            | "mcp_tools" => {}
            "speech" | "speech_group" | "transcription" => {}
            kind => return Err(format!("a span of type {} is unknown, and may be a call", quoted(kind))),
        }
        Ok(())
    }

    /// The first of these attributes that is there.
    pub(super) fn attribute(&self, keys: &[&str]) -> Option<Node<'_>> {
        let mut nodes = keys.iter().filter_map(|key| Node::of_checked(self.attributes.get(*key)?).ok());
        nodes.find(|node| !node.is_null())
    }

    pub(super) fn word(&self, keys: &[&str]) -> String {
        self.attribute(keys).map(|node| node.word().to_owned()).unwrap_or_default()
    }
}

/// Before version 1.37 of the conventions, each message was an event.
fn refuse_old_event(name: &str, event: &Node) -> Result<(), String> {
    for old in ["gen_ai.choice", "gen_ai.assistant.message", "gen_ai.tool.message", "gen_ai.content.completion"] {
        let is_named = name == old || attributes(&event["attributes"])?.get("event.name") == Some(&string(old));
        if is_named && (old == "gen_ai.tool.message" || event.raw.contains("tool_calls")) {
            return Err(format!(
                "the event {} is not read, and may hold a call; record `gen_ai.input.messages`",
                quoted(old)
            ));
        }
    }
    Ok(())
}

fn time(node: &Node, keys: &[&str]) -> Result<Option<Time>, String> {
    let value = node.any(keys);
    if value.is_null() || value.word() == "0" {
        return Ok(None);
    }
    let stamp = || Time::from_timestamp(value.word().parse().ok()?).ok();
    let time = value.word().parse().ok().map(Time).or_else(stamp);
    time.map(Some).ok_or_else(|| format!("{} is not a time in nanoseconds, or in RFC 3339", quoted(value.raw)))
}

/// From an object, or from OTLP's list of keys and typed values.
fn attributes(holder: &Node) -> Result<BTreeMap<String, String>, String> {
    let Some(pairs) = holder.as_list() else {
        return Ok(holder.fields().map(|(key, value)| (key.to_owned(), value.raw.to_owned())).collect());
    };
    let mut attributes = BTreeMap::new();
    for pair in pairs {
        let key = pair.text(&["key"])?;
        if attributes.insert(key.to_owned(), plain(&pair["value"])?).is_some() {
            return Err(format!("the attribute {} is given twice", quoted(key)));
        }
    }
    Ok(attributes)
}

/// OTLP's typed value as plain JSON text.
fn plain(typed: &Node) -> Result<String, String> {
    let Some((kind, value)) = typed.fields().next() else {
        return Ok(if typed.is_object() { "null" } else { typed.raw }.into());
    };
    Ok(match kind {
        "intValue" | "int_value" => {
            value.word().parse::<i64>().map_or_else(|_| value.raw.to_owned(), |n| n.to_string())
        }
        "arrayValue" | "array_value" => {
            format!("[{}]", value.list("values")?.iter().map(plain).collect::<Result<Vec<_>, _>>()?.join(","))
        }
        "kvlistValue" | "kvlist_value" => {
            let fields =
                attributes(&value["values"])?.into_iter().map(|(key, json)| format!("{}:{json}", string(&key)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
        _ => value.raw.to_owned(),
    })
}
