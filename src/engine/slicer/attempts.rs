//! The base facts about attempts: the one that is being judged, and the others on its ticket.

use super::Slicer;
use super::slice::{Basis, Rows};
use crate::engine::state::AttemptFile;
use crate::ontology::Fact;
use crate::ontology::facts::{
    Authorized, Dispatched, DueBy, FirstReceipt, HadAllow, OnTicket, OpenUnauthorized, OwnState, Superseded,
};
use crate::ontology::sorts::{Attempt, AttemptState};

impl Slicer<'_> {
    /// Adds what `fact` finds in the file of the attempt that is being judged.
    #[inline]
    fn add_if<F: Fact>(&self, rows: &mut Rows<F>, fact: impl FnOnce(Attempt, &AttemptFile) -> Option<F>) {
        if let Some((attempt, file)) = self.attempt
            && let Some(fact) = fact(attempt, file)
        {
            rows.add(fact, Basis::Attempt(attempt));
        }
    }

    #[inline]
    pub(crate) fn own_state(&self, rows: &mut Rows<OwnState>) {
        self.add_if(rows, |attempt, file| (file.state != AttemptState::None).then_some(OwnState(attempt, file.state)));
    }

    #[inline]
    pub(crate) fn dispatched(&self, rows: &mut Rows<Dispatched>) {
        self.add_if(rows, |attempt, file| file.dispatched.then_some(Dispatched(attempt)));
    }

    #[inline]
    pub(crate) fn had_allow(&self, rows: &mut Rows<HadAllow>) {
        self.add_if(rows, |attempt, file| file.allowed.then_some(HadAllow(attempt)));
    }

    #[inline]
    pub(crate) fn authorized(&self, rows: &mut Rows<Authorized>) {
        self.add_if(rows, |attempt, file| file.authorized.map(|_| Authorized(attempt)));
    }

    #[inline]
    pub(crate) fn first_receipt(&self, rows: &mut Rows<FirstReceipt>) {
        self.add_if(rows, |_, file| file.first_receipt.map(FirstReceipt));
    }

    #[inline]
    pub(crate) fn superseded(&self, rows: &mut Rows<Superseded>) {
        self.add_if(rows, |attempt, file| {
            let replaced = file.version.filter(|bound| Some(*bound) != self.file.current())?;
            Some(Superseded(attempt, self.view.version(replaced).label))
        });
    }

    #[inline]
    pub(crate) fn on_ticket(&self, rows: &mut Rows<OnTicket>) {
        for (state, attempts) in self.file.by_state() {
            for attempt in attempts.filter(|attempt| !self.is_left_out(*attempt)).take(rows.max_rows()) {
                rows.add(OnTicket(attempt, state), Basis::Attempt(attempt));
            }
        }
    }

    #[inline]
    pub(crate) fn open_unauthorized(&self, rows: &mut Rows<OpenUnauthorized>) {
        let open = self.file.in_state(AttemptState::Open);
        for attempt in open.filter(|attempt| self.view.attempt(*attempt).authorized.is_none()).take(rows.max_rows()) {
            rows.add(OpenUnauthorized(attempt), Basis::Attempt(attempt));
        }
    }

    #[inline]
    pub(crate) fn due_by(&self, rows: &mut Rows<DueBy>) {
        let open = self.file.in_state(AttemptState::Open);
        let authorized = open.filter_map(|attempt| Some((attempt, self.view.attempt(attempt).authorized?)));
        if let Some((attempt, at)) = authorized.min_by_key(|(_, at)| *at) {
            rows.add(DueBy(attempt, at.plus(self.view.policy().reconcile_after)), Basis::Attempt(attempt));
        }
    }
}
