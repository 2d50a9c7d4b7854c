use serde_json::{Value, json};

use super::*;
use crate::{Engine, Observation, Policy};

/// Plays calls into an engine, as a recorded run does.
struct World {
    map: ToolMap,
    engine: Engine,
    log: Vec<Value>,
}

impl World {
    fn new(map: &str) -> Self {
        let text = BUILT_IN.iter().find(|(name, _)| *name == map).map_or(map, |(_, text)| text);
        let policy = Policy::from_ron(r#"Policy(name: "test", currencies: ["USD"])"#).unwrap();
        Self { map: ToolMap::from_ron(text, Vocabulary::OPEN).unwrap(), engine: Engine::new(policy), log: Vec::new() }
    }

    fn observe(&mut self, line: &str) -> Vec<&'static str> {
        self.log.push(serde_json::from_str(line).unwrap());
        let outcome = self.engine.observe(&Observation::from_json(line).unwrap()).unwrap();
        outcome.decision().map(|decision| decision.reason_names()).unwrap_or_default()
    }

    fn state(&mut self, kind: &str, payload: Value) {
        self.observe(&json!({"id": self.log.len(), "kind": kind, "payload": payload}).to_string());
    }

    fn call(&self, tool: &str, arguments: &str) -> Call {
        Call { id: format!("c{}", self.log.len()), tool: tool.into(), arguments: arguments.into(), at: self.map.clock }
    }

    fn payout(&self, call: &Call) -> Payout {
        let Meaning::Pays(ask) = self.map.meaning(call) else { panic!("{call:?} does not pay") };
        self.map.payout(&ask, call, &self.engine).unwrap()
    }

    /// A Stripe refund that succeeds if it is allowed. It gives the ticket and the reasons.
    fn refund(&mut self, arguments: &str) -> (String, Vec<&'static str>) {
        let call = self.call("create_refund", arguments);
        let payout = self.payout(&call);
        payout.refund_requested("bot").iter().for_each(|line| drop(self.observe(line)));
        let reasons = self.observe(&payout.payout_requested());
        if reasons.is_empty() {
            let result = ToolResult::from_text(&json!({"id": call.id, "status": "succeeded"}).to_string(), false);
            self.observe(&payout.report(&self.map.outcome(&payout, &call, &result)).unwrap());
        }
        (payout.ticket, reasons)
    }
}

#[test]
fn the_same_refund_has_one_ticket_under_any_id_until_that_is_resolved() {
    let mut world = World::new("stripe");
    assert_eq!(world.refund(r#"{"payment_intent":"pi","amount":4000}"#), ("pi-40.00-USD".into(), vec![]));
    world.state("order.linked", json!({"order": "pi", "payment": "ch"}));
    for arguments in [r#"{"amount":4000.0,"payment_intent":" pi"}"#, r#"{"payment_intent":"ch","amount":"4000"}"#] {
        assert_eq!(world.refund(arguments), ("pi-40.00-USD".into(), vec!["already_paid"]));
    }
    world.state("ticket.resolved", json!({"ticket": "pi-40.00-USD"}));
    assert_eq!(world.refund(r#"{"payment_intent":"pi","amount":4000}"#), ("pi-40.00-USD-2".into(), vec![]));
    world.state("ticket.rejected", json!({"ticket": "pi-1.00-USD"}));
    assert_eq!(world.refund(r#"{"payment_intent":"pi","amount":100}"#).1, ["ticket_closed"]);
}

#[test]
fn no_amount_asks_for_what_is_left_for_the_payer_in_the_orders_currency() {
    let mut world = World::new("stripe");
    assert_eq!(world.refund(r#"{"payment_intent":"pi"}"#).1, ["no_request"]);
    let paid = json!({"order": "pi", "amount": "90", "currency": "USD", "customer": "c-1", "method": "card"});
    world.state("order.paid", paid);
    world.state("order.refunded", json!({"order": "pi", "amount": "5", "currency": "USD"}));
    assert!(world.refund(r#"{"payment_intent":"pi","amount":2500}"#).1.is_empty());
    assert_eq!(world.refund(r#"{"payment_intent":"pi","reason":"duplicate"}"#), ("pi-60.00-USD".into(), vec![]));
    let asked = &world.log[world.log.len() - 3]["payload"];
    assert_eq!((&asked["customer"], &asked["method"]), (&json!("c-1"), &json!("card")));
    assert_eq!(world.refund(r#"{"payment_intent":"pi"}"#).1, ["exceeds_order_total"]);

    world.state("order.paid", json!({"order": "is", "amount": "900", "currency": "ISK"}));
    assert_eq!(world.refund(r#"{"payment_intent":"is","amount":50000}"#).0, "is-500-ISK");
    world.state("order.paid", json!({"order": "is", "amount": "9", "currency": "USD"}));
    assert_eq!(world.refund(r#"{"payment_intent":"is","amount":100}"#).1, ["no_request"]);
}

#[test]
fn arguments_that_a_server_may_read_otherwise_are_blocked() {
    let mut world = World::new("stripe");
    world.state("order.paid", json!({"order": "pi", "amount": "90", "currency": "USD"}));
    let amounts = [r#""Amount":1"#, r#""amount":1,"amount":9000"#, r#""amount":1,"AMOUNT":2"#, r#""amount":0"#];
    for amount in
        amounts.into_iter().chain([r#""amount":-1"#, r#""amount":1.5"#, r#""amount":[1]"#, r#""amount":true"#])
    {
        assert_eq!(world.refund(&format!(r#"{{"payment_intent":"pi",{amount}}}"#)).1, ["no_request"], "{amount}");
    }
    assert_eq!(world.refund(r#"{"payment_intent":"pi"},"x":{}"#).1, ["no_request"]);
    let paypal = World::new("paypal");
    assert!(paypal.payout(&paypal.call("create_refund", r#"{"capture_id":"C","amount.value":"1"}"#)).refund.is_err());
    let square = World::new("square");
    let meaning = |arguments| square.map.meaning(&square.call("make_api_request", arguments));
    assert_eq!(meaning(r#"{"service":"refunds","method":"list"}"#), Meaning::Harmless);
    for arguments in
        [r#"{"service":"refunds","method":"payment","method":"list"}"#, r#"{"service":"payments","method":"cancel"}"#]
    {
        assert!(matches!(meaning(arguments), Meaning::Refused(_)), "{arguments}");
    }
}

#[test]
fn each_built_in_map_reads_its_servers_results() {
    let stripe = ("stripe", "create_refund", r#"{"payment_intent":"P","amount":4000}"#);
    let paypal = ("paypal", "create_refund", r#"{"capture_id":"P","amount":{"currency_code":"USD","value":"40"}}"#);
    let adyen = ("adyen", "refund_payment", r#"{"pspReference":"P","currency":"USD","value":4000,"reference":"x"}"#);
    let request = r#"{"service":"refunds","method":"payment",
        "request":{"payment_id":"P","amount_money":{"amount":4000,"currency":"USD"}}}"#;
    let square = ("square", "make_api_request", request);
    let cases = [
        (stripe, r#"{"id":"R","status":"succeeded","amount":4000}"#, false, "payout.succeeded"),
        (stripe, r#"{"id":"R","status":"succeeded","amount":4000}"#, true, "payout.timed_out"),
        (stripe, r#"{"id":"R","status":"pending","amount":4000}"#, false, "refund.observed"),
        (stripe, r#"{"id":"R","status":"failed","amount":4000}"#, false, "payout.failed"),
        (stripe, r#"{"id":"R","status":"failed","status":"succeeded"}"#, false, "payout.timed_out"),
        (stripe, r#""Failed to create refund""#, false, "payout.timed_out"),
        (paypal, r#"{"id":"R","status":"COMPLETED"}"#, false, "payout.succeeded"),
        (paypal, r#"{"error":{"message":"PayPal API error (422): no"}}"#, false, "payout.failed"),
        (paypal, r#"{"error":{"message":"PayPal API error (503): no"}}"#, false, "payout.timed_out"),
        (adyen, r#"{"pspReference":"R","status":"received"}"#, false, "refund.observed"),
        (adyen, r#"Failed to refund payment. Error: {"statusCode":422}"#, false, "payout.failed"),
        (adyen, r#"Failed to refund payment. Error: {"statusCode":500}"#, false, "payout.timed_out"),
        (square, r#"{"refund":{"id":"R","status":"COMPLETED"}}"#, false, "payout.succeeded"),
        (square, r#"{"error":"REFUND_AMOUNT_INVALID"}"#, true, "payout.failed"),
        (square, r#"{"error":"fetch failed"}"#, true, "payout.timed_out"),
    ];
    for ((map, tool, arguments), text, is_error, kind) in cases {
        let world = World::new(map);
        let call = world.call(tool, arguments);
        let payout = world.payout(&call);
        let outcome = world.map.outcome(&payout, &call, &ToolResult::from_text(text, is_error));
        let report: Value = serde_json::from_str(&payout.report(&outcome).unwrap()).unwrap();
        assert_eq!((&report["kind"], &*payout.ticket), (&json!(kind), "P-40.00-USD"), "{text}");
    }
}

#[test]
fn results_give_declared_events_with_sums_and_counts_and_calls_give_declared_fields() {
    let world = World::new(
        r#"ToolMap(name: "trips", clock: "2024-05-15T15:00:00Z", tools: [
            (tool: "get_trip", emit: [(kind: "trip.seen", when: {"result.id": "*"}, payload: {
                "amount": "{sum(result.payments[].amount)}", "people": "{count(result.people[])}"})]),
            (tool: "send", pays: {"order": "gift-{arguments.user}", "amount": "{arguments.amount}", "currency": "USD",
                "purpose": "{tool}"}, outcome: (succeeded: [(when: {"text": "Sent*"})])),
        ])"#,
    );
    let call = world.call("get_trip", "{}");
    let Meaning::Informs(tool) = world.map.meaning(&call) else { panic!() };
    let seen = |text| world.map.observations(tool, &call, &ToolResult::from_text(text, false));
    let lines =
        seen(r#"{"id":1,"payments":[{"amount":0.1},{"amount":"300.2"},{"amount":-100}],"people":[{},{}]}"#).unwrap();
    let payload = json!({"amount": "200.3", "people": "2"});
    let expected = json!({"id": "c0-result", "at": "2024-05-15T15:00:00Z", "kind": "trip.seen", "payload": payload});
    assert_eq!(lines, [expected.to_string()]);
    assert_eq!(seen("Error: no such trip"), Ok(Vec::new()));
    let request = world.payout(&world.call("send", r#"{"user":"u","amount":50}"#)).refund_requested("bot").unwrap();
    assert!(request.contains(r#""purpose":"send""#) && request.contains("gift-u-50.00-USD"), "{request}");
}

#[test]
fn a_faulty_map_is_refused_with_its_line_and_cause() {
    for (entry, cause) in [
        (r#"harmless: false"#, "give it one of"),
        (r#"pays: {"order": "{arguments.o}"}"#, "go together"),
        (r#"pays: {"order": "{o}"}, outcome: ()"#, "cannot start with \"o\""),
        (r#"pays: {"order": "{arguments.o}", "amonut": "{arguments.a}"}, outcome: ()"#, "no key \"amonut\""),
        (r#"pays: {"order": "{arguments.o}", "requester": "{arguments.a}"}, outcome: ()"#, "no key \"requester\""),
        (r#"pays: {"order": "{arguments.o}"}, outcome: (failed: [(when: {})])"#, "every result"),
    ] {
        let text = format!("ToolMap(name: \"m\", tools: [\n(tool: \"t\", {entry})])");
        let invalid = ToolMap::from_ron(&text, Vocabulary::OPEN).err().unwrap();
        assert!(invalid.line == Some(2) && invalid.cause.contains(cause), "{invalid:?}");
    }
}

#[test]
fn an_unresolved_ticket_for_the_same_money_is_found_whatever_its_name() {
    let mut world = World::new("stripe");
    world.state(
        "refund.requested",
        json!({"ticket": "T", "requester": "bot", "order": "pi", "amount": "40", "currency": "USD"}),
    );
    world.state("payout.requested", json!({"ticket": "T", "attempt": "a"}));
    assert_eq!(world.refund(r#"{"payment_intent":"pi","amount":4000}"#), ("T".into(), vec!["in_flight"]));
    world.state(
        "payout.succeeded",
        json!({"ticket": "T", "attempt": "a", "amount": "40", "currency": "USD", "receipt": "r"}),
    );
    world.state("ticket.resolved", json!({"ticket": "T"}));
    assert_eq!(world.refund(r#"{"payment_intent":"pi","amount":4000}"#), ("pi-40.00-USD".into(), vec![]));
}

#[test]
fn a_call_that_may_have_an_amount_never_asks_for_all_that_is_left() {
    let mut world = World::new(
        r#"ToolMap(name: "typo", tools: [(tool: "back", outcome: (),
            pays: {"order": "{arguments.order}", "amount": "{arguments.sum.vaule}", "currency": "USD"})])"#,
    );
    world.state("order.paid", json!({"order": "7", "amount": "80", "currency": "USD"}));
    let refund = |more: &str| world.payout(&world.call("back", &format!(r#"{{"order":7,{more}}}"#))).refund;
    for blank in [r#"{"vaule":""}"#, r#"{"vaule":" "}"#, r#"{"vaule":null}"#, "null", "{}", "[]", "50"] {
        assert!(refund(&format!(r#""sum":{blank}"#)).unwrap_err().contains("holds no amount"), "{blank}");
    }
    for unread in [r#""sum":{"value":"5000.00"}"#, r#""x":[5000]"#, r#""x":"USD 5,000""#, r#""amount":"half""#] {
        assert!(refund(unread).unwrap_err().contains("may be an amount"), "{unread}");
    }
    for other in [r#""reason":"2 were broken""#, r#""user_id":4"#, r#""notify":true"#, r#""key":"re_1""#] {
        assert_eq!(refund(other).unwrap().money.figure().to_string(), "80.00", "{other}");
    }
}
