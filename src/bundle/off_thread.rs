//! Writes, and may compress, on a thread of its own, so that the thread that judges need not wait.

use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use flate2::Compression;
use flate2::write::GzEncoder;

/// The next level makes the files a quarter smaller, and a compact export a tenth slower.
const LEVEL: Compression = Compression::fast();
const WRITES_AHEAD: usize = 16;

/// Give it large writes: each is copied and handed over.
pub(super) struct OffThread<W> {
    chunks: SyncSender<Vec<u8>>,
    worker: Option<JoinHandle<io::Result<W>>>,
}

impl<W: Write + Send + 'static> OffThread<W> {
    pub(super) fn new(mut out: W, compresses: bool) -> Self {
        let (chunks, received) = mpsc::sync_channel::<Vec<u8>>(WRITES_AHEAD);
        let worker = thread::spawn(move || {
            if !compresses {
                return received.iter().try_for_each(|chunk| out.write_all(&chunk)).map(|()| out);
            }
            let mut encoder = GzEncoder::new(out, LEVEL);
            received.iter().try_for_each(|chunk| encoder.write_all(&chunk))?;
            encoder.finish()
        });
        Self { chunks, worker: Some(worker) }
    }
}

impl<W> OffThread<W> {
    pub(super) fn finish(self) -> io::Result<W> {
        drop(self.chunks);
        result_of(self.worker)
    }
}

fn result_of<W>(worker: Option<JoinHandle<io::Result<W>>>) -> io::Result<W> {
    worker
        .and_then(|worker| worker.join().ok())
        .unwrap_or_else(|| Err(io::Error::other("the thread that writes has ended")))
}

impl<W> Write for OffThread<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.chunks.send(bytes.to_vec()) {
            Ok(()) => Ok(bytes.len()),
            // The worker stops early only if it could not write.
            Err(_) => result_of(self.worker.take()).map(|_| 0),
        }
    }

    /// Only [`OffThread::finish`] writes everything out.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
