//! Patterns that a record's values are matched against: text in any letter case, with `*` for any run of it.

/// Any of several patterns. An absent value is the empty text, which only the empty pattern matches.
#[derive(Clone)]
pub(crate) struct Patterns(Vec<Vec<String>>);

impl Patterns {
    pub(crate) fn new(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| pattern.trim().split('*').map(str::to_owned).collect()).collect())
    }

    #[inline]
    pub(crate) fn matches(&self, value: &str) -> bool {
        for pieces in &self.0 {
            let is_match = match &pieces[..] {
                [whole] => is_same(whole, value.as_bytes()),
                [first, middle @ .., last] => {
                    !value.is_empty() && fits(value.as_bytes(), first, middle, last).is_some()
                }
                [] => false,
            };
            if is_match {
                return true;
            }
        }
        false
    }
}

#[inline(always)]
fn is_same(piece: &str, text: &[u8]) -> bool {
    // Most texts differ in length or at their end, and the rest are mostly equal as they stand.
    let ends = |bytes: &[u8]| (bytes.len(), bytes.last().map(|last| last | 0x20));
    ends(piece.as_bytes()) == ends(text) && (piece.as_bytes() == text || piece.as_bytes().eq_ignore_ascii_case(text))
}

fn fits(value: &[u8], first: &str, middle: &[String], last: &str) -> Option<()> {
    let (start, rest) = value.split_at_checked(first.len())?;
    let (mut rest, end) = rest.split_at(rest.len().checked_sub(last.len())?);
    if !is_same(first, start) || !is_same(last, end) {
        return None;
    }
    for piece in middle.iter().filter(|piece| !piece.is_empty()) {
        let place = rest.windows(piece.len()).position(|window| window.eq_ignore_ascii_case(piece.as_bytes()))?;
        rest = &rest[place + piece.len()..];
    }
    Some(())
}
