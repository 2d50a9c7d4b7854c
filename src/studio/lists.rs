//! Many short lists of numbers in one table, at eight bytes an item.

use crate::model::List;
use crate::ontology::sorts::NONE;

/// A list for each key. Keys are small numbers, such as the engine's for tickets.
#[derive(Default)]
pub(super) struct Lists {
    /// The link of each list's newest item.
    heads: Vec<u32>,
    /// An item, and the link of the one before it.
    links: List<(u32, u32)>,
}

impl Lists {
    /// An item that is the list's newest already is not added again.
    pub(super) fn add(&mut self, key: u32, item: u32) {
        if self.of(key).next() == Some(item) {
            return;
        }
        if self.heads.len() <= key as usize {
            self.heads.resize(key as usize + 1, NONE);
        }
        let head = &mut self.heads[key as usize];
        *head = self.links.push((item, *head));
    }

    /// Newest first.
    pub(super) fn of(&self, key: u32) -> impl Iterator<Item = u32> {
        let newest = self.heads.get(key as usize).and_then(|link| self.links.get(*link));
        std::iter::successors(newest, |(_, earlier)| self.links.get(*earlier)).map(|(item, _)| *item)
    }
}
