//! Claims that are false fall, in a small log that stays inside the world.

use crate::support::{Scratch, project};

/// The observations of the finding, after checking that replay allows every payout in it and sees no violation.
fn falls(policy: &str) -> Vec<serde_json::Value> {
    let scratch = Scratch::new();
    scratch.write("policy.ron", policy);
    scratch.run(&["counterexample", "--depth", "2", "--out", "found.jsonl"]).exits(1).says("the claim");
    let summary = scratch.run(&["replay", "found.jsonl", "--format", "json"]).exits(0).json_lines().pop().unwrap();
    let log: Vec<serde_json::Value> = scratch.read("found.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(summary["blocked"], 0);
    assert_eq!(summary["allowed"], payments(&log));
    log
}

fn payments(log: &[serde_json::Value]) -> usize {
    log.iter().filter(|line| line["kind"] == "payout.succeeded").count()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(project(&format!("examples/policies/{name}.ron"))).unwrap()
}

#[test]
fn refunds_in_flight_overrun_a_settled_budget() {
    assert_eq!(falls(&example("race")).len(), 6);
}

#[test]
fn a_committed_budget_keeps_the_same_claim() {
    let scratch = Scratch::new();
    scratch.write("policy.ron", example("race").replace("Settled)", "Committed)"));
    scratch.run(&["counterexample", "--depth", "3", "--walk-steps", "40000"]).exits(0);
}

#[test]
fn one_refund_splits_into_several_under_the_threshold() {
    assert_eq!(falls(&example("split")).len(), 9);
}

#[test]
fn a_claim_that_takes_fifty_small_refunds_falls() {
    let log = falls(&example("split").replace("100.00", "5.00").replace("250.00", "249.00"));
    assert_eq!((payments(&log), log.len()), (50, 150));
}

#[test]
fn a_budget_on_another_key_is_dodged() {
    let policy = example("race").replacen("per: Customer", "per: Requester", 1).replace("Settled)", "Committed)");
    assert!(falls(&policy).iter().any(|line| line["payload"]["requester"] == "agent-2"));
}

#[test]
fn a_budget_with_a_shorter_window_is_waited_out() {
    let policy = r#"Policy(name: "hourly", currencies: ["JPY"],
        budgets: [(name: "hourly", per: All, window: "1h", limit: Amount("1000", "JPY"))],
        claims: [(name: "daily", per: Customer, window: "24h", limit: Amount("20000", "JPY"))])"#;
    assert_eq!(payments(&falls(policy)), 21);
}

#[test]
fn a_count_claim_falls() {
    let policy = r#"Policy(name: "p", currencies: ["EUR"], require_order: true,
        claims: [(name: "few", per: Order, window: "7d", limit: Count(12))])"#;
    assert_eq!(payments(&falls(policy)), 13);
}

#[test]
fn one_seed_gives_one_result() {
    let search = || {
        Scratch::new().run(&[
            "counterexample",
            "--policy",
            &project("examples/policies/split.ron"),
            "--depth",
            "1",
            "--seed",
            "9",
        ])
    };
    assert_eq!(search().exits(1).stdout, search().stdout);
}

fn capped(budgets: &str, claim: &str) -> String {
    let cap = |body: &str| format!(r#"(name: {body:?}, window: "24h", {body})"#);
    let budgets: Vec<_> = budgets.split(';').map(cap).collect();
    format!(
        r#"Policy(name: "p", currencies: ["USD", "JPY"], budgets: [{}], claims: [{}])"#,
        budgets.join(","),
        cap(claim)
    )
}

#[test]
fn requests_made_days_apart_settle_together() {
    let policy = capped(
        r#"per: Customer, limit: Amount("100", "USD"), counts: Requested"#,
        r#"per: Customer, limit: Amount("1000", "USD")"#,
    );
    assert_eq!(payments(&falls(&policy)), 11);
}

#[test]
fn an_order_that_nobody_paid_is_refunded_to_many_customers() {
    let policy = capped(r#"per: Customer, limit: Amount("100", "USD")"#, r#"per: Order, limit: Amount("1000", "USD")"#);
    assert_eq!(payments(&falls(&policy)), 11);
}

#[test]
fn budgets_in_two_currencies_add_up_to_a_count() {
    let budgets = r#"per: Customer, limit: Amount("0.05", "USD"); per: Customer, limit: Amount("5", "JPY")"#;
    assert_eq!(payments(&falls(&capped(budgets, "per: Customer, limit: Count(9)"))), 10);
}
