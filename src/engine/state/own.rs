//! What own rules read: their tables, and the declared fields of each version.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::State;
use super::attempts::AttemptFile;
use super::history::{History, VersionSource};
use super::tickets::{Terms, VersionId};
use crate::Observation;
use crate::model::{Field, Growth, Kind, Money, Time};
use crate::ontology::sorts::{Attempt, AttemptState, NONE, Obs, Ticket};
use crate::own_rules::{Input, ObservationRow, OwnRules, RequestValues, Row, Slot, Tables};

#[derive(Clone, Default)]
pub(crate) struct Own {
    rules: Option<Arc<OwnRules>>,
    /// After a change of rules they are filled when they are first read. So a restart fills them once,
    /// however many changes its log has.
    tables: OnceLock<Box<Tables>>,
    declared_terms: HashMap<VersionId, DeclaredTerms>,
    /// These two are kept only if the policy can change.
    history: Option<History>,
    version_sources: Vec<VersionSource>,
}

/// The declared fields of a version.
#[derive(Clone, Default, Hash)]
pub(crate) struct DeclaredTerms {
    pub(crate) values: RequestValues,
    /// A field in which the version's requests differ. That can happen only before the field is declared,
    /// and nobody knows which value was approved.
    pub(crate) in_doubt: Option<usize>,
}

/// A payout or an attempt, with the terms of its version.
pub(crate) struct TermsRow<'s> {
    pub(in crate::engine) state: &'s State,
    pub(crate) ticket: Ticket,
    pub(crate) attempt: Option<&'s AttemptFile>,
    pub(crate) terms: &'s Terms,
    pub(crate) money: Money,
    pub(crate) declared: Option<&'s DeclaredTerms>,
}

impl Own {
    pub(super) fn new(rules: Option<Arc<OwnRules>>) -> Self {
        let tables = rules.clone().map_or_else(OnceLock::new, |rules| Box::new(Tables::new(rules)).into());
        Self { rules, tables, ..Self::default() }
    }

    #[inline]
    pub(crate) fn declared_terms(&self, version: VersionId) -> Option<&DeclaredTerms> {
        if self.declared_terms.is_empty() { None } else { self.declared_terms.get(&version) }
    }

    /// Whether a request with these values asks for something other than the version does.
    #[inline]
    pub(super) fn starts_version(&self, current: Option<VersionId>, values: &RequestValues) -> bool {
        let terms = current.and_then(|current| self.declared_terms(current));
        match terms {
            Some(terms) => terms.in_doubt.is_some() || terms.values != *values,
            None => values.iter().any(Option::is_some),
        }
    }

    #[inline]
    pub(super) fn note_request(&mut self, request: Obs, version: VersionId, values: RequestValues) {
        if self.history.is_some() {
            self.version_sources.push(VersionSource::Request { place: request.0, version });
        }
        self.bind(version, values);
    }

    pub(super) fn note_reduction(&mut self, from: VersionId, version: VersionId) {
        if self.history.is_some() {
            self.version_sources.push(VersionSource::Reduction { from, version });
        }
        self.inherit(from, version);
    }

    #[inline]
    fn bind(&mut self, version: VersionId, values: RequestValues) {
        if values.is_empty() {
            return;
        }
        match self.declared_terms.get_mut(&version) {
            Some(terms) => {
                let differing = terms.values.iter().zip(&values).position(|(first, later)| first != later);
                terms.in_doubt = terms.in_doubt.or(differing);
            }
            None => drop(self.declared_terms.insert(version, DeclaredTerms { values, in_doubt: None })),
        }
    }

    fn inherit(&mut self, from: VersionId, version: VersionId) {
        if let Some(terms) = self.declared_terms.get(&from).cloned() {
            self.declared_terms.insert(version, terms);
        }
    }
}

impl State {
    pub(super) fn expect_growth_of_own_tables(&mut self, growth: Growth) {
        self.own.tables.get_mut().into_iter().for_each(|tables| tables.expect_growth(growth));
    }

    /// Call it before the first observation.
    pub(crate) fn keep_history(&mut self, keeps: bool) {
        self.own.history = keeps.then(History::default);
    }

    /// None if the policy has no own rules.
    #[inline]
    pub(crate) fn own_tables(&self) -> Option<&Tables> {
        let rules = self.own.rules.as_ref()?;
        Some(self.own.tables.get_or_init(|| Box::new(self.fill_tables(rules))))
    }

    /// What is filed to tell a redelivery from a conflict. Where declarations can change, it leaves them out.
    #[inline]
    pub(super) fn filed_fingerprint(&self, observation: &Observation) -> u64 {
        match (&self.own.rules, &self.own.history) {
            (Some(rules), None) => observation.fingerprint() ^ rules.digest(observation),
            _ => observation.fingerprint(),
        }
    }

    /// Whether the observation says what the earlier one with its id said.
    pub(super) fn repeats(&self, first: u32, observation: &Observation) -> bool {
        let first_declared = self.own.rules.as_ref().and_then(|rules| Some((rules, self.earlier(first)?)));
        self.fingerprints[first] == self.filed_fingerprint(observation)
            && first_declared.is_none_or(|(rules, first)| rules.digest(&first) == rules.digest(observation))
    }

    #[inline(always)]
    pub(super) fn show_own_rules(&mut self, observation: &Observation, this: Obs, at: Time) {
        if let Some(history) = &mut self.own.history {
            history.push(observation, at, self.own.rules.as_deref());
        }
        if let (Some(rules), Some(tables)) = (&self.own.rules, self.own.tables.get_mut()) {
            enter_observation(tables, rules, observation, this.0, at);
            if observation.kind() == Kind::RefundRequested {
                observation.text(Field::Customer).into_iter().for_each(|customer| tables.prefetch(customer));
            }
        }
    }

    #[inline]
    pub(super) fn show_own_rules_the_attempt(&mut self, attempt: Attempt, before: &AttemptFile) {
        let Some(rules) = self.own.rules.as_ref().filter(|rules| rules.reads_refunds()) else { return };
        let reads_states = rules.reads_refund_states();
        let visible = |file: &AttemptFile| {
            let state = if file.is_committed() && !reads_states { AttemptState::Open } else { file.state };
            (state, file.version, file.reconciled)
        };
        if visible(before) == visible(self.attempt(attempt)) {
            return;
        }
        // The row borrows the state, so the tables leave it meanwhile. They stay in their lock, as to set one is slow.
        let mut tables = std::mem::take(&mut self.own.tables);
        if let Some(tables) = tables.get_mut() {
            self.enter_attempt(tables, attempt);
        }
        self.own.tables = tables;
    }

    /// No version is added or renumbered: each takes the values that its requests stated at the time.
    pub(super) fn change_own_rules(&mut self, rules: Option<Arc<OwnRules>>) {
        if rules == self.own.rules {
            return;
        }
        let before = std::mem::replace(&mut self.own.rules, rules.clone());
        self.own.tables = OnceLock::new();
        let fields = |rules: &Option<Arc<OwnRules>>| rules.as_ref().map(|it| it.request_fields().to_vec());
        if fields(&before).unwrap_or_default() == fields(&rules).unwrap_or_default() {
            return;
        }
        self.own.declared_terms.clear();
        let Some(rules) = rules.filter(|rules| !rules.request_fields().is_empty()) else { return };
        for source in self.own.version_sources.clone() {
            match source {
                VersionSource::Request { place, version } => {
                    let request = self.earlier(place).filter(|request| request.kind() == Kind::RefundRequested);
                    self.own.bind(version, request.map(|it| rules.request_values(&it)).unwrap_or_default());
                }
                VersionSource::Reduction { from, version } => self.own.inherit(from, version),
            }
        }
    }

    fn earlier(&self, place: u32) -> Option<Observation> {
        let (bytes, at) = self.own.history.as_ref()?.get(place)?;
        Observation::unpack(bytes, self.names.observations.text(place), at)
    }

    fn fill_tables(&self, rules: &Arc<OwnRules>) -> Tables {
        let mut tables = Tables::new(Arc::clone(rules));
        let is_read = |kind| {
            matches!(kind, Kind::Declared | Kind::OrderPaid | Kind::OrderLinked)
                || rules.relation_of(kind).is_some_and(|relation| rules.reads(relation))
        };
        for place in 0..self.fingerprints.len() as u32 {
            if let Some((bytes, at)) = self.own.history.as_ref().and_then(|history| history.get(place))
                && is_read(Observation::packed_kind(bytes))
                && let Some(observation) = self.earlier(place)
            {
                enter_observation(&mut tables, rules, &observation, place, at);
            }
        }
        (0..self.attempts.len() as u32).for_each(|attempt| self.enter_attempt(&mut tables, Attempt(attempt)));
        tables
    }

    fn enter_attempt(&self, tables: &mut Tables, attempt: Attempt) {
        let file = self.attempt(attempt);
        let Some(version) = file.version.filter(|_| file.state != AttemptState::None) else { return };
        let (terms, declared) = (&self.tickets[version].terms, self.own.declared_terms(version));
        let row = TermsRow {
            state: self,
            ticket: file.ticket,
            attempt: Some(file),
            terms,
            money: file.money(terms),
            declared,
        };
        tables.set_refund(attempt.0, file.started_at, &row);
    }
}

#[inline(always)]
fn enter_observation(tables: &mut Tables, rules: &OwnRules, observation: &Observation, place: u32, at: Time) {
    if let Some(number) = rules.relation_for(observation).filter(|relation| rules.reads(*relation)) {
        tables.observe(number, place, at, &ObservationRow { observation, relation: &rules.relations()[number], place });
    }
    if let Some(payment) = observation.text(Field::Payment)
        && let Some(order) = observation.text(Field::Order)
    {
        tables.join_orders(order, payment, place);
    }
}

impl Row for TermsRow<'_> {
    fn get(&self, slot: Slot) -> Option<Input<'_>> {
        let (names, terms) = (&self.state.names, self.terms);
        let stated = |index: u32| Some(index).filter(|index| *index != NONE);
        Some(match slot {
            Slot::Field(Field::Ticket) => Input::Text(names.tickets.text(self.ticket.0)),
            Slot::Field(Field::Attempt) => Input::Text(names.words.text(self.attempt?.name)),
            Slot::Field(Field::Order) => Input::Text(names.orders.text(terms.order.0)),
            Slot::Field(Field::Customer) => Input::Text(names.customers.text(stated(terms.customer.0)?)),
            Slot::Field(Field::Requester) => Input::Text(names.people.text(terms.requester.0)),
            Slot::Field(Field::Method) => Input::Text(names.words.text(stated(terms.method.0)?)),
            Slot::Field(Field::Amount) => Input::Amount(self.money.amount),
            Slot::Field(Field::Currency) => Input::Currency(self.money.currency),
            Slot::Declared(place) => self.declared?.values.get(place)?.as_ref()?.as_input(),
            Slot::Live => Input::Bool(self.attempt?.state != AttemptState::Failed),
            Slot::State => Input::Text(match self.attempt?.state {
                AttemptState::None => return None,
                AttemptState::Open => "open",
                AttemptState::Unknown => "unknown",
                AttemptState::Paid => "paid",
                AttemptState::Failed => "failed",
            }),
            _ => return None,
        })
    }
}
