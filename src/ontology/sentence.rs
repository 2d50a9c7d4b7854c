//! Fills the gaps of the ontology's sentences.

use super::{Column, Relation};
use crate::model::{Amount, Currency, Time};

/// Replaces each `{gap}`.
pub(crate) fn fill_gaps(text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let (mut filled, mut rest) = (String::with_capacity(2 * text.len()), text);
    while let Some(start) = memchr::memchr(b'{', rest.as_bytes()) {
        filled.push_str(&rest[..start]);
        let gap;
        (gap, rest) = split(&rest[start + 1..], b'}').unwrap_or((&rest[start + 1..], ""));
        filled.push_str(&value(gap));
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
pub(crate) fn say(relation: &Relation, values: &[Option<i64>], show: impl Fn(usize, i64) -> String) -> String {
    let place = |name: &str| relation.columns.iter().position(|column| *column == name);
    let value = |name: &str| values.get(place(name)?).copied().flatten();
    let fill = |gap: &str| {
        let (figure, currency) = split(gap, b':').map_or((gap, None), |(figure, unit)| (figure, value(unit)));
        let currency = currency.map(Currency::from_raw);
        Some(match (split(figure, b'-'), currency) {
            (None, None) => show(place(figure)?, value(figure)?),
            (None, Some(currency)) => Amount(value(figure)?).of(currency).to_string(),
            (Some((later, earlier)), None) => Time(value(later)?).since(Time(value(earlier)?)).to_string(),
            (Some((larger, smaller)), Some(currency)) => {
                Amount(value(larger)?.saturating_sub(value(smaller)?)).of(currency).to_string()
            }
        })
    };
    fill_gaps(relation.sentence, |gap| {
        fill(gap).unwrap_or_else(|| format!("(any {})", gap.split([':', '-']).next().unwrap_or_default()))
    })
}
