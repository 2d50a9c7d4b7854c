//! What an explanation says.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::logs::{items, log, payout, premises, request, text, with_fixture};
use crate::support::Scratch;

const BUDGET: &str = r#"Policy(name: "capped", currencies: ["USD"],
    budgets: [(name: "daily", per: Customer, window: "24h", limit: Amount("100.00", "USD"))])"#;

fn scratch_with(events: &[(&str, serde_json::Value)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", log(events));
    scratch
}

#[test]
fn a_block_leads_from_the_source_line_through_the_rules_to_the_verdict() {
    let scratch = with_fixture("contradiction-path");
    let graph = &scratch.explain("--observation o6")["graph"];
    let chain = [
        "was blocked in o6",
        "order ORD-1 has a dispute, opened in o5",
        "An open or lost dispute applies",
        "a dispute on order ORD-1 is active",
        "A hold is active unless",
        "the latest word on a dispute",
        "o5: dispute dp-1 was opened",
    ];
    for step in chain.windows(2) {
        assert!(premises(graph, step[0]).iter().any(|label| label.contains(step[1])), "{step:?}");
    }
    let source = &items(&graph["nodes"]).find(|node| node["id"] == "observation:o5").unwrap()["source"];
    let digest = hex::encode(Sha256::digest(scratch.read("log.jsonl").lines().nth(4).unwrap()));
    assert_eq!(source, &json!({"file": "log.jsonl", "line": 5, "sha256": digest}));
    let told = scratch.call("explain log.jsonl --observation o6").exits(0);
    told.says("BLOCK").says("[rule disputed]").says("1. the dispute on order ORD-1 (o5) must be closed as won");
}

#[test]
fn an_allow_tells_every_guard_and_cites_the_tickets_story() {
    let scratch = scratch_with(&[
        ("ticket.opened", json!({"ticket": "T-1"})),
        request("T-1", "ORD-1", "150.00"),
        request("T-9", "ORD-9", "10.00"),
        request("T-1", "ORD-1", "160.00"),
        ("refund.proposed", json!({"ticket": "T-1", "agent": "bot", "amount": "160.00", "currency": "USD"})),
        ("fraud.flagged", json!({"customer": "C-1"})),
        ("fraud.cleared", json!({"customer": "C-1"})),
        ("dispute.opened", json!({"order": "ORD-9"})),
        ("approval.granted", json!({"ticket": "T-1", "reviewer": "mia", "role": "manager", "version": 2})),
        payout("T-1"),
        ("dispute.opened", json!({"order": "ORD-1"})),
    ]);
    let explanation = scratch.explain("--observation o10");
    assert_eq!(explanation["verdict"], "allow");
    assert_eq!(explanation["evidence"], json!(["o1", "o2", "o4", "o5", "o6", "o7", "o9"]));
    assert_eq!(items(&explanation["guards"]).filter(|guard| guard["because"] != json!([])).count(), 8);
    let absence =
        "no active dispute on order ORD-1 or customer C-1 or ticket T-1 in the 9 observations before this one";
    let holds = premises(&explanation["graph"], "no_payout_after_dispute is satisfied");
    assert!(
        holds.contains(&absence) && holds.contains(&"the latest word on a fraud flag on customer C-1 is o7: cleared")
    );
    assert_eq!(
        premises(&explanation["graph"], "the policy has the tier"),
        ["a refund over 100.00 USD needs approval by manager"]
    );
}

#[test]
fn near_misses_say_why_an_approval_does_not_count() {
    let cases = [
        ("approval/expiry-45m01s", "approval o2 expired at 2026-03-02 10:45:00 UTC"),
        ("approval/changed-amount", "for version 1, and version 2 is current"),
        ("approval/changed-under-the-same-label", "as it was before the request changed"),
        ("approval/self-approval", "asked for this refund"),
        ("approval/approval-revoked", "was revoked"),
        ("approval/approved-before-it-existed", "before the version that it names was requested"),
        ("approval/finance-before-manager", "not after the role that must come first"),
        ("guardrails/proposal-for-another-amount", "but the request is for"),
    ];
    for (fixture, why) in cases {
        let scratch = with_fixture(fixture);
        let replayed = scratch.call("replay log.jsonl --format json").json_lines();
        let block = replayed.iter().find(|line| line["verdict"] == "block").unwrap();
        let misses = &scratch.explain(&format!("--observation {}", text(&block["observation"])))["near_misses"];
        assert!(items(misses).any(|miss| text(&miss["message"]).contains(why)), "{fixture}: {misses}");
    }
}

#[test]
fn a_sum_leads_to_each_attempt_and_an_attempt_to_its_allow() {
    let mut events = Vec::new();
    for number in 1..=41 {
        events
            .extend([request(&format!("T-{number}"), &format!("O-{number}"), "2.50"), payout(&format!("T-{number}"))]);
    }
    let scratch = scratch_with(&events);
    scratch.write("policy.ron", BUDGET);
    let graph = &scratch.explain("--observation o82")["graph"];
    let summed = premises(graph, "with this payout, budget daily comes to 102.50 USD");
    assert_eq!(summed.iter().filter(|label| label.ends_with("for 2.50 USD, is open")).count(), 40);
    assert!(premises(graph, "attempt a1 of T-7, for").contains(&"attempt a1 of T-7 was allowed in o14"));

    // With a proof for every decision, each sum lists a bounded number and says so.
    scratch.call("export log.jsonl --out bundle").exits(0);
    let graph = &scratch.json("bundle/graph.json");
    let summed = premises(graph, "with this payout, budget daily comes to 102.50 USD");
    assert_eq!(summed.iter().filter(|label| label.ends_with("is open")).count(), 25);
    assert!(summed.last().unwrap().starts_with("further attempts"));
}

#[test]
fn a_full_budget_is_met_by_waiting_to_the_second_or_by_asking_for_less() {
    let paid = ("payout.succeeded", json!({"ticket": "T-1", "attempt": "a1", "amount": "80.00"}));
    let mut events =
        vec![request("T-1", "O-1", "80.00"), payout("T-1"), paid, request("T-2", "O-2", "50.00"), payout("T-2")];
    let scratch = scratch_with(&events);
    scratch.write("policy.ron", BUDGET);
    scratch.call("explain log.jsonl --observation o5").says("1. wait until 2026-03-03 10:02:01 UTC");
    events.remove(2);
    scratch.write("log.jsonl", log(&events));
    scratch.call("explain log.jsonl --observation o4").says("1. request the refund again for at most 20.00 USD");
}

#[test]
fn nothing_unblocks_a_refund_that_is_paid() {
    let paid = ("payout.succeeded", json!({"ticket": "T-1", "attempt": "a1", "amount": "80.00"}));
    let scratch = scratch_with(&[request("T-1", "O-1", "80.00"), payout("T-1"), paid, payout("T-1")]);
    scratch.call("explain log.jsonl --observation o4").exits(0).says("Nothing can unblock it").says("has already paid");
}

#[test]
fn a_ticket_is_told_from_its_opening_to_its_notification() {
    let scratch = with_fixture("escalation-path");
    let explanation = scratch.explain("--ticket T-1");
    assert_eq!(explanation["evidence"], json!((1..=10).map(|number| format!("o{number}")).collect::<Vec<_>>()));
    assert_eq!(
        items(&explanation["records"]).map(|record| text(&record["verdict"])).collect::<Vec<_>>(),
        ["block", "allow"]
    );
    let told = scratch.call("explain log.jsonl --ticket T-1").exits(0);
    told.says("ticket T-1 was opened").says("receipt re-1").says("was notified").says("approval_missing").says("ALLOW");

    let waiting = scratch_with(&[request("T-1", "O-1", "180.00")]);
    waiting.call("explain log.jsonl --ticket T-1").says("awaiting_approval").says("approves version 1 as manager");
}

#[test]
fn a_violation_exits_1_and_an_unjudged_observation_0() {
    let scratch = scratch_with(&[request("T-1", "O-1", "180.00"), ("payout.dispatched", payout("T-1").1)]);
    scratch.call("explain log.jsonl --observation o2").exits(1).says("VIOLATION").says("approval_missing");
    scratch.call("explain log.jsonl --ticket T-1").exits(1);
    scratch.call("explain log.jsonl --observation o1").exits(0).says("o1 broke no rule");
}

#[test]
fn every_format_says_that_a_guard_is_off() {
    let scratch = with_fixture("contradiction-path");
    for format in ["text", "dot", "mermaid"] {
        let run = scratch.call(&format!("explain log.jsonl --observation o6 --without disputed --format {format}"));
        run.exits(0).says("A GUARD IS OFF").says("the rule disputed is switched off");
    }
    let explanation = scratch.explain("--observation o6 --without disputed");
    assert_eq!((&explanation["verdict"], &explanation["without"]), (&json!("allow"), &json!(["disputed"])));
}

#[test]
fn explain_and_export_follow_a_policy_that_changes() {
    let change = |policy: &str| ("policy.changed", json!({"policy": policy}));
    let open = r#"Policy(name: "open", currencies: ["USD"])"#;
    let scratch = scratch_with(&[
        change(open),
        request("T-1", "O-1", "180.00"),
        payout("T-1"),
        change(BUDGET),
        request("T-2", "O-2", "5.00"),
        payout("T-2"),
    ]);
    assert_eq!(scratch.explain("--policy-from-log --observation o3")["policy"], "open");
    let explanation = scratch.explain("--policy-from-log --observation o6");
    assert_eq!(explanation["evidence"], json!(["o1", "o2", "o3", "o4", "o5"]));
    assert_eq!(premises(&explanation["graph"], "budget \"daily\""), ["o4: the policy became \"capped\""]);
    for (out, only) in [("all", ""), ("one", " --ticket T-2 --redact customer")] {
        scratch.call(&format!("export log.jsonl --policy-from-log --out {out}{only}")).exits(0).says("1 blocked");
        scratch.call(&format!("verify --bundle {out}")).exits(0);
        assert_eq!(scratch.read(&format!("{out}/package/policies/1.ron")), open);
    }
}

#[test]
fn it_reads_standard_input_and_refuses_what_it_cannot_explain() {
    let scratch = with_fixture("happy-path");
    scratch.pipe(&["explain", "-", "--observation", "o4"], scratch.read("log.jsonl")).exits(0).says("[stdin:2]");
    scratch.call("explain log.jsonl --observation o99").exits(2).complains("no observation \"o99\"");
    scratch.call("explain log.jsonl --ticket T-9").exits(2).complains("no ticket \"T-9\"");
    scratch.call("explain log.jsonl").exits(2);
    scratch.call("explain log.jsonl --ticket T-1 --observation o4").exits(2);
    scratch.write("log.jsonl", scratch.read("log.jsonl") + "{\n");
    scratch.call("explain log.jsonl --observation o4").exits(2).complains("log.jsonl:9");
}

#[test]
fn nothing_can_is_said_only_as_far_as_it_is_true() {
    let scratch = with_fixture("approval/changed-currency");
    let told = scratch.call("explain log.jsonl --observation o4");
    told.says("Nothing can unblock this payout as requested").says("a new request in USD");
    assert_eq!(scratch.explain("--observation o4")["remedy"]["ruled_out"], "as_requested");

    let closed = ("ticket.rejected", json!({"ticket": "T-1"}));
    let scratch = scratch_with(&[request("T-1", "O-1", "80.00"), closed.clone(), payout("T-1")]);
    scratch.call("explain log.jsonl --observation o3").says("1. reopen the ticket");
    let paid = ("payout.succeeded", json!({"ticket": "T-1", "attempt": "a1", "amount": "80.00"}));
    let scratch = scratch_with(&[request("T-1", "O-1", "80.00"), payout("T-1"), paid, closed, payout("T-1")]);
    scratch.call("explain log.jsonl --observation o5").says("Nothing can unblock it on this ticket");

    // A larger payment for the order would lift this, but the search does not try one.
    let paid = ("order.paid", json!({"order": "O-1", "amount": "80.00", "currency": "EUR"}));
    let scratch = scratch_with(&[paid, request("T-1", "O-1", "80.00"), payout("T-1")]);
    scratch.call("explain log.jsonl --observation o3").says("No remedy was found");
    assert_eq!(scratch.explain("--observation o3")["remedy"].get("ruled_out"), None);
}

#[test]
fn a_remedy_asks_once_and_says_which_version_an_approval_must_state() {
    let actions = |scratch: &Scratch, id: &str| -> Vec<String> {
        let remedy = &scratch.explain(&format!("--observation {id}"))["remedy"];
        items(&remedy["steps"]).map(|step| text(&step["action"]).to_owned()).collect()
    };
    let steps = actions(&with_fixture("approval/changed-amount"), "o5");
    assert!(steps[0].contains("approves version 2 as manager; the record needs \"version\": 2,"), "{steps:?}");
    assert_eq!(steps[1..], ["ask for the payout, as attempt a1, for version 2 and the terms that it has"]);
    assert!(actions(&with_fixture("escalation-path"), "o4")[0].ends_with("approves version 1 as manager"));

    let steps = actions(&scratch_with(&[request("T-1", "O-1", "80.00"), payout("T-1"), payout("T-1")]), "o3");
    assert!(steps[0].ends_with("record a payout.reconciled with the outcome not_paid"), "{steps:?}");
    assert_eq!(steps[1..], ["ask for the payout, as attempt retry-1 (a new attempt id)"]);
}

#[test]
fn an_approval_with_no_version_is_said_to_have_gone_to_the_first() {
    let approval = ("approval.granted", json!({"ticket": "T-1", "reviewer": "mia", "role": "manager"}));
    let (first, second) = (request("T-1", "O-1", "150.00"), request("T-1", "O-1", "160.00"));
    let scratch = scratch_with(&[approval.clone(), first, second, approval, payout("T-1")]);
    let told = scratch.call("explain log.jsonl --observation o5").says("but before any refund was requested");
    told.says("stated no version, so the approval went to the first, version 1, and version 2 is current");
}

#[test]
fn a_tickets_headline_names_its_violations() {
    let headline = |fixture: &str| {
        with_fixture(fixture).call("explain log.jsonl --ticket T-1").stdout.lines().next().unwrap().to_owned()
    };
    let expected = "TICKET  the status of T-1 is paid, with 1 violation: unauthorized_payout";
    assert_eq!(headline("guardrails/paid-around-the-gate"), expected);
    assert!(!headline("happy-path").contains("violation"));
}

#[test]
fn an_amount_with_no_currency_keeps_its_decimals() {
    for amount in ["250.00", "250", "250.500"] {
        let paid = ("payout.succeeded", json!({"ticket": "T-1", "attempt": "a1", "amount": amount}));
        let explanation = scratch_with(&[paid]).explain("--observation o1");
        assert_eq!(explanation["timeline"][0]["message"], format!("attempt a1 of T-1 paid {amount}"));
    }
}

#[test]
fn a_long_tickets_mermaid_stays_within_mermaids_limits() {
    // Each `<` takes four characters in Mermaid.
    for (ticket, tries, is_cut) in
        [("T-1".to_owned(), 2, false), ("T-1".to_owned(), 300, true), ("<".repeat(200), 40, true)]
    {
        let mut events = vec![request(&ticket, "O-1", "180.00")];
        events.extend(vec![payout(&ticket); tries]);
        let scratch = scratch_with(&events);
        let drawn = scratch.call(&format!("explain log.jsonl --ticket {ticket} --format mermaid")).exits(0).stdout;
        let nodes: Vec<_> = drawn.lines().filter_map(|line| line.strip_prefix("  n")?.split_once('[')).collect();
        let edges: Vec<_> = drawn.lines().filter_map(|line| line.strip_prefix("  n")?.split_once(" --> n")).collect();
        assert!(drawn.len() < 50_000 && edges.len() < 500, "{} bytes and {} edges", drawn.len(), edges.len());
        assert!(drawn.contains(&format!("o{}", tries + 1)), "the latest decision is kept");
        assert!(nodes.iter().any(|(_, label)| label.starts_with("\"status")) && nodes.len() > 20);
        assert!(edges.iter().flat_map(|(from, to)| [from, to]).all(|end| nodes.iter().any(|(node, _)| node == end)));
        let all = scratch.explain(&format!("--ticket {ticket}"))["graph"]["nodes"].as_array().unwrap().len();
        let says_so = drawn.contains(&format!("leaves out {} of {all} nodes", all - nodes.len()));
        assert_eq!((nodes.len() < all, says_so), (is_cut, is_cut));
    }
}
