//! Infers the one type of every variable, argument and string.

use foldhash::HashMap;
use jiff::Timestamp;
use petgraph::unionfind::UnionFind;

use super::each;
use crate::model::Time;
use crate::model::text::quoted;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::Program;
use crate::own_rules::source::{Place, Sources};
use crate::own_rules::syntax::{Atom, Clause, Condition, Expr, Form, Function, Node, Operator};
use crate::own_rules::{Origin, Relation, Type, Value};

const ORDERED: &[Type] = &[Type::Number, Type::Time, Type::Duration];

/// What is known of the things that must share a type.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    /// It holds a string, whose place has yet to say what it is.
    String,
    Is(Type),
}

/// Each variable, column and expression is a term, and terms that must share a type are in one set.
struct Inference<'p> {
    sources: &'p Sources,
    sets: UnionFind<usize>,
    known: Vec<Known>,
    /// The first term of each relation's columns, and of the current clause's variables.
    columns: Vec<usize>,
    variables: usize,
    exprs: HashMap<Place, usize>,
    /// Each has its place, and the terms of its two sides and its result.
    operations: Vec<(Place, Operator, [usize; 3])>,
    /// Terms that may have only some types, with what to say otherwise.
    demands: Vec<(Place, usize, &'static [Type], &'static str)>,
}

pub(super) fn infer(program: &mut Program) -> Result<(), Vec<Problem>> {
    let Program { relations, clauses, sources, .. } = program;
    let mut inference = Inference::new(sources, relations);
    let mut firsts = Vec::new();
    each(clauses.iter(), |clause| {
        firsts.push(inference.known.len());
        inference.clause(clause)
    })?;
    inference.solve_operations().map_err(|problem| vec![problem])?;
    each(&inference.demands, |&(place, term, allowed, demand)| match inference.type_of(term) {
        found if allowed.contains(&found) => Ok(()),
        found => Err(Problem::new(place, format!("{demand}, but {} is {found}", inference.shown(place)))),
    })?;
    for (relation, first) in relations.iter_mut().zip(&inference.columns) {
        for (column, term) in relation.columns.iter_mut().zip(*first..).filter(|_| relation.origin == Origin::Helper) {
            column.of_type = inference.type_of(term);
        }
    }
    each(clauses.iter_mut().zip(firsts), |(clause, first)| {
        clause
            .variables
            .iter_mut()
            .zip(first..)
            .for_each(|(variable, term)| variable.of_type = inference.type_of(term));
        mark_money(clause, relations);
        inference.variables = first;
        inference.write(clause.conclusion.exprs_mut(), &mut clause.body)
    })
}

impl<'p> Inference<'p> {
    fn new(sources: &'p Sources, relations: &[Relation]) -> Self {
        let (sets, exprs) = (UnionFind::new_empty(), HashMap::default());
        let (known, columns, operations, demands) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut inference = Self { sources, sets, known, columns, variables: 0, exprs, operations, demands };
        for relation in relations {
            inference.columns.push(inference.known.len());
            for column in &relation.columns {
                inference.term(if relation.origin == Origin::Helper {
                    Known::Nothing
                } else {
                    Known::Is(column.of_type)
                });
            }
        }
        inference
    }

    fn term(&mut self, known: Known) -> usize {
        self.known.push(known);
        self.sets.new_set()
    }

    fn known(&self, term: usize) -> Known {
        self.known[self.sets.find(term)]
    }

    fn type_of(&self, term: usize) -> Type {
        if let Known::Is(found) = self.known(term) { found } else { Type::Text }
    }

    fn shown(&self, place: Place) -> String {
        format!("`{}`", self.sources.text(place).chars().take(60).collect::<String>())
    }

    /// Gives the expression at `place`, whose term is `found`, the type of `needed`.
    fn unify(&mut self, needed: usize, found: usize, place: Place) -> Result<(), Problem> {
        let takes_string = |of_type: Type| of_type.is_textual() || of_type == Type::Time;
        let both = match (self.known(needed), self.known(found)) {
            (one, other) if one == other => one,
            (Known::Nothing, known) | (known, Known::Nothing) => known,
            (Known::String, Known::Is(is)) | (Known::Is(is), Known::String) if takes_string(is) => Known::Is(is),
            _ => {
                let (needed, found) = (self.type_of(needed), self.type_of(found));
                let help = match (needed, found) {
                    (Type::Number | Type::Bool | Type::Duration, Type::Text) => "write such a constant with no quotes",
                    (Type::Duration, Type::Number) => "a duration has a unit, as in `30d`",
                    (Type::Id | Type::Order | Type::Text, Type::Number) => "write such a constant in double quotes",
                    _ => {
                        "two types cannot be joined or compared; a declared field needs the type of what it is tied to"
                    }
                };
                let cause = format!("{} is {found}, but {needed} is needed here", self.shown(place));
                return Err(Problem::new(place, cause).help(help));
            }
        };
        self.sets.union(needed, found);
        self.known[self.sets.find(needed)] = both;
        Ok(())
    }

    fn require(&mut self, needed: usize, expr: &Expr) -> Result<(), Problem> {
        let found = self.expr(expr)?;
        self.unify(needed, found, expr.place)
    }

    fn require_type(&mut self, needed: Type, expr: &Expr) -> Result<(), Problem> {
        let needed = self.term(Known::Is(needed));
        self.require(needed, expr)
    }

    fn clause(&mut self, clause: &Clause) -> Result<(), Problem> {
        self.variables = self.known.len();
        for _ in &clause.variables {
            self.term(Known::Nothing);
        }
        // Atoms go first, so that a clash is shown at the comparison which causes it.
        clause.atoms().chain(clause.helper()).try_for_each(|atom| self.atom(atom))?;
        let (assignments, tests): (Vec<_>, Vec<_>) = clause.conditions().into_iter().partition(|one| one.gives != 0);
        assignments.into_iter().chain(tests).try_for_each(|condition| self.condition(condition))
    }

    fn atom(&mut self, atom: &Atom) -> Result<(), Problem> {
        let first = self.columns[atom.relation.index];
        atom.fields.iter().try_for_each(|(field, term)| self.require(first + field.index, term))
    }

    fn condition(&mut self, condition: &Condition) -> Result<(), Problem> {
        match &condition.form {
            Form::Atom(_) | Form::Not(_) => Ok(()),
            Form::Assign { target, value } => self.expr(target).and_then(|target| self.require(target, value)),
            Form::Aggregate { target, function: Function::Min | Function::Max, over: Some(over), .. } => {
                let term = self.expr(over)?;
                self.demands.push((over.place, term, ORDERED, "`min` and `max` take numbers, times and durations"));
                self.require(term, target)
            }
            Form::Aggregate { target, function, over, .. } => {
                let summed = over.iter().filter(|_| *function == Function::Sum);
                summed.chain([target]).try_for_each(|expr| self.require_type(Type::Number, expr))
            }
            Form::Compare { left, comparison, right } => {
                let term = self.expr(left)?;
                if !comparison.is_equality() {
                    self.demands.push((left.place, term, ORDERED, "only numbers, times and durations have an order"));
                }
                self.require(term, right)
            }
            Form::In { value, list, .. } => {
                let term = self.expr(value)?;
                list.iter().try_for_each(|member| self.require(term, member))
            }
            Form::Like { value, .. } => {
                let term = self.expr(value)?;
                self.demands.push((value.place, term, &[Type::Text, Type::Id], "`like` takes text or an id"));
                Ok(())
            }
        }
    }

    fn expr(&mut self, expr: &Expr) -> Result<usize, Problem> {
        let term = match &expr.node {
            Node::Variable(name) => return Ok(self.variables + name.index),
            Node::Any => self.term(Known::Nothing),
            Node::Literal(Value::Text(_)) => self.term(Known::String),
            Node::Literal(Value::Number(_)) => self.term(Known::Is(Type::Number)),
            Node::Literal(Value::Bool(_)) => self.term(Known::Is(Type::Bool)),
            Node::Literal(Value::Duration(_)) => self.term(Known::Is(Type::Duration)),
            Node::Literal(Value::Time(_)) | Node::Now => self.term(Known::Is(Type::Time)),
            Node::Clock(_, time, _) => {
                self.require_type(Type::Time, time)?;
                self.term(Known::Is(Type::Number))
            }
            Node::Arithmetic(operator, sides) => {
                let terms = [self.expr(&sides[0])?, self.expr(&sides[1])?, self.term(Known::Nothing)];
                self.operations.push((expr.place, *operator, terms));
                terms[2]
            }
        };
        self.exprs.insert(expr.place, term);
        Ok(term)
    }

    /// Works out each operation once its sides are known, which may take another's result.
    fn solve_operations(&mut self) -> Result<(), Problem> {
        let mut left_before = usize::MAX;
        while self.operations.len() < left_before {
            left_before = self.operations.len();
            for (place, operator, terms) in std::mem::take(&mut self.operations) {
                if terms[..2].iter().any(|side| self.known(*side) == Known::Nothing) {
                    self.operations.push((place, operator, terms));
                    continue;
                }
                // The only string that arithmetic takes is a time.
                let [left, right] = [terms[0], terms[1]].map(|side| {
                    if self.known(side) == Known::String {
                        self.known[self.sets.find(side)] = Known::Is(Type::Time);
                    }
                    self.type_of(side)
                });
                let result = self.term(Known::Is(result_type(place, left, operator, right)?));
                self.unify(terms[2], result, place)?;
            }
        }
        match self.operations.first() {
            Some((place, ..)) => Err(Problem::new(*place, "nothing says what type these values have")),
            None => Ok(()),
        }
    }

    /// Writes each expression's type into the tree, and reads the strings that are times.
    fn write(&self, mut exprs: Vec<&mut Expr>, body: &mut [Condition]) -> Result<(), Problem> {
        let mut outcome = Ok(());
        let mut write_one = |expr: &mut Expr| {
            let term = expr.variable().map(|index| self.variables + index).or(self.exprs.get(&expr.place).copied());
            expr.of_type = if matches!(expr.node, Node::Now) {
                Type::Time
            } else {
                term.map_or(Type::Text, |term| self.type_of(term))
            };
            if let (Node::Literal(Value::Text(text)), Type::Time) = (&expr.node, expr.of_type) {
                match text.parse::<Timestamp>().ok().and_then(|stamp| Time::from_timestamp(stamp).ok()) {
                    Some(time) => expr.node = Node::Literal(Value::Time(time)),
                    None => {
                        let problem =
                            Problem::new(expr.place, format!("a time is needed here, and {} is none", quoted(text)));
                        outcome = Err(problem.help("write it like \"2026-03-02T10:05:00Z\""));
                    }
                }
            }
        };
        exprs.iter_mut().for_each(|expr| expr.each_part_mut(&mut write_one));
        outcome?;
        body.iter_mut().try_for_each(|condition| {
            let (exprs, over, inner) = condition.parts_mut();
            self.write(exprs.into_iter().chain(over).collect(), inner)
        })
    }
}

fn result_type(place: Place, left: Type, operator: Operator, right: Type) -> Result<Type, Problem> {
    let cause = match (left, operator, right) {
        (Type::Number, _, Type::Number) => return Ok(Type::Number),
        (Type::Time, Operator::Minus, Type::Time) => return Ok(Type::Duration),
        (Type::Time | Type::Duration, Operator::Plus | Operator::Minus, Type::Duration) => return Ok(left),
        (Type::Duration, Operator::Plus, Type::Time) => return Ok(Type::Time),
        (_, Operator::Plus, _) => format!("cannot add {right} to {left}"),
        (_, Operator::Minus, _) => format!("cannot take {right} from {left}"),
        (_, Operator::Times, _) => format!("cannot multiply {left} by {right}"),
    };
    Err(Problem::new(place, cause).help("arithmetic takes two numbers, or a time and a duration such as `30d`"))
}

/// Notes which variables hold money or a currency, for sentences and warnings.
fn mark_money(clause: &mut Clause, relations: &[Relation]) {
    let (mut money, mut currencies) = (0, 0);
    for atom in clause.atoms() {
        for (field, term) in &atom.fields {
            let column = &relations[atom.relation.index].columns[field.index];
            money |= if column.is_money() { term.variables() } else { 0 };
            currencies |= if column.is_currency() { term.variables() } else { 0 };
        }
    }
    let flows: Vec<_> = (clause.conditions().into_iter())
        .filter_map(|condition| match &condition.form {
            Form::Assign { value, .. } => Some((value.variables(), condition.gives)),
            Form::Aggregate { function: Function::Count, .. } => None,
            Form::Aggregate { over, .. } => Some((over.as_ref()?.variables(), condition.gives)),
            _ => None,
        })
        .collect();
    while let Some((_, to)) = flows.iter().find(|(from, to)| from & money != 0 && to & money == 0) {
        money |= to;
    }
    for (index, variable) in clause.variables.iter_mut().enumerate() {
        (variable.is_money, variable.is_currency) = (money >> index & 1 == 1, currencies >> index & 1 == 1);
    }
}
