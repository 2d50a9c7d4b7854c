//! Reads reasons and evidence off the rule firings of an audit.

use foldhash::HashSet;

use super::base::Base;
use super::citation;
use super::rules::programs::AUDIT;
use super::rules::{SAYINGS, sorts_of};
use crate::audit::rules::sorts::{Item, Sort};
use crate::ontology::{Fact, Firing, Premise, Row, Switches, pieces};

pub(super) struct Proofs<'r> {
    pub(super) base: Base<'r>,
    outputs: Vec<Row>,
    /// Sorted by head.
    firings: Vec<Firing>,
}

impl<'r> Proofs<'r> {
    pub(super) fn derive(base: Base<'r>) -> Self {
        let (outputs, firings) = AUDIT.trace(&base.rows, &Switches::default());
        Self { base, outputs, firings }
    }

    /// The output rows of one relation whose first columns have these values.
    pub(super) fn outputs<F: Fact>(&self, leading: &[i64]) -> impl Iterator<Item = F> + use<'_, 'r, F> {
        let key = |row: &Row| row.relation.cmp(&F::RELATION).then_with(|| row.values[..leading.len()].cmp(leading));
        let rest = &self.outputs[self.outputs.partition_point(|row| key(row).is_lt())..];
        rest[..rest.partition_point(|row| key(row).is_eq())].iter().filter_map(F::of)
    }

    /// One for each rule that derives the row. A base fact has none.
    pub(super) fn firings_of(&self, row: Row) -> &[Firing] {
        let rest = &self.firings[self.firings.partition_point(|firing| firing.head < row)..];
        &rest[..rest.iter().take_while(|firing| firing.head == row).count()]
    }

    /// References to what the base facts beneath these rows mention.
    pub(super) fn evidence(&self, roots: impl IntoIterator<Item = Row>) -> Vec<String> {
        let (mut due, mut seen, mut items) = (Vec::from_iter(roots), HashSet::default(), HashSet::default());
        while let Some(row) = due.pop() {
            let firings = self.firings_of(row);
            if firings.is_empty() {
                items.extend(items_in(&row));
            }
            for premise in firings.iter().flat_map(|firing| &firing.premises) {
                if let Premise::Holds(row) = premise
                    && seen.insert(*row)
                {
                    due.push(*row);
                }
            }
        }
        citation::references(items.into_iter().map(|item| self.base.citation(item)), self.base.run)
    }

    /// The sentence of each rule that derives the row, for the rules that have one.
    pub(super) fn reasons(&self, row: Row) -> impl Iterator<Item = String> {
        self.firings_of(row).iter().filter_map(|firing| {
            let (text, gaps) = SAYINGS[usize::from(firing.rule.0)];
            let mut gaps = gaps.iter();
            let mut said = String::new();
            for (text, gap) in pieces(text) {
                said.push_str(text);
                if let Some((premise, column)) = gap.and_then(|_| gaps.next())
                    && let Premise::Holds(row) = firing.premises[*premise]
                {
                    said.push_str(&self.base.show(sorts_of(row.relation)[*column], row.values[*column]));
                }
            }
            Some(said).filter(|said| !said.is_empty())
        })
    }
}

pub(super) fn items_in(row: &Row) -> impl Iterator<Item = Item> {
    let columns = sorts_of(row.relation).iter().zip(row.values);
    columns.filter(|(sort, _)| **sort == Sort::Item).map(|(_, raw)| Item(raw as u32))
}
