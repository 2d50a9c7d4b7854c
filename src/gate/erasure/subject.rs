//! Finds what belongs to a customer: their orders, their tickets and their e-mail addresses.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use super::mentions::{self, Name};
use crate::engine::View;
use crate::gate::ledger::{Ledger, each_recorded, unreadable};
use crate::gate::store::{Store, StoreError, Tip};
use crate::model::{Field, Kind};
use crate::ontology::sorts::{AttemptState, NONE, Ticket};
use crate::own_rules::{Column, Type};
use crate::{Observation, Policy};

pub(super) struct Subject {
    pub(super) id: String,
    pub(super) name: Name,
    /// Every id of each of their orders.
    pub(super) orders: HashSet<String>,
    pub(super) tickets: HashSet<String>,
    /// In lower case: those that stand in their lines.
    pub(super) addresses: BTreeSet<String>,
    /// Those of them that a line about another customer has too, each with the first such line.
    pub(super) shared_addresses: HashMap<String, u64>,
    /// Requesters with an address who also asked for other customers. Budgets and freezes go by their names.
    pub(super) shared_requesters: HashSet<String>,
    /// Whether the log has the id as a customer's, and not only as some text.
    pub(super) is_a_customer: bool,
    /// If it does not: the customers whose lines have that text.
    pub(super) holders: BTreeSet<String>,
    /// By kind, the fields that any policy in the log declares. A replay reads them.
    declared: HashMap<String, Vec<(String, Type)>>,
}

impl Subject {
    pub(super) fn find(id: &str, ledger: &Ledger, store: &mut dyn Store) -> Result<Self, StoreError> {
        let mut subject = Self {
            id: id.to_owned(),
            name: Name::new(id),
            orders: HashSet::default(),
            tickets: HashSet::default(),
            addresses: BTreeSet::new(),
            shared_addresses: HashMap::default(),
            shared_requesters: HashSet::default(),
            is_a_customer: false,
            holders: BTreeSet::new(),
            declared: HashMap::default(),
        };
        subject.find_what_is_named_with_them(ledger, store)?;
        subject.follow_orders_and_tickets(ledger.engine.view());
        subject.is_a_customer |= !subject.orders.is_empty() || !subject.tickets.is_empty();
        if !subject.is_a_customer {
            subject.find_holders(ledger, store)?;
        }
        subject.find_addresses(ledger, store)?;
        Ok(subject)
    }

    fn find_what_is_named_with_them(&mut self, ledger: &Ledger, store: &mut dyn Store) -> Result<(), StoreError> {
        each_recorded(store, Tip::default(), ledger.tip, |row, observation, _| {
            if observation.kind() == Kind::PolicyChanged {
                self.note_policy(&Policy::from_change(observation).map_err(|cause| unreadable(row.position, cause))?);
            }
            let customer = stated(observation, Field::Customer);
            self.is_a_customer |= customer == Some(&self.id) || self.is_in_an_id_field_of(observation);
            if customer == Some(&self.id) || (customer.is_none() && self.is_the_customer_in(&row.line)) {
                self.orders.extend(stated(observation, Field::Order).map(str::to_owned));
                self.tickets.extend(stated(observation, Field::Ticket).map(str::to_owned));
            } else if let Some(other) = customer {
                self.name.note_other_customer(other);
            }
            Ok(())
        })
    }

    fn note_policy(&mut self, policy: &Policy) {
        let Some(rules) = &policy.rules else { return };
        let mut note = |kind: &str, field: &Column| {
            let (known, field) =
                (self.declared.entry(kind.to_owned()).or_default(), (field.name.clone(), field.of_type));
            if !known.contains(&field) {
                known.push(field);
            }
        };
        for (_, relation) in rules.declarations() {
            relation.declared_fields().for_each(|field| note(&relation.name, field));
        }
        for payout in [Kind::PayoutRequested, Kind::PayoutDispatched] {
            rules.request_fields().iter().for_each(|field| note(payout.name(), field));
        }
    }

    /// To ask for a refund on someone else's order, or to name someone else's ticket, does not make it theirs.
    fn follow_orders_and_tickets(&mut self, view: View) {
        let id = self.id.as_str();
        let may_be_theirs = |customers: Vec<String>| customers.is_empty() || customers.iter().any(|it| it == id);
        self.tickets.retain(|name| view.ticket_named(name).is_none_or(|it| may_be_theirs(customers_of(view, it))));
        let versions = self.tickets.iter().filter_map(|name| view.ticket_named(name)).flat_map(|it| view.versions(it));
        let named = self.orders.drain().chain(versions.map(|version| view.name(version.terms.order)));
        let known = named.filter_map(|name| view.order_with_customers(&name));
        let roots: HashSet<_> =
            known.filter_map(|(root, customers)| may_be_theirs(customers).then_some(root)).collect();
        self.orders =
            view.order_ids().filter(|it| roots.contains(&view.order_root(*it))).map(|it| view.name(it)).collect();
        let is_on_their_order = |ticket: &Ticket| {
            view.versions(*ticket).any(|version| roots.contains(&view.order_root(version.terms.order)))
        };
        self.tickets.extend(view.tickets().filter(is_on_their_order).map(|ticket| view.name(ticket)));
    }

    fn find_holders(&mut self, ledger: &Ledger, store: &mut dyn Store) -> Result<(), StoreError> {
        each_recorded(store, Tip::default(), ledger.tip, |row, observation, _| {
            if self.is_told_by_json(&row.line) {
                self.holders.extend(customers_behind(ledger.engine.view(), observation));
            }
            Ok(())
        })
    }

    fn find_addresses(&mut self, ledger: &Ledger, store: &mut dyn Store) -> Result<(), StoreError> {
        let (mut theirs, mut others, mut staff) = (BTreeSet::new(), HashMap::default(), HashSet::default());
        each_recorded(store, Tip::default(), ledger.tip, |row, observation, _| {
            if !row.line.contains(['@', '\\']) {
                return Ok(());
            }
            let people = [Field::Reviewer, Field::Agent].map(|field| observation.text(field));
            staff.extend(people.into_iter().chain([observation.actor()]).flatten().flat_map(addresses_in));
            let mut found: Vec<_> = mentions::strings(&row.line).iter().flat_map(|(_, it)| addresses_in(it)).collect();
            if self.concerns(observation) {
                // A requester is the shop's, unless the address stands somewhere else too.
                let requester = found.iter().position(|it| observation.text(Field::Requester) == Some(it));
                requester.map(|place| found.swap_remove(place));
                theirs.extend(found);
            } else if !customers_behind(ledger.engine.view(), observation).is_empty() {
                let requester = observation.text(Field::Requester).filter(|name| name.contains('@'));
                self.shared_requesters.extend(requester.map(str::to_lowercase));
                for address in found {
                    others.entry(address).or_insert(row.position);
                }
            }
            Ok(())
        })?;
        for (_, item) in store.all_unprocessed()?.iter().filter(|(_, item)| self.concerns_item(item)) {
            theirs.extend(texts_of(item).iter().flat_map(|text| addresses_in(text)));
        }
        theirs.retain(|address| *address != self.id.to_lowercase() && !staff.contains(address));
        others.retain(|address, _| theirs.contains(address));
        (self.addresses, self.shared_addresses) = (theirs, others);
        Ok(())
    }

    /// Whether the observation is about them, one of their orders or one of their tickets.
    pub(super) fn concerns(&self, observation: &Observation) -> bool {
        let is_among = |field, names: &HashSet<String>| stated(observation, field).is_some_and(|it| names.contains(it));
        let is_declared_as_theirs = |(name, of_type): &(String, Type)| {
            observation.extra(name).is_some_and(|field| match of_type {
                Type::Order => self.orders.contains(field.text.as_str()),
                _ => self.is_named_by(name, &field.text) || self.is_mentioned_in(&field.text),
            })
        };
        stated(observation, Field::Customer) == Some(&self.id)
            || is_among(Field::Order, &self.orders)
            || is_among(Field::Payment, &self.orders)
            || is_among(Field::Ticket, &self.tickets)
            || observation.text(Field::Requester).is_some_and(|requester| self.is_mentioned_in(requester))
            || self.declared_for(observation).iter().any(is_declared_as_theirs)
    }

    /// The same for an unprocessed item, of which little is known but its text.
    pub(super) fn concerns_item(&self, item: &Map<String, Value>) -> bool {
        let is_theirs =
            |text: &String| self.orders.contains(text) || self.tickets.contains(text) || self.is_singled_out_by(text);
        texts_of(item).iter().any(is_theirs) || self.is_the_customer_in(body_of(item))
    }

    pub(super) fn declared_for(&self, observation: &Observation) -> &[(String, Type)] {
        self.declared.get(observation.kind_name()).map_or(&[], Vec::as_slice)
    }

    /// Whether a field that a policy declares as an `id` has theirs.
    pub(super) fn is_in_an_id_field_of(&self, observation: &Observation) -> bool {
        self.declared_for(observation).iter().any(|(name, of_type)| {
            *of_type == Type::Id && observation.extra(name).is_some_and(|field| field.text == self.id)
        })
    }

    /// Whether this is a customer's field, by its key, and has their id.
    pub(super) fn is_named_by(&self, key: &str, value: &str) -> bool {
        value == self.id && ["customer", "shopper"].iter().any(|word| key.to_ascii_lowercase().contains(word))
    }

    pub(super) fn is_mentioned_in(&self, text: &str) -> bool {
        self.name.is_distinctive() && self.name.is_in(text)
    }

    /// Whether the text has their id or one of their addresses.
    pub(super) fn is_told_by(&self, text: &str) -> bool {
        self.is_mentioned_in(text) || addresses_in(text).any(|address| self.addresses.contains(&address))
    }

    pub(super) fn is_told_by_json(&self, json: &str) -> bool {
        mentions::is_in_json(json, |text| self.is_told_by(text))
    }

    /// Whether the text has their id, or an address that is theirs alone. A shared one may be the shop's.
    pub(super) fn is_singled_out_by(&self, text: &str) -> bool {
        let is_only_theirs = |it: String| self.addresses.contains(&it) && !self.shared_addresses.contains_key(&it);
        self.is_mentioned_in(text) || addresses_in(text).any(is_only_theirs)
    }

    /// Whether some JSON, such as a provider's body, has their id under a customer's key at any depth.
    fn is_the_customer_in(&self, body: &str) -> bool {
        (body.contains(&self.id) || body.contains('\\'))
            && mentions::strings(body).windows(2).any(|pair| self.is_named_by(&pair[0].1, &pair[1].1))
    }

    /// Their attempts that are open or unknown, in words.
    pub(super) fn unsettled(&self, view: View) -> Vec<String> {
        let files = self.tickets.iter().filter_map(|name| view.ticket_named(name)).map(|ticket| view.ticket(ticket));
        let attempts =
            files.flat_map(|file| file.in_state(AttemptState::Open).chain(file.in_state(AttemptState::Unknown)));
        attempts.map(|attempt| view.name(attempt)).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// A field of the payload, whether or not its kind has one of that name.
fn stated(observation: &Observation, field: Field) -> Option<&str> {
    observation.text(field).or_else(|| Some(observation.extra(field.name())?.text.as_str()))
}

fn customers_of(view: View, ticket: Ticket) -> Vec<String> {
    let customers = view.versions(ticket).map(|version| version.terms.customer);
    customers.filter(|customer| customer.0 != NONE).map(|customer| view.name(customer)).collect()
}

/// Whose order or ticket this is about, as far as the log knows.
fn customers_behind(view: View, observation: &Observation) -> Vec<String> {
    let payers = |order: &str| view.order_with_customers(order).into_iter().flat_map(|(_, customers)| customers);
    let mut customers = Vec::from_iter(stated(observation, Field::Customer).map(str::to_owned));
    customers.extend(stated(observation, Field::Order).into_iter().flat_map(payers));
    if let Some(ticket) = stated(observation, Field::Ticket).and_then(|name| view.ticket_named(name)) {
        customers.extend(customers_of(view, ticket));
        view.versions(ticket).for_each(|version| customers.extend(payers(&view.name(version.terms.order))));
    }
    customers
}

fn addresses_in(text: &str) -> impl Iterator<Item = String> {
    mentions::addresses(text).map(|place| text[place].to_lowercase())
}

fn body_of(item: &Map<String, Value>) -> &str {
    item.get("body").and_then(Value::as_str).unwrap_or_default()
}

/// Every string of an unprocessed item, and every string of its body.
fn texts_of(item: &Map<String, Value>) -> Vec<String> {
    let strings = mentions::strings(&Value::from(item.clone()).to_string()).into_iter();
    strings.chain(mentions::strings(body_of(item))).map(|(_, text)| text).collect()
}
