//! Checks a bundle from its own files alone: the signature, the digests, then every verdict.

mod observations;
mod seals;
mod verdicts;

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ed25519_dalek::VerifyingKey;
use serde::de::DeserializeOwned;

use super::manifest::{FORMAT, Manifest, VERSION};
use super::{MANIFEST, OBSERVATIONS};
use crate::failure::Failure;

/// No file that is read whole is longer.
const MOST_BYTES: u64 = 64 << 20;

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

pub(crate) struct Fault {
    /// Its path in the bundle.
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) message: String,
}

/// A bundle's folder, of which only plain files are read.
struct Folder<'f>(&'f Path);

/// A fault in the bundle is a finding. Only a folder that is no bundle, or one of a later format, is a failure.
pub(crate) fn check(path: &Path, key: Option<&VerifyingKey>) -> Result<Checked, Failure> {
    fs::read_dir(path).map_err(|cause| Failure::in_file(path, cause))?;
    if !path.join(MANIFEST).exists() && !path.join(OBSERVATIONS).exists() {
        return Err(Failure::in_file(path, format_args!("is not a bundle, since it has no {MANIFEST}")));
    }
    let (folder, mut checked) = (Folder(path), Checked::default());
    let text = folder.read(MANIFEST);
    let stated = text.as_ref().ok().and_then(|text| serde_json::from_slice::<serde_json::Value>(text).ok());
    if let Some(version) = stated.and_then(|stated| stated["version"].as_u64()).filter(|version| *version > VERSION) {
        let cause = format!("is of format version {version}, and this release reads up to {VERSION}; use a later one");
        return Err(Failure::in_file(path, cause));
    }
    let read = text.and_then(|text| Ok((parse::<Manifest>(MANIFEST, &text)?, text)));
    match read {
        Err(fault) => checked.faults.push(fault),
        Ok((manifest, _)) if manifest.format != FORMAT || manifest.version != VERSION => {
            checked.faults.push(Fault::new(MANIFEST, format!("does not state the format {FORMAT}, version {VERSION}")));
        }
        Ok((manifest, text)) => {
            checked.part(|checked| seals::signature(&folder, &manifest, &text, key, checked));
            checked.part(|checked| seals::digests(&folder, &manifest, checked));
            checked.part(|_| observations::in_order(&folder, &manifest));
            checked.part(|checked| verdicts::derive_again(&folder, &manifest, checked));
        }
    }
    Ok(checked)
}

impl Checked {
    /// Runs one part of the check. Its success message is shown only if it found no fault.
    fn part(&mut self, run: impl FnOnce(&mut Self) -> Result<Option<String>, Fault>) {
        let before = self.faults.len();
        match run(self) {
            Ok(passed) => self.passed.extend(passed.filter(|_| self.faults.len() == before)),
            Err(fault) if self.faults.iter().any(|known| known.to_string() == fault.to_string()) => {}
            Err(fault) => self.faults.push(fault),
        }
    }
}

fn parse<T: DeserializeOwned>(file: &str, json: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(|cause| Fault::new(file, format!("cannot be read: {cause}")))
}

impl Folder<'_> {
    /// A link could lead out of the bundle, and a pipe could block for ever.
    fn plain_file(&self, name: &str) -> Result<std::path::PathBuf, Fault> {
        let mut path = self.0.to_owned();
        for part in name.split('/') {
            if matches!(part, "" | "." | "..") || part.contains(['\\', ':']) {
                return Err(Fault::new(name, "is not a path inside the bundle"));
            }
            path.push(part);
            if path.symlink_metadata().map_err(|cause| Fault::unreadable(name, &cause))?.is_symlink() {
                return Err(Fault::new(name, "is behind a link"));
            }
        }
        if path.is_file() { Ok(path) } else { Err(Fault::new(name, "is not a plain file")) }
    }

    fn open(&self, name: &str) -> Result<File, Fault> {
        File::open(self.plain_file(name)?).map_err(|cause| Fault::unreadable(name, &cause))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.open(name)?.take(MOST_BYTES).read_to_end(&mut bytes).map_err(|cause| Fault::unreadable(name, &cause))?;
        Ok(bytes)
    }

    /// Each line with its number.
    fn lines(
        &self,
        name: &'static str,
    ) -> Result<impl Iterator<Item = Result<(usize, Vec<u8>), Fault>> + use<>, Fault> {
        let lines = (1..).zip(BufReader::new(self.open(name)?).split(b'\n'));
        Ok(lines.map(move |(number, line)| Ok((number, line.map_err(|cause| Fault::unreadable(name, &cause))?))))
    }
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
