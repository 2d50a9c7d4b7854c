//! Finds which columns a program's rules compare with each other, so that the memo can ignore all other pairs.
//!
//! Columns are in one class if a variable or a test links them, through any rules.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use super::syntax::{Clause, Ontology, Program, Rule, Term};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'o> {
    Column(&'o Ident, usize),
    /// With its rule's number.
    Variable(&'o Ident, usize),
}

#[derive(Default)]
pub struct Classes<'o> {
    /// Each holder's way to the one that stands for its class.
    links: HashMap<Holder<'o>, Holder<'o>>,
    /// Each variable that is joined or tested, and whether a test needs its order.
    compared: Vec<(Holder<'o>, bool)>,
}

impl<'o> Classes<'o> {
    pub fn of(ontology: &'o Ontology, program: &Program) -> Self {
        let mut classes = Self::default();
        ontology.rules_of(program).into_iter().for_each(|(number, rule)| classes.add(number, rule));
        classes
    }

    /// How each column of each input is compared, the number of classes, and how many the policy's facts have.
    /// Those are the first.
    pub fn table(&self, ontology: &'o Ontology, program: &Program) -> (TokenStream, (usize, usize)) {
        let (mut numbered, mut inputs, mut of_policy) = (Vec::new(), Vec::new(), 0);
        let (policy, rest): (Vec<_>, Vec<_>) = program.inputs.iter().partition(|input| input.is_policy);
        for input in policy.into_iter().chain(rest) {
            let Ok(relation) = ontology.relation(&input.relation) else { continue };
            let mut columns = Vec::new();
            for (place, column) in relation.columns.iter().enumerate() {
                let class = self.class(Holder::Column(&relation.name, place));
                let uses = self.compared.iter().filter(|(variable, _)| self.class(*variable) == class);
                let mut number = || {
                    numbered.extend((!numbered.contains(&class)).then_some(class));
                    numbered.iter().position(|known| *known == class)
                };
                columns.push(match uses.map(|(_, needs_order)| *needs_order).max() {
                    _ if ontology.enums.iter().any(|declared| declared.name == column.sort) => quote!(Constant),
                    None => quote!(Never),
                    Some(false) => number().map_or(quote!(), |class| quote!(Equality(#class))),
                    Some(true) => number().map_or(quote!(), |class| quote!(Order(#class))),
                });
            }
            let id = super::crepe::relation_id(ontology, &relation.name);
            inputs.push(quote!((#id, &[#(Comparison::#columns),*])));
            if input.is_policy {
                of_policy = numbered.len();
            }
        }
        (quote!(&[#(#inputs),*]), (numbered.len(), of_policy))
    }

    fn add(&mut self, number: usize, rule: &'o Rule) {
        let variable = |term: &'o Term| match term {
            Term::Variable(name) => Some(Holder::Variable(name, number)),
            Term::Any | Term::Constant { .. } => None,
        };
        for atom in rule.premises().map(|(atom, _)| atom).chain([&rule.head]) {
            for (place, term) in atom.terms.iter().enumerate() {
                variable(term).into_iter().for_each(|it| self.link(it, Holder::Column(&atom.relation, place)));
            }
        }
        let in_body: Vec<_> = rule.premises().flat_map(|(atom, _)| &atom.terms).filter_map(variable).collect();
        let joined = in_body.iter().enumerate().filter(|(place, it)| in_body[..*place].contains(it));
        self.compared.extend(joined.map(|(_, variable)| (*variable, false)));
        for clause in &rule.body {
            let Clause::Test(_, comparisons) = clause else { continue };
            for comparison in comparisons {
                // A constant is of an enum, whose values the memo keeps as they are.
                if let [Some(left), Some(right)] = comparison.sides.each_ref().map(variable) {
                    self.link(left, right);
                    self.compared.push((left, comparison.needs_order));
                }
            }
        }
    }

    fn class(&self, holder: Holder<'o>) -> Holder<'o> {
        self.links.get(&holder).map_or(holder, |next| self.class(*next))
    }

    fn link(&mut self, one: Holder<'o>, other: Holder<'o>) {
        let (one, other) = (self.class(one), self.class(other));
        if one != other {
            self.links.insert(one, other);
        }
    }
}
