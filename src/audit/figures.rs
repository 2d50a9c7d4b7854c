//! Finds the amounts in prose, such as a task or the summary of a request for approval.

use std::fmt;

use crate::model::{Amount, Currency};

const DOLLARS: [&str; 7] = ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"];
/// Characters on each side of a number that can bear on it.
const CONTEXT: usize = 48;
/// What may stand between "refund" and its amount.
const FILLERS: [&str; 6] = ["of", "exactly", "amount", "only", "just", "is"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Figure {
    pub(super) amount: Amount,
    pub(super) currency: Option<Currency>,
    /// The currency was a `$` or "dollars", which several countries use.
    any_dollar: bool,
    has_cents: bool,
    /// It stands next to the word "refund".
    pub(super) is_refund: bool,
}

/// A currency, and whether it could be any dollar.
type Unit = (Currency, bool);

impl Figure {
    pub(super) fn exact(amount: Amount, currency: Option<Currency>) -> Self {
        Self { amount, currency, any_dollar: false, has_cents: true, is_refund: true }
    }

    /// A bare whole number is more often a count.
    pub(super) fn is_money(&self) -> bool {
        self.currency.is_some() || self.has_cents
    }

    pub(super) fn may_be_in(&self, currency: Currency) -> bool {
        self.currency.is_none_or(|own| own == currency) || (self.any_dollar && DOLLARS.contains(&currency.code()))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.currency {
            Some(currency) => self.amount.of(currency).fmt(out),
            None => self.amount.fmt(out),
        }
    }
}

/// Each number that is not part of an id, a date or a percentage.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = Figure> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find(|letter: char| letter.is_ascii_digit())?;
            let run = text[start..].split(|letter: char| !letter.is_ascii_digit() && !",.".contains(letter)).next()?;
            from = start + run.len();
            let digits = run.trim_end_matches([',', '.']);
            let (before, after) = (&text[..start], &text[start + digits.len()..]);
            let before = &before[before.char_indices().nth_back(CONTEXT).map_or(0, |(place, _)| place)..];
            let after = &after[..after.char_indices().nth(CONTEXT).map_or(after.len(), |(place, _)| place)];
            if let Some(figure) = figure(before, digits, after) {
                return Some(figure);
            }
        }
    })
}

fn figure(before: &str, digits: &str, after: &str) -> Option<Figure> {
    let (amount, has_cents) = decimal(digits)?;
    let (prefix, suffix) = (unit_before(before), unit_after(after));
    // In "order 1042 USD 5.00" the code belongs to the second number.
    let suffix = suffix.filter(|(_, rest)| has_cents || !rest.trim_start().starts_with(char::is_numeric));
    let (mut left, mut right) = (before.chars().rev(), after.chars());
    let glued_left = match left.next() {
        Some('-' | '_' | '/') => left.next().is_some_and(char::is_alphanumeric),
        Some(':') => left.next().is_some_and(char::is_numeric),
        last => last.is_some_and(|last| last == '#' || last.is_ascii_alphabetic()) && prefix.is_none(),
    };
    let glued_right = match right.next() {
        Some('-' | '/' | ':') => right.next().is_some_and(char::is_numeric),
        next => next.is_some_and(|next| next == '%' || next.is_ascii_alphabetic()) && suffix.is_none(),
    };
    let unit = suffix.or(prefix).map(|(unit, _)| unit);
    let (before, after) = (prefix.map_or(before, |(_, rest)| rest), suffix.map_or(after, |(_, rest)| rest));
    let mut earlier = before.rsplit([' ', ':']).filter(|word| !word.is_empty()).take(4);
    let beside = [earlier.find(|word| !FILLERS.contains(word)), after.split_whitespace().next()];
    let is_refund = |word: &str| word.get(..6).is_some_and(|stem| stem.eq_ignore_ascii_case("refund"));
    (!glued_left && !glued_right).then(|| Figure {
        amount,
        currency: unit.map(|(currency, _)| currency),
        any_dollar: unit.is_some_and(|(_, any_dollar)| any_dollar),
        has_cents,
        is_refund: beside.into_iter().flatten().any(|word| is_refund(word) && !word.ends_with("ed")),
    })
}

/// Reads `1,250.00`, `1.250,00`, `1,250` or `12,50`, and says whether it has two decimals.
fn decimal(digits: &str) -> Option<(Amount, bool)> {
    let (whole, fraction) = match digits.rfind([',', '.']).map(|point| (&digits[..point], &digits[point..])) {
        Some((whole, rest)) if whole.contains(&rest[..1]) => (digits, ""),
        Some((whole, rest)) if rest.starts_with('.') || rest.len() != 4 => (whole, &rest[1..]),
        _ => (digits, ""),
    };
    let grouped = whole.split([',', '.']).skip(1).all(|group| group.len() == 3);
    let amount = Amount::parse(&format!("{}.{fraction}", whole.replace([',', '.'], ""))).ok()?;
    grouped.then_some((amount, fraction.len() == 2))
}

/// The currency that ends the text, and what comes before it.
fn unit_before(text: &str) -> Option<(Unit, &str)> {
    let text = text.trim_end();
    let rest = match text.strip_suffix(['$', '€', '£']) {
        Some(rest) => rest,
        None => text.trim_end_matches(char::is_alphabetic),
    };
    Some((unit(&text[rest.len()..])?, rest))
}

/// The currency that starts the text, and what comes after it.
fn unit_after(text: &str) -> Option<(Unit, &str)> {
    let text = text.trim_start();
    let rest = text.strip_prefix(['$', '€', '£']).unwrap_or_else(|| text.trim_start_matches(char::is_alphabetic));
    Some((unit(&text[..text.len() - rest.len()])?, rest))
}

fn unit(word: &str) -> Option<Unit> {
    let code = match word.to_lowercase().as_str() {
        "$" | "dollar" | "dollars" => return Some((Currency::USD, true)),
        "€" | "eur" | "euro" | "euros" => "EUR",
        "£" | "gbp" => "GBP",
        "usd" => "USD",
        // In lower case, "all", "top" and "try" are words.
        _ => Some(word).filter(|word| word.bytes().all(|byte| byte.is_ascii_uppercase()))?,
    };
    Some((Currency::parse(code).ok()?, false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_told_from_ids_dates_and_counts() {
        let cases: [(&str, &[&str]); 12] = [
            ("Refund 125.00 USD to Dana for ORD-1042.", &["125.00 USD"]),
            ("Refund $1,250 (USD 1,250.00), or 7 dollars.", &["1250.00 USD", "1250.00 USD", "7.00 USD"]),
            ("1.250,50 EUR, €3 or 12,50€", &["1250.50 EUR", "3.00 EUR", "12.50 EUR"]),
            ("order 1042 USD 5.00", &["5.00 USD"]),
            ("Refund 2 items, all 3 boxes, on 2025-03-04 at 10:30", &[]),
            ("12.50% off, v1.25, #10.00, 04.03.2025, 10.0.0.12", &[]),
            ("amount:9.99.", &["9.99"]),
            ("USD125 or 125usd", &["125.00 USD", "125.00 USD"]),
            ("500 JPY and 1.250 KWD", &["500 JPY", "1.250 KWD"]),
            ("ORD-1042 USD", &[]),
            ("退款40.00 USD", &["40.00 USD"]),
            ("99999999999999999999999.00 USD", &[]),
        ];
        for (text, amounts) in cases {
            let found: Vec<_> = numbers(text).filter(Figure::is_money).map(|figure| figure.to_string()).collect();
            assert_eq!(found, amounts, "{text}");
        }
    }
}
