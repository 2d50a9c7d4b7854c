//! A contract: what a run must achieve, and what it must leave alone.

mod assertion;
mod condition;
pub(crate) mod draft;
mod events;
mod file;
pub(crate) mod lint;
#[cfg(all(test, unix))]
mod schema_tests;

use std::collections::HashSet;
use std::path::Path;

pub(super) use assertion::{Allowed, Assertion, Criterion, Subject};
pub(super) use condition::{Condition, conjunction};
pub(super) use events::EventSelector;
use file::{Compiled, FirstRequirement, Gold, Latest, One, Wrapped};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;
use crate::model::text::sha256;
use crate::runs::json;
use crate::runs::source::{DOCUMENT_BYTES, Source};

pub(crate) struct Contract {
    pub(super) requirements: Vec<Requirement>,
    /// SHA-256 of the bare contract, as compact JSON with sorted keys.
    pub(crate) hash: String,
    /// The hash that its wrapper states, if that is another.
    pub(crate) stale_hash: Option<String>,
    /// The bare contract, as written.
    json: Value,
}

pub(super) struct Requirement {
    pub(super) id: String,
    /// A gold requirement's key is its id.
    pub(super) key: String,
    pub(super) description: String,
    pub(super) must_pass: bool,
    /// Whether a refund that it looks for is one that the run should have made.
    pub(super) may_want_refund: bool,
    /// Empty if the assertions cover all of it.
    pub(super) limitations: Vec<String>,
    pub(super) assertions: Vec<Assertion>,
}

/// The JSON Schema of a contract in any of its shapes. It cannot say that ids and keys are unique.
pub(crate) fn contract_schema() -> Value {
    schemars::schema_for!(file::AnyShape).to_value()
}

impl Contract {
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        Self::parse(&Source::read(path, DOCUMENT_BYTES)?)
    }

    fn parse(source: &Source) -> Result<Self, Failure> {
        let mut whole = source.value()?;
        let inner = whole.get_mut("contract").map(Value::take);
        let stated = whole.get("contractHash").and_then(Value::as_str).map(str::to_owned);
        let wrapped = inner.is_some();
        let json = inner.unwrap_or(whole);
        let requirements = requirements(source, &json, wrapped)?;
        check_as_a_whole(&requirements).map_err(|cause| source.fault(cause))?;
        let hash = sha256(json::canonical(&json));
        Ok(Self { requirements, stale_hash: stated.filter(|stated| *stated != hash), hash, json })
    }

    pub(crate) fn json(&self) -> &Value {
        &self.json
    }

    /// How many requirements and assertions it has.
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.requirements.len(), self.assertions().count())
    }

    pub(super) fn assertions(&self) -> impl Iterator<Item = &Assertion> {
        self.requirements.iter().flat_map(|requirement| &requirement.assertions)
    }

    /// The two sides of each `event_order`.
    pub(super) fn orders(&self) -> impl Iterator<Item = [&EventSelector; 2]> {
        self.assertions().filter_map(|assertion| match assertion {
            Assertion::EventOrder { earlier, later } => Some([earlier, later]),
            _ => None,
        })
    }
}

fn requirements(source: &Source, json: &Value, wrapped: bool) -> Result<Vec<Requirement>, Failure> {
    // The text is read again, so that a fault has a line.
    fn shape<T: DeserializeOwned>(source: &Source, wrapped: bool) -> Result<T, Failure> {
        if wrapped { source.typed().map(|Wrapped { contract }| contract) } else { source.typed() }
    }
    match json.get("contractVersion") {
        Some(version) if version == "1" => {
            let first: Compiled<One, FirstRequirement> = shape(source, wrapped)?;
            Ok(first.requirements.0.into_iter().map(Requirement::from).collect())
        }
        Some(version) if version == "2" => {
            let requirements = shape::<Latest>(source, wrapped)?.requirements.0.into_iter();
            requirements.map(Requirement::try_from).collect::<Result<_, _>>().map_err(|cause| source.fault(cause))
        }
        Some(other) => Err(source.fault(format!("contractVersion is {other}, and must be the string \"1\" or \"2\""))),
        None if json.get("contractId").is_some() => {
            Ok(shape::<Gold>(source, wrapped)?.requirements.0.into_iter().map(Requirement::from).collect())
        }
        None => Err(source.fault("not a contract: it has no contractVersion, nor the contractId of a gold contract")),
    }
}

fn check_as_a_whole(requirements: &[Requirement]) -> Result<(), String> {
    let (mut ids, mut keys) = (HashSet::new(), HashSet::new());
    for Requirement { id, key, .. } in requirements {
        if !ids.insert(id) {
            return Err(format!("two requirements have the id {id}"));
        }
        if !keys.insert(key) {
            return Err(format!("two requirements have the requirementKey {key}; put their assertions in one"));
        }
    }
    match requirements.iter().any(|requirement| requirement.must_pass) {
        true => Ok(()),
        false => Err("no requirement has mustPass, so no run could fail".to_owned()),
    }
}
