//! The base facts about attempts: the one that is being judged, and the others on its ticket.

use super::Slicer;
use super::slice::{Basis, Rows, Sink};
use crate::engine::state::AttemptFile;
use crate::ontology::Fact;
use crate::ontology::facts::{
    Authorized, Dispatched, DueBy, FirstReceipt, HadAllow, OnTicket, OpenUnauthorized, OwnState, Superseded,
};
use crate::ontology::sorts::{Attempt, AttemptState};

impl Slicer<'_> {
    /// Adds what `fact` finds in the file of the attempt that is being judged.
    #[inline(always)]
    fn add_if<F: Fact>(&self, rows: &mut Rows<F, impl Sink>, fact: impl FnOnce(Attempt, &AttemptFile) -> Option<F>) {
        if let Some((attempt, file)) = self.attempt
            && let Some(fact) = fact(attempt, file)
        {
            rows.add(fact, Basis::Attempt(attempt));
        }
    }

    #[inline(always)]
    pub(crate) fn own_state(&self, rows: &mut Rows<OwnState, impl Sink>) {
        self.add_if(rows, |attempt, file| (file.state != AttemptState::None).then_some(OwnState(attempt, file.state)));
    }

    #[inline(always)]
    pub(crate) fn dispatched(&self, rows: &mut Rows<Dispatched, impl Sink>) {
        self.add_if(rows, |attempt, file| file.dispatched.then_some(Dispatched(attempt)));
    }

    #[inline(always)]
    pub(crate) fn had_allow(&self, rows: &mut Rows<HadAllow, impl Sink>) {
        self.add_if(rows, |attempt, file| file.allowed.then_some(HadAllow(attempt)));
    }

    #[inline(always)]
    pub(crate) fn authorized(&self, rows: &mut Rows<Authorized, impl Sink>) {
        self.add_if(rows, |attempt, file| file.authorized.map(|_| Authorized(attempt)));
    }

    #[inline(always)]
    pub(crate) fn first_receipt(&self, rows: &mut Rows<FirstReceipt, impl Sink>) {
        self.add_if(rows, |_, file| file.first_receipt.map(FirstReceipt));
    }

    #[inline(always)]
    pub(crate) fn superseded(&self, rows: &mut Rows<Superseded, impl Sink>) {
        self.add_if(rows, |attempt, file| {
            let replaced = file.version.filter(|bound| Some(*bound) != self.file.current())?;
            Some(Superseded(attempt, self.view.version(replaced).label))
        });
    }

    #[inline(always)]
    pub(crate) fn on_ticket(&self, rows: &mut Rows<OnTicket, impl Sink>) {
        for state in &AttemptState::ALL[1..] {
            let mut wanted = rows.max_rows();
            for attempt in self.file.in_state(*state) {
                if !self.is_left_out(attempt) {
                    rows.add(OnTicket(attempt, *state), Basis::Attempt(attempt));
                    wanted -= 1;
                }
                if wanted == 0 {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn open_unauthorized(&self, rows: &mut Rows<OpenUnauthorized, impl Sink>) {
        let open = self.file.in_state(AttemptState::Open);
        for attempt in open.filter(|attempt| self.view.attempt(*attempt).authorized.is_none()).take(rows.max_rows()) {
            rows.add(OpenUnauthorized(attempt), Basis::Attempt(attempt));
        }
    }

    #[inline(always)]
    pub(crate) fn due_by(&self, rows: &mut Rows<DueBy, impl Sink>) {
        let open = self.file.in_state(AttemptState::Open);
        let authorized = open.filter_map(|attempt| Some((attempt, self.view.attempt(attempt).authorized?)));
        if let Some((attempt, at)) = authorized.min_by_key(|(_, at)| *at) {
            rows.add(DueBy(attempt, at.plus(self.view.policy().reconcile_after)), Basis::Attempt(attempt));
        }
    }
}
