//! The base facts of one run, as the compiled rules look them up.
//!
//! crepe writes a set type for each relation and a map type for each way of reading it, and those take most of
//! the crate's build time. So it is given only the derived relations, and all base facts share this one table.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::RelationId;
use super::row::{MAX_COLUMNS, Row};

/// A relation with more rows than this gets an index for each set of columns that it is looked up by.
const MOST_SCANNED: usize = 8;

/// A value for some of a relation's columns. `None` fits any.
type Pattern = [Option<i64>; MAX_COLUMNS];
/// A relation, and which of its columns have a value.
type IndexKey = (RelationId, [bool; MAX_COLUMNS]);

pub(crate) struct BaseFacts {
    /// Sorted, and so grouped by relation.
    rows: Rc<[Row]>,
    indexes: RefCell<BTreeMap<IndexKey, Rc<[Row]>>>,
}

pub(crate) struct Matches {
    rows: Rc<[Row]>,
    places: Range<usize>,
    pattern: Pattern,
}

impl BaseFacts {
    pub(crate) fn new(facts: &[Row]) -> Self {
        let mut rows = facts.to_vec();
        rows.sort_unstable();
        rows.dedup();
        Self { rows: rows.into(), indexes: RefCell::default() }
    }

    #[inline(never)]
    pub(crate) fn matching(&self, relation: RelationId, given: &[Option<i64>]) -> Matches {
        let mut pattern = [None; MAX_COLUMNS];
        pattern[..given.len()].copy_from_slice(given);
        let places = equal_range(&self.rows, |row| row.relation, relation);
        if places.len() <= MOST_SCANNED {
            return Matches { rows: Rc::clone(&self.rows), places, pattern };
        }
        let key =
            |row: &Row| -> Pattern { std::array::from_fn(|column| pattern[column].and(Some(row.values[column]))) };
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry((relation, pattern.map(|value| value.is_some()))).or_insert_with(|| {
            let mut rows = self.rows[places].to_vec();
            rows.sort_unstable_by_key(key);
            rows.into()
        });
        Matches { places: equal_range(index, key, pattern), rows: Rc::clone(index), pattern }
    }

    #[inline(never)]
    pub(crate) fn has(&self, relation: RelationId, given: &[Option<i64>]) -> bool {
        self.matching(relation, given).next().is_some()
    }
}

fn equal_range<K: Ord>(rows: &[Row], key: impl Fn(&Row) -> K, wanted: K) -> Range<usize> {
    rows.partition_point(|row| key(row) < wanted)..rows.partition_point(|row| key(row) <= wanted)
}

impl Iterator for Matches {
    type Item = [i64; MAX_COLUMNS];

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        let fits =
            |values: &Self::Item| self.pattern.iter().zip(values).all(|(one, other)| one.is_none_or(|it| it == *other));
        self.places.by_ref().map(|place| self.rows[place].values).find(fits)
    }
}

/// crepe keeps its inputs in sets, and a run has one table.
impl PartialEq for BaseFacts {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for BaseFacts {}

impl Hash for BaseFacts {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
