//! Signed webhooks from Stripe and Adyen.

use serde_json::{Value, json};

use crate::client::{approval, observation, payout, refund};
use crate::providers::{
    STRIPE_SECRET, adyen_item, charge_event, deliver, from_adyen, from_stripe, now, serve, stripe_event,
    stripe_signature, to_stripe_route,
};
use crate::site::{Site, reasons};

on_both_stores!(
    a_refund_runs_end_to_end_with_stripe,
    a_refund_and_a_dispute_run_end_to_end_with_adyen,
    an_item_that_cannot_be_taken_is_acknowledged_and_kept,
    a_live_event_ends_test_mode_for_every_gate,
    a_fixed_mode_is_remembered,
);

fn a_refund_runs_end_to_end_with_stripe(site: &Site) {
    let app = site.add_token("app --kinds refund.requested,payout.requested,payout.dispatched --requester bot --read");
    let desk = site.add_token("desk --kinds approval.granted --reviewer manager-1 --role manager");
    let policy =
        r#"require_order: true, require_gate: true, approvals: [(currency: "USD", over: "0", roles: ["manager"])]"#;
    let gate = serve(site, &["--policy", &site.policy("strict", policy)]);
    let app = gate.bearing(&app);

    from_stripe(&gate, &charge_event()).is(200);
    app.record(refund("T", "ch_1", "150"));
    gate.bearing(&desk).record(approval("T", "manager-1"));
    assert_eq!(app.record(payout("T", "a1"))["proceed"], true);
    app.record(observation("sent", "payout.dispatched", json!({"ticket": "T", "attempt": "a1"})));
    for (id, status, replayed) in
        [("evt_2", "pending", false), ("evt_3", "succeeded", false), ("evt_2", "pending", true)]
    {
        let metadata = json!({"ticket": "T", "attempt": "a1"});
        let object = json!({"id": "re_1", "charge": "ch_1", "amount": 15000, "currency": "usd", "status": status, "metadata": metadata});
        let receipt = from_stripe(&gate, &stripe_event(id, "refund.updated", object)).is(200).json();
        assert_eq!(receipt, json!({"observations": [{"id": id, "records": [], "replayed": replayed}], "ignored": []}));
    }
    let other = from_stripe(&gate, &stripe_event("evt_4", "customer.created", json!({}))).is(200).json();
    assert_eq!(other["ignored"], json!(["customer.created: the mapping has no entry for it"]));

    assert_eq!(app.get("/v1/tickets/T").json()["status"], "paid");
    assert_eq!(site.replay(&app).exits(0).json_lines().pop().unwrap()["violations"], 0);
    let paid = &app.log()[1];
    assert_eq!(
        json!([paid["actor"], paid["payload"]["amount"], paid["event"]["type"]]),
        json!(["webhook:stripe", "200.00", "charge.succeeded"])
    );
}

fn a_refund_and_a_dispute_run_end_to_end_with_adyen(site: &Site) {
    let gate = serve(site, &["--no-auth"]);
    let payment = adyen_item("AUTHORISATION", "P1", "", 9000);
    assert!(from_adyen(&gate, std::slice::from_ref(&payment)).is(200).body.contains("[accepted]"));
    gate.record(refund("T", "P1", "40"));
    assert_eq!(gate.record(payout("T", "a1"))["proceed"], true);
    from_adyen(&gate, &[adyen_item("REFUND", "R1", "P1", 4000), adyen_item("CHARGEBACK", "D1", "P1", 5000)]).is(200);
    assert_eq!(gate.get("/v1/tickets/T").json()["status"], "paid");
    gate.record(refund("U", "P1", "40"));
    assert_eq!(reasons(&gate.record(payout("U", "a1"))), ["disputed"]);

    // The later stage names no payment, and reaches a gate that did not hear the earlier one.
    drop(gate);
    let gate = serve(site, &["--no-auth"]);
    from_adyen(&gate, &[adyen_item("PREARBITRATION_WON", "D1", "", 5000)]).is(200);
    assert_eq!(gate.record(payout("U", "a2"))["proceed"], true);
    site.replay(&gate).exits(0);
    assert!(!gate.get("/v1/observations").body.contains(payment["additionalData"]["hmacSignature"].as_str().unwrap()));
}

#[test]
fn stripe_must_have_signed_this_body_just_now() {
    let site = Site::sqlite();
    let (gate, body) = (serve(&site, &["--no-auth"]), charge_event());
    let good = stripe_signature(STRIPE_SECRET, now(), &body);
    for (signature, cause) in [
        (stripe_signature("whsec_other", now(), &body), "does not match"),
        (stripe_signature("", now(), &body), "does not match"),
        (stripe_signature(STRIPE_SECRET, now(), body.trim()), "does not match"),
        (good.replace("v1=", "v0="), "does not match"),
        (good[..good.len() - 2].to_owned(), "does not match"),
        (format!("t={},{}", now(), stripe_signature(STRIPE_SECRET, 1, &body)), "does not match"),
        (stripe_signature(STRIPE_SECRET, now() - 400, &body), "300 s"),
        (stripe_signature(STRIPE_SECRET, now() + 400, &body), "300 s"),
        (String::new(), "Stripe-Signature"),
    ] {
        to_stripe_route(&gate, &signature, &body).refuses(401, cause);
    }
    from_stripe(&gate, &body.replace("20000", "-1")).is(200);
    assert!(site.stderr().contains("a signed item from stripe cannot be taken") && !site.stderr().contains("whsec"));
    assert_eq!(gate.log().len(), 1);
    to_stripe_route(&gate, &stripe_signature("whsec_old", now(), &body), &body).is(200);
}

#[test]
fn adyen_must_have_signed_every_field_that_is_read() {
    let site = Site::sqlite();
    let (gate, good) = (serve(&site, &["--no-auth"]), adyen_item("AUTHORISATION", "P1", "", 9000));
    for (changes, status, cause) in [
        (json!({"amount": {"value": 900000, "currency": "USD"}}), 401, "does not match"),
        (json!({"originalReference": "P2"}), 401, "does not match"),
        (json!({"additionalData": {}}), 401, "hmacSignature"),
        (json!({"OriginalReference": "P2"}), 400, "not signed"),
        (json!({"amount.value": 900000}), 400, "not signed"),
        (json!({"merchantAccountCode": "Shop:order", "merchantReference": "7"}), 400, "not a plain value"),
    ] {
        let mut changed = good.clone();
        changed.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        from_adyen(&gate, &[good.clone(), changed]).refuses(status, cause);
    }
    from_adyen(&gate, &[]).refuses(400, "notificationItems");
    from_adyen(&gate, &[json!(7)]).refuses(401, "hmacSignature");
    assert_eq!(gate.log().len(), 1);
}

#[test]
fn with_no_secret_no_webhook_is_taken() {
    let site = Site::sqlite();
    let gate = site.start(site.serve().arg("--no-auth").env("COUNTERSIGN_STRIPE_WEBHOOK_SECRET", " "));
    let body = charge_event();
    to_stripe_route(&gate, &stripe_signature("", now(), &body), &body).refuses(403, "STRIPE_WEBHOOK_SECRET is not set");
    from_adyen(&gate, &[adyen_item("AUTHORISATION", "P1", "", 1)]).refuses(403, "ADYEN_HMAC_KEY is not set");
    assert_eq!(gate.log().len(), 1);
}

fn an_item_that_cannot_be_taken_is_acknowledged_and_kept(site: &Site) {
    let gate = serve(site, &["--no-auth"]);
    let mut dispute = adyen_item("CHARGEBACK", "D1", "P1", 9000);
    dispute["eventDate"] = json!("soon");
    let payment = |value| adyen_item("AUTHORISATION", "P2", "", value);
    let batch = [dispute, payment(9000), payment(8000), adyen_item("CHARGEBACK", "D3", "P3", 1)];
    assert!(from_adyen(&gate, &batch).is(200).body.contains("[accepted]"));
    from_stripe(&gate, "not JSON").is(200);
    for order in ["P1", "P2", "P3"] {
        gate.record(refund(order, order, "90"));
        assert_eq!(gate.record(payout(order, "a1"))["proceed"], order == "P2", "{order}");
    }
    drop(gate);

    let gate = serve(site, &["--no-auth"]);
    let listed = gate.get("/v1/webhooks/unprocessed").is(200).json();
    let [dispute, conflict, garbled] = &listed["items"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert!(conflict["cause"].as_str().unwrap().contains("other values") && conflict["hold"].is_null());
    assert_eq!((&garbled["body"], &dispute["hold"]["order"]), (&json!("not JSON"), &json!("P1")));
    assert_eq!(gate.get("/v1/webhooks/unprocessed?after=2").json()["items"], json!([garbled]));

    let mut lift = observation("lift", "dispute.closed", dispute["hold"].clone());
    lift["payload"]["outcome"] = json!("won");
    gate.record(lift);
    from_adyen(&gate, &batch).is(200);
    assert_eq!(gate.record(payout("P1", "a2"))["proceed"], true);
    assert_eq!(gate.metric("webhooks_unprocessed"), 3);
    site.replay(&gate).exits(0);
}

fn stripe_in_mode(id: &str, kind: &str, is_live: bool) -> Value {
    let dispute = json!({"id": id, "charge": id, "status": "needs_response"});
    json!({"id": id, "type": kind, "created": now(), "livemode": is_live, "data": {"object": dispute}})
}

fn is_taken(gate: &crate::client::Client, id: &str, is_live: bool) -> bool {
    deliver(gate, &stripe_in_mode(id, "charge.dispute.created", is_live))["observations"] != json!([])
}

fn a_live_event_ends_test_mode_for_every_gate(site: &Site) {
    let (one, other) = (serve(site, &["--no-auth"]), serve(site, &["--no-auth"]));
    assert!(is_taken(&other, "first", false));
    // It gives no observation, so the log cannot be what remembers it.
    deliver(&one, &stripe_in_mode("live", "customer.created", true));
    assert!(!is_taken(&other, "second", false) && !is_taken(&serve(site, &["--no-auth"]), "third", false));
    assert!(is_taken(&other, "real", true));
    assert_eq!(other.metric("webhooks_other_mode_total"), 1);
    site.refuses_to_serve(&["--provider-mode", "test"], "is in live mode");
}

fn a_fixed_mode_is_remembered(site: &Site) {
    for (mode, is_live) in [("test", false), ("live", true)] {
        drop(serve(site, &["--provider-mode", mode]));
        let gate = serve(site, &["--no-auth"]);
        assert!(!is_taken(&gate, "other", !is_live) && is_taken(&gate, mode, is_live), "{mode}");
    }
}
