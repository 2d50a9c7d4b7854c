//! The log's rows. Each one's checksum covers all before it, so a changed, lost or moved row is noticed.
//!
//! A row that has lost its provider's body keeps its checksum, so that no later row has to be written again.
//! It gets a seal, which covers what it holds now, its checksum, and the checksum before it.

use sha2::{Digest, Sha256};

use super::{Store, StoreError};
use crate::gate::limits;

#[derive(Clone)]
pub(in crate::gate) struct LogRow {
    /// From 1, without gaps.
    pub(in crate::gate) position: u64,
    /// The observation, as one line of the native format.
    pub(in crate::gate) line: String,
    /// The JSON array of records that was served for it.
    pub(in crate::gate) records: String,
    pub(super) checksum: i64,
    pub(super) seal: Option<i64>,
}

/// Where a log ends: its length, and the checksum of its last row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::gate) struct Tip {
    pub(in crate::gate) length: u64,
    pub(super) checksum: i64,
}

/// Reads the log from one tip to a later one, and checks that the rows lead there.
pub(in crate::gate) struct LogReader<'s> {
    store: &'s mut dyn Store,
    reached: Tip,
    /// None once the last page or an error has been given.
    end: Option<Tip>,
}

impl Tip {
    /// Where the log ended when it had this many rows.
    pub(in crate::gate) fn at(store: &mut dyn Store, length: u64) -> Result<Self, StoreError> {
        let tip = store.rows(length.saturating_sub(1), length)?.pop().map_or(Self::default(), |row| row.tip());
        match tip.length == length {
            true => Ok(tip),
            false => Err(StoreError::damaged(format_args!("observation {length} is missing"))),
        }
    }

    /// The row that comes next. The tip moves on to it.
    pub(in crate::gate) fn extend(&mut self, line: String, records: String) -> LogRow {
        *self = self.after(&line, &records);
        LogRow { position: self.length, line, records, checksum: self.checksum, seal: None }
    }

    fn after(self, line: &str, records: &str) -> Self {
        let hash = Sha256::new().chain_update(self.checksum.to_be_bytes()).chain_update(line);
        let hash = hash.chain_update("\n").chain_update(records).finalize();
        Self { length: self.length + 1, checksum: i64::from_be_bytes(std::array::from_fn(|byte| hash[byte])) }
    }
}

impl LogRow {
    /// The same row with less in its line. `before` is the tip that it extends.
    pub(in crate::gate) fn amended(self, line: String, before: Tip) -> Self {
        let row = Self { line, ..self };
        Self { seal: Some(row.seal_after(before)), ..row }
    }

    fn seal_after(&self, before: Tip) -> i64 {
        before.after(&self.line, &format!("{}\n{}", self.records, self.checksum)).checksum
    }

    fn follows(&self, before: Tip) -> bool {
        match self.seal {
            Some(seal) => seal == self.seal_after(before),
            None => self.checksum == before.after(&self.line, &self.records).checksum,
        }
    }

    pub(in crate::gate) fn tip(&self) -> Tip {
        Tip { length: self.position, checksum: self.checksum }
    }
}

/// The rows at these positions, which ascend. Each is checked against the checksum before it.
pub(in crate::gate) fn rows_at(store: &mut dyn Store, positions: &[u64]) -> Result<Vec<LogRow>, StoreError> {
    let query = format!(
        "SELECT CAST(position AS text), observation, records, CAST(checksum AS text), coalesce(CAST(seal AS text), ''),
             coalesce((SELECT CAST(checksum AS text) FROM countersign.log WHERE position = wanted.position - 1), '0')
         FROM countersign.log AS wanted WHERE position IN ({}) ORDER BY wanted.position",
        positions.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")
    );
    let read = |columns: Vec<String>| {
        let [position, line, records, checksum, seal, before] = columns.try_into().ok()?;
        let (position, checksum) = (position.parse().ok()?, checksum.parse().ok()?);
        let row = LogRow { position, line, records, checksum, seal: seal.parse().ok() };
        row.follows(Tip { length: position - 1, checksum: before.parse().ok()? }).then_some(row)
    };
    let mut rows = store.query(&query, &[])?.into_iter().map(read);
    let damaged = |position| StoreError::damaged(format_args!("observation {position} is missing or has changed"));
    let next = |position: &u64| {
        rows.next().flatten().filter(|row| row.position == *position).ok_or_else(|| damaged(*position))
    };
    positions.iter().map(next).collect()
}

impl<'s> LogReader<'s> {
    pub(in crate::gate) fn new(store: &'s mut dyn Store, from: Tip, to: Tip) -> Self {
        Self { store, reached: from, end: Some(to) }
    }

    fn read(&mut self, end: Tip) -> Result<Vec<LogRow>, StoreError> {
        if self.reached.length >= end.length {
            let cause = "observations that it held are gone or have changed; was an older copy put in its place?";
            return Err(StoreError::damaged(cause));
        }
        let last = end.length.min(self.reached.length + limits::PAGE_ROWS);
        let rows = self.store.rows(self.reached.length, last)?;
        let fault = |position, what| Err(StoreError::damaged(format_args!("observation {position} {what}")));
        for row in &rows {
            if row.position != self.reached.length + 1 {
                return fault(self.reached.length + 1, "is missing");
            }
            if !row.follows(self.reached) {
                return fault(row.position, "does not match its checksum");
            }
            self.reached = row.tip();
        }
        if rows.is_empty() { fault(self.reached.length + 1, "is missing") } else { Ok(rows) }
    }
}

impl Iterator for LogReader<'_> {
    type Item = Result<Vec<LogRow>, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let end = self.end.take().filter(|end| *end != self.reached)?;
        let page = self.read(end);
        self.end = page.is_ok().then_some(end);
        Some(page)
    }
}
