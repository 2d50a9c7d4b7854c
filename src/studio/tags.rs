//! Tags such as `status:paid` or `blocked:disputed`. Lists filter by them and the overview counts them, so the two agree.

use foldhash::HashMap;

use crate::model::Text;

/// Few combinations of tags occur, so a ticket keeps only the number of its combination.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct TagSet(u32);

pub(super) struct TagSets {
    /// Each is sorted. The first is empty.
    sets: Vec<Vec<Text>>,
    numbers: HashMap<Vec<Text>, TagSet>,
}

/// Which sets pass a test, worked out once for a pass over all tickets.
pub(super) struct Passing(Vec<bool>);

pub(super) fn tag(group: &str, name: &str) -> Text {
    [group, ":", name].into_iter().collect()
}

/// The names of the tags in one group.
pub(crate) fn names_in<'t>(group: &'t str, tags: &'t [Text]) -> impl Iterator<Item = &'t str> {
    tags.iter().filter_map(move |tag| tag.strip_prefix(group)?.strip_prefix(':'))
}

impl Default for TagSets {
    fn default() -> Self {
        Self { sets: vec![Vec::new()], numbers: HashMap::from_iter([(Vec::new(), TagSet(0))]) }
    }
}

impl TagSets {
    pub(super) fn get(&self, set: TagSet) -> &[Text] {
        &self.sets[set.0 as usize]
    }

    pub(super) fn number(&mut self, mut tags: Vec<Text>) -> TagSet {
        tags.sort_unstable();
        tags.dedup();
        *self.numbers.entry(tags).or_insert_with_key(|tags| {
            self.sets.push(tags.clone());
            TagSet(self.sets.len() as u32 - 1)
        })
    }

    pub(super) fn with(&mut self, set: TagSet, more: impl IntoIterator<Item = Text>) -> TagSet {
        self.number(self.get(set).iter().cloned().chain(more).collect())
    }

    pub(super) fn having(&self, test: impl Fn(&str) -> bool) -> Passing {
        Passing(self.sets.iter().map(|set| set.iter().any(|tag| test(tag))).collect())
    }
}

impl Passing {
    pub(super) fn has(&self, set: TagSet) -> bool {
        self.0[set.0 as usize]
    }
}
