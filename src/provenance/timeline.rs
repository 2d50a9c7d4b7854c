//! Observations told as events, for people.

use serde::Serialize;

use super::{Chronicle, Sighting};
use crate::model::{Field, Kind};
use crate::ontology::sorts::Obs;
use crate::{Policy, Verdict};

#[derive(Serialize)]
pub(crate) struct Moment {
    pub(crate) observation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    pub(crate) kind: &'static str,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) violation: bool,
    pub(crate) file: String,
    pub(crate) line: u64,
}

impl Moment {
    pub(crate) fn of(chronicle: &Chronicle, observation: Obs) -> Self {
        let (line, sighting) = (&chronicle[observation], chronicle.sighting(observation));
        Self {
            observation: line.observation.id().to_owned(),
            at: line.observation.at().map(|at| at.to_string()),
            kind: line.observation.kind().name(),
            message: narrate(&sighting),
            verdict: line.verdict,
            violation: line.violates,
            file: sighting.file.to_owned(),
            line: sighting.line,
        }
    }

    /// `2026-03-02 10:45:00`, in UTC.
    pub(crate) fn time(&self) -> String {
        self.at.as_deref().unwrap_or_default().replace('T', " ").replace('Z', "")
    }

    /// What came of it, if it was judged.
    pub(crate) fn result(&self) -> Option<&'static str> {
        match self.verdict {
            Some(Verdict::Allow) => Some("allowed"),
            Some(Verdict::Block) => Some("blocked"),
            None => self.violation.then_some("violation"),
        }
    }
}

/// With no currency to say how many decimals an amount has, it keeps those that its record gave it.
fn money_of(sighting: &Sighting) -> Option<String> {
    if let Some(money) = sighting.observation.money() {
        return Some(money.to_string());
    }
    let figure = sighting.observation.value(Field::Amount)?;
    let pads = |word: &&str| {
        let Some(rest) = word.strip_prefix(&figure) else { return false };
        let zeros = if figure.contains('.') { Some(rest) } else { rest.strip_prefix('.') };
        zeros.is_some_and(|zeros| !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0'))
    };
    let written = sighting.record.split(['"', ',', ';', ':', '}', ' ', '\t', '\r', '\n']).find(pads);
    Some(written.unwrap_or(&figure).to_owned())
}

/// What an observation says, in a few words.
pub(crate) fn narrate(sighting: &Sighting) -> String {
    let observation = sighting.observation;
    let the = |field| observation.value(field).unwrap_or_default();
    let any = |before: &str, field| observation.value(field).map_or(String::new(), |text| format!("{before}{text}"));
    let (ticket, order) = (the(Field::Ticket), the(Field::Order));
    let money = money_of(sighting).unwrap_or_default();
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
        Kind::PayoutTimedOut => format!("{} timed out", attempt()),
        Kind::PayoutReconciled => {
            format!("{} was reconciled as {}{}", attempt(), the(Field::Outcome).replace('_', " "), any_money(", "))
        }
        Kind::RefundObserved => {
            let (receipt, status) = (the(Field::Receipt), the(Field::Status));
            format!("the provider reported refund {receipt}, {money} of order {order}, as {status}")
        }
        Kind::PolicyChanged => match Policy::from_ron(&the(Field::Policy)) {
            Ok(policy) => format!("the policy became {:?}", policy.name()),
            Err(_) => "the policy changed".to_owned(),
        },
    }
}
