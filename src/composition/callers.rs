//! What one caller can do with all the kinds that it may state.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Composition, Effects, Reasons};
use crate::model::Kind;
use crate::own_rules::influence::AUTHORIZING;

/// These lift a reason only by asking for something else, or by turning one reason about an attempt into another.
const ROUTINE: [&str; 4] = ["refund.requested", "refund.proposed", "payout.succeeded", "payout.timed_out"];
/// These can say that money did not leave. Whoever pays has to be able to say that of its own attempts.
const RELEASING: [&str; 3] = ["payout.failed", "payout.reconciled", "refund.observed"];

/// What a token may state.
pub(crate) struct Caller<'c> {
    pub(crate) name: &'c str,
    pub(crate) kinds: &'c [String],
    /// None if it may state any declared field.
    pub(crate) fields: Option<&'c [String]>,
    pub(crate) own_tickets: bool,
}

#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "token")]
pub(crate) struct Powers {
    pub(super) token: String,
    pub(super) kinds: Vec<String>,
    #[serde(flatten)]
    pub(super) effects: Effects,
    pub(super) asks_for_payouts: bool,
    /// Whether `frees` has anything.
    pub(super) flagged: bool,
    /// If it asks for payouts: each kind by which it can free one, with the reasons that the kind lifts.
    pub(super) frees: BTreeMap<String, Reasons>,
    /// What it is believed about as a part of its job: reports that release its own attempts, and declared terms.
    pub(super) trusted_with: Vec<String>,
}

impl Composition {
    pub(crate) fn powers_of(&self, caller: &Caller) -> Powers {
        let may_state = |kind: Kind| caller.kinds.iter().any(|granted| granted == kind.name());
        let asks_for_payouts = may_state(Kind::RefundRequested) || may_state(Kind::PayoutRequested);
        let (token, kinds) = (caller.name.to_owned(), caller.kinds.to_vec());
        let mut powers = Powers { token, kinds, asks_for_payouts, ..Powers::default() };
        for (kind, effects) in caller.kinds.iter().filter_map(|kind| self.kinds.get_key_value(kind)) {
            powers.effects.raises.extend(&effects.raises);
            powers.effects.lifts.extend(&effects.lifts);
            let is_trusted = caller.own_tickets && RELEASING.contains(&kind.as_str());
            let is_its_job = is_trusted || ROUTINE.iter().chain(&AUTHORIZING).any(|routine| routine == kind);
            let freed = if is_its_job { &effects.lifts_by_name } else { &effects.lifts };
            if asks_for_payouts && !freed.is_empty() {
                powers.frees.insert(kind.clone(), freed.clone());
            }
            powers.trusted_with.extend(is_trusted.then(|| kind.clone()));
        }
        if may_state(Kind::RefundRequested) {
            let stated = self.declared_terms.iter().filter(|term| caller.fields.is_none_or(|it| it.contains(term)));
            powers.trusted_with.extend(stated.map(|term| format!("refund.requested({term})")));
        }
        powers.flagged = !powers.frees.is_empty();
        powers
    }
}

impl Powers {
    /// It follows the token's name.
    pub(crate) fn warning(&self) -> Option<String> {
        let describe = |(kind, reasons)| format!("{kind}, which can lift {}", listed(reasons));
        let frees: Vec<_> = self.frees.iter().map(describe).collect();
        self.flagged.then(|| {
            let frees = frees.join("; ");
            format!("can both ask for a payout and state what frees it: {frees}; give that to another token")
        })
    }
}

pub(super) fn listed(reasons: &Reasons) -> String {
    Vec::from_iter(reasons.iter().copied()).join(", ")
}
