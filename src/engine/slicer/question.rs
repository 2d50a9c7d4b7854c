//! The base facts about the question itself: a payout, a report, an ending or a status.

use super::slice::{Basis, Rows};
use super::{Question, Slicer};
use crate::ontology::facts::{
    Differs, Ending, Gives, HadReceipt, Judged, Now, Payout, Refused, Reported, States, StatesLabel, Turns,
};
use crate::ontology::sorts::{Attempt, NONE};

impl Slicer<'_> {
    #[inline]
    pub(crate) fn now(&self, rows: &mut Rows<Now>) {
        rows.add(Now(self.now), Basis::This);
    }

    #[inline]
    pub(crate) fn payout(&self, rows: &mut Rows<Payout>) {
        if let Question::Payout { step, attempt, .. } = self.question {
            rows.add(Payout(step, attempt.unwrap_or(Attempt(NONE))), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn states_label(&self, rows: &mut Rows<StatesLabel>) {
        if let Question::Payout { stated, .. } = self.question
            && let Some(label) = stated.label
        {
            rows.add(StatesLabel(label), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn states(&self, rows: &mut Rows<States>) {
        let (Question::Payout { stated, .. }, Some((version, _))) = (self.question, self.version) else { return };
        for (field, value, requested) in stated.beside(&version.terms) {
            rows.add(States(field, value, requested), Basis::Beside(version.started));
        }
    }

    #[inline]
    pub(crate) fn reported(&self, rows: &mut Rows<Reported>) {
        if let Question::Report(reported) = self.question {
            rows.add(Reported(reported.attempt, reported.report), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn turns(&self, rows: &mut Rows<Turns>) {
        if let (Question::Report(reported), Some((attempt, file))) = (self.question, self.attempt) {
            rows.add(Turns(file.state, self.view.state.after(reported, self.now).state), Basis::Attempt(attempt));
        }
    }

    #[inline]
    pub(crate) fn differs(&self, rows: &mut Rows<Differs>) {
        let (Question::Report(reported), Some((_, file))) = (self.question, self.attempt) else { return };
        let Some(version) = self.view.state.version_for(file) else { return };
        for (field, stated, requested) in self.view.state.differences(reported) {
            rows.add(Differs(field, stated, requested), Basis::Beside(self.view.version(version).started));
        }
    }

    #[inline]
    pub(crate) fn gives(&self, rows: &mut Rows<Gives>) {
        if let Question::Report(reported) = self.question
            && let Some(receipt) = reported.receipt
        {
            rows.add(Gives(receipt), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn had_receipt(&self, rows: &mut Rows<HadReceipt>) {
        let Question::Report(reported) = self.question else { return };
        if let Some(receipt) = reported.receipt.filter(|it| self.view.state.receipts.was_given(reported.attempt, *it)) {
            rows.add(HadReceipt(receipt), Basis::Attempt(reported.attempt));
        }
    }

    #[inline]
    pub(crate) fn ending(&self, rows: &mut Rows<Ending>) {
        if let Question::Ending(end) = self.question {
            rows.add(Ending(end), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn judged(&self, rows: &mut Rows<Judged>) {
        if let Question::Status(Some(_)) = self.question {
            rows.add(Judged(self.ticket), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn refused(&self, rows: &mut Rows<Refused>) {
        if let Question::Status(Some(refusals)) = self.question {
            refusals.iter().for_each(|refusal| rows.add(Refused(*refusal), Basis::This));
        }
    }
}
