//! Where a `postgres://` URL and libpq's variables lead. The connection is never less private than was asked.

mod parameters;
mod password_file;
mod tls;
mod verifier;

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;
use std::{env, fmt};

use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use crate::gate::limits;
use parameters::{Environment, Parameters};
use password_file::PasswordFile;
use tls::{Mode, Tls};
pub(super) use verifier::advice_on;

const DEFAULT_PORT: u16 = 5432;

/// It prints without the password.
#[derive(Clone)]
pub(super) struct PostgresUrl(pub(super) Servers);

#[derive(Clone)]
pub(super) struct Servers {
    /// There is at least one.
    pub(super) list: Vec<Server>,
    /// None if no connection can have TLS.
    pub(super) tls: Option<Tls>,
}

#[derive(Clone)]
pub(super) struct Server {
    /// A name, an address, or the folder of a Unix socket.
    host: String,
    port: u16,
    pub(super) config: Config,
    /// What to try if the server refuses the first way of connecting.
    pub(super) fallback: Option<SslMode>,
}

impl PostgresUrl {
    pub(super) fn parse(url: &str, warn: &mut dyn FnMut(&str)) -> Result<Self, String> {
        let parameters = Parameters::read(url, &|name| env::var_os(name))?;
        if parameters.is_in_url("password") && env::args_os().any(|word| word.to_string_lossy().ends_with(url)) {
            warn("other users of this machine can read a password on the command line; give it in PGPASSWORD");
        }
        Servers::named_by(&parameters, &|name| env::var_os(name), warn).map(Self)
    }
}

impl Servers {
    fn named_by(parameters: &Parameters, environment: Environment, warn: &mut dyn FnMut(&str)) -> Result<Self, String> {
        let home = environment("HOME");
        let home = home.as_deref().filter(|home| !home.is_empty()).map(Path::new);
        let (mut list, stated_mode) = (Server::each_in(parameters)?, Mode::stated_in(parameters)?);
        for server in &mut list {
            // libpq always starts from `prefer`, which would let the log cross a network in the clear.
            let mode = stated_mode.unwrap_or(if server.is_local() { Mode::Prefer } else { Mode::Require });
            if server.is_socket() && mode >= Mode::Require && parameters.is_in_url("sslmode") {
                return Err("the URL asks for TLS, which a Unix socket does not have; leave sslmode out".to_owned());
            }
            let (first, fallback) = if server.is_socket() { Mode::Disable } else { mode }.attempts();
            server.config.ssl_mode(first);
            server.fallback = fallback;
        }
        if parameters.password().is_none() {
            let file = PasswordFile::read(parameters, home, warn);
            let login = environment("USER").unwrap_or_default();
            list.iter_mut().for_each(|server| server.take_password_from(&file, &login.to_string_lossy()));
        }
        let can_have_tls =
            |server: &Server| server.config.get_ssl_mode() != SslMode::Disable || server.fallback.is_some();
        let tls = list.iter().any(can_have_tls).then(|| Tls::new(parameters, stated_mode, home, warn)).transpose()?;
        Ok(Self { list, tls })
    }
}

impl Server {
    fn each_in(parameters: &Parameters) -> Result<Vec<Self>, String> {
        let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|name| parameters.list(name));
        let count = hosts.len().max(addresses.len()).max(1);
        if (hosts.len() != addresses.len() && !hosts.is_empty() && !addresses.is_empty())
            || (ports.len() > 1 && ports.len() != count)
        {
            return Err("give one port or one for each host, and no hostaddr or one for each host".to_owned());
        }
        let shared = shared_config(parameters)?;
        let server = |place: usize| {
            let [host, address, port] = [hosts.get(place), addresses.get(place), ports.get(place).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
            let port = port.map_or(Some(DEFAULT_PORT), |port| port.parse().ok().filter(|port| *port > 0));
            let port = port.ok_or_else(|| parameters.fault("port", "must be a number from 1 to 65535"))?;
            let (host, mut config) = (host.or(address).unwrap_or(default_host()).to_owned(), shared.clone());
            if let Some(address) = address {
                config.hostaddr(address.parse().map_err(|_| parameters.fault("hostaddr", "must be an IP address"))?);
            }
            config.host(&host).port(port);
            Ok(Self { host, port, config, fallback: None })
        };
        (0..count).map(server).collect()
    }

    fn is_socket(&self) -> bool {
        self.host.starts_with('/') && self.config.get_hostaddrs().is_empty()
    }

    fn is_local(&self) -> bool {
        match self.config.get_hostaddrs().first() {
            Some(address) => address.is_loopback(),
            None => {
                self.is_socket()
                    || self.host == "localhost"
                    || self.host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
            }
        }
    }

    fn take_password_from(&mut self, file: &PasswordFile, login: &str) {
        let host = if self.host == default_host() { "localhost" } else { &self.host };
        let user = self.config.get_user().unwrap_or(login);
        let database = self.config.get_dbname().unwrap_or(user);
        if let Some(password) = file.password_for([host, &self.port.to_string(), database, user]) {
            self.config.password(password);
        }
    }
}

/// The folder of the socket, as libpq has it on Linux and elsewhere.
fn default_host() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    match cfg!(unix) {
        true if Path::new(PACKAGED).is_dir() => PACKAGED,
        true => "/tmp",
        false => "localhost",
    }
}

/// All that is the same for each host.
fn shared_config(parameters: &Parameters) -> Result<Config, String> {
    let mut config = parameters.for_the_driver()?;
    if let Some(password) = parameters.password() {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name(parameters.get("fallback_application_name").unwrap_or("countersign"));
    }
    // So that a network that has gone silent ends in an error.
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(limits::STORE_WAIT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(limits::ANSWER_WAIT);
    }
    if parameters.get("keepalives_idle").is_none() {
        config.keepalives_idle(limits::STORE_WAIT);
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(Duration::from_secs(1));
    }
    Ok(config)
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let places: Vec<_> = self.0.list.iter().map(|server| format!("{}:{}", server.host, server.port)).collect();
        let database = self.0.list.first().and_then(|server| server.config.get_dbname());
        write!(out, "postgres://{}/{}", places.join(","), database.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests;
