//! The traffic, through Countersign.

use std::time::Instant;

use countersign::{Engine, Observation, Policy};

use crate::Result;
use crate::decided::{Decided, Grounds};
use crate::traffic::{APPROVAL_TTL, Event, Step, THRESHOLD, Traffic};

fn dollars(cents: i64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

/// How the approval and the settled sum are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    BuiltIn,
    Own,
}

fn engine(traffic: &Traffic, rules: Rules) -> Result<Engine> {
    let (threshold, limit) = (dollars(THRESHOLD), dollars(traffic.limit));
    let built_in = format!(
        r#"approvals: [(currency: "USD", over: "{threshold}", roles: ["manager"])],
        budgets: [(name: "daily", per: Requester, window: "24h", limit: Amount("{limit}", "USD"), counts: Settled)]"#
    );
    let own = format!(
        r#"event payout.succeeded(requester: text);
        require "manager" for large "{{amount}} needs a manager" <- payout(amount), amount > {threshold};
        block budget_used "{{all}} is over the budget" <- payout(requester, amount),
            settled = sum(a) {{ payout.succeeded(requester, amount: a) within 24h }},
            all = settled + amount, all > {limit};"#
    );
    let fields = if rules == Rules::Own { r#"rules: ["own.dl"]"# } else { &built_in };
    let policy = format!(r#"Policy(name: "agents", currencies: ["USD"], approval_ttl: "{APPROVAL_TTL}s", {fields})"#);
    Ok(Engine::new(Policy::from_ron_with_rules(&policy, |_| Ok(own.clone()))?))
}

fn observation(place: usize, Event { at, step, ticket, agent, cents }: &Event) -> Result<Observation> {
    let money = format!(r#""amount":"{}","currency":"USD""#, dollars(*cents));
    let (kind, fields) = match step {
        Step::Asked => ("refund.requested", format!(r#""requester":"agent-{agent}","order":"ORD-{ticket}",{money}"#)),
        Step::Approved => ("approval.granted", r#""reviewer":"manager-1","role":"manager""#.to_owned()),
        Step::Requested => ("payout.requested", r#""attempt":"a1""#.to_owned()),
        Step::Settled => ("payout.succeeded", format!(r#""attempt":"a1","requester":"agent-{agent}",{money}"#)),
    };
    let (at, payload) = (jiff::Timestamp::from_second(*at)?, format!(r#"{{"ticket":"T-{ticket}",{fields}}}"#));
    Ok(Observation::from_json(&format!(r#"{{"id":"o{place}","at":"{at}","kind":"{kind}","payload":{payload}}}"#))?)
}

/// The first events that happen when the executor is honest: a blocked request never settles.
pub fn honest_log(traffic: &Traffic, length: usize) -> Result<Vec<Event>> {
    let (mut engine, mut allowed, mut log) = (engine(traffic, Rules::BuiltIn)?, vec![false; length], Vec::new());
    for event in traffic.events(length) {
        let allowed = &mut allowed[event.ticket as usize];
        if log.len() < length && (event.step != Step::Settled || *allowed) {
            *allowed |= engine.observe(&observation(log.len(), &event)?)?.proceed();
            log.push(event);
        }
    }
    Ok(log)
}

pub fn decide(traffic: &Traffic, events: &[Event], rules: Rules) -> Result<Vec<Decided>> {
    let (mut engine, mut decisions) = (engine(traffic, rules)?, Vec::new());
    for (place, event) in events.iter().enumerate() {
        let observation = observation(place, event)?;
        let start = Instant::now();
        let outcome = engine.observe(&observation)?;
        let took = start.elapsed();
        let Some(decision) = outcome.decision() else { continue };
        let cites = |name| decision.reasons().iter().any(|reason| reason.invariant() == name);
        let (unapproved, over_budget) = (cites("requires_approval"), cites("within_budget") || cites("own_rules"));
        let grounds = Grounds { allowed: outcome.proceed(), unapproved, over_budget };
        decisions.push(Decided { place, grounds, took });
    }
    Ok(decisions)
}
