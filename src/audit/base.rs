//! The base facts of one audit, and the tables that say what their numbers stand for.

use std::hash::Hash;

use foldhash::HashMap;

use super::citation::Citation;
use super::contract::Contract;
use crate::audit::changes::changes;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Assertion, Change, Content, Item, Requirement, Selector, Sort};
use crate::model::Amount;
use crate::ontology::{Fact, Row};
use crate::runs::{Moment, Run};

/// Characters of a value or a phrase that a sentence shows.
const SHOWN: usize = 240;

pub(super) struct Base<'r> {
    pub(super) run: &'r Run,
    pub(super) contract: &'r Contract,
    pub(super) rows: Vec<Row>,
    /// The items that come after the events.
    citations: Table<Citation<'r>>,
    contents: Table<String>,
    selectors: Vec<String>,
    /// Each assertion's requirement, and its number in that.
    pub(super) assertions: Vec<(Requirement, usize)>,
}

struct Table<T> {
    values: Vec<T>,
    places: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Table<T> {
    fn new() -> Self {
        Self { values: Vec::new(), places: HashMap::default() }
    }

    fn intern(&mut self, value: T) -> u32 {
        *self.places.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

impl<'r> Base<'r> {
    pub(super) fn new(run: &'r Run, contract: &'r Contract) -> Self {
        let (citations, contents) = (Table::new(), Table::new());
        Self { run, contract, rows: Vec::new(), citations, contents, selectors: Vec::new(), assertions: Vec::new() }
    }

    pub(super) fn add(&mut self, fact: impl Fact) {
        self.rows.push(fact.row());
    }

    pub(super) fn event(place: usize) -> Item {
        Item(place as u32)
    }

    pub(super) fn item(&mut self, citation: Citation<'r>) -> Item {
        match citation {
            Citation::Event(place) => Self::event(place),
            _ => Item(self.run.trace.events.len() as u32 + self.citations.intern(citation)),
        }
    }

    pub(super) fn citation(&self, Item(index): Item) -> Citation<'r> {
        let later = (index as usize).checked_sub(self.run.trace.events.len());
        later.map_or(Citation::Event(index as usize), |place| self.citations.values[place])
    }

    pub(super) fn content(&mut self, text: impl Into<String>) -> Content {
        Content(self.contents.intern(text.into()))
    }

    /// A record's id, as the JSON string that a field would hold.
    pub(super) fn id(&mut self, id: &str) -> Content {
        self.content(crate::model::json::string(id))
    }

    pub(super) fn selector(&mut self, phrase: String) -> Selector {
        self.selectors.push(phrase);
        Selector(self.selectors.len() as u32 - 1)
    }

    pub(super) fn assertion(&mut self, requirement: Requirement, number: usize) -> Assertion {
        self.assertions.push((requirement, number));
        Assertion(self.assertions.len() as u32 - 1)
    }

    /// Files whether the collection was captured.
    pub(super) fn collection(&mut self, moment: Moment, name: &'r str) -> Item {
        let collection = self.item(Citation::Collection(moment, name));
        match self.run.snapshot(moment) {
            None => self.add(facts::NoSnapshot(collection)),
            Some(snapshot) if snapshot.collections.contains_key(name) => self.add(facts::Captured(collection)),
            Some(_) => {}
        }
        collection
    }

    /// Files the changes in a collection, once.
    pub(super) fn diff(&mut self, name: &'r str) -> Item {
        let filed = self.citations.places.contains_key(&Citation::Diff(name));
        let diff = self.item(Citation::Diff(name));
        if filed {
            return diff;
        }
        for moment in Moment::BOTH {
            let collection = self.collection(moment, name);
            self.add(facts::Spans(diff, collection));
        }
        for (change, record) in changes(self.run, name) {
            let moment = if change == Change::Removed { Moment::Initial } else { Moment::Final };
            let (item, id) = (self.item(Citation::Record(moment, name, record.id())), self.id(record.id()));
            self.add(facts::Changed(diff, item, change, id));
        }
        diff
    }

    /// One column's value, as people read it.
    pub(super) fn show(&self, sort: Sort, raw: i64) -> String {
        let (place, requirements) = (raw as usize, &self.contract.requirements);
        match sort {
            Sort::Requirement => requirements[place].key.clone(),
            Sort::Assertion => {
                let (Requirement(owner), number) = self.assertions[place];
                format!("assertion {number} of {}", requirements[owner as usize].key)
            }
            Sort::Selector => shortened(&self.selectors[place]),
            Sort::Content => shortened(&self.contents.values[place]),
            Sort::Item => self.citation(Item(raw as u32)).phrase(self.run),
            Sort::Enum(words) => words[place].to_owned(),
            Sort::Money => Amount(raw).to_string(),
            _ => raw.to_string(),
        }
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(SHOWN).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
