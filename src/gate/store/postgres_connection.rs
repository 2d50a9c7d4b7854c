//! A connection to PostgreSQL on which every call has a deadline.
//!
//! The crate `postgres` has none. TCP does not notice a server process that has stopped, as its system still answers.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use tokio::runtime::{self, Runtime};
use tokio_postgres::config::LoadBalanceHosts;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error, NoTls, Row, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::StoreError;
use super::postgres_url::{Server, Servers, advice_on};
use crate::gate::limits;

pub(super) type Values<'v> = &'v [(&'v (dyn ToSql + Sync), Type)];

/// Drop it after any error, which closes its socket.
pub(super) struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    /// To the first server that takes it. The error is that of the last.
    pub(super) fn open(servers: &Servers) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(StoreError::failed)?;
        let tls = servers.tls.as_ref().map(|tls| tls.connector()).transpose().map_err(StoreError::failed)?;
        let mut list: Vec<&Server> = servers.list.iter().collect();
        if list.iter().any(|server| server.config.get_load_balance_hosts() == LoadBalanceHosts::Random) {
            fastrand::shuffle(&mut list);
        }
        let mut fault = StoreError::failed("no host is named");
        for server in list {
            let wait = *server.config.get_connect_timeout().unwrap_or(&limits::STORE_WAIT);
            match within(&runtime, wait, reach(server, tls.as_ref())) {
                Ok(Ok(client)) => return Ok(Self { client, runtime }),
                Ok(Err(cause)) | Err(cause) => fault = cause,
            }
        }
        Err(fault)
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

async fn reach(server: &Server, tls: Option<&MakeRustlsConnect>) -> Result<Client, StoreError> {
    let refusal = match connect(&server.config, tls).await {
        Ok(client) => return Ok(client),
        Err(refusal) => refusal,
    };
    // That code is for a connection that `pg_hba.conf` refuses. A wrong password has another, and is not sent again.
    let is_about_tls =
        tls_fault(&refusal).is_some() || refusal.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
    let first = explained(refusal);
    let Some(fallback) = server.fallback.filter(|_| is_about_tls) else { return Err(first) };
    connect(server.config.clone().ssl_mode(fallback), tls).await.map_err(|refusal| match explained(refusal) {
        second if second.to_string() == first.to_string() => second,
        second => StoreError::failed(format_args!("{first}; on a second try, {second}")),
    })
}

async fn connect(config: &Config, tls: Option<&MakeRustlsConnect>) -> Result<Client, Error> {
    fn started(socket: impl Future<Output = Result<(), Error>> + Send + 'static, client: Client) -> Client {
        tokio::spawn(socket);
        client
    }
    match tls {
        Some(tls) => config.connect(tls.clone()).await.map(|(client, socket)| started(socket, client)),
        None => config.connect(NoTls).await.map(|(client, socket)| started(socket, client)),
    }
}

fn tls_fault(error: &Error) -> Option<&rustls::Error> {
    error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()
}

fn explained(error: Error) -> StoreError {
    if let Some((fault, advice)) = tls_fault(&error).and_then(|fault| Some((fault, advice_on(fault)?))) {
        return StoreError::failed(format_args!("{advice} ({fault})"));
    }
    // The driver has no types for these.
    StoreError::failed(match error.source().map(ToString::to_string).as_deref() {
        Some("server does not support TLS") => {
            "the server has no TLS; turn it on there, or accept that with sslmode=disable"
        }
        Some("password missing") => "the server asks for a password; give it in PGPASSWORD, or in a line of ~/.pgpass",
        _ => return error.into(),
    })
}

fn within<T>(runtime: &Runtime, wait: Duration, call: impl Future<Output = T>) -> Result<T, StoreError> {
    runtime.block_on(async { tokio::time::timeout(wait, call).await }).map_err(|_| StoreError::Silent(wait.as_secs()))
}
