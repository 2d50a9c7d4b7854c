//! Each guard matters: with it off the search does harm, and with it on that same log is blocked.

use std::collections::BTreeSet;

use crate::support::{Scratch, project};

#[test]
fn switching_off_any_one_reason_yields_a_counterexample() {
    let (scratch, policy) = (Scratch::new(), project("examples/policies/thorough.ron"));
    let rules = scratch.run(&["rules", "--format", "json"]).json_lines();
    let reasons = rules.iter().filter(|rule| rule["program"] == "payout").filter_map(|rule| rule["gives"].as_str());
    let reasons: BTreeSet<_> = reasons.collect();
    assert_eq!(reasons.len(), 25);
    for reason in reasons {
        let search =
            ["counterexample", "--policy", &policy, "--without", reason, "--depth", "2", "--out", "found.jsonl"];
        scratch.run(&search).exits(1).says("GUARD OFF").says("the invariant");
        let last_decision = |more: &[&str]| {
            let replay = [&["replay", "found.jsonl", "--policy", &policy, "--format", "json"], more].concat();
            scratch.run(&replay).exits(0).json_lines().into_iter().rfind(|record| record["type"] == "decision").unwrap()
        };
        assert_eq!(last_decision(&["--without", reason])["verdict"], "allow", "{reason}");
        assert_eq!(last_decision(&[])["reasons"][0]["reason"], reason);
        assert!(scratch.read("found.jsonl").lines().count() <= 12, "{reason}: {}", scratch.read("found.jsonl"));
    }
}

#[test]
fn a_supporting_rule_that_is_off_does_not_hide_from_the_monitor() {
    let policy = project("examples/policies/thorough.ron");
    for rule in [
        "approval_lapses",
        "hold_active",
        "role_order",
        "outcome_unknown_on_order",
        "dependent_on_other_role",
        "dependent_on_proposer",
        "dependent_on_requester",
        "frozen_for_requester",
        "frozen_for_all",
        "stated_refunds_exceed_total",
        "approval_predates_reopening",
        "required_after_reduction",
    ] {
        Scratch::new().run(&["counterexample", "--policy", &policy, "--without", rule, "--depth", "2"]).exits(1);
    }
}

#[test]
fn with_every_guard_on_it_states_its_bounds_and_proves_nothing() {
    let policy = project("examples/policies/thorough.ron");
    let run = Scratch::new().run(&["counterexample", "--policy", &policy, "--depth", "3", "--walk-steps", "40000"]);
    let run = run.exits(0).says("exhaustive to depth 3").says("distinct states").says("with seed 1");
    assert!(!run.stdout.to_lowercase().contains("prove"));
}

#[test]
fn a_depth_that_the_state_bound_cuts_short_is_not_claimed() {
    let run = Scratch::new().run(&["counterexample", "--depth", "9", "--states", "100", "--walk-steps", "0"]);
    run.exits(0).says("exhaustive to depth 2").says("depth 3 would pass the bound");
}
