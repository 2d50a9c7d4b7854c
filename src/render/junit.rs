//! JUnit XML, which CI systems show as test results.

use std::io::{self, Write};

use super::terminal::Safe;

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) result: CaseResult,
}

/// Each result but the first has lines that say why.
pub(crate) enum CaseResult {
    Passed,
    Failed(Vec<String>),
    /// It could not be decided. CI systems treat this as a failure too.
    Error(Vec<String>),
}

pub(crate) fn write(out: &mut impl Write, suite: &str, cases: &[Case]) -> io::Result<()> {
    let failures = cases.iter().filter(|case| matches!(case.result, CaseResult::Failed(_))).count();
    let errors = cases.iter().filter(|case| matches!(case.result, CaseResult::Error(_))).count();
    let (suite, totals) =
        (escaped(suite), format!(r#"tests="{}" failures="{failures}" errors="{errors}""#, cases.len()));
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {totals}>\n  <testsuite name=\"{suite}\" {totals}>")?;
    for case in cases {
        write!(out, r#"    <testcase classname="{suite}" name="{}""#, escaped(&case.name))?;
        let (tag, lines) = match &case.result {
            CaseResult::Passed => {
                writeln!(out, "/>")?;
                continue;
            }
            CaseResult::Failed(lines) => ("failure", lines),
            CaseResult::Error(lines) => ("error", lines),
        };
        let lines: Vec<_> = lines.iter().map(|line| escaped(line)).collect();
        let message = lines.first().map_or("", String::as_str);
        writeln!(out, ">\n      <{tag} message=\"{message}\">{}</{tag}>\n    </testcase>", lines.join("\n"))?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

fn escaped(text: &str) -> String {
    // XML 1.0 cannot hold most control characters or these two, even as references.
    let text = Safe(text).to_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    maud::html!((text)).into_string()
}
