//! Finds an id or an e-mail address inside text, and inside the strings of JSON.

use std::ops::Range;

use crate::model::json;

/// A customer's id, as a whole word in any letter case.
pub(super) struct Name {
    lower: String,
    /// Other customers' ids that have this one in them. A place inside one of those is no mention.
    others: Vec<String>,
}

impl Name {
    pub(super) fn new(id: &str) -> Self {
        Self { lower: id.to_ascii_lowercase(), others: Vec::new() }
    }

    /// Whether a mention in one of the customer's own lines is about them. `42` may be an amount or a quantity.
    pub(super) fn is_searchable(&self) -> bool {
        self.lower.len() >= 8 || (self.lower.len() >= 3 && self.lower.contains(char::is_alphabetic))
    }

    /// Whether a mention in any line is about them. `ann` or `card` has other meanings too.
    pub(super) fn is_distinctive(&self) -> bool {
        self.is_searchable() && (self.lower.len() >= 8 || self.lower.contains(|it: char| it.is_numeric() || it == '@'))
    }

    pub(super) fn note_other_customer(&mut self, id: &str) {
        if self.is_in(id) {
            self.others.push(id.to_owned());
        }
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    pub(super) fn places(&self, text: &str) -> Vec<Range<usize>> {
        let is_anothers = |place: &Range<usize>| {
            let mut others = self.others.iter().flat_map(|other| words(text, other));
            others.any(|other| other.start <= place.start && place.end <= other.end)
        };
        words(&text.to_ascii_lowercase(), &self.lower).filter(|place| !is_anothers(place)).collect()
    }
}

fn words(text: &str, word: &str) -> impl Iterator<Item = Range<usize>> {
    let places = text.match_indices(word).map(|(start, word)| start..start + word.len());
    places.filter(|it| {
        !text[..it.start].ends_with(char::is_alphanumeric) && !text[it.end..].starts_with(char::is_alphanumeric)
    })
}

/// The places of what looks like an e-mail address.
pub(super) fn addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices('@').filter_map(|(sign, _)| {
        let start = text[..sign].trim_end_matches(|it: char| it.is_alphanumeric() || "._%+-".contains(it)).len();
        let rest = &text[sign + 1..];
        let domain =
            rest.split(|it: char| !it.is_alphanumeric() && !".-".contains(it)).next()?.trim_end_matches(['.', '-']);
        let (_, last) = domain.rsplit_once('.')?;
        (start < sign && last.len() >= 2 && last.starts_with(char::is_alphabetic))
            .then(|| start..sign + 1 + domain.len())
    })
}

/// The text with something else in each of these places. One that overlaps an earlier place is passed over.
pub(super) fn replaced<'n>(text: &str, places: impl IntoIterator<Item = (Range<usize>, &'n str)>) -> String {
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (place, new) in places {
        if place.start >= done {
            out.extend([&text[done..place.start], new]);
            done = place.end;
        }
    }
    out + &text[done..]
}

/// Each key and string of some JSON, decoded, with its place between its quotes. The text need not be sound.
pub(super) fn strings(json: &str) -> Vec<(Range<usize>, String)> {
    let (mut found, mut start, mut escaped) = (Vec::new(), None, false);
    for (place, byte) in json.bytes().enumerate() {
        match (byte, start) {
            _ if escaped => escaped = false,
            (b'\\', Some(_)) => escaped = true,
            (b'"', None) => start = Some(place + 1),
            (b'"', Some(first)) => {
                let written = &json[first..place];
                found.push((first..place, json::unescaped(written).as_deref().unwrap_or(written).to_owned()));
                start = None;
            }
            _ => {}
        }
    }
    found
}

/// Whether the test holds for the JSON or for one of its strings. Most lines have no escape, and so need no decoding.
pub(super) fn is_in_json(json: &str, test: impl Fn(&str) -> bool) -> bool {
    test(json) || (json.contains('\\') && strings(json).iter().any(|(_, text)| test(text)))
}

/// The JSON with each key and string changed. One that stays the same stays as it was written.
pub(super) fn with_strings(json: &str, change: impl Fn(&str) -> String) -> String {
    let changed = strings(json).into_iter().filter_map(|(place, text)| {
        let new = Some(change(&text)).filter(|new| *new != text)?;
        Some((place.start - 1..place.end + 1, json::string(&new)))
    });
    let changed: Vec<_> = changed.collect();
    replaced(json, changed.iter().map(|(place, new)| (place.clone(), new.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_as_a_word_and_not_inside_another_customers() {
        let mut name = Name::new("c-1");
        name.note_other_customer("c-1-b");
        let text = "C-1 asked, c-10 and abc-1 did not; T-c-1, c-1-b";
        let places = name.places(text).into_iter().map(|place| (place, "X"));
        assert_eq!(replaced(text, places), "X asked, c-10 and abc-1 did not; T-X, c-1-b");
        assert!(name.is_distinctive() && !Name::new("card").is_distinctive() && !Name::new("1042").is_distinctive());
    }

    #[test]
    fn addresses_are_told_from_ids() {
        let text = "<zoë.a+x@mail.example.org>, evt_1@2026-03-02T10:00:00.5Z, x@ch_1, @a.bc, to b@c.de.";
        let found: Vec<_> = addresses(text).map(|place| &text[place]).collect();
        assert_eq!(found, ["zoë.a+x@mail.example.org", "b@c.de"]);
    }

    #[test]
    fn escapes_hide_nothing() {
        let changed = with_strings(r#"{"\u0061": ["a", "\"\u0062\\", 1.50]}"#, |text| text.replace('a', "\""));
        assert_eq!(changed, r#"{"\"": ["\"", "\"\u0062\\", 1.50]}"#);
    }
}
