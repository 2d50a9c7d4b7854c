//! These only read settings. `tests/gate/cluster/` connects.

use std::fs;

use super::*;

fn read(url: &str, variables: &[(&str, &str)]) -> Result<Servers, String> {
    let environment = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into());
    Servers::named_by(&Parameters::read(url, &environment)?, &environment, &mut |_| {})
}

fn refusal(url: &str, variables: &[(&str, &str)]) -> String {
    read(url, variables).err().unwrap_or_else(|| panic!("{url} is accepted"))
}

#[test]
fn variables_fill_in_what_the_url_leaves_out() {
    let variables = [("PGHOST", "h"), ("PGPORT", "6"), ("PGDATABASE", "d"), ("PGUSER", "u"), ("PGPASSWORD", "p")];
    for (url, place, user, password) in [
        ("postgres://", "h:6/d", "u", "p"),
        ("postgres://a", "a:6/d", "u", "p"),
        ("postgres://:7/", "h:7/d", "u", "p"),
        ("postgres://me:a%40b/:c@[::1]:7/it's%5C", "::1:7/it's\\", "me", "a@b/:c"),
        ("postgres://a,b/x", "a:6,b:6/x", "u", "p"),
        ("postgres://a,b:7/x", "a:5432,b:7/x", "u", "p"),
        ("postgres://me@a/x?host=%2Frun&port=8&dbname=y&user=you&password=q", "/run:8/y", "you", "q"),
        ("postgres:///x?host=a&host=b", "a:6,b:6/x", "u", "p"),
    ] {
        let servers = read(url, &variables).unwrap();
        let config = &servers.list[0].config;
        assert_eq!((config.get_user(), config.get_password()), (Some(user), Some(password.as_bytes())), "{url}");
        assert_eq!(PostgresUrl(servers).to_string(), format!("postgres://{place}"));
    }
}

#[test]
fn only_this_machine_is_reached_without_tls_unless_that_is_asked_for() {
    let modes = |url: &str, variables: &[(&str, &str)]| {
        Vec::from_iter(read(url, variables).unwrap().list.iter().map(|it| (it.config.get_ssl_mode(), it.fallback)))
    };
    let [plain, prefer, require] = [Mode::Disable, Mode::Prefer, Mode::Require].map(Mode::attempts);
    assert_eq!(modes("postgres://localhost,[::1],127.0.0.1,db.example/db", &[]), [prefer, prefer, prefer, require]);
    assert_eq!(modes("postgres://localhost/db", &[("PGHOSTADDR", "192.0.2.1")]), [require]);
    assert_eq!(modes("postgres://%2Frun,localhost/db", &[("PGSSLMODE", "require")]), [plain, require]);
    assert_eq!(modes("postgres://db.example/db?sslmode=disable", &[("PGSSLMODE", "require")]), [plain]);
    assert_eq!(modes("postgres://localhost/db?%73slrootcert=system", &[]), [require]);
}

#[test]
fn what_cannot_be_honoured_is_named() {
    for (query, cause) in [
        ("pgbouncer=true", "pgbouncer in the URL is not supported"),
        ("ssl_mode=require", "ssl_mode in the URL is not supported; did you mean sslmode?"),
        ("ssl=true", "ssl in the URL is not supported; use sslmode"),
        ("sslmode=verify", "sslmode in the URL must be disable, allow"),
        ("sslmode=", "sslmode in the URL is empty"),
        ("sslmode=require&sslmode=disable", "gives sslmode twice"),
        ("sslmode=verify-ca", "sslmode in the URL needs a CA"),
        ("sslmode=require&sslrootcert=system", "must be verify-full"),
        ("sslcrl=list.pem", "sslcrl in the URL needs a CA"),
        ("sslcert=me.pem", "me.pem needs its key"),
        ("sslkey=me.key", "sslkey in the URL needs sslcert"),
        ("gssencmode=require", "gssencmode in the URL is supported only as disable or prefer"),
        ("target_session_attrs=standby", "target_session_attrs in the URL must be any, read-write or read-only"),
        ("port=1,2", "one port or one for each host"),
        ("dbname=%ff", "dbname in the URL is not UTF-8"),
    ] {
        let refusal = refusal(&format!("postgres://db.example/db?{query}"), &[]);
        assert!(refusal.contains(cause), "{refusal}");
    }
    for variable in ["PGSERVICE", "PGPORT", "PGSSLMODE", "PGREQUIRESSL", "PGREQUIREAUTH", "PGSSLCRLDIR", "PGHOSTADDR"] {
        assert!(refusal("postgres://db.example/db", &[(variable, "x")]).starts_with(variable));
        assert!(read("postgres://db.example/db", &[(variable, "")]).is_ok());
    }
}

#[test]
fn no_error_shows_a_mistyped_password() {
    for rest in [
        "u:hunter2/db",
        "u:x@hunter2@h/db",
        "u:x?hunter2=1@h/db",
        "h/db&password=hunter2",
        "h/db?hunter2",
        "h/db?password=x&hunter2=1",
        "h/db?sslpassword=x&hunter2=1",
        "h/db?password:hunter2=1",
        "h/db?sslrootcert=ca.pem?password=hunter2",
        "h/db?password=hunter2&password=x",
    ] {
        assert!(!refusal(&format!("postgres://{rest}"), &[]).contains("hunter2"), "{rest}");
    }
}

#[cfg(unix)]
#[test]
fn the_password_file_is_read_if_it_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let home = tempfile::tempdir().unwrap();
    let (file, variables) = (home.path().join(".pgpass"), [("HOME", home.path().to_str().unwrap())]);
    fs::write(&file, "\u{feff}#*:*:*:*:no\r\n*:*:db\r\na:5432:other:u:no\r\na:*:db:u:x\\:y\\\\\r\n*:7:*:*:z").unwrap();
    let passwords = |mode: u32, url: &str| {
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        let list = read(url, &variables).unwrap().list;
        Vec::from_iter(
            list.iter().map(|it| String::from_utf8_lossy(it.config.get_password().unwrap_or(b"-")).into_owned()),
        )
    };
    assert_eq!(passwords(0o600, "postgres://u@a,b:7,c/db"), ["x:y\\", "z", "-"]);
    assert_eq!(passwords(0o600, "postgres://u:stated@a/db"), ["stated"]);
    assert_eq!(passwords(0o640, "postgres://u@a/db"), ["-"]);
}
