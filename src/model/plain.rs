//! The fast way to read an ordinary native line.
//!
//! It declines whatever is unusual or wrong, and [`super::Draft`] then reads the line. A test holds the two equal.

use super::json::Cursor;
use super::keys::{self, AT, ID, KIND, PAYLOAD, RECEIVED_AT};
use super::spelling::Speller;
use super::text::is_bare;
use super::{Amount, Currency, Field, Kind, Money, Observation, Time, Word};
use crate::limits;

#[derive(Default)]
struct Line<'t> {
    /// By the number of each key. An empty text is absent.
    texts: [&'t str; keys::COUNT],
    has_payload: bool,
}

impl Observation {
    /// The observation on the first `length` bytes, and its `received_at` as written.
    /// Any text after the line lets it be read many bytes at a time to its very end.
    #[inline]
    pub(crate) fn from_plain_line<'t>(
        text: &'t str,
        length: usize,
        speller: &mut Speller,
        fallback_id: impl FnOnce() -> String,
    ) -> Option<(Self, Option<&'t str>)> {
        let (mut json, mut line) = (Cursor::new(text), Line::default());
        json.members(
            #[inline(always)]
            |json| line.envelope(json, speller),
        )?;
        if json.place() != length || length > limits::RECORD_BYTES {
            return None;
        }
        let fallback;
        let id = match line.texts[ID] {
            "" => {
                fallback = fallback_id();
                &fallback
            }
            id => id,
        };
        Some((line.finish(id)?, Some(line.texts[RECEIVED_AT]).filter(|time| !time.is_empty())))
    }
}

impl<'t> Line<'t> {
    #[inline(always)]
    fn envelope(&mut self, json: &mut Cursor<'t>, speller: &mut Speller) -> Option<()> {
        match key(json, speller)? {
            None => json.skip(),
            Some(PAYLOAD) if !std::mem::replace(&mut self.has_payload, true) => json.members(
                #[inline(always)]
                |json| self.payload(json, speller),
            ),
            Some(key @ ID..PAYLOAD) => self.fill(key, json),
            Some(_) => None,
        }
    }

    #[inline(always)]
    fn payload(&mut self, json: &mut Cursor<'t>, speller: &mut Speller) -> Option<()> {
        match key(json, speller)? {
            None => json.skip(),
            Some(key @ ..ID) => self.fill(key, json),
            Some(_) => None,
        }
    }

    /// Takes the first value of a key, if it needs no trimming and no decoding.
    #[inline(always)]
    fn fill(&mut self, key: usize, json: &mut Cursor<'t>) -> Option<()> {
        let text = match json.peek()? {
            b'"' => json.string().filter(|(_, escaped)| !escaped)?.0,
            b'0'..=b'9' if key == Field::Amount as usize => json.value()?,
            b'0'..=b'9' => json.value().filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?,
            _ => return None,
        };
        (is_bare(text) && text.len() <= limits::ID_BYTES && self.texts[key].is_empty()).then(|| self.texts[key] = text)
    }

    #[inline(always)]
    fn finish(&self, id: &str) -> Option<Observation> {
        let kind = Kind::from_exact_name(self.texts[KIND]).filter(|kind| !kind.is_hold())?;
        let at = if self.texts[AT].is_empty() { None } else { Some(Time::parse(self.texts[AT]).ok()?) };
        let mut observation = Observation::begun(kind, at, id);
        for (slot, field) in kind.fields().iter().enumerate() {
            match (field, self.texts[*field as usize]) {
                (_, "") if slot < kind.required().len() => return None,
                (_, "") => {}
                (Field::Amount, text) => observation.amount = Some(Amount::plain(text).filter(|sum| sum.0 > 0)?),
                (Field::Currency, text) => observation.currency = Some(Currency::parse(text).ok()?),
                (Field::Outcome | Field::Status, text) => {
                    observation.word = Some(Word::from_exact_name(text).filter(|word| kind.words().contains(word))?);
                }
                (_, text) => observation.push_text(*field, text),
            }
            observation.ends[slot + 1] = observation.texts.len() as u32;
        }
        observation.money().map_or(Ok(()), |money| Money::new(money.amount, money.currency).map(drop)).ok()?;
        Some(observation)
    }
}

/// The number of the next key, or `Some(None)` for one that is nothing like any that is read.
#[inline(always)]
fn key(json: &mut Cursor, speller: &mut Speller) -> Option<Option<usize>> {
    match json.recognise(keys::at_front) {
        Some(known) => Some(Some(known)),
        None => {
            let key = json.key()?;
            keys::number(key).map(Some).or_else(|| speller.is_unrelated(key).then_some(None))
        }
    }
}
