//! What `--store` names.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::postgres::Postgres;
use super::postgres_url::PostgresUrl;
use super::sqlite::Sqlite;
use super::sqlite_file::SqliteFile;
use super::{Missing, Store, StoreError};
use crate::failure::Failure;

/// A store that exists, is ours, and has a format that this release reads. It prints without its password.
#[derive(Clone)]
pub(crate) struct Location(Backend);

#[derive(Clone)]
enum Backend {
    Sqlite(SqliteFile),
    Postgres(Box<PostgresUrl>),
}

impl Location {
    /// Call this once in a process, before any connection: see [`SqliteFile::inspect`].
    /// `warn` is told of each setting that is unsafe, even if the store then fails to open.
    pub(crate) fn prepare(name: &OsStr, missing: Missing, mut warn: impl FnMut(&str)) -> Result<Self, Failure> {
        let text = name.to_string_lossy();
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            let url = PostgresUrl::parse(&text, &mut warn).map_err(|cause| Failure::at("--store", cause))?;
            Postgres::prepare(&url, missing, &mut warn).map_err(|cause| Failure::at(&url, cause))?;
            return Ok(Self(Backend::Postgres(Box::new(url))));
        }
        // The text is not echoed, as it may hold a password.
        let is_no_path = ["://", "postgres:", "postgresql:", "host=", "dbname=", "password=", ":memory:"];
        if text.trim().is_empty() || is_no_path.iter().any(|sign| text.contains(sign)) {
            return Err(Failure::at(
                "--store",
                "give the path of a SQLite file, or a URL that starts with postgres://",
            ));
        }
        let path = PathBuf::from(name);
        let file = SqliteFile::inspect(&path, missing).and_then(|file| Sqlite::prepare(&file).map(|()| file));
        file.map(|file| Self(Backend::Sqlite(file))).map_err(|cause| Failure::in_file(&path, cause))
    }

    pub(in crate::gate) fn connect(&self) -> Result<Box<dyn Store>, StoreError> {
        Ok(match &self.0 {
            Backend::Sqlite(file) => Box::new(Sqlite::connect(file)?),
            Backend::Postgres(url) => Box::new(Postgres::connect(url)?),
        })
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match &self.0 {
            Backend::Sqlite(file) => Some(&file.path),
            Backend::Postgres(_) => None,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Backend::Sqlite(file) => file.path.display().fmt(out),
            Backend::Postgres(url) => url.fmt(out),
        }
    }
}
