//! `countersign repair-clock`.

use std::io::{self, Write};

use super::StoreFlag;
use crate::cli::Exit;
use crate::failure::Failure;
use crate::gate::store::Missing;
use crate::gate::{Misdated, repair_clock};
use crate::model::text::counted;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    store: StoreFlag,
    /// Replace the times; stop the gates and take a backup first [default: only count them]
    #[arg(long)]
    apply: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let location = args.store.prepare(Missing::Refuse)?;
    let Misdated { count, log_length, now } =
        repair_clock(&location, args.apply).map_err(|cause| Failure::at(&location, cause))?;
    let found = format!("{} ahead of {now}, from line {} on", counted(count, "observation"), log_length - count + 1);
    let said = match (count, args.apply) {
        (0, _) => format!("No observation is dated ahead of {now}."),
        (_, false) => format!("Found {found}. If this clock is right, stop the gates and add --apply."),
        (_, true) => format!("Redated {found}. Start the gates again."),
    };
    Exit::Fine.after(writeln!(io::stdout(), "{said}"))
}
