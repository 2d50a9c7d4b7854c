//! Frames JSON: objects on lines or spread over them, one after another or in arrays and Stripe lists.

use super::extent::Extent;
use super::{BYTE_ORDER_MARK, Step, Window, list};
use crate::{Error, limits};

/// How far past white space a framer looks to tell what it is in.
const LOOKAHEAD: usize = 4096;

#[derive(Default)]
pub(super) struct Framer {
    /// The arrays that are open. That of a list has the text before it.
    open: Vec<Option<String>>,
    /// The text before the array of a list whose remaining keys come next.
    closing: Option<String>,
    /// What is known of the unfinished record, so that no byte is looked at again.
    extent: Option<Extent>,
    searched: usize,
    is_mid_line: bool,
    /// Passing over a line that is too long.
    is_discarding: bool,
    /// What the last list said.
    pub(super) has_more: bool,
}

impl Framer {
    pub(super) fn is_in_array(&self) -> bool {
        !self.open.is_empty()
    }

    /// Nearly all of JSON Lines: from the end of a line, objects that are each on a line, with another on the next.
    /// `take` is given the window at each, with its length, and says whether it has room for more.
    #[inline(always)]
    pub(super) fn lines_between_others(&mut self, window: &mut Window, mut take: impl FnMut(&Window, usize) -> bool) {
        let mut goes_on = self.open.is_empty() && self.closing.is_none() && self.extent.is_none() && self.searched == 0;
        while goes_on
            && let [b'\n', bytes @ ..] | [b'\r', b'\n', bytes @ ..] = window.bytes
            && let Some((line @ [b'{', ..], [_, b'{', ..])) =
                memchr::memchr(b'\n', bytes).map(|end| bytes.split_at(end))
            && let line @ [.., b'}'] = line.strip_suffix(b"\r").unwrap_or(line)
            && line.len() <= limits::RECORD_BYTES
            && list::head(line).is_none()
        {
            (window.bytes, window.line) = (bytes, window.line + 1);
            (self.is_mid_line, self.is_discarding) = (true, false);
            goes_on = take(window, line.len());
            window.advance(line.len());
        }
    }

    #[inline(never)]
    pub(super) fn step(&mut self, window: &mut Window) -> Step {
        loop {
            let step = match window.bytes.first() {
                _ if self.closing.is_some() => self.close_list(window),
                None if window.at_end && !self.open.is_empty() => Some(cut_off()),
                None => Some(Step::Exhausted),
                Some(b'\n') => {
                    (window.line, self.is_mid_line, self.is_discarding) = (window.line + 1, false, false);
                    pass(window, 1)
                }
                _ if self.is_discarding => {
                    pass(window, memchr::memchr(b'\n', window.bytes).unwrap_or(window.bytes.len()))
                }
                Some(b'{') => self.object(window),
                // The last two are the end of a DOS file and the separator of RFC 7464.
                Some(b' ' | b'\t' | b'\r' | b',' | 0x1A | 0x1E) => pass(window, 1),
                Some(b'[') => self.open_array(window),
                Some(b']') if !self.open.is_empty() => {
                    self.closing = self.open.pop().flatten();
                    pass(window, 1)
                }
                _ if window.bytes.starts_with(BYTE_ORDER_MARK) => pass(window, BYTE_ORDER_MARK.len()),
                _ if window.may_be_at_mark() => Some(Step::Exhausted),
                _ => Some(self.junk(window)),
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    /// `None` if the object is a list, whose records come next.
    #[inline]
    fn object(&mut self, window: &mut Window) -> Option<Step> {
        let whole_line = match self.open.is_empty() && !self.is_mid_line && self.extent.is_none() {
            true => self.whole_line(window),
            false => None,
        };
        let step = whole_line.unwrap_or_else(|| self.measure(window, Extent::default()));
        let record = match step {
            Step::Line(length) | Step::Lines(length) => &window.bytes[..length],
            Step::Exhausted => return Some(step),
            Step::Bad(_) | Step::Fatal(_) => window.bytes,
        };
        (self.searched, self.is_mid_line) = (0, true);
        let Some(head) = list::head(record) else { return Some(step) };
        window.advance_over_lines(head.len() + 1);
        self.is_discarding = false;
        self.enter(Some(head))
    }

    /// A line that starts and ends like an object is taken for one, unread. This is what keeps JSON Lines fast.
    #[inline]
    fn whole_line(&mut self, window: &Window) -> Option<Step> {
        let end = match memchr::memchr(b'\n', &window.bytes[self.searched..]) {
            Some(place) => self.searched + place,
            None if window.at_end => window.bytes.len(),
            None => {
                self.searched = window.bytes.len();
                return (self.searched <= limits::RECORD_BYTES).then_some(Step::Exhausted);
            }
        };
        let (line, rest) = window.bytes.split_at(end);
        let line = line.trim_ascii_end();
        match next_byte(rest) {
            _ if line.last() != Some(&b'}') || line.len() > limits::RECORD_BYTES => None,
            Some(b',' | b'}' | b']') => None,
            None if window.is_file && !window.at_end && rest.len() < LOOKAHEAD => Some(Step::Exhausted),
            _ => Some(Step::Line(line.len())),
        }
    }

    fn measure(&mut self, window: &Window, fresh: Extent) -> Step {
        let mut extent = self.extent.take().unwrap_or(fresh);
        match extent.end(window.bytes).or(window.at_end.then(|| window.bytes.trim_ascii_end().len())) {
            Some(length) if length <= limits::RECORD_BYTES => Step::Lines(length),
            None if window.bytes.len() <= limits::RECORD_BYTES => {
                self.extent = Some(extent);
                Step::Exhausted
            }
            _ => self.too_long(window),
        }
    }

    /// After a line the next record can be found, but not after a part of an array or of a spread-out object.
    fn too_long(&mut self, window: &Window) -> Step {
        self.is_discarding = true;
        let is_line = self.open.is_empty() && !window.bytes[..limits::RECORD_BYTES].contains(&b'\n');
        if is_line { Step::Bad(Error::too_long()) } else { Step::Fatal(Error::too_long()) }
    }

    fn open_array(&mut self, window: &mut Window) -> Option<Step> {
        match next_byte(&window.bytes[1..]) {
            None if !window.at_end && window.bytes.len() < LOOKAHEAD => Some(Step::Exhausted),
            None | Some(b'{' | b'[' | b']') => pass(window, 1).or_else(|| self.enter(None)),
            _ => Some(self.junk(window)),
        }
    }

    fn enter(&mut self, list_head: Option<String>) -> Option<Step> {
        self.open.push(list_head);
        (self.open.len() > limits::NESTING).then(|| Step::Fatal(Error::too_deep()))
    }

    fn close_list(&mut self, window: &mut Window) -> Option<Step> {
        let length = match self.measure(window, Extent::inside_object()) {
            Step::Lines(length) => length,
            other => return Some(other),
        };
        let has_more = list::has_more(&self.closing.take()?, &window.bytes[..length]);
        window.advance_over_lines(length);
        has_more.map(|has_more| self.has_more = has_more).err().map(Step::Bad)
    }

    /// What is not an object is framed all the same, for the parser to refuse.
    fn junk(&mut self, window: &Window) -> Step {
        let end = match self.open.is_empty() {
            true => memchr::memchr(b'\n', window.bytes),
            false => memchr::memchr3(b'\n', b',', b']', window.bytes),
        };
        match end.or(window.at_end.then_some(window.bytes.len())) {
            Some(length) if length <= limits::RECORD_BYTES => Step::Line(length),
            None if window.bytes.len() <= limits::RECORD_BYTES => Step::Exhausted,
            _ => self.too_long(window),
        }
    }
}

#[inline]
fn pass(window: &mut Window, count: usize) -> Option<Step> {
    window.advance(count);
    None
}

#[inline]
fn next_byte(bytes: &[u8]) -> Option<u8> {
    bytes.iter().take(LOOKAHEAD).copied().find(|byte| !byte.is_ascii_whitespace())
}

fn cut_off() -> Step {
    Step::Fatal(Error::syntax("the log ends inside an array, with no closing `]`; it is cut off"))
}
