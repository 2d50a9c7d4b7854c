//! Judges the observations as they were read, beside those that are bundled.
//!
//! Own rules can tell a token from the value that it hides, so only a second judgement shows that redaction did no harm.

use std::collections::BTreeSet;
use std::io;

use crate::model::Time;
use crate::model::text::quoted;
use crate::provenance::SourcedObservation;
use crate::{Engine, Reason, Record};

pub(super) struct Original {
    engine: Engine,
    is_redacted: bool,
}

/// Each reason and watched rule, with the number of approvals that it lacks.
type Findings = BTreeSet<(&'static str, usize)>;

fn findings<'r>(reasons: impl IntoIterator<Item = &'r Reason>) -> Findings {
    let finding = |reason: &Reason| (reason.name(), reason.approvals_needed().map_or(0, |(_, needed)| needed));
    reasons.into_iter().map(finding).collect()
}

fn findings_in(records: &[Record]) -> Findings {
    findings(records.iter().flat_map(|record| record.reasons().iter().chain(record.watched())))
}

impl Original {
    /// The engine must have seen nothing.
    pub(super) fn new(engine: Engine, is_redacted: bool) -> Self {
        Self { engine, is_redacted }
    }

    /// `bundled` is None for an observation whose records the bundle leaves out.
    pub(super) fn compare(&mut self, sourced: &SourcedObservation, bundled: Option<&[Record]>) -> io::Result<()> {
        let outcome = self.engine.observe(sourced.observation).map_err(io::Error::other)?;
        let Some(bundled) = bundled else { return Ok(()) };
        let place = || format!("{}:{}", sourced.file, sourced.line);
        self.agree(&findings_in(outcome.records()), &findings_in(bundled), place)
    }

    /// Both engines have met the tickets in the same order.
    pub(super) fn compare_tickets(&self, bundled: &Engine, only: Option<&str>, now: Time) -> io::Result<()> {
        let view = self.engine.view();
        for (ticket, counterpart) in view.tickets().zip(bundled.view().tickets()) {
            let id = view.ticket_id(ticket);
            if view.ticket(ticket).exists && only.is_none_or(|only| only == id) {
                let reports = [self.engine.ticket_report(ticket, now), bundled.ticket_report(counterpart, now)];
                let [original, bundled] = reports.map(|report| findings(report.reasons()));
                self.agree(&original, &bundled, || format!("ticket {}", quoted(id)))?;
            }
        }
        Ok(())
    }

    fn agree(&self, original: &Findings, bundled: &Findings, place: impl FnOnce() -> String) -> io::Result<()> {
        let Some((rule, _)) = original.symmetric_difference(bundled).next() else { return Ok(()) };
        let cause = if self.is_redacted {
            "it needs the real value of something that --redact hides, as for `like` or a comparison with a constant"
        } else {
            "it reads a field whose value, from before it was declared, has another type"
        };
        Err(io::Error::other(format!(
            "the rule {rule} would judge {} otherwise in it than in the log: {cause}",
            place()
        )))
    }
}
