//! A value of any type in 128 bits, so that rows are copied and compared with no allocation.
//!
//! A number, a bool, a time and a duration are each held as a [`Number`]. Text of up to 15 bytes is held whole,
//! with its length in the top byte. Longer text is a number in one of three pools, which the top byte names.

use smallvec::SmallVec;

use super::slice_set::SliceSet;
use super::{Input, Number, Type, Value};
use crate::limits;
use crate::model::text::{fold, is_folded, trimmed};
use crate::model::{Span, Text, Time};

const SHORT_BYTES: usize = 15;

/// Two cells of one type are equal if their values are. Their order has no meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell(i128);

/// A row or a key, which is seldom wide enough to need the heap.
pub(super) type Cells = SmallVec<[Cell; 8]>;

/// Long texts: first those in the rules, then those in the tables, then those that only one judgement has.
/// A text is in the first pool that had it, so it has one cell.
#[derive(Clone, Copy)]
pub(super) struct Pools<'p>(pub(super) &'p [&'p SliceSet<u8>]);

impl Cell {
    pub(super) const ABSENT: Self = Self(i128::MAX);

    pub(super) fn number(self) -> Number {
        Number(self.0)
    }

    /// A row, an answer or a call, which the interpreter keeps beside a clause's variables.
    pub(super) fn from_index(index: u32) -> Self {
        Self(index.into())
    }

    pub(super) fn index(self) -> u32 {
        self.0 as u32
    }

    /// The text, and then its length in the last byte, which is too small to be a letter.
    /// It reads the two ends, which may overlap: to copy a varying length is a call, and stalls the next read.
    #[inline]
    fn short(text: &[u8]) -> Self {
        let join =
            |head: u64, tail: u64, width: usize| u128::from(head) | u128::from(tail) << (8 * (text.len() - width));
        let bits = match (text.first_chunk(), text.last_chunk(), text.first_chunk(), text.last_chunk()) {
            (Some(head), Some(tail), ..) => join(u64::from_le_bytes(*head), u64::from_le_bytes(*tail), 8),
            (.., Some(head), Some(tail)) => join(u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into(), 4),
            _ => text.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(*byte)),
        };
        Self((bits | (text.len() as u128) << (8 * SHORT_BYTES)) as i128)
    }

    /// A short text in lower case, if it is ASCII. Each sum sets the top bit of the bytes from a letter upwards.
    #[inline]
    fn ascii_lowercase(self) -> Option<Self> {
        let (bits, each) = (self.0 as u128, |byte: u8| u128::from_le_bytes([byte; 16]));
        let from = |letter: u8| bits.wrapping_add(each(0x80 - letter));
        let capitals = from(b'A') & !from(b'Z' + 1) & each(0x80);
        (bits & each(0x80) == 0).then_some(Self((bits | capitals >> 2) as i128))
    }

    fn pooled(pool: usize, number: u32) -> Self {
        Self(((SHORT_BYTES + 1 + pool) as i128) << 120 | i128::from(number))
    }
}

impl From<Number> for Cell {
    fn from(number: Number) -> Self {
        Self(number.0)
    }
}

impl From<Time> for Cell {
    fn from(time: Time) -> Self {
        Number::from(time.0).into()
    }
}

impl Pools<'_> {
    /// A long text that no pool has goes into `next`, the pool after these.
    #[inline(always)]
    pub(super) fn encode(self, next: &mut SliceSet<u8>, of_type: Type, input: Option<Input>) -> Cell {
        match (input, of_type) {
            (Some(Input::Text(text)), Type::Id | Type::Order | Type::Text) => match trimmed(text) {
                text if text.is_empty() || text.len() > 3 * limits::ID_BYTES => Cell::ABSENT,
                text => self.encode_text(next, of_type, text),
            },
            (Some(Input::Text(text)), _) => self.encode_parsed(next, of_type, text),
            (Some(Input::Currency(currency)), Type::Text) => {
                Cell::short(&currency.letters().map(|letter| letter.to_ascii_lowercase()))
            }
            (Some(Input::Amount(amount)), Type::Number) => Number::from(amount).into(),
            (Some(Input::Number(number)), Type::Number | Type::Duration) => number.into(),
            (Some(Input::Bool(truth)), Type::Bool) => Number::from(i64::from(truth)).into(),
            (Some(Input::Time(time)), Type::Time) => time.into(),
            _ => Cell::ABSENT,
        }
    }

    #[inline(never)]
    fn encode_parsed(self, next: &mut SliceSet<u8>, of_type: Type, text: &str) -> Cell {
        self.encode(next, of_type, of_type.parse(text).ok().as_ref().map(Value::as_input))
    }

    #[inline(always)]
    pub(super) fn encode_text(self, next: &mut SliceSet<u8>, of_type: Type, text: &str) -> Cell {
        let short = (text.len() <= SHORT_BYTES).then(|| Cell::short(text.as_bytes()));
        let short = if of_type == Type::Text { short.and_then(Cell::ascii_lowercase) } else { short };
        short.unwrap_or_else(|| self.encode_any_text(next, of_type, text))
    }

    #[inline(never)]
    fn encode_any_text(self, next: &mut SliceSet<u8>, of_type: Type, text: &str) -> Cell {
        let folded = (of_type == Type::Text && !is_folded(text)).then(|| fold(text));
        let text = folded.as_deref().unwrap_or(text).as_bytes();
        self.find(text).unwrap_or_else(|| Cell::pooled(self.0.len(), next.insert(text).0))
    }

    /// None for a long text that no pool has.
    #[inline]
    pub(super) fn find(self, text: &[u8]) -> Option<Cell> {
        if text.len() <= SHORT_BYTES {
            return Some(Cell::short(text));
        }
        self.0.iter().enumerate().find_map(|(pool, texts)| Some(Cell::pooled(pool, texts.find(text)?)))
    }

    pub(super) fn text(self, cell: Cell) -> Text {
        let bytes = cell.0.to_le_bytes();
        let top = usize::from(bytes[SHORT_BYTES]);
        let text = if top <= SHORT_BYTES { &bytes[..top] } else { self.0[top - SHORT_BYTES - 1].get(cell.index()) };
        str::from_utf8(text).unwrap_or_default().into()
    }

    pub(super) fn decode(self, of_type: Type, cell: Cell) -> Value {
        let nanoseconds = || cell.number().to_integer().unwrap_or(if cell.0 < 0 { i64::MIN } else { i64::MAX });
        match of_type {
            Type::Id | Type::Order | Type::Text => Value::Text(self.text(cell)),
            Type::Number => Value::Number(cell.number()),
            Type::Bool => Value::Bool(cell.number() != Number::ZERO),
            Type::Time => Value::Time(Time(nanoseconds())),
            Type::Duration => Value::Duration(Span(nanoseconds())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_of_any_length_comes_back_from_its_cell() {
        let mut pool = SliceSet::default();
        for whole in ["AbCdEfGhIjKlMnOpQr", "@AZ[`az{09-_", "ÉbCdEfGhIjKlMnOpQr"] {
            for text in (1..=whole.len()).filter_map(|end| whole.get(..end)) {
                for (of_type, expected) in [(Type::Id, text.to_owned()), (Type::Text, text.to_lowercase())] {
                    let cell = Pools(&[]).encode_text(&mut pool, of_type, text);
                    assert_eq!(Pools(&[&pool]).text(cell), expected);
                }
            }
        }
    }
}
