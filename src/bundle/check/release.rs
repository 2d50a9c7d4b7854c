//! Tells which release made a bundle, by the rule files that it holds. Builds with other rules can share a version number.

use super::Folder;
use crate::Observation;
use crate::bundle::package::{Package, rule_files};
use crate::model::text::sha256;

/// Each of release 1's rule files, with the SHA-256 of each text that it had.
const RULES_OF_RELEASE_1: [(&str, &[&str]); 5] = [
    ("intents", &["d3cdf33bbcfc780a5df90d0686ba9d037bd1847ff1ebe0610644d99451c65e7d"]),
    ("invariants", &["4ea3e1b747dc202ecaf4eaa6d681e5ec82db948a14ed6cc6d7aef685e45d6e95"]),
    (
        "rules",
        &[
            "bff69ebb78b693caaad1d1df865c36e78e9a7bdb329e38d93ebbfea2f975b774",
            "77adc79fcf97a22f7baebe8628f400a16df025135a737ad95f31860d57740014",
        ],
    ),
    ("schema", &["13227939182a72252d27d2eb6b7607b0a71924d99bcdf1ed11214ab213d3ac46"]),
    ("violations", &["3ab01a92ae4ec29059ae563fca7b9ad027560917c07fa0e3ad89880a4783ebc2"]),
];

const KINDS_OF_RELEASE_1: &str = "order.paid ticket.opened ticket.resolved ticket.rejected customer.notified \
    refund.requested refund.proposed approval.granted approval.rejected approval.revoked dispute.opened dispute.closed \
    fraud.flagged fraud.cleared payout.requested payout.dispatched payout.succeeded payout.failed payout.timed_out \
    payout.reconciled refund.observed policy.changed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    This,
    First,
    /// Its verdicts must follow by this release's rules.
    Unknown,
}

impl Release {
    pub(super) fn of(folder: &Folder, package: &Package) -> Self {
        if package.rules == rule_files().map(|(name, text)| (name, sha256(text))).collect() {
            return Self::This;
        }
        let is_bundled = |(name, digests): &(&str, &[&str])| {
            // A build from a checkout on Windows has other line ends.
            let digest = |text: Vec<u8>| sha256(String::from_utf8_lossy(&text).replace("\r\n", "\n"));
            folder.read(&format!("package/ontology/{name}.dl")).is_ok_and(|text| digests.contains(&&*digest(text)))
        };
        if package.rules.len() == RULES_OF_RELEASE_1.len() && RULES_OF_RELEASE_1.iter().all(is_bundled) {
            Self::First
        } else {
            Self::Unknown
        }
    }

    /// What a reader must know of the rules by which the bundle is checked.
    pub(super) fn note(self, package: &Package) -> Option<String> {
        match self {
            Self::This => None,
            Self::First => {
                Some("the bundle holds the rules of release 1, and its verdicts were derived by those".to_owned())
            }
            Self::Unknown => Some(format!(
                "the bundle's rule files, of release {}, differ from this release's; the verdicts were derived by this one",
                package.engine_version
            )),
        }
    }

    pub(super) fn reads(self, observation: &Observation) -> bool {
        self != Self::First || KINDS_OF_RELEASE_1.split(' ').any(|kind| kind == observation.kind_name())
    }
}
