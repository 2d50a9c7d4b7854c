//! Writes the Rust that `src/ontology/mod.rs` includes.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Expr, Index};

use crate::syntax::{Atom, Clause, Ontology, Purpose, Relation, Rule, is_wildcard};

pub fn ontology(ontology: &Ontology, strata: &[usize]) -> TokenStream {
    let relations = ontology.relations.iter().zip(strata).map(|(relation, stratum)| relation_entry(relation, *stratum));
    let rules = ontology.rules.iter().map(|rule| rule_entry(ontology, rule));
    let facts = ontology.relations.iter().enumerate().map(|(id, relation)| fact_type(id, relation));
    let mut names: Vec<&Ident> = ontology.rules.iter().map(|rule| &rule.program).collect();
    names.sort();
    names.dedup();
    let programs = names.into_iter().map(|name| program(ontology, name));
    let files = &ontology.files;
    let sayings = ontology.rules.iter().map(saying);
    quote! {
        pub(crate) static RELATIONS: &[Relation] = &[#(#relations),*];
        pub(crate) static RULES: &[Rule] = &[#(#rules),*];
        /// For each rule, its `says` text, and the premise and column that fill each gap.
        pub(crate) static SAYINGS: &[(&str, &[(usize, usize)])] = &[#(#sayings),*];
        /// Each ontology file's path and text.
        pub(crate) static FILES: &[(&str, &str)] =
            &[#((#files, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", #files)))),*];
        #[allow(dead_code, reason = "Rust names only some of the relations")]
        pub(crate) mod facts {
            use super::{Column, Fact, RelationId, Row, sorts};
            #(#facts)*
        }
        pub(crate) mod programs { #(#programs)* }
    }
}

fn id_of(ontology: &Ontology, atom: &Atom) -> u16 {
    ontology.position(&atom.relation).unwrap_or_default() as u16
}

fn relation_entry(relation: &Relation, stratum: usize) -> TokenStream {
    let name = relation.name.to_string();
    let (sentence, file) = (&relation.sentence, &relation.place.file);
    let columns = relation.columns.iter().map(|column| &column.name);
    let sorts = relation.columns.iter().map(|column| &column.sort);
    let purpose = match &relation.purpose {
        Purpose::Input => quote!(Purpose::Input),
        Purpose::Derived => quote!(Purpose::Derived),
        Purpose::Output => quote!(Purpose::Output),
        Purpose::Status(name) => quote!(Purpose::Status(#name)),
        Purpose::Intent(name) => quote!(Purpose::Intent(#name)),
        Purpose::Reason { invariant, name, each } => {
            let each = match relation.columns.iter().position(|column| Some(&column.name) == each.as_ref()) {
                Some(column) => quote!(Some(#column)),
                None => quote!(None),
            };
            quote!(Purpose::Reason { invariant: #invariant, name: #name, each: #each })
        }
    };
    quote! {
        Relation {
            name: #name, purpose: #purpose, columns: &[#(#columns),*],
            sorts: &[#(<sorts::#sorts as Column>::SORT),*],
            sentence: #sentence, stratum: #stratum, file: #file,
        }
    }
}

fn rule_entry(ontology: &Ontology, rule: &Rule) -> TokenStream {
    let Rule { name, sentence, text, .. } = rule;
    let (program, file, line) = (rule.program.to_string(), &rule.place.file, rule.place.line);
    let head = id_of(ontology, &rule.head);
    let premises = rule.premises().map(|(atom, _)| id_of(ontology, atom));
    quote! {
        Rule {
            name: #name, program: #program, head: RelationId(#head), premises: &[#(RelationId(#premises)),*],
            sentence: #sentence, text: #text, file: #file, line: #line,
        }
    }
}

fn saying(rule: &Rule) -> TokenStream {
    let text = &rule.saying;
    let gaps = rule.gaps().filter_map(|gap| rule.binding(gap)).map(|(premise, column)| quote!((#premise, #column)));
    quote!((#text, &[#(#gaps),*]))
}

fn fact_type(id: usize, relation: &Relation) -> TokenStream {
    let (name, id) = (&relation.name, id as u16);
    let sorts: Vec<_> = relation.columns.iter().map(|column| &column.sort).collect();
    let fields: Vec<_> = (0..sorts.len()).map(Index::from).collect();
    quote! {
        #[derive(Clone, Copy)]
        pub(crate) struct #name(#(pub(crate) sorts::#sorts),*);
        impl Fact for #name {
            const RELATION: RelationId = RelationId(#id);
            #[inline]
            fn row(self) -> Row { Row::new(Self::RELATION, [#(self.#fields.raw()),*]) }
            fn of(row: &Row) -> Option<Self> {
                (row.relation == Self::RELATION).then(|| Self(#(Column::from_raw(row.values[#fields])),*))
            }
        }
    }
}

fn program(ontology: &Ontology, name: &Ident) -> TokenStream {
    let rules: Vec<_> = ontology.rules.iter().enumerate().filter(|(_, rule)| rule.program == *name).collect();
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
        let tag = match relation.purpose {
            Purpose::Derived => quote!(),
            Purpose::Input => {
                loads.push(quote!(#id => crepe.extend([#name(#(Column::from_raw(row.values[#fields])),*)]),));
                quote!(@input)
            }
            _ => {
                let set = format_ident!("output_{id}");
                unloads.push(quote! {
                    rows.extend(#set.into_iter().map(|fact| Row::new(RelationId(#id), [#(fact.#fields.raw()),*])));
                });
                outputs.push(set);
                quote!(@output)
            }
        };
        declarations.push(quote!(#tag struct #name(#(sorts::#sorts),*);));
    }
    let rules = rules.iter().map(|(id, rule)| crepe_rule(ontology, *id as u16, rule));
    let constant = format_ident!("{}", name.to_string().to_uppercase());
    let label = name.to_string();
    quote! {
        pub(crate) static #constant: super::Program = super::Program { name: #label, derive: #name::derive };
        #[allow(clippy::all, reason = "crepe writes this code")]
        mod #name {
            use crate::ontology::sorts::{self, literals::*};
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

/// The rule as crepe reads it, with a last clause that records the firing or vetoes it.
fn crepe_rule(ontology: &Ontology, id: u16, rule: &Rule) -> TokenStream {
    let row = |atom: &Atom, args: &[TokenStream]| {
        let relation = id_of(ontology, atom);
        quote!(Row::new(RelationId(#relation), [#(Column::raw(#args)),*]))
    };
    let (mut clauses, mut premises) = (Vec::new(), Vec::new());
    for (position, clause) in rule.body.iter().enumerate() {
        match clause {
            Clause::Test(test) => clauses.push(quote!((#test))),
            Clause::Holds(atom) => {
                let named = |(column, arg): (usize, &Expr)| match is_wildcard(arg) {
                    true => format_ident!("any_{position}_{column}").into_token_stream(),
                    false => arg.to_token_stream(),
                };
                let args: Vec<_> = atom.args.iter().enumerate().map(named).collect();
                let (relation, row) = (&atom.relation, row(atom, &args));
                clauses.push(quote!(#relation(#(#args),*)));
                premises.push(quote!(Premise::Holds(#row)));
            }
            Clause::Absent(atom) => {
                let (relation, args, id) = (&atom.relation, &atom.args, id_of(ontology, atom));
                let pattern = args.iter().map(|arg| match is_wildcard(arg) {
                    true => quote!(None),
                    false => quote!(Some(Column::raw(#arg))),
                });
                clauses.push(quote!(!#relation(#(#args),*)));
                premises.push(quote!(Premise::absent(RelationId(#id), [#(#pattern),*])));
            }
        }
    }
    let head_args: Vec<_> = rule.head.args.iter().map(ToTokens::to_token_stream).collect();
    let (head, head_row) = (&rule.head.relation, row(&rule.head, &head_args));
    quote! {
        #head(#(#head_args),*) <- #(#clauses,)* (recorder::fires(RuleId(#id), || (#head_row, vec![#(#premises),*])));
    }
}
