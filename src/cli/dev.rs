//! `countersign dev`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::Exit;
use super::logs::ReadFlags;
use crate::failure::Failure;
use crate::input::{Input, POLICY_FILE, ReadOptions, Replay, load_policy};
use crate::render::terminal::{self, BAD, CAUTION, FAINT, GOOD, HEADING, Safe};
use crate::search::{self, Bounds, Setup};
use crate::verify::{Plan, Verification};
use crate::{Policy, bundle};
use watch::Snapshot;

mod watch;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder with the policy, its rules and its fixtures [default: this one if it has a policy.ron, else fixtures]
    dir: Option<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
}

/// Each payout request's verdict and reasons in words, by the request's id.
type Verdicts = BTreeMap<String, String>;

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let is_beside = Path::new(POLICY_FILE).exists() || !Path::new("fixtures").is_dir();
    let folder = args.dir.clone().unwrap_or_else(|| if is_beside { "." } else { "fixtures" }.into());
    folder.read_dir().map_err(|cause| Failure::in_file(&folder, cause))?;
    let options = ReadOptions { progress: false, ..args.read.options()? };
    say(|out| writeln!(out, "Watching {}. Ctrl-C stops.", Safe(folder.display())))?;
    let (mut files, mut last_verdicts) = (Snapshot::of(&folder), BTreeMap::new());
    loop {
        let policies = check(&files, &options, &mut last_verdicts)?;
        let interrupt = Arc::new(AtomicBool::new(false));
        let saved = thread::scope(|scope| {
            // If the output is closed, the next check ends the command.
            scope.spawn(|| policies.iter().try_for_each(|(path, policy)| quick_search(path, policy, &interrupt)));
            let saved = files.after_next_save(&folder);
            interrupt.store(true, Ordering::Relaxed);
            saved
        });
        let names: Vec<_> = saved.changed_since(&files).map(|path| path.display().to_string()).collect();
        say(|out| writeln!(out, "\n{HEADING}Saved {}{HEADING:#}", Safe(names.join(", "))))?;
        files = saved;
    }
}

fn say(write: impl FnOnce(&mut Box<dyn Write>) -> io::Result<()>) -> io::Result<()> {
    let mut out = terminal::output(true);
    write(&mut out).and_then(|()| out.flush())
}

fn show_error(failure: &Failure) -> io::Result<()> {
    say(|out| {
        write!(out, "{BAD}ERROR{BAD:#} ")?;
        failure.lines().iter().try_for_each(|line| writeln!(out, "{}", Safe(line)))
    })
}

/// Shows the errors, or else the verdicts that changed and how the fixtures stand. Gives the policies to search.
fn check(
    files: &Snapshot,
    options: &ReadOptions,
    last_verdicts: &mut BTreeMap<PathBuf, Verdicts>,
) -> io::Result<Vec<(PathBuf, Policy)>> {
    let (mut policies, mut has_errors) = (Vec::new(), false);
    for path in files.policies() {
        match load_policy(path) {
            Ok(policy) => policies.push((path.clone(), policy)),
            Err(failure) => {
                show_error(&failure)?;
                has_errors = true;
            }
        }
    }
    if has_errors {
        return Ok(Vec::new());
    }
    for log in files.logs() {
        // A log that cannot be read is reported with the fixtures, and keeps its last verdicts.
        let Ok(now) = verdicts(log, options) else { continue };
        if let Some(before) = last_verdicts.get(log) {
            say(|out| show_changes(out, log, before, &now))?;
        }
        last_verdicts.insert(log.clone(), now);
    }
    let (options, is_bundle) = (options.clone(), bundle::is_bundle);
    let plan = Plan { policy: None, options, bless: false, coverage: false, search: None, is_bundle };
    match Verification::of(&files.fixtures().cloned().collect::<Vec<_>>(), &plan) {
        Ok(report) => say(|out| report.text(out))?,
        Err(failure) => show_error(&failure)?,
    }
    Ok(policies)
}

fn verdicts(log: &Path, options: &ReadOptions) -> Result<Verdicts, Failure> {
    let quiet = ReadOptions { tell: |_| (), ..options.clone() };
    let mut verdicts = Verdicts::new();
    Replay::new(Input::new(&[log.to_owned()], quiet), None)?.run(|_, outcome| {
        if let Some(decision) = outcome.decision() {
            let (verdict, reasons) = (decision.verdict().name(), decision.reason_names().join(", "));
            let words = if reasons.is_empty() { verdict.to_owned() } else { format!("{verdict} ({reasons})") };
            verdicts.insert(decision.observation().to_owned(), words);
        }
        Ok(())
    })?;
    Ok(verdicts)
}

fn show_changes(out: &mut impl Write, log: &Path, before: &Verdicts, now: &Verdicts) -> io::Result<()> {
    for (request, verdict) in now.iter().filter(|(request, verdict)| before.get(*request) != Some(verdict)) {
        let was = before.get(request).map_or("no verdict", String::as_str);
        let change = format!("{} {request}: {was} -> {verdict}", log.display());
        writeln!(out, "{CAUTION}changed{CAUTION:#} {}", Safe(change))?;
    }
    Ok(())
}

fn quick_search(path: &Path, policy: &Policy, interrupt: &Arc<AtomicBool>) -> io::Result<()> {
    let setup = Setup { interrupt: interrupt.clone(), ..Setup::default() };
    let (result, name) = (search::counterexample(policy, &setup, Bounds::QUICK), Safe(path.display()));
    if interrupt.load(Ordering::Relaxed) {
        return say(|out| writeln!(out, "{FAINT}The quick search of {name} was interrupted.{FAINT:#}"));
    }
    let search = match result {
        Ok(search) => search,
        Err(error) => return show_error(&Failure::in_file(path, error)),
    };
    say(|out| match search.failure_in_words() {
        Some(lines) => {
            writeln!(out, "{BAD}FAIL{BAD:#}  quick search of {name}")?;
            lines.iter().try_for_each(|line| writeln!(out, "      {}", Safe(line)))
        }
        None => writeln!(out, "{GOOD}ok{GOOD:#}    quick search of {name}: nothing in {}", Safe(search.extent())),
    })
}
