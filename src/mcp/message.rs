//! Reads JSON-RPC messages without rewriting them.
//!
//! Servers differ in which of two equal keys they take, and some ignore letter case. So anything that some server
//! could take for a tool call is treated as one, and must then have only one reading.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::model::Members;

pub(super) const TOOL_CALL: &str = "tools/call";

/// A JSON object, with each value as it was written.
pub(super) struct Object<'t>(Members<'t>);

/// A request's id.
#[derive(Clone)]
pub(super) struct Id(String);

impl<'t> Object<'t> {
    pub(super) fn parse(text: &'t str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    /// The JSON of the last member with this key. Null is absent.
    pub(super) fn json(&self, key: &str) -> Option<&'t str> {
        let member = self.0.0.iter().rfind(|(name, _)| name == key);
        member.map(|(_, value)| value.get()).filter(|json| *json != "null")
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.json(key)?).ok()
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    /// An empty one if there is none.
    pub(super) fn object(&self, key: &str) -> Self {
        self.json(key).and_then(Self::parse).unwrap_or(Self(Members(Vec::new())))
    }

    pub(super) fn id(&self, key: &str) -> Option<Id> {
        self.json(key).map(|json| Id(json.to_owned()))
    }

    /// Of a request's `params`. From 2026-07-28 each request states its revision, as there is no session.
    pub(super) fn stated_revision(&self) -> Option<String> {
        self.object("_meta").text("io.modelcontextprotocol/protocolVersion")
    }

    pub(super) fn may_be_a_tool_call(&self) -> bool {
        let names_a_call = |value: &RawValue| match serde_json::from_str::<String>(value.get()) {
            Ok(method) => folded(&method) == TOOL_CALL,
            Err(_) => may_hide_a_tool_call(value.get().as_bytes()),
        };
        self.0.0.iter().any(|(key, value)| folded(key) == "method" && names_a_call(value))
    }

    /// A key that comes twice, or that is one of `known` in another spelling.
    pub(super) fn doubtful_key(&self, known: &[&str]) -> Option<&str> {
        let mut seen = foldhash::HashSet::default();
        self.0.0.iter().map(|(key, _)| &**key).find(|key| {
            let plain = folded(key);
            known.iter().any(|known| known != key && folded(known) == plain) || !seen.insert(plain)
        })
    }
}

impl Id {
    pub(super) fn json(&self) -> &str {
        &self.0
    }

    /// The same for all that a server might answer it with, such as `1` for `1.0` or `"1"`.
    pub(super) fn key(&self) -> String {
        let text = serde_json::from_str(&self.0).unwrap_or_else(|_| self.0.clone());
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() && text.parse::<i128>().is_err() => number.to_string(),
            _ => text,
        }
    }
}

/// The messages of a batch. None if the text is not one.
pub(super) fn batch(text: &str) -> Option<Vec<&str>> {
    if !text.trim_ascii_start().starts_with('[') {
        return None;
    }
    Some(serde_json::from_str::<Vec<&RawValue>>(text).ok()?.into_iter().map(RawValue::get).collect())
}

/// The one message, or those of a batch.
pub(super) fn messages(text: &str) -> impl Iterator<Item = Object<'_>> {
    batch(text).unwrap_or_else(|| vec![text]).into_iter().filter_map(Object::parse)
}

/// For text that is no message here, but that a laxer reader may take for one or for a part of one.
pub(super) fn may_hide_a_tool_call(text: &[u8]) -> bool {
    // An escape or a wider encoding can spell the method in other bytes.
    text.iter().any(|byte| matches!(byte, b'\\' | 0)) || text.windows(4).any(|part| part.eq_ignore_ascii_case(b"call"))
}

/// Going through upper case also folds the long s, as Go's reader does.
fn folded(key: &str) -> String {
    key.trim().to_uppercase().to_lowercase()
}
