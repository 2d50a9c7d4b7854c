//! The fast way to read an ordinary native line.
//!
//! It declines whatever is unusual or wrong, and [`super::Draft`] then reads the line. A test holds the two equal.

use super::json::Cursor;
use super::spelling::Speller;
use super::{Amount, Currency, Field, Kind, Money, Observation, Time, Word};
use crate::limits;

#[derive(Default)]
struct Line<'t> {
    id: &'t str,
    at: &'t str,
    received_at: &'t str,
    kind: &'t str,
    /// An empty text is an absent field.
    fields: [&'t str; Field::ALL.len()],
    has_payload: bool,
}

impl Observation {
    /// The observation, and its `received_at` as written.
    #[inline]
    pub(crate) fn from_plain_line<'t>(
        text: &'t str,
        speller: &mut Speller,
        fallback_id: impl FnOnce() -> String,
    ) -> Option<(Self, Option<&'t str>)> {
        let (mut json, mut line) = (Cursor::new(text), Line::default());
        json.object(
            #[inline(always)]
            |json, key| line.member(json, key, speller),
        )?;
        if json.peek().is_some() || text.len() > limits::RECORD_BYTES {
            return None;
        }
        let observation = if line.id.is_empty() { line.finish(&fallback_id()) } else { line.finish(line.id) };
        Some((observation?, Some(line.received_at).filter(|time| !time.is_empty())))
    }
}

impl<'t> Line<'t> {
    #[inline(always)]
    fn member(&mut self, json: &mut Cursor<'t>, key: &str, speller: &mut Speller) -> Option<()> {
        let slot = match key {
            "id" => &mut self.id,
            "at" => &mut self.at,
            "kind" => &mut self.kind,
            "received_at" => &mut self.received_at,
            "payload" if !std::mem::replace(&mut self.has_payload, true) => {
                return json.object(
                    #[inline(always)]
                    |json, key| match Field::from_exact_name(key) {
                        Some(field) => fill(&mut self.fields[field as usize], json, field == Field::Amount),
                        None => skip(json, key, speller),
                    },
                );
            }
            _ => return skip(json, key, speller),
        };
        fill(slot, json, false)
    }

    #[inline(always)]
    fn finish(&self, id: &str) -> Option<Observation> {
        let kind = Kind::from_exact_name(self.kind).filter(|kind| !kind.is_hold())?;
        let at = if self.at.is_empty() { None } else { Some(Time::parse(self.at).ok()?) };
        let mut observation = Observation::begun(kind, at, id);
        for (slot, field) in kind.fields().iter().enumerate() {
            match (field, self.fields[*field as usize]) {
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

/// Takes the first value of a key, if it needs no trimming and no decoding.
#[inline(always)]
fn fill<'t>(slot: &mut &'t str, json: &mut Cursor<'t>, may_have_point: bool) -> Option<()> {
    let text = match json.peek()? {
        b'"' => json.string().filter(|(_, escaped)| !escaped)?.0,
        b'0'..=b'9' => {
            json.value().filter(|digits| may_have_point || digits.bytes().all(|byte| byte <= b'9' && byte != b'.'))?
        }
        _ => return None,
    };
    let (first, last) = (text.as_bytes().first()?, text.as_bytes().last()?);
    let is_plain = first.is_ascii_graphic() && last.is_ascii_graphic() && text.len() <= limits::ID_BYTES;
    (is_plain && slot.is_empty()).then(|| *slot = text)
}

fn skip(json: &mut Cursor, key: &str, speller: &mut Speller) -> Option<()> {
    speller.is_unrelated(key).then(|| json.skip())?
}
