//! Formats and writes on a thread of its own, so that neither holds up the thread that judges.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{mem, thread};

use crate::model::prefetch_room;

const BATCH_BYTES: usize = 256 << 10;
const BATCH_ITEMS: usize = 2048;

/// A buffered writer with two batches: one is filled while the other is written. Dropping it flushes it.
pub(crate) struct BackgroundWriter<T> {
    filling: Batch<T>,
    to_write: Sender<Batch<T>>,
    /// Gives each batch back, once it is written.
    written: Receiver<io::Result<Batch<T>>>,
    is_writing: bool,
}

/// The bytes come first.
struct Batch<T> {
    bytes: Vec<u8>,
    items: Vec<T>,
}

impl<T: Send + 'static> BackgroundWriter<T> {
    pub(crate) fn new(mut out: impl Write + Send + 'static, format: fn(&mut Vec<u8>, &T) -> io::Result<()>) -> Self {
        let ((to_write, full), (done, written)) = (mpsc::channel::<Batch<T>>(), mpsc::channel());
        thread::spawn(move || {
            for mut batch in full {
                let formatted = batch.items.iter().try_for_each(|item| format(&mut batch.bytes, item));
                let result = formatted.and_then(|()| out.write_all(&batch.bytes)).and_then(|()| out.flush());
                let _ = done.send(result.map(|()| batch));
            }
        });
        Self { filling: Batch::new(), to_write, written, is_writing: false }
    }
}

impl<T> BackgroundWriter<T> {
    /// Takes the items out of the list.
    #[inline]
    pub(crate) fn append(&mut self, items: &mut Vec<T>) -> io::Result<()> {
        prefetch_room(&self.filling.items);
        self.filling.items.append(items);
        if self.filling.items.len() >= BATCH_ITEMS { self.hand_over() } else { Ok(()) }
    }

    /// Waits for the batch that is being written, if there is one.
    fn take_back(&mut self) -> io::Result<Batch<T>> {
        if !mem::take(&mut self.is_writing) {
            return Ok(Batch::new());
        }
        let mut batch = self.written.recv().map_err(io::Error::other)??;
        batch.bytes.clear();
        // Memory that another thread has freed is slow to use again.
        batch.items.clear();
        Ok(batch)
    }

    #[cold]
    fn hand_over(&mut self) -> io::Result<()> {
        // After a failure nothing more may be written, or the output would have a gap in it.
        let empty = self.take_back().inspect_err(|_| self.filling = Batch::new())?;
        let sent = self.to_write.send(mem::replace(&mut self.filling, empty));
        self.is_writing = sent.is_ok();
        sent.map_err(|_| io::Error::other("the thread that writes has ended"))
    }
}

impl<T> Batch<T> {
    fn new() -> Self {
        Self { bytes: Vec::new(), items: Vec::new() }
    }
}

impl<T> Write for BackgroundWriter<T> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.filling.bytes.len() + bytes.len() > BATCH_BYTES || !self.filling.items.is_empty() {
            self.hand_over()?;
        }
        self.filling.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hand_over()?;
        self.take_back().map(drop)
    }
}

impl<T> Drop for BackgroundWriter<T> {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn every_byte_arrives_in_order_even_without_a_flush() {
        let (mut reader, writer) = io::pipe().unwrap();
        let lines: Vec<_> = (0..200_000).map(|number| format!("{number}\n")).collect();
        let (mut read, expected) = (String::new(), lines.concat());
        thread::spawn(move || {
            let mut out = BackgroundWriter::new(writer, |bytes, line: &String| bytes.write_all(line.as_bytes()));
            for (number, line) in lines.into_iter().enumerate() {
                let is_item = number > 100_000 && number % 5000 > 2;
                if is_item { out.append(&mut vec![line]) } else { out.write_all(line.as_bytes()) }.unwrap();
            }
        });
        reader.read_to_string(&mut read).unwrap();
        assert!(read == expected);
    }

    #[test]
    fn a_failure_to_write_is_reported_by_the_flush() {
        let mut out = BackgroundWriter::new(io::pipe().unwrap().1, |_, (): &()| Ok(()));
        out.write_all(b"lost").unwrap();
        assert_eq!(out.flush().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
