//! `cargo bench --bench replay`: the speed and memory of replay, and the cost of one decision, as Markdown.
//!
//! `-- --help` lists the flags. `benches/run` runs this beside the peers.

mod compact;
mod decisions;
mod floor;
mod logs;
mod meter;
mod own_rules;
mod report;
mod scaling;
mod stripe;
mod throughput;
mod workload;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use logs::Shape;
use report::Report;
use workload::Workload;

/// About 1 million observations.
const SHOP_TICKETS: u32 = 156_000;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures Countersign on seeded logs. It needs GNU time.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench replay --")]
struct Args {
    /// The parts to run [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "PART")]
    only: Vec<Part>,
    /// The size of every log, as a percentage of the full size
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1000))]
    percent: u32,
    /// How often each contender runs; the median is reported
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Write shop.jsonl, the same with random ids as uuids.jsonl, and policy.ron to this folder, and measure nothing
    #[arg(long, value_name = "FOLDER", conflicts_with = "only")]
    write: Option<PathBuf>,
    /// The floor runs as a child process, to be measured as the others are.
    #[arg(long, hide = true)]
    floor: Option<PathBuf>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Replay of the shop log, against the floor
    Replay,
    /// `explain` of the last decision, against replay
    Explain,
    /// Stripe's events through their mapping, against the native log
    Stripe,
    /// One decision through the library
    Decision,
    /// Each shape of log at two sizes
    Scaling,
    /// The shop log under a policy with own rules, against the same without them
    OwnRules,
    /// A compact bundle of the shop log, against replay
    Compact,
}

impl Args {
    fn wants(&self, part: Part) -> bool {
        self.only.is_empty() || self.only.contains(&part)
    }

    fn sized(&self, full: u32) -> u32 {
        full / 100 * self.percent
    }
}

fn measure(args: &Args) -> Result<()> {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let meter = meter::Meter::new(scratch.path(), args.runs)?;
    let shop = Workload::of(Shape::Shop, args.sized(SHOP_TICKETS), scratch.path())?;
    let mut report = Report::default();
    throughput::measure(args, &meter, &shop, &mut report)?;
    if args.wants(Part::Decision) {
        decisions::measure(&shop, args.runs, &mut report)?;
    }
    if args.wants(Part::Scaling) {
        scaling::measure(args, &meter, &shop, &mut report)?;
    }
    if args.wants(Part::OwnRules) {
        own_rules::measure(args, &meter, &shop, &mut report)?;
    }
    if args.wants(Part::Compact) {
        compact::measure(&meter, &shop, &mut report)?;
    }
    report.print_targets(args.percent);
    Ok(())
}

fn run(args: &Args) -> Result<()> {
    if let Some(log) = &args.floor {
        return floor::parse(log);
    }
    if let Some(folder) = &args.write {
        let log = Shape::Shop.log(args.sized(SHOP_TICKETS));
        fs::create_dir_all(folder)?;
        fs::write(folder.join("policy.ron"), Shape::Shop.policy())?;
        fs::write(folder.join("uuids.jsonl"), logs::with_uuids(&log))?;
        return Ok(fs::write(folder.join("shop.jsonl"), log)?);
    }
    // `cargo test --all-targets` starts this too, in a debug build.
    if args.bench { measure(args) } else { Ok(()) }
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
