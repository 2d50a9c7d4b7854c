//! Chooses which condition to run next, from the payout outwards.

use crate::model::Field;
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Condition, Expr, Form, Node, Variables};
use crate::own_rules::{Origin, Slot, Type};

/// The earlier runs first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Payout,
    Test,
    /// An atom that has one row at most, or gives no new value.
    Lookup,
    Negation,
    Aggregate,
    Approvals,
    ById,
    HelperWithArguments,
    AnchoredHelper,
    ByOtherKey,
    ByWindowOrConstant,
    WholeHelper,
    WholeTable,
    /// It can overflow, so it waits until the atoms have matched.
    Arithmetic,
}

/// The place in `waiting` of the best condition that can run. A checked body always has one.
pub(super) fn next(program: &Program, waiting: &[&Condition], bound: Variables) -> Option<usize> {
    let ready = (0..waiting.len()).filter(|at| waiting[*at].needs & !bound == 0);
    ready.min_by_key(|at| rank(program, waiting[*at], bound))
}

pub(super) fn is_known(term: &Expr, bound: Variables) -> bool {
    !matches!(term.node, Node::Any) && term.variables() & !bound == 0
}

/// Whether the atom gives every key of its kind's `latest by`.
pub(super) fn has_latest_keys(program: &Program, atom: &Atom, bound: Variables) -> bool {
    let is_given = |key: &usize| atom.fields.iter().any(|(field, term)| field.index == *key && is_known(term, bound));
    program.relation(atom).latest_by.as_ref().is_some_and(|keys| keys.iter().all(is_given))
}

fn rank(program: &Program, condition: &Condition, bound: Variables) -> Rank {
    match &condition.form {
        Form::Atom(atom) => rank_atom(program, atom, bound, condition.gives & !bound == 0),
        Form::Not(_) => Rank::Negation,
        Form::Aggregate { .. } => Rank::Aggregate,
        _ if condition.exprs().iter().any(|expr| expr.parts().len() > 1) => Rank::Arithmetic,
        _ => Rank::Test,
    }
}

fn rank_atom(program: &Program, atom: &Atom, bound: Variables, gives_nothing: bool) -> Rank {
    let relation = program.relation(atom);
    let known = || atom.fields.iter().filter(|(_, term)| is_known(term, bound));
    let joined = || known().filter(|(_, term)| term.variable().is_some()).map(|(field, _)| program.column(atom, field));
    // Many attempts and versions share one label, so these ids narrow nothing.
    let is_label = |slot| matches!(slot, Slot::Field(Field::Attempt | Field::Version));
    match relation.origin {
        Origin::Payout => Rank::Payout,
        Origin::Helper if known().count() == atom.fields.len() => Rank::Lookup,
        Origin::Helper if joined().count() > 0 => Rank::HelperWithArguments,
        Origin::Helper if relation.is_anchored => Rank::AnchoredHelper,
        Origin::Helper => Rank::WholeHelper,
        _ if gives_nothing || has_latest_keys(program, atom, bound) => Rank::Lookup,
        Origin::Approval => Rank::Approvals,
        _ if joined().any(|key| matches!(key.of_type, Type::Id | Type::Order) && !is_label(key.slot)) => Rank::ById,
        _ if joined().count() > 0 => Rank::ByOtherKey,
        _ if atom.within.is_some() || known().count() > 0 => Rank::ByWindowOrConstant,
        _ => Rank::WholeTable,
    }
}
