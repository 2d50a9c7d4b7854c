//! `countersign verify --bundle`.

use std::io::Write;
use std::path::Path;

use crate::bundle::check_report;
use crate::bundle::{self, keys};
use crate::cli::{Exit, TestFormat};
use crate::failure::Failure;
use crate::render::terminal;

pub(in crate::cli) fn check_bundle(folder: &Path, key: Option<&Path>, format: TestFormat) -> Result<Exit, Failure> {
    let key = key.map(keys::read_public).transpose()?;
    let checked = bundle::check(folder, key.as_ref())?;
    let mut out = terminal::output(format == TestFormat::Text);
    let printed = match format {
        TestFormat::Text => check_report::text(&mut out, &checked),
        TestFormat::Json => check_report::json(&mut out, &checked),
        TestFormat::Junit => check_report::junit(&mut out, &checked),
    };
    Exit::found_if(!checked.faults.is_empty()).after(printed.and_then(|()| out.flush()))
}
