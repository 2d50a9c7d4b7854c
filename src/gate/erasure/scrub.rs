//! Writes a line, its records or an unprocessed item again, without the customer.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::mentions::{addresses, replaced, with_strings};
use super::subject::Subject;
use crate::Observation;
use crate::gate::bodies::drop_body_of_item;
use crate::model::{Field, Kind, Members, Scalar, Time, json};
use crate::own_rules::Type;

/// The times that the gate keeps beside those in force.
const OLD_TIMES: [&str; 3] = ["stated_at", "misdated_at", "misdated_received_at"];

#[derive(Clone, Copy)]
pub(super) struct Scrubber<'s> {
    pub(super) subject: &'s Subject,
    pub(super) token: &'s str,
    pub(super) reach: Reach,
}

/// How far it goes in the fields that own rules read. Only a replay can tell which way keeps the verdicts.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// Replace their e-mail addresses there.
    addresses: bool,
    /// Take any `id` field with their id for a customer's, whatever its name, and even if the id is only a number.
    any_id_field: bool,
}

impl Reach {
    /// The most thorough comes first.
    pub(super) const ALL: [Self; 4] = [
        Self { addresses: true, any_id_field: false },
        Self { addresses: true, any_id_field: true },
        Self { addresses: false, any_id_field: false },
        Self { addresses: false, any_id_field: true },
    ];
}

impl Scrubber<'_> {
    /// None if the line stays as it is.
    pub(super) fn line(self, line: &str, observation: &Observation) -> serde_json::Result<Option<String>> {
        let is_theirs = self.is_theirs(observation);
        if !is_theirs && !self.subject.is_told_by_json(line) {
            return Ok(None);
        }
        let (Members(members), mut kept) = (serde_json::from_str(line)?, Vec::new());
        for (key, value) in members {
            let is_old_time = || OLD_TIMES.contains(&&*key) && Time::parse(value.get().trim_matches('"')).is_ok();
            let new = match &*key {
                "id" | "stated_id" if is_theirs => self.in_scalar(value, |id| self.hidden_in(id)),
                "id" | "stated_id" | "at" | "kind" | "actor" | "received_at" => value.get().to_owned(),
                "payload" if observation.kind() == Kind::PolicyChanged => self.in_policy(value.get()),
                "payload" => self.payload(value.get(), observation, is_theirs)?,
                _ if is_old_time() => value.get().to_owned(),
                _ => {
                    kept.extend(self.unread(&key, value, is_theirs));
                    continue;
                }
            };
            kept.push((key.into_owned(), new));
        }
        Ok(Some(json::object(kept)).filter(|new| new != line))
    }

    pub(super) fn is_theirs(self, observation: &Observation) -> bool {
        self.subject.concerns(observation)
            || (self.reach.any_id_field && self.subject.is_in_an_id_field_of(observation))
    }

    fn payload(self, json: &str, observation: &Observation, is_theirs: bool) -> serde_json::Result<String> {
        let (Members(members), mut kept) = (serde_json::from_str(json)?, Vec::new());
        for (key, value) in members {
            let is_built_in = |field: &Field| observation.kind().has(*field) || observation.is_erasure();
            let built_in = Field::from_name(&key).filter(is_built_in);
            let declared =
                self.subject.declared_for(observation).iter().filter(|(name, _)| name.eq_ignore_ascii_case(key.trim()));
            let types: Vec<_> = declared.map(|(_, of_type)| *of_type).collect();
            let is_read = (built_in.is_some() || !types.is_empty()) && !value.get().starts_with(['{', '[']);
            if !is_read {
                kept.extend(self.unread(&key, value, is_theirs));
                continue;
            }
            let new = self.in_scalar(value, |text| match built_in {
                _ if !is_theirs => text.to_owned(),
                Some(field) => self.built_in(field, text),
                None => self.declared(&key, &types, text),
            });
            kept.push((key.into_owned(), new));
        }
        Ok(json::object(kept))
    }

    /// In a line of theirs it is removed. In any other it only loses their id and addresses.
    fn unread(self, key: &str, value: &RawValue, is_theirs: bool) -> Option<(String, String)> {
        (!is_theirs).then(|| (self.hidden_in(key), with_strings(value.get(), |text| self.hidden_in(text))))
    }

    fn built_in(self, field: Field, text: &str) -> String {
        use Field::*;
        match field {
            Customer if text == self.subject.id => self.token.to_owned(),
            Order | Payment if self.subject.orders.contains(text) => self.hidden_in(text),
            Ticket if self.subject.tickets.contains(text) => self.hidden_in(text),
            Requester if self.subject.shared_requesters.contains(&text.to_lowercase()) => self.without_id(text),
            Attempt | Method | Version | Requester | Dispute | Flag | Receipt | Capture => self.hidden_in(text),
            _ => text.to_owned(),
        }
    }

    /// `types` are those that the log's policies give it.
    fn declared(self, key: &str, types: &[Type], text: &str) -> String {
        let is_an_id = types.contains(&Type::Id);
        match Field::from_name(key) {
            _ if types.contains(&Type::Order) => self.built_in(Field::Order, text),
            _ if !is_an_id && !types.contains(&Type::Text) => text.to_owned(),
            Some(field @ (Field::Ticket | Field::Customer)) => self.built_in(field, text),
            _ if self.subject.is_named_by(key, text) => self.token.to_owned(),
            _ if is_an_id && self.reach.any_id_field && text == self.subject.id => self.token.to_owned(),
            _ if self.reach.addresses => self.hidden_in(text),
            _ => self.without_id(text),
        }
    }

    /// A rule that names the customer must name the token, or a replay would judge their payouts otherwise.
    fn in_policy(self, payload: &str) -> String {
        let (old, new) = (json::string(&self.subject.id), json::string(self.token));
        with_strings(payload, |text| {
            if self.subject.name.is_distinctive() { text.replace(&old, &new) } else { text.to_owned() }
        })
    }

    /// For records in an earlier release's words, which this one cannot write again.
    pub(super) fn records(self, records: &str) -> String {
        with_strings(records, |text| {
            let is_a_sentence = text.contains(' ');
            let places = if is_a_sentence { self.subject.name.places(text) } else { Vec::new() };
            self.hidden_in(&replaced(text, places.into_iter().map(|place| (place, self.token))))
        })
    }

    /// Returns whether the unprocessed item was changed.
    pub(super) fn item(self, item: &mut Map<String, Value>) -> bool {
        let before = item.clone();
        if !self.subject.concerns_item(item) {
            // Another customer's item keeps its body, less any address that the two share.
            for key in ["body", "cause"] {
                if let Some(Value::String(text)) =
                    item.get_mut(key).filter(|it| it.as_str().is_some_and(|it| self.subject.is_told_by_json(it)))
                {
                    *text = self.hidden_in(&with_strings(text, |text| self.hidden_in(text)));
                }
            }
            return *item != before;
        }
        drop_body_of_item(item);
        // A cause can quote the body.
        item.insert("cause".to_owned(), "its customer was erased".into());
        for (key, pointer) in [("event", ""), ("hold", "/order")] {
            if let Some(Value::String(text)) = item.get_mut(key).and_then(|value| value.pointer_mut(pointer)) {
                *text = self.hidden_in(text);
            }
        }
        *item != before
    }

    /// The JSON of a string or a number after a change to its trimmed text.
    fn in_scalar(self, value: &RawValue, change: impl FnOnce(&str) -> String) -> String {
        let scalar = Scalar::from_json(value);
        let changed = scalar.read("").ok().flatten().and_then(|text| Some(change(text)).filter(|new| new != text));
        changed.map_or_else(|| value.get().to_owned(), |new| json::string(&new))
    }

    /// The text with tokens for their addresses and their id.
    pub(super) fn hidden_in(self, text: &str) -> String {
        let numbered = addresses(text).filter_map(|place| {
            let address = text[place.clone()].to_lowercase();
            let number = self.subject.addresses.iter().position(|theirs| *theirs == address)?;
            Some((place, format!("{}-{}", self.token, number + 1)))
        });
        let numbered: Vec<_> = numbered.collect();
        self.without_id(&replaced(text, numbered.iter().map(|(place, token)| (place.clone(), token.as_str()))))
    }

    fn without_id(self, text: &str) -> String {
        let places = if self.subject.name.is_searchable() { self.subject.name.places(text) } else { Vec::new() };
        replaced(text, places.into_iter().map(|place| (place, self.token)))
    }
}
