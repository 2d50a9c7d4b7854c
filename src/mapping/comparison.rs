//! Compares sums of a record's whole numbers, as in `{captured} + {refunded} >= {amount}`.

use std::cmp::Ordering;

use super::paths::{Paths, Scope, Values};
use super::template::Template;
use crate::Error;
use crate::model::text::quoted;

/// The longer signs come first, since they hold the shorter ones.
const SIGNS: [(&str, &[Ordering]); 5] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
    ("=", &[Ordering::Equal]),
];

pub(super) struct Comparison {
    left: Vec<Template>,
    right: Vec<Template>,
    accepted: &'static [Ordering],
}

impl Comparison {
    pub(super) fn parse(text: &str, scope: Scope, paths: &mut Paths) -> Result<Self, String> {
        let split = SIGNS.iter().find_map(|(sign, accepted)| Some((text.split_once(sign)?, *accepted)));
        let ((left, right), accepted) =
            split.ok_or_else(|| format!("{} has none of =, <, >, <= and >=", quoted(text)))?;
        let mut term = |term: &str| match term.parse::<i64>() {
            Ok(_) => Template::parse(term, scope, paths),
            Err(_) => Template::parse_braced(term, scope, paths),
        };
        let mut sum = |side: &str| side.split('+').map(str::trim).map(&mut term).collect::<Result<_, _>>();
        Ok(Self { left: sum(left)?, right: sum(right)?, accepted })
    }

    /// False if a number is absent.
    pub(super) fn holds<'t>(&'t self, values: &Values<'t>) -> Result<bool, Error> {
        let Some(left) = sum(&self.left, values)? else { return Ok(false) };
        Ok(sum(&self.right, values)?.is_some_and(|right| self.accepted.contains(&left.cmp(&right))))
    }
}

fn sum<'t>(terms: &'t [Template], values: &Values<'t>) -> Result<Option<i128>, Error> {
    let mut sum = 0;
    for term in terms {
        let value = term.fill(values);
        let Some(written) = value.read(&term.name)? else { return Ok(None) };
        // A data frame writes 1500 as 1500.0.
        let number = written.strip_suffix(".0").unwrap_or(written).parse::<i64>();
        sum += i128::from(
            number.map_err(|_| Error::field(&term.name, format!("{} is not a whole number", quoted(written))))?,
        );
    }
    Ok(Some(sum))
}
