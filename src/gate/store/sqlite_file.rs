//! Makes sure that a path is our store before SQLite opens it, since opening can write to the file.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Missing, StoreError};

/// "CSGN", in the file's header.
pub(super) const APPLICATION_ID: i32 = 0x4353_474E;
const MAGIC: &[u8] = b"SQLite format 3\0";

#[derive(Clone)]
pub(super) struct SqliteFile {
    /// Absolute, so that SQLite never reads it as a URI.
    pub(super) path: PathBuf,
    identity: (u64, u64),
}

impl SqliteFile {
    /// Closing any handle on a file drops all of a process's POSIX locks on it, SQLite's too.
    /// So this must not run while the process has a connection.
    pub(super) fn inspect(path: &Path, missing: Missing) -> Result<Self, StoreError> {
        let size = match fs::metadata(path) {
            Ok(found) if found.is_file() => found.len(),
            Ok(_) => return Err(StoreError::Foreign("it is a folder or a device, not a file".to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            Err(error) => return Err(StoreError::failed(error)),
        };
        match size {
            0 => start(path, missing)?,
            _ => check_header(path)?,
        }
        let path = fs::canonicalize(path).map_err(StoreError::failed)?;
        let found = fs::metadata(&path).map_err(StoreError::failed)?;
        if names(&found) > 1 {
            let cause = "the file has several hard links, and SQLite cannot lock one name against another";
            return Err(StoreError::failed(cause));
        }
        Ok(Self { path, identity: identity(&found) })
    }

    /// SQLite would go on writing to a file that was deleted or replaced, where nobody could find it.
    pub(super) fn check_in_place(&self) -> Result<(), StoreError> {
        match fs::metadata(&self.path) {
            Ok(found) if identity(&found) == self.identity => Ok(()),
            _ => Err(StoreError::failed("the file was moved, deleted or replaced")),
        }
    }
}

/// The size of the write-ahead log beside the file, if there is one.
pub(super) fn write_ahead_bytes(path: &Path) -> Option<u64> {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    fs::metadata(name).ok().map(|log| log.len())
}

fn start(path: &Path, missing: Missing) -> Result<(), StoreError> {
    // Another process may have made the store since the file was looked at.
    if write_ahead_bytes(path).is_some_and(|bytes| bytes > 0) && !fs::metadata(path).is_ok_and(|file| file.len() > 0) {
        return Err(StoreError::damaged("the file is missing or empty, but its -wal file is not"));
    }
    if missing == Missing::Refuse {
        return Err(StoreError::failed("there is no store here; name it with --store"));
    }
    let mut options = File::options();
    // The log holds customers' data.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map(drop).map_err(StoreError::failed)
}

fn check_header(path: &Path) -> Result<(), StoreError> {
    let mut header = Vec::new();
    File::open(path).and_then(|file| file.take(100).read_to_end(&mut header)).map_err(StoreError::failed)?;
    let foreign = |cause: &str| Err(StoreError::Foreign(cause.to_owned()));
    match header.get(68..72) {
        _ if !header.starts_with(MAGIC) => foreign("it is not a SQLite database, or its header is damaged"),
        Some(id) if id == APPLICATION_ID.to_be_bytes() => Ok(()),
        Some(_) => foreign("it is another program's SQLite database"),
        None => Err(StoreError::damaged("the file is cut short")),
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

#[cfg(unix)]
fn names(file: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::nlink(file)
}

/// Windows does not let an open file be replaced.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

#[cfg(not(unix))]
fn names(_: &Metadata) -> u64 {
    1
}
