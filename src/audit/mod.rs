//! Audits a recorded agent run against a typed contract.
//!
//! The run and the contract become base facts, the `audit` program of the ontology grades them, and the
//! reasons and evidence are read off its rule firings.

mod assessment;
mod base;
mod changes;
mod citation;
pub(crate) mod contract;
mod figures;
mod filing;
mod page;
mod proof;
mod refunds;
pub(crate) mod report;
mod rules;
mod wording;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use assessment::Assessment;
use base::Base;
use contract::Contract;
pub(crate) use contract::contract_schema;
use proof::Proofs;
use rayon::prelude::*;
use report::Report;
pub(crate) use rules::sorts::Grade;

use crate::failure::Failure;
use crate::model::text::quoted;
use crate::runs::{self, Run};
use crate::tools::ToolMap;

pub(crate) struct Auditor {
    contract: Contract,
    tools: Option<ToolMap>,
    with_findings: bool,
    /// The tools that were called although the map refuses them or does not list them.
    unlisted: Mutex<BTreeSet<String>>,
}

/// A run that could not be read, and so has no verdict.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Unreadable {
    case_id: String,
    path: String,
    error: String,
}

pub(crate) type Audited = Result<Assessment, Unreadable>;

impl Auditor {
    pub(crate) fn new(contract: Contract, tools: Option<ToolMap>, with_findings: bool) -> Self {
        Self { contract, tools, with_findings, unlisted: Mutex::default() }
    }

    /// On the runs that were audited so far.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let unlisted = self.unlisted.lock().unwrap_or_else(PoisonError::into_inner);
        let warning = |tool: &String| {
            format!("the tool map refuses or does not list a call of {}, so it was not taken as a refund", quoted(tool))
        };
        unlisted.iter().map(warning).collect()
    }

    /// Audits the runs at these paths in parallel, and gives the results in their order.
    pub(crate) fn audit(&self, paths: &[PathBuf]) -> Report {
        Report(self.each(paths, Assessment::of))
    }

    /// As [`Auditor::audit`], with a page that shows each proof.
    pub(crate) fn audit_with_page(&self, paths: &[PathBuf]) -> (Report, String) {
        let runs = self.each(paths, |proofs| page::RunSection::of(proofs, self.tools.as_ref()));
        page::render(runs, &self.contract.hash, self.with_findings)
    }

    fn each<T: Send>(&self, paths: &[PathBuf], read: impl Fn(&Proofs) -> T + Sync) -> Vec<Result<T, Unreadable>> {
        let audit = |path: &PathBuf| match runs::load(path) {
            Ok(mut runs) => {
                runs.iter_mut().for_each(|run| refunds::name_scopes(run, self.tools.as_ref()));
                runs.par_iter().map(|run| Ok(read(&self.prove(run)))).collect()
            }
            Err(failure) => vec![Err(Unreadable::new(path, &failure))],
        };
        let paths: Vec<_> = paths.iter().flat_map(|path| runs::discover(path)).collect();
        paths.par_iter().flat_map_iter(audit).collect()
    }

    fn prove<'r>(&'r self, run: &'r Run) -> Proofs<'r> {
        let mut base = Base::new(run, &self.contract);
        let subjects = filing::file_contract(&mut base);
        if self.with_findings {
            refunds::file(&mut base, &subjects, self.tools.as_ref());
            if let Some(map) = &self.tools {
                let unlisted = refunds::unlisted_tools(run, map);
                self.unlisted.lock().unwrap_or_else(PoisonError::into_inner).extend(unlisted);
            }
        }
        Proofs::derive(base)
    }
}

impl Unreadable {
    fn new(path: &Path, failure: &Failure) -> Self {
        Self { case_id: runs::own_name(path), path: path.display().to_string(), error: failure.to_string() }
    }
}
