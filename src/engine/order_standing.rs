//! What is left to refund on an order, and to whom.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::view::View;
use crate::model::{Currency, Money};
use crate::ontology::sorts::{AttemptState, Customer, End, Method, Order, Ticket};

const LISTED_TICKETS: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OrderStanding {
    order: String,
    /// Whether it has a payment or a capture.
    pub(crate) known: bool,
    pub(crate) balances: Vec<OrderBalance>,
    /// The first, if it has several. No refund is allowed then.
    pub(crate) payer: Option<String>,
    pub(crate) methods: Vec<String>,
    /// Those of its ids under which payouts were asked for.
    pub(crate) ids: Vec<String>,
    /// Its unresolved tickets on which a payout was asked for. Of two for the same money, a call belongs to the first.
    pub(crate) tickets: Vec<UnresolvedTicket>,
    /// Whether there are more than are listed.
    pub(crate) more_tickets: bool,
}

/// A ticket, with the terms of its current version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UnresolvedTicket {
    pub(crate) ticket: String,
    pub(crate) order: String,
    pub(crate) amount: String,
    pub(crate) currency: String,
    /// The higher amounts that a reviewer has reduced.
    pub(crate) reduced_from: Vec<String>,
}

impl UnresolvedTicket {
    fn of(view: View, ticket: Ticket) -> Option<Self> {
        let (file, terms) = (view.ticket(ticket), view.current(ticket)?.terms);
        let reduced = file.reductions().filter_map(|reduction| {
            let pair = file.versions.windows(2).find(|pair| Some(pair[1]) == reduction.version)?;
            Some(view.version(pair[0]).terms.money)
        });
        let is_higher = |money: &Money| money.currency == terms.money.currency && money.amount > terms.money.amount;
        Some(Self {
            ticket: view.ticket_id(ticket).to_owned(),
            order: view.name(terms.order),
            amount: terms.money.figure().to_string(),
            currency: terms.money.currency.to_string(),
            reduced_from: reduced.filter(is_higher).map(|money| money.figure().to_string()).collect(),
        })
    }
}

/// One that may have paid comes first, then one that was turned down, then one that was reduced, then the oldest.
fn precedence(view: View, ticket: Ticket) -> (bool, bool, bool, u32) {
    let file = view.ticket(ticket);
    let states = [AttemptState::Open, AttemptState::Unknown, AttemptState::Paid];
    let may_have_paid = states.into_iter().any(|state| file.in_state(state).next().is_some());
    let is_rejected = file.ends().next().is_some()
        || view.current(ticket).is_some_and(|version| view.rejection(ticket, version.label).is_some());
    (!may_have_paid, !is_rejected, file.reductions().next().is_none(), ticket.0)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OrderBalance {
    pub(crate) currency: String,
    pub(crate) total: String,
    /// The most that a request can be for without `exceeds_order_total`.
    pub(crate) left: String,
}

impl View<'_> {
    /// What was paid for an order, in each currency.
    pub(crate) fn totals_of(self, order: Order) -> BTreeMap<Currency, i128> {
        let file = &self.state.orders[order];
        match file.details.as_ref().map(|details| &details.captures).filter(|captures| !captures.is_empty()) {
            Some(captures) => {
                captures.all().map(|(_, it)| (it.money.currency, captures.total(it.money.currency, None))).collect()
            }
            None => file.totals().map(|total| (total.currency, total.amount.0.into())).collect(),
        }
    }
}

impl OrderStanding {
    /// None if nothing has named the order.
    pub(crate) fn of(view: View, id: &str) -> Option<Self> {
        let order = view.order_named(id.trim()).filter(|order| view.state.orders.has_file(*order))?;
        let (file, root) = (&view.state.orders[order], view.order_root(order));
        let captures = file.details.as_ref().map(|details| &details.captures).filter(|captures| !captures.is_empty());
        let balances = view.totals_of(order).into_iter().map(|(currency, total)| {
            let balance = file.balance(currency);
            let stated = file.details.as_ref().and_then(|details| details.running_total(currency));
            let stated = stated.map_or(0, |stated| i128::from(stated.money.amount.0) + stated.correction);
            let left = (total - balance.refunded.max(stated)).max(0);
            let [total, left] = [total, left].map(|sum| currency.figure(sum).to_string());
            OrderBalance { currency: currency.to_string(), total, left }
        });
        let mut methods: Vec<_> = captures.into_iter().flat_map(|captures| captures.methods()).collect();
        if methods.is_empty() {
            methods.extend(file.methods.iter().map(|(method, _)| Method(method)));
        }
        let versions = file.attempts.iter().filter_map(|attempt| view.attempt(*attempt).requested);
        let ids = versions.map(|(_, version)| view.version(version).terms.order);
        let ids = ids.filter(|id| view.order_root(*id) == root);
        let mut tickets: Vec<_> = file.attempts.iter().map(|attempt| view.attempt(*attempt).ticket).collect();
        tickets.sort_unstable_by_key(|ticket| ticket.0);
        tickets.dedup();
        tickets.retain(|ticket| {
            view.ticket(*ticket).ends().all(|(_, end)| end != End::Resolved)
                && view.current(*ticket).is_some_and(|it| view.order_root(it.terms.order) == root)
        });
        tickets.sort_by_cached_key(|ticket| precedence(view, *ticket));
        Some(Self {
            more_tickets: tickets.len() > LISTED_TICKETS,
            tickets: tickets.iter().take(LISTED_TICKETS).filter_map(|it| UnresolvedTicket::of(view, *it)).collect(),
            order: view.name(order),
            known: file.first_paid.is_some(),
            balances: balances.collect(),
            payer: file.payers().first().map(|payer| view.name(Customer(payer))),
            methods: sorted(methods.into_iter().map(|method| view.name(method))),
            ids: sorted(ids.map(|id| view.name(id))),
        })
    }
}

fn sorted(names: impl Iterator<Item = String>) -> Vec<String> {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
