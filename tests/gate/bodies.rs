//! `serve --keep-bodies`.

use serde_json::{Value, json};

use crate::client::{payout, refund};
use crate::providers::{deliver, serve};
use crate::site::{Site, eventually, reasons};

on_both_stores!(old_bodies_are_dropped_and_the_chain_still_checks, a_store_of_format_1_stays_live_without_its_bodies);

fn charge(id: &str, currency: &str) -> Value {
    let charge = json!({"id": id, "amount_captured": 500, "currency": currency, "receipt_email": "ann@example.org"});
    json!({"id": id, "type": "charge.succeeded", "created": 1_700_000_000, "data": {"object": charge}})
}

fn old_bodies_are_dropped_and_the_chain_still_checks(site: &Site) {
    let other = serve(site, &["--no-auth"]);
    deliver(&other, &charge("ch_1", "usd"));
    deliver(&other, &charge("ch_2", "???"));
    let mut evidence = refund("T", "ch_1", "6");
    evidence["event"] = json!("a caller's own");
    other.record(evidence);
    let mut expected = other.log();
    drop(site.open_gate(&["--keep-bodies", "90d"]));
    assert_eq!(other.log(), expected);

    let dropping = site.open_gate(&["--keep-bodies", "0s"]);
    expected[1].as_object_mut().unwrap().remove("event").unwrap();
    assert_eq!(other.log(), expected);
    assert_eq!(other.get("/v1/webhooks/unprocessed").json()["items"][0]["body"], "");
    deliver(&other, &charge("ch_3", "usd"));
    eventually(|| !other.get("/v1/observations").body.contains("ann@example.org"));
    assert_eq!(deliver(&other, &charge("ch_1", "usd"))["observations"][0]["replayed"], true);
    drop((other, dropping));
    assert_eq!(reasons(&site.open_gate(&[]).record(payout("T", "a1"))), ["exceeds_order_total"]);

    site.refuses_to_serve(&["--keep-bodies", "90"], "not a duration");
    site.sql("UPDATE log SET observation = replace(observation, '5.00', '9.00') WHERE position = 2");
    site.refuses_to_serve(&[], "observation 2 does not match its checksum");
}

fn a_store_of_format_1_stays_live_without_its_bodies(site: &Site) {
    site.load_frozen("format-1-webhooks");
    assert!(site.open_gate(&["--keep-bodies", "0s"]).log().iter().all(|line| line["event"].is_null()));
    site.refuses_to_serve(&["--provider-mode", "test"], "is in live mode");
}
