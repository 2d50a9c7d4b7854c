//! Keeps personal fields out of a bundle, in a way that changes no verdict.
//!
//! Every file is derived from the redacted observations, so this is the only place that can leak.
//! A redacted value is hidden wherever it occurs, and not only under the field that was named.

mod declared;
mod record;
mod secrets;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use jiff::tz::TimeZone;

use super::policies::{Policies, are_written_alike};
use crate::input::Replay;
use crate::model::text::{folded, nearest, quoted};
use crate::model::{Clock, Draft, Field, Kind, Misspelling, Scalar};
use crate::provenance::{ObservationLog, SourcedObservation};
use crate::{Error, Observation};
use declared::Treatment;
use secrets::Secrets;

/// The engine's own name for whoever made an outside refund, which a token would split from it.
const OUTSIDE: &str = "outside";

const PLACEHOLDER: &str = "[redacted]";

#[derive(Default)]
pub(crate) struct Redaction {
    /// With letter case folded.
    fields: BTreeSet<String>,
    /// Every field that the log has, likewise.
    found: HashSet<String>,
    secrets: Secrets,
    /// The names and ids that become tokens.
    hidden: HashSet<(Namespace, String)>,
    tokens: HashMap<(Namespace, String), String>,
    /// How many tokens of each noun there are.
    issued: HashMap<&'static str, u64>,
    /// Text of the log that looks like a token, and so cannot be one.
    taken: HashSet<String>,
    /// By kind and declared field.
    treatments: HashMap<(String, String), Treatment>,
}

/// Fields whose values the rules compare with each other, so that one value needs one token in all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    File,
    Observation,
    /// An outside refund's ticket and attempt are named by its receipt.
    Refund,
    Order,
    Customer,
    Person,
    Method,
    Hold,
    Capture,
    /// Declared fields that meet no built-in one.
    Declared,
}

pub(super) struct Redacted {
    observation: Observation,
    file: String,
    record: String,
}

/// A field's namespace, and the noun of its tokens. None if the rules need its real value.
fn namespace_of(field: Field) -> Option<(Namespace, &'static str)> {
    match field {
        Field::Ticket | Field::Attempt | Field::Receipt => Some((Namespace::Refund, field.name())),
        Field::Order | Field::Payment => Some((Namespace::Order, field.name())),
        Field::Customer => Some((Namespace::Customer, field.name())),
        Field::Requester | Field::Agent | Field::Reviewer => Some((Namespace::Person, "person")),
        Field::Method => Some((Namespace::Method, field.name())),
        Field::Capture => Some((Namespace::Capture, field.name())),
        Field::Dispute | Field::Flag => Some((Namespace::Hold, field.name())),
        _ => None,
    }
}

/// Whether a text has the form of what redaction writes: `[redacted]`, or a token such as `person#1`.
pub(super) fn is_placeholder(text: &str) -> bool {
    text == PLACEHOLDER || text.split_once('#').is_some_and(|(_, number)| number.parse::<u64>().is_ok())
}

impl Redacted {
    pub(super) fn sourced<'s>(&'s self, original: &SourcedObservation<'s>) -> SourcedObservation<'s> {
        SourcedObservation { observation: &self.observation, file: &self.file, record: &self.record, ..*original }
    }
}

impl Redaction {
    /// Of a path such as `payload.email`, the last part counts, at any depth.
    pub(crate) fn new(names: &[String]) -> Result<Self, String> {
        let mut fields = BTreeSet::new();
        for name in names {
            let field = folded(name.rsplit('.').next().unwrap_or_default());
            if field.is_empty() {
                return Err(format!("{} names no field", quoted(name)));
            }
            let is_needed = Field::from_name(&field).is_some_and(|field| namespace_of(field).is_none());
            if is_needed || ["at", "kind", "payload"].contains(&field.as_str()) {
                let cause =
                    "the rules read its value, so the bundle would not check; names, ids and unread fields can be";
                return Err(format!("{} cannot be redacted: {cause}", quoted(name)));
            }
            fields.insert(field);
        }
        Ok(Self { fields, ..Self::default() })
    }

    pub(super) fn fields(&self) -> Vec<String> {
        self.fields.iter().cloned().collect()
    }

    /// Finds every value that must be hidden, and returns warnings. A misspelt field is an error, since it would leak.
    pub(super) fn learn(
        &mut self,
        log: &ObservationLog,
        replay: &Replay,
        policies: &Policies,
    ) -> Result<Vec<String>, String> {
        if self.fields.is_empty() {
            return Ok(Vec::new());
        }
        self.learn_declarations(policies)?;
        for (place, line) in log.lines() {
            let observation = &line.observation;
            self.learn_name("id", Namespace::Observation, observation.id());
            for field in observation.kind().fields() {
                if let (Some((space, _)), Some(value)) = (namespace_of(*field), observation.text(*field)) {
                    self.learn_name(field.name(), space, value);
                }
            }
            if policies.has_own_rules() {
                self.learn_declared(&policies.reveal(observation.clone()));
            }
            self.learn_record(log.sourced(place).record);
        }
        let missing = self.fields.iter().filter(|field| !self.found.contains(*field));
        missing.clone().try_for_each(|field| self.check_spelling(field))?;
        let missing =
            missing.map(|field| format!("--redact: no JSON record or observation has a field {}", quoted(field)));
        let mappings = replay.input.mappings().into_iter().map(|(name, text)| (format!("the mapping {name}"), text));
        let logged = policies.logged().map(|(_, text)| text);
        let rule_files = policies.rule_files().into_iter();
        let policies = logged.chain([replay.policy.text.as_str()]).map(|text| ("the policy".to_owned(), text));
        let telling = mappings.chain(policies).chain(rule_files).filter(|(_, text)| self.secrets.are_within(text));
        let telling =
            telling.map(|(name, _)| format!("--redact: {name} is bundled as it is, and holds a redacted value"));
        Ok(missing.chain(telling).collect())
    }

    fn check_spelling(&self, missing: &str) -> Result<(), String> {
        let is_slip = |slip: &str, of: &str| slip.strip_suffix('s') == Some(of) || Misspelling::of(slip, of).is_some();
        let near = self.found.iter().map(String::as_str).filter(|it| is_slip(missing, it) || is_slip(it, missing));
        let Some(meant) = nearest(missing, near.collect::<BTreeSet<_>>()) else { return Ok(()) };
        Err(format!(
            "the log has no field {}, so no bundle was written; did you mean {}?",
            quoted(missing),
            quoted(meant)
        ))
    }

    fn learn_name(&mut self, field: &str, space: Namespace, value: &str) {
        if value.contains('#') {
            self.taken.insert(folded(value));
        }
        self.note_field(field);
        if self.fields.contains(field) {
            self.secrets.insert(value);
            self.hidden.insert((space, value.to_owned()));
        }
    }

    fn note_field(&mut self, field: &str) {
        if !self.found.contains(field) {
            self.found.insert(field.to_owned());
        }
    }

    /// The token for a name or an id, if it is hidden or holds a secret.
    fn token(&mut self, (space, noun): (Namespace, &'static str), value: &str) -> Option<String> {
        let key = (space, value.to_owned());
        if let Some(token) = self.tokens.get(&key) {
            return Some(token.clone());
        }
        if !(self.hidden.contains(&key) || self.secrets.are_within(value))
            || (space, value) == (Namespace::Person, OUTSIDE)
        {
            return None;
        }
        let issued = self.issued.entry(noun).or_default();
        let mut fresh = std::iter::repeat_with(|| {
            *issued += 1;
            format!("{noun}#{issued}")
        });
        let token = fresh.find(|token| !self.taken.contains(token))?;
        self.tokens.insert(key, token.clone());
        Some(token)
    }

    pub(super) fn ticket(&mut self, id: &str) -> String {
        self.token((Namespace::Refund, Field::Ticket.name()), id).unwrap_or_else(|| id.to_owned())
    }

    pub(super) fn file(&mut self, name: &str) -> String {
        self.token((Namespace::File, "file"), name).unwrap_or_else(|| name.to_owned())
    }

    /// None if no field is redacted.
    pub(super) fn apply(
        &mut self,
        sourced: &SourcedObservation,
        zone: Option<&TimeZone>,
        policies: &Policies,
    ) -> Result<Option<Redacted>, Error> {
        if self.fields.is_empty() {
            return Ok(None);
        }
        let original = sourced.observation;
        let id = self.token((Namespace::Observation, "id"), original.id()).unwrap_or_else(|| original.id().to_owned());
        let mut draft = Draft::default();
        (draft.id, draft.kind) = (Scalar::text(id), Scalar::text(original.kind_name()));
        draft.at = original.at().map_or(Scalar::Absent, |at| Scalar::text(at.to_string()));
        for field in original.kind().fields() {
            let Some(value) = original.value(*field) else { continue };
            let token = namespace_of(*field).and_then(|space| self.token(space, &value));
            draft = draft.with(*field, token.unwrap_or(value));
        }
        if policies.has_own_rules() {
            self.redact_declared(original, &mut draft);
        }
        // These actors name no person, and decide how the observation is taken.
        if let Some(mark) = original.actor().filter(|_| original.is_history() || original.is_erasure()) {
            draft.actor = Scalar::text(mark);
        }
        let mut observation = policies.reveal(draft.finish_under(policies.vocabulary(), Clock::default(), || None)?);
        if original.kind() == Kind::PolicyChanged {
            observation = observation.with_extras_of(original);
        }
        // In any other record, nobody can tell which part a field came from, so it is left out whole.
        let native = sourced.mapped_by.is_none().then(|| self.rewrite(sourced.record, original, &observation));
        // A check reads the record again, so one that redaction gave another meaning is left out too.
        let clock = Clock { zone, unit: None };
        let id = || Some(observation.id().to_owned());
        let read = |record: &str| Draft::from_json(record)?.finish_under(policies.vocabulary(), clock, id);
        let is_same = |read| are_written_alike(&policies.reveal(read), &observation);
        let native = native.flatten().filter(|record| read(record).is_ok_and(is_same));
        let record = native.unwrap_or_else(|| serde_json::to_string(&observation).unwrap_or_default());
        Ok(Some(Redacted { observation, file: self.file(sourced.file), record }))
    }
}
