//! Gathers the base facts of one judgement.
//!
//! [`Slicer`] has one method for each relation of `ontology/schema.dl`, named like it. Each gives what is
//! true of the question, whichever program asks, and none knows what the rules will make of it.

mod attempts;
mod budgets;
mod orders;
mod own;
mod policy;
mod question;
mod slice;
mod ticket;

pub(super) use own::reason_of;
use policy::PolicySlicer;
pub(crate) use slice::{Basis, Clause, Derivation, OwnRun};
pub(super) use slice::{Sink, Slice};

use super::state::{AttemptFile, OrderFile, Reported, Stated, TicketFile, Version};
use super::view::View;
use crate::model::Time;
use crate::ontology::sorts::{Attempt, End, Refusal, Step, Ticket};

/// What is being judged.
#[derive(Clone, Copy)]
pub(super) enum Question<'q> {
    /// With no attempt, a fresh one asks.
    Payout {
        step: Step,
        attempt: Option<Attempt>,
        stated: &'q Stated,
    },
    Report(&'q Reported),
    Ending(End),
    /// With how a fresh attempt is refused, once one has been judged.
    Status(Option<&'q [Refusal]>),
}

#[derive(Clone, Copy)]
pub(super) struct Slicer<'s> {
    view: View<'s>,
    question: Question<'s>,
    now: Time,
    ticket: Ticket,
    file: &'s TicketFile,
    /// The attempt that the question is about.
    attempt: Option<(Attempt, &'s AttemptFile)>,
    /// The ticket's current version, or the one that an outside refund is about to start, with its order.
    version: Option<(&'s Version, &'s OrderFile)>,
    /// Whether the rules have derived `LeftOut` for the attempt.
    leaves_out: bool,
}

impl<'s> Slicer<'s> {
    #[inline(always)]
    pub(super) fn new(
        view: View<'s>,
        question: Question<'s>,
        now: Time,
        ticket: Ticket,
        version: Option<&'s Version>,
    ) -> Self {
        let attempt = match question {
            Question::Payout { attempt, .. } => attempt,
            Question::Report(reported) => Some(reported.attempt),
            Question::Ending(_) | Question::Status(_) => None,
        };
        Self {
            view,
            question,
            now,
            ticket,
            file: view.ticket(ticket),
            attempt: attempt.map(|attempt| (attempt, view.attempt(attempt))),
            version: version.map(|version| (version, &view.state.orders[version.terms.order])),
            leaves_out: false,
        }
    }

    #[inline(always)]
    pub(super) fn policy(&self) -> PolicySlicer<'s> {
        let currency = self.version.map(|(version, _)| version.terms.money.currency);
        PolicySlicer { rulebook: self.view.rulebook, currency }
    }

    /// Whether the attempt is in any list or ledger, so that leaving it out could make a difference.
    #[inline]
    pub(super) fn attempt_is_on_file(&self) -> bool {
        self.attempt.is_some_and(|(_, file)| file.is_on_file())
    }

    #[inline]
    pub(super) fn leave_out_the_attempt(&mut self) {
        self.leaves_out = true;
    }

    #[inline]
    fn left_out(&self) -> Option<(Attempt, &'s AttemptFile)> {
        self.attempt.filter(|_| self.leaves_out)
    }

    #[inline]
    fn is_left_out(&self, attempt: Attempt) -> bool {
        self.left_out().is_some_and(|(own, _)| own == attempt)
    }
}
