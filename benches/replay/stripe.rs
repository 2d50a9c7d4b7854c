//! A seeded log of Stripe's events, with the fields of a card payment and invented values.
//!
//! It has no event that the mapping ignores, since those are cheap to read and would flatter it.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::logs::{PACE, START};

/// The markers are filled in for each event. The objects are text so that their fields keep Stripe's order.
const EVENT: &str = r#"{"id":"evt_$EVENT","object":"event","api_version":"2024-06-20","created":$NOW,
    "data":{"object":$OBJECT$PREVIOUS},"livemode":true,"pending_webhooks":1,
    "request":{"id":null,"idempotency_key":null},"type":"$TYPE"}"#;

const CHARGE: &str = r#"{"id":"ch_$KEY","object":"charge","amount":$PAID,"amount_captured":$PAID,"amount_refunded":0,
    "application":null,"application_fee":null,"application_fee_amount":null,"balance_transaction":"txn_$KEY",
    "billing_details":{"address":{"city":null,"country":"US","line1":null,"line2":null,"postal_code":"97205",
    "state":null},"email":"buyer-$SALE@example.com","name":"Buyer $SALE","phone":null},
    "calculated_statement_descriptor":"EXAMPLE SHOP","captured":true,"created":$CREATED,"currency":"usd",
    "customer":"cus_$SALE","description":"Order $SALE","disputed":false,"failure_balance_transaction":null,
    "failure_code":null,"failure_message":null,"fraud_details":{},"invoice":null,"livemode":true,
    "metadata":{"order":"ORD-$SALE"},"on_behalf_of":null,"outcome":{"network_status":"approved_by_network",
    "reason":null,"risk_level":"normal","risk_score":21,"seller_message":"Payment complete.","type":"authorized"},
    "paid":true,"payment_intent":"pi_$KEY","payment_method":"pm_$KEY","payment_method_details":{"card":{
    "brand":"visa","checks":{"address_line1_check":null,"address_postal_code_check":"pass","cvc_check":"pass"},
    "country":"US","exp_month":7,"exp_year":2029,"fingerprint":"k3Vq8ZrT0bLw5HnD","funding":"credit",
    "installments":null,"last4":"4242","mandate":null,"network":"visa","three_d_secure":null,"wallet":null},
    "type":"card"},"receipt_email":null,"receipt_number":null,"receipt_url":"https://pay.example.com/receipts/$KEY",
    "refunded":false,"review":null,"shipping":null,"source_transfer":null,"statement_descriptor":null,
    "statement_descriptor_suffix":null,"status":"succeeded","transfer_data":null,"transfer_group":null}"#;

const REFUND: &str = r#"{"id":"re_$KEY","object":"refund","amount":$REFUNDED,"balance_transaction":"txn_$KEY",
    "charge":"ch_$KEY","created":$CREATED,"currency":"usd","destination_details":{"card":{"reference_status":"pending",
    "reference_type":"acquirer_reference_number","type":"refund"},"type":"card"},"metadata":{},
    "payment_intent":"pi_$KEY","reason":"requested_by_customer","receipt_number":null,"source_transfer_reversal":null,
    "status":"$STATUS","transfer_reversal":null}"#;

/// Without the evidence, which is some thirty more fields.
const DISPUTE: &str = r#"{"id":"dp_$KEY","object":"dispute","amount":$PAID,"balance_transactions":[],"charge":"ch_$KEY",
    "created":$NOW,"currency":"usd","evidence_details":{"due_by":1798761599,"has_evidence":false,"past_due":false,
    "submission_count":0},"is_charge_refundable":false,"livemode":true,"metadata":{},"payment_intent":"pi_$KEY",
    "payment_method_details":{"card":{"brand":"visa","network_reason_code":"10.4"},"type":"card"},
    "reason":"fraudulent","status":"needs_response"}"#;

fn template(kind: &str, object: &str, previous: &str, status: &str) -> String {
    let event = EVENT.replace("$OBJECT", object).replace("$PREVIOUS", previous);
    event.replace("$TYPE", kind).replace("$STATUS", status).lines().map(str::trim).collect()
}

fn key(random: &mut Rng) -> Value {
    (0..24).map(|_| random.alphanumeric()).collect::<String>().into()
}

fn fill(template: &str, values: &Value) -> String {
    let mut pieces = template.split('$');
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
        line += values[&piece[..piece.len() - rest.len()]].to_string().trim_matches('"');
        line += rest;
    }
    line + "\n"
}

/// JSON Lines, oldest first. Each charge is refunded, and two in a hundred are disputed after that.
pub fn log(charges: u32) -> String {
    let story = [
        template("charge.succeeded", CHARGE, "", ""),
        template("refund.created", REFUND, "", "pending"),
        template("refund.updated", REFUND, r#","previous_attributes":{"status":"pending"}"#, "succeeded"),
        template("charge.dispute.created", DISPUTE, "", ""),
    ];
    let (mut random, mut events) = (Rng::with_seed(2026), Vec::new());
    for sale in 0..charges {
        let (mut now, refunded) = (START + i64::from(sale) * PACE, random.u32(500..=50_000));
        let paid = refunded + random.u32(..5_000);
        let mut values =
            json!({"KEY": key(&mut random), "SALE": sale, "CREATED": now, "PAID": paid, "REFUNDED": refunded});
        for template in &story[..if random.u8(..100) < 2 { 4 } else { 3 }] {
            (values["EVENT"], values["NOW"]) = (key(&mut random), now.into());
            events.push((now, fill(template, &values)));
            now += random.i64(60..3_600);
        }
    }
    events.sort_by_key(|(at, _)| *at);
    events.into_iter().map(|(_, line)| line).collect()
}
