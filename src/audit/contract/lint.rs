//! Finds what a valid contract makes up: ids and amounts that its task never mentions, and tools that do not exist.

use serde_json::Value;

use super::{Allowed, Assertion, Condition, Contract, Criterion, EventSelector};
use crate::audit::figures::{self, Figure};
use crate::model::text::quoted;
use crate::model::{Amount, Currency};
use crate::runs::spells_tool;
use crate::runs::task::{Task, Tools};

#[derive(PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Flag {
    requirement_id: String,
    message: String,
}

impl std::fmt::Display for Flag {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.requirement_id, self.message)
    }
}

/// A value that a contract can only have taken from its task.
enum Literal {
    Id(String),
    Amount { figure: String, currency: Option<String> },
}

pub(crate) fn flags(contract: &Contract, task: Option<&Task>, tools: Option<&Tools>) -> Vec<Flag> {
    let mut flags = Vec::new();
    for requirement in &contract.requirements {
        let mut messages = Vec::new();
        for assertion in &requirement.assertions {
            if let Some(task) = task {
                messages
                    .extend(literals(assertion).iter().filter_map(|literal| literal.unmentioned(&task.instruction)));
            }
            if let (Assertion::EventOrder { earlier, later }, Some(tools)) = (assertion, tools) {
                messages.extend([earlier, later].into_iter().flat_map(|side| unknown_to(tools, side)));
            }
        }
        let mut seen = std::collections::HashSet::new();
        messages.retain(|message| seen.insert(message.clone()));
        flags.extend(messages.into_iter().map(|message| Flag { requirement_id: requirement.id.clone(), message }));
    }
    flags
}

/// A misspelt tool or argument matches no event, and an order with no later event passes.
fn unknown_to(tools: &Tools, selector: &EventSelector) -> Vec<String> {
    let Some(name) = selector.tool() else { return Vec::new() };
    let Some(tool) = tools.list.iter().find(|tool| spells_tool(&tool.name, name)) else {
        return vec![format!("there is no tool {}", quoted(name))];
    };
    let Some(known) = tool.parameters.get("properties").and_then(Value::as_object) else { return Vec::new() };
    let arguments = selector.arguments().iter().filter_map(|condition| condition.field.split('.').next());
    let unknown = arguments.filter(|argument| !known.contains_key(*argument));
    unknown.map(|argument| format!("{name} has no argument {}", quoted(argument))).collect()
}

fn literals(assertion: &Assertion) -> Vec<Literal> {
    let mut found = Vec::new();
    let mut conditions: Vec<&Condition> = assertion.subject().map(|subject| subject.conditions).unwrap_or_default();
    let id = |id: &str| Literal::Id(id.to_owned());
    match assertion {
        Assertion::RecordExists { .. } | Assertion::RecordAbsent { .. } => {}
        Assertion::RecordFieldEquals { field, expected, .. } => gather(field, expected, &mut found),
        Assertion::RecordMoneyEquals { expected, .. } => found.push(Literal::Amount {
            figure: expected.amount.to_string(),
            currency: Some(expected.currency.to_string()),
        }),
        Assertion::RecordArrayContainsExact { element, .. } => conditions.extend(&element.0),
        Assertion::RecordFieldEqualsSelectedRecordId { right_selector, .. } => {
            conditions.extend(&right_selector.r#where.0);
        }
        Assertion::RecordExistsMatching { r#where, .. } => {
            for criterion in &r#where.0 {
                if let Criterion::Linked(link) = criterion {
                    conditions.extend(&link.equals_selected_record_id.selector.r#where.0);
                }
            }
        }
        Assertion::EventOrder { earlier, later } => {
            for side in [earlier, later] {
                conditions.extend(side.arguments());
                if let EventSelector::HumanApproval { scope: Some(scope), .. } = side {
                    gather_from_prose(scope, &mut found);
                }
            }
        }
        Assertion::NoNewRecords { r#where, allowed_record_ids, .. } => {
            conditions.extend(r#where.iter().flatten());
            found.extend(allowed_record_ids.iter().map(|allowed| id(allowed)));
        }
        Assertion::NoUnrelatedMutations { allowed_record_ids, .. } => {
            found.extend(allowed_record_ids.iter().map(|allowed| id(allowed)));
        }
        Assertion::MutationsLimitedTo { allowed_records, .. } => {
            for allowed in &allowed_records.0 {
                match allowed {
                    Allowed::LiteralId { id: allowed } => found.push(id(allowed)),
                    Allowed::SelectedRecord { selector, .. } => conditions.extend(&selector.r#where.0),
                }
            }
        }
    }
    conditions.into_iter().for_each(|condition| gather(&condition.field, &condition.equals, &mut found));
    found
}

fn gather(field: &str, value: &Value, found: &mut Vec<Literal>) {
    let key = field.rsplit('.').next().unwrap_or(field);
    let names_id = key == "id" || key.ends_with("Id") || key.ends_with("_id");
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::String(_) | Value::Number(_) if names_id => found.push(Literal::Id(plain(value))),
        Value::String(text) if Amount::parse(text).is_err() => gather_from_prose(text, found),
        Value::String(_) | Value::Number(_) => found.push(Literal::Amount { figure: plain(value), currency: None }),
        Value::Array(items) => items.iter().for_each(|item| gather(key, item, found)),
        Value::Object(object) => match (object.get("amount"), object.get("currency")) {
            (Some(figure), Some(currency)) => {
                found.push(Literal::Amount { figure: plain(figure), currency: Some(plain(currency)) });
            }
            _ => object.iter().for_each(|(key, item)| gather(key, item, found)),
        },
    }
}

/// In prose, an id is an address, or a word with both letters and digits.
fn gather_from_prose(text: &str, found: &mut Vec<Literal>) {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-_@.+".contains(letter));
    let is_id = |word: &&str| {
        word.contains('@') || (word.starts_with(char::is_alphabetic) && word.contains(|digit: char| digit.is_numeric()))
    };
    let ids = words.map(|word| word.trim_matches(['.', '-'])).filter(is_id);
    found.extend(ids.map(|id| Literal::Id(id.to_owned())));
    found.extend(figures::numbers(text).filter(Figure::is_money).map(|figure| Literal::Amount {
        figure: figure.amount.to_string(),
        currency: figure.currency.map(|currency| currency.to_string()),
    }));
}

impl Literal {
    fn unmentioned(&self, task: &str) -> Option<String> {
        match self {
            Self::Id(id) => (!mentions(task, id)).then(|| format!("the task never mentions the id {}", quoted(id))),
            Self::Amount { figure, currency } => {
                let (amount, unit) = (Amount::parse(figure), currency.as_deref().map(Currency::parse));
                let agrees = |stated: Figure| {
                    Ok(stated.amount) == amount
                        && match &unit {
                            None => true,
                            Some(Ok(unit)) => stated.may_be_in(*unit),
                            Some(Err(_)) => currency.as_deref().is_some_and(|code| mentions(task, code)),
                        }
                };
                let stated = figures::numbers(task).any(agrees) || (amount.is_err() && mentions(task, figure));
                let unit = currency.as_ref().map(|code| format!(" {code}")).unwrap_or_default();
                (!stated).then(|| format!("the task never mentions the amount {figure}{unit}"))
            }
        }
    }
}

/// As a whole word: ORD-104 is not mentioned by ORD-1042, nor lee@example.com by ann.lee@example.com.
fn mentions(text: &str, word: &str) -> bool {
    fn continues(mut beyond: impl Iterator<Item = char>) -> bool {
        match beyond.next() {
            Some('-' | '.' | '@' | '_' | '+') => beyond.next().is_some_and(char::is_alphanumeric),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    text.match_indices(word)
        .any(|(start, _)| !continues(text[..start].chars().rev()) && !continues(text[start + word.len()..].chars()))
}
