//! Checks a bundle from its own files alone: the signature, the digests, the source records, then every verdict.

mod by_attempt;
mod folder;
mod gist;
mod observations;
mod open;
mod policies;
mod release;
mod repeated_keys;
mod seals;
mod second_opinion;
mod sources;
mod verdicts;

use std::path::Path;
use std::{fmt, fs, io};

use ed25519_dalek::VerifyingKey;
use serde::de::DeserializeOwned;

use super::manifest::{FORMAT, Manifest, VERSION};
use super::package::Package;
use super::policies::Policies;
use super::{MANIFEST, OBSERVATIONS, PACKAGE, stored_name};
use crate::Observation;
use crate::failure::Failure;
use folder::Folder;
pub(crate) use open::open;
use release::Release;
use repeated_keys::DistinctKeys;

#[derive(Default)]
pub(crate) struct Checked {
    /// What holds, in words.
    pub(crate) passed: Vec<String>,
    /// What the check could not show.
    pub(crate) notes: Vec<String>,
    pub(crate) faults: Vec<Fault>,
    /// In hex, if the signature holds.
    pub(crate) signer: Option<String>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Fault {
    /// Its path in the bundle.
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
}

/// What the checks of the source records and of the verdicts both read.
#[derive(Clone, Copy)]
struct Bundle<'b> {
    folder: &'b Folder<'b>,
    manifest: &'b Manifest,
    package: &'b Package,
    policies: &'b Policies,
    release: Release,
}

/// The one field that a manifest of any format has.
#[derive(serde::Deserialize)]
struct Versioned {
    version: u64,
}

/// A fault in the bundle is a finding. Only a folder that is no bundle, or one of a later format, is a failure.
pub(crate) fn check(path: &Path, key: Option<&VerifyingKey>) -> Result<Checked, Failure> {
    let mut checked = Checked::default();
    match read_manifest(path)? {
        Err(fault) => checked.faults.push(fault),
        Ok((manifest, text)) => {
            let folder = Folder::of(path, &manifest);
            checked.part(|checked| seals::signature(&folder, &manifest, &text, key, checked));
            checked.part(|checked| seals::digests(&folder, &manifest, checked));
            repeated_keys::in_every_file(&folder, &manifest, &mut checked);
            checked.part(|checked| contents(&folder, &manifest, checked).map(|()| None));
        }
    }
    Ok(checked)
}

/// The manifest, with its text.
fn read_manifest(path: &Path) -> Result<Result<(Manifest, Vec<u8>), Fault>, Failure> {
    fs::read_dir(path).map_err(|cause| Failure::in_file(path, cause))?;
    if ![MANIFEST, OBSERVATIONS, &stored_name(OBSERVATIONS, true)].iter().any(|name| path.join(name).exists()) {
        return Err(Failure::in_file(path, format_args!("is not a bundle, since it has no {MANIFEST}")));
    }
    let text = Folder { path, is_compact: false }.read(MANIFEST);
    let stated = text.as_ref().ok().and_then(|text| serde_json::from_slice::<Versioned>(text).ok());
    if let Some(version) = stated.map(|stated| stated.version).filter(|version| *version > VERSION) {
        let cause = format!("is of format version {version}, and this release reads up to {VERSION}; use a later one");
        return Err(Failure::in_file(path, cause));
    }
    Ok(text.and_then(|text| {
        parse::<DistinctKeys>(MANIFEST, &text)?;
        let manifest = parse::<Manifest>(MANIFEST, &text)?;
        if manifest.format != FORMAT || manifest.version == 0 {
            return Err(Fault::new(MANIFEST, format!("does not state the format {FORMAT} and its version")));
        }
        if manifest.version < 3 && (manifest.compact || manifest.bounds.is_some()) {
            return Err(Fault::new(MANIFEST, "`version` must be at least 3 for a compact bundle, or one of a period"));
        }
        Ok((manifest, text))
    }))
}

fn contents(folder: &Folder, manifest: &Manifest, checked: &mut Checked) -> Result<(), Fault> {
    let is_in_order = checked.part(|_| observations::in_order(folder, manifest));
    let package: Package = parse(PACKAGE, &folder.read(PACKAGE)?)?;
    let release = Release::of(folder, &package);
    checked.notes.extend(release.note(&package));
    let policies = policies::read(folder, &package)?;
    let bundle = Bundle { folder, manifest, package: &package, policies: &policies, release };
    checked.faults.extend(policies::faults(bundle));
    if is_in_order {
        checked.part(|checked| sources::agree(bundle, checked));
    }
    checked.part(|checked| verdicts::derive_again(bundle, checked));
    Ok(())
}

impl Checked {
    /// Runs one part of the check, and says whether it found no fault. Only then is its success message shown.
    fn part(&mut self, run: impl FnOnce(&mut Self) -> Result<Option<String>, Fault>) -> bool {
        let before = self.faults.len();
        match run(self) {
            Ok(passed) if self.faults.len() == before => {
                self.passed.extend(passed);
                return true;
            }
            Err(fault) if !self.faults.contains(&fault) => self.faults.push(fault),
            _ => {}
        }
        false
    }
}

fn parse<T: DeserializeOwned>(file: &str, json: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(|cause| Fault::new(file, format!("cannot be read: {cause}")))
}

fn observation_on(line: usize, text: &[u8], policies: &Policies) -> Result<Observation, Fault> {
    let refused = |cause: String| Fault::new(OBSERVATIONS, cause).at(line);
    let text = str::from_utf8(text).map_err(|_| refused("is not UTF-8 text".to_owned()))?;
    policies.read(text).map_err(|error| refused(error.to_string()))
}

impl Fault {
    fn new(file: &str, message: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, message: message.into() }
    }

    fn unreadable(file: &str, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => Self::new(file, "is missing"),
            _ => Self::new(file, format!("cannot be read: {cause}")),
        }
    }

    fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}: {}", self.file, self.message),
            None => write!(out, "{}: {}", self.file, self.message),
        }
    }
}
