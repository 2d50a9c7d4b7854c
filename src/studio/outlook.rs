//! Where a reviewer's answer leaves a ticket, in words for before they give it and for after.

use super::Answer;
use crate::model::Money;
use crate::ontology::sorts::Ticket;
use crate::{Engine, Reason, TicketReport};

const HOW_TO_STOP: &str = "To stop the refund, reject it.";

pub(crate) struct Outlook {
    pub(crate) status: &'static str,
    pub(crate) money: Option<Money>,
    /// The roles whose turn it is, and those that must approve later.
    awaits: Vec<String>,
    later: Vec<String>,
}

impl Outlook {
    pub(crate) fn of(engine: &Engine, ticket: Ticket, report: &TicketReport) -> Self {
        let awaits = engine.awaited_roles(ticket, report);
        let needed = report.reasons().iter().flat_map(Reason::roles_needed);
        let mut later: Vec<_> = needed.filter(|role| !awaits.contains(role)).cloned().collect();
        later.sort_unstable();
        later.dedup();
        Self { status: report.status(), money: report.money, awaits, later }
    }

    /// With `is_done`, the answer has been recorded.
    pub(crate) fn told(&self, answer: Answer, is_done: bool) -> String {
        let money = self.money.map(|money| money.to_string()).unwrap_or_default();
        let tense = |done, foreseen| if is_done { done } else { foreseen };
        let (awaits, later) = (self.awaits.join(" or "), self.later.join(" and "));
        match (answer, self.status) {
            (Answer::Reject, _) => "This version can never be paid.".to_owned(),
            (Answer::Revoke, "payable") => {
                format!("{money} can still be paid, since that does not need your approval. {HOW_TO_STOP}")
            }
            (_, "payable") => tense("It can be paid now.", "It can then be paid.").to_owned(),
            (_, "awaiting_approval") => {
                let next = if later.is_empty() { later } else { format!(", and after that for {later}") };
                format!("It {} for the role {awaits}{next}.", tense("now waits", "will then wait"))
            }
            _ if !later.is_empty() => format!("It is {}, and will also need an approval by {later}.", self.status),
            (Answer::Revoke, "blocked") => {
                format!("It is blocked, but once that ends {money} may be paid without your approval. {HOW_TO_STOP}")
            }
            (_, status) => format!("The ticket is {}.", status.replace('_', " ")),
        }
    }
}
