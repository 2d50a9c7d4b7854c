//! Finds the files of a run.

use std::fs;
use std::path::{Path, PathBuf};

use super::source::{DOCUMENT_BYTES, Source};
use super::task::{Task, Tools};
use super::{Moment, Run, Snapshot, trajectory};
use crate::failure::Failure;

const TRAJECTORIES: [&str; 2] = ["trajectory.jsonl", "trajectory.json"];
const SNAPSHOTS: [&str; 2] = ["initial-state.json", "final-state.json"];

/// Also true of a link that leads nowhere, so that reading it fails, where skipping it would not.
fn present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A folder with any file of a run is one, so that a run which lost its trajectory is reported.
fn is_run(folder: &Path) -> bool {
    TRAJECTORIES.iter().chain(&SNAPSHOTS).chain(&["task.json"]).any(|name| present(&folder.join(name)))
}

/// The path itself or, for a folder that is not a run, the runs in it: its folders, else its `.jsonl` files.
pub(crate) fn discover(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() || TRAJECTORIES.iter().any(|name| present(&path.join(name))) {
        return vec![path.to_owned()];
    }
    let listed = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = listed.unwrap_or_default();
    entries.sort();
    let (folders, mut files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| is_run(entry));
    files.retain(|file| !is_run(path) && file.extension().is_some_and(|ending| ending == "jsonl"));
    [folders, files].into_iter().find(|found| !found.is_empty()).unwrap_or_else(|| vec![path.to_owned()])
}

/// Reads a run's folder, or a trajectory file, which may hold many runs.
pub(crate) fn load(path: &Path) -> Result<Vec<Run>, Failure> {
    let (file, folder) = match path.is_dir() {
        true => (trajectory_in(path)?, Some(path)),
        false => (path.to_owned(), path.parent().filter(|_| TRAJECTORIES.iter().any(|name| path.ends_with(name)))),
    };
    let traces = trajectory::read(&file)?;
    let mut snapshots = [None, None];
    if let Some(folder) = folder {
        for ((name, moment), snapshot) in SNAPSHOTS.iter().zip(Moment::BOTH).zip(&mut snapshots) {
            *snapshot = optional(folder, name, |path| Snapshot::read(path, moment))?;
        }
        if traces.iter().any(|(_, trace)| !trace.is_chat) {
            check_the_rest(folder)?;
        }
    }
    let several = traces.len() > 1;
    if several && snapshots.iter().any(Option::is_some) {
        return Err(Failure::in_file(&file, "it holds several runs, but the snapshots beside it can be of only one"));
    }
    let name = own_name(folder.unwrap_or(path));
    let run = |(number, (given, trace)): (usize, trajectory::Named)| {
        let which = if several { format!("#{number}") } else { String::new() };
        let (case_id, path) = (format!("{name}{which}"), format!("{}{which}", path.display()));
        let name = given.unwrap_or_else(|| case_id.clone());
        Run { case_id, path, name, file: file.clone(), trace, snapshots: std::mem::take(&mut snapshots) }
    };
    Ok((1..).zip(traces).map(run).collect())
}

fn trajectory_in(folder: &Path) -> Result<PathBuf, Failure> {
    let mut files = TRAJECTORIES.iter().map(|name| folder.join(name)).filter(|file| present(file));
    match (files.next(), files.next()) {
        (Some(file), None) => Ok(file),
        (None, _) => Err(Failure::in_file(folder, "a run needs a trajectory.jsonl or a trajectory.json")),
        _ => Err(Failure::in_file(folder, "it has both trajectory.jsonl and trajectory.json; keep one")),
    }
}

fn optional<T>(folder: &Path, name: &str, read: impl Fn(&Path) -> Result<T, Failure>) -> Result<Option<T>, Failure> {
    Some(folder.join(name)).filter(|path| present(path)).map(|path| read(&path)).transpose()
}

/// No verdict reads these, but a damaged one says that the recording is not whole.
fn check_the_rest(folder: &Path) -> Result<(), Failure> {
    optional(folder, "task.json", Task::read)?;
    optional(folder, "tool-registry.json", Tools::read)?;
    match optional(folder, "final-response.txt", |path| Source::read(path, DOCUMENT_BYTES))? {
        Some(response) if response.text.trim().is_empty() => Err(response.fault("is blank")),
        _ => Ok(()),
    }
}

pub(crate) fn own_name(path: &Path) -> String {
    let name = path.file_name().map(ToOwned::to_owned);
    let name = name.or_else(|| Some(Path::new(".").join(path).canonicalize().ok()?.file_name()?.to_owned()));
    name.map_or_else(|| path.display().to_string(), |name| name.to_string_lossy().into_owned())
}
