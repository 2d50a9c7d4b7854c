//! One page of the tickets that pass a filter, in some order. It holds no more than a few pages, however long the log is.

use std::cmp::Ordering;
use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use super::review::{Inbox, Reviewer};
use super::row::{Fit, Match, Needle, Row};
use super::{Pass, Studio};
use crate::model::Text;
use crate::model::text::{folded, quoted};
use crate::ontology::sorts::{NONE, Sort, Ticket};

const PAGE: usize = 50;
const LONGEST_PAGE: usize = 200;
const COLUMNS: [(&str, Column); 7] = [
    ("age", Column::Age),
    ("amount", Column::Amount),
    ("ticket", Column::Ticket),
    ("customer", Column::Customer),
    ("order", Column::Order),
    ("requester", Column::Requester),
    ("status", Column::Status),
];

/// The parameters of `GET /v1/tickets`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    q: Option<String>,
    #[serde(default)]
    similar: bool,
    tag: Option<String>,
    requester: Option<String>,
    sort: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
}

#[derive(Clone, Copy)]
enum Column {
    Age,
    Amount,
    Ticket,
    Customer,
    Order,
    Requester,
    Status,
}

/// A ticket's place in the order. The last of a page is its cursor, so a change between pages skips no other ticket.
#[derive(Clone, Serialize, Deserialize)]
struct Key {
    fit: u8,
    text: Text,
    number: i64,
    ticket: u32,
}

pub(crate) struct Listing {
    query: Query,
    needle: Option<Needle>,
    inbox: Option<(Inbox, Reviewer)>,
    column: Column,
    is_reversed: bool,
    after: Option<Key>,
    limit: usize,
    /// The first of those seen so far, and one beyond which none can be on the page.
    first: Vec<Key>,
    bound: Option<Key>,
    total: u64,
    exact: u64,
}

#[derive(Serialize)]
pub(crate) struct Page<T> {
    now: String,
    total: u64,
    pub(crate) tickets: Vec<T>,
    next: Option<String>,
    /// Whether only exact matches are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    exact: Option<bool>,
}

pub(super) fn checked_limit(limit: Option<usize>, default: usize) -> Result<usize, String> {
    let limit = Some(limit.unwrap_or(default)).filter(|limit| (1..=LONGEST_PAGE).contains(limit));
    limit.ok_or_else(|| format!("limit must be from 1 to {LONGEST_PAGE}"))
}

/// So that `T-9` comes before `T-10`.
fn numbered(id: &str) -> (Text, i64) {
    let start = id.trim_end_matches(|character: char| character.is_ascii_digit());
    id[start.len()..].parse().map_or_else(|_| (id.into(), 0), |number| (start.into(), number))
}

impl Listing {
    pub(crate) fn new(query: Query) -> Result<Self, String> {
        let sort = query.sort.as_deref().unwrap_or("-age");
        let unknown = || format!("sort {} is not one of {}", quoted(sort), COLUMNS.map(|(name, _)| name).join(", "));
        let column = COLUMNS.iter().find(|(name, _)| *name == sort.strip_prefix('-').unwrap_or(sort));
        let read = |cursor: &str| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        let after = query.after.as_deref().map(|cursor| read(cursor).ok_or("after is not the `next` of a page"));
        Ok(Self {
            needle: query.q.as_deref().and_then(Needle::new),
            inbox: None,
            column: column.ok_or_else(unknown)?.1,
            is_reversed: sort.starts_with('-'),
            after: after.transpose()?,
            limit: checked_limit(query.limit, PAGE)?,
            first: Vec::new(),
            bound: None,
            total: 0,
            exact: 0,
            query,
        })
    }

    /// Oldest first.
    pub(crate) fn inbox(of: (Inbox, Reviewer), after: Option<String>, limit: Option<usize>) -> Result<Self, String> {
        let query = Query { sort: Some("age".to_owned()), after, limit, ..Query::default() };
        Ok(Self { inbox: Some(of), ..Self::new(query)? })
    }

    fn compare(&self, one: &Key, other: &Key) -> Ordering {
        let order = (&one.text, one.number, one.ticket).cmp(&(&other.text, other.number, other.ticket));
        one.fit.cmp(&other.fit).then(if self.is_reversed { order.reverse() } else { order })
    }

    fn key(&self, studio: Studio, ticket: Ticket, fit: Fit) -> Key {
        let (view, none) = (studio.engine.view(), (Text::default(), 0));
        let terms = || view.current(ticket).map(|version| &version.terms);
        let by_id = |sort, number: Option<u32>| Some(numbered(view.id(sort, number.filter(|it| *it != NONE)?)));
        let value = match self.column {
            Column::Age => studio.index.tickets[ticket.0].since.map(|since| (Text::default(), since.0)),
            Column::Amount => terms().map(|terms| (terms.money.currency.code().into(), terms.money.amount.0)),
            Column::Ticket => by_id(Sort::Ticket, Some(ticket.0)),
            Column::Customer => by_id(Sort::Customer, terms().map(|terms| terms.customer.0)),
            Column::Order => by_id(Sort::Order, terms().map(|terms| terms.order.0)),
            Column::Requester => by_id(Sort::Person, terms().map(|terms| terms.requester.0)),
            Column::Status => super::names_in("status", studio.index.standing(ticket)).next().map(|it| (it.into(), 0)),
        };
        let (text, number) = value.unwrap_or(none);
        Key { fit: fit as u8, text, number, ticket: ticket.0 }
    }

    fn offer(&mut self, key: Key) {
        let is_before = self.after.as_ref().is_some_and(|after| self.compare(&key, after).is_le());
        if is_before || self.bound.as_ref().is_some_and(|bound| self.compare(&key, bound).is_gt()) {
            return;
        }
        self.first.push(key);
        if self.first.len() > 4 * LONGEST_PAGE {
            self.trim();
            self.bound = self.first.last().cloned();
        }
    }

    /// Keeps one more than a page, which tells whether there is another.
    fn trim(&mut self) {
        let mut first = std::mem::take(&mut self.first);
        first.sort_by(|one, other| self.compare(one, other));
        first.truncate(self.limit + 1);
        self.first = first;
    }

    /// The ticket of the observation that has the search for its id.
    fn named_ticket(&self, studio: Studio) -> Option<Ticket> {
        studio.index.ticket_of(studio.engine.view().place_of(self.query.q.as_deref()?.trim())?)
    }

    pub(crate) fn page<T>(mut self, studio: Studio, mut item: impl FnMut(Ticket, &Self) -> T) -> Page<T> {
        self.trim();
        let exact = self.needle.is_some().then_some(self.exact > 0 && !self.query.similar);
        if exact == Some(true) {
            self.first.retain(|key| key.fit == Fit::Whole as u8);
            self.total = self.exact;
        }
        let last = self.first.get(self.limit).and(self.first.get(self.limit - 1));
        let next = last.and_then(|key| serde_json::to_vec(key).ok()).map(|key| BASE64_URL_SAFE_NO_PAD.encode(key));
        let tickets = self.first.iter().take(self.limit).map(|key| item(Ticket(key.ticket), &self)).collect();
        Page { now: studio.now.to_string(), total: self.total, tickets, next, exact }
    }

    /// With what the search found it by.
    pub(crate) fn row(&self, studio: Studio, ticket: Ticket) -> Row {
        let by_observation = || Some((Fit::Whole, "observation", self.query.q.as_deref()?.trim()));
        let found = self.needle.as_ref().and_then(|needle| match self.named_ticket(studio) == Some(ticket) {
            true => by_observation(),
            false => studio.best_term(ticket, needle),
        });
        let found_by = found.map(|(fit, field, id)| Match { field, text: id.to_owned(), exact: fit == Fit::Whole });
        Row { found_by, ..studio.row(ticket) }
    }
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        let Self { now, total, tickets, next, exact } = self;
        Page { now, total, tickets: tickets.into_iter().map(change).collect(), next, exact }
    }
}

impl Pass for Listing {
    fn visit(&mut self, studio: Studio, tickets: Range<u32>) {
        let (view, index, named) = (studio.engine.view(), studio.index, self.named_ticket(studio));
        let tagged = match (&self.inbox, &self.query.tag) {
            (Some((Inbox::Waiting, reviewer)), _) => Some(index.tags.having(|tag| reviewer.is_awaited_by(tag))),
            (Some((Inbox::Approved, _)), _) => Some(index.tags.having(|tag| tag == "is:waiting")),
            (None, wanted) => wanted.as_ref().map(|wanted| index.tags.having(|tag| tag == wanted)),
        };
        let requester = self.query.requester.as_deref().map(|name| view.person_named(&folded(name)));
        for ticket in tickets.map(Ticket) {
            let entry = &index.tickets[ticket.0];
            let is_listed = tagged.as_ref().is_none_or(|tagged| tagged.has(entry.standing) || tagged.has(entry.past))
                && index.lists(view, ticket)
                && requester
                    .is_none_or(|wanted| view.current(ticket).is_some_and(|it| Some(it.terms.requester) == wanted))
                && self.inbox.as_ref().is_none_or(|(inbox, reviewer)| studio.is_in(*inbox, ticket, reviewer));
            let fit = match &self.needle {
                _ if !is_listed => None,
                Some(needle) if named != Some(ticket) => studio.best_term(ticket, needle).map(|(fit, ..)| fit),
                _ => Some(Fit::Whole),
            };
            if let Some(fit) = fit {
                self.total += 1;
                self.exact += u64::from(fit == Fit::Whole);
                self.offer(self.key(studio, ticket, fit));
            }
        }
    }
}
