use serde_json::json;

use crate::rig::*;

#[test]
fn shadow_mode_passes_everything_on_and_is_totalled_with_no_violation() {
    let mut site = Site::new();
    site.state("dispute.opened", json!({"order": "pi"}));
    let mut session = site.session(&format!("{STORE} --shadow"));
    session.pays(1, 25000);
    session.pays(2, 4000);
    session.forwards(call(3, "create_coupon", json!({})));
    let totals = json!({"count": 2, "money": {"USD": "290.00"}, "reasons": {"approval_missing": 1, "disputed": 2}});
    site.restart_gate();
    assert_eq!(site.get("/v1/shadowed"), totals);
    assert!(site.get_as("/metrics", "").contains("countersign_shadowed_amount{currency=\"USD\"} 290.00\n"));
    assert_eq!(site.status("pi-250.00-USD"), "paid");

    site.folder.write("log.jsonl", site.get_as("/v1/observations", ""));
    let replay = site.folder.run(&["replay", "log.jsonl", "--policy-from-log", "--format", "json"]).exits(0);
    assert_eq!(replay.json_lines().pop().unwrap()["shadowed"], totals);
    site.folder.run(&["replay", "log.jsonl", "--policy-from-log"]).says("let through 2 blocked payouts, 290.00 USD");
}

#[test]
fn shadowing_an_attempt_that_was_not_blocked_authorizes_nothing() {
    let site = Site::new();
    let answer = site.state("payout.shadowed", json!({"ticket": "T", "attempt": "a"}));
    assert!(answer["warnings"][0].as_str().unwrap().contains("no block"), "{answer}");
    let answer = site.state("payout.succeeded", json!({"ticket": "T", "attempt": "a", "amount": "1"}));
    assert_eq!(answer["records"][0]["reason"], "unauthorized_payout");
    assert_eq!(site.get("/v1/shadowed")["count"], 0);
}
