//! Text with values from the record in it: `{path}`, or `{path | other.path | 'constant'}` for the first present.
//! `{path ~ 'expression'}` is the part of the value that the regular expression's group matches.

use regex_lite::Regex;

use super::aggregate::Aggregate;
use super::paths::{Node, Paths, Scope, Values};
use crate::model::Scalar;
use crate::model::text::quoted;

/// The default template is always absent.
#[derive(Default)]
pub(crate) struct Template {
    pub(super) written: String,
    /// What errors call it: as written, with no braces around it.
    pub(crate) name: String,
    /// Each part is the first of its choices that is present.
    parts: Vec<Vec<Choice>>,
}

enum Choice {
    Path(Node),
    Constant(String),
    Cut(Node, Regex),
    Aggregate(Aggregate),
}

impl Choice {
    /// The choice at the start of the text, and the rest from the `|` or `}` that ends it. `None` if nothing ends it.
    fn parse<'t>(text: &'t str, scope: Scope, paths: &mut Paths) -> Result<Option<(Self, &'t str)>, String> {
        let Some((written, rest)) = text.find(['|', '}']).map(|end| text.split_at(end)) else { return Ok(None) };
        if let Some(constant) = written.trim().strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
            return Ok(Some((Self::Constant(constant.to_owned()), rest)));
        }
        if let Some(aggregate) = Aggregate::parse(written, scope, paths)? {
            return Ok(Some((Self::Aggregate(aggregate), rest)));
        }
        let cut = written.split_once('\'').and_then(|(head, _)| Some((head.trim_end().strip_suffix('~')?, head.len())));
        let Some((path, quote)) = cut else { return Ok(Some((Self::Path(paths.add(scope, written)?), rest))) };
        // The expression may hold bars and braces, so only a quote ends it.
        let ends = |(_, rest): &(&str, &str)| rest.trim_start().starts_with(['|', '}']);
        let Some((expression, rest)) = text[quote + 1..].split_once('\'').filter(ends) else { return Ok(None) };
        let regex = Regex::new(expression).map_err(|cause| format!("{}: {cause}", quoted(expression)))?;
        if regex.captures_len() != 2 {
            return Err(format!("{} needs exactly one group in round brackets: the part to keep", quoted(expression)));
        }
        Ok(Some((Self::Cut(paths.add(scope, path)?, regex), rest.trim_start())))
    }
}

impl Template {
    pub(super) fn parse(text: &str, scope: Scope, paths: &mut Paths) -> Result<Self, String> {
        let unpaired = || format!("{} has a brace with no partner", quoted(text));
        let (mut parts, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let Some(opened) = rest.strip_prefix('{') else {
                let (constant, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
                if constant.contains('}') {
                    return Err(unpaired());
                }
                parts.push(vec![Choice::Constant(constant.to_owned())]);
                rest = after;
                continue;
            };
            let mut choices = Vec::new();
            rest = opened;
            loop {
                let (choice, after) = Choice::parse(rest, scope, paths)?.ok_or_else(unpaired)?;
                choices.push(choice);
                rest = &after[1..];
                if after.starts_with('}') {
                    break;
                }
            }
            parts.push(choices);
        }
        Ok(Self { written: text.to_owned(), name: text.trim_matches(['{', '}']).to_owned(), parts })
    }

    /// Refuses bare text, which is more often a path that lacks its braces than a constant.
    pub(super) fn parse_braced(text: &str, scope: Scope, paths: &mut Paths) -> Result<Self, String> {
        if !text.contains(['{', '}']) {
            let [path, constant] = [format!("{{{text}}}"), format!("{{'{text}'}}")].map(|text| quoted(&text));
            return Err(format!("write {path} for a field of the record, or {constant} for a constant"));
        }
        Self::parse(text, scope, paths)
    }

    /// As written, less each `~ 'expression'`.
    pub(super) fn without_expressions(&self) -> String {
        self.parts.iter().flatten().fold(self.written.clone(), |text, choice| match choice {
            Choice::Cut(_, regex) => text.replace(&format!(" ~ '{regex}'"), ""),
            _ => text,
        })
    }

    pub(super) fn constant(&self) -> Option<&str> {
        match &self.parts[..] {
            [part] => match part.first()? {
                Choice::Constant(text) => Some(text),
                Choice::Path(_) | Choice::Cut(..) | Choice::Aggregate(_) => None,
            },
            _ => None,
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = Node> {
        self.parts.iter().flatten().filter_map(|choice| match choice {
            Choice::Path(node) | Choice::Cut(node, _) => Some(*node),
            Choice::Aggregate(aggregate) => Some(aggregate.array),
            Choice::Constant(_) => None,
        })
    }

    /// Absent if any part is.
    pub(super) fn fill<'t>(&'t self, values: &Values<'t>) -> Scalar<'t> {
        let parts = match &self.parts[..] {
            [] => return Scalar::Absent,
            [only] => return first_present(only, values),
            parts => parts,
        };
        let mut joined = String::with_capacity(64);
        for part in parts {
            match (first_present(part, values), &part[..]) {
                (_, [Choice::Constant(text)]) => joined.push_str(text),
                (Scalar::Text(text), _) => joined.push_str(text.trim()),
                (Scalar::Number(digits), _) => joined.push_str(digits),
                (absent_or_unusable, _) => return absent_or_unusable,
            }
        }
        Scalar::text(joined)
    }
}

#[inline(always)]
fn first_present<'t>(choices: &'t [Choice], values: &Values<'t>) -> Scalar<'t> {
    for choice in choices {
        match choice {
            Choice::Constant(text) => return Scalar::text(text.as_str()),
            Choice::Path(node) => match values.get(*node).scalar() {
                Scalar::Absent => {}
                present => return present,
            },
            Choice::Aggregate(aggregate) => match aggregate.of(values.get(aggregate.array)) {
                Scalar::Absent => {}
                present => return present,
            },
            Choice::Cut(node, regex) => match cut(values.get(*node).scalar(), regex) {
                Scalar::Absent => {}
                present => return present,
            },
        }
    }
    Scalar::Absent
}

/// Absent if the expression does not match.
fn cut<'t>(whole: Scalar<'t>, regex: &Regex) -> Scalar<'t> {
    let Ok(Some(text)) = whole.read("") else { return whole };
    let part = regex.captures(text).and_then(|groups| groups.get(1)).map(|part| part.as_str().trim());
    part.filter(|part| !part.is_empty()).map_or(Scalar::Absent, |part| Scalar::text(part.to_owned()))
}
