//! The `.expected.json` format: every decision, violation and ticket of a log.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};

use crate::failure::Failure;
use crate::input::{Replay, read_text};
use crate::model::json::string as quote;
use crate::{Engine, Error, Observation, Record, Verdict};

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Results {
    pub(super) decisions: Vec<Decided>,
    pub(super) violations: Vec<Violated>,
    #[serde(deserialize_with = "distinct_tickets")]
    pub(super) tickets: BTreeMap<String, Standing>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Decided {
    pub(super) observation: String,
    pub(super) verdict: Verdict,
    pub(super) reasons: Vec<String>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Violated {
    pub(super) observation: String,
    pub(super) reason: String,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Standing {
    pub(super) status: String,
    pub(super) intents: Vec<String>,
    /// An expected file holds alerts to account only where it has this list.
    pub(super) alerts: Option<Vec<String>>,
}

impl Results {
    pub(crate) fn of(replay: &Replay) -> Result<Self, Failure> {
        let mut results = Self::default();
        let (engine, read) = replay.run(|_, outcome| {
            results.add(outcome.records());
            Ok(())
        })?;
        if read.incomplete {
            return Err(Failure::new("the log has bad records, so its results are incomplete"));
        }
        Ok(results.with_tickets(&engine))
    }

    pub(super) fn of_log(mut engine: Engine, log: &[Observation]) -> Result<Self, Error> {
        let mut results = Self::default();
        for observation in log {
            results.add(engine.observe(observation)?.records());
        }
        Ok(results.with_tickets(&engine))
    }

    pub(crate) fn add(&mut self, records: &[Record]) {
        for record in records {
            match record {
                Record::Decision(decision) => self.decisions.push(Decided {
                    observation: decision.observation().to_owned(),
                    verdict: decision.verdict(),
                    reasons: owned(&decision.reason_names()),
                }),
                Record::Violation(violation) => self.violations.push(Violated {
                    observation: violation.observation().to_owned(),
                    reason: violation.reason().name().to_owned(),
                }),
            }
        }
    }

    pub(crate) fn with_tickets(mut self, engine: &Engine) -> Self {
        for report in engine.tickets() {
            let alerts = Some(report.alerts().iter().map(|alert| alert.name().to_owned()).collect());
            let standing = Standing { status: report.status().to_owned(), intents: owned(report.intents()), alerts };
            self.tickets.insert(report.ticket().to_owned(), standing);
        }
        self
    }

    /// Takes the actual alerts as expected for each ticket that lists none.
    pub(super) fn accepting_unlisted_alerts(mut self, actual: &Self) -> Self {
        for (ticket, standing) in self.tickets.iter_mut().filter(|(_, standing)| standing.alerts.is_none()) {
            standing.alerts = actual.tickets.get(ticket).and_then(|actual| actual.alerts.clone());
        }
        self
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        serde_json::from_str(&read_text(path, usize::MAX)?).map_err(|cause| Failure::in_file(path, cause))
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), Failure> {
        fs::write(path, self.to_string()).map_err(|cause| Failure::in_file(path, cause))
    }
}

/// One entry a line, so that a change in a review is one line too.
impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let list = |names: &[String]| names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
        let block = |lines: Vec<String>| match lines.is_empty() {
            true => String::new(),
            false => format!("\n    {}\n  ", lines.join(",\n    ")),
        };
        let decisions = self.decisions.iter().map(|Decided { observation, verdict, reasons }| {
            let (id, verdict, reasons) = (quote(observation), verdict.name(), list(reasons));
            format!(r#"{{"observation": {id}, "verdict": "{verdict}", "reasons": [{reasons}]}}"#)
        });
        let violations = self.violations.iter().map(|Violated { observation, reason }| {
            format!(r#"{{"observation": {}, "reason": {}}}"#, quote(observation), quote(reason))
        });
        let tickets = self.tickets.iter().map(|(ticket, Standing { status, intents, alerts })| {
            let alerts = alerts.as_deref().filter(|names| !names.is_empty());
            let alerts = alerts.map_or(String::new(), |names| format!(r#", "alerts": [{}]"#, list(names)));
            format!(r#"{}: {{"status": {}, "intents": [{}]{alerts}}}"#, quote(ticket), quote(status), list(intents))
        });
        writeln!(out, "{{\n  \"decisions\": [{}],", block(decisions.collect()))?;
        writeln!(out, "  \"violations\": [{}],", block(violations.collect()))?;
        writeln!(out, "  \"tickets\": {{{}}}\n}}", block(tickets.collect()))
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// A plain map would keep the last of two entries for one ticket, and never check the first.
fn distinct_tickets<'de, D: Deserializer<'de>>(json: D) -> Result<BTreeMap<String, Standing>, D::Error> {
    struct Distinct;
    impl<'de> Visitor<'de> for Distinct {
        type Value = BTreeMap<String, Standing>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an object of tickets")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut tickets = BTreeMap::new();
            while let Some((ticket, standing)) = map.next_entry::<String, _>()? {
                if tickets.insert(ticket.clone(), standing).is_some() {
                    return Err(serde::de::Error::custom(format_args!("ticket {ticket:?} is listed twice")));
                }
            }
            Ok(tickets)
        }
    }
    json.deserialize_map(Distinct)
}
