//! Reads an observation by the `event` declarations.

use std::hash::{Hash, Hasher};

use super::{Column, Input, Origin, OwnRules, Relation, Row, Slot, Type, Value, program};
use crate::model::text::{folded, quoted};
use crate::model::{DeclaredField, DeclaredKind, ExtraField, Form, Kind, Vocabulary};
use crate::{Error, Observation, limits};

/// The values of the declared fields of `refund.requested`, in their order, with the letter case of `text` folded.
pub(crate) type RequestValues = Vec<Option<Value>>;

/// An observation as a row of its kind.
pub(crate) struct ObservationRow<'o> {
    pub(crate) observation: &'o Observation,
    pub(crate) relation: &'o Relation,
    /// Its place in the log, from zero.
    pub(crate) place: u32,
}

/// The kinds that may state the declared fields of `refund.requested` again.
const PAYOUTS: [Kind; 2] = [Kind::PayoutRequested, Kind::PayoutDispatched];

impl OwnRules {
    pub(crate) fn vocabulary(&self) -> Vocabulary {
        let kind = |name: &str, relation: &Relation| {
            let field = |it: &Column| DeclaredField { name: it.name.clone(), is_time: it.of_type == Type::Time };
            let fields = relation.declared_fields().map(field).collect();
            DeclaredKind { name: name.to_owned(), is_new: relation.origin == Origin::Declared, fields }
        };
        let declared = self.declarations().map(|(_, relation)| kind(&relation.name, relation));
        let payouts = PAYOUTS.map(|payout| kind(payout.name(), &self.relations()[program::PAYOUT]));
        Vocabulary::of_rules(declared.chain(payouts).filter(|kind| kind.is_new || !kind.fields.is_empty()).collect())
    }

    /// None for `policy.changed`, and for a kind that these rules do not declare.
    #[inline(always)]
    pub(crate) fn relation_for(&self, observation: &Observation) -> Option<usize> {
        match observation.kind() {
            Kind::Declared => self.new_relation_for(observation),
            kind => self.relation_of(kind),
        }
    }

    #[inline(never)]
    fn new_relation_for(&self, observation: &Observation) -> Option<usize> {
        self.new_kinds.get(observation.kind_name()).copied()
    }

    /// The declared fields of `refund.requested`.
    #[inline]
    pub(crate) fn request_fields(&self) -> &[Column] {
        self.relations()[program::PAYOUT].declared()
    }

    /// What the rules read of a relation.
    fn slots_read(&self, relation: Option<usize>) -> impl Iterator<Item = Slot> + use<'_> {
        let table = relation.and_then(|relation| self.plan.table_of[relation]);
        table.into_iter().flat_map(|table| &self.plan.tables[table].columns).map(|column| column.slot)
    }

    pub(super) fn has_fields_to_check(&self, kind: Kind) -> bool {
        kind == Kind::Declared
            || self.slots_read(self.relation_of(kind)).any(|slot| slot == Slot::Actor || kind.is_hold())
            || self.relation_of(kind).is_some_and(|relation| !self.relations()[relation].declared().is_empty())
            || (PAYOUTS.contains(&kind) && !self.request_fields().is_empty())
    }

    #[inline(always)]
    pub(crate) fn may_have_fields(&self, observation: &Observation) -> bool {
        self.kinds_with_fields.get(observation.kind() as usize) != Some(&false)
    }

    /// The declared fields that the observation can have, each with whether it must.
    #[inline(always)]
    pub(crate) fn fields_for(&self, observation: &Observation) -> impl Iterator<Item = (&Column, bool)> + use<'_> {
        let own = self.relation_for(observation).map_or(&[][..], |relation| self.relations()[relation].declared());
        let restated = if PAYOUTS.contains(&observation.kind()) { self.request_fields() } else { &[] };
        own.iter().map(|field| (field, !field.is_optional)).chain(restated.iter().map(|field| (field, false)))
    }

    /// Refuses an observation that lacks a required field, or has a value of another type.
    #[inline]
    pub(crate) fn check_fields(&self, observation: &Observation) -> Result<(), Error> {
        if !self.may_have_fields(observation) {
            return Ok(());
        }
        if observation.actor_fault().is_some() || observation.kind().is_hold() {
            self.slots_read(self.relation_for(observation)).try_for_each(|slot| check_built_in(observation, slot))?;
        }
        for (field, is_required) in self.fields_for(observation) {
            let value = field.value_in(observation).map_err(|cause| Error::field(&field.name, cause))?;
            if is_required && value.is_none() {
                let cause = format!("is missing from the payload of {}", observation.kind_name());
                return Err(Error::field(&field.name, cause));
            }
        }
        Ok(())
    }

    /// What a refund request or a payout states. A value that does not fit is absent.
    pub(crate) fn request_values(&self, observation: &Observation) -> RequestValues {
        self.request_fields().iter().map(|field| field.value_in(observation).ok().flatten()).collect()
    }

    /// A hash of the declared fields, which tells a redelivery from a conflict. It is zero if there are none.
    #[inline(always)]
    pub(crate) fn digest(&self, observation: &Observation) -> u64 {
        if self.may_have_fields(observation) { self.hash_fields(observation) } else { 0 }
    }

    fn hash_fields(&self, observation: &Observation) -> u64 {
        if self.fields_for(observation).next().is_none() {
            return 0;
        }
        let mut hasher = crate::model::keyed_hasher();
        self.fields_for(observation)
            .for_each(|(field, _)| field.value_in(observation).ok().flatten().hash(&mut hasher));
        hasher.finish()
    }
}

/// No built-in rule reads `actor` or a hold's further subjects, so a reader lets a bad one pass. Taken as absent, it would
/// hide the observation from an own rule that blocks.
fn check_built_in(observation: &Observation, slot: Slot) -> Result<(), Error> {
    match slot {
        Slot::Actor => observation.actor_fault().cloned().map_or(Ok(()), Err),
        Slot::Field(field) if observation.text(field).is_none() => {
            text_in(observation, field.name(), Type::Id).map(drop).map_err(|cause| Error::field(field.name(), cause))
        }
        _ => Ok(()),
    }
}

/// The field's text, if it is written in a form that its type takes.
fn text_in<'o>(observation: &'o Observation, name: &str, of_type: Type) -> Result<Option<&'o str>, String> {
    let Some(ExtraField { text, form, .. }) = observation.extra(name) else { return Ok(None) };
    match (form, of_type) {
        (Form::Text, _) | (Form::Bool, Type::Bool) | (Form::Number, Type::Number | Type::Time) => Ok(Some(text)),
        (Form::Number, Type::Id | Type::Order) if !text.contains(['.', 'e', 'E']) => Ok(Some(text)),
        (Form::Number, Type::Id | Type::Order) => Err(format!("{} must be a string or an integer", quoted(text))),
        (Form::Number | Form::Bool, of_type) => Err(format!("is declared as {of_type}, but is {text}")),
        (Form::TooLong, _) => Err(format!("is longer than the limit of {} bytes", limits::ID_BYTES)),
        (Form::Unusable(cause), _) => Err((*cause).to_owned()),
    }
}

impl Column {
    fn text_in<'o>(&self, observation: &'o Observation) -> Result<Option<&'o str>, String> {
        text_in(observation, &self.name, self.of_type)
    }

    /// The value as it is compared.
    fn value_in(&self, observation: &Observation) -> Result<Option<Value>, String> {
        let Some(text) = self.text_in(observation)? else { return Ok(None) };
        if self.of_type == Type::Text {
            return Ok(Some(Value::Text(folded(text).into())));
        }
        self.of_type.parse(text).map(Some)
    }
}

impl Row for ObservationRow<'_> {
    fn get(&self, slot: Slot) -> Option<Input<'_>> {
        let observation = self.observation;
        match slot {
            // A hold keeps its second and third subject with the extra fields.
            Slot::Field(field) => Input::of(observation, field).or_else(|| {
                let subject = observation.extra(field.name()).filter(|it| matches!(it.form, Form::Text | Form::Number));
                subject.map(|subject| Input::Text(&subject.text))
            }),
            Slot::Declared(place) => self.relation.declared().get(place)?.text_in(observation).ok()?.map(Input::Text),
            Slot::Id => Some(Input::Text(observation.id())),
            Slot::Actor => observation.actor().map(Input::Text),
            Slot::Seq => Some(Input::Number((i64::from(self.place) + 1).into())),
            Slot::Total | Slot::State | Slot::Live | Slot::At => None,
        }
    }
}
