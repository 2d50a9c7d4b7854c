//! libpq's connection parameters: those in the URL, and then those that its variables add.
//!
//! No error here shows a value, since a mistyped URL can put a password into any of them.

use std::collections::BTreeMap;
use std::ffi::OsString;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

pub(super) type Environment<'e> = &'e dyn Fn(&str) -> Option<OsString>;

const FORM: &str = "not a valid URL; the form is postgres://USER@HOST:PORT/DATABASE?NAME=VALUE&NAME=VALUE";

enum Support {
    /// The modules beside this one read it.
    Own,
    /// The driver reads it, and takes these values.
    Driver(&'static str),
    /// Only with one of these values, which ask for nothing that the gate lacks.
    Only(&'static [&'static str]),
    /// It would change which database is opened or how safely, so it cannot be ignored. This is the way round it.
    Refused(&'static str),
}

/// Each parameter's name, its variable, and what is made of it.
const KNOWN: &[(&str, Option<&str>, Support)] = {
    use Support::{Driver, Only, Own, Refused};
    const NUMBER: Support = Driver("a whole number");
    const TEXT: Support = Driver("text");
    &[
        ("host", Some("PGHOST"), Own),
        ("hostaddr", Some("PGHOSTADDR"), Own),
        ("port", Some("PGPORT"), Own),
        ("dbname", Some("PGDATABASE"), TEXT),
        ("user", Some("PGUSER"), TEXT),
        ("password", Some("PGPASSWORD"), Own),
        ("passfile", Some("PGPASSFILE"), Own),
        ("options", Some("PGOPTIONS"), TEXT),
        ("application_name", Some("PGAPPNAME"), TEXT),
        ("fallback_application_name", None, Own),
        ("connect_timeout", Some("PGCONNECT_TIMEOUT"), NUMBER),
        ("tcp_user_timeout", None, NUMBER),
        ("keepalives", None, NUMBER),
        ("keepalives_idle", None, NUMBER),
        ("keepalives_interval", None, NUMBER),
        ("keepalives_count", None, NUMBER),
        ("keepalives_retries", None, NUMBER),
        ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Driver("any, read-write or read-only")),
        ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Driver("disable or random")),
        ("channel_binding", Some("PGCHANNELBINDING"), Driver("disable, prefer or require")),
        ("sslnegotiation", Some("PGSSLNEGOTIATION"), Driver("postgres or direct")),
        ("sslmode", Some("PGSSLMODE"), Own),
        ("sslrootcert", Some("PGSSLROOTCERT"), Own),
        ("sslcrl", Some("PGSSLCRL"), Own),
        ("sslcert", Some("PGSSLCERT"), Own),
        ("sslkey", Some("PGSSLKEY"), Own),
        (
            "ssl_min_protocol_version",
            Some("PGSSLMINPROTOCOLVERSION"),
            Only(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]),
        ),
        ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Only(&["TLSv1.3"])),
        ("sslsni", Some("PGSSLSNI"), Only(&["1"])),
        ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
        ("sslcompression", None, Only(&["0"])),
        ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
        ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
        ("client_encoding", None, Only(&["UTF8", "utf8", "UTF-8", "utf-8"])),
        ("service", Some("PGSERVICE"), Refused("put the service's settings in the URL")),
        ("ssl", None, Refused("use sslmode")),
        ("requiressl", Some("PGREQUIRESSL"), Refused("use sslmode")),
        ("sslcrldir", Some("PGSSLCRLDIR"), Refused("put the lists in one file, and name it in sslcrl")),
        ("sslpassword", None, Refused("give sslkey a key that is not encrypted")),
        ("require_auth", Some("PGREQUIREAUTH"), Refused("channel_binding=require insists on SCRAM")),
        ("requirepeer", Some("PGREQUIREPEER"), Refused("keep the socket in a folder that only the server can write")),
    ]
};

#[derive(Default)]
pub(super) struct Parameters(BTreeMap<&'static str, Given>);

struct Given {
    /// Only a password may be other than UTF-8.
    value: Vec<u8>,
    /// None if it is from the URL.
    variable: Option<&'static str>,
}

impl Parameters {
    pub(super) fn read(url: &str, environment: Environment) -> Result<Self, String> {
        let rest = url.split_once("://").ok_or(FORM)?.1;
        let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // With these unescaped, a part of the password would be taken for a host or a name, and printed.
        if credentials.contains(['@', '?']) {
            return Err("the URL is ambiguous; in a password or a parameter, write @ as %40 and ? as %3F".to_owned());
        }
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) =
            places.split(',').map(host_and_port).collect::<Option<_>>().ok_or(FORM)?;
        let ports = if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };

        let mut this = Self::default();
        let parts = [
            ("user", user),
            ("password", password),
            ("host", &hosts.join(",")),
            ("port", &ports),
            ("dbname", database),
        ];
        parts.into_iter().for_each(|(name, escaped)| this.add(name, percent_decode_str(escaped).collect(), None));
        let in_query = Self::in_query(query, &percent_decode_str(password).decode_utf8_lossy())?;
        this.0.extend(in_query.0);
        for (name, variable, _) in KNOWN {
            this.add(name, variable.and_then(environment).unwrap_or_default().into_encoded_bytes(), *variable);
        }
        this.check().map(|()| this)
    }

    fn in_query(query: &str, password: &str) -> Result<Self, String> {
        let mut this = Self::default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or(FORM)?;
            let (name, value) =
                (percent_decode_str(name).decode_utf8_lossy(), Vec::from_iter(percent_decode_str(value)));
            let Some((name, ..)) = KNOWN.iter().find(|(known, ..)| *known == name) else {
                let may_be_secret =
                    password.contains(&*name) || this.is_in_url("password") || this.is_in_url("sslpassword");
                return Err(unknown(&name, may_be_secret));
            };
            match this.0.get_mut(name) {
                Some(list) if ["host", "hostaddr", "port"].contains(name) => {
                    list.value.extend([b",", &value[..]].concat())
                }
                Some(first) if first.value != value => return Err(format!("the URL gives {name} twice")),
                None if *name == "sslmode" && value.is_empty() => return Err("sslmode in the URL is empty".to_owned()),
                _ => this.add(name, value, None),
            }
        }
        Ok(this)
    }

    /// An empty value is none, and the first value stands.
    fn add(&mut self, name: &'static str, value: Vec<u8>, variable: Option<&'static str>) {
        if !value.is_empty() {
            self.0.entry(name).or_insert(Given { value, variable });
        }
    }

    fn check(&self) -> Result<(), String> {
        for (name, _, support) in KNOWN.iter().filter(|(name, ..)| *name != "password" && self.0.contains_key(name)) {
            let cause = match (support, self.get(name)) {
                (Support::Refused(advice), _) => format!("is not supported; {advice}"),
                (_, None) => "is not UTF-8".to_owned(),
                (_, Some(value)) if value.to_ascii_lowercase().contains("password=") => {
                    "runs on into a password; start the parameters with ?, and join them with &".to_owned()
                }
                (Support::Only(values), Some(value)) if !values.contains(&value) => {
                    format!("is supported only as {}", values.join(" or "))
                }
                _ => continue,
            };
            return Err(self.fault(name, &cause));
        }
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.0.get(name)?.value).ok()
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).into_iter().flat_map(|list| list.split(',')).collect()
    }

    pub(super) fn password(&self) -> Option<&[u8]> {
        self.0.get("password").map(|given| &given.value[..])
    }

    pub(super) fn is_in_url(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|given| given.variable.is_none())
    }

    /// An error that names the parameter as the user gave it.
    pub(super) fn fault(&self, name: &str, cause: &str) -> String {
        match self.0.get(name).and_then(|given| given.variable) {
            Some(variable) => format!("{variable} {cause}"),
            None => format!("{name} in the URL {cause}"),
        }
    }

    /// The parameters that the driver reads. They are added one by one, so that an error can name the one at fault.
    pub(super) fn for_the_driver(&self) -> Result<Config, String> {
        let (mut text, mut config) = (String::new(), Config::new());
        for (name, _, support) in KNOWN {
            if let (Support::Driver(values), Some(value)) = (support, self.get(name)) {
                let key = if *name == "keepalives_count" { "keepalives_retries" } else { name };
                text += &format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
                config = text.parse().map_err(|_| self.fault(name, &format!("must be {values}")))?;
            }
        }
        Ok(config)
    }
}

/// Either may be empty. An IPv6 address is in brackets.
fn host_and_port(place: &str) -> Option<(&str, &str)> {
    match place.strip_prefix('[') {
        Some(rest) => rest.split_once("]:").or_else(|| Some((rest.strip_suffix(']')?, ""))),
        None => place.split_once(':').or(Some((place, ""))),
    }
}

fn unknown(name: &str, may_be_secret: bool) -> String {
    if may_be_secret || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        return "not a valid URL: a parameter is not supported, and is not shown as it may be part of a password; \
                in a password, write & as %26"
            .to_owned();
    }
    let likeness = |known: &str| strsim::jaro_winkler(known, &name.to_ascii_lowercase());
    let usable = KNOWN.iter().filter(|(.., support)| !matches!(support, Support::Refused(_)));
    let nearest = usable.map(|(known, ..)| *known).max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    match nearest.filter(|known| likeness(known) > 0.9) {
        Some(known) => format!("{name} in the URL is not supported; did you mean {known}?"),
        None => format!("{name} in the URL is not supported"),
    }
}
