//! A hash of all in the tables that can affect a later verdict, so that a search can merge equal states.
//!
//! It goes by values and adds up its parts, so it does not depend on the order in which rows came.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use super::Tables;
use crate::own_rules::Type;
use crate::own_rules::cell::{Cell, Pools};
use crate::own_rules::program::REFUND;

impl Tables {
    /// `attempt_digest` must tell attempts apart by their names, since their numbers depend on the order of the log.
    pub(crate) fn fingerprint(&self, attempt_digest: impl Fn(u32) -> u64) -> u64 {
        let (plan, contents) = (&self.rules.plan, &self.contents);
        let known_texts = [&plan.texts, &contents.texts];
        let pools = Pools(&known_texts);
        let mut sum = 0_u64;
        for (layout, table) in plan.tables.iter().zip(&contents.tables) {
            // If orders are joined later, the order of the log settles a tie between their latest rows.
            let can_tie = layout.latest_by.iter().flatten().any(|key| layout.columns[*key].of_type == Type::Order);
            for (row, head) in (0..).zip(table.rows.iter()).filter(|(_, head)| head.is_current) {
                let hasher = &mut FixedState::default().build_hasher();
                let attempt = (layout.relation == REFUND).then(|| attempt_digest(row));
                (layout.relation, attempt, plan.reads_time.then_some(head.at), can_tie.then_some(row)).hash(hasher);
                for (column, cell) in layout.columns.iter().zip(table.cells(row)) {
                    (cell != Cell::ABSENT).then(|| pools.decode(column.of_type, cell)).hash(hasher);
                }
                sum = sum.wrapping_add(hasher.finish());
            }
        }
        let mut orders = BTreeMap::<Cell, u64>::new();
        for id in contents.orders.ids().filter(|id| contents.orders.joins(*id).next().is_some()) {
            let order = orders.entry(contents.orders.root(id)).or_default();
            *order = order.wrapping_add(FixedState::default().hash_one(pools.text(id)));
        }
        orders.values().map(|order| FixedState::default().hash_one(order)).fold(sum, u64::wrapping_add)
    }
}
