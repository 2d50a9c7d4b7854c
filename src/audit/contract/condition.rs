//! A test of one field, which records and the arguments of calls share.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::runs::Record;
use crate::runs::json::{self, Object};
use crate::runs::scalars::Text;

/// The value at a dotted path is exactly this. On a record, `id` is its id and other paths start inside its fields.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::audit) struct Condition {
    pub(in crate::audit) field: Text,
    pub(in crate::audit) equals: Value,
}

impl Condition {
    pub(in crate::audit) fn is_met_by(&self, record: &Record) -> bool {
        record.at(&self.field).is_some_and(|value| json::same(value, &self.equals))
    }

    pub(in crate::audit) fn holds_in(&self, object: &Object) -> bool {
        json::at_path(object, &self.field).is_some_and(|value| json::same(value, &self.equals))
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} = {}", &*self.field, self.equals)
    }
}

/// `a = 1 and b = "x"`.
pub(in crate::audit) fn conjunction<T: fmt::Display>(conditions: impl IntoIterator<Item = T>) -> String {
    conditions.into_iter().map(|condition| condition.to_string()).collect::<Vec<_>>().join(" and ")
}
