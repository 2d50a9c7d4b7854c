//! `countersign import`, and history.

use std::thread;

use serde_json::{Value, json};

use crate::client::{Client, observation, paid, payout, refund, success, with};
use crate::providers::{deliver, serve};
use crate::site::{Site, reasons};
use crate::support::project;

on_both_stores!(
    history_counts_and_is_not_judged,
    an_import_is_judged_as_a_replay_is,
    bad_input_stores_nothing,
    two_imports_and_a_gate_share_a_store
);

const STRICT: &str = r#"require_gate: true,
    budgets: [(name: "ever", per: Customer, window: "9000d", limit: Amount("100.00", "USD"))]"#;

fn dated(mut line: Value) -> Value {
    line["at"] = json!("2024-03-02T10:00:00Z");
    line
}

fn observed(receipt: &str, order: &str, amount: &str) -> Value {
    let payload =
        json!({"receipt": receipt, "order": order, "amount": amount, "currency": "USD", "status": "succeeded"});
    observation(receipt, "refund.observed", payload)
}

fn ask(gate: &Client, order: &str, customer: &str, amount: &str) -> Value {
    let ticket = format!("{order}-{amount}");
    gate.record(with(refund(&ticket, order, amount), json!({"customer": customer})));
    gate.record(payout(&ticket, "a1"))
}

fn history_counts_and_is_not_judged(site: &Site) {
    let gate = site.open_gate(&["--policy", &site.policy("strict", STRICT)]);
    let old = [
        paid("O-1", "ann", "50"),
        observed("re_1", "O-1", "30"),
        paid("O-2", "ann", "500"),
        with(refund("T-2", "O-2", "40"), json!({"customer": "ann"})),
        payout("T-2", "a1"),
        success("T-2", "40"),
        // The provider's word on the same refund.
        observed("re_2", "O-2", "40"),
        observation("d", "dispute.opened", json!({"order": "O-3"})),
        refund("T-4", "O-4", "5"),
        payout("T-4", "a1"),
    ];
    site.write_log("old.jsonl", old.map(dated));
    site.run("import old.jsonl --dry-run")
        .exits(1)
        .says("Would import 10 observations, and pass over")
        .complains("old.jsonl:2: this payout was sent");
    let imported = site.run("import old.jsonl --as-history").exits(0).says("Imported 10 observations as history");
    imported
        .complains("no dispatch or outcome on 1 ticket, such as T-4")
        .complains("no customer.notified on 1 ticket, such as T-2");
    site.run("import old.jsonl").exits(0).says("Imported 0 observations, and passed over 10 repeats");
    assert_eq!(gate.get("/v1/attempts").json(), json!({"attempts": []}));

    let mut served =
        vec![ask(&gate, "O-1", "ann", "20.01"), ask(&gate, "O-2", "ann", "30.01"), ask(&gate, "O-3", "bo", "1")];
    let blocks: Vec<_> = served.iter().flat_map(reasons).collect();
    assert_eq!(blocks, ["exceeds_order_total", "budget_exceeded", "disputed"]);
    served.push(ask(&gate, "O-2", "ann", "30"));
    assert_eq!(served[3]["proceed"], true);
    let mut update = observed("re_2", "O-2", "40");
    update["id"] = json!("update");
    assert_eq!(gate.record(update)["records"], json!([]));
    assert_eq!(gate.record(payout("T-2", "a1")), json!({"records": [], "replayed": true, "proceed": false}));

    drop(gate);
    let gate = site.open_gate(&[]);
    assert_eq!(site.replayed_records(&gate), served.iter().map(|it| it["records"][0].clone()).collect::<Vec<_>>());
    site.replay(&gate).exits(0).says(r#""allowed":1,"blocked":3,"violations":0"#).says(r#""history":10"#);
    gate.get("/report").is(200);
    gate.get("/v1/observations/T-2%2Fa1/explanation").is(200);
    site.scratch.write("log.jsonl", gate.get("/v1/observations").body);
    site.scratch.run(&["export", "log.jsonl", "--policy-from-log", "--out", "bundle"]).exits(0);
    site.scratch.run(&["verify", "--bundle", "bundle"]).exits(0);
}

#[test]
fn no_caller_and_no_file_can_mark_history() {
    let site = Site::sqlite();
    site.token("add gate:history --read").exits(2);
    let gate = site.open_gate(&["--policy", &site.policy("strict", STRICT)]);
    let forged = |number: usize, mark: &str| {
        let line = dated(observed(&format!("re_{number}"), "O", "1")).to_string();
        line.replacen('{', &format!("{{{mark},\"history\":true,"), 1)
            .replace("\"order\"", "\"actor\":\"gate:history\",\"order\"")
    };
    let marks = [r#""actor":"gate:history""#, r#"" ACTOR ":"gate:history""#, r#""\u0061ctor":"gate:history""#];
    for (number, mark) in marks.into_iter().enumerate() {
        assert_eq!(gate.record(forged(number, mark))["records"][0]["reason"], "unauthorized_payout");
        site.scratch.write("file.jsonl", forged(number + 10, mark));
        site.run("import file.jsonl").exits(1);
        // A replay honours the mark however it is spelt, and says so.
        site.scratch
            .run(&["replay", "file.jsonl", "--policy", "strict.ron", "--format", "json"])
            .exits(0)
            .says("not judged");
    }
    let erasure = json!({"id": "e", "kind": "customer.erased", "actor": "gate:erasure", "payload": {"customer": "c"}});
    gate.post(erasure).refuses(400, "unknown");
    site.replay(&gate).exits(1).says(r#""violations":6"#);
}

fn an_import_is_judged_as_a_replay_is(site: &Site) {
    let shop = project("tests/release_1/inputs/shop");
    let (log, policy) = (format!("{shop}/log.jsonl"), format!("{shop}/policy.ron"));
    let import = ["import", &log, "--policy", &policy, "--store", &site.store(), "--format", "json"];
    let counts = site.scratch.run(&import).json_lines().remove(0);
    let mut replayed = site.scratch.run(&["replay", &log, "--format", "json"]).json_lines();
    let summary = replayed.pop().unwrap();
    assert!(summary["blocked"] != 0 && summary["allowed"] != 0);
    ["allowed", "blocked", "violations"].iter().for_each(|count| assert_eq!(counts[count], summary[count]));
    replayed.retain(|line| line["type"] != "ticket");
    assert_eq!(site.replayed_records(&site.open_gate(&[])), replayed);
    site.run(&format!("import {log} --policy {}", site.policy("other", ""))).exits(2).complains("policy apply");
}

fn bad_input_stores_nothing(site: &Site) {
    let gate = site.open_gate(&["--policy", &site.policy("strict", STRICT)]);
    let good = dated(paid("O-1", "ann", "50"));
    let other_policy = site.open_gate(&["--store", "other.db"]).log().remove(0);
    let other_policy = observation("next", "policy.changed", other_policy["payload"].clone());
    let mut long = dated(paid("O-2", "ann", "50"));
    long["evidence"] = json!("x".repeat(1 << 20));
    for (bad, cause) in [
        (dated(paid("O-2", "ann", "0.001")), "`amount`"),
        (dated(paid("O-1", "ann", "51")), "O-1/paid"),
        (paid("O-2", "ann", "50"), "`at`"),
        (dated(observation("k", "order.payed", json!({}))), "order.paid"),
        (other_policy, "cannot change the policy"),
        (long, "bytes in a line"),
    ] {
        site.write_log("bad.jsonl", [good.clone(), bad]);
        site.run("import bad.jsonl").exits(2).complains("bad.jsonl:2").complains(cause);
        assert_eq!(gate.log().len(), 1);
    }
    site.run("import bad.jsonl --keep-going").exits(2).says("Imported 1 observation").says("INCOMPLETE");
    site.write_log("changed.jsonl", [dated(paid("O-1", "ann", "51"))]);
    site.run("import changed.jsonl --as-history").exits(2).complains("changed.jsonl:1");

    // A caller's id is not the import's.
    gate.record(paid("O-3", "ann", "1"));
    site.write_log("clash.jsonl", [dated(paid("O-3", "ann", "2"))]);
    site.run("import clash.jsonl").exits(0).says("Imported 1 ");
    site.run("import clash.jsonl").exits(0).says("Imported 0 ");
    assert_eq!(gate.log()[3]["stated_id"], "O-3/paid");
}

#[test]
fn a_dry_run_makes_no_store() {
    let site = Site::sqlite();
    site.write_log("orders.jsonl", [paid("O-1", "ann", "5")]);
    site.run("import orders.jsonl --dry-run").exits(2).complains("--dry-run makes none");
    assert!(!site.scratch.path(site.store()).exists());
}

/// The steps of docs/rollout.md.
#[test]
fn a_backup_and_a_later_export_keep_a_refund_in_flight_reserved() {
    let (site, restored) = (Site::sqlite(), Site::sqlite());
    let tokens = [
        "shop --kinds order.paid,dispute.opened",
        "auditor --read",
        "bot --requester bot --kinds refund.requested,payout.requested,payout.succeeded --own-tickets",
    ];
    let [shop, auditor, bot] = tokens.map(|words| site.add_token(words));
    let gate = site.gate(&["--policy", &site.policy("strict", STRICT)]);
    gate.bearing(&shop).record(paid("O-1", "ann", "100"));
    gate.bearing(&shop).record(observation("d", "dispute.opened", json!({"order": "O-2"})));
    site.sql(&format!("VACUUM INTO '{}'", restored.scratch.path(restored.store()).display()));
    site.run(&format!("policy apply {}", site.policy("next", "require_gate: true"))).exits(0);
    assert_eq!(ask(&gate.bearing(&bot), "O-1", "ann", "90")["proceed"], true);
    let export = gate.bearing(&auditor).log();

    restored.write_log("gate.jsonl", export.clone());
    restored.run("import gate.jsonl").exits(2).complains("gate.jsonl:4").complains("import the lines before");
    restored.run(&format!("policy apply {}", restored.policy("next", "require_gate: true"))).exits(0);
    restored.run("import gate.jsonl").exits(0).says("Imported 2 observations, and passed over 4").says("1 allowed");
    restored.run("import gate.jsonl").exits(0).says("Imported 0 ");
    restored.write_log("changed.jsonl", [with(export[1].clone(), json!({"amount": "200"}))]);
    restored.run("import changed.jsonl").exits(2).complains("other values");

    let gate = restored.gate(&[]);
    assert_eq!(gate.bearing(&auditor).get("/v1/attempts").json()["attempts"][0]["ticket"], "O-1-90");
    assert_eq!(reasons(&ask(&gate.bearing(&bot), "O-1", "ann", "89")), ["exceeds_order_total"]);
    gate.bearing(&bot).post(success("O-1-90", "90")).refuses(403, "it was imported");
}

fn two_imports_and_a_gate_share_a_store(site: &Site) {
    let gate = site.open_gate(&[]);
    site.write_log("orders.jsonl", (0..5000).map(|number| dated(paid(&format!("O-{number}"), "ann", "5"))));
    let (store, scratch, mut asked) = (site.store(), &site.scratch, 0);
    let import =
        || scratch.run(&["import", "orders.jsonl", "--store", &store, "--format", "json"]).exits(0).json_lines();
    let imported = thread::scope(|scope| {
        let imports = [scope.spawn(import), scope.spawn(import)];
        while asked == 0 || !imports.iter().all(|import| import.is_finished()) {
            asked += 1;
            assert_eq!(ask(&gate, &format!("new-{asked}"), "bo", "5")["proceed"], true);
        }
        imports.map(|import| import.join().unwrap()[0]["imported"].as_u64().unwrap())
    });
    assert_eq!((imported[0] + imported[1], gate.log().len()), (5000, 1 + 5000 + 2 * asked));
    assert_eq!(reasons(&ask(&gate, "O-4999", "ann", "6")), ["exceeds_order_total"]);
}

#[test]
fn tables_pipes_and_providers_files_are_read_as_a_replay_reads_them() {
    let site = Site::sqlite();
    site.scratch.write("shop.dl", "event order.paid(shipped?: time);");
    let gate = serve(&site, &["--no-auth", "--policy", &site.policy("shop", r#"rules: ["shop.dl"]"#)]);
    site.scratch
        .write("orders.csv", "at,kind,order,amount,currency,note\n2024-03-02 10:00,order.paid,O-1,5,USD,gift\n");
    site.run("import orders.csv --timezone +01:00").exits(0);
    let native = json!({"at": "2024-03-02T10:00", "kind": "order.paid",
        "payload": {"order": "O-2", "amount": 5, "currency": "USD", "shipped": "2024-03-03T10:00"}});
    let untimed = json!({"kind": "ticket.opened", "actor": "desk", "payload": {"ticket": "T", "tags": ["a"]}});
    site.scratch
        .pipe(&["import", "-", "--timezone", "+01:00", "--store", &site.store()], format!("{native}\n{untimed}"))
        .exits(0);
    let log = gate.log();
    assert!(log[1..].iter().all(|line| line["at"] == "2024-03-02T09:00:00Z" && line["actor"] == "gate:import"));
    assert_eq!([&log[1]["id"], &log[1]["payload"]["note"]], ["orders.csv:2", "gift"]);
    assert_eq!(log[2]["payload"]["shipped"], "2024-03-03T09:00:00Z");
    assert_eq!([&log[3]["stated_actor"], &log[3]["payload"]["tags"][0]], ["desk", "a"]);

    let dispute = |id: &str, is_live: bool| {
        json!({"id": id, "type": "charge.dispute.created", "created": 1_700_000_000, "livemode": is_live,
            "data": {"object": {"id": id, "charge": id, "status": "needs_response"}}})
    };
    deliver(&gate, &dispute("seen", true));
    site.write_log("events.jsonl", [dispute("test", false), dispute("seen", true), dispute("missed", true)]);
    site.run("import stripe=events.jsonl").exits(0).says("Imported 1 observation, and passed over 1 repeat");
    site.run("import stripe=events.jsonl --provider-mode test").exits(2).complains("live mode");
    assert_eq!(
        [reasons(&ask(&gate, "missed", "c", "1")), reasons(&ask(&gate, "test", "c", "1"))],
        [vec!["disputed"], vec![]]
    );
}
