//! The search plays own rules: their events, fields, names, windows and roles.

use serde_json::{Value, json};

use crate::support::Scratch;

const SMALL: [&str; 4] = ["--depth", "2", "--walk-steps", "8000"];

fn shop(settings: &str, rules: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy.ron", format!(r#"Policy(name: "p", currencies: ["USD"], rules: ["shop.dl"], {settings})"#));
    scratch.write("shop.dl", rules);
    scratch
}

fn search(scratch: &Scratch, more: &[&str], code: i32) -> Value {
    let arguments = [&["counterexample", "--format", "json", "--out", "found.jsonl"], &SMALL[..], more].concat();
    scratch.run(&arguments).exits(code).json_lines().remove(0)
}

/// The log of the finding, after checking that the policy reads it and allows its last request.
fn falls(settings: &str, rules: &str) -> String {
    let scratch = shop(settings, rules);
    let report = search(&scratch, &[], 1);
    assert_eq!(report["finding"]["kind"], "claim", "{rules}: {report}");
    let records = scratch.run(&["replay", "found.jsonl", "--format", "json"]).exits(0).json_lines();
    assert_eq!(records.iter().rfind(|record| record["type"] == "decision").unwrap()["verdict"], "allow");
    scratch.read("found.jsonl")
}

fn unreviewed(per: &str) -> String {
    format!(
        r#"claims: [(name: "c", per: {per}, window: "24h", limit: Amount("50", "USD"), unless_approved_by: "lead")]"#
    )
}

#[test]
fn splitting_is_found_until_a_rule_closes_it() {
    let settings = format!(r#"approvals: [(currency: "USD", over: "50", roles: ["lead"])], {}"#, unreviewed("Order"));
    assert_eq!(falls(&settings, "").lines().count(), 6);
    let rule = r#"require "lead" for split "{all}" <- payout(order, amount),
        before = sum(a) { refund(order, amount: a, live: true) }, all = before + amount, all > 50;"#;
    let scratch = shop(&settings, rule);
    let report = search(&scratch, &[], 0);
    assert_eq!((&report["findings"], &report["unfired"]), (&json!([]), &json!([])));
    let report = search(&scratch, &["--without", "split"], 1);
    assert_eq!((&report["finding"]["property"], &report["without"]), (&json!("c"), &json!(["split"])));
}

#[test]
fn a_request_with_no_customer_gets_around_a_rule() {
    let rule = r#"require "lead" for over "{all}" <- payout(customer, amount),
        before = sum(a) { refund(customer, amount: a, live: true) }, all = before + amount, all > 50;"#;
    assert!(!falls(&unreviewed("Customer"), rule).contains("customer"));
    let closed = format!(r#"{rule} require "lead" for guest "x" <- !payout(customer: _);"#);
    search(&shop(&unreviewed("Customer"), &closed), &[], 0);
}

#[test]
fn each_hole_is_found_with_what_it_needs() {
    let holes = [
        (
            r#"event customer.segment(customer: id, segment: text) latest by (customer);
            block big "x" <- payout(amount), amount > 50, !{ payout(customer), customer.segment(customer, segment: "vip") };
            never n "x" <- payout(amount), amount > 50;"#,
            "vip",
        ),
        (
            r#"event refund.requested(sku: id, score?: number);
            never n "x" <- payout(sku: "S-9", score), score > 0.7, score < 0.8;"#,
            r#""score":"0.7"#,
        ),
        (
            r#"event refund.requested(category?: text); block b "x" <- payout(category: _);
            never n "x" <- payout(amount), amount > 123.45;"#,
            "123.46",
        ),
        (r#"never n "x" <- payout(requester), requester like "*-bot", !payout(method: _);"#, "x-bot"),
        (r#"never n "x" <- payout(method: "voucher", customer: "Acme");"#, "voucher"),
        (r#"event order.paid(channel: text); never n "x" <- payout(order), order.paid(order, channel: "pos");"#, "pos"),
        (
            r#"event risk.cleared(order: order); never n "x" <- payout(order), risk.cleared(order, actor: "ai");"#,
            r#""ai""#,
        ),
        (
            r#"require 3 of "finance" for three "x" <- payout(amount), amount > 900;
            never n "x" <- payout(amount), amount > 900;"#,
            "reviewer-3",
        ),
        (
            r#"event account.changed(customer: id); block b "x" <- payout(customer), account.changed(customer) within 3d;
            never n "x" <- payout(customer), account.changed(customer);"#,
            "2026-01-04T00:00:01Z",
        ),
        (r#"never n "x" <- payout(customer), n = count { refund(customer, live: true) }, n >= 11;"#, "T-12"),
        (
            r#"event login.failed(customer: id); never n "x" <- payout(customer), n = count { login.failed(customer) }, n > 7;"#,
            "o10",
        ),
        (r#"never n "x" <- d = weekday(now, "UTC"), d == 7;"#, "2026-01-04"),
        (
            r#"block b "x" <- !payout(total: _); never n "x" <- payout(amount, total), amount == total * 0.25;"#,
            "order.paid",
        ),
    ];
    for (rules, needed) in holes {
        let log = falls("", rules);
        assert!(log.contains(needed), "{rules}\n{log}");
    }
}

#[test]
fn every_false_claim_is_reported_and_saved() {
    let rules = r#"never large "x" <- payout(amount), amount > 70; never guest "x" <- !payout(customer: _);
        never negative "x" <- payout(amount), amount < 0;"#;
    let scratch = shop(&unreviewed("Order"), rules);
    let report = search(&scratch, &[], 1);
    let mut names: Vec<_> = report["findings"].as_array().unwrap().iter().map(|it| it["property"].as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["c", "guest", "large"].map(Some));
    assert_eq!(report["finding"], report["findings"][0]);
    scratch.run(&["replay", "found-3.jsonl"]).exits(0);
}

#[test]
fn finding_nothing_is_not_vacuous() {
    let scratch = shop("", r#"block all "x" <- payout();"#);
    assert_eq!(search(&scratch, &[], 1)["vacuous"], true);
    scratch.write("a.jsonl", r#"{"kind":"ticket.opened","payload":{"ticket":"T"}}"#);
    scratch.run(&["verify", ".", "--bless"]).exits(0);
    scratch.run(&["verify", "."]).exits(1).says("no payout was ever allowed");

    let rules = r#"block idle "x" <- payout(amount), amount < 0; watch busy "x" <- payout(amount), amount > 5;"#;
    assert_eq!(search(&shop("", rules), &[], 0)["unfired"], json!(["idle"]));
}

#[test]
fn verify_warns_of_a_false_never_rule() {
    let scratch = shop("", r#"never large "x" <- payout(amount), amount > 70;"#);
    scratch.write("a.jsonl", r#"{"kind":"ticket.opened","payload":{"ticket":"T"}}"#);
    scratch.run(&["verify", ".", "--bless"]).exits(0);
    scratch.run(&["verify", "."]).exits(0).complains("the `never` rule large is false");
}

#[test]
fn diff_plays_an_event_that_only_one_policy_declares() {
    // No request field is declared: one would number the versions differently, and so allow more as well.
    let rules = r#"event item.recalled(order: order); block recalled "x" <- payout(order), item.recalled(order);"#;
    let scratch = shop("", rules);
    scratch.write("old.ron", r#"Policy(name: "old", currencies: ["USD"])"#);
    let run = scratch.run(&[&["diff", "old.ron", "policy.ron", "--out", "found"], &SMALL[..]].concat());
    run.exits(1).says("[recalled]").says("No log was found on which the new");
    scratch.run(&["replay", "found/old-allows.jsonl", "--policy", "policy.ron"]).exits(0).says("1 blocked");
}

#[test]
fn the_starter_needs_its_rule() {
    let scratch = Scratch::new();
    scratch.run(&["init", "fixtures"]).exits(0);
    scratch.run(&["verify"]).exits(0).says("5 passed");
    scratch.write("fixtures/shop.dl", "");
    scratch.run(&["verify"]).exits(1).says("4 passed, 1 failed; 1 counterexample");
}
