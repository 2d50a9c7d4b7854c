//! What `reconcile` finds, and what it is willing to settle.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::{DAY, START, Shop};

/// The refund `re_n` of the charge `ch_n`.
fn refund(number: u32, cents: u32, status: &str) -> Value {
    json!({"id": format!("re_{number}"), "object": "refund", "amount": cents, "currency": "usd", "status": status,
        "charge": format!("ch_{number}"), "created": START + 5, "metadata": {}})
}

fn with(mut refund: Value, field: &str, value: impl Into<Value>) -> Value {
    refund[field] = value.into();
    refund
}

fn named(refund: Value, ticket: &str) -> Value {
    with(refund, "metadata", json!({"ticket": ticket, "attempt": "a1"}))
}

fn against(shop: &Shop, refunds: &[Value]) -> Scratch {
    let scratch = shop.written();
    scratch.write("stripe.json", format!("{:#}", json!({"object": "list", "data": refunds, "has_more": false})));
    scratch
}

fn settled(scratch: &Scratch) -> Vec<String> {
    assert!(scratch.call("reconcile log.jsonl stripe.json --out settled.jsonl").code < 2);
    let told = |line: Value| {
        ["ticket", "outcome", "amount"].map(|key| line["payload"][key].as_str().unwrap_or("-").to_owned()).join(" ")
    };
    scratch.read("settled.jsonl").lines().map(|line| told(line.parse().unwrap())).collect()
}

#[test]
fn it_finds_each_difference_both_ways() {
    let mut shop = Shop::default();
    shop.paid(1, "10").paid(2, "20").paid(4, "40").paid(5, "50").timed_out(6, "60");
    let refunds = [
        refund(1, 1000, "succeeded"),
        refund(3, 3000, "succeeded"),
        refund(4, 4400, "succeeded"),
        refund(5, 5000, "failed"),
        refund(7, 7000, "canceled"),
    ];
    let scratch = against(&shop, &refunds);
    assert_eq!(
        scratch.findings("stripe.json"),
        ["absent_at_provider re_2", "absent_here re_3", "amount_differs re_4", "status_differs re_5", "unsettled T-6"]
    );
    scratch
        .call("reconcile log.jsonl stripe.json")
        .exits(1)
        .says("USD: 120.00 paid here, 84.00 at the provider")
        .says("1 refund in agreement, 4 differences");
}

#[test]
fn a_second_receipt_and_an_empty_list_are_compared_too() {
    let mut shop = Shop::default();
    shop.paid(1, "10").add("payout.succeeded", 1, json!({"amount": "10", "receipt": "re_9"}));
    assert_eq!(against(&shop, &[refund(1, 1000, "succeeded")]).findings("stripe.json"), ["absent_at_provider re_9"]);
    assert_eq!(against(&shop, &[]).findings("stripe.json").len(), 2);
}

#[test]
fn a_period_limits_both_sides_and_a_refund_across_its_edge_is_no_difference() {
    let mut shop = Shop::default();
    shop.paid(1, "10").paid(2, "20").after_days(30).paid(3, "30").paid(4, "40");
    let december = |number, cents| with(refund(number, cents, "succeeded"), "created", START + 30 * DAY);
    let scratch =
        against(&shop, &[december(2, 2000), december(3, 3000), refund(4, 4000, "succeeded"), refund(8, 1, "pending")]);
    let crossing = ["other_period re_4", "other_period re_2"];
    assert_eq!(scratch.findings("stripe.json --month 2026-12"), crossing);
    let december = scratch.call("reconcile log.jsonl stripe.json --month 2026-12").exits(0);
    december.says("in only one side's total").says("receipt re_2").says("3 refunds in agreement, 0 differences");
    let november = scratch.findings("stripe.json --month 2026-11");
    assert_eq!(november, [["absent_at_provider re_1", "absent_here re_8"], crossing].concat());
}

#[test]
fn a_refund_of_another_order_differs_where_the_log_has_the_providers_id() {
    let (psp, other_psp) = ("QFQTPCQ8HXSKGK82", "V4HZ4RBFJGXXGN82");
    // The log's order and its payment, the provider's charge and its payment intent, and whether they differ.
    for (order, payment, charge, intent, differs) in [
        ("ch_1", None, Some("ch_999"), None, true),
        ("ch_1", None, Some("py_999"), None, true),
        ("pi_1", None, Some("ch_999"), Some("pi_999"), true),
        ("A-1", Some("ch_1"), Some("ch_999"), None, true),
        ("A-1", Some(psp), Some(other_psp), None, true),
        ("A-1", None, Some("ch_2"), None, true),
        ("A-1", Some("ch_1"), Some("ch_1"), None, false),
        ("A-1", Some("pi_1"), Some("ch_1"), Some("pi_1"), false),
        ("A-1", Some("pi_1"), Some("ch_1"), None, false),
        ("A-1", None, Some("ch_1"), None, false),
        ("2026110200000001", None, Some(psp), None, false),
        ("ch_1", None, None, None, false),
    ] {
        let mut shop = Shop::default();
        for (order, payment) in payment.map(|it| (order, it)).into_iter().chain([("A-2", "ch_2")]) {
            shop.add("order.linked", 0, json!({"order": order, "payment": payment}));
        }
        shop.allowed_on(1, order, "10").add("payout.succeeded", 1, json!({"amount": "10", "receipt": "re_1"}));
        let theirs = with(with(refund(1, 1000, "succeeded"), "charge", charge), "payment_intent", intent);
        let expected = if differs { &["order_differs re_1"][..] } else { &[] };
        assert_eq!(against(&shop, &[theirs]).findings("stripe.json"), expected, "{order} {payment:?} {charge:?}");
    }
}

#[test]
fn a_refund_of_another_order_settles_nothing() {
    let mut shop = Shop::default();
    shop.timed_out(1, "10").timed_out(2, "10");
    let refunds = [named(refund(8, 1000, "succeeded"), "T-1"), named(refund(9, 1000, "failed"), "T-2")];
    let scratch = against(&shop, &refunds);
    assert_eq!(settled(&scratch), [""; 0]);
    scratch.call("reconcile log.jsonl stripe.json").exits(1).says("order ch_1, receipt re_8").says("order ch_8, line");
}

#[test]
fn a_refund_with_no_receipt_here_is_paired_by_its_order_but_only_once_and_only_nearby() {
    let mut shop = Shop::default();
    for (number, order) in [(1, "ch_1"), (2, "pi_2"), (3, "ch_3")] {
        shop.allowed_on(number, order, "10").add("payout.succeeded", number, json!({"amount": "10"}));
    }
    let refunds = [
        refund(1, 1000, "succeeded"),
        with(with(refund(9, 1000, "succeeded"), "charge", "ch_1"), "created", START + 60),
        with(refund(2, 1000, "succeeded"), "payment_intent", "pi_2"),
        with(refund(3, 1000, "succeeded"), "created", START + 20 * DAY),
    ];
    assert_eq!(
        against(&shop, &refunds).findings("stripe.json"),
        ["absent_at_provider T-3", "absent_here re_9", "absent_here re_3"]
    );
}

#[test]
fn what_it_settles_can_be_added_to_the_log_and_then_agrees() {
    let mut shop = Shop::default();
    shop.timed_out(1, "10").timed_out(2, "20").allowed(3, "30").paid(4, "40");
    let refunds = [
        refund(1, 1000, "succeeded"),
        named(refund(2, 2000, "failed"), "T-2"),
        named(refund(3, 2500, "succeeded"), "T-3"),
        refund(4, 4000, "failed"),
    ];
    let scratch = against(&shop, &refunds);
    assert_eq!(settled(&scratch), ["T-1 paid 10.00", "T-2 not_paid -", "T-3 paid 25.00", "T-4 not_paid -"]);
    scratch.write("log.jsonl", scratch.read("log.jsonl") + &scratch.read("settled.jsonl"));
    assert!(scratch.findings("stripe.json").is_empty() && settled(&scratch).is_empty());
    scratch.call("register log.jsonl").exits(0).says(",re_1,").complains("USD: 35.00 paid");
    scratch.call("reconcile log.jsonl stripe.json --out log.jsonl").exits(2).complains("choose another name");
}

#[test]
fn it_frees_no_money_on_absence_on_a_guess_or_beside_a_success() {
    let mut shop = Shop::default();
    shop.timed_out(1, "10").timed_out(2, "20").timed_out(3, "30").timed_out(6, "60");
    shop.allowed_on(4, "ch_4", "40").allowed_on(5, "ch_4", "40");
    shop.add("payout.succeeded", 6, json!({"amount": "60", "receipt": "re_6"}));
    let refunds = [
        refund(2, 2000, "failed"),
        named(refund(3, 3000, "pending"), "T-3"),
        named(refund(9, 3000, "failed"), "T-3"),
        refund(4, 4000, "succeeded"),
        refund(6, 6000, "failed"),
        named(refund(7, 6000, "succeeded"), "T-6"),
    ];
    assert_eq!(settled(&against(&shop, &refunds)), [""; 0]);
}
