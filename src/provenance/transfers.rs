//! The money that left, receipt by receipt.
//!
//! An attempt's state says whether it is safe to pay again, which is not the same: an attempt with two receipts
//! is paid once, and one whose receipt is above its request is unknown. Every total of money paid comes from here.

use std::collections::BTreeMap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::SourcedObservation;
use crate::engine::View;
use crate::input::LogClock;
use crate::model::{Amount, Currency, Draft, Field, Kind, List, Money, Text, Time, Word};
use crate::ontology::sorts::{Attempt, AttemptState, Ticket};
use crate::{Observation, Outcome};

/// One movement of money to a customer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    pub(crate) attempt: Attempt,
    /// The provider's id for it.
    pub(crate) receipt: Option<Text>,
    pub(crate) money: Money,
    pub(crate) status: TransferStatus,
    /// When it was paid or, if it is not, when it began.
    pub(crate) at: Time,
    /// Whether its dispatch or its report was a violation.
    pub(crate) is_in_violation: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TransferStatus {
    /// It did not leave, or it came back.
    Failed,
    /// Another attempt had this receipt first, and the money is counted there.
    Repeated,
    /// It may have left, or may yet.
    Pending,
    Paid,
}

/// Give it the observations of one ticket, or of many, in the order of the log.
///
/// A receipt that several attempts report is counted once among the tickets that it was given.
#[derive(Default)]
pub(crate) struct Transfers {
    reports: List<AttemptReports>,
    /// By the attempt's number. Attempts that come together are then together in memory, unlike in a hash table.
    places: BTreeMap<u32, u32>,
    /// The first attempt to report each receipt.
    owners: HashMap<Text, Attempt>,
    /// The few of those that another attempt has reported too.
    contested: HashMap<Text, Attempt>,
    clock: LogClock,
}

#[derive(Default)]
struct AttemptReports {
    receipts: SmallVec<[ReportedReceipt; 1]>,
    was_dispatched: bool,
    /// Whether it was sent in violation, which then holds for the money that is reported for it.
    was_sent_in_violation: bool,
}

/// All that was reported of one transfer.
struct ReportedReceipt {
    id: Option<Text>,
    status: TransferStatus,
    at: Time,
    amount: Option<Amount>,
    currency: Option<Currency>,
    /// Who stated the amount, and when. The greatest stands.
    stated: (Witness, Time),
    last_success: Time,
    last_failure: Time,
    is_in_violation: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Witness {
    Caller,
    Provider,
    Reconciler,
}

impl Transfers {
    pub(crate) fn add(&mut self, sourced: &SourcedObservation, outcome: &Outcome) {
        if let Some(filing) = outcome.filing {
            self.note(sourced.observation, sourced.record, filing.attempt, outcome.violations().next().is_some());
        }
    }

    /// As [`Transfers::add`], for an observation that was judged before: `attempt` is what it was filed under.
    pub(crate) fn note(&mut self, observation: &Observation, record: &str, attempt: Option<Attempt>, violates: bool) {
        let (at, kind) = (self.clock.advance(observation), observation.kind());
        let Some(attempt) = attempt.filter(|_| !matches!(kind, Kind::PayoutRequested | Kind::PayoutShadowed)) else {
            return;
        };
        let in_record = (kind == Kind::PayoutReconciled).then(|| receipt_in(record)).flatten();
        let id = observation.text(Field::Receipt).or(in_record.as_deref());
        let place = *self.places.entry(attempt.0).or_insert_with(|| self.reports.push_with(AttemptReports::default));
        let reports = &mut self.reports[place];
        let receipt = match (kind, observation.word()) {
            (Kind::PayoutDispatched | Kind::PayoutTimedOut, _) => return reports.send(kind, violates),
            (Kind::PayoutFailed, _) | (_, Some(Word::Failed)) => return reports.fail(observation, at, violates),
            (_, Some(Word::NotPaid)) => return reports.deny(id, at),
            (_, Some(Word::Paid)) => reports.confirm(observation, id, at),
            _ => reports.report(observation, at),
        };
        receipt.is_in_violation |= violates;
        if let Some(id) = &receipt.id {
            let owner = *self.owners.entry(id.clone()).or_insert(attempt);
            self.contested.extend((owner != attempt).then(|| (id.clone(), owner)));
        }
    }

    /// `view` must have seen the same observations, and may have seen those of other tickets.
    pub(crate) fn of_ticket(&self, view: View, ticket: Ticket) -> impl Iterator<Item = Transfer> {
        view.ticket(ticket).attempts.iter().flat_map(move |(_, attempt)| self.of_attempt(view, *attempt))
    }

    pub(crate) fn of_attempt(&self, view: View, attempt: Attempt) -> SmallVec<[Transfer; 1]> {
        let mut transfers = self.unshared(view, attempt);
        for transfer in transfers.iter_mut().filter(|transfer| transfer.status >= TransferStatus::Pending) {
            let owner =
                transfer.receipt.as_ref().and_then(|id| self.contested.get(id)).filter(|owner| **owner != attempt);
            let is_counted = |first: &Transfer| {
                (&first.receipt, first.money) == (&transfer.receipt, transfer.money) && first.status >= transfer.status
            };
            if owner.is_some_and(|owner| self.unshared(view, *owner).iter().any(is_counted)) {
                transfer.status = TransferStatus::Repeated;
            }
        }
        transfers
    }

    /// An attempt's transfers, whether or not another attempt has their receipts too.
    fn unshared(&self, view: View, attempt: Attempt) -> SmallVec<[Transfer; 1]> {
        let (file, reports) = (view.attempt(attempt), self.places.get(&attempt.0).map(|place| &self.reports[*place]));
        let version = file.version.map(|version| view.version(version)).or_else(|| view.current(file.ticket));
        let requested = version.map(|version| file.money(&version.terms));
        let transfer = |receipt: &ReportedReceipt| {
            let currency = receipt.currency.or(requested.map(|it| it.currency)).unwrap_or_else(|| only_currency(view));
            let status = match (receipt.status, file.state) {
                (TransferStatus::Paid, AttemptState::Failed) if file.several_receipts => TransferStatus::Paid,
                (_, AttemptState::Failed) => TransferStatus::Failed,
                (status, _) => status,
            };
            Some(Transfer {
                attempt,
                receipt: receipt.id.clone(),
                money: receipt.amount.or(requested.map(|it| it.amount))?.of(currency),
                status,
                at: receipt.at,
                is_in_violation: receipt.is_in_violation,
            })
        };
        let mut transfers: SmallVec<_> = reports.iter().flat_map(|it| &it.receipts).filter_map(transfer).collect();
        let (status, at) = match file.state {
            AttemptState::None => return transfers,
            AttemptState::Failed => (TransferStatus::Failed, file.started_at),
            AttemptState::Open | AttemptState::Unknown => (TransferStatus::Pending, file.started_at),
            AttemptState::Paid => (TransferStatus::Paid, file.paid_date),
        };
        // No report accounts for the attempt's state, so its request must.
        if let Some(money) = requested.filter(|_| transfers.iter().all(|transfer: &Transfer| transfer.status < status))
        {
            let is_in_violation = reports.is_some_and(|reports| reports.was_sent_in_violation);
            transfers.push(Transfer { attempt, receipt: None, money, status, at, is_in_violation });
        }
        transfers
    }
}

/// The rules read no receipt in a reconciliation, so only its record has it. Redaction may have blanked it.
fn receipt_in(record: &str) -> Option<Text> {
    Draft::from_json(record)
        .ok()?
        .field(Field::Receipt)
        .read("receipt")
        .ok()?
        .map(Text::from)
        .filter(|id| id != "[redacted]")
}

/// For a receipt that states no currency and has no request. `XXX` is ISO 4217's code for none.
fn only_currency(view: View) -> Currency {
    match view.policy().currencies[..] {
        [only] => only,
        _ => Currency::from_bits(u32::from_be_bytes(*b"XXX\x02")),
    }
}

impl AttemptReports {
    fn send(&mut self, kind: Kind, violates: bool) {
        // A receipt can overtake the first dispatch. A repeated dispatch does not taint what was paid before it.
        if violates && !self.was_dispatched {
            self.receipts.iter_mut().for_each(|receipt| receipt.is_in_violation = true);
        }
        self.was_sent_in_violation |= violates;
        self.was_dispatched |= kind == Kind::PayoutDispatched;
    }

    /// A success, or the provider's word that a refund is pending.
    fn report(&mut self, observation: &Observation, at: Time) -> &mut ReportedReceipt {
        let receipt = self.receipt(observation.text(Field::Receipt), observation.amount(), at);
        let witness = if observation.kind() == Kind::RefundObserved { Witness::Provider } else { Witness::Caller };
        receipt.state_amount(observation, (witness, at));
        if observation.word() != Some(Word::Pending) {
            receipt.last_success = receipt.last_success.max(at);
            if receipt.last_failure <= at {
                receipt.pay(at);
            }
        }
        receipt
    }

    fn fail(&mut self, observation: &Observation, at: Time, mismatches: bool) {
        let Some(id) = observation.text(Field::Receipt) else {
            // A caller's report can put only a caller's earlier report in doubt, and never a provider's receipt.
            let doubted = self.receipts.iter_mut().filter(|it| it.id.is_none() && it.status == TransferStatus::Paid);
            return doubted.for_each(|receipt| receipt.status = TransferStatus::Pending);
        };
        let is_about_it = match self.receipts.iter().find(|receipt| receipt.id.as_deref() == Some(id)) {
            Some(known) => !mismatches || known.amount == observation.amount(),
            // One that does not name its attempt was placed by a guess.
            None => !mismatches && [Field::Ticket, Field::Attempt].iter().all(|it| observation.text(*it).is_some()),
        };
        if is_about_it {
            let receipt = self.receipt(Some(id), None, at);
            receipt.last_failure = receipt.last_failure.max(at);
            if receipt.last_success <= at {
                receipt.status = TransferStatus::Failed;
            }
        }
    }

    /// A reconciliation as paid. It adds no transfer to one that is paid, and restates no sum of several.
    fn confirm(&mut self, observation: &Observation, id: Option<&str>, at: Time) -> &mut ReportedReceipt {
        let paid = || self.receipts.iter().filter(|receipt| receipt.status == TransferStatus::Paid);
        let is_known = |id: &&str| self.receipts.iter().any(|receipt| receipt.id.as_deref() == Some(id));
        let id = id.filter(|id| is_known(id) || paid().all(|receipt| receipt.id.is_none()));
        let is_of_one = paid().count() <= 1;
        let receipt = self.receipt(id, observation.amount(), at);
        if is_of_one {
            receipt.state_amount(observation, (Witness::Reconciler, receipt.stated.1.max(at)));
        }
        receipt.pay(at);
        receipt
    }

    /// A reconciliation as not paid.
    fn deny(&mut self, id: Option<&str>, at: Time) {
        if id.is_some() {
            self.receipt(id, None, at);
        }
        self.receipts.iter_mut().for_each(|receipt| receipt.status = TransferStatus::Failed);
    }

    /// Only a new receipt id makes a second transfer. A report with none is about the likeliest one.
    fn receipt(&mut self, id: Option<&str>, amount: Option<Amount>, at: Time) -> &mut ReportedReceipt {
        let known = self.receipts.iter().enumerate();
        let found = match id {
            Some(id) => {
                let fitting = known.filter(|(_, receipt)| receipt.id.as_deref().is_none_or(|known| known == id));
                fitting.max_by_key(|(_, receipt)| receipt.id.is_some())
            }
            None => known.max_by_key(|(_, receipt)| (receipt.status, receipt.amount == amount)),
        };
        let place = found.map_or(self.receipts.len(), |(place, _)| place);
        if place == self.receipts.len() {
            self.receipts.push(ReportedReceipt {
                id: None,
                status: TransferStatus::Pending,
                at,
                amount: None,
                currency: None,
                stated: (Witness::Caller, Time::DAWN),
                last_success: Time::DAWN,
                last_failure: Time::DAWN,
                is_in_violation: self.was_sent_in_violation,
            });
        }
        let receipt = &mut self.receipts[place];
        receipt.id = receipt.id.take().or(id.map(Text::from));
        receipt
    }
}

impl ReportedReceipt {
    fn state_amount(&mut self, observation: &Observation, stated: (Witness, Time)) {
        if observation.amount().is_some() && stated >= self.stated {
            (self.amount, self.stated) = (observation.amount(), stated);
            self.currency = observation.currency().or(self.currency);
        }
    }

    fn pay(&mut self, at: Time) {
        if self.status != TransferStatus::Paid {
            (self.status, self.at) = (TransferStatus::Paid, at);
        }
    }
}
