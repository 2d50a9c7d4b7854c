//! Writes that fail, and commits whose outcome is not known.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::client::{approval, payout, refund};
use crate::cluster;
use crate::site::{FILE, Site, eventually, reasons};

on_both_stores!(a_failed_write_leaves_no_trace, a_store_that_went_back_in_time_is_not_served);

fn a_failed_write_leaves_no_trace(site: &Site) {
    let gate = site.open_gate(&[]);
    gate.record(refund("small", "O", "5"));
    gate.record(refund("large", "P", "150"));
    let (fail, mend) = match site.database {
        None => ("CREATE TRIGGER fail BEFORE INSERT ON log BEGIN SELECT RAISE(ABORT, 'no room'); END", "DROP TRIGGER fail"),
        // This one fails as late as can be, in the commit.
        Some(_) => (
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no room'; END $$;
             CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON log INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()",
            "DROP TRIGGER fail ON log",
        ),
    };
    site.sql(fail);
    gate.post(payout("small", "a1")).refuses(503, "the store failed");
    gate.post(approval("large", "manager-1")).refuses(503, "the store failed");
    assert_eq!(gate.get("/v1/tickets/small").json()["status"], "payable");
    assert!(site.stderr().contains("no room"));

    site.sql(mend);
    eventually(|| gate.get("/healthz").status == 200);
    assert_eq!(gate.record(payout("small", "a1"))["proceed"], true);
    assert_eq!(reasons(&gate.record(payout("large", "a1"))), ["approval_missing"]);
    assert_eq!(gate.log().len(), 5);
}

fn a_store_that_went_back_in_time_is_not_served(site: &Site) {
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    assert_eq!(gate.record(payout("T", "a1"))["proceed"], true);
    site.sql(
        "BEGIN; UPDATE head SET length = 2, checksum = (SELECT checksum FROM log WHERE position = 2);
         DELETE FROM log WHERE position > 2; COMMIT",
    );
    gate.post(payout("T", "a1")).is(503);
    gate.get("/healthz").is(503);
    assert!(site.stderr().contains("older copy"), "{}", site.stderr());

    // Nor once another gate has made it as long again.
    let other = site.open_gate(&[]);
    for ticket in ["U", "V"] {
        other.record(refund(ticket, "O", "5"));
        gate.post(payout("T", "a1")).is(503);
    }
}

#[test]
#[cfg(unix)]
fn a_full_disk_gives_503_and_loses_nothing() {
    let site = Site::sqlite();
    let limited = r#"trap '' XFSZ; ulimit -f 400; exec "$0" serve --no-auth --store gate.db "$@""#;
    let gate = site.start(Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_countersign")]));
    let sent = (0..500).map(|n| n.to_string()).flat_map(|name| [refund(&name, &name, "5"), payout(&name, "a1")]);
    let (mut acknowledged, mut refused) = (vec![json!("policy:1")], 0);
    for observation in sent {
        match gate.post(&observation) {
            reply if reply.status == 200 => acknowledged.push(observation["id"].clone()),
            _ if refused == 5 => break,
            reply => {
                reply.refuses(503, "the store failed");
                refused += 1;
            }
        }
    }
    assert!(refused == 5 && acknowledged.len() > 5);
    drop(gate);
    let logged: Vec<_> = site.open_gate(&[]).log().into_iter().map(|mut line| line["id"].take()).collect();
    assert_eq!(logged, acknowledged);
}

#[test]
#[cfg(unix)]
fn a_deleted_file_is_not_written_to() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    std::fs::remove_file(site.scratch.path(FILE)).unwrap();
    gate.post(payout("T", "a1")).is(503);
    drop(gate);
    site.refuses_to_serve(&[], "its -wal file is not");
}

/// Passes connections on to the cluster. While `cut` is set, a commit that follows an insert is made but never answered.
fn relay(cut: Arc<AtomicBool>) -> u16 {
    cluster::relay(move |mut gate, mut database| {
        let (mut buffer, mut inserted) = ([0; 8192], false);
        while let count @ 1.. = gate.read(&mut buffer)? {
            let text = String::from_utf8_lossy(&buffer[..count]);
            if text.contains("COMMIT\0") && std::mem::take(&mut inserted) && cut.swap(false, SeqCst) {
                gate.shutdown(Shutdown::Both)?;
            }
            inserted |= text.contains("INSERT");
            database.write_all(&buffer[..count])?;
        }
        database.shutdown(Shutdown::Write)
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_commits_and_the_gate_never_hears() {
    let (site, cut) = (Site::postgres(), Arc::new(AtomicBool::new(false)));
    let url = site.database.as_ref().unwrap().url_on(relay(Arc::clone(&cut)));
    let gate = site.open_gate(&["--store", &url]);
    gate.record(refund("T", "O", "5"));
    cut.store(true, SeqCst);
    gate.post(payout("T", "a1")).refuses(503, "the store failed");

    let again = gate.record(payout("T", "a1"));
    assert_eq!(
        json!([again["records"][0]["verdict"], again["replayed"], again["proceed"]]),
        json!(["allow", true, false])
    );
    assert_eq!(reasons(&gate.record(payout("T", "a2"))), ["in_flight"]);
    assert_eq!(gate.get("/v1/attempts").json()["attempts"][0]["attempt"], "a1");
}
