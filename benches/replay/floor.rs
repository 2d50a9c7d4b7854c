//! The least that any reader of the log must do: parse each line, on one core, borrowing every string.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use crate::Result;

#[derive(Deserialize)]
#[expect(dead_code, reason = "parsing the fields is the work that is measured")]
struct Line<'l> {
    id: &'l str,
    at: &'l str,
    kind: &'l str,
    payload: Payload<'l>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "parsing the fields is the work that is measured")]
struct Payload<'l> {
    ticket: Option<&'l str>,
    attempt: Option<&'l str>,
    amount: Option<&'l str>,
}

/// Ends with a count, as replay does.
pub fn parse(log: &Path) -> Result<()> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(log)?);
    let (mut line, mut count) = (String::new(), 0);
    while reader.read_line(&mut line)? > 0 {
        black_box(serde_json::from_str::<Line>(&line)?);
        count += 1;
        line.clear();
    }
    println!(r#"{{"observations":{count}}}"#);
    Ok(())
}
