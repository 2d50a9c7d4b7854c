//! Adyen signs eight fields of each item, joined by colons, and puts the signature in the item.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::Keys;
use crate::gate::refusal::Refusal;
use crate::model::text::quoted;

/// The only signed field that is the merchant's own text, and so may hold a colon.
const FREE_TEXT: &str = "/merchantReference";
const SIGNED: [&str; 8] = [
    "/pspReference",
    "/originalReference",
    "/merchantAccountCode",
    FREE_TEXT,
    "/amount/value",
    "/amount/currency",
    "/eventCode",
    "/success",
];

/// A body for each item, written again from the values that were checked, so that the mapping reads no others.
pub(super) fn verified_items(keys: &Keys, body: &str) -> Result<Vec<String>, Refusal> {
    let body: Value =
        serde_json::from_str(body).map_err(|cause| Refusal::bad_input(format_args!("not JSON: {cause}")))?;
    let items = body["notificationItems"].as_array().filter(|items| !items.is_empty());
    let items = items.ok_or_else(|| Refusal::bad_input("`notificationItems` is missing or empty"))?;
    let verified = |item: &Value| {
        let mut item = item["NotificationRequestItem"].clone();
        // It is left out of the log: with it, a reader could send the item again with other unsigned fields.
        let extras = item.get_mut("additionalData").and_then(Value::as_object_mut);
        let signature =
            extras.and_then(|extras| BASE64_STANDARD.decode(extras.remove("hmacSignature")?.as_str()?).ok());
        let signature = signature.ok_or_else(|| Refusal::unauthenticated("an item has no valid `hmacSignature`"))?;
        keys.verify(&[&signed_text(&item)?], &[signature])?;
        check_keys(&item)?;
        Ok(json!({"live": body["live"], "notificationItems": [{"NotificationRequestItem": item}]}).to_string())
    };
    items.iter().map(verified).collect()
}

fn signed_text(item: &Value) -> Result<String, Refusal> {
    let text = |path| match item.pointer(path) {
        None | Some(Value::Null) => Ok(String::new()),
        // A colon elsewhere would let the same signature fit other values.
        Some(Value::String(text)) if path == FREE_TEXT || !text.contains(':') => Ok(text.clone()),
        Some(plain @ (Value::Number(_) | Value::Bool(_))) => Ok(plain.to_string()),
        Some(_) => Err(Refusal::bad_input(format_args!("an item's {path} is not a plain value"))),
    };
    Ok(SIGNED.into_iter().map(text).collect::<Result<Vec<_>, _>>()?.join(":"))
}

/// Mappings ignore letter case and read `amount.value` as a path, so such a key could stand in for a signed one.
fn check_keys(item: &Value) -> Result<(), Refusal> {
    let names = || SIGNED.into_iter().flat_map(|path| path.split('/').skip(1));
    let mut keys = [item, &item["amount"]].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let imitates = |key: &&String| {
        let first_step = key.split('.').next().unwrap_or_default().trim();
        names().any(|name| name != *key && name.eq_ignore_ascii_case(first_step))
    };
    keys.find(imitates).map_or(Ok(()), |key| {
        Err(Refusal::bad_input(format_args!("the key {} is not signed, but resembles one that is", quoted(key))))
    })
}
