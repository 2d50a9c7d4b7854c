//! Policy changes, and replaying across them.

use serde_json::{Value, json};

use crate::client::{Client, observation, payout, refund};
use crate::site::{Site, reasons};

on_both_stores!(a_replay_gives_what_was_served_across_a_change, two_gates_follow_the_later_policy);

fn budget(limit: &str) -> String {
    format!(r#"budgets: [(name: "daily", per: All, window: "24h", limit: Amount("{limit}", "USD"))]"#)
}

fn ask(gate: &Client, ticket: &str, amount: &str) -> Value {
    gate.record(refund(ticket, ticket, amount));
    gate.record(payout(ticket, "a1"))
}

fn policies_in_the_log(gate: &Client) -> Vec<String> {
    let changes = gate.log().into_iter().filter(|line| line["kind"] == "policy.changed");
    changes.map(|line| line["payload"]["policy"].as_str().unwrap().split('"').nth(1).unwrap().to_owned()).collect()
}

fn a_replay_gives_what_was_served_across_a_change(site: &Site) {
    let gate = site.open_gate(&["--policy", &site.policy("loose", "")]);
    let mut served = vec![ask(&gate, "A", "400")];
    // The id that the next change would have had.
    gate.record(observation("policy:5", "ticket.opened", json!({"ticket": "A"})));
    drop(gate);

    let tight = site.policy("tight", &budget("450"));
    let gate = site.open_gate(&["--policy", &tight]);
    served.extend([ask(&gate, "B", "50.01"), ask(&gate, "C", "50")]);
    assert_eq!((reasons(&served[1]), reasons(&served[2])), (vec!["budget_exceeded"], vec![]));
    served.push(gate.record(observation("d", "payout.dispatched", json!({"ticket": "B", "attempt": "a1"}))));
    drop(gate);
    drop(site.open_gate(&["--policy", &tight]));
    drop(site.open_gate(&[]));

    // The first allow would be a block under this policy, and still stands.
    let gate = site.open_gate(&["--policy", &site.policy("tighter", &budget("1"))]);
    assert_eq!(gate.record(payout("A", "a1"))["records"], served[0]["records"]);
    assert_eq!(gate.get("/v1/tickets/A").json()["status"], "in_flight");
    assert_eq!(policies_in_the_log(&gate), ["loose", "tight", "tighter"]);
    let served: Vec<_> = served.iter().flat_map(|answer| answer["records"].as_array().unwrap().clone()).collect();
    assert_eq!((site.replayed_records(&gate), served.len()), (served, 4));

    site.scratch.write("log.jsonl", gate.get("/v1/observations").body);
    for (command, code) in [("replay", 1), ("explain --observation B/a1", 0), ("export --out bundle", 1)] {
        let words: Vec<_> = command.split(' ').chain(["log.jsonl"]).collect();
        site.scratch.run(&words).exits(2).complains("--policy-from-log");
        site.scratch.run(&[&words[..], &["--policy-from-log"]].concat()).exits(code);
    }
}

fn two_gates_follow_the_later_policy(site: &Site) {
    let old = site.open_gate(&["--policy", &site.policy("loose", "")]);
    let new = site.open_gate(&["--policy", &site.policy("tight", &budget("10"))]);
    assert_eq!(reasons(&ask(&old, "A", "20")), ["budget_exceeded"]);
    assert_eq!(reasons(&ask(&new, "B", "20")), ["budget_exceeded"]);
    assert_eq!(policies_in_the_log(&old), ["loose", "tight"]);
    assert!(site.stderr().contains("another gate changed the policy"), "{}", site.stderr());
}

#[test]
fn only_a_new_store_takes_the_policy_beside_it() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    site.policy("policy", "");
    assert_eq!(policies_in_the_log(&site.open_gate(&[])), ["built-in"]);
    assert!(site.stderr().contains("policy.ron is not the policy in force"));
    assert_eq!(policies_in_the_log(&site.open_gate(&["--store", "new.db"])), ["policy"]);

    // A start that fails changes no policy.
    site.refuses_to_serve(&["--policy", &site.policy("bad", "budget: []")], "bad.ron:1");
    let taken = ["serve", "--store", &site.store(), "--policy", "policy.ron", "--listen", &gate.address.to_string()];
    site.scratch.run(&taken).exits(2).complains("cannot listen");
    assert_eq!(policies_in_the_log(&gate), ["built-in"]);
}
