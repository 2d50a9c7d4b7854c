//! Redacts what own rules can read: declared fields, a hold's further subjects, and `actor`.

use super::{Namespace, PLACEHOLDER, Redaction, namespace_of};
use crate::Observation;
use crate::bundle::policies::Policies;
use crate::model::text::{folded, quoted};
use crate::model::{Draft, ExtraField, Field, Form, Kind, Scalar};
use crate::own_rules::{Column, FieldUse, Origin, OwnRules, Relation, Slot, Type};

const ACTOR: (Namespace, &str) = (Namespace::Person, "person");

/// What becomes of a declared field.
#[derive(Clone, Copy)]
pub(super) enum Treatment {
    /// A token of this namespace and noun can stand for its value.
    Token { space: (Namespace, &'static str), ignores_case: bool },
    /// No token has its type.
    Kept,
}

fn built_in_namespace(column: &Column) -> Option<(Namespace, &'static str)> {
    match column.slot {
        Slot::Field(field) => namespace_of(field),
        Slot::Actor => Some(ACTOR),
        Slot::Id => Some((Namespace::Observation, "id")),
        _ => None,
    }
}

/// A field that the rules join with a built-in one takes its tokens, so that they still meet.
fn treatment(rules: &OwnRules, uses: &[FieldUse], relation: &Relation, field: &Column) -> Treatment {
    let column = |used: &FieldUse| &rules.relations()[used.relation].columns[used.column];
    let is_this_field = |used: &&FieldUse| {
        let of = &rules.relations()[used.relation];
        let is_restated = relation.origin == Origin::BuiltIn(Kind::RefundRequested)
            && matches!(of.origin, Origin::Payout | Origin::Refund);
        (of.name == relation.name || is_restated) && column(used).name == field.name
    };
    let groups: Vec<_> = uses.iter().filter(is_this_field).map(|used| used.group).collect();
    let joined = uses.iter().filter(|used| groups.contains(&used.group)).find_map(|it| built_in_namespace(column(it)));
    let space = match field.of_type {
        Type::Order => (Namespace::Order, Field::Order.name()),
        Type::Id | Type::Text => joined.unwrap_or((Namespace::Declared, "value")),
        _ => return Treatment::Kept,
    };
    Treatment::Token { space, ignores_case: field.of_type == Type::Text }
}

fn compared(text: &str, ignores_case: bool) -> String {
    if ignores_case { folded(text) } else { text.to_owned() }
}

impl Redaction {
    pub(super) fn learn_declarations(&mut self, policies: &Policies) -> Result<(), String> {
        for rules in policies.own_rules() {
            let uses = rules.fields_read();
            for (_, relation) in rules.declarations() {
                for field in relation.declared_fields() {
                    if self.fields.contains(&field.name) && !field.of_type.is_textual() {
                        let (name, kind, of_type) = (quoted(&field.name), &relation.name, field.of_type);
                        return Err(format!(
                            "{name} cannot be redacted: {kind} declares it as {of_type}, for which no token can stand"
                        ));
                    }
                    let key = (relation.name.clone(), field.name.clone());
                    self.treatments.insert(key, treatment(rules, &uses, relation, field));
                }
            }
        }
        Ok(())
    }

    /// None for a field that no policy declares.
    fn treatment_of(&self, observation: &Observation, field: &str) -> Option<Treatment> {
        let declared = |kind: &str| self.treatments.get(&(kind.to_owned(), field.to_owned())).copied();
        declared(observation.kind_name()).or_else(|| match observation.kind() {
            Kind::PayoutRequested | Kind::PayoutDispatched => declared(Kind::RefundRequested.name()),
            _ => Some(Treatment::Token { space: namespace_of(Field::from_name(field)?)?, ignores_case: false }),
        })
    }

    pub(super) fn learn_declared(&mut self, observation: &Observation) {
        if let Some(actor) = observation.actor() {
            self.learn_name("actor", ACTOR.0, &folded(actor));
        }
        for ExtraField { name, text, .. } in observation.shown_extras() {
            match self.treatment_of(observation, name) {
                Some(Treatment::Token { space, ignores_case }) => {
                    self.learn_name(name, space.0, &compared(text, ignores_case));
                }
                _ => self.note_field(name),
            }
        }
    }

    pub(super) fn redact_declared<'o>(&mut self, original: &'o Observation, draft: &mut Draft<'o>) {
        if let Some(actor) = original.actor() {
            draft.actor = Scalar::text(self.token(ACTOR, &folded(actor)).unwrap_or_else(|| actor.to_owned()));
        }
        for ExtraField { name, text, form, .. } in original.shown_extras() {
            let hidden = match self.treatment_of(original, name) {
                Some(Treatment::Token { space, ignores_case }) => self.token(space, &compared(text, ignores_case)),
                Some(Treatment::Kept) => None,
                None if self.secrets.are_within(name) => continue,
                None => {
                    let is_secret = self.fields.contains(name.as_str()) || self.secrets.are_told_by(text);
                    is_secret.then(|| PLACEHOLDER.to_owned())
                }
            };
            let value = match (hidden, form) {
                (Some(hidden), _) => Scalar::text(hidden),
                (None, Form::Bool) => Scalar::Bool(text == "true"),
                (None, _) => Scalar::text(text.as_str()),
            };
            draft.set(name.as_str(), value);
        }
    }
}
