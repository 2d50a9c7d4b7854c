use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::feeds::feeds;
use super::{Caller, Composition, Reasons};
use crate::model::{Field, Kind};
use crate::ontology::{Purpose, RuleId};
use crate::{Engine, Observation, Policy, Record};

const POLICY: &str = r#"Policy(
    name: "all", currencies: ["USD"], rules: ["shop.dl"], approval_ttl: "20m", refund_window: "30m",
    require_proposal: true, require_order: true, require_original_method: true,
    approvals: [(currency: "USD", over: "30", roles: ["lead"]), (currency: "USD", over: "50", roles: ["lead", "cfo"])],
    budgets: [
        (name: "sum", per: Order, window: "20m", limit: Amount("90", "USD")),
        (name: "paid", per: Customer, window: "20m", limit: Count(1), counts: Settled),
        (name: "asked", per: Requester, window: "20m", limit: Count(2), counts: Requested),
    ],
)"#;

const RULES: &str = r#"
event return.received(order: order);
event customer.segment(customer: id, vip: bool) latest by (customer);
event refund.requested(category?: text);
block return_first "x" <- payout(order, amount), amount > 30, !return.received(order);
block returned_twice "x" <- payout(order), n = count { return.received(order) }, n > 1;
block unannounced "x" <- payout(ticket), !customer.notified(ticket);
block busy "x" <- n = count { refund() within 20m }, n > 1;
block unreviewed "x" <- !approval();
require "lead" for split "x" <- payout(order, amount), s = sum(a) { refund(order, amount: a, live: true) }, s + amount > 70;
require "cfo" for no_vip "x" <- payout(customer), !customer.segment(customer, vip: true);
require "cfo" for always "x" <- 1 == 1;
block over_half "x" <- payout(amount, total), amount > total * 0.5;
watch tried "x" <- !return.received();
"#;

fn policy() -> Policy {
    Policy::from_ron_with_rules(POLICY, |_| Ok(RULES.to_owned())).unwrap()
}

#[test]
fn every_base_fact_that_a_payout_rule_reads_has_a_feed_of_known_kinds() {
    let rules = RuleId::all().map(RuleId::get).filter(|rule| rule.program == "payout");
    let read = rules.flat_map(|rule| rule.body).map(|atom| atom.relation.get());
    let read: BTreeSet<_> = read.filter(|fact| fact.purpose == Purpose::Input).map(|fact| fact.name).collect();
    assert_eq!(feeds().iter().map(|feed| feed.fact.get().name).collect::<BTreeSet<_>>(), read);
    for kind in Composition::of(&Policy::default()).kinds.keys() {
        assert!(Kind::from_name(kind).is_some(), "{kind}");
    }
}

fn random_payload(random: &mut fastrand::Rng, kind: &str) -> Value {
    let Some(kind) = Kind::from_name(kind) else {
        let (order, customer) = (random.choice(["A", "B"]), random.choice(["c", "d"]));
        return json!({"order": order, "customer": customer, "vip": random.bool()});
    };
    let words: Vec<_> = kind.words().iter().map(|word| word.name()).collect();
    let mut payload = json!({});
    for field in kind.fields() {
        let values: &[&str] = match field {
            Field::Ticket => &["T", "T", "U"],
            Field::Order | Field::Payment => &["A", "B"],
            Field::Customer => &["c", "d"],
            Field::Amount => &["20", "40", "60"],
            Field::Currency => &["USD", "USD", "USD", "USD", "USD", "EUR"],
            Field::Role => &["lead", "cfo"],
            Field::Requester | Field::Agent | Field::Reviewer => &["bot", "first", "second"],
            Field::Outcome | Field::Status => &words,
            _ => &["1", "2"],
        };
        if kind.required().contains(field) || random.bool() {
            payload[field.name()] = json!(random.choice(values));
        }
    }
    payload
}

/// The reasons against each of some payouts, all at one time.
fn reasons(engine: &mut Engine, probes: &[Observation]) -> Vec<Reasons> {
    let names = |record: &Record| match record {
        Record::Decision(decision) => decision.reasons().iter().map(|reason| reason.name()).collect(),
        _ => Vec::new(),
    };
    probes.iter().map(|probe| engine.rehearse(probe).unwrap().iter().flat_map(names).collect()).collect()
}

#[test]
fn no_observation_raises_or_lifts_a_reason_that_the_signs_deny() {
    let (policy, at) = (policy(), |minute: u8| format!("2026-03-02T10:{minute:02}:00Z"));
    let composition = Composition::of(&policy);
    let probes = [
        json!({"ticket": "T", "attempt": "fresh"}),
        json!({"ticket": "U", "attempt": "1", "version": "1", "amount": "40"}),
    ];
    let probes = probes.map(|payload| {
        let probe = json!({"id": "probe", "at": at(40), "kind": "payout.requested", "payload": payload});
        policy.read_observation(&probe.to_string()).unwrap()
    });
    let mut kinds: Vec<_> = composition.kinds.keys().map(String::as_str).collect();
    kinds.extend([
        "payout.requested",
        "payout.requested",
        "payout.shadowed",
        "approval.granted",
        "approval.granted",
        "payout.dispatched",
    ]);
    let (mut seen, mut denied) = (BTreeSet::new(), BTreeSet::new());
    for seed in 0..200 {
        let (mut random, mut engine) = (fastrand::Rng::with_seed(seed), Engine::new(policy.clone()));
        // With few kinds in a log, they meet often.
        let chosen: Vec<_> = (0..9).map(|_| kinds[random.usize(..kinds.len())]).chain(["refund.requested"]).collect();
        let mut before = reasons(&mut engine, &probes);
        for id in 0..40 {
            let kind = chosen[random.usize(..chosen.len())];
            let payload = random_payload(&mut random, kind);
            let line = json!({"id": id, "at": at(random.u8(..40)), "kind": kind, "payload": payload}).to_string();
            if policy.read_observation(&line).and_then(|observation| engine.observe(&observation)).is_err() {
                continue;
            }
            let (after, effects) = (reasons(&mut engine, &probes), &composition.kinds[kind]);
            for (before, after) in before.iter().zip(&after) {
                let lifted = before.difference(after).map(|reason| ("lifts", *reason, &effects.lifts));
                let raised = after.difference(before).map(|reason| ("raises", *reason, &effects.raises));
                for (verb, reason, possible) in lifted.chain(raised) {
                    if possible.contains(reason) { &mut seen } else { &mut denied }.insert((kind, verb, reason));
                }
            }
            before = after;
        }
    }
    assert_eq!(denied, BTreeSet::new());
    for (kind, effects) in composition.kinds.iter().filter(|(_, effects)| !effects.raises.is_empty()) {
        assert!(seen.iter().any(|(seen, ..)| seen == kind), "{kind} never changed {:?}", effects.raises);
    }
    assert!(seen.len() > 150, "only {} effects were seen", seen.len());
}

#[test]
fn a_kind_that_only_restricts_lifts_nothing() {
    let composition = Composition::of(&policy());
    for kind in ["dispute.opened", "fraud.flagged", "payouts.frozen", "ticket.resolved", "ticket.opened"] {
        assert_eq!(composition.kinds[kind].lifts, Reasons::new(), "{kind}");
    }
    assert_eq!(composition.kinds["dispute.closed"].lifts, ["disputed"].into());
    assert_eq!(composition.kinds["fraud.cleared"].lifts, ["fraud_flagged"].into());
    let returned = &composition.kinds["return.received"];
    assert_eq!((&returned.raises, &returned.lifts), (&["returned_twice"].into(), &["return_first"].into()));
}

#[test]
fn a_token_is_flagged_only_if_it_asks_and_frees() {
    let composition = Composition::of(&policy());
    let frees = |kinds: &str, own_tickets| {
        let kinds: Vec<_> = kinds.split(' ').map(str::to_owned).collect();
        let powers = composition.powers_of(&Caller { name: "t", kinds: &kinds, fields: None, own_tickets });
        Vec::from_iter(powers.frees.into_keys()).join(" ")
    };
    let agent = "refund.requested refund.proposed payout.requested payout.succeeded payout.failed payout.timed_out";
    assert_eq!(frees(agent, true), "");
    assert_eq!(frees(agent, false), "payout.failed");
    assert_eq!(frees("return.received dispute.closed", false), "");
    assert_eq!(frees("payout.requested return.received dispute.opened", false), "return.received");
    assert_eq!(frees("refund.requested customer.notified fraud.cleared", true), "customer.notified fraud.cleared");
}
