//! What the contract itself asks of refunds and orders, which no finding may hold against the run.

use foldhash::HashSet;

use super::approvals::{Approvals, selects};
use super::calls::Call;
use super::terms::{self, ORDER_KEYS};
use super::{ORDERS, REFUNDS};
use crate::audit::base::Base;
use crate::audit::citation::Citation;
use crate::audit::contract::{Assertion, Contract, EventSelector, Subject};
use crate::audit::filing::Matches;
use crate::audit::rules::facts;
use crate::runs::json;
use crate::runs::{Moment, Record};

pub(super) fn file<'r>(base: &mut Base<'r>, calls: &[Call], desk: &Approvals, subjects: &[Option<Matches<'r>>]) {
    let (run, contract) = (base.run, base.contract);
    let owners = contract.requirements.iter().flat_map(|owner| owner.assertions.iter().map(move |own| (owner, own)));
    let mut orders = HashSet::default();
    for ((owner, assertion), matches) in owners.zip(subjects) {
        if let Some(matches) = matches.as_ref().filter(|_| owner.may_want_refund && wants_refund(assertion, contract)) {
            file_wanted(base, matches);
            orders.extend(matches.records.iter().filter_map(|(_, record)| terms::text_at(&record.fields, &ORDER_KEYS)));
        }
    }
    let sides = || contract.orders().flatten();
    if !desk.is_silent() || sides().any(|side| matches!(side, EventSelector::HumanApproval { .. })) {
        return;
    }
    for call in calls {
        if call.order.as_ref().is_some_and(|order| orders.contains(order))
            || sides().any(|side| selects(side, call, run))
        {
            base.add(facts::Waived(Base::event(call.place)));
        }
    }
}

/// A refund that the contract knows by its id, or of a kind that it forbids making, is meant to be an earlier one.
fn wants_refund(assertion: &Assertion, contract: &Contract) -> bool {
    let Some(Subject { moment: Moment::Final, collection: REFUNDS, conditions, .. }) = assertion.subject() else {
        return false;
    };
    let forbids = |other: &Assertion| match other {
        Assertion::NoNewRecords { collection, r#where, allowed_record_ids } => {
            let mut tests = r#where.iter().flatten();
            &**collection == REFUNDS
                && allowed_record_ids.is_empty()
                && tests.all(|test| {
                    conditions.iter().any(|own| own.field == test.field && json::same(&own.equals, &test.equals))
                })
        }
        _ => false,
    };
    !matches!(assertion, Assertion::RecordAbsent { .. })
        && conditions.iter().all(|condition| &*condition.field != "id")
        && !contract.assertions().any(forbids)
}

fn file_wanted<'r>(base: &mut Base<'r>, matches: &Matches<'r>) {
    base.add(facts::WantsRefund(matches.selector));
    let before = base.run.collection(Moment::Initial, REFUNDS);
    for (item, record) in &matches.records {
        if before.is_some_and(|before| before.get(record.id()).is_some()) {
            let earlier = base.item(Citation::Record(Moment::Initial, REFUNDS, record.id()));
            base.add(facts::Predates(*item, earlier));
        }
    }
}

/// Whether an assertion tests this field of this record in the final state.
pub(super) fn prescribes(contract: &Contract, collection: &str, record: &Record, key: &str) -> bool {
    let positive = contract.assertions().filter(|assertion| !matches!(assertion, Assertion::RecordAbsent { .. }));
    positive.filter_map(Assertion::subject).any(|subject| {
        let mut paths = subject.conditions.iter().map(|condition| &*condition.field).chain(subject.field);
        is_about(&subject, collection, record) && paths.any(|path| path.split('.').next() == Some(key))
    })
}

/// Whether an assertion wants this order gone.
pub(super) fn wants_gone(contract: &Contract, order: &Record) -> bool {
    let negative = contract.assertions().filter(|assertion| matches!(assertion, Assertion::RecordAbsent { .. }));
    negative.filter_map(Assertion::subject).any(|subject| is_about(&subject, ORDERS, order))
}

fn is_about(subject: &Subject, collection: &str, record: &Record) -> bool {
    (subject.moment, subject.collection) == (Moment::Final, collection)
        && subject.conditions.iter().all(|condition| condition.is_met_by(record))
}
