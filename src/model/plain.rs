//! The fast way to read an ordinary native line.
//!
//! It declines whatever is unusual or wrong, and [`super::Draft`] then reads the line. A test holds the two equal.

use smallvec::SmallVec;

use super::json::Cursor;
use super::keys::{self, AT, ID, KIND, PAYLOAD, RECEIVED_AT};
use super::spelling::Speller;
use super::text::is_bare;
use super::{Amount, Clock, Currency, Field, Kind, Money, Observation, Scalar, Time, Vocabulary, Word};
use crate::limits;

/// `WHOLE` says whether it keeps what only own rules read, so that other logs pay nothing for that.
#[derive(Default)]
struct Line<'t, const WHOLE: bool> {
    /// By the number of each key. An empty text is absent.
    texts: [&'t str; keys::COUNT],
    has_payload: bool,
    /// A bit for each [`Field`] in the payload.
    fields_stated: u32,
    /// A bit for each key whose value is a JSON number.
    numbers: u32,
    /// The JSON of `actor`, and of each key of the payload that is no [`Field`].
    actor: Option<&'t str>,
    others: SmallVec<[(&'t str, &'t str); 4]>,
}

enum Key<'t> {
    Numbered(usize),
    /// It is nothing like any built-in key.
    Other(&'t str),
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
        let mut line = Line::<false>::default();
        line.read(text, length, speller)?;
        Some((line.finish(Kind::from_exact_name(line.texts[KIND])?, fallback_id)?, line.received_at()))
    }

    /// As [`Observation::from_plain_line`], with what own rules may read.
    pub(crate) fn from_plain_line_under<'t>(
        text: &'t str,
        length: usize,
        speller: &mut Speller,
        (vocabulary, clock): (&Vocabulary, Clock),
        fallback_id: impl FnOnce() -> String,
    ) -> Option<(Self, Option<&'t str>)> {
        let mut line = Line::<true>::default();
        line.read(text, length, speller)?;
        let name = Some(line.texts[KIND]).filter(|name| !name.is_empty())?;
        let kind = vocabulary.kind(name).ok().filter(|kind| *kind != Kind::PolicyChanged)?;
        let mut observation = line.finish(kind, fallback_id)?;
        let unread = kind.fields().iter().fold(line.fields_stated, |stated, field| stated & !(1 << *field as u32));
        if kind == Kind::Declared || line.actor.is_some() || !line.others.is_empty() || unread != 0 {
            let unread = Field::ALL.iter().filter(|field| unread & (1 << **field as u32) != 0);
            let unread = unread.map(|field| (field.name(), line.scalar(*field as usize)));
            let others = line.others.iter().map(|(key, json)| (*key, Scalar::from_json_text(json)));
            let actor = line.actor.map_or(Scalar::Absent, Scalar::from_json_text);
            vocabulary.complete(&mut observation, name, &actor, others.chain(unread), clock);
        }
        let is_misspelt = line.others.iter().any(|(key, _)| vocabulary.misspelling(&observation, key).is_some());
        (!is_misspelt).then(|| (observation, line.received_at()))
    }
}

impl<'t, const WHOLE: bool> Line<'t, WHOLE> {
    #[inline(always)]
    fn read(&mut self, text: &'t str, length: usize, speller: &mut Speller) -> Option<()> {
        let mut json = Cursor::new(text);
        json.members(
            #[inline(always)]
            |json| self.envelope(json, speller),
        )?;
        (json.place() == length && length <= limits::RECORD_BYTES).then_some(())
    }

    #[inline(always)]
    fn received_at(&self) -> Option<&'t str> {
        Some(self.texts[RECEIVED_AT]).filter(|time| !time.is_empty())
    }

    fn scalar(&self, key: usize) -> Scalar<'t> {
        if self.numbers & (1 << key) == 0 { Scalar::text(self.texts[key]) } else { Scalar::Number(self.texts[key]) }
    }

    #[inline(always)]
    fn envelope(&mut self, json: &mut Cursor<'t>, speller: &mut Speller) -> Option<()> {
        match key(json, speller)? {
            Key::Other(key) if key.trim().eq_ignore_ascii_case("actor") => match json.value()? {
                actor if WHOLE => self.actor.replace(actor).is_none().then_some(()),
                actor => (!Scalar::from_json_text(actor).marks_history()).then_some(()),
            },
            Key::Other(_) => json.skip(),
            Key::Numbered(PAYLOAD) if !std::mem::replace(&mut self.has_payload, true) => json.members(
                #[inline(always)]
                |json| self.payload(json, speller),
            ),
            Key::Numbered(key @ ID..PAYLOAD) => self.fill(key, json),
            Key::Numbered(_) => None,
        }
    }

    #[inline(always)]
    fn payload(&mut self, json: &mut Cursor<'t>, speller: &mut Speller) -> Option<()> {
        match key(json, speller)? {
            Key::Other(key) if WHOLE => json.value().map(|value| self.others.push((key, value))),
            Key::Other(_) => json.skip(),
            Key::Numbered(key @ ..ID) => {
                self.fields_stated |= u32::from(WHOLE) << key;
                self.fill(key, json)
            }
            Key::Numbered(_) => None,
        }
    }

    /// Takes the first value of a key, if it needs no trimming and no decoding.
    #[inline(always)]
    fn fill(&mut self, key: usize, json: &mut Cursor<'t>) -> Option<()> {
        if WHOLE && json.peek()? != b'"' {
            self.numbers |= 1 << key;
        }
        let text = match json.peek()? {
            b'"' => json.string().filter(|(_, escaped)| !escaped)?.0,
            b'0'..=b'9' if key == Field::Amount as usize => json.value()?,
            b'0'..=b'9' => json.value().filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?,
            _ => return None,
        };
        (is_bare(text) && text.len() <= limits::ID_BYTES && self.texts[key].is_empty()).then(|| self.texts[key] = text)
    }

    #[inline(always)]
    fn finish(&self, kind: Kind, fallback_id: impl FnOnce() -> String) -> Option<Observation> {
        if kind.is_hold() {
            return None;
        }
        let fallback;
        let id = match self.texts[ID] {
            "" => {
                fallback = fallback_id();
                &fallback
            }
            id => id,
        };
        let at = if self.texts[AT].is_empty() { None } else { Some(Time::parse(self.texts[AT]).ok()?) };
        let bytes = kind.fields().iter().map(|field| self.texts[*field as usize].len()).sum();
        let mut observation = Observation::begun(kind, at, id, bytes);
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
        observation.seal();
        observation.money().map_or(Ok(()), |money| Money::new(money.amount, money.currency).map(drop)).ok()?;
        Some(observation)
    }
}

#[inline(always)]
fn key<'t>(json: &mut Cursor<'t>, speller: &mut Speller) -> Option<Key<'t>> {
    match json.recognise(keys::at_front) {
        Some(known) => Some(Key::Numbered(known)),
        None => {
            let key = json.key()?;
            keys::number(key).map(Key::Numbered).or_else(|| speller.is_unrelated(key).then_some(Key::Other(key)))
        }
    }
}
