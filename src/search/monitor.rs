//! Says whether sending a payout now would do harm, from the world's history alone.
//!
//! It shares no logic with the rules, and switches do not reach it, so a guard that is off or wrong
//! cannot hide its own failure. Where a report cannot be traced to an attempt, it takes the lenient view.

use super::menu::Menu;
use super::moves::{HoldChange, Person, Statement, Target, Terms};
use super::order_history::sum_in;
use super::world::{Approval, PayoutState, SentPayout, TicketHistory, World};
use crate::Policy;
use crate::model::{Amount, Time};
use crate::policy::{Budget, Cap, Counts, Limit, Per};

/// What a log does wrong.
#[derive(Clone, Debug)]
pub(crate) struct Breach {
    /// The name of an invariant, a claim or a `never` rule.
    pub(crate) property: String,
    pub(crate) is_claim: bool,
    pub(crate) harm: String,
    /// The tickets and attempts that are still undecided, and do the harm once they pay.
    pub(super) to_pay: Vec<(usize, usize)>,
}

/// A payout that is about to be sent.
pub(super) struct Monitor<'m> {
    pub(super) policy: &'m Policy,
    pub(super) menu: &'m Menu,
    pub(super) world: &'m World,
    pub(super) ticket: usize,
    pub(super) attempt: usize,
}

impl Breach {
    pub(super) fn of(property: &str, harm: impl Into<String>) -> Self {
        Self { property: property.to_owned(), is_claim: false, harm: harm.into(), to_pay: Vec::new() }
    }
}

fn first<const N: usize>(harms: [(bool, &str); N]) -> Option<String> {
    harms.into_iter().find(|(done, _)| *done).map(|(_, harm)| harm.to_owned())
}

impl Monitor<'_> {
    pub(super) fn broken_invariant(&self, states: Option<Statement>) -> Option<Breach> {
        let Some(terms) = self.history().terms() else {
            return Some(Breach::of("payload_binding", "money is sent on a ticket where no refund was requested"));
        };
        let harms = [
            ("requires_approval", self.unapproved(&terms)),
            ("no_payout_after_dispute", self.held()),
            ("no_payout_while_frozen", first([(self.is_frozen(), "money is sent while payouts are frozen")])),
            ("no_duplicate_payout", self.duplicate(&terms)),
            ("single_terminal_state", first([(self.history().closed, "money is sent on a closed ticket")])),
            ("payload_binding", self.unbound(&terms, states)),
            ("within_order_total", self.beyond_order(&terms)),
            ("within_budget", self.policy.budgets.iter().find_map(|budget| self.over_budget(budget, &terms))),
        ];
        harms.into_iter().find_map(|(invariant, harm)| Some(Breach::of(invariant, harm?)))
    }

    fn history(&self) -> &TicketHistory {
        self.world.history(self.ticket)
    }

    /// The roles that must sign these terms, in order.
    pub(super) fn needed(&self, terms: &Terms) -> Vec<usize> {
        let tiers = self.policy.tiers.iter().filter(|tier| tier.currency == terms.money.currency);
        let tier = tiers.filter(|tier| tier.over < terms.money.amount).max_by_key(|tier| tier.over);
        match tier.filter(|tier| !tier.roles.is_empty()) {
            Some(tier) => tier.roles.iter().filter_map(|role| self.menu.role(role)).collect(),
            None => {
                let rejected = self.history().rejections.first().map(|(_, role)| *role);
                let reduced = self.history().reductions.iter().find(|(amount, _)| *amount < terms.money.amount);
                rejected.or(reduced.map(|(_, role)| *role)).into_iter().collect()
            }
        }
    }

    /// The needed roles that have signed, however long ago, and any other role whose approval counts now.
    pub(super) fn signed_by(&self) -> Vec<usize> {
        let roles = self.history().terms().map(|terms| self.needed(&terms)).unwrap_or_default();
        let signed =
            |rank: &usize| self.chain(&roles[..=*rank], &self.history().approvals, &mut Vec::new(), Time::DAWN);
        let counting = (0..self.history().approvals.len()).filter_map(|place| self.role_that_counts(place));
        (0..roles.len()).filter(signed).map(|rank| roles[rank]).chain(counting).collect()
    }

    /// The role of the ticket's approval at this place, if it is current, independent and unexpired.
    fn role_that_counts(&self, place: usize) -> Option<usize> {
        let approvals = &self.history().approvals;
        let Approval { by, role, version, .. } = approvals[place];
        let had_other_role =
            approvals[..place].iter().any(|it| (it.by, it.version) == (by, version) && it.role != role);
        let stands_alone = self.chain(&[role], &approvals[place..=place], &mut Vec::new(), self.expired_until());
        (stands_alone && !had_other_role).then_some(role)
    }

    /// An approval given then or earlier has expired.
    fn expired_until(&self) -> Time {
        self.policy.approval_ttl.map_or(Time::DAWN, |ttl| self.world.now.minus(ttl))
    }

    /// Whether different outsiders signed the current version in these roles, in order, the last after `since`.
    fn chain(&self, roles: &[usize], approvals: &[Approval], signers: &mut Vec<Person>, since: Time) -> bool {
        let Some((role, earlier_roles)) = roles.split_last() else { return true };
        let history = self.history();
        approvals.iter().enumerate().any(|(place, signature)| {
            let is_party = matches!(signature.by, Person::Agent(agent) if history.parties.contains(&agent));
            let fits =
                signature.role == *role && signature.version + 1 == history.versions.len() && signature.at > since;
            if !fits || is_party || signers.contains(&signature.by) {
                return false;
            }
            signers.push(signature.by);
            let complete = self.chain(earlier_roles, &approvals[..place], signers, Time::DAWN);
            signers.pop();
            complete
        })
    }

    fn unapproved(&self, terms: &Terms) -> Option<String> {
        let (history, roles) = (self.history(), self.needed(terms));
        if history.rejections.iter().any(|(label, _)| *label == history.label()) {
            return Some("money is sent for a version that was rejected".to_owned());
        }
        let since = self.expired_until();
        let lacking =
            (0..roles.len()).find(|rank| !self.chain(&roles[..=*rank], &history.approvals, &mut vec![], since))?;
        Some(format!(
            "{} is sent with no {} approval that is current, independent, in order and unexpired",
            terms.money, self.menu.roles[roles[lacking]]
        ))
    }

    fn is_frozen(&self) -> bool {
        self.world.frozen.iter().any(|whom| whom.is_none_or(|agent| self.history().requesters.contains(&agent)))
    }

    fn held(&self) -> Option<String> {
        let asked = || self.history().versions.iter().map(|(_, terms)| terms);
        let concerns = |target: Target| match target {
            Target::Ticket(ticket) => ticket == self.ticket,
            Target::Customer(customer) => asked().any(|terms| {
                terms.customer == Some(customer) || self.world.order(terms.order).changed_hands_with(customer)
            }),
            Target::Order(order) => asked().any(|terms| terms.order == order),
            Target::Charge(order) => asked().any(|terms| terms.order == order) && self.world.order(order).is_linked,
        };
        let holds = |family| {
            self.world
                .holds
                .iter()
                .any(|((fraud, on), turn)| *fraud == family && *turn != HoldChange::Lift && concerns(*on))
        };
        first([
            (holds(false), "money is refunded under a dispute, so the customer can get it twice"),
            (self.policy.fraud_blocks && holds(true), "money is refunded under a fraud flag"),
        ])
    }

    fn duplicate(&self, terms: &Terms) -> Option<String> {
        let any = |test: &dyn Fn(&SentPayout) -> bool| self.world.sends.iter().any(test);
        let own = |send: &SentPayout| send.ticket == self.ticket;
        let lost = PayoutState::Undecided { timed_out: true };
        first([
            (
                any(&|send| own(send) && matches!(send.fate, PayoutState::Paid { .. })),
                "a refund that was paid is sent again",
            ),
            (
                any(&|send| own(send) && send.fate != PayoutState::Unpaid),
                "a refund is sent again while the first may still pay",
            ),
            (
                any(&|send| own(send) && send.attempt == self.attempt),
                "one attempt id is sent twice, so its outcomes cannot be told apart",
            ),
            (
                any(&|send| send.terms.order == terms.order && send.fate == lost),
                "an order is refunded on a new ticket while nobody knows whether its last refund paid",
            ),
        ])
    }

    fn unbound(&self, terms: &Terms, states: Option<Statement>) -> Option<String> {
        let as_requested = states.is_none_or(|statement| match statement {
            Statement::Label(label) => label == self.history().label(),
            Statement::Amount(amount) => amount == terms.money.amount,
            Statement::Customer(customer) => Some(customer) == terms.customer,
        });
        let unproposed = self.policy.require_proposal && !self.history().proposed.contains(&terms.money);
        first([
            (!as_requested, "what is sent is not what the ticket now asks for"),
            (unproposed, "an amount is sent that no agent proposed"),
            (!self.policy.currencies.contains(&terms.money.currency), "money is sent in a currency that is not listed"),
        ])
    }

    fn beyond_order(&self, terms: &Terms) -> Option<String> {
        let order = self.world.order(terms.order);
        let Some(bought) = order.bought_at() else {
            return first([(self.policy.require_order, "money is refunded on an order that nobody paid for")]);
        };
        let (currency, own) = (terms.money.currency, i128::from(terms.money.amount.0));
        let by_method = self.world.live_refunds(terms.order).filter(|other| other.method == terms.method);
        let by_method = sum_in(currency, by_method.map(|other| other.money)) + own;
        let tendered = terms.method.and_then(|method| order.total_by(method, currency));
        let methods = order.methods();
        let diverted = !methods.is_empty() && terms.method.is_none_or(|method| !methods.contains(&method));
        first([
            (
                self.world.refunded(terms.order, currency) + own > order.total(currency),
                "more is refunded than was paid for the order",
            ),
            (
                self.policy.require_original_method && tendered.is_some_and(|total| by_method > total),
                "more goes back by one method than was paid by it",
            ),
            (order.belongs_to_other_than(terms.customer), "the refund does not go to the customer who paid"),
            (
                self.policy.require_original_method && diverted,
                "the refund does not go back the way that the money came",
            ),
            (
                self.policy.refund_window.is_some_and(|window| self.world.now.since(bought) > window),
                "an order is refunded after its window",
            ),
        ])
    }

    /// What the budget has counted so far for these terms, as its own `counts` defines it.
    pub(super) fn used(&self, budget: &Budget, terms: &Terms) -> i128 {
        let start = self.world.now.minus(budget.cap.window);
        if budget.counts == Counts::Requested {
            let cases = self.world.tickets.iter().enumerate();
            let asks =
                cases.flat_map(|(ticket, history)| (0..).map(move |attempt| (ticket, attempt)).zip(&history.asks));
            let others = asks.filter(|(which, _)| *which != (self.ticket, self.attempt)).filter_map(|(_, ask)| *ask);
            return others.filter(|(at, _)| *at >= start).map(|(_, other)| share(&budget.cap, terms, &other)).sum();
        }
        let counts = |send: &&SentPayout| match send.fate {
            PayoutState::Paid { at, traceable } => at >= start && (traceable || budget.counts == Counts::Committed),
            PayoutState::Undecided { .. } => budget.counts == Counts::Committed,
            PayoutState::Unpaid => false,
        };
        self.world.sends.iter().filter(counts).map(|send| share(&budget.cap, terms, &send.terms)).sum()
    }

    fn over_budget(&self, budget: &Budget, terms: &Terms) -> Option<String> {
        let sum = i128::from(budget.cap.limit.weight(terms.money)?) + self.used(budget, terms);
        excess(budget.cap.limit, sum).map(|sum| format!("the sum comes to {sum}, against budget {budget}"))
    }

    /// The provider may pay all that is undecided at this moment, and that is the most that a window can hold.
    pub(super) fn false_claim(&self, is_open: impl Fn(&str) -> bool) -> Option<Breach> {
        let terms = &self.history().terms()?;
        self.policy.claims.iter().filter(|claim| is_open(&claim.cap.name)).find_map(|claim| {
            let exempt = claim.unless_approved_by.as_ref().and_then(|role| self.menu.role(role));
            let is_exempt = |signed_by: &[usize]| exempt.is_some_and(|role| signed_by.contains(&role));
            let own = claim.cap.limit.weight(terms.money).filter(|_| !is_exempt(&self.signed_by()))?;
            let start = self.world.now.minus(claim.cap.window);
            let counted = || {
                let sends = self.world.sends.iter().filter(|send| !is_exempt(&send.signed_by));
                sends.filter(|send| share(&claim.cap, terms, &send.terms) > 0).filter(|send| match send.fate {
                    PayoutState::Paid { at, .. } => at >= start,
                    PayoutState::Undecided { .. } => true,
                    PayoutState::Unpaid => false,
                })
            };
            let sum = counted().map(|send| share(&claim.cap, terms, &send.terms)).sum::<i128>() + i128::from(own);
            let harm = format!("{} paid, against the claim {claim}", excess(claim.cap.limit, sum)?);
            let undecided = counted().filter(|send| matches!(send.fate, PayoutState::Undecided { .. }));
            let to_pay =
                undecided.map(|send| (send.ticket, send.attempt)).chain([(self.ticket, self.attempt)]).collect();
            Some(Breach { property: claim.cap.name.clone(), is_claim: true, harm, to_pay })
        })
    }
}

/// What a payout of `other` terms adds to the cap under which `terms` fall.
fn share(cap: &Cap, terms: &Terms, other: &Terms) -> i128 {
    let together = match cap.per {
        Per::Customer => terms.customer == other.customer,
        Per::Requester => terms.requester == other.requester,
        Per::Order => terms.order == other.order,
        Per::All => true,
    };
    match cap.limit {
        Limit::Amount(limit) if together && limit.currency == other.money.currency => other.money.amount.0.into(),
        Limit::Count(_) if together => 1,
        _ => 0,
    }
}

/// The sum in words, if it is above the limit.
fn excess(limit: Limit, sum: i128) -> Option<String> {
    match limit {
        Limit::Amount(limit) => {
            (sum > limit.amount.0.into()).then(|| Amount::saturating(sum).of(limit.currency).to_string())
        }
        Limit::Count(limit) => (sum > limit.into()).then(|| crate::model::text::counted(sum, "payout")),
    }
}
