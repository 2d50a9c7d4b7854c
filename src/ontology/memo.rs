//! Reuses the result of a run for later facts of the same shape.
//!
//! Rules only join and compare; the build step refuses anything else. So a result depends only on
//! which facts are present and how their values compare: the shape. Every value in the result came
//! from a fact, so it is kept as a place in the facts, and read from there the next time.

use std::cell::RefCell;

use foldhash::HashMap;

use super::row::MAX_COLUMNS;
use super::sorts::{Comparison, Sort};
use super::{Program, RelationId, Row, SORTS, Switches};

/// Facts with more values than this in one sort are run afresh.
const MOST_VALUES: usize = 64;
/// The table starts again when it holds this many shapes.
const MOST_SHAPES: usize = 1 << 14;

/// Facts beyond this many are run afresh too.
const MOST_FACTS: usize = 128;

/// Each relation's number of columns and how they compare, in less room than the relation itself.
static COLUMNS: [(u8, [Comparison; MAX_COLUMNS]); SORTS.len()] = {
    let mut table = [(0, [Comparison::Constant; MAX_COLUMNS]); SORTS.len()];
    let mut relation = 0;
    while relation < table.len() {
        let (count, columns) = &mut table[relation];
        while (*count as usize) < SORTS[relation].len() {
            columns[*count as usize] = SORTS[relation][*count as usize].comparison();
            *count += 1;
        }
        relation += 1;
    }
    table
};

#[inline]
fn columns(relation: RelationId) -> &'static [Comparison] {
    let (count, columns) = &COLUMNS[usize::from(relation.0)];
    &columns[..usize::from(*count)]
}

thread_local! {
    static MEMO: RefCell<Box<Memo>> = RefCell::default();
}

#[derive(Default)]
struct Memo {
    shape: Shape,
    results: HashMap<Box<[u64]>, Box<[Template]>>,
}

struct Shape {
    /// The program, the rules that are off, and a word for each fact.
    key: Vec<u64>,
    /// The distinct values met so far, by sort.
    values: [[i64; MOST_VALUES]; Sort::GROUPS],
    counts: [u8; Sort::GROUPS],
}

/// An output row: for each column a constant, or a place among its sort's values.
struct Template(RelationId, [u8; MAX_COLUMNS]);

pub(super) fn recall(
    program: &'static Program,
    facts: &[Row],
    off: &Switches,
    run: impl FnOnce() -> Vec<Row>,
) -> Vec<Row> {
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
    fn measure(&mut self, program: &'static Program, facts: &[Row], off: &Switches) -> Option<()> {
        if facts.len() > MOST_FACTS {
            return None;
        }
        self.counts = [0; Sort::GROUPS];
        self.key.clear();
        self.key.push(std::ptr::from_ref(program).addr() as u64);
        self.key.extend(off.words());
        for fact in facts {
            let mut word = u64::from(fact.relation.0);
            for (comparison, value) in columns(fact.relation).iter().zip(&fact.values) {
                let code = match *comparison {
                    Comparison::Constant => u8::try_from(*value).ok()?,
                    Comparison::Equality(group) => self.code(group.into(), *value, false)?,
                    Comparison::Order(group) => self.code(group.into(), *value, true)?,
                };
                word = (word << 8) | u64::from(code);
            }
            self.key.push(word << (8 * (MAX_COLUMNS - columns(fact.relation).len())));
        }
        Some(())
    }

    /// Which earlier value this one equals or, if it is new, how many of them are below it.
    #[inline]
    fn code(&mut self, group: usize, value: i64, ordered: bool) -> Option<u8> {
        let count = usize::from(self.counts[group]);
        let mut below = 0;
        for (place, earlier) in self.values[group].iter().take(count).enumerate() {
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
        for ((comparison, value), place) in columns(row.relation).iter().zip(row.values).zip(&mut places) {
            *place = match *comparison {
                Comparison::Constant => u8::try_from(value).ok()?,
                Comparison::Equality(group) | Comparison::Order(group) => {
                    let mut known = self.values[usize::from(group)].iter().take(self.counts[usize::from(group)].into());
                    known.position(|known| *known == value)? as u8
                }
            };
        }
        Some(Template(row.relation, places))
    }

    fn fill(&self, Template(relation, places): &Template) -> Row {
        let mut values = [0; MAX_COLUMNS];
        for ((comparison, place), value) in columns(*relation).iter().zip(places).zip(&mut values) {
            *value = match *comparison {
                Comparison::Constant => i64::from(*place),
                Comparison::Equality(group) | Comparison::Order(group) => {
                    self.values[usize::from(group)][usize::from(*place)]
                }
            };
        }
        Row { relation: *relation, values }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ontology::programs::{OUTCOME, PAYOUT};
    use crate::ontology::sorts::{Budget, Count, Person};
    use crate::ontology::{Fact, RuleId, facts};

    /// A budget's count and its limit.
    fn counting(budget: u32, count: i64, limit: i64) -> Vec<Row> {
        vec![
            facts::BudgetCount(Budget(budget), Count(count)).row(),
            facts::CountLimit(Budget(budget), Count(limit)).row(),
        ]
    }

    /// The result, which must be that of a fresh run, and whether it came from the memo.
    fn recalled(program: &'static Program, facts: &[Row], off: Switches) -> (Vec<Row>, bool) {
        let (fresh, mut hit) = (program.run_afresh(facts, &off), true);
        let rows = recall(program, facts, &off, || {
            hit = false;
            fresh.clone()
        });
        assert_eq!(rows, fresh);
        (rows, hit)
    }

    fn hits(facts: &[Row]) -> bool {
        recalled(&PAYOUT, facts, Switches::default()).1
    }

    fn is_never_kept(facts: &[Row]) -> bool {
        !hits(facts) && !hits(facts)
    }

    #[test]
    fn facts_that_compare_alike_get_the_result_with_their_own_values() {
        assert!(!hits(&counting(0, 3, 2)));
        let expected = vec![facts::OverCount(Budget(7), Count(90), Count(10)).row()];
        assert_eq!(recalled(&PAYOUT, &counting(7, 90, 10), Switches::default()), (expected, true));
    }

    #[test]
    fn another_order_equality_program_or_switch_is_another_shape() {
        assert!(!hits(&counting(0, 3, 2)));
        assert!(!hits(&counting(0, 2, 3)));
        assert!(!hits(&counting(0, 2, 2)));
        assert!(!hits(&[counting(0, 3, 2)[0], counting(1, 3, 2)[1]]));
        assert!(!recalled(&OUTCOME, &counting(0, 3, 2), Switches::default()).1);
        let off = RuleId::giving("budget_exceeded").fold(Switches::default(), Switches::and);
        assert_eq!(recalled(&PAYOUT, &counting(0, 3, 2), off), (Vec::new(), false));
    }

    #[test]
    fn too_many_facts_are_run_afresh() {
        let repeated = |count| vec![facts::Requester(Person(1)).row(); count];
        assert!(is_never_kept(&repeated(MOST_FACTS + 1)));
        assert!(!is_never_kept(&repeated(MOST_FACTS)));
    }

    #[test]
    fn too_many_values_of_one_sort_are_run_afresh() {
        let people = |count| (0..count as u32).map(|it| facts::Requester(Person(it)).row()).collect::<Vec<_>>();
        assert!(is_never_kept(&people(MOST_VALUES + 1)));
        assert!(!is_never_kept(&people(MOST_VALUES)));
    }

    #[test]
    fn a_result_with_a_value_that_no_fact_holds_is_not_kept() {
        let invented = |count| vec![facts::OverCount(Budget(0), Count(count), Count(2)).row()];
        for count in [40, 50] {
            assert_eq!(recall(&PAYOUT, &counting(0, 3, 2), &Switches::default(), || invented(count)), invented(count));
        }
    }

    #[test]
    fn a_full_table_starts_again() {
        let person = |shape: usize, bit: usize| facts::Requester(Person((shape >> bit) as u32 & 1)).row();
        // The first fact fixes who is who, and each of the others gives one bit.
        let slice = |shape: usize| (0..17).map(|bit| person(shape << 1, bit)).collect::<Vec<_>>();
        for shape in 0..=MOST_SHAPES {
            recall(&PAYOUT, &slice(shape), &Switches::default(), Vec::new);
        }
        assert_eq!(MEMO.with_borrow(|memo| memo.results.len()), 1);
    }
}
