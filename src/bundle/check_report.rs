//! What `verify --bundle` found, as text, JSON Lines or JUnit XML.

use std::io::{self, Write};

use serde_json::json;

use super::Checked;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::junit::{self, Case, CaseResult};
use crate::render::terminal::{BAD, CAUTION, GOOD, Safe};

pub(crate) fn text(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    checked.passed.iter().try_for_each(|passed| writeln!(out, "{GOOD}ok{GOOD:#}    {}", Safe(passed)))?;
    checked.notes.iter().try_for_each(|note| writeln!(out, "{CAUTION}note{CAUTION:#}  {}", Safe(note)))?;
    checked.faults.iter().try_for_each(|fault| writeln!(out, "{BAD}FAIL{BAD:#}  {}", Safe(fault)))?;
    match checked.faults.len() {
        0 => writeln!(out, "\nThe bundle checks."),
        faults => writeln!(out, "\nThe bundle does not check: {}.", counted(faults, "fault")),
    }
}

pub(crate) fn json(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    for fault in &checked.faults {
        let record = json!({"type": "fault", "file": fault.file, "line": fault.line, "message": fault.message});
        json_lines::write_line(out, &record)?;
    }
    let (ok, faults) = (checked.faults.is_empty(), checked.faults.len());
    let summary =
        json!({"type": "summary", "ok": ok, "faults": faults, "signer": checked.signer, "notes": checked.notes});
    json_lines::write_line(out, &summary)
}

pub(crate) fn junit(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    let notes = checked.notes.iter().map(|note| format!("note: {note}"));
    let passed = checked.passed.iter().cloned().chain(notes).map(|name| Case { name, result: CaseResult::Passed });
    let failed = checked.faults.iter();
    let failed = failed.map(|it| Case { name: it.file.clone(), result: CaseResult::Failed(vec![it.to_string()]) });
    junit::write(out, "countersign verify --bundle", &passed.chain(failed).collect::<Vec<_>>())
}
