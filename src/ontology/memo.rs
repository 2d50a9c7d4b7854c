//! Reuses the result of a run for later facts of the same shape.
//!
//! Rules only join and compare; the build step refuses anything else. So a result depends only on
//! which facts are present and how their values compare: the shape. Every value in the result came
//! from a fact, so it is kept as a place in the facts, and read from there the next time.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::row::MAX_COLUMNS;
use super::sorts::{Comparison, Sort};
use super::{Fact, Program, RelationId, Row, SORTS, Switches};

/// Facts with more values than this in one sort are run afresh.
const MOST_VALUES: usize = 64;
/// The code of a value beyond those.
const SPILLED: u8 = u8::MAX;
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

/// By shape, program and the rules that are off.
type Results = HashMap<Box<[u64]>, Box<[Template]>>;

thread_local! {
    static RESULTS: RefCell<Results> = RefCell::default();
    /// Buffers that are reused between runs.
    static SPARE: Cell<Option<Box<Facts>>> = const { Cell::new(None) };
}

/// The base facts of one run, as their shape and their values. Only a fresh run needs them as rows.
pub(crate) struct Facts {
    /// A word for each fact: its relation, and a code for each value.
    shape: Vec<u64>,
    /// The distinct values met so far, by sort.
    values: [[i64; MOST_VALUES]; Sort::GROUPS],
    counts: [u8; Sort::GROUPS],
    /// In order, the values that found their sort full.
    spilled: Vec<i64>,
}

/// An output row: for each column a constant, or a place among its sort's values.
struct Template(RelationId, [u8; MAX_COLUMNS]);

/// The result of an earlier run on facts of this shape, or else that of `run`.
#[inline]
pub(super) fn recall(
    program: &'static Program,
    mut facts: Box<Facts>,
    off: &Switches,
    run: impl FnOnce(&[Row]) -> Vec<Row>,
) -> Vec<Row> {
    let count = facts.shape.len();
    if !facts.spilled.is_empty() || count > MOST_FACTS {
        return run(&facts.rows());
    }
    facts.shape.push(std::ptr::from_ref(program).addr() as u64);
    facts.shape.extend(off.words());
    let rows = RESULTS.with_borrow_mut(|results| {
        if let Some(templates) = results.get(facts.shape.as_slice()) {
            return templates.iter().map(|template| facts.fill(template)).collect();
        }
        let rows = run(&facts.rows_of(&facts.shape[..count]));
        if let Some(templates) = rows.iter().map(|row| facts.template(row)).collect() {
            if results.len() >= MOST_SHAPES {
                results.clear();
            }
            results.insert(facts.shape.as_slice().into(), templates);
        }
        rows
    });
    SPARE.set(Some(facts));
    rows
}

impl Facts {
    #[inline]
    pub(crate) fn new() -> Box<Self> {
        let Some(mut spare) = SPARE.take() else { return Self::allocate() };
        spare.shape.clear();
        spare.counts = [0; Sort::GROUPS];
        spare
    }

    #[cold]
    fn allocate() -> Box<Self> {
        let (values, counts) = ([[0; MOST_VALUES]; Sort::GROUPS], [0; Sort::GROUPS]);
        Box::new(Self { shape: Vec::new(), values, counts, spilled: Vec::new() })
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        self.rows_of(&self.shape)
    }

    /// Undoes [`Facts::push`].
    fn rows_of(&self, words: &[u64]) -> Vec<Row> {
        let (mut unseen, mut spilled) = (self.values.each_ref().map(|values| values.iter()), self.spilled.iter());
        let row = |word: &u64| {
            let mut row = Row::new(RelationId(*word as u16), []);
            for (column, comparison) in columns(row.relation).iter().enumerate() {
                let code = (word >> (16 + 8 * column)) as u8;
                let value = match *comparison {
                    Comparison::Constant => Some(i64::from(code)),
                    _ if code == SPILLED => spilled.next().copied(),
                    Comparison::Equality(group) | Comparison::Order(group) => {
                        let group = usize::from(group);
                        self.values[group].get(usize::from(code)).or_else(|| unseen[group].next()).copied()
                    }
                };
                row.values[column] = value.expect("each code was made with its value");
            }
            row
        };
        words.iter().map(row).collect()
    }

    /// The relation is known when this is compiled, so the loop over its columns unrolls.
    #[inline(always)]
    pub(crate) fn push<F: Fact>(&mut self, fact: F) {
        let (row, (count, columns)) = (fact.row(), const { COLUMNS[F::RELATION.0 as usize] });
        let mut word = u64::from(F::RELATION.0);
        for (column, comparison) in columns.into_iter().enumerate().take(count.into()) {
            let code = match comparison {
                Comparison::Constant => row.values[column] as u8,
                Comparison::Equality(group) => self.code(group.into(), row.values[column], false),
                Comparison::Order(group) => self.code(group.into(), row.values[column], true),
            };
            word |= u64::from(code) << (16 + 8 * column);
        }
        self.shape.push(word);
    }

    /// Which earlier value this one equals or, if it is new, how many of them are below it.
    #[inline(always)]
    fn code(&mut self, group: usize, value: i64, ordered: bool) -> u8 {
        let count = usize::from(self.counts[group]);
        let (mut below, mut place) = (0, 0);
        // Most sorts have no value yet or one, and an iterator costs more to set up than that.
        while place < count {
            let earlier = self.values[group][place % MOST_VALUES];
            if earlier == value {
                return place as u8;
            }
            (below, place) = (below + u8::from(ordered && earlier < value), place + 1);
        }
        let Some(next) = self.values[group].get_mut(count) else { return self.spill(value) };
        (*next, self.counts[group]) = (value, count as u8 + 1);
        MOST_VALUES as u8 + below
    }

    #[cold]
    fn spill(&mut self, value: i64) -> u8 {
        self.spilled.push(value);
        SPILLED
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
    use crate::ontology::{RuleId, facts};

    fn gathered(add: impl FnOnce(&mut Facts)) -> Box<Facts> {
        let mut facts = Facts::new();
        add(&mut facts);
        facts
    }

    /// One budget's count, and one budget's limit.
    fn counting([counted, limited]: [u32; 2], count: i64, limit: i64) -> Box<Facts> {
        gathered(|facts| {
            facts.push(facts::BudgetCount(Budget(counted), Count(count)));
            facts.push(facts::CountLimit(Budget(limited), Count(limit)));
        })
    }

    fn requesters(people: impl IntoIterator<Item = usize>) -> Box<Facts> {
        gathered(|facts| people.into_iter().for_each(|person| facts.push(facts::Requester(Person(person as u32)))))
    }

    /// The result, which must be that of a fresh run, and whether it came from the memo.
    fn recalled(program: &'static Program, facts: Box<Facts>, off: Switches) -> (Vec<Row>, bool) {
        let (fresh, mut hit) = (program.run_afresh(&facts.rows(), &off), true);
        let rows = recall(program, facts, &off, |_| {
            hit = false;
            fresh.clone()
        });
        assert_eq!(rows, fresh);
        (rows, hit)
    }

    fn hits(facts: Box<Facts>) -> bool {
        recalled(&PAYOUT, facts, Switches::default()).1
    }

    fn is_kept(facts: impl Fn() -> Box<Facts>) -> bool {
        !hits(facts()) && hits(facts())
    }

    #[test]
    fn facts_that_compare_alike_get_the_result_with_their_own_values() {
        assert!(!hits(counting([0, 0], 3, 2)));
        let expected = vec![facts::OverCount(Budget(7), Count(90), Count(10)).row()];
        assert_eq!(recalled(&PAYOUT, counting([7, 7], 90, 10), Switches::default()), (expected, true));
    }

    #[test]
    fn another_order_equality_program_or_switch_is_another_shape() {
        assert!(!hits(counting([0, 0], 3, 2)));
        assert!(!hits(counting([0, 0], 2, 3)));
        assert!(!hits(counting([0, 0], 2, 2)));
        assert!(!hits(counting([0, 1], 3, 2)));
        assert!(!recalled(&OUTCOME, counting([0, 0], 3, 2), Switches::default()).1);
        let off = RuleId::giving("budget_exceeded").fold(Switches::default(), Switches::and);
        assert_eq!(recalled(&PAYOUT, counting([0, 0], 3, 2), off), (Vec::new(), false));
    }

    #[test]
    fn facts_come_back_as_the_rows_that_were_given() {
        let mut random = fastrand::Rng::with_seed(5);
        for range in [1, 3, 60, 200] {
            let mut next = || facts::OverCount(Budget(random.u32(..range)), Count(random.i64(..=0) % 90), Count(7));
            let given: Vec<_> = (0..300).map(|_| next()).collect();
            let facts = gathered(|facts| given.iter().for_each(|fact| facts.push(*fact)));
            assert_eq!(facts.rows(), given.iter().map(|fact| fact.row()).collect::<Vec<_>>());
        }
    }

    #[test]
    fn too_many_facts_are_run_afresh() {
        assert!(!is_kept(|| requesters([1; MOST_FACTS + 1])));
        assert!(is_kept(|| requesters([1; MOST_FACTS])));
    }

    #[test]
    fn too_many_values_of_one_sort_are_run_afresh() {
        assert!(!is_kept(|| requesters(0..=MOST_VALUES)));
        assert!(is_kept(|| requesters(0..MOST_VALUES)));
    }

    #[test]
    fn a_result_with_a_value_that_no_fact_holds_is_not_kept() {
        let invented = |count| vec![facts::OverCount(Budget(0), Count(count), Count(2)).row()];
        for count in [40, 50] {
            let rows = recall(&PAYOUT, counting([0, 0], 3, 2), &Switches::default(), |_| invented(count));
            assert_eq!(rows, invented(count));
        }
    }

    #[test]
    fn a_full_table_starts_again() {
        for shape in 0..=MOST_SHAPES {
            // The first fact fixes who is who, and each of the others gives one bit.
            let facts = requesters((0..17).map(|bit| (shape << 1 >> bit) & 1));
            recall(&PAYOUT, facts, &Switches::default(), |_| Vec::new());
        }
        assert_eq!(RESULTS.with_borrow(HashMap::len), 1);
    }
}
