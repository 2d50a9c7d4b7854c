//! Remembers the layouts of lines. Most lines of a log differ from an earlier one only in the letters of their values.

use std::ops::{Range, RangeInclusive};

use wide::u8x16;

use super::hashed_id::Extent;
use super::keys::{self, KIND};
use super::layout::Layout;
use super::spelling::Speller;

const LANES: usize = 16;
/// Longer lines seldom have a twin.
const LENGTHS: Range<usize> = LANES..640;
const MOST_PER_LENGTH: usize = 8;
/// To learn a layout takes as long as to read a few lines, so in a log with no pattern it must be rare.
const MISSES_PER_REPLACEMENT: usize = 16;
/// What a string may have in place of one of these, but for a backslash.
const INTERCHANGEABLE: RangeInclusive<u8> = b'#'..=b'~';

#[derive(Default)]
pub(super) struct KnownLayouts {
    by_length: Vec<Vec<Known>>,
    /// That of the last line that fitted none.
    fresh: Layout,
    misses: usize,
}

struct Known {
    /// Where its kind ends, and the bytes before that. Other lines of its length seldom have them there.
    mark: (usize, [u8; 8]),
    /// For each 16 bytes of the line: the least value of each byte, and how much greater it may be.
    ranges: Box<[[u8x16; 2]]>,
    layout: Box<Layout>,
}

impl KnownLayouts {
    /// What [`Layout::read`] gives. `may_escape` is whether the text has a backslash.
    #[inline(always)]
    pub(super) fn of(
        &mut self,
        text: &str,
        may_escape: bool,
        line: Range<usize>,
        speller: &mut Speller,
    ) -> Option<&Layout> {
        let bytes = &text.as_bytes()[line.clone()];
        // An escape's length depends on its letters, so a line with one has no twin.
        if may_escape && has_escape(bytes) {
            return self.fresh.read(text, line, speller).map(|()| &self.fresh);
        }
        match self.by_length.get(bytes.len()).and_then(|known| known.iter().rposition(|known| known.fits(bytes))) {
            Some(place) => Some(&self.by_length[bytes.len()][place].layout),
            None => {
                self.fresh.read(text, line, speller)?;
                self.learn(bytes);
                Some(&self.fresh)
            }
        }
    }

    #[inline(never)]
    fn learn(&mut self, line: &[u8]) {
        if !LENGTHS.contains(&line.len()) {
            return;
        }
        self.by_length.resize_with(self.by_length.len().max(line.len() + 1), Vec::new);
        let known = &mut self.by_length[line.len()];
        if known.len() == MOST_PER_LENGTH {
            self.misses += 1;
            if !self.misses.is_multiple_of(MISSES_PER_REPLACEMENT) {
                return;
            }
            known.remove(0);
        }
        known.push(Known::of(line, &self.fresh));
    }
}

impl Known {
    fn of(line: &[u8], layout: &Layout) -> Self {
        let (mut least, mut more) = (line.to_vec(), vec![0; line.len()]);
        let mut loosen = |Extent(start, end): Extent, is_string: bool| {
            for place in start as usize..end as usize {
                let range = match line[place] {
                    byte if is_string && INTERCHANGEABLE.contains(&byte) => INTERCHANGEABLE,
                    b'0'..=b'9' if !is_string && line[place - 1].is_ascii_digit() => b'0'..=b'9',
                    // A number may not start with a zero and another digit.
                    b'1'..=b'9' if !is_string => b'1'..=b'9',
                    _ => continue,
                };
                (least[place], more[place]) = (*range.start(), range.end() - range.start());
            }
        };
        for key in (0..keys::COUNT).filter(|key| *key != KIND && layout.stated & 1 << key != 0) {
            loosen(layout.values[key], layout.numbers & 1 << key == 0);
        }
        for json in layout.others.iter().map(|(_, json, _)| *json).chain(layout.actor) {
            match line[json.0 as usize] {
                b'"' => loosen(json, true),
                b'0'..=b'9' => loosen(json, false),
                _ => {}
            }
        }
        let end_of_kind = layout.values[KIND].1 as usize;
        let mark = (end_of_kind, line[..end_of_kind].last_chunk().copied().unwrap_or_default());
        let ranges = lanes(&least).zip(lanes(&more)).map(<[u8x16; 2]>::from).collect();
        Self { mark, ranges, layout: Box::new(layout.clone()) }
    }

    /// The line has the same length, and no backslash.
    #[inline(always)]
    fn fits(&self, line: &[u8]) -> bool {
        let faults =
            |bytes: &[u8; LANES], [least, more]: &[u8x16; 2]| (u8x16::new(*bytes) - *least).saturating_sub(*more);
        let Some((last, (of_last, of_whole))) = line.last_chunk().zip(self.ranges.split_last()) else {
            return false;
        };
        line[..self.mark.0].last_chunk() == Some(&self.mark.1) && {
            let whole = line.as_chunks().0.iter().zip(of_whole);
            let all = whole.fold(faults(last, of_last), |all, (bytes, range)| all | faults(bytes, range));
            all.cmp_eq(u8x16::splat(0)).move_mask() == 0xFFFF
        }
    }
}

pub(super) fn has_escape(text: &[u8]) -> bool {
    memchr::memchr(b'\\', text).is_some()
}

/// Last come the last 16 bytes, which may overlap the others.
fn lanes(bytes: &[u8]) -> impl Iterator<Item = u8x16> {
    bytes.as_chunks().0.iter().chain(bytes.last_chunk()).map(|bytes| u8x16::new(*bytes))
}
