//! Commands that are killed inside their transaction. A trigger holds each one there until the kill.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::client::{paid, with};
use crate::site::{FILE, Site, eventually};
use crate::support::project;

on_both_stores!(a_killed_migration_loses_nothing, a_killed_import_can_be_run_again, a_killed_erasure_can_be_run_again);

const SLEEPER: &str = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

/// Runs the command, and kills it just after its first `write` that meets the `condition`.
fn kill_after(site: &Site, words: &str, write: &str, condition: &str) {
    let trigger = format!("CREATE TRIGGER stall AFTER {write} FOR EACH ROW WHEN ({condition})");
    site.sql(&match site.database {
        Some(_) => format!(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
             {trigger} EXECUTE FUNCTION stall()"
        ),
        // The ballast does not fit SQLite's cache, so the transaction's pages go to the write-ahead log.
        None => format!(
            "CREATE TABLE ballast (bytes);
             CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
             {trigger} BEGIN INSERT INTO ballast VALUES (zeroblob(16000000)); SELECT count(*) FROM endless; END"
        ),
    });
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.args(words.split(' ')).args(["--store", &site.store()]).current_dir(site.scratch.path(""));
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut client = site.database.as_ref().map(|database| database.connect());
    eventually(|| {
        assert!(child.try_wait().unwrap().is_none(), "it ended before the trigger");
        match &mut client {
            Some(client) => !client.query(&format!("SELECT {SLEEPER}"), &[]).unwrap().is_empty(),
            None => fs::metadata(site.scratch.path(format!("{FILE}-wal"))).is_ok_and(|log| log.len() > 10_000_000),
        }
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    site.sql(&match site.database {
        Some(_) => format!("SELECT pg_terminate_backend(pid) {SLEEPER}; DROP FUNCTION stall CASCADE"),
        None => "DROP TRIGGER stall; DROP VIEW endless; DROP TABLE ballast".to_owned(),
    });
}

fn a_killed_migration_loses_nothing(site: &Site) {
    site.load_frozen("format-1");
    let tokens = site.token("list").exits(0).stdout;
    kill_after(site, "serve --listen 127.0.0.1:0", "UPDATE OF revision ON head", "true");
    // The table that the first step had made is gone again.
    site.sql("CREATE TABLE settings (x text); DROP TABLE settings");
    let log = fs::read_to_string(project("tests/gate/frozen/format-1.jsonl")).unwrap();
    assert_eq!(site.open_gate(&[]).get("/v1/observations").body, log);
    assert_eq!(site.token("list").stdout, tokens);
    site.sql("SELECT seal FROM log; SELECT name FROM settings");
}

fn a_killed_import_can_be_run_again(site: &Site) {
    site.add_token("auditor --read");
    let orders: Vec<_> = (0..4200).map(|number| paid(&format!("O-{number}"), "ann", "5")).collect();
    site.write_log("orders.jsonl", orders.clone());
    kill_after(site, "import orders.jsonl --as-history", "INSERT ON log", "NEW.position = 4150");
    let counts = site.run("import orders.jsonl --as-history --format json").exits(0).json_lines().remove(0);
    let [imported, repeated] = ["imported", "repeated"].map(|count| counts[count].as_u64().unwrap());
    assert!(imported > 50 && repeated > 0 && imported + repeated == 4200, "{counts}");
    let log = site.open_gate(&[]).log();
    assert!(log[1..].iter().map(|line| &line["id"]).eq(orders.iter().map(|order| &order["id"])));
}

fn a_killed_erasure_can_be_run_again(site: &Site) {
    let order = |number| with(paid(&format!("O-{number}"), "cus_Ann7", "5"), json!({"email": "ann@example.org"}));
    site.write_log("orders.jsonl", (0..600).map(order));
    site.run("import orders.jsonl").exits(0);
    let log = site.open_gate(&[]).log();
    kill_after(site, "erase --customer cus_Ann7", "INSERT ON log", "NEW.position = 590");
    assert_eq!(site.open_gate(&[]).log(), log);
    site.run("erase --customer cus_Ann7").exits(0).says("from 600 observations");
    assert!(!site.bytes().contains("cus_ann7"));
    assert_eq!(site.open_gate(&[]).log().len(), 602);

    // As a kill just after the commit leaves it: gone from the tables, and still in the files.
    site.sql("INSERT INTO unprocessed VALUES (1, 'x', 'cus_Ann7 ann@example.org, and more'); DELETE FROM unprocessed");
    assert!(site.bytes().contains("ann@example.org"));
    site.run("erase --customer cus_Ann7").exits(0).says("erased already");
    assert!(!site.bytes().contains("ann@example.org"));
}
