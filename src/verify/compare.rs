//! Says how a log's results differ from those expected, and which rules are involved.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Results;
use crate::ontology::RuleId;

#[derive(Serialize)]
pub(crate) struct Difference {
    /// Such as "decision o5" or "ticket T-1".
    pub(crate) about: String,
    pub(crate) expected: String,
    pub(crate) actual: String,
    /// The rules for each name that only one side has.
    pub(crate) rules: Vec<RuleLink>,
}

#[derive(Serialize)]
pub(crate) struct RuleLink {
    pub(crate) rule: &'static str,
    pub(crate) file: &'static str,
    pub(crate) line: usize,
    pub(crate) sentence: &'static str,
}

/// For each decision, violating observation and ticket: a verdict or status, and a list of names.
type Entries<'r> = BTreeMap<(&'static str, &'r str), (Vec<&'r str>, Vec<&'r str>)>;

pub(super) fn differences(expected: &Results, actual: &Results) -> Vec<Difference> {
    let (wanted, found) = (entries(expected), entries(actual));
    let keys: BTreeSet<_> = wanted.keys().chain(found.keys()).collect();
    let mut differences = Vec::new();
    for key in keys.into_iter().filter(|key| wanted.get(key) != found.get(key)) {
        let sides = [wanted.get(key), found.get(key)];
        let [one, other] = sides.map(|side| -> BTreeSet<&str> {
            side.into_iter().flat_map(|(heads, names)| heads.iter().chain(names)).copied().collect()
        });
        let rules = one.symmetric_difference(&other).flat_map(|name| RuleId::giving(name)).map(RuleId::get);
        let rules =
            rules.map(|rule| RuleLink { rule: rule.name, file: rule.file, line: rule.line, sentence: rule.sentence });
        let [expected, actual] = sides.map(|side| match side {
            None => "none".to_owned(),
            Some((heads, names)) if heads.is_empty() || names.is_empty() => heads.join(", ") + &names.join(", "),
            Some((heads, names)) => format!("{} ({})", heads.join(", "), names.join(", ")),
        });
        differences.push(Difference {
            about: format!("{} {}", key.0, key.1),
            expected,
            actual,
            rules: rules.collect(),
        });
    }
    if differences.is_empty() {
        let [expected, actual] = [expected, actual].map(|results| {
            let decided = results.decisions.iter().map(|decided| decided.observation.as_str());
            let violated = results.violations.iter().map(|violated| violated.observation.as_str());
            decided.chain(violated).collect::<Vec<_>>().join(", ")
        });
        let about = "the order of decisions and violations".to_owned();
        differences.push(Difference { about, expected, actual, rules: Vec::new() });
    }
    differences
}

fn entries(results: &Results) -> Entries<'_> {
    let mut entries = Entries::new();
    for decided in &results.decisions {
        let (verdicts, reasons) = entries.entry(("decision", &decided.observation)).or_default();
        verdicts.push(decided.verdict.name());
        reasons.extend(decided.reasons.iter().map(String::as_str));
    }
    for violated in &results.violations {
        entries.entry(("violations at", &violated.observation)).or_default().1.push(&violated.reason);
    }
    for (ticket, standing) in &results.tickets {
        let intents = standing.intents.iter().map(String::as_str).collect();
        entries.insert(("ticket", ticket), (vec![&standing.status], intents));
        for alert in standing.alerts.iter().flatten() {
            entries.entry(("alerts on", ticket)).or_default().1.push(alert);
        }
    }
    entries
}

impl Difference {
    pub(crate) fn lines(&self) -> Vec<String> {
        let sides = [format!("  - expected: {}", self.expected), format!("  + actual:   {}", self.actual)];
        let rules =
            self.rules.iter().map(|link| format!("    {}:{} {}: {}", link.file, link.line, link.rule, link.sentence));
        [self.about.clone()].into_iter().chain(sides).chain(rules).collect()
    }
}
