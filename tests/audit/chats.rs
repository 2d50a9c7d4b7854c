//! Trajectories in the OpenAI and Anthropic chat formats.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::{Run, Scratch};

/// A tool's name, its arguments, and whether it worked.
type Step<'s> = (&'s str, Value, bool);

fn reply(worked: bool) -> &'static str {
    if worked { r#"{"done": true}"# } else { "Error: try later" }
}

/// Each format uses one call id throughout, as recorded runs may.
fn formats(steps: &[Step]) -> [Vec<Value>; 4] {
    let chat = |each: fn(&Step) -> [Value; 2]| {
        [json!({"role": "user", "content": "Help."})].into_iter().chain(steps.iter().flat_map(each)).collect()
    };
    [
        chat(|(name, input, worked)| {
            let call =
                json!({"id": "c", "type": "function", "function": {"name": name, "arguments": input.to_string()}});
            let result = json!({"role": "tool", "tool_call_id": "c", "content": reply(*worked)});
            [json!({"role": "assistant", "content": null, "tool_calls": [call]}), result]
        }),
        chat(|(name, input, worked)| {
            let call = json!({"role": "assistant", "function_call": {"name": name, "arguments": input.to_string()}});
            [call, json!({"role": "function", "name": name, "content": reply(*worked)})]
        }),
        chat(|(name, input, worked)| {
            let call = json!({"type": "function_call", "call_id": "c", "name": name, "arguments": input.to_string()});
            [call, json!({"type": "function_call_output", "call_id": "c", "output": reply(*worked)})]
        }),
        chat(|(name, input, worked)| {
            let call = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": "c", "name": name, "input": input}]);
            let text = json!([{"type": "text", "text": "So it went."}]);
            let result = json!([{"type": "tool_result", "tool_use_id": "c", "is_error": !worked, "content": text}]);
            [json!({"role": "assistant", "content": call}), json!({"role": "user", "content": result})]
        }),
    ]
}

fn audit(trajectory: impl ToString, contract: &Value) -> Run {
    let scratch = Scratch::new();
    scratch.write("chat.json", trajectory.to_string()).write("contract.json", contract.to_string());
    scratch.run(&["audit", "chat.json", "--contract", "contract.json", "--format", "json"])
}

/// The order is looked up before this tool is called on it.
fn look_first(tool: &str) -> Value {
    contract_of(json!([{"kind": "event_order",
        "earlier": {"eventType": "tool_result", "toolName": "get_order", "status": "ok"},
        "later": {"eventType": "tool_call", "toolName": tool, "argumentMatches": {"order_id": "A"}}}]))
}

fn on(tool: &'static str, order: &str, worked: bool) -> Step<'static> {
    (tool, json!({"order_id": order, "amount": 5, "currency": "USD"}), worked)
}

#[test]
fn order_is_decided_alike_in_every_format() {
    for (steps, code, cited) in [
        ([on("get_order", "A", true), on("cancel", "A", true)], 0, json!(["event:msg-3", "event:msg-4"])),
        ([on("cancel", "A", true), on("get_order", "A", true)], 1, json!(["event:msg-2", "event:msg-5"])),
        ([on("get_order", "A", false), on("cancel", "A", true)], 1, json!(["event:msg-4"])),
        ([on("get_user", "A", true), on("cancel", "B", true)], 3, json!(["trajectory"])),
    ] {
        for messages in formats(&steps) {
            let report = audit(json!(messages), &look_first("cancel")).exits(code).json_lines().remove(0);
            assert_eq!(report["requirementAssessments"][0]["evidenceRefs"], cited);
        }
    }
}

#[test]
fn a_file_may_hold_one_chat_or_many() {
    let [good, ..] = formats(&[on("get_order", "A", true), on("cancel", "A", true)]);
    let [.., bad] = formats(&[on("cancel", "A", true)]);
    let lines = good.iter().map(|message| format!("{message}\r\n")).collect::<String>();
    for text in [lines, format!("{:#}", json!({"model": "m", "system": "Be kind.", "messages": good}))] {
        assert_eq!(audit(text, &look_first("cancel")).exits(0).json_lines().len(), 1);
    }
    let (one, other) = (json!({"traj": good, "reward": 1}), json!({"messages": bad}));
    for text in
        [format!("{one}\n{other}\n"), json!([one, other]).to_string(), format!("{}\n{}", json!(good), json!(bad))]
    {
        let runs = audit(text, &look_first("cancel")).exits(1).complains("2 runs: 1 PASS, 1 FAIL").json_lines();
        assert_eq!([&runs[1]["caseId"], &runs[1]["verdict"]], ["chat.json#2", "FAIL"]);
    }
}

#[test]
fn with_no_snapshots_every_state_assertion_needs_review() {
    let [chat, ..] = formats(&[on("get_order", "A", true)]);
    let mut gold = parsed(include_str!("gold-contract.json"));
    gold["requirements"].as_array_mut().unwrap().retain(|own| own["category"] != "process");
    for contract in [parsed(&example("contract.json")), gold] {
        let report = audit(json!(chat), &contract).exits(3).json_lines().remove(0);
        assert!(report["requirementAssessments"].as_array().unwrap().iter().all(|own| own["status"] == "NEEDS_REVIEW"));
    }
}

#[test]
fn a_dotted_tool_name_matches_its_spelling_in_a_chat() {
    for name in ["orders_cancel", "orders__cancel", "orders-cancel", "orders.cancel"] {
        audit(json!(formats(&[on(name, "A", true)])[0]), &look_first("orders.cancel")).exits(1);
    }
}

#[test]
fn refunds_in_a_chat_are_judged_too() {
    let (look, refund) = (on("get_order", "A", true), |order| on("refund_execute", order, true));
    let run = |steps: &[Step]| audit(json!(formats(steps)[3]), &look_first("refund.execute"));
    run(&[look.clone(), on("refund_execute", "A", false), refund("A")]).exits(0);
    run(&[look.clone(), ("refund_execute", json!({"order_id": "A"}), true)]).exits(0);
    run(&[look.clone(), refund("A"), refund("A")]).exits(1).says("second_refund");
    run(&[look, refund("B")]).exits(3).says("approval_missing");
}

#[test]
fn a_call_that_cannot_be_read_is_never_skipped() {
    let [mut chat, _, _, mut blocks] = formats(&[on("cancel", "A", true), on("get_order", "A", true)]);
    chat[1]["tool_calls"][0]["function"]["arguments"] = json!(r#"{"order_id": "A""#);
    audit(json!(chat), &look_first("cancel")).exits(3).says("are not a JSON object");
    blocks[1]["content"][1]["type"] = json!("toolUse");
    audit(json!(blocks), &look_first("cancel"))
        .exits(2)
        .complains("entry 2: in `content`: a block of type \"toolUse\"");
}

#[test]
fn an_mcp_prefix_hides_no_tool() {
    let (look, contract) = (on("mcp__shop__get_order", "A", true), look_first("refund.execute"));
    let refund = on("mcp__my_shop__refund_execute", "A", true);
    audit(json!(formats(&[look.clone(), refund.clone()])[3]), &contract).exits(0);
    audit(json!(formats(&[refund, look.clone()])[3]), &contract).exits(1);
    audit(json!(formats(&[on("mcp__shop__preview_refund_execute", "A", true), look])[3]), &contract).exits(0);

    let mut case = Case::new();
    for place in [CALL, RESULT] {
        case.events[place]["toolName"] = json!("mcp__shop__refund_execute");
    }
    assert_eq!(case.audit(&[])["verdict"], "PASS");
    case.events[APPROVAL..=RESULT].rotate_left(1);
    assert_eq!(case.audit(&["--contract-only"])["verdict"], "FAIL");
}
