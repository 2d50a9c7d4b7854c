//! Seeded properties. Set `CASES` to run more logs than the default.

use std::collections::{BTreeMap, BTreeSet};

use countersign::{Engine, Observation, Outcome, Policy};
use fastrand::Rng;

use crate::naive::{Naive, Standing};
use crate::random_logs;
use crate::support::{Scratch, cases};

fn names(outcome: &Outcome) -> Option<BTreeSet<&'static str>> {
    let reasons = outcome.decision().into_iter().flat_map(|decision| decision.reasons());
    let all = reasons.chain(outcome.violations().map(|violation| violation.reason()));
    (!outcome.is_redelivery()).then(|| all.map(|reason| reason.name()).collect())
}

#[test]
fn the_engine_agrees_with_the_naive_checker() {
    let (mut seen, mut allowed) = (BTreeSet::new(), 0);
    for seed in 0..cases(1500) {
        let mut random = Rng::with_seed(seed);
        let rules = random_logs::rules(&mut random);
        let mut story = random_logs::ron(&rules);
        let (mut engine, mut naive) = (Engine::new(Policy::from_ron(&story).unwrap()), Naive::new(&rules));
        for event in random_logs::events(&mut random) {
            let line = random_logs::line(&event, &mut random);
            story = format!("{story}\n{line}");
            let outcome = engine.observe(&Observation::from_json(&line).unwrap()).unwrap();
            let expected = naive.observe(&event);
            assert_eq!(names(&outcome), expected, "seed {seed}, at the last line of\n{story}");
            let is_allow = event.kind == "payout.requested" && expected.as_ref().is_some_and(BTreeSet::is_empty);
            assert_eq!(outcome.proceed(), is_allow, "seed {seed}, at the last line of\n{story}");
            allowed += u64::from(is_allow);
            seen.extend(expected.unwrap_or_default());
        }
        let standing = |it: countersign::TicketReport| {
            (
                it.ticket().to_owned(),
                (
                    it.status(),
                    it.intents().iter().copied().collect(),
                    it.alerts().iter().map(|alert| alert.name()).collect(),
                ),
            )
        };
        let tickets: BTreeMap<_, Standing> = engine.tickets().map(standing).collect();
        assert_eq!(tickets, naive.tickets(), "seed {seed}, after\n{story}");
        seen.extend(
            tickets
                .into_values()
                .flat_map(|(status, intents, alerts)| intents.into_iter().chain(alerts).chain([status])),
        );
    }
    // The logs are worth something only if they reach every result that the rules can give.
    let rules = Scratch::new().run(&["rules", "--format", "json"]).exits(0).json_lines();
    for rule in rules.iter().filter(|rule| ["payout", "outcome", "status"].contains(&rule["program"].as_str().unwrap()))
    {
        assert!(rule["gives"].as_str().is_none_or(|name| seen.contains(name)), "no log gave {}", rule["gives"]);
    }
    assert!(seen.contains("disputed_after_refund") && seen.contains("possible_duplicate"));
    assert!(allowed > 500, "only {allowed} payouts were allowed");
}

#[test]
fn a_longer_log_never_changes_an_earlier_verdict() {
    let scratch = Scratch::new();
    for seed in 0..cases(1500) / 60 {
        let mut random = Rng::with_seed(seed);
        scratch.write("policy.ron", random_logs::ron(&random_logs::rules(&mut random)));
        let events = random_logs::events(&mut random);
        let lines: Vec<_> = events.iter().map(|event| random_logs::line(event, &mut random)).collect();
        let verdicts = |lines: &[String]| {
            let run = scratch.write("log.jsonl", lines.join("\n")).run(&["replay", "log.jsonl", "--format", "json"]);
            assert!(run.code < 2, "seed {seed}: {}", run.stderr);
            run.json_lines().into_iter().filter(|record| record["observation"].is_string()).collect::<Vec<_>>()
        };
        let cut = random.usize(1..lines.len());
        let is_early = |record: &serde_json::Value| events[..cut].iter().any(|event| record["observation"] == event.id);
        let from_whole: Vec<_> = verdicts(&lines).into_iter().filter(is_early).collect();
        assert_eq!(verdicts(&lines[..cut]), from_whole, "seed {seed}");
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    let (mut random, mut log) = (Rng::with_seed(1), String::new());
    for round in 0..300 {
        for mut event in random_logs::events(&mut random) {
            event.id = format!("{round}-{}", event.id);
            event.at += round * 3600;
            let ids =
                event.fields.iter_mut().filter(|(field, _)| ["ticket", "order", "payment", "receipt"].contains(field));
            ids.for_each(|(_, id)| *id = format!("{round}-{id}"));
            log += &(random_logs::line(&event, &mut random) + "\n");
        }
    }
    assert!(log.len() > 1 << 20, "the log must span many chunks");
    let scratch = Scratch::new();
    scratch.write("log.jsonl", log);
    for format in ["json", "text"] {
        let replay =
            |threads| scratch.run(&["replay", "log.jsonl", "--format", format, "--threads", threads]).exits(1).stdout;
        assert!(replay("1") == replay("5"), "{format} differs");
    }
}

/// The command writes its lines by hand, in batches of tickets, and fetches ahead. The library does none of that.
#[test]
fn a_long_replay_prints_what_the_library_serializes() {
    let mut random = Rng::with_seed(5);
    let policy = random_logs::ron(&random_logs::rules(&mut random));
    let (mut engine, mut log, mut expected) = (Engine::new(Policy::from_ron(&policy).unwrap()), String::new(), vec![]);
    for part in 0..1200 {
        let suffix = format!("{}{part}", ["-", "\"", "\\é"][part % 3]);
        for mut event in random_logs::events(&mut random).into_iter().filter(|it| !it.kind.starts_with("payouts.")) {
            let ids = event
                .fields
                .iter_mut()
                .filter(|(field, _)| ["ticket", "order", "payment", "customer", "receipt", "capture"].contains(field));
            ids.map(|(_, id)| id).chain([&mut event.id]).for_each(|id| id.push_str(&suffix));
            let line = random_logs::line(&event, &mut random);
            let outcome = engine.observe(&Observation::from_json(&line).unwrap()).unwrap();
            expected.extend(outcome.records().iter().map(|record| serde_json::to_string(record).unwrap()));
            log.extend([&line, "\n"]);
        }
    }
    let tickets: Vec<_> = engine.tickets().collect();
    let with_alerts = tickets.iter().filter(|ticket| !ticket.alerts().is_empty()).count();
    let with_reasons = tickets.iter().filter(|ticket| !ticket.reasons().is_empty()).count();
    assert!(tickets.len() > 2500 && with_alerts > 10 && with_reasons > 10);
    expected.extend(tickets.iter().map(|ticket| serde_json::to_string(ticket).unwrap()));

    let scratch = Scratch::new();
    scratch.write("policy.ron", policy).write("log.jsonl", log);
    for threads in ["1", "3"] {
        let printed = scratch.run(&["replay", "log.jsonl", "--format", "json", "--threads", threads]).exits(1).stdout;
        assert_eq!(printed.lines().count(), expected.len() + 1);
        printed.lines().zip(&expected).for_each(|(printed, expected)| assert_eq!(printed, expected));
    }
}
