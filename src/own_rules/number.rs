//! Exact decimals of up to 28 digits.
//!
//! `rust_decimal` rounds a result that does not fit. A rule must fail then, so the arithmetic is done here.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Add;

use crate::model::Amount;
use crate::model::text::quoted;

const DIGITS: u32 = 28;
/// The decimals of an [`Amount`].
const AMOUNT_SCALE: u32 = 4;
const POWERS: [i128; DIGITS as usize + 1] = {
    let (mut powers, mut place) = ([1; DIGITS as usize + 1], 1);
    while place < powers.len() {
        powers[place] = powers[place - 1] * 10;
        place += 1;
    }
    powers
};

/// The digits, above five bits that count the decimals. No decimal ends in zero, so equal numbers have equal bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Number(pub(super) i128);

/// A sum that is wide enough for any log, so that only its result can overflow, whatever the order of its parts.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    whole: i128,
    /// In units of the 28th decimal.
    fraction: i128,
}

fn power(exponent: u32) -> i128 {
    POWERS[exponent as usize]
}

impl Number {
    pub(crate) const ZERO: Self = Self(0);

    fn new(mut digits: i128, mut scale: u32) -> Option<Self> {
        // Division of 128 bits is slow, and nearly every number fits 64.
        if let Ok(mut small) = i64::try_from(digits) {
            while scale > 0 && small % 10 == 0 {
                (small, scale) = (small / 10, scale - 1);
            }
            digits = small.into();
        } else {
            while scale > 0 && digits % 10 == 0 {
                (digits, scale) = (digits / 10, scale - 1);
            }
        }
        let fits = scale <= DIGITS && -power(DIGITS) < digits && digits < power(DIGITS);
        fits.then(|| Self((digits << 5) | i128::from(scale)))
    }

    /// Reads a decimal as JSON writes it, such as `-49.99` or `1e3`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (decimal, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let mut digits = whole.bytes().chain(fraction.bytes());
        let is_decimal = whole.len() + fraction.len() > 0 && digits.clone().all(|byte| byte.is_ascii_digit());
        let (true, Ok(exponent)) = (is_decimal, exponent.parse::<i16>()) else {
            return Err(format!(
                "{} is not a number; write it like -1234.50, with no symbol or separator",
                quoted(text)
            ));
        };
        let mut scale = fraction.len() as i64 - i64::from(exponent);
        while digits.clone().next_back() == Some(b'0') {
            digits.next_back();
            scale -= 1;
        }
        let value = digits.try_fold(0_i128, |value, byte| value.checked_mul(10)?.checked_add((byte - b'0').into()));
        let number = value.and_then(|value| match u32::try_from(scale) {
            _ if value == 0 => Some(Self::ZERO),
            Ok(scale) => Self::new(sign * value, scale),
            Err(_) => Self::new((sign * value).checked_mul(*POWERS.get(scale.unsigned_abs() as usize)?)?, 0),
        });
        number.ok_or_else(|| format!("{} has more than the limit of {DIGITS} digits", quoted(text)))
    }

    fn digits(self) -> i128 {
        self.0 >> 5
    }

    fn scale(self) -> u32 {
        (self.0 & 31) as u32
    }

    /// The digits with `scale` decimals, which is no fewer than it has.
    #[inline]
    fn digits_at(self, scale: u32) -> Option<i128> {
        let unit = power(scale - self.scale());
        // A checked product of 128 bits is slow, and one of two factors of 64 needs no check.
        match (i64::try_from(self.digits()), i64::try_from(unit)) {
            (Ok(digits), Ok(unit)) => Some(i128::from(digits) * i128::from(unit)),
            _ => self.digits().checked_mul(unit),
        }
    }

    pub(crate) fn plus(self, other: Self) -> Option<Self> {
        let scale = self.scale().max(other.scale());
        Self::new(self.digits_at(scale)?.checked_add(other.digits_at(scale)?)?, scale)
    }

    pub(crate) fn minus(self, other: Self) -> Option<Self> {
        self.plus(Self((-other.digits() << 5) | i128::from(other.scale())))
    }

    pub(crate) fn times(self, other: Self) -> Option<Self> {
        let (mut factors, mut scale) = ([self.digits(), other.digits()], self.scale() + other.scale());
        loop {
            if let Some(product) = factors[0].checked_mul(factors[1]) {
                return Self::new(product, scale);
            }
            // A product that is too wide may still fit once its last zeros are dropped.
            scale = scale.checked_sub(1)?;
            for prime in [2, 5] {
                *factors.iter_mut().find(|factor| **factor % prime == 0)? /= prime;
            }
        }
    }

    pub(crate) fn to_integer(self) -> Option<i64> {
        i64::try_from(self.digits()).ok().filter(|_| self.scale() == 0)
    }

    /// The same value as an amount, if it can be one.
    pub(crate) fn to_amount(self) -> Option<Amount> {
        let scaled = self.times(Self::from(10_i64.pow(AMOUNT_SCALE)))?.to_integer()?;
        (scaled >= 0).then_some(Amount(scaled))
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(i128::from(integer) << 5)
    }
}

impl From<Amount> for Number {
    fn from(amount: Amount) -> Self {
        // An amount has at most 19 digits, so it always fits.
        Self::new(amount.0.into(), AMOUNT_SCALE).unwrap_or_default()
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let scale = self.scale().max(other.scale());
        let widened = |number: &Self| number.digits_at(scale).unwrap_or(number.digits().signum() * i128::MAX);
        widened(self).cmp(&widened(other))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A precision, as in `{:.2}`, adds zeros. It never rounds.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let scale = self.scale() as usize;
        let digits = format!("{:0width$}", self.digits().abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let decimals = scale.max(out.precision().unwrap_or(0));
        let (sign, point) = (if self.0 < 0 { "-" } else { "" }, if decimals > 0 { "." } else { "" });
        write!(out, "{sign}{whole}{point}{fraction:0<decimals$}")
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Total {
    pub(super) fn result(self) -> Option<Number> {
        if self.fraction == 0 {
            return Number::new(self.whole, 0);
        }
        let carry = self.fraction / power(DIGITS);
        let fraction = self.fraction - carry * power(DIGITS);
        let coarse = fraction / power(DIGITS - AMOUNT_SCALE);
        let fraction = match coarse * power(DIGITS - AMOUNT_SCALE) == fraction {
            true => Number::new(coarse, AMOUNT_SCALE),
            false => Number::new(fraction, DIGITS),
        };
        Number::new(self.whole + carry, 0)?.plus(fraction?)
    }
}

impl From<Number> for Total {
    fn from(number: Number) -> Self {
        let (digits, unit) = (number.digits(), power(number.scale()));
        let whole = match (i64::try_from(digits), i64::try_from(unit)) {
            (Ok(digits), Ok(unit)) => (digits / unit).into(),
            _ => digits / unit,
        };
        Self { whole, fraction: (digits - whole * unit) * power(DIGITS - number.scale()) }
    }
}

impl Add for Total {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { whole: self.whole + other.whole, fraction: self.fraction + other.fraction }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        Number::parse(text).unwrap()
    }

    #[test]
    fn numbers_read_and_print_exactly() {
        for (text, printed) in [("-0.050", "-0.05"), ("1e3", "1000"), ("12.5E-3", "0.0125"), ("-0", "0"), ("0e99", "0")]
        {
            assert_eq!(number(text).to_string(), printed);
        }
        assert_eq!(format!("{:.2} {:.2}", number("5"), number("0.125")), "5.00 0.125");
        for text in ["", "-", "1,5", "1e", "1e28", "1e-29", "NaN", "1.0000000000000000000000000001"] {
            assert!(Number::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_result_is_exact_or_overflows() {
        let (largest, least) = (number(&"9".repeat(28)), number("1e-28"));
        assert_eq!([largest.plus(number("1")), largest.minus(number("0.1")), least.times(number("0.1"))], [None; 3]);
        assert!(least < largest && Number::ZERO.minus(largest).unwrap() < least);
        // These are 2^90 and 5^40, whose product has 56 digits, and 40 of them are zeros.
        let product = number("0.1237940039285380274899124224").times(number("0.9094947017729282379150390625"));
        assert_eq!(product, Some(number("0.1125899906842624")));
        let parts = [largest, largest, least, number(&format!("-{largest}")), number(&format!("-{largest}"))];
        assert_eq!(parts.into_iter().fold(Total::default(), |sum, part| sum + part.into()).result(), Some(least));
    }
}
