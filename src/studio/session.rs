//! What the app is told of who is looking, and at what.

use std::collections::BTreeMap;

use serde::Serialize;

use super::titles::TITLES;

#[derive(Default, Serialize)]
pub(crate) struct Session {
    /// The token's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reviewer: Option<String>,
    pub(crate) acts_for: Vec<String>,
    pub(crate) roles: Vec<String>,
    /// None if any may be stated.
    pub(crate) kinds: Option<Vec<String>>,
    pub(crate) read: bool,
    pub(crate) read_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) csrf: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<String>,
    pub(crate) source: String,
    pub(crate) titles: BTreeMap<&'static str, &'static str>,
}

impl Session {
    /// For someone who may read everything, and change nothing.
    pub(crate) fn reading(source: &str) -> Self {
        let (source, titles) = (source.to_owned(), TITLES.iter().copied().collect());
        Self { kinds: Some(Vec::new()), read: true, read_only: true, source, titles, ..Self::default() }
    }
}
