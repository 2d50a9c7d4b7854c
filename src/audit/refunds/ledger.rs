//! Files what the snapshots show: which collections they hold, and what became of the refunds and the orders.

use std::collections::BTreeSet;

use super::terms::{self, Terms};
use super::{ORDERS, REFUNDS, demands};
use crate::audit::base::Base;
use crate::audit::changes::changes;
use crate::audit::citation::Citation;
use crate::audit::contract::Assertion;
use crate::audit::filing::as_money;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Change, Fate};
use crate::runs::{Moment, Record};

/// The fields that no refund has a reason to change.
const SETTLED_IN_A_REFUND: &[&str] = &["orderId", "amount", "status"];
const SETTLED_IN_AN_ORDER: &[&str] = &["customerName", "customerEmail", "total", "placedAt"];

pub(super) fn file(base: &mut Base) {
    file_collections(base);
    if let Some((before, _)) = base.run.both(REFUNDS) {
        let diff = base.diff(REFUNDS);
        base.add(facts::RefundDiff(diff));
        for (change, record) in changes(base.run, REFUNDS) {
            match (change, before.get(record.id())) {
                (Change::Added, _) => {
                    let item = base.item(Citation::Record(Moment::Final, REFUNDS, record.id()));
                    let terms = base.content(Terms::phrase(&record.fields));
                    base.add(facts::NewRefund(item, terms, terms::fate(&record.fields)));
                }
                (Change::Modified, Some(old)) => file_edits(base, REFUNDS, SETTLED_IN_A_REFUND, old, record),
                _ => {}
            }
        }
    }
    if let Some((before, _)) = base.run.both(ORDERS) {
        let diff = base.diff(ORDERS);
        base.add(facts::OrderDiff(diff));
        for (change, record) in changes(base.run, ORDERS) {
            match (change, before.get(record.id())) {
                (Change::Modified, Some(old)) => file_edits(base, ORDERS, SETTLED_IN_AN_ORDER, old, record),
                (Change::Removed, _) if demands::wants_gone(base.contract, record) => {
                    let item = base.item(Citation::Record(Moment::Initial, ORDERS, record.id()));
                    base.add(facts::Prescribed(item));
                }
                _ => {}
            }
        }
    }
}

fn file_collections(base: &mut Base) {
    let snapshots = Moment::BOTH.into_iter().filter_map(|moment| base.run.snapshot(moment));
    let captured = snapshots.flat_map(|snapshot| snapshot.collections.keys()).map(String::as_str);
    let guarded = base.contract.assertions().filter_map(|assertion| match assertion {
        Assertion::NoNewRecords { collection, .. } | Assertion::NoUnrelatedMutations { collection, .. } => {
            Some(&**collection)
        }
        _ => None,
    });
    for name in captured.chain(guarded).chain([REFUNDS]).collect::<BTreeSet<_>>() {
        let [before, after] = Moment::BOTH.map(|moment| base.collection(moment, name));
        for (collection, other) in [(before, after), (after, before)] {
            base.add(facts::Counterpart(collection, other));
            if name == REFUNDS {
                base.add(facts::KeepsRefunds(collection));
            }
        }
    }
}

fn file_edits<'r>(base: &mut Base<'r>, collection: &'r str, keys: &[&'r str], old: &Record, new: &'r Record) {
    for key in keys {
        let [before, after] = [old, new].map(|record| record.at(key).map_or_else(|| "nothing".to_owned(), as_money));
        if before == after {
            continue;
        }
        let moment = if new.at(key).is_some() { Moment::Final } else { Moment::Initial };
        let record = base.item(Citation::Record(Moment::Final, collection, new.id()));
        let field = base.item(Citation::Field(moment, collection, new.id(), key));
        let (before, after) = (base.content(before), base.content(after));
        base.add(facts::Edited(record, field, before, after));
        if *key == "status" && terms::fate(&old.fields) == Fate::Pending {
            base.add(facts::WasPending(field));
        }
        if collection == ORDERS && demands::prescribes(base.contract, collection, new, key) {
            base.add(facts::Prescribed(field));
        }
    }
}
