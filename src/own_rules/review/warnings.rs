//! Warns of rules that are valid, but probably do not do what their author wants.

use std::collections::BTreeSet;

use super::influence::signed_conditions;
use super::{contradictions, cost, currencies, slips};
use crate::model::{Currency, Kind};
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::{PAYOUT, Program};
use crate::own_rules::syntax::{Clause, Conclusion, Condition, Name};
use crate::own_rules::{Diagnostic, HeadKind, Origin, OwnRules};

impl OwnRules {
    /// In the order of the files. `currencies` are those that the policy lists.
    pub(crate) fn warnings(&self, currencies: &[Currency]) -> Vec<Diagnostic> {
        let (program, mut problems) = (&self.program, Vec::new());
        omitted_fields(program, &mut problems);
        unused(program, &mut problems);
        cost::check(program, &self.plan, &mut problems);
        for clause in &program.clauses {
            problems.extend(joined_roles(clause));
            slips::check(program, clause, &mut problems);
            contradictions::check(program, clause, currencies, &mut problems);
            if currencies.len() > 1 {
                currencies::check(program, clause, &mut problems);
            }
        }
        problems.sort();
        problems.dedup();
        problems.into_iter().map(|problem| problem.into_warning(&program.sources)).collect()
    }
}

fn omitted_fields(program: &Program, problems: &mut Vec<Problem>) {
    let (mut needed, mut guarded) = (Vec::<(&str, &Name)>::new(), BTreeSet::new());
    for head in program.heads.iter().filter(|head| head.kind.is_enforced()) {
        for clause in &head.clauses {
            let (mut raising, mut lifting) = (Vec::<&Name>::new(), BTreeSet::new());
            for (condition, sign) in signed_conditions(program, &program.clauses[*clause]) {
                let Some(atom) = condition.atom().filter(|atom| atom.relation.index == PAYOUT) else { continue };
                for (field, _) in atom.fields.iter().filter(|(field, _)| program.column(atom, field).is_optional) {
                    if sign.raises && raising.iter().all(|known| known.index != field.index) {
                        raising.push(field);
                    }
                    lifting.extend(sign.lifts.then_some(field.index));
                }
            }
            // A clause that needs one optional field is no guard for another: a request can leave both out.
            guarded.extend(lifting.into_iter().filter(|_| raising.is_empty()));
            needed.extend(raising.into_iter().map(|field| (head.name, field)));
        }
    }
    for (rule, Name { text: field, place, .. }) in
        needed.into_iter().filter(|(_, field)| !guarded.contains(&field.index))
    {
        let help = format!(
            "add a rule for that case, such as `block no_{field} \"the {field} is not known\" <- !payout({field}: _);`"
        );
        problems.push(Problem::new(*place, format!("a payout with no `{field}` gets around `{rule}`")).help(help));
    }
}

fn unused(program: &Program, problems: &mut Vec<Problem>) {
    let mut is_used = vec![false; program.relations.len()];
    let mut clauses: Vec<_> = program.heads.iter().flat_map(|head| &head.clauses).collect();
    while let Some(clause) = clauses.pop() {
        for atom in program.clauses[*clause].atoms() {
            if !std::mem::replace(&mut is_used[atom.relation.index], true) {
                clauses.extend(&program.relation(atom).clauses);
            }
        }
    }
    for (relation, is_used) in program.relations.iter().zip(is_used) {
        let name = &relation.name;
        // A request's declared fields bind its approvals, whether or not a rule reads them.
        if let Some(place) =
            relation.declared_at.filter(|_| !is_used && relation.origin != Origin::BuiltIn(Kind::RefundRequested))
        {
            problems.push(
                Problem::new(place, format!("no rule reads `{name}`"))
                    .help("use it in a rule, or take the declaration out"),
            );
        }
        let Some(first) = relation.clauses.first().map(|clause| program.clauses[*clause].name().place) else {
            continue;
        };
        let cycle =
            program.relations.iter().filter(|other| other.cycle == relation.cycle).flat_map(|other| &other.clauses);
        let is_recursive = |clause: &Clause| {
            clause.body.iter().filter_map(Condition::atom).any(|atom| program.is_recursive(clause, atom))
        };
        if !is_used {
            problems
                .push(Problem::new(first, format!("no rule uses `{name}`")).help("use it in a rule, or take it out"));
        } else if cycle.map(|clause| &program.clauses[*clause]).all(is_recursive) {
            let problem = Problem::new(
                first,
                format!("`{name}` can never hold, since each of its clauses needs it to hold already"),
            );
            problems.push(problem.help("add a clause to start from, which is not recursive"));
        }
    }
}

fn joined_roles(clause: &Clause) -> Option<Problem> {
    let Conclusion::Head { name, kind: HeadKind::Require { roles, .. }, .. } = &clause.conclusion else { return None };
    let role = roles.iter().find(|role| role.contains(['|', ',']) || role.contains(" or "))?;
    let problem =
        Problem::new(clause.place.to(name.place), format!("{role:?} is one role, which no reviewer is likely to have"));
    Some(problem.help(r#"for alternatives, write `require "lead" or "manager" for ...`"#))
}
