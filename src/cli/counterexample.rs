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
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, BAD, CAUTION, GOOD, Safe};
use crate::replay::text::{name_policy, warn_of_rules_off};
use crate::search::report::{VACUOUS, bounds_in_words};
use crate::search::{self, Bounds, Counterexamples, Finding, Setup};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The policy [default: policy.ron in this folder, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    without: WithoutFlag,
    /// Save a finding as a log that replay and explain accept; further ones go to FILE-2.jsonl and so on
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

/// Where the finding at this place goes: the first to the file itself, and the others beside it.
fn path_of_finding(out: &Path, place: usize) -> PathBuf {
    if place == 0 {
        return out.to_owned();
    }
    let mut name = out.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{}.jsonl", place + 1));
    out.with_file_name(name)
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (policy, origin) = choose_policy(args.policy.as_deref(), [POLICY_FILE.into()])?;
    let (off, own_off) = args.without.split(&policy)?;
    let setup = Setup { off, own_off, ..Setup::default() };
    let search = search::counterexample(&policy, &setup, args.bounds.bounds())
        .map_err(|error| Failure::at("the search stopped", error))?;
    if let Some(out) = &args.out {
        let mut findings = search.findings.iter().enumerate();
        findings.try_for_each(|(place, finding)| save(finding, &path_of_finding(out, place)))?;
    }
    let mut without: Vec<&str> = off.names_off();
    without.extend(setup.own_off.iter().map(String::as_str));
    let printed = match args.format {
        Format::Text => text(args, &policy, &origin, &without, &search),
        Format::Json => {
            let findings: Vec<_> = search.findings.iter().map(Finding::to_json).collect();
            let report = json!({
                "policy": policy.name(), "without": without, "finding": findings.first(), "findings": findings,
                "unfired": search.unfired, "vacuous": search.is_vacuous, "covered": search.covered,
            });
            let mut out = terminal::plain_output();
            json_lines::write_line(&mut out, &report).and_then(|()| out.flush())
        }
    };
    Exit::found_if(search.has_failed()).after(printed)
}

fn text(
    args: &Args,
    policy: &Policy,
    origin: &PolicyOrigin,
    without: &[&str],
    search: &Counterexamples,
) -> io::Result<()> {
    let out = &mut terminal::styled_output();
    name_policy(out, policy, origin)?;
    warn_of_rules_off(out, without)?;
    for (place, finding) in search.findings.iter().enumerate() {
        writeln!(out, "\n{BAD}COUNTEREXAMPLE{BAD:#} to {}, in {}:", Safe(finding.property()), finding.size())?;
        finding.write_story(out)?;
        writeln!(out, "The harm: {}.\n", Safe(&finding.breach.harm))?;
        match &args.out {
            Some(path) => writeln!(out, "The log is in {}.", Safe(path_of_finding(path, place).display()))?,
            None => finding.show_log(out)?,
        }
    }
    if search.findings.is_empty() {
        if search.is_vacuous {
            writeln!(out, "\n{BAD}FAIL{BAD:#}: {VACUOUS}. Its bounds:")?;
        } else {
            writeln!(out, "\n{GOOD}No counterexample was found{GOOD:#} within these bounds:")?;
        }
        bounds_in_words(&search.covered, &args.bounds.bounds())
            .iter()
            .try_for_each(|line| writeln!(out, "  {line}"))?;
        writeln!(out, "A longer log, or one with other amounts or times, may still hold one.")?;
    } else if !search.unbroken.is_empty() && search.findings.iter().all(|finding| finding.breach.is_claim) {
        let others = counted(search.unbroken.len(), "other claim");
        writeln!(
            out,
            "\nNothing was found against {others}, to depth {} and in {} walks.",
            search.covered.depth, search.covered.walks
        )?;
    }
    if !search.unfired.is_empty() {
        writeln!(out, "{CAUTION}Own rules that it never saw fire{CAUTION:#}: {}", Safe(search.unfired.join(", ")))?;
    }
    out.flush()
}
