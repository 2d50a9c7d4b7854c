//! Fills the gaps of the ontology's sentences.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::OnceLock;

use super::{Column, RELATIONS, RelationId};
use crate::model::{Amount, Currency, Time};

/// A sentence about a relation's columns.
///
/// `{a:b}` is an amount in currency `b`, and `{a-b}` a difference of amounts or, with no currency, of times.
pub(crate) struct Sentence {
    /// Each piece of text, with the gap after it.
    pieces: Vec<(&'static str, Option<Gap>)>,
    length: usize,
}

/// Its columns are given by their places. One that the relation lacks is beyond them all.
struct Gap {
    name: &'static str,
    column: usize,
    less: Option<usize>,
    currency: Option<usize>,
}

/// Each piece of the text, with what stands in the `{gap}` after it.
pub(crate) fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    text.split_inclusive('}').map(|piece| match piece.split_once('{') {
        Some((before, gap)) => (before, Some(gap.trim_end_matches('}'))),
        None => (piece, None),
    })
}

impl RelationId {
    /// What a row says.
    pub(crate) fn sentence(self) -> &'static Sentence {
        static ALL: [OnceLock<Sentence>; RELATIONS.len()] = [const { OnceLock::new() }; RELATIONS.len()];
        ALL[usize::from(self.0)].get_or_init(|| Sentence::about(self, self.get().sentence))
    }
}

impl Sentence {
    pub(crate) fn about(relation: RelationId, text: &'static str) -> Self {
        let place = |name| relation.get().columns.iter().position(|column| *column == name).unwrap_or(usize::MAX);
        let split = |text: &'static str, mark| text.split_once(mark).map_or((text, None), |(a, b)| (a, Some(place(b))));
        let gap = |gap| {
            let (figure, currency) = split(gap, ':');
            let (name, less) = split(figure, '-');
            Gap { name, column: place(name), less, currency }
        };
        Self { pieces: pieces(text).map(|(text, name)| (text, name.map(gap))).collect(), length: text.len() }
    }

    /// `show` words the value of a column, which it is given by its place. A column with no value stands for any.
    pub(crate) fn say<'v>(&self, values: &[Option<i64>], show: impl Fn(usize, i64) -> Cow<'v, str>) -> String {
        let value = |column: usize| values.get(column).copied().flatten();
        let fill = |out: &mut String, gap: &Gap| {
            let (first, currency) = (value(gap.column)?, gap.currency.and_then(value).map(Currency::from_raw));
            let written = match (gap.less, currency) {
                (None, None) => out.write_str(&show(gap.column, first)),
                (None, Some(currency)) => write!(out, "{}", Amount(first).of(currency)),
                (Some(less), None) => write!(out, "{}", Time(first).since(Time(value(less)?))),
                (Some(less), Some(currency)) => {
                    write!(out, "{}", Amount(first.saturating_sub(value(less)?)).of(currency))
                }
            };
            written.ok()
        };
        let mut said = String::with_capacity(2 * self.length);
        for (text, gap) in &self.pieces {
            said.push_str(text);
            if let Some(gap) = gap
                && fill(&mut said, gap).is_none()
            {
                said.extend(["(any ", gap.name, ")"]);
            }
        }
        said
    }
}
