//! Policy changes, and replaying across them.

use serde_json::{Value, json};

use crate::client::{Client, observation, payout, refund};
use crate::site::{Site, reasons};

on_both_stores!(
    a_replay_gives_what_was_served_across_a_change,
    two_gates_follow_the_later_policy,
    a_policy_is_shown_tried_and_applied_beside_a_gate,
    a_freeze_outlasts_a_deploy
);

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

fn a_policy_is_shown_tried_and_applied_beside_a_gate(site: &Site) {
    let gate = site.open_gate(&["--policy", &site.policy("shop", &budget("100"))]);
    let served = [ask(&gate, "A", "40"), ask(&gate, "B", "70"), ask(&gate, "C", "30")];
    assert_eq!(served.map(|answer| answer["proceed"].clone()), [true, false, true]);
    site.run("policy show").exits(0).says("at most 100.00 USD").says(r#"Amount("100", "USD")"#);

    let apply = format!("policy apply {}", site.policy("shop", &budget("50")));
    let tried = site.run(&format!("{apply} --dry-run")).exits(0).says("1 of the last 3 verdicts would have differed");
    let tried = tried.says(r#"- Budget "daily": at most 100.00"#).says(r#"+ Budget "daily": at most 50.00"#);
    tried.says("C/a1 (C, 30.00 USD").says("was allowed, and would be blocked").says("[budget_exceeded]");
    assert_eq!(policies_in_the_log(&gate), ["shop"]);
    site.run(&apply).exits(0).says("is now in force");
    site.run(&apply).exits(0).says("in force already");
    assert_eq!(reasons(&ask(&gate, "D", "1")), ["budget_exceeded"]);
    assert!(site.stderr().contains(r#"+ Budget "daily": at most 50.00"#), "{}", site.stderr());

    // Each request is judged on what really happened: B was not paid, so it takes no room from D.
    let loose = site.policy("shop", &budget("110"));
    let tried = &site.run(&format!("policy apply {loose} --dry-run --format json")).exits(0).json_lines()[0];
    let differing = tried["differences"].as_array().unwrap().iter().map(|it| &it["new"]["ticket"]);
    assert_eq!(differing.collect::<Vec<_>>(), ["B", "D"]);
    site.run(&format!("policy apply {loose} --dry-run --last 2")).says("1 of the last 2 verdicts");
    site.scratch.write("stderr", "");
    drop(site.open_gate(&["--policy", &loose]));
    assert!(site.stderr().contains(r#"+ Budget "daily": at most 110.00"#), "{}", site.stderr());

    let history = site.run("policy history --format json").exits(0).json_lines();
    assert_eq!(history.iter().map(|change| change["line"].clone()).collect::<Vec<_>>(), [1, 8, 11]);
    site.run("policy history").says("2. Policy shop").says(r#"- Budget "daily": at most 50.00"#);
    site.run("policy show 2").says("at most 50.00 USD");
    site.run("policy show 0").exits(2).complains("from 1 to 3");
    site.run(&format!("policy apply {}", site.policy("bad", "budget: []"))).exits(2).complains("bad.ron:1");
}

fn a_freeze_outlasts_a_deploy(site: &Site) {
    site.run("freeze").exits(2).complains("no store");
    site.add_token("auditor --read");
    site.run("freeze --requester Bot --reason incident-7").exits(0).says(r#"frozen for the requester "bot""#);
    let gate = site.open_gate(&["--policy", &site.policy("next", "")]);
    assert!(site.stderr().contains("Payouts are frozen"));
    assert_eq!(reasons(&ask(&gate, "A", "5")), ["frozen"]);
    assert_eq!(site.run("freeze --requester BOT").exits(0).stderr, "");
    site.run("freeze --requester bott").exits(0).complains("stops nothing so far").complains(r#"name is "bot""#);
    site.run("resume --requester bott").exits(0);
    site.run("resume").exits(0).complains("lifts nothing").says(r#"the requester "bot""#);
    site.run("resume --requester=").exits(2).complains("blank");
    site.run("resume --requester bot").exits(0).says("No payouts are frozen");
    assert_eq!(ask(&gate, "B", "5")["proceed"], true);
    site.run("freeze").exits(0).says("frozen for everyone");
    assert_eq!(reasons(&ask(&gate, "C", "5")), ["frozen"]);
    let line = &gate.log()[1];
    assert_eq!(
        [&line["kind"], &line["actor"], &line["payload"]["reason"]],
        ["payouts.frozen", "gate:operator", "incident-7"]
    );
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
