//! Reads a bundle's files, and no more of one at a time than an export can have written.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::Fault;
use crate::bundle::manifest::Manifest;
use crate::bundle::{GRAPH_JSON, GRAPH_PROV, SOURCES, stored_name};
use crate::limits;

/// No file that is read whole is longer.
const MOST_BYTES: usize = 16 << 20;

/// A bundle's folder, of which only plain files are read.
pub(super) struct Folder<'f> {
    pub(super) path: &'f Path,
    pub(super) is_compact: bool,
}

/// Fails once a line grows past the limit.
pub(super) struct ShortLines {
    file: Box<dyn Read>,
    limit: usize,
    /// Bytes since the last line break.
    length: usize,
}

impl<'f> Folder<'f> {
    pub(super) fn of(path: &'f Path, manifest: &Manifest) -> Self {
        Self { path, is_compact: manifest.compact }
    }

    /// A link could lead out of the bundle, and a pipe could block for ever.
    pub(super) fn plain_file(&self, name: &str) -> Result<PathBuf, Fault> {
        let mut path = self.path.to_owned();
        for part in name.split('/') {
            if matches!(part, "" | "." | "..") || part.contains(['\\', ':']) {
                return Err(Fault::new(name, "is not a path inside the bundle"));
            }
            path.push(part);
            if path.symlink_metadata().map_err(|cause| Fault::unreadable(name, &cause))?.is_symlink() {
                return Err(Fault::new(name, "is behind a link"));
            }
        }
        if path.is_file() { Ok(path) } else { Err(Fault::new(name, "is not a plain file")) }
    }

    fn open(&self, name: &str) -> Result<File, Fault> {
        File::open(self.plain_file(name)?).map_err(|cause| Fault::unreadable(name, &cause))
    }

    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>, Fault> {
        let (mut file, mut bytes) = (self.open(name)?.take(MOST_BYTES as u64 + 1), Vec::new());
        file.read_to_end(&mut bytes).map_err(|cause| Fault::unreadable(name, &cause))?;
        if bytes.len() > MOST_BYTES {
            return Err(Fault::new(name, format!("is longer than the limit of {MOST_BYTES} bytes")));
        }
        Ok(bytes)
    }

    pub(super) fn stream(&self, name: &str) -> Result<BufReader<ShortLines>, Fault> {
        // These files quote records, and JSON can take six bytes to quote one.
        let quotes_records = [SOURCES, GRAPH_JSON, GRAPH_PROV].contains(&name);
        let limit = if quotes_records { 7 * limits::RECORD_BYTES } else { limits::RECORD_BYTES };
        let stored = stored_name(name, self.is_compact);
        let file = self.open(&stored)?;
        let file: Box<dyn Read> = if stored == name { Box::new(file) } else { Box::new(MultiGzDecoder::new(file)) };
        Ok(BufReader::with_capacity(128 << 10, ShortLines { file, limit, length: 0 }))
    }

    /// Each line with its number.
    pub(super) fn lines<'n>(
        &self,
        name: &'n str,
    ) -> Result<impl Iterator<Item = Result<(usize, Vec<u8>), Fault>> + use<'n>, Fault> {
        Ok((1..).zip(self.stream(name)?.split(b'\n')).map(move |(number, line)| match line {
            Ok(line) => Ok((number, line)),
            Err(cause) => Err(Fault::unreadable(name, &cause).at(number)),
        }))
    }
}

impl Read for ShortLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let bytes = &buffer[..count];
        if self.length + memchr::memchr(b'\n', bytes).unwrap_or(count) > self.limit {
            return Err(io::Error::other(format!("a line is longer than the limit of {} bytes", self.limit)));
        }
        self.length = memchr::memrchr(b'\n', bytes).map_or(self.length + count, |last| count - last - 1);
        Ok(count)
    }
}
