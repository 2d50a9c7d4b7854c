//! The headers that streamable HTTP asks of a client, which one on stdio does not send.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use serde_json::Value;

use crate::mcp::message::{Object, TOOL_CALL};

pub(super) const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";

/// What earlier messages have shown.
#[derive(Default)]
pub(super) struct Headers {
    /// These two are for revisions before 2026-07-28, which begin with `initialize`.
    pub(super) session: Option<String>,
    agreed_revision: Option<String>,
    /// The last that a request stated. A notification states none.
    stated_revision: Option<String>,
    /// For each tool, the arguments that go in a header too: the header's name, and the keys that lead to the value.
    mirrored: HashMap<String, Vec<(String, Vec<String>)>>,
}

impl Headers {
    pub(super) fn has_handshake(&self) -> bool {
        self.agreed_revision.is_some()
    }

    pub(super) fn of_session(&self) -> Vec<(String, String)> {
        let headers = [(SESSION, &self.session), (REVISION, &self.agreed_revision)];
        headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect()
    }

    pub(super) fn for_message(&mut self, message: &Object) -> Vec<(String, String)> {
        let (method, params) = (message.text("method"), message.object("params"));
        match params.stated_revision() {
            Some(revision) => self.stated_revision = Some(revision),
            None if method.as_deref() == Some("initialize") => *self = Self::default(),
            None if self.has_handshake() => return self.of_session(),
            None => {}
        }
        let Some(revision) = self.stated_revision.clone() else { return self.of_session() };
        let name = match method.as_deref().unwrap_or_default() {
            "resources/read" => params.text("uri"),
            method if method.starts_with("tasks/") => params.text("taskId"),
            TOOL_CALL | "prompts/get" => params.text("name"),
            _ => None,
        };
        let mirrored =
            name.as_ref().filter(|_| method.as_deref() == Some(TOOL_CALL)).and_then(|it| self.mirrored.get(it));
        let mut headers = vec![(REVISION.to_owned(), revision)];
        for (header, keys) in mirrored.into_iter().flatten() {
            let arguments = params.get::<Value>("arguments").unwrap_or_default();
            match keys.iter().fold(&arguments, |value, key| &value[key]) {
                Value::String(text) => headers.push((header.clone(), text.clone())),
                scalar @ (Value::Number(_) | Value::Bool(_)) => headers.push((header.clone(), scalar.to_string())),
                _ => {}
            }
        }
        headers.extend(method.map(|method| ("mcp-method".to_owned(), method)));
        headers.extend(name.map(|name| ("mcp-name".to_owned(), name)));
        headers.into_iter().map(|(name, value)| (name, encoded(value))).collect()
    }

    pub(super) fn note_result(&mut self, method: &str, result: &Object) {
        if method == "initialize" {
            self.agreed_revision = result.text("protocolVersion");
        } else if method == "tools/list" {
            for tool in result.get::<Vec<Value>>("tools").unwrap_or_default() {
                let name = tool["name"].as_str().unwrap_or_default();
                self.mirrored.insert(name.to_owned(), mirrored_arguments(&tool["inputSchema"], &[]));
            }
        }
    }
}

fn mirrored_arguments(schema: &Value, keys: &[String]) -> Vec<(String, Vec<String>)> {
    let mut found =
        Vec::from_iter(schema["x-mcp-header"].as_str().map(|it| (format!("mcp-param-{it}"), keys.to_vec())));
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(mirrored_arguments(property, &[keys, std::slice::from_ref(key)].concat()));
    }
    found
}

/// A value that a header would not carry unchanged goes in Base64, between marks.
fn encoded(value: String) -> String {
    let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && value.trim() == value;
    if is_printable && !(value.starts_with("=?base64?") && value.ends_with("?=")) {
        return value;
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
}
