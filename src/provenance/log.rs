//! Every observation that took effect, with its source and what it was filed under.

use std::ops::{Index, Range};

use crate::engine::Filing;
use crate::failure::Failure;
use crate::input::{Input, Item, Stop, Upcoming};
use crate::model::{Kind, Vocabulary};
use crate::ontology::sorts::{Attempt, NONE, Obs, Order, Ticket};
use crate::{Observation, Outcome, Verdict};

/// Records are kept in blocks of this size, so that growing never copies them.
const BLOCK_BYTES: usize = 4 << 20;

/// An observation, with where it was read.
#[derive(Clone, Copy)]
pub(crate) struct SourcedObservation<'s> {
    pub(crate) observation: &'s Observation,
    pub(crate) file: &'s str,
    pub(crate) line: u64,
    /// The record as it was written.
    pub(crate) record: &'s str,
    /// The mapping and its entry, unless the record is native JSON.
    pub(crate) mapped_by: Option<(&'s str, &'s str)>,
    pub(crate) upcoming: Upcoming<'s>,
}

#[derive(Default)]
pub(crate) struct ObservationLog {
    lines: Vec<Line>,
    blocks: Vec<String>,
    /// Each file, and each pair of a mapping and an entry.
    origins: Vec<(String, Option<(String, String)>)>,
    /// The last link of each ticket's and attempt's chain.
    last_on_ticket: Vec<u32>,
    last_on_attempt: Vec<u32>,
    /// The first blocked request of each attempt that a `Requested` budget counts.
    first_counted: Vec<u32>,
    first_allowed: Vec<u32>,
    policy_changes: Vec<Obs>,
    /// If this is an excerpt, how many observations it leaves out.
    pub(super) skipped: u32,
}

pub(crate) struct Line {
    pub(crate) observation: Observation,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) violates: bool,
    ticket: u32,
    attempt: u32,
    order: u32,
    /// The link before it in its attempt's chain or, with no attempt, in its ticket's.
    earlier: u32,
    origin: u32,
    line: u64,
    /// The block that has its record, or `NONE` if the observation's shared text has.
    block: u32,
    record: Range<u32>,
}

impl<'s> SourcedObservation<'s> {
    pub(crate) fn of(item: &Item<'s>, input: &'s Input) -> Self {
        let (observation, file) = (item.observation, &input.sources[item.source].name);
        Self {
            observation,
            file,
            line: item.line,
            record: item.record(),
            mapped_by: item.mapped_by,
            upcoming: item.upcoming,
        }
    }

    /// One that is read from a native record, alone.
    pub(crate) fn native(observation: &'s Observation, file: &'s str, line: u64, record: &'s str) -> Self {
        Self { observation, file, line, record, mapped_by: None, upcoming: Upcoming::default() }
    }
}

/// Reads the logs to their end, and returns the reader's warnings. A proof of absence needs every record.
pub(crate) fn read_whole(
    input: &Input,
    mut each: impl FnMut(&SourcedObservation) -> Result<(), Stop>,
) -> Result<Vec<String>, Failure> {
    let read = input.read(|item| each(&SourcedObservation::of(item, input)))?;
    match read.incomplete {
        true => Err(Failure::new("some records could not be read, and a proof needs them all; mend them first")),
        false => Ok(read.warnings),
    }
}

fn present(index: u32) -> Option<u32> {
    (index != NONE).then_some(index)
}

/// Where `part` is, if it is a slice of this very text. An equal text elsewhere does not count.
fn place_within(text: &str, part: &str) -> Option<Range<u32>> {
    let start = part.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
    let end = Some(start + part.len()).filter(|end| *end <= text.len())?;
    Some(start.try_into().ok()?..end.try_into().ok()?)
}

fn slot(table: &mut Vec<u32>, index: u32) -> &mut u32 {
    if table.len() <= index as usize {
        table.resize(index as usize + 1, NONE);
    }
    &mut table[index as usize]
}

impl Line {
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        present(self.ticket).map(Ticket)
    }

    pub(crate) fn attempt(&self) -> Option<Attempt> {
        present(self.attempt).map(Attempt)
    }

    /// For news of an order, or a refund that was set aside.
    pub(crate) fn order(&self) -> Option<Order> {
        present(self.order).map(Order)
    }
}

impl ObservationLog {
    /// Notes an observation that the engine is about to take. [`ObservationLog::file`] must follow.
    pub(super) fn open(&mut self, sourced: &SourcedObservation, in_force: &Vocabulary) {
        let shared = place_within(sourced.observation.shared_text(), sourced.record);
        let (block, record) = shared.map_or_else(|| self.keep(sourced.record), |record| (NONE, record));
        let origin = self.origin(sourced);
        if let Some(growth) = sourced.upcoming.growth {
            growth.make_room(&mut self.lines);
        }
        let mut observation = sourced.observation.shared();
        in_force.reveal(&mut observation);
        self.lines.push(Line {
            observation,
            verdict: None,
            violates: false,
            ticket: NONE,
            attempt: NONE,
            order: NONE,
            earlier: NONE,
            origin,
            line: sourced.line,
            block,
            record,
        });
    }

    /// Files the open observation by its outcome, or forgets it if it took no effect.
    pub(super) fn file(&mut self, outcome: Option<&Outcome>) {
        let decision = outcome.and_then(Outcome::decision).map(|it| (it.verdict(), it.money.is_some()));
        let violates = outcome.is_some_and(|outcome| outcome.violations().next().is_some());
        self.file_as(outcome.and_then(|outcome| outcome.filing), decision, violates);
    }

    /// `decision` is a request's verdict, and whether its ticket had a version.
    pub(super) fn file_as(&mut self, filing: Option<Filing>, decision: Option<(Verdict, bool)>, violates: bool) {
        let Some(Filing { observation: this, ticket, attempt, order }) = filing else {
            self.lines.pop();
            return;
        };
        let line = &mut self.lines[this.0 as usize];
        (line.verdict, line.violates) = (decision.map(|(verdict, _)| verdict), violates);
        line.ticket = ticket.map_or(NONE, |ticket| ticket.0);
        line.attempt = attempt.map_or(NONE, |attempt| attempt.0);
        line.order = order.map_or(NONE, |order| order.0);
        if let (Some(attempt), Some(Verdict::Allow)) = (attempt, line.verdict) {
            let first = slot(&mut self.first_allowed, attempt.0);
            *first = this.0.min(*first);
        }
        match (ticket, attempt) {
            (_, Some(attempt)) if line.verdict == Some(Verdict::Block) => {
                let first = slot(&mut self.first_counted, attempt.0);
                if *first == NONE && decision.is_some_and(|(_, has_version)| has_version) {
                    *first = this.0;
                }
            }
            (_, Some(attempt)) => line.earlier = std::mem::replace(slot(&mut self.last_on_attempt, attempt.0), this.0),
            (Some(ticket), None) => line.earlier = std::mem::replace(slot(&mut self.last_on_ticket, ticket.0), this.0),
            (None, None) if line.observation.kind() == Kind::PolicyChanged => self.policy_changes.push(this),
            (None, None) => {}
        }
    }

    fn keep(&mut self, record: &str) -> (u32, Range<u32>) {
        // One record can give several observations.
        if let Some(last) = self.lines.last().filter(|last| last.block != NONE && self.record(last) == record) {
            return (last.block, last.record.clone());
        }
        if self.blocks.last().is_none_or(|block| block.len() + record.len() > BLOCK_BYTES) {
            self.blocks.push(String::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK_BYTES }));
        }
        let last = self.blocks.len() - 1;
        let start = self.blocks[last].len() as u32;
        self.blocks[last].push_str(record);
        (last as u32, start..self.blocks[last].len() as u32)
    }

    fn origin(&mut self, sourced: &SourcedObservation) -> u32 {
        let same = |(file, mapped_by): &(String, _)| file == sourced.file && borrowed(mapped_by) == sourced.mapped_by;
        let place = self.origins.iter().rposition(same).unwrap_or_else(|| {
            let mapped_by = sourced.mapped_by.map(|(mapping, entry)| (mapping.to_owned(), entry.to_owned()));
            self.origins.push((sourced.file.to_owned(), mapped_by));
            self.origins.len() - 1
        });
        place as u32
    }

    fn record<'l>(&'l self, line: &'l Line) -> &'l str {
        let text = present(line.block).map_or(line.observation.shared_text(), |block| &self.blocks[block as usize]);
        &text[line.record.start as usize..line.record.end as usize]
    }

    pub(crate) fn sourced(&self, observation: Obs) -> SourcedObservation<'_> {
        let line = &self[observation];
        let (file, mapped_by) = &self.origins[line.origin as usize];
        let (record, mapped_by) = (self.record(line), borrowed(mapped_by));
        SourcedObservation { mapped_by, ..SourcedObservation::native(&line.observation, file, line.line, record) }
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = (Obs, &Line)> {
        (0..).map(Obs).zip(&self.lines)
    }

    /// The observations of a ticket that are about none of its attempts, latest first.
    pub(crate) fn on_ticket(&self, ticket: Ticket) -> impl Iterator<Item = Obs> {
        self.chain(self.last_on_ticket.get(ticket.0 as usize))
    }

    /// The observations of an attempt, latest first. Blocked requests changed nothing, and are left out.
    pub(crate) fn on_attempt(&self, attempt: Attempt) -> impl Iterator<Item = Obs> {
        self.chain(self.last_on_attempt.get(attempt.0 as usize))
    }

    pub(crate) fn first_counted(&self, attempt: Attempt) -> Option<Obs> {
        self.first_counted.get(attempt.0 as usize).copied().and_then(present).map(Obs)
    }

    pub(crate) fn first_allowed(&self, attempt: Attempt) -> Option<Obs> {
        self.first_allowed.get(attempt.0 as usize).copied().and_then(present).map(Obs)
    }

    pub(crate) fn policy_changes(&self) -> &[Obs] {
        &self.policy_changes
    }

    fn chain(&self, last: Option<&u32>) -> impl Iterator<Item = Obs> {
        let earlier = |later: &Obs| present(self[*later].earlier).map(Obs);
        std::iter::successors(last.copied().and_then(present).map(Obs), earlier)
    }
}

fn borrowed(pair: &Option<(String, String)>) -> Option<(&str, &str)> {
    pair.as_ref().map(|(mapping, entry)| (mapping.as_str(), entry.as_str()))
}

impl Index<Obs> for ObservationLog {
    type Output = Line;

    fn index(&self, observation: Obs) -> &Line {
        &self.lines[observation.0 as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::ReadOptions;
    use crate::{Engine, Policy};

    #[test]
    fn every_record_comes_back_as_written_whether_it_was_shared_or_copied() {
        let record = |number: usize| {
            let order = ["plain", r"escaped\u00e9", "é"][number % 3];
            let payload = format!(r#"{{"order":"{order}-{number}","amount":"1.00","currency":"USD"}}"#);
            format!(r#"{{"id":"o{number}","at":"2026-03-02T10:00:00Z","kind":"order.paid","payload":{payload}}}"#)
        };
        let records: Vec<_> = (0..4000).map(record).collect();
        // Each is followed by a redelivery, which is not kept.
        let text: String = records.iter().map(|record| format!("{record}\n{}\n", records[0])).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let input = Input::new(&[file.path().to_owned()], ReadOptions::default());
        let (mut engine, mut log) = (Engine::new(Policy::default()), ObservationLog::default());
        let read = read_whole(&input, |sourced| {
            log.open(sourced, engine.policy().vocabulary());
            log.file(Some(&engine.observe(sourced.observation)?));
            Ok(())
        });
        assert!(read.is_ok());
        assert!(log.lines().map(|(place, _)| log.sourced(place).record).eq(&records));
        let copied = log.lines().filter(|(_, line)| line.block != NONE).count();
        assert!((1..records.len()).contains(&copied), "{copied} were copied, so one way is not tested");
    }
}
