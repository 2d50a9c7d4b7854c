//! Logs as teams have them: mappings, providers' events, file forms, merging, bad records and limits.

mod compatibility;
mod faults;
mod forms;
mod histories;
mod limits;
mod mappings;
mod modes;
mod order;
mod own_rules;
mod own_rules_guide;
mod providers;
mod recorded_runs;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::Run;

fn example(name: &str) -> String {
    std::fs::read_to_string(support::project(&format!("examples/logs/{name}"))).unwrap()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// 2026-03-02T10:00:00Z, in Unix seconds.
const START: i64 = 1_772_445_600;

/// A native observation, `millis` after the start.
fn native(id: &str, millis: i64, kind: &str, payload: Value) -> Value {
    json!({"id": id, "at": START * 1000 + millis, "kind": kind, "payload": payload})
}

fn opened(id: &str, millis: i64) -> Value {
    native(id, millis, "ticket.opened", json!({"ticket": "T"}))
}

impl Run {
    /// Of the observations that `map` printed.
    fn ids(&self) -> Vec<String> {
        self.json_lines().iter().map(|line| line["id"].as_str().unwrap().to_owned()).collect()
    }

    fn summary(&self) -> Value {
        self.json_lines().pop().unwrap()
    }

    /// Two fields of each record of one type, joined by a space.
    fn pairs(&self, kind: &str, [one, other]: [&str; 2]) -> Vec<String> {
        let records = self.json_lines().into_iter().filter(|record| record["type"] == kind);
        records.map(|record| format!("{} {}", record[one].as_str().unwrap(), record[other].as_str().unwrap())).collect()
    }

    fn violations(&self) -> Vec<String> {
        self.pairs("violation", ["ticket", "reason"])
    }

    fn statuses(&self) -> Vec<String> {
        self.pairs("ticket", ["ticket", "status"])
    }
}
