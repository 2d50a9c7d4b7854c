//! The providers' histories, as signed webhooks among the application's observations.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::providers::{deliver, serve};
use crate::site::{Site, reasons};
use crate::support::project;

#[test]
fn every_history_gives_its_result_on_sqlite() {
    play_all(Site::sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_history_gives_its_result_on_postgres() {
    play_all(Site::postgres);
}

fn play_all(new_site: fn() -> Site) {
    let entries = fs::read_dir(project("tests/input/histories")).unwrap().map(|entry| entry.unwrap().path());
    let histories: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(histories.len() >= 14);
    histories.iter().for_each(|history| play(&new_site(), history));
}

fn time_of(line: &Value) -> jiff::Timestamp {
    let item = &line["notificationItems"][0]["NotificationRequestItem"];
    match line["created"].as_i64() {
        Some(seconds) => jiff::Timestamp::from_second(seconds).unwrap(),
        None => line["at"].as_str().or(item["eventDate"].as_str()).unwrap().parse().unwrap(),
    }
}

fn play(site: &Site, history: &Path) {
    let read = |name| fs::read_to_string(history.join(name)).unwrap_or_default();
    let text = ["stripe.jsonl", "adyen.jsonl", "app.jsonl"].map(read).concat();
    let mut lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    lines.sort_by_key(time_of);

    let gate = serve(site, &["--no-auth", "--policy", history.join("policy.ron").to_str().unwrap()]);
    let mut decisions = Vec::new();
    for line in &lines {
        if line["kind"] == "payout.requested" {
            let answer = gate.record(line);
            let mut names = reasons(&answer);
            names.sort();
            names.dedup();
            decisions.push(json!(names));
        } else if line["kind"].is_string() {
            gate.record(line);
        } else {
            deliver(&gate, line);
            let again = deliver(&gate, line);
            assert!(again["observations"].as_array().unwrap().iter().all(|it| it["replayed"] == true), "{again}");
        }
    }
    let expected: Value = read("expected.json").parse().unwrap();
    let records = site.replayed_records(&gate);
    let violations: Vec<_> = records.iter().filter(|it| it["type"] == "violation").map(|it| &it["reason"]).collect();
    assert_eq!(json!([decisions, violations]), json!([expected["reasons"], expected["violations"]]), "{history:?}");
    for (ticket, status) in expected["statuses"].as_object().unwrap() {
        assert_eq!(&gate.get(&format!("/v1/tickets/{ticket}")).json()["status"], status, "{history:?}");
    }
}
