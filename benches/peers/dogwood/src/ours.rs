//! The traffic, through Countersign.

use std::time::Instant;

use countersign::{Engine, Observation, Policy};

use crate::Result;
use crate::decided::{Decided, Grounds};
use crate::traffic::{APPROVAL_TTL, Event, Step, THRESHOLD, Traffic};

fn dollars(cents: i64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

fn engine(traffic: &Traffic) -> Result<Engine> {
    let (threshold, limit) = (dollars(THRESHOLD), dollars(traffic.limit));
    Ok(Engine::new(Policy::from_ron(&format!(
        r#"Policy(
            name: "agents",
            currencies: ["USD"],
            approvals: [(currency: "USD", over: "{threshold}", roles: ["manager"])],
            approval_ttl: "{APPROVAL_TTL}s",
            budgets: [(name: "daily", per: Requester, window: "24h", limit: Amount("{limit}", "USD"), counts: Settled)],
        )"#
    ))?))
}

fn observation(place: usize, Event { at, step, ticket, agent, cents }: &Event) -> Result<Observation> {
    let money = format!(r#""amount":"{}","currency":"USD""#, dollars(*cents));
    let (kind, fields) = match step {
        Step::Asked => ("refund.requested", format!(r#""requester":"agent-{agent}","order":"ORD-{ticket}",{money}"#)),
        Step::Approved => ("approval.granted", r#""reviewer":"manager-1","role":"manager""#.to_owned()),
        Step::Requested => ("payout.requested", r#""attempt":"a1""#.to_owned()),
        Step::Settled => ("payout.succeeded", format!(r#""attempt":"a1",{money}"#)),
    };
    let (at, payload) = (jiff::Timestamp::from_second(*at)?, format!(r#"{{"ticket":"T-{ticket}",{fields}}}"#));
    Ok(Observation::from_json(&format!(r#"{{"id":"o{place}","at":"{at}","kind":"{kind}","payload":{payload}}}"#))?)
}

/// The first events that happen when the executor is honest: a blocked request never settles.
pub fn honest_log(traffic: &Traffic, length: usize) -> Result<Vec<Event>> {
    let (mut engine, mut allowed, mut log) = (engine(traffic)?, vec![false; length], Vec::new());
    for event in traffic.events(length) {
        let allowed = &mut allowed[event.ticket as usize];
        if log.len() < length && (event.step != Step::Settled || *allowed) {
            *allowed |= engine.observe(&observation(log.len(), &event)?)?.proceed();
            log.push(event);
        }
    }
    Ok(log)
}

pub fn decide(traffic: &Traffic, events: &[Event]) -> Result<Vec<Decided>> {
    let (mut engine, mut decisions) = (engine(traffic)?, Vec::new());
    for (place, event) in events.iter().enumerate() {
        let observation = observation(place, event)?;
        let start = Instant::now();
        let outcome = engine.observe(&observation)?;
        let took = start.elapsed();
        let Some(decision) = outcome.decision() else { continue };
        let cites = |name| decision.reasons().iter().any(|reason| reason.invariant() == name);
        let (unapproved, over_budget) = (cites("requires_approval"), cites("within_budget"));
        let grounds = Grounds { allowed: outcome.proceed(), unapproved, over_budget };
        decisions.push(Decided { place, grounds, took });
    }
    Ok(decisions)
}
