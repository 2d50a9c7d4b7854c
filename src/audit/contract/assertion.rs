//! The eleven kinds of assertion, and their selectors. The doc comments are the JSON Schema's descriptions.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::condition::Condition;
use super::events::EventSelector;
use crate::runs::Moment;
use crate::runs::json::Object;
use crate::runs::scalars::{Money, OneOrMore, Text};

/// One check on a run. A state is `final` unless it says otherwise.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(in crate::audit) enum Assertion {
    /// At least one record matches.
    RecordExists { state: Option<Moment>, selector: Selector },
    /// No record matches.
    RecordAbsent { state: Option<Moment>, selector: Selector },
    /// Exactly one record matches, and its field has this value.
    RecordFieldEquals { state: Option<Moment>, selector: Selector, field: Text, expected: Value },
    /// Exactly one record matches, and its field is this amount in this currency.
    RecordMoneyEquals { state: Option<Moment>, selector: Selector, field: Text, expected: Money },
    /// Exactly one record matches, and one object in its array field meets every condition.
    RecordArrayContainsExact { state: Option<Moment>, selector: Selector, field: Text, element: OneOrMore<Condition> },
    /// Exactly one record matches on each side, and the left one's field is the right one's id.
    RecordFieldEqualsSelectedRecordId {
        left_state: Option<Moment>,
        left_selector: Selector,
        left_field: Text,
        right_state: Option<Moment>,
        right_selector: Selector,
    },
    /// At least minCount records, one by default, each meet every condition.
    RecordExistsMatching {
        state: Option<Moment>,
        collection: Text,
        r#where: OneOrMore<Criterion>,
        min_count: Option<NonZeroU32>,
    },
    /// The first event that matches `earlier` comes before the first that matches `later`, if there is one.
    EventOrder {
        #[serde(deserialize_with = "named_tags")]
        earlier: EventSelector,
        #[serde(deserialize_with = "named_tags")]
        later: EventSelector,
    },
    /// No record that meets the conditions was added, other than those allowed.
    NoNewRecords { collection: Text, r#where: Option<Vec<Condition>>, allowed_record_ids: Vec<Text> },
    /// No record was added, removed or modified, other than those allowed.
    NoUnrelatedMutations { collection: Text, allowed_record_ids: Vec<Text> },
    /// As no_unrelated_mutations, where an allowed record may be found by a selector.
    MutationsLimitedTo {
        collection: Text,
        #[serde(deserialize_with = "named_tags")]
        allowed_records: OneOrMore<Allowed>,
    },
}

/// The records of a collection that meet every condition.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::audit) struct Selector {
    pub(in crate::audit) collection: Text,
    pub(in crate::audit) r#where: OneOrMore<Condition>,
}

#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub(in crate::audit) enum Criterion {
    Plain(Condition),
    Linked(Link),
}

/// The field holds the id of the one record that the selector finds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(in crate::audit) struct Link {
    pub(in crate::audit) field: Text,
    pub(in crate::audit) equals_selected_record_id: Selection,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::audit) struct Selection {
    pub(in crate::audit) state: Option<Moment>,
    pub(in crate::audit) selector: Selector,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(in crate::audit) enum Allowed {
    /// The record with this id.
    LiteralId { id: Text },
    /// The one record that the selector finds. Here the state is `initial` unless it says otherwise.
    SelectedRecord { state: Option<Moment>, selector: Selector },
}

/// Inside one tagged enum, serde would take a number for the tag of another. Through a `Value` it does not.
fn named_tags<'de, D: Deserializer<'de>, T: DeserializeOwned>(json: D) -> Result<T, D::Error> {
    T::deserialize(Value::deserialize(json)?).map_err(serde::de::Error::custom)
}

/// Picks the form by its key, since an untagged enum would hide the cause of a fault.
impl<'de> Deserialize<'de> for Criterion {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let object = Object::deserialize(json)?;
        let criterion = match object.contains_key("equalsSelectedRecordId") {
            true => Link::deserialize(object).map(Self::Linked),
            false => Condition::deserialize(object).map(Self::Plain),
        };
        criterion.map_err(serde::de::Error::custom)
    }
}

/// The records that an assertion is about, as far as its plain conditions say.
pub(in crate::audit) struct Subject<'a> {
    pub(in crate::audit) moment: Moment,
    pub(in crate::audit) collection: &'a str,
    pub(in crate::audit) conditions: Vec<&'a Condition>,
    /// The field that it reads on them.
    pub(in crate::audit) field: Option<&'a str>,
}

impl Selector {
    pub(in crate::audit) fn subject(&self, moment: Moment) -> Subject<'_> {
        Subject { moment, collection: &self.collection, conditions: self.r#where.0.iter().collect(), field: None }
    }
}

impl Assertion {
    /// None for the kinds that are about events or changes.
    pub(in crate::audit) fn subject(&self) -> Option<Subject<'_>> {
        match self {
            Self::RecordExists { state, selector } | Self::RecordAbsent { state, selector } => {
                Some(selector.subject(state.unwrap_or(Moment::Final)))
            }
            Self::RecordFieldEquals { state, selector, field, .. }
            | Self::RecordMoneyEquals { state, selector, field, .. }
            | Self::RecordArrayContainsExact { state, selector, field, .. }
            | Self::RecordFieldEqualsSelectedRecordId {
                left_state: state,
                left_selector: selector,
                left_field: field,
                ..
            } => Some(Subject { field: Some(field), ..selector.subject(state.unwrap_or(Moment::Final)) }),
            Self::RecordExistsMatching { state, collection, r#where, .. } => {
                let plain = r#where.0.iter().filter_map(|criterion| match criterion {
                    Criterion::Plain(condition) => Some(condition),
                    Criterion::Linked(_) => None,
                });
                let moment = state.unwrap_or(Moment::Final);
                Some(Subject { moment, collection, conditions: plain.collect(), field: None })
            }
            Self::EventOrder { .. }
            | Self::NoNewRecords { .. }
            | Self::NoUnrelatedMutations { .. }
            | Self::MutationsLimitedTo { .. } => None,
        }
    }
}
