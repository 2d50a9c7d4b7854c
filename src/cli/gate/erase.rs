//! `countersign erase`.

use std::io::Write;

use super::{StoreFlag, not_blank};
use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::gate::purge;
use crate::gate::store::Missing;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, warn};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The customer, as observations name them in `customer`
    #[arg(long, value_name = "ID", value_parser = not_blank)]
    customer: String,
    #[command(flatten)]
    store: StoreFlag,
    /// Only say what would be erased
    #[arg(long)]
    dry_run: bool,
    /// text is for people; json is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (location, mut writer) = args.store.open(Missing::Refuse)?;
    let erasure = writer.erase(&args.customer, !args.dry_run).map_err(|cause| Failure::at(&location, cause))?;
    drop(writer);
    erasure.warnings.iter().for_each(warn);
    // Even if nothing was found: an earlier run may have been killed between its commit and this.
    if !args.dry_run {
        purge(&location).map_err(|cause| {
            let left = "the customer is gone from the tables, but may still be in the database's files; run this again";
            Failure::at(&location, format_args!("{left}: {cause}"))
        })?;
    }
    let (observations, items) =
        (counted(erasure.observations, "observation"), counted(erasure.unprocessed, "unprocessed item"));
    let is_erased = !erasure.is_empty() && !args.dry_run;
    let mut out = terminal::plain_output();
    let printed = match args.format {
        Format::Json => {
            let report = serde_json::json!({
                "erased": is_erased, "token": is_erased.then_some(&erasure.token), "observations": erasure.observations,
                "unprocessed": erasure.unprocessed, "warnings": erasure.warnings,
            });
            json_lines::write_line(&mut out, &report)
        }
        Format::Text if is_erased => {
            writeln!(out, "Erased the customer from {observations} and {items}. They are now {}.", erasure.token)
        }
        Format::Text if erasure.is_empty() => {
            writeln!(
                out,
                "Nothing in the store names this customer. Either they are erased already, or the id is wrong."
            )
        }
        Format::Text => writeln!(out, "Would erase the customer from {observations} and {items}. Nothing was changed."),
    };
    Exit::Fine.after(printed.and_then(|()| out.flush()))
}
