//! The store as the schema `countersign` of a PostgreSQL database. The head's row is the lock.

use std::collections::BTreeMap;
use std::error::Error;

use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Row, SimpleQueryMessage};

use super::postgres_connection::{Connection, Values};
use super::postgres_url::PostgresUrl;
use super::{Head, LogRow, Migration, Missing, Store, StoreError, Tip, TokenRow, check_format, check_written};
use crate::gate::limits;
use crate::model::Time;

/// Format 1.
const TABLES: &str = "
    CREATE TABLE countersign.head (
        format bigint NOT NULL, length bigint NOT NULL, checksum bigint NOT NULL, revision bigint NOT NULL
    );
    CREATE TABLE countersign.log (
        position bigint PRIMARY KEY, observation text NOT NULL, records text NOT NULL, checksum bigint NOT NULL
    );
    CREATE TABLE countersign.tokens (
        name text PRIMARY KEY, hash text NOT NULL, scope text NOT NULL, created_at text NOT NULL, revoked_at text
    );";

const READ_HEAD: &str =
    "SELECT format, length, checksum, revision, (extract(epoch FROM clock_timestamp()) * 1000)::bigint
                         FROM countersign.head";
/// The advisory lock under which the tables are made: "CSGN".
const SETUP_LOCK: i64 = 0x4353_474E;
/// An advisory lock that gates share while they write. It tells their sessions from those of other programs.
const WRITER_MARK: i64 = SETUP_LOCK + 1;

pub(super) struct Postgres(Connection);

impl Postgres {
    /// Makes the tables if there are none, and checks the format.
    pub(super) fn prepare(url: &PostgresUrl, missing: Missing, warn: &mut dyn FnMut(&str)) -> Result<(), StoreError> {
        let mut store = Self::connect(url)?;
        if !matches!(store.text("SHOW server_encoding")?.as_str(), "UTF8" | "SQL_ASCII") {
            return Err(StoreError::failed("the database's encoding cannot hold all text; make one with UTF8"));
        }
        if store.text("SHOW fsync")? != "on" {
            warn("PostgreSQL runs with fsync off, so a power cut can lose observations that were acknowledged");
        }
        store.0.run(&format!("{}; SELECT pg_advisory_xact_lock({SETUP_LOCK})", begin()))?;
        let tables = store.0.query("SELECT tablename::text FROM pg_tables WHERE schemaname = 'countersign'", &[])?;
        let tables = tables.iter().map(|row| row.try_get(0)).collect::<Result<Vec<&str>, _>>()?;
        if tables.is_empty() {
            store.create(missing)?;
        } else if !["head", "log", "tokens"].iter().any(|ours| tables.contains(ours)) {
            return Err(StoreError::Foreign("the schema `countersign` holds other tables".to_owned()));
        }
        let formats = store.0.query("SELECT format FROM countersign.head", &[])?;
        formats.iter().try_for_each(|row| check_format(row.try_get(0)?))?;
        store.0.run("SELECT FROM countersign.log, countersign.tokens LIMIT 0")?;
        store.commit()
    }

    pub(super) fn connect(url: &PostgresUrl) -> Result<Self, StoreError> {
        Connection::open(&url.0).map(Self)
    }

    fn create(&mut self, missing: Missing) -> Result<(), StoreError> {
        if missing == Missing::Refuse {
            return Err(StoreError::failed("there is no store in this database"));
        }
        // IF NOT EXISTS would need the right to make a schema even when one was made for us.
        if self.text("SELECT (to_regnamespace('countersign') IS NULL)::text")? == "true" {
            self.0.run("CREATE SCHEMA countersign")?;
        }
        self.0.run(&format!("{TABLES} INSERT INTO countersign.head VALUES (1, 0, 0, 0)"))
    }

    fn text(&mut self, query: &str) -> Result<String, StoreError> {
        let row = self.0.query(query, &[])?.pop().ok_or_else(|| StoreError::failed("the database gave no row"))?;
        Ok(row.try_get(0)?)
    }

    fn write(&mut self, statement: &str, values: Values, expected: usize) -> Result<(), StoreError> {
        check_written(self.0.execute(statement, values)?, expected)
    }

    /// The server's own timeouts do not free the lock of a gate that froze while it sent a statement or read an
    /// answer. Ending its session undoes its transaction, of which no caller has heard. Returns whether there was one.
    fn end_frozen_writers(&mut self) -> Result<bool, StoreError> {
        let query = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
             WHERE locktype = 'advisory' AND classid = 0 AND objid = {WRITER_MARK} AND datname = current_database()
               AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '{} ms'",
            limits::FROZEN_AFTER.as_millis()
        );
        Ok(!self.0.query(&query, &[])?.is_empty())
    }
}

/// From the answer to statements that end with a read of the head.
fn head_in(answer: Vec<SimpleQueryMessage>) -> Result<Head, StoreError> {
    let (mut rows, mut time) = (Vec::new(), None);
    for message in answer {
        match message {
            SimpleQueryMessage::RowDescription(_) => rows.clear(),
            SimpleQueryMessage::Row(row) => {
                let number = |column| row.try_get(column).ok().flatten()?.parse::<i64>().ok();
                rows.extend((|| Some([number(0)?, number(1)?, number(2)?, number(3)?]))());
                time = number(4).map(|milliseconds| Time(milliseconds.saturating_mul(1_000_000)));
            }
            _ => {}
        }
    }
    Head::from_rows(&rows, time)
}

/// Starts a transaction that does not depend on the server's defaults: it sees what the lock's last holder
/// wrote, its commit waits for the disk, and if this gate freezes the server frees the lock.
fn begin() -> String {
    let wait = limits::STORE_WAIT.as_millis();
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL lock_timeout = {wait};
         SET LOCAL idle_in_transaction_session_timeout = {wait};
         SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
    )
}

impl Store for Postgres {
    fn head(&mut self) -> Result<Head, StoreError> {
        head_in(self.0.ask(READ_HEAD, limits::HEAD_WAIT)??)
    }

    fn lock(&mut self) -> Result<Head, StoreError> {
        let lock = format!("{}; SELECT pg_advisory_xact_lock_shared({WRITER_MARK}); {READ_HEAD} FOR UPDATE", begin());
        let answer = self.0.ask(&lock, limits::STATEMENT_WAIT)?;
        if answer.as_ref().is_err_and(|error| error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE)) {
            self.0.run("ROLLBACK")?;
            if self.end_frozen_writers()? {
                let head = head_in(self.0.ask(&lock, limits::STATEMENT_WAIT)??)?;
                return Ok(Head { ended_a_frozen_gate: true, ..head });
            }
        }
        head_in(answer?)
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.0.run("COMMIT")
    }

    fn rows(&mut self, after: u64, last: u64) -> Result<Vec<LogRow>, StoreError> {
        let query = "SELECT * FROM (
                         SELECT *, sum(octet_length(observation) + octet_length(records))
                             OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
                         FROM countersign.log WHERE position > $1 AND position <= $2
                     ) AS page WHERE coalesce(bytes_before, 0) < $3 ORDER BY position";
        let range = [after as i64, last as i64, limits::PAGE_BYTES as i64];
        let rows = self.0.query(query, &range.each_ref().map(|number| (number as _, Type::INT8)))?;
        let read = |row: &Row| {
            let position = row.try_get::<_, i64>(0)? as u64;
            // A log is checked before its store is upgraded, so it may have no seals yet.
            let seal =
                if row.columns().iter().any(|column| column.name() == "seal") { row.try_get("seal")? } else { None };
            Ok(LogRow { position, line: row.try_get(1)?, records: row.try_get(2)?, checksum: row.try_get(3)?, seal })
        };
        rows.iter().map(read).collect()
    }

    fn append(&mut self, rows: &[LogRow], tip: Tip) -> Result<(), StoreError> {
        let positions: Vec<_> = rows.iter().map(|row| row.position as i64).collect();
        let lines: Vec<_> = rows.iter().map(|row| row.line.as_str()).collect();
        let records: Vec<_> = rows.iter().map(|row| row.records.as_str()).collect();
        let checksums: Vec<_> = rows.iter().map(|row| row.checksum).collect();
        let statement = "WITH moved AS (UPDATE countersign.head SET length = $5, checksum = $6 RETURNING 1)
                         INSERT INTO countersign.log (position, observation, records, checksum)
                         SELECT added.* FROM unnest($1, $2, $3, $4) AS added, moved";
        let values: Values = &[
            (&positions, Type::INT8_ARRAY),
            (&lines, Type::TEXT_ARRAY),
            (&records, Type::TEXT_ARRAY),
            (&checksums, Type::INT8_ARRAY),
            (&(tip.length as i64), Type::INT8),
            (&tip.checksum, Type::INT8),
        ];
        self.write(statement, values, rows.len())
    }

    fn remove(&mut self, after: u64, last: u64) -> Result<(), StoreError> {
        self.0.run(&format!("DELETE FROM countersign.log WHERE position > {after} AND position <= {last}"))
    }

    fn amend(&mut self, rows: &[LogRow]) -> Result<(), StoreError> {
        let positions: Vec<_> = rows.iter().map(|row| row.position as i64).collect();
        let lines: Vec<_> = rows.iter().map(|row| row.line.as_str()).collect();
        let seals: Vec<_> = rows.iter().map(|row| row.seal).collect();
        let statement = "UPDATE countersign.log SET observation = amended.line, seal = amended.seal
                         FROM unnest($1, $2, $3) AS amended (position, line, seal) WHERE log.position = amended.position";
        let values: Values = &[(&positions, Type::INT8_ARRAY), (&lines, Type::TEXT_ARRAY), (&seals, Type::INT8_ARRAY)];
        self.write(statement, values, rows.len())
    }

    fn purge(&mut self) -> Result<(), StoreError> {
        let file = "SELECT pg_relation_filenode('countersign.log')::text";
        let before = self.text(file)?;
        // While it waits for its lock, as behind a dump, every gate waits behind it.
        self.0.run(&format!("SET lock_timeout = {}", limits::STORE_WAIT.as_millis()))?;
        // The planner's statistics hold samples of the old rows.
        let tables = "countersign.log, countersign.unprocessed, countersign.told, countersign.notices";
        self.0.ask(&format!("VACUUM (FULL, ANALYZE) {tables}"), limits::PURGE_WAIT)??;
        // For a role that may not vacuum a table, the server only warns.
        match self.text(file)? == before {
            true => Err(StoreError::failed("only the owner of the tables can write their files anew")),
            false => Ok(()),
        }
    }

    fn migrate(&mut self, migration: &Migration, format: i64) -> Result<(), StoreError> {
        self.0.run(&format!("{} UPDATE countersign.head SET format = {format}", migration.postgres))
    }

    fn settings(&mut self) -> Result<BTreeMap<String, String>, StoreError> {
        let rows = self.0.query("SELECT name, value FROM countersign.settings", &[])?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    fn put_setting(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        let statement = "INSERT INTO countersign.settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        self.write(statement, &[(&name, Type::TEXT), (&value, Type::TEXT)], 1)
    }

    fn unprocessed_count(&mut self) -> Result<u64, StoreError> {
        let count = self.text("SELECT coalesce(max(number), 0)::text FROM countersign.unprocessed")?;
        count.parse().map_err(StoreError::damaged)
    }

    fn unprocessed(&mut self, after: u64) -> Result<Vec<(u64, String)>, StoreError> {
        let query = "SELECT number, item FROM countersign.unprocessed WHERE number > $1 ORDER BY number LIMIT $2";
        let rows =
            self.0.query(query, &[(&(after as i64), Type::INT8), (&(limits::LISTED_ITEMS as i64), Type::INT8)])?;
        rows.iter().map(|row| Ok((row.try_get::<_, i64>(0)? as u64, row.try_get(1)?))).collect()
    }

    fn put_unprocessed(&mut self, id: &str, item: &str) -> Result<bool, StoreError> {
        let statement = "INSERT INTO countersign.unprocessed
                         SELECT coalesce(max(number), 0) + 1, $1, $2 FROM countersign.unprocessed
                         ON CONFLICT (id) DO NOTHING";
        Ok(self.0.execute(statement, &[(&id, Type::TEXT), (&item, Type::TEXT)])? > 0)
    }

    fn replace_unprocessed(&mut self, number: u64, item: &str) -> Result<(), StoreError> {
        let statement = "UPDATE countersign.unprocessed SET item = $2 WHERE number = $1";
        self.write(statement, &[(&(number as i64), Type::INT8), (&item, Type::TEXT)], 1)
    }

    fn tokens(&mut self) -> Result<Vec<TokenRow>, StoreError> {
        let query = "SELECT name, hash, scope, created_at, revoked_at FROM countersign.tokens ORDER BY name";
        let read = |row: &Row| {
            let (name, hash, scope) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            Ok(TokenRow { name, hash, scope, created_at: row.try_get(3)?, revoked_at: row.try_get(4)? })
        };
        self.0.query(query, &[])?.iter().map(read).collect()
    }

    fn put_token(&mut self, token: &TokenRow) -> Result<(), StoreError> {
        let statement = "INSERT INTO countersign.tokens VALUES ($1, $2, $3, $4, $5)
                         ON CONFLICT (name) DO UPDATE SET revoked_at = $5";
        let values: [&(dyn ToSql + Sync); 5] =
            [&token.name, &token.hash, &token.scope, &token.created_at, &token.revoked_at];
        self.write(statement, &values.map(|value| (value, Type::TEXT)), 1)
    }

    fn query(&mut self, statement: &str, values: &[&str]) -> Result<Vec<Vec<String>>, StoreError> {
        let values: Vec<_> = values.iter().map(|value| (value as _, Type::TEXT)).collect();
        let read = |row: &Row| (0..row.len()).map(|column| Ok(row.try_get(column)?)).collect();
        self.0.query(statement, &values)?.iter().map(read).collect()
    }

    fn raise_revision(&mut self) -> Result<(), StoreError> {
        self.write("UPDATE countersign.head SET revision = revision + 1", &[], 1)
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        const DAMAGE: [SqlState; 4] = [
            SqlState::UNDEFINED_TABLE,
            SqlState::UNDEFINED_COLUMN,
            SqlState::DATA_CORRUPTED,
            SqlState::INDEX_CORRUPTED,
        ];
        match (error.as_db_error(), error.source()) {
            // The message alone: the detail can quote a row.
            (Some(fault), _) if DAMAGE.contains(fault.code()) => Self::damaged(fault.message()),
            (Some(fault), _) => Self::failed(fault.message()),
            (None, Some(cause)) => Self::failed(format_args!("{error}: {cause}")),
            (None, None) => Self::failed(error),
        }
    }
}
