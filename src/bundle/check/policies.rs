//! Reads a bundle's policies and their rule files.

use std::collections::BTreeMap;
use std::io;

use super::release::Release;
use super::{Bundle, Fault, Folder};
use crate::bundle::package::Package;
use crate::bundle::policies::{Policies, rule_path};
use crate::bundle::{MANIFEST, OBSERVATIONS, PACKAGE, PACKAGE_FOLDER, POLICY};
use crate::model::text::sha256;
use crate::model::{Kind, Vocabulary};
use crate::{Observation, Policy};

pub(super) fn read(folder: &Folder, package: &Package) -> Result<Policies, Fault> {
    if package.policy_from_log {
        let mut changes = Vec::new();
        for line in folder.lines(OBSERVATIONS)? {
            // A line that cannot be read is named when the verdicts are derived.
            let observation = Observation::from_json_under(&String::from_utf8_lossy(&line?.1), Vocabulary::OPEN);
            changes.extend(observation.ok().filter(|observation| observation.kind() == Kind::PolicyChanged));
        }
        return Ok(Policies::set_by(&changes));
    }
    let mut place = 0;
    let read_rules = |name: &str| {
        place += 1;
        let text = folder.read(&rule_path(PACKAGE_FOLDER, place, name));
        String::from_utf8(text.map_err(|fault| io::Error::other(fault.to_string()))?).map_err(io::Error::other)
    };
    let policy = Policy::from_ron_with_rules(&String::from_utf8_lossy(&folder.read(POLICY)?), read_rules);
    policy.map(Policies::given).map_err(|error| Fault::new(POLICY, error.to_string()))
}

/// The rule files in the package must be those that the verdicts are derived by.
pub(super) fn faults(Bundle { manifest, package, policies, release, .. }: Bundle) -> Vec<Fault> {
    let used: BTreeMap<_, _> = policies.rule_files().into_iter().map(|(path, text)| (path, sha256(text))).collect();
    let differing = used.iter().filter(|(path, digest)| package.own_rules.get(*path) != Some(digest));
    let differing = differing.map(|(path, _)| Fault::new(path, format!("is not in {PACKAGE} as the policy has it")));
    let unused = package.own_rules.keys().filter(|path| !used.contains_key(*path));
    let mut faults: Vec<_> = differing.chain(unused.map(|path| Fault::new(path, "is named by no policy"))).collect();
    let version = if policies.has_own_rules() { 2 } else { 1 };
    if manifest.version < 3 && manifest.version != version {
        faults.push(Fault::new(MANIFEST, format!("`version` must be {version} for a bundle with these policies")));
    }
    if release == Release::First && policies.has_own_rules() {
        faults.push(Fault::new(PACKAGE, "the bundle holds the rules of release 1, which had no own rules"));
    }
    faults
}
