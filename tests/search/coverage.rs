//! What fixtures prove, and the quick search that `verify` runs.

use serde_json::{Value, json};

use crate::support::{Scratch, project};

fn coverage(scratch: &Scratch, path: &str) -> Value {
    let run = scratch.run(&["verify", path, "--coverage", "--no-search", "--format", "json"]).exits(0);
    run.json_lines().into_iter().find(|record| record["type"] == "coverage").unwrap()
}

#[test]
fn the_projects_fixtures_fire_and_need_every_rule() {
    let found = coverage(&Scratch::new(), &project("fixtures"));
    assert_eq!((&found["unfired"], &found["unnoticed"]), (&json!([]), &json!([])));
}

#[test]
fn a_rule_that_fires_but_changes_nothing_is_listed() {
    let found = coverage(&Scratch::new(), &project("fixtures/approval"));
    let listed = |list: &str, rule: &str| found[list].as_array().unwrap().contains(&json!(rule));
    assert!(listed("unfired", "wrong_method") && !listed("unfired", "tier_outranked"));
    assert!(listed("unnoticed", "tier_outranked") && !listed("unnoticed", "approval_expired"));
}

#[test]
fn verify_fails_on_a_policy_whose_claim_falls() {
    let scratch = Scratch::new();
    scratch
        .write("fixtures/a.jsonl", r#"{"at":"2026-03-02T10:00:00Z","kind":"ticket.opened","payload":{"ticket":"T"}}"#);
    scratch.write("fixtures/policy.ron", std::fs::read(project("examples/policies/race.ron")).unwrap());
    scratch.run(&["verify", "--bless"]).exits(0);
    scratch.run(&["verify"]).exits(1).says("1 passed, 0 failed; 1 counterexample").says("at-most-100-a-day");
    scratch.run(&["verify", "--no-search"]).exits(0);
}
