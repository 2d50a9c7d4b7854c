//! Traces that are spans.

use serde_json::{Value, json};

use crate::frameworks::{approved_first, audit, checked_first, refund_of};

fn span(start: u64, end: u64, attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| json!({"key": key, "value": {"stringValue": value.as_str().map_or_else(|| value.to_string(), str::to_owned)}});
    json!({"traceId": "t", "spanId": format!("s{start}"), "name": "step", "startTimeUnixNano": start.to_string(),
        "endTimeUnixNano": end.to_string(), "attributes": attributes.as_object().unwrap().iter().map(pair).collect::<Value>()})
}

fn tool(name: &str, start: u64, end: u64) -> Value {
    span(start, end, json!({"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": refund_of("5.00")}))
}

fn otlp(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

fn with(mut span: Value, key: &str, value: Value) -> Value {
    span[key] = value;
    span
}

#[test]
fn a_check_must_end_well_in_the_same_trace_before_the_refund_starts() {
    let check = tool("order_check", 1, 2);
    for (check, code) in [
        (check.clone(), 0),
        (tool("order_check", 1, 6), 1),
        (with(check.clone(), "status", json!({"code": 2})), 1),
        (with(check.clone(), "events", json!([{"name": "exception"}])), 1),
        (with(check, "traceId", json!("other")), 1),
        (span(1, 2, json!({"gen_ai.tool.name": "order_check", "error.type": "ValueError"})), 1),
        (span(1, 2, json!({"ai.toolCall.name": "order_check", "ai.toolCall.result": {"isError": true}})), 1),
    ] {
        checked_first(format!("{}\n{}", otlp(&[tool("refund_execute", 5, 7)]), otlp(&[check]))).exits(code);
    }
}

#[test]
fn a_call_that_several_spans_show_counts_once_and_a_repeat_counts_again() {
    for id in [json!("c"), json!(null)] {
        let call = json!({"type": "tool_call", "id": id, "name": "refund_execute", "arguments": refund_of("5.00")});
        let call = json!({"role": "assistant", "parts": [call]});
        let reply = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": "{}"}]});
        let mut spans = vec![
            span(1, 20, json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": [call, reply]})),
            span(2, 3, json!({"gen_ai.output.messages": [call]})),
            tool("refund_execute", 4, 7),
            with(tool("refund_execute", 5, 6), "parentSpanId", json!("s4")),
            span(8, 9, json!({"gen_ai.input.messages": [call, reply]})),
        ];
        let findings = |spans: &[Value]| {
            let report = audit(otlp(spans), approved_first("refund:A"), &["--format", "json"]).json_lines().remove(0);
            report["findings"].to_string()
        };
        let once = findings(&spans);
        assert!(once.contains("approval_missing") && !once.contains("second_refund"), "{once}");
        assert!(!once.contains("refund_un"), "{once}");
        spans.push(tool("refund_execute", 10, 11));
        assert!(findings(&spans).contains("second_refund"));
    }
}

#[test]
fn the_agents_sdks_spans_are_read() {
    let function = |name, second: u8, output| {
        json!({"object": "trace.span", "id": name, "trace_id": "t", "error": null,
            "started_at": format!("2026-03-02T10:00:0{second}+00:00"), "ended_at": format!("2026-03-02T10:00:0{second}.5Z"),
            "span_data": {"type": "function", "name": name, "input": "{}", "output": output}})
    };
    let (refund, check) = (function("refund_execute", 2, json!("ok")), function("order_check", 1, json!("ok")));
    checked_first(json!({"data": [{"object": "trace", "id": "t"}, refund, check]})).exits(0);
    checked_first(json!([refund, with(check, "error", json!({"message": "down"}))])).exits(1);
    checked_first(json!([refund, function("order_check", 1, json!(null))])).exits(1);
}

#[test]
fn a_span_that_may_hide_a_call_is_refused() {
    for (attributes, message) in [
        (json!({"gen_ai.operation.name": "execute_tool"}), "has no `gen_ai.tool.name`"),
        (json!({"openinference.span.kind": "TOOL"}), "openinference.span.kind"),
        (json!({"gen_ai.completion.0.tool_calls.0.name": "pay"}), "gen_ai.completion.0"),
        (json!({"gen_ai.output.messages": "[{\"role\": \"assi"}), "not valid JSON"),
    ] {
        checked_first(otlp(&[tool("order_check", 1, 2), span(3, 4, attributes)])).exits(2).complains(message);
    }
}
