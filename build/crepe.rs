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
    let mentions = |relation: &Relation| {
        rules.iter().any(|(_, rule)| {
            rule.head.relation == relation.name || rule.premises().any(|(atom, _)| atom.relation == relation.name)
        })
    };
    let (mut declarations, mut loads, mut outputs, mut unloads) = (vec![], vec![], vec![], vec![]);
    for (id, relation) in ontology.relations.iter().enumerate().filter(|(_, relation)| mentions(relation)) {
        let (id, name) = (id as u16, &relation.name);
        let sorts = relation.columns.iter().map(|column| &column.sort);
        let fields = (0..relation.columns.len()).map(Index::from);
        let is_output = program.query.as_ref().map_or(!matches!(relation.purpose, Purpose::Derived), |it| it == name);
        let tag = if relation.is_input() {
            loads.push(quote!(#id => crepe.extend([#name(#(Column::from_raw(row.values[#fields])),*)]),));
            quote!(@input)
        } else if is_output {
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
        #[allow(clippy::all, reason = "crepe writes this code")]
        mod #name {
            use super::super::{enums::*, sorts};
            use crate::ontology::{Column, Premise, RelationId, Row, RuleId, recorder};
            crepe::crepe! { #(#declarations)* #(#rules)* }
            pub(super) fn derive(facts: &[Row]) -> Vec<Row> {
                let mut crepe = Crepe::new();
                for row in facts {
                    match row.relation.0 { #(#loads)* _ => {} }
                }
                let (#(#outputs,)*) = crepe.run_with_hasher::<foldhash::fast::RandomState>();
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
    let row = |atom: &Atom, terms: &[TokenStream]| {
        let relation = relation_id(ontology, &atom.relation);
        quote!(Row::new(#relation, [#(Column::raw(#terms)),*]))
    };
    let (mut clauses, mut premises) = (Vec::new(), Vec::new());
    for (position, clause) in rule.body.iter().enumerate() {
        match clause {
            Clause::Test(test, _) => clauses.push(quote!((#test))),
            Clause::Holds(atom) => {
                let named = |(column, term): (usize, &Term)| match term {
                    Term::Any => format_ident!("any_{position}_{column}").into_token_stream(),
                    _ => term.to_token_stream(),
                };
                let terms: Vec<_> = atom.terms.iter().enumerate().map(named).collect();
                let (relation, row) = (&atom.relation, row(atom, &terms));
                clauses.push(quote!(#relation(#(#terms),*)));
                premises.push(quote!(Premise::Holds(#row)));
            }
            Clause::Absent(Atom { relation, terms }) => {
                let pattern = terms.iter().map(|term| match term {
                    Term::Any => quote!(None),
                    _ => quote!(Some(Column::raw(#term))),
                });
                let id = relation_id(ontology, relation);
                clauses.push(quote!(!#relation(#(#terms),*)));
                premises.push(quote!(Premise::absent(#id, [#(#pattern),*])));
            }
        }
    }
    let head_terms: Vec<_> = rule.head.terms.iter().map(ToTokens::to_token_stream).collect();
    let (head, head_row) = (&rule.head.relation, row(&rule.head, &head_terms));
    quote! {
        #head(#(#head_terms),*) <- #(#clauses,)* (recorder::fires(RuleId(#id), || (#head_row, vec![#(#premises),*])));
    }
}
