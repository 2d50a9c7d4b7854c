//! Stores that must open, and stores that must be refused and left alone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;

use serde_json::json;

use crate::client::{payout, refund};
use crate::providers::{deliver, serve};
use crate::site::{FILE, Site, reasons};
use crate::support::project;

on_both_stores!(
    a_newer_or_damaged_store_is_refused_untouched,
    a_store_of_format_1_opens,
    old_webhooks_are_not_counted_twice,
    a_failed_upgrade_changes_nothing,
    a_store_of_format_2_opens,
    a_store_of_format_3_opens,
    a_store_of_format_4_opens,
    a_log_of_large_rows_is_read_whole
);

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
    site.sql(if site.database.is_some() { "UPDATE head SET format = 99" } else { "PRAGMA user_version = 99" });
    running.post(payout("U", "a1")).is(503);
    drop(running);
    is_refused_untouched(site, "has format 99");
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

fn a_store_of_format_1_opens(site: &Site) {
    site.load_frozen("format-1");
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

fn old_webhooks_are_not_counted_twice(site: &Site) {
    site.load_frozen("format-1-webhooks");
    let gate = serve(site, &["--no-auth"]);
    let test_event = json!({"id": "evt_t", "type": "review.opened", "created": 1, "livemode": false,
        "data": {"object": {"id": "prv_1", "charge": "ch_1"}}});
    assert_eq!(deliver(&gate, &test_event)["observations"], json!([]));
    let (before, sent) = (gate.log().len(), project("tests/gate/frozen/format-1-webhooks.sent.jsonl"));
    for body in fs::read_to_string(sent).unwrap().lines() {
        let receipt = deliver(&gate, &body.parse().unwrap());
        assert!(receipt["unprocessed"].is_null(), "{receipt}");
    }
    // The events now say more about their orders, but no refund or dispute is news.
    for line in &gate.log()[before..] {
        let kind = line["kind"].as_str().unwrap();
        assert!(kind.starts_with("order.") || kind == "capture.observed", "{line}");
    }
    // Each order was paid 100.00 and refunded 30.00.
    for order in ["ch_1", "P1"] {
        for (amount, expected) in [("70.01", vec!["exceeds_order_total"]), ("70", vec![])] {
            let ticket = format!("{order}-{amount}");
            gate.record(refund(&ticket, order, amount));
            assert_eq!(reasons(&gate.record(payout(&ticket, "a1"))), expected, "{ticket}");
        }
    }
}

fn a_failed_upgrade_changes_nothing(site: &Site) {
    site.load_frozen("format-1-webhooks");
    site.sql("CREATE TABLE unprocessed (in_the_way text)");
    site.refuses_to_serve(&[], "already exists");
    site.sql("DROP TABLE unprocessed");
    assert_eq!(site.open_gate(&[]).get("/v1/tickets/T-1").json()["status"], "paid");
}

fn a_store_of_format_2_opens(site: &Site) {
    site.load_frozen("format-2");
    site.token("list").exits(0).says("only on its own tickets");
    site.refuses_to_serve(&["--provider-mode", "test"], "is in live mode");
    let gate = site.open_gate(&[]);
    assert_eq!(gate.log()[2]["stated_id"], "evt_1");
    assert_eq!(gate.get("/v1/webhooks/unprocessed").json()["items"][0]["hold"]["order"], "ch_1");
    gate.record(refund("T", "pi_1", "5"));
    assert_eq!(reasons(&gate.record(payout("T", "a1"))), ["disputed"]);
}

/// It has history, a webhook without its body, and an erasure.
fn a_store_of_format_3_opens(site: &Site) {
    site.load_frozen("format-3");
    let gate = site.open_gate(&[]);
    site.replay(&gate).exits(0).says(r#""allowed":0,"blocked":0,"violations":0"#);
    let log = gate.log();
    assert!(log.iter().any(|line| line["kind"] == "customer.erased"));
    assert!(log.iter().any(|line| line["actor"] == "webhook:stripe" && line["event"].is_null()));
    gate.record(refund("T", "O-1", "70.01"));
    assert_eq!(reasons(&gate.record(payout("T", "a1"))), ["exceeds_order_total", "wrong_customer"]);
}

/// It has a token with two roles, one that acts for others, a session, and a notice that was never delivered.
fn a_store_of_format_4_opens(site: &Site) {
    site.load_frozen("format-4");
    site.token("list").exits(0).says("as role finance").says("for reviewer lead, as manager");
    let receiver = crate::notices::Receiver::new(200);
    let gate = site.open_gate(&["--notify", &receiver.url]);
    receiver.hears("awaiting_approval", "T-1");
    gate.record(refund("U", "O-2", "5"));
    receiver.hears("payable", "U");
    assert_eq!(gate.get("/v1/inbox").json()["tickets"][0]["amount"], "150.00");
}

/// A page is cut by its bytes, so that a restart needs little memory.
fn a_log_of_large_rows_is_read_whole(site: &Site) {
    let gate = site.open_gate(&[]);
    for ticket in ["A", "B", "C", "D", "E"] {
        let mut sent = refund(ticket, "O", "5");
        sent["evidence"] = json!("x".repeat(600_000));
        gate.record(sent);
    }
    drop(gate);
    assert_eq!(site.open_gate(&[]).log().len(), 6);
}
