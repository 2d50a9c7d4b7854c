//! Short histories at Stripe and Adyen, each with the verdicts that it must give, and their near relatives.

use std::fs;

use serde_json::{Value, json};

use crate::support::{self, Run, Scratch};
use crate::{START, lines, native};

fn reasons(run: &Run) -> Value {
    let names = |decision: &Value| {
        let mut names: Vec<_> = decision["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .map(|reason| reason["reason"].to_string().replace('"', ""))
            .collect();
        names.sort();
        names.dedup();
        json!(names)
    };
    run.json_lines().iter().filter(|record| record["type"] == "decision").map(names).collect()
}

/// `PROVIDER_HISTORIES` names another folder of them.
#[test]
fn every_history_gives_its_expected_result() {
    let folder = std::env::var("PROVIDER_HISTORIES")
        .map_or_else(|_| support::project("tests/input/histories").into(), std::path::PathBuf::from);
    let histories: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(histories.len() >= 14);
    for history in histories {
        let provider = if history.join("stripe.jsonl").exists() { "stripe" } else { "adyen" };
        let (app, events) = (history.join("app.jsonl"), format!("{provider}={}/{provider}.jsonl", history.display()));
        let run = Scratch::new().run(&["replay", "--format", "json", app.to_str().unwrap(), &events]).exits(0);
        let expected: Value = serde_json::from_slice(&fs::read(history.join("expected.json")).unwrap()).unwrap();
        assert_eq!(
            (reasons(&run), json!(run.violations())),
            (expected["reasons"].clone(), expected["violations"].clone()),
            "{history:?}"
        );
        for (ticket, status) in expected["statuses"].as_object().unwrap() {
            assert!(run.statuses().contains(&format!("{ticket} {}", status.as_str().unwrap())), "{history:?}");
        }
    }
}

/// The reasons against a refund on the order `P`, asked for after the events.
fn against(provider: &str, events: &[Value], amount: &str) -> Value {
    let request = json!({"ticket": "T", "requester": "bot", "order": "P", "amount": amount, "currency": "USD"});
    let app = [
        native("r", 900_000, "refund.requested", request),
        native("p", 900_000, "payout.requested", json!({"ticket": "T", "attempt": 1})),
    ];
    let scratch = Scratch::new();
    scratch.write("policy.ron", r#"Policy(name: "p", currencies: ["USD"], refund_window: "90d")"#);
    scratch.write("app", lines(&app)).write("events", lines(events));
    reasons(&scratch.run(&["replay", "--format", "json", "app", &format!("{provider}=events")]).exits(0))[0].clone()
}

fn assert_refundable(provider: &str, events: &[Value], whole_units: u32) {
    assert_eq!(
        against(provider, events, &format!("{whole_units}.01")),
        json!(["exceeds_order_total"]),
        "{}",
        lines(events)
    );
    if whole_units > 0 {
        assert_eq!(against(provider, events, &whole_units.to_string()), json!([]), "{}", lines(events));
    }
}

/// Each item is its code, its `success`, its reference, its amount and its minute.
fn adyen(items: &[(&str, bool, &str, u32, i64)]) -> Vec<Value> {
    let item = |(code, success, reference, units, minute): &(&str, bool, &str, u32, i64)| {
        json!({"eventCode": code, "success": success.to_string(), "pspReference": reference, "originalReference": "P",
            "amount": {"value": units * 100, "currency": "USD"}, "eventDate": START + minute * 60})
    };
    [("AUTHORISATION", true, "P", 100, 0)].iter().chain(items).map(item).collect()
}

#[test]
fn at_adyen_only_what_was_captured_and_not_yet_refunded_can_be_refunded() {
    let (capture, refund) = (("CAPTURE", true, "C1", 30, 1), ("REFUND", true, "R", 30, 1));
    let cases: [(&[_], u32); 13] = [
        (&[], 100),
        (&[capture], 30),
        (&[capture, capture, ("CAPTURE", true, "C1", 30, 2)], 30),
        (&[("CAPTURE", false, "C1", 30, 1)], 0),
        (&[capture, ("CAPTURE", true, "C2", 50, 2), ("CAPTURE_FAILED", true, "C1", 30, 3)], 50),
        (&[("CAPTURE_FAILED", true, "C1", 30, 3), capture], 0),
        (&[capture, ("CAPTURE_FAILED", true, "C1", 30, 2), ("CAPTURE", true, "C1", 30, 3)], 30),
        (&[("CANCELLATION", true, "X", 100, 1)], 0),
        (&[("CANCELLATION", false, "X", 100, 1)], 100),
        (&[("TECHNICAL_CANCEL", true, "X", 0, 1)], 0),
        (&[capture, ("EXPIRE", true, "X", 70, 2)], 30),
        (&[refund, ("REFUND_FAILED", true, "R", 30, 2), refund], 100),
        (&[refund, ("REFUND_FAILED", true, "R", 30, 2), ("REFUND", true, "R", 30, 3)], 70),
    ];
    for (items, refundable) in cases {
        assert_refundable("adyen", &adyen(items), refundable);
    }
}

#[test]
fn a_dispute_at_adyen_stands_at_its_latest_stage_however_often_each_comes() {
    let stages = |stages: &[(&'static str, i64)]| {
        let items: Vec<_> = stages.iter().map(|(code, minute)| (*code, true, "D", 100, *minute)).collect();
        against("adyen", &adyen(&items), "1")
    };
    let (open, won) = ("CHARGEBACK", "PREARBITRATION_WON");
    assert_eq!(stages(&[(open, 1), (won, 2), (open, 1)]), json!([]));
    assert_eq!(stages(&[(open, 1), (open, 3), (won, 2), (open, 3)]), json!(["disputed"]));
    assert_eq!(stages(&[(open, 1), (won, 2), (open, 3), (won, 4)]), json!([]));
    assert_eq!(stages(&[(open, 1), ("INFORMATION_SUPPLIED", 2)]), json!(["disputed"]));
}

/// An event about a charge of 100.
fn charge(second: i64, kind: &str, version: &str, [captured, refunded]: [u32; 2]) -> Value {
    json!({"id": second, "type": kind, "api_version": version, "created": START + second, "data": {"object": {
        "id": "ch_1", "payment_intent": "P", "amount": 10_000, "amount_captured": captured * 100,
        "amount_refunded": refunded * 100, "captured": kind != "charge.updated", "currency": "usd", "status": "succeeded"}}})
}

#[test]
fn at_stripe_a_release_is_taken_off_once_and_only_where_there_was_one() {
    let (old, new) = ("2024-06-20", "2025-03-31.basil");
    let cases = [
        (vec![charge(1, "charge.captured", old, [25, 75])], 25),
        (vec![charge(1, "charge.captured", old, [25, 75]), charge(2, "charge.refunded", old, [25, 85])], 15),
        (vec![charge(2, "charge.refunded", old, [25, 85])], 15),
        (vec![charge(1, "charge.captured", old, [80, 0]), charge(2, "charge.refunded", old, [80, 30])], 50),
        (vec![charge(1, "charge.captured", new, [60, 40])], 20),
        (vec![charge(2, "charge.refunded", new, [100, 90]), charge(1, "charge.refunded", new, [100, 10])], 10),
        (vec![charge(1, "charge.updated", new, [30, 0]), charge(2, "charge.updated", new, [70, 10])], 60),
    ];
    for (events, refundable) in cases {
        assert_refundable("stripe", &events, refundable);
    }
}

#[test]
fn a_running_total_falls_when_its_refund_fails() {
    let mut failed = charge(2, "charge.updated", "", [100, 0]);
    failed["data"]["previous_attributes"] = json!({"amount_refunded": 9000});
    assert_refundable("stripe", &[charge(1, "charge.refunded", "", [100, 90]), failed], 100);
}

#[test]
fn an_update_of_an_old_charge_does_not_open_its_refund_window() {
    let mut update = charge(1, "charge.updated", "", [100, 0]);
    update["data"]["object"]["created"] = json!(START - 100 * 24 * 3600);
    assert_eq!(against("stripe", &[update.clone()], "1"), json!(["refund_window_closed"]));
    assert_eq!(Scratch::new().write("log", lines(&[update])).run(&["map", "stripe=log"]).exits(0).stderr, "");
}

#[test]
fn any_event_with_both_ids_joins_a_charge_to_its_payment_intent() {
    let event = |id, kind, object| json!({"id": id, "type": kind, "created": START, "data": {"object": object}});
    let dispute =
        event(2, "charge.dispute.created", json!({"id": "dp_1", "charge": "ch_1", "status": "needs_response"}));
    for (kind, object) in [
        ("payment_intent.succeeded", json!({"id": "P", "latest_charge": "ch_1"})),
        ("payment_intent.succeeded", json!({"id": "P", "charges": {"data": [{"id": "ch_1"}]}})),
        ("charge.pending", json!({"id": "ch_1", "payment_intent": {"id": "P"}})),
        (
            "charge.dispute.created",
            json!({"id": "dp_0", "charge": "ch_1", "payment_intent": "P", "status": "warning_needs_response"}),
        ),
        ("invoice.paid", json!({"id": "in_1", "charge": "ch_1", "payment_intent": "P"})),
    ] {
        assert_eq!(against("stripe", &[event(1, kind, object), dispute.clone()], "1"), json!(["disputed"]), "{kind}");
    }
}

#[test]
fn a_repeat_at_adyen_may_name_its_attempt_but_not_change_its_amount() {
    let replay = |field: &str, value: Value| {
        let mut items = adyen(&[("REFUND", true, "R", 30, 1); 2]);
        items[2][field] = value;
        Scratch::new().write("log", lines(&items)).run(&["replay", "--format", "json", "adyen=log"])
    };
    let summary = replay("merchantReference", json!("cs/T/a1")).exits(0).summary();
    assert_eq!(json!([summary["redelivered"], summary["outside_refunds"]]), json!([1, 1]));
    replay("amount", json!({"value": 1, "currency": "USD"})).exits(2).complains("log:3").complains("other values");
}
