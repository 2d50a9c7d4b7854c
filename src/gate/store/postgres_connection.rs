//! A connection to PostgreSQL on which every call has a deadline.
//!
//! The crate `postgres` has none. TCP does not notice a server process that has stopped, as its system still answers.

use std::time::Duration;

use tokio::runtime::{self, Runtime};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error, NoTls, Row, SimpleQueryMessage};

use super::StoreError;
use crate::gate::limits;

pub(super) type Values<'v> = &'v [(&'v (dyn ToSql + Sync), Type)];

/// Drop it after any error, which closes its socket.
pub(super) struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    pub(super) fn open(config: &Config) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(StoreError::failed)?;
        let hosts = config.get_hosts().len().max(1) as u32;
        let wait = config.get_connect_timeout().unwrap_or(&limits::STORE_WAIT).saturating_mul(hosts);
        let (client, socket) = within(&runtime, wait, config.connect(NoTls))??;
        runtime.spawn(socket);
        Ok(Self { client, runtime })
    }

    pub(super) fn run(&self, statements: &str) -> Result<(), StoreError> {
        Ok(self.ask(statements, limits::STATEMENT_WAIT)?.map(drop)?)
    }

    /// The inner error is the server's answer.
    pub(super) fn ask(
        &self,
        statements: &str,
        wait: Duration,
    ) -> Result<Result<Vec<SimpleQueryMessage>, Error>, StoreError> {
        within(&self.runtime, wait, self.client.simple_query(statements))
    }

    pub(super) fn query(&self, query: &str, values: Values) -> Result<Vec<Row>, StoreError> {
        Ok(within(&self.runtime, limits::STATEMENT_WAIT, self.client.query_typed(query, values))??)
    }

    /// Returns how many rows were written.
    pub(super) fn execute(&self, statement: &str, values: Values) -> Result<u64, StoreError> {
        Ok(within(&self.runtime, limits::STATEMENT_WAIT, self.client.execute_typed(statement, values))??)
    }
}

fn within<T>(runtime: &Runtime, wait: Duration, call: impl Future<Output = T>) -> Result<T, StoreError> {
    runtime.block_on(async { tokio::time::timeout(wait, call).await }).map_err(|_| StoreError::Silent(wait.as_secs()))
}
