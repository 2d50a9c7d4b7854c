//! Redacted values, and a search for them in other text.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::model::text::folded;

/// A shorter value, such as a customer called `7`, would be found inside too much else.
const LEAST_BYTES: usize = 3;

#[derive(Default)]
pub(super) struct Secrets {
    /// Trimmed, with letter case folded.
    values: HashSet<String>,
    lengths: BTreeSet<usize>,
}

impl Secrets {
    pub(super) fn insert(&mut self, value: &str) {
        let value = folded(value);
        if !value.is_empty() {
            self.lengths.insert(value.len());
            self.values.insert(value);
        }
    }

    /// Whether the text is one of them, or holds one.
    pub(super) fn are_told_by(&self, text: &str) -> bool {
        self.values.contains(&folded(text)) || self.are_within(text)
    }

    /// Whether one of them stands in the text, other than inside a longer word or number.
    pub(super) fn are_within(&self, text: &str) -> bool {
        if self.values.is_empty() {
            return false;
        }
        let text = folded(text);
        let is_joined = |pair: &[u8]| pair.iter().all(u8::is_ascii_alphabetic) || pair.iter().all(u8::is_ascii_digit);
        let is_edge = |at: usize| at == 0 || !text.as_bytes().get(at - 1..=at).is_some_and(is_joined);
        (0..text.len()).filter(|start| is_edge(*start)).any(|start| {
            let ends =
                self.lengths.range(LEAST_BYTES..).map(|length| start + length).take_while(|end| *end <= text.len());
            ends.filter(|end| is_edge(*end)).any(|end| text.get(start..end).is_some_and(|it| self.values.contains(it)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_between_words_in_any_case() {
        let mut secrets = Secrets::default();
        ["Ana", "C-17", "7", "山田"].into_iter().for_each(|value| secrets.insert(value));
        for text in ["call ANA today", "refund_c-17", "ana99", " 7 ", "山田様へ"] {
            assert!(secrets.are_told_by(text), "{text}");
        }
        for text in ["manager", "C-170", "T-7", ""] {
            assert!(!secrets.are_told_by(text), "{text}");
        }
    }
}
