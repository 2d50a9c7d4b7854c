//! What would unblock a payout. Each step is played on a copy of the engine, and a remedy is
//! offered only if that engine then allows the payout.

mod dead_end;
mod limits;
mod steps;

use serde::Serialize;

use super::Judgement;
use crate::engine::Basis;
use crate::model::{Draft, Field, Kind, Scalar, Time};
use crate::ontology::sorts::{Attempt, Budget, Ticket};
use crate::ontology::{Fact, Row, facts};
use crate::{Engine, Observation, Reason, Record};
pub(crate) use dead_end::RuledOut;

/// A search gives up after this many steps.
const MOST_STEPS: usize = 200;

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

#[derive(Serialize)]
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

pub(super) struct RemedySearch {
    engine: Engine,
    ticket: Ticket,
    attempt: String,
    /// What the payout request states of the version.
    stated: Vec<(Field, String)>,
    /// Whether the request must differ from the blocked one in its attempt id, and in what it states.
    is_renamed: bool,
    is_restated: bool,
    now: Time,
    sums: Sums,
    steps: Vec<Step>,
    /// The reasons that a step was meant to lift, since the last new version.
    treated: Vec<Row>,
    amendments: usize,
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
        let mut search = Self {
            engine,
            ticket,
            attempt: String::new(),
            stated,
            is_renamed: false,
            is_restated: false,
            now,
            sums,
            steps: Vec::new(),
            treated: Vec::new(),
            amendments: 0,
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
        self.is_restated |= !self.stated.is_empty();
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
        let id = unused("remedy-", |id| self.engine.view().place_of(id).is_some());
        let mut draft = fields.into_iter().fold(Draft::new(id, kind), |draft, (field, text)| draft.with(field, text));
        draft.at = Scalar::text(at.to_string());
        draft.finish(|| None).map_err(|error| error.to_string())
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
