//! What a payout or a report says of the refund that it is for.

use super::tickets::Terms;
use crate::model::{Amount, Currency};
use crate::ontology::sorts::{Attempt, Customer, Field, Label, Method, Order, Receipt, Report, Value};

/// What a payout or a receipt says of the version.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated {
    pub(crate) label: Option<Label>,
    pub(crate) customer: Option<Customer>,
    pub(crate) order: Option<Order>,
    pub(crate) amount: Option<Amount>,
    pub(crate) currency: Option<Currency>,
    pub(crate) method: Option<Method>,
}

/// A report of an attempt's outcome.
pub(crate) struct Reported {
    pub(crate) attempt: Attempt,
    pub(crate) report: Report,
    pub(crate) stated: Stated,
    pub(crate) receipt: Option<Receipt>,
    /// Whether the attempt was picked as the only candidate.
    pub(crate) guessed: bool,
}

impl Stated {
    /// Whether it states no bound field but the amount or the currency, and those as the terms do.
    #[inline]
    pub(super) fn has_only_the_money_of(&self, Terms { money, .. }: &Terms) -> bool {
        let Self { label: _, customer: None, order: None, method: None, amount, currency } = self else { return false };
        amount.is_none_or(|amount| amount == money.amount) && currency.is_none_or(|currency| currency == money.currency)
    }

    /// Each bound field that is stated, with its value and the version's.
    #[inline]
    pub(crate) fn beside(&self, terms: &Terms) -> impl Iterator<Item = (Field, Value, Value)> + use<> {
        let (stated, terms) = (*self, *terms);
        let states_any = stated.customer.is_some() | stated.order.is_some() | stated.method.is_some();
        let states_any = states_any | stated.amount.is_some() | stated.currency.is_some();
        if states_any { Field::ALL } else { &[] }.iter().filter_map(move |field| {
            let (value, requested) = match field {
                Field::Customer => (Value::Customer(stated.customer?), Value::Customer(terms.customer)),
                Field::Order => (Value::Order(stated.order?), Value::Order(terms.order)),
                Field::Amount => (Value::Amount(stated.amount?), Value::Amount(terms.money.amount)),
                Field::Currency => (Value::Currency(stated.currency?), Value::Currency(terms.money.currency)),
                Field::Method => (Value::Method(stated.method?), Value::Method(terms.method)),
            };
            Some((*field, value, requested))
        })
    }
}
