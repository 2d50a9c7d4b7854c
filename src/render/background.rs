//! Writes on a thread of its own, so that the system's copying does not hold up the thread that judges.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{mem, thread};

const BUFFER_BYTES: usize = 256 << 10;

/// A buffered writer with two buffers: one is filled while the other is written. Dropping it flushes it.
pub(crate) struct BackgroundWriter {
    filling: Vec<u8>,
    to_write: Sender<Vec<u8>>,
    /// Gives each buffer back, once it is written.
    written: Receiver<io::Result<Vec<u8>>>,
    is_writing: bool,
}

impl BackgroundWriter {
    pub(crate) fn new(mut out: impl Write + Send + 'static) -> Self {
        let ((to_write, full), (done, written)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        thread::spawn(move || {
            for mut buffer in full {
                let result = out.write_all(&buffer).and_then(|()| out.flush());
                buffer.clear();
                let _ = done.send(result.map(|()| buffer));
            }
        });
        Self { filling: Vec::with_capacity(BUFFER_BYTES), to_write, written, is_writing: false }
    }

    /// Waits for the buffer that is being written, if there is one.
    fn take_back(&mut self) -> io::Result<Vec<u8>> {
        if !mem::take(&mut self.is_writing) {
            return Ok(Vec::new());
        }
        self.written.recv().map_err(io::Error::other)?
    }

    #[cold]
    fn hand_over(&mut self) -> io::Result<()> {
        // After a failure nothing more may be written, or the output would have a gap in it.
        let empty = self.take_back().inspect_err(|_| self.filling.clear())?;
        self.to_write.send(mem::replace(&mut self.filling, empty)).map_err(io::Error::other)?;
        self.is_writing = true;
        Ok(())
    }
}

impl Write for BackgroundWriter {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.filling.len() + bytes.len() > BUFFER_BYTES {
            self.hand_over()?;
        }
        self.filling.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hand_over()?;
        self.take_back().map(drop)
    }
}

impl Drop for BackgroundWriter {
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
            let mut out = BackgroundWriter::new(writer);
            lines.iter().for_each(|line| out.write_all(line.as_bytes()).unwrap());
        });
        reader.read_to_string(&mut read).unwrap();
        assert!(read == expected);
    }

    #[test]
    fn a_failure_to_write_is_reported_by_the_flush() {
        let mut out = BackgroundWriter::new(io::pipe().unwrap().1);
        out.write_all(b"lost").unwrap();
        assert_eq!(out.flush().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}
