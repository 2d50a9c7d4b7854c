//! Cuts JSON Lines into chunks, parses them on several threads, and yields them in order.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use crate::model::Draft;
use crate::{Error, Observation, limits};

/// Small enough that a chunk and its observations are still in the cache when the engine takes them.
const CHUNK_BYTES: usize = 128 << 10;

pub(super) struct Chunk {
    text: String,
    records: Vec<(u64, Range<usize>, Result<Observation, Error>)>,
}

struct Cutter {
    reader: Option<Box<dyn Read + Send>>,
    rest: Vec<u8>,
    next_line: u64,
}

pub(super) fn parse(
    reader: Box<dyn Read + Send>,
    name: &str,
    threads: NonZeroUsize,
) -> Box<dyn Iterator<Item = io::Result<Chunk>>> {
    let (mut cutter, name) = (Cutter { reader: Some(reader), rest: Vec::new(), next_line: 1 }, name.to_owned());
    if threads.get() == 1 {
        let next = move || Some(cutter.cut().transpose()?.map(|(line, bytes)| Chunk::parse(bytes, line, &name)));
        return Box::new(std::iter::from_fn(next));
    }
    // Each cut takes its place in the queue under the lock, so chunks come out in order.
    let (queue, ordered) = mpsc::sync_channel(4 * threads.get());
    let shared = Arc::new(Mutex::new((cutter, queue)));
    for _ in 0..threads.get() {
        let (shared, name) = (Arc::clone(&shared), name.clone());
        // Not joined: after a fault, a worker may be blocked on standard input for ever.
        thread::spawn(move || {
            let take = || {
                let (cutter, queue) = &mut *shared.lock().ok()?;
                let cut = cutter.cut().transpose()?;
                let (sender, receiver) = mpsc::sync_channel(1);
                queue.send(receiver).ok().map(|()| (cut, sender))
            };
            while let Some((cut, sender)) = take() {
                let _ = sender.send(cut.map(|(line, bytes)| Chunk::parse(bytes, line, &name)));
            }
        });
    }
    let receive = |chunk: mpsc::Receiver<_>| chunk.recv().unwrap_or_else(|_| Err(io::Error::other("a reader stopped")));
    Box::new(ordered.into_iter().map(receive))
}

impl Cutter {
    /// Whole lines, with the number of the first.
    fn cut(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        let mut bytes = std::mem::take(&mut self.rest);
        while let Some(mut reader) = self.reader.take() {
            let start = bytes.len();
            bytes.resize(start + CHUNK_BYTES, 0);
            let count = reader.read(&mut bytes[start..])?;
            bytes.truncate(start + count);
            let last_newline = memchr::memrchr(b'\n', &bytes[start..]);
            // A line past the limit ends the reading, and is refused when it is parsed.
            if count > 0 && (last_newline.is_some() || bytes.len() <= limits::RECORD_BYTES) {
                self.reader = Some(reader);
            }
            if let Some(end) = last_newline {
                self.rest = bytes.split_off(start + end + 1);
                break;
            }
        }
        let first_line = self.next_line;
        self.next_line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        Ok((!bytes.is_empty()).then_some((first_line, bytes)))
    }
}

impl Chunk {
    fn parse(bytes: Vec<u8>, first_line: u64, name: &str) -> Self {
        let (text, damaged) = match String::from_utf8(bytes) {
            Ok(text) => (text, false),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let whole_lines = memchr::memrchr(b'\n', valid).map_or(0, |end| end + 1);
                (String::from_utf8_lossy(&valid[..whole_lines]).into_owned(), true)
            }
        };
        let (mut records, mut start, mut last) = (Vec::with_capacity(text.len() / 128), 0, first_line);
        for (line, end) in (first_line..).zip(memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()])) {
            let record = &text[start..end];
            if !record.trim_ascii().is_empty() || record.len() > limits::RECORD_BYTES {
                let id = || Some(format!("{name}:{line}"));
                records.push((line, start..end, Draft::from_json(record).and_then(|draft| draft.finish(id))));
            }
            (start, last) = (end + 1, line);
        }
        if damaged {
            records.push((last, 0..0, Err(Error::Syntax { cause: "not UTF-8 text".to_owned() })));
        }
        Self { text, records }
    }

    pub(super) fn records(&self) -> impl Iterator<Item = (u64, &str, Result<&Observation, &Error>)> {
        self.records.iter().map(|(line, range, parsed)| (*line, &self.text[range.clone()], parsed.as_ref()))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.text.len() as u64
    }
}
