//! Finds faults in the ontology here, where an error can still name its file and line.

use std::collections::{HashMap, HashSet};

use syn::Ident;

use super::inputs;
use super::syntax::{Atom, Clause, Comparison, Ontology, Purpose, Relation, Rule, Term, gaps};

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
    // The memo keeps a constant in one byte.
    if let Some(long) = ontology.enums.iter().find(|declared| declared.variants.len() > 256) {
        return Err(long.place.fault(format!("{} has more than 256 constants", long.name)));
    }
    let mut names = HashSet::new();
    for rule in &ontology.rules {
        if !names.insert(&rule.name) {
            return Err(rule.place.fault(format!("two rules are named {}", rule.name)));
        }
        check_rule(ontology, rule).map_err(|cause| rule.place.fault(cause))?;
    }
    inputs::check(ontology)?;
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
    if !derived && !relation.is_input() {
        return Err(format!("no rule derives {name}"));
    }
    let mut named: Vec<&str> = gaps(&relation.sentence).flat_map(|gap| gap.split([':', '-'])).collect();
    match &relation.purpose {
        Purpose::Reason { invariant, .. } if ontology.invariants.iter().all(|known| known != invariant) => {
            return Err(format!("{invariant} is not listed under `invariants`"));
        }
        Purpose::Reason { each, .. } => named.extend(each.as_deref()),
        Purpose::Input { per } => named.extend(per.iter().map(String::as_str)),
        _ => {}
    }
    match named.iter().find(|wanted| relation.columns.iter().all(|column| column.name != **wanted)) {
        Some(missing) => Err(format!("{name} has no column `{missing}`")),
        None => Ok(()),
    }
}

fn check_rule(ontology: &Ontology, rule: &Rule) -> Result<(), String> {
    if rule.sentence.is_empty() {
        return Err(format!("rule {} needs a /// sentence", rule.name));
    }
    if let Some(gap) = gaps(&rule.saying).find(|gap| rule.binding(gap).is_none()) {
        return Err(format!("rule {} says `{{{gap}}}`, which no atom binds", rule.name));
    }
    let mut scope = Scope { ontology, sorts: HashMap::new() };
    for clause in &rule.body {
        match clause {
            Clause::Holds(atom) => scope.check_atom(atom, true)?,
            Clause::Absent(atom) => scope.check_atom(atom, false)?,
            Clause::Test(_, compared) => {
                compared.iter().try_for_each(|comparison| scope.check_comparison(comparison))?
            }
        }
    }
    if ontology.relation(&rule.head.relation)?.is_input() {
        return Err(format!("{} is an input, so no rule may derive it", rule.head.relation));
    }
    if rule.head.terms.contains(&Term::Any) {
        return Err("a head cannot hold `_`".to_owned());
    }
    scope.check_atom(&rule.head, false)
}

/// The variables that a rule has bound so far, with their sorts.
struct Scope<'o> {
    ontology: &'o Ontology,
    sorts: HashMap<&'o Ident, &'o Ident>,
}

impl<'o> Scope<'o> {
    fn check_atom(&mut self, atom: &'o Atom, binds: bool) -> Result<(), String> {
        let (name, columns) = (&atom.relation, &self.ontology.relation(&atom.relation)?.columns);
        if columns.len() != atom.terms.len() {
            return Err(format!("{name} has {} columns, not {}", columns.len(), atom.terms.len()));
        }
        for (term, column) in atom.terms.iter().zip(columns).filter(|(term, _)| **term != Term::Any) {
            if let (Term::Variable(variable), true) = (term, binds) {
                self.sorts.entry(variable).or_insert(&column.sort);
            }
            let sort = self.sort_of(term)?;
            if *sort != column.sort {
                return Err(format!("`{}` of {name} is {}, not {sort}", column.name, column.sort));
            }
        }
        Ok(())
    }

    fn check_comparison(&self, Comparison { sides: [left, right], needs_order }: &'o Comparison) -> Result<(), String> {
        let (left, right) = (self.sort_of(left)?, self.sort_of(right)?);
        if left != right {
            return Err(format!("a test compares {left} with {right}"));
        }
        if *needs_order && !self.ontology.ordered.contains(left) {
            return Err(format!("{left} has no order, so compare it with `==` or `!=`"));
        }
        Ok(())
    }

    fn sort_of(&self, term: &'o Term) -> Result<&'o Ident, String> {
        match term {
            Term::Any => Err("a test cannot hold `_`".to_owned()),
            Term::Variable(name) => {
                self.sorts.get(name).copied().ok_or(format!("`{name}` is not bound by an atom before it"))
            }
            Term::Constant { sort, variant } => match self.ontology.constant(sort, variant) {
                Some(_) => Ok(sort),
                None => Err(format!(
                    "{sort}::{variant} is no constant of an enum; any other value must come from a base fact"
                )),
            },
        }
    }
}

fn strata(ontology: &Ontology) -> Result<Vec<usize>, String> {
    let mut strata: Vec<usize> = ontology.relations.iter().map(|relation| usize::from(!relation.is_input())).collect();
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
