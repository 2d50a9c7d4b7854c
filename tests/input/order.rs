//! Merging, sorting, logs that run backwards, and slow pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::{START, lines, opened};

fn event(id: &str, second: i64) -> Value {
    json!({"id": id, "type": "review.opened", "created": START + second, "data": {"object": {"charge": "ch_1"}}})
}

fn received(mut record: Value, millis: i64) -> Value {
    record["received_at"] = json!(START * 1000 + millis);
    record
}

#[test]
fn merging_is_stable_and_keeps_each_logs_order() {
    let scratch = Scratch::new();
    scratch.write("a", lines(&[opened("a1", 1), opened("a5", 5), opened("late", 0), opened("a9", 9)]));
    scratch.write(
        "b",
        lines(&[
            opened("b2", 2),
            opened("b5", 5),
            json!({"id": "untimed", "kind": "ticket.opened", "payload": {"ticket": 1}}),
        ]),
    );
    assert_eq!(scratch.run(&["map", "a", "b"]).exits(0).ids(), ["a1", "b2", "a5", "late", "b5", "untimed", "a9"]);
    assert_eq!(
        scratch.run(&["map", "b", "a", "--sort"]).exits(0).ids(),
        ["late", "a1", "b2", "b5", "untimed", "a5", "a9"]
    );
}

#[test]
fn a_providers_event_sorts_at_the_end_of_its_second_unless_it_was_received_at_a_known_time() {
    let scratch = Scratch::new();
    scratch.write("app", lines(&[opened("a", 0), opened("b", 999), opened("c", 1000), received(opened("d", 0), 2600)]));
    scratch.write("events", lines(&[event("e0", 0), received(event("e1", 1), 2500), event("e2", 2)]));
    for flags in [&[][..], &["--sort"]] {
        let run = scratch.run(&[&["map", "stripe=events", "app"], flags].concat()).exits(0);
        assert_eq!(run.ids(), ["a", "b", "e0", "c", "e1", "d", "e2"]);
        assert_eq!(run.json_lines()[2]["at"], "2026-03-02T10:00:00Z");
    }
}

#[test]
fn received_at_must_be_sound_only_where_it_decides_the_order() {
    let scratch = Scratch::new();
    scratch.write("log", r#"{"received_at":"soon","kind":"ticket.opened","payload":{"ticket":1}}"#);
    scratch.run(&["map", "log"]).exits(0);
    scratch.run(&["map", "log", "--sort"]).exits(2).complains("log:1: field `received_at`");
}

#[test]
fn a_providers_log_that_runs_newest_first_is_turned_round() {
    let ids: Vec<_> = (0..4000).map(|index| format!("e{index}")).collect();
    let events: Vec<_> = (0..4000).rev().map(|index| event(&ids[index], index as i64 / 2)).collect();
    let scratch = Scratch::new();
    scratch.write("events", lines(&events));
    assert!(scratch.run(&["map", "stripe=events"]).exits(0).complains("newest first, so it was sorted").ids() == ids);
    assert!(scratch.run(&["map", "stripe=events", "--sort"]).exits(0).ids() == ids);
    let list = json!({"object": "list", "data": events}).to_string();
    assert!(scratch.pipe(&["map", "stripe=-"], list).exits(0).ids() == ids);
    scratch.pipe(&["replay", "stripe=-"], lines(&events)).says("runs newest first");
}

#[test]
fn a_native_log_keeps_its_order_and_is_warned_of_only_if_it_runs_backwards() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let backwards: Vec<_> = (0..5).rev().map(|index| opened(&format!("o{index}"), index)).collect();
    scratch.write("log", lines(&backwards));
    assert_eq!(scratch.run(&["map", "log"]).exits(0).complains("runs newest first").ids()[0], "o4");
    scratch.run(&["replay", "log"]).says("runs newest first");
    let sorted = scratch.run(&["map", "log", "--sort"]).exits(0);
    assert_eq!((sorted.ids()[0].as_str(), sorted.stderr.as_str()), ("o0", ""));
    let shuffled: Vec<_> = (0..200).map(|index| opened(&format!("o{index}"), random.i64(0..1_000_000))).collect();
    assert_eq!(scratch.write("log", lines(&shuffled)).run(&["replay", "log"]).exits(0).stderr, "");
}

#[test]
fn a_providers_log_out_of_order_is_warned_of() {
    let events = lines(&[event("a", 1), event("c", 3), event("b", 2), event("d", 4)]);
    Scratch::new()
        .write("events", events)
        .run(&["map", "stripe=events"])
        .exits(0)
        .complains("goes back in time at 1 place");
}

#[test]
fn a_path_may_have_an_equals_sign() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("day=1/log", lines(&[opened("o1", 0)])).run(&["map", "day=1/log"]).exits(0).ids(), ["o1"]);
    scratch.run(&["map", "strip=day=1/log"]).exits(2).complains("built-in mapping (native, stripe");
    assert_eq!(scratch.run(&["map", "native=day=1/log", "--mapping", "stripe"]).exits(0).ids(), ["o1"]);
}

#[test]
fn each_line_from_a_slow_pipe_is_answered_before_the_next_comes() {
    for (source, threads, records) in
        [("-", "1", [opened("a", 0), opened("b", 1)]), ("stripe=-", "3", [event("a", 0), event("b", 1)])]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command.args(["map", source, "--threads", threads]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        for record in records {
            writeln!(stdin, "{record}").unwrap();
            let answer = answers.recv_timeout(Duration::from_secs(60)).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["id"], record["id"]);
        }
        drop(stdin);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn logs_that_share_no_order_get_a_warning() {
    let scratch = crate::support::Scratch::new();
    scratch.write("stripe.json", crate::example("stripe-events.json"));
    let replay =
        |app: String| scratch.write("app.jsonl", app).run(&["replay", "app.jsonl", "stripe=stripe.json"]).stderr;
    let app = crate::example("app.jsonl");
    assert!(!replay(app.clone()).contains("block nothing"));
    assert!(replay(app.replace(r#""payment""#, r#""psp""#)).contains("block nothing"));
}

#[test]
fn a_log_in_which_the_mapping_finds_no_kind_is_an_error_beside_others_too() {
    let scratch = crate::support::Scratch::new();
    scratch.write("stripe.json", crate::example("stripe-events.json")).write("app.jsonl", crate::example("app.jsonl"));
    scratch.run(&["replay", "stripe.json", "app.jsonl", "--mapping", "stripe"]).exits(2).complains("app.jsonl");
}

const YEAR: i64 = 365 * 24 * 3600 * 1000;

#[test]
fn a_mistyped_year_is_named_and_holds_nothing_back() {
    let scratch = Scratch::new();
    scratch.write("b", lines(&[opened("b", 0), opened("payout", 5000)]));
    // The mistyped line is first, in the middle, and in a log of several batches.
    for (before, after) in [(0, 1), (1, 1), (3000, 3000)] {
        let sound = |range: std::ops::Range<i64>| range.map(|nth| opened(&format!("a{nth}"), nth / 2));
        let log: Vec<_> = sound(0..before).chain([opened("typo", YEAR)]).chain(sound(before..before + after)).collect();
        let run = scratch.write("a", lines(&log)).run(&["map", "b", "a"]).exits(0);
        let ids = run.complains(&format!("a:{}: its time is more than 300 d ahead", before + 1)).ids();
        assert_eq!((ids.len(), ids.last().unwrap().as_str()), (log.len() + 2, "payout"));
    }
}

#[test]
fn a_dispute_with_a_mistyped_year_goes_as_early_as_it_can() {
    let (scratch, dispute) =
        (Scratch::new(), crate::native("dispute", 36 * YEAR, "dispute.opened", json!({"order": 1})));
    scratch
        .write("a", lines(&[opened("a1", 1), dispute.clone(), opened("a9", 9)]))
        .write("b", lines(&[opened("payout", 5)]));
    assert_eq!(scratch.run(&["map", "a", "b"]).exits(0).complains("a:2:").ids(), ["a1", "dispute", "payout", "a9"]);
    scratch.write("a", lines(&[opened("a1", 1), dispute]));
    scratch.run(&["map", "a", "b"]).exits(0).complains("a:2: its time is more than 300 d ahead of every other record");
}

#[test]
fn a_real_gap_with_a_late_event_after_it_is_no_mistyped_year() {
    let scratch = Scratch::new();
    scratch.write("a", lines(&[opened("a1", 0), opened("a2", YEAR), opened("late", 1), opened("a3", YEAR + 1)]));
    let run = scratch.write("b", lines(&[opened("b", 5)])).run(&["map", "a", "b"]).exits(0);
    assert_eq!((run.ids().join(" ").as_str(), run.stderr.as_str()), ("a1 b a2 late a3", ""));
}
