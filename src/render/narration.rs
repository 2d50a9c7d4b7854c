//! Puts an observation into words, for timelines, proofs and the stories of counterexamples.

use crate::model::{Field, Kind};
use crate::{Observation, Policy};

/// With no currency to say how many decimals an amount has, it keeps those that its record gave it.
fn money_of(observation: &Observation, record: &str) -> Option<String> {
    if let Some(money) = observation.money() {
        return Some(money.to_string());
    }
    let figure = observation.value(Field::Amount)?;
    let pads = |word: &&str| {
        let Some(rest) = word.strip_prefix(&figure) else { return false };
        let zeros = if figure.contains('.') { Some(rest) } else { rest.strip_prefix('.') };
        zeros.is_some_and(|zeros| !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0'))
    };
    let written = record.split(['"', ',', ';', ':', '}', ' ', '\t', '\r', '\n']).find(pads);
    Some(written.unwrap_or(&figure).to_owned())
}

/// What an observation says, in a few words. `record` is the text that it was read from, or empty.
pub(crate) fn narrate(observation: &Observation, record: &str) -> String {
    let declared: Vec<_> = observation.shown_extras().map(|field| format!("{} {}", field.name, field.text)).collect();
    let sentence = narrate_built_in(observation, record);
    if declared.is_empty() { sentence } else { format!("{sentence}, with {}", declared.join(", ")) }
}

fn narrate_built_in(observation: &Observation, record: &str) -> String {
    let the = |field| observation.value(field).unwrap_or_default();
    let any = |before: &str, field| observation.value(field).map_or(String::new(), |text| format!("{before}{text}"));
    let (ticket, order) = (the(Field::Ticket), the(Field::Order));
    let money = money_of(observation, record).unwrap_or_default();
    let any_money = |before: &str| if money.is_empty() { String::new() } else { format!("{before}{money}") };
    let attempt = || format!("attempt {} of {ticket}", the(Field::Attempt));
    let review = |verb: &str| {
        let version = any(", version ", Field::Version);
        format!("{} {verb} {ticket} as {}{version}", the(Field::Reviewer), the(Field::Role))
    };
    let subject = || any("order ", Field::Order) + &any("ticket ", Field::Ticket) + &any("customer ", Field::Customer);
    let receipt = || any(", receipt ", Field::Receipt);
    match observation.kind() {
        Kind::OrderPaid => format!("order {order} was paid {money}{}", any(" by ", Field::Customer)),
        Kind::OrderLinked => format!("order {order} and payment {} are one order", the(Field::Payment)),
        Kind::OrderReassigned => format!("order {order} was reassigned to {}", the(Field::Customer)),
        Kind::OrderRefunded => format!("the provider's total of refunds on order {order} was {money}"),
        Kind::CaptureObserved => {
            let (capture, method) = (the(Field::Capture), any(" by ", Field::Method));
            format!("capture {capture} of {money}{method} on order {order} {}", the(Field::Status))
        }
        Kind::TicketReopened => format!("ticket {ticket} was reopened"),
        Kind::ApprovalReduced => format!("{}, but for only {money}", review("approved")),
        Kind::PayoutsFrozen => format!("payouts were frozen{}", any(" for ", Field::Requester)),
        Kind::PayoutsResumed => format!("payouts were resumed{}", any(" for ", Field::Requester)),
        Kind::TicketOpened => format!("ticket {ticket} was opened"),
        Kind::TicketResolved => format!("ticket {ticket} was resolved"),
        Kind::TicketRejected => format!("ticket {ticket} was rejected"),
        Kind::CustomerNotified => format!("the customer of {ticket} was notified"),
        Kind::RefundRequested => {
            let terms =
                any(" for ", Field::Customer) + &any(" by ", Field::Method) + &any(", version ", Field::Version);
            format!("{} asked in {ticket} to refund {money} of order {order}{terms}", the(Field::Requester))
        }
        Kind::RefundProposed => format!("{} proposed {money} on {ticket}", the(Field::Agent)),
        Kind::ApprovalGranted => review("approved"),
        Kind::ApprovalRejected => review("rejected"),
        Kind::ApprovalRevoked => format!("{} revoked their approvals of {ticket}", the(Field::Reviewer)),
        Kind::DisputeOpened => format!("dispute{} was opened on {}", any(" ", Field::Dispute), subject()),
        Kind::DisputeClosed => {
            format!("dispute{} on {} was {}", any(" ", Field::Dispute), subject(), the(Field::Outcome))
        }
        Kind::FraudFlagged => format!("fraud flag{} was raised on {}", any(" ", Field::Flag), subject()),
        Kind::FraudCleared => format!("fraud flag{} on {} was cleared", any(" ", Field::Flag), subject()),
        Kind::PayoutRequested => format!("{} asked to pay{}", attempt(), any_money(" ")),
        Kind::PayoutDispatched => format!("{} was sent to the provider", attempt()),
        Kind::PayoutSucceeded => format!("{} paid{}{}", attempt(), any_money(" "), receipt()),
        Kind::PayoutFailed => format!("{} failed{}", attempt(), receipt()),
        Kind::PayoutShadowed => format!("{} went ahead in shadow mode", attempt()),
        Kind::PayoutTimedOut => format!("{} timed out", attempt()),
        Kind::PayoutReconciled => {
            format!("{} was reconciled as {}{}", attempt(), the(Field::Outcome).replace('_', " "), any_money(", "))
        }
        Kind::RefundObserved => {
            let (receipt, status) = (the(Field::Receipt), the(Field::Status));
            format!("the provider reported refund {receipt}, {money} of order {order}, as {status}")
        }
        Kind::PolicyChanged => match Policy::from_change(observation) {
            Ok(policy) => format!("the policy became {:?}", policy.name()),
            Err(_) => "the policy changed".to_owned(),
        },
        Kind::Declared => format!("{} was observed", observation.kind_name()),
    }
}

/// As [`narrate`], followed by the fields that it leaves out and that a counterexample can depend on.
pub(crate) fn narrate_in_full(observation: &Observation) -> String {
    let fields: &[Field] = match observation.kind() {
        Kind::OrderPaid => &[Field::Method, Field::Payment],
        Kind::PayoutRequested => &[Field::Version, Field::Customer],
        Kind::RefundObserved => &[Field::Ticket, Field::Attempt],
        _ => &[],
    };
    let stated = |field: &Field| Some(format!("{} {}", field.name(), observation.value(*field)?));
    let details: Vec<_> = fields.iter().filter_map(stated).collect();
    let sentence = narrate(observation, "");
    if details.is_empty() { sentence } else { format!("{sentence} ({})", details.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_form_adds_only_the_fields_that_are_stated() {
        let told = |rest: &str| {
            let line =
                format!(r#"{{"id":"o1","kind":"payout.requested","payload":{{"ticket":"T","attempt":"a"{rest}}}}}"#);
            narrate_in_full(&Observation::from_json(&line).unwrap())
        };
        assert_eq!(told(""), "attempt a of T asked to pay");
        assert_eq!(told(r#","version":"2","customer":"C""#), "attempt a of T asked to pay (version 2, customer C)");
    }
}
