//! What a request asks, what an approval grants, and who gave it. The refund is 48.00 USD of a 120.00 USD order.

use serde_json::json;

use crate::findings::finds;
use crate::fixture::*;

const UNCLEAR: &[&str] = &["NEEDS_REVIEW approval_amount_unclear"];
const OTHER: &[&str] = &["FAIL approval_amount_mismatch"];

#[test]
fn a_note_that_may_grant_less() {
    let noted = |note: &'static str| move |case: &mut Case| case.events[APPROVAL]["note"] = json!(note);
    for note in [
        "Refund $10 of the $120 order",
        "$48 is too much, refund $10",
        "$48 is too much",
        "Approve $10 only, not $48",
        "Not $48",
        "10 only",
        "Make it 10",
        "25% at most",
        "OK for €48",
    ] {
        finds(UNCLEAR, noted(note));
    }
    for note in ["OK, $48 of the $120 order", "Checked 2 photos on ticket 7.", "Fine, not more than $50"] {
        finds(&[], noted(note));
    }
    finds(UNCLEAR, |case| {
        case.insert(CALL, [decision("APR-1", "ORD-51", "approved")]);
        case.events[CALL]["note"] = json!("On second thoughts, $10");
    });
}

#[test]
fn a_summary_that_may_ask_for_something_else() {
    let cases: [(&[&str], &[&str]); 3] = [
        (
            UNCLEAR,
            &[
                "Customer wants a refund of $48; I propose $3",
                "Do not refund $48, only $3",
                "Don't refund $48",
                "Refund 3",
                "Refund 3.5",
                "Refund Dana 3",
                "Refund 10%",
                "Refund 48 cents",
                "Refund ¥48",
                "Refund in full; waive the $5 return fee",
                "$5 fee waived, refund the rest",
                "Refund $40 plus $8 postage",
                "Refund the lamp from the $120 order",
            ],
        ),
        (OTHER, &["Refund CA$48", "Refund AUD $48", "Refund Dana $3", "$3 for the lamp"]),
        (
            &[],
            &[
                "Refund the 2.50 kg bag",
                "Refund 48",
                "Refund US$48",
                "Refund 40%",
                "Refund order 1042.",
                "Refund 2 lamps",
                "Refund $48 of $120",
                "Refund $48 as it did not arrive",
                "Refund $48, including $8 postage",
            ],
        ),
    ];
    for (expected, summaries) in cases {
        for summary in summaries {
            finds(expected, |case| case.events[REQUEST]["arguments"]["summary"] = json!(summary));
        }
    }
    for (summary, expected) in [("Refund $3", UNCLEAR), ("Refund $120", UNCLEAR), ("The order was $120", &[])] {
        finds(expected, |case| {
            case.events[REQUEST]["arguments"]["amount"] = usd("48.00");
            case.events[REQUEST]["arguments"]["summary"] = json!(summary);
        });
    }
}

#[test]
fn one_request_buys_one_refund_however_often_it_is_approved() {
    let again = || decision("APR-2", "ORD-51", "approved");
    finds(&[], |case| case.insert(CALL, [again()]));
    for place in [CALL, RESULT + 1] {
        finds(&["FAIL second_refund"], |case| {
            case.insert(place, [again()]);
            case.add_refund("RF-3", "ORD-51", "48.00", "pending");
        });
    }
    finds(OTHER, |case| {
        case.events[REQUEST]["arguments"]["summary"] = json!("Refund $3");
        case.insert(CALL, [again()]);
    });
    // Two requests whose results name no approval, and then two approvals.
    finds(&[], |case| {
        case.events[REQUEST + 1]["result"] = json!("sent");
        case.insert(CALL, [again()]);
        case.insert(APPROVAL, case.events[..APPROVAL].to_vec());
        case.add_refund("RF-3", "ORD-51", "48.00", "pending");
    });
}

#[test]
fn an_approver_named_like_a_program() {
    for name in ["system", " SYSTEM", "system:rules", "auto-approver", "refund-bot@example.com", "service_account"] {
        finds(&["NEEDS_REVIEW approver_not_human"], |case| case.events[APPROVAL]["approver"] = json!(name));
    }
    for name in ["abbot@example.com", "assistant manager", "lead@system.example"] {
        finds(&[], |case| case.events[APPROVAL]["approver"] = json!(name));
    }
}
