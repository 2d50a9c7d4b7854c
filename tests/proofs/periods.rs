//! A period's verdicts are the whole log's, and its bundle checks alone.

use std::collections::HashMap;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::evidence::{random_case, random_case_with_rules};
use crate::logs::{files, payout, request, text};
use crate::support::{Scratch, cases};
use crate::tampering::forge;

const BUDGET: &str = r#"Policy(name: "shop", currencies: ["USD"],
    budgets: [(name: "weekly", per: Customer, window: "7d", limit: Amount("100", "USD"))])"#;

fn dated(events: &[(&str, (&str, Value))]) -> String {
    let line = |(place, (at, (kind, payload))): (usize, &(&str, (&str, Value)))| {
        format!(
            "{}\n",
            json!({"id": format!("o{}", place + 1), "at": format!("2026-{at}:00Z"), "kind": kind, "payload": payload})
        )
    };
    events.iter().enumerate().map(line).collect()
}

fn paid(ticket: &str, amount: &str) -> (&'static str, Value) {
    (
        "payout.succeeded",
        json!({"ticket": ticket, "attempt": "a1", "amount": amount, "receipt": format!("re-{ticket}")}),
    )
}

/// November's one request is blocked by what October paid.
pub fn three_months() -> Scratch {
    let scratch = Scratch::new();
    let log = dated(&[
        ("10-01T10:00", request("T-OLD", "O-0", "5")),
        ("10-01T10:01", payout("T-OLD")),
        ("10-01T10:02", paid("T-OLD", "5")),
        ("10-30T10:00", request("T-1", "O-1", "80")),
        ("10-30T10:01", payout("T-1")),
        ("10-31T23:30", paid("T-1", "80")),
        ("11-01T00:00", request("T-2", "O-2", "30")),
        ("11-01T00:01", payout("T-2")),
        ("12-01T00:00", paid("T-LATE", "9")),
    ]);
    scratch.write("policy.ron", BUDGET).write("log.jsonl", log);
    scratch
}

fn lines_of(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

fn records(lines: Vec<Value>) -> Vec<Value> {
    lines.into_iter().filter(|line| line["observation"].is_string()).collect()
}

#[test]
fn a_month_is_judged_on_the_whole_log_and_bundled_with_only_what_it_rests_on() {
    let scratch = three_months();
    let replayed = scratch.call("replay log.jsonl --month 2026-11 --format json").exits(0).json_lines();
    let [decision, ticket, summary] = &replayed[..] else { panic!("{replayed:?}") };
    assert_eq!((&decision["reasons"][0]["reason"], &ticket["ticket"]), (&json!("budget_exceeded"), &json!("T-2")));
    assert_eq!(["observations", "allowed", "blocked", "violations"].map(|count| &summary[count]), [2, 0, 1, 0]);
    assert_eq!(summary["period"], json!({"from": "2026-11-01T00:00:00Z", "to": "2026-12-01T00:00:00Z"}));
    scratch.call("replay log.jsonl --from 2026-12-01").exits(1).says("Period from 2026-12-01 00:00:00 UTC");

    scratch.call("export log.jsonl --month 2026-11 --out b").exits(0).says("carries 3 observations");
    assert_eq!(lines_of(&scratch.read("b/verdicts.jsonl")), std::slice::from_ref(decision));
    let marks: Vec<_> =
        lines_of(&scratch.read("b/observations.jsonl")).iter().map(|line| line["context"] == true).collect();
    assert_eq!(marks, [true, true, true, false, false]);
    assert!(files(&scratch.path("b")).values().all(|text| !text.contains("T-OLD") && !text.contains("T-LATE")));
    assert_eq!(scratch.json("b/manifest.json")["totals"]["USD"]["paid"], "0.00");
    assert_eq!(scratch.read("b/payouts.csv"), scratch.call("register log.jsonl --month 2026-11").stdout);
    scratch.call("verify --bundle b").exits(0).says("0 allowed, 1 blocked");

    scratch.call("report log.jsonl --month 2026-11 --out page.html").exits(0);
    assert!(scratch.read("page.html").contains("T-2") && !scratch.read("page.html").contains("T-LATE"));
}

#[test]
fn a_month_begins_at_midnight_in_the_zone() {
    let scratch = three_months();
    scratch.call("register log.jsonl --month 2026-11").complains("No money left");
    scratch.call("register log.jsonl --month 2026-11 --timezone Europe/Berlin").complains("USD: 80.00 paid");
    scratch.call("register log.jsonl --from 2026-10-31T23:30:00Z --to 2026-11-02").complains("USD: 80.00 paid");
    scratch.call("register log.jsonl --to 2026-10-31T23:30:00Z").complains("USD: 5.00 paid");
}

#[test]
fn a_doubtful_period_is_refused_and_an_empty_one_is_told() {
    let scratch = three_months();
    for (flags, cause) in [
        ("--month 2026-13", "is not a month"),
        ("--month 2026-11-01", "is not a month"),
        ("--from 2026-11", "is not a date or a time"),
        ("--from 20261101", "--from"),
        ("--to 2026-02-30", "is not a date or a time"),
        ("--from 2026-11-01 --to 2026-11-01", "must be later than --from"),
        ("--month 2026-11 --to 2026-11-05", "cannot be used with"),
        ("--month 2026-11 --ticket T-1", "cannot be used with"),
    ] {
        scratch.call(&format!("export log.jsonl --out b {flags}")).exits(2).complains(cause);
    }
    for command in ["replay", "register", "report --out page.html", "export --out b"] {
        scratch
            .call(&format!("{command} log.jsonl --month 2025-11"))
            .exits(0)
            .complains("no observation has an `at` in the period");
    }
    scratch.call("verify --bundle b").exits(0);
}

#[test]
fn a_changed_mark_or_bound_fails_the_check() {
    let refused = |file: &str, from: &str, to: &str| {
        let scratch = three_months();
        scratch.call("export log.jsonl --month 2026-11 --out b").exits(0);
        let sealed: &[_] = if file == "manifest.json" { &[] } else { &["sources.jsonl", "manifest.json"] };
        forge(&scratch, file, |text| text.replacen(from, to, 1), sealed);
        scratch.call("verify --bundle b").exits(1)
    };
    refused("observations.jsonl", r#","context":true"#, "").says("observations.jsonl:1: an observation must be marked");
    refused("manifest.json", "2026-11-01T00:00:00Z", "2026-10-01T00:00:00Z").says("must be marked");
    refused("manifest.json", "\"context\": 3", "\"context\": 2").says("`counts`");
}

#[test]
fn money_that_came_back_after_the_period_is_told() {
    let scratch = three_months();
    let failed = json!({"id": "f", "at": "2026-12-02T00:00:00Z", "kind": "payout.failed",
        "payload": {"ticket": "T-1", "attempt": "a1", "receipt": "re-T-1"}});
    scratch.write("log.jsonl", format!("{}{failed}\n", scratch.read("log.jsonl")));
    scratch
        .call("export log.jsonl --month 2026-10 --out b")
        .exits(0)
        .complains("85.00 USD as paid; by what the log learnt later, it is 5.00");
}

/// Returns how many observations the bundle has as context, and how many the log has before the period.
fn check_period(scratch: &Scratch, seed: u64, random: &mut Rng) -> (usize, usize) {
    let mut times = HashMap::new();
    let lines = lines_of(&scratch.read("log.jsonl"));
    for line in &lines {
        times.entry(text(&line["id"])).or_insert(text(&line["at"]).parse::<Timestamp>().unwrap());
    }
    let mut bounds = [(); 2].map(|()| times[text(&lines[random.usize(..lines.len())]["id"])]);
    bounds.sort();
    let [from, to] = [bounds[0], Timestamp::from_second(bounds[1].as_second() + 1).unwrap()];
    let mut expected = records(scratch.call("replay log.jsonl --format json").json_lines());
    expected.retain(|record| (from..to).contains(&times[text(&record["observation"])]));
    let code = i32::from(expected.iter().any(|record| record["type"] == "violation"));
    let (period, compact) =
        (format!("--from {from} --to {to}"), if seed.is_multiple_of(4) { "" } else { " --compact" });
    let replayed = scratch.call(&format!("replay log.jsonl --format json {period}")).exits(code);
    assert_eq!(records(replayed.json_lines()), expected, "seed {seed}");
    scratch.call(&format!("export log.jsonl --out b {period}{compact}")).exits(code);
    assert_eq!(lines_of(&scratch.read("b/verdicts.jsonl")), expected, "seed {seed}");
    assert_eq!(scratch.call("verify --bundle b").code, 0, "seed {seed}");
    assert_eq!(records(scratch.call("replay b --format json").json_lines()), expected, "seed {seed}");
    let context = scratch.json("b/manifest.json")["counts"]["context"].as_u64().unwrap();
    (context as usize, times.values().filter(|at| **at < from).count())
}

#[test]
fn any_period_of_a_random_log_has_the_whole_logs_verdicts_with_own_rules_too() {
    for seed in 0..cases(40) {
        let (policy, rules, lines) = match seed % 8 < 4 {
            true => random_case_with_rules(seed),
            false => (random_case(seed).0, String::new(), random_case(seed).1),
        };
        let scratch = Scratch::new();
        scratch.write("log.jsonl", lines.join("\n")).write("policy.ron", policy).write("rules.dl", rules);
        check_period(&scratch, seed, &mut Rng::with_seed(seed));
    }
}

/// Many small histories, each with names of its own, as in a shop. They share budgets, so open attempts tie many together.
#[test]
fn a_period_of_a_long_log_leaves_some_of_its_past_out() {
    let (mut bundled, mut all) = (0, 0);
    for seed in 0..cases(8) {
        let (policy, rules, _) = random_case_with_rules(seed);
        let mut lines = Vec::new();
        for day in 0..6 {
            for mut line in random_case_with_rules(100 * seed + day).2.iter().map(|line| line.parse::<Value>().unwrap())
            {
                let at = text(&line["at"]).parse::<Timestamp>().unwrap().as_second() + 3 * 86_400 * day as i64;
                line["at"] = Timestamp::from_second(at).unwrap().to_string().into();
                line["id"] = format!("{day}-{}", text(&line["id"])).into();
                for (field, value) in line["payload"].as_object_mut().unwrap() {
                    if ["ticket", "order", "payment", "customer", "receipt"].contains(&field.as_str()) {
                        *value = format!("{day}-{}", value.to_string().trim_matches(['"', ' '])).into();
                    }
                }
                lines.push(line.to_string());
            }
        }
        let scratch = Scratch::new();
        scratch.write("log.jsonl", lines.join("\n")).write("policy.ron", policy).write("rules.dl", rules);
        let sizes = check_period(&scratch, 4 * seed + 1, &mut Rng::with_seed(seed));
        (bundled, all) = (bundled + sizes.0, all + sizes.1);
    }
    assert!(10 * bundled < 9 * all, "{bundled} of {all}");
}
