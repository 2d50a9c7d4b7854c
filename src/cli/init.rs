//! `countersign init`.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use super::Exit;
use crate::failure::Failure;
use crate::render::terminal::{self, Safe};

macro_rules! starter {
    ($($folder:literal $name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../", $folder, $name)))),*]
    };
}

const STARTER: [(&str, &str); 12] = starter![
    "examples/policies/starter/" "policy.ron",
    "fixtures/" "happy-path.jsonl",
    "fixtures/" "happy-path.expected.json",
    "fixtures/" "escalation-path.jsonl",
    "fixtures/" "escalation-path.expected.json",
    "fixtures/" "contradiction-path.jsonl",
    "fixtures/" "contradiction-path.expected.json",
    "fixtures/" "coverage-path.jsonl",
    "fixtures/" "coverage-path.expected.json",
    "examples/policies/starter/" "shop.dl",
    "examples/policies/starter/" "split-refund.jsonl",
    "examples/policies/starter/" "split-refund.expected.json",
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to write to; no file in it is overwritten
    dir: PathBuf,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let files = STARTER.map(|(name, text)| (args.dir.join(name), text));
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Failure::in_file(taken, "exists already, so nothing was written; choose another folder"));
    }
    fs::create_dir_all(&args.dir).map_err(|cause| Failure::in_file(&args.dir, cause))?;
    for (path, text) in &files {
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|cause| Failure::in_file(path, cause))?;
    }
    let for_shell = |path: &PathBuf| {
        let path = path.to_string_lossy();
        Safe(shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into))
    };
    let mut out = terminal::styled_output();
    writeln!(out, "Wrote a policy, a rule file and five fixtures to {}. Next:", Safe(args.dir.display()))?;
    writeln!(out, "  countersign check {}", for_shell(&files[0].0))?;
    writeln!(out, "  countersign replay {}", for_shell(&files[1].0))?;
    writeln!(out, "  countersign verify {}", for_shell(&args.dir))?;
    writeln!(out, "  countersign dev {}", for_shell(&args.dir))?;
    Exit::Fine.after(out.flush())
}
