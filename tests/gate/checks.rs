//! `POST /v1/checks`.

use serde_json::{Value, json};

use crate::client::{Client, approval, payout, refund};
use crate::site::{Site, reasons};
use crate::support::project;

on_both_stores!(a_check_reserves_nothing_and_never_says_proceed);

fn check(gate: &Client, observation: &Value) -> Value {
    let answer = gate.post_to("/v1/checks", observation).is(200).json();
    assert_eq!(answer["proceed"], false);
    answer
}

fn a_check_reserves_nothing_and_never_says_proceed(site: &Site) {
    let budget = r#"budgets: [(name: "once", per: All, window: "24h", limit: Count(1), counts: Requested)]"#;
    let token = site.add_token("app --kinds refund.requested,payout.requested --requester bot --read");
    let gate = site.gate(&["--policy", &site.policy("shop", budget)]);
    let app = gate.bearing(&token);
    gate.post_to("/v1/checks", payout("T", "a1")).is(401);
    app.post_to("/v1/checks", approval("T", "me")).refuses(403, "may not state");
    app.post_to("/v1/checks", "{}").refuses(400, "kind");
    assert_eq!(reasons(&check(&app, &payout("T", "a1"))), ["no_request"]);
    check(&app, &refund("T", "O", "5"));
    app.get("/v1/tickets/T").is(404);
    app.get("/v1/orders/O").is(404);

    app.record(refund("T", "O", "5"));
    let unnamed = json!({"kind": "payout.requested", "payload": {"ticket": "T", "attempt": "a0"}});
    assert_eq!(check(&app, &unnamed)["records"][0]["verdict"], "allow");
    let checked = check(&app, &payout("T", "a1"));
    assert_eq!((app.log().len(), app.metric("decisions_total{verdict=\"allow\"}")), (2, 0));
    let real = app.record(payout("T", "a1"));
    assert_eq!((&real["proceed"], &real["records"]), (&json!(true), &checked["records"]));
    let repeat = check(&app, &payout("T", "a1"));
    assert_eq!((&repeat["replayed"], &repeat["records"]), (&json!(true), &real["records"]));
}

/// The checks name every id before the log does, and in the reverse order.
#[test]
fn checks_foretell_every_answer_and_leave_no_trace() {
    let folders = std::fs::read_dir(project("fixtures")).unwrap().map(|entry| entry.unwrap().path());
    let files = folders.filter(|it| it.is_dir()).flat_map(|it| std::fs::read_dir(it).unwrap());
    let mut logs: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    logs.retain(|path| path.extension().is_some_and(|it| it == "jsonl"));
    logs.sort();
    let text: String = logs.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let mut lines: Vec<Value> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    lines = lines.iter().step_by(lines.len() / 400 + 1).cloned().collect();
    (0..).zip(&mut lines).for_each(|(number, line)| line["id"] = json!(format!("o{number}")));

    let site = Site::sqlite();
    let (checked, plain) = (site.open_gate(&[]), site.open_gate(&["--store", "plain.db"]));
    lines.iter().rev().for_each(|line| drop(checked.post_to("/v1/checks", line)));
    let mut records = 0;
    for line in &lines {
        let foretold = checked.post_to("/v1/checks", line).json();
        let (answer, expected) = (checked.post(line).json(), plain.post(line).json());
        assert_eq!(answer, expected, "{line}");
        assert_eq!([&foretold["records"], &foretold["warnings"]], [&answer["records"], &answer["warnings"]], "{line}");
        records += answer["records"].as_array().map_or(0, Vec::len);
    }
    assert!(records > 50, "{records}");
    let tickets = |gate: &Client| -> Vec<Value> {
        gate.get("/v1/intents").json()["tickets"].as_array().unwrap().iter().map(|it| it["ticket"].clone()).collect()
    };
    assert_eq!(tickets(&checked), tickets(&plain));
}
