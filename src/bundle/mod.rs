//! Audit bundles: a log, its policy and all that follows from them, in a folder that a third party can check.
//!
//! A bundle that was once written must check in every later release. So a field or a last column may be added,
//! but any other change to these files needs a new [`manifest::VERSION`], and the old ones must still be read.

mod check;
pub(crate) mod check_report;
mod contents;
mod excerpt;
mod export;
mod graphs;
mod hidden_folder;
pub(crate) mod keys;
mod manifest;
mod off_thread;
mod original;
mod own_facts;
mod package;
mod period_excerpt;
mod policies;
mod redact;
mod staging;

use std::path::Path;

pub(crate) use check::{Checked, check, open};
pub(crate) use export::Export;
pub(crate) use hidden_folder::clean_up_on_signal;
pub(crate) use redact::Redaction;
pub(crate) use staging::check_vacant;

const MANIFEST: &str = "manifest.json";
const SIGNATURE: &str = "manifest.sig";
const PACKAGE_FOLDER: &str = "package";
const PACKAGE: &str = "package/package.json";
const POLICY: &str = "package/policy.ron";
const OBSERVATIONS: &str = "observations.jsonl";
const SOURCES: &str = "sources.jsonl";
const FACTS: &str = "facts.jsonl";
const VERDICTS: &str = "verdicts.jsonl";
const GRAPH_JSON: &str = "graph.json";
const GRAPH_DOT: &str = "graph.dot";
const GRAPH_PROV: &str = "graph.prov.json";
const REPORT: &str = "report.html";
const REGISTER: &str = "payouts.csv";

/// A compact bundle has these files compressed, with `.gz` after their names.
const COMPRESSED: [&str; 2] = [OBSERVATIONS, SOURCES];

/// The name under which a file is stored.
fn stored_name(name: &str, is_compact: bool) -> String {
    if is_compact && COMPRESSED.contains(&name) { format!("{name}.gz") } else { name.to_owned() }
}

/// Whether a folder is laid out as a bundle. It may still fail its check.
pub(crate) fn is_bundle(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    has(MANIFEST) && has(PACKAGE_FOLDER) && (has(OBSERVATIONS) || has(&stored_name(OBSERVATIONS, true)))
}
