//! The totals that go with a register.

use crate::provenance::totals::Totals;

/// A line for each currency in which money left or may have, or one that says that none did.
pub(crate) fn totals(totals: &Totals) -> Vec<String> {
    let moved = totals.sums().filter(|(_, sums)| sums.paid + sums.pending > 0);
    let mut lines: Vec<_> = moved
        .map(|(currency, sums)| {
            let sums = sums.figures(currency);
            format!(
                "{currency}: {} paid, of which {} in violation; {} pending",
                sums.paid, sums.paid_in_violation, sums.pending
            )
        })
        .collect();
    lines.extend(lines.is_empty().then(|| "No money left.".to_owned()));
    lines
}
