//! The public API, and the limits of the engine.

use countersign::{Engine, Error, Observation, Outcome, Policy};

fn observe(engine: &mut Engine, id: &str, kind: &str, payload: &str) -> Result<Outcome, Error> {
    let line = format!(r#"{{"id":"{id}","at":"2026-03-02T10:00:00Z","kind":"{kind}","payload":{{{payload}}}}}"#);
    engine.observe(&Observation::from_json(&line)?)
}

const REQUEST: &str = r#""ticket":"T","requester":"bot","order":"O","amount":"40","currency":"USD""#;
const PAYOUT: &str = r#""ticket":"T","attempt":"a""#;

#[test]
fn only_the_first_delivery_of_an_allowed_request_proceeds() {
    let mut engine = Engine::new(Policy::default());
    assert!(!observe(&mut engine, "1", "refund.requested", REQUEST).unwrap().proceed());
    assert!(observe(&mut engine, "2", "payout.requested", PAYOUT).unwrap().proceed());
    let again = observe(&mut engine, "2", "payout.requested", PAYOUT).unwrap();
    assert!(again.is_redelivery() && !again.proceed() && again.records().is_empty());
    assert_eq!(engine.ticket("T").unwrap().status(), "in_flight");
}

#[test]
fn an_id_that_comes_again_with_a_value_moved_or_changed_is_a_conflict() {
    let extras = [
        "",
        r#","customer":"a""#,
        r#","method":"a""#,
        r#","version":"a""#,
        r#","customer":"aa""#,
        r#","customer":"aaa""#,
        r#","customer":"a","method":"b""#,
        r#","customer":"b","method":"a""#,
        r#","customer":"ab""#,
    ];
    for (first, again) in extras.iter().flat_map(|first| extras.map(|again| (*first, again))) {
        let mut engine = Engine::new(Policy::default());
        let _ = observe(&mut engine, "1", "refund.requested", &format!("{REQUEST}{first}")).unwrap();
        match observe(&mut engine, "1", "refund.requested", &format!("{REQUEST}{again}")) {
            Ok(outcome) => assert!(first == again && outcome.is_redelivery(), "{first} {again}"),
            Err(error) => assert!(first != again && matches!(error, Error::Conflict { .. }), "{first} {again}"),
        }
    }
}

#[test]
fn a_refused_observation_changes_nothing() {
    let mut engine = Engine::new(Policy::default());
    let _ = observe(&mut engine, "1", "refund.requested", REQUEST).unwrap();
    let before = (engine.summary(), engine.tickets().collect::<Vec<_>>());
    let clash = observe(&mut engine, "1", "ticket.resolved", r#""ticket":"U""#);
    assert!(matches!(clash, Err(Error::Conflict { .. })));
    let taken = r#""receipt":"T","order":"O","amount":"5","currency":"USD","status":"succeeded""#;
    assert!(matches!(observe(&mut engine, "2", "refund.observed", taken), Err(Error::Field { .. })));
    assert!(observe(&mut engine, "2", "policy.changed", r#""policy":"Policy(name: \"x\", currencies: [])""#).is_err());
    assert_eq!((engine.summary(), engine.tickets().collect()), before);
    assert!(observe(&mut engine, "2", "payout.requested", PAYOUT).unwrap().proceed());
}

#[test]
fn a_full_ticket_refuses_approvals_takes_rejections_and_pays_nothing() {
    let mut engine = Engine::new(Policy::default());
    let _ = observe(&mut engine, "r", "refund.requested", REQUEST).unwrap();
    let review = r#""ticket":"T","reviewer":"m","role":"manager""#;
    let taken = (0..2000).take_while(|n| observe(&mut engine, &n.to_string(), "approval.granted", review).is_ok());
    assert_eq!(taken.count(), 1024);
    let outcome = observe(&mut engine, "p", "payout.requested", PAYOUT).unwrap();
    assert_eq!(outcome.decision().unwrap().reasons()[0].name(), "ticket_closed");
    assert!(observe(&mut engine, "no", "approval.rejected", review).is_ok());
}

#[test]
fn sums_past_the_range_of_one_amount_still_block() {
    let budget = r#"(name: "b", per: All, window: "1h", limit: Amount("99999999999999", "USD"))"#;
    let policy = format!(r#"Policy(name: "p", currencies: ["USD"], budgets: [{budget}])"#);
    let mut engine = Engine::new(Policy::from_ron(&policy).unwrap());
    for n in 0..30 {
        let request = REQUEST.replace("\"T\"", &n.to_string()).replace("40", "99999999999999");
        let _ = observe(&mut engine, &format!("r{n}"), "refund.requested", &request).unwrap();
        let sent =
            observe(&mut engine, &format!("d{n}"), "payout.dispatched", &PAYOUT.replace("\"T\"", &n.to_string()));
        assert_eq!(sent.unwrap().violations().count(), usize::from(n > 0), "payout {n}");
    }
}

#[test]
fn a_reviewer_is_the_same_person_in_any_letter_case() {
    let mut engine = Engine::new(Policy::default());
    let request = REQUEST.replace("bot", "Straße-Éa").replace("40", "400");
    let _ = observe(&mut engine, "1", "refund.requested", &request).unwrap();
    let _ = observe(&mut engine, "2", "approval.granted", r#""ticket":"T","reviewer":"STRASSE-éA","role":"Manager""#)
        .unwrap();
    assert_eq!(engine.ticket("T").unwrap().reasons()[0].name(), "approval_not_independent");
}

#[test]
fn a_faulty_policy_is_refused_with_its_cause() {
    let tier = |rest: &str| format!(r#"currencies: ["USD"], approvals: [(currency: "USD", {rest})]"#);
    let cases = [
        (r#"currencies: ["USD"], aproval_ttl: "1h""#.to_owned(), "aproval_ttl"),
        (r#"currencies: ["USD"], approval_ttl: "1 week""#.to_owned(), "not a duration"),
        (r#"currencies: ["DOLLAR"]"#.to_owned(), "ISO 4217"),
        (r#"currencies: ["USD"], require_gate: true, require_gate: false"#.to_owned(), "require_gate"),
        (tier(r#"over: "1", roles: []"#).replace(r#"["USD"]"#, r#"["USD", "EUR"]"#), "EUR has no tier"),
        (tier(r#"over: 0.1, roles: []"#), "in quotes"),
        (tier(r#"over: "1.001", roles: []"#), "more decimals"),
        (tier(r#"over: "1", roles: ["a", "A"]"#), "listed twice"),
        (tier(r#"over: "1", roles: []), (currency: "usd", over: "1.0", roles: ["a"]"#), "two tiers"),
    ];
    for (body, cause) in cases {
        let error = Policy::from_ron(&format!("Policy(name: \"p\", {body})")).unwrap_err().to_string();
        assert!(error.contains(cause), "{body}: {error}");
    }
}
