//! Warns of habits from SQL and slips of the pen, each of which makes a rule stop less than it seems to.

use crate::model::Field;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Clause, Condition, Form, Function};
use crate::own_rules::{Origin, Slot, Type};

pub(super) fn check(program: &Program, clause: &Clause, problems: &mut Vec<Problem>) {
    problems.extend(joined_times(program, clause));
    for condition in clause.conditions() {
        problems.extend(percent_sign(condition));
        problems.extend(untied_absence(program, condition));
        problems.extend(merged_rows(program, condition));
    }
}

fn percent_sign(condition: &Condition) -> Option<Problem> {
    let Form::Like { pattern, .. } = &condition.form else { return None };
    (pattern.contains('%') && !pattern.contains('*')).then(|| {
        Problem::new(condition.place, "`%` matches only a percent sign").help("write `*` for any run of characters")
    })
}

fn joined_times(program: &Program, clause: &Clause) -> Option<Problem> {
    let mut seen = Vec::new();
    for atom in clause.atoms() {
        for (field, term) in atom.fields.iter().filter(|(field, _)| program.column(atom, field).slot == Slot::At) {
            let Some(variable) = term.variable() else { continue };
            // One row may be looked at twice, but rows of two kinds seldom share an instant.
            if seen.iter().any(|(known, relation)| *known == variable && *relation != atom.relation.index) {
                let problem =
                    Problem::new(field.place, "this joins on `at`, so it matches only at the very same instant");
                return Some(problem.help("give each time a variable of its own, as in `at: paid_at`"));
            }
            seen.push((variable, atom.relation.index));
        }
    }
    None
}

fn untied_absence(program: &Program, condition: &Condition) -> Option<Problem> {
    let (Form::Not(_), [only]) = (&condition.form, condition.inner()) else { return None };
    let relation = program.relation(only.atom().filter(|atom| atom.fields.is_empty() && !atom.is_helper())?);
    if !matches!(relation.origin, Origin::Declared | Origin::BuiltIn(_)) {
        return None;
    }
    let key = relation.columns.iter().find(|it| it.slot != Slot::Id && matches!(it.of_type, Type::Id | Type::Order))?;
    let (kind, key) = (&relation.name, &key.name);
    let problem = Problem::new(condition.place, format!("any `{kind}` at all lifts this, whatever its `{key}`"));
    Some(problem.help(format!("tie it to the payout, as in `payout({key}), !{kind}({key})`")))
}

/// A helper is a set, so rows that differ only in what its head leaves out become one.
fn merged_rows(program: &Program, condition: &Condition) -> Option<Problem> {
    let Form::Aggregate { function, over, body, .. } = &condition.form else { return None };
    let atoms = || body.iter().filter_map(Condition::atom);
    let is_sum = *function == Function::Sum;
    let counts_matches = *function == Function::Count && over.is_none();
    if !(is_sum || counts_matches) || !atoms().all(Atom::is_helper) {
        return None;
    }
    let has_many_rows = |source: &&Atom| match program.relation(source) {
        relation if relation.origin == Origin::Refund => true,
        // To count a helper over events is the usual way to count different things.
        relation => {
            is_sum && matches!(relation.origin, Origin::Declared | Origin::BuiltIn(_)) && relation.latest_by.is_none()
        }
    };
    let merges = |clause: &Clause| {
        let kept =
            clause.helper().map_or(0, |head| head.fields.iter().fold(0, |all, (_, term)| all | term.variables()));
        let is_told_apart = |source: &Atom| {
            source.fields.iter().any(|(field, term)| {
                let is_key =
                    matches!(program.column(source, field).slot, Slot::Id | Slot::Seq | Slot::Field(Field::Ticket));
                is_key && term.variables() & kept != 0
            })
        };
        clause.body.iter().filter_map(Condition::atom).filter(has_many_rows).any(|source| !is_told_apart(source))
    };
    let helper = atoms().find(|atom| program.relation(atom).clauses.iter().any(|it| merges(&program.clauses[*it])))?;
    let cause = format!("`{}` keeps equal rows only once, so this can come out too low", helper.relation.text);
    let help = "put the helper's conditions in the braces, or give it the refund's `ticket` or the event's `id` too";
    Some(Problem::new(condition.place, cause).help(help))
}
