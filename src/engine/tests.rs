//! Every way of running the rules gives the same records. Set `CASES` to run more logs than the default.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{Engine, Mode, Outcome, random_logs};
use crate::ontology::{RuleId, Switches};
use crate::{Observation, Policy};

const OTHER_MODES: [Mode; 2] = [Mode::Unmemoised, Mode::Traced { breadth: usize::MAX }];

/// Judges a log in every mode, and gives the rules that fired.
fn judge_alike(policy: &Policy, off: Switches, log: &[Observation], story: &str) -> BTreeSet<RuleId> {
    let (mut engine, mut runs) = (Engine::new(policy.clone()).with_switches(off), Vec::new());
    let off = off.names_off();
    for observation in log {
        let Some(mut admitted) = engine.admit(observation).unwrap() else { continue };
        let (id, mut plain) = (observation.id(), engine.judge(Mode::Memoised));
        let records = plain.records(observation, &admitted);
        for mut judge in OTHER_MODES.map(|mode| engine.judge(mode)) {
            assert_eq!(judge.records(observation, &admitted), records, "at {id} without {off:?} in\n{story}");
            runs.extend(judge.into_derivations());
        }
        engine.conclude(observation, &mut admitted, &mut Outcome::of(records));
    }
    for (ticket, now) in engine.view().tickets().map(|ticket| (ticket, engine.view().now())) {
        for mut judge in OTHER_MODES.map(|mode| engine.judge(mode)) {
            let report = judge.ticket_report(ticket, now);
            assert_eq!(report, engine.ticket_report(ticket, now), "without {off:?} after\n{story}");
            runs.extend(judge.into_derivations());
        }
    }
    runs.iter().flat_map(|run| &run.firings).map(|firing| firing.rule).collect()
}

#[test]
fn plain_traced_and_unmemoised_runs_agree_with_each_rule_off_in_turn() {
    let cases: u64 = std::env::var("CASES").map_or(300, |cases| cases.parse().unwrap());
    let mut times_off = vec![0; RuleId::all().count()];
    for seed in 0..cases {
        let mut random = Rng::with_seed(seed);
        let ron = random_logs::ron(&random_logs::rules(&mut random));
        let events = random_logs::events(&mut random);
        let lines: Vec<_> = events.iter().map(|event| random_logs::line(event, &mut random)).collect();
        let log: Vec<_> = lines.iter().map(|line| Observation::from_json(line).unwrap()).collect();
        let (policy, story) = (Policy::from_ron(&ron).unwrap(), format!("{ron}\n{}", lines.join("\n")));
        // To switch off a rule that did not fire changes nothing, and rare rules get as many logs as common ones.
        for rule in judge_alike(&policy, Switches::default(), &log, &story) {
            let times = &mut times_off[usize::from(rule.0)];
            if *times <= cases / 60 {
                *times += 1;
                judge_alike(&policy, Switches::default().and(rule), &log, &story);
            }
        }
    }
    for rule in RuleId::all().filter(|rule| rule.get().program != "audit") {
        assert!(times_off[usize::from(rule.0)] > 0, "no log fired {}", rule.get().name);
    }
}

#[test]
fn a_tickets_own_unknown_attempts_are_not_another_tickets() {
    let log = [
        ("refund.requested", r#""requester":"bot","order":"O","amount":"5","currency":"USD""#),
        ("payout.timed_out", r#""attempt":"a1""#),
        ("payout.timed_out", r#""attempt":"a2""#),
        ("payout.requested", r#""attempt":"a3""#),
    ];
    let line = |(id, (kind, rest))| format!(r#"{{"id":{id},"kind":"{kind}","payload":{{"ticket":"T",{rest}}}}}"#);
    let log: Vec<_> = log.into_iter().enumerate().map(|it| Observation::from_json(&line(it)).unwrap()).collect();
    for (rule, allowed) in [("outcome_unknown_on_ticket", true), ("outcome_unknown_on_order", false)] {
        let off = Switches::without(&[rule.to_owned()]).unwrap();
        judge_alike(&Policy::default(), off, &log, rule);
        let mut engine = Engine::new(Policy::default()).with_switches(off);
        let outcomes: Vec<_> = log.iter().map(|observation| engine.observe(observation).unwrap()).collect();
        assert_eq!(outcomes[3].proceed(), allowed, "without {rule}");
    }
}
