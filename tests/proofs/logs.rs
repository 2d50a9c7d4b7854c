//! Short ways to write a log, and to read what was made of one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Run, Scratch, project};

/// One observation a minute, with the ids `o1`, `o2`, ...
pub fn log(events: &[(&str, Value)]) -> String {
    let line = |(place, (kind, payload)): (usize, &(&str, Value))| {
        let at = jiff::Timestamp::from_second(1_772_445_600 + 60 * place as i64).unwrap().to_string();
        format!("{}\n", json!({"id": format!("o{}", place + 1), "at": at, "kind": kind, "payload": payload}))
    };
    events.iter().enumerate().map(line).collect()
}

pub fn request(ticket: &str, order: &str, amount: &str) -> (&'static str, Value) {
    let payload = json!({"ticket": ticket, "requester": "bot", "customer": "C-1", "order": order, "amount": amount, "currency": "USD"});
    ("refund.requested", payload)
}

pub fn payout(ticket: &str) -> (&'static str, Value) {
    ("payout.requested", json!({"ticket": ticket, "attempt": "a1"}))
}

/// A scratch folder that holds `log.jsonl` and `policy.ron`, copied from a fixture.
pub fn with_fixture(name: &str) -> Scratch {
    let (scratch, log) = (Scratch::new(), PathBuf::from(project(&format!("fixtures/{name}.jsonl"))));
    scratch.write("log.jsonl", fs::read(&log).unwrap());
    scratch.write("policy.ron", fs::read(log.with_file_name("policy.ron")).unwrap());
    scratch
}

/// A scratch folder with a log, and a policy whose only rules are these, in `shop.dl`.
pub fn with_rules(rules: &str, events: &[(&str, Value)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy.ron", r#"Policy(name: "shop", currencies: ["USD"], rules: ["shop.dl"])"#);
    scratch.write("shop.dl", rules).write("log.jsonl", log(events));
    scratch
}

/// Every file under a folder, by its path there.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => found.extend(files(&entry.path()).into_iter().map(|(path, text)| (format!("{name}/{path}"), text))),
            false => drop(found.insert(name, fs::read_to_string(entry.path()).unwrap())),
        }
    }
    found
}

impl Scratch {
    /// Runs a command whose arguments hold no spaces.
    pub fn call(&self, command: &str) -> Run {
        self.run(&command.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn explain(&self, topic: &str) -> Value {
        let run = self.call(&format!("explain log.jsonl --format json {topic}"));
        assert!(run.code < 2, "{}", run.stderr);
        serde_json::from_str(&run.stdout).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The labels of the nodes that lead straight to the first node with this text in its label.
pub fn premises<'g>(graph: &'g Value, label: &str) -> Vec<&'g str> {
    let supported = items(&graph["nodes"]).find(|node| text(&node["label"]).contains(label)).expect(label);
    let edges = items(&graph["edges"]).filter(|edge| edge["to"] == supported["id"]);
    edges.map(|edge| text(&items(&graph["nodes"]).find(|node| node["id"] == edge["from"]).unwrap()["label"])).collect()
}
