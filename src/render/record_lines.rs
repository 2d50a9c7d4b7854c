//! The usual lines of `replay --format json`, written directly. serde would check each key and name for escapes.

use std::io;

use super::json_lines::write_line;
use crate::model::json::{plain_until, push_string};
use crate::{Decision, Reason, Record, TicketReport};

/// Adds each part. A loop would not copy a literal as quickly.
macro_rules! add {
    ($out:expr, $($part:expr),+) => {{ $($out.extend_from_slice(AsRef::<[u8]>::as_ref(&$part));)+ }};
}

/// As [`write_line`].
pub(crate) fn record(out: &mut Vec<u8>, record: &Record) -> io::Result<()> {
    let start = out.len();
    if let Record::Decision(usual) = record
        && decision(out, usual).is_some()
    {
        return Ok(());
    }
    out.truncate(start);
    write_line(out, record)
}

/// As [`write_line`].
pub(crate) fn ticket(out: &mut Vec<u8>, report: &TicketReport) -> io::Result<()> {
    ticket_start(out, report.ticket());
    ticket_rest(out, report)
}

/// A ticket's line, to the end of its id.
#[inline]
pub(crate) fn ticket_start(out: &mut Vec<u8>, id: &str) {
    add!(out, r#"{"type":"ticket","ticket":"#);
    push_string(out, id);
}

/// What follows [`ticket_start`].
pub(crate) fn ticket_rest(out: &mut Vec<u8>, report: &TicketReport) -> io::Result<()> {
    add!(out, r#","status":""#, report.status(), r#"","intents":["#);
    for (place, intent) in report.intents().iter().enumerate() {
        add!(out, if place == 0 { "\"" } else { ",\"" }, intent, "\"");
    }
    add!(out, "]");
    if !report.reasons().is_empty() {
        add!(out, r#","reasons":"#);
        let start = out.len();
        if reasons(out, report.reasons()).is_none() {
            out.truncate(start);
            serde_json::to_writer(&mut *out, report.reasons())?;
        }
    }
    if !report.alerts().is_empty() {
        add!(out, r#","alerts":"#);
        serde_json::to_writer(&mut *out, report.alerts())?;
    }
    add!(out, "}\n");
    Ok(())
}

/// It gives up at anything unusual, as the functions below do.
fn decision(out: &mut Vec<u8>, decision: &Decision) -> Option<()> {
    let money = decision.money.filter(|_| decision.watched().is_empty())?;
    add!(out, r#"{"type":"decision","observation":""#, plain(decision.observation())?);
    add!(out, r#"","ticket":""#, plain(decision.ticket())?, r#"","attempt":""#, plain(decision.attempt())?);
    add!(out, r#"","verdict":""#, decision.verdict().name(), r#"","reasons":"#);
    reasons(out, decision.reasons())?;
    add!(out, r#","amount":""#, money.figure().simply(&mut [0; 24])?);
    add!(out, r#"","currency":""#, money.currency.letters(), "\"}\n");
    Some(())
}

#[inline(always)]
fn reasons(out: &mut Vec<u8>, reasons: &[Reason]) -> Option<()> {
    add!(out, "[");
    for (place, reason) in reasons.iter().enumerate() {
        reason.approvals_needed().is_none().then_some(())?;
        add!(out, if place == 0 { "" } else { "," }, r#"{"invariant":""#, reason.invariant());
        add!(out, r#"","reason":""#, plain(reason.name())?);
        if let Some((column, value)) = &reason.about {
            add!(out, r#"",""#, column, r#"":""#, plain(value)?);
        }
        add!(out, r#"","message":""#, plain(reason.message())?, "\"}");
    }
    add!(out, "]");
    Some(())
}

/// The text, if JSON writes it as it is.
#[inline(always)]
fn plain(text: &str) -> Option<&str> {
    (plain_until(text.as_bytes(), 0) == text.len()).then_some(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Engine, Observation, Policy};

    #[test]
    fn the_direct_forms_are_what_serde_writes() {
        let (mut engine, mut direct, mut by_serde) = (Engine::new(Policy::default()), Vec::new(), Vec::new());
        for (name, amount) in [
            ("T", "5"),
            ("é\u{7f}", "0.1"),
            ("a\"b", "5"),
            ("a\\b", "5"),
            ("a\tb", "5"),
            ("big", "500"),
            ("a very long name \\", "500"),
        ] {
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
