//! Fills the gaps of the ontology's sentences.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Column, Relation};
use crate::model::{Amount, Currency, Time};

/// Replaces each `{gap}` by what `fill` adds for it.
pub(crate) fn fill_gaps(text: &str, mut fill: impl FnMut(&mut String, &str)) -> String {
    let (mut filled, mut rest) = (String::with_capacity(2 * text.len()), text);
    while let Some(start) = memchr::memchr(b'{', rest.as_bytes()) {
        filled.push_str(&rest[..start]);
        let gap;
        (gap, rest) = split(&rest[start + 1..], b'}').unwrap_or((&rest[start + 1..], ""));
        fill(&mut filled, gap);
    }
    filled + rest
}

/// As [`str::split_once`], which takes several times as long on a text this short.
#[inline]
fn split(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().position(|byte| byte == mark).map(|place| (&text[..place], &text[place + 1..]))
}

/// A relation's sentence about these values. `show` words the value of a column, which it is given by its place.
///
/// `{a:b}` is an amount in currency `b`, and `{a-b}` a difference of amounts or, with no currency, of times.
/// A column with no value stands for any.
pub(crate) fn say<'v>(
    relation: &Relation,
    values: &[Option<i64>],
    show: impl Fn(usize, i64) -> Cow<'v, str>,
) -> String {
    let place = |name: &str| relation.columns.iter().position(|column| *column == name);
    let value = |name: &str| values.get(place(name)?).copied().flatten();
    let fill = |out: &mut String, gap: &str| {
        let (figure, currency) = split(gap, b':').map_or((gap, None), |(figure, unit)| (figure, value(unit)));
        let currency = currency.map(Currency::from_raw);
        let written = match (split(figure, b'-'), currency) {
            (None, None) => out.write_str(&place(figure).and_then(|place| Some(show(place, (*values.get(place)?)?)))?),
            (None, Some(currency)) => Amount(value(figure)?).of(currency).write_to(out),
            (Some((later, earlier)), None) => write!(out, "{}", Time(value(later)?).since(Time(value(earlier)?))),
            (Some((larger, smaller)), Some(currency)) => {
                Amount(value(larger)?.saturating_sub(value(smaller)?)).of(currency).write_to(out)
            }
        };
        written.ok()
    };
    fill_gaps(relation.sentence, |out, gap| {
        if fill(out, gap).is_none() {
            out.extend(["(any ", gap.split([':', '-']).next().unwrap_or_default(), ")"]);
        }
    })
}
