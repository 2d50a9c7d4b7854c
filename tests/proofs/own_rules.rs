//! Proofs and remedies of a policy's own rules.

use serde_json::{Value, json};

use crate::logs::{items, log, payout, premises, request, text, with_rules};

pub const RETURNS: &str = r#"event return.received(order: order);
event customer.segment(customer: id, segment: text) latest by (customer);
Vip(customer) <- customer.segment(customer, segment: "vip");
block return_first "{order} has not come back" <- payout(order, amount), amount > 200, !return.received(order);
require 2 of "lead" for split "{order} would get {all}" <- payout(order, amount), !{ payout(customer), Vip(customer) },
    before = sum(a) { refund(order, amount: a, live: true) }, all = before + amount, all > 50;
watch small "{amount} is small" <- payout(amount), amount < 30;
"#;

pub fn approval(ticket: &str, reviewer: &str) -> (&'static str, Value) {
    ("approval.granted", json!({"ticket": ticket, "reviewer": reviewer, "role": "lead"}))
}

fn actions(explanation: &Value) -> Vec<&str> {
    assert_eq!(explanation["remedy"]["possible"], true, "{}", explanation["remedy"]);
    items(&explanation["remedy"]["steps"]).map(|step| text(&step["action"])).collect()
}

fn data_block(page: &str, id: &str) -> Value {
    let (_, rest) = page.split_once(&format!(r#"<script id="{id}" type="application/json">"#)).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// A value of a report, read as the page's `unpack.js` reads it.
fn unpacked(page: &str, number: &Value) -> Value {
    let number = number.as_u64().unwrap() as usize;
    let stored = data_block(page, &format!("values-{}", number / 1024))[number % 1024].take();
    let Some((keys, parts)) = stored.as_array().and_then(|list| list.split_first()) else { return stored };
    let parts = parts.iter().map(|part| unpacked(page, part));
    if keys.is_null() { parts.collect() } else { items(&unpacked(page, keys)).map(text).zip(parts).collect() }
}

#[test]
fn a_requirement_shows_its_clause_each_row_of_its_sum_and_its_approvals() {
    let segment = |name: &str| ("customer.segment", json!({"customer": "C-1", "segment": name}));
    let scratch = with_rules(
        RETURNS,
        &[
            segment("vip"),
            segment("plain"),
            request("T-1", "O-1", "20"),
            payout("T-1"),
            request("T-2", "P-1", "25"),
            payout("T-2"),
            ("order.linked", json!({"order": "O-1", "payment": "P-1"})),
            request("T-9", "O-9", "5"),
            ("return.received", json!({"order": "O-9"})),
            request("T-3", "O-1", "10"),
            approval("T-3", "lea"),
            approval("T-3", "bot"),
            payout("T-3"),
        ],
    );
    let explanation = scratch.explain("--observation o13");
    let graph = &explanation["graph"];
    let rule = items(&graph["nodes"]).find(|node| node["kind"] == "rule" && node["name"] == "split").unwrap();
    assert_eq!(rule["source"], json!({"file": "shop.dl", "line": 5}));
    let rows = premises(graph, "before (45.00) is the sum");
    assert_eq!(rows.len(), 2, "{rows:?}");
    assert_eq!(premises(graph, "amount 25.00"), ["attempt a1 of T-2, for 25.00 USD, is open"]);
    assert!(premises(graph, "O-1 and P-1 are one order")[0].starts_with("o7"));
    assert!(premises(graph, "there is no latest customer.segment")[0].starts_with("o2"));
    assert!(premises(graph, "would get 55").contains(&"approval o11 by lea as lead counts"));
    assert!(text(&explanation["near_misses"][0]["message"]).contains("asked for this refund"));
    assert_eq!(explanation["evidence"], json!(["o2", "o3", "o4", "o5", "o6", "o7", "o10", "o11", "o12"]));
    assert_eq!(explanation["watched"][0]["reason"], "small");
    assert!(matches!(actions(&explanation)[..], [first, _] if first.ends_with("as lead")));

    let told = scratch.call("explain log.jsonl --observation o13").exits(0);
    told.says("[rule split at shop.dl:5]").says("it has 1 of 2").says("watched, small: 10.00 is small");
    for format in ["dot", "mermaid"] {
        scratch.call(&format!("explain log.jsonl --observation o13 --format {format}")).exits(0).says("shop.dl:5");
    }
    scratch.call("explain log.jsonl --ticket T-3").exits(0).says("awaiting_approval").says("shop.dl:5");
    scratch.call("report log.jsonl --out page.html").exits(0);
    let page = scratch.read("page.html");
    let row = items(&data_block(&page, "head")["tickets"]).find(|row| row["ticket"] == "T-3").unwrap().clone();
    assert!(items(&row["tags"]).any(|tag| tag == "watched:small"));
    let story = unpacked(&page, &row["story"]);
    let step = items(&story["timeline"]).find(|step| step["observation"] == "o13").unwrap();
    assert_eq!(step["findings"][1], json!({"reason": "small", "message": "10.00 is small", "watched": true}));
    let proof = unpacked(&page, &step["proof"]);
    let packed = items(&proof["nodes"]).find(|node| node["kind"] == "rule" && node["name"] == "split").unwrap();
    assert_eq!((&packed["source"], &packed["text"]), (&rule["source"], &rule["text"]));
    assert!(items(&proof["nodes"]).map(|it| &it["label"]).eq(items(&graph["nodes"]).map(|it| &it["label"])));
}

#[test]
fn an_allow_says_why_each_rule_did_not_fire_or_that_it_is_off() {
    let events =
        [request("T-1", "O-1", "60"), payout("T-1"), approval("T-1", "a"), approval("T-1", "b"), payout("T-1")];
    let scratch = with_rules(RETURNS, &events);
    let told = scratch.call("explain log.jsonl --observation o5").exits(0).says("own_rules is satisfied");
    told.says("return_first did not fire: it is not so that amount (60.00) is over 200")
        .says("small did not fire")
        .says("split applies, and has its approvals");
    let explanation = scratch.explain("--observation o2 --without split");
    assert_eq!((&explanation["verdict"], &explanation["without"]), (&json!("allow"), &json!(["split"])));
    let guard = premises(&explanation["graph"], "requires_approval is switched off");
    assert!(guard.contains(&"the rule split is switched off"));
    scratch.call("report log.jsonl --out page.html --without split").exits(0);
    assert!(scratch.read("page.html").contains("Off: split"));
}

#[test]
fn a_rule_that_fails_is_shown_with_its_place() {
    let huge = "payout(amount), x = amount * 9999999999999999999999999999, x > 0;";
    let rules = format!("block huge \"huge\" <- {huge}\nwatch vast \"vast\" <- {huge}");
    let scratch = with_rules(&rules, &[request("T-1", "O-1", "60"), payout("T-1")]);
    let told = scratch.call("explain log.jsonl --observation o2").exits(0).says("rule_failed: ");
    told.says("rule huge at shop.dl:1").says("watched, vast: it could not be run").says("No remedy was found");
}

#[test]
fn a_remedy_supplies_an_event_flips_a_switch_or_waits() {
    let before =
        [("shop.closed", json!({"on": true})), request("T-0", "O-0", "5"), ("payout.dispatched", payout("T-0").1)];
    let events = [&before[..], &[request("T-1", "O-1", "60"), payout("T-1")]].concat();
    for (body, steps) in [
        (
            "payout(order), !item.checked(order)",
            &["item.checked must be observed, with order O-1 (tried with grade"][..],
        ),
        (r#"payout(order), !{ item.checked(order, grade), grade in ["a"] }"#, &["with order O-1, grade a"]),
        (
            r#"payout(ticket), !{ item.checked(), customer.notified(ticket) }"#,
            &["must be observed", "must be observed"],
        ),
        ("shop.closed(on: true)", &["shop.closed must be observed, with on false"]),
        (r#"!approval(role: "risk")"#, &["approves version 1 as risk"]),
        ("!payout(total: _)", &["record the payment for order O-1"]),
        ("n = count { refund() within 1h }, n > 0", &["wait until 2026-03-02 11:02:01 UTC"]),
        ("payout(ticket), refund.requested(ticket, at), now - at < 2d", &["wait until 2026-03-04 10:03:00 UTC"]),
        (r#"hour(now, "Asia/Kolkata") < 17"#, &["wait until 2026-03-02 11:30:00 UTC"]),
    ] {
        let declarations = "event item.checked(order: order, grade: text); event shop.closed(on: bool) latest by ();";
        let scratch = with_rules(&format!("{declarations} block stop \"stop\" <- {body};"), &events);
        let explanation = scratch.explain("--observation o5");
        let actions = actions(&explanation);
        assert_eq!(actions.len(), steps.len() + 1, "{body}: {actions:?}");
        assert!(actions.iter().zip(steps).all(|(action, step)| action.contains(step)), "{body}: {actions:?}");
    }
}

#[test]
fn a_remedys_new_version_keeps_the_declared_fields() {
    let (kind, mut asked) = request("T-1", "O-1", "60");
    (asked["sku"], asked["gift"]) = (json!("S-1"), json!(true));
    let events = [
        ("order.paid", json!({"order": "O-1", "amount": "50", "currency": "USD"})),
        (kind, asked),
        ("payout.requested", json!({"ticket": "T-1", "attempt": "a1", "sku": "S-2"})),
    ];
    let explanation = with_rules("event refund.requested(sku: id, gift?: bool);", &events).explain("--observation o3");
    assert_eq!(premises(&explanation["graph"], "it states sku S-2").len(), 2);
    assert_eq!(actions(&explanation).len(), 2);
    let amended = &explanation["remedy"]["steps"][0]["observation"]["payload"];
    assert_eq!([&amended["sku"], &amended["gift"], &amended["amount"]], ["S-1", "true", "50.00"]);
}

/// The second policy declares a field of an earlier request, and drops a kind that the first one read.
pub fn changing_log() -> String {
    let change = |name: &str, rules: &str| {
        let policy = format!(r#"Policy(name: "{name}", currencies: ["USD"], rules: ["shop.dl"])"#);
        ("policy.changed", json!({"policy": policy, "rules": {"shop.dl": rules}}))
    };
    let toys = r#"event refund.requested(category?: text);
        block toys "{n} before" <- payout(customer), n = count { refund(customer, category: "toys") }, n > 0;"#;
    let (kind, mut asked) = request("T-1", "O-1", "300");
    asked["category"] = json!("Toys");
    log(&[
        change("first", RETURNS),
        ("customer.segment", json!({"customer": "C-1", "segment": "vip", "email": "zq@mail.test"})),
        ("return.received", json!({"order": "O-1"})),
        ("return.received", json!({"order": "O-7"})),
        (kind, asked),
        payout("T-1"),
        change("second", toys),
        request("T-2", "O-2", "5"),
        payout("T-2"),
    ])
}

#[test]
fn evidence_spans_a_change_of_rules() {
    let scratch = crate::support::Scratch::new();
    let explanation = scratch.write("log.jsonl", changing_log()).explain("--observation o9 --policy-from-log");
    assert_eq!(explanation["reasons"][0]["reason"], "toys");
    assert_eq!(explanation["evidence"], json!(["o1", "o2", "o3", "o5", "o6", "o7", "o8"]));
}
