//! Colour that follows the terminal, and users' text made safe to print on one.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};

use crate::failure::Failure;
pub(crate) use crate::model::text::Safe;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

/// Standard output for text. Styles are dropped unless it is a terminal and `NO_COLOR` is unset.
pub(crate) fn styled_output() -> impl Write {
    BufWriter::new(anstream::stdout().lock())
}

/// Standard output for data, byte for byte.
pub(crate) fn plain_output() -> impl Write {
    BufWriter::with_capacity(128 << 10, io::stdout().lock())
}

/// One or the other.
pub(crate) fn output(styled: bool) -> Box<dyn Write> {
    if styled { Box::new(styled_output()) } else { Box::new(plain_output()) }
}

/// Writes a line to standard error, where a failure has nowhere to be reported and must stop nothing.
/// The line may have styles, so users' text in it must already be [`Safe`].
pub(crate) fn remark(line: impl Display) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn notice(message: impl Display) {
    remark(Safe(message));
}

pub(crate) fn warn(warning: impl Display) {
    remark(format_args!("{CAUTION}warning{CAUTION:#}: {}", Safe(warning)));
}

pub(crate) fn complain(error: impl Display) {
    remark(format_args!("{BAD}error{BAD:#}: {}", Safe(error)));
}

/// As [`complain`], but a failure that spans lines keeps them.
pub(crate) fn complain_in_full(failure: &Failure) {
    let lines: Vec<_> = failure.lines().iter().map(|line| Safe(line).to_string()).collect();
    remark(format_args!("{BAD}error{BAD:#}: {}", lines.join("\n")));
}
