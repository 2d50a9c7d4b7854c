//! Finds faults in the ontology here, where an error can still name its file and line.

use std::collections::{HashMap, HashSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use crate::syntax::{Atom, Clause, Ontology, Purpose, Relation, Rule, is_wildcard, variable};

/// Must equal `MAX_COLUMNS` in `src/ontology/row.rs`.
const MAX_COLUMNS: usize = 5;

/// Checks the ontology and gives each relation's stratum.
pub fn stratify(ontology: &Ontology) -> Result<Vec<usize>, String> {
    for (position, relation) in ontology.relations.iter().enumerate() {
        if ontology.position(&relation.name) != Some(position) {
            return Err(relation.place.fault(format!("{} is declared twice", relation.name)));
        }
        check_relation(ontology, relation).map_err(|cause| relation.place.fault(cause))?;
    }
    let mut names = HashSet::new();
    for rule in &ontology.rules {
        if !names.insert(&rule.name) {
            return Err(rule.place.fault(format!("two rules are named {}", rule.name)));
        }
        check_rule(ontology, rule).map_err(|cause| rule.place.fault(cause))?;
    }
    strata(ontology)
}

fn check_relation(ontology: &Ontology, relation: &Relation) -> Result<(), String> {
    let name = &relation.name;
    if relation.sentence.is_empty() {
        return Err(format!("{name} needs a /// sentence"));
    }
    if !(1..=MAX_COLUMNS).contains(&relation.columns.len()) {
        return Err(format!("{name} must have 1 to {MAX_COLUMNS} columns"));
    }
    let derived = ontology.rules.iter().any(|rule| rule.head.relation == *name);
    if !derived && !matches!(relation.purpose, Purpose::Input) {
        return Err(format!("no rule derives {name}"));
    }
    let gaps = relation.sentence.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    let mut named: Vec<&str> = gaps.flat_map(|gap| gap.split([':', '-'])).collect();
    if let Purpose::Reason { each: Some(column), .. } = &relation.purpose {
        named.push(column);
    }
    match named.iter().find(|wanted| relation.columns.iter().all(|column| column.name != **wanted)) {
        Some(missing) => Err(format!("{name} has no column `{missing}`")),
        None => Ok(()),
    }
}

fn declared<'o>(ontology: &'o Ontology, atom: &Atom) -> Result<&'o Relation, String> {
    let name = &atom.relation;
    let relation = &ontology.relations[ontology.position(name).ok_or(format!("{name} is not declared"))?];
    if relation.columns.len() != atom.args.len() {
        return Err(format!("{name} has {} columns, not {}", relation.columns.len(), atom.args.len()));
    }
    Ok(relation)
}

fn check_rule(ontology: &Ontology, rule: &Rule) -> Result<(), String> {
    if rule.sentence.is_empty() {
        return Err(format!("rule {} needs a /// sentence", rule.name));
    }
    if let Some(gap) = rule.gaps().find(|gap| rule.binding(gap).is_none()) {
        return Err(format!("rule {} says `{{{gap}}}`, which no atom binds", rule.name));
    }
    let mut sorts = HashMap::new();
    for clause in &rule.body {
        match clause {
            Clause::Holds(atom) => check_args(declared(ontology, atom)?, atom, &mut sorts, true)?,
            Clause::Absent(atom) => check_args(declared(ontology, atom)?, atom, &mut sorts, false)?,
            Clause::Test(test) => check_test(test.to_token_stream(), &sorts)?,
        }
    }
    let head = declared(ontology, &rule.head)?;
    if matches!(head.purpose, Purpose::Input) {
        return Err(format!("{} is an input, so no rule may derive it", head.name));
    }
    if rule.head.args.iter().any(is_wildcard) {
        return Err("a head cannot hold `_`".to_owned());
    }
    check_args(head, &rule.head, &mut sorts, false)
}

fn check_args(
    relation: &Relation,
    atom: &Atom,
    sorts: &mut HashMap<String, String>,
    binds: bool,
) -> Result<(), String> {
    for (arg, column) in atom.args.iter().zip(&relation.columns) {
        let Some(name) = variable(arg) else { continue };
        let sort = column.sort.to_string();
        match sorts.get(&name) {
            Some(known) if *known != sort => return Err(format!("`{name}` is both {known} and {sort}")),
            Some(_) => {}
            None if binds => drop(sorts.insert(name, sort)),
            None => return Err(format!("`{name}` in {} is not bound by an atom before it", relation.name)),
        }
    }
    Ok(())
}

/// Tests may only compare, since the engine reuses a result for facts that compare alike.
fn check_test(test: TokenStream, sorts: &HashMap<String, String>) -> Result<(), String> {
    for token in test {
        match token {
            TokenTree::Group(group) => check_test(group.stream(), sorts)?,
            TokenTree::Ident(word) => {
                let word = word.to_string();
                if word.starts_with(char::is_lowercase) && !sorts.contains_key(&word) {
                    return Err(format!("`{word}` is not bound by an atom before it"));
                }
            }
            TokenTree::Punct(mark) if "<>=!&|:".contains(mark.as_char()) => {}
            other => return Err(format!("a test may only compare, but has `{other}`")),
        }
    }
    Ok(())
}

fn strata(ontology: &Ontology) -> Result<Vec<usize>, String> {
    let mut strata: Vec<usize> =
        ontology.relations.iter().map(|relation| usize::from(!matches!(relation.purpose, Purpose::Input))).collect();
    let at = |atom: &Atom| ontology.position(&atom.relation).unwrap_or_default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for rule in &ontology.rules {
            for (atom, negated) in rule.premises() {
                let least = strata[at(atom)] + usize::from(negated);
                if negated && least > strata.len() {
                    return Err(rule.place.fault(format!("{} depends on its own negation", atom.relation)));
                }
                if strata[at(&rule.head)] < least {
                    strata[at(&rule.head)] = least;
                    changed = true;
                }
            }
        }
    }
    Ok(strata)
}
