//! One thing that became known.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Amount, Currency, Field, Kind, Money, Text, Time, Word};

/// One thing that became known: a request, an approval, a dispute, a payout or its outcome.
///
/// It holds the fields that the rules read, checked and normalised, and serializes to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    pub(super) kind: Kind,
    pub(super) at: Option<Time>,
    pub(super) amount: Option<Amount>,
    pub(super) currency: Option<Currency>,
    pub(super) word: Option<Word>,
    /// The id, then the text of each of the kind's fields: inline if short, else one allocation.
    pub(super) texts: Text,
    /// Where the id and each field end in `texts`. An empty text is an absent field.
    pub(super) ends: [u32; Kind::MOST_FIELDS + 1],
}

impl Observation {
    /// The id, trimmed.
    pub fn id(&self) -> &str {
        &self.texts[..self.ends[0] as usize]
    }

    /// With no field yet. The caller sets each one's end.
    #[inline]
    pub(super) fn begun(kind: Kind, at: Option<Time>, id: &str) -> Self {
        // These kinds name too much to fit inline, and would otherwise grow twice.
        let mut texts =
            Text::with_capacity(if matches!(kind, Kind::OrderPaid | Kind::RefundRequested) { 64 } else { 0 });
        texts.push_str(id);
        let ends = [id.len() as u32; Kind::MOST_FIELDS + 1];
        Self { kind, at, amount: None, currency: None, word: None, texts, ends }
    }

    #[inline]
    pub(super) fn push_text(&mut self, field: Field, text: &str) {
        match field.ignores_case() {
            true => super::text::push_folded(&mut self.texts, text),
            false => self.texts.push_str(text),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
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
        let slot = self.kind.slot(field)?;
        let (start, end) = (self.ends[slot] as usize, self.ends[slot + 1] as usize);
        (start < end).then(|| &self.texts[start..end])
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

    /// A digest of all but the id and the time, which tells a redelivery from a clash of ids.
    /// Its key is random and never leaves the process, so nobody can prepare a collision.
    pub(crate) fn fingerprint(&self) -> u64 {
        static KEY: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
        let mut hasher = KEY.build_hasher();
        (self.kind, self.amount, self.currency, self.word, self.ends).hash(&mut hasher);
        hasher.write(self.texts.as_bytes());
        hasher.finish()
    }
}

impl Serialize for Observation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Payload<'o>(&'o Observation);
        impl Serialize for Payload<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let fields = self.0.kind.fields().iter();
                serializer.collect_map(fields.filter_map(|field| Some((field.name(), self.0.value(*field)?))))
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", self.id())?;
        if let Some(at) = self.at {
            map.serialize_entry("at", &at.to_string())?;
        }
        map.serialize_entry("kind", self.kind.name())?;
        map.serialize_entry("payload", &Payload(self))?;
        map.end()
    }
}
