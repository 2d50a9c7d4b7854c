//! Keeps the lists and sums of tickets, orders and budgets in step with the attempts.

use super::State;
use super::attempts::AttemptFile;
use super::budgets::Budgets;
use super::orders::{OrderRoot, Orders};
use super::receipts::Receipts;
use super::tickets::Tickets;
use crate::model::List;
use crate::ontology::sorts::{Attempt, AttemptState};

/// All that an attempt is entered in.
struct Ledgers<'s> {
    tickets: &'s mut Tickets,
    orders: &'s mut Orders,
    receipts: &'s mut Receipts,
    budgets: &'s mut Budgets,
}

impl State {
    /// The one way in which an attempt changes.
    #[inline(always)]
    pub(super) fn change_attempt(&mut self, attempt: Attempt, change: impl FnOnce(&mut AttemptFile)) {
        let file = &mut self.attempts[attempt.0];
        let before = *file;
        change(file);
        if before.state == AttemptState::None && file.state != AttemptState::None {
            file.started_at = self.last_at;
        }
        self.follow_change(attempt, &before);
    }

    /// Withdraws the attempts of these orders from every ledger, makes a change, and enters them again.
    pub(super) fn refiling(&mut self, orders: &[OrderRoot], change: impl FnOnce(&mut Self)) {
        let mut moved: Vec<_> = orders.iter().flat_map(|order| &self.orders[*order].attempts).copied().collect();
        moved.sort_by_key(|attempt| attempt.0);
        moved.dedup();
        let (files, mut ledgers) = self.ledgers();
        moved.iter().for_each(|attempt| ledgers.refile(*attempt, Some(&files[attempt.0]), None));
        change(self);
        let (files, mut ledgers) = self.ledgers();
        moved.iter().for_each(|attempt| ledgers.refile(*attempt, None, Some(&files[attempt.0])));
    }

    /// Only a provider's report needs this count, so it starts with the first of those.
    pub(super) fn count_waiting_attempts(&mut self) {
        if std::mem::replace(&mut self.receipts.counts_waiting, true) {
            return;
        }
        for (attempt, file) in (0..).map(Attempt).zip(self.attempts.iter()).filter(|(_, file)| awaits_receipt(file)) {
            let Some(terms) = file.version.map(|version| &self.tickets[version].terms) else { continue };
            self.receipts.set_waiting(self.orders.root(terms.order), terms.money, attempt, true);
        }
    }

    fn follow_change(&mut self, attempt: Attempt, before: &AttemptFile) {
        let (files, mut ledgers) = self.ledgers();
        let after = &files[attempt.0];
        let versions = |file: &AttemptFile| [file.version, file.requested.map(|(_, version)| version)];
        let ([bound, requested], known) = (versions(after), versions(before));
        for version in [bound, requested.filter(|_| requested != bound)] {
            let Some(version) = version.filter(|_| version != known[0] && version != known[1]) else { continue };
            let root = ledgers.orders.root(ledgers.tickets[version].terms.order);
            let on_order = &mut ledgers.orders[root].attempts;
            if on_order.last() != Some(&attempt) {
                on_order.push(attempt);
            }
        }
        ledgers.refile(attempt, Some(before), Some(after));
        self.show_own_rules_the_attempt(attempt, before);
    }

    #[inline(always)]
    fn ledgers(&mut self) -> (&List<AttemptFile>, Ledgers<'_>) {
        let Self { attempts, tickets, orders, receipts, budgets, .. } = self;
        (attempts, Ledgers { tickets, orders, receipts, budgets })
    }
}

impl Ledgers<'_> {
    #[inline(always)]
    fn refile(&mut self, attempt: Attempt, before: Option<&AttemptFile>, after: Option<&AttemptFile>) {
        let listed_by = |file: &AttemptFile| {
            (
                file.state,
                file.version,
                file.reconciled,
                file.authorized,
                file.went_through_the_gate(),
                file.last_failure,
                awaits_receipt(file),
            )
        };
        if before.map(listed_by) != after.map(listed_by) {
            if let Some(file) = before {
                self.list(attempt, file, false);
            }
            if let Some(file) = after {
                self.list(attempt, file, true);
            }
        }
        self.budgets.recharge(attempt, [before, after], self.tickets, self.orders);
    }

    /// Adds the attempt to the lists and sums of its ticket and order, or takes it out.
    #[inline(always)]
    fn list(&mut self, attempt: Attempt, file: &AttemptFile, member: bool) {
        self.tickets[file.ticket].list(attempt, file.state, member);
        let Some(version) = file.version else { return };
        let terms = &self.tickets[version].terms;
        let root = self.orders.root(terms.order);
        let order = &mut self.orders[root];
        if file.is_committed() {
            let amount = i128::from(file.money(terms).amount.0);
            order.refund(terms.money.currency, if member { amount } else { -amount });
        }
        if file.state == AttemptState::Unknown {
            order.unknown.set(file.ticket, attempt, member);
        }
        if let Some(details) = &mut order.details {
            details.list(attempt, file, terms, member);
        }
        if self.receipts.counts_waiting && awaits_receipt(file) {
            self.receipts.set_waiting(root, terms.money, attempt, member);
        }
    }
}

fn awaits_receipt(file: &AttemptFile) -> bool {
    file.authorized.is_some() && file.first_receipt.is_none()
}
