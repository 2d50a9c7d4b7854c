//! A tool call and its result, and the record in which a map's paths find them.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{Time, json};

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// No other call that the engine sees may have it. It names the attempt, and begins each observation's id.
    pub(crate) id: String,
    pub(crate) tool: String,
    /// JSON as it was written, so that no number is rounded and no repeated key is lost.
    pub(crate) arguments: String,
    /// None leaves the time to the gate.
    pub(crate) at: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolResult {
    text: String,
    /// A JSON object or array.
    json: Option<String>,
    pub(crate) is_error: bool,
}

impl ToolResult {
    /// From text that may hold JSON.
    pub(crate) fn from_text(text: &str, is_error: bool) -> Self {
        // Some servers write their message as a JSON string, and some encode their JSON twice.
        let text = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
        let json = is_json_container(&text).then(|| text.clone());
        Self { text, json, is_error }
    }

    /// From the JSON of an MCP tool result. None if it is not one.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code, reason = "the proxy is its only user"))]
    pub(crate) fn from_mcp(result: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Shape<'t> {
            #[serde(default)]
            content: Vec<Block>,
            #[serde(borrow)]
            structured_content: Option<&'t RawValue>,
            is_error: Option<bool>,
        }
        #[derive(Deserialize)]
        struct Block {
            text: Option<String>,
        }
        let Shape { content, structured_content, is_error } = serde_json::from_str(result).ok()?;
        let texts: Vec<_> = content.into_iter().filter_map(|block| block.text).collect();
        let read = Self::from_text(&texts.join("\n"), is_error.unwrap_or_default());
        // The text comes first, since some servers wrap it as `{"result": TEXT}` to make the structured form.
        let structured = structured_content.map(RawValue::get).filter(|json| is_json_container(json));
        Some(Self { json: read.json.or(structured.map(str::to_owned)), ..read })
    }
}

fn is_json_container(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(text).is_ok()
}

impl Call {
    pub(super) fn record(&self, result: Option<&ToolResult>) -> String {
        // Text that is not one JSON value could add members to the record.
        let arguments = if is_json_container(&self.arguments) { &self.arguments } else { "null" };
        let (id, tool) = (json::string(&self.id), json::string(&self.tool));
        let result = result.map_or_else(String::new, |ToolResult { text, json, is_error }| {
            let (text, json) = (json::string(text), json.as_deref().unwrap_or("null"));
            format!(r#","result":{json},"text":{text},"is_error":{is_error}"#)
        });
        format!(r#"{{"call":{id},"tool":{tool},"arguments":{arguments}{result}}}"#)
    }
}
