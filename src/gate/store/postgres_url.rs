//! A `postgres://` URL, checked so that the connection is never less private than was asked.

use std::net::IpAddr;
use std::time::Duration;
use std::{env, fmt};

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::gate::limits;

const THROUGH_A_PROXY: &str = "reach the database through a local proxy that adds TLS, such as stunnel";

/// It prints without the password.
#[derive(Clone)]
pub(super) struct PostgresUrl(pub(super) Config);

impl PostgresUrl {
    pub(super) fn parse(url: &str, warn: &mut dyn FnMut(&str)) -> Result<Self, String> {
        let stated_mode = tls_mode(url, env::var("PGSSLMODE").ok())?;
        // With these unescaped, a part of the password would be taken for a host or a name, and printed.
        let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        if after_scheme.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '?'])) {
            return Err("the URL is ambiguous; in a password or a parameter, write @ as %40 and ? as %3F".to_owned());
        }
        // The parser's own message can quote the URL.
        let form = "not a valid URL; the form is postgres://USER@HOST:PORT/DATABASE";
        let mut config: Config = url.parse().map_err(|_| form)?;
        if stated_mode.is_none() && !is_local(&config) {
            return Err(format!(
                "the connection to another host would not be encrypted; {THROUGH_A_PROXY}, or accept that with sslmode=disable"
            ));
        }
        if config.get_password().is_some() && env::args_os().any(|word| word.to_string_lossy().ends_with(url)) {
            warn("other users of this machine can read a password on the command line; give it in PGPASSWORD");
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("countersign");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(limits::STORE_WAIT);
        }
        // So that a network that has gone silent ends in an error.
        config.tcp_user_timeout(limits::ANSWER_WAIT).keepalives_idle(limits::STORE_WAIT);
        config.keepalives_interval(Duration::from_secs(1)).ssl_mode(SslMode::Disable);
        Ok(Self(config))
    }
}

/// `disable`, if that is stated. Any other mode, or any other TLS parameter, is refused.
fn tls_mode(url: &str, from_environment: Option<String>) -> Result<Option<String>, String> {
    let parameters = url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
    let parameters = parameters.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let about_tls: Vec<_> = parameters.filter(|(key, _)| key.contains("ssl") || key.contains('%')).collect();
    let mode = about_tls.first().map(|(_, mode)| (*mode).to_owned()).or(from_environment);
    let mode = mode.filter(|mode| !mode.is_empty());
    if about_tls.iter().any(|pair| *pair != ("sslmode", "disable")) || mode.as_ref().is_some_and(|it| it != "disable") {
        return Err(format!("the URL or PGSSLMODE asks for TLS, which the gate does not speak; {THROUGH_A_PROXY}"));
    }
    Ok(mode)
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("postgres://")?;
        match self.0.get_hosts().first() {
            Some(Host::Tcp(name)) => out.write_str(name)?,
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().fmt(out)?,
            None => {}
        }
        let port = self.0.get_ports().first().unwrap_or(&5432);
        write!(out, ":{port}/{}", self.0.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_never_dropped_in_silence() {
        let asking = ["sslmode=require", "sslmode=prefer", "sslmode=verify-full", "sslmode=disable&sslmode=require"];
        for query in asking.into_iter().chain(["sslrootcert=ca.pem", "ssl=true", "%73%73lmode=require"]) {
            assert!(tls_mode(&format!("postgres://localhost/db?{query}"), None).is_err(), "{query}");
        }
        assert!(tls_mode("postgres://localhost/db", Some("require".to_owned())).is_err());
        assert!(tls_mode("postgres://localhost/db?sslmode=disable", Some("require".to_owned())).is_ok());
    }

    #[test]
    fn only_this_machine_is_local() {
        let local = |url: &str| is_local(&url.parse().unwrap());
        assert!(local("postgres://127.0.0.1/db") && local("postgres://[::1]/db") && local("postgres://localhost/db"));
        assert!(!local("postgres://db.example/db") && !local("postgres://localhost,db.example/db"));
        assert!(!local("postgres://localhost/db?hostaddr=192.0.2.1"));
    }
}
