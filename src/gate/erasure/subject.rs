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
    /// In lower case: those that stand in their lines, and in no line about another customer.
    pub(super) addresses: BTreeSet<String>,
    /// How many more stand in both, as the shop's own does.
    pub(super) shared_addresses: usize,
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
            shared_addresses: 0,
            declared: HashMap::default(),
        };
        subject.find_what_is_named_with_them(ledger, store)?;
        subject.follow_orders_and_tickets(ledger.engine.view());
        subject.find_addresses(ledger, store)?;
        Ok(subject)
    }

    fn find_what_is_named_with_them(&mut self, ledger: &Ledger, store: &mut dyn Store) -> Result<(), StoreError> {
        each_recorded(store, Tip::default(), ledger.tip, |row, observation, _| {
            if observation.kind() == Kind::PolicyChanged {
                self.note_policy(&Policy::from_change(observation).map_err(|cause| unreadable(row.position, cause))?);
            }
            let customer = stated(observation, Field::Customer);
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

    fn find_addresses(&mut self, ledger: &Ledger, store: &mut dyn Store) -> Result<(), StoreError> {
        let (mut theirs, mut others, mut staff) = (BTreeSet::new(), HashSet::default(), HashSet::default());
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
            } else if has_a_customer(ledger.engine.view(), observation) {
                others.extend(found);
            }
            Ok(())
        })?;
        for (_, item) in store.all_unprocessed()?.iter().filter(|(_, item)| self.concerns_item(item)) {
            theirs.extend(texts_of(item).iter().flat_map(|text| addresses_in(text)));
        }
        theirs.retain(|address| *address != self.id.to_lowercase() && !staff.contains(address));
        self.shared_addresses = theirs.iter().filter(|address| others.contains(*address)).count();
        self.addresses = theirs.into_iter().filter(|address| !others.contains(address)).collect();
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
            |text: &String| self.orders.contains(text) || self.tickets.contains(text) || self.is_told_by(text);
        texts_of(item).iter().any(is_theirs) || self.is_the_customer_in(body_of(item))
    }

    pub(super) fn declared_for(&self, observation: &Observation) -> &[(String, Type)] {
        self.declared.get(observation.kind_name()).map_or(&[], Vec::as_slice)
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

    /// The same for JSON. Most lines have no escape, and so need no decoding.
    pub(super) fn is_told_by_json(&self, json: &str) -> bool {
        self.is_told_by(json)
            || (json.contains('\\') && mentions::strings(json).iter().any(|(_, it)| self.is_told_by(it)))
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

/// Whether the log knows whose order or ticket this is about.
fn has_a_customer(view: View, observation: &Observation) -> bool {
    let has_payer = |order: &str| view.order_with_customers(order).is_some_and(|(_, customers)| !customers.is_empty());
    let versions =
        stated(observation, Field::Ticket).and_then(|name| view.ticket_named(name)).map(|it| view.versions(it));
    stated(observation, Field::Customer).is_some()
        || stated(observation, Field::Order).is_some_and(has_payer)
        || versions.into_iter().flatten().any(|it| it.terms.customer.0 != NONE || has_payer(&view.name(it.terms.order)))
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
