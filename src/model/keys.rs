//! Numbers the keys of a native line, and recognises a key with a single comparison.

use super::Field;

/// The payload's fields come first, each at its place in [`Field::ALL`].
pub(super) const ID: usize = Field::ALL.len();
pub(super) const AT: usize = ID + 1;
pub(super) const RECEIVED_AT: usize = ID + 2;
pub(super) const KIND: usize = ID + 3;
pub(super) const PAYLOAD: usize = ID + 4;
pub(super) const COUNT: usize = ID + ENVELOPE.len();
/// The first three are optional.
pub(super) const ENVELOPE: [&str; 5] = ["id", "at", "received_at", "kind", "payload"];

/// `"name":` as a little-endian number, and a mask of its bytes.
#[derive(Clone, Copy)]
struct Key {
    bytes: u128,
    mask: u128,
    length: u8,
    number: u8,
}

/// A hash table with one key in each slot. If two keys collide, the first is stored, and the slower [`number`]
/// finds the second.
static TABLE: [Key; 64] = {
    let (mut table, mut number) = ([Key { bytes: 1, mask: 0, length: 0, number: 0 }; 64], COUNT);
    while number > 0 {
        number -= 1;
        let name = if number < ID { Field::ALL[number].name() } else { ENVELOPE[number - ID] }.as_bytes();
        let (mut bytes, mut left) = (u16::from_le_bytes(*b"\":") as u128, name.len());
        while left > 0 {
            left -= 1;
            bytes = bytes << 8 | name[left] as u128;
        }
        let (bytes, length) = (bytes << 8 | b'"' as u128, name.len() as u8 + 3);
        table[slot(bytes)] = Key { bytes, mask: (1 << (8 * length)) - 1, length, number: number as u8 };
    }
    table
};

/// Hashes the four bytes after the quote. With this factor, only `received_at` collides with another key.
#[inline(always)]
const fn slot(bytes: u128) -> usize {
    (((bytes >> 8) as u32).wrapping_mul(0x64AC_5DB9) >> 26) as usize
}

/// If these bytes start with a known `"key":`, gives its length in bytes and the key's number.
#[inline(always)]
pub(super) fn at_front(bytes: u128) -> Option<(usize, usize)> {
    let key = &TABLE[slot(bytes)];
    (bytes & key.mask == key.bytes)
        .then_some((usize::from(key.length) % 16, usize::from(key.number) % COUNT.next_power_of_two()))
}

pub(super) fn number(key: &str) -> Option<usize> {
    let in_envelope = || ENVELOPE.iter().position(|name| *name == key).map(|index| ID + index);
    Field::from_exact_name(key).map(|field| field as usize).or_else(in_envelope)
}
