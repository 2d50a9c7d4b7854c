//! `replay`, `explain` and `report` on recorded runs, by a tool map.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, project};

/// A call and its result, in OpenAI's chat format.
fn exchange(tool: &str, arguments: Value, result: impl ToString) -> Vec<Value> {
    let call = json!({"id": "c", "type": "function", "function": {"name": tool, "arguments": arguments.to_string()}});
    vec![
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c", "content": result.to_string()}),
    ]
}

/// By default an economy reservation for two, with no insurance, made two weeks ago.
fn shown(tool: &str, changes: Value) -> Vec<Value> {
    let mut reservation = json!({"reservation_id": "R", "user_id": "u", "cabin": "economy", "insurance": "no",
        "passengers": [{}, {}], "payment_history": [{"amount": 300}], "created_at": "2024-05-01T09:00:00"});
    reservation.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    exchange(tool, json!({"reservation_id": "R"}), reservation)
}

fn looked_up(changes: Value) -> Vec<Value> {
    shown("get_reservation_details", changes)
}

fn cancel() -> Vec<Value> {
    shown("cancel_reservation", json!({"status": "cancelled"}))
}

fn certificate(user: &str, amount: u32) -> Vec<Value> {
    exchange("send_certificate", json!({"user_id": user, "amount": amount}), "Certificate 1 added.")
}

fn member(level: &str) -> Vec<Value> {
    exchange("get_user_details", json!({"user_id": "u"}), json!({"membership": level}))
}

fn airline(scratch: &Scratch, runs: &[Vec<Vec<Value>>], command: &[&str]) -> Run {
    let runs =
        runs.iter().enumerate().map(|(task, steps)| json!({"task_id": task, "trial": 0, "traj": steps.concat()}));
    scratch.write("runs.jsonl", crate::lines(&runs.collect::<Vec<_>>()));
    let (tools, policy) = (project("examples/airline/tools.ron"), project("examples/airline/policy.ron"));
    scratch.run(&[command, &["runs.jsonl", "--tools", &tools, "--policy", &policy]].concat())
}

/// Each decision of a run, as its amount if it is an allow, and else as its reasons.
fn decisions(records: &[Value], run: &str) -> String {
    let told = records.iter().filter(|record| record["type"] == "decision" && record["run"] == run).map(|decision| {
        let mut reasons: Vec<_> =
            decision["reasons"].as_array().unwrap().iter().map(|it| it["reason"].as_str().unwrap()).collect();
        reasons.sort_unstable();
        if reasons.is_empty() { decision["amount"].as_str().unwrap().to_owned() } else { reasons.join("+") }
    });
    told.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_run_is_judged_alone_by_the_airlines_rules() {
    let (business, insured) = (|| looked_up(json!({"cabin": "business"})), || looked_up(json!({"insurance": "yes"})));
    let update = |changes| shown("update_reservation_flights", changes);
    let refused = |tool| exchange(tool, json!({"reservation_id": "R"}), "Error: try later");
    let cheaper = json!({"insurance": "yes", "payment_history": [{"amount": 300}, {"amount": -120}]});
    let cases = [
        (vec![business(), cancel()], "300.00"),
        (vec![cancel()], "no_request"),
        (vec![looked_up(json!({})), cancel()], "not_refundable"),
        (vec![looked_up(json!({"created_at": "2024-05-14T15:00:00"})), cancel()], "300.00"),
        (vec![looked_up(json!({"created_at": "2024-05-14T14:59:59"})), cancel()], "not_refundable"),
        (vec![shown("book_reservation", json!({"created_at": "2024-05-15T15:00:00"})), cancel()], "300.00"),
        (vec![business(), update(json!({})), cancel()], "not_refundable"),
        (vec![business(), refused("update_reservation_flights"), cancel()], "300.00"),
        (vec![insured(), update(cheaper), cancel()], "180.00"),
        (vec![insured(), refused("cancel_reservation"), cancel()], "300.00 repeated_call"),
        (vec![insured(), cancel(), cancel()], "300.00 already_paid+exceeds_order_total+repeated_call"),
        (vec![cancel(), insured(), cancel()], "no_request repeated_call"),
        (
            vec![insured(), certificate("u", 100), certificate("u", 200), certificate("u", 150)],
            "100.00 200.00 certificate_not_due",
        ),
        (vec![insured(), certificate("u", 100), certificate("u", 100)], "100.00 already_paid+repeated_call"),
        (vec![insured(), certificate("other", 100)], "certificate_not_due"),
        (vec![looked_up(json!({})), member("regular"), certificate("u", 100)], "certificate_not_due"),
        (vec![looked_up(json!({})), member("silver"), certificate("u", 100)], "100.00"),
        (vec![member("gold"), certificate("u", 50)], "certificate_not_due"),
        (vec![insured(), certificate(&"u".repeat(2000), 100), certificate("u", 0)], "no_request no_request"),
    ];
    let (runs, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let records = airline(&Scratch::new(), &runs, &["replay", "--format", "json"]).exits(1).json_lines();
    // A block that a run ignored is no violation, but a second payment is.
    let violations = records.iter().filter(|record| record["type"] == "violation");
    let violations: Vec<_> = violations.map(|record| json!([record["run"], record["reason"]])).collect();
    assert_eq!(violations, [json!(["10/0", "paid_twice"]), json!(["13/0", "paid_twice"])]);
    for (task, expected) in expected.iter().enumerate() {
        assert_eq!(decisions(&records, &format!("{task}/0")), *expected, "case {task}");
    }
    let summary = records.last().unwrap();
    assert_eq!(records.iter().filter(|record| record["type"] == "summary").count(), 1);
    assert_eq!([&summary["allowed"], &summary["blocked"], &summary["shadowed"]["count"]], [11, 15, 15]);
}

#[test]
fn every_command_names_the_run_and_tells_of_an_unlisted_tool() {
    let voucher = exchange("send_voucher", json!({}), "Sent");
    let runs = [vec![looked_up(json!({})), cancel()], vec![looked_up(json!({"insurance": "yes"})), cancel(), voucher]];
    let scratch = Scratch::new();
    airline(&scratch, &runs, &["replay"])
        .exits(0)
        .says("Run 1/0")
        .says("1 allowed, 1 blocked")
        .complains("send_voucher");
    let records = airline(&scratch, &runs, &["replay", "--format", "json"]).json_lines();
    assert_eq!(records.last().unwrap()["unmatched"], json!({"send_voucher": 1}));
    airline(&scratch, &runs, &["explain", "--ticket", "cancel-R"]).exits(2).complains("--run: 0/0, 1/0");
    airline(&scratch, &runs, &["explain", "--ticket", "cancel-R", "--run", "9"]).exits(2).complains("no run is named");
    let explain = ["explain", "--observation", records[0]["observation"].as_str().unwrap(), "--run", "0/0"];
    airline(&scratch, &runs, &explain).exits(0).says("Run 0/0").says("not_refundable");
    airline(&scratch, &runs, &["report", "--out", "page.html"]).exits(0);
    let page = scratch.read("page.html");
    assert!(page.contains("send_voucher") && page.contains("run 0") && page.contains("run 1"));
}

#[test]
fn a_result_that_the_map_cannot_read_is_an_error_with_its_place() {
    let runs = [vec![looked_up(json!({"created_at": "soon"})), cancel()]];
    airline(&Scratch::new(), &runs, &["replay"]).exits(2).complains("runs.jsonl:1: run 0/0, get_reservation_details");
}

#[test]
fn an_approval_counts_for_its_own_call_in_the_given_role() {
    let judge = |asked: u32, approve: bool, flags: &[&str]| {
        let arguments = |amount: u32| json!({"payment_intent": "pi", "amount": amount}).to_string();
        let run = json!([
            {"type": "mcp_approval_request", "id": "q", "name": "create_refund", "arguments": arguments(asked)},
            {"type": "mcp_approval_response", "approval_request_id": "q", "approve": approve},
            {"type": "mcp_call", "id": "c", "approval_request_id": "q", "name": "create_refund", "arguments": arguments(20000),
                "output": r#"{"id": "re", "status": "succeeded"}"#},
        ]);
        let scratch = Scratch::new();
        scratch.write("run.json", run.to_string());
        let run = scratch.run(&[&["replay", "run.json", "--tools", "stripe", "--format", "json"], flags].concat());
        let records = run.exits(0).json_lines();
        decisions(&records, records[0]["run"].as_str().unwrap())
    };
    let manager = ["--approver-role", "manager"];
    assert_eq!(judge(20000, true, &manager), "200.00");
    assert_eq!(judge(20000, true, &[]), "approval_missing");
    assert!(judge(20000, false, &manager).contains("version_rejected"));
    assert!(judge(15000, true, &manager).ends_with("approval_missing"));
}
