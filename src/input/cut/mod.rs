//! Cuts a stream of bytes into records, without parsing them.

mod extent;
mod json;
mod list;
mod table;

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

pub(crate) use table::Table;

use super::decode::Bytes;
use crate::Error;
use crate::mapping::Mapping;

/// Small enough that a batch and its observations are still in the cache when the engine takes them.
pub(super) const BATCH_BYTES: usize = 256 << 10;
const BATCH_RECORDS: usize = 4096;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Whole records, as many as one read gave.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    pub(super) frames: Vec<Frame>,
    /// If the records are rows.
    pub(super) table: Option<Arc<Table>>,
    /// Whether the log is an array or a list: an export, not a live stream.
    pub(super) is_listed: bool,
    /// Whether the log has ended with a list that has further pages.
    pub(super) has_more: bool,
}

pub(super) struct Frame {
    pub(super) line: u64,
    /// How many records started on this line before it.
    pub(super) earlier_on_line: u32,
    pub(super) span: Result<Range<usize>, Box<Error>>,
}

pub(super) struct Cutter {
    /// `None` once it has ended.
    reader: Option<Bytes>,
    mapping: Arc<Mapping>,
    is_file: bool,
    buffer: Vec<u8>,
    unread: Range<usize>,
    line: u64,
    /// The line of the last record, and how many started there before it.
    last: (u64, u32),
    form: Form,
}

enum Form {
    Unknown,
    Json(json::Framer),
    Table(Arc<Table>),
    Finished,
}

/// The bytes at hand. A framer moves past those that it is done with.
struct Window<'b> {
    bytes: &'b [u8],
    line: u64,
    /// No more bytes will come.
    at_end: bool,
    /// More bytes can be had with no wait.
    is_file: bool,
}

/// What starts at the front of the window.
enum Step {
    /// A record of this many bytes, on one line.
    Line(usize),
    /// A record of this many bytes, which may span lines.
    Lines(usize),
    Bad(Error),
    /// Nothing after this can be read.
    Fatal(Error),
    /// Nothing yet, or at the end nothing more.
    Exhausted,
}

impl Window<'_> {
    #[inline]
    fn advance(&mut self, count: usize) {
        self.bytes = &self.bytes[count..];
    }

    fn advance_over_lines(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.bytes[..count]).count() as u64;
        self.advance(count);
    }

    /// Concatenated files can have a byte order mark in the middle.
    fn may_be_at_mark(&self) -> bool {
        !self.at_end && BYTE_ORDER_MARK.starts_with(self.bytes)
    }
}

impl Cutter {
    /// `mapping` says what a table's header looks like.
    pub(super) fn new(reader: Bytes, mapping: Arc<Mapping>, is_file: bool) -> Self {
        let (reader, buffer) = (Some(reader), Vec::new());
        Self { reader, mapping, is_file, buffer, unread: 0..0, line: 1, last: (0, 0), form: Form::Unknown }
    }

    /// Frames what is at hand.
    fn cut(&mut self) -> Batch {
        let bytes = &self.buffer[self.unread.clone()];
        let mut window = Window { bytes, line: self.line, at_end: self.reader.is_none(), is_file: self.is_file };
        let mut batch = Batch { frames: Vec::with_capacity((bytes.len() / 96).min(BATCH_RECORDS)), ..Batch::default() };
        while batch.frames.len() < BATCH_RECORDS {
            let step = self.form.step(&mut window, &self.mapping);
            let (line, start) = (window.line, bytes.len() - window.bytes.len());
            let span = match step {
                Step::Line(length) => {
                    window.advance(length);
                    Ok(start..start + length)
                }
                Step::Lines(length) => {
                    window.advance_over_lines(length);
                    Ok(start..start + length)
                }
                Step::Bad(error) => Err(Box::new(error)),
                Step::Fatal(error) => {
                    self.form = Form::Finished;
                    Err(Box::new(error))
                }
                Step::Exhausted if window.at_end => {
                    let form = std::mem::replace(&mut self.form, Form::Finished);
                    batch.has_more = matches!(form, Form::Json(framer) if framer.has_more);
                    break;
                }
                Step::Exhausted => break,
            };
            match &self.form {
                Form::Json(framer) => batch.is_listed |= framer.is_in_array(),
                Form::Table(table) if batch.table.is_none() => batch.table = Some(Arc::clone(table)),
                _ => {}
            }
            self.last = (line, if self.last.0 == line { self.last.1.saturating_add(1) } else { 0 });
            batch.frames.push(Frame { line, earlier_on_line: self.last.1, span });
            if let Form::Json(framer) = &mut self.form {
                framer.lines_between_others(&mut window, |window, length| {
                    let start = bytes.len() - window.bytes.len();
                    self.last = (window.line, 0);
                    batch.frames.push(Frame { line: window.line, earlier_on_line: 0, span: Ok(start..start + length) });
                    batch.frames.len() < BATCH_RECORDS
                });
            }
        }
        let used = bytes.len() - window.bytes.len();
        batch.bytes = bytes[..used].to_vec();
        (self.line, self.unread.start) = (window.line, self.unread.start + used);
        batch
    }

    /// Reads once, so that what a slow pipe has sent is judged without waiting for more.
    fn fill(&mut self) -> io::Result<()> {
        let Some(reader) = &mut self.reader else { return Ok(()) };
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let room = self.unread.end..self.unread.end + BATCH_BYTES;
        self.buffer.resize(self.buffer.len().max(room.end), 0);
        match reader.read(&mut self.buffer[room]) {
            Ok(0) => self.reader = None,
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Iterator for Cutter {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        loop {
            if matches!(self.form, Form::Finished) {
                return None;
            }
            let batch = self.cut();
            if !batch.frames.is_empty() || batch.has_more {
                return Some(batch);
            }
            if let Err(cause) = self.fill() {
                self.form = Form::Finished;
                let span = Err(Box::new(Error::syntax(format!("cannot read on: {cause}"))));
                return Some(Batch { frames: vec![Frame { line: self.line, earlier_on_line: 0, span }], ..batch });
            }
        }
    }
}

impl Form {
    #[inline(always)]
    fn step(&mut self, window: &mut Window, mapping: &Mapping) -> Step {
        match self {
            Self::Json(framer) => framer.step(window),
            Self::Table(table) => table.step(window),
            Self::Unknown => self.recognise(window, mapping),
            Self::Finished => Step::Exhausted,
        }
    }

    #[cold]
    fn recognise(&mut self, window: &mut Window, mapping: &Mapping) -> Step {
        *self = match table::find_header(window, mapping) {
            Ok(table::Header::Found(table)) => Self::Table(Arc::new(table)),
            Ok(table::Header::Json) => Self::Json(json::Framer::default()),
            Ok(table::Header::NotYet) => return Step::Exhausted,
            Err(error) => return Step::Fatal(error),
        };
        self.step(window, mapping)
    }
}
