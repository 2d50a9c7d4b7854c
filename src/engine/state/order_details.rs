//! What only some orders need: captures, the provider's running totals, and finer ledgers of their refunds.
//!
//! An order gets these with its first capture, running total or outside refund. The others do not pay for them.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::attempts::AttemptFile;
use super::captures::Captures;
use super::tickets::Terms;
use crate::model::{Currency, Money, Span, Time};
use crate::ontology::sorts::{Attempt, AttemptState, Method, Obs};

/// Two like refunds that are authorized within this of each other may be one refund made twice.
const DUPLICATE_WINDOW: Span = Span::seconds(600);

#[derive(Clone, Default)]
pub(crate) struct OrderDetails {
    pub(crate) captures: Captures,
    /// One for each currency.
    pub(super) running_totals: SmallVec<[RunningTotal; 1]>,
    /// What open, unknown and paid attempts add up to, by method and currency.
    refunded: SmallVec<[(Method, Currency, i128); 1]>,
    /// The authorized ones among them, by currency, amount and the time of their authorization.
    by_amount: BTreeSet<(u32, i64, Time, u32)>,
    pub(super) failed: BTreeSet<u32>,
}

/// The `order.refunded` that has the last word in its currency.
#[derive(Clone, Copy)]
pub(crate) struct RunningTotal {
    pub(crate) money: Money,
    pub(crate) at: Time,
    pub(crate) observation: Obs,
    /// The sum of [`RunningTotal::correction_for`] over the order's attempts.
    pub(crate) correction: i128,
}

impl RunningTotal {
    /// The greatest `at` has the last word. On a tie the largest has it, and then the first.
    pub(super) fn outranks(&self, other: &Self) -> bool {
        (self.at, self.money.amount, other.observation) > (other.at, other.money.amount, self.observation)
    }

    /// What an attempt adds to the provider's total: plus if it was allowed later, minus if the provider has failed it since.
    pub(crate) fn correction_for(&self, file: &AttemptFile, terms: &Terms) -> i128 {
        let money = file.money(terms);
        let Some(authorized) = file.authorized.filter(|_| money.currency == self.money.currency) else { return 0 };
        let came_after = file.authorized_in > self.observation;
        if came_after && file.went_through_the_gate() && file.is_committed() {
            money.amount.0.into()
        } else if !came_after
            && file.state == AttemptState::Failed
            && authorized <= self.at
            && file.last_failure > self.at
        {
            -i128::from(money.amount.0)
        } else {
            0
        }
    }
}

impl OrderDetails {
    pub(crate) fn running_total(&self, currency: Currency) -> Option<&RunningTotal> {
        self.running_totals.iter().find(|total| total.money.currency == currency)
    }

    pub(crate) fn refunded_by(&self, method: Method, currency: Currency) -> i128 {
        self.refunded.iter().find(|line| (line.0, line.1) == (method, currency)).map_or(0, |line| line.2)
    }

    /// The open, unknown and paid attempts for this money that were authorized close to this time.
    pub(crate) fn authorized_near(&self, money: Money, at: Time) -> impl Iterator<Item = Attempt> {
        let key = |at, attempt| (money.currency.to_bits(), money.amount.0, at, attempt);
        let near = key(at.minus(DUPLICATE_WINDOW), 0)..=key(at.plus(DUPLICATE_WINDOW), u32::MAX);
        self.by_amount.range(near).map(|(.., attempt)| Attempt(*attempt))
    }

    pub(super) fn note_running_total(&mut self, total: RunningTotal) {
        match self.running_totals.iter_mut().find(|known| known.money.currency == total.money.currency) {
            Some(known) if total.outranks(known) => *known = total,
            Some(_) => {}
            None => self.running_totals.push(total),
        }
    }

    /// Adds an attempt to the ledgers, or takes it out.
    pub(super) fn list(&mut self, attempt: Attempt, file: &AttemptFile, terms: &Terms, member: bool) {
        let (money, sign) = (file.money(terms), if member { 1 } else { -1 });
        for total in &mut self.running_totals {
            total.correction += sign * total.correction_for(file, terms);
        }
        if file.state == AttemptState::Failed {
            _ = if member { self.failed.insert(attempt.0) } else { self.failed.remove(&attempt.0) };
        }
        if !file.is_committed() {
            return;
        }
        let amount = sign * i128::from(money.amount.0);
        match self.refunded.iter_mut().find(|line| (line.0, line.1) == (terms.method, money.currency)) {
            Some(line) => line.2 += amount,
            None => self.refunded.push((terms.method, money.currency, amount)),
        }
        let Some(at) = file.authorized else { return };
        let key = (money.currency.to_bits(), money.amount.0, at, attempt.0);
        if member {
            self.by_amount.insert(key);
        } else {
            self.by_amount.remove(&key);
        }
    }
}
