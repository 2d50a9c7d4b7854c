//! `countersign erase`.

use std::thread;

use serde_json::{Value, json};

use crate::client::{Client, observation, paid, payout, refund, success, with};
use crate::notices::Receiver;
use crate::providers::{deliver, serve};
use crate::site::{Site, reasons};

on_both_stores!(
    nothing_of_the_customer_is_left_and_verdicts_stand,
    gates_go_on_through_an_erasure,
    a_waiting_notice_gets_the_token
);

const ANN: &str = "cus_Ann7";
const BUDGET: &str = r#"budgets: [(name: "daily", per: Customer, window: "24h", limit: Amount("50.00", "USD"))]"#;

fn ask(gate: &Client, ticket: &str, order: &str, customer: &str, amount: &str) -> Value {
    gate.record(with(refund(ticket, order, amount), json!({"customer": customer})));
    gate.record(payout(ticket, "a1"))
}

fn event(id: &str, kind: &str, object: Value) -> Value {
    json!({"id": id, "type": kind, "created": 1_700_000_000, "data": {"object": object}})
}

/// Every record and ticket of a replay, without its sentences.
fn findings(site: &Site, gate: &Client) -> Vec<Value> {
    let gist = |line: Value| {
        let names: Vec<_> = line["reasons"].as_array().into_iter().flatten().map(|it| it["reason"].clone()).collect();
        json!([line["type"], line["verdict"], line["reason"], line["status"], line["amount"], names])
    };
    site.replay(gate).json_lines().into_iter().map(gist).collect()
}

fn erase(site: &Site, customer: &str) -> Value {
    site.run(&format!("erase --customer {customer} --format json")).exits(0).json_lines().remove(0)
}

fn nothing_of_the_customer_is_left_and_verdicts_stand(site: &Site) {
    let gate = serve(site, &["--no-auth", "--policy", &site.policy("shop", BUDGET)]);
    let shop = "help@shop.example";
    let others = [
        with(paid("O-9", "cus_Ann7-b", "9"), json!({"email": "bo@example.org", "from": shop})),
        observation("T-9/open", "ticket.opened", json!({"ticket": "T-9", "note": "cus_Ann70 called"})),
    ];
    others.iter().for_each(|line| drop(gate.record(line)));
    let notes = json!({"ticket": "T-1", "note": "Annika Lund called", "long": "Elm Street 4, ".repeat(900)});
    gate.record(observation("T-1/open", "ticket.opened", notes));
    let first = with(paid("O-1", ANN, "100"), json!({"payment": "ch_1", "email": "ann@example.org", "from": shop}));
    gate.record(first.to_string().replace("cus_Ann7", "cus_\\u0041nn7"));
    let charge = |id, currency| json!({"id": id, "amount": 10000, "currency": currency, "name": "Annika Lund"});
    deliver(&gate, &event("evt_1", "charge.succeeded", charge("ch_1", "usd")));
    deliver(&gate, &event("evt_2", "charge.succeeded", charge("ch_1", "???")));
    // Only the provider's body says whose this order is.
    let mut unlinked = charge("ch_2", "usd");
    unlinked["customer"] = json!(ANN);
    deliver(&gate, &event("evt_3", "charge.succeeded", unlinked));
    deliver(&gate, &event("evt_4", "charge.succeeded", json!({"id": "ch_4", "receipt_email": "Ann@Example.org"})));
    deliver(&gate, &event("evt_5", "charge.succeeded", json!({"id": "ch_5", "receipt_email": "bo@example.org"})));
    gate.record(observation(
        "T-8/open",
        "ticket.opened",
        json!({"ticket": "T-8", "cc": "ann@example.org and CUS_ANN7"}),
    ));
    assert_eq!(ask(&gate, "T-1", "O-1", ANN, "40")["proceed"], true);
    assert_eq!(reasons(&ask(&gate, "T-2", "ch_1", ANN, "20")), ["budget_exceeded"]);
    assert_eq!(reasons(&ask(&gate, "T-3", "O-1", "eve", "1")), ["wrong_customer"]);
    gate.record(observation("flag-cus_Ann7", "fraud.flagged", json!({"customer": ANN})));
    assert_eq!(reasons(&ask(&gate, "T-4", "O-9", ANN, "1")), ["fraud_flagged", "wrong_customer"]);

    let erasing = format!("erase --customer {ANN}");
    site.run(&erasing).exits(2).complains("attempt a1 of T-1");
    gate.record(observation("late", "payout.timed_out", json!({"ticket": "T-1", "attempt": "a1"})));
    site.run(&erasing).exits(2).complains("open or unknown");
    gate.record(success("T-1", "40"));
    let (log, found, order) = (gate.log(), findings(site, &gate), gate.get("/v1/orders/O-1").json());
    site.run(&format!("{erasing} --dry-run")).exits(0).says("Would erase").says("2 unprocessed items");
    assert_eq!(gate.log(), log);
    if site.database.is_some() {
        site.sql("ANALYZE");
    }
    let traces = |bytes: String| {
        let bytes = bytes.replace("cus_ann7-b", "").replace("cus_ann70", "");
        ["cus_ann7", "u0041nn7", "ann@example", "annika", "elm street"].map(|trace| bytes.contains(trace))
    };
    assert_eq!(traces(site.bytes()), [true; 5]);

    let token = erase(site, ANN)["token"].clone();
    assert_eq!(traces(site.bytes()), [false; 5]);
    let after = gate.log();
    // Nothing tells the shop's address from a second one of hers.
    let mut kept = log[..3].to_vec();
    kept[1]["payload"]["from"] = json!(format!("{}-2", token.as_str().unwrap()));
    assert_eq!((&after[..3], after.len()), (&kept[..], log.len() + 1));
    let record = after.last().unwrap();
    assert_eq!([&record["kind"], &record["payload"]["customer"]], [&json!("customer.erased"), &token]);
    assert_eq!(findings(site, &gate), found);
    assert_eq!(gate.get("/v1/orders/O-1").json()["balances"], order["balances"]);
    let items = gate.get("/v1/webhooks/unprocessed").json()["items"].clone();
    assert_eq!([0, 1, 2].map(|item| items[item]["body"] == ""), [true, true, false]);
    for record in site.replayed_records(&gate) {
        let ticket = record["ticket"].as_str().unwrap();
        assert_eq!(gate.record(payout(ticket, "a1"))["records"][0], record);
    }
    site.run(&erasing).exits(0).says("Nothing in the store names this customer");
    site.scratch.write("log.jsonl", gate.get("/v1/observations").body);
    site.scratch.run(&["export", "log.jsonl", "--policy-from-log", "--out", "bundle"]).exits(0);
    site.scratch.run(&["verify", "--bundle", "bundle"]).exits(0);
    site.scratch.run(&["diff", "shop.ron", "shop.ron", "log.jsonl"]).exits(0);

    // The hold and the budget went to the token, and the old id is a stranger's.
    drop(gate);
    let gate = site.open_gate(&[]);
    assert_eq!(reasons(&ask(&gate, "T-5", "O-1", token.as_str().unwrap(), "11")), ["fraud_flagged", "budget_exceeded"]);
    assert_eq!(reasons(&ask(&gate, "T-6", "O-1", ANN, "11")), ["wrong_customer"]);

    // What comes later about their orders is erased by the token.
    gate.record(observation("T-1/more", "customer.notified", json!({"ticket": "T-1", "to": "Annika"})));
    let next = erase(site, token.as_str().unwrap())["token"].clone();
    assert!(!site.bytes().contains("annika"));
    assert_eq!(gate.log()[log.len()]["payload"]["customer"], next);
}

fn gates_go_on_through_an_erasure(site: &Site) {
    let gates = [site.open_gate(&[]), site.open_gate(&[])];
    site.write_log(
        "orders.jsonl",
        (0..1200).map(|number| paid(&format!("O-{number}"), &format!("c-{}", number % 9), "5")),
    );
    site.run("import orders.jsonl").exits(0);
    let (store, scratch, mut asked) = (site.store(), &site.scratch, 0);
    thread::scope(|scope| {
        let erase =
            |customer| scratch.run(&["erase", "--customer", customer, "--store", &store]).exits(0).says("Erased");
        let erasures = ["c-1", "c-2"].map(|customer| scope.spawn(move || erase(customer)));
        while asked == 0 || !erasures.iter().all(|erasure| erasure.is_finished()) {
            asked += 1;
            assert_eq!(ask(&gates[asked % 2], &format!("T-{asked}"), "new", "bo", "5")["proceed"], true);
        }
    });
    assert_eq!(gates[0].log().len(), 1 + 1200 + 2 + 2 * asked);
    assert_eq!(reasons(&ask(&gates[1], "T", "O-1", "c-1", "5")), ["wrong_customer"]);
    assert!(!site.stderr().contains("damaged"), "{}", site.stderr());
}

fn a_waiting_notice_gets_the_token(site: &Site) {
    let (down, up) = (Receiver::new(500), Receiver::new(200));
    let gate = site.open_gate(&["--notify", &down.url]);
    gate.record(with(refund("for ann@example.org", "O-1", "5"), json!({"customer": "ann@example.org"})));
    down.hears("payable", "for ann@example.org");
    let token = erase(site, "ann@example.org")["token"].clone();
    assert!(!site.bytes().contains("example.org"));
    gate.stop();
    let gate = site.open_gate(&["--notify", &up.url]);
    up.hears("payable", &format!("for {}", token.as_str().unwrap()));
    gate.record(refund("next", "O-2", "5"));
    up.hears("payable", "next");
}

#[test]
fn an_address_that_another_customers_line_has_goes_too() {
    let site = Site::sqlite();
    let (gate, address) = (serve(&site, &["--no-auth"]), "ann@example.org");
    gate.record(with(paid("O-1", ANN, "9"), json!({"email": address})));
    gate.record(with(paid("O-2", "bo", "9"), json!({"gift_from": address, "email": "bo@example.org"})));
    gate.record(observation("f", "fraud.flagged", json!({"order": "O-1", "flag": address})));
    deliver(&gate, &event("evt_1", "charge.succeeded", json!({"id": "O-2", "note": format!("from\n{address}")})));
    site.run(&format!("freeze --reason {address}")).exits(0);
    let log = gate.log();
    for flag in ["", "--dry-run"] {
        let refused = site.run(format!("erase --customer {address} {flag}").trim()).exits(2);
        refused.complains("no customer has this id").complains(r#"lines about "bo", "cus_Ann7";"#);
    }
    assert_eq!(gate.log(), log);

    site.run(&format!("erase --customer {ANN}")).exits(0).complains("starting at line 3 of the log");
    assert!(!site.bytes().contains(address));
    assert_eq!(gate.log()[2]["payload"]["email"], "bo@example.org");
    assert!(gate.get("/v1/webhooks/unprocessed").json()["items"][0]["body"].as_str().unwrap().contains("O-2"));
}

#[test]
fn a_late_webhook_or_a_second_import_does_not_bring_them_back() {
    let site = Site::sqlite();
    let gate = serve(&site, &["--no-auth"]);
    site.write_log("orders.jsonl", [paid("ch_1", ANN, "90")]);
    site.run("import orders.jsonl").exits(0);
    let ticket = format!("T-{ANN}");
    assert_eq!(ask(&gate, &ticket, "ch_1", ANN, "30")["proceed"], true);
    gate.record(with(success(&ticket, "30"), json!({"receipt": "re_1"})));
    erase(&site, ANN);
    let update = |id: &str, receipt: &str| {
        let refund = json!({"id": receipt, "object": "refund", "charge": "ch_1", "amount": 3000, "currency": "usd",
            "status": "succeeded", "metadata": {"ticket": ticket, "attempt": "a1"}});
        deliver(&gate, &event(id, "refund.updated", refund));
    };
    let before = gate.get("/v1/orders/ch_1").json()["balances"].clone();
    update("evt_1", "re_1");
    assert_eq!(gate.log().last().unwrap()["id"], "evt_1");
    assert_eq!(gate.get("/v1/orders/ch_1").json()["balances"], before);
    site.replay(&gate).exits(0);
    // A second refund under the old name still counts.
    update("evt_2", "re_2");
    assert_ne!(gate.get("/v1/orders/ch_1").json()["balances"], before);
    site.run("import orders.jsonl").exits(2).complains("it would bring them back");
    site.run("import orders.jsonl --keep-going").exits(2).says("Imported 0");
    assert!(!site.bytes().contains("cus_ann7"));
}

fn gate_with_rules(site: &Site, rules: &str) -> crate::site::Gate {
    site.scratch.write("shop.dl", rules);
    site.open_gate(&["--policy", &site.policy("shop", r#"rules: ["shop.dl"]"#)])
}

#[test]
fn own_rules_read_the_token_where_they_read_the_id() {
    let site = Site::sqlite();
    let rules = r#"
        event order.paid(email?: text, tier?: text);
        event account.linked(main: id, other: id);
        block linked "{customer} is linked to {main}" <- payout(customer), account.linked(main, other: customer);
        block gold "{email} is {tier}" <- payout(order), order.paid(order, email, tier), tier == "gold";
        block barred "barred" <- payout(customer: "cus_Ann7");"#;
    let gate = gate_with_rules(&site, rules);
    gate.record(with(paid("O-1", ANN, "9"), json!({"email": "Ann@example.org", "tier": "gold"})));
    gate.record(observation("l", "account.linked", json!({"main": ANN, "other": "bo", "by": "Annika"})));
    assert_eq!(reasons(&ask(&gate, "T-cus_Ann7", "O-1", ANN, "1")).len(), 2);
    assert_eq!(reasons(&ask(&gate, "T-2", "O-2", "bo", "1")), ["linked"]);
    // What only an earlier policy read is still needed for a replay.
    site.run(&format!("policy apply {}", site.policy("plain", ""))).exits(0);
    let found = site.replayed_records(&gate).len();
    let erased = site.run(&format!("erase --customer {ANN}")).exits(0);
    erased.complains("a policy in the log names the customer").complains("also goes into 1 id");
    assert!(["cus_ann7", "ann@example", "annika"].iter().all(|trace| !site.bytes().contains(trace)));
    let replayed = site.replayed_records(&gate);
    assert_eq!((replayed.len(), replayed[0]["reasons"].as_array().unwrap().len()), (found, 2));
    assert_eq!(gate.record(payout("T-2", "a1"))["records"][0], replayed[1]);
}

#[test]
fn an_id_that_is_only_a_number_is_replaced_where_it_is_the_customers() {
    let site = Site::sqlite();
    let rules = r#"event account.barred(who: id); block barred "{who}" <- payout(customer: who), account.barred(who);"#;
    let gate = gate_with_rules(&site, rules);
    gate.record(with(paid("1", "", "1"), json!({"customer": 1})));
    gate.record(with(paid("2", "2", "1"), json!({"quantity": "1"})));
    gate.record(observation("b", "account.barred", json!({"who": 1})));
    assert_eq!(reasons(&ask(&gate, "1", "1", "1", "1")), ["barred"]);
    let (before, token) = (gate.log(), erase(&site, "1")["token"].clone());
    let after = gate.log();
    assert_eq!(after[1]["payload"], json!({"order": "1", "customer": token, "amount": "1", "currency": "USD"}));
    assert_eq!((&after[2], &after[3]["payload"]["who"]), (&before[2], &token));
    assert_eq!(gate.record(payout("1", "a1"))["records"][0]["reasons"][0]["message"], token);
}

#[test]
fn an_id_that_is_a_plain_word_is_replaced_only_in_their_own_lines() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(with(refund("T-ann", "O-1", "5"), json!({"customer": "ann", "requester": "Ann"})));
    gate.record(with(paid("O-2", "bo", "5"), json!({"sold_by": "ann"})));
    site.run("erase --customer ann").exits(0).complains("stays on line 3 of the log");
    let log = gate.log();
    assert!(!log[1].to_string().to_lowercase().contains("ann"), "{}", log[1]);
    assert_eq!(log[2]["payload"]["sold_by"], "ann");
}

#[test]
fn no_verdict_is_changed_to_erase_someone() {
    let site = Site::sqlite();
    let rules = r#"
        event order.paid(email?: text);
        block throwaway "throwaway" <- payout(order), order.paid(order, email), email like "*@spam.example";
        block guest "guest" <- payout(customer), customer like "guest-*";"#;
    let gate = gate_with_rules(&site, rules);
    gate.record(with(paid("O-1", ANN, "9"), json!({"email": "ann@spam.example"})));
    assert_eq!(reasons(&ask(&gate, "T-1", "O-1", ANN, "1")), ["throwaway"]);
    assert_eq!(reasons(&ask(&gate, "T-2", "O-2", "guest-1", "1")), ["guest"]);
    let (log, found) = (gate.log(), findings(&site, &gate));
    site.run("erase --customer guest-1").exits(2).complains("line 6 of the log would be judged otherwise");
    assert_eq!(gate.log(), log);
    site.run(&format!("erase --customer {ANN}")).exits(0).complains("stays on line 2 of the log");
    assert_eq!(findings(&site, &gate), found);
}

#[test]
fn a_gate_still_refuses_an_older_copy_in_which_someone_was_erased() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    ["O-1", "O-2"].iter().for_each(|order| drop(gate.record(paid(order, ANN, "9"))));
    site.sql(
        "DELETE FROM log WHERE position = 3; INSERT INTO settings VALUES ('erasures', '1');
        UPDATE head SET length = 2, revision = 99, checksum = (SELECT checksum FROM log WHERE position = 2)",
    );
    gate.post(refund("T", "O-2", "1")).is(503);
}
