//! A hash of all that can affect a later verdict, so that a search can merge equal states.
//!
//! It goes by names and adds up its parts, so it does not depend on observation ids, nor on the
//! order in which unrelated things were first seen.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use super::State;
use super::tickets::Terms;
use crate::ontology::sorts::{Attempt, AttemptState, NONE, Order, Subject, Ticket};

fn digest(part: impl Hash) -> u64 {
    FixedState::default().hash_one(part)
}

impl State {
    pub(crate) fn fingerprint(&self) -> u64 {
        let names = &self.names;
        let tickets = self.tickets.existing().map(|ticket| self.ticket_digest(ticket));
        let rejections = self
            .tickets
            .rejected_labels()
            .map(|(ticket, label)| digest(("rejection", names.tickets.text(ticket.0), names.words.text(label.0))));
        let orders = self.orders.ids().map(|order| self.order_digest(order));
        let holds = self.holds.all().map(|hold| {
            let subject = match hold.id.subject {
                Subject::Order(order) => (0, names.orders.text(order.0)),
                Subject::Ticket(ticket) => (1, names.tickets.text(ticket.0)),
                Subject::Customer(customer) => (2, names.customers.text(customer.0)),
            };
            digest((
                hold.id.family,
                subject,
                (hold.id.name.0 != NONE).then(|| names.words.text(hold.id.name.0)),
                hold.at,
                hold.status,
            ))
        });
        let given = self.receipts.given().map(|(attempt, receipt, owns)| {
            let file = self.attempt(attempt);
            digest((
                names.receipts.text(receipt.0),
                names.tickets.text(file.ticket.0),
                names.words.text(file.name),
                owns,
            ))
        });
        let aside = self
            .receipts
            .unplaced()
            .map(|(receipt, order, money)| digest((names.receipts.text(receipt.0), names.orders.text(order.0), money)));
        let freezes = self.freezes.keys().map(|who| digest(("freeze", who.map(|who| names.people.text(who.0)))));
        let attempt_digest = |attempt| {
            let file = self.attempt(Attempt(attempt));
            digest((names.tickets.text(file.ticket.0), names.words.text(file.name)))
        };
        tickets
            .chain(self.own_tables().map(|tables| tables.fingerprint(attempt_digest)))
            .chain(freezes)
            .chain(rejections)
            .chain(orders)
            .chain(holds)
            .chain(given)
            .chain(aside)
            .fold(0, u64::wrapping_add)
    }

    fn ticket_digest(&self, ticket: Ticket) -> u64 {
        let (names, file, hasher) = (&self.names, &self.tickets[ticket], &mut FixedState::default().build_hasher());
        let ordinal = |version| file.versions.iter().position(|own| Some(*own) == version);
        (names.tickets.text(ticket.0), file.outside, file.ends().count()).hash(hasher);
        file.first_rejection().map(|rejection| names.words.text(rejection.role.0)).hash(hasher);
        [file.versions.len(), file.requesters.len(), file.proposals().len(), file.approvals.len()].hash(hasher);
        for version in file.versions.iter().map(|version| &self.tickets[*version]) {
            (names.words.text(version.label.0), self.terms_digest(&version.terms)).hash(hasher);
        }
        file.versions.iter().for_each(|version| self.own.declared_terms(*version).hash(hasher));
        file.requesters.iter().for_each(|(person, _)| names.people.text(person.0).hash(hasher));
        file.proposals().iter().for_each(|made| (names.people.text(made.agent.0), made.money).hash(hasher));
        for approval in &file.approvals {
            let who = (names.people.text(approval.reviewer.0), names.words.text(approval.role.0));
            let is_unbound = approval.revoked.is_some() || file.reopened() > Some(approval.observation);
            (who, approval.at, ordinal(approval.version), is_unbound, approval.reduces).hash(hasher);
        }
        for (name, attempt) in &file.attempts {
            let own = self.attempt(*attempt);
            let requested = own.requested.map(|(at, version)| (at, ordinal(Some(version))));
            // An attempt that was only previewed is the same as none.
            if own.version.is_some() || requested.is_some() || own.state != AttemptState::None {
                (names.words.text(*name), own.state, own.allowed, own.dispatched, ordinal(own.version)).hash(hasher);
                (own.authorized, requested, own.paid_date, own.reconciled, own.last_success, own.last_failure)
                    .hash(hasher);
                self.orders.running_totals().filter(|total| total.observation < own.authorized_in).count().hash(hasher);
            }
        }
        hasher.finish()
    }

    fn terms_digest(&self, terms: &Terms) -> u64 {
        let names = &self.names;
        let customer = (terms.customer.0 != NONE).then(|| names.customers.text(terms.customer.0));
        let method = (terms.method.0 != NONE).then(|| names.words.text(terms.method.0));
        digest((names.orders.text(terms.order.0), terms.money, customer, method, names.people.text(terms.requester.0)))
    }

    fn order_digest(&self, order: Order) -> u64 {
        let (names, file, hasher) = (&self.names, &self.orders[order], &mut FixedState::default().build_hasher());
        let same = || self.orders.ids().filter(|other| self.orders.root(*other) == self.orders.root(order));
        if file.first_paid.is_none() && file.details.is_none() && !file.was_reassigned() && same().nth(1).is_none() {
            return 0;
        }
        let (first_id, paid_at) =
            (same().map(|other| names.orders.text(other.0)).min(), file.first_paid.map(|it| it.0));
        (names.orders.text(order.0), first_id, paid_at, file.was_reassigned()).hash(hasher);
        file.totals().for_each(|total| total.hash(hasher));
        file.payers().first().map(|payer| names.customers.text(payer)).hash(hasher);
        file.customers().for_each(|customer| (0, names.customers.text(customer.0)).hash(hasher));
        file.methods.iter().for_each(|(method, _)| (1, names.words.text(method)).hash(hasher));
        for (id, capture) in file.details.iter().flat_map(|details| details.captures.all()) {
            let method = (capture.method.0 != NONE).then(|| names.words.text(capture.method.0));
            (names.captures.text(id), capture.at, capture.failed, capture.money, method).hash(hasher);
        }
        file.details.iter().flat_map(|details| &details.running_totals).for_each(|it| (it.money, it.at).hash(hasher));
        hasher.finish()
    }
}
