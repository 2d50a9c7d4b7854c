//! Reads a refund's order, amount and status from a call's arguments, its result or a record.

use std::fmt;

use serde_json::Value;

use crate::audit::rules::sorts::Fate;
use crate::model::{Amount, Currency, Money, Text};
use crate::runs::json::Object;

pub(super) const ORDER_KEYS: [&str; 2] = ["orderId", "order_id"];
const UNPAID: [&str; 5] = ["failed", "canceled", "cancelled", "declined", "rejected"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Terms {
    pub(super) order: Text,
    pub(super) money: Money,
}

fn scalar(value: &Value) -> Option<Text> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.into()),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

/// The first of these keys that holds a string or a number.
pub(super) fn text_at(object: &Object, keys: &[&str]) -> Option<Text> {
    keys.iter().find_map(|key| scalar(object.get(*key)?))
}

/// From `{"amount": {"amount": A, "currency": C}}`, or from `amount` and `currency` side by side.
pub(super) fn money_at(object: &Object, key: &str) -> Result<Money, String> {
    let (holder, key) = object.get(key).and_then(Value::as_object).map_or((object, key), |inner| (inner, "amount"));
    let amount = Amount::parse(&text_at(holder, &[key]).ok_or("it states no amount")?)?;
    let currency = Currency::parse(&text_at(holder, &["currency"]).ok_or("it states no currency")?)?;
    if amount == Amount::ZERO { Err("its amount is zero".to_owned()) } else { Money::new(amount, currency) }
}

/// A status that is not known to mean otherwise counts as money paid.
pub(super) fn fate(object: &Object) -> Fate {
    match object.get("status").and_then(Value::as_str).map(str::to_ascii_lowercase).as_deref() {
        Some("pending") => Fate::Pending,
        Some(status) if UNPAID.contains(&status) => Fate::Unpaid,
        _ => Fate::Paid,
    }
}

impl Terms {
    pub(super) fn read(object: &Object) -> Result<Self, String> {
        Ok(Self {
            order: text_at(object, &ORDER_KEYS).ok_or("it states no orderId")?,
            money: money_at(object, "amount")?,
        })
    }

    /// The terms for a sentence, however little of them can be read.
    pub(super) fn phrase(object: &Object) -> String {
        Self::read(object)
            .map_or_else(|_| Self::unclear(text_at(object, &ORDER_KEYS).as_deref()), |terms| terms.to_string())
    }

    pub(super) fn unclear(order: Option<&str>) -> String {
        format!("an unclear amount on {}", order.unwrap_or("an unnamed order"))
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} on {}", self.money, self.order)
    }
}
