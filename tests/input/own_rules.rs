//! A policy's own rules through the command line: declared input, changes of policy, and the commands.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, project};
use crate::{lines, native};

const POLICY: &str = r#"Policy(name: "shop", currencies: ["USD"], rules: ["shop.dl"])"#;
const PLAIN: &str = r#"Policy(name: "plain", currencies: ["USD"])"#;
const RULES: &str = r#"
    event refund.requested(category?: text);
    event return.received(order: order, damaged: bool);
    block no_gifts "a gift" <- payout(category: "gift");
    require "lead" for damaged "{order} is damaged" <- payout(order), return.received(order, damaged: true);
    watch large "{amount} is large" <- payout(amount), amount > 10;
"#;

fn shop(log: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("policy.ron", POLICY)
        .write("plain.ron", PLAIN)
        .write("shop.dl", RULES)
        .write("log.jsonl", lines(log));
    scratch
}

fn request(id: &str, ticket: &str, category: Value) -> Value {
    let payload = json!({"ticket": ticket, "requester": "r", "order": ticket, "amount": "20", "currency": "USD", "category": category});
    native(id, 0, "refund.requested", payload)
}

fn payout(id: &str, ticket: &str) -> Value {
    native(id, 0, "payout.requested", json!({"ticket": ticket, "attempt": id}))
}

fn damaged(id: &str, order: &str) -> Value {
    native(id, 0, "return.received", json!({"order": order, "damaged": true}))
}

fn gift_and_damage() -> Vec<Value> {
    vec![
        request("r1", "A", json!("Gift")),
        payout("p1", "A"),
        request("r2", "B", Value::Null),
        damaged("d", "B"),
        payout("p2", "B"),
    ]
}

fn reasons(run: Run) -> Value {
    let decisions = run.exits(0).json_lines().into_iter().filter(|record| record["type"] == "decision");
    decisions
        .map(|it| it["reasons"].as_array().unwrap().iter().map(|why| why["reason"].clone()).collect::<Value>())
        .collect()
}

#[test]
fn each_faulty_file_is_refused_at_its_second_line() {
    let files: Vec<_> = std::fs::read_dir(project("tests/input/refused-rules")).unwrap().collect();
    assert_eq!(files.len(), 10);
    for file in files {
        let scratch = shop(&[]);
        scratch.write("shop.dl", std::fs::read(file.unwrap().path()).unwrap());
        scratch.run(&["check", "policy.ron"]).exits(2).complains("\n --> shop.dl:2:");
    }
}

#[test]
fn a_policy_never_runs_without_its_rule_files() {
    assert!(countersign::Policy::from_ron(POLICY).unwrap_err().to_string().contains("shop.dl"));
}

#[test]
fn the_commands_take_own_rules() {
    let scratch = shop(&gift_and_damage());
    let records = scratch.run(&["replay", "log.jsonl", "--format", "json"]).json_lines();
    let reason = &records[1]["reasons"][0];
    assert_eq!((&reason["roles"], &reason["needed"]), (&json!(["lead"]), &json!(1)));
    assert_eq!((&records[0]["watched"][0]["reason"], &records[4]["watched"]), (&json!("large"), &json!({"large": 2})));
    let without = scratch.run(&["replay", "log.jsonl", "--format", "json", "--without", "no_gifts"]);
    assert_eq!(reasons(without), json!([[], ["damaged"]]));
    scratch
        .run(&["diff", "plain.ron", "policy.ron", "log.jsonl"])
        .exits(1)
        .says("now needs lead: 1")
        .says("now blocked: 1");
    scratch.run(&["rules", "no_gifts"]).exits(0).says("shop.dl:4");
    scratch.run(&["replay", "log.jsonl", "--policy", "plain.ron"]).exits(2).complains("is unknown");
}

#[test]
fn declared_fields_are_strict_and_count_in_a_redelivery() {
    for (log, cause) in [
        (vec![native("d", 0, "return.received", json!({"order": "A"}))], "`damaged`: is missing"),
        (vec![request("r", "A", json!(true))], "is declared as text"),
        (vec![request("r", "A", json!("toy")), request("r", "A", json!("gift"))], "seen before"),
    ] {
        shop(&log).run(&["replay", "log.jsonl"]).exits(2).complains(cause);
    }
}

#[test]
fn tables_and_mappings_give_declared_kinds_and_fields() {
    let scratch = shop(&[request("r", "B", Value::Null), payout("p", "B")]);
    let table = "kind,ticket,attempt,requester,order,amount,currency,category,damaged\n\
        refund.requested,A,,r,A,5,USD,gift,\nreturn.received,,,,A,,,,TRUE\npayout.requested,A,a,,,,,,\n";
    let mapping = r#"Mapping(name: "depot", kind: "{type}", entries: [
        (name: "back", emit: [(kind: "return.received", payload: {"order": "{ref}", "damaged": "{broken}"})])])"#;
    scratch
        .write("log.csv", table)
        .write("depot.ron", mapping)
        .write("depot.jsonl", r#"{"type":"x","ref":"B","broken":true}"#);
    assert_eq!(reasons(scratch.run(&["replay", "log.csv", "--format", "json"])), json!([["damaged", "no_gifts"]]));
    scratch
        .run(&["map", "depot.ron=depot.jsonl", "--policy", "policy.ron"])
        .exits(0)
        .says(r#""order":"B""#)
        .says("true");
    scratch.run(&["map", "depot.ron=depot.jsonl"]).exits(2).complains("depot.ron:2");
}

#[test]
fn new_rules_see_what_came_before_them() {
    let change = |id, payload| native(id, 0, "policy.changed", payload);
    let with_rules = || json!({"policy": POLICY, "rules": {"shop.dl": RULES}});
    let log = [
        change("c1", json!({"policy": PLAIN})),
        request("r1", "A", json!("gift")),
        request("r2", "B", json!("toy")),
        request("r3", "B", json!("gift")),
        request("r4", "C", json!(7)),
        change("c2", with_rules()),
        damaged("d", "C"),
        change("c3", json!({"policy": PLAIN})),
        change("c4", with_rules()),
        request("r1", "A", json!("GIFT")),
        payout("p1", "A"),
        payout("p2", "B"),
        payout("p3", "C"),
        request("r5", "B", json!("toy")),
        payout("p4", "B"),
    ];
    let run = shop(&log).run(&["replay", "log.jsonl", "--policy-from-log", "--format", "json"]);
    assert_eq!(reasons(run), json!([["no_gifts"], ["rule_failed"], ["damaged"], []]));
}
