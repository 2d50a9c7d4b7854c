//! The evaluation package: the rules, policy and mappings by which the verdicts were reached.

use std::collections::BTreeMap;
use std::io;

use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::manifest::pretty;
use super::policies::{Policies, plain_stem};
use super::staging::Staging;
use super::{PACKAGE, POLICY};
use crate::input::{PolicyOrigin, Replay};
use crate::ontology::FILES;

/// `package/package.json`. Each table gives a file's SHA-256 by its path in the bundle.
#[derive(Serialize, Deserialize)]
pub(super) struct Package {
    engine: String,
    pub(super) engine_version: String,
    /// Whether the `policy.changed` observations set the policy, and not `policy.ron`.
    pub(super) policy_from_log: bool,
    pub(super) rules: BTreeMap<String, String>,
    pub(super) policies: BTreeMap<String, String>,
    /// The rule files that the policies name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) own_rules: BTreeMap<String, String>,
    /// Empty if every record was native.
    pub(super) mappings: BTreeMap<String, String>,
    /// The zone in which times with no offset were read, if one was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) timezone: Option<String>,
}

impl Package {
    /// None also if this system does not know the zone.
    pub(super) fn zone(&self) -> Option<TimeZone> {
        DateTimeParser::new().parse_time_zone(self.timezone.as_ref()?).ok()
    }
}

/// The path in a bundle and the text of each ontology file that judging payouts uses.
pub(super) fn rule_files() -> impl Iterator<Item = (String, &'static str)> {
    let judging_payouts = FILES.iter().filter(|(path, _)| !path.starts_with("ontology/audit/"));
    judging_payouts.map(|(path, text)| (format!("package/{path}"), *text))
}

pub(super) fn write(staging: &mut Staging, replay: &Replay, policies: &Policies) -> io::Result<()> {
    let mapping_path = |number: usize, name| format!("package/mappings/{number}-{}.ron", plain_stem(name));
    let mut put = |files: Vec<(String, &str)>| -> io::Result<_> {
        files.into_iter().map(|(path, text)| staging.put(&path, text).map(|digest| (path, digest))).collect()
    };
    let policy_from_log = replay.origin == PolicyOrigin::Log;
    let mappings = (1..).zip(replay.input.mappings()).map(|(number, (name, text))| (mapping_path(number, name), text));
    let zone = replay.input.options.zone.as_ref().map(|zone| DateTimePrinter::new().time_zone_to_string(zone));
    let package = Package {
        engine: env!("CARGO_PKG_NAME").to_owned(),
        engine_version: env!("CARGO_PKG_VERSION").to_owned(),
        policy_from_log,
        rules: put(rule_files().collect())?,
        policies: match policy_from_log {
            true => put(policies.logged().collect())?,
            false => put(vec![(POLICY.to_owned(), &replay.policy.text)])?,
        },
        own_rules: put(policies.rule_files())?,
        mappings: put(mappings.collect())?,
        timezone: zone.transpose().map_err(io::Error::other)?,
    };
    staging.put(PACKAGE, &pretty(&package)?).map(drop)
}
