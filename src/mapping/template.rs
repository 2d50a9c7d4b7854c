//! Text with values from the record in it: `{path}`, or `{path | other.path | 'constant'}` for the first present.

use super::paths::{Node, Paths, Scope, Values};
use crate::model::Scalar;
use crate::model::text::quoted;

/// The default template is always absent.
#[derive(Default)]
pub(super) struct Template {
    pub(super) written: String,
    /// What errors call it: as written, with no braces around it.
    pub(super) name: String,
    /// Each part is the first of its choices that is present.
    parts: Vec<Vec<Choice>>,
}

enum Choice {
    Path(Node),
    Constant(String),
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
            let (inside, after) = opened.split_once('}').ok_or_else(unpaired)?;
            let choice = |text: &str| match text.trim().strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
                Some(constant) => Ok(Choice::Constant(constant.to_owned())),
                None => paths.add(scope, text).map(Choice::Path),
            };
            parts.push(inside.split('|').map(choice).collect::<Result<_, _>>()?);
            rest = after;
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

    pub(super) fn constant(&self) -> Option<&str> {
        match &self.parts[..] {
            [part] => match part.first()? {
                Choice::Constant(text) => Some(text),
                Choice::Path(_) => None,
            },
            _ => None,
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = Node> {
        self.parts
            .iter()
            .flatten()
            .filter_map(|choice| if let Choice::Path(node) = choice { Some(*node) } else { None })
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
        }
    }
    Scalar::Absent
}
