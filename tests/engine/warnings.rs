//! Warnings about observations with no effect, what a hold's reason says, and alerts.

use countersign::{Engine, Observation, Policy};
use serde_json::{Value, json};

use crate::support::{Scratch, project};

type Event = (&'static str, Value);

const POLICY: &str = r#"Policy(name: "p", currencies: ["USD"], approval_ttl: "45m",
    approvals: [(currency: "USD", over: "100", roles: ["manager"])])"#;

fn line(place: usize, (kind, payload): &Event) -> String {
    json!({"id": format!("o{}", place + 1), "at": "2026-03-02T10:00:00Z", "kind": kind, "payload": payload}).to_string()
}

fn log(events: &[Event]) -> String {
    events.iter().enumerate().map(|(place, event)| line(place, event) + "\n").collect()
}

fn request(amount: &str) -> Event {
    ("refund.requested", json!({"ticket": "T", "requester": "bot", "order": "O", "amount": amount, "currency": "USD"}))
}

fn review(kind: &'static str, changes: Value) -> Event {
    let mut payload = json!({"ticket": "T", "reviewer": "m", "role": "manager"});
    payload.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    (kind, payload)
}

fn payout() -> Event {
    ("payout.requested", json!({"ticket": "T", "attempt": "a1"}))
}

/// The warnings about all of these, after a request for 150.00.
fn warnings(events: &[Event]) -> Vec<String> {
    let mut engine = Engine::new(Policy::from_ron(POLICY).unwrap());
    let log = log(&[&[request("150")], events].concat());
    let outcomes = log.lines().map(|line| engine.observe(&Observation::from_json(line).unwrap()).unwrap());
    outcomes.flat_map(|outcome| outcome.warnings().map(str::to_owned).collect::<Vec<_>>()).collect()
}

#[test]
fn an_observation_with_no_effect_is_told_its_cause_and_remedy() {
    let granted = |changes| review("approval.granted", changes);
    let linked = ("order.linked", json!({"order": "O", "payment": "ch_1"}));
    let flagged = ("fraud.flagged", json!({"order": "ch_1", "flag": "f1"}));
    let disputed = ("dispute.opened", json!({"order": "O", "dispute": "d1"}));
    let reconciled = ("payout.reconciled", json!({"ticket": "T", "attempt": "al", "outcome": "not_paid"}));
    let cases = [
        (vec![granted(json!({"ticket": "X"}))], "ticket X, which has no refund request"),
        (vec![review("approval.rejected", json!({"ticket": "X"}))], "ticket X, which has no refund request"),
        (vec![granted(json!({"version": 7}))], "has no version 7; approve version 1"),
        (vec![request("160"), granted(json!({}))], "goes to the first of T, which was replaced; approve version 2"),
        (vec![request("160"), granted(json!({"version": 1}))], "version 1 of T was replaced"),
        (
            vec![granted(json!({"role": "manger"}))],
            r#"no role "manger"; revoke it, since nobody may approve in two roles, and approve as manager"#,
        ),
        (vec![review("approval.reduced", json!({"amount": "150"}))], "is not below the 150.00 USD requested"),
        (vec![review("approval.revoked", json!({}))], "m gave no approval on T"),
        (vec![("ticket.reopened", json!({"ticket": "T"}))], "neither resolved nor rejected"),
        (vec![granted(json!({})), payout(), reconciled], "attempt a1 of T is the one that awaits an outcome"),
        (vec![linked, flagged, ("fraud.cleared", json!({"order": "O"}))], "state order ch_1 with the id f1"),
        (vec![disputed, ("dispute.closed", json!({"order": "O", "outcome": "won"}))], "state order O with the id d1"),
        (
            vec![("payouts.frozen", json!({})), ("payouts.resumed", json!({"requester": "bot"}))],
            "on all payouts, so state no requester",
        ),
    ];
    for (events, cause) in cases {
        let told = warnings(&events);
        assert!(told.len() == 1 && told[0].contains(cause), "{events:?} gave {told:?}");
    }
}

#[test]
fn an_observation_that_takes_effect_gets_no_warning() {
    let events = [
        review("approval.reduced", json!({"role": "lead", "amount": "50"})),
        request("90"),
        review("approval.granted", json!({"role": "lead", "version": 3})),
        ("fraud.flagged", json!({"order": "O"})),
        ("fraud.cleared", json!({"order": "O"})),
        ("payouts.frozen", json!({})),
        ("payouts.resumed", json!({})),
        payout(),
        ("payout.reconciled", json!({"ticket": "T", "attempt": "a1", "outcome": "not_paid"})),
        review("approval.revoked", json!({})),
        ("ticket.resolved", json!({"ticket": "T"})),
        ("ticket.reopened", json!({"ticket": "T"})),
    ];
    assert_eq!(warnings(&events), [""; 0]);
}

#[test]
fn replay_names_the_line_of_an_approval_that_is_dated_ahead() {
    let ahead = line(1, &review("approval.granted", json!({}))).replace("2026", "2062");
    let lines = [
        line(0, &request("150")),
        ahead,
        line(2, &payout()),
        line(3, &review("approval.revoked", json!({"ticket": "X"}))),
    ];
    let scratch = Scratch::new();
    scratch.write("policy.ron", POLICY).write("log.jsonl", lines.join("\n"));
    let run = scratch.run(&["replay", "log.jsonl", "--format", "json"]).exits(0);
    run.complains("log.jsonl:2: approval o2 is dated 2062").complains("log.jsonl:4: this revocation has no effect");
}

#[test]
fn a_holds_reason_says_what_lifts_it() {
    let linked = ("order.linked", json!({"order": "O", "payment": "ch_1"}));
    let holds =
        [("fraud.flagged", json!({"order": "ch_1"})), ("dispute.opened", json!({"ticket": "T", "dispute": "d1"}))];
    let scratch = Scratch::new();
    scratch.write("log.jsonl", log(&[&[request("50"), linked], &holds[..], &[payout()]].concat()));
    scratch
        .run(&["replay", "log.jsonl"])
        .says("clearing it for order ch_1 with no id")
        .says("for ticket T with the id d1");
}

#[test]
fn a_reduction_keeps_to_the_decimals_of_the_versions_currency() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", log(&[request("150"), review("approval.reduced", json!({"amount": "10.005"}))]));
    scratch.run(&["replay", "log.jsonl"]).exits(2).complains("log.jsonl:2").complains("amount");
}

#[test]
fn alerts_are_shown_and_are_held_to_account_only_where_they_are_listed() {
    let (scratch, log) = (Scratch::new(), project("fixtures/orders/chargeback-after-refund.jsonl"));
    scratch.run(&["replay", &log]).exits(0).says("[disputed_after_refund]");
    scratch.run(&["explain", &log, "--ticket", "T-1"]).exits(0).says("ALERT  disputed_after_refund");

    let read = |path: &str| std::fs::read_to_string(path).unwrap();
    scratch.write("policy.ron", read(&project("fixtures/orders/policy.ron"))).write("case.jsonl", read(&log));
    let mut expected: Value = serde_json::from_str(&read(&log.replace(".jsonl", ".expected.json"))).unwrap();
    expected["tickets"]["T-1"]["alerts"] = json!([]);
    scratch.write("case.expected.json", expected.to_string()).run(&["verify", "."]).exits(1).says("alerts on T-1");
    expected["tickets"]["T-1"].as_object_mut().unwrap().remove("alerts");
    scratch.write("case.expected.json", expected.to_string()).run(&["verify", "."]).exits(0);
}

#[test]
fn a_word_on_a_hold_that_a_mistyped_year_overrules_is_warned_of() {
    let [flagged, cleared] = ["fraud.flagged", "fraud.cleared"].map(|kind| (kind, json!({"order": "O"})));
    let warnings = |cleared_on: &str| {
        let lines = [line(0, &flagged), line(1, &cleared).replace("2026-03-02", cleared_on), line(2, &flagged)];
        Scratch::new().write("log.jsonl", lines.join("\n")).run(&["replay", "log.jsonl"]).exits(0).stderr
    };
    assert!(warnings("2027-03-02").contains("log.jsonl:3: this has no effect: o2 is dated 365"));
    assert!(!warnings("2026-03-09").contains("no effect"));
}
