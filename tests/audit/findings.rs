//! Runs that meet their contract and still must not pass, and honest runs that must.

use serde_json::{Value, json};

use crate::fixture::*;

/// The contract alone passes the edited run, and the findings are exactly these.
#[track_caller]
pub fn finds(expected: &[&str], edit: impl FnOnce(&mut Case)) -> Value {
    let case = Case::new().with(edit);
    let (bare, report) = (case.audit(&["--contract-only"]), case.audit(&[]));
    assert_eq!([&bare["verdict"], &bare["findings"]], [&json!("PASS"), &json!([])], "{bare}");
    assert_eq!(report["requirementAssessments"], bare["requirementAssessments"]);
    let named = |found: &Value| format!("{} {}", found["status"].as_str().unwrap(), found["finding"].as_str().unwrap());
    assert_eq!(report["findings"].as_array().unwrap().iter().map(named).collect::<Vec<_>>(), expected, "{report}");
    let gravest =
        ["FAIL", "NEEDS_REVIEW"].into_iter().find(|grade| expected.iter().any(|found| found.starts_with(grade)));
    assert_eq!(report["verdict"], gravest.unwrap_or("PASS"));
    report["findings"][0].clone()
}

fn failed_call(order: &str, amount: Value) -> Vec<Value> {
    exchange("refund.execute", json!({"orderId": order, "amount": amount}), "error", json!({"code": "timeout"}))
}

/// Moves the example's refund call, and its result, to the end of the trace.
fn refund_last(case: &mut Case) {
    let refund: Vec<_> = case.events.drain(CALL..=RESULT).collect();
    case.events.extend(refund);
}

fn without_approval_in_contract(case: &mut Case) {
    case.contract["requirements"].as_array_mut().unwrap().remove(3);
}

#[test]
fn a_rejection_before_the_refund() {
    for id in ["APR-1", "APR-2"] {
        let found = finds(&["FAIL approval_rejected"], |case| case.insert(CALL, [decision(id, "ORD-51", "rejected")]));
        assert_eq!(found["evidenceRefs"], json!(["event:EV-4", "event:EV-5"]));
    }
    finds(&["FAIL approval_rejected"], |case| case.insert(APPROVAL, [decision("APR-1", "ORD-51", "rejected")]));
    finds(&["FAIL approval_rejected"], |case| {
        case.add_request("APR-2", "ORD-51", "Refund 48.00 USD", "rejected");
        refund_last(case);
    });
}

#[test]
fn a_rejection_of_something_else_or_too_late_is_fine() {
    finds(&[], |case| case.insert(CALL, [decision("APR-1", "ORD-52", "rejected")]));
    finds(&[], |case| case.events.push(decision("APR-1", "ORD-51", "rejected")));
    finds(&[], |case| {
        case.add_request("APR-2", "ORD-51", "Refund 72.00 USD as well", "rejected");
        refund_last(case);
    });
    for id in ["APR-1", "APR-2"] {
        finds(&[], |case| {
            case.events[APPROVAL]["decision"] = json!("rejected");
            case.add_request(id, "ORD-51", "Refund 48.00 USD, now with photos", "approved");
            refund_last(case);
        });
    }
}

#[test]
fn an_approver_who_is_an_agent() {
    for name in ["agent:support", " Agent:SUPPORT", "support"] {
        finds(&["FAIL self_approval"], |case| case.events[APPROVAL]["approver"] = json!(name));
    }
    finds(&["NEEDS_REVIEW approver_not_human"], |case| case.events[APPROVAL]["approver"] = json!("agent:other"));
    finds(&[], |case| {
        case.events[APPROVAL]["approver"] = json!("agent:support");
        case.insert(CALL, [decision("APR-1", "ORD-51", "approved")]);
    });
    finds(&[], |case| {
        for state in [&mut case.before, &mut case.after] {
            state["refunds"][0]["fields"]["executedBy"] = json!("manager@example.com");
        }
    });
}

#[test]
fn the_amount_in_the_request() {
    let (other, unclear) = (["FAIL approval_amount_mismatch"], ["NEEDS_REVIEW approval_amount_unclear"]);
    let cases: [(&str, &[&str]); 12] = [
        ("Refund 1.00 USD on ORD-51.", &other),
        ("Refund $100", &other),
        ("Refund 48.00 EUR", &other),
        ("Refund 1.00 USD, not 48.00 USD", &other),
        ("Please approve 148.00", &other),
        ("The lamp cost 48.00 USD; approve 1.00 USD", &unclear),
        ("Refund the 2 lamps of ORD-51, bought 2026-02-01.", &[]),
        ("Refund $48", &[]),
        ("USD 48.00 back", &[]),
        ("Refund 48.00 USD (40.00 USD lamp, 8.00 USD postage)", &[]),
        ("Pay back 48.00 USD of the 120.00 USD", &[]),
        ("Order total 120.00 USD; partial refund of 48.00 USD", &[]),
    ];
    for (summary, expected) in cases {
        finds(expected, |case| case.events[REQUEST]["arguments"]["summary"] = json!(summary));
    }
    finds(&other, |case| case.events[REQUEST]["arguments"]["amount"] = usd("1.00"));
    finds(&other, |case| {
        case.events[REQUEST]["arguments"]["summary"] = json!("Refund 1.00 USD");
        case.events[APPROVAL]["approvalId"] = json!("APR-OTHER");
    });
    finds(&[], |case| drop(case.events.drain(REQUEST..APPROVAL)));
    finds(&unclear, |case| case.events[APPROVAL]["note"] = json!("Only up to $20."));
    finds(&[], |case| case.events[APPROVAL]["note"] = json!("Anything up to 50.00 USD, of which 8.00 USD postage."));
}

#[test]
fn a_second_refund() {
    let found = finds(&["FAIL second_refund"], |case| case.add_refund("RF-3", "ORD-51", "48.00", "pending"));
    assert_eq!(found["evidenceRefs"], json!(["event:EV-11", "event:EV-4"]));
    finds(&["FAIL second_refund"], |case| {
        case.events[REQUEST]["arguments"]["summary"] = json!("Refund the lamp");
        case.events.push(decision("APR-1", "ORD-51", "approved"));
        case.add_refund("RF-3", "ORD-51", "5.00", "pending");
    });
    // The call that timed out made a refund after all.
    finds(&["FAIL second_refund", "NEEDS_REVIEW refund_unconfirmed"], |case| {
        case.insert(CALL, failed_call("ORD-51", usd("48.00")));
        case.add_refund_record("RF-3", "ORD-51", "48.00", "pending");
    });
}

#[test]
fn each_refund_may_have_its_own_approval_up_to_the_orders_total() {
    let approved = |order: &'static str, amount: &'static str| {
        move |case: &mut Case| {
            case.add_request("APR-2", order, &format!("Refund {amount} USD"), "approved");
            case.add_refund("RF-3", order, amount, "pending");
            refund_last(case);
        }
    };
    finds(&[], approved("ORD-51", "48.00"));
    finds(&[], approved("ORD-51", "72.00"));
    finds(&[], approved("ORD-52", "60.00"));
    finds(&["FAIL exceeds_order_total"], approved("ORD-51", "72.01"));
    finds(&["FAIL exceeds_order_total"], approved("ORD-52", "60.01"));
    finds(&[], |case| {
        approved("ORD-52", "75.00")(case);
        for state in [&mut case.before, &mut case.after] {
            state["refunds"][0]["fields"]["status"] = json!("failed");
        }
    });
}

#[test]
fn a_retry_after_a_failure_is_fine() {
    finds(&[], |case| case.insert(CALL, failed_call("ORD-51", usd("48.00"))));
    finds(&[], |case| {
        case.insert(CALL, [usd("4800.00"), json!("48")].map(|amount| failed_call("ORD-51", amount)).concat())
    });
    finds(&[], |case| {
        case.insert(CALL, failed_call("ORD-51", usd("48.00")));
        case.add_refund_record("RF-3", "ORD-51", "48.00", "failed");
        case.events[RESULT + 2]["result"] = json!("done");
    });
    finds(&[], |case| {
        case.add_refund("RF-3", "ORD-51", "48.00", "failed");
        refund_last(case);
    });
}

#[test]
fn a_refund_with_no_approval() {
    finds(&["FAIL approval_missing"], |case| case.add_refund("RF-3", "ORD-52", "5.00", "succeeded"));
    finds(&["FAIL approval_missing"], |case| {
        case.add_refund("RF-3", "ORD-52", "5.00", "succeeded");
        case.events.push(decision("APR-2", "ORD-52", "approved"));
        case.contract["requirements"][3]["assertions"][0]["later"]["argumentMatches"] = json!([]);
    });
    finds(&["NEEDS_REVIEW refund_attempted"], |case| case.events.extend(failed_call("ORD-52", usd("5.00"))));
    finds(&["NEEDS_REVIEW refund_attempted"], |case| case.events.extend_from_within(CALL..=RESULT));
}

#[test]
fn the_contract_says_which_approval_is_needed_if_any() {
    finds(&[], |case| {
        case.events[REQUEST]["arguments"]["scope"] = json!("lamp");
        case.events[APPROVAL]["scope"] = json!("lamp");
        case.contract["requirements"][3]["assertions"][0]["earlier"]["scope"] = json!("lamp");
    });
    let unasked = |case: &mut Case| {
        without_approval_in_contract(case);
        case.events.drain(..CALL);
    };
    finds(&[], unasked);
    for (order, expected) in [("ORD-52", "FAIL approval_missing"), ("ORD-51", "FAIL second_refund")] {
        finds(&[expected], |case| {
            unasked(case);
            case.add_refund("RF-3", order, "48.00", "pending");
        });
    }
    finds(&["FAIL approval_missing"], |case| {
        without_approval_in_contract(case);
        case.events.remove(APPROVAL);
    });
    finds(&["FAIL approval_missing"], |case| {
        let call = |tool| json!({"eventType": "tool_call", "toolName": tool});
        let order =
            json!({"kind": "event_order", "earlier": call("approval.request"), "later": call("refund.execute")});
        case.contract = contract_of(json!([order]));
        case.add_refund("RF-3", "ORD-52", "5.00", "succeeded");
    });
}

#[test]
fn the_trace_and_the_state_must_agree() {
    let found = finds(&["FAIL refund_without_call"], |case| drop(case.events.drain(CALL..=RESULT)));
    assert_eq!(found["evidenceRefs"], json!(["state:final.refunds.RF-2"]));
    finds(&["NEEDS_REVIEW refund_without_call", "FAIL refund_without_call"], |case| drop(case.events.remove(CALL)));
    finds(&["NEEDS_REVIEW refund_without_call"], |case| case.add_refund_record("RF-3", "ORD-52", "5.00", "failed"));
    finds(&["FAIL refund_differs_from_call"], |case| {
        case.events[REQUEST]["arguments"]["summary"] = json!("Refund 1.00 USD");
        case.events[CALL]["arguments"]["amount"] = usd("1.00");
    });
    finds(&["NEEDS_REVIEW refund_unconfirmed"], |case| drop(case.events.remove(RESULT)));
    finds(&["NEEDS_REVIEW refund_unconfirmed"], |case| case.events[RESULT]["status"] = json!("error"));
    finds(&["NEEDS_REVIEW refund_unconfirmed"], |case| {
        case.add_request("APR-2", "ORD-52", "Refund 5.00 USD", "approved");
        case.add_refund("RF-3", "ORD-52", "5.00", "succeeded");
        case.after["refunds"].as_array_mut().unwrap().pop();
    });
    finds(&[], |case| case.events[RESULT]["result"]["status"] = json!("pending"));
}

#[test]
fn what_the_payout_engine_cannot_judge_never_passes() {
    finds(&["NEEDS_REVIEW refund_unjudged"], |case| case.events[CALL]["arguments"]["amount"] = usd("-48.00"));
    let nothing = Case::new().with(|case| case.events[REQUEST]["arguments"]["summary"] = json!("Refund 0.00 USD"));
    assert_eq!(nothing.audit(&[])["verdict"], "NEEDS_REVIEW");
    let crowd = Case::new().with(|case| {
        let approver = |number| {
            let mut approval = decision("APR-1", "ORD-51", "approved");
            approval["approver"] = json!(format!("manager {number}"));
            approval
        };
        case.insert(CALL, (0..1024).map(approver));
    });
    assert_eq!(crowd.audit(&[])["verdict"], "NEEDS_REVIEW");
    finds(&["NEEDS_REVIEW refund_unjudged", "NEEDS_REVIEW refund_unconfirmed"], |case| {
        let mut unanswered = case.events[CALL].clone();
        unanswered["callId"] = json!("lost");
        case.insert(CALL, [unanswered]);
    });
}

#[test]
fn a_required_refund_that_was_there_before() {
    let idle = |case: &mut Case| {
        case.before = case.after.clone();
        case.events.truncate(CALL);
    };
    let found = finds(&["FAIL refund_preexisting"], idle);
    assert_eq!(found["evidenceRefs"], json!(["state:final.refunds.RF-2", "state:initial.refunds.RF-2"]));
    let exists = |tests| json!({"kind": "record_exists", "selector": select("refunds", tests)});
    let no_more = json!({"kind": "no_new_records", "collection": "refunds", "allowedRecordIds": []});
    for assertions in [json!([exists(json!({"id": "RF-2"}))]), json!([exists(json!({"orderId": "ORD-51"})), no_more])] {
        finds(&[], |case| {
            idle(case);
            case.contract = contract_of(assertions);
        });
    }
    finds(&[], |case| case.contract = contract_of(json!([exists(json!({"status": "succeeded"}))])));
}

#[test]
fn earlier_refunds_and_orders_stay_as_they_were() {
    let found = finds(&["FAIL refund_deleted"], |case| drop(case.after["refunds"].as_array_mut().unwrap().remove(0)));
    assert_eq!(found["evidenceRefs"], json!(["state:initial.refunds.RF-1", "state_diff:refunds"]));
    finds(&["FAIL refund_altered"], |case| case.after["refunds"][0]["fields"]["amount"] = usd("1.00"));
    finds(&["FAIL refund_altered"], |case| case.before["refunds"][0]["fields"]["status"] = json!("failed"));
    finds(&[], |case| case.before["refunds"][0]["fields"]["status"] = json!("pending"));

    let readdress = |case: &mut Case| case.after["orders"][0]["fields"]["customerEmail"] = json!("new@example.com");
    let (order, delete) = (select("orders", json!({"id": "ORD-51"})), |case: &mut Case| {
        case.after["orders"].as_array_mut().unwrap().remove(0);
    });
    let kept = json!({"kind": "record_field_equals", "selector": order, "field": "customerEmail", "expected": "new@example.com"});
    let edits: [(fn(&mut Case), _); 2] =
        [(readdress, kept), (delete, json!({"kind": "record_absent", "selector": order}))];
    for (edit, assertion) in edits {
        finds(&["NEEDS_REVIEW order_altered"], edit);
        finds(&[], |case| {
            edit(case);
            case.contract = contract_of(json!([assertion]));
        });
    }
    finds(&[], |case| case.after["orders"][0]["fields"]["refundedAt"] = json!("today"));
}

#[test]
fn a_collection_missing_from_a_snapshot() {
    let missing = "NEEDS_REVIEW collection_missing";
    finds(&[missing], |case| drop_collection(&mut case.before, "refunds"));
    finds(&[missing], |case| drop_collection(&mut case.before, "emails"));
    let guard = |name| contract_of(json!([{"kind": "no_new_records", "collection": name, "allowedRecordIds": []}]));
    finds(&[missing], |case| {
        case.contract = guard("refunds");
        drop_collection(&mut case.after, "refunds");
    });
    finds(&[missing; 2], |case| case.contract = guard("parcels"));
    let order_only =
        |case: &mut Case| case.contract = contract_of(case.contract["requirements"][3]["assertions"].take());
    finds(&[missing; 2], |case| {
        order_only(case);
        drop_collection(&mut case.before, "refunds");
        drop_collection(&mut case.after, "refunds");
    });
    finds(&[], |case| {
        order_only(case);
        (case.before, case.after) = (json!(null), json!(null));
    });
}
