//! Mappings: RON files that turn the records of any log into observations.

mod aggregate;
mod amount;
mod apply;
mod comparison;
mod compile;
mod disputes;
mod file;
mod filter;
#[cfg(feature = "gate")]
mod items;
mod mode;
mod paths;
mod pattern;
mod reader;
mod recurrence;
mod spreadsheet;
mod template;

use std::sync::{Arc, OnceLock};

pub(crate) use amount::from_minor;
pub(crate) use apply::{MappedObservation, MappingOutput, RecordContext, RecordOutput, Remark, TableRow};
pub(crate) use compile::decimals;
pub(crate) use disputes::DisputeOrders;
pub(crate) use file::{Choices, EmitFile, Pairs, read_ron};
pub(crate) use filter::Filter;
#[cfg(feature = "gate")]
pub(crate) use items::{Item, Suspect};
pub(crate) use mode::{Modes, ProviderMode};
pub(crate) use paths::Node;
pub(crate) use pattern::Patterns;
pub(crate) use reader::{Reader, Reading};
#[allow(unused_imports, reason = "only the gate and the checker of bundles look at single records")]
pub(crate) use recurrence::{Recurrences, at_its_own_time, recurrence};
pub(crate) use template::Template;

use self::comparison::Comparison;
use self::paths::Paths;
use crate::model::{Currency, Field, TimeUnit, Vocabulary};

/// The mapping that changes nothing. Only CSV goes through it, since native JSON is read directly.
pub(crate) const NATIVE: &str = "native";

const BUILT_IN: [(&str, &str); 4] = [
    (NATIVE, include_str!("../../mappings/native.ron")),
    ("stripe", include_str!("../../mappings/stripe.ron")),
    ("adyen", include_str!("../../mappings/adyen.ron")),
    ("approval-workflow", include_str!("../../mappings/approval-workflow.ron")),
];

pub(crate) struct Mapping {
    pub(crate) name: String,
    pub(crate) text: String,
    /// The file that it was read from, unless it is built in.
    pub(crate) file: Option<String>,
    vocabulary: Vocabulary,
    /// Its times are whole seconds, and its order says nothing of when the application knew.
    pub(crate) from_provider: bool,
    paths: Paths,
    record: Node,
    each: Option<Each>,
    kind: Template,
    id: Template,
    at: Template,
    received_at: Template,
    /// `true` or `false`, for a whole record.
    live: Template,
    time_unit: Option<TimeUnit>,
    decimals: Vec<(Currency, u32)>,
    entries: Vec<MappingEntry>,
}

/// Why the text of a mapping was refused.
#[derive(Debug)]
pub(crate) struct Invalid {
    pub(crate) line: Option<usize>,
    pub(crate) cause: String,
}

/// An array to walk.
struct Each {
    array: Node,
    element: Node,
    /// Where paths start: the element, or something inside it.
    item: Node,
}

struct MappingEntry {
    name: String,
    /// `None` matches any kind.
    kinds: Option<Patterns>,
    filter: Filter,
    action: Action,
    /// Whether later entries are tried too.
    and_continue: bool,
    /// Whether the same id at another time is news.
    recurs: bool,
}

enum Action {
    Emit(Vec<Emit>),
    Ignore(String),
    Refuse(String),
}

struct Emit {
    each: Option<Each>,
    filter: Filter,
    kind: Template,
    id: Option<Template>,
    comparisons: Vec<Comparison>,
    at: Option<Template>,
    /// The observation's `at`, where that is not the time by which its record is ordered.
    backdate: Option<Template>,
    /// Whether the amount is written as a negative one.
    negative: bool,
    payload: Vec<Source>,
    /// The fields that only own rules declare.
    declared: Vec<(String, Template)>,
    /// Whether the amount is in minor units.
    minor: bool,
}

/// Where a field's value comes from.
struct Source {
    field: Field,
    value: Template,
    /// The first pattern that fits gives the value to use instead.
    translate: Vec<(Patterns, String)>,
}

impl Mapping {
    pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub(crate) fn built_in(name: &str) -> Option<Arc<Self>> {
        static LOADED: [OnceLock<Option<Arc<Mapping>>>; BUILT_IN.len()] = [const { OnceLock::new() }; BUILT_IN.len()];
        let place = BUILT_IN.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))?;
        LOADED[place].get_or_init(|| Self::from_ron(BUILT_IN[place].1).ok().map(Arc::new)).clone()
    }

    pub(crate) fn from_ron(text: &str) -> Result<Self, Invalid> {
        Self::from_ron_under(text, Vocabulary::BUILT_IN)
    }

    /// A mapping that may give the kinds and fields that own rules declare.
    pub(crate) fn from_ron_under(text: &str, vocabulary: &Vocabulary) -> Result<Self, Invalid> {
        compile::compile(read_ron(text)?, text, vocabulary)
    }

    /// A mapping that gives every record to these emits.
    pub(crate) fn of_emits(
        (name, entry): (&str, &str),
        emits: Vec<EmitFile>,
        decimals: &[(Currency, u32)],
        vocabulary: &Vocabulary,
    ) -> Result<Self, String> {
        let mapping = compile::of_emits(name, entry, emits, vocabulary)?;
        Ok(Self { decimals: decimals.to_vec(), ..mapping })
    }

    /// For records that can have only these keys.
    pub(crate) fn check_paths_start_with(&self, keys: &[&str]) -> Result<(), String> {
        self.paths.check_keys(self.record, keys)
    }

    pub(crate) fn recurs(&self, entry: usize) -> bool {
        self.entries[entry].recurs
    }

    pub(crate) fn entry_name(&self, entry: usize) -> &str {
        &self.entries[entry].name
    }

    /// Why an entry gave no observation.
    pub(crate) fn reason(&self, entry: usize) -> &str {
        match &self.entries[entry].action {
            Action::Ignore(reason) | Action::Refuse(reason) => reason,
            Action::Emit(_) => "its entry finds nothing in it to emit",
        }
    }

    /// The path that a column of this name holds.
    pub(crate) fn column(&self, name: &str) -> Option<Node> {
        let in_item = self.each.iter().flat_map(|each| [each.item, each.element]);
        in_item.chain([self.record]).find_map(|start| self.paths.column(start, name))
    }

    /// Whether these columns can say what kind a row is.
    pub(crate) fn finds_kind_in(&self, columns: &[Option<Node>]) -> bool {
        let is_there = |node| columns.iter().flatten().any(|column| self.paths.is_within(node, *column));
        self.kind.nodes().next().is_none() || self.kind.nodes().any(is_there)
    }

    /// Where a record's kind is, as the mapping writes it.
    pub(crate) fn kind_path(&self) -> &str {
        let written = &self.kind.written;
        let path = written.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        path.filter(|path| !path.contains('{')).unwrap_or(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Mapping {
        /// Maps one record, for tests that feed it damaged ones.
        pub(crate) fn apply(&self, record: &str) -> Result<(), crate::Error> {
            let context = RecordContext { zone: None, place: &|| None, needs_order: false };
            self.map_json(record, context, &mut RecordOutput::default())
        }
    }

    #[test]
    fn built_in_mappings_load_under_their_own_names() {
        for (name, text) in BUILT_IN {
            assert_eq!(Mapping::from_ron(text).unwrap().name, name);
        }
    }
}
