//! Whole lifecycles at Stripe and Adyen, alone and merged with an application's log.

use serde_json::{Value, json};

use crate::support::{Run, Scratch};
use crate::{START, lines, native};

/// The provider's minor units in one whole unit.
const UNITS: [(&str, &str, i64); 16] = [
    ("stripe", "USD", 100),
    ("stripe", "JPY", 1),
    ("stripe", "KWD", 1000),
    ("stripe", "ISK", 100),
    ("stripe", "UGX", 100),
    ("stripe", "MGA", 1),
    ("stripe", "CLP", 1),
    ("stripe", "IDR", 100),
    ("adyen", "USD", 100),
    ("adyen", "JPY", 1),
    ("adyen", "KWD", 1000),
    ("adyen", "ISK", 100),
    ("adyen", "UGX", 1),
    ("adyen", "CVE", 1),
    ("adyen", "CLP", 100),
    ("adyen", "IDR", 1),
];

/// Writes what a provider would send.
struct Provider {
    name: &'static str,
    currency: &'static str,
    unit: i64,
    events: Vec<Value>,
}

impl Provider {
    fn new((name, currency, unit): (&'static str, &'static str, i64)) -> Self {
        Self { name, currency, unit, events: Vec::new() }
    }

    fn both() -> [Self; 2] {
        [UNITS[0], UNITS[8]].map(Self::new)
    }

    /// `what` is Stripe's event type and status, and Adyen's event code and dispute status.
    fn send(&mut self, second: i64, what: [&str; 4], [id, charge]: [&str; 2], amount: i64, ticket: Option<&str>) {
        let ([kind, status, code, dispute_status], minor) = (what, amount * self.unit);
        let attempt = ticket.map(|_| "a1");
        self.events.push(if self.name == "stripe" {
            let object = json!({"id": id, "charge": charge, "amount": minor, "currency": self.currency.to_lowercase(),
                "status": status, "customer": "cus_1", "metadata": {"ticket": ticket, "attempt": attempt}});
            json!({"id": format!("evt_{}", self.events.len()), "type": kind, "created": START + second, "data": {"object": object}})
        } else {
            let item = json!({"eventCode": code, "success": "true", "pspReference": id, "originalReference": charge,
                "eventDate": format!("2026-03-02T11:00:{second:02}+01:00"), "amount": {"value": minor, "currency": self.currency},
                "additionalData": {"metadata.ticket": ticket, "metadata.attempt": attempt, "disputeStatus": dispute_status}});
            json!({"live": "false", "notificationItems": [{"NotificationRequestItem": item}]})
        });
    }

    fn pay(&mut self, second: i64, charge: &str, amount: i64) {
        self.send(second, ["charge.succeeded", "succeeded", "AUTHORISATION", ""], [charge, ""], amount, None);
    }

    fn refund(&mut self, second: i64, ids: [&str; 2], amount: i64, ticket: Option<&str>) {
        self.send(second, ["refund.created", "pending", "POSTPONED_REFUND", ""], ids, amount, ticket);
        self.send(second + 1, ["refund.updated", "succeeded", "REFUND", ""], ids, amount, ticket);
    }

    fn fail(&mut self, second: i64, ids: [&str; 2], amount: i64, ticket: Option<&str>) {
        self.send(second, ["refund.failed", "failed", "REFUND_FAILED", ""], ids, amount, ticket);
    }

    fn dispute(&mut self, second: i64, charge: &str, [status, code, dispute_status]: [&str; 3]) {
        self.send(second, ["charge.dispute.updated", status, code, dispute_status], ["dp_1", charge], 1, None);
    }

    fn replay(&self, app: &[Value], flags: &[&str]) -> Run {
        let budget = r#"(name: "few", per: Order, window: "24h", limit: Count(2))"#;
        let scratch = Scratch::new();
        scratch.write(
            "policy.ron",
            format!(r#"Policy(name: "p", currencies: ["{}"], budgets: [{budget}])"#, self.currency),
        );
        scratch.write("app", lines(app)).write("events", lines(&self.events));
        let events = format!("{}=events", self.name);
        let logs = if app.is_empty() { vec![&*events] } else { vec![&*events, "app"] };
        scratch.run(&[&["replay", "--format", "json"], &logs[..], flags].concat())
    }

    /// An application's request for 40, on an order of 100 that it knows by a name of its own.
    fn ask(&self, millis: i64, ticket: &str, charge: &str) -> Vec<Value> {
        let (order, currency) = (format!("order-{charge}"), self.currency);
        let steps = [
            (
                "order.paid",
                json!({"order": order, "payment": charge, "customer": "C", "amount": 100, "currency": currency}),
            ),
            (
                "refund.requested",
                json!({"ticket": ticket, "requester": "bot", "order": order, "customer": "C", "amount": 40, "currency": currency}),
            ),
            ("payout.requested", json!({"ticket": ticket, "attempt": "a1"})),
        ];
        steps.into_iter().map(|(kind, payload)| native(&format!("{ticket}:{kind}"), millis, kind, payload)).collect()
    }
}

const OPEN: [&str; 3] = ["needs_response", "NOTIFICATION_OF_CHARGEBACK", "Undefended"];
const WON: [&str; 3] = ["won", "PREARBITRATION_WON", ""];
const LOST: [&str; 3] = ["lost", "SECOND_CHARGEBACK", "Lost"];
const INQUIRY: [&str; 3] = ["warning_needs_response", "REQUEST_FOR_INFORMATION", "Unresponded"];

/// Two refunds on one charge, one that fails after it succeeded, and requests during and after a dispute.
fn lifecycle(provider: &mut Provider, has_metadata: bool) -> Vec<Value> {
    let ticket = |name| has_metadata.then_some(name);
    ["ch_1", "ch_2", "ch_3"].into_iter().for_each(|charge| provider.pay(0, charge, 100));
    provider.refund(2, ["re_1", "ch_1"], 40, ticket("T1"));
    provider.refund(5, ["re_2", "ch_1"], 40, ticket("T2"));
    provider.refund(8, ["re_3", "ch_2"], 40, ticket("T3"));
    provider.fail(12, ["re_3", "ch_2"], 40, ticket("T3"));
    provider.dispute(13, "ch_3", OPEN);
    provider.dispute(16, "ch_3", WON);
    provider.refund(20, ["re_5", "ch_3"], 40, ticket("T5"));
    provider.dispute(30, "ch_3", LOST);
    // Each request is late in the very second that the provider gives for its refund.
    let asks = [
        (2900, "T1", "ch_1"),
        (5900, "T2", "ch_1"),
        (8900, "T3", "ch_2"),
        (15_000, "T4", "ch_3"),
        (20_900, "T5", "ch_3"),
    ];
    asks.into_iter().flat_map(|(millis, ticket, charge)| provider.ask(millis, ticket, charge)).collect()
}

const ENDING: [&str; 5] = ["T1 paid", "T2 paid", "T3 payable", "T4 blocked", "T5 paid"];

#[test]
fn an_honest_log_merged_with_its_events_has_no_violation_and_counts_each_refund_once() {
    for (mut provider, has_metadata) in
        UNITS.into_iter().flat_map(|units| [true, false].map(|has| (Provider::new(units), has)))
    {
        let app = lifecycle(&mut provider, has_metadata);
        let run = provider.replay(&app, &[]).exits(0);
        assert_eq!(run.statuses(), ENDING, "{} {}", provider.name, provider.currency);
        let summary = run.summary();
        let counts = json!([summary["allowed"], summary["blocked"], summary["outside_refunds"], summary["warnings"]]);
        assert_eq!(counts, json!([4, 1, 0, []]));
    }
}

#[test]
fn shuffled_and_repeated_delivery_ends_the_same_with_sort() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..32 {
        let mut provider = Provider::new(UNITS[round % UNITS.len()]);
        let app = lifecycle(&mut provider, round < UNITS.len());
        let repeats: Vec<_> = provider.events.iter().filter(|_| random.bool()).cloned().collect();
        provider.events.extend_from_slice(&repeats);
        random.shuffle(&mut provider.events);
        let run = provider.replay(&app, &["--sort"]).exits(0);
        assert_eq!(run.statuses(), ENDING, "round {round}");
        assert_eq!(run.summary()["redelivered"], repeats.len());
    }
}

#[test]
fn a_bare_export_is_audited() {
    for mut provider in Provider::both() {
        ["ch_1", "ch_2", "ch_3"].into_iter().for_each(|charge| provider.pay(0, charge, 100));
        provider.dispute(1, "ch_1", OPEN);
        provider.refund(2, ["disputed", "ch_1"], 10, None);
        provider.refund(4, ["within", "ch_2"], 60, None);
        provider.refund(6, ["over", "ch_2"], 41, None);
        (1..=3).for_each(|nth| provider.refund(8 + 2 * nth, [&format!("small{nth}"), "ch_3"], 1, None));
        provider.refund(20, ["old", "ch_before_the_export"], 500, None);
        let run = provider.replay(&[], &[]).exits(1);
        assert_eq!(run.violations(), ["disputed disputed", "over exceeds_order_total", "small3 budget_exceeded"]);
        assert_eq!(json!([run.summary()["outside_refunds"], run.summary()["refunds_without_payment"]]), json!([7, 1]));
    }
}

#[test]
fn only_an_inquiry_or_a_final_win_lets_a_payout_through() {
    let cases: [(&[[&str; 3]], &str); 7] = [
        (&[INQUIRY], "allow"),
        (&[INQUIRY, OPEN], "block"),
        (&[OPEN, WON], "allow"),
        (&[OPEN, LOST], "block"),
        (&[OPEN, ["under_review", "CHARGEBACK_REVERSED", "Pending"]], "block"),
        (&[["warning_of_a_new_kind", "A_NEW_STAGE", "Escalated"]], "block"),
        (&[OPEN, ["prevented", "ISSUER_RESPONSE_TIMEFRAME_EXPIRED", "Escalated"]], "block"),
    ];
    for (stages, verdict) in cases {
        for mut provider in Provider::both() {
            stages.iter().zip(1..).for_each(|(stage, second)| provider.dispute(second, "ch_1", *stage));
            let run = provider.replay(&provider.ask(9000, "T", "ch_1"), &[]).exits(0);
            assert_eq!(run.json_lines()[0]["verdict"], verdict, "{} {stages:?}", provider.name);
        }
    }
}

#[test]
fn a_later_stage_at_adyen_finds_the_order_of_its_dispute() {
    let [_, mut adyen] = Provider::both();
    let verdict =
        |adyen: &Provider| adyen.replay(&adyen.ask(9000, "T", "ch_1"), &[]).exits(0).json_lines()[0]["verdict"].clone();
    adyen.dispute(1, "ch_1", OPEN);
    adyen.dispute(2, "", WON);
    assert_eq!(verdict(&adyen), "allow");
    adyen.dispute(3, "", LOST);
    assert_eq!(verdict(&adyen), "block");
}

#[test]
fn fraud_warnings_hold_and_an_approved_review_clears_only_itself() {
    for mut provider in Provider::both() {
        let verdict = |provider: &Provider| {
            provider.replay(&provider.ask(9000, "T", "ch_1"), &[]).json_lines()[0]["verdict"].clone()
        };
        provider.send(1, ["review.opened", "", "MANUAL_REVIEW_REJECT", ""], ["prv_1", "ch_1"], 1, None);
        assert_eq!(verdict(&provider), "block");
        provider.send(3, ["review.closed", "", "MANUAL_REVIEW_ACCEPT", ""], ["prv_1", "ch_1"], 1, None);
        provider.events[1]["data"]["object"]["closed_reason"] = json!("approved");
        assert_eq!(verdict(&provider), "allow");
        provider.send(
            2,
            ["radar.early_fraud_warning.created", "", "NOTIFICATION_OF_FRAUD", ""],
            ["issfr_1", "ch_1"],
            1,
            None,
        );
        assert_eq!(verdict(&provider), "block");
    }
}

#[test]
fn stripes_totals_and_authorisations_are_not_taken_for_refunds_or_payments() {
    let refund = |id, amount| json!({"id": id, "amount": amount, "currency": "usd", "status": "succeeded"});
    let charge = |more: Value| {
        let mut charge =
            json!({"id": "ch_1", "amount": 10_000, "amount_captured": 6000, "captured": true, "currency": "usd"});
        charge.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        charge
    };
    let events = [
        ("charge.succeeded", charge(json!({"captured": false, "amount_captured": 0}))),
        ("charge.captured", charge(json!({"payment_intent": {"id": "pi_1"}}))),
        ("charge.refunded", charge(json!({"amount_refunded": 3000, "refunds": {"data": [refund("re_1", 3000)]}}))),
        (
            "charge.refunded",
            charge(json!({"amount_refunded": 6000, "refunds": {"data": [refund("re_2", 3000), refund("re_1", 3000)]}})),
        ),
        ("charge.refunded", charge(json!({"amount_refunded": 6001}))),
        (
            "refund.created",
            json!({"id": "re_3", "payment_intent": "pi_1", "amount": 1, "currency": "usd", "status": null}),
        ),
    ];
    let event = |((kind, object), nth): ((&str, Value), i64)| json!({"id": nth, "type": kind, "created": START + nth, "data": {"object": object}});
    let stripe = Provider { events: events.into_iter().zip(0..).map(event).collect(), ..Provider::new(UNITS[0]) };
    let run = stripe.replay(&[], &[]).exits(1);
    assert_eq!(run.statuses(), ["re_1 paid", "re_2 paid", "re_3 in_flight"]);
    assert!(run.violations().contains(&"re_3 exceeds_order_total".to_owned()));
    assert!(run.violations().iter().all(|violation| violation.starts_with("re_3")));
}

#[test]
fn adyen_items_are_read_in_batches_or_unwrapped_and_a_refusal_is_a_failure() {
    let [_, mut adyen] = Provider::both();
    adyen.refund(1, ["re_1", "ch_1"], 40, None);
    let mut items: Vec<_> = adyen.events.iter().map(|body| body["notificationItems"][0].clone()).collect();
    items[1]["NotificationRequestItem"]["success"] = json!("false");
    let bare = items.iter().map(|item| item["NotificationRequestItem"].clone()).collect();
    for events in [vec![json!({"notificationItems": items})], items, bare] {
        let run = Scratch::new().write("log", lines(&events)).run(&["map", "adyen=log"]).exits(0);
        let statuses: Vec<_> = run.json_lines().iter().map(|line| line["payload"]["status"].clone()).collect();
        assert_eq!(statuses, ["pending", "failed"]);
    }
}
