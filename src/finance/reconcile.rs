//! Compares the money that left by the log with the money that left by the provider's file, both ways.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::matching::{MatchedBy, Matching};
use super::orders::Orders;
use super::provider_file::{ProviderFile, ProviderRefund};
use crate::engine::View;
use crate::input::Period;
use crate::model::{Currency, Text};
use crate::ontology::sorts::{Attempt, AttemptState};
use crate::provenance::results::Results;
use crate::provenance::transfers::{Transfer, TransferStatus};

/// How the id of each observation that it writes starts.
pub(crate) const ID_PREFIX: &str = "reconcile-";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    AbsentAtProvider,
    AbsentHere,
    OrderDiffers,
    AmountDiffers,
    StatusDiffers,
    /// Open or unknown here, and not in the file. The two agree that no money is known to have left.
    Unsettled,
    /// The two agree, but only one dates it in the period, so their totals differ by it.
    OtherPeriod,
}

impl Finding {
    pub(super) fn is_difference(self) -> bool {
        !matches!(self, Self::Unsettled | Self::OtherPeriod)
    }
}

/// One refund, as either side has it.
pub(super) struct Entry<'c> {
    pub(super) finding: Finding,
    pub(super) here: Option<Transfer>,
    pub(super) there: Option<&'c ProviderRefund>,
    pub(super) matched_by: Option<MatchedBy>,
}

/// An observation in the native format.
#[derive(serde::Serialize)]
pub(crate) struct Settlement {
    id: String,
    at: String,
    kind: &'static str,
    payload: Value,
}

pub(crate) struct Comparison<'c> {
    pub(super) view: View<'c>,
    pub(super) file: &'c ProviderFile,
    pub(super) period: Period,
    /// By finding, then by time.
    pub(super) entries: Vec<Entry<'c>>,
    pub(super) agreed: u64,
    /// What was paid in the period, here and there.
    pub(super) paid: BTreeMap<Currency, [i128; 2]>,
    /// The `payout.reconciled` observations that the file settles.
    pub(crate) settlements: Vec<Settlement>,
}

impl<'c> Comparison<'c> {
    /// Refunds are paired over all time, so that one which the two sides date differently is no difference.
    /// `joined_ids` are those of the log's orders that have several.
    pub(crate) fn of(results: &'c Results, file: &'c ProviderFile, joined_ids: &HashSet<Text>) -> Self {
        let (view, period) = (results.tracer.engine.view(), results.totals.within);
        let transfers = view.tickets().flat_map(|ticket| results.totals.transfers.of_ticket(view, ticket));
        let transfers: Vec<_> = transfers.filter(|transfer| transfer.status != TransferStatus::Repeated).collect();
        let (matching, orders) = (Matching::of(view, &transfers, file), Orders::of(view, file, joined_ids));
        let (entries, paid, settlements) = Default::default();
        let mut comparison = Self { view, file, period, entries, agreed: 0, paid, settlements };
        // An attempt may have paid by a refund that has no partner. The failure of another then settles nothing.
        let unpaired = file
            .refunds
            .iter()
            .zip(&matching.partners)
            .filter(|(it, partner)| partner.is_none() && it.status != TransferStatus::Failed);
        let claimed: HashSet<_> = unpaired.filter_map(|(refund, _)| comparison.attempt_named_by(refund)).collect();
        for (there, partner) in file.refunds.iter().zip(&matching.partners) {
            let here = partner.map(|(place, _)| &transfers[place]);
            if period.contains(there.at)
                || period.contains(there.status_at)
                || here.is_some_and(|it| period.contains(it.at))
            {
                let is_elsewhere = here.is_some_and(|here| orders.differ(here, there));
                comparison.add(here, Some(there), partner.map(|(_, by)| by), is_elsewhere);
                let is_alone = |here: &Transfer| {
                    !claimed.contains(&here.attempt)
                        && results.totals.transfers.of_attempt(view, here.attempt).len() == 1
                };
                if let Some((here, (_, by))) = here.filter(|here| !is_elsewhere && is_alone(here)).zip(*partner) {
                    comparison.settlements.extend(settlement(view, here, there, by));
                }
            }
        }
        for (here, _) in
            transfers.iter().zip(&matching.is_taken).filter(|(here, is_taken)| !**is_taken && period.contains(here.at))
        {
            comparison.add(Some(here), None, None, false);
        }
        comparison
            .entries
            .sort_by_key(|entry| (entry.finding, entry.there.map(|it| it.at).or(entry.here.as_ref().map(|it| it.at))));
        comparison
    }

    pub(crate) fn differences(&self) -> usize {
        self.entries.iter().filter(|entry| entry.finding.is_difference()).count()
    }

    fn attempt_named_by(&self, refund: &ProviderRefund) -> Option<Attempt> {
        let (ticket, attempt) = refund.attempt.as_ref()?;
        self.view.attempt_named(self.view.ticket_named(ticket)?, attempt)
    }

    /// `is_elsewhere` says that the provider refunded another order.
    fn add(
        &mut self,
        here: Option<&Transfer>,
        there: Option<&'c ProviderRefund>,
        matched_by: Option<MatchedBy>,
        is_elsewhere: bool,
    ) {
        use TransferStatus::{Failed, Paid};
        let sides = [here.map(|it| (it.status, it.money, it.at)), there.map(|it| (it.status, it.money, it.at))];
        for (side, said) in sides.into_iter().enumerate() {
            if let Some((_, money, _)) = said.filter(|(status, _, at)| *status == Paid && self.period.contains(*at)) {
                self.paid.entry(money.currency).or_default()[side] += i128::from(money.amount.0);
            }
        }
        let finding = match sides {
            [Some((Failed, ..)) | None, None] | [None, Some((Failed, ..))] => return,
            [Some((Paid, ..)), None] => Finding::AbsentAtProvider,
            [Some(_), None] => Finding::Unsettled,
            [None, Some(_)] => Finding::AbsentHere,
            [Some((one, ..)), Some((other, ..))] if is_elsewhere && [one, other] != [Failed; 2] => {
                Finding::OrderDiffers
            }
            [Some((one, ..)), Some((other, ..))] if one != other => Finding::StatusDiffers,
            [Some((status, one, _)), Some((_, other, _))] if one != other && status != Failed => Finding::AmountDiffers,
            [Some((Paid, _, one)), Some((_, _, other))] if self.period.contains(one) != self.period.contains(other) => {
                self.agreed += 1;
                Finding::OtherPeriod
            }
            _ => return self.agreed += 1,
        };
        self.entries.push(Entry { finding, here: here.cloned(), there, matched_by });
    }
}

/// `not_paid` frees the ticket for another payout, so it takes a failure that names its receipt or its attempt.
/// Absence from the file never gives it: the file may be of another account, or cut short.
fn settlement(view: View, here: &Transfer, there: &ProviderRefund, by: MatchedBy) -> Option<Settlement> {
    let file = view.attempt(here.attempt);
    let mut payload = json!({"ticket": view.ticket_id(file.ticket), "attempt": view.attempt_id(here.attempt), "receipt": there.receipt});
    // A reconciliation states no currency, and is taken to be in that of the request.
    let is_in_currency =
        file.version.is_some_and(|version| view.version(version).terms.money.currency == there.money.currency);
    let outcome = match (there.status, by) {
        (_, MatchedBy::Guess) => return None,
        (TransferStatus::Paid, _)
            if is_in_currency && (file.state != AttemptState::Paid || here.money != there.money) =>
        {
            payload["amount"] = there.money.figure().to_string().into();
            "paid"
        }
        (TransferStatus::Failed, MatchedBy::Receipt) if file.state != AttemptState::Failed => "not_paid",
        (TransferStatus::Failed, MatchedBy::Attempt) if here.status == TransferStatus::Pending => "not_paid",
        _ => return None,
    };
    payload["outcome"] = outcome.into();
    let id = format!("{ID_PREFIX}{}-{outcome}", there.receipt);
    let at = if outcome == "paid" { there.at } else { there.status_at };
    Some(Settlement { id, at: at.to_string(), kind: "payout.reconciled", payload })
}
