//! Fills the ontology's sentences with the names and figures of a row.

use super::Engine;
use crate::model::{Amount, Currency, Time};
use crate::ontology::sorts::{Attempt, NONE, Sort, Subject, Value};
use crate::ontology::{Column, Relation, Row};

impl Engine {
    /// What a row says, in the words of its relation.
    pub(crate) fn sentence(&self, row: &Row) -> String {
        self.sentence_with_gaps(row.relation.get(), &row.values.map(Some))
    }

    /// As [`Engine::sentence`], where a column with no value stands for any.
    pub(crate) fn sentence_with_gaps(&self, relation: &Relation, values: &[Option<i64>]) -> String {
        let mut parts = relation.sentence.split('{');
        let mut sentence = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (gap, rest) = part.split_once('}').unwrap_or((part, ""));
            let name = gap.split([':', '-']).next().unwrap_or_default();
            sentence += &self.fill(gap, relation, values).unwrap_or_else(|| format!("(any {name})"));
            sentence += rest;
        }
        sentence
    }

    fn fill(&self, gap: &str, relation: &Relation, values: &[Option<i64>]) -> Option<String> {
        let column = |name: &str| {
            let place = relation.columns.iter().position(|column| *column == name)?;
            Some((relation.sorts[place], values[place]?))
        };
        let (figure, currency) = gap.split_once(':').map_or((gap, None), |(figure, unit)| (figure, column(unit)));
        let (sort, value) = match figure.split_once('-') {
            Some((larger, smaller)) => match (column(larger)?, column(smaller)?.1) {
                ((Sort::Time, later), earlier) => return Some(Time(later).since(Time(earlier)).to_string()),
                ((sort, larger), smaller) => (sort, larger.saturating_sub(smaller)),
            },
            None => column(figure)?,
        };
        Some(match currency {
            Some((_, currency)) => Amount(value).of(Currency::from_raw(currency)).to_string(),
            None => self.show(sort, value),
        })
    }

    /// One column's value, as people read it.
    pub(crate) fn show(&self, sort: Sort, raw: i64) -> String {
        let (names, index) = (&self.names, raw as u32);
        let text = match sort {
            Sort::Customer | Sort::Method if index == NONE => "none",
            Sort::Attempt if index == NONE => "a fresh attempt",
            // An outside refund is judged before its version has a label.
            Sort::Label if index == NONE => "1",
            Sort::Obs if index == self.next_observation().0 => "this observation",
            Sort::Obs => names.observations.text(index),
            Sort::Ticket => names.tickets.text(index),
            Sort::Order => names.orders.text(index),
            Sort::Customer => names.customers.text(index),
            Sort::Person => names.people.text(index),
            Sort::Receipt => names.receipts.text(index),
            Sort::Role | Sort::Label | Sort::Method => names.words.text(index),
            Sort::Budget => &self.policy.budgets[index as usize].cap.name,
            Sort::Literal(words) => words[index as usize],
            Sort::Time => return Time(raw).spoken(),
            Sort::Money => return Amount(raw).to_string(),
            Sort::Count | Sort::Run(_) => return raw.to_string(),
            Sort::Currency => return Currency::from_raw(raw).to_string(),
            Sort::Tier => {
                let tier = &self.policy.tiers[index as usize];
                return format!("the tier over {}", tier.over.of(tier.currency));
            }
            Sort::Attempt => {
                let file = self.attempt(Attempt(index));
                return format!("attempt {} of {}", names.words.text(file.name), names.tickets.text(file.ticket.0));
            }
            Sort::Subject => {
                return match Subject::from_raw(raw) {
                    Subject::Order(order) => format!("order {}", self.name(order)),
                    Subject::Ticket(ticket) => format!("ticket {}", self.name(ticket)),
                    Subject::Customer(customer) => format!("customer {}", self.name(customer)),
                };
            }
            Sort::Value => {
                return match Value::from_raw(raw) {
                    Value::Amount(amount) => self.name(amount),
                    Value::Currency(currency) => self.name(currency),
                    Value::Customer(customer) => self.name(customer),
                    Value::Order(order) => self.name(order),
                    Value::Method(method) => self.name(method),
                };
            }
        };
        text.to_owned()
    }

    /// A typed value, as people read it.
    pub(crate) fn name<C: Column>(&self, value: C) -> String {
        self.show(C::SORT, value.raw())
    }
}
