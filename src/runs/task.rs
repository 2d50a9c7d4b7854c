//! What an agent was asked to do, and the tools that it had.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::json::Object;
use super::scalars::{Timestamp, ToolName, Version};
use super::source::{Closed, DOCUMENT_BYTES, Source};
use crate::failure::Failure;
use crate::model::text::quoted;

pub(crate) struct Task {
    pub(crate) instruction: String,
}

pub(crate) struct Tools {
    pub(crate) list: Vec<Tool>,
}

#[derive(serde::Serialize)]
pub(crate) struct Tool {
    pub(crate) name: String,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    access: Option<Access>,
    pub(crate) parameters: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    returns: Option<Value>,
}

#[derive(serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Access {
    Read,
    Write,
}

impl Task {
    /// Reads StateProof's `task.json`, any other object with an `instruction`, or an instruction in plain text.
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let source = Source::read(path, DOCUMENT_BYTES)?;
        let text = source.text.trim();
        if text.is_empty() || text.starts_with('{') || path.extension().is_some_and(|ending| ending == "json") {
            return Self::from_json(source.value()?).map_err(|cause| source.fault(cause));
        }
        Ok(Self { instruction: text.to_owned() })
    }

    fn from_json(value: Value) -> Result<Self, String> {
        let versioned = value.get("schemaVersion").is_some();
        let mut task = Closed::new(value, "a task")?;
        let instruction = task.text("instruction")?;
        if !versioned {
            return Ok(Self { instruction });
        }
        task.typed::<Version>("schemaVersion")?;
        task.typed::<Timestamp>("issuedAt")?;
        ["taskId", "domain", "title", "issuedBy"].into_iter().try_for_each(|key| task.text(key).map(drop))?;
        task.finish().map(|()| Self { instruction })
    }
}

impl Tools {
    /// Reads a tool registry, or the array of tools of an OpenAI or Anthropic request.
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let source = Source::read(path, DOCUMENT_BYTES)?;
        Self::from_json(source.value()?).map_err(|cause| source.fault(cause))
    }

    fn from_json(value: Value) -> Result<Self, String> {
        let (entries, read): (Vec<Value>, fn(Value) -> _) = match value {
            Value::Array(entries) => (entries, Tool::from_chat),
            registry => {
                let mut registry = Closed::new(registry, "a tool registry")?;
                let entries = registry.typed("tools")?;
                registry.typed::<Version>("schemaVersion")?;
                registry.finish()?;
                (entries, Tool::from_registry)
            }
        };
        let tool = |(number, entry)| read(entry).map_err(|cause| format!("tool {number}: {cause}"));
        let list = (1..).zip(entries).map(tool).collect::<Result<Vec<_>, _>>()?;
        let mut names = HashSet::new();
        match list.iter().find(|tool| !names.insert(&tool.name)) {
            Some(tool) => Err(format!("two tools are named {}", quoted(&tool.name))),
            None if list.is_empty() => Err("it lists no tool".to_owned()),
            None => Ok(Self { list }),
        }
    }

    pub(crate) fn to_json_lines(&self) -> String {
        self.list.iter().map(|tool| serde_json::json!(tool).to_string()).collect::<Vec<_>>().join("\n")
    }
}

impl Tool {
    fn from_registry(value: Value) -> Result<Self, String> {
        let mut entry = Closed::new(value, "a tool")?;
        let tool = Self {
            name: entry.typed::<ToolName>("name")?.to_string(),
            description: entry.text("description")?,
            access: Some(entry.typed("access")?),
            parameters: entry.object("parameters")?,
            returns: entry.optional("returns"),
        };
        entry.finish().map(|()| tool)
    }

    fn from_chat(mut value: Value) -> Result<Self, String> {
        let mut entry = Closed::new(value.get_mut("function").map(Value::take).unwrap_or(value), "a tool")?;
        let parameters = entry.object("parameters").or_else(|_| entry.object("input_schema")).unwrap_or_default();
        let description = entry.text("description").unwrap_or_default();
        Ok(Self { name: entry.text("name")?, description, access: None, parameters, returns: None })
    }
}
