//! Traces as the Responses API, the Agents SDK, the AI SDK and OpenTelemetry's messages record them.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::{Run, Scratch, project};

fn recorded(name: &str) -> String {
    std::fs::read_to_string(project(&format!("tests/audit/traces/{name}.json"))).unwrap()
}

pub fn audit(trace: impl ToString, contract: impl ToString, flags: &[&str]) -> Run {
    let scratch = Scratch::new();
    scratch.write("trace.json", trace.to_string()).write("contract.json", contract.to_string());
    scratch.run(&[&["audit", "trace.json", "--contract", "contract.json"], flags].concat())
}

/// A good result of `order.check` must come before any `refund.execute`.
pub fn checked_first(trace: impl ToString) -> Run {
    audit(trace, recorded("contract"), &["--contract-only"])
}

pub fn refund_of(amount: &str) -> Value {
    json!({"orderId": "A", "amount": usd(amount)})
}

fn refund() -> Value {
    json!({"type": "function_call", "call_id": "r", "name": "refund_execute", "arguments": refund_of("5.00").to_string()})
}

fn says(role: &str, field: &str, part: Value) -> Value {
    json!({"role": role, field: [part]})
}

/// A check with this reply, in each format.
fn checks(reply: &Value) -> Vec<Vec<Value>> {
    let text = reply.as_str().map_or_else(|| reply.to_string(), str::to_owned);
    let call = json!({"type": "function_call", "call_id": "c", "name": "order_check", "arguments": "{}"});
    let output = |output| vec![call.clone(), json!({"type": "function_call_output", "call_id": "c", "output": output})];
    let model = |key: &str, body| {
        let result = json!({"type": "tool-result", "toolCallId": "c", "toolName": "order_check", key: body});
        let call = json!({"type": "tool-call", "toolCallId": "c", "toolName": "order_check", "input": {}});
        vec![says("assistant", "content", call), says("tool", "content", result)]
    };
    let ui = |part| vec![says("assistant", "parts", part)];
    let old = json!({"state": "result", "toolCallId": "c", "toolName": "order_check", "args": {}, "result": reply});
    vec![
        output(json!(text)),
        output(json!([{"type": "input_text", "text": text}])),
        output(json!(json!({"type": "text", "text": text}).to_string())),
        output(json!({"content": [{"type": "text", "text": text}]})),
        vec![
            json!({"type": "function_call", "callId": "c", "name": "order_check", "arguments": "{}"}),
            json!({"type": "function_call_result", "callId": "c", "status": "completed", "output": {"type": "text", "text": text}}),
        ],
        vec![
            json!({"type": "mcp_call", "id": "c", "name": "order_check", "arguments": "{}", "output": text, "error": null}),
        ],
        vec![json!({"type": "hosted_tool_call", "id": "c", "name": "mcp_call", "output": text,
            "providerData": {"type": "mcp_call", "name": "order_check", "arguments": "{}"}})],
        model("output", json!({"type": "json", "value": reply})),
        model("result", reply.clone()),
        ui(
            json!({"type": "tool-order_check", "toolCallId": "c", "state": "output-available", "input": {}, "output": reply}),
        ),
        ui(json!({"type": "tool-invocation", "toolInvocation": old})),
        vec![json!({"role": "assistant", "content": "", "toolInvocations": [old]})],
        vec![
            says("assistant", "parts", json!({"type": "tool_call", "name": "order_check"})),
            says("tool", "parts", json!({"type": "tool_call_response", "response": reply})),
        ],
    ]
}

#[test]
fn the_recorded_traces_get_their_verdicts() {
    for name in ["agents-error", "agents-rejected", "mcp-iserror", "ai-sdk-ui", "item-mcp_call", "otel-messages"] {
        checked_first(recorded(name)).exits(1);
    }
    for name in ["item-web_search_call", "item-mcp_approval_response", "response-object"] {
        checked_first(recorded(name)).exits(0);
    }
}

#[test]
fn a_reply_is_judged_alike_in_every_format() {
    for (reply, code) in [
        (json!({"total": 5, "error": null}), 0),
        (json!("No errors were found."), 0),
        (json!("An error occurred while running the tool. Please try again."), 1),
        (json!("Tool 'order_check' timed out after 5 seconds."), 1),
        (json!({"content": [{"type": "text", "text": "no such order"}], "isError": true}), 1),
        (json!({"success": false}), 1),
    ] {
        for mut trace in checks(&reply) {
            trace.push(refund());
            checked_first(json!(trace)).exits(code);
        }
    }
}

#[test]
fn each_formats_own_mark_of_failure_counts() {
    let ui = |state, early| {
        let part = json!({"type": "dynamic-tool", "toolName": "order_check", "toolCallId": "c", "state": state, "preliminary": early});
        says("assistant", "parts", part)
    };
    let model = |kind| {
        let output = json!({"type": kind, "value": "no"});
        says(
            "tool",
            "content",
            json!({"type": "tool-result", "toolCallId": "c", "toolName": "order_check", "output": output}),
        )
    };
    let mcp = |key: &str, value| json!({"type": "mcp_call", "id": "c", "name": "order_check", key: value});
    for good in [ui("output-available", false), model("text"), mcp("status", "completed")] {
        checked_first(json!([good, refund()])).exits(0);
    }
    for failed in [
        ui("output-error", false),
        ui("output-denied", false),
        ui("input-available", false),
        ui("output-available", true),
        model("error-text"),
        model("error-json"),
        model("execution-denied"),
        mcp("error", "down"),
        mcp("status", "failed"),
        mcp("status", "incomplete"),
    ] {
        checked_first(json!([failed, refund()])).exits(1);
    }
}

fn approvals(approved: bool, asked: &str) -> [Value; 3] {
    let (paid, done, tool) = (refund_of("5.00"), json!({"refundId": "RF-2"}), "refund_execute");
    [
        json!([{"type": "mcp_approval_request", "id": "q", "name": tool, "arguments": refund_of(asked).to_string()},
            {"type": "mcp_approval_response", "approval_request_id": "q", "approve": approved},
            {"type": "mcp_call", "id": "c", "name": tool, "arguments": paid.to_string(), "output": done.to_string()}]),
        json!([{"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": tool, "input": paid},
                {"type": "tool-approval-request", "approvalId": "q", "toolCallId": "c"}]},
            {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "q", "approved": approved},
                {"type": "tool-result", "toolCallId": "c", "output": {"type": "json", "value": done}}]}]),
        json!([{"role": "assistant", "parts": [{"type": "tool-refund_execute", "toolCallId": "c", "input": paid,
            "state": "output-available", "output": done, "approval": {"id": "q", "approved": approved}}]}]),
    ]
}

pub fn approved_first(scope: &str) -> Value {
    contract_of(json!([{"kind": "event_order",
        "earlier": {"eventType": "human_approval", "scope": scope, "decision": "approved"},
        "later": {"eventType": "tool_call", "toolName": "refund.execute"}}]))
}

#[test]
fn an_answer_to_a_request_is_a_human_approval_of_that_call() {
    for trace in approvals(true, "5.00") {
        for (scope, code) in [("refund:A", 0), ("refund.execute", 0), ("refund:B", 1)] {
            audit(&trace, approved_first(scope), &[]).exits(code);
        }
    }
    for trace in approvals(false, "5.00") {
        audit(trace, approved_first("refund:A"), &[]).exits(1).says("approval_rejected");
    }
    audit(&approvals(true, "1.00")[0], approved_first("refund:A"), &[]).exits(1).says("approval_amount_mismatch");
}

#[test]
fn a_refund_that_may_have_been_paid_needs_review() {
    let [mut trace, ..] = approvals(true, "5.00");
    trace[2]["output"] = json!("Tool 'refund_execute' timed out after 5 seconds.");
    audit(&trace, approved_first("refund:A"), &[]).exits(3).says("refund_unconfirmed");
    trace.as_array_mut().unwrap().pop();
    audit(&trace, approved_first("refund:A"), &[]).exits(3).says("refund_unconfirmed");
}

#[test]
fn responses_are_one_run_only_if_they_are_chained() {
    let first = json!({"object": "response", "id": "one", "output": checks(&json!({}))[0]});
    for (previous, code) in [(json!("one"), 0), (json!(null), 1)] {
        let second = json!({"object": "response", "previous_response_id": previous, "output": [refund()]});
        checked_first(format!("{first}\n{second}")).exits(code);
    }
}

#[test]
fn what_may_be_a_call_is_refused_by_name() {
    for (entry, name) in [
        (json!({"type": "wire_call", "id": "w"}), "wire_call"),
        (json!({"type": "item_reference", "id": "w"}), "item_reference"),
        (json!({"type": "hosted_tool_call", "name": "wire"}), "wire"),
        (json!({"role": "assistant", "toolCalls": [{"name": "refund_execute"}]}), "toolCalls"),
        (says("assistant", "parts", json!({"type": "wire"})), "wire"),
        (says("assistant", "parts", json!({"type": "tool-pay", "toolCallId": "c", "state": "sent"})), "sent"),
    ] {
        checked_first(format!("{}\n{entry}", refund())).exits(2).complains("trace.json:2").complains(name);
    }
}

/// The `ai` package wrote these, with a scripted model. With findings on, a call that counted twice would fail.
#[test]
fn the_ai_sdks_own_recordings_pass() {
    audit(recorded("ai-sdk-6-spans"), recorded("contract"), &[]).exits(0);
    audit(recorded("ai-sdk-6-approval"), approved_first("refund:A"), &[]).exits(0);
}
