//! `manifest.json`, which holds the digest of every other file, and the lines of `sources.jsonl`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::input::Period;
use crate::model::json::push_string;
use crate::model::text::counted;
use crate::provenance::results::Results;
use crate::provenance::totals::{Sums, Totals};

pub(super) const FORMAT: &str = "countersign-bundle";
/// Format 2 added own rules. Format 3 adds up money by its receipts, and may be compact or of one period.
pub(super) const VERSION: u64 = 3;

pub(super) type SumsByCurrency = BTreeMap<String, Sums<String>>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(super) format: String,
    pub(super) version: u64,
    /// Whether it leaves out the proofs, the page and the register, which can be derived again.
    #[serde(default)]
    pub(super) compact: bool,
    /// The one ticket that the verdicts are about, if not all.
    pub(super) ticket: Option<String>,
    /// The period that the verdicts are of, if not all time.
    #[serde(default)]
    pub(super) bounds: Option<Period>,
    pub(super) redacted: Vec<String>,
    pub(super) sources: Vec<Source>,
    /// The least and the greatest `at`, within the bounds.
    pub(super) period: Option<TimeRange>,
    /// "Now" for the tickets' statuses: the greatest `at` in the bundle or, for one ticket, in the whole log.
    pub(super) as_of: String,
    pub(crate) counts: Counts,
    pub(super) totals: SumsByCurrency,
    /// In hex. It is here so that a signature cannot be dropped unnoticed.
    pub(super) public_key: Option<String>,
    /// Each file's SHA-256, by its path.
    pub(super) files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
pub(super) struct Source {
    pub(super) file: String,
    /// How many of the bundle's observations came from it.
    pub(super) observations: u64,
    /// Of the file as it was on disk. None for a stream, and in a redacted bundle.
    pub(super) sha256: Option<String>,
    /// If it is a table, and the bundle is not redacted. Release 1 did not write this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) header: Option<String>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
pub(super) struct TimeRange {
    from: String,
    to: String,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
pub(crate) struct Counts {
    pub(crate) observations: u64,
    /// Further observations, which are outside the period and which its verdicts rest on.
    #[serde(default)]
    pub(crate) context: u64,
    pub(crate) allowed: u64,
    pub(crate) blocked: u64,
    pub(crate) violations: u64,
    /// Release 1 had none, and did not write this.
    #[serde(default)]
    alerts: u64,
}

/// Where the observation on the same line of `observations.jsonl` came from.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin<'o> {
    pub(super) observation: Cow<'o, str>,
    /// Of that line, without its line break. A compact bundle has neither digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) observation_sha256: Option<String>,
    pub(super) file: Cow<'o, str>,
    pub(super) line: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mapped_by: Option<(Cow<'o, str>, Cow<'o, str>)>,
    /// Of the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sha256: Option<String>,
    pub(super) record: Cow<'o, str>,
}

impl Origin<'_> {
    /// Adds what it serializes to. A compact bundle has one for each observation, and serde is slow to escape a record.
    pub(super) fn write_line(&self, out: &mut Vec<u8>) -> std::io::Result<()> {
        let Self { observation, observation_sha256: None, file, line, mapped_by: None, sha256: None, record } = self
        else {
            return crate::render::json_lines::write_line(out, self);
        };
        out.extend_from_slice(br#"{"observation":"#);
        push_string(out, observation);
        out.extend_from_slice(br#","file":"#);
        push_string(out, file);
        [r#","line":"#, itoa::Buffer::new().format(*line), r#","record":"#]
            .iter()
            .for_each(|it| out.extend(it.as_bytes()));
        push_string(out, record);
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

impl TimeRange {
    pub(super) fn of(totals: &Totals) -> Option<Self> {
        totals.period.map(|(from, to)| Self { from: from.to_string(), to: to.to_string() })
    }
}

impl Counts {
    pub(super) fn of(results: &Results) -> Self {
        let Totals { observations, allowed, blocked, violations, .. } = results.totals;
        let context = u64::from(results.tracer.engine.view().next_observation().0) - observations;
        Self { observations, context, allowed, blocked, violations, alerts: results.alerts }
    }

    /// To end a list of counts with: `, 2 alerts`, or nothing if there are none.
    pub(crate) fn alerts_in_words(&self) -> String {
        if self.alerts == 0 { String::new() } else { format!(", {}", counted(self.alerts, "alert")) }
    }
}

pub(super) fn pretty(value: &impl Serialize) -> std::io::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direct_form_of_an_origin_is_what_serde_writes() {
        for text in ["", "plain", r#"{"id":"é\"\\"}"#, "a tab\t, a bell \u{7} and \u{7f}, after more than 16 bytes"] {
            for mapped_by in [None, Some(("stripe".into(), text.into()))] {
                let (observation, file, record) = (text.into(), text.into(), text.into());
                let origin =
                    Origin { observation, observation_sha256: None, file, line: 12, mapped_by, sha256: None, record };
                let mut direct = Vec::new();
                origin.write_line(&mut direct).unwrap();
                assert_eq!(String::from_utf8(direct).unwrap(), serde_json::to_string(&origin).unwrap() + "\n");
            }
        }
    }
}
