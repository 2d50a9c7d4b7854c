//! Stores that a wrong clock has written to, and clocks that disagree.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::client::{approval, observation, payout, refund};
use crate::site::{Site, eventually, reasons};
use crate::support::Run;

const TIMED: &str = r#"approval_ttl: "45m", approvals: [(currency: "USD", over: "100", roles: ["manager"])]"#;

on_both_stores!(a_store_that_is_ahead_allows_nothing_until_it_is_repaired, a_time_beyond_the_calendar_is_repaired);

/// Adds an observation as a gate with this clock would.
fn write_at(site: &Site, time: &str, mut sent: Value) {
    let checksum: i64 = match &site.database {
        Some(database) => database.connect().query_one("SELECT checksum FROM countersign.head", &[]).unwrap().get(0),
        None => {
            let file = rusqlite::Connection::open(site.scratch.path(crate::site::FILE)).unwrap();
            file.query_row("SELECT checksum FROM head", [], |row| row.get(0)).unwrap()
        }
    };
    (sent["at"], sent["received_at"]) = (json!(time), json!(time));
    let hash = Sha256::new().chain_update(checksum.to_be_bytes()).chain_update(format!("{sent}\n[]")).finalize();
    let checksum = i64::from_be_bytes(hash[..8].try_into().unwrap());
    site.sql(&format!(
        "BEGIN; UPDATE head SET length = length + 1, checksum = {checksum};
         INSERT INTO log (position, observation, records, checksum) SELECT length, '{sent}', '[]', checksum FROM head; COMMIT"
    ));
}

fn repair(site: &Site, flags: &[&str]) -> Run {
    site.scratch.run(&[&["repair-clock", "--store", &site.store()], flags].concat()).exits(0)
}

fn a_store_that_is_ahead_allows_nothing_until_it_is_repaired(site: &Site) {
    let gate = site.open_gate(&["--policy", &site.policy("timed", TIMED)]);
    gate.record(refund("T", "O", "5"));
    gate.record(refund("U", "P", "5"));
    repair(site, &["--apply"]).says("No observation");
    let won = observation("won", "dispute.closed", json!({"order": "P", "outcome": "won"}));
    write_at(site, "2200-01-01T00:00:00Z", won);
    gate.post(payout("T", "a1")).refuses(503, "repair-clock");
    gate.get("/healthz").refuses(503, "ahead of the gate's clock");
    assert!(gate.metric("clock_ok") == 0 && gate.metric("store_ahead_seconds") > 86_400);
    gate.record(observation("again", "dispute.opened", json!({"order": "P"})));
    gate.stop();

    repair(site, &[]).says("2 observations").says("line 4");
    site.open_gate(&[]).post(payout("T", "a1")).is(503);
    repair(site, &["--apply"]).says("Redated 2");
    let gate = site.open_gate(&[]);
    gate.get("/healthz").is(200);
    assert_eq!(gate.record(payout("T", "a1"))["proceed"], true);
    assert_eq!(reasons(&gate.record(payout("U", "a1"))), ["disputed"]);
    let log = gate.log();
    assert_eq!(json!([log[3]["misdated_at"], log[3]["at"]]), json!(["2200-01-01T00:00:00Z", log[2]["received_at"]]));
    site.replay(&gate).exits(0);
}

fn a_time_beyond_the_calendar_is_repaired(site: &Site) {
    site.open_gate(&["--policy", &site.policy("timed", TIMED)]).record(refund("T", "O", "150"));
    write_at(site, "2262-04-11T23:47:16.854775807Z", approval("T", "manager-1"));
    site.refuses_to_serve(&[], "repair-clock");
    repair(site, &["--apply"]);
    assert_eq!(site.open_gate(&[]).record(payout("T", "a1"))["proceed"], true);
}

#[test]
fn a_repair_keeps_the_seals_of_earlier_rows() {
    let site = Site::sqlite();
    site.load_frozen("format-3");
    site.write_log("more.jsonl", (0..600).map(|number| refund(&format!("R-{number}"), "O", "5")));
    site.run("import more.jsonl").exits(0);
    write_at(&site, "2200-01-01T00:00:00Z", refund("T", "P", "5"));
    repair(&site, &["--apply"]).says("Redated 1 ");
    assert_eq!(site.open_gate(&[]).log().len(), 609);
}

#[test]
fn a_start_long_after_the_last_write_asks_about_the_clock() {
    let site = Site::sqlite();
    drop([site.open_gate(&[]), site.open_gate(&[])]);
    assert!(!site.stderr().contains("after the last write"));
    write_at(&site, "2020-01-01T00:00:00Z", refund("T", "O", "5"));
    drop(site.open_gate(&[]));
    assert!(site.stderr().contains("after the last write"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_clock_that_disagrees_with_the_databases_is_refused() {
    let site = Site::postgres();
    let set_database_clock = |offset: &str| {
        site.sql(&format!(
            "CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
             AS $$ SELECT pg_catalog.clock_timestamp() + interval '{offset}' $$"
        ));
    };
    site.sql("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_catalog', current_database()); END $$");
    set_database_clock("0 s");
    let gate = site.open_gate(&[]);
    set_database_clock("-1 year");
    gate.post(refund("T", "O", "5")).refuses(503, "ahead of the database's");
    gate.get("/healthz").is(503);
    site.refuses_to_serve(&[], "ahead of the database's");
    set_database_clock("0 s");
    eventually(|| gate.get("/healthz").status == 200);
    assert_eq!(gate.record(refund("T", "O", "5"))["replayed"], false);
}
