//! Holds each program to the inputs that it declares, so that a rule gives what it says or fails the build.
//!
//! A complete input has all its rows. A witness has only one example for each value of its `per` columns.
//! Its other columns may be passed on to a head, but a rule that looked at them would depend on which example it got.

use std::collections::HashMap;

use syn::Ident;

use super::syntax::{Clause, Ontology, Program, Purpose, Rule, Term};

/// The columns that hold an example, by relation and place, each with the witness that it comes from.
type Examples<'o> = HashMap<(&'o Ident, usize), &'o Ident>;

pub fn check(ontology: &Ontology) -> Result<(), String> {
    let is_declared = |name: &Ident| ontology.programs.iter().any(|it| it.name == *name && it.query.is_none());
    if let Some(rule) = ontology.rules.iter().find(|rule| !is_declared(&rule.program)) {
        return Err(rule.place.fault(format!("program {0} needs an `inputs {0} {{ ... }}`", rule.program)));
    }
    for program in &ontology.programs {
        let rules: Vec<_> = ontology.rules_of(program).into_iter().map(|(_, rule)| rule).collect();
        for rule in &rules {
            check_reads(ontology, program, &rules, rule).map_err(|cause| rule.place.fault(cause))?;
            check_head(ontology, program, rule).map_err(|cause| rule.place.fault(cause))?;
        }
        check_declaration(ontology, program, &rules).map_err(|cause| program.place.fault(cause))?;
        let examples = examples(ontology, program, &rules)?;
        for rule in &rules {
            check_examples(ontology, &examples, rule).map_err(|cause| rule.place.fault(cause))?;
        }
    }
    Ok(())
}

fn check_declaration(ontology: &Ontology, program: &Program, rules: &[&Rule]) -> Result<(), String> {
    if ontology.programs.iter().filter(|other| other.name == program.name).count() > 1 {
        return Err(format!("the inputs of {} are declared twice", program.name));
    }
    if rules.is_empty() {
        return Err(format!("{} has no rules", program.name));
    }
    for (place, input) in program.inputs.iter().enumerate() {
        let name = &input.relation;
        if !ontology.relation(name)?.is_input() {
            return Err(format!("{name} is not an @input"));
        }
        if program.inputs[..place].iter().any(|earlier| earlier.relation == *name) {
            return Err(format!("{name} is listed twice"));
        }
        if !rules.iter().flat_map(|rule| rule.premises()).any(|(atom, _)| atom.relation == *name) {
            return Err(format!("no rule of {} reads {name}", program.name));
        }
    }
    Ok(())
}

/// A relation that the program is not given, and does not derive in full, would silently lack rows.
fn check_reads(ontology: &Ontology, program: &Program, rules: &[&Rule], rule: &Rule) -> Result<(), String> {
    for (atom, _) in rule.premises() {
        let (name, own) = (&atom.relation, &program.name);
        if ontology.relation(name)?.is_input() && program.inputs.iter().all(|input| input.relation != *name) {
            return Err(format!("{name} is not an input of {own}; declare it at {}", program.place));
        }
        let mut deriving = ontology.rules.iter().filter(|other| other.head.relation == *name);
        if let Some(foreign) = deriving.find(|other| rules.iter().all(|own| own.name != other.name)) {
            return Err(format!("{name} is derived in program {}, so {own} cannot read it", foreign.program));
        }
    }
    Ok(())
}

/// A result that the program's caller does not expect would be ignored, or taken for something else.
fn check_head(ontology: &Ontology, program: &Program, rule: &Rule) -> Result<(), String> {
    match ontology.relation(&rule.head.relation)?.purpose.result_tag() {
        Some(tag) if program.query.is_none() && program.gives.iter().all(|given| given != tag) => {
            Err(format!("program {} gives no @{tag}; move the rule to a program that does", program.name))
        }
        _ => Ok(()),
    }
}

/// The example columns of the witnesses, and every derived column that one of them flows into.
fn examples<'o>(ontology: &'o Ontology, program: &'o Program, rules: &[&'o Rule]) -> Result<Examples<'o>, String> {
    let mut examples = Examples::new();
    for input in program.inputs.iter().filter(|input| input.is_witness) {
        let relation = ontology.relation(&input.relation)?;
        let Purpose::Input { per } = &relation.purpose else { continue };
        let columns = relation.columns.iter().enumerate().filter(|(_, column)| !per.contains(&column.name));
        examples.extend(columns.map(|(place, _)| ((&input.relation, place), &input.relation)));
    }
    loop {
        let mut reached = Vec::new();
        for rule in rules {
            for (atom, _) in rule.premises() {
                for (place, term) in atom.terms.iter().enumerate() {
                    let Some(witness) = examples.get(&(&atom.relation, place)) else { continue };
                    let receiving = rule.head.terms.iter().enumerate().filter(|(_, passed)| *passed == term);
                    reached.extend(receiving.map(|(place, _)| ((&rule.head.relation, place), *witness)));
                }
            }
        }
        if reached.iter().all(|(column, _)| examples.contains_key(column)) {
            return Ok(examples);
        }
        examples.extend(reached);
    }
}

fn check_examples(ontology: &Ontology, examples: &Examples, rule: &Rule) -> Result<(), String> {
    let mut terms = Vec::new();
    for clause in &rule.body {
        match clause {
            Clause::Holds(atom) | Clause::Absent(atom) => terms.extend(&atom.terms),
            Clause::Test(_, compared) => terms.extend(compared.iter().flat_map(|comparison| &comparison.sides)),
        }
    }
    let head = ontology.relation(&rule.head.relation)?;
    if let Purpose::Reason { each: Some(each), .. } = &head.purpose
        && let Some(place) = head.columns.iter().position(|column| column.name == *each)
        && let Some(witness) = examples.get(&(&head.name, place))
    {
        return Err(format!(
            "`{each}` is one example from {witness}, so it cannot be told for `each`; declare {witness} as complete"
        ));
    }
    for (atom, negated) in rule.premises() {
        for (place, term) in atom.terms.iter().enumerate() {
            let Some(witness) = examples.get(&(&atom.relation, place)) else { continue };
            let misuse = match term {
                Term::Any => continue,
                _ if negated => "negate",
                Term::Constant { .. } => "choose by",
                Term::Variable(_) if terms.iter().filter(|other| **other == term).count() > 1 => "join or compare",
                Term::Variable(_) => continue,
            };
            let (name, column) = (&atom.relation, &ontology.relation(&atom.relation)?.columns[place].name);
            return Err(format!(
                "`{column}` of {name} is one example from {witness}, so a rule cannot {misuse} it; \
                 declare {witness} as complete"
            ));
        }
    }
    Ok(())
}
