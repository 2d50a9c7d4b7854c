//! Two policies, on past logs and on logs that the search makes up.

use serde_json::json;

use crate::support::Scratch;

fn policies(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    for (name, body) in [("old", old), ("new", new)] {
        scratch.write(&format!("{name}.ron"), format!(r#"Policy(name: "{name}", currencies: ["USD", "JPY"], {body})"#));
    }
    scratch
}

fn tiers(dollars: u32, yen: u32) -> String {
    let tier = |code, over| format!(r#"(currency: "{code}", over: "{over}", roles: ["manager"])"#);
    format!("approvals: [{}, {}]", tier("USD", dollars), tier("JPY", yen))
}

const SMALL: [&str; 4] = ["--depth", "3", "--walk-steps", "8000"];

#[test]
fn past_verdicts_that_change_are_totalled_by_currency() {
    let scratch = policies(&tiers(100, 1000), &tiers(50, 9000));
    let refunds = [("60.10", "USD"), ("99.95", "USD"), ("20.00", "USD"), ("5000", "JPY")];
    let lines = refunds.iter().enumerate().map(|(ticket, (amount, currency))| {
        let terms =
            json!({"ticket": ticket, "requester": "bot", "order": ticket, "amount": amount, "currency": currency});
        let payout = json!({"kind": "payout.requested", "payload": {"ticket": ticket, "attempt": 1}});
        format!("{}\n{payout}\n", json!({"kind": "refund.requested", "payload": terms}))
    });
    scratch.write("log.jsonl", lines.collect::<String>());
    let run = scratch.run(&["diff", "old.ron", "new.ron", "log.jsonl"]).exits(1);
    run.says("blocked now: 2 requests, 160.05 USD").says("allowed now: 1 request, 5000 JPY").says("3 of 4 verdicts");
    let summary =
        scratch.run(&["diff", "old.ron", "new.ron", "log.jsonl", "--format", "json"]).json_lines().pop().unwrap();
    assert_eq!(summary["newly_blocked"], json!({"requests": 2, "money": {"USD": "160.05"}}));
    scratch.run(&["diff", "old.ron", "old.ron", "log.jsonl"]).exits(0).says("0 of 4 verdicts");
}

#[test]
fn each_direction_gets_its_smallest_log() {
    let scratch = policies(&tiers(100, 1000), &tiers(50, 9000));
    scratch.run(&["diff", "old.ron", "new.ron", "--out", "found"]).exits(1);
    for (allows, blocks) in [("old", "new"), ("new", "old")] {
        let log = format!("found/{allows}-allows.jsonl");
        assert_eq!(scratch.read(&log).lines().count(), 2);
        scratch.run(&["replay", &log, "--policy", &format!("{allows}.ron")]).says("1 allowed");
        scratch.run(&["replay", &log, "--policy", &format!("{blocks}.ron")]).says("1 blocked");
    }
}

#[test]
fn a_shorter_expiry_differs_in_one_direction_only() {
    let with_ttl = |ttl| format!("{}, approval_ttl: \"{ttl}\"", tiers(100, 1000));
    let scratch = policies(&with_ttl("45m"), &with_ttl("44m"));
    let run = scratch.run(&[&["diff", "old.ron", "new.ron"], &SMALL[..]].concat()).exits(1);
    run.says("The old policy allows what the new one blocks, in 3 observations")
        .says("No log was found on which the new");
}

#[test]
fn policies_that_say_the_same_do_not_differ() {
    let scratch = policies(&tiers(100, 1000), &tiers(100, 1000).replace("manager", "MANAGER"));
    scratch.run(&[&["diff", "old.ron", "new.ron"], &SMALL[..]].concat()).exits(0);
}
