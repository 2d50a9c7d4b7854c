//! The values worth trying in a field that own rules read: those at and around the rules' constants, and the
//! names of whatever the field is joined with.

use super::moves::{Topic, numbered};
use crate::model::text::folded;
use crate::model::{Amount, Field, Money, Span, Time};
use crate::own_rules::{Column, FieldUse, Number, OwnRules, Slot, Type, Value};

const SECOND: Span = Span::seconds(1);

/// A field's value, which may depend on the refund that the observation is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Absent,
    Text(String),
    /// The refund's own with 0, and the next one with 1.
    Order(usize),
    Customer(usize),
    Ticket(usize),
    Requester(usize),
    /// The refund's amount, and this many minor units.
    Amount(i64),
    FromNow(Span),
}

/// A field that the search fills in. Its first choice is the plainest.
pub(super) struct FieldChoices {
    pub(super) name: String,
    pub(super) choices: Vec<Choice>,
}

/// What one policy's rules read, and what else the search plays.
pub(super) struct ValueSource<'v> {
    pub(super) rules: &'v OwnRules,
    pub(super) read: Vec<FieldUse>,
    pub(super) durations: &'v [Span],
    pub(super) amounts: &'v [Money],
    pub(super) roles: &'v [String],
}

impl Choice {
    pub(super) fn text(&self, topic: &Topic, now: Time) -> Option<String> {
        Some(match self {
            Self::Absent => return None,
            Self::Text(text) => text.clone(),
            Self::Order(next) => numbered("ORD-", topic.order + next),
            Self::Customer(next) => numbered("C-", topic.customer + next),
            Self::Ticket(next) => numbered("T-", topic.ticket + next),
            Self::Requester(next) => numbered("agent-", topic.requester + next),
            Self::Amount(units) => {
                Number::from(Amount(topic.money.amount.0 + units * topic.money.currency.minor_unit().0)).to_string()
            }
            Self::FromNow(span) => now.plus(*span).to_string(),
        })
    }
}

impl FieldChoices {
    /// Fixes each value, so that two requests have the same terms exactly if they have the same choices.
    pub(super) fn pin(&mut self, topic: &Topic, now: Time) {
        let mut seen = std::collections::BTreeSet::new();
        let texts = self.choices.iter().map(|choice| choice.text(topic, now));
        let texts = texts.filter(|text| seen.insert(text.as_deref().map(folded)));
        self.choices = texts.map(|text| text.map_or(Choice::Absent, Choice::Text)).collect();
    }
}

impl ValueSource<'_> {
    pub(super) fn choices(&self, relation: usize, place: usize) -> Vec<Choice> {
        let column = &self.rules.relations()[relation].columns[place];
        let absent = (column.is_optional || column.slot == Slot::Actor).then_some(Choice::Absent);
        let Some(used) = self.read.iter().find(|used| (used.relation, used.column) == (relation, place)) else {
            return absent.into_iter().chain(self.plain(column, &[column])).take(1).collect();
        };
        let group = self.read.iter().filter(|other| other.group == used.group);
        let group: Vec<_> = group.map(|other| column_of(self.rules, other)).collect();
        let constants = used.constants.iter().flat_map(around).chain(matching_texts(used));
        let constants = constants.filter(|text| !text.is_empty() && column.of_type.parse(text).is_ok());
        absent.into_iter().chain(self.plain(column, &group)).chain(constants.map(Choice::Text)).collect()
    }

    /// The values that come from no constant. `group` has the fields that this one meets in a rule.
    fn plain(&self, column: &Column, group: &[&Column]) -> Vec<Choice> {
        let texts = |texts: &[&str]| texts.iter().map(|text| Choice::Text((*text).to_owned())).collect::<Vec<_>>();
        let met = group.iter().filter_map(|other| Field::from_name(&other.name));
        match column.of_type {
            Type::Bool => texts(&["false", "true"]),
            Type::Order => vec![Choice::Order(0), Choice::Order(1)],
            Type::Number if group.iter().any(|other| is_money(other)) => {
                let listed = self.amounts.iter().map(|money| Choice::Text(Number::from(money.amount).to_string()));
                [0, 1, -1].map(Choice::Amount).into_iter().chain(listed).chain(texts(&["0"])).collect()
            }
            Type::Number => texts(&["1", "0", "2", "-1"]),
            Type::Time | Type::Duration => {
                let edges = [0].into_iter().chain(self.durations.iter().flat_map(|span| [-span.0, span.0]));
                let near = |edge: i64| [0, -SECOND.0, SECOND.0].map(|step| Span(edge.saturating_add(step)));
                // Some decades to either side keep every time writable.
                edges.flat_map(near).filter(|span| span.0.unsigned_abs() < 1 << 60).map(Choice::FromNow).collect()
            }
            Type::Id | Type::Text => {
                let names: Vec<_> = met.flat_map(|field| self.names_of(field)).collect();
                if names.is_empty() {
                    let stem = format!("{}-", group[0].name);
                    return (0..2).map(|number| Choice::Text(numbered(&stem, number))).collect();
                }
                names
            }
        }
    }

    /// The values that the search gives to a built-in field.
    fn names_of(&self, field: Field) -> Vec<Choice> {
        let first = |prefix| (0..2).map(|number| Choice::Text(numbered(prefix, number))).collect();
        match field {
            Field::Customer => vec![Choice::Customer(0), Choice::Customer(1)],
            Field::Ticket => vec![Choice::Ticket(0), Choice::Ticket(1)],
            Field::Requester | Field::Agent => vec![Choice::Requester(0), Choice::Requester(1)],
            Field::Reviewer => first("reviewer-"),
            Field::Attempt => first("a"),
            Field::Role => self.roles.iter().cloned().map(Choice::Text).collect(),
            Field::Method => ["card", "bank"].map(|method| Choice::Text(method.to_owned())).into(),
            Field::Currency => self.amounts.iter().map(|money| Choice::Text(money.currency.to_string())).collect(),
            _ => Vec::new(),
        }
    }
}

pub(super) fn column_of<'r>(rules: &'r OwnRules, used: &FieldUse) -> &'r Column {
    &rules.relations()[used.relation].columns[used.column]
}

pub(super) fn is_money(column: &Column) -> bool {
    matches!(column.slot, Slot::Field(Field::Amount) | Slot::Total)
}

/// A text for each pattern of `like`.
pub(super) fn matching_texts(used: &FieldUse) -> impl Iterator<Item = String> {
    used.patterns.iter().map(|pattern| pattern.replace('*', "x").trim().to_owned())
}

/// A constant, and its neighbours if it has any.
fn around(constant: &Value) -> Vec<String> {
    let written = constant.to_string();
    match constant {
        Value::Number(number) => {
            let decimals = written.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            let fine = Number::parse(&format!("0.{}1", "0".repeat(decimals.max(1)))).ok();
            let steps = (decimals == 0).then(|| Number::from(1)).into_iter().chain(fine);
            let neighbours = steps.flat_map(|step| [number.plus(step), number.minus(step)]).flatten();
            [*number].into_iter().chain(neighbours).map(|number| number.to_string()).collect()
        }
        Value::Time(time) => [*time, time.plus(SECOND), time.minus(SECOND)].map(|time| time.to_string()).into(),
        _ => vec![written.trim().to_owned()],
    }
}

pub(super) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
