//! Ways under an order's total or a budget: wait, ask for less, or learn that a reserved payout failed.

use super::{Obstacle, RemedySearch};
use crate::Reason;
use crate::engine::Terms;
use crate::model::{Amount, Span, Time};
use crate::ontology::sorts::{AttemptState, Budget};
use crate::ontology::{Fact, Row, facts};
use crate::policy::Counts;

/// The budget that a reason is about, and by how much an amount is over its limit.
fn excess(row: &Row) -> Option<(Option<Budget>, Option<i64>)> {
    let order = Fact::of(row).map(|facts::ExceedsOrderTotal(_, sum, total, _)| (None, Some(sum.0 - total.0)));
    let sum = Fact::of(row).map(|facts::OverSum(budget, sum, limit, _)| (Some(budget), Some(sum.0 - limit.0)));
    let stated = Fact::of(row).map(|facts::StatedOverTotal(_, sum, total, _)| (None, Some(sum.0 - total.0)));
    let method = Fact::of(row).map(|facts::ExceedsMethodTotal(_, sum, total, _)| (None, Some(sum.0 - total.0)));
    order.or(stated).or(method).or(sum).or(Fact::of(row).map(|facts::OverCount(budget, ..)| (Some(budget), None)))
}

impl RemedySearch {
    pub(super) fn make_room(&mut self, reason: &Reason) -> Result<(), Obstacle> {
        let stuck = || format!("{}, and neither waiting nor a smaller amount helps", reason.message());
        let ((budget, over), terms) = reason.row().and_then(excess).zip(self.terms()).ok_or_else(stuck)?;
        if let Some(free) = budget.and_then(|budget| self.first_free(budget, None)) {
            self.wait(free);
            return Ok(());
        }
        let cent = terms.money.currency.minor_unit().0;
        let room = over.map_or(0, |over| (terms.money.amount.0 - over) / cent * cent);
        if room > 0 {
            let money = Amount(room).of(terms.money.currency);
            return self.amend(&format!("for at most {money}"), Terms { money, ..terms });
        }
        // The whole amount may be over the limit by itself, while a part fits once the window has moved on.
        if let Some(free) = budget.zip(over).and_then(|(budget, _)| self.first_free(budget, Some(terms))) {
            self.wait(free);
            return Ok(());
        }
        let budgets = &self.engine.policy().budgets;
        let reserves = budget.is_none_or(|budget| budgets[budget.0 as usize].counts == Counts::Committed);
        let counted = self.sums.iter().filter(|(of, _)| reserves && *of == budget).flat_map(|(_, attempts)| attempts);
        let reserved = counted
            .copied()
            .rfind(|it| matches!(self.engine.view().attempt(*it).state, AttemptState::Open | AttemptState::Unknown));
        self.find_unpaid(reserved.ok_or_else(stuck)?)
    }

    fn wait(&mut self, until: Time) {
        self.advise(format!("wait until {}, when earlier payouts have left the budget's window", until.spoken()));
        self.now = until;
    }

    /// The first second at which the budget has room for the payout or, given `part`, for some of it.
    /// None if that is never, or only after the refund window.
    fn first_free(&mut self, budget: Budget, part: Option<Terms>) -> Option<Time> {
        let start = self.now;
        let window = self.engine.policy().budgets[budget.0 as usize].cap.window;
        let (second, latest) = (Span::seconds(1), self.engine.view().now().max(start).plus(window));
        let at = |seconds: i64| start.plus(Span(seconds.saturating_mul(second.0)));
        let fits = |over: Option<i64>| over.zip(part).is_some_and(|(over, terms)| over < terms.money.amount.0);
        let is_full =
            |reason: &Reason| reason.row().and_then(excess).is_some_and(|(of, over)| of == Some(budget) && !fits(over));
        let (mut full, mut free) = (0, latest.since(start).0 / second.0 + 1);
        if self.reasons_at(at(free)).ok()?.iter().any(is_full) {
            return None;
        }
        while free - full > 1 {
            let middle = full + (free - full) / 2;
            *if self.reasons_at(at(middle)).ok()?.iter().any(is_full) { &mut full } else { &mut free } = middle;
        }
        let is_late = |reason: &Reason| reason.row().and_then(facts::RefundWindowClosed::of).is_some();
        (!self.reasons_at(at(free)).ok()?.iter().any(is_late)).then(|| at(free))
    }
}
