//! `countersign report`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::cli::Exit;
use crate::cli::logs::JudgeArgs;
use crate::failure::Failure;
use crate::provenance::explanation_text;
use crate::provenance::payout_page::Report;
use crate::render::terminal::{self, Safe};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The page to write; it replaces an earlier page, and no other file
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    #[command(flatten)]
    judged: JudgeArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let worlds = args.judged.worlds()?;
    if !may_replace(&args.out).map_err(|cause| Failure::in_file(&args.out, cause))? {
        return Err(Failure::in_file(&args.out, "exists and is not an HTML page; choose another name"));
    }
    let replay = worlds.shared();
    let (mut report, mut warnings) = (Report::new(replay.engine()), Vec::new());
    for world in worlds.each() {
        if let Some(run) = world.input.run_name() {
            report.start_run(run, world.engine());
        }
        warnings.extend(super::read_all(&world.input, |sourced| report.observe(sourced))?);
    }
    warnings.extend(explanation_text::warning(&replay.names_off()));
    let exit = Exit::found_if(report.has_violation());
    let names: Vec<_> = replay.input.sources.iter().map(|source| source.name.as_str()).collect();
    let page = report.render(&names.join(", "), &warnings);
    replace(&args.out, &page).map_err(|cause| Failure::in_file(&args.out, cause))?;
    let mut out = terminal::styled_output();
    let found = if exit == Exit::Found { " The log shows violations." } else { "" };
    exit.after(writeln!(out, "Wrote {}.{found}", Safe(args.out.display())).and_then(|()| out.flush()))
}

/// A slip such as `--out log.jsonl` must not cost a log.
fn may_replace(path: &Path) -> io::Result<bool> {
    const START: &[u8] = b"<!doctype html";
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Ok(false),
        Ok(_) => {
            let mut start = Vec::new();
            File::open(path)?.take(START.len() as u64).read_to_end(&mut start)?;
            let is_named_so = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("html"));
            Ok(is_named_so || start.is_empty() || start.eq_ignore_ascii_case(START))
        }
    }
}

/// The file is whole or untouched.
fn replace(path: &Path, page: &str) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix(".countersign-").make_in(folder, |path| File::create_new(path))?;
    file.write_all(page.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
