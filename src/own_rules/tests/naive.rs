//! The language as plainly as it can be run: whole helpers, bottom up, over lists of written rows.
//!
//! It takes the checked tree, and shares nothing with the planner, the tables or their numbers.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;

use super::{Entry, HOUR, Request, pairs};
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Comparison, Condition, Expr, Form, Function, Node, Operator};
use crate::own_rules::{Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Plain {
    Text(String),
    Number(Decimal),
}

type Fields = BTreeMap<String, Plain>;
type Values = BTreeMap<usize, Plain>;

struct Naive<'n> {
    joins: Vec<(&'n str, &'n str)>,
    now: Decimal,
    rows: BTreeMap<String, Vec<Fields>>,
}

/// The clauses of heads whose bodies hold.
pub(super) fn held_clauses(program: &Program, history: &[Entry], request: &Request) -> BTreeSet<usize> {
    let joins = history
        .iter()
        .filter_map(|entry| if let Entry::Join(one, other) = entry { Some((&**one, &**other)) } else { None });
    let mut naive = Naive { joins: joins.collect(), now: (request.hour * HOUR).into(), rows: BTreeMap::new() };
    let mut refunds = BTreeMap::new();
    for entry in history {
        match entry {
            Entry::Event(kind, hour, fields) => naive.add(program, kind, *hour, fields),
            Entry::Refund(attempt, hour, fields) if Some(*attempt) != request.left_out => {
                refunds.insert(attempt, (hour, fields));
            }
            _ => {}
        }
    }
    refunds.into_values().for_each(|(hour, fields)| naive.add(program, "refund", *hour, fields));
    naive.add(program, "payout", request.hour, &request.terms);
    for (reviewer, role) in &request.approvals {
        naive.add(program, "approval", request.hour, &format!("reviewer={reviewer} role={role}"));
    }
    // The generator's helpers negate and aggregate only those with smaller names.
    let helpers: BTreeSet<_> =
        program.clauses.iter().filter_map(|clause| Some(&clause.helper()?.relation.text)).collect();
    for stratum in helpers {
        while naive.derive(program, stratum) {}
    }
    let heads = program.clauses.iter().enumerate().filter(|(_, clause)| clause.helper().is_none());
    heads
        .filter(|(_, clause)| !naive.matches(&clause.body, &Values::new()).is_empty())
        .map(|(number, _)| number)
        .collect()
}

fn number(value: &Plain) -> Decimal {
    let Plain::Number(number) = value else { panic!("{value:?} is no number") };
    *number
}

fn is_like(text: &[u8], pattern: &[u8]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [b'*', rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        [letter, rest @ ..] => text.first() == Some(letter) && is_like(&text[1..], rest),
    }
}

impl Naive<'_> {
    fn read(&self, of_type: Type, text: &str) -> Option<Plain> {
        let mut order = BTreeSet::from([text]);
        while let Some((one, other)) =
            self.joins.iter().find(|(one, other)| order.contains(one) != order.contains(other))
        {
            order.extend([*one, *other]);
        }
        Some(match of_type {
            Type::Order => Plain::Text(order.first()?.to_string()),
            Type::Id => Plain::Text(text.to_owned()),
            Type::Text | Type::Bool => Plain::Text(text.to_lowercase()),
            _ => Plain::Number(text.parse().ok()?),
        })
    }

    fn add(&mut self, program: &Program, name: &str, hour: i64, fields: &str) {
        let relation = program.relations.iter().find(|relation| relation.name == name).unwrap();
        let read = |(field, text): (&str, &str)| {
            let column = relation.columns.iter().find(|column| column.name == field)?;
            Some((field.to_owned(), self.read(column.of_type, text)?))
        };
        let mut row: Fields = pairs(fields).filter_map(read).collect();
        row.insert("at".into(), Plain::Number((hour * HOUR).into()));
        let rows = self.rows.entry(name.to_owned()).or_default();
        if let Some(keys) = &relation.latest_by {
            let key = |row: &Fields| {
                keys.iter().map(|key| row.get(&relation.columns[*key].name).cloned()).collect::<Option<Vec<_>>>()
            };
            if key(&row).is_none() || rows.iter().any(|other| key(other) == key(&row) && other["at"] > row["at"]) {
                return;
            }
            rows.retain(|other| key(other) != key(&row));
        }
        rows.push(row);
    }

    /// Runs the clauses of the helpers up to `last` once, and says whether that gave anything new.
    fn derive(&mut self, program: &Program, last: &str) -> bool {
        let mut has_grown = false;
        for clause in &program.clauses {
            let Some(head) = clause.helper().filter(|head| head.relation.text[..2] == last[..2]) else { continue };
            for values in self.matches(&clause.body, &Values::new()) {
                let tuple = head
                    .fields
                    .iter()
                    .map(|(field, term)| (field.index.to_string(), self.value(term, &values)))
                    .collect();
                let rows = self.rows.entry(head.relation.text.to_string()).or_default();
                if !rows.contains(&tuple) {
                    rows.push(tuple);
                    has_grown = true;
                }
            }
        }
        has_grown
    }

    /// Atoms go first. The generator writes the other conditions in an order in which they can run.
    fn matches(&self, body: &[Condition], outer: &Values) -> Vec<Values> {
        let mut all = vec![outer.clone()];
        for atom in body.iter().filter_map(Condition::atom) {
            let rows = || self.rows.get(atom.relation.text.as_str()).into_iter().flatten();
            all = all.iter().flat_map(|values| rows().filter_map(|row| self.unify(atom, row, values))).collect();
        }
        all.retain_mut(|values| body.iter().all(|condition| self.holds(&condition.form, values)));
        all
    }

    fn unify(&self, atom: &Atom, row: &Fields, values: &Values) -> Option<Values> {
        if atom.within.is_some_and(|window| number(&row["at"]) < self.now - Decimal::from(window.0)) {
            return None;
        }
        let mut values = values.clone();
        for (field, term) in &atom.fields {
            let found = row.get(&if atom.is_helper() { field.index.to_string() } else { field.text.to_string() })?;
            match &term.node {
                Node::Any => {}
                Node::Variable(name) if !values.contains_key(&name.index) => {
                    drop(values.insert(name.index, found.clone()))
                }
                _ if self.value(term, &values) == *found => {}
                _ => return None,
            }
        }
        Some(values)
    }

    fn holds(&self, form: &Form, values: &mut Values) -> bool {
        let (target, result) = match form {
            Form::Atom(_) => return true,
            Form::Not(body) => return self.matches(body, values).is_empty(),
            Form::In { value, negated, list } => {
                return list.iter().any(|member| self.value(member, values) == self.value(value, values)) != *negated;
            }
            Form::Like { value, negated, pattern } => {
                let Plain::Text(text) = self.value(value, values) else { panic!("`like` takes text") };
                return is_like(text.to_lowercase().as_bytes(), pattern.as_bytes()) != *negated;
            }
            Form::Compare { left, comparison, right } => {
                let (left, right) = (self.value(left, values), self.value(right, values));
                return match comparison {
                    Comparison::Equal => left == right,
                    Comparison::Unequal => left != right,
                    Comparison::Less => left < right,
                    Comparison::AtMost => left <= right,
                    Comparison::Greater => left > right,
                    Comparison::AtLeast => left >= right,
                };
            }
            Form::Assign { target, value } => (target, Some(self.value(value, values))),
            Form::Aggregate { target, function, over, body } => {
                let matches = self.matches(body, values);
                let each = matches.iter().filter_map(|found| Some(self.value(over.as_ref()?, found)));
                let result = match function {
                    Function::Count if over.is_none() => Some(Plain::Number(matches.len().into())),
                    Function::Count => Some(Plain::Number(each.collect::<BTreeSet<_>>().len().into())),
                    Function::Sum => Some(Plain::Number(each.map(|value| number(&value)).sum())),
                    Function::Min => each.min(),
                    Function::Max => each.max(),
                };
                (target, result)
            }
        };
        result.map(|result| values.insert(target.variable().unwrap(), result)).is_some()
    }

    fn value(&self, expr: &Expr, values: &Values) -> Plain {
        match &expr.node {
            Node::Variable(name) => values[&name.index].clone(),
            Node::Literal(Value::Duration(span)) => Plain::Number(span.0.into()),
            Node::Literal(value) => self.read(expr.of_type, &value.to_string()).unwrap(),
            Node::Now => Plain::Number(self.now),
            Node::Arithmetic(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| number(&self.value(side, values)));
                Plain::Number(match operator {
                    Operator::Plus => left + right,
                    Operator::Minus => left - right,
                    Operator::Times => left * right,
                })
            }
            Node::Any | Node::Clock(..) => panic!("the generator writes no such expression"),
        }
    }
}
