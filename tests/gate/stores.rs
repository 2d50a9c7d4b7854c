//! Stores that must open, and stores that must be refused and left alone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;

use serde_json::json;

use crate::client::{payout, refund};
use crate::site::{FILE, Site, reasons};
use crate::support::project;

on_both_stores!(a_newer_or_damaged_store_is_refused_untouched, a_store_of_format_1_opens);

/// All that a refusal could have changed.
fn contents(site: &Site) -> BTreeMap<OsString, Vec<u8>> {
    if let Some(database) = &site.database {
        let query = "SELECT xmin::text || head::text FROM countersign.head
                     UNION ALL SELECT xmin::text || log::text FROM countersign.log";
        let rows = database.connect().query(query, &[]).unwrap();
        return rows.iter().map(|row| (row.get::<_, String>(0).into(), Vec::new())).collect();
    }
    let files = fs::read_dir(site.scratch.path("")).unwrap().map(|file| file.unwrap().file_name());
    // The -shm file is SQLite's shared memory, which any reader rebuilds.
    let files = files.filter(|name| name != "stderr" && name != "gate.db-shm");
    files.map(|name| (name.clone(), fs::read(site.scratch.path(name)).unwrap())).collect()
}

#[track_caller]
fn is_refused_untouched(site: &Site, cause: &str) {
    let before = contents(site);
    site.refuses_to_serve(&[], cause);
    site.token("add x --read").exits(2).complains(cause);
    let after = contents(site);
    assert!(after == before, "the store was changed, from {:?} to {:?}", before.keys(), after.keys());
}

fn fill(site: &Site) -> crate::site::Gate {
    let gate = site.open_gate(&[]);
    [refund("T", "O", "150"), payout("T", "a1"), refund("U", "O", "5")]
        .into_iter()
        .for_each(|sent| drop(gate.record(sent)));
    gate
}

fn a_newer_or_damaged_store_is_refused_untouched(site: &Site) {
    fill(site).stop();
    site.sql("CREATE TABLE sound AS SELECT * FROM log");
    for (damage, cause) in [
        ("UPDATE log SET records = replace(records, 'block', 'allow')", "observation 3 does not match its checksum"),
        ("UPDATE log SET observation = replace(observation, '\"150\"', '\"15\"')", "observation 2 does not match"),
        ("DELETE FROM log WHERE position = 3", "observation 3 is missing"),
        ("DELETE FROM log WHERE position = 4", "observation 4 is missing"),
    ] {
        site.sql(damage);
        is_refused_untouched(site, cause);
        site.sql("DELETE FROM log; INSERT INTO log SELECT * FROM sound");
    }
    let running = site.open_gate(&[]);
    site.sql(if site.database.is_some() { "UPDATE head SET format = 2" } else { "PRAGMA user_version = 2" });
    running.post(payout("U", "a1")).is(503);
    drop(running);
    is_refused_untouched(site, "has format 2");
}

#[test]
fn a_file_that_is_not_a_whole_store_is_refused_untouched() {
    let site = Site::sqlite();
    site.scratch.write(FILE, "id,amount\n1,5.00\n");
    is_refused_untouched(&site, "not a SQLite database");

    fs::remove_file(site.scratch.path(FILE)).unwrap();
    site.sql("PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE log (line)");
    is_refused_untouched(&site, "another program's");

    fs::remove_file(site.scratch.path(FILE)).unwrap();
    fill(&site).stop();
    let whole = fs::read(site.scratch.path(FILE)).unwrap();
    for length in [50, 4096, whole.len() - 4096] {
        site.scratch.write(FILE, &whole[..length]);
        is_refused_untouched(&site, "damaged");
    }
    // As a gate leaves it if it is killed just after opening the store.
    site.scratch.write("gate.db-wal", "");
    is_refused_untouched(&site, "damaged");
    site.refuses_to_serve(&["--store", "."], "a folder");
    site.refuses_to_serve(&["--store", "no/such/folder.db"], "no/such/folder.db");

    if cfg!(unix) {
        site.scratch.write(FILE, whole);
        fs::hard_link(site.scratch.path(FILE), site.scratch.path("twin.db")).unwrap();
        is_refused_untouched(&site, "hard links");
    }
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    let site = Site::sqlite();
    // A socket in this folder, where there is none.
    let nowhere = format!("host={}", site.scratch.path("").display());
    for (store, cause) in [
        (format!("postgres://u:hunter2@/db?{nowhere}&sslmode=require"), "asks for TLS"),
        (format!("postgres://u:hunter2@/db?{nowhere}&hunter2=1"), "not a valid URL"),
        (format!("postgres://u:x@hunter2@/db?{nowhere}"), "write @ as %40"),
        (format!("postgres://u:hunter2@/db?{nowhere}"), "error connecting"),
        (format!("{nowhere} password=hunter2"), "give the path"),
        ("mysql://u:hunter2@/db".to_owned(), "give the path"),
        (":memory:".to_owned(), "give the path"),
    ] {
        site.refuses_to_serve(&["--store", &store], cause);
        assert!(!site.stderr().contains("hunter2"), "{}", site.stderr());
    }
    site.refuses_to_serve(&["--store", &format!("postgres://u:hunter2@/db?{nowhere}")], "error connecting");
    assert!(site.stderr().contains("give it in PGPASSWORD"));
    assert!(contents(&site).is_empty());
}

/// The files in `frozen/` were written by the release that brought in their format. Never write them again.
fn a_store_of_format_1_opens(site: &Site) {
    match &site.database {
        Some(_) => site.sql(&fs::read_to_string(project("tests/gate/frozen/format-1.sql")).unwrap()),
        None => drop(fs::copy(project("tests/gate/frozen/format-1.db"), site.scratch.path(FILE)).unwrap()),
    }
    let gate = site.gate(&[]);
    let app = gate.bearing(&format!("csg_{}", "1".repeat(64)));
    gate.bearing(&format!("csg_{}", "2".repeat(64))).get("/v1/tickets/T-1").refuses(401, "revoked");
    let log = fs::read_to_string(project("tests/gate/frozen/format-1.jsonl")).unwrap();
    assert_eq!(app.get("/v1/observations").body, log);

    let again = app.record(payout("T-1", "a1"));
    assert_eq!(
        json!([again["records"][0]["verdict"], again["replayed"], again["proceed"]]),
        json!(["allow", true, false])
    );
    assert!(reasons(&app.record(payout("T-1", "next"))).contains(&"in_flight"));
    app.record(refund("new", "new", "400"));
    assert_eq!(reasons(&app.record(payout("new", "a1"))), ["approval_missing", "budget_exceeded"]);
}
