//! Pairs the provider's refunds with the log's transfers, by the best evidence first.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::provider_file::{ProviderFile, ProviderRefund};
use crate::engine::{OrderRoot, View};
use crate::model::{Span, Time};
use crate::provenance::transfers::{Transfer, TransferStatus};

/// The longest time between two refunds that a guess may pair. With no limit, last year's refund could hide
/// a second one of the same amount.
const NEAR: Span = Span::seconds(3 * 86_400);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MatchedBy {
    Receipt,
    /// The refund was sent with its ticket and attempt.
    Attempt,
    /// It is the only refund of this order and amount at about this time, on both sides.
    OrderAndAmount,
    /// There are several such, or the amounts differ.
    Guess,
}

pub(super) struct Matching {
    /// For each of the provider's refunds, its place among the transfers.
    pub(super) partners: Vec<Option<(usize, MatchedBy)>>,
    /// For each transfer.
    pub(super) is_taken: Vec<bool>,
}

impl Matching {
    pub(super) fn of(view: View, transfers: &[Transfer], file: &ProviderFile) -> Self {
        let mut matching = Self { partners: vec![None; file.refunds.len()], is_taken: vec![false; transfers.len()] };
        let (mut by_receipt, mut by_attempt, mut by_order) =
            (HashMap::default(), HashMap::default(), HashMap::default());
        for (place, transfer) in transfers.iter().enumerate() {
            if let Some(receipt) = &transfer.receipt {
                push(&mut by_receipt, receipt.as_str(), place);
                continue;
            }
            push(&mut by_attempt, transfer.attempt, place);
            if let Some(version) = view.attempt(transfer.attempt).version {
                push(&mut by_order, view.order_root(view.version(version).terms.order), place);
            }
        }
        // A refund that left has the first claim: one that failed must not take its transfer.
        let mut refunds: Vec<_> = file.refunds.iter().enumerate().collect();
        refunds.sort_by_key(|(_, refund)| Reverse(refund.status));
        let best = |places: &[usize]| places.iter().copied().min_by_key(|place| Reverse(transfers[*place].status));
        for (number, refund) in &refunds {
            let found = by_receipt.get(refund.receipt.as_str()).and_then(|places| best(places));
            matching.pair(*number, found, MatchedBy::Receipt);
        }
        for (number, refund) in &refunds {
            let named =
                refund.attempt.as_ref().and_then(|(ticket, id)| view.attempt_named(view.ticket_named(ticket)?, id));
            let found = named.and_then(|attempt| by_attempt.get(&attempt)).and_then(|places| best(places));
            matching.pair(*number, found, MatchedBy::Attempt);
        }
        let mut unnamed = HashMap::default();
        for (number, refund) in
            refunds.into_iter().filter(|(number, it)| matching.partners[*number].is_none() && it.attempt.is_none())
        {
            order_of(view, file, refund).into_iter().for_each(|order| push(&mut unnamed, order, (number, refund)));
        }
        for (order, refunds) in unnamed {
            matching.guess(view, transfers, by_order.get(&order).map_or(&[], Vec::as_slice), &refunds);
        }
        matching
    }

    fn pair(&mut self, refund: usize, transfer: Option<usize>, by: MatchedBy) {
        if let Some(transfer) = transfer.filter(|place| !self.is_taken[*place] && self.partners[refund].is_none()) {
            (self.partners[refund], self.is_taken[transfer]) = (Some((transfer, by)), true);
        }
    }

    /// Pairs one order's refunds with those of its transfers that have no receipt: equal amounts first.
    fn guess(&mut self, view: View, transfers: &[Transfer], places: &[usize], refunds: &[(usize, &ProviderRefund)]) {
        let places: Vec<_> = places.iter().copied().filter(|place| !self.is_taken[*place]).collect();
        let distance = |place: usize, at: Time| {
            let (began, known) = (view.attempt(transfers[place].attempt).started_at, transfers[place].at);
            [began, known].map(|time| time.max(at).since(time.min(at))).into_iter().min().filter(|span| *span <= NEAR)
        };
        let fits = |place: usize, refund: &ProviderRefund| {
            transfers[place].money == refund.money && distance(place, refund.at).is_some()
        };
        for (number, refund) in refunds {
            let fitting = places.iter().copied().filter(|place| fits(*place, refund));
            // A failure is about an attempt that failed, if there is one, and not about the retry that paid.
            let rank = |place: &usize| {
                let status = transfers[*place].status;
                (status != refund.status, status != TransferStatus::Pending, distance(*place, refund.at))
            };
            let is_only = |place: &usize| {
                let rivals = fitting
                    .clone()
                    .filter(|other| transfers[*other].status != TransferStatus::Failed || other == place);
                rivals.count() == 1 && refunds.iter().filter(|(_, other)| fits(*place, other)).count() == 1
            };
            let found = fitting.clone().filter(|place| !self.is_taken[*place]).min_by_key(rank);
            let by = if found.as_ref().is_some_and(is_only) { MatchedBy::OrderAndAmount } else { MatchedBy::Guess };
            self.pair(*number, found, by);
        }
        for (number, refund) in refunds.iter().filter(|(_, refund)| refund.status != TransferStatus::Failed) {
            let left =
                places.iter().filter(|it| !self.is_taken[**it] && transfers[**it].status != TransferStatus::Failed);
            let nearest = left.filter_map(|place| Some((distance(*place, refund.at)?, *place))).min();
            self.pair(*number, nearest.map(|(_, place)| place), MatchedBy::Guess);
        }
    }
}

fn push<K: Eq + std::hash::Hash, V>(lists: &mut HashMap<K, Vec<V>>, key: K, value: V) {
    lists.entry(key).or_default().push(value);
}

fn order_of(view: View, file: &ProviderFile, refund: &ProviderRefund) -> Option<OrderRoot> {
    let order = view.order_named(&refund.order).or_else(|| view.order_named(file.other_ids.get(&refund.order)?))?;
    Some(view.order_root(order))
}
