//! One thing that became known.

use std::hash::{Hash, Hasher};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use super::extras::Extras;
use super::hashed_id::{HashedId, hash_text, keyed_hasher};
use super::{Amount, Currency, ExtraField, Field, Form, Kind, Money, Time, Word};

/// One for the id, and then one for each field.
type BySlot = [u32; Kind::MOST_FIELDS + 1];

/// One thing that became known: a request, an approval, a dispute, a payout or its outcome.
///
/// It holds the fields that the rules read, checked and normalised, and serializes to them.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) kind: Kind,
    pub(super) at: Option<Time>,
    pub(super) amount: Option<Amount>,
    pub(super) currency: Option<Currency>,
    pub(super) word: Option<Word>,
    /// The id, then the text of each of the kind's fields.
    pub(super) texts: String,
    /// Where the id and each field end in `texts`. An empty text is an absent field.
    pub(super) ends: BySlot,
    /// Of the id and each field that is present.
    hashes: BySlot,
    pub(super) extras: Option<Box<Extras>>,
    /// Of the fields above but `at` and `extras`. The reader's threads work it out, to spare the one that judges.
    digest: u64,
}

impl Observation {
    /// The id, trimmed.
    #[inline]
    pub fn id(&self) -> &str {
        &self.texts[..self.ends[0] as usize]
    }

    #[inline(always)]
    pub(crate) fn hashed_id(&self) -> HashedId<'_> {
        HashedId { text: self.id(), hash: self.hash_of_id() }
    }

    #[inline(always)]
    pub(crate) fn hash_of_id(&self) -> u32 {
        self.hashes[0]
    }

    /// With no field yet, and room for `bytes` of them. The caller sets each one's end, and then calls
    /// [`Observation::seal`].
    #[inline]
    pub(super) fn begun(kind: Kind, at: Option<Time>, id: &str, bytes: usize) -> Self {
        let mut texts = String::with_capacity(id.len() + bytes);
        texts.push_str(id);
        let (ends, hashes) = ([id.len() as u32; Kind::MOST_FIELDS + 1], BySlot::default());
        Self { kind, at, amount: None, currency: None, word: None, texts, ends, hashes, extras: None, digest: 0 }
    }

    #[inline]
    pub(super) fn push_text(&mut self, field: Field, text: &str) {
        match field.ignores_case() && !super::text::is_folded(text) {
            true => self.texts.push_str(&super::text::fold(text)),
            false => self.texts.push_str(text),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    /// The name of its kind, built in or declared.
    #[inline]
    pub(crate) fn kind_name(&self) -> &str {
        match &self.extras {
            Some(extras) if self.kind == Kind::Declared => &extras.kind,
            _ => self.kind.name(),
        }
    }

    /// Who sent it, if the reader kept that.
    pub(crate) fn actor(&self) -> Option<&str> {
        self.extras.as_ref().map(|extras| extras.actor.as_str()).filter(|actor| !actor.is_empty())
    }

    /// A key of the payload that is no built-in field of its kind, or a hold's second or third subject.
    #[inline]
    pub(crate) fn extra(&self, name: &str) -> Option<&ExtraField> {
        let fields = &self.extras.as_ref()?.fields;
        fields.get(fields.binary_search_by(|field| field.name.as_str().cmp(name)).ok()?)
    }

    /// The name of each such key.
    #[cfg(feature = "gate")]
    pub(crate) fn extra_names(&self) -> impl Iterator<Item = &str> {
        self.extras.iter().flat_map(|extras| &extras.fields).map(|field| field.name.as_str())
    }

    /// Those that own rules read, by name.
    pub(crate) fn shown_extras(&self) -> impl Iterator<Item = &ExtraField> {
        self.extras.iter().flat_map(|extras| &extras.fields).filter(|field| field.is_shown && field.is_usable())
    }

    /// Makes it print every field that it was given, for a reader whose policy is not known here.
    pub(crate) fn show_every_extra(&mut self) {
        self.extras.iter_mut().flat_map(|extras| &mut extras.fields).for_each(|field| field.is_shown = true);
    }

    /// The JSON of a `policy.changed`'s `rules`.
    pub(crate) fn rule_files(&self) -> Option<&str> {
        self.extras.as_ref()?.rule_files.as_deref()
    }

    /// A copy with more at the end of its id, if that stays within the limit.
    pub(crate) fn with_id_suffix(&self, suffix: &str) -> Option<Self> {
        let mut copy = self.clone();
        copy.texts.insert_str(self.id().len(), suffix);
        copy.ends[..=self.kind.fields().len()].iter_mut().for_each(|end| *end += suffix.len() as u32);
        let id_end = copy.ends[0];
        copy.ends[self.kind.fields().len() + 1..].fill(id_end);
        copy.seal();
        (copy.id().len() <= crate::limits::ID_BYTES).then_some(copy)
    }

    /// Takes what own rules read from the observation that this one is a changed copy of.
    pub(crate) fn with_extras_of(self, original: &Self) -> Self {
        Self { extras: original.extras.clone(), ..self }
    }

    pub(crate) fn at(&self) -> Option<Time> {
        self.at
    }

    pub(crate) fn set_at(&mut self, at: Time) {
        self.at = Some(at);
    }

    /// An id, a name or a label. Amounts, currencies and words have their own accessors.
    #[inline]
    pub(crate) fn text(&self, field: Field) -> Option<&str> {
        self.hashed(field).map(|id| id.text)
    }

    #[inline(always)]
    pub(crate) fn hashed(&self, field: Field) -> Option<HashedId<'_>> {
        let slot = self.kind.slot(field)?;
        let (start, end) = (self.ends[slot] as usize, self.ends[slot + 1] as usize);
        if start < end { Some(HashedId { text: &self.texts[start..end], hash: self.hashes[slot + 1] }) } else { None }
    }

    /// As [`Observation::hashed`], without reading the text. It is zero if the field is absent.
    #[inline(always)]
    pub(crate) fn hash_of(&self, field: Field) -> u32 {
        self.kind.slot(field).map_or(0, |slot| self.hashes[slot + 1])
    }

    /// Reads a byte of each cache line that the usual observation's texts are on.
    #[inline(always)]
    pub(crate) fn touch_texts(&self) -> u8 {
        let bytes = self.texts.as_bytes();
        let at = |place: usize| bytes.get(place).copied().unwrap_or_default();
        at(0) ^ at(bytes.len() / 2) ^ at(bytes.len().wrapping_sub(1))
    }

    pub(crate) fn amount(&self) -> Option<Amount> {
        self.amount
    }

    pub(crate) fn currency(&self) -> Option<Currency> {
        self.currency
    }

    pub(crate) fn money(&self) -> Option<Money> {
        Some(self.amount?.of(self.currency?))
    }

    /// The `outcome` or `status`.
    pub(crate) fn word(&self) -> Option<Word> {
        self.word
    }

    /// Any field, as the native format writes it.
    pub(crate) fn value(&self, field: Field) -> Option<String> {
        self.kind.slot(field)?;
        match field {
            Field::Amount => match self.money() {
                Some(money) => Some(money.figure().to_string()),
                None => self.amount.map(|amount| amount.to_string()),
            },
            Field::Currency => self.currency.map(|currency| currency.to_string()),
            Field::Outcome | Field::Status => self.word.map(|word| word.name().to_owned()),
            _ => self.text(field).map(str::to_owned),
        }
    }

    /// A digest of all but the time and the declared fields, which tells a redelivery from a clash of ids.
    #[inline]
    pub(crate) fn fingerprint(&self) -> u64 {
        debug_assert_eq!(self.digest, self.hash_fields().0, "an observation was changed and not sealed again");
        let Some(extras) = self.extras.as_ref().filter(|it| !it.kind.is_empty() || it.rule_files.is_some()) else {
            return self.digest;
        };
        let mut hasher = keyed_hasher();
        (self.digest, &extras.kind, &extras.rule_files).hash(&mut hasher);
        hasher.finish()
    }

    #[inline]
    pub(super) fn seal(&mut self) {
        (self.digest, self.hashes) = self.hash_fields();
    }

    #[inline]
    fn hash_fields(&self) -> (u64, BySlot) {
        let (keyed, mut hashes, mut start) = (keyed_hasher(), BySlot::default(), 0);
        let (mut all, mut present) = (keyed.clone(), 0_u16);
        for (slot, end) in self.ends.iter().map(|end| *end as usize).enumerate() {
            if start < end {
                let hash = hash_text(keyed.clone(), &self.texts.as_bytes()[start..end]);
                all.write_u64(hash);
                (hashes[slot], start, present) = (hash as u32, end, present | 1 << slot);
            }
        }
        let (amount, currency) = (self.amount.map_or(-1, |it| it.0), self.currency.map_or(0, Currency::to_bits));
        (amount, currency, present, self.kind as u8, self.word.map_or(u8::MAX, |word| word as u8)).hash(&mut all);
        (all.finish(), hashes)
    }
}

/// Fields that are kept only in case a policy declares them play no part.
impl PartialEq for Observation {
    fn eq(&self, other: &Self) -> bool {
        let scalars = |it: &Self| (it.kind, it.at, it.amount, it.currency, it.word, it.ends);
        scalars(self) == scalars(other)
            && (&self.texts, self.kind_name(), self.rule_files())
                == (&other.texts, other.kind_name(), other.rule_files())
            && self.is_history() == other.is_history()
            && self.shown_extras().eq(other.shown_extras())
    }
}

impl Eq for Observation {}

impl Serialize for Observation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Payload<'o>(&'o Observation);
        impl Serialize for Payload<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let raw = |json: &str| RawValue::from_string(json.to_owned()).map_err(serde::ser::Error::custom);
                let mut map = serializer.serialize_map(None)?;
                for field in self.0.kind.fields() {
                    self.0.value(*field).iter().try_for_each(|value| map.serialize_entry(field.name(), value))?;
                }
                for ExtraField { name, text, form, .. } in self.0.shown_extras() {
                    // A number may have more digits than a float holds, and every type that takes one takes its text.
                    match form {
                        Form::Bool => map.serialize_entry(name, &(text == "true"))?,
                        _ => map.serialize_entry(name, text)?,
                    }
                }
                if let Some(files) = self.0.rule_files() {
                    map.serialize_entry("rules", &raw(files)?)?;
                }
                map.end()
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", self.id())?;
        if let Some(at) = self.at {
            map.serialize_entry("at", &at.to_string())?;
        }
        map.serialize_entry("kind", self.kind_name())?;
        let shows_actor = self.is_marked() || self.extras.as_ref().is_some_and(|extras| extras.shows_actor);
        if let Some(actor) = self.actor().filter(|_| shows_actor) {
            map.serialize_entry("actor", actor)?;
        }
        map.serialize_entry("payload", &Payload(self))?;
        map.end()
    }
}
