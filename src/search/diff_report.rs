//! What `diff` found with no logs: the smallest logs on which two policies differ.

use std::io::{self, Write};

use serde_json::json;

use super::report::bounds_in_words;
use super::{Bounds, Search};
use crate::render::json_lines;
use crate::render::terminal::{CAUTION, GOOD, Safe};

/// The two directions, as the name of the policy that allows and the name of the one that blocks.
pub(crate) const DIRECTIONS: [[&str; 2]; 2] = [["new", "old"], ["old", "new"]];

/// `searches` are in the order of [`DIRECTIONS`].
pub(crate) fn text(out: &mut impl Write, searches: &[Search; 2], bounds: &Bounds, saved: bool) -> io::Result<()> {
    for ([allows, blocks], Search { finding, covered }) in DIRECTIONS.iter().zip(searches) {
        let Some(finding) = finding else {
            writeln!(
                out,
                "\n{GOOD}No log was found{GOOD:#} on which the {allows} policy allows what the {blocks} one blocks:"
            )?;
            bounds_in_words(covered, bounds).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
            continue;
        };
        writeln!(
            out,
            "\n{CAUTION}The {allows} policy allows what the {blocks} one blocks{CAUTION:#}, in {}:",
            finding.size()
        )?;
        finding.write_story(out)?;
        writeln!(out, "The {blocks} policy says: {}.", Safe(&finding.breach.harm))?;
        if !saved {
            finding.show_log(out)?;
        }
    }
    Ok(())
}

pub(crate) fn json(out: &mut impl Write, searches: &[Search; 2]) -> io::Result<()> {
    for ([allows, blocks], Search { finding, covered }) in DIRECTIONS.iter().zip(searches) {
        let finding = finding.as_ref().map(|finding| {
            let told = finding.to_json();
            json!({"reasons": told["harm"], "story": told["story"], "log": told["log"]})
        });
        let record =
            json!({"type": "direction", "allows": allows, "blocks": blocks, "finding": finding, "covered": covered});
        json_lines::write_line(out, &record)?;
    }
    Ok(())
}
