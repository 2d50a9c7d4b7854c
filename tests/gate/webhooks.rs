//! Signed webhooks from Stripe and Adyen.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::client::{Client, Reply, approval, observation, payout, refund};
use crate::site::{Gate, Site, reasons};

const STRIPE_SECRET: &str = "whsec_for_the_tests";
const ADYEN_KEY: &str = "00112233445566778899AABBCCDDEEFF";

on_both_stores!(a_refund_runs_end_to_end_with_stripe, a_refund_and_a_dispute_run_end_to_end_with_adyen);

fn serve(site: &Site, args: &[&str]) -> Gate {
    let stripe = ("COUNTERSIGN_STRIPE_WEBHOOK_SECRET", format!("whsec_old, {STRIPE_SECRET},"));
    site.start(site.serve().args(args).envs([stripe, ("COUNTERSIGN_ADYEN_HMAC_KEY", ADYEN_KEY.to_owned())]))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn sign(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

fn stripe_event(id: &str, kind: &str, object: Value) -> String {
    format!("{:#}\n", json!({"id": id, "object": "event", "type": kind, "created": now(), "data": {"object": object}}))
}

fn charge_event() -> String {
    let charge = json!({"id": "ch_1", "amount_captured": 20000, "currency": "usd", "captured": true});
    stripe_event("evt_1", "charge.succeeded", charge)
}

fn stripe_signature(secret: &str, sent: i64, body: &str) -> String {
    format!("t={sent},v1=00,v1={}", hex::encode(sign(secret.as_bytes(), &format!("{sent}.{body}"))))
}

fn to_stripe_route(gate: &Client, signature: &str, body: &str) -> Reply {
    gate.with("Stripe-Signature", signature).send("POST", "/v1/webhooks/stripe", body.as_bytes()).unwrap()
}

fn from_stripe(gate: &Client, body: &str) -> Reply {
    to_stripe_route(gate, &stripe_signature(STRIPE_SECRET, now(), body), body)
}

/// An empty `original` is left out.
fn adyen_item(code: &str, reference: &str, original: &str, value: u32) -> Value {
    let text = format!("{reference}:{original}:Shop:order:7:{value}:USD:{code}:true");
    let signature = BASE64_STANDARD.encode(sign(&hex::decode(ADYEN_KEY).unwrap(), &text));
    let mut item = json!({
        "eventCode": code, "success": "true", "pspReference": reference, "merchantAccountCode": "Shop",
        "merchantReference": "order:7", "amount": {"value": value, "currency": "USD"},
        "eventDate": jiff::Timestamp::now().to_string(), "additionalData": {"hmacSignature": signature},
    });
    if !original.is_empty() {
        item["originalReference"] = json!(original);
    }
    item
}

fn from_adyen(gate: &Client, items: &[Value]) -> Reply {
    let items: Vec<_> = items.iter().map(|item| json!({"NotificationRequestItem": item})).collect();
    let body = json!({"live": "false", "notificationItems": items}).to_string();
    gate.send("POST", "/v1/webhooks/adyen", body.as_bytes()).unwrap()
}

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
    from_stripe(&gate, &body.replace("20000", "-1")).refuses(400, "amount");
    assert!(site.stderr().contains("a signed webhook from stripe was refused") && !site.stderr().contains("whsec"));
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
