//! The store as the schema `countersign` of a PostgreSQL database. The head's row is the lock.

use std::error::Error;

use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, NoTls, SimpleQueryMessage};

use super::postgres_url::PostgresUrl;
use super::{FORMAT, Head, LogRow, Missing, Store, StoreError, Tip, TokenRow, check_format, check_written};
use crate::gate::limits;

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

const READ_HEAD: &str = "SELECT format, length, checksum, revision FROM countersign.head";
/// The advisory lock under which the tables are made: "CSGN".
const SETUP_LOCK: i64 = 0x4353_474E;

pub(super) struct Postgres(Client);

type Values<'v> = &'v [(&'v (dyn ToSql + Sync), Type)];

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
        store.0.batch_execute(&format!("{}; SELECT pg_advisory_xact_lock({SETUP_LOCK})", begin()))?;
        let tables =
            store.0.query_typed("SELECT tablename::text FROM pg_tables WHERE schemaname = 'countersign'", &[])?;
        let tables = tables.iter().map(|row| row.try_get(0)).collect::<Result<Vec<&str>, _>>()?;
        if tables.is_empty() {
            store.create(missing)?;
        } else if !["head", "log", "tokens"].iter().any(|ours| tables.contains(ours)) {
            return Err(StoreError::Foreign("the schema `countersign` holds other tables".to_owned()));
        }
        let formats = store.0.query_typed("SELECT format FROM countersign.head", &[])?;
        formats.iter().try_for_each(|row| check_format(row.try_get(0)?))?;
        store.0.batch_execute("SELECT FROM countersign.log, countersign.tokens LIMIT 0")?;
        store.commit()
    }

    pub(super) fn connect(url: &PostgresUrl) -> Result<Self, StoreError> {
        Ok(Self(url.0.connect(NoTls)?))
    }

    fn create(&mut self, missing: Missing) -> Result<(), StoreError> {
        if missing == Missing::Refuse {
            return Err(StoreError::failed("there is no store in this database"));
        }
        // IF NOT EXISTS would need the right to make a schema even when one was made for us.
        if self.text("SELECT (to_regnamespace('countersign') IS NULL)::text")? == "true" {
            self.0.batch_execute("CREATE SCHEMA countersign")?;
        }
        Ok(self.0.batch_execute(&format!("{TABLES} INSERT INTO countersign.head VALUES ({FORMAT}, 0, 0, 0)"))?)
    }

    fn text(&mut self, query: &str) -> Result<String, StoreError> {
        Ok(self.0.query_typed_one(query, &[])?.try_get(0)?)
    }

    fn write(&mut self, statement: &str, values: Values, expected: usize) -> Result<(), StoreError> {
        check_written(self.0.execute_typed(statement, values)?, expected)
    }

    /// Runs statements that end with a read of the head, in one round trip.
    fn read_head(&mut self, statements: &str) -> Result<Head, StoreError> {
        let mut rows = Vec::new();
        for message in self.0.simple_query(statements)? {
            match message {
                SimpleQueryMessage::RowDescription(_) => rows.clear(),
                SimpleQueryMessage::Row(row) => {
                    let number = |column| row.try_get(column).ok().flatten()?.parse().ok();
                    rows.extend((|| Some([number(0)?, number(1)?, number(2)?, number(3)?]))());
                }
                _ => {}
            }
        }
        Head::from_rows(&rows)
    }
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
        self.read_head(READ_HEAD)
    }

    fn lock(&mut self) -> Result<Head, StoreError> {
        self.read_head(&format!("{}; {READ_HEAD} FOR UPDATE", begin()))
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        Ok(self.0.batch_execute("COMMIT")?)
    }

    fn rows(&mut self, after: u64, last: u64) -> Result<Vec<LogRow>, StoreError> {
        let query = "SELECT position, observation, records, checksum FROM countersign.log
                     WHERE position > $1 AND position <= $2 ORDER BY position";
        let rows = self.0.query_typed(query, &[(&(after as i64), Type::INT8), (&(last as i64), Type::INT8)])?;
        let read = |row: &postgres::Row| {
            let position = row.try_get::<_, i64>(0)? as u64;
            Ok(LogRow { position, line: row.try_get(1)?, records: row.try_get(2)?, checksum: row.try_get(3)? })
        };
        rows.iter().map(read).collect()
    }

    fn append(&mut self, rows: &[LogRow], tip: Tip) -> Result<(), StoreError> {
        let positions: Vec<_> = rows.iter().map(|row| row.position as i64).collect();
        let lines: Vec<_> = rows.iter().map(|row| row.line.as_str()).collect();
        let records: Vec<_> = rows.iter().map(|row| row.records.as_str()).collect();
        let checksums: Vec<_> = rows.iter().map(|row| row.checksum).collect();
        let statement = "WITH moved AS (UPDATE countersign.head SET length = $5, checksum = $6 RETURNING 1)
                         INSERT INTO countersign.log SELECT added.* FROM unnest($1, $2, $3, $4) AS added, moved";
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

    fn tokens(&mut self) -> Result<Vec<TokenRow>, StoreError> {
        let query = "SELECT name, hash, scope, created_at, revoked_at FROM countersign.tokens ORDER BY name";
        let read = |row: &postgres::Row| {
            let (name, hash, scope) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            Ok(TokenRow { name, hash, scope, created_at: row.try_get(3)?, revoked_at: row.try_get(4)? })
        };
        self.0.query_typed(query, &[])?.iter().map(read).collect()
    }

    fn put_token(&mut self, token: &TokenRow) -> Result<(), StoreError> {
        let statement = "INSERT INTO countersign.tokens VALUES ($1, $2, $3, $4, $5)
                         ON CONFLICT (name) DO UPDATE SET revoked_at = $5";
        let values: [&(dyn ToSql + Sync); 5] =
            [&token.name, &token.hash, &token.scope, &token.created_at, &token.revoked_at];
        self.write(statement, &values.map(|value| (value, Type::TEXT)), 1)
    }

    fn raise_revision(&mut self) -> Result<(), StoreError> {
        self.write("UPDATE countersign.head SET revision = revision + 1", &[], 1)
    }
}

impl From<postgres::Error> for StoreError {
    fn from(error: postgres::Error) -> Self {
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
