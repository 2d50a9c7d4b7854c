//! Fixtures: logs beside the results that they are expected to give.

mod compare;
mod expected;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use compare::Difference;
pub(crate) use expected::Results;

use crate::failure::Failure;
use crate::input::{Input, ReadOptions};
use crate::replay::Replay;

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

/// Every fixture at or below these paths, sorted. An expected file with no log counts too.
pub(crate) fn discover(paths: &[PathBuf]) -> Result<Vec<Fixture>, Failure> {
    let (mut fixtures, mut visited) = (Vec::new(), Vec::new());
    for path in paths {
        if path.metadata().map_err(|cause| Failure::in_file(path, cause))?.is_dir() {
            walk(path, &mut visited, &mut fixtures)?;
        } else {
            let named = || Fixture { log: path.clone(), expected: path.with_extension(&EXPECTED_ENDING[1..]) };
            fixtures.push(Fixture::of(path).unwrap_or_else(named));
        }
    }
    fixtures.sort();
    fixtures.dedup();
    Ok(fixtures)
}

fn walk(folder: &Path, visited: &mut Vec<PathBuf>, fixtures: &mut Vec<Fixture>) -> Result<(), Failure> {
    let fault = |cause| Failure::in_file(folder, cause);
    let real = folder.canonicalize().map_err(fault)?;
    if visited.contains(&real) {
        return Ok(());
    }
    visited.push(real);
    for entry in fs::read_dir(folder).map_err(fault)? {
        let path = entry.map_err(fault)?.path();
        match path.is_dir() {
            true => walk(&path, visited, fixtures)?,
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

    pub(crate) fn replay(&self, policy: Option<&Path>, options: &ReadOptions) -> Result<Replay, Failure> {
        Replay::new(Input::new(std::slice::from_ref(&self.log), options.clone()), policy)
    }

    pub(crate) fn check(&self, policy: Option<&Path>, options: &ReadOptions, bless: bool) -> Finding {
        if !self.log.exists() {
            return Finding::Unpaired(format!("{} has no log beside it", self.expected.display()));
        }
        self.compare(policy, options, bless).unwrap_or_else(Finding::Unreadable)
    }

    fn compare(&self, policy: Option<&Path>, options: &ReadOptions, bless: bool) -> Result<Finding, Failure> {
        let actual = Results::of(&self.replay(policy, options)?)?;
        let expected = self.expected.exists().then(|| Results::read(&self.expected));
        match expected {
            Some(Ok(expected)) if expected == actual => Ok(Finding::Passed),
            _ if bless => actual.write(&self.expected).map(|()| Finding::Blessed),
            Some(expected) => Ok(Finding::Differs(compare::differences(&expected?, &actual))),
            None => Ok(Finding::Unpaired(format!(
                "{} is missing; check what `replay` gives, then write it with --bless",
                self.expected.display()
            ))),
        }
    }
}
