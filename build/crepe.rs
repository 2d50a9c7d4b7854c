//! Writes one program as crepe reads it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Index;

use super::syntax::{Atom, Clause, Ontology, Program, Purpose, Relation, Rule, Term};

pub fn relation_id(ontology: &Ontology, relation: &Ident) -> TokenStream {
    let id = ontology.position(relation).unwrap_or_default() as u16;
    quote!(RelationId(#id))
}

pub fn constant_name(program: &Program) -> Ident {
    format_ident!("{}", program.name.to_string().to_uppercase())
}

pub fn program(ontology: &Ontology, program: &Program) -> TokenStream {
    let rules = ontology.rules_of(program);
    let is_derived = |relation: &Relation| rules.iter().any(|(_, rule)| rule.head.relation == relation.name);
    let (mut declarations, mut outputs, mut unloads) = (vec![], vec![], vec![]);
    for (id, relation) in ontology.relations.iter().enumerate().filter(|(_, relation)| is_derived(relation)) {
        let (id, name) = (id as u16, &relation.name);
        let sorts = relation.columns.iter().map(|column| &column.sort);
        let fields = (0..relation.columns.len()).map(Index::from);
        let is_output = program.query.as_ref().map_or(!matches!(relation.purpose, Purpose::Derived), |it| it == name);
        let tag = if is_output {
            let set = format_ident!("output_{id}");
            unloads.push(quote! {
                rows.extend(#set.into_iter().map(|fact| Row::new(RelationId(#id), [#(fact.#fields.raw()),*])));
            });
            outputs.push(set);
            quote!(@output)
        } else {
            quote!()
        };
        declarations.push(quote!(#tag struct #name(#(sorts::#sorts),*);));
    }
    let rules = rules.iter().map(|(id, rule)| crepe_rule(ontology, *id as u16, rule));
    let (name, constant, label) = (&program.name, constant_name(program), program.name.to_string());
    quote! {
        pub(crate) static #constant: crate::ontology::Program = crate::ontology::Program::new(#label, #name::derive);
        #[allow(clippy::all, unused_braces, unused_variables, reason = "crepe writes this code")]
        mod #name {
            use super::super::{enums::*, sorts};
            use crate::ontology::{BaseFacts, Column, Premise, RelationId, Row, RuleId, SetHasher, recorder};
            crepe::crepe! { @input struct Base<'a>(&'a BaseFacts); #(#declarations)* #(#rules)* }
            pub(super) fn derive(facts: &[Row]) -> Vec<Row> {
                let (base, mut crepe) = (BaseFacts::new(facts), Crepe::new());
                crepe.extend([Base(&base)]);
                let (#(#outputs,)*) = crepe.run_with_hasher::<SetHasher>();
                let mut rows = Vec::new();
                #(#unloads)*
                rows
            }
        }
    }
}

impl ToTokens for Term {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Any => quote!(_),
            Self::Variable(name) => quote!(#name),
            Self::Constant { sort, variant } => quote!(#sort::#variant),
        });
    }
}

/// The rule, with a last clause that records the firing or vetoes it.
fn crepe_rule(ontology: &Ontology, id: u16, rule: &Rule) -> TokenStream {
    let (mut clauses, mut premises, mut bound) = (vec![quote!(Base(base_facts))], Vec::new(), Vec::new());
    for (position, clause) in rule.body.iter().enumerate() {
        match clause {
            Clause::Test(test, _) => clauses.push(quote!((#test))),
            Clause::Holds(atom) => {
                // The firing records every column, so a wildcard needs a name.
                let named = |(column, term): (usize, &Term)| match term {
                    Term::Any => Term::Variable(format_ident!("any_{position}_{column}")),
                    _ => term.clone(),
                };
                let terms = atom.terms.iter().enumerate().map(named).collect();
                let atom = Atom { relation: atom.relation.clone(), terms };
                clauses.extend(join(ontology, &atom, &mut bound));
                let row = row(ontology, &atom);
                premises.push(quote!(Premise::Holds(#row)));
            }
            Clause::Absent(Atom { relation, terms }) => {
                let (id, pattern) = (relation_id(ontology, relation), pattern(terms, |term| *term != Term::Any));
                clauses.push(match base_relation(ontology, relation) {
                    Some(_) => quote!((!base_facts.has(#id, &#pattern))),
                    None => quote!(!#relation(#(#terms),*)),
                });
                premises.push(quote!(Premise::absent(#id, #pattern)));
            }
        }
    }
    let (Atom { relation, terms }, row) = (&rule.head, row(ontology, &rule.head));
    quote!(#relation(#(#terms),*) <- #(#clauses,)* (recorder::fires(RuleId(#id), &|| (#row, vec![#(#premises),*])));)
}

/// The clauses that match an atom, and bind those of its variables that are not yet `bound`.
fn join(ontology: &Ontology, Atom { relation, terms }: &Atom, bound: &mut Vec<Term>) -> Vec<TokenStream> {
    let known = bound.clone();
    let is_known = |term: &Term| matches!(term, Term::Constant { .. }) || known.contains(term);
    let Some(base) = base_relation(ontology, relation) else {
        bound.extend(terms.iter().cloned());
        // crepe takes a bare name that it did not bind itself for a new variable.
        let terms = terms.iter().map(|term| if is_known(term) { quote!({ #term }) } else { quote!(#term) });
        return vec![quote!(#relation(#(#terms),*))];
    };
    let (id, pattern) = (relation_id(ontology, relation), pattern(terms, is_known));
    let mut clauses = vec![quote!(for base_row in base_facts.matching(#id, &#pattern))];
    for (place, (term, column)) in terms.iter().zip(&base.columns).enumerate().filter(|(_, (term, _))| !is_known(term))
    {
        let sort = &column.sort;
        let value = quote!(<sorts::#sort as Column>::from_raw(base_row[#place]));
        clauses.push(if bound.contains(term) { quote!((#term == #value)) } else { quote!(let #term = #value) });
        bound.push(term.clone());
    }
    clauses
}

fn base_relation<'o>(ontology: &'o Ontology, name: &Ident) -> Option<&'o Relation> {
    ontology.relation(name).ok().filter(|relation| relation.is_input())
}

fn pattern(terms: &[Term], is_known: impl Fn(&Term) -> bool) -> TokenStream {
    let values = terms.iter().map(|term| if is_known(term) { quote!(Some(Column::raw(#term))) } else { quote!(None) });
    quote!([#(#values),*])
}

fn row(ontology: &Ontology, Atom { relation, terms }: &Atom) -> TokenStream {
    let id = relation_id(ontology, relation);
    quote!(Row::new(#id, [#(Column::raw(#terms)),*]))
}
