//! How ids and names are compared and quoted.

use std::fmt::{self, Write as _};

use sha2::{Digest, Sha256};

pub(crate) type Text = compact_str::CompactString;

/// As [`str::trim`], but quick where there is nothing to trim.
#[inline]
pub(crate) fn trimmed(text: &str) -> &str {
    if is_bare(text) { text } else { text.trim() }
}

/// Whether the text starts and ends with a visible ASCII character.
#[inline(always)]
pub(super) fn is_bare(text: &str) -> bool {
    let (first, last) = (text.as_bytes().first(), text.as_bytes().last());
    first.is_some_and(u8::is_ascii_graphic) && last.is_some_and(u8::is_ascii_graphic)
}

/// Whether folding surely leaves it as it is.
#[inline]
pub(crate) fn is_folded(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
}

/// With its letter case folded, so that `STRASSE` and `straße` are one person.
pub(crate) fn fold(name: &str) -> Text {
    if name.is_ascii() {
        let mut folded = Text::new(name);
        folded.make_ascii_lowercase();
        return folded;
    }
    let lower = name.chars().flat_map(char::to_lowercase);
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// A name as it is compared: trimmed, with its letter case folded.
pub(crate) fn folded(name: &str) -> String {
    fold(name.trim()).into_string()
}

/// Users' text for an error message: quoted, escaped and cut short.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The known name that is closest in spelling.
pub(crate) fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name: String = name.chars().take(64).flat_map(char::to_lowercase).collect();
    known.into_iter().min_by_key(|candidate| strsim::osa_distance(&name, candidate))
}

/// The SHA-256 of a text, in hex.
pub(crate) fn sha256(text: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(text))
}

/// "1 ticket" or "2 tickets".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
