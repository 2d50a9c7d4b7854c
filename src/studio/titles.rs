//! Plain words for the names of reasons, statuses, intents and alerts.

use std::borrow::Cow;

pub(crate) const TITLES: &[(&str, &str)] = &[
    ("approval_missing", "Needs an approval"),
    ("approval_expired", "The approval has expired"),
    ("approval_not_independent", "The approver is not independent"),
    ("approval_out_of_order", "Approved out of order"),
    ("version_rejected", "Rejected by a reviewer"),
    ("disputed", "The payment is disputed"),
    ("fraud_flagged", "Flagged for fraud"),
    ("frozen", "Payouts are frozen"),
    ("attempt_reused", "The attempt was used before"),
    ("in_flight", "A payout is on its way"),
    ("already_paid", "Already paid"),
    ("outcome_unknown", "Outcome unknown"),
    ("ticket_closed", "The ticket is closed"),
    ("no_request", "No refund was requested"),
    ("stale_version", "The request has changed since"),
    ("payload_mismatch", "The payout differs from the request"),
    ("no_proposal", "No agent proposed this amount"),
    ("unsupported_currency", "The currency is not supported"),
    ("exceeds_order_total", "More than was paid for the order"),
    ("exceeds_method_total", "More than was paid by this method"),
    ("wrong_customer", "Not the customer who paid"),
    ("wrong_method", "Not the original payment method"),
    ("refund_window_closed", "Too late for a refund"),
    ("unknown_order", "The order is not known"),
    ("budget_exceeded", "Over a budget"),
    ("unauthorized_payout", "Paid without being allowed"),
    ("receipt_mismatch", "The receipt differs from the request"),
    ("paid_twice", "Paid twice"),
    ("conflicting_terminal_states", "Both resolved and rejected"),
    ("rule_failed", "A rule could not be run"),
    ("conflicted", "Both resolved and rejected"),
    ("resolved", "Resolved"),
    ("rejected", "Rejected"),
    ("paid", "Paid"),
    ("open", "No refund requested yet"),
    ("payable", "Ready to pay"),
    ("awaiting_approval", "Waiting for approval"),
    ("blocked", "Blocked"),
    ("execute_payout", "Pay the refund"),
    ("request_approval", "Get an approval"),
    ("reconcile", "Check with the provider"),
    ("notify_customer", "Tell the customer"),
    ("follow_up", "The customer is still owed"),
    ("disputed_after_refund", "Disputed after it was refunded"),
    ("possible_duplicate", "Possibly a duplicate"),
];

/// A shop's own rule has only its name.
pub(crate) fn title(name: &str) -> Cow<'static, str> {
    match TITLES.iter().find(|(known, _)| *known == name) {
        Some((_, title)) => Cow::Borrowed(title),
        None => Cow::Owned(capitalized(&name.replace(['_', '-'], " "))),
    }
}

/// For a sentence that starts with our words, and not with an id.
pub(super) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ontology::RELATIONS;

    #[test]
    fn every_name_that_the_rules_give_has_a_title() {
        let names: Vec<_> = RELATIONS.iter().filter_map(|relation| relation.purpose.name()).collect();
        let untitled: Vec<_> = names.iter().filter(|name| TITLES.iter().all(|(known, _)| known != *name)).collect();
        assert!(names.len() > 40 && untitled.is_empty(), "{untitled:?}");
    }
}
