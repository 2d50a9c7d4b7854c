//! What counts in a line of `verdicts.jsonl`, and how a difference in it is told.

use serde_json::{Map, Value};

use crate::model::text::quoted;

/// The fields of a line that are compared. Wording may change between releases, so `message` is not.
const COMPARED: [&str; 13] = [
    "type",
    "observation",
    "ticket",
    "attempt",
    "verdict",
    "invariant",
    "reason",
    "status",
    "intents",
    "amount",
    "currency",
    "roles",
    "needed",
];
const COMPARED_IN_FINDINGS: [&str; 8] = ["invariant", "reason", "role", "roles", "needed", "budget", "field", "alert"];

/// At most this many differences are reported.
pub(super) const MOST_TOLD: usize = 10;

pub(super) fn only(line: &Value, keys: &[&str]) -> Map<String, Value> {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), line.get(key)?.clone()))).collect()
}

/// A line's reasons and alerts.
fn findings(line: &Value) -> impl Iterator<Item = &Value> {
    ["reasons", "alerts"].into_iter().filter_map(|list| line[list].as_array()).flatten()
}

pub(super) fn compared_parts(line: &Value) -> (Map<String, Value>, Vec<String>) {
    let mut findings: Vec<_> =
        findings(line).map(|it| Value::from(only(it, &COMPARED_IN_FINDINGS)).to_string()).collect();
    let watched = line["watched"].as_array().into_iter().flatten();
    findings.extend(watched.map(|it| format!("watched {}", it["reason"])));
    findings.sort();
    (only(line, &COMPARED), findings)
}

/// A line in a few words, such as `"o5": block (disputed), 175.00 USD`.
pub(super) fn gist(line: &Value) -> String {
    let text = |keys: &[&str]| keys.iter().find_map(|key| line[key].as_str()).unwrap_or_default();
    let reasons = findings(line).filter_map(|finding| finding["reason"].as_str().or(finding["alert"].as_str()));
    let reasons = reasons.map(|name| format!(" ({name})")).collect::<String>();
    let money = line["amount"].as_str().map(|amount| format!(", {amount} {}", text(&["currency"]))).unwrap_or_default();
    format!("{}: {}{reasons}{money}", quoted(text(&["observation", "ticket"])), text(&["verdict", "reason", "status"]))
}
