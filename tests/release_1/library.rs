//! A program written against release 1's library. A changed signature or a lost trait stops it compiling.

use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::ExitCode;

use countersign::{
    Decision, Engine, Error, Observation, Outcome, Policy, Reason, Record, Summary, TicketReport, Verdict, Violation,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fields::describe;
use crate::harness::{Offered, assert_still_offered};

const _: fn(Policy) -> Engine = Engine::new;
const _: fn(&mut Engine, &Observation) -> Result<Outcome, Error> = Engine::observe;
const _: fn(&Engine) -> &Policy = Engine::policy;
const _: fn(&Engine) -> Summary = Engine::summary;
const _: fn(&Engine, &str) -> Option<TicketReport> = Engine::ticket;
const _: fn(&Engine) -> Box<dyn Iterator<Item = TicketReport> + Send + Sync + '_> = |engine| Box::new(engine.tickets());
const _: fn(&str) -> Result<Policy, Error> = Policy::from_ron;
const _: fn(&Policy) -> &str = Policy::name;
const _: fn(&str) -> Result<Observation, Error> = Observation::from_json;
const _: fn(&Observation) -> &str = Observation::id;
const _: [fn(&Outcome) -> bool; 2] = [Outcome::proceed, Outcome::is_redelivery];
const _: fn(&Outcome) -> &[Record] = Outcome::records;
const _: fn(&Outcome) -> Option<&Decision> = Outcome::decision;
const _: fn(&Outcome) -> Box<dyn Iterator<Item = &Violation> + Send + Sync + '_> = |seen| Box::new(seen.violations());
const _: fn(Decision) -> Record = Record::Decision;
const _: fn(Box<Violation>) -> Record = Record::Violation;
const _: [fn(&Decision) -> &str; 3] = [Decision::observation, Decision::ticket, Decision::attempt];
const _: fn(&Decision) -> Verdict = Decision::verdict;
const _: fn(&Decision) -> &[Reason] = Decision::reasons;
const _: [fn(&Violation) -> &str; 2] = [Violation::observation, Violation::ticket];
const _: fn(&Violation) -> &Reason = Violation::reason;
const _: [fn(&Reason) -> &str; 2] = [Reason::invariant, Reason::message];
const _: fn(&Reason) -> &'static str = Reason::name;
const _: fn(&TicketReport) -> &str = TicketReport::ticket;
const _: fn(&TicketReport) -> &'static str = TicketReport::status;
const _: fn(&TicketReport) -> &[&'static str] = TicketReport::intents;
const _: fn(&TicketReport) -> &[Reason] = TicketReport::reasons;
const _: fn() -> ExitCode = countersign::cli::main;

/// Compiles only if each of the types has all of the traits.
macro_rules! implement {
    ($($type:ty),+ => $($traits:tt)+) => {
        const _: () = {
            const fn check<T: $($traits)+>() {}
            $(check::<$type>();)+
        };
    };
}

implement!(
    Decision, Engine, Error, Observation, Outcome, Policy, Reason, Record, Summary, TicketReport, Verdict, Violation
    => Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static
);
implement!(Decision, Observation, Reason, Record, Summary, TicketReport, Verdict, Violation => Eq + Serialize);
implement!(Outcome, Policy => Default);
implement!(Verdict => Copy + DeserializeOwned);
implement!(Error => Eq + Display + std::error::Error);

fn observe(engine: &mut Engine, line: &str) -> Result<Outcome, Error> {
    engine.observe(&Observation::from_json(line)?)
}

/// The engine after the frozen log, and each observation's outcome.
fn replay() -> (Engine, Vec<Outcome>) {
    let mut engine = Engine::new(Policy::from_ron(include_str!("inputs/shop/policy.ron")).unwrap());
    let log = include_str!("inputs/shop/log.jsonl").lines();
    let outcomes = log.map(|line| observe(&mut engine, line).unwrap()).collect();
    (engine, outcomes)
}

#[test]
fn outcomes_tell_of_blocks_allows_and_violations() {
    let (_, outcomes) = replay();
    let (blocked, allowed, violating) = (&outcomes[5], &outcomes[7], &outcomes[17]);

    let block = blocked.decision().unwrap();
    assert_eq!((block.observation(), block.ticket(), block.attempt()), ("o6", "T-1", "a1"));
    assert_eq!((block.verdict(), blocked.proceed(), blocked.is_redelivery()), (Verdict::Block, false, false));
    let [reason] = block.reasons() else { panic!("{block:?}") };
    assert_eq!((reason.invariant(), reason.name()), ("requires_approval", "approval_missing"));
    assert!(!reason.message().is_empty());
    assert_eq!(blocked.records(), [Record::Decision(block.clone())]);

    assert_eq!((allowed.decision().unwrap().verdict(), allowed.proceed()), (Verdict::Allow, true));
    assert!(!Outcome::default().proceed());

    let violation = violating.violations().find(|found| found.reason().name() == "wrong_method").unwrap();
    assert_eq!((violation.observation(), violation.ticket()), ("o18", "T-2"));
    assert!(violating.records().contains(&Record::Violation(Box::new(violation.clone()))));
}

#[test]
fn an_engine_reports_its_tickets_and_totals() {
    let (mut engine, _) = replay();
    let before = engine.clone();
    let first = include_str!("inputs/shop/log.jsonl").lines().next().unwrap();
    assert!(observe(&mut engine, first).unwrap().is_redelivery());
    assert_eq!(before.summary().redelivered, 0);

    let report = engine.ticket("T-5").unwrap();
    assert_eq!((report.ticket(), report.status()), ("T-5", "awaiting_approval"));
    assert_eq!((report.intents(), report.reasons()[0].name()), (&["request_approval"][..], "approval_expired"));
    assert!(engine.tickets().any(|listed| listed == report));
    assert_eq!(engine.ticket("absent"), None);

    let summary = engine.summary();
    let Summary { observations, allowed, blocked, violations, redelivered, placed_by_guess, set_aside, .. } = summary;
    assert_eq!([observations, allowed, blocked, violations, redelivered], [49_u64, 3, 7, 6, 1]);
    let Summary { outside_refunds, refunds_without_payment, unmatched_holds, policy, warnings, .. } = summary;
    assert_eq!(
        [placed_by_guess, set_aside, outside_refunds, refunds_without_payment, unmatched_holds],
        [0_u64, 0, 1, 1, 1]
    );
    let (policy, warnings): (String, Vec<String>) = (policy, warnings);
    assert_eq!([policy.as_str(), engine.policy().name()], ["shop"; 2]);
    assert!(!warnings.is_empty());
}

#[test]
fn values_serialize_with_the_same_fields() {
    fn json(value: &impl Serialize) -> String {
        serde_json::to_string(value).unwrap()
    }
    let (engine, outcomes) = replay();
    let records = outcomes.iter().flat_map(Outcome::records).map(json);
    let lines: String = records.chain(engine.tickets().map(|ticket| json(&ticket))).collect();
    let mut offered = Offered::new();
    describe("library", &(lines + &json(&engine.summary())), &mut offered);
    assert_still_offered("library.txt", &offered);

    let line = r#"{"id":"o1","at":"2026-03-02T10:00:00Z","kind":"ticket.opened","payload":{"ticket":"T-1"}}"#;
    let observation = Observation::from_json(line).unwrap();
    assert_eq!((observation.id(), json(&observation).as_str()), ("o1", line));
    assert_eq!(serde_json::from_str::<[Verdict; 2]>(r#"["allow","block"]"#).unwrap(), [Verdict::Allow, Verdict::Block]);
}

#[test]
fn errors_keep_their_variants_and_fields() {
    fn parts(error: Error) -> (&'static str, String) {
        match error {
            Error::Syntax { cause, .. } => ("syntax", cause),
            Error::Field { field, cause, .. } => ("field", [field, cause].join(": ")),
            Error::Conflict { id, .. } => ("conflict", id),
            Error::Limit { cause, .. } => ("limit", cause),
            Error::Unmappable { cause, .. } => ("unmappable", cause),
            Error::Policy { line: Some::<usize>(line), cause, .. } => ("policy", [line.to_string(), cause].join(": ")),
            other => panic!("{other}"),
        }
    }
    let opened = |ticket: &str| format!(r#"{{"id":"o1","kind":"ticket.opened","payload":{{"ticket":{ticket}}}}}"#);
    let mut engine = Engine::new(Policy::default());
    assert!(observe(&mut engine, &opened("1")).unwrap().records().is_empty());
    let too_deep = format!(r#"1,"note":{}{}"#, "[".repeat(5000), "]".repeat(5000));
    let mut refusal = |line: &str| parts(observe(&mut engine, line).unwrap_err());
    for ((variant, detail), expected, start) in [
        (refusal("{"), "syntax", ""),
        (refusal(&opened("null")), "field", "ticket: "),
        (refusal(&opened("2")), "conflict", "o1"),
        (refusal(&opened(&too_deep)), "limit", ""),
        (parts(Policy::from_ron("Policy(\nnome: 1)").unwrap_err()), "policy", "2: "),
    ] {
        assert_eq!(variant, expected, "{detail}");
        assert!(detail.starts_with(start), "{detail}");
    }
}
