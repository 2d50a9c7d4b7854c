//! Stripe's list object, `{"object": "list", "data": [...], "has_more": false}`, whose records are in `data`.

use serde_json::Value;

use crate::Error;
use crate::model::json::Cursor;

const KEYS: [&str; 6] = ["object", "data", "has_more", "url", "count", "total_count"];

/// If this object, or this start of one, is a list: its text up to the `[` of `data`.
#[inline(always)]
pub(super) fn head(object: &[u8]) -> Option<String> {
    let first_key = object[1..].trim_ascii_start().strip_prefix(b"\"")?;
    let is_key = |key: &&str| first_key.strip_prefix(key.as_bytes()).is_some_and(|rest| rest.starts_with(b"\""));
    matches!(first_key.first()?, b'o' | b'd' | b'h' | b'u' | b'c' | b't').then(|| KEYS.into_iter().find(is_key))??;
    read_head(object.utf8_chunks().next()?.valid())
}

#[inline(never)]
fn read_head(text: &str) -> Option<String> {
    let (mut is_list, mut data) = (None, None);
    let whole = Cursor::new(text).object(|json, key| {
        match key {
            "object" => is_list = Some(json.value()? == r#""list""#),
            "data" if json.peek()? == b'[' => data = data.or(Some(json.place())),
            _ if is_list.is_none() && (key == "data" || !KEYS.contains(&key)) => is_list = Some(false),
            _ => {}
        }
        match (is_list, data) {
            (Some(false), _) | (Some(true), Some(_)) => None,
            _ if key == "object" => Some(()),
            _ => json.skip(),
        }
    });
    // With sorted keys, a long list names itself only after its records.
    is_list.unwrap_or(whole.is_none()).then_some(text[..data?].to_owned())
}

/// Checks what stands around a list's records, and says whether there is a further page.
pub(super) fn has_more(head: &str, tail: &[u8]) -> Result<bool, Error> {
    match serde_json::from_slice::<Value>(&[head.as_bytes(), b"0", tail].concat()) {
        Ok(list) if list["object"] == "list" && list["data"] == 0 => Ok(list["has_more"] == true),
        Ok(_) => Err(Error::syntax(r#"a list must have "object": "list" and one `data`"#)),
        Err(_) => Err(Error::syntax("the list is cut off or damaged after its `data`")),
    }
}
