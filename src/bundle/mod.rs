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
mod original;
mod own_facts;
mod package;
mod policies;
mod redact;
mod results;
mod staging;

use std::path::Path;

pub(crate) use check::{Checked, check};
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

/// Whether a folder is laid out as a bundle. It may still fail its check.
pub(crate) fn is_bundle(folder: &Path) -> bool {
    [MANIFEST, OBSERVATIONS, PACKAGE_FOLDER].iter().all(|name| folder.join(name).exists())
}
