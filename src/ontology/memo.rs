//! Reuses the result of a run for later facts of the same shape.
//!
//! Rules only join and compare; the build step refuses anything else. So a result depends only on
//! which facts are present and how their values compare: the shape. Every value in the result came
//! from a fact, so it is kept as a place in the facts, and read from there the next time.

use std::cell::RefCell;

use foldhash::HashMap;

use super::row::MAX_COLUMNS;
use super::sorts::{Comparison, Sort};
use super::{Program, RelationId, Row, Switches};

/// Facts with more values than this in one sort are run afresh.
const MOST_VALUES: usize = 64;
/// The table starts again when it holds this many shapes.
const MOST_SHAPES: usize = 1 << 14;

thread_local! {
    static MEMO: RefCell<Box<Memo>> = RefCell::default();
}

#[derive(Default)]
struct Memo {
    shape: Shape,
    results: HashMap<Box<[u8]>, Box<[Template]>>,
}

struct Shape {
    key: Vec<u8>,
    /// The distinct values met so far, by sort.
    values: [[i64; MOST_VALUES]; Sort::GROUPS],
    counts: [usize; Sort::GROUPS],
}

/// An output row: for each column a literal, or a place among its sort's values.
struct Template(RelationId, [u8; MAX_COLUMNS]);

pub(super) fn recall(program: &Program, facts: &[Row], off: &Switches, run: impl FnOnce() -> Vec<Row>) -> Vec<Row> {
    MEMO.with_borrow_mut(|memo| {
        let Memo { shape, results } = &mut **memo;
        if shape.measure(program, facts, off).is_none() {
            return run();
        }
        if let Some(templates) = results.get(shape.key.as_slice()) {
            return templates.iter().map(|template| shape.fill(template)).collect();
        }
        let rows = run();
        if let Some(templates) = rows.iter().map(|row| shape.template(row)).collect() {
            if results.len() >= MOST_SHAPES {
                results.clear();
            }
            results.insert(shape.key.as_slice().into(), templates);
        }
        rows
    })
}

impl Default for Shape {
    fn default() -> Self {
        Self { key: Vec::new(), values: [[0; MOST_VALUES]; Sort::GROUPS], counts: [0; Sort::GROUPS] }
    }
}

impl Shape {
    fn measure(&mut self, program: &Program, facts: &[Row], off: &Switches) -> Option<()> {
        self.counts = [0; Sort::GROUPS];
        self.key.clear();
        self.key.extend_from_slice(program.name.as_bytes());
        self.key.push(u8::from(off.any_off()));
        if off.any_off() {
            self.key.extend(off.bytes());
        }
        for fact in facts {
            self.key.extend_from_slice(&fact.relation.0.to_le_bytes());
            for (sort, value) in fact.relation.get().sorts.iter().zip(fact.values) {
                let code = match sort.comparison() {
                    Comparison::Literal => u8::try_from(value).ok()?,
                    Comparison::Equality(group) => self.code(group, value, false)?,
                    Comparison::Order(group) => self.code(group, value, true)?,
                };
                self.key.push(code);
            }
        }
        Some(())
    }

    /// Which earlier value this one equals or, if it is new, how many of them are below it.
    #[inline]
    fn code(&mut self, group: usize, value: i64, ordered: bool) -> Option<u8> {
        let count = self.counts[group];
        let mut below = 0;
        for (place, earlier) in self.values[group][..count].iter().enumerate() {
            if *earlier == value {
                return Some(place as u8);
            }
            below += u8::from(ordered && *earlier < value);
        }
        *self.values[group].get_mut(count)? = value;
        self.counts[group] += 1;
        Some(MOST_VALUES as u8 + below)
    }

    fn template(&self, row: &Row) -> Option<Template> {
        let mut places = [0; MAX_COLUMNS];
        for ((sort, value), place) in row.relation.get().sorts.iter().zip(row.values).zip(&mut places) {
            *place = match sort.comparison() {
                Comparison::Literal => u8::try_from(value).ok()?,
                Comparison::Equality(group) | Comparison::Order(group) => {
                    self.values[group][..self.counts[group]].iter().position(|known| *known == value)? as u8
                }
            };
        }
        Some(Template(row.relation, places))
    }

    fn fill(&self, Template(relation, places): &Template) -> Row {
        let mut values = [0; MAX_COLUMNS];
        for ((sort, place), value) in relation.get().sorts.iter().zip(places).zip(&mut values) {
            *value = match sort.comparison() {
                Comparison::Literal => i64::from(*place),
                Comparison::Equality(group) | Comparison::Order(group) => self.values[group][usize::from(*place)],
            };
        }
        Row { relation: *relation, values }
    }
}
