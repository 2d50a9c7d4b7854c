//! `register` and `reconcile`.

mod formats;
#[path = "../engine/random_logs.rs"]
#[allow(dead_code, reason = "this uses a part of it")]
mod random_logs;
mod reconcile;
mod register;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};

use support::{Run, Scratch};

/// 2026-11-02 10:00:00 UTC.
const START: i64 = 1_793_613_600;
const DAY: i64 = 86_400;

/// A log in which each ticket `T-n` refunds the order `ch_n` in USD, as attempt `a1`.
#[derive(Default)]
struct Shop {
    lines: Vec<Value>,
    later: i64,
}

impl Shop {
    fn add(&mut self, kind: &str, number: u32, fields: Value) -> &mut Self {
        let mut payload = json!({"ticket": format!("T-{number}"), "attempt": "a1"});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let at = jiff::Timestamp::from_second(START + self.later).unwrap().to_string();
        self.lines
            .push(json!({"id": format!("o{}", self.lines.len() + 1), "at": at, "kind": kind, "payload": payload}));
        self
    }

    fn allowed_on(&mut self, number: u32, order: &str, amount: &str) -> &mut Self {
        let terms = json!({"requester": "bot", "order": order, "amount": amount, "currency": "USD"});
        self.add("refund.requested", number, terms).add("payout.requested", number, json!({}))
    }

    fn allowed(&mut self, number: u32, amount: &str) -> &mut Self {
        self.allowed_on(number, &format!("ch_{number}"), amount)
    }

    fn timed_out(&mut self, number: u32, amount: &str) -> &mut Self {
        self.allowed(number, amount).add("payout.timed_out", number, json!({}))
    }

    /// With the receipt `re_n`.
    fn paid(&mut self, number: u32, amount: &str) -> &mut Self {
        let receipt = json!({"amount": amount, "receipt": format!("re_{number}")});
        self.allowed(number, amount).add("payout.succeeded", number, receipt)
    }

    fn after_days(&mut self, days: i64) -> &mut Self {
        self.later += days * DAY;
        self
    }

    fn written(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("log.jsonl", self.lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        scratch
    }
}

impl Scratch {
    /// Runs a command whose arguments hold no spaces.
    fn call(&self, command: &str) -> Run {
        self.run(&command.split_whitespace().collect::<Vec<_>>())
    }

    /// Each finding as its name and its receipt or else its ticket.
    #[track_caller]
    fn findings(&self, arguments: &str) -> Vec<String> {
        let run = self.call(&format!("reconcile log.jsonl {arguments} --format json"));
        let lines = run.json_lines();
        let code = i32::from(lines.iter().any(|line| line["type"] == "difference"));
        assert!(run.exits(code).stdout.contains("\"summary\""));
        let first = |line: &Value, keys: [&str; 2]| keys.iter().find_map(|key| line[key].as_str()).unwrap().to_owned();
        let told =
            |line: &Value| format!("{} {}", first(line, ["difference", "type"]), first(line, ["receipt", "ticket"]));
        lines[..lines.len() - 1].iter().map(told).collect()
    }
}
