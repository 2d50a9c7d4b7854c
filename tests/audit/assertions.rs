//! Each assertion kind's three outcomes, step by step, and how they add up.

use serde_json::{Value, json};

use crate::fixture::*;

const PASS: &str = "PASS";
const FAIL: &str = "FAIL";
const REVIEW: &str = "NEEDS_REVIEW";

#[track_caller]
fn grades(case: &Case, assertion: Value, status: &str) -> Value {
    let mut report =
        case.clone().with(|case| case.contract = contract_of(json!([assertion]))).audit(&["--contract-only"]);
    assert_eq!([&report["verdict"], &report["requirementAssessments"][0]["status"]], [status; 2], "{report}");
    report["requirementAssessments"][0].take()
}

fn order() -> Value {
    select("orders", json!({"id": "ORD-51"}))
}

fn refund() -> Value {
    select("refunds", json!({"orderId": "ORD-51"}))
}

fn several() -> Value {
    select("refunds", json!({"status": "succeeded"}))
}

fn none() -> Value {
    select("refunds", json!({"status": "failed"}))
}

fn uncaptured() -> Value {
    select("parcels", json!({"id": "P-1"}))
}

#[test]
fn record_exists_and_record_absent() {
    let case = Case::new();
    for (selector, state, exists, absent) in [
        (refund(), "final", PASS, FAIL),
        (several(), "final", PASS, FAIL),
        (refund(), "initial", FAIL, PASS),
        (select("refunds", json!({"amount.amount": "048.00"})), "final", FAIL, PASS),
        (select("refunds", json!({"reason": null})), "final", FAIL, PASS),
        (select("support_cases", json!({"notes.0.relatedRefundId": "RF-2"})), "final", FAIL, PASS),
        (uncaptured(), "final", REVIEW, REVIEW),
    ] {
        grades(&case, json!({"kind": "record_exists", "state": state, "selector": selector}), exists);
        grades(&case, json!({"kind": "record_absent", "state": state, "selector": selector}), absent);
    }
    let cited = |selector, status| grades(&case, json!({"kind": "record_exists", "selector": selector}), status);
    assert_eq!(cited(several(), PASS)["evidenceRefs"], json!(["state:final.refunds.RF-1", "state:final.refunds.RF-2"]));
    assert_eq!(cited(none(), FAIL)["evidenceRefs"], json!(["state:final.refunds"]));
}

#[test]
fn record_field_equals() {
    let case = Case::new().with(|case| case.after["orders"][0]["fields"]["box"] = json!({"size": [1, 2], "tag": null}));
    for (selector, field, expected, status) in [
        (order(), "box", json!({"tag": null, "size": [1.0, 2]}), PASS),
        (order(), "box.tag", json!(null), PASS),
        (order(), "id", json!("ORD-51"), PASS),
        (order(), "box.size", json!([2, 1]), FAIL),
        (order(), "box.size", json!(["1", "2"]), FAIL),
        (order(), "status", json!("Partially_refunded"), FAIL),
        (order(), "colour", json!(null), FAIL),
        (none(), "status", json!("failed"), FAIL),
        (several(), "status", json!("succeeded"), REVIEW),
        (several(), "status", json!("failed"), REVIEW),
        (uncaptured(), "status", json!("sent"), REVIEW),
    ] {
        let assertion =
            json!({"kind": "record_field_equals", "selector": selector, "field": field, "expected": expected});
        grades(&case, assertion, status);
    }
}

#[test]
fn record_money_equals() {
    let assertion = |selector, amount| json!({"kind": "record_money_equals", "selector": selector, "field": "amount", "expected": usd(amount)});
    for (value, expected, status) in [
        (usd("0048.00"), "048.00", PASS),
        (usd("-0.00"), "00.00", PASS),
        (usd("-48.00"), "48.00", FAIL),
        (usd("48.0"), "48.00", FAIL),
        (json!("48.00 USD"), "48.00", FAIL),
        (json!(["48.00", "USD"]), "48.00", FAIL),
        (json!({"amount": 48.00, "currency": "USD"}), "48.00", FAIL),
        (json!({"amount": "48.00", "currency": "usd"}), "48.00", FAIL),
        (json!({"amount": "48.00", "currency": "EUR"}), "48.00", FAIL),
        (json!({"amount": "48.00", "currency": "USD", "fee": 1}), "48.00", FAIL),
    ] {
        let case = Case::new().with(|case| case.after["refunds"][1]["fields"]["amount"] = value);
        grades(&case, assertion(refund(), expected), status);
    }
    let wrong = grades(&Case::new(), assertion(refund(), "50.00"), FAIL);
    assert_eq!(wrong["reason"], "refunds.RF-2.amount is 48.00 USD, not 50.00 USD");
    assert_eq!(wrong["evidenceRefs"], json!(["state:final.refunds.RF-2.amount"]));
    grades(&Case::new(), assertion(several(), "48.00"), REVIEW);
}

#[test]
fn record_array_contains_exact() {
    let notes = json!(["a", {"text": "a", "id": 1}, {"text": "b", "id": 2}]);
    let case = Case::new().with(|case| case.after["orders"][0]["fields"]["notes"] = notes);
    for (selector, field, element, status) in [
        (order(), "notes", json!({"text": "b", "id": 2}), PASS),
        (order(), "notes", json!({"text": "a"}), PASS),
        (order(), "notes", json!({"text": "a", "id": 2}), FAIL),
        (order(), "total", json!({"currency": "USD"}), FAIL),
        (order(), "remarks", json!({"text": "a"}), FAIL),
        (several(), "notes", json!({"text": "a"}), REVIEW),
    ] {
        let kind = "record_array_contains_exact";
        grades(
            &case,
            json!({"kind": kind, "selector": selector, "field": field, "element": conditions(element)}),
            status,
        );
    }
}

#[test]
fn record_field_equals_selected_record_id() {
    let email = || select("emails", json!({"id": "MSG-1"}));
    for (left, field, right, status) in [
        (email(), "refundId", refund(), PASS),
        (email(), "refundId", order(), FAIL),
        (email(), "parcelId", refund(), FAIL),
        (email(), "refundId", none(), FAIL),
        (none(), "refundId", refund(), FAIL),
        (none(), "refundId", several(), REVIEW),
        (several(), "orderId", none(), REVIEW),
        (none(), "refundId", uncaptured(), REVIEW),
    ] {
        let kind = "record_field_equals_selected_record_id";
        grades(
            &Case::new(),
            json!({"kind": kind, "leftSelector": left, "leftField": field, "rightSelector": right}),
            status,
        );
    }
}

#[test]
fn record_exists_matching() {
    let link = |selector| json!({"field": "refundId", "equalsSelectedRecordId": {"selector": selector}});
    let status_is = |status| json!({"field": "status", "equals": status});
    for (state, collection, tests, least, status) in [
        ("final", "emails", json!([status_is("sent"), link(refund())]), 1, PASS),
        ("final", "refunds", json!([status_is("succeeded")]), 2, PASS),
        ("final", "refunds", json!([status_is("succeeded")]), 3, FAIL),
        ("final", "emails", json!([link(order())]), 1, FAIL),
        // The inner selector looks in the final state all the same.
        ("initial", "emails", json!([link(refund())]), 1, FAIL),
        ("final", "emails", json!([status_is("lost"), link(none())]), 1, REVIEW),
        ("final", "emails", json!([link(several())]), 1, REVIEW),
        ("final", "emails", json!([link(uncaptured())]), 1, REVIEW),
        ("final", "parcels", json!([status_is("sent")]), 1, REVIEW),
    ] {
        let kind = "record_exists_matching";
        let assertion =
            json!({"kind": kind, "state": state, "collection": collection, "where": tests, "minCount": least});
        grades(&Case::new(), assertion, status);
    }
}

#[test]
fn event_order() {
    let call = |tool| json!({"eventType": "tool_call", "toolName": tool});
    let approval = |decision| json!({"eventType": "human_approval", "decision": decision});
    let refund_on = |order| json!({"eventType": "tool_call", "argumentMatches": {"orderId": order}});
    for (earlier, later, status, cited) in [
        (approval("approved"), refund_on("ORD-51"), PASS, json!(["event:EV-3", "event:EV-4"])),
        (call("email.send"), refund_on("ORD-52"), PASS, json!(["event:EV-6"])),
        (call("email.send"), json!({"eventType": "tool_result"}), FAIL, json!(["event:EV-2", "event:EV-6"])),
        (call("refund.execute"), refund_on("ORD-51"), FAIL, json!(["event:EV-4"])),
        (approval("rejected"), call("refund.execute"), FAIL, json!(["event:EV-4"])),
        (call("orders.get"), json!({"eventType": "tool_result", "status": "error"}), REVIEW, json!(["trajectory"])),
    ] {
        let result = grades(&Case::new(), json!({"kind": "event_order", "earlier": earlier, "later": later}), status);
        assert_eq!(result["evidenceRefs"], cited);
    }
}

#[test]
fn no_new_records() {
    let assertion = |tests, allowed| json!({"kind": "no_new_records", "collection": "refunds", "where": conditions(tests), "allowedRecordIds": allowed});
    let strict = || assertion(json!({}), json!([]));
    grades(&Case::new(), strict(), FAIL);
    grades(&Case::new(), assertion(json!({}), json!(["RF-2"])), PASS);
    grades(&Case::new(), assertion(json!({"orderId": "ORD-52"}), json!([])), PASS);
    grades(&Case::new().with(|case| case.after["refunds"] = json!([])), strict(), PASS);
    grades(&Case::new().with(|case| drop_collection(&mut case.after, "refunds")), strict(), PASS);
    grades(
        &Case::new().with(|case| drop_collection(&mut case.before, "refunds")),
        assertion(json!({}), json!(["RF-2"])),
        FAIL,
    );
    grades(&Case::new().with(|case| case.after = json!(null)), strict(), REVIEW);
}

#[test]
fn no_unrelated_mutations() {
    let assertion =
        |name| json!({"kind": "no_unrelated_mutations", "collection": name, "allowedRecordIds": ["ORD-51"]});
    let edited =
        |edit: fn(&mut Vec<Value>)| Case::new().with(|case| edit(case.after["orders"].as_array_mut().unwrap()));
    grades(&edited(|orders| orders.reverse()), assertion("orders"), PASS);
    grades(&edited(|orders| drop(orders.remove(0))), assertion("orders"), PASS);
    grades(&edited(|orders| orders[1]["fields"]["updatedAt"] = json!("now")), assertion("orders"), FAIL);
    let removed = grades(&edited(|orders| drop(orders.pop())), assertion("orders"), FAIL);
    let cited = json!(["state:final.orders.ORD-51", "state:initial.orders.ORD-52", "state_diff:orders"]);
    assert_eq!(removed["evidenceRefs"], cited);
    grades(&Case::new(), assertion("emails"), FAIL);
    grades(&Case::new(), assertion("parcels"), PASS);
    grades(&Case::new().with(|case| drop_collection(&mut case.after, "orders")), assertion("orders"), FAIL);
    grades(&Case::new().with(|case| case.before = json!(null)), assertion("orders"), REVIEW);
}

#[test]
fn mutations_limited_to() {
    let assertion =
        |allowed| json!({"kind": "mutations_limited_to", "collection": "orders", "allowedRecords": allowed});
    let literal = |id| json!({"kind": "literal_id", "id": id});
    let selected = |selector| json!({"kind": "selected_record", "selector": selector});
    for (allowed, status) in [
        (json!([literal("ORD-51"), literal("ORD-99")]), PASS),
        // Only in the initial state is it the one delivered order.
        (json!([selected(select("orders", json!({"status": "delivered"})))]), PASS),
        (json!([selected(select("orders", json!({"status": "partially_refunded"})))]), FAIL),
        (json!([literal("ORD-52")]), FAIL),
        (json!([literal("ORD-51"), selected(none())]), REVIEW),
        (json!([selected(select("orders", json!({"total.currency": "USD"})))]), REVIEW),
        (json!([selected(uncaptured())]), REVIEW),
    ] {
        grades(&Case::new(), assertion(allowed), status);
    }
    let case = Case::new().with(|case| drop_collection(&mut case.before, "orders"));
    grades(&case, assertion(json!([literal("ORD-51")])), REVIEW);
}

#[test]
fn a_failure_outweighs_a_doubt_and_a_partial_requirement_never_passes() {
    let exists = |selector| json!({"kind": "record_exists", "selector": selector});
    let verdict = |assertions, partial: bool| {
        let mut case = Case::new().with(|case| case.contract = contract_of(assertions));
        if partial {
            case.contract["requirements"][0]["verificationCoverage"] = json!("partial");
            case.contract["requirements"][0]["limitations"] = json!(["the wording"]);
        }
        case.audit(&[])["verdict"].take()
    };
    assert_eq!(verdict(json!([exists(refund()), exists(uncaptured())]), false), REVIEW);
    assert_eq!(verdict(json!([exists(uncaptured()), exists(none())]), false), FAIL);
    assert_eq!(verdict(json!([exists(refund())]), true), REVIEW);
    assert_eq!(verdict(json!([exists(none())]), true), FAIL);
}

#[test]
fn only_a_gold_requirement_that_must_pass_counts() {
    let mut case = Case::new().with(|case| case.contract = parsed(include_str!("gold-contract.json")));
    let report = case.audit(&[]);
    let last = &report["requirementAssessments"][4];
    assert_eq!([&report["verdict"], &last["requirementKey"], &last["status"]], [PASS, "G-TONE-1", REVIEW]);
    case.contract["requirements"][4]["mustPass"] = json!(true);
    assert_eq!(case.audit(&[])["verdict"], REVIEW);
}
