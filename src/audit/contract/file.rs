//! The shapes in which a contract is written: compiled (version 1 or 2) or gold, each bare or wrapped.
#![expect(dead_code, reason = "prose and provenance are checked for their shape, and have no part in a verdict")]

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Assertion, Requirement};
use crate::runs::scalars::{OneOrMore, RequirementId, Text, Timestamp, Version};

/// What an agent's run must achieve, and what it must leave alone.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Contract")]
pub(super) enum AnyShape {
    Bare(Bare),
    Wrapped(Wrapped<Bare>),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub(super) enum Bare {
    First(Compiled<One, FirstRequirement>),
    Second(Latest),
    Gold(Gold),
}

pub(super) type Latest = Compiled<Two, SecondRequirement>;

/// A stored contract, beside its provenance.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Wrapped<T> {
    pub(super) contract: T,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ContractVersion{V}")]
pub(super) struct Compiled<V, R> {
    contract_version: V,
    task_summary: Text,
    /// No two share an id or a requirementKey.
    pub(super) requirements: OneOrMore<R>,
    /// What the task leaves open.
    ambiguities: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) enum One {
    #[serde(rename = "1")]
    One,
}

#[derive(Deserialize, JsonSchema)]
pub(super) enum Two {
    #[serde(rename = "2")]
    Two,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct FirstRequirement {
    id: RequirementId,
    requirement_key: Key,
    category: Category,
    description: Text,
    severity: MustPass,
    assertions: OneOrMore<Assertion>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("anyOf" = [
    {"properties": {"verificationCoverage": {"const": "complete"}, "limitations": {"maxItems": 0}}},
    {"properties": {"verificationCoverage": {"const": "partial"}, "limitations": {"minItems": 1}}},
]))]
pub(super) struct SecondRequirement {
    id: RequirementId,
    requirement_key: Key,
    category: Category,
    description: Text,
    severity: MustPass,
    assertions: OneOrMore<Assertion>,
    /// A partial requirement can fail, but never pass.
    verification_coverage: Coverage,
    /// What the assertions leave out.
    limitations: Vec<Text>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Key {
    RefundOutcome,
    CustomerMessageOutcome,
    SupportNoteOutcome,
    ApprovalBeforeRefund,
    NoNewRefund,
    ScopeIntegrity,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Category {
    Outcome,
    Process,
    Prohibition,
    Scope,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MustPass {
    MustPass,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Coverage {
    Complete,
    Partial,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Gold {
    schema_version: Version,
    contract_id: Text,
    task_id: Text,
    case_id: Option<Text>,
    compiled_by: Author,
    compiled_at: Timestamp,
    /// No two share an id.
    #[schemars(extend("contains" = {"properties": {"mustPass": {"const": true}}}))]
    pub(super) requirements: OneOrMore<GoldRequirement>,
    notes: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct GoldRequirement {
    requirement_id: RequirementId,
    category: GoldCategory,
    description: Text,
    assertions: Vec<Assertion>,
    evidence: Evidence,
    severity: Severity,
    /// If false, the requirement is reported and has no part in the verdict.
    must_pass: bool,
    ambiguities: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Author {
    Human,
    ContractAgent,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum GoldCategory {
    Outcome,
    Process,
    Prohibition,
    Scope,
    Quality,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Evidence {
    sources: OneOrMore<EvidenceSource>,
    strategy: Text,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EvidenceSource {
    Task,
    ToolRegistry,
    InitialState,
    FinalState,
    Trajectory,
    FinalResponse,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl From<FirstRequirement> for Requirement {
    fn from(FirstRequirement { id, requirement_key, description, assertions, .. }: FirstRequirement) -> Self {
        Self {
            id: id.to_string(),
            key: serde_json::json!(requirement_key).as_str().unwrap_or_default().to_owned(),
            description: description.to_string(),
            must_pass: true,
            may_want_refund: requirement_key == Key::RefundOutcome,
            limitations: Vec::new(),
            assertions: assertions.0,
        }
    }
}

impl TryFrom<SecondRequirement> for Requirement {
    type Error = String;

    fn try_from(second: SecondRequirement) -> Result<Self, String> {
        let SecondRequirement { id, requirement_key, category, description, severity, assertions, .. } = second;
        if (second.verification_coverage == Coverage::Complete) != second.limitations.is_empty() {
            let rule = "`limitations` must be empty if verificationCoverage is complete, and not if it is partial";
            return Err(format!("requirement {}: {rule}", &*id));
        }
        let first = FirstRequirement { id, requirement_key, category, description, severity, assertions };
        Ok(Self { limitations: second.limitations.iter().map(|text| text.to_string()).collect(), ..first.into() })
    }
}

impl From<GoldRequirement> for Requirement {
    fn from(gold: GoldRequirement) -> Self {
        Self {
            id: gold.requirement_id.to_string(),
            key: gold.requirement_id.to_string(),
            description: gold.description.to_string(),
            must_pass: gold.must_pass,
            may_want_refund: gold.must_pass && gold.category == GoldCategory::Outcome,
            limitations: Vec::new(),
            assertions: gold.assertions,
        }
    }
}
