//! TLS, passwords and libpq's variables, against the certificates and the `pg_hba.conf` that `gate.sh` makes.

use std::fs;
use std::process::Command;

use super::{Database, port, setting};
use crate::site::{Site, eventually};

const OTHER_CA: &str = "not from a CA in sslrootcert";
const OTHER_HOST: &str = "is for another host";

/// A database that has a store, with one token.
struct Hosted(Site);

impl Hosted {
    fn on(database: Database) -> Self {
        let site = Site::on(database);
        site.add_token("first --read");
        Self(site)
    }

    fn database(&self) -> &Database {
        self.0.database.as_ref().unwrap()
    }

    /// Lists the tokens, in the folder of certificates and with no other variables. It gives the errors, if it fails.
    fn open(&self, url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
        command.args(["token", "list", "--store", url]).current_dir(setting("GATE_TEST_TLS")).env_clear();
        let output = command.env("HOME", self.0.scratch.path("")).envs(variables.iter().copied()).output().unwrap();
        assert_eq!(output.status.success(), String::from_utf8_lossy(&output.stdout).contains("first"));
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
    }

    /// `account` is `USER@HOST`. The host is only a name for the certificate: the address is always the cluster's.
    #[track_caller]
    fn expect(&self, account: &str, query: &str, variables: &[(&str, &str)], refusal: Option<&str>) {
        let url = format!("postgres://{account}:{}/{}?hostaddr=127.0.0.1&{query}", port(), self.database().name);
        match (self.open(&url, variables), refusal) {
            (Some(errors), Some(cause)) => {
                assert!(errors.contains(cause) && !errors.contains("hunter"), "{url}: {errors}")
            }
            (errors, _) => assert_eq!(errors.as_deref(), refusal, "{url}"),
        }
    }

    fn add_role(&self, role: &str) {
        self.0.sql(&format!("CREATE ROLE {role} LOGIN SUPERUSER PASSWORD 'hunter2'"));
    }

    /// It returns once new connections have the settings.
    fn reconfigure(&self, settings: &[(&str, String)]) {
        for (name, value) in settings {
            self.database().connect().batch_execute(&format!("ALTER SYSTEM SET {name} = '{value}'")).unwrap();
        }
        self.0.sql("SELECT pg_reload_conf()");
        let shown =
            |name| self.database().connect().query_one(&format!("SHOW {name}"), &[]).unwrap().get::<_, String>(0);
        eventually(|| settings.iter().all(|(name, value)| shown(name) == *value));
    }

    fn present(&self, certificate: &str) {
        let file = |extension| format!("{}/{certificate}.{extension}", setting("GATE_TEST_TLS"));
        self.reconfigure(&[("ssl", "on".to_owned()), ("ssl_cert_file", file("crt")), ("ssl_key_file", file("key"))]);
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        if self.database().whole.is_some() {
            self.present("server");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_other_tests_run_their_gates_over_tls() {
    let site = Site::postgres();
    let _gate = site.open_gate(&[]);
    let query = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                 WHERE application_name = 'countersign' AND datname = current_database()";
    assert!(site.database.as_ref().unwrap().connect().query_one(query, &[]).unwrap().get::<_, bool>(0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_ca_or_host_name_is_refused() {
    let hosted = Hosted::on(Database::new());
    for (host, query, refusal) in [
        ("db.test", "sslmode=verify-full&sslrootcert=ca.crt", None),
        ("db.test", "sslmode=verify-full&sslrootcert=other-ca.crt", Some(OTHER_CA)),
        ("other.test", "sslmode=verify-full&sslrootcert=ca.crt", Some(OTHER_HOST)),
        ("common.test", "sslmode=verify-full&sslrootcert=ca.crt", Some(OTHER_HOST)),
        ("other.test", "sslmode=verify-ca&sslrootcert=ca.crt", None),
        ("other.test", "sslmode=verify-ca&sslrootcert=other-ca.crt", Some(OTHER_CA)),
        ("other.test", "sslmode=require", None),
        ("other.test", "sslmode=require&sslrootcert=other-ca.crt", Some(OTHER_CA)),
        ("db.test", "sslmode=require&sslrootcert=absent.crt", Some("sslrootcert absent.crt: No such file")),
        ("db.test", "sslmode=require&sslrootcert=ca.key", Some("sslrootcert ca.key: it is not a PEM file")),
        ("db.test", "sslmode=verify-ca&sslrootcert=ca.crt&sslcrl=empty.crl", None),
        ("other.test", "sslmode=verify-ca&sslrootcert=ca.crt&sslcrl=revoking.crl", Some("is revoked")),
    ] {
        hosted.expect(&format!("postgres@{host}"), query, &[], refusal);
    }
    for (host, roots, refusal) in [
        ("db.test", "ca.crt", None),
        ("db.test", "other-ca.crt", Some(OTHER_CA)),
        ("other.test", "ca.crt", Some(OTHER_HOST)),
    ] {
        let account = format!("postgres@{host}");
        hosted.expect(&account, "sslrootcert=system", &[("SSL_CERT_FILE", roots)], refusal);
        hosted.expect(&account, "", &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", roots)], refusal);
    }
    fs::create_dir(hosted.0.scratch.path(".postgresql")).unwrap();
    fs::copy(format!("{}/other-ca.crt", setting("GATE_TEST_TLS")), hosted.0.scratch.path(".postgresql/root.crt"))
        .unwrap();
    hosted.expect("postgres@db.test", "sslmode=require", &[], Some(OTHER_CA));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_mode_falls_back_as_in_libpq() {
    let hosted = Hosted::on(Database::new());
    ["encrypted", "plain"].iter().for_each(|role| hosted.add_role(role));
    let refused = Some("pg_hba.conf rejects");
    for (mode, if_tls_is_required, if_tls_is_forbidden) in
        [("disable", refused, None), ("allow", None, None), ("prefer", None, None), ("require", None, refused)]
    {
        hosted.expect("encrypted@db.test", &format!("sslmode={mode}"), &[], if_tls_is_required);
        hosted.expect("plain@db.test", &format!("sslmode={mode}"), &[], if_tls_is_forbidden);
    }
    hosted.expect("postgres@db.test", "sslmode=prefer&sslrootcert=other-ca.crt", &[], None);
    hosted.expect("encrypted@db.test", "sslmode=prefer&sslrootcert=other-ca.crt", &[], Some(OTHER_CA));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_or_a_certificate_proves_the_gate() {
    let hosted = Hosted::on(Database::new());
    ["secretive", "certified"].iter().for_each(|role| hosted.add_role(role));
    hosted.expect("secretive@db.test", "channel_binding=require", &[("PGPASSWORD", "hunter2")], None);
    hosted.expect("secretive@db.test", "", &[], Some("give it in PGPASSWORD"));
    hosted.expect("secretive@db.test", "", &[("PGPASSWORD", "hunter3")], Some("password authentication failed"));
    hosted.expect("postgres@db.test", "", &[("PGCHANNELBINDING", "require")], Some("channel binding"));
    hosted.expect("certified@db.test", "sslmode=require&sslcert=client.crt&sslkey=client.key", &[], None);
    hosted.expect("certified@db.test", "sslmode=require", &[], Some("requires a valid client certificate"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn variables_choose_the_database_and_a_second_host_is_tried() {
    let hosted = Hosted::on(Database::new());
    let (port, name) = (port().to_string(), &*hosted.database().name);
    let mut variables = [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "postgres"), ("PGDATABASE", name)];
    assert_eq!(hosted.open("postgres://", &variables), None);
    assert!(hosted.open("postgres:///absent", &variables).unwrap().contains("\"absent\" does not exist"));

    // The first folder has no socket, and the second has the cluster's.
    let folders = format!("{},{}/..", hosted.0.scratch.path("").display(), setting("GATE_TEST_TLS"));
    variables[0].1 = &folders;
    assert_eq!(hosted.open("postgres://", &[&variables[..], &[("PGSSLMODE", "verify-full")]].concat()), None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn other_certificates_and_no_tls_are_met_as_in_libpq() {
    let hosted = Hosted::on(Database::with_the_cluster_to_itself());
    hosted.present("self-signed");
    hosted.expect("postgres@DB.test", "sslmode=verify-full&sslrootcert=self-signed.crt", &[], None);
    hosted.expect("postgres@other.test", "sslmode=verify-full&sslrootcert=self-signed.crt", &[], Some(OTHER_HOST));
    hosted.expect("postgres@db.test", "sslmode=verify-ca&sslrootcert=ca.crt", &[], Some("from a CA in it"));

    hosted.present("expired");
    hosted.expect("postgres@db.test", "sslmode=verify-ca&sslrootcert=ca.crt", &[], Some("xpired"));
    hosted.expect("postgres@db.test", "sslmode=require", &[], None);

    // Before 3.2, openssl makes this one in X.509 version 1.
    hosted.present("bare");
    hosted.expect("postgres@db.test", "sslmode=require", &[], None);

    hosted.reconfigure(&[("ssl", "off".to_owned())]);
    hosted.expect("postgres@db.test", "", &[], None);
    hosted.expect("postgres@db.test", "sslmode=require", &[], Some("the server has no TLS"));
}
