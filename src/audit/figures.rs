//! Finds the amounts in prose, such as a task or the summary of a request for approval.

use std::fmt;

use super::wording::Wording;
use crate::model::{Amount, Currency};

const DOLLARS: [&str; 7] = ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"];
/// Characters on each side of a number that can bear on it.
const CONTEXT: usize = 48;
/// The letters that say whose `$` it is.
const DOLLAR_MARKS: [(&str, &str); 12] = [
    ("US", "USD"),
    ("C", "CAD"),
    ("CA", "CAD"),
    ("A", "AUD"),
    ("AU", "AUD"),
    ("NZ", "NZD"),
    ("S", "SGD"),
    ("SG", "SGD"),
    ("HK", "HKD"),
    ("MX", "MXN"),
    ("R", "BRL"),
    ("NT", "TWD"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Figure {
    pub(super) amount: Amount,
    pub(super) currency: Option<Currency>,
    /// The currency was a `$` or "dollars", which several countries use.
    any_dollar: bool,
    has_cents: bool,
    pub(super) is_percentage: bool,
    pub(super) wording: Wording,
}

/// A currency, and whether it could be any dollar.
type Unit = (Currency, bool);

impl Figure {
    pub(super) fn exact(amount: Amount, currency: Option<Currency>) -> Self {
        Self { amount, currency, any_dollar: false, has_cents: true, is_percentage: false, wording: Wording::default() }
    }

    /// A whole number with no currency is more often a count than an amount.
    pub(super) fn is_money(&self) -> bool {
        !self.is_percentage && (self.currency.is_some() || (self.has_cents && !self.wording.is_measure))
    }

    /// Money beyond doubt, which "2.50 apiece" and "30.00 cents" are not.
    pub(super) fn is_plainly_money(&self) -> bool {
        self.is_money() && (self.currency.is_some() || !self.wording.may_count)
    }

    pub(super) fn may_be_in(&self, currency: Currency) -> bool {
        self.currency.is_none_or(|own| own == currency) || (self.any_dollar && DOLLARS.contains(&currency.code()))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.currency {
            Some(currency) => self.amount.of(currency).fmt(out),
            None if self.is_percentage => write!(out, "{}%", self.amount),
            None => self.amount.fmt(out),
        }
    }
}

/// Each number that is not part of an id, a date or a percentage.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = Figure> {
    scan(text).filter(|figure| !figure.is_percentage)
}

/// The money, and each bare number or percentage that stands where an amount would.
pub(super) fn possible_amounts(text: &str) -> impl Iterator<Item = Figure> {
    scan(text).filter(|figure| {
        let Wording { may_be_amount, may_count, in_other_money, .. } = figure.wording;
        figure.is_money() || in_other_money || (!may_count && (may_be_amount || figure.is_percentage))
    })
}

fn scan(text: &str) -> impl Iterator<Item = Figure> {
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
        next => next.is_some_and(|next| next.is_ascii_alphabetic()) && suffix.is_none(),
    };
    // In "CA$30 dollars" the prefix says more.
    let unit = suffix.into_iter().chain(prefix).map(|(unit, _)| unit).min_by_key(|(_, any_dollar)| *any_dollar);
    let (before, after) = (prefix.map_or(before, |(_, rest)| rest), suffix.map_or(after, |(_, rest)| rest));
    let percent = ["%", "percent", "per cent"].into_iter().find_map(|sign| after.trim_start().strip_prefix(sign));
    (!glued_left && !glued_right).then(|| Figure {
        amount,
        currency: unit.map(|(currency, _)| currency),
        any_dollar: unit.is_some_and(|(_, any_dollar)| any_dollar),
        has_cents,
        is_percentage: percent.is_some(),
        wording: Wording::around(before, percent.unwrap_or(after)),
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
        Some(rest) if text.ends_with('$') => return Some(dollar_after(rest)),
        Some(rest) => rest,
        None => text.trim_end_matches(char::is_alphabetic),
    };
    Some((unit(&text[rest.len()..])?, rest))
}

/// The currency of a `$` that follows this text, as in `CA$` or `CAD $`, and what comes before it.
fn dollar_after(text: &str) -> (Unit, &str) {
    let rest = text.trim_end().trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let marked = DOLLAR_MARKS.iter().find(|(mark, _)| mark.eq_ignore_ascii_case(&text[rest.len()..]));
    let code =
        marked.map(|(_, code)| *code).or(DOLLARS.into_iter().find(|code| *code == text[rest.len()..].trim_end()));
    let currency = code.and_then(|code| Currency::parse(code).ok());
    currency.map_or(((Currency::USD, true), text), |currency| ((currency, false), rest))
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
        let cases: [(&str, &[&str]); 14] = [
            ("Refund 125.00 USD to Dana for ORD-1042.", &["125.00 USD"]),
            ("Refund $1,250 (USD 1,250.00), or 7 dollars.", &["1250.00 USD", "1250.00 USD", "7.00 USD"]),
            ("1.250,50 EUR, €3 or 12,50€", &["1250.50 EUR", "3.00 EUR", "12.50 EUR"]),
            ("CA$30, AUD $4, US$5 or a $6 fee", &["30.00 CAD", "4.00 AUD", "5.00 USD", "6.00 USD"]),
            ("the 2.50 kg bag", &[]),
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
