//! The base facts about the question itself: a payout, a report, an ending or a status.

use super::slice::{Basis, Rows, Sink};
use super::{Question, Slicer};
use crate::ontology::facts::{
    Differs, Ending, Gives, HadReceipt, Judged, Now, Payout, Refused, Reported, States, StatesLabel, Turns,
};
use crate::ontology::sorts::{Attempt, NONE};

impl Slicer<'_> {
    #[inline(always)]
    pub(crate) fn now(&self, rows: &mut Rows<Now, impl Sink>) {
        rows.add(Now(self.now), Basis::This);
    }

    #[inline(always)]
    pub(crate) fn payout(&self, rows: &mut Rows<Payout, impl Sink>) {
        if let Question::Payout { step, attempt, .. } = self.question {
            rows.add(Payout(step, attempt.unwrap_or(Attempt(NONE))), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn states_label(&self, rows: &mut Rows<StatesLabel, impl Sink>) {
        if let Question::Payout { stated, .. } = self.question
            && let Some(label) = stated.label
        {
            rows.add(StatesLabel(label), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn states(&self, rows: &mut Rows<States, impl Sink>) {
        let (Question::Payout { stated, .. }, Some((version, _))) = (self.question, self.version) else { return };
        for (field, value, requested) in stated.beside(&version.terms) {
            rows.add(States(field, value, requested), Basis::Beside(version.started));
        }
    }

    #[inline(always)]
    pub(crate) fn reported(&self, rows: &mut Rows<Reported, impl Sink>) {
        if let Question::Report(reported) = self.question {
            rows.add(Reported(reported.attempt, reported.report), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn turns(&self, rows: &mut Rows<Turns, impl Sink>) {
        if let (Question::Report(reported), Some((attempt, file))) = (self.question, self.attempt) {
            rows.add(Turns(file.state, self.view.state.after(reported, self.now).state), Basis::Attempt(attempt));
        }
    }

    #[inline(always)]
    pub(crate) fn differs(&self, rows: &mut Rows<Differs, impl Sink>) {
        let (Question::Report(reported), Some((_, file))) = (self.question, self.attempt) else { return };
        let Some(version) = self.view.state.version_for(file) else { return };
        for (field, stated, requested) in self.view.state.differences(reported) {
            rows.add(Differs(field, stated, requested), Basis::Beside(self.view.version(version).started));
        }
    }

    #[inline(always)]
    pub(crate) fn gives(&self, rows: &mut Rows<Gives, impl Sink>) {
        if let Question::Report(reported) = self.question
            && let Some(receipt) = reported.receipt
        {
            rows.add(Gives(receipt), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn had_receipt(&self, rows: &mut Rows<HadReceipt, impl Sink>) {
        let Question::Report(reported) = self.question else { return };
        if let Some(receipt) = reported.receipt.filter(|it| self.view.state.receipts.was_given(reported.attempt, *it)) {
            rows.add(HadReceipt(receipt), Basis::Attempt(reported.attempt));
        }
    }

    #[inline(always)]
    pub(crate) fn ending(&self, rows: &mut Rows<Ending, impl Sink>) {
        if let Question::Ending(end) = self.question {
            rows.add(Ending(end), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn judged(&self, rows: &mut Rows<Judged, impl Sink>) {
        if let Question::Status(Some(_)) = self.question {
            rows.add(Judged(self.ticket), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn refused(&self, rows: &mut Rows<Refused, impl Sink>) {
        if let Question::Status(Some(refusals)) = self.question {
            refusals.iter().for_each(|refusal| rows.add(Refused(*refusal), Basis::This));
        }
    }
}
