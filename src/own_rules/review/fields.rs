//! Which fields the rules read, which of them meet, and the constants that they are compared with.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use crate::model::{Span, Time};
use crate::own_rules::syntax::{Clause, Expr, Form, Function, Node, Operator};
use crate::own_rules::{Number, Origin, OwnRules, Type, Value};

/// A field that some rule reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FieldUse {
    /// Its places in [`OwnRules::relations`] and in that relation's `columns`.
    pub(crate) relation: usize,
    pub(crate) column: usize,
    /// Fields that are joined, compared or added, however indirectly, share this number.
    pub(crate) group: usize,
    /// Whether its group has another field, or it is joined with itself or is a key of `latest by`.
    pub(crate) is_join_key: bool,
    /// What anything in its group is compared with: values, and patterns of `like`.
    pub(crate) constants: Vec<Value>,
    pub(crate) patterns: Vec<String>,
}

/// The constants that belong to no field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Constants {
    /// What counts are compared with.
    pub(crate) counts: BTreeSet<Number>,
    /// Every window and other duration.
    pub(crate) durations: BTreeSet<Span>,
    /// Every time that is written out.
    pub(crate) instants: BTreeSet<Time>,
    /// The numbers that something is multiplied by.
    pub(crate) factors: BTreeSet<Number>,
    /// Whether `hour` or `weekday` is used.
    pub(crate) reads_calendar: bool,
}

/// Columns and variables are terms. Those that meet are in one group.
struct Groups {
    sets: UnionFind<usize>,
    first_columns: Vec<usize>,
    constants: Vec<(usize, Value)>,
    patterns: Vec<(usize, String)>,
    counts: Vec<usize>,
    /// The term of each field in each atom that has a variable for it.
    mentions: Vec<usize>,
}

impl OwnRules {
    pub(crate) fn fields_read(&self) -> Vec<FieldUse> {
        let groups = self.groups();
        let (constants, patterns) = (groups.by_group(&groups.constants), groups.by_group(&groups.patterns));
        let mut mentions = BTreeMap::<usize, usize>::new();
        groups.mentions.iter().for_each(|term| *mentions.entry(groups.sets.find(*term)).or_default() += 1);
        let fields =
            self.plan.tables.iter().flat_map(|table| table.columns.iter().map(|kept| (table.relation, kept.column)));
        let field_use = |(relation, column): (usize, usize)| {
            let group = groups.sets.find(groups.first_columns[relation] + column);
            let is_key = self.relations()[relation].latest_by.iter().flatten().any(|key| *key == column);
            FieldUse {
                relation,
                column,
                group,
                is_join_key: is_key || mentions.get(&group).is_some_and(|count| *count > 1),
                constants: constants.get(&group).into_iter().flatten().map(|value| (*value).clone()).collect(),
                patterns: patterns.get(&group).into_iter().flatten().map(|pattern| (*pattern).clone()).collect(),
            }
        };
        fields.map(field_use).collect()
    }

    pub(crate) fn constants(&self) -> Constants {
        let (groups, mut found) = (self.groups(), Constants::default());
        let constants = groups.by_group(&groups.constants);
        for value in groups.counts.iter().filter_map(|count| constants.get(&groups.sets.find(*count))).flatten() {
            if let Value::Number(number) = value {
                found.counts.insert(*number);
            }
        }
        for condition in self.program.clauses.iter().flat_map(Clause::conditions) {
            found.durations.extend(condition.atom().and_then(|atom| atom.within));
            for part in condition.exprs().into_iter().flat_map(Expr::parts) {
                found.reads_calendar |= matches!(part.node, Node::Clock(..));
                match part.literal() {
                    Some(Value::Duration(span)) => _ = found.durations.insert(*span),
                    Some(Value::Time(time)) => _ = found.instants.insert(*time),
                    _ => {}
                }
                if let Node::Arithmetic(Operator::Times, sides) = &part.node {
                    for side in sides.iter() {
                        if let Some(Value::Number(factor)) = side.literal() {
                            found.factors.insert(*factor);
                        }
                    }
                }
            }
        }
        found
    }

    fn groups(&self) -> Groups {
        let (constants, patterns, counts, mentions) = Default::default();
        let mut groups =
            Groups { sets: UnionFind::new_empty(), first_columns: Vec::new(), constants, patterns, counts, mentions };
        groups.first_columns =
            self.relations().iter().map(|relation| groups.add_terms(relation.columns.len())).collect();
        for clause in &self.program.clauses {
            let variables = groups.add_terms(clause.variables.len());
            for atom in clause.atoms().chain(clause.helper()) {
                for (field, term) in &atom.fields {
                    let column = groups.first_columns[atom.relation.index] + field.index;
                    groups.meet(column, variables, [term]);
                    if term.variable().is_some() && self.program.relation(atom).origin != Origin::Helper {
                        groups.mentions.push(column);
                    }
                }
            }
            for condition in clause.conditions().into_iter().filter(|condition| condition.atom().is_none()) {
                let term = groups.add_terms(1);
                groups.meet(term, variables, condition.exprs());
                match &condition.form {
                    Form::Aggregate { function: Function::Count, .. } => groups.counts.push(term),
                    Form::Aggregate { over, .. } => groups.meet(term, variables, over),
                    Form::Like { pattern, .. } => groups.patterns.push((term, pattern.clone())),
                    _ => {}
                }
            }
        }
        groups
    }
}

impl Groups {
    /// Gives the first of them.
    fn add_terms(&mut self, count: usize) -> usize {
        let first = self.sets.len();
        for _ in 0..count {
            self.sets.new_set();
        }
        first
    }

    /// Puts the variables and constants of the expressions into the group of `term`.
    fn meet<'e>(&mut self, term: usize, variables: usize, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            match &expr.node {
                Node::Variable(name) => _ = self.sets.union(term, variables + name.index),
                Node::Literal(value) if expr.of_type != Type::Duration => self.constants.push((term, value.clone())),
                // A factor is no threshold.
                Node::Arithmetic(Operator::Times, sides) => {
                    self.meet(term, variables, sides.iter().filter(|side| side.literal().is_none()).collect::<Vec<_>>())
                }
                Node::Arithmetic(_, sides) => self.meet(term, variables, &**sides),
                _ => {}
            }
        }
    }

    fn by_group<'g, T: Ord>(&self, items: &'g [(usize, T)]) -> BTreeMap<usize, BTreeSet<&'g T>> {
        let mut grouped = BTreeMap::<_, BTreeSet<_>>::new();
        for (term, item) in items {
            grouped.entry(self.sets.find(*term)).or_default().insert(item);
        }
        grouped
    }
}
