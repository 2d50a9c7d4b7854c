//! Spots a key that was probably meant to be an optional field, whose absence weakens a guard.

use std::fmt;

use foldhash::HashMap;

use super::keys::ENVELOPE;
use super::text::quoted;
use super::{Draft, Field, Kind, Observation, Scalar, Text, Vocabulary};

/// How many keys a speller remembers.
const REMEMBERED: usize = 4096;

/// Remembers what each key resembles, since a log repeats its keys on every line.
#[derive(Default)]
pub(crate) struct Speller {
    resembles: HashMap<Text, Option<&'static str>>,
}

/// A key that is not read, in a record that lacks the field which it resembles.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misspelling {
    written: Text,
    meant: Text,
}

impl Speller {
    /// Whether a key, as written in JSON, is nothing like any that is read.
    pub(super) fn is_unrelated(&mut self, key: &str) -> bool {
        !key.contains('\\') && self.resembled(key).is_none()
    }

    pub(crate) fn check(&mut self, draft: &Draft) -> Vec<Misspelling> {
        let (Scalar::Text(kind), false) = (&draft.kind, draft.strays.is_empty()) else { return Vec::new() };
        let Some(kind) = Kind::from_name(kind) else { return Vec::new() };
        let is_lacking = |meant: &str, key: &str| match Field::from_exact_name(meant) {
            Some(field) => kind.has(field) && *draft.field(field) == Scalar::Absent,
            // A payload may have an `id` or an `at` of its own.
            None if key.eq_ignore_ascii_case(meant) => false,
            None => ENVELOPE
                .iter()
                .zip([&draft.id, &draft.at, &draft.received_at])
                .any(|(name, scalar)| *name == meant && *scalar == Scalar::Absent),
        };
        let suspects = draft.strays.iter().filter_map(|key| {
            let meant = self.resembled(key).filter(|meant| is_lacking(meant, key))?;
            Some(Misspelling { written: Text::from(&**key), meant: meant.into() })
        });
        suspects.collect()
    }

    fn resembled(&mut self, key: &str) -> Option<&'static str> {
        if key.len() > 32 {
            return None;
        }
        if let Some(known) = self.resembles.get(key) {
            return *known;
        }
        let found = resembled(key);
        if self.resembles.len() < REMEMBERED {
            self.resembles.insert(key.into(), found);
        }
        found
    }
}

fn resembled(key: &str) -> Option<&'static str> {
    let names = Field::ALL.iter().map(|field| field.name()).chain(ENVELOPE);
    names.filter_map(|name| Some((slips(key, name)?, name))).min().map(|(_, name)| name)
}

/// How many typing mistakes turn `name` into `key`, if they are few. An added `_id` does not count as one.
fn slips(key: &str, name: &str) -> Option<usize> {
    let letters = |text: &str| -> Text {
        text.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase()).collect()
    };
    let (key, name) = (letters(key), letters(name));
    let allowed = match name.len() {
        ..4 => 0,
        4..8 => 1,
        _ => 2,
    };
    let forms = [Some(key.as_str()), key.strip_suffix("id")].into_iter().flatten();
    let near = forms.filter(|form| form.len().abs_diff(name.len()) <= allowed);
    near.map(|form| strsim::osa_distance(form, &name)).min().filter(|slips| *slips <= allowed)
}

impl Vocabulary {
    /// The declared field that an undeclared key resembles, if the observation lacks that field.
    pub(crate) fn misspelling(&self, observation: &Observation, key: &str) -> Option<Misspelling> {
        if self.declares(observation.kind_name(), key) {
            return None;
        }
        let mut lacking =
            self.fields_of(observation.kind_name()).filter(|field| observation.extra(&field.name).is_none());
        lacking.find_map(|field| Misspelling::of(key, &field.name))
    }
}

impl Misspelling {
    /// For the keys of a mapping, which are checked on every record: most pairs differ at both ends.
    pub(crate) fn of(written: &str, meant: &str) -> Option<Self> {
        let ends = |text: &str| [text.bytes().next(), text.bytes().last()].map(|end| end.map(|byte| byte | 0x20));
        let ([first, last], [meant_first, meant_last]) = (ends(written), ends(meant));
        let is_near = (first == meant_first || last == meant_last) && written.len().abs_diff(meant.len()) <= 4;
        (is_near && slips(written, meant).is_some()).then(|| Self { written: written.into(), meant: meant.into() })
    }
}

impl fmt::Display for Misspelling {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { written, meant } = self;
        match written.eq_ignore_ascii_case(meant) {
            true => write!(out, "{} is outside `payload`, so no rule reads it", quoted(written)),
            false => {
                write!(out, "no rule reads {}; if it means `{meant}`, which is missing, rename it", quoted(written))
            }
        }
    }
}
