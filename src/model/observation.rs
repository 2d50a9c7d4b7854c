//! One thing that became known.

use std::hash::{Hash, Hasher};

use super::extras::Extras;
use super::hashed_id::{HashedId, keyed_hasher};
use super::texts::Texts;
use super::{Amount, Currency, ExtraField, Field, Kind, Money, Seldom, Time, Word};
use crate::Error;

/// One thing that became known: a request, an approval, a dispute, a payout or its outcome.
///
/// It holds the fields that the rules read, checked and normalised, and serializes to them.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) kind: Kind,
    pub(super) at: Option<Time>,
    figures: Figures,
    pub(super) texts: Texts,
    pub(super) extras: Seldom<Extras>,
    /// Of the fields above but `at` and `extras`. The reader's threads work it out, to spare the one that judges.
    digest: u64,
}

/// The fields that are not kept as text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Figures {
    pub(super) amount: Option<Amount>,
    pub(super) currency: Option<Currency>,
    pub(super) word: Option<Word>,
}

impl Observation {
    /// The id, trimmed.
    #[inline]
    pub fn id(&self) -> &str {
        self.texts.id().text()
    }

    #[inline(always)]
    pub(crate) fn hashed_id(&self) -> HashedId<'_> {
        self.texts.id()
    }

    #[inline(always)]
    pub(super) fn new(kind: Kind, at: Option<Time>, figures: Figures, (texts, of_texts): (Texts, u64)) -> Self {
        let mut observation = Self::blank(texts);
        observation.fill(kind, at, figures, of_texts);
        observation
    }

    /// For a reader to fill where it will stay, since it is slow to move just after it is written.
    #[inline(always)]
    pub(super) fn blank(texts: Texts) -> Self {
        let (figures, extras) = Default::default();
        // The compiler copies a run of zeros through the stack, which waits for every earlier write.
        Self { kind: Kind::Declared, at: None, figures, texts, extras, digest: 1 }
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, kind: Kind, at: Option<Time>, figures: Figures, of_texts: u64) {
        let (Figures { amount, currency, word }, mut all) = (figures, keyed_hasher());
        let small = u64::from(currency.map_or(0, Currency::to_bits)) << 16
            | u64::from(u16::from_le_bytes([kind as u8, word.map_or(u8::MAX, |word| word as u8)]));
        all.write_u128(u128::from(small) << 64 | u128::from(of_texts));
        all.write_u128(amount.map_or(-1, |amount| amount.0) as u128);
        (self.kind, self.at, self.figures, self.digest) = (kind, at, figures, all.finish());
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    /// The name of its kind, built in or declared.
    #[inline]
    pub(crate) fn kind_name(&self) -> &str {
        match &*self.extras {
            Some(extras) if self.kind == Kind::Declared => &extras.kind,
            _ => self.kind.name(),
        }
    }

    /// Who sent it, if the reader kept that.
    pub(crate) fn actor(&self) -> Option<&str> {
        self.extras.as_ref().map(|extras| extras.actor.as_str()).filter(|actor| !actor.is_empty())
    }

    pub(crate) fn actor_fault(&self) -> Option<&Error> {
        self.extras.as_ref()?.actor_fault.as_deref()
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

    /// A quick copy, for one who keeps a whole log: it holds on to [`Observation::shared_text`].
    #[inline]
    pub(crate) fn shared(&self) -> Self {
        Self { texts: self.texts.shared(), extras: self.extras.clone(), ..*self }
    }

    /// The text that its ids are in. For a plain native record, that is the part of the log that was read with it.
    #[inline]
    pub(crate) fn shared_text(&self) -> &str {
        self.texts.whole()
    }

    /// A copy with more at the end of its id, if that stays within the limit.
    pub(crate) fn with_id_suffix(&self, suffix: &str) -> Option<Self> {
        let id = Some([self.id(), suffix].concat()).filter(|id| id.len() <= crate::limits::ID_BYTES)?;
        Some(Self::new(self.kind, self.at, self.figures, self.texts.copied_as(&id).finish()).with_extras_of(self))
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
        self.hashed(field).map(|id| id.text())
    }

    #[inline(always)]
    pub(crate) fn hashed(&self, field: Field) -> Option<HashedId<'_>> {
        self.texts.get(field)
    }

    /// The hash of the field's text. If it lacks the field, that of another, or zero.
    #[inline(always)]
    pub(crate) fn likely_hash(&self, field: Field) -> u32 {
        self.texts.likely_hash(field)
    }

    pub(crate) fn amount(&self) -> Option<Amount> {
        self.figures.amount
    }

    pub(crate) fn currency(&self) -> Option<Currency> {
        self.figures.currency
    }

    pub(crate) fn money(&self) -> Option<Money> {
        Some(self.figures.amount?.of(self.figures.currency?))
    }

    /// The `outcome` or `status`.
    pub(crate) fn word(&self) -> Option<Word> {
        self.figures.word
    }

    /// Any field, as the native format writes it.
    pub(crate) fn value(&self, field: Field) -> Option<String> {
        match field {
            _ if !self.kind.has(field) => None,
            Field::Amount => match self.money() {
                Some(money) => Some(money.figure().to_string()),
                None => self.figures.amount.map(|amount| amount.to_string()),
            },
            Field::Currency => self.figures.currency.map(|currency| currency.to_string()),
            Field::Outcome | Field::Status => self.figures.word.map(|word| word.name().to_owned()),
            _ => self.text(field).map(str::to_owned),
        }
    }

    /// A digest of all but the time and the declared fields, which tells a redelivery from a clash of ids.
    #[inline(always)]
    pub(crate) fn fingerprint(&self) -> u64 {
        if self.extras.is_none() { self.digest } else { self.fingerprint_with_extras() }
    }

    #[inline(never)]
    fn fingerprint_with_extras(&self) -> u64 {
        let Some(extras) = self.extras.as_ref().filter(|it| !it.kind.is_empty() || it.rule_files.is_some()) else {
            return self.digest;
        };
        let mut hasher = keyed_hasher();
        (self.digest, &extras.kind, &extras.rule_files).hash(&mut hasher);
        hasher.finish()
    }
}

/// Fields that are kept only in case a policy declares them play no part.
impl PartialEq for Observation {
    fn eq(&self, other: &Self) -> bool {
        let scalars = |it: &Self| (it.kind, it.at, it.figures);
        scalars(self) == scalars(other)
            && (&self.texts, self.kind_name(), self.rule_files())
                == (&other.texts, other.kind_name(), other.rule_files())
            && self.is_history() == other.is_history()
            && self.shown_extras().eq(other.shown_extras())
    }
}

impl Eq for Observation {}
