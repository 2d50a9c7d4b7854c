//! `replay --format json`: JSON Lines in log order, then the tickets by id, then one summary.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::shown::Shown;
use crate::input::{Period, ReadReport, Replay};
use crate::model::json::plain_until;
use crate::ontology::sorts::Ticket;
use crate::render::json_lines::write_line;
use crate::{Engine, Record, Summary, TicketReport, Verdict};

/// Tickets whose lines one thread writes at a time.
const BATCH: usize = 1024;

#[derive(Serialize)]
struct SummaryLine<'r> {
    #[serde(flatten)]
    summary: Summary,
    policy_source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<Period>,
    /// The rules that were switched off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    without: Vec<&'r str>,
    #[serde(flatten)]
    read: &'r ReadReport,
}

/// As [`write_line`]. Most records are allows, which are written directly: serde would check each key for escapes.
pub(crate) fn record(out: &mut impl Write, record: &Record) -> io::Result<()> {
    let Record::Decision(decision) = record else { return write_line(out, record) };
    let ids = [decision.observation(), decision.ticket(), decision.attempt()];
    let (Verdict::Allow, Some(money), true) =
        (decision.verdict(), decision.money, ids.into_iter().all(is_plain) && decision.watched().is_empty())
    else {
        return write_line(out, record);
    };
    write_all(
        out,
        [r#"{"type":"decision","observation":""#, ids[0], r#"","ticket":""#, ids[1], r#"","attempt":""#, ids[2]],
    )?;
    write!(out, r#"","verdict":"allow","reasons":[],"amount":"{}"#, money.figure())?;
    write_all(out, [r#"","currency":""#, money.currency.code(), "\"}\n"])
}

/// As [`record`], for a ticket with no reason, no alert and one intent at most.
fn ticket(out: &mut impl Write, report: &TicketReport) -> io::Result<()> {
    let (id, status) = (report.ticket(), report.status());
    if !(report.reasons().is_empty() && report.alerts().is_empty() && report.intents().len() <= 1 && is_plain(id)) {
        return write_line(out, report);
    }
    write_all(out, [r#"{"type":"ticket","ticket":""#, id, r#"","status":""#, status, r#"","intents":["#])?;
    report.intents().iter().try_for_each(|intent| write_all(out, ["\"", intent, "\""]))?;
    out.write_all(b"]}\n")
}

/// Whether JSON writes the text as it is.
fn is_plain(text: &str) -> bool {
    plain_until(text.as_bytes(), 0) == text.len()
}

#[inline]
fn write_all<const N: usize>(out: &mut impl Write, parts: [&str; N]) -> io::Result<()> {
    parts.iter().try_for_each(|part| out.write_all(part.as_bytes()))
}

pub(crate) fn ending(
    out: &mut impl Write,
    replay: &Replay,
    engine: &Engine,
    shown: &Shown,
    totals: impl FnOnce() -> Summary + Send,
    read: &ReadReport,
) -> io::Result<()> {
    let threads = replay.input.options.threads.get();
    let (view, numbers) = (engine.view(), engine.view().tickets().next_back().map_or(0, |last| last.0 + 1));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
    // In the order in which they were filed, since that of their ids would jump all over memory.
    let lines = |bytes: &mut Vec<u8>, first: u32| {
        let mut ends = Vec::with_capacity(BATCH + 1);
        bytes.clear();
        ends.push(0);
        for id in (first..numbers.min(first + BATCH as u32)).map(Ticket) {
            if view.ticket(id).exists && shown.has(id) {
                ticket(bytes, &engine.ticket_report(id, view.now()))?;
            }
            ends.push(bytes.len());
        }
        Ok((bytes.clone(), ends))
    };
    let firsts = (0..numbers).into_par_iter().step_by(BATCH);
    let batches = || firsts.map_init(Vec::new, lines).collect::<io::Result<Vec<_>>>();
    let ((totals, tickets), batches) = pool.join(|| (totals(), shown.tickets(engine)), batches);
    let batches = batches?;
    let line = |Ticket(number): &Ticket| {
        let ((bytes, ends), place) = (&batches[*number as usize / BATCH], *number as usize % BATCH);
        &bytes[ends[place]..ends[place + 1]]
    };
    tickets.iter().try_for_each(|ticket| out.write_all(line(ticket)))?;
    summary(out, replay, totals, read)
}

/// A record or a ticket, with the name of its run.
pub(crate) fn of_run(out: &mut impl Write, run: &str, line: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct OfRun<'r, T> {
        #[serde(flatten)]
        line: &'r T,
        run: &'r str,
    }
    write_line(out, &OfRun { line, run })
}

pub(crate) fn summary(
    out: &mut impl Write,
    replay: &Replay,
    mut summary: Summary,
    read: &ReadReport,
) -> io::Result<()> {
    summary.warnings.extend_from_slice(&read.warnings);
    let without = replay.names_off();
    write_line(
        out,
        &SummaryLine {
            summary,
            policy_source: replay.origin.to_string(),
            period: replay.period.if_bounded(),
            without,
            read,
        },
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Observation, Policy};

    #[test]
    fn the_direct_forms_are_what_serde_writes() {
        let (mut engine, mut direct, mut by_serde) = (Engine::new(Policy::default()), Vec::new(), Vec::new());
        for (name, amount) in
            [("T", "5"), ("é\u{7f}", "0.1"), ("a\"b", "5"), ("a\\b", "5"), ("a\tb", "5"), ("big", "500")]
        {
            let payload = json!({"ticket": name, "attempt": name, "requester": "r", "order": name, "amount": amount, "currency": "usd"});
            for kind in &["refund.requested", "payout.requested", "payout.succeeded"][..2 + usize::from(name == "T")] {
                let observation = json!({"id": format!("{kind}{name}"), "kind": kind, "payload": payload});
                for made in
                    engine.observe(&Observation::from_json(&observation.to_string()).unwrap()).unwrap().records()
                {
                    record(&mut direct, made).and(write_line(&mut by_serde, made)).unwrap();
                }
            }
        }
        engine
            .tickets()
            .try_for_each(|report| ticket(&mut direct, &report).and(write_line(&mut by_serde, &report)))
            .unwrap();
        assert_eq!(String::from_utf8(direct), String::from_utf8(by_serde));
    }
}
