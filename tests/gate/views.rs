//! Explanations, the report and the OpenAPI document.

use serde_json::json;

use crate::client::{approval, payout, refund};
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
    let document = gate.get("/openapi.json").is(200).json();
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 11);
    for (path, methods) in paths {
        for (method, operation) in methods.as_object().unwrap() {
            let status = gate.send(&method.to_uppercase(), &path.replace("{id}", "x"), b"").unwrap().status;
            assert!(status != 404 && operation["responses"].get(status.to_string()).is_some(), "{path}: {status}");
        }
    }
}
