//! Warns of amounts that are compared or added with no regard to their currencies.

use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::{PAYOUT, Program};
use crate::own_rules::syntax::{Atom, Clause, Expr, Form, Function, Node};
use crate::own_rules::{Column, Number, Value};

pub(super) fn check(program: &Program, clause: &Clause, problems: &mut Vec<Problem>) {
    let names_currency = |atom: &Atom| {
        atom.fields
            .iter()
            .any(|(field, term)| program.column(atom, field).is_currency() && !matches!(term.node, Node::Any))
    };
    let knows_own_currency = clause.atoms().any(|atom| atom.relation.index == PAYOUT && names_currency(atom));
    for atom in clause.atoms() {
        let is_payout = atom.relation.index == PAYOUT;
        let has_currency = program.relation(atom).columns.iter().any(Column::is_currency);
        if !has_currency || names_currency(atom) || (is_payout && knows_own_currency) {
            continue;
        }
        let mut amounts = atom.fields.iter().filter(|(field, _)| program.column(atom, field).is_money());
        let mixed = amounts.find_map(|(field, term)| Some((field, misuse(clause, term, is_payout)?)));
        if let Some((field, how)) = mixed {
            let help = match is_payout {
                true => "name the currency, as in `payout(amount, currency: \"USD\")`, with a clause for each",
                false => "name `currency` both here and in `payout`, so that only amounts in one currency meet",
            };
            let cause = format!("this {} is {how} whatever its currency, and the policy has several", field.text);
            problems.push(Problem::new(field.place, cause).help(help));
        }
    }
}

/// What is done with an amount that only makes sense in one currency. The payout's amount and total share theirs.
fn misuse(clause: &Clause, amount: &Expr, is_payouts: bool) -> Option<&'static str> {
    if amount.literal().is_some() {
        return Some("compared");
    }
    let (conditions, mut derived) = (clause.conditions(), amount.variables());
    while let Some(next) = conditions
        .iter()
        .find(|one| matches!(one.form, Form::Assign { .. }) && one.needs & derived != 0 && one.gives & derived == 0)
    {
        derived |= next.gives;
    }
    let is_money = |expr: &Expr| {
        expr.parts().iter().filter_map(|part| part.variable()).any(|index| clause.variables[index].is_money)
    };
    let is_neutral =
        |expr: &Expr| expr.literal() == Some(&Value::Number(Number::ZERO)) || (is_payouts && is_money(expr));
    let mut atoms = 0;
    conditions.iter().find_map(|condition| match &condition.form {
        Form::Aggregate { function, over: Some(over), .. } if over.variables() & derived != 0 => {
            Some(if *function == Function::Sum { "added up" } else { "compared" })
        }
        Form::Compare { left, right, .. } => {
            let meets = |one: &Expr, other: &Expr| one.variables() & derived != 0 && !is_neutral(other);
            (meets(left, right) || meets(right, left)).then_some("compared")
        }
        Form::In { value, .. } => (value.variables() & derived != 0).then_some("compared"),
        Form::Atom(_) if !is_payouts && condition.gives & derived != 0 => {
            atoms += 1;
            (atoms > 1).then_some("compared")
        }
        _ => None,
    })
}
