//! Whether the figures in a request, or in an approver's note, leave a refund's amount in doubt.

use crate::audit::figures::{self, Figure};
use crate::model::{Amount, Money};

/// A refund as it was made.
#[derive(Clone, Copy)]
pub(super) struct Paid {
    pub(super) money: Money,
    pub(super) order_total: Option<Amount>,
}

impl Paid {
    /// What the figure comes to in the refund's currency, if that can be told.
    fn worth(&self, figure: &Figure) -> Option<Amount> {
        if !figure.is_percentage {
            return (figure.may_be_in(self.money.currency) && !figure.wording.in_other_money).then_some(figure.amount);
        }
        let hundred = i128::from(Amount::parse("100").ok()?.0);
        i64::try_from(i128::from(self.order_total?.0) * i128::from(figure.amount.0) / hundred).ok().map(Amount)
    }

    pub(super) fn is_sum_of<'f>(&self, mut parts: impl Iterator<Item = &'f Figure>) -> bool {
        parts.try_fold(0_i64, |sum, part| sum.checked_add(self.worth(part)?.0)) == Some(self.money.amount.0)
    }

    /// A request must name this amount or none. Beside it may stand the order's total, and the refund's parts.
    pub(super) fn strays_from_request(&self, named: &[Figure]) -> bool {
        self.strays(named, |worth| worth == self.money.amount)
    }

    /// A note may also name more, as a limit.
    pub(super) fn strays_from_note(&self, note: &str) -> bool {
        let named: Vec<_> = figures::possible_amounts(note).collect();
        self.strays(&named, |worth| worth >= self.money.amount)
    }

    fn strays(&self, named: &[Figure], covers: impl Fn(Amount) -> bool) -> bool {
        let covering = |figure: &Figure| self.worth(figure).is_some_and(&covers);
        let rules_out = |figure: &Figure| figure.wording.is_denied && self.worth(figure) == Some(self.money.amount);
        let is_granted = named.iter().any(|figure| covering(figure) && !figure.wording.is_denied);
        let others = || named.iter().filter(|figure| !covering(figure));
        let is_itemised = self.is_sum_of(others().filter(|figure| figure.wording.is_bracketed));
        let is_explained = |figure: &Figure| {
            let Some(worth) = self.worth(figure) else { return false };
            (Some(worth) == self.order_total && !figure.wording.is_asked)
                || (figure.wording.is_included && worth < self.money.amount)
                || (figure.wording.is_bracketed && is_itemised)
        };
        !named.is_empty() && (!is_granted || named.iter().any(rules_out) || !others().all(is_explained))
    }
}
