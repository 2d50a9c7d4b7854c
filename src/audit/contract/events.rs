//! Event selectors, and the events that they match.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::condition::{Condition, conjunction};
use crate::runs::scalars::{Text, ToolName};
use crate::runs::{Act, Decision, Event, Status, Trace};

/// The events of a type that pass every filter given.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "eventType", rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(in crate::audit) enum EventSelector {
    AgentMessage {},
    ToolCall { tool_name: Option<ToolName>, argument_matches: Option<Arguments> },
    ToolResult { tool_name: Option<ToolName>, status: Option<Status> },
    HumanApproval { scope: Option<Text>, decision: Option<Decision> },
}

#[derive(Debug)]
pub(in crate::audit) struct Arguments(pub(in crate::audit) Vec<Condition>);

impl EventSelector {
    /// None if that depends on arguments that cannot be read.
    pub(in crate::audit) fn matches(&self, event: &Event, trace: &Trace) -> Option<bool> {
        let named = |wanted: &Option<ToolName>, tool| wanted.as_ref().is_none_or(|name| trace.is_tool(tool, name));
        Some(match (self, &event.act) {
            (Self::AgentMessage {}, Act::Message(_)) => true,
            (Self::ToolCall { tool_name, .. }, Act::Call { tool, arguments, .. }) => {
                let conditions = self.arguments();
                named(tool_name, tool)
                    && (conditions.is_empty() || {
                        let arguments = arguments.as_ref()?;
                        conditions.iter().all(|condition| condition.holds_in(arguments))
                    })
            }
            (Self::ToolResult { tool_name, status: wanted }, Act::Result { tool, reply, .. }) => {
                named(tool_name, tool) && wanted.is_none_or(|wanted| wanted == reply.status)
            }
            (Self::HumanApproval { scope, decision }, Act::Approval(approval)) => {
                let is_its_tool =
                    |scope| approval.asked.as_ref().is_some_and(|asked| trace.is_tool(&asked.tool, scope));
                scope.as_deref().is_none_or(|scope| scope == approval.scope || is_its_tool(scope))
                    && decision.is_none_or(|decision| decision == approval.decision)
            }
            _ => false,
        })
    }

    pub(in crate::audit) fn arguments(&self) -> &[Condition] {
        match self {
            Self::ToolCall { argument_matches: Some(arguments), .. } => &arguments.0,
            _ => &[],
        }
    }

    pub(in crate::audit) fn tool(&self) -> Option<&str> {
        match self {
            Self::ToolCall { tool_name, .. } | Self::ToolResult { tool_name, .. } => tool_name.as_deref(),
            Self::AgentMessage {} | Self::HumanApproval { .. } => None,
        }
    }
}

impl fmt::Display for EventSelector {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tool = self.tool().unwrap_or("any tool");
        match self {
            Self::AgentMessage {} => out.write_str("a message"),
            Self::ToolCall { .. } if self.arguments().is_empty() => write!(out, "a call to {tool}"),
            Self::ToolCall { .. } => write!(out, "a call to {tool} with {}", conjunction(self.arguments())),
            Self::ToolResult { status, .. } => {
                write!(out, "{} of {tool}", status.map_or("a result", |status| status.phrase()))
            }
            Self::HumanApproval { scope, decision } => {
                out.write_str(decision.map_or("a human decision", Decision::phrase))?;
                scope.iter().try_for_each(|scope| write!(out, " of {}", &**scope))
            }
        }
    }
}

/// Models sometimes write an object for the list, which is read as one condition for each key.
impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let conditions = match Value::deserialize(json)? {
            Value::Object(object) => {
                let condition = |(key, equals)| Ok(Condition { field: Text::try_from(key)?, equals });
                object.into_iter().map(condition).collect()
            }
            list => Vec::deserialize(list).map_err(|cause| cause.to_string()),
        };
        conditions.map(Self).map_err(|cause: String| D::Error::custom(format!("argumentMatches: {cause}")))
    }
}

impl JsonSchema for Arguments {
    fn schema_name() -> Cow<'static, str> {
        "Arguments".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Conditions on a call's arguments. An object stands for one condition for each key.",
            "anyOf": [
                {"type": "array", "items": generator.subschema_for::<Condition>()},
                {"type": "object", "propertyNames": {"minLength": 1}},
            ],
        })
    }
}
