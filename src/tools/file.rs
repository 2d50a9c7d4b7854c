//! A tool map as it is written in its RON file.

use serde::Deserialize;

use crate::mapping::{Choices, EmitFile, Pairs};

#[derive(Deserialize)]
#[serde(rename = "ToolMap", deny_unknown_fields)]
pub(super) struct ToolMapFile {
    pub(super) name: String,
    pub(super) clock: Option<String>,
    #[serde(default)]
    pub(super) decimals: Pairs<u32>,
    pub(super) tools: Vec<ToolFile>,
}

#[derive(Deserialize)]
#[serde(rename = "Tool", deny_unknown_fields)]
pub(super) struct ToolFile {
    pub(super) tool: Choices,
    #[serde(default)]
    pub(super) when: Pairs<Choices>,
    #[serde(default)]
    pub(super) unless: Pairs<Choices>,
    pub(super) pays: Option<Pairs<String>>,
    pub(super) outcome: Option<OutcomeFile>,
    pub(super) emit: Option<Vec<EmitFile>>,
    #[serde(default)]
    pub(super) harmless: bool,
    pub(super) refuse: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename = "Outcome", deny_unknown_fields)]
pub(super) struct OutcomeFile {
    #[serde(default)]
    pub(super) succeeded: Vec<TestFile>,
    #[serde(default)]
    pub(super) pending: Vec<TestFile>,
    #[serde(default)]
    pub(super) failed: Vec<TestFile>,
    pub(super) receipt: Option<String>,
    pub(super) amount: Option<String>,
    pub(super) amount_minor: Option<String>,
    pub(super) currency: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename = "Test", deny_unknown_fields)]
pub(super) struct TestFile {
    pub(super) when: Pairs<Choices>,
    #[serde(default)]
    pub(super) unless: Pairs<Choices>,
}
