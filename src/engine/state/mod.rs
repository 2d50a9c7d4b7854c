//! All that an engine has observed: its files, and the ledgers that add them up.
//!
//! Only `apply` changes what the rules can see. Admitting an observation may number a new id or open
//! an empty file, which to the rules is the same as no file.

mod admit;
mod admitted;
mod apply;
mod attempt_set;
mod attempts;
mod budgets;
mod captures;
#[cfg(debug_assertions)]
mod cross_check;
mod fingerprint;
mod history;
mod holds;
mod ledgers;
mod names;
mod numbers;
mod observation_ids;
mod order_details;
mod orders;
mod own;
mod prefetch;
mod receipts;
#[cfg(feature = "gate")]
mod rehearsal;
mod shadow;
mod stated;
mod text_list;
mod tickets;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::List;
pub(crate) use admitted::Filing;
pub(super) use admitted::{Admitted, Effect};
pub(crate) use attempts::AttemptFile;
use budgets::Budgets;
pub(crate) use budgets::LedgerKey;
pub(super) use budgets::Usage;
pub(super) use holds::HoldId;
use holds::Holds;
pub(crate) use holds::{Hold, SubjectRoot};
use names::Names;
pub(super) use order_details::OrderDetails;
pub(crate) use orders::OrderRoot;
use orders::Orders;
pub(super) use orders::{Named, OrderFile};
use own::Own;
pub(super) use own::{DeclaredTerms, TermsRow};
use prefetch::Fetching;
pub(crate) use prefetch::LOOK_AHEAD;
use receipts::Receipts;
use shadow::Shadow;
pub(crate) use shadow::ShadowTotals;
pub(super) use stated::{Reported, Stated};
pub(super) use tickets::Review;
use tickets::Tickets;
pub(crate) use tickets::{Approval, Rejection, Terms, TicketFile, Version, VersionId};

use crate::Policy;
use crate::model::Time;
use crate::ontology::sorts::{Attempt, Field, Obs, Person, Value};

#[derive(Clone)]
pub(super) struct State {
    pub(super) names: Names,
    /// Each observation's fingerprint, by its place in the log.
    pub(super) fingerprints: List<u64>,
    /// The `at` of the last observation.
    last_at: Time,
    /// The greatest `at` so far.
    pub(super) latest_at: Option<Time>,
    pub(super) tickets: Tickets,
    attempts: List<AttemptFile>,
    /// The last attempt, if a rehearsal opened it and no ticket lists it. The next new attempt takes its place.
    spare_attempt: Option<Attempt>,
    pub(super) orders: Orders,
    pub(super) holds: Holds,
    /// The freezes in force, by the requester that they name.
    pub(super) freezes: HashMap<Option<Person>, Obs>,
    pub(super) receipts: Receipts,
    pub(super) budgets: Budgets,
    pub(super) own: Own,
    pub(super) shadow: Shadow,
    pub(super) tally: Tally,
    fetching: Fetching,
}

#[derive(Clone, Default)]
pub(super) struct Tally {
    pub(super) allowed: u64,
    pub(super) blocked: u64,
    pub(super) violations: u64,
    pub(super) redelivered: u64,
    pub(super) history: u64,
    pub(super) guessed: u64,
    pub(super) set_aside: u64,
    /// How many requests each `watch` rule held on.
    pub(super) watched: BTreeMap<&'static str, u64>,
}

impl State {
    /// With a ledger for each budget of the policy.
    pub(super) fn new(policy: Arc<Policy>) -> Self {
        Self {
            names: Names::default(),
            fingerprints: List::default(),
            last_at: Time::default(),
            latest_at: None,
            tickets: Tickets::default(),
            attempts: List::default(),
            spare_attempt: None,
            orders: Orders::default(),
            holds: Holds::default(),
            freezes: HashMap::default(),
            receipts: Receipts::default(),
            shadow: Shadow::default(),
            own: Own::new(policy.rules.clone()),
            budgets: Budgets::new(policy),
            tally: Tally::default(),
            fetching: Fetching::default(),
        }
    }

    #[inline]
    pub(super) fn attempt(&self, attempt: Attempt) -> &AttemptFile {
        &self.attempts[attempt.0]
    }

    /// The version that an outcome is held against: the bound one, or the one that it will bind.
    #[inline]
    pub(super) fn version_for(&self, attempt: &AttemptFile) -> Option<VersionId> {
        attempt.version.or(self.tickets[attempt.ticket].current())
    }

    /// Each field in which a report differs from its attempt's version, with the two values.
    /// The attempt's next state and the rules both go by this.
    #[inline(always)]
    pub(super) fn differences(&self, reported: &Reported) -> Vec<(Field, Value, Value)> {
        let terms = self.version_for(self.attempt(reported.attempt)).map(|version| &self.tickets[version].terms);
        match terms {
            Some(terms) if !reported.stated.has_only_the_money_of(terms) => self.compare(&reported.stated, terms),
            _ => Vec::new(),
        }
    }

    #[cold]
    #[inline(never)]
    fn compare(&self, stated: &Stated, terms: &Terms) -> Vec<(Field, Value, Value)> {
        let differs = |(_, stated, requested): &(Field, Value, Value)| match (stated, requested) {
            // A report may name the order by any of its ids.
            (Value::Order(stated), Value::Order(requested)) => {
                self.orders.root(*stated) != self.orders.root(*requested)
            }
            _ => stated != requested,
        };
        stated.beside(terms).filter(differs).collect()
    }

    /// The attempt as it will be once this report has taken effect.
    #[inline(always)]
    pub(super) fn after(&self, reported: &Reported, at: Time) -> AttemptFile {
        let mut file = *self.attempt(reported.attempt);
        self.change_by(reported, at)(&mut file);
        file
    }

    /// What a report does to its attempt. The rules are shown the same change that is then applied.
    #[inline(always)]
    fn change_by<'r>(&self, reported: &'r Reported, at: Time) -> impl FnOnce(&mut AttemptFile) + use<'r> {
        let matches = self.differences(reported).is_empty();
        let version = self.version_for(self.attempt(reported.attempt));
        move |file| file.take_report(reported, at, matches, version)
    }
}
