//! The steps from each format of the store to the next. To change the format, add a step at the end.

use super::{Store, StoreError};

/// The statements that make the next format, for each database.
pub(in crate::gate) struct Migration {
    pub(super) sqlite: &'static str,
    pub(super) postgres: &'static str,
}

/// A new store is made in format 1, and takes the same steps as an old one.
const MIGRATIONS: [Migration; 2] = [
    Migration {
        sqlite: "
        CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
        CREATE TABLE unprocessed (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, item TEXT NOT NULL) STRICT;",
        postgres: "
        CREATE TABLE countersign.settings (name text PRIMARY KEY, value text NOT NULL);
        CREATE TABLE countersign.unprocessed (number bigint PRIMARY KEY, id text NOT NULL UNIQUE, item text NOT NULL);",
    },
    Migration {
        // From this format on, a line may also be history or record an erasure, which earlier releases would misread.
        sqlite: "ALTER TABLE log ADD COLUMN seal INTEGER;",
        postgres: "ALTER TABLE countersign.log ADD COLUMN seal bigint;",
    },
];

/// The version of the tables, the checksum and the stored line. Every release must read all earlier ones.
pub(in crate::gate) const FORMAT: i64 = 1 + MIGRATIONS.len() as i64;

/// Brings the store to [`FORMAT`] in one transaction. Check the log first: a damaged store must stay as it is.
pub(in crate::gate) fn upgrade(store: &mut dyn Store) -> Result<(), StoreError> {
    let found = store.lock()?.format;
    for (format, migration) in (2..).zip(&MIGRATIONS).filter(|(format, _)| *format > found) {
        store.migrate(migration, format)?;
        store.raise_revision()?;
    }
    store.commit()
}
