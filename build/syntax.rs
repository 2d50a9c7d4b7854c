//! The ontology's syntax: crepe's own, plus column names, rule names and sentences.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, Token, parenthesized};

#[derive(Default)]
pub struct Ontology {
    pub files: Vec<String>,
    pub relations: Vec<Relation>,
    pub rules: Vec<Rule>,
}

pub struct Place {
    pub file: String,
    pub line: usize,
}

pub struct Relation {
    pub name: Ident,
    pub purpose: Purpose,
    pub columns: Vec<Column>,
    pub sentence: String,
    pub place: Place,
}

pub enum Purpose {
    Input,
    Derived,
    Output,
    Reason { invariant: String, name: String, each: Option<String> },
    Status(String),
    Intent(String),
}

pub struct Column {
    pub name: String,
    pub sort: Ident,
}

pub struct Rule {
    pub name: String,
    pub program: Ident,
    pub head: Atom,
    pub body: Vec<Clause>,
    pub sentence: String,
    /// What one firing says, with `{variable}` gaps. Most rules have none.
    pub saying: String,
    pub text: String,
    pub place: Place,
}

pub enum Clause {
    Holds(Atom),
    Absent(Atom),
    Test(Expr),
}

pub struct Atom {
    pub relation: Ident,
    pub args: Vec<Expr>,
}

impl Place {
    pub fn fault(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }
}

impl Rule {
    /// The atoms of the body, each with whether it is negated.
    pub fn premises(&self) -> impl Iterator<Item = (&Atom, bool)> {
        self.body.iter().filter_map(|clause| match clause {
            Clause::Holds(atom) => Some((atom, false)),
            Clause::Absent(atom) => Some((atom, true)),
            Clause::Test(_) => None,
        })
    }

    /// The variables that the saying names, in its order.
    pub fn gaps(&self) -> impl Iterator<Item = &str> {
        self.saying.split('{').skip(1).filter_map(|rest| rest.split('}').next())
    }

    /// The premise and column that first bind a variable.
    pub fn binding(&self, name: &str) -> Option<(usize, usize)> {
        self.premises().enumerate().filter(|(_, (_, negated))| !negated).find_map(|(premise, (atom, _))| {
            Some((premise, atom.args.iter().position(|arg| variable(arg).as_deref() == Some(name))?))
        })
    }
}

impl Ontology {
    pub fn position(&self, relation: &Ident) -> Option<usize> {
        self.relations.iter().position(|declared| declared.name == *relation)
    }

    pub fn read(&mut self, file: &str, text: &str) -> Result<(), String> {
        self.files.push(file.to_owned());
        let parser = |input: ParseStream| self.items(input, file, text);
        parser.parse_str(text).map_err(|cause| format!("{file}:{}: {cause}", cause.span().start().line))
    }

    fn items(&mut self, input: ParseStream, file: &str, text: &str) -> syn::Result<()> {
        let mut program = None;
        while !input.is_empty() {
            let attributes = input.call(Attribute::parse_outer)?;
            let (sentence, saying) = (texts(&attributes, "doc"), texts(&attributes, "says"));
            let line = input.span().start().line;
            let place = Place { file: file.to_owned(), line };
            if input.peek(Token![@]) || input.peek(Token![struct]) {
                self.relations.push(relation(input, sentence, place)?);
                continue;
            }
            let name: Ident = input.parse()?;
            if name == "program" {
                program = Some(input.parse::<Ident>()?);
                input.parse::<Token![;]>()?;
                continue;
            }
            let program = program.clone().ok_or_else(|| input.error("`program NAME;` must come before a rule"))?;
            input.parse::<Token![:]>()?;
            let head = input.parse()?;
            input.parse::<Token![<-]>()?;
            let body = Punctuated::<Clause, Token![,]>::parse_separated_nonempty(input)?;
            let last = input.parse::<Token![;]>()?.span.end().line;
            self.rules.push(Rule {
                name: name.to_string(),
                program,
                head,
                body: body.into_iter().collect(),
                sentence,
                saying,
                text: text.lines().take(last).skip(line - 1).collect::<Vec<_>>().join("\n"),
                place,
            });
        }
        Ok(())
    }
}

fn texts(attributes: &[Attribute], name: &str) -> String {
    let named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    let lines = named.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ")
}

fn relation(input: ParseStream, sentence: String, place: Place) -> syn::Result<Relation> {
    let purpose = if input.peek(Token![@]) { input.parse()? } else { Purpose::Derived };
    input.parse::<Token![struct]>()?;
    let name = input.parse()?;
    let inner;
    parenthesized!(inner in input);
    let columns = inner.parse_terminated(Column::parse, Token![,])?.into_iter().collect();
    input.parse::<Token![;]>()?;
    Ok(Relation { name, purpose, columns, sentence, place })
}

impl Parse for Purpose {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        input.parse::<Token![@]>()?;
        let tag: Ident = input.parse()?;
        let mut words = Vec::new();
        if input.peek(syn::token::Paren) {
            let inner;
            parenthesized!(inner in input);
            while !inner.is_empty() {
                words.push(inner.call(Ident::parse_any)?.to_string());
                inner.parse::<Option<Token![,]>>()?;
            }
        }
        let reason = |invariant: &String, name: &String, each: Option<&String>| Self::Reason {
            invariant: invariant.clone(),
            name: name.clone(),
            each: each.cloned(),
        };
        match (tag.to_string().as_str(), words.as_slice()) {
            ("input", []) => Ok(Self::Input),
            ("output", []) => Ok(Self::Output),
            ("status", [name]) => Ok(Self::Status(name.clone())),
            ("intent", [name]) => Ok(Self::Intent(name.clone())),
            ("reason", [invariant, name]) => Ok(reason(invariant, name, None)),
            ("reason", [invariant, name, each, column]) if each == "each" => Ok(reason(invariant, name, Some(column))),
            _ => Err(syn::Error::new(
                tag.span(),
                "expected @input, @output, @status(NAME), @intent(NAME) or @reason(INVARIANT, NAME[, each COLUMN])",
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
            // `for` variables fail to join in crepe 0.2.0, and `let` would make values that no fact holds.
            Err(input.error("`for` and `let` clauses are not supported"))
        } else if input.peek(syn::token::Paren) {
            let inner;
            parenthesized!(inner in input);
            inner.parse().map(Self::Test)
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
        let inner;
        parenthesized!(inner in input);
        let args = inner.parse_terminated(Expr::parse, Token![,])?.into_iter().collect();
        Ok(Self { relation, args })
    }
}

/// The name of the variable that an argument is, if it is one.
pub fn variable(arg: &Expr) -> Option<String> {
    let Expr::Path(path) = arg else { return None };
    let name = path.path.get_ident()?.to_string();
    name.starts_with(|first: char| first.is_lowercase()).then_some(name)
}

pub fn is_wildcard(arg: &Expr) -> bool {
    matches!(arg, Expr::Infer(_))
}
