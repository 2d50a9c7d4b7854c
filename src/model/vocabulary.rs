//! Tells a reader which kinds and fields there are besides the built-in ones.

use super::extras::{ExtraField, Extras};
use super::text::{nearest, quoted, trimmed};
use super::{Clock, Field, Kind, Observation, Scalar};
use crate::{Error, limits};

/// The default has the built-in kinds and fields alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    kinds: Vec<DeclaredKind>,
    /// Own rules can read `actor`, and each subject of a hold.
    has_rules: bool,
    /// Whether to keep undeclared fields too, for a policy that the reader does not know.
    keeps_every_field: bool,
    /// Whether to leave it to the engine to refuse an undeclared kind.
    takes_any_kind: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct DeclaredKind {
    pub(crate) name: String,
    /// False if this only adds fields to a built-in kind.
    pub(crate) is_new: bool,
    pub(crate) fields: Vec<DeclaredField>,
}

#[derive(Clone, Debug)]
pub(crate) struct DeclaredField {
    pub(crate) name: String,
    /// A time is read in the log's zone and unit, as `at` is.
    pub(crate) is_time: bool,
}

impl Vocabulary {
    /// For logs that no own rule will read.
    pub(crate) const BUILT_IN: &Self =
        &Self { kinds: Vec::new(), has_rules: false, keeps_every_field: false, takes_any_kind: false };
    /// The built-in kinds, with every field that some policy might declare.
    pub(crate) const ANY_FIELD: &Self =
        &Self { kinds: Vec::new(), has_rules: false, keeps_every_field: true, takes_any_kind: false };
    /// For an engine whose policy can change. That engine refuses what its policy does not declare.
    pub(crate) const OPEN: &Self =
        &Self { kinds: Vec::new(), has_rules: false, keeps_every_field: true, takes_any_kind: true };

    /// That of a policy with own rules. A kind may come more than once.
    pub(crate) fn of_rules(kinds: Vec<DeclaredKind>) -> Self {
        Self { kinds, has_rules: true, ..Self::default() }
    }

    /// As [`Vocabulary::OPEN`], but what any of these declares is known.
    pub(crate) fn open_with<'v>(all: impl IntoIterator<Item = &'v Self>) -> Self {
        let mut open = Self::OPEN.clone();
        for vocabulary in all {
            open.kinds.extend_from_slice(&vocabulary.kinds);
            open.has_rules |= vocabulary.has_rules;
        }
        open
    }

    /// Whether a reader can drop all that is not built in.
    #[inline]
    pub(crate) fn is_built_in(&self) -> bool {
        !self.has_rules && !self.keeps_every_field
    }

    /// Whether some policy that reads the log may declare this field.
    pub(crate) fn may_declare(&self, kind: Option<&str>, field: &str) -> bool {
        let mut kinds = self.kinds.iter().filter(|known| kind.is_none_or(|kind| is_named(&known.name, kind)));
        self.takes_any_kind || kinds.any(|kind| kind.fields.iter().any(|known| is_named(&known.name, field)))
    }

    pub(crate) fn declares(&self, kind: &str, field: &str) -> bool {
        self.fields_of(kind).any(|known| is_named(&known.name, field))
    }

    pub(crate) fn fields_of(&self, kind: &str) -> impl Iterator<Item = &DeclaredField> {
        self.kinds.iter().filter(move |known| is_named(&known.name, kind)).flat_map(|known| &known.fields)
    }

    /// A name may come more than once.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.kinds.iter().flat_map(|kind| &kind.fields).map(|field| field.name.as_str())
    }

    fn new_kinds(&self) -> impl Iterator<Item = &str> {
        self.kinds.iter().filter(|kind| kind.is_new).map(|kind| kind.name.as_str())
    }

    /// A declaration comes first, so that it keeps its meaning if a later release builds in its kind.
    pub(crate) fn kind(&self, name: &str) -> Result<Kind, Error> {
        if self.new_kinds().any(|known| is_named(known, name)) {
            return Ok(Kind::Declared);
        }
        match Kind::from_name(name) {
            Some(kind) => Ok(kind),
            None if self.takes_any_kind && name.len() <= limits::ID_BYTES => Ok(Kind::Declared),
            None => Err(self.unknown_kind(name)),
        }
    }

    /// As [`Vocabulary::kind`], for a name that is known to be exactly that of `built_in`, if there is one.
    #[inline]
    pub(super) fn kind_or(&self, name: &str, built_in: Option<Kind>) -> Option<Kind> {
        built_in
            .filter(|_| self.new_kinds().all(|new| !new.eq_ignore_ascii_case(name)))
            .or_else(|| self.kind(name).ok())
    }

    pub(crate) fn unknown_kind(&self, name: &str) -> Error {
        let known = Kind::ALL.iter().map(|kind| -> &str { kind.name() }).chain(self.new_kinds());
        let nearest = nearest(name, known).unwrap_or_default();
        Error::field("kind", format!("{} is unknown; the nearest known kind is {nearest:?}", quoted(name)))
    }

    /// Gives the observation what own rules may read of its record. `unread` is the rest of the payload.
    pub(super) fn complete<'k, 't>(
        &self,
        observation: &mut Observation,
        kind: &str,
        actor: &Scalar,
        unread: impl Iterator<Item = (&'k str, Scalar<'t>)>,
        clock: Clock,
    ) {
        let mut extras = Extras { shows_actor: self.has_rules, ..Extras::default() };
        let is_declared = observation.kind == Kind::Declared;
        if is_declared {
            extras.kind = kind.into();
            extras.kind.make_ascii_lowercase();
        }
        match actor.read_id("actor") {
            Ok(actor) => extras.actor = actor.unwrap_or_default().into(),
            Err(fault) => extras.actor_fault = Some(Box::new(fault)),
        }
        for (name, value) in unread.map(|(name, value)| (trimmed(name), value)) {
            let declared = self.fields_of(kind).find(|field| is_named(&field.name, name));
            let is_subject =
                observation.kind.is_hold() && Field::SUBJECTS.iter().any(|subject| is_named(subject.name(), name));
            let is_shown = declared.is_some() || (is_subject && self.has_rules) || (is_declared && self.takes_any_kind);
            if !(is_shown || self.keeps_every_field) || name.len() > limits::RULE_NAME_BYTES {
                continue;
            }
            let time = declared.filter(|field| field.is_time).and_then(|_| value.read_time(name, clock).ok()?);
            let value = time.map_or(value, |time| Scalar::text(time.to_string()));
            extras.fields.extend(ExtraField::new(name, &value, is_shown));
        }
        if is_declared || !extras.actor.is_empty() || extras.actor_fault.is_some() || !extras.fields.is_empty() {
            extras.settle();
            observation.extras = Some(extras).into();
        }
    }

    /// Makes an observation that was read for an unknown policy print the fields that this one reads.
    pub(crate) fn reveal(&self, observation: &mut Observation) {
        let (kind, Some(extras)) = (observation.kind, &mut *observation.extras) else { return };
        extras.shows_actor |= self.has_rules;
        let name = if kind == Kind::Declared { extras.kind.as_str() } else { kind.name() };
        for field in &mut extras.fields {
            let is_subject = kind.is_hold() && Field::SUBJECTS.iter().any(|subject| subject.name() == field.name);
            field.is_shown |= (is_subject && self.has_rules) || self.fields_of(name).any(|it| it.name == field.name);
        }
    }
}

fn is_named(known: &str, written: &str) -> bool {
    known.eq_ignore_ascii_case(trimmed(written))
}
