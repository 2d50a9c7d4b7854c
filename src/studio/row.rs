//! A ticket as a line in a list, and the ids by which a search finds it.

use std::collections::BTreeMap;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Studio;
use super::standing::standing_tags;
use crate::TicketReport;
use crate::model::Text;
use crate::model::text::folded;
use crate::ontology::sorts::{NONE, Sort, Ticket};

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) ticket: String,
    pub(crate) status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) since: Option<String>,
    #[serde(flatten)]
    pub(crate) request: Option<Request>,
    /// The money that has left, by currency.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) paid: BTreeMap<String, String>,
    pub(crate) tags: Vec<Text>,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub(super) found_by: Option<Match>,
}

/// The terms of a ticket's current version.
#[derive(Serialize)]
pub(crate) struct Request {
    pub(crate) version: String,
    pub(crate) amount: String,
    pub(crate) currency: String,
    pub(crate) order: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) customer: Option<String>,
    pub(crate) requester: String,
}

#[derive(Serialize)]
pub(super) struct Match {
    pub(super) field: &'static str,
    pub(super) text: String,
    pub(super) exact: bool,
}

/// How well an id fits a search, from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Whole,
    Start,
    Part,
}

/// What is searched for, without letter case and accents.
pub(super) struct Needle(String);

fn plain(text: &str) -> String {
    folded(&text.nfkd().filter(|character| !is_combining_mark(*character)).collect::<String>())
}

impl Needle {
    pub(super) fn new(text: &str) -> Option<Self> {
        Some(Self(plain(text))).filter(|needle| !needle.0.is_empty())
    }

    pub(super) fn fit(&self, id: &str) -> Option<Fit> {
        if id.is_ascii() { self.fit_bytes(id.as_bytes()) } else { self.fit_bytes(plain(id).as_bytes()) }
    }

    fn fit_bytes(&self, id: &[u8]) -> Option<Fit> {
        let needle = self.0.as_bytes();
        // Ids are short, so a first byte that rules out most places is quicker than a vector search.
        let is_here = |part: &[u8]| part[0] | 0x20 == needle[0] | 0x20 && part.eq_ignore_ascii_case(needle);
        match id.windows(needle.len()).position(is_here)? {
            0 if id.len() == needle.len() => Some(Fit::Whole),
            0 => Some(Fit::Start),
            _ => Some(Fit::Part),
        }
    }
}

impl<'s> Studio<'s> {
    /// Judged afresh, whatever the index last saw.
    pub(crate) fn row(self, ticket: Ticket) -> Row {
        self.row_with(ticket, &self.engine.ticket_report(ticket, self.now))
    }

    pub(super) fn row_with(self, ticket: Ticket, report: &TicketReport) -> Row {
        let (view, entry) = (self.engine.view(), self.index.tickets[ticket.0]);
        let mut tags = standing_tags(self.engine, ticket, report);
        tags.extend_from_slice(self.index.tags.get(entry.past));
        tags.sort_unstable();
        tags.dedup();
        let request = view.current(ticket).map(|version| Request {
            version: view.name(version.label),
            amount: version.terms.money.figure().to_string(),
            currency: version.terms.money.currency.to_string(),
            order: view.name(version.terms.order),
            customer: (version.terms.customer.0 != NONE).then(|| view.name(version.terms.customer)),
            requester: view.name(version.terms.requester),
        });
        let since = entry.since.map(|since| since.to_string());
        let paid = self.index.tally.paid_on(view, ticket).into_iter();
        let paid = paid.map(|money| (money.currency.to_string(), money.figure().to_string())).collect();
        Row { ticket: view.name(ticket), status: report.status(), since, request, paid, tags, found_by: None }
    }

    /// Shows each id by which the ticket can be found, with what it is the id of. One may come twice.
    pub(super) fn each_term(self, ticket: Ticket, mut show: impl FnMut(&'static str, &'s str)) {
        let (view, index) = (self.engine.view(), self.index);
        let (file, mut show) = (view.ticket(ticket), |field, sort, number| show(field, view.id(sort, number)));
        show("ticket", Sort::Ticket, ticket.0);
        for terms in view.versions(ticket).map(|version| &version.terms) {
            index.ids_of(terms.order).into_iter().for_each(|id| show("order", Sort::Order, id.0));
            // A request need not name its customer.
            let customer =
                Some(terms.customer.0).filter(|customer| *customer != NONE).or_else(|| view.payer(terms.order));
            customer.into_iter().for_each(|customer| show("customer", Sort::Customer, customer));
        }
        index.receipts.of(ticket.0).for_each(|receipt| show("receipt", Sort::Receipt, receipt));
        file.requesters.iter().for_each(|(requester, _)| show("requester", Sort::Person, requester.0));
        let reviewers = file.approvals.iter().map(|approval| approval.reviewer.0).chain(index.rejecters.of(ticket.0));
        reviewers.for_each(|reviewer| show("reviewer", Sort::Person, reviewer));
    }

    /// The ticket's id that fits best.
    pub(super) fn best_term(self, ticket: Ticket, needle: &Needle) -> Option<(Fit, &'static str, &'s str)> {
        let mut best: Option<(Fit, _, _)> = None;
        self.each_term(ticket, |field, id| {
            if let Some(fit) = needle.fit(id).filter(|fit| best.is_none_or(|(best, ..)| *fit < best)) {
                best = Some((fit, field, id));
            }
        });
        best
    }
}
