//! `countersign verify`.

use std::io::Write;
use std::path::PathBuf;

use super::logs::ReadFlags;
use super::{Exit, TestFormat};
use crate::failure::Failure;
use crate::render::terminal;
use crate::search::{self, Bounds, Finding, Setup};
use crate::verify::{Plan, QuickSearch, Verification};
use crate::{Error, Policy, bundle};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Logs, or folders to search for them
    #[arg(value_name = "PATH", default_value = "fixtures")]
    paths: Vec<PathBuf>,
    /// The policy [default: policy.ron beside each log, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Write each expected file from what the log gives now
    #[arg(long)]
    bless: bool,
    /// Show which rules the fixtures fire, and which could be switched off with none failing
    #[arg(long)]
    coverage: bool,
    /// Leave out the quick counterexample search on each policy
    #[arg(long)]
    no_search: bool,
    /// Check an audit bundle instead: its digests, its signature and every verdict
    #[arg(long, value_name = "DIR", conflicts_with_all = ["paths", "policy", "bless", "coverage", "no_search"])]
    bundle: Option<PathBuf>,
    /// The public key that must have signed the bundle: a file, or 64 hex digits
    #[arg(long, value_name = "PUBLIC", requires = "bundle")]
    key: Option<PathBuf>,
    /// text is for people; json is JSON Lines; junit is for CI systems
    #[arg(long, value_enum, default_value_t)]
    format: TestFormat,
    #[command(flatten)]
    read: ReadFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    if let Some(bundle) = &args.bundle {
        return super::proofs::check_bundle(bundle, args.key.as_deref(), args.format);
    }
    let plan = Plan {
        policy: args.policy.as_deref(),
        options: args.read.options()?,
        bless: args.bless,
        coverage: args.coverage,
        search: if args.no_search || args.bless { None } else { Some(quick_search) },
        is_bundle: bundle::is_bundle,
    };
    let report = Verification::of(&args.paths, &plan)?;
    let exit = if report.met_bad_input() { Exit::BadInput } else { Exit::found_if(!report.passed()) };
    let mut out = terminal::output(args.format == TestFormat::Text);
    let printed = match args.format {
        TestFormat::Text => report.text(&mut out),
        TestFormat::Json => report.json(&mut out),
        TestFormat::Junit => report.junit(&mut out),
    };
    exit.after(printed.and_then(|()| out.flush()))
}

fn quick_search(policy: &Policy) -> Result<QuickSearch, Error> {
    let mut search = search::counterexample(policy, &Setup::default(), Bounds::QUICK)?;
    // A `never` rule is a question for `counterexample`, so one that is false does not fail the fixtures.
    let is_never = |finding: &Finding| {
        finding.breach.is_claim && policy.claims.iter().all(|claim| claim.cap.name != finding.breach.property)
    };
    let (nevers, others): (Vec<Finding>, Vec<Finding>) = search.findings.into_iter().partition(is_never);
    search.findings = others;
    let mut extent = search.extent();
    for Finding { breach, .. } in &nevers {
        let warning = format!("the `never` rule {} is false; `counterexample` shows how", breach.property);
        extent = format!("{extent}; but {warning}");
        terminal::warn(format!("policy {}: {warning}", policy.name()));
    }
    Ok(QuickSearch {
        counterexample: search.failure_in_words(),
        extent,
        finding: search.findings.first().map(Finding::to_json),
        covered: serde_json::json!(search.covered),
    })
}
