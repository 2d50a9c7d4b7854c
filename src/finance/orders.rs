//! Tells whether the provider refunded another payment than the log's order.
//!
//! A shop's own order ids never equal the provider's, so two ids that differ prove nothing unless they are of one form.

use foldhash::{HashMap, HashSet};

use super::provider_file::{ProviderFile, ProviderRefund};
use crate::engine::{OrderRoot, View};
use crate::model::Text;
use crate::provenance::transfers::Transfer;

pub(super) struct Orders<'o> {
    view: View<'o>,
    file: &'o ProviderFile,
    /// The ids of each order that has several in the log.
    joined: HashMap<OrderRoot, Vec<&'o str>>,
    /// The log's orders that the file names.
    in_file: HashSet<OrderRoot>,
}

#[derive(PartialEq)]
enum Form<'i> {
    /// As Stripe's `ch` and `pi`.
    Prefix(&'i str),
    /// For an id with no prefix, as Adyen's.
    Length(usize),
}

impl<'o> Orders<'o> {
    pub(super) fn of(view: View<'o>, file: &'o ProviderFile, joined_ids: &'o HashSet<Text>) -> Self {
        let mut joined = HashMap::<_, Vec<_>>::default();
        for id in joined_ids {
            root_of(view, id).into_iter().for_each(|root| joined.entry(root).or_default().push(id.as_str()));
        }
        let named = file.refunds.iter().flat_map(|refund| file.payment_ids(refund));
        Self { view, file, joined, in_file: named.filter_map(|id| root_of(view, id)).collect() }
    }

    pub(super) fn differ(&self, here: &Transfer, there: &ProviderRefund) -> bool {
        let view = self.view;
        let Some(order) = view.attempt(here.attempt).version.map(|it| view.version(it).terms.order) else {
            return false;
        };
        let (root, name, mut theirs) = (view.order_root(order), view.name(order), self.file.payment_ids(there));
        let their_roots: Vec<_> = theirs.iter().filter_map(|id| root_of(view, id)).collect();
        if theirs.is_empty() || their_roots.contains(&root) {
            return false;
        }
        theirs.extend(their_roots.iter().filter_map(|root| self.joined.get(root)).flatten());
        let ours = self.joined.get(&root).cloned().unwrap_or_else(|| vec![&name]);
        // Equal lengths may be chance, unless the log is seen to use the provider's ids.
        let tells = |form: &Form| matches!(form, Form::Prefix(_)) || ours.len() > 1 || !self.in_file.is_empty();
        self.in_file.contains(&root)
            || ours.iter().map(|id| form(id)).filter(tells).any(|ours| theirs.iter().any(|id| form(id) == ours))
    }
}

fn root_of(view: View, id: &str) -> Option<OrderRoot> {
    view.order_named(id).map(|order| view.order_root(order))
}

fn form(id: &str) -> Form<'_> {
    match id.split_once(['_', '-']) {
        // Stripe's charges that are not by card.
        Some(("py", _)) => Form::Prefix("ch"),
        Some((prefix, _)) => Form::Prefix(prefix),
        None => Form::Length(id.len()),
    }
}
