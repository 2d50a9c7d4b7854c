//! Finds where a JSON object ends, by its brackets alone, in bytes that come a part at a time.

/// A damaged object ends with its line where the next one cannot be part of it, so that later records are still found.
#[derive(Default)]
pub(super) struct Extent {
    seen: usize,
    objects: usize,
    arrays: usize,
    in_string: bool,
    /// The last byte that was not white space.
    last: u8,
    /// Whether its first line is only the opening brace. `None` until that line ends.
    is_spread: Option<bool>,
}

impl Extent {
    /// For the rest of an object that is open already.
    pub(super) fn inside_object() -> Self {
        Self { objects: 1, is_spread: Some(true), ..Self::default() }
    }

    /// Its length, or `None` if it goes on past these bytes. Call it again with the same bytes and more.
    pub(super) fn end(&mut self, bytes: &[u8]) -> Option<usize> {
        loop {
            if self.in_string {
                let rest = bytes.get(self.seen..)?;
                self.seen += rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | b'\n')).unwrap_or(rest.len());
            }
            let byte = *bytes.get(self.seen)?;
            match byte {
                b'\n' if self.in_string || !self.goes_on_with(*bytes.get(self.seen + 1)?) => return Some(self.seen),
                b'\\' if self.in_string => self.seen += usize::from(*bytes.get(self.seen + 1)? != b'\n'),
                b'"' => self.in_string = !self.in_string,
                b'{' => self.objects += 1,
                b'}' if self.objects <= 1 => return Some(self.seen + 1),
                b'}' => self.objects -= 1,
                b'[' => self.arrays += 1,
                b']' => self.arrays = self.arrays.saturating_sub(1),
                _ => {}
            }
            self.seen += 1;
            if byte > b' ' {
                self.last = byte;
            }
        }
    }

    /// Whether a line that starts with this byte belongs to the object.
    fn goes_on_with(&mut self, first: u8) -> bool {
        let is_spread = *self.is_spread.get_or_insert(self.last == b'{' && self.objects == 1);
        let wants_value = match self.last {
            b'[' => true,
            b',' => self.arrays > 0,
            b':' => is_spread,
            _ => false,
        };
        match first {
            b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'}' | b']' | b',' | b':' => true,
            b'{' => wants_value,
            _ => wants_value || is_spread,
        }
    }
}
