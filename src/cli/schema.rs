//! `countersign schema`.

use std::io::{self, Write};

use serde_json::json;

use super::Exit;
use crate::audit;
use crate::failure::Failure;
use crate::render::terminal;
use crate::replay::schemas;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Which schema [default: one object that holds all three]
    of: Option<Subject>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// A line of a native log
    #[value(alias = "observations")]
    Observation,
    /// A line of `replay --format json`
    #[value(alias = "records", alias = "output")]
    Record,
    /// A contract for `audit`
    #[value(alias = "contracts")]
    Contract,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let schema = match args.of {
        Some(Subject::Observation) => schemas::observation(),
        Some(Subject::Record) => schemas::record(),
        Some(Subject::Contract) => audit::contract_schema(),
        None => {
            json!({"observation": schemas::observation(), "record": schemas::record(), "contract": audit::contract_schema()})
        }
    };
    let mut out = terminal::plain_output();
    let printed = serde_json::to_writer_pretty(&mut out, &schema).map_err(io::Error::from);
    Exit::Fine.after(printed.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}
