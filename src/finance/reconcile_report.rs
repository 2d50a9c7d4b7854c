//! What `reconcile` found, as text or JSON Lines.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::matching::MatchedBy;
use super::provider_file::ProviderRefund;
use super::reconcile::{Comparison, Entry, Finding};
use crate::model::text::counted;
use crate::model::{Money, Time};
use crate::provenance::register::transfer_state;
use crate::provenance::transfers::{Transfer, TransferStatus};
use crate::render::json_lines::write_line;
use crate::render::terminal::{BAD, FAINT, GOOD, HEADING, Safe};

impl Finding {
    /// Its name in JSON, and its heading.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::AbsentAtProvider => ("absent_at_provider", "Paid here, absent at the provider"),
            Self::AbsentHere => ("absent_here", "At the provider, absent here"),
            Self::OrderDiffers => ("order_differs", "The provider refunded another order"),
            Self::AmountDiffers => ("amount_differs", "The amount differs"),
            Self::StatusDiffers => ("status_differs", "The status differs"),
            Self::Unsettled => ("unsettled", "Still open or unknown here, and not in the provider's file"),
            Self::OtherPeriod => ("other_period", "In agreement, but in only one side's total for this period"),
        }
    }
}

fn provider_status(refund: &ProviderRefund) -> &'static str {
    match refund.status {
        TransferStatus::Paid => "succeeded",
        TransferStatus::Failed => "failed",
        TransferStatus::Pending | TransferStatus::Repeated => "pending",
    }
}

impl Comparison<'_> {
    /// The ticket, the attempt, the order and the receipt, as far as either side names them.
    fn ids(&self, Entry { here, there, .. }: &Entry) -> [(&'static str, Option<String>); 4] {
        let (view, stated) = (self.view, there.and_then(|refund| refund.attempt.as_ref()));
        let file = here.as_ref().map(|transfer| view.attempt(transfer.attempt));
        let order = file.and_then(|file| file.version).map(|version| view.name(view.version(version).terms.order));
        let receipt = there.map(|refund| &refund.receipt).or(here.as_ref().and_then(|it| it.receipt.as_ref()));
        let attempt = here.as_ref().map(|transfer| view.attempt_id(transfer.attempt).to_owned());
        [
            ("ticket", file.map(|file| view.name(file.ticket)).or(stated.map(|(ticket, _)| ticket.to_string()))),
            ("attempt", attempt.or(stated.map(|(_, attempt)| attempt.to_string()))),
            ("order", order.or(there.map(|refund| refund.order.to_string()))),
            ("receipt", receipt.map(ToString::to_string)),
        ]
    }

    fn state(&self, transfer: &Transfer) -> &'static str {
        transfer_state(transfer, self.view.attempt(transfer.attempt).state)
    }

    fn figures(&self) -> impl Iterator<Item = (String, [String; 2])> {
        self.paid
            .iter()
            .map(|(currency, sums)| (currency.to_string(), sums.map(|sum| currency.figure(sum).to_string())))
    }
}

pub(crate) fn text(out: &mut impl Write, comparison: &Comparison) -> io::Result<()> {
    let (file, period) = (comparison.file, comparison.period);
    let refunds = counted(file.refunds.len(), "refund");
    writeln!(out, "Compared {period} with {} ({}, {refunds})", Safe(&file.name), Safe(&file.format))?;
    // A log with no times gives every observation the time zero.
    let when =
        |at: Time| if at == Time::default() { String::new() } else { format!("  {FAINT}{}{FAINT:#}", at.spoken()) };
    for entries in comparison.entries.chunk_by(|one, other| one.finding == other.finding) {
        writeln!(out, "\n{HEADING}{}{HEADING:#}", entries[0].finding.words().1)?;
        for entry in entries {
            let ids = comparison.ids(entry).into_iter().filter_map(|(name, id)| Some(format!("{name} {}", id?)));
            let doubt = if entry.matched_by == Some(MatchedBy::Guess) { " (paired by a guess)" } else { "" };
            writeln!(out, "  {}{doubt}", Safe(ids.collect::<Vec<_>>().join(", ")))?;
            if let Some(here) = &entry.here {
                writeln!(out, "      here:     {} {}{}", here.money, comparison.state(here), when(here.at))?;
            }
            if let Some(there) = entry.there {
                let status = provider_status(there);
                write!(out, "      provider: {} {status}{}", there.money, when(there.at))?;
                if there.status_at != there.at {
                    write!(out, ", {status} since {}", there.status_at.spoken())?;
                }
                if entry.finding == Finding::OrderDiffers {
                    write!(out, ", order {}", Safe(&there.order))?;
                }
                writeln!(out, ", line {}", there.line)?;
            }
        }
    }
    writeln!(out, "\n{HEADING}Summary{HEADING:#}")?;
    for (currency, [here, there]) in comparison.figures() {
        writeln!(out, "  {currency}: {here} paid here, {there} at the provider")?;
    }
    let style = if comparison.differences() > 0 { BAD } else { GOOD };
    let (agreed, differences) = (counted(comparison.agreed, "refund"), counted(comparison.differences(), "difference"));
    writeln!(out, "  {agreed} in agreement, {style}{differences}{style:#}")
}

pub(crate) fn json(out: &mut impl Write, comparison: &Comparison) -> io::Result<()> {
    let file = comparison.file;
    for entry in &comparison.entries {
        let mut line = match entry.finding {
            finding if finding.is_difference() => json!({"type": "difference", "difference": finding.words().0}),
            finding => json!({"type": finding.words().0}),
        };
        for (name, id) in comparison.ids(entry) {
            line[name] = id.into();
        }
        let side = |money: Money, status: &str, at: Time| json!({"amount": money.figure().to_string(), "currency": money.currency.code(), "status": status, "at": at.to_string()});
        line["here"] = entry.here.as_ref().map(|here| side(here.money, comparison.state(here), here.at)).into();
        line["provider"] = entry.there.map(|there| side(there.money, provider_status(there), there.at)).into();
        if let Some(there) = entry.there {
            line["provider"]["status_at"] = there.status_at.to_string().into();
            line["provider"]["order"] = file.payment_ids(there).first().copied().into();
        }
        line["line"] = entry.there.map(|there| there.line).into();
        line["matched_by"] = json!(entry.matched_by);
        write_line(out, &line)?;
    }
    let paid = comparison.figures().map(|(code, [here, provider])| (code, json!({"here": here, "provider": provider})));
    let unsettled = comparison.entries.iter().filter(|entry| entry.finding == Finding::Unsettled).count();
    let summary = json!({
        "type": "summary", "period": comparison.period, "format": file.format, "refunds": file.refunds.len(),
        "agreed": comparison.agreed, "differences": comparison.differences(), "unsettled": unsettled,
        "settled": comparison.settlements.len(), "paid": paid.collect::<BTreeMap<_, Value>>(), "warnings": file.warnings,
    });
    write_line(out, &summary)
}
