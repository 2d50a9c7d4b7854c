//! Explanations, the report and the OpenAPI document.

use serde_json::json;

use crate::client::{approval, observation, payout, refund};
use crate::site::Site;

on_both_stores!(a_decision_is_explained_as_it_was_made);

fn a_decision_is_explained_as_it_was_made(site: &Site) {
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "150"));
    let served = gate.record(payout("T", "a1"));
    gate.record(approval("T", "manager-1"));
    gate.record(refund("<script>alert(1)</script>", "O", "5"));
    drop(gate);

    let gate = site.open_gate(&["--policy", &site.policy("later", "")]);
    let why = gate.get("/v1/observations/T%2Fa1/explanation").is(200).json();
    assert_eq!(json!([why["type"], why["verdict"], why["policy"]]), json!(["explanation", "block", "built-in"]));
    assert_eq!((&why["records"], &why["served"]), (&served["records"], &served["records"]));
    assert!(why["evidence"].as_array().unwrap().contains(&json!("T/refund/150")));
    gate.get("/v1/observations/none/explanation").refuses(404, "no observation");

    let page = gate.get("/report").is(200);
    assert!(page.headers.contains("content-type: text/html") && page.body.contains("approval_missing"));
    assert!(!page.body.contains("<script>alert"));
}

#[test]
fn every_documented_route_is_served() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(json!({"id": "x", "kind": "ticket.opened", "payload": {"ticket": "x"}}));
    gate.record(refund("x", "x", "5"));
    let document = gate.get("/openapi.json").is(200).json();
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 28);
    for (path, methods) in paths {
        for (method, operation) in methods.as_object().unwrap() {
            let status = gate.send(&method.to_uppercase(), &path.replace("{id}", "x"), b"").unwrap().status;
            assert!(status != 404 && operation["responses"].get(status.to_string()).is_some(), "{path}: {status}");
        }
    }
}

#[test]
fn a_parameter_that_a_route_does_not_know_is_refused() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    let request = payout("T", "a1").to_string();
    for (path, methods) in gate.get("/openapi.json").json()["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let target = format!("{}?dry_run=true", path.replace("{id}", "T"));
            gate.send(&method.to_uppercase(), &target, request.as_bytes()).unwrap().refuses(400, "dry_run");
        }
    }
    gate.send("POST", "/v1/observations?after=1", request.as_bytes()).unwrap().refuses(400, "after");
    gate.get("/healthz?probe=balancer").is(200);
    assert_eq!(gate.get("/v1/tickets/T").json()["status"], "payable");
}

#[test]
fn an_observation_with_no_effect_gets_a_warning() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    assert!(gate.record(approval("mistyped", "manager-1"))["warnings"][0].as_str().unwrap().contains("mistyped"));
    let mut ahead = refund("T", "O", "5");
    ahead["at"] = json!("2200-01-01T00:00:00Z");
    assert!(gate.record(ahead)["warnings"][0].as_str().unwrap().contains("in the future"));
    assert_eq!(gate.metric("warnings_total"), 2);
}

#[test]
fn an_alert_is_on_its_ticket_in_the_lists_and_in_the_metrics() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    gate.record(refund("T", "O", "5"));
    gate.record(payout("T", "a1"));
    gate.record(observation("s", "payout.succeeded", json!({"ticket": "T", "attempt": "a1", "amount": "5"})));
    gate.record(observation("n", "customer.notified", json!({"ticket": "T"})));
    assert_eq!(gate.get("/v1/alerts").json(), json!({"tickets": []}));
    gate.record(observation("d", "dispute.opened", json!({"order": "O"})));
    let ticket = gate.get("/v1/tickets/T").json();
    assert_eq!(ticket["alerts"][0]["alert"], "disputed_after_refund");
    for list in ["/v1/alerts", "/v1/intents"] {
        assert_eq!(gate.get(list).json()["tickets"], json!([ticket]));
    }
    crate::site::eventually(|| gate.metric("alerts") == 1);
}
