//! What the gate answers and keeps.

use serde_json::{Value, json};

use crate::client::{approval, observation, payout, refund};
use crate::site::{Site, reasons};

on_both_stores!(
    only_the_first_answer_says_proceed,
    what_is_refused_is_not_stored,
    evidence_is_kept_as_written,
    tickets_intents_and_attempts_are_listed,
    the_log_is_exported_whole_or_from_a_line,
);

fn only_the_first_answer_says_proceed(site: &Site) {
    let gate = site.open_gate(&[]);
    assert_eq!(gate.record(refund("T", "O", "150.00")), json!({"records": [], "replayed": false, "proceed": false}));
    let blocked = gate.record(payout("T", "early"));
    assert_eq!((reasons(&blocked), &blocked["proceed"]), (vec!["approval_missing"], &json!(false)));
    gate.record(approval("T", "manager-1"));
    let first = gate.record(payout("T", "a1"));
    assert_eq!((&first["records"][0]["verdict"], &first["proceed"]), (&json!("allow"), &json!(true)));

    let again = |first: &Value| json!({"records": first["records"], "replayed": true, "proceed": false});
    let mut timed = payout("T", "a1");
    timed["at"] = json!("2020-01-01T00:00:00Z");
    assert_eq!(gate.record(&timed), again(&first));
    drop(gate);
    let gate = site.open_gate(&[]);
    assert_eq!(gate.record(payout("T", "a1")), again(&first));
    assert_eq!(gate.record(payout("T", "early")), again(&blocked));
    let renamed = observation("other", "payout.requested", json!({"ticket": "T", "attempt": "a1"}));
    assert_eq!(reasons(&gate.record(renamed)), ["attempt_reused", "in_flight"]);
}

fn what_is_refused_is_not_stored(site: &Site) {
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    let before = gate.log();
    let mut clash = refund("T", "O", "5");
    clash["payload"]["amount"] = json!("6");
    gate.post(clash).refuses(409, "seen before with other values");
    gate.post(r#"{"kind":"ticket.opened","payload":{"ticket":"T"}}"#).refuses(400, "field `id`: is missing");
    gate.post(refund("T", "O", "5.001")).refuses(400, "field `amount`");
    gate.post(observation("x", "payout.requestd", json!({}))).refuses(400, "payout.requested");
    gate.post(observation("x", " Policy.Changed", json!({"policy": "p"}))).refuses(400, "only the gate");
    for text in ["", "[]", "{", &format!("{0}\n{0}", payout("T", "a1"))] {
        gate.post(text).refuses(400, "not a JSON observation");
    }
    gate.send("POST", "/v1/observations", b"{\"id\":\"\xff\"}").unwrap().refuses(400, "not UTF-8");
    gate.post(" ".repeat(3 << 20)).refuses(413, "limit of 1048576 bytes");
    gate.send("DELETE", "/v1/observations", b"").unwrap().refuses(405, "method");
    // The gate may close the connection before its 431 is read.
    let long_headers = gate.with("Padding", &"x".repeat(66 << 10)).try_post(refund("U", "O", "5"));
    assert!(!long_headers.is_ok_and(|reply| reply.status != 431));
    gate.get("/v2").refuses(404, "no such route");
    assert_eq!(gate.log(), before);
}

fn evidence_is_kept_as_written(site: &Site) {
    let gate = site.open_gate(&[]);
    gate.record(
        "\u{feff}{\"id\": 7, \"kind\": \"order.paid\",\r\n \"trace\": [1e999, {\"a b\": \"x \\u0000 é\"}],
          \"payload\": {\"order\": \"O\", \"amount\": 12345678901234.10, \"currency\": \"usd\", \"note\": \"'); --\"}}",
    );
    drop(gate);
    let log = site.open_gate(&[]).get("/v1/observations").body;
    let kept = r#","kind":"order.paid","trace":[1e999,{"a b":"x \u0000 é"}],"payload":{"order":"O","amount":12345678901234.10,"currency":"usd","note":"'); --"},"received_at":""#;
    assert!(log.lines().nth(1).unwrap().contains(kept), "{log}");
}

#[test]
fn a_misspelt_field_is_pointed_out() {
    let site = Site::sqlite();
    let mut sent = refund("T", "O", "5");
    sent["payload"]["custmer"] = json!("C");
    assert!(site.open_gate(&[]).record(sent)["warnings"][0].as_str().unwrap().contains("`customer`"));
}

#[test]
fn the_gate_keeps_the_time() {
    const PAST: &str = "2020-01-01T01:00:00+01:00";
    const FUTURE: &str = "2200-01-01T00:00:00Z";
    let site = Site::sqlite();
    let gate = site.open_gate(&[
        "--policy",
        &site.policy("timed", r#"approval_ttl: "45m", approvals: [(currency: "USD", over: "0", roles: ["manager"])]"#),
    ]);
    let at = |mut observation: Value, at: &str| {
        observation["at"] = json!(at);
        observation
    };
    gate.record(refund("T", "O", "5"));
    gate.record(at(approval("T", "manager-1"), PAST));
    assert_eq!(reasons(&gate.record(at(payout("T", "a1"), PAST))), ["approval_expired"]);
    gate.record(at(approval("T", "manager-2"), FUTURE));
    gate.record(at(observation("d", "payout.dispatched", json!({"ticket": "T", "attempt": "a1"})), PAST));

    let log = gate.log();
    let stamped: Vec<_> =
        log.iter().map(|line| (line["at"] == line["received_at"], line["stated_at"].as_str())).collect();
    let expected =
        [(true, None), (true, None), (false, None), (true, Some(PAST)), (true, Some(FUTURE)), (true, Some(PAST))];
    assert_eq!((stamped, log[2]["at"].as_str()), (expected.to_vec(), Some(PAST)));
    assert!(
        log.iter().map(|line| line["received_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()).is_sorted()
    );
}

#[test]
fn an_approval_must_say_which_version_it_means() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "150"));
    gate.record(approval("T", "manager-1"));
    gate.record(refund("T", "O", "900"));
    assert_eq!(gate.record(approval("T", "manager-1"))["replayed"], true);
    let mut second = approval("T", "manager-2");
    gate.post(&second).refuses(400, "has 2 versions");
    second["payload"]["version"] = gate.get("/v1/tickets/T").json()["version"].clone();
    gate.record(second);
    assert_eq!(gate.get("/v1/tickets/T").json()["status"], "payable");
    // To lose a rejection could turn a block into an allow.
    gate.record(observation("no", "approval.rejected", json!({"ticket": "T", "reviewer": "m3", "role": "manager"})));
    assert_eq!(reasons(&gate.record(payout("T", "a1"))), ["version_rejected"]);
}

fn tickets_intents_and_attempts_are_listed(site: &Site) {
    let gate = site.open_gate(&[]);
    assert_eq!(gate.get("/v1/intents").json(), json!({"tickets": []}));
    for (ticket, amount) in [("a/b ü", "150"), ("ready", "5"), ("open", "6"), ("lost", "7")] {
        gate.record(refund(ticket, ticket, amount));
    }
    gate.record(payout("open", "a1"));
    gate.record(payout("lost", "a1"));
    gate.record(observation("t", "payout.timed_out", json!({"ticket": "lost", "attempt": "a1"})));
    drop(gate);

    let gate = site.open_gate(&[]);
    assert!(site.stderr().contains("2 attempts reserved with no known outcome"));
    let ticket = gate.get("/v1/tickets/a%2Fb%20%C3%BC").is(200).json();
    assert_eq!((&ticket["status"], &ticket["amount"]), (&json!("awaiting_approval"), &json!("150.00")));
    gate.get("/v1/tickets/none").refuses(404, "no ticket");
    let listed = |path: &str, list: &str, field: &str| {
        let items = gate.get(path).is(200).json()[list].take();
        Value::from_iter(items.as_array().unwrap().iter().map(|item| json!([item["ticket"], item[field]])))
    };
    let due = json!([["a/b ü", ["request_approval"]], ["ready", ["execute_payout"]], ["lost", ["reconcile"]]]);
    assert_eq!(listed("/v1/intents", "tickets", "intents"), due);
    assert_eq!(listed("/v1/intents?intent=reconcile", "tickets", "status"), json!([["lost", "outcome_unknown"]]));
    gate.get("/v1/intents?intent=reconcil").refuses(400, "is not one of");
    assert_eq!(listed("/v1/attempts", "attempts", "state"), json!([["open", "open"], ["lost", "unknown"]]));
}

#[test]
fn an_attempt_falls_due_while_nothing_is_sent() {
    let site = Site::sqlite();
    let gate = site.open_gate(&["--policy", &site.policy("quick", r#"reconcile_after: "1s""#)]);
    gate.record(refund("T", "O", "5"));
    gate.record(payout("T", "a1"));
    crate::site::eventually(|| gate.get("/v1/tickets/T").json()["intents"] == json!(["reconcile"]));
}

fn the_log_is_exported_whole_or_from_a_line(site: &Site) {
    // Enough for several pages of rows and of tickets, and for a restart to read ahead on a second thread.
    const EACH: usize = 140;
    let gate = site.open_gate(&[]);
    std::thread::scope(|scope| {
        for client in 0..16 {
            let gate = &gate;
            scope.spawn(move || (0..EACH).for_each(|n| drop(gate.record(refund(&format!("{client}-{n}"), "O", "1")))));
        }
    });
    drop(gate);
    let gate = site.open_gate(&[]);
    let whole = gate.get("/v1/observations").body;
    assert_eq!(whole.lines().count(), 1 + 16 * EACH);
    assert_eq!(gate.get("/v1/intents").json()["tickets"].as_array().unwrap().len(), 16 * EACH);
    for after in [1, 512, 1000, 1 + 16 * EACH] {
        assert!(
            gate.get(&format!("/v1/observations?after={after}")).is(200).body.lines().eq(whole.lines().skip(after))
        );
    }
    gate.get("/v1/observations?after=9999").refuses(400, "the log has only");
    gate.get("/v1/observations?since=1").refuses(400, "since");
}

#[test]
fn metrics_count_what_was_answered() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    for sent in [refund("T", "O", "5"), payout("T", "a1"), payout("T", "a1"), payout("T", "a2"), payout("T", "a3")] {
        gate.record(sent);
    }
    gate.record(observation("v", "payout.timed_out", json!({"ticket": "T", "attempt": "never"})));
    gate.post("{").is(400);
    let metrics = gate.get("/metrics").is(200).body;
    for sample in [
        "observations_total 5",
        "replayed_total 1",
        "violations_total 1",
        "decisions_total{verdict=\"allow\"} 1",
        "decisions_total{verdict=\"block\"} 2",
        "refusals_total{status=\"400\"} 1",
        "log_length 6",
        "store_up 1",
        "commit_seconds_bucket{le=\"+Inf\"} 6",
    ] {
        assert!(metrics.contains(&format!("\ncountersign_{sample}\n")), "no {sample} in\n{metrics}");
    }
}
