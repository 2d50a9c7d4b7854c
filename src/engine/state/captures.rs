//! The money that was taken for one order, capture by capture, and what it adds up to for each tender.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::model::{Currency, Money, Time};
use crate::ontology::sorts::{Method, NONE, Obs};

#[derive(Clone, Default)]
pub(crate) struct Captures {
    /// The latest word on each capture, by the index of its id.
    latest: BTreeMap<u32, Capture>,
    tenders: SmallVec<[Tender; 1]>,
}

/// A `capture.observed`.
#[derive(Clone, Copy)]
pub(crate) struct Capture {
    pub(crate) at: Time,
    pub(crate) failed: bool,
    pub(crate) observation: Obs,
    pub(crate) money: Money,
    pub(crate) method: Method,
}

/// What the succeeded captures by one method in one currency add up to. It is never zero.
#[derive(Clone, Copy)]
struct Tender {
    method: Method,
    currency: Currency,
    sum: i128,
}

impl Capture {
    /// The greatest `at` has the last word. On a tie a failure has it, and then the later observation.
    fn rank(&self) -> (Time, bool, Obs) {
        (self.at, self.failed, self.observation)
    }
}

impl Captures {
    pub(crate) fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (u32, &Capture)> {
        self.latest.iter().map(|(id, capture)| (*id, capture))
    }

    /// What succeeded in a currency, by one method or by any.
    pub(crate) fn total(&self, currency: Currency, method: Option<Method>) -> i128 {
        let counts = |tender: &&Tender| tender.currency == currency && method.is_none_or(|it| it == tender.method);
        self.tenders.iter().filter(counts).map(|tender| tender.sum).sum()
    }

    /// Those that succeeded captures name, once for each currency.
    pub(crate) fn methods(&self) -> impl Iterator<Item = Method> {
        self.tenders.iter().map(|tender| tender.method).filter(|method| method.0 != NONE)
    }

    pub(super) fn note(&mut self, id: u32, capture: Capture) {
        if self.latest.get(&id).is_some_and(|known| known.rank() > capture.rank()) {
            return;
        }
        if let Some(replaced) = self.latest.insert(id, capture) {
            self.count(&replaced, -1);
        }
        self.count(&capture, 1);
    }

    fn count(&mut self, Capture { failed, money, method, .. }: &Capture, sign: i128) {
        if *failed {
            return;
        }
        let (method, currency, sum) = (*method, money.currency, sign * i128::from(money.amount.0));
        match self.tenders.iter_mut().find(|tender| (tender.method, tender.currency) == (method, currency)) {
            Some(tender) => tender.sum += sum,
            None => self.tenders.push(Tender { method, currency, sum }),
        }
        self.tenders.retain(|tender| tender.sum != 0);
    }
}
