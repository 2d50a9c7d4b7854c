//! Reads the ontology's syntax: crepe's own, plus names, sentences, enums and each program's inputs.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, BinOp, Expr, Ident, LitStr, Token, braced, parenthesized};

use super::syntax::{
    Atom, Clause, Column, Comparison, Enum, Input, Ontology, Place, Program, Purpose, Relation, Rule, Term,
};

/// Adds what a file declares to the ontology.
pub fn read(ontology: &mut Ontology, file: &str, text: &str) -> Result<(), String> {
    ontology.files.push(file.to_owned());
    let parser = |input: ParseStream| items(ontology, input, file, text);
    parser.parse_str(text).map_err(|cause| format!("{file}:{}: {cause}", cause.span().start().line))
}

fn items(ontology: &mut Ontology, input: ParseStream, file: &str, text: &str) -> syn::Result<()> {
    let mut program = None;
    while !input.is_empty() {
        let attributes = input.call(Attribute::parse_outer)?;
        let (sentence, saying) = (texts(&attributes, "doc"), texts(&attributes, "says"));
        let line = input.span().start().line;
        let place = Place { file: file.to_owned(), line };
        if input.peek(Token![@]) || input.peek(Token![struct]) {
            ontology.relations.push(relation(input, sentence, place)?);
            continue;
        }
        let name = input.call(Ident::parse_any)?;
        if name == "enum" {
            ontology.enums.push(enumeration(input, place)?);
        } else if name == "inputs" || name == "query" {
            ontology.programs.push(declared_program(input, name == "query", place)?);
        } else if name == "invariants" {
            ontology.invariants.extend(names(input)?);
        } else if name == "ordered" {
            ontology.ordered.extend(names(input)?);
        } else if name == "program" {
            program = Some(input.parse::<Ident>()?);
            input.parse::<Token![;]>()?;
        } else {
            let program = program.clone().ok_or_else(|| input.error("`program NAME;` must come before a rule"))?;
            input.parse::<Token![:]>()?;
            let head = input.parse()?;
            input.parse::<Token![<-]>()?;
            let body = Punctuated::<Clause, Token![,]>::parse_separated_nonempty(input)?.into_iter().collect();
            let last = input.parse::<Token![;]>()?.span.end().line;
            let text = text.lines().take(last).skip(line - 1).collect::<Vec<_>>().join("\n");
            ontology.rules.push(Rule { name: name.to_string(), program, head, body, sentence, saying, text, place });
        }
    }
    Ok(())
}

fn texts(attributes: &[Attribute], name: &str) -> String {
    let named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    let lines = named.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ")
}

fn enumeration(input: ParseStream, place: Place) -> syn::Result<Enum> {
    let (name, inner) = (input.parse()?, in_braces(input)?);
    let variant = |input: ParseStream| {
        let (name, _, words) = (input.parse()?, input.parse::<Token![=]>()?, input.parse::<LitStr>()?);
        Ok((name, words.value()))
    };
    Ok(Enum { name, variants: inner.parse_terminated(variant, Token![,])?.into_iter().collect(), place })
}

fn in_braces(input: ParseStream<'_>) -> syn::Result<syn::parse::ParseBuffer<'_>> {
    let inner;
    braced!(inner in input);
    Ok(inner)
}

fn in_brackets(input: ParseStream<'_>) -> syn::Result<syn::parse::ParseBuffer<'_>> {
    let inner;
    parenthesized!(inner in input);
    Ok(inner)
}

/// `inputs NAME { complete A, B; policy C; witness D; gives reason; }`, or the same after `query NAME(Relation)`.
fn declared_program(input: ParseStream, is_query: bool, place: Place) -> syn::Result<Program> {
    let name = input.parse()?;
    let query = if is_query { Some(in_brackets(input)?.parse()?) } else { None };
    let (inner, mut inputs, mut gives) = (in_braces(input)?, Vec::new(), Vec::new());
    while !inner.is_empty() {
        let mode: Ident = inner.parse()?;
        if mode == "gives" {
            gives.extend(names(&inner)?);
        } else if mode == "complete" || mode == "witness" || mode == "policy" {
            let (is_witness, is_policy) = (mode == "witness", mode == "policy");
            inputs.extend(names(&inner)?.into_iter().map(|relation| Input { relation, is_witness, is_policy }));
        } else {
            return Err(syn::Error::new(mode.span(), "expected `complete` or `witness`, or `policy`, or `gives`"));
        }
    }
    Ok(Program { name, query, inputs, gives, place })
}

/// `A, B, C;`
fn names(input: ParseStream) -> syn::Result<Vec<Ident>> {
    let names = Punctuated::<Ident, Token![,]>::parse_separated_nonempty(input)?;
    input.parse::<Token![;]>().map(|_| names.into_iter().collect())
}

fn relation(input: ParseStream, sentence: String, place: Place) -> syn::Result<Relation> {
    let purpose = if input.peek(Token![@]) { input.parse()? } else { Purpose::Derived };
    input.parse::<Token![struct]>()?;
    let name = input.parse()?;
    let columns = in_brackets(input)?.parse_terminated(Column::parse, Token![,])?.into_iter().collect();
    input.parse::<Token![;]>()?;
    Ok(Relation { name, purpose, columns, sentence, place })
}

impl Parse for Purpose {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        input.parse::<Token![@]>()?;
        let tag: Ident = input.parse()?;
        let mut words = Vec::new();
        if input.peek(syn::token::Paren) {
            let inner = in_brackets(input)?;
            while !inner.is_empty() {
                words.push(inner.call(Ident::parse_any)?.to_string());
                inner.parse::<Option<Token![,]>>()?;
            }
        }
        let awaits_approval = tag == "reason" && words.pop_if(|last| last == "awaits_approval").is_some();
        let reason = |invariant: &String, name: &String, each: Option<&String>| Self::Reason {
            invariant: invariant.clone(),
            name: name.clone(),
            each: each.cloned(),
            awaits_approval,
        };
        match (tag.to_string().as_str(), words.as_slice()) {
            ("input", []) => Ok(Self::Input { per: Vec::new() }),
            ("input", [per, columns @ ..]) if per == "per" => Ok(Self::Input { per: columns.to_vec() }),
            ("output", []) => Ok(Self::Output),
            ("status", [name]) => Ok(Self::Status(name.clone())),
            ("intent", [name]) => Ok(Self::Intent(name.clone())),
            ("alert", [name]) => Ok(Self::Alert(name.clone())),
            ("reason", [invariant, name]) => Ok(reason(invariant, name, None)),
            ("reason", [invariant, name, each, column]) if each == "each" => Ok(reason(invariant, name, Some(column))),
            _ => Err(syn::Error::new(
                tag.span(),
                "expected @input[(per COLUMNS)], @output, @status(NAME), @intent(NAME), @alert(NAME) \
                 or @reason(INVARIANT, NAME[, each COLUMN][, awaits_approval])",
            )),
        }
    }
}

impl Parse for Column {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = input.call(Ident::parse_any)?.to_string();
        input.parse::<Token![:]>()?;
        Ok(Self { name, sort: input.parse()? })
    }
}

impl Parse for Clause {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.peek(Token![for]) || input.peek(Token![let]) {
            // They would make values that no fact holds, which the memo cannot see.
            Err(input.error("`for` and `let` clauses are not supported"))
        } else if input.peek(syn::token::Paren) {
            let test = in_brackets(input)?.parse()?;
            let compared = comparisons(&test)?;
            Ok(Self::Test(Box::new(test), compared))
        } else if input.parse::<Option<Token![!]>>()?.is_some() {
            input.parse().map(Self::Absent)
        } else {
            input.parse().map(Self::Holds)
        }
    }
}

impl Parse for Atom {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let relation = input.parse()?;
        let written = in_brackets(input)?.parse_terminated(Expr::parse, Token![,])?;
        Ok(Self { relation, terms: written.iter().map(term).collect::<Result<_, _>>()? })
    }
}

/// Tests may only compare, because the memo reuses a result for facts that compare alike.
fn comparisons(test: &Expr) -> syn::Result<Vec<Comparison>> {
    use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    match test {
        Expr::Paren(inner) => comparisons(&inner.expr),
        Expr::Binary(both) if matches!(both.op, And(_) | Or(_)) => {
            Ok(comparisons(&both.left)?.into_iter().chain(comparisons(&both.right)?).collect())
        }
        Expr::Binary(sides) if matches!(sides.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_)) => {
            let needs_order = !matches!(sides.op, Eq(_) | Ne(_));
            Ok(vec![Comparison { sides: [term(&sides.left)?, term(&sides.right)?], needs_order }])
        }
        _ => Err(syn::Error::new_spanned(test, "a test may only compare")),
    }
}

/// Any other value, such as an amount, would be hidden from the memo, whose result would then serve other amounts.
fn term(written: &Expr) -> syn::Result<Term> {
    let names: Vec<_> = match written {
        Expr::Infer(_) => return Ok(Term::Any),
        Expr::Path(path) if path.qself.is_none() => path.path.segments.iter().map(|part| part.ident.clone()).collect(),
        _ => Vec::new(),
    };
    match names.as_slice() {
        [name] if name.to_string().starts_with(char::is_lowercase) => Ok(Term::Variable(name.clone())),
        [sort, variant] => Ok(Term::Constant { sort: sort.clone(), variant: variant.clone() }),
        _ => Err(syn::Error::new_spanned(
            written,
            "expected a variable, `_` or a constant of an enum; an amount or the result of arithmetic must come from a base fact",
        )),
    }
}
