//! The store as a SQLite file, with a write-ahead log that is synced at every commit.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, params};

use super::sqlite_file::{APPLICATION_ID, SqliteFile, write_ahead_bytes};
use super::{Head, LogRow, Migration, Store, StoreError, Tip, TokenRow, check_format, check_written};
use crate::gate::limits;

/// Format 1.
const TABLES: &str = "
    CREATE TABLE head (length INTEGER NOT NULL, checksum INTEGER NOT NULL, revision INTEGER NOT NULL) STRICT;
    CREATE TABLE log (
        position INTEGER PRIMARY KEY, observation TEXT NOT NULL, records TEXT NOT NULL, checksum INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE tokens (
        name TEXT PRIMARY KEY, hash TEXT NOT NULL, scope TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT
    ) STRICT;
    INSERT INTO head VALUES (0, 0, 0);";

/// A busy gate frees the lock only for moments, which SQLite's own long sleeps would miss.
const RETRY_PAUSE: Duration = Duration::from_micros(250);

pub(super) struct Sqlite {
    connection: Connection,
    file: SqliteFile,
    has_locked: bool,
}

impl Sqlite {
    /// Makes the tables in an empty file, and checks the format.
    pub(super) fn prepare(file: &SqliteFile) -> Result<(), StoreError> {
        let mut store = Self::connect(file)?;
        if store.number("PRAGMA application_id")? != i64::from(APPLICATION_ID) {
            // Before the switch to a write-ahead log, so that the file's own header says whose it is.
            store.connection.execute_batch("BEGIN IMMEDIATE")?;
            if store.number("SELECT count(*) FROM sqlite_schema")? == 0 {
                let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1;");
                store.connection.execute_batch(&(marks + TABLES))?;
            }
            store.commit()?;
        }
        check_format(store.number("PRAGMA user_version")?)?;
        match store.number("SELECT count(*) FROM sqlite_schema WHERE name IN ('head', 'log', 'tokens')")? {
            3 => Ok(()),
            _ => Err(StoreError::damaged("one of the tables `head`, `log` and `tokens` is missing")),
        }
    }

    pub(super) fn connect(file: &SqliteFile) -> Result<Self, StoreError> {
        file.check_in_place()?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&file.path, flags)?;
        // Closing would fold the write-ahead log into the file, and a store that is refused must stay untouched.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, write_ahead_bytes(&file.path).is_some())?;
        connection.busy_handler(Some(|tries| {
            thread::sleep(RETRY_PAUSE);
            RETRY_PAUSE * tries.unsigned_abs() < limits::STORE_WAIT
        }))?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        Ok(Self { connection, file: file.clone(), has_locked: false })
    }

    fn number(&self, query: &str) -> Result<i64, StoreError> {
        Ok(self.connection.query_row(query, [], |row| row.get(0))?)
    }

    fn run(&self, statement: &str, values: impl rusqlite::Params) -> Result<u64, StoreError> {
        Ok(self.connection.prepare_cached(statement)?.execute(values)? as u64)
    }

    fn zero_what_is_removed(&self) -> Result<(), StoreError> {
        self.number("PRAGMA secure_delete = ON").map(drop)
    }

    /// When two processes ask at once, one is told "busy" without a wait.
    fn use_write_ahead_log(&self) -> Result<(), StoreError> {
        let started = Instant::now();
        loop {
            match self.connection.execute_batch("PRAGMA journal_mode = WAL") {
                Err(error) if is_busy(&error) && started.elapsed() < limits::STORE_WAIT => thread::sleep(RETRY_PAUSE),
                other => return Ok(other?),
            }
        }
    }
}

impl Store for Sqlite {
    fn head(&mut self) -> Result<Head, StoreError> {
        self.file.check_in_place()?;
        let mut query = self.connection.prepare_cached("SELECT length, checksum, revision FROM head")?;
        // As a table in the query, the pragma would be compiled anew each time. It is read in the same snapshot.
        let format = || self.connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0));
        let rows = query.query_map([], |row| Ok([format()?, row.get(0)?, row.get(1)?, row.get(2)?]))?;
        Head::from_rows(&rows.collect::<Result<Vec<_>, _>>()?, None)
    }

    fn lock(&mut self) -> Result<Head, StoreError> {
        if !self.has_locked {
            self.use_write_ahead_log()?;
            self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            self.has_locked = true;
        }
        self.run("BEGIN IMMEDIATE", [])?;
        self.head()
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.run("COMMIT", []).map(drop)
    }

    fn rows(&mut self, after: u64, last: u64) -> Result<Vec<LogRow>, StoreError> {
        let query = "SELECT * FROM log WHERE position > ?1 AND position <= ?2 ORDER BY position";
        let mut query = self.connection.prepare_cached(query)?;
        let mut rows = query.query_map([after as i64, last as i64], |row| {
            let position = row.get::<_, i64>(0)? as u64;
            // A log is checked before its store is upgraded, so it may have no seals yet.
            let seal = if row.as_ref().column_count() > 4 { row.get(4)? } else { None };
            Ok(LogRow { position, line: row.get(1)?, records: row.get(2)?, checksum: row.get(3)?, seal })
        })?;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < limits::PAGE_BYTES
            && let Some(row) = rows.next().transpose()?
        {
            bytes += row.line.len() + row.records.len();
            page.push(row);
        }
        Ok(page)
    }

    fn append(&mut self, rows: &[LogRow], tip: Tip) -> Result<(), StoreError> {
        let insert = "INSERT INTO log (position, observation, records, checksum) VALUES (?1, ?2, ?3, ?4)";
        let mut insert = self.connection.prepare_cached(insert)?;
        let mut written = self.run("UPDATE head SET length = ?1, checksum = ?2", [tip.length as i64, tip.checksum])?;
        for row in rows {
            written += insert.execute(params![row.position as i64, row.line, row.records, row.checksum])? as u64;
        }
        check_written(written, rows.len() + 1)
    }

    fn remove(&mut self, after: u64, last: u64) -> Result<(), StoreError> {
        self.run("DELETE FROM log WHERE position > ?1 AND position <= ?2", [after as i64, last as i64]).map(drop)
    }

    fn amend(&mut self, rows: &[LogRow]) -> Result<(), StoreError> {
        self.zero_what_is_removed()?;
        let update = "UPDATE log SET observation = ?2, seal = ?3 WHERE position = ?1";
        rows.iter()
            .try_for_each(|row| check_written(self.run(update, params![row.position as i64, row.line, row.seal])?, 1))
    }

    fn purge(&mut self) -> Result<(), StoreError> {
        // Old text stays in free pages and between the rows of a page, and then in the write-ahead log.
        self.connection.execute_batch("VACUUM")?;
        match self.number("PRAGMA wal_checkpoint(TRUNCATE)")? {
            0 => Ok(()),
            _ => Err(StoreError::failed("another program is still reading the -wal file")),
        }
    }

    fn migrate(&mut self, migration: &Migration, format: i64) -> Result<(), StoreError> {
        Ok(self.connection.execute_batch(&format!("{} PRAGMA user_version = {format};", migration.sqlite))?)
    }

    fn settings(&mut self) -> Result<BTreeMap<String, String>, StoreError> {
        let mut query = self.connection.prepare_cached("SELECT name, value FROM settings")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    fn put_setting(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        check_written(self.run("INSERT OR REPLACE INTO settings VALUES (?1, ?2)", [name, value])?, 1)
    }

    fn unprocessed_count(&mut self) -> Result<u64, StoreError> {
        Ok(self.number("SELECT coalesce(max(number), 0) FROM unprocessed")? as u64)
    }

    fn unprocessed(&mut self, after: u64) -> Result<Vec<(u64, String)>, StoreError> {
        let query = "SELECT number, item FROM unprocessed WHERE number > ?1 ORDER BY number LIMIT ?2";
        let mut query = self.connection.prepare_cached(query)?;
        let range = [after as i64, limits::LISTED_ITEMS as i64];
        let items = query.query_map(range, |row| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?)))?;
        Ok(items.collect::<Result<_, _>>()?)
    }

    fn put_unprocessed(&mut self, id: &str, item: &str) -> Result<bool, StoreError> {
        Ok(self.run("INSERT INTO unprocessed (id, item) VALUES (?1, ?2) ON CONFLICT (id) DO NOTHING", [id, item])? > 0)
    }

    fn replace_unprocessed(&mut self, number: u64, item: &str) -> Result<(), StoreError> {
        self.zero_what_is_removed()?;
        check_written(self.run("UPDATE unprocessed SET item = ?2 WHERE number = ?1", params![number as i64, item])?, 1)
    }

    fn tokens(&mut self) -> Result<Vec<TokenRow>, StoreError> {
        let query = "SELECT name, hash, scope, created_at, revoked_at FROM tokens ORDER BY name";
        let mut query = self.connection.prepare_cached(query)?;
        let rows = query.query_map([], |row| {
            let (name, hash, scope, created_at, revoked_at) = row.try_into()?;
            Ok(TokenRow { name, hash, scope, created_at, revoked_at })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn put_token(&mut self, token: &TokenRow) -> Result<(), StoreError> {
        let put = "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name) DO UPDATE SET revoked_at = ?5";
        let values = params![token.name, token.hash, token.scope, token.created_at, token.revoked_at];
        check_written(self.run(put, values)?, 1)
    }

    fn query(&mut self, statement: &str, values: &[&str]) -> Result<Vec<Vec<String>>, StoreError> {
        let mut query = self.connection.prepare(&statement.replace("countersign.", ""))?;
        let columns = 0..query.column_count();
        let rows = query
            .query_map(rusqlite::params_from_iter(values), |row| columns.clone().map(|it| row.get(it)).collect())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn raise_revision(&mut self) -> Result<(), StoreError> {
        check_written(self.run("UPDATE head SET revision = revision + 1", [])?, 1)
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // Without a code, a value was not of its column's type.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => Self::damaged(error),
            Some(_) => Self::failed(error),
        }
    }
}
