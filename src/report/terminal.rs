//! Colour that follows the terminal, and users' text made safe to print on one.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};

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

/// Prints with control and direction characters spelt out, so that text from a log cannot move the
/// cursor, forge a line or reorder one.
pub(crate) struct Safe<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for Safe<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut safe = String::new();
        for character in self.0.to_string().chars() {
            let steers = matches!(
                character,
                '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            );
            match character.is_control() || steers {
                true => write!(safe, "{}", character.escape_default())?,
                false => safe.push(character),
            }
        }
        out.pad(&safe)
    }
}
