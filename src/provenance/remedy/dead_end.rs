//! The reasons that the rules let no step lift. Against any other, a search that fails proves nothing.

use serde::Serialize;

use super::Obstacle;
use crate::ontology::{Fact, facts};
use crate::{Policy, Reason};

/// How far a payout is ruled out, from the widest to the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RuledOut {
    OnThisTicket,
    UnderThisPolicy,
    /// A reconciliation can still find that the earlier attempt did not pay.
    WhilePaid,
    /// A request with other terms is judged afresh.
    AsRequested,
}

/// The widest dead end among the reasons.
pub(super) fn find(reasons: &[Reason], policy: &Policy) -> Option<(RuledOut, Obstacle)> {
    // Reopening would not help a ticket that has paid.
    let is_paid = reasons.iter().any(|reason| reason.name() == "already_paid");
    let dead_end = |reason: &Reason| {
        let (extent, rest) = match reason.name() {
            "ticket_closed" if is_paid || reason.row().and_then(facts::TicketSealed::of).is_some() => {
                (RuledOut::OnThisTicket, String::new())
            }
            "already_paid" => (RuledOut::WhilePaid, String::new()),
            "refund_window_closed" => (RuledOut::AsRequested, String::new()),
            "unsupported_currency" if policy.currencies.is_empty() => (RuledOut::UnderThisPolicy, String::new()),
            "unsupported_currency" => {
                let codes: Vec<_> = policy.currencies.iter().map(|currency| currency.code()).collect();
                (RuledOut::AsRequested, format!("; a new request in {} would be judged afresh", codes.join(" or ")))
            }
            _ => return None,
        };
        Some((extent, format!("{}{rest}", reason.message())))
    };
    reasons.iter().filter_map(dead_end).min_by_key(|(extent, _)| *extent)
}
