//! A policy's own rules at the gate.

use serde_json::{Value, json};

use crate::client::{Client, observation, payout, refund};
use crate::site::{Site, reasons};

on_both_stores!(
    declared_kinds_are_taken_and_others_refused,
    new_rules_see_the_history_and_every_reader_agrees,
    tokens_are_limited_to_kinds_and_fields,
    a_token_that_asks_and_frees_is_flagged,
    a_store_with_own_rules_opens,
);

const RETURNS: &str = r#"
event return.received(order: order);
event refund.requested(category?: text);
block return_first "order {order} has not come back" <-
    payout(order, amount), amount > 20, !return.received(order, actor: "warehouse");
block gift_card "it is a gift card" <- payout(category: "gift");
watch large "{amount} is large" <- payout(amount), amount > 30;
"#;

fn policy(site: &Site, rules: &str) -> String {
    site.scratch.write("shop.dl", rules);
    site.policy("shop", r#"rules: ["shop.dl"]"#)
}

fn returned(order: &str) -> Value {
    observation(&format!("{order}/returned"), "return.received", json!({"order": order}))
}

fn refund_with(ticket: &str, amount: &str, field: &str, value: &str) -> Value {
    let mut request = refund(ticket, ticket, amount);
    request["payload"][field] = json!(value);
    request
}

fn declared_kinds_are_taken_and_others_refused(site: &Site) {
    let gate = site.open_gate(&["--policy", &policy(site, RETURNS)]);
    assert_eq!(gate.log()[0]["payload"]["rules"], json!({"shop.dl": RETURNS}));
    gate.post(observation("x", "return.recieved", json!({}))).refuses(400, "return.received");
    gate.post(observation("x", "return.received", json!({}))).refuses(400, "order");
    gate.record(returned("A"));
    assert_eq!(gate.record(returned("A"))["replayed"], true);
    gate.post(observation("A/returned", "return.received", json!({"order": "B"}))).is(409);
    let misspelt = gate.record(refund_with("A", "40", "catgory", "gift"));
    assert!(misspelt["warnings"][0].as_str().unwrap().contains("`category`"), "{misspelt}");

    // A caller cannot name the actor that a rule reads.
    let mut claimed = returned("B");
    claimed["actor"] = json!("warehouse");
    gate.record(claimed);
    gate.record(refund("B", "B", "40"));
    assert_eq!(reasons(&gate.record(payout("B", "a1"))), ["return_first"]);
}

fn new_rules_see_the_history_and_every_reader_agrees(site: &Site) {
    let first = site.open_gate(&[]);
    first.post(returned("A")).refuses(400, "is unknown");
    first.record(refund_with("G", "5", "category", "Gift"));
    first.record(refund("A", "A", "40"));

    let rules = RETURNS.replace(r#", actor: "warehouse""#, "");
    let second = site.open_gate(&["--policy", &policy(site, &rules)]);
    let mut served = Vec::new();
    let mut ask = |gate: &Client, ticket: &str, attempt: &str, expected: &[&str]| {
        let answer = gate.record(payout(ticket, attempt));
        assert_eq!(reasons(&answer), expected, "{ticket}/{attempt}");
        served.push(answer["records"][0].clone());
    };
    ask(&first, "G", "a1", &["gift_card"]);
    ask(&second, "G", "a2", &["gift_card"]);
    ask(&second, "A", "a1", &["return_first"]);
    first.record(returned("A"));
    first.record(returned("B"));
    ask(&second, "A", "a2", &[]);
    drop((first, second));

    // The store has the rules' text, so a restart needs no file.
    site.scratch.write("shop.dl", "");
    let gate = site.open_gate(&[]);
    ask(&gate, "G", "a3", &["gift_card"]);
    assert_eq!(gate.metric(r#"watched{rule="large"}"#), 2);
    let explained = gate.get("/v1/observations/G%2Fa1/explanation").is(200).json();
    assert_eq!(explained["served"][0]["reasons"][0]["reason"], "gift_card");
    assert!(explained.to_string().matches("it is a gift card").count() > 1, "{explained}");
    drop(gate);

    // Only the rule file changes, and it drops the kind.
    let gate = site.open_gate(&["--policy", "shop.ron"]);
    ask(&gate, "G", "a4", &[]);
    gate.post(returned("C")).refuses(400, "is unknown");
    assert_eq!(gate.record(returned("B"))["replayed"], true);
    drop(gate);

    let gate = site.open_gate(&["--policy", &policy(site, &rules)]);
    gate.record(refund("B", "B", "25"));
    ask(&gate, "B", "a1", &[]);
    assert!(gate.get("/report").is(200).body.contains("return_first"));
    assert_eq!(served[2]["watched"][0]["reason"], "large");
    assert_eq!(site.replayed_records(&gate), served);
}

fn tokens_are_limited_to_kinds_and_fields(site: &Site) {
    let gate = site.gate(&["--policy", &policy(site, RETURNS)]);
    site.token("add w --kinds return.recieved").exits(2).complains("\"return.received\"");
    let warehouse = gate.bearing(&site.add_token("warehouse --kinds return.received"));
    let agent = "--own-tickets --requester bot --kinds refund.requested,payout.requested";
    let limited = gate.bearing(&site.add_token(&format!("limited {agent} --fields=")));
    let trusted = gate.bearing(&site.add_token(&format!("trusted {agent},return.received --fields category,order")));
    site.token("list").exits(0).says("built-in fields and category, order");

    limited.post(returned("A")).refuses(403, "may not state return.received");
    limited.post(observation("x", "refund.requestd", json!({}))).refuses(400, "refund.requested");
    limited.post(refund_with("A", "40", " Category", "toys")).refuses(403, "category");
    trusted.post(refund_with("B", "40", "declared_later", "yes")).refuses(403, "declared_later");
    trusted.record(refund_with("B", "40", "category", "toys"));
    trusted.post(returned("B")).refuses(403, "--own-tickets");
    warehouse.post(payout("B", "a1")).refuses(403, "may not state");

    assert_eq!(reasons(&trusted.record(payout("B", "a1"))), ["return_first"]);
    warehouse.record(returned("B"));
    assert_eq!(trusted.record(payout("B", "a2"))["proceed"], true);
}

fn a_token_that_asks_and_frees_is_flagged(site: &Site) {
    drop(site.open_gate(&["--policy", &policy(site, RETURNS)]));
    let agent = "--requester bot --kinds refund.requested,payout.requested,payout.succeeded";
    for words in [&format!("agent --own-tickets {agent},payout.failed"), "warehouse --kinds return.received"] {
        assert!(!site.token(&format!("add {words}")).exits(0).stderr.contains("warning"), "{words}");
    }
    for name in ["both", "gone"] {
        let added = site.token(&format!("add {name} {agent},return.received"));
        added.exits(0).complains("return.received, which can lift return_first");
    }
    site.token("revoke gone").exits(0);

    let store = site.store();
    let words = ["rules", "--composition", "--store", &store, "--format", "json"];
    site.scratch.run(&words[..4]).exits(0).says("warning: both can both ask").says("refund.requested(category)");
    let lines = site.scratch.run(&words).exits(0).json_lines();
    assert!(
        lines.contains(&json!({"type": "kind", "kind": "return.received", "raises": [], "lifts": ["return_first"]}))
    );
    let tokens = lines.iter().filter(|line| line["type"] == "token");
    let tokens: Value = tokens.map(|line| json!([line["token"], line["flagged"], line["frees"]])).collect();
    let frees = json!({"return.received": ["return_first"]});
    assert_eq!(tokens, json!([["agent", false, {}], ["both", true, frees], ["warehouse", false, {}]]));
}

fn a_store_with_own_rules_opens(site: &Site) {
    site.load_frozen("format-2-own-rules");
    site.token("list").exits(0).says("return.received").says("built-in fields and order");
    let gate = site.open_gate(&[]);
    assert_eq!(gate.metric(r#"watched{rule="large"}"#), 1);
    for (ticket, expected) in [("gift", vec!["gift_card"]), ("kept", vec!["return_first"]), ("returned", vec![])] {
        assert_eq!(reasons(&gate.record(payout(ticket, "later"))), expected, "{ticket}");
    }
}

#[test]
fn a_token_can_come_before_the_policy_that_declares_its_kind() {
    let site = Site::sqlite();
    site.token("add early --kinds return.received").exits(0).complains("only once the gate's policy declares it");
    drop(site.open_gate(&[]));
    site.token("add late --kinds return.received").exits(2).complains("--policy");
    site.token(&format!("add late --kinds return.received --policy {}", policy(&site, RETURNS))).exits(0);
}
