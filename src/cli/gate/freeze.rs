//! `countersign freeze` and `countersign resume`.

use std::io::{self, Write};

use super::serve::{freezes_in_words, settle_policy};
use super::{StoreFlag, not_blank};
use crate::cli::Exit;
use crate::failure::Failure;
use crate::gate::store::Missing;
use crate::model::Kind;
use crate::render::terminal::{Safe, warn};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Only the payouts of tickets that this requester asked for [default: all payouts]
    #[arg(long, value_name = "NAME", value_parser = not_blank)]
    requester: Option<String>,
    /// Why, for the log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    store: StoreFlag,
}

pub(super) fn run(args: &Args, kind: Kind) -> Result<Exit, Failure> {
    let (location, mut writer) = args.store.open(Missing::Refuse)?;
    // A log begins with its policy.
    if writer.policy().is_none() {
        settle_policy(&mut writer, &location, None)?;
    }
    let stated = writer.state_freeze(kind, args.requester.as_deref(), args.reason.as_deref());
    stated.map_err(|cause| Failure::at(&location, cause))?.iter().for_each(warn);
    if kind == Kind::PayoutsFrozen {
        args.requester.iter().filter_map(|name| writer.warning_if_unknown(name)).for_each(warn);
    }
    let said = freezes_in_words(&writer).unwrap_or_else(|| "No payouts are frozen.".to_owned());
    Exit::Fine.after(writeln!(io::stdout(), "{}", Safe(said)))
}
