//! replay, verify, check, rules and init, as users run them.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Scratch, project};

fn line(id: &str, time: &str, kind: &str, payload: &str) -> String {
    format!("{{\"id\":\"{id}\",\"at\":\"2026-03-02T{time}Z\",\"kind\":\"{kind}\",\"payload\":{{{payload}}}}}\n")
}

fn request(ticket: &str, amount: &str) -> String {
    let payload = format!(r#""ticket":"{ticket}","requester":"bot","order":"O","amount":"{amount}","currency":"USD""#);
    line(&format!("r-{ticket}"), "09:00:00", "refund.requested", &payload)
}

fn payout(ticket: &str, time: &str) -> String {
    line(&format!("p-{ticket}"), time, "payout.requested", &format!(r#""ticket":"{ticket}","attempt":"a1""#))
}

#[test]
fn the_projects_fixtures_verify() {
    // A debug build takes a minute to search every policy, so `.ci/checks/fixtures.sh` does that with a release build.
    Scratch::new().run(&["verify", &project("fixtures"), "--no-search"]).exits(0).says(" 0 failed");
    Scratch::new().run(&["verify", &project("fixtures/guardrails")]).exits(0).says(" 0 failed");
}

#[test]
fn a_reason_is_a_sentence_with_its_figures() {
    let approval = line("o4", "10:00:00", "approval.granted", r#""ticket":"T","reviewer":"m","role":"manager""#);
    let log = request("T", "20") + &approval + &payout("T", "10:45:01");
    Scratch::new()
        .pipe(&["replay", "-", "--policy", &project("fixtures/approval/policy.ron")], log)
        .exits(0)
        .says("BLOCKED")
        .says("the manager's approval o4 expired at 2026-03-02 10:45:00 UTC, 1 s before this request")
        .says("next: ask for an approval");
}

#[test]
fn json_has_decisions_then_tickets_by_id_then_a_summary() {
    let log = request("B", "200") + &payout("B", "10:00:00") + &request("A", "5");
    let records = Scratch::new().pipe(&["replay", "-", "--format", "json"], log).exits(0).json_lines();
    let outline: Vec<_> = records.iter().map(|record| json!([record["type"], record["ticket"]])).collect();
    assert_eq!(json!(outline), json!([["decision", "B"], ["ticket", "A"], ["ticket", "B"], ["summary", null]]));
    let reason = &records[0]["reasons"][0];
    assert_eq!(
        json!([reason["invariant"], reason["reason"], reason["role"]]),
        json!(["requires_approval", "approval_missing", "manager"])
    );
    assert_eq!(
        json!([records[3]["observations"], records[3]["blocked"], records[3]["policy"]]),
        json!([3, 1, "built-in"])
    );
}

#[test]
fn bad_input_names_its_file_line_field_and_cause() {
    let cases = [
        (line("x", "10:00:00", "dispute.open", r#""order":"O""#), "\"dispute.opened\""),
        (line("x", "10:00:00", "dispute.opened", ""), "needs an order, a ticket or a customer"),
        (line("x", "10:00:00", "dispute.closed", r#""order":"O","outcome":"settled""#), "field `outcome`"),
        (line("x", "25:00:00", "ticket.opened", r#""ticket":"T""#), "field `at`"),
        (line("x", "10:00:00", "ticket.opened", r#""ticket":1.5"#), "field `ticket`"),
        (line("r-T", "10:00:00", "ticket.opened", r#""ticket":"T""#), "seen before with other values"),
        (request("U", "0"), "field `amount`"),
        (request("U", "1.005"), "more decimals"),
        ("{\"id\": \"x\", oops}\n".to_owned(), "column"),
    ];
    let scratch = Scratch::new();
    for (bad, cause) in cases {
        scratch.write("log.jsonl", request("T", "5") + &bad + &payout("T", "11:00:00"));
        let run = scratch
            .run(&["replay", "log.jsonl", "--format", "json"])
            .exits(2)
            .complains("log.jsonl:2")
            .complains(cause);
        assert!(!run.stdout.contains("allow"), "{bad}");
    }
}

#[test]
fn a_missing_time_is_an_error_only_where_the_policy_needs_it() {
    let (scratch, log) = (Scratch::new(), r#"{"kind":"payout.requested","payload":{"ticket":"T","attempt":1}}"#);
    scratch.write("logs/log.jsonl", log).run(&["replay", "logs/log.jsonl"]).exits(0).says("log.jsonl:1");
    scratch.write("logs/policy.ron", r#"Policy(name: "timed", currencies: ["USD"], approval_ttl: "1h")"#);
    scratch.run(&["replay", "logs/log.jsonl"]).exits(2).complains("field `at`");
}

#[test]
fn text_from_a_log_cannot_steer_the_terminal() {
    let run = Scratch::new().pipe(&["replay", "-"], payout(r"T\u001b[2J\nALLOWED\u202e", "10:00:00")).exits(0);
    assert!(!run.stdout.contains(['\u{1b}', '\u{202e}']) && !run.stdout.contains("\nALLOWED"), "{}", run.stdout);
}

#[test]
fn the_summary_warns_of_a_hold_that_matches_nothing() {
    let hold =
        |order: &str| request("T", "5") + &line("d", "10:00:00", "dispute.opened", &format!(r#""order":"{order}""#));
    Scratch::new()
        .pipe(&["replay", "-"], hold("0"))
        .exits(0)
        .says("dispute on order 0 (d)")
        .complains("dispute on order 0 (d)");
    assert!(!Scratch::new().pipe(&["replay", "-"], hold("O")).stdout.contains("warning"));
}

fn long_log() -> String {
    (0..3000)
        .map(|n| {
            request(&format!("T{n}"), if n % 2 == 0 { "5" } else { "500" }) + &payout(&format!("T{n}"), "10:00:00")
        })
        .collect()
}

#[test]
fn a_long_log_shows_totals_and_what_needs_attention() {
    let run =
        Scratch::new().pipe(&["replay", "-"], long_log()).exits(0).says("1500  approval_missing").says("1485 more");
    assert!(run.stdout.lines().count() < 120 && !run.stdout.contains("ALLOWED"));
    assert_eq!(Scratch::new().pipe(&["replay", "-", "--all"], long_log()).stdout.matches("ALLOWED").count(), 1500);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", long_log());
    for flag in ["--all", "--format=json"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command.args(["replay", flag]).arg(scratch.path("log.jsonl")).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{flag}");
    }
}

/// The servers behind the proxy would inherit such a ban.
#[cfg(target_os = "linux")]
#[test]
fn it_does_not_forbid_huge_pages() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    let mut child = command.args(["map", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let opened = line("o1", "10:00:00", "ticket.opened", r#""ticket":"T""#);
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), opened.as_bytes()).unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    assert!(child.wait().unwrap().success());
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    assert!(own.contains("THP_enabled:\t0") || !status.contains("THP_enabled:\t0"), "{status}");
}

#[test]
fn verify_shows_a_difference_with_its_rule_and_bless_mends_it() {
    let scratch = Scratch::new();
    scratch.run(&["init", "fixtures"]).exits(0);
    scratch.run(&["verify"]).exits(0);
    let (name, good) =
        ("fixtures/contradiction-path.expected.json", scratch.read("fixtures/contradiction-path.expected.json"));
    scratch.write(name, good.replace("disputed", "in_flight"));
    scratch.run(&["verify"]).exits(1).says("expected: block (in_flight)").says("ontology/invariants.dl:");
    scratch.run(&["verify", "--format", "junit"]).exits(1).says("failures=\"1\"");
    assert_eq!(scratch.run(&["verify", "--format", "json"]).exits(1).json_lines().last().unwrap()["failed"], 1);
    scratch.run(&["verify", "--bless"]).exits(0);
    assert_eq!(scratch.read(name), good);
}

#[test]
fn verify_fails_when_there_is_nothing_to_compare() {
    let scratch = Scratch::new();
    scratch.write("none/notes.txt", "").run(&["verify", "none"]).exits(1).says("no fixture");
    scratch
        .write("lone/a.jsonl", request("T", "5"))
        .run(&["verify", "lone"])
        .exits(1)
        .says("a.expected.json is missing");
    scratch.write("orphan/a.expected.json", "{}").run(&["verify", "orphan"]).exits(1).says("has no log");
    scratch.write("lone/a.expected.json", "{").run(&["verify", "lone"]).exits(2).says("a.expected.json");
    scratch.run(&["verify", "absent"]).exits(2).complains("absent");
}

#[test]
fn init_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.write("mine/coverage-path.jsonl", "mine").run(&["init", "mine"]).exits(2).complains("exists already");
    assert!(scratch.read("mine/coverage-path.jsonl") == "mine" && !scratch.path("mine/policy.ron").exists());
}

#[test]
fn check_words_the_policy_and_warns_of_likely_mistakes() {
    let scratch = Scratch::new();
    let settled = scratch.run(&["check", &project("fixtures/budget-settled/policy.ron")]).exits(0);
    settled.says("at most 100.00 USD per requester in any 24 h").says("Settled").says("`require_order` is off");
    scratch.write("bad.ron", "Policy(\n  name: \"p\",\n  currencies: [\"USD\"],\n  budget: [],\n)");
    scratch.run(&["check", "bad.ron"]).exits(2).complains("bad.ron:4").complains("budget: [],");
}

#[test]
fn each_listed_rule_is_at_its_file_and_line() {
    let rules = Scratch::new().run(&["rules", "--format", "json"]).exits(0).json_lines();
    assert!(rules.len() > 60);
    for rule in rules {
        let text = std::fs::read_to_string(project(rule["file"].as_str().unwrap())).unwrap();
        let line = text.lines().nth(rule["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.starts_with(&format!("{}:", rule["rule"].as_str().unwrap())), "{line}");
    }
}

#[test]
fn the_rules_decide_so_switching_one_off_changes_the_verdict() {
    let (scratch, log) = (Scratch::new(), project("fixtures/contradiction-path.jsonl"));
    scratch.run(&["replay", &log, "--without", "disputed"]).says("ALLOWED").says("GUARD OFF");
    scratch.run(&["replay", &log, "--without", "dispute"]).exits(2).complains("\"disputed\"");
}

#[test]
fn completions_name_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Scratch::new().run(&["completions", shell]).exits(0).says("counterexample").says("policy-from-log");
    }
}

#[test]
fn the_record_schema_describes_every_field_that_replay_prints() {
    let scratch = Scratch::new();
    let schema: serde_json::Value = scratch.run(&["schema", "record"]).exits(0).stdout.parse().unwrap();
    let log = project("fixtures/guardrails/dispute-before-dispatch.jsonl");
    scratch.write("odd.jsonl", "{\"id\":\"e1\",\"type\":\"new.kind\"}\n{oops}\n");
    let provider = format!("stripe={}", project("examples/logs/stripe-events.json"));
    let policy = project("fixtures/policy.ron");
    let flags = ["--format", "json", "--without", "in_flight", "--keep-going", "--policy", &policy];
    let records = scratch.run(&[&["replay", &log, &provider, "stripe=odd.jsonl"], &flags[..]].concat()).json_lines();
    assert!(["without", "bad_records", "unmatched"].iter().all(|field| records.last().unwrap().get(field).is_some()));
    for record in records {
        let mut forms = schema["oneOf"].as_array().unwrap().iter().map(|form| &form["properties"]);
        let own = forms.find(|properties| properties["type"]["const"] == record["type"]).unwrap();
        for field in record.as_object().unwrap().keys() {
            assert!(own[field].is_object() || schema["$defs"]["reason"]["properties"][field].is_object(), "{field}");
        }
    }
}

#[test]
fn an_invariant_stands_for_its_reasons_and_a_reason_spares_the_status_of_that_name() {
    let off = |name| {
        let run = Scratch::new().pipe(&["replay", "-", "--format", "json", "--without", name], request("T", "5"));
        run.json_lines().pop().unwrap()["without"].clone()
    };
    assert_eq!(off("no_payout_after_dispute"), json!(["disputed", "fraud_flagged"]));
    assert_eq!(off("in_flight"), json!(["in_flight"]));
}

#[test]
fn verify_names_its_policies_and_the_file_that_it_blesses() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", request("T", "5"));
    scratch.run(&["verify", "a.jsonl", "--bless"]).exits(0).says("wrote a.expected.json").says("built-in");
}

#[test]
fn verify_does_not_take_a_bundle_for_fixtures() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", request("T", "5")).run(&["export", "a.jsonl", "--out", "bundle"]).exits(0);
    scratch.run(&["verify", "bundle", "--bless"]).exits(2).complains("--bundle");
    scratch.run(&["verify", "--bundle", "bundle"]).exits(0);
}

#[test]
fn a_log_that_should_state_its_policy_and_does_not_allows_nothing_and_says_so() {
    let log = request("T", "5") + &payout("T", "10:00:00");
    Scratch::new().pipe(&["replay", "-", "--policy-from-log"], log).says("0 allowed").complains("no policy.changed");
}
