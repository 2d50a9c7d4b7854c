//! Tests of the whole language, and a small history to run rules on.

mod agreement;
mod behaviour;
mod generator;
mod messages;
mod naive;

use std::sync::Arc;

use super::program::{PAYOUT, REFUND};
use super::*;
use crate::model::{Currency, Field, Time};

const HOUR: i64 = 3_600_000_000_000;

fn load(text: &str) -> Result<OwnRules, RuleErrors> {
    OwnRules::load(vec![RuleFile { name: "shop.dl".into(), text: text.into() }], &["disputed"])
}

/// Rows are written like `customer=C-1 amount=5`.
fn pairs(fields: &str) -> impl Iterator<Item = (&str, &str)> {
    fields.split(' ').filter_map(|pair| pair.split_once('='))
}

struct Written<'w>(&'w Relation, &'w str);

impl Row for Written<'_> {
    fn get(&self, slot: Slot) -> Option<Input<'_>> {
        let column = self.0.columns.iter().find(|column| column.slot == slot)?;
        let (_, text) = pairs(self.1).find(|(name, _)| *name == column.name)?;
        Some(if slot == Slot::Field(Field::Currency) {
            Input::Currency(Currency::parse(text).ok()?)
        } else {
            Input::Text(text)
        })
    }
}

/// Times are in hours.
#[derive(Clone, Debug)]
enum Entry {
    Event(&'static str, i64, String),
    Refund(u32, i64, String),
    Join(String, String),
}

#[derive(Clone, Debug, Default)]
struct Request {
    hour: i64,
    terms: String,
    /// Each reviewer and role.
    approvals: Vec<(&'static str, &'static str)>,
    left_out: Option<u32>,
}

fn fill<'e>(rules: &Arc<OwnRules>, history: impl IntoIterator<Item = (u32, &'e Entry)>) -> Tables {
    let (mut tables, relations) = (Tables::new(rules.clone()), rules.relations());
    for (place, entry) in history {
        match entry {
            Entry::Event(kind, hour, fields) => {
                let relation = relations.iter().position(|relation| relation.name == *kind).unwrap();
                tables.observe(relation, place, Time(hour * HOUR), &Written(&relations[relation], fields));
            }
            Entry::Refund(attempt, hour, fields) => {
                tables.set_refund(*attempt, Time(hour * HOUR), &Written(&relations[REFUND], fields))
            }
            Entry::Join(order, payment) => tables.join_orders(order, payment, place),
        }
    }
    tables
}

impl Request {
    fn ask<T>(&self, tables: &Tables, scope: Scope, ask: impl FnOnce(&Payout, &SwitchedOff) -> T) -> T {
        let (now, terms) = (Time(self.hour * HOUR), Written(&tables.rules().relations()[PAYOUT], &self.terms));
        let approval = |&(reviewer, role)| Approval { reviewer, role, at: now, observation: u32::MAX };
        let approvals: Vec<_> = self.approvals.iter().map(approval).collect();
        ask(
            &Payout { now, terms: &terms, approvals: &approvals, left_out: self.left_out, scope },
            &SwitchedOff::default(),
        )
    }

    fn judge(&self, tables: &Tables) -> Judgement {
        self.ask(tables, Scope::Claimed, |payout, off| tables.judge(payout, off))
    }
}
