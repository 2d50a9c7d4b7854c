//! What each attempt adds to each budget.

use super::Engine;
use super::attempts::AttemptFile;
use super::slice::Basis;
use super::tickets::Terms;
use super::window::Windows;
use crate::model::Time;
use crate::ontology::sorts::{Attempt, State};
use crate::policy::{Budget, Counts, Per};

/// One set of ledgers for each budget of the policy.
#[derive(Clone, Default)]
pub(super) struct Budgets(Vec<Windows>);

/// An attempt's line in a budget.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Charge {
    ledger: usize,
    date: Time,
    weight: i64,
}

/// A question about what a budget has used.
pub(super) struct Usage<'t> {
    pub(super) budget: usize,
    pub(super) terms: &'t Terms,
    pub(super) now: Time,
    pub(super) left_out: Option<Attempt>,
}

impl Engine {
    /// Builds the ledgers again from the attempts, so that a new policy keeps the history.
    pub(super) fn rebuild_budgets(&mut self) {
        self.budgets = Budgets(vec![Windows::default(); self.policy.budgets.len()]);
        for index in 0..self.attempts.len() as u32 {
            let file = self.attempts[index];
            self.recharge(Attempt(index), None, Some(&file));
        }
    }

    pub(super) fn recharge(&mut self, attempt: Attempt, before: Option<&AttemptFile>, after: Option<&AttemptFile>) {
        for (place, budget) in self.policy.budgets.iter().enumerate() {
            let [before, after] = [before, after].map(|file| self.charge(budget, file?));
            if before == after {
                continue;
            }
            let windows = &mut self.budgets.0[place];
            if let Some(Charge { ledger, date, .. }) = before {
                windows.remove(ledger, date, attempt);
            }
            if let Some(Charge { ledger, date, weight }) = after {
                windows.insert(ledger, date, attempt, weight);
            }
        }
    }

    pub(super) fn used(&self, usage: &Usage) -> i128 {
        let (budget, ledger, start) = self.window_of(usage);
        let own = usage.left_out.and_then(|attempt| self.charge(budget, self.attempt(attempt)));
        let own = own.filter(|own| own.ledger == ledger && own.date >= start).map_or(0, |own| own.weight);
        self.budgets.0[usage.budget].sum_since(ledger, start) - i128::from(own)
    }

    /// The attempts behind [`Engine::used`], or the latest `breadth` of them.
    pub(super) fn users(&self, usage: &Usage, breadth: usize) -> Basis {
        let (_, ledger, start) = self.window_of(usage);
        let mut attempts = self.budgets.0[usage.budget].attempts_since(ledger, start, breadth.saturating_add(2));
        attempts.retain(|attempt| Some(*attempt) != usage.left_out);
        let complete = attempts.len() <= breadth;
        attempts.truncate(breadth);
        attempts.sort_by_key(|attempt| attempt.0);
        Basis::Sum { attempts, complete }
    }

    fn window_of(&self, usage: &Usage) -> (&Budget, usize, Time) {
        let budget = &self.policy.budgets[usage.budget];
        (budget, self.ledger(budget.cap.per, usage.terms), usage.now.minus(budget.cap.window))
    }

    fn ledger(&self, per: Per, terms: &Terms) -> usize {
        match per {
            // "No customer" is the greatest index, so it wraps to ledger 0.
            Per::Customer => terms.customer.0.wrapping_add(1) as usize,
            Per::Requester => terms.requester.0 as usize,
            Per::Order => self.orders.root(terms.order).0 as usize,
            Per::All => 0,
        }
    }

    fn charge(&self, budget: &Budget, file: &AttemptFile) -> Option<Charge> {
        let (date, version) = match (budget.counts, file.state) {
            (Counts::Requested, _) => file.requested?,
            (_, State::Paid) => (file.paid_date, file.version?),
            // However old it is, it may still pay, so it is in every window.
            (Counts::Committed, State::Open | State::Unknown) => (Time::NEVER, file.version?),
            _ => return None,
        };
        let terms = &self.tickets[version].terms;
        let money = if budget.counts == Counts::Requested { terms.money } else { file.money(terms) };
        Some(Charge { ledger: self.ledger(budget.cap.per, terms), date, weight: budget.cap.limit.weight(money)? })
    }
}
