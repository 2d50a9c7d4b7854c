//! Payouts that were blocked, and made all the same.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::ser::{Serialize, SerializeMap, Serializer};
use smallvec::SmallVec;

use crate::model::{Currency, Money};
use crate::ontology::sorts::Attempt;

#[derive(Clone, Default)]
pub(crate) struct Shadow {
    /// The reasons against each attempt whose last request was blocked, until it is shadowed.
    blocks: HashMap<Attempt, SmallVec<[&'static str; 1]>>,
    /// The greatest number of a blocked attempt, which spares a new attempt the look-up.
    last_blocked: Option<u32>,
    pub(crate) totals: ShadowTotals,
    /// The reasons of the block that was overruled last. Empty if that attempt had none.
    pub(crate) last: SmallVec<[&'static str; 1]>,
}

/// What the policy would have stopped, of the payouts that were made in shadow mode.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShadowTotals {
    pub(crate) count: u64,
    money: BTreeMap<Currency, i128>,
    /// How many of the payouts had each reason.
    pub(crate) reasons: BTreeMap<&'static str, u64>,
}

impl Shadow {
    /// An allow has no reasons.
    #[inline]
    pub(crate) fn note_verdict(&mut self, attempt: Attempt, reasons: impl ExactSizeIterator<Item = &'static str>) {
        if reasons.len() == 0 {
            if self.last_blocked.is_some_and(|last| attempt.0 <= last) {
                self.blocks.remove(&attempt);
            }
            return;
        }
        self.last_blocked = self.last_blocked.max(Some(attempt.0));
        let mut reasons: SmallVec<_> = reasons.collect();
        reasons.sort_unstable();
        reasons.dedup();
        self.blocks.insert(attempt, reasons);
    }

    pub(crate) fn is_blocked(&self, attempt: Attempt) -> bool {
        self.blocks.contains_key(&attempt)
    }

    /// Counts the attempt's block, and says whether it had one.
    pub(super) fn overrule(&mut self, attempt: Attempt, money: Option<Money>) -> bool {
        self.last = self.blocks.remove(&attempt).unwrap_or_default();
        if self.last.is_empty() {
            return false;
        }
        self.totals.count += 1;
        if let Some(Money { amount, currency }) = money {
            *self.totals.money.entry(currency).or_default() += i128::from(amount.0);
        }
        for reason in &self.last {
            *self.totals.reasons.entry(reason).or_default() += 1;
        }
        true
    }
}

impl ShadowTotals {
    pub(crate) fn add(&mut self, other: Self) {
        self.count += other.count;
        other.money.into_iter().for_each(|(currency, sum)| *self.money.entry(currency).or_default() += sum);
        other.reasons.into_iter().for_each(|(reason, count)| *self.reasons.entry(reason).or_default() += count);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Each currency's code, with its sum.
    pub(crate) fn money(&self) -> BTreeMap<String, String> {
        self.money.iter().map(|(currency, sum)| (currency.to_string(), currency.figure(*sum).to_string())).collect()
    }
}

impl Serialize for ShadowTotals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("count", &self.count)?;
        map.serialize_entry("money", &self.money())?;
        map.serialize_entry("reasons", &self.reasons)?;
        map.end()
    }
}
