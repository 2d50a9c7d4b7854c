//! The traffic, through Dogwood's local engine, in memory and partitioned by principal.

use std::time::Instant;

use dogwood_language::{Authorizer, LoweredPolicySet, PolicySchema, ServiceSchema, Value};
use dogwood_local_engine::LocalTemporalEngine;

use crate::Result;
use crate::decided::{Decided, Grounds};
use crate::traffic::{APPROVAL_TTL, Event, Step, THRESHOLD, Traffic};

/// `room` is the limit less the amount, since arithmetic in a temporal clause is experimental.
const SCHEMA: &str = r#"
    entity Agent;
    entity Shop;
    action Ask, Approve, Pay appliesTo {
        principal: Agent,
        resource: Shop,
        context: { input: { ticket: String, amount: Long, room: Long } }
    };
"#;

/// The places of the two `forbid` rules in the policy.
const UNAPPROVED: usize = 1;
const OVER_BUDGET: usize = 2;

fn authorizer() -> Result<Authorizer> {
    // Dogwood's window includes its far edge, where an approval has just expired.
    let window = APPROVAL_TTL - 1;
    let policy = format!(
        r#"
        permit (principal, action == Action::"Pay", resource);

        forbid (principal, action == Action::"Pay", resource)
        when {{ context.input.amount > {THRESHOLD} }}
        unless temporal {{
            formerly within {window}s Action::"Approve"::response{{ input.ticket: context.input.ticket }}
        }};

        forbid (principal, action == Action::"Pay", resource)
        when temporal {{
            (sum a for (a: Long), (t: Timepoint). where (
                formerly within 24h (Action::"Pay"::response{{ input.amount: a }} && tp(t))
            )) > context.input.room
        }};
        "#
    );
    let (service, schema) = (ServiceSchema::builder().build()?, PolicySchema::from_cedarschema_str(SCHEMA)?);
    let policies = LoweredPolicySet::from_str(&policy, &service, &schema)?;
    Ok(Authorizer::builder(policies).temporal_engine(LocalTemporalEngine::new()).partition_temporal().build()?)
}

fn translated(event: &Event, limit: i64) -> dogwood_language::Event {
    let (action, kind) = match event.step {
        Step::Asked => ("Action::Ask", "response"),
        Step::Approved => ("Action::Approve", "response"),
        Step::Requested => ("Action::Pay", "request"),
        Step::Settled => ("Action::Pay", "response"),
    };
    let mut built = dogwood_language::Event::builder(action, kind)
        .timestamp(event.at)
        .principal(&format!(r#"Agent::"agent-{}""#, event.agent))
        .resource(r#"Shop::"shop""#);
    let ticket = Value::String(format!("T-{}", event.ticket));
    let (amount, room) = (Value::Int(event.cents), Value::Int(limit - event.cents));
    for (name, value) in [("ticket", ticket), ("amount", amount), ("room", room)] {
        built = built.field("input", name, value.clone()).request_context("input", name, value);
    }
    built.build()
}

/// Only the requests at the `wanted` places are put to it, to save time. Its policy looks back at no request.
pub fn decide(traffic: &Traffic, events: &[Event], wanted: impl Fn(usize) -> bool) -> Result<Vec<Decided>> {
    let (mut authorizer, mut decisions) = (authorizer()?, Vec::new());
    for (place, event) in events.iter().enumerate().filter(|(place, event)| !event.is_request() || wanted(*place)) {
        let event = translated(event, traffic.limit);
        let start = Instant::now();
        let response = authorizer.is_authorized(&event);
        let took = start.elapsed();
        let Some(response) = response else { continue };
        if let Some(error) = response.diagnostics().errors().next() {
            return Err(format!("Dogwood failed on event {place}: {error}").into());
        }
        let cites = |index| response.diagnostics().reason().any(|rule| rule.rule_index == index);
        let (unapproved, over_budget) = (cites(UNAPPROVED), cites(OVER_BUDGET));
        let grounds = Grounds { allowed: response.allowed(), unapproved, over_budget };
        decisions.push(Decided { place, grounds, took });
    }
    Ok(decisions)
}
