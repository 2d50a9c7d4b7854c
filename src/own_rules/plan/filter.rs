//! Tests of one value against constants. An index can apply them once, when a row is filed.

use crate::own_rules::cell::{Cell, Pools};
use crate::own_rules::syntax::Comparison;

#[derive(PartialEq)]
pub(in crate::own_rules) enum Filter {
    Present,
    Compare(Comparison, Cell),
    /// The list is sorted.
    In {
        list: Vec<Cell>,
        negated: bool,
    },
    /// The pattern has its letter case folded.
    Like {
        pattern: String,
        negated: bool,
    },
}

impl Comparison {
    #[inline]
    pub(in crate::own_rules) fn holds(self, left: Cell, right: Cell) -> bool {
        self.accepts(if self.is_equality() { left.cmp(&right) } else { left.number().cmp(&right.number()) })
    }
}

impl Filter {
    pub(in crate::own_rules) fn accepts(&self, cell: Cell, pools: Pools) -> bool {
        match self {
            _ if cell == Cell::ABSENT => false,
            Self::Present => true,
            Self::Compare(comparison, constant) => comparison.holds(cell, *constant),
            Self::In { list, negated } => list.binary_search(&cell).is_ok() != *negated,
            Self::Like { pattern, negated } => {
                is_like(&crate::model::text::fold(&pools.text(cell)), pattern) != *negated
            }
        }
    }
}

/// Each piece between stars is taken where it first fits, which never rules out a match.
fn is_like(text: &str, pattern: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return text == pattern };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(between) = text.strip_prefix(first).and_then(|text| text.strip_suffix(last)) else { return false };
    middle.split('*').try_fold(between, |text, piece| Some(text.split_once(piece)?.1)).is_some()
}
