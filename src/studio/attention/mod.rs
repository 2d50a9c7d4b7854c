//! Counts all that needs someone's attention, and gives it a page at a time.

mod items;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use super::Studio;
use super::listing::checked_limit;
use super::logged::Logged;
use crate::ontology::sorts::{Obs, Ticket};
pub(crate) use items::{Item, Need};
use items::{freeze_item, is_undecided};

/// The parameters of `GET /v1/attention`.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) kind: Option<Need>,
    pub(crate) after: Option<u32>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Attention {
    now: String,
    pub(crate) counts: BTreeMap<Need, u64>,
    pub(crate) items: Vec<Item>,
    pub(crate) next: Option<String>,
}

impl Query {
    pub(super) const EVERYTHING: Self = Self { kind: None, after: None, limit: None };

    pub(crate) fn limit(self) -> Result<usize, String> {
        match self.kind {
            None if self.after.is_some() => Err("after needs a kind".to_owned()),
            kind => checked_limit(self.limit, if kind.is_some() { 50 } else { 5 }),
        }
    }
}

impl Attention {
    /// The observations that [`Attention::read`] needs.
    pub(crate) fn sources(&self) -> Vec<Obs> {
        self.items.iter().filter_map(|item| item.source).collect()
    }

    pub(crate) fn read(mut self, logged: &[Logged]) -> Self {
        self.items.iter_mut().for_each(|item| item.read(logged));
        self
    }
}

impl Studio<'_> {
    /// Of each kind that is asked for, the newest `limit`.
    pub(crate) fn attention(self, query: Query, limit: usize) -> Attention {
        let (view, index) = (self.engine.view(), self.index);
        let mut attention =
            Attention { now: self.now.to_string(), counts: BTreeMap::new(), items: Vec::new(), next: None };
        // Each need has a number that says how new it is. Those of the page are returned.
        let mut page = |need: Need, numbers: &mut dyn Iterator<Item = u32>| {
            let (mut count, mut newest) = (0, BinaryHeap::new());
            for number in numbers {
                count += 1;
                if query.kind.is_none_or(|kind| kind == need) && query.after.is_none_or(|after| number < after) {
                    newest.push(Reverse(number));
                    if newest.len() > limit.saturating_add(1) {
                        newest.pop();
                    }
                }
            }
            attention.counts.insert(need, count);
            let mut newest: Vec<_> = newest.into_sorted_vec().into_iter().map(|it| it.0).collect();
            if newest.len() > limit {
                newest.truncate(limit);
                attention.next = query.kind.and(newest.last()).map(u32::to_string);
            }
            newest
        };
        let mut items = Vec::new();
        let frozen = page(Need::Freeze, &mut view.freezes_in_force().map(|(_, place)| place.0));
        let freeze = |place: &u32| view.freezes_in_force().find(|(_, since)| since.0 == *place);
        items.extend(
            frozen
                .iter()
                .filter_map(freeze)
                .map(|(requester, place)| freeze_item(requester.map(|it| view.name(it)), place)),
        );
        for (need, tag) in
            [(Need::Reconcile, "intent:reconcile"), (Need::Owed, "intent:follow_up"), (Need::Alert, "is:alerted")]
        {
            let tagged = index.tags.having(|known| known == tag);
            let entries = (0..).zip(index.tickets.iter());
            let mut tickets = entries.filter(|(_, it)| tagged.has(it.standing) && it.is_shown).map(|it| it.0);
            for ticket in page(need, &mut tickets).into_iter().map(Ticket) {
                items.extend(self.needs_of(ticket).into_iter().filter(|item| item.kind == need));
            }
        }
        let violations = page(Need::Violation, &mut index.violations.iter().map(|place| place.0));
        items.extend(violations.into_iter().map(|place| self.violation_item(Obs(place))));
        let held = page(Need::Hold, &mut view.holds().filter(|hold| is_undecided(hold)).map(|it| it.observation.0));
        let oldest = held.last().copied().unwrap_or(u32::MAX);
        let mut holds: Vec<_> = view
            .holds()
            .filter(|hold| {
                hold.observation.0 >= oldest && held.binary_search_by(|it| hold.observation.0.cmp(it)).is_ok()
            })
            .collect();
        holds.sort_unstable_by_key(|hold| Reverse(hold.observation));
        items.extend(holds.into_iter().map(|hold| self.hold_item(hold)));
        page(Need::Webhook, &mut std::iter::empty());
        items.sort_by_key(|item| item.kind);
        Attention { items, ..attention }
    }
}
