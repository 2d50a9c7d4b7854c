//! Paid is all the money that left, in a bundle's totals and in its register.

use serde_json::{Value, json};

use crate::logs::{log, payout, request};
use crate::support::Scratch;

type Event = (&'static str, Value);

fn on_attempt(kind: &'static str, fields: Value) -> Event {
    let mut payload = json!({"ticket": "T-1", "attempt": "a1"});
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    (kind, payload)
}

fn receipt(id: &str, amount: &str) -> Event {
    on_attempt("payout.succeeded", json!({"receipt": id, "amount": amount}))
}

fn observed(id: &str, amount: &str, status: &str) -> Event {
    ("refund.observed", json!({"receipt": id, "order": "O-1", "amount": amount, "currency": "USD", "status": status}))
}

fn after_allow(events: &[Event]) -> Vec<Event> {
    [&[request("T-1", "O-1", "40"), payout("T-1")], events].concat()
}

/// `expected` is what was paid, paid in violation and pending. It returns each paid row's receipt and amount.
#[track_caller]
fn paid_rows(events: &[Event], expected: [&str; 3]) -> Vec<String> {
    let scratch = Scratch::new();
    assert!(scratch.write("log.jsonl", log(events)).call("export log.jsonl --out b").code < 2);
    scratch.call("verify --bundle b").exits(0);
    let sums = &scratch.json("b/manifest.json")["totals"]["USD"];
    assert_eq!(["paid", "paid_in_violation", "pending"].map(|name| sums[name].as_str().unwrap()), expected);
    let rows = csv::Reader::from_path(scratch.path("b/payouts.csv")).unwrap().into_records().map(Result::unwrap);
    rows.filter(|row| &row[6] == "paid").map(|row| format!("{} {}", &row[14], &row[4])).collect()
}

#[test]
fn a_second_receipt_is_paid_in_violation_and_a_repeat_is_not() {
    let events = after_allow(&[receipt("r1", "40"), observed("r1", "40", "succeeded"), receipt("r2", "40")]);
    assert_eq!(paid_rows(&events, ["80.00", "40.00", "0.00"]), ["r1 40.00", "r2 40.00"]);
    let returned = [events, vec![observed("r2", "40", "failed")]].concat();
    assert_eq!(paid_rows(&returned, ["40.00", "0.00", "0.00"]), ["r1 40.00"]);
}

#[test]
fn a_receipt_with_no_request_or_above_it_counts_as_it_reads() {
    assert_eq!(paid_rows(&[receipt("r1", "9000")], ["9000.00", "9000.00", "0.00"]), ["r1 9000.00"]);
    assert_eq!(paid_rows(&after_allow(&[receipt("r1", "400")]), ["400.00", "400.00", "0.00"]), ["r1 400.00"]);
    let echoed =
        after_allow(&[on_attempt("refund.observed", observed("r1", "400", "succeeded").1), receipt("r1", "40")]);
    assert_eq!(paid_rows(&echoed, ["400.00", "400.00", "0.00"]), ["r1 400.00"]);
}

#[test]
fn an_outside_refund_counts_once_even_if_a_ticket_claims_its_receipt() {
    let events = [observed("r1", "40", "succeeded"), observed("r2", "7", "pending"), observed("r3", "9", "failed")];
    assert_eq!(paid_rows(&events, ["40.00", "0.00", "7.00"]), ["r1 40.00"]);
    let claimed = [&events[..], &after_allow(&[receipt("r1", "40")])].concat();
    assert_eq!(paid_rows(&claimed, ["40.00", "0.00", "7.00"]), ["r1 40.00"]);
}

#[test]
fn a_success_with_no_receipt_is_the_one_that_the_provider_then_names() {
    let unnamed = on_attempt("payout.succeeded", json!({"amount": "40"}));
    let events = after_allow(&[unnamed.clone(), observed("r1", "40", "succeeded"), unnamed.clone()]);
    assert_eq!(paid_rows(&events, ["40.00", "0.00", "0.00"]), ["r1 40.00"]);
    let doubted = after_allow(&[unnamed, on_attempt("payout.failed", json!({}))]);
    assert!(paid_rows(&doubted, ["0.00", "0.00", "40.00"]).is_empty());
}

#[test]
fn a_reconciliation_gives_the_amount_and_the_receipt() {
    let paid = on_attempt("payout.reconciled", json!({"outcome": "paid", "amount": "35", "receipt": "r9"}));
    let events = after_allow(&[on_attempt("payout.timed_out", json!({})), paid]);
    assert_eq!(paid_rows(&events, ["35.00", "0.00", "0.00"]), ["r9 35.00"]);
    let denied = after_allow(&[receipt("r1", "400"), on_attempt("payout.reconciled", json!({"outcome": "not_paid"}))]);
    assert!(paid_rows(&denied, ["0.00", "0.00", "0.00"]).is_empty());
}

#[test]
fn blocked_counts_each_retry_and_each_ticket_and_a_payout_against_it_is_in_violation() {
    let sent = on_attempt("payout.dispatched", json!({}));
    let events = [request("T-1", "O-1", "500"), payout("T-1"), payout("T-1"), sent, receipt("r1", "500")];
    let scratch = Scratch::new();
    scratch.write("log.jsonl", log(&events)).call("export log.jsonl --out b").exits(1);
    assert_eq!(
        scratch.json("b/manifest.json")["totals"]["USD"],
        json!({"allowed": "0.00", "blocked": "1000.00", "blocked_by_ticket": "500.00", "paid": "500.00",
            "paid_in_violation": "500.00", "pending": "0.00"})
    );
}

#[test]
fn history_stays_unjudged_and_paid_in_any_bundle() {
    let reconciled = |ticket: &str| {
        (
            "payout.reconciled",
            json!({"ticket": ticket, "attempt": "a1", "outcome": "paid", "receipt": format!("re-{ticket}")}),
        )
    };
    let events = [request("T-1", "O-1", "500"), reconciled("T-1"), request("T-2", "O-2", "500"), reconciled("T-2")];
    for flags in ["--compact", "--redact actor,customer,receipt", "--month 2026-03"] {
        let scratch = Scratch::new();
        scratch.write("log.jsonl", log(&events).replace(r#""kind""#, r#""actor":"gate:history","kind""#));
        scratch.call(&format!("export log.jsonl --out b {flags}")).exits(0);
        scratch.call("verify --bundle b").exits(0).says("marks 4 observations as history");
        scratch.call("register b").exits(0).complains("USD: 1000.00 paid, of which 0.00 in violation");
    }
}
