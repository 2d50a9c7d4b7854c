//! Every observation so far, packed, so that the rules of a later policy can read it.

use super::tickets::VersionId;
use crate::Observation;
use crate::model::{List, Time};
use crate::own_rules::OwnRules;

/// Observations are kept in blocks of about this many bytes.
const BLOCK: usize = 1 << 16;

#[derive(Clone, Default)]
pub(super) struct History {
    blocks: Vec<Vec<u8>>,
    entries: List<Entry>,
    /// The room in which the last observation was packed.
    scratch: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Entry {
    at: Time,
    block: u32,
    start: u32,
    len: u32,
}

/// A refund request, or a reduction that started a version.
#[derive(Clone, Copy)]
pub(super) enum VersionSource {
    Request { place: u32, version: VersionId },
    Reduction { from: VersionId, version: VersionId },
}

impl History {
    pub(super) fn push(&mut self, observation: &Observation, at: Time, rules: Option<&OwnRules>) {
        let is_declared =
            |name: &str| rules.is_some_and(|rules| rules.fields_for(observation).any(|(field, _)| field.name == name));
        self.scratch.clear();
        observation.pack(&mut self.scratch, is_declared);
        if self.blocks.last().is_none_or(|block| block.len() + self.scratch.len() > BLOCK) {
            self.blocks.push(Vec::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK }));
        }
        let block = self.blocks.len() - 1;
        let (start, len) = (self.blocks[block].len() as u32, self.scratch.len() as u32);
        self.blocks[block].extend_from_slice(&self.scratch);
        self.entries.push(Entry { at, block: block as u32, start, len });
    }

    /// The packed observation at a place in the log, with the time that it was given.
    pub(super) fn get(&self, place: u32) -> Option<(&[u8], Time)> {
        let Entry { at, block, start, len } = *self.entries.get(place)?;
        Some((&self.blocks[block as usize][start as usize..][..len as usize], at))
    }
}
