//! Writes the Rust that `src/ontology` and `src/audit` include: tables, types and programs.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Index;

use super::comparisons::Classes;
use super::crepe;
use super::syntax::{Atom, Enum, Input, Ontology, Program, Purpose, Relation, Rule, Term, gaps};

/// The names and sentences of all rules, and the code of those that judge payouts.
pub fn ontology(ontology: &Ontology, strata: &[usize]) -> TokenStream {
    let relations = ontology.relations.iter().zip(strata).map(|(relation, stratum)| relation_entry(relation, *stratum));
    let rules = ontology.rules.iter().map(|rule| rule_entry(ontology, rule));
    let programs = || ontology.programs.iter().filter(|program| !program.place.is_audit());
    let gathers = programs().enumerate().map(gather);
    let (tables, (classes, of_policy)): (Vec<_>, (Vec<_>, Vec<_>)) =
        programs().map(|it| Classes::of(ontology, it).table(ontology, it)).unzip();
    let (count, classes) = (tables.len(), classes.into_iter().max().unwrap_or_default());
    let (files, code) = (&ontology.files, code(ontology, false));
    quote! {
        pub(crate) static RELATIONS: &[Relation] = &[#(#relations),*];
        pub(crate) static RULES: &[Rule] = &[#(#rules),*];
        /// Each ontology file's path and text.
        pub(crate) static FILES: &[(&str, &str)] =
            &[#((#files, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", #files)))),*];
        /// For each program by its number, how its rules compare each column of each input.
        const COMPARISONS: [&[(RelationId, &[Comparison])]; #count] = [#(#tables),*];
        /// The most classes of columns that a program has.
        const CLASSES: usize = #classes;
        /// For each program, how many of its classes the policy's facts can have values in. They are the first.
        const POLICY_CLASSES: [usize; #count] = [#(#of_policy),*];
        /// Gives a program's `number`, or calls the slicer's method for `all` its inputs, its `policy` ones or the `rest`.
        macro_rules! gather { #(#gathers)* }
        pub(crate) use gather;
        #code
    }
}

/// The code of the rules that judge an agent's run.
pub fn audit(ontology: &Ontology) -> TokenStream {
    let (sayings, code) = (ontology.rules.iter().map(saying), code(ontology, true));
    quote! {
        /// For each rule, its `says` text, and the premise and column that fill each gap.
        pub(crate) static SAYINGS: &[(&str, &[(usize, usize)])] = &[#(#sayings),*];
        #code
    }
}

/// It is included beside a module `sorts`, which has `Sort`, `HasSort` and every column's type.
fn code(ontology: &Ontology, audit: bool) -> TokenStream {
    let enums = ontology.enums.iter().filter(|declared| declared.place.is_audit() == audit).map(enum_type);
    let own = ontology.relations.iter().enumerate().filter(|(_, relation)| relation.place.is_audit() == audit);
    let facts = own.map(|(id, relation)| fact_type(id as u16, relation));
    let sorts = ontology.relations.iter().map(|relation| {
        let columns = relation.columns.iter().filter(|_| relation.place.is_audit() == audit).map(|it| &it.sort);
        quote!(&[#(<sorts::#columns as sorts::HasSort>::SORT),*])
    });
    let programs = ontology.programs.iter().filter(|program| program.place.is_audit() == audit);
    let programs = programs.map(|program| crepe::program(ontology, program));
    quote! {
        /// The sorts of each relation's columns. A relation that is compiled elsewhere has none here.
        pub(crate) static SORTS: &[&[sorts::Sort]] = &[#(#sorts),*];
        pub(crate) mod enums {
            use super::sorts::{HasSort, Sort};
            use crate::ontology::Column;
            #(#enums)*
        }
        #[allow(dead_code, reason = "Rust names only some of the relations")]
        pub(crate) mod facts {
            use super::sorts;
            use crate::ontology::{Column, Fact, RelationId, Row};
            #(#facts)*
        }
        pub(crate) mod programs { #(#programs)* }
    }
}

fn relation_entry(relation: &Relation, stratum: usize) -> TokenStream {
    let name = relation.name.to_string();
    let sentence = &relation.sentence;
    let columns = relation.columns.iter().map(|column| &column.name);
    let purpose = match &relation.purpose {
        Purpose::Input { .. } => quote!(Input),
        Purpose::Derived => quote!(Derived),
        Purpose::Output => quote!(Output),
        Purpose::Status(name) => quote!(Status(#name)),
        Purpose::Intent(name) => quote!(Intent(#name)),
        Purpose::Alert(name) => quote!(Alert(#name)),
        Purpose::Reason { invariant, name, each, awaits_approval } => {
            let each = option(relation.columns.iter().position(|column| Some(&column.name) == each.as_ref()));
            quote!(Reason { invariant: #invariant, name: #name, each: #each, awaits_approval: #awaits_approval })
        }
    };
    quote! {
        Relation {
            name: #name, purpose: Purpose::#purpose, columns: &[#(#columns),*],
            sentence: #sentence, stratum: #stratum,
        }
    }
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn rule_entry(ontology: &Ontology, rule: &Rule) -> TokenStream {
    let Rule { name, sentence, text, .. } = rule;
    let (program, file, line) = (rule.program.to_string(), &rule.place.file, rule.place.line);
    let atom = |(atom, negated): (&Atom, bool)| {
        let relation = crepe::relation_id(ontology, &atom.relation);
        let constants = atom.terms.iter().map(|term| match term {
            Term::Constant { sort, variant } => option(ontology.constant(sort, variant).map(|raw| raw as i64)),
            Term::Any | Term::Variable(_) => quote!(None),
        });
        quote!(Atom { relation: #relation, negated: #negated, constants: &[#(#constants),*] })
    };
    let (head, body) = (crepe::relation_id(ontology, &rule.head.relation), rule.premises().map(atom));
    quote! {
        Rule {
            name: #name, program: #program, head: #head, body: &[#(#body),*],
            sentence: #sentence, text: #text, file: #file, line: #line,
        }
    }
}

fn saying(rule: &Rule) -> TokenStream {
    let text = &rule.saying;
    let places = gaps(text).filter_map(|gap| rule.binding(gap)).map(|(premise, column)| quote!((#premise, #column)));
    quote!((#text, &[#(#places),*]))
}

/// A program's arms of `gather!`. An input that the slicer has no method for fails to compile.
fn gather((number, program): (usize, &Program)) -> TokenStream {
    let constant = crepe::constant_name(program);
    let call = |Input { relation, is_witness, is_policy }: &Input| {
        let method = format_ident!("{}", snake_case(&relation.to_string()));
        let slicer = if *is_policy { quote!($slicer.policy()) } else { quote!($slicer) };
        quote!(#slicer.#method(&mut $sink.rows::<$crate::ontology::facts::#relation>(#is_witness));)
    };
    let arms = [("all", None), ("policy", Some(true)), ("rest", Some(false))].map(|(part, is_policy)| {
        let calls = program.inputs.iter().filter(|it| is_policy.is_none_or(|wanted| it.is_policy == wanted)).map(call);
        let part = format_ident!("{part}");
        quote!((#constant, #part, $slicer:expr, $sink:expr) => {{ let _ = &$sink; #(#calls)* }};)
    });
    quote!((#constant, number) => { #number }; #(#arms)*)
}

fn snake_case(name: &str) -> String {
    let letters = name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
    letters.skip(1).collect::<String>().to_lowercase()
}

fn enum_type(Enum { name, variants, .. }: &Enum) -> TokenStream {
    let (variants, words): (Vec<_>, Vec<_>) = variants.iter().map(|(variant, words)| (variant, words)).unzip();
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum #name { #(#variants),* }
        impl #name {
            pub(crate) const ALL: &[Self] = &[#(Self::#variants),*];
        }
        impl HasSort for #name {
            const SORT: Sort = Sort::Enum(&(&[#(#words),*] as &[&str]));
        }
        impl Column for #name {
            #[inline]
            fn raw(self) -> i64 { self as i64 }
            fn from_raw(raw: i64) -> Self { Self::ALL[raw as usize] }
        }
    }
}

fn fact_type(id: u16, relation: &Relation) -> TokenStream {
    let name = &relation.name;
    let sorts: Vec<_> = relation.columns.iter().map(|column| &column.sort).collect();
    let fields: Vec<_> = (0..sorts.len()).map(Index::from).collect();
    quote! {
        #[derive(Clone, Copy)]
        pub(crate) struct #name(#(pub(crate) sorts::#sorts),*);
        impl Fact for #name {
            const RELATION: RelationId = RelationId(#id);
            #[inline(always)]
            fn row(self) -> Row { Row::new(Self::RELATION, [#(self.#fields.raw()),*]) }
            #[inline]
            fn of(row: &Row) -> Option<Self> {
                if row.relation == Self::RELATION { Some(Self(#(Column::from_raw(row.values[#fields])),*)) } else { None }
            }
        }
    }
}
