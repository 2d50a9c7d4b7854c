//! Finds where the values are in an ordinary native line. It declines whatever is unusual or wrong.

use std::ops::Range;

use super::hashed_id::Extent;
use super::json::{Cursor, bare_length};
use super::keys::{self, ID, KIND, PAYLOAD};
use super::spelling::Speller;
use super::text::is_bare;
use super::{Field, Kind};
use crate::limits;

/// A bit for the number of each key that a payload may have, and for each that the envelope may.
const OF_PAYLOAD: u32 = (1 << ID) - 1;
const OF_ENVELOPE: u32 = ((1 << keys::COUNT) - 1) & !OF_PAYLOAD;
/// How many bytes are looked at for a member with no further check of bounds.
const WINDOW: usize = 96;

/// Every extent counts from the start of the line.
#[derive(Clone, Default)]
pub(super) struct Layout {
    /// By the number of each key. That of a string is without its quotes.
    pub(super) values: [Extent; keys::COUNT.next_power_of_two()],
    /// A bit for each key that it has, and for each whose value is a JSON number.
    pub(super) stated: u32,
    pub(super) numbers: u32,
    /// If it has the exact name of a built-in one.
    pub(super) kind: Option<Kind>,
    /// The JSON of `actor`.
    pub(super) actor: Option<Extent>,
    /// Each key that has no number, with its value's JSON and whether it is in the payload.
    pub(super) others: Vec<(Extent, Extent, bool)>,
}

impl Layout {
    /// It looks at the text after the line too, which lets it read many bytes at a time to the line's very end.
    #[inline(never)]
    pub(super) fn read(&mut self, text: &str, line: Range<usize>, speller: &mut Speller) -> Option<()> {
        let text = text.get(line.start..).filter(|text| text.starts_with('{') && line.len() <= limits::RECORD_BYTES)?;
        (self.numbers, self.actor) = (0, None);
        self.others.clear();
        (self.members(text, speller)? == line.len() && self.stated & 1 << KIND != 0).then_some(())?;
        self.kind = Kind::from_exact_name(self.values[KIND].of(text));
        Some(())
    }

    /// The length of the object.
    #[inline(always)]
    fn members(&mut self, text: &str, speller: &mut Speller) -> Option<usize> {
        let (bytes, mut place, mut allowed, mut stated) = (text.as_bytes(), 1, OF_ENVELOPE, 0);
        loop {
            let key;
            (key, place) = match bytes.get(place..place + WINDOW).and_then(|it| usual_member(it.first_chunk()?)) {
                Some((key, start, end)) => {
                    self.values[key] = Extent((place + start) as u32, (place + end) as u32);
                    (1 << key, place + end + 1)
                }
                None if bytes.get(place) == Some(&b' ') => {
                    place += 1;
                    continue;
                }
                None => self.unusual_member(text, place, allowed == OF_PAYLOAD, speller)?,
            };
            if key & (stated | !allowed) != 0 {
                return None;
            }
            stated |= key;
            if key == 1 << PAYLOAD {
                allowed = OF_PAYLOAD;
                continue;
            }
            while *bytes.get(place)? != b',' {
                match bytes[place] {
                    b'}' if allowed == OF_PAYLOAD => allowed = OF_ENVELOPE,
                    b'}' => {
                        self.stated = stated & !(1 << PAYLOAD);
                        return Some(place + 1);
                    }
                    byte if b" \t\r\n".contains(&byte) => {}
                    _ => return None,
                }
                place += 1;
            }
            place += 1;
        }
    }

    /// The bit for the member's key, if that has a number, and the place after its value or after the payload's `{`.
    #[inline(never)]
    fn unusual_member(
        &mut self,
        text: &str,
        place: usize,
        in_payload: bool,
        speller: &mut Speller,
    ) -> Option<(u32, usize)> {
        let mut json = Cursor::inside(text, place, 1 + usize::from(in_payload));
        let (key, _) = json.string()?;
        let (of_key, number) = (ending(json.place() - 1, key), keys::number(key));
        json.take(b':')?;
        match number {
            Some(PAYLOAD) => json.take(b'{')?,
            Some(key) => self.fill(key, &mut json)?,
            None if !speller.is_unrelated(key) => return None,
            None => {
                let value = json.value().map(|value| ending(json.place(), value))?;
                match !in_payload && key.trim().eq_ignore_ascii_case("actor") {
                    true => self.actor.replace(value).is_none().then_some(())?,
                    false => self.others.push((of_key, value, in_payload)),
                }
            }
        }
        Some((number.map_or(0, |number| 1 << number), json.place()))
    }

    /// Takes the value of a key, if it needs no trimming and no decoding.
    fn fill(&mut self, key: usize, json: &mut Cursor) -> Option<()> {
        let first = json.peek()?;
        let text = match first {
            b'"' => json.string().filter(|(_, escaped)| !escaped)?.0,
            b'0'..=b'9' if key == Field::Amount as usize => json.value()?,
            b'0'..=b'9' => json.value().filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?,
            _ => return None,
        };
        self.numbers |= u32::from(first != b'"') << key;
        self.values[key] = ending(json.place() - usize::from(first == b'"'), text);
        (is_bare(text) && text.len() <= limits::ID_BYTES).then_some(())
    }
}

fn ending(end: usize, text: &str) -> Extent {
    Extent((end - text.len()) as u32, end as u32)
}

/// A known key with a short string of visible ASCII: the key's number, and where the string starts and ends.
/// For `"payload":{`, it ends at the brace.
#[inline(always)]
fn usual_member(window: &[u8; WINDOW]) -> Option<(usize, usize, usize)> {
    let (mut place, key) = keys::at_front(u128::from_le_bytes(*window.first_chunk()?))?;
    if window[place] == b' ' {
        place += 1;
    }
    if key == PAYLOAD {
        return (window[place] == b'{').then_some((key, place, place));
    }
    let length = bare_length(window[place + 1..].first_chunk()?)?;
    (window[place] == b'"' && length > 0).then_some((key, place + 1, place + 1 + length))
}
