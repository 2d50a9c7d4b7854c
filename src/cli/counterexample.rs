//! `countersign counterexample`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::logs::WithoutFlag;
use super::{Exit, Format};
use crate::Policy;
use crate::failure::Failure;
use crate::input::{POLICY_FILE, PolicyOrigin, choose_policy};
use crate::ontology::Switches;
use crate::render::json_lines;
use crate::render::terminal::{self, BAD, GOOD, Safe};
use crate::replay::text::{name_policy, warn_of_switches};
use crate::search::report::bounds_in_words;
use crate::search::{self, Bounds, Finding, Search};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The policy [default: policy.ron in this folder, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    without: WithoutFlag,
    /// Save a finding as a log that replay and explain accept
    #[arg(long, value_name = "FILE.jsonl")]
    out: Option<PathBuf>,
    /// text is for people; json is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    bounds: BoundFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub(super) struct BoundFlags {
    /// Try every sequence of up to this many steps; a step is an observation or a wait
    #[arg(long, value_name = "N", default_value_t = Bounds::FULL.depth)]
    depth: usize,
    /// Go no deeper where that would take more states than this
    #[arg(long, value_name = "N", default_value_t = Bounds::FULL.states)]
    states: usize,
    /// Steps for the random walks, in all
    #[arg(long, value_name = "N", default_value_t = Bounds::FULL.walk_steps)]
    walk_steps: usize,
    /// The seed of the random walks
    #[arg(long, value_name = "S", default_value_t = Bounds::FULL.seed)]
    seed: u64,
}

impl BoundFlags {
    pub(super) fn bounds(&self) -> Bounds {
        Bounds { depth: self.depth, states: self.states, walk_steps: self.walk_steps, seed: self.seed }
    }
}

pub(super) fn save(finding: &Finding, path: &Path) -> Result<(), Failure> {
    let mut log = Vec::new();
    finding.write_log(&mut log).and_then(|()| fs::write(path, log)).map_err(|cause| Failure::in_file(path, cause))
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (policy, origin) = choose_policy(args.policy.as_deref(), [POLICY_FILE.into()])?;
    let (off, bounds) = (args.without.switches()?, args.bounds.bounds());
    let search =
        search::counterexample(&policy, off, bounds).map_err(|error| Failure::at("the search stopped", error))?;
    if let (Some(finding), Some(path)) = (&search.finding, &args.out) {
        save(finding, path)?;
    }
    let printed = match args.format {
        Format::Text => text(args, &policy, &origin, &off, &search),
        Format::Json => {
            let without = off.names_off();
            let finding = search.finding.as_ref().map(Finding::to_json);
            let report =
                json!({"policy": policy.name(), "without": without, "finding": finding, "covered": search.covered});
            let mut out = terminal::plain_output();
            json_lines::write_line(&mut out, &report).and_then(|()| out.flush())
        }
    };
    Exit::found_if(search.finding.is_some()).after(printed)
}

fn text(args: &Args, policy: &Policy, origin: &PolicyOrigin, off: &Switches, search: &Search) -> io::Result<()> {
    let out = &mut terminal::styled_output();
    name_policy(out, policy, origin)?;
    warn_of_switches(out, off)?;
    let Some(finding) = &search.finding else {
        writeln!(out, "\n{GOOD}No counterexample was found{GOOD:#} within these bounds:")?;
        bounds_in_words(&search.covered, &args.bounds.bounds())
            .iter()
            .try_for_each(|line| writeln!(out, "  {line}"))?;
        writeln!(out, "A longer log, or one with other amounts or times, may still hold one.")?;
        return out.flush();
    };
    writeln!(out, "\n{BAD}COUNTEREXAMPLE{BAD:#} to {}, in {}:", Safe(finding.property()), finding.size())?;
    finding.write_story(out)?;
    writeln!(out, "The harm: {}.\n", Safe(&finding.breach.harm))?;
    match &args.out {
        Some(path) => writeln!(out, "The log is in {}.", Safe(path.display()))?,
        None => finding.show_log(out)?,
    }
    out.flush()
}
