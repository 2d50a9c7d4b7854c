//! Patterns that a record's values are matched against: text in any letter case, with `*` for any run of it.

/// Any of several patterns. An absent value is the empty text, which only the empty pattern matches.
#[derive(Clone)]
pub(super) struct Patterns(Vec<Vec<String>>);

impl Patterns {
    pub(super) fn new(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| pattern.trim().split('*').map(str::to_owned).collect()).collect())
    }

    #[inline]
    pub(super) fn matches(&self, value: &str) -> bool {
        self.0.iter().any(|pieces| match &pieces[..] {
            [whole] => whole.eq_ignore_ascii_case(value),
            [first, middle @ .., last] => !value.is_empty() && fits(value.as_bytes(), first, middle, last).is_some(),
            [] => false,
        })
    }
}

fn fits(value: &[u8], first: &str, middle: &[String], last: &str) -> Option<()> {
    let (start, rest) = value.split_at_checked(first.len())?;
    let (mut rest, end) = rest.split_at(rest.len().checked_sub(last.len())?);
    if !start.eq_ignore_ascii_case(first.as_bytes()) || !end.eq_ignore_ascii_case(last.as_bytes()) {
        return None;
    }
    for piece in middle.iter().filter(|piece| !piece.is_empty()) {
        let place = rest.windows(piece.len()).position(|window| window.eq_ignore_ascii_case(piece.as_bytes()))?;
        rest = &rest[place + piece.len()..];
    }
    Some(())
}
