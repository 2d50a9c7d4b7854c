//! Stripe and Adyen, as far as they sign and send webhooks.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::client::{Client, Reply};
use crate::site::{Gate, Site};

pub const STRIPE_SECRET: &str = "whsec_for_the_tests";
const ADYEN_KEY: &str = "00112233445566778899AABBCCDDEEFF";

pub fn serve(site: &Site, args: &[&str]) -> Gate {
    let stripe = ("COUNTERSIGN_STRIPE_WEBHOOK_SECRET", format!("whsec_old, {STRIPE_SECRET},"));
    site.start(site.serve().args(args).envs([stripe, ("COUNTERSIGN_ADYEN_HMAC_KEY", ADYEN_KEY.to_owned())]))
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn sign(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

pub fn stripe_event(id: &str, kind: &str, object: Value) -> String {
    format!("{:#}\n", json!({"id": id, "object": "event", "type": kind, "created": now(), "data": {"object": object}}))
}

pub fn charge_event() -> String {
    let charge = json!({"id": "ch_1", "amount_captured": 20000, "currency": "usd", "captured": true});
    stripe_event("evt_1", "charge.succeeded", charge)
}

pub fn stripe_signature(secret: &str, sent: i64, body: &str) -> String {
    format!("t={sent},v1=00,v1={}", hex::encode(sign(secret.as_bytes(), &format!("{sent}.{body}"))))
}

pub fn to_stripe_route(gate: &Client, signature: &str, body: &str) -> Reply {
    gate.with("Stripe-Signature", signature).send("POST", "/v1/webhooks/stripe", body.as_bytes()).unwrap()
}

pub fn from_stripe(gate: &Client, body: &str) -> Reply {
    to_stripe_route(gate, &stripe_signature(STRIPE_SECRET, now(), body), body)
}

/// An empty `original` is left out.
pub fn adyen_item(code: &str, reference: &str, original: &str, value: u32) -> Value {
    let mut item = json!({
        "eventCode": code, "success": "true", "pspReference": reference, "merchantAccountCode": "Shop",
        "merchantReference": "order:7", "amount": {"value": value, "currency": "USD"},
        "eventDate": jiff::Timestamp::now().to_string(),
    });
    if !original.is_empty() {
        item["originalReference"] = json!(original);
    }
    sign_item(&mut item);
    item
}

pub fn from_adyen(gate: &Client, items: &[Value]) -> Reply {
    let items: Vec<_> = items.iter().map(|item| json!({"NotificationRequestItem": item})).collect();
    let body = json!({"live": "false", "notificationItems": items}).to_string();
    gate.send("POST", "/v1/webhooks/adyen", body.as_bytes()).unwrap()
}

/// Signs an event or a batch of either provider, and sends it. It must be acknowledged.
#[track_caller]
pub fn deliver(gate: &Client, body: &Value) -> Value {
    let mut body = body.clone();
    let Some(items) = body.get_mut("notificationItems").and_then(Value::as_array_mut) else {
        return from_stripe(gate, &body.to_string()).is(200).json();
    };
    items.iter_mut().for_each(|item| sign_item(&mut item["NotificationRequestItem"]));
    gate.send("POST", "/v1/webhooks/adyen", body.to_string().as_bytes()).unwrap().is(200).json()
}

fn sign_item(item: &mut Value) {
    let paths = "pspReference originalReference merchantAccountCode merchantReference amount/value amount/currency \
                 eventCode success";
    let text = |path| match item.pointer(&format!("/{path}")) {
        Some(Value::String(text)) => text.clone(),
        other => other.map(Value::to_string).unwrap_or_default(),
    };
    let signed = paths.split(' ').map(text).collect::<Vec<_>>().join(":");
    let signature = BASE64_STANDARD.encode(sign(&hex::decode(ADYEN_KEY).unwrap(), &signed));
    item["additionalData"]["hmacSignature"] = json!(signature);
}
