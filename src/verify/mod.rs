//! Fixtures: logs beside the results that they are expected to give.

mod compare;
mod coverage;
mod coverage_report;
mod expected;
mod report;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use compare::Difference;
pub(crate) use coverage::Coverage;
pub(crate) use expected::Results;
use serde_json::Value;

use crate::failure::Failure;
use crate::input::{Input, ReadOptions, Replay};
use crate::{Error, Policy};

const LOG_ENDING: &str = ".jsonl";
const EXPECTED_ENDING: &str = ".expected.json";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fixture {
    pub(crate) log: PathBuf,
    pub(crate) expected: PathBuf,
}

pub(crate) enum Finding {
    Passed,
    /// The expected file was written.
    Blessed,
    Differs(Vec<Difference>),
    /// One of the two files is missing.
    Unpaired(String),
    Unreadable(Failure),
}

/// What a quick counterexample search of one policy gave.
pub(crate) struct QuickSearch {
    /// The lines that tell the counterexample, if one was found.
    pub(crate) counterexample: Option<Vec<String>>,
    /// How far it looked, such as "900 states and 40 walks".
    pub(crate) extent: String,
    /// These two are the fields of the JSON record.
    pub(crate) finding: Option<Value>,
    pub(crate) covered: Value,
}

pub(crate) type SearchPolicy = fn(&Policy) -> Result<QuickSearch, Error>;

/// What to do with the fixtures. Searching and bundles are other jobs, so the caller supplies them.
pub(crate) struct Plan<'p> {
    pub(crate) policy: Option<&'p Path>,
    pub(crate) options: ReadOptions,
    pub(crate) bless: bool,
    pub(crate) coverage: bool,
    /// Runs once for each distinct policy.
    pub(crate) search: Option<SearchPolicy>,
    /// A bundle holds `.jsonl` files too, which must not be taken for fixtures.
    pub(crate) is_bundle: fn(&Path) -> bool,
}

pub(crate) struct Verification {
    pub(crate) findings: Vec<(Fixture, Finding)>,
    /// A quick search of each distinct policy, with where the policy is.
    pub(crate) searches: Vec<(String, QuickSearch)>,
    pub(crate) coverage: Option<Coverage>,
    /// Where each policy that was used came from.
    pub(crate) policies: BTreeSet<String>,
}

impl Verification {
    pub(crate) fn of(paths: &[PathBuf], plan: &Plan) -> Result<Self, Failure> {
        let mut all = Self {
            findings: Vec::new(),
            searches: Vec::new(),
            coverage: plan.coverage.then(Coverage::new),
            policies: BTreeSet::new(),
        };
        let mut searched = Vec::new();
        for fixture in discover(paths, plan)? {
            let (finding, replay) = fixture.check(plan).unwrap_or_else(|failure| (Finding::Unreadable(failure), None));
            if let Some(replay) = replay {
                all.policies.insert(replay.origin.to_string());
                if let Some(search) = plan.search
                    && !searched.iter().any(|policy| replay.policy.is_same_as(policy))
                {
                    let search = search(&replay.policy).map_err(|error| Failure::at(&replay.origin, error))?;
                    all.searches.push((replay.origin.to_string(), search));
                    searched.push(replay.policy.clone());
                }
                // A fixture that fails already proves nothing of any rule.
                if let (Some(coverage), false) = (&mut all.coverage, matches!(finding, Finding::Differs(_))) {
                    coverage.add(&fixture.log.to_string_lossy(), &replay)?;
                }
            }
            all.findings.push((fixture, finding));
        }
        Ok(all)
    }

    pub(crate) fn failed(&self) -> usize {
        self.findings.iter().filter(|(_, finding)| !matches!(finding, Finding::Passed | Finding::Blessed)).count()
    }

    pub(crate) fn counterexamples(&self) -> usize {
        self.searches.iter().filter(|(_, search)| search.counterexample.is_some()).count()
    }

    pub(crate) fn passed(&self) -> bool {
        !self.findings.is_empty() && self.failed() == 0 && self.counterexamples() == 0
    }

    pub(crate) fn met_bad_input(&self) -> bool {
        self.findings.iter().any(|(_, finding)| matches!(finding, Finding::Unreadable(_)))
    }
}

/// Every fixture at or below these paths, sorted. An expected file with no log counts too.
fn discover(paths: &[PathBuf], plan: &Plan) -> Result<Vec<Fixture>, Failure> {
    let (mut fixtures, mut visited) = (Vec::new(), Vec::new());
    for path in paths {
        if path.metadata().map_err(|cause| Failure::in_file(path, cause))?.is_dir() {
            walk(path, plan, &mut visited, &mut fixtures)?;
        } else {
            let named = || Fixture { log: path.clone(), expected: path.with_extension(&EXPECTED_ENDING[1..]) };
            fixtures.push(Fixture::of(path).unwrap_or_else(named));
        }
    }
    fixtures.sort();
    fixtures.dedup();
    Ok(fixtures)
}

fn walk(folder: &Path, plan: &Plan, visited: &mut Vec<PathBuf>, fixtures: &mut Vec<Fixture>) -> Result<(), Failure> {
    let fault = |cause| Failure::in_file(folder, cause);
    let real = folder.canonicalize().map_err(fault)?;
    if visited.contains(&real) {
        return Ok(());
    }
    visited.push(real);
    if (plan.is_bundle)(folder) {
        return Err(Failure::in_file(folder, "is an audit bundle, not fixtures; check it with --bundle"));
    }
    for entry in fs::read_dir(folder).map_err(fault)? {
        let path = entry.map_err(fault)?.path();
        match path.is_dir() {
            true => walk(&path, plan, visited, fixtures)?,
            false => fixtures.extend(Fixture::of(&path)),
        }
    }
    Ok(())
}

impl Fixture {
    /// The fixture that a log or an expected file belongs to.
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let stem = name.strip_suffix(LOG_ENDING).or(name.strip_suffix(EXPECTED_ENDING))?;
        let [log, expected] =
            [LOG_ENDING, EXPECTED_ENDING].map(|ending| path.with_file_name(format!("{stem}{ending}")));
        Some(Self { log, expected })
    }

    /// The finding, and the replay if its results were compared or blessed.
    fn check(&self, plan: &Plan) -> Result<(Finding, Option<Replay>), Failure> {
        if !self.log.exists() {
            return Ok((Finding::Unpaired(format!("{} has no log beside it", self.expected.display())), None));
        }
        let replay = Replay::new(Input::new(std::slice::from_ref(&self.log), plan.options.clone()), plan.policy)?;
        let finding = self.compare(Results::of(&replay)?, plan)?;
        let is_paired = !matches!(finding, Finding::Unpaired(_));
        Ok((finding, is_paired.then_some(replay)))
    }

    fn compare(&self, actual: Results, plan: &Plan) -> Result<Finding, Failure> {
        let expected = self
            .expected
            .exists()
            .then(|| Results::read(&self.expected).map(|it| it.accepting_unlisted_alerts(&actual)));
        match expected {
            Some(Ok(expected)) if expected == actual => Ok(Finding::Passed),
            _ if plan.bless => actual.write(&self.expected).map(|()| Finding::Blessed),
            Some(expected) => Ok(Finding::Differs(compare::differences(&expected?, &actual))),
            None => Ok(Finding::Unpaired(format!(
                "{} is missing; check what `replay` gives, then write it with --bless",
                self.expected.display()
            ))),
        }
    }
}
