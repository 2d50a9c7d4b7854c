//! Amounts as providers and spreadsheets write them, turned into plain decimals.

use crate::model::Currency;
use crate::model::text::quoted;

/// A count of minor units with its decimal point put in.
pub(crate) fn from_minor(count: &str, decimals: u32) -> Result<String, String> {
    // A data frame writes 1500 as 1500.0. In 1500.00 the amount is probably not in minor units.
    let digits = count.strip_suffix(".0").unwrap_or(count);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{} is not a whole number of minor units above zero, such as 4999", quoted(count)));
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals as usize));
    let mut decimal = String::with_capacity(digits.len() + 8);
    decimal.extend([if whole.is_empty() { "0" } else { whole }, "."]);
    decimal.extend(std::iter::repeat_n('0', decimals as usize - fraction.len()));
    decimal.push_str(fraction);
    Ok(decimal)
}

/// A negative amount without its sign, which may stand before the currency's symbol, after it, last, or as brackets.
pub(super) fn without_minus(written: &str) -> Result<String, String> {
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    if let Some(inside) = written.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        return Ok(inside.trim().to_owned());
    }
    match written.split_once(MINUS) {
        Some((before, after)) if after.is_empty() || !before.contains(|letter: char| letter.is_ascii_digit()) => {
            Ok([before.trim(), after.trim()].concat())
        }
        _ => Err(format!("{} is not negative, so the money may have moved the other way", quoted(written))),
    }
}

/// A cell with grouped digits or a decimal comma, where it can be read only one way.
/// Anything else is left as it is, for the usual check to refuse.
pub(super) fn from_cell(cell: &str, currency: Option<Currency>, separator: u8) -> Result<Option<String>, String> {
    const MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
    let figure = currency.map_or(cell, |currency| without_unit(cell, currency));
    let (runs, marks): (Vec<_>, Vec<_>) = (figure.split(MARKS).collect(), figure.matches(MARKS).collect());
    if runs.iter().any(|run| run.is_empty() || !run.bytes().all(|byte| byte.is_ascii_digit())) {
        return Ok(None);
    }
    let is_grouped = |runs: &[&str], marks: &[&str]| {
        let leads = runs[0].len() <= 3 && !runs[0].starts_with('0');
        marks.is_empty()
            || (leads && runs[1..].iter().all(|run| run.len() == 3) && marks.iter().all(|mark| *mark == marks[0]))
    };
    let as_whole = is_grouped(&runs, &marks).then(|| runs.concat());
    let as_decimal = marks.split_last().and_then(|(point, groups)| {
        let (fraction, whole) = runs.split_last()?;
        let is_point = matches!(*point, "." | ",") && !groups.contains(point);
        (is_point && is_grouped(whole, groups)).then(|| format!("{}.{fraction}", whole.concat()))
    });
    match (as_whole, as_decimal) {
        (Some(whole), Some(decimal)) => {
            // Where commas part the columns, a point is a decimal point.
            let is_usual = separator == b',' || currency.is_some_and(|currency| currency.decimals() >= 3);
            // No amount in yen has a fraction. Only in `3,000` or `3.000` could the mark be a decimal one.
            let has_no_decimals = currency.is_some_and(|currency| currency.decimals() == 0);
            let groups = if separator == b',' { marks == [","] } else { !decimal.ends_with(".000") };
            if has_no_decimals && groups {
                return Ok(Some(whole));
            }
            let doubt =
                || format!("{} is ambiguous: it may mean {whole} or {decimal}; write it like 1234.50", quoted(cell));
            (marks == ["."] && is_usual).then(|| Some(decimal.clone())).ok_or_else(doubt)
        }
        (whole, decimal) => Ok(whole.or(decimal)),
    }
}

/// Drops the code or the symbol of the row's own currency.
fn without_unit(cell: &str, currency: Currency) -> &str {
    let symbol = iso_currency::Currency::from_code(currency.code()).map(|listed| listed.symbol().symbol);
    let mut units = std::iter::once(currency.code()).chain(symbol.as_deref());
    units.find_map(|unit| cell.strip_prefix(unit).or(cell.strip_suffix(unit))).map_or(cell, str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minor_units_get_their_point() {
        for (count, decimals, expected) in
            [("4999", 2, "49.99"), ("5", 3, "0.005"), ("500", 0, "500."), ("70.0", 2, "0.70")]
        {
            assert_eq!(from_minor(count, decimals).as_deref(), Ok(expected));
        }
        for count in ["49.99", "15.00", "-5", "1e3", "1,500", ".0"] {
            assert!(from_minor(count, 2).is_err(), "{count}");
        }
    }

    #[test]
    fn a_cell_is_read_only_where_it_has_one_meaning() {
        let read = |cell, code| from_cell(cell, Currency::parse(code).ok(), b';');
        for cell in ["1234,50", "1.234,50", "1,234.50", "1 234,50", "1'234.50", "$1,234.50", "1234.50 USD"] {
            assert_eq!(read(cell, "USD"), Ok(Some("1234.50".to_owned())), "{cell}");
        }
        assert_eq!(read("1,234,567", "JPY"), Ok(Some("1234567".to_owned())));
        for cell in ["3,278", "3.278", "¥3,278"] {
            assert_eq!(read(cell, "JPY"), Ok(Some("3278".to_owned())), "{cell}");
        }
        assert_eq!(from_cell("3,000", Currency::parse("JPY").ok(), b','), Ok(Some("3000".to_owned())));
        assert_eq!(read("1.250", "KWD"), Ok(Some("1.250".to_owned())));
        for (cell, code) in [("1,234", "USD"), ("1,234", "KWD"), ("1.200", "EUR"), ("1.000", "JPY")] {
            assert!(read(cell, code).is_err_and(|cause| cause.contains("ambiguous")), "{cell}");
        }
        for cell in ["1,23,4", "1.2.3", "12 34", "€5", "-5", "1,234,5"] {
            assert_eq!(read(cell, "USD"), Ok(None), "{cell}");
        }
    }
}
