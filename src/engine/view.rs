//! What the rest of the crate may ask of an engine. It only reads.

use std::borrow::Cow;

use foldhash::HashSet;

use super::rulebook::Rulebook;
use super::state::{
    AttemptFile, Hold, LedgerKey, OrderRoot, Rejection, State, SubjectRoot, Terms, TicketFile, Version, VersionId,
};
use crate::model::{Amount, Currency, Field, Time};
use crate::ontology::sorts::{
    Attempt, Customer, HasSort, Label, NONE, Obs, Order, Person, Sort, Subject, Ticket, Value,
};
use crate::ontology::{Column, RelationId, Row, Sentence, Switches};
use crate::own_rules::{self, Tables};
use crate::policy::Per;
use crate::{Observation, Policy};

#[derive(Clone, Copy)]
pub(crate) struct View<'e> {
    pub(super) state: &'e State,
    pub(super) rulebook: &'e Rulebook,
}

impl<'e> View<'e> {
    #[inline]
    pub(super) fn new(state: &'e State, rulebook: &'e Rulebook) -> Self {
        Self { state, rulebook }
    }

    #[inline]
    pub(crate) fn policy(self) -> &'e Policy {
        &self.rulebook.policy
    }

    #[inline]
    pub(crate) fn switches(self) -> &'e Switches {
        &self.rulebook.off
    }

    /// The names of the own rules that are switched off.
    pub(crate) fn own_rules_off(self) -> &'e [String] {
        &self.rulebook.own_names_off
    }

    /// What the policy's own rules read, if it has any. After a change of rules, the first call fills them.
    #[inline]
    pub(crate) fn own_tables(self) -> Option<&'e Tables> {
        self.state.own_tables()
    }

    /// The values of the declared fields of `refund.requested`, in their order. It is empty if the version has none.
    pub(crate) fn declared_terms(self, version: VersionId) -> &'e [Option<own_rules::Value>] {
        self.state.own.declared_terms(version).map_or(&[], |terms| &terms.values)
    }

    /// The greatest `at` so far, which is "now" for a ticket's status.
    pub(crate) fn now(self) -> Time {
        self.state.latest_at.unwrap_or_default()
    }

    #[inline]
    pub(crate) fn next_observation(self) -> Obs {
        Obs(self.state.fingerprints.len() as u32)
    }

    /// The place in the log of the observation with this id.
    pub(crate) fn place_of(self, id: &str) -> Option<Obs> {
        self.state.names.observations.find(id).map(Obs)
    }

    pub(crate) fn shadow_totals(self) -> &'e super::ShadowTotals {
        &self.state.shadow.totals
    }

    /// The requester of each freeze in force, sorted. None stands for all payouts.
    #[cfg(feature = "gate")]
    pub(crate) fn freezes(self) -> Vec<Option<String>> {
        let mut freezes: Vec<_> = self.freezes_in_force().map(|(it, _)| it.map(|person| self.name(person))).collect();
        freezes.sort();
        freezes
    }

    /// The order that this id names, with every customer that its payments and reassignments name.
    #[cfg(feature = "gate")]
    pub(crate) fn order_with_customers(self, id: &str) -> Option<(OrderRoot, Vec<String>)> {
        let root = self.order_root(self.order_named(id).filter(|order| self.state.orders.has_file(*order))?);
        Some((root, self.state.orders[root].customers().map(|customer| self.name(customer)).collect()))
    }

    /// Every id of every order.
    #[cfg(feature = "gate")]
    pub(crate) fn order_ids(self) -> impl Iterator<Item = Order> {
        self.state.orders.ids()
    }

    /// A hash of all that can affect a later verdict.
    pub(crate) fn fingerprint(self) -> u64 {
        self.state.fingerprint()
    }

    /// In the order in which they were first named.
    pub(crate) fn tickets(self) -> impl DoubleEndedIterator<Item = Ticket> + 'e {
        self.state.tickets.existing()
    }

    pub(crate) fn tickets_by_id(self) -> Vec<Ticket> {
        self.by_id(self.tickets())
    }

    pub(crate) fn by_id(self, tickets: impl Iterator<Item = Ticket>) -> Vec<Ticket> {
        let name = |ticket| self.ticket_id(ticket);
        // A key is the first 12 bytes and the number, which settles most comparisons without reading the names again.
        let start = |ticket: Ticket| {
            let (name, mut start) = (name(ticket).as_bytes(), [0; 16]);
            start[..name.len().min(16)].copy_from_slice(&name[..name.len().min(16)]);
            (u128::from_be_bytes(start) >> 32) << 32 | u128::from(ticket.0)
        };
        let mut keyed: Vec<_> = tickets.map(start).collect();
        keyed.sort_unstable();
        for alike in keyed.chunk_by_mut(|one, other| one >> 32 == other >> 32).filter(|alike| alike.len() > 1) {
            alike.sort_unstable_by_key(|key| name(Ticket(*key as u32)));
        }
        keyed.into_iter().map(|key| Ticket(key as u32)).collect()
    }

    /// Makes it quicker to report on the tickets that follow this one.
    #[inline]
    pub(crate) fn prefetch_after(self, ticket: Ticket) {
        self.state.tickets.prefetch_after(ticket);
    }

    #[inline]
    pub(crate) fn prefetch_id(self, ticket: Ticket) {
        self.state.names.tickets.prefetch_text(ticket.0);
    }

    /// None while only a hold has named it.
    pub(crate) fn ticket_named(self, id: &str) -> Option<Ticket> {
        self.state.names.tickets.find(id.trim()).map(Ticket).filter(|ticket| self.ticket(*ticket).exists)
    }

    #[inline]
    pub(crate) fn ticket(self, ticket: Ticket) -> &'e TicketFile {
        &self.state.tickets[ticket]
    }

    #[inline]
    pub(crate) fn ticket_id(self, ticket: Ticket) -> &'e str {
        self.state.names.tickets.text(ticket.0)
    }

    #[inline]
    pub(crate) fn version(self, version: VersionId) -> &'e Version {
        &self.state.tickets[version]
    }

    /// The first comes first.
    #[inline]
    pub(crate) fn versions(self, ticket: Ticket) -> impl DoubleEndedIterator<Item = &'e Version> {
        self.ticket(ticket).versions.iter().map(move |version| self.version(*version))
    }

    #[inline]
    pub(crate) fn current(self, ticket: Ticket) -> Option<&'e Version> {
        self.state.tickets.current(ticket)
    }

    /// The first rejection of a label.
    #[inline]
    pub(crate) fn rejection(self, ticket: Ticket, label: Label) -> Option<Rejection> {
        self.state.tickets.rejection(ticket, label)
    }

    #[inline]
    pub(crate) fn attempt(self, attempt: Attempt) -> &'e AttemptFile {
        self.state.attempt(attempt)
    }

    #[inline]
    pub(crate) fn attempt_id(self, attempt: Attempt) -> &'e str {
        self.state.names.words.text(self.attempt(attempt).name)
    }

    pub(crate) fn attempt_named(self, ticket: Ticket, id: &str) -> Option<Attempt> {
        self.state.tickets.attempt_named(ticket, self.state.names.words.find(id)?)
    }

    pub(crate) fn label_named(self, label: &str) -> Option<Label> {
        self.state.names.words.find(label).map(Label)
    }

    pub(crate) fn person_named(self, name: &str) -> Option<Person> {
        self.state.names.people.find(name).map(Person)
    }

    pub(crate) fn order_named(self, id: &str) -> Option<Order> {
        self.state.names.orders.find(id).map(Order)
    }

    pub(crate) fn order_root(self, order: Order) -> OrderRoot {
        self.state.orders.root(order)
    }

    #[inline]
    pub(crate) fn ledger_key(self, per: Per, terms: &Terms) -> LedgerKey {
        LedgerKey::of(per, terms, &self.state.orders)
    }

    pub(crate) fn subject_root(self, subject: Subject) -> SubjectRoot {
        SubjectRoot::of(subject, &self.state.orders)
    }

    /// Shows what a hold can be on, to apply to a ticket with these versions. A subject may come more than once.
    #[inline(always)]
    pub(super) fn each_subject(
        self,
        ticket: Ticket,
        versions: impl Iterator<Item = &'e Version>,
        mut show: impl FnMut(Subject),
    ) {
        for Version { terms, .. } in versions {
            show(Subject::Order(terms.order));
            if terms.customer.0 != NONE {
                show(Subject::Customer(terms.customer));
            }
            let order = &self.state.orders[terms.order];
            if order.was_reassigned() {
                for customer in order.customers() {
                    show(Subject::Customer(customer));
                }
            }
        }
        show(Subject::Ticket(ticket));
    }

    /// What a hold can be on, to apply to the ticket.
    pub(crate) fn subjects_of(self, ticket: Ticket) -> Vec<Subject> {
        let (mut subjects, mut seen) = (Vec::new(), HashSet::default());
        self.each_subject(ticket, self.versions(ticket), |subject| {
            subjects.extend(seen.insert(subject).then_some(subject))
        });
        subjects
    }

    pub(crate) fn subject_roots_of(self, ticket: Ticket) -> impl Iterator<Item = SubjectRoot> {
        self.subjects_of(ticket).into_iter().map(move |subject| self.subject_root(subject))
    }

    /// The first of the order, the ticket and the customer that an admitted observation names.
    pub(crate) fn subject_named_by(self, observation: &Observation) -> Option<SubjectRoot> {
        let names = &self.state.names;
        let order = || self.order_named(observation.text(Field::Order)?).map(Subject::Order);
        let ticket = || names.tickets.find(observation.text(Field::Ticket)?).map(Ticket).map(Subject::Ticket);
        let customer = || names.customers.find(observation.text(Field::Customer)?).map(Customer).map(Subject::Customer);
        order().or_else(ticket).or_else(customer).map(|subject| self.subject_root(subject))
    }

    /// The hold on which this observation is the latest word.
    pub(crate) fn hold_told_by(self, observation: Obs) -> Option<&'e Hold> {
        self.state.holds.all().find(|hold| hold.observation == observation)
    }

    /// Its `dispute` or `flag` id.
    pub(crate) fn hold_id(self, hold: &Hold) -> Option<&'e str> {
        (hold.id.name.0 != NONE).then(|| self.state.names.words.text(hold.id.name.0))
    }

    /// What a row says, in the words of its relation.
    pub(crate) fn sentence(self, row: &Row) -> String {
        self.say(row.relation, row.relation.sentence(), &row.values.map(Some))
    }

    /// A sentence about a relation's columns. One with no value stands for any.
    pub(crate) fn say(self, id: RelationId, sentence: &Sentence, values: &[Option<i64>]) -> String {
        sentence.say(values, |column, raw| self.words_for(id.sorts()[column], raw))
    }

    /// A typed value, as people read it.
    pub(crate) fn name<C: HasSort>(self, value: C) -> String {
        self.show(C::SORT, value.raw())
    }

    /// One column's value, as people read it.
    pub(crate) fn show(self, sort: Sort, raw: i64) -> String {
        self.words_for(sort, raw).into_owned()
    }

    fn words_for(self, sort: Sort, raw: i64) -> Cow<'e, str> {
        let (names, index) = (&self.state.names, raw as u32);
        let text = match sort {
            Sort::Customer | Sort::Method if index == NONE => "none",
            Sort::Attempt if index == NONE => "a fresh attempt",
            // An outside refund is judged before its version has a label.
            Sort::Label if index == NONE => "1",
            Sort::HoldName if index == NONE => "no id",
            Sort::HoldName => return format!("the id {}", names.words.text(index)).into(),
            Sort::Obs if index == self.next_observation().0 => "this observation",
            Sort::Obs => names.observations.text(index),
            Sort::Ticket => names.tickets.text(index),
            Sort::Order => names.orders.text(index),
            Sort::Customer => names.customers.text(index),
            Sort::Person => names.people.text(index),
            Sort::Receipt => names.receipts.text(index),
            Sort::Role | Sort::Label | Sort::Method => names.words.text(index),
            Sort::Budget => &self.policy().budgets[index as usize].cap.name,
            Sort::Enum(words) => words[index as usize],
            Sort::Time => return Time(raw).spoken().into(),
            Sort::Money => return Amount(raw).to_string().into(),
            Sort::Count => return raw.to_string().into(),
            Sort::Currency => return Currency::from_raw(raw).to_string().into(),
            Sort::Tier => {
                let tier = &self.policy().tiers[index as usize];
                return format!("the tier over {}", tier.over.of(tier.currency)).into();
            }
            Sort::Attempt => {
                let file = self.attempt(Attempt(index));
                return format!("attempt {} of {}", names.words.text(file.name), names.tickets.text(file.ticket.0))
                    .into();
            }
            Sort::Subject => {
                return match Subject::from_raw(raw) {
                    Subject::Order(order) => format!("order {}", self.name(order)),
                    Subject::Ticket(ticket) => format!("ticket {}", self.name(ticket)),
                    Subject::Customer(customer) => format!("customer {}", self.name(customer)),
                }
                .into();
            }
            Sort::Value => {
                return match Value::from_raw(raw) {
                    Value::Amount(amount) => self.name(amount),
                    Value::Currency(currency) => self.name(currency),
                    Value::Customer(customer) => self.name(customer),
                    Value::Order(order) => self.name(order),
                    Value::Method(method) => self.name(method),
                }
                .into();
            }
        };
        text.into()
    }
}
