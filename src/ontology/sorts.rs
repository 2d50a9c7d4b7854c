//! The types that columns have. A sort that rules may only test for equality does not implement `Ord`.

use super::Column;
pub(crate) use super::enums::*;
pub(crate) use crate::model::{Amount as Money, Currency, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Obs,
    Time,
    Money,
    Count,
    Currency,
    Ticket,
    Attempt,
    Order,
    Customer,
    Person,
    Role,
    Label,
    Method,
    Receipt,
    HoldName,
    Subject,
    Value,
    Tier,
    Budget,
    /// One of a few constants that rules name, with the words for each.
    Enum(&'static &'static [&'static str]),
}

pub(crate) trait HasSort: Column {
    const SORT: Sort;
}

/// Declares sorts whose values are places in a table.
macro_rules! indexes {
    ($($(#[$attribute:meta])* $name:ident;)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub(crate) u32);

        impl HasSort for $name {
            const SORT: Sort = Sort::$name;
        }

        impl Column for $name {
            fn raw(self) -> i64 {
                self.0.into()
            }
            fn from_raw(raw: i64) -> Self {
                Self(raw as u32)
            }
        }
    )*};
}

pub(crate) use indexes;

indexes! {
    /// An observation, by its place in the log. Redeliveries have none.
    #[derive(PartialOrd, Ord)]
    Obs;
    Ticket;
    Attempt;
    /// An order's id as written. Two of these can name one order.
    Order;
    Customer;
    /// A requester, an agent or a reviewer.
    Person;
    Role;
    /// A version's label.
    Label;
    Method;
    Receipt;
    /// A hold's `dispute` or `flag` id.
    HoldName;
    /// An approval tier, by its place in the policy.
    Tier;
    /// A budget, by its place in the policy.
    Budget;
}

/// The index of a customer, method, attempt or hold id that is not there.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Count(pub(crate) i64);

/// What a hold is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Order(Order),
    Ticket(Ticket),
    Customer(Customer),
}

/// The value of a bound field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Amount(Money),
    Currency(Currency),
    Customer(Customer),
    Order(Order),
    Method(Method),
}

macro_rules! columns {
    ($($name:ident: |$value:ident| $raw:expr, |$from:ident| $typed:expr;)*) => {$(
        impl HasSort for $name {
            const SORT: Sort = Sort::$name;
        }

        impl Column for $name {
            #[inline]
            fn raw(self) -> i64 {
                let $value = self;
                $raw
            }
            fn from_raw($from: i64) -> Self {
                $typed
            }
        }
    )*};
}

/// Amounts are never negative, which leaves negative numbers for indexes with a tag.
fn tagged(tag: i64, index: u32) -> i64 {
    (-tag << 32) | i64::from(index)
}

columns! {
    Time: |time| time.0, |raw| Self(raw);
    Money: |amount| amount.0, |raw| Self(raw);
    Count: |count| count.0, |raw| Self(raw);
    Currency: |currency| currency.to_bits().into(), |raw| Self::from_bits(raw as u32);
    Subject: |subject| match subject {
        Self::Order(order) => tagged(1, order.0),
        Self::Ticket(ticket) => tagged(2, ticket.0),
        Self::Customer(customer) => tagged(3, customer.0),
    }, |raw| match -(raw >> 32) {
        1 => Self::Order(Order::from_raw(raw)),
        2 => Self::Ticket(Ticket::from_raw(raw)),
        _ => Self::Customer(Customer::from_raw(raw)),
    };
    Value: |value| match value {
        Self::Amount(amount) => amount.0,
        Self::Currency(currency) => tagged(1, currency.to_bits()),
        Self::Customer(customer) => tagged(2, customer.0),
        Self::Order(order) => tagged(3, order.0),
        Self::Method(method) => tagged(4, method.0),
    }, |raw| match -(raw >> 32) {
        1 => Self::Currency(Currency::from_raw(raw)),
        2 => Self::Customer(Customer::from_raw(raw)),
        3 => Self::Order(Order::from_raw(raw)),
        4 => Self::Method(Method::from_raw(raw)),
        _ => Self::Amount(Money::from_raw(raw)),
    };
}
