//! The totals and the register of formats 1 and 2, which went by each attempt's state and not by its receipts.

use std::collections::BTreeMap;

use super::release::Release;
use super::{Checked, Fault};
use crate::bundle::REGISTER;
use crate::bundle::manifest::SumsByCurrency;
use crate::model::Currency;
use crate::ontology::sorts::{AttemptState, Ticket};
use crate::provenance::results::Results;
use crate::provenance::totals::Sums;

/// Where more or less money left than the bundle says, a note tells how much.
pub(super) fn sums_and_register(
    results: &Results,
    tickets: &[Ticket],
    release: Release,
    checked: &mut Checked,
) -> Result<(SumsByCurrency, Vec<u8>), Fault> {
    let view = results.tracer.engine.view();
    let decided = results.totals.sums().filter(|(_, sums)| sums.allowed + sums.blocked > 0);
    let mut money: BTreeMap<Currency, Sums<i128>> = decided
        .map(|(currency, sums)| (currency, Sums { allowed: sums.allowed, blocked: sums.blocked, ..Sums::default() }))
        .collect();
    for file in tickets.iter().flat_map(|ticket| &view.ticket(*ticket).attempts).map(|(_, it)| view.attempt(*it)) {
        let Some(version) = file.version.filter(|_| file.is_committed()) else { continue };
        let asked = file.money(&view.version(version).terms);
        let sums = money.entry(asked.currency).or_default();
        *if file.state == AttemptState::Paid { &mut sums.paid } else { &mut sums.pending } +=
            i128::from(asked.amount.0);
    }
    for (currency, today) in results.totals.sums() {
        let then = money.get(&currency).map_or(0, |sums| sums.paid);
        if then != today.paid {
            let (then, left) = (currency.figure(then), currency.figure(today.paid));
            checked.notes.push(format!(
                "its totals go by attempts, and give {then} {currency} as paid; by the receipts, {left} left"
            ));
        }
    }
    let written = |(currency, sums): (&Currency, &Sums<i128>)| {
        let (blocked_by_ticket, paid_in_violation) = Default::default();
        (currency.to_string(), Sums { blocked_by_ticket, paid_in_violation, ..sums.figures(*currency) })
    };
    // Release 1 did not write the column of alerts.
    let (mut register, width) = (Vec::new(), if release == Release::First { 16 } else { 17 });
    let rows = results.register.write_by_attempt(&mut register, view, tickets, width);
    rows.map_err(|cause| Fault::unreadable(REGISTER, &cause))?;
    Ok((money.iter().map(written).collect(), register))
}
