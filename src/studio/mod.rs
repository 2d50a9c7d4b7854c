//! What Studio shows: lists, the inbox, a ticket's page and the overview, as values that serialize to its JSON.
//!
//! An [`Index`] follows an engine, and knows where in the log to look. A page is made in two steps, so that nothing
//! waits for a disk while it holds the engine: a [`Studio`] drafts it and names the observations that it needs,
//! and the draft then reads those. The gate, `countersign studio` and the report file all go this way.
#![cfg_attr(not(feature = "gate"), allow(dead_code, unused_imports, reason = "only a server pages and takes reviews"))]

mod answer;
pub(crate) mod attention;
mod book;
pub(crate) mod excerpt;
mod fields;
mod index;
pub(crate) mod listing;
mod lists;
mod logged;
mod outlook;
mod overview;
pub(crate) mod report;
mod review;
mod row;
mod session;
mod standing;
mod story;
mod tags;
mod tally;
#[cfg(test)]
mod tests;
mod titles;

use std::ops::Range;

pub(crate) use answer::Answer;
pub(crate) use book::Book;
pub(crate) use fields::TERMS;
pub(crate) use index::Index;
pub(crate) use logged::{Findings, Logged};
pub(crate) use outlook::Outlook;
pub(crate) use overview::Overview;
pub(crate) use review::{Inbox, Review, Reviewer};
pub(crate) use row::Row;
pub(crate) use session::Session;
pub(crate) use story::Story;
pub(crate) use tags::names_in;
pub(crate) use titles::title;

use crate::Engine;
use crate::model::Time;

/// A page shows this many characters of a source record.
const RECORD_CHARS: usize = 4000;

/// An engine and its index, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Studio<'s> {
    pub(crate) engine: &'s Engine,
    pub(crate) index: &'s Index,
    pub(crate) now: Time,
}

/// Work that goes over every ticket. It takes some at a time, so that a gate can commit in between.
pub(crate) trait Pass {
    fn visit(&mut self, studio: Studio, tickets: Range<u32>);
}

impl Studio<'_> {
    /// Every ticket's number is below this.
    pub(crate) fn ticket_count(self) -> u32 {
        self.index.tickets.len() as u32
    }
}

fn cut(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

pub(crate) fn shown_record(record: &str) -> String {
    cut(record.trim_end(), RECORD_CHARS)
}
