//! Which way each kind of observation can push each head, from the signs along the rules' dependencies.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Field;
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Clause, Comparison, Condition, Expr, Form, Function, Node, Operator};
use crate::own_rules::{HeadKind, Number, Origin, OwnRules, Slot, Type, Value};

/// The kinds that bring an attempt into `refund`, and those that also move it on.
pub(crate) const AUTHORIZING: [&str; 3] = ["payout.requested", "payout.dispatched", "payout.shadowed"];
pub(crate) const OUTCOMES: [&str; 5] =
    ["payout.succeeded", "payout.failed", "payout.timed_out", "payout.reconciled", "refund.observed"];
/// The kinds that make an approval count, and those that can stop it counting, within one version.
const APPROVING: [&str; 1] = ["approval.granted"];
const UNBINDING: [&str; 3] = ["approval.revoked", "ticket.reopened", "refund.proposed"];
pub(crate) const STATING_TERMS: [&str; 2] = ["refund.requested", "approval.reduced"];
pub(crate) const STATING_TOTAL: [&str; 2] = ["order.paid", "capture.observed"];
pub(crate) const JOINING_ORDERS: [&str; 2] = ["order.paid", "order.linked"];

/// What one more observation of a kind can do to a head. Where the rules leave it open, it can do both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Influence {
    pub(crate) kind: String,
    pub(crate) head: &'static str,
    pub(crate) can_raise: bool,
    pub(crate) can_lift: bool,
    /// Whether it lifts the head through a condition that names the kind.
    pub(crate) lifts_by_name: bool,
}

/// Whether more of something can make a body hold, and whether it can make it fail.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sign {
    pub(crate) raises: bool,
    pub(crate) lifts: bool,
}

impl Sign {
    pub(crate) const UP: Self = Self { raises: true, lifts: false };
    pub(crate) const DOWN: Self = Self { raises: false, lifts: true };
    pub(crate) const BOTH: Self = Self { raises: true, lifts: true };

    pub(crate) fn or(self, other: Self) -> Self {
        Self { raises: self.raises || other.raises, lifts: self.lifts || other.lifts }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let raises = (self.raises && other.raises) || (self.lifts && other.lifts);
        Self { raises, lifts: (self.raises && other.lifts) || (self.lifts && other.raises) }
    }
}

impl OwnRules {
    /// Sorted by kind, then head. What rules read of `payout`, `refund` and `approval` goes to the kinds behind those.
    pub(crate) fn influences(&self) -> Vec<Influence> {
        let (program, mut signs) = (&self.program, BTreeMap::<(&str, &'static str), Sign>::new());
        let mut lifted_by_name = BTreeSet::new();
        for head in self.heads() {
            let mut add = |kinds: &[&'static str], sign: Sign| {
                for kind in kinds {
                    let known = signs.entry((kind, head.name)).or_default();
                    *known = known.or(sign);
                }
            };
            // Rules run only on a version, and another one has other terms and other approvals.
            add(&STATING_TERMS, Sign::BOTH);
            if matches!(head.kind, HeadKind::Require { .. }) {
                add(&APPROVING, Sign::DOWN);
                add(&UNBINDING, Sign::UP);
            }
            let reached: Vec<_> =
                head.clauses.iter().flat_map(|clause| signed_conditions(program, &program.clauses[*clause])).collect();
            for (condition, sign) in &reached {
                add_indirect(program, condition, *sign, &mut add);
            }
            for (atom, sign) in reached.iter().filter_map(|(condition, sign)| Some((condition.atom()?, *sign))) {
                let relation = program.relation(atom);
                if matches!(relation.origin, Origin::BuiltIn(_) | Origin::Declared) {
                    let known = signs.entry((&relation.name, head.name)).or_default();
                    let sign = if relation.latest_by.is_some() { Sign::BOTH } else { sign };
                    *known = known.or(sign);
                    lifted_by_name.extend(sign.lifts.then_some((&*relation.name, head.name)));
                }
            }
        }
        let influence = |((kind, head), sign): ((&str, _), Sign)| Influence {
            kind: kind.to_owned(),
            head,
            can_raise: sign.raises,
            can_lift: sign.lifts,
            lifts_by_name: lifted_by_name.contains(&(kind, head)),
        };
        signs.into_iter().filter(|(_, sign)| *sign != Sign::default()).map(influence).collect()
    }
}

/// The built-in kinds that bear on a condition which does not name them.
fn add_indirect(program: &Program, condition: &Condition, sign: Sign, add: &mut impl FnMut(&[&'static str], Sign)) {
    let has_order = condition.exprs().iter().any(|expr| expr.of_type == Type::Order && !matches!(expr.node, Node::Any));
    let Some(atom) = condition.atom() else {
        if has_order {
            add(&JOINING_ORDERS, Sign::BOTH);
        }
        return;
    };
    let relation = program.relation(atom);
    let names = |slots: &[Slot]| atom.fields.iter().any(|(field, _)| slots.contains(&program.column(atom, field).slot));
    let is_payouts_own =
        relation.origin == Origin::Payout && condition.exprs().iter().all(|term| term.literal().is_none());
    if relation.latest_by.iter().flatten().any(|key| relation.columns[*key].of_type == Type::Order) {
        add(&JOINING_ORDERS, Sign::BOTH);
    } else if has_order && !is_payouts_own {
        add(&JOINING_ORDERS, sign);
    }
    match relation.origin {
        Origin::Payout if names(&[Slot::Total]) => add(&[STATING_TOTAL, JOINING_ORDERS].concat(), Sign::BOTH),
        Origin::Refund => {
            add(&AUTHORIZING, sign);
            add(
                &OUTCOMES,
                if names(&[Slot::State, Slot::Live, Slot::Field(Field::Amount)]) { Sign::BOTH } else { sign },
            );
        }
        Origin::Approval => {
            add(&APPROVING, sign);
            add(&UNBINDING, sign.times(Sign::DOWN));
        }
        _ => {}
    }
}

/// Every condition that a clause depends on, through helpers too, with what more matches of it do to the clause.
pub(super) fn signed_conditions<'p>(program: &'p Program, clause: &'p Clause) -> Vec<(&'p Condition, Sign)> {
    let (mut reached, mut called) = (Vec::new(), BTreeSet::new());
    let mut bodies = vec![(clause, &clause.body[..], Sign::UP)];
    while let Some((clause, body, sign)) = bodies.pop() {
        for condition in body {
            reached.push((condition, sign));
            match &condition.form {
                Form::Atom(atom) if called.insert((atom.relation.index, sign)) => {
                    let clauses = program.relation(atom).clauses.iter().map(|clause| &program.clauses[*clause]);
                    bodies.extend(clauses.map(|clause| (clause, &clause.body[..], sign)));
                }
                Form::Not(inner) => bodies.push((clause, inner, sign.times(Sign::DOWN))),
                Form::Aggregate { target, function, over, body: inner } => {
                    let effect = target.variable().map_or(Sign::BOTH, |result| effect_of_growth(clause, body, result));
                    let effect = match function {
                        Function::Count => effect,
                        Function::Sum if is_never_negative(program, inner, over.as_ref()) => effect,
                        Function::Sum => Sign::BOTH,
                        // These also fail while nothing matches.
                        Function::Max => effect.or(Sign::UP),
                        Function::Min => effect.times(Sign::DOWN).or(Sign::UP),
                    };
                    bodies.push((clause, inner, sign.times(effect)));
                }
                _ => {}
            }
        }
    }
    reached
}

fn is_never_negative(program: &Program, body: &[Condition], summed: Option<&Expr>) -> bool {
    let is_summed = |term: &Expr| term.variable() == summed.and_then(Expr::variable);
    let gives =
        |atom: &Atom| atom.fields.iter().any(|(field, term)| is_summed(term) && program.column(atom, field).is_money());
    body.iter().filter_map(Condition::atom).any(gives)
}

/// What a greater value of a variable does to the body that gives it its value.
fn effect_of_growth(clause: &Clause, body: &[Condition], variable: usize) -> Sign {
    // How each variable moves when this one grows.
    let mut moves = vec![Sign::default(); clause.variables.len()];
    moves[variable] = Sign::UP;
    for _ in body {
        for condition in body {
            if let Form::Assign { target: Expr { node: Node::Variable(target), .. }, value } = &condition.form {
                moves[target.index] = movement(value, &moves);
            }
        }
    }
    let moved =
        (0..moves.len()).filter(|index| moves[*index] != Sign::default()).fold(0, |set, index| set | 1 << index);
    // Where the value leaves the body, as a helper's argument or to be aggregated again, its effect is not followed.
    let aggregated = clause.conditions().into_iter().filter_map(|outer| match &outer.form {
        Form::Aggregate { over, .. } => over.as_ref(),
        _ => None,
    });
    let arguments = clause.helper().into_iter().flat_map(|atom| &atom.fields).map(|(_, term)| term);
    if aggregated.chain(arguments).any(|term| term.variables() & moved != 0) {
        return Sign::BOTH;
    }
    let effects = body.iter().filter(|condition| condition.needs & moved != 0).map(|condition| match &condition.form {
        Form::Assign { .. } => Sign::default(),
        Form::Compare { left, comparison, right } => {
            movement(left, &moves).or(movement(right, &moves).times(Sign::DOWN)).times(match comparison {
                Comparison::Greater | Comparison::AtLeast => Sign::UP,
                Comparison::Less | Comparison::AtMost => Sign::DOWN,
                Comparison::Equal | Comparison::Unequal => Sign::BOTH,
            })
        }
        _ => Sign::BOTH,
    });
    effects.fold(Sign::default(), Sign::or)
}

fn movement(expr: &Expr, moves: &[Sign]) -> Sign {
    let factor = |expr: &Expr| match expr.literal() {
        Some(Value::Number(number)) if *number >= Number::ZERO => Sign::UP,
        Some(_) => Sign::DOWN,
        None => Sign::BOTH,
    };
    match &expr.node {
        Node::Variable(name) => moves[name.index],
        Node::Clock(_, time, _) => movement(time, moves).times(Sign::BOTH),
        Node::Arithmetic(operator, sides) => {
            let [left, right] = sides.each_ref().map(|side| movement(side, moves));
            match operator {
                Operator::Plus => left.or(right),
                Operator::Minus => left.or(right.times(Sign::DOWN)),
                Operator::Times => left.times(factor(&sides[1])).or(right.times(factor(&sides[0]))),
            }
        }
        _ => Sign::default(),
    }
}
