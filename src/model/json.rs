//! A cursor that checks JSON as it passes over it, and builds nothing.
//!
//! It says only whether the text is sound. [`fault`] has serde_json say what is wrong.

use std::borrow::Cow;

use wide::{CmpEq, CmpGt, i8x16};

use crate::{Error, limits};

pub(crate) struct Cursor<'t> {
    text: &'t str,
    place: usize,
    depth: usize,
}

impl<'t> Cursor<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, place: 0, depth: 0 }
    }

    /// At a place that is inside this many objects.
    pub(super) fn inside(text: &'t str, place: usize, depth: usize) -> Self {
        Self { text, place, depth }
    }

    pub(crate) fn place(&self) -> usize {
        self.place
    }

    /// The text from `start` up to the cursor.
    #[inline(always)]
    pub(crate) fn since(&self, start: usize) -> &'t str {
        self.text.split_at(self.place).0.split_at(start).1
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                byte if byte > b' ' => return Some(byte),
                b' ' | b'\t' | b'\r' | b'\n' => self.place += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.place += 1)
    }

    /// Passes over an object. `member` gets each key as written, with no quotes, and must pass over its value.
    #[inline(always)]
    pub(crate) fn object(&mut self, mut member: impl FnMut(&mut Self, &'t str) -> Option<()>) -> Option<()> {
        self.members(
            #[inline(always)]
            |json| {
                let key = json.key()?;
                member(json, key)
            },
        )
    }

    /// Passes over an object. `member` must pass over one key and its value.
    #[inline(always)]
    fn members(&mut self, member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.enclosed(b'{', b'}', member)
    }

    /// Passes over a key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Option<&'t str> {
        let (key, _) = self.string()?;
        self.take(b':').map(|()| key)
    }

    /// As [`Cursor::object`], with the escapes in keys decoded.
    #[inline(always)]
    pub(crate) fn decoded_object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'t, str>) -> Option<()>,
    ) -> Option<()> {
        self.members(
            #[inline(always)]
            |json| {
                let (key, escaped) = json.string()?;
                json.take(b':')?;
                let decoded = if escaped { unescaped(key) } else { None };
                member(json, decoded.unwrap_or(Cow::Borrowed(key)))
            },
        )
    }

    /// Passes over an array. `element` must pass over one value.
    pub(crate) fn array(&mut self, element: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.enclosed(b'[', b']', element)
    }

    /// Passes over any value, and gives its text.
    #[inline]
    pub(crate) fn value(&mut self) -> Option<&'t str> {
        self.peek()?;
        let start = self.place;
        self.skip()?;
        Some(self.since(start))
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.skip_string().map(drop),
            b'n' => self.literal(b"null"),
            b't' => self.literal(b"true"),
            b'f' => self.literal(b"false"),
            b'{' | b'[' => self.skip_nested(),
            _ => self.number(),
        }
    }

    /// A string as written, with no quotes, and whether it has an escape.
    #[inline(always)]
    pub(crate) fn string(&mut self) -> Option<(&'t str, bool)> {
        self.peek().filter(|byte| *byte == b'"')?;
        let start = self.place + 1;
        let escaped = self.skip_string()?;
        Some((self.text.get(start..self.place - 1)?, escaped))
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.place).copied()
    }

    #[inline(always)]
    fn enclosed(&mut self, open: u8, close: u8, mut part: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.take(open).filter(|()| self.depth < limits::NESTING)?;
        self.depth += 1;
        if self.peek()? != close {
            loop {
                part(self)?;
                if self.take(b',').is_none() {
                    break;
                }
            }
        }
        self.depth -= 1;
        self.take(close)
    }

    fn skip_nested(&mut self) -> Option<()> {
        match self.byte()? {
            b'{' => self.object(|json, _| json.skip()),
            _ => self.array(Self::skip),
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Option<bool> {
        let (bytes, mut escaped) = (self.text.as_bytes(), false);
        let mut place = self.place + 1;
        loop {
            place = plain_until(bytes, place);
            match *bytes.get(place)? {
                b'"' => break,
                b'\\' => (place, escaped) = (place + escape_length(&bytes[place..])?, true),
                _ => return None,
            }
        }
        self.place = place + 1;
        Some(escaped)
    }

    #[inline(always)]
    fn literal<const N: usize>(&mut self, word: &[u8; N]) -> Option<()> {
        (self.text.as_bytes().get(self.place..self.place + N)? == word).then(|| self.place += N)
    }

    fn number(&mut self) -> Option<()> {
        self.place += usize::from(self.byte() == Some(b'-'));
        match self.byte()? {
            b'0' => self.place += 1,
            _ => self.digits()?,
        }
        if self.byte() == Some(b'.') {
            self.place += 1;
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.place += 1;
            self.place += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Some(())
    }

    fn digits(&mut self) -> Option<()> {
        let count = self.text.as_bytes()[self.place..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| self.place += count)
    }
}

/// The next 16 bytes, if there are so many.
#[inline(always)]
fn lanes(bytes: &[u8], place: usize) -> Option<i8x16> {
    Some(i8x16::new(bytes.get(place..)?.first_chunk::<16>()?.map(u8::cast_signed)))
}

/// The place of the first quote, if only ASCII comes before it, with no space, backslash or control character.
#[inline(always)]
pub(super) fn bare_length(bytes: &[u8; 64]) -> Option<usize> {
    for place in [0, 16, 32, 48] {
        let lanes = lanes(bytes, place)?;
        // With a sign, all that is not ASCII is below a quote. So is `!`, which is too rare to matter.
        let marks = (lanes.cmp_eq(i8x16::splat(b'\\' as i8)) | i8x16::splat(b'#' as i8).cmp_gt(lanes)).move_mask();
        if marks != 0 {
            let end = place + marks.trailing_zeros() as usize % 16;
            return (bytes[end] == b'"').then_some(end);
        }
    }
    None
}

/// The place of the next quote, backslash or control character.
#[inline(always)]
pub(crate) fn plain_until(bytes: &[u8], mut place: usize) -> usize {
    let marks_in = |lanes: i8x16| {
        let is = |byte: u8| lanes.cmp_eq(i8x16::splat(byte.cast_signed()));
        (is(b'"') | is(b'\\') | (lanes & i8x16::splat(!0x1F)).cmp_eq(i8x16::splat(0))).move_mask()
    };
    while let Some(marks) = lanes(bytes, place).map(marks_in) {
        if marks != 0 {
            return place + marks.trailing_zeros() as usize;
        }
        place += 16;
    }
    if let Some(last) = lanes(bytes, bytes.len().saturating_sub(16)) {
        return bytes.len() - 16
            + ((marks_in(last) | 1 << 16) & -1 << (place + 16 - bytes.len())).trailing_zeros() as usize;
    }
    place + bytes[place..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

#[cold]
fn escape_length(bytes: &[u8]) -> Option<usize> {
    match bytes.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => bytes.get(2..6)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}

/// What a string with no quotes stands for. `None` if it holds half of a surrogate pair.
#[inline]
pub(crate) fn unescaped(written: &str) -> Option<Cow<'_, str>> {
    match plain_until(written.as_bytes(), 0) < written.len() {
        true => serde_json::from_str(&format!("\"{written}\"")).ok().map(Cow::Owned),
        false => Some(Cow::Borrowed(written)),
    }
}

/// Text as a JSON string, with its quotes.
pub(crate) fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Adds what [`string`] gives. It is several times as quick, for a text with no control character.
pub(crate) fn push_string(out: &mut Vec<u8>, text: &str) {
    let (start, bytes) = (out.len(), text.as_bytes());
    if plain_until(bytes, 0) == bytes.len() {
        return [b"\"", bytes, b"\""].into_iter().for_each(|part| out.extend_from_slice(part));
    }
    if bytes.iter().fold(false, |has_control, byte| has_control | (*byte < b' ')) {
        return out.extend_from_slice(string(text).as_bytes());
    }
    out.resize(start + 2 * bytes.len() + 2, 0);
    let (room, mut end, mut rest) = (&mut out[start..], 0, bytes);
    // Sixteen bytes are copied at a time, and again from each that needs a backslash before it.
    while let (Some(window), Some(block)) = (rest.first_chunk::<32>(), lanes(rest, 0)) {
        let is = |byte: u8| block.cmp_eq(i8x16::splat(byte.cast_signed()));
        let mut marks = (is(b'"') | is(b'\\')).move_mask();
        room[end + 1..][..16].copy_from_slice(&window[..16]);
        while marks != 0 {
            let place = marks.trailing_zeros() as usize % 16;
            end += 1;
            let escaped = &mut room[end + place..][..17];
            escaped[0] = b'\\';
            escaped[1..].copy_from_slice(&window[place..][..16]);
            marks &= marks - 1;
        }
        (end, rest) = (end + 16, &rest[16..]);
    }
    for byte in rest {
        room[end + 1] = b'\\';
        end += 1 + usize::from(matches!(byte, b'"' | b'\\'));
        room[end] = *byte;
    }
    (room[0], room[end + 1]) = (b'"', b'"');
    out.truncate(start + end + 2);
}

/// An object with these keys, each with the JSON of its value.
#[cfg(feature = "gate")]
pub(crate) fn object(members: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    let members = members.into_iter().map(|(key, value)| format!("{}:{}", string(key.as_ref()), value.as_ref()));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// Refuses a record that is too long or nested too deeply, whether or not it is sound.
pub(crate) fn check_limits(text: &str) -> Result<(), Error> {
    if text.len() > limits::RECORD_BYTES {
        return Err(Error::too_long());
    }
    if memchr::memchr2_iter(b'[', b'{', text.as_bytes()).nth(limits::NESTING).is_none() {
        return Ok(());
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(Error::too_deep());
        }
    }
    Ok(())
}

/// Why a cursor could not pass over `text` as one object.
pub(crate) fn fault(text: &str) -> Error {
    check_limits(text).err().unwrap_or_else(|| match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Ok(_) => Error::syntax("not a JSON object"),
        Err(error) => Error::syntax(format!("not a JSON object: {}", placed(&error))),
    })
}

/// serde_json counts lines from the start of the record, not of the file.
pub(super) fn placed(error: &serde_json::Error) -> String {
    match error.line() {
        0 | 1 => error.to_string().replace(" at line 1 column ", " at column "),
        _ => format!("{error} of the record"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_added_as_serde_writes_it() {
        let mut random = fastrand::Rng::with_seed(4);
        for letters in [&['"'][..], &['"', '\\', 'a'], &['"', 'a', 'b', 'c', 'é', '😀'], &['a', '"', '\n']] {
            for length in 0..200 {
                let text: String = (0..length).map(|_| letters[random.usize(..letters.len())]).collect();
                let mut out = b"before".to_vec();
                push_string(&mut out, &text);
                assert_eq!(String::from_utf8(out).unwrap(), format!("before{}", serde_json::json!(text)));
            }
        }
    }
}
