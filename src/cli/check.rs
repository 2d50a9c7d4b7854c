//! `countersign check`.

use std::io::Write;
use std::path::PathBuf;

use super::{Exit, Format};
use crate::failure::Failure;
use crate::input::load_policy;
use crate::render::json_lines;
use crate::render::terminal::{self, CAUTION, HEADING, Safe};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The policy, in RON
    policy: PathBuf,
    /// text is for people; json is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let policy = load_policy(&args.policy)?;
    let (enforces, warnings) = (policy.in_words(), policy.warnings());
    let of_rules = policy.rules.as_ref().map(|rules| rules.warnings(&policy.currencies)).unwrap_or_default();
    if args.format == Format::Json {
        let of_rules = of_rules.iter().map(|warning| {
            let help = warning.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
            format!("{}: {}{help}", warning.location, warning.cause)
        });
        let warnings: Vec<_> = warnings.into_iter().chain(of_rules).collect();
        let mut out = terminal::plain_output();
        let report = serde_json::json!({"policy": policy.name(), "enforces": enforces, "warnings": warnings});
        return Exit::Fine.after(json_lines::write_line(&mut out, &report).and_then(|()| out.flush()));
    }
    let mut out = terminal::styled_output();
    writeln!(out, "{HEADING}Policy {} is valid.{HEADING:#}", Safe(policy.name()))?;
    enforces.iter().try_for_each(|line| writeln!(out, "  {}", Safe(line)))?;
    warnings.iter().try_for_each(|line| writeln!(out, "{CAUTION}warning{CAUTION:#}: {}", Safe(line)))?;
    of_rules.iter().try_for_each(|warning| writeln!(out, "{warning}"))?;
    Exit::Fine.after(out.flush())
}
