//! The policies of a bundle, with their rule files, and how its observations are read and written under them.

use std::path::Path;

use super::PACKAGE_FOLDER;
use crate::model::{Field, Kind, Vocabulary};
use crate::own_rules::OwnRules;
use crate::{Error, Observation, Policy};

/// The folders of the package that hold something else.
const TAKEN_FOLDERS: [&str; 4] = ["ontology", "mappings", "policies", "own-rules"];

pub(super) struct Policies {
    /// The one that was given, or each that the log sets.
    pub(super) all: Vec<Policy>,
    is_from_log: bool,
    /// The text of each that the log sets.
    logged: Vec<String>,
    /// All that any of them declares. A later policy sees the fields of earlier observations.
    declared: Vocabulary,
}

impl Policies {
    pub(super) fn given(policy: Policy) -> Self {
        Self {
            declared: Vocabulary::clone(policy.vocabulary()),
            all: vec![policy],
            is_from_log: false,
            logged: Vec::new(),
        }
    }

    /// A change that cannot be read is left for the engine to refuse.
    pub(super) fn set_by<'o>(observations: impl IntoIterator<Item = &'o Observation>) -> Self {
        let changes = observations.into_iter().filter(|observation| observation.kind() == Kind::PolicyChanged);
        let read =
            |change: &Observation| Some((Policy::from_change(change).ok()?, change.text(Field::Policy)?.to_owned()));
        let (all, logged): (Vec<_>, _) = changes.filter_map(read).unzip();
        let declared = Vocabulary::open_with(all.iter().map(|policy| &**policy.vocabulary()));
        Self { all, is_from_log: true, logged, declared }
    }

    /// The path in the bundle and the text of each policy that the log set.
    pub(super) fn logged(&self) -> impl Iterator<Item = (String, &str)> {
        (1..).zip(&self.logged).map(|(number, text)| (format!("package/policies/{number}.ron"), text.as_str()))
    }

    pub(super) fn own_rules(&self) -> impl Iterator<Item = &OwnRules> {
        self.all.iter().filter_map(|policy| policy.rules.as_deref())
    }

    pub(super) fn has_own_rules(&self) -> bool {
        self.own_rules().next().is_some()
    }

    /// The one under which a replay reads the source records.
    pub(super) fn vocabulary(&self) -> &Vocabulary {
        if self.is_from_log { Vocabulary::OPEN } else { &self.declared }
    }

    /// The observation with all that own rules may read of it.
    pub(super) fn reveal(&self, mut observation: Observation) -> Observation {
        self.declared.reveal(&mut observation);
        observation
    }

    /// A line of `observations.jsonl`.
    pub(super) fn read(&self, line: &str) -> Result<Observation, Error> {
        Observation::from_json_under(line, self.vocabulary()).map(|observation| self.reveal(observation))
    }

    /// The path in the bundle and the text of each rule file.
    pub(super) fn rule_files(&self) -> Vec<(String, &str)> {
        let mut files = Vec::new();
        for (number, policy) in (1..).zip(&self.all) {
            let folder = if self.is_from_log { format!("package/policies/{number}") } else { PACKAGE_FOLDER.into() };
            let numbered = (1..).zip(policy.rule_files());
            files.extend(numbered.map(|(place, file)| (rule_path(&folder, place, &file.name), file.text.as_str())));
        }
        files
    }
}

/// Whether they give the same line. That covers `actor`, and takes a declared number and its text as equal.
pub(super) fn are_written_alike(one: &Observation, other: &Observation) -> bool {
    serde_json::to_string(one).ok() == serde_json::to_string(other).ok()
}

/// A plain name is kept, so that the bundled policy can be replayed. Any other could lead out of the bundle.
pub(super) fn rule_path(folder: &str, place: usize, name: &str) -> String {
    let name = name.strip_prefix("./").unwrap_or(name);
    let is_plain = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
            && !TAKEN_FOLDERS.iter().any(|taken| taken.eq_ignore_ascii_case(part))
    };
    if name.ends_with(".dl") && name.split('/').all(is_plain) {
        format!("{folder}/{name}")
    } else {
        format!("{folder}/own-rules/{place}-{}.dl", plain_stem(name))
    }
}

/// Part of a file name, from a name that may be a path and may hold anything.
pub(super) fn plain_stem(name: &str) -> String {
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    stem.chars().take(40).map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect()
}
