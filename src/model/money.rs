//! Exact amounts and their currencies.

use std::fmt;

use rust_decimal::Decimal;

use super::currencies;
use super::text::{quoted, trimmed};
use crate::limits;

/// The most decimals that any ISO 4217 currency has.
const SCALE: u32 = 4;
const UNIT: i64 = 10_i64.pow(SCALE);
/// What the last digit counts, by the number of decimals.
const STEPS: [i64; SCALE as usize + 1] = [UNIT, 1000, 100, 10, 1];

/// An exact amount, in ten-thousandths of a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Amount(pub(crate) i64);

/// Its three letters, and then its decimals. As one list, they are compared in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Currency([u8; 4]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Money {
    pub(crate) amount: Amount,
    pub(crate) currency: Currency,
}

impl Amount {
    pub(crate) const ZERO: Self = Self(0);

    /// Reads a decimal that is zero or more, such as `49.99` or `1e3`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = trimmed(text);
        if let Some(amount) = Self::plain(text) {
            return Ok(amount);
        }
        let fault = |cause: &str| format!("{} {cause}", quoted(text));
        if text.starts_with('-') {
            return Err(fault("is negative; an amount must be above zero"));
        }
        if text.contains(',') {
            return Err(fault("has a comma, which may mark decimals or thousands; write it like 1234.50"));
        }
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let numeric = !(whole.is_empty() && fraction.is_empty())
            && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let (true, Ok(exponent)) = (numeric, exponent.parse::<i16>()) else {
            return Err(fault("is not a decimal amount; write it like 1234.50, with no symbol or separator"));
        };
        let all = format!("{whole}{fraction}");
        let significant = all.trim_end_matches('0');
        let point = whole.len() as i64 + i64::from(exponent) - significant.len() as i64;
        let significant = significant.trim_start_matches('0');
        if significant.is_empty() {
            return Ok(Self::ZERO);
        }
        let shift =
            u32::try_from(point + i64::from(SCALE)).map_err(|_| fault("has more decimals than any currency"))?;
        let scaled = significant.parse::<i64>().ok().and_then(|digits| digits.checked_mul(10_i64.checked_pow(shift)?));
        scaled
            .filter(|scaled| scaled / UNIT < limits::AMOUNT_UNITS)
            .map(Self)
            .ok_or_else(|| fault(&format!("is too large; the limit is below {}", limits::AMOUNT_UNITS)))
    }

    /// The usual form, which needs no allocation.
    #[inline]
    pub(super) fn plain(text: &str) -> Option<Self> {
        if !(1..=14).contains(&text.len()) || text == "." {
            return None;
        }
        let (mut value, mut point) = (0_i64, text.len());
        for (place, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => value = value * 10 + i64::from(byte - b'0'),
                b'.' if point == text.len() => point = place,
                _ => return None,
            }
        }
        Some(Self(value * STEPS.get(text.len().saturating_sub(point + 1))?))
    }

    /// A sum as an amount. One too large to hold is still above every limit.
    pub(crate) fn saturating(sum: i128) -> Self {
        Self(i64::try_from(sum).unwrap_or(i64::MAX))
    }

    pub(crate) fn of(self, currency: Currency) -> Money {
        Money { amount: self, currency }
    }
}

impl Currency {
    pub(crate) const USD: Self = Self(*b"USD\x02");

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let known = Self::from_code(trimmed(text));
        known.ok_or_else(|| format!("{} is not an ISO 4217 currency code, such as USD", quoted(text)))
    }

    /// In any letter case.
    #[inline(always)]
    pub(super) fn from_code(text: &str) -> Option<Self> {
        let mut code = <[u8; 3]>::try_from(text.as_bytes()).ok()?;
        code.make_ascii_uppercase();
        Some(Self([code[0], code[1], code[2], currencies::decimals(code)?]))
    }

    pub(crate) fn code(&self) -> &str {
        str::from_utf8(&self.0[..3]).unwrap_or_default()
    }

    pub(crate) fn letters(self) -> [u8; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    pub(crate) fn decimals(self) -> u32 {
        self.0[3].into()
    }

    /// The smallest amount, such as one cent.
    pub(crate) fn minor_unit(self) -> Amount {
        Amount(STEPS[self.decimals().min(SCALE) as usize])
    }

    /// Whether it has enough decimals for the amount.
    #[inline(always)]
    pub(super) fn can_express(self, amount: Amount) -> bool {
        // To divide by a constant is much quicker.
        if self.decimals() == 2 { amount.0 % STEPS[2] == 0 } else { amount.0 % self.minor_unit().0 == 0 }
    }

    /// A sum in this currency, with the currency's decimals and no code.
    pub(crate) fn figure(self, sum: i128) -> Figure {
        Figure { sum, decimals: self.decimals() }
    }

    pub(crate) fn to_bits(self) -> u32 {
        u32::from_be_bytes(self.0)
    }

    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits.to_be_bytes())
    }
}

impl Money {
    /// Refuses an amount with more decimals than its currency has.
    #[inline]
    pub(crate) fn new(amount: Amount, currency: Currency) -> Result<Self, String> {
        if !currency.can_express(amount) {
            return Err(format!("{amount} has more decimals than {currency}, which has {}", currency.decimals()));
        }
        Ok(Self { amount, currency })
    }

    pub(crate) fn figure(self) -> Figure {
        self.currency.figure(self.amount.0.into())
    }
}

pub(crate) struct Figure {
    sum: i128,
    decimals: u32,
}

impl Figure {
    /// Its text, if it is as simple as nearly all are. `Decimal` takes several times as long to print.
    #[inline]
    pub(crate) fn simply<'b>(&self, buffer: &'b mut [u8; 24]) -> Option<&'b [u8]> {
        let (mut rest, mut start) = (u64::try_from(self.sum).ok()?, buffer.len());
        for _ in self.decimals..SCALE {
            rest = (rest % 10 == 0).then_some(rest / 10)?;
        }
        let point = buffer.len() - 1 - Some(self.decimals as usize).filter(|decimals| *decimals > 0)?;
        while rest > 0 || start >= point {
            start -= 1;
            (buffer[start], rest) = if start == point { (b'.', rest) } else { (b'0' + (rest % 10) as u8, rest / 10) };
        }
        Some(&buffer[start..])
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(text) = self.simply(&mut [0; 24]).and_then(|text| str::from_utf8(text).ok()) {
            return out.write_str(text);
        }
        let Ok(exact) = Decimal::try_from_i128_with_scale(self.sum, SCALE) else {
            return write!(out, "{}e-{SCALE}", self.sum);
        };
        let mut exact = exact.normalize();
        exact.rescale(exact.scale().max(self.decimals));
        exact.fmt(out)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Figure { sum: self.0.into(), decimals: if self.0 % UNIT == 0 { 0 } else { 2 } }.fmt(out)
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.code())
    }
}

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.figure(), self.currency)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_amounts_are_equal_however_written() {
        for text in
            ["100", "100.0", "100.", " 0100.00 ", "1e2", "1E+2", "10000e-2", "100.000000000000000000000000000000"]
        {
            assert_eq!(Amount::parse(text), Ok(Amount(1_000_000)), "{text}");
        }
        assert_eq!(Amount::parse("99999999999999.9999"), Ok(Amount(999_999_999_999_999_999)));
        assert_eq!(Amount::parse(".5"), Ok(Amount(5000)));
    }

    #[test]
    fn doubtful_amounts_are_refused() {
        for text in
            ["", ".", "1,234", "-5", "+5", "$5", "1_000", "NaN", "1.2.3", "0.00001", "1e14", "1e400", "1e", "e1"]
        {
            assert!(Amount::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn money_keeps_to_its_currencys_decimals() {
        let money = |amount, code| Money::new(Amount::parse(amount)?, Currency::parse(code)?).map(|m| m.to_string());
        assert_eq!(money("5", "usd").as_deref(), Ok("5.00 USD"));
        assert_eq!(money("500.00", "JPY").as_deref(), Ok("500 JPY"));
        assert_eq!(money("1.25", "KWD").as_deref(), Ok("1.250 KWD"));
        assert!(money("0.5", "JPY").is_err() && money("0.001", "USD").is_err() && money("1", "ZZZ").is_err());
    }
}
