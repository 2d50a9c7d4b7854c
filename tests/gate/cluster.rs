//! A database of its own for each test, in the PostgreSQL cluster that the environment names.

mod hosted;

use std::env;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::{io, thread};

use postgres::{Client, NoTls};

/// A test that restarts the cluster has it to itself.
static CLUSTER: RwLock<()> = RwLock::new(());

pub struct Database {
    name: String,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    whole: Option<RwLockWriteGuard<'static, ()>>,
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; .ci/checks/gate.sh runs this test"))
}

pub fn port() -> u16 {
    setting("GATE_TEST_POSTGRES_PORT").parse().unwrap()
}

/// A port that leads to the cluster. Answers pass unchanged; `forward` takes each gate's stream and the cluster's.
pub fn relay(forward: impl Fn(TcpStream, TcpStream) -> io::Result<()> + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let pass_on = move |gate: TcpStream| -> io::Result<()> {
        let database = TcpStream::connect(("127.0.0.1", self::port()))?;
        let (mut from_database, mut to_gate) = (database.try_clone()?, gate.try_clone()?);
        thread::spawn(move || io::copy(&mut from_database, &mut to_gate));
        forward(gate, database)
    };
    thread::spawn(move || {
        for gate in listener.incoming().flatten() {
            let pass_on = pass_on.clone();
            thread::spawn(move || pass_on(gate));
        }
    });
    port
}

fn plain_url(port: u16, database: &str) -> String {
    format!("postgres://postgres@127.0.0.1:{port}/{database}?sslmode=disable")
}

impl Database {
    pub fn new() -> Self {
        Self::create(Some(CLUSTER.read().unwrap_or_else(PoisonError::into_inner)), None)
    }

    pub fn with_the_cluster_to_itself() -> Self {
        Self::create(None, Some(CLUSTER.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn create(shared: Option<RwLockReadGuard<'static, ()>>, whole: Option<RwLockWriteGuard<'static, ()>>) -> Self {
        let name = format!("gate_{}", fastrand::u64(..));
        let mut client = Client::connect(&plain_url(port(), "postgres"), NoTls).unwrap();
        client.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        Self { name, _shared: shared, whole }
    }

    /// Over TLS, with the certificate verified.
    pub fn url(&self) -> String {
        let (port, name, folder) = (port(), &self.name, setting("GATE_TEST_TLS"));
        format!("postgres://postgres@127.0.0.1:{port}/{name}?sslmode=verify-full&sslrootcert={folder}/ca.crt")
    }

    /// Without TLS, so that a [`relay`] can read what passes.
    pub fn url_on(&self, port: u16) -> String {
        plain_url(port, &self.name)
    }

    pub fn connect(&self) -> Client {
        Client::connect(&self.url_on(port()), NoTls).unwrap()
    }

    /// Stops the server without a clean shutdown.
    pub fn crash(&self) {
        self.control("stop --mode immediate");
    }

    pub fn start(&self) {
        self.control("start");
    }

    fn control(&self, action: &str) {
        assert!(self.whole.is_some(), "other tests are using the cluster");
        let command = format!("{} {action}", setting("GATE_TEST_PG_CTL"));
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success(), "{command}");
    }
}
