//! Cuts a rule file into tokens.

use crate::own_rules::source::Place;

/// A longer sign comes before any that it starts with.
const SIGNS: [&str; 22] =
    ["<-", "<=", ">=", "==", "!=", "<", ">", "=", "!", "(", ")", "{", "}", "[", "]", ",", ";", ":", "?", "+", "-", "*"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A name, or several that are joined by dots.
    Word,
    /// A number or a duration.
    Figure,
    String,
    Sign,
    /// A character that the language has no use for, or a string with no end.
    Stray,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub(super) class: Class,
    pub(super) text: &'s str,
    pub(super) place: Place,
    /// The space and comments before it.
    pub(super) lead: &'s str,
}

/// The first token at or after `from`.
pub(super) fn token_at(file: usize, source: &str, from: usize) -> Token<'_> {
    let is_space = |letter: char| letter.is_whitespace() || letter == '\u{feff}';
    let mut rest = source[from..].trim_start_matches(is_space);
    while rest.starts_with("//") {
        // An editor shows a lone carriage return as a new line, so what follows one must not be hidden.
        rest = rest.trim_start_matches(|letter| !matches!(letter, '\n' | '\r')).trim_start_matches(is_space);
    }
    let word = || rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte)).count();
    let (class, length) = match rest.chars().next() {
        None => (Class::End, 0),
        Some('0'..='9') => (Class::Figure, word()),
        Some('a'..='z' | 'A'..='Z' | '_') => (Class::Word, word()),
        Some('"') => string(rest),
        Some(other) => match SIGNS.iter().find(|sign| rest.starts_with(**sign)) {
            Some(sign) => (Class::Sign, sign.len()),
            None => (Class::Stray, other.len_utf8()),
        },
    };
    let start = source.len() - rest.len();
    Token {
        class,
        text: &rest[..length],
        place: Place { file, start, end: start + length },
        lead: &source[from..start],
    }
}

fn string(rest: &str) -> (Class, usize) {
    let mut is_escaped = false;
    for (at, byte) in rest.bytes().enumerate().skip(1) {
        match byte {
            b'\n' => return (Class::Stray, at),
            b'"' if !is_escaped => return (Class::String, at + 1),
            _ => is_escaped = byte == b'\\' && !is_escaped,
        }
    }
    (Class::Stray, rest.len())
}

impl Token<'_> {
    /// The `///` comments before it, as one line.
    pub(super) fn description(&self) -> Option<String> {
        let lines = self.lead.lines().filter_map(|line| line.trim_start_matches('\u{feff}').trim().strip_prefix("///"));
        let words: Vec<_> = lines.filter(|line| !line.starts_with('/')).flat_map(str::split_whitespace).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }
}
