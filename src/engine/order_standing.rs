//! What is left to refund on an order, and to whom.

use serde::{Deserialize, Serialize};

use super::view::View;
use crate::ontology::sorts::{Customer, Method};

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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OrderBalance {
    pub(crate) currency: String,
    pub(crate) total: String,
    /// The most that a request can be for without `exceeds_order_total`.
    pub(crate) left: String,
}

impl OrderStanding {
    /// None if nothing has named the order.
    pub(crate) fn of(view: View, id: &str) -> Option<Self> {
        let order = view.order_named(id.trim()).filter(|order| view.state.orders.has_file(*order))?;
        let file = &view.state.orders[order];
        let captures = file.details.as_ref().map(|details| &details.captures).filter(|captures| !captures.is_empty());
        let mut currencies: Vec<_> = match captures {
            Some(captures) => captures.all().map(|(_, capture)| capture.money.currency).collect(),
            None => file.totals().map(|total| total.currency).collect(),
        };
        currencies.sort();
        currencies.dedup();
        let balances = currencies.into_iter().map(|currency| {
            let balance = file.balance(currency);
            let paid = balance.paid.map_or(0, |(amount, _)| amount.0.into());
            let total = captures.map_or(paid, |captures| captures.total(currency, None));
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
        let ids = ids.filter(|id| view.order_root(*id) == view.order_root(order));
        Some(Self {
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
