//! What would unblock a payout. Each step is played on a copy of the engine, and a remedy is
//! offered only if that engine then allows the payout.

mod dead_end;
mod limits;
mod own_rules;
mod steps;

use serde::Serialize;

use super::Judgement;
use crate::engine::Basis;
use crate::model::{Clock, Draft, Field, Kind, Scalar, Time};
use crate::ontology::sorts::{Attempt, Budget, Ticket};
use crate::ontology::{Fact, Row, facts};
use crate::{Engine, Observation, Reason, Record};
pub(crate) use dead_end::RuledOut;

/// A search gives up after this many steps.
const MOST_STEPS: usize = 200;
/// It tries this many events against own rules. Each trial copies the engine.
const MOST_TRIALS: usize = 32;

#[derive(Serialize)]
pub(crate) struct Remedy {
    pub(crate) possible: bool,
    /// In order. The last asks for the payout again. Empty if none was found.
    pub(crate) steps: Vec<Step>,
    /// Why none was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) obstacle: Option<String>,
    /// None if there may be a remedy that the search did not try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ruled_out: Option<RuledOut>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Step {
    pub(crate) action: String,
    /// What the engine was given to try it. Waiting needs nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation>,
}

/// The attempts in the order's sum, and in each budget's.
pub(super) type Sums = Vec<(Option<Budget>, Vec<Attempt>)>;

/// Why a search stopped.
type Obstacle = String;

#[derive(Clone)]
pub(super) struct RemedySearch {
    engine: Engine,
    ticket: Ticket,
    attempt: String,
    /// What the payout request states of the version.
    stated: Vec<(Field, String)>,
    /// The declared fields that it states, by name.
    declared: Vec<(String, String)>,
    /// Whether the request must differ from the blocked one in its attempt id, and in what it states.
    is_renamed: bool,
    is_restated: bool,
    now: Time,
    sums: Sums,
    steps: Vec<Step>,
    /// The reasons that a step was meant to lift, since the last new version.
    treated: Vec<Row>,
    amendments: usize,
    trials_left: usize,
}

impl Judgement<'_> {
    pub(super) fn sums(&self) -> Sums {
        let sum = |(row, basis): &(Row, Basis)| {
            let Basis::Sum { attempts, .. } = basis else { return None };
            let budget =
                facts::BudgetSum::of(row).map(|sum| sum.0).or(facts::BudgetCount::of(row).map(|count| count.0));
            Some((budget, attempts.clone()))
        };
        self.runs.iter().flat_map(|run| &run.facts).filter_map(sum).collect()
    }
}

impl RemedySearch {
    /// For a request that the engine has just blocked or, with none, for a fresh attempt.
    pub(super) fn new(engine: Engine, ticket: Ticket, request: Option<&Observation>, now: Time, sums: Sums) -> Self {
        let fields =
            Kind::PayoutRequested.fields().iter().filter(|field| !Kind::PayoutRequested.required().contains(field));
        let stated = fields.filter_map(|field| Some((*field, request?.value(*field)?))).collect();
        let declared = request.zip(engine.policy().rules.as_ref()).into_iter().flat_map(|(request, rules)| {
            let stated = rules.fields_for(request).filter_map(|(field, _)| request.extra(&field.name));
            stated.map(|field| (field.name.to_string(), field.text.to_string()))
        });
        let declared = declared.collect();
        let mut search = Self {
            engine,
            ticket,
            attempt: String::new(),
            stated,
            declared,
            is_renamed: false,
            is_restated: false,
            now,
            sums,
            steps: Vec::new(),
            treated: Vec::new(),
            amendments: 0,
            trials_left: MOST_TRIALS,
        };
        search.attempt =
            request.and_then(|request| request.value(Field::Attempt)).unwrap_or_else(|| search.new_attempt());
        search
    }

    pub(super) fn run(mut self) -> Remedy {
        let reasons = self.reasons_at(self.now).unwrap_or_default();
        let (ruled_out, obstacle) = dead_end::find(&reasons, self.engine.policy()).unzip();
        let obstacle = obstacle.or_else(|| self.search().err());
        let steps = if obstacle.is_none() { std::mem::take(&mut self.steps) } else { Vec::new() };
        let remedy = Remedy { possible: obstacle.is_none(), steps, obstacle, ruled_out };
        // Freeing a large engine takes a while, and the answer need not wait for it.
        rayon::spawn(move || drop(self));
        remedy
    }

    fn search(&mut self) -> Result<(), Obstacle> {
        while self.steps.len() < MOST_STEPS {
            let reasons = self.reasons_at(self.now)?;
            if !reasons.is_empty() {
                self.treat(&reasons)?;
                continue;
            }
            let request = self.request(self.now)?;
            return match self.play(self.last_action(), request)? {
                true => Ok(()),
                false => Err("the payout is still blocked".to_owned()),
            };
        }
        Err(format!("the search stops after {MOST_STEPS} steps"))
    }

    fn last_action(&self) -> String {
        let mut action = format!("ask for the payout, as attempt {}", self.attempt);
        if self.is_renamed {
            action += " (a new attempt id)";
        }
        if let Some(version) = self.engine.view().current(self.ticket).filter(|_| self.is_restated) {
            action += &format!(", for version {} and the terms that it has", self.engine.view().name(version.label));
        }
        action
    }

    fn drop_stated(&mut self) {
        let count = self.declared.len();
        if let Some(rules) = &self.engine.policy().rules {
            self.declared.retain(|(name, _)| rules.request_fields().iter().all(|field| field.name != *name));
        }
        self.is_restated |= !self.stated.is_empty() || self.declared.len() < count;
        self.stated.clear();
    }

    /// Why the request would be blocked at that time.
    fn reasons_at(&mut self, at: Time) -> Result<Vec<Reason>, Obstacle> {
        let request = self.request(at)?;
        match self.engine.rehearse(&request).map_err(|error| error.to_string())?.first() {
            Some(Record::Decision(decision)) => Ok(decision.reasons().to_vec()),
            _ => Err("the request was not judged".to_owned()),
        }
    }

    fn request(&self, at: Time) -> Result<Observation, Obstacle> {
        let mut fields =
            vec![(Field::Ticket, self.engine.view().name(self.ticket)), (Field::Attempt, self.attempt.clone())];
        fields.extend(self.stated.iter().cloned());
        self.observation(Kind::PayoutRequested, at, fields)
    }

    fn observation(&self, kind: Kind, at: Time, fields: Vec<(Field, String)>) -> Result<Observation, Obstacle> {
        let named = fields.into_iter().map(|(field, text)| (field.name().to_owned(), text));
        self.observation_of(kind.name(), at, named.collect())
    }

    /// It also gets the declared fields that it should keep, and those that it must have.
    fn observation_of(&self, kind: &str, at: Time, fields: Vec<(String, String)>) -> Result<Observation, Obstacle> {
        let (policy, mut draft) = (self.engine.policy(), Draft::default());
        draft.id = Scalar::text(unused("remedy-", |id| self.engine.view().place_of(id).is_some()));
        (draft.kind, draft.at) = (Scalar::text(kind), Scalar::text(at.to_string()));
        for (name, text) in fields {
            match name.as_str() {
                "actor" => draft.actor = Scalar::text(text),
                _ => draft.set(name, Scalar::text(text)),
            }
        }
        let finish = |draft: &Draft| {
            draft.finish_under(policy.vocabulary(), Clock::default(), || None).map_err(|error| error.to_string())
        };
        let bare = finish(&draft)?;
        let Some(rules) = &policy.rules else { return Ok(bare) };
        for (field, is_required) in rules.fields_for(&bare).filter(|(field, _)| bare.extra(&field.name).is_none()) {
            let kept = self.kept_value(bare.kind(), &field.name);
            if let Some(text) = kept.or_else(|| is_required.then(|| self.made_up(field.of_type))) {
                draft.set(field.name.as_str(), Scalar::text(text));
            }
        }
        finish(&draft)
    }

    /// A new version keeps the declared fields of the current one, and a payout request those of the blocked one.
    fn kept_value(&self, kind: Kind, name: &str) -> Option<String> {
        let view = self.engine.view();
        match (kind, view.ticket(self.ticket).current()) {
            (Kind::RefundRequested, Some(version)) => {
                let place = view.policy().rules.as_ref()?.request_fields().iter().position(|it| it.name == name)?;
                view.declared_terms(version).get(place)?.as_ref().map(ToString::to_string)
            }
            (Kind::RefundRequested | Kind::PayoutRequested, _) => {
                self.declared.iter().find(|(stated, _)| stated == name).map(|(_, text)| text.clone())
            }
            _ => None,
        }
    }

    /// Lets something happen now.
    fn act(&mut self, action: String, kind: Kind, fields: Vec<(Field, String)>) -> Result<(), Obstacle> {
        self.play(action, self.observation(kind, self.now, fields)?).map(drop)
    }

    /// Whether the observation was a request that is allowed.
    fn play(&mut self, action: String, observation: Observation) -> Result<bool, Obstacle> {
        let outcome = self.engine.observe(&observation).map_err(|error| error.to_string())?;
        self.steps.push(Step { action, observation: Some(observation) });
        Ok(outcome.proceed())
    }

    fn advise(&mut self, action: String) {
        self.steps.push(Step { action, observation: None });
    }

    fn new_attempt(&self) -> String {
        unused("retry-", |name| self.engine.view().attempt_named(self.ticket, name).is_some())
    }

    /// Someone whom the log has never named.
    fn stranger(&self, part: &str) -> String {
        unused(&format!("new-{part}-"), |name| self.engine.view().person_named(name).is_some())
    }
}

/// The first of `PREFIX1`, `PREFIX2`, ... that is not taken.
fn unused(prefix: &str, is_taken: impl Fn(&str) -> bool) -> String {
    (1_u64..).map(|number| format!("{prefix}{number}")).find(|name| !is_taken(name)).unwrap_or_default()
}
