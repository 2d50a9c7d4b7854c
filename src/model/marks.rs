//! The two actors that change how the engine takes an observation.
//!
//! Every release of the gate has written `actor` itself, and no token's name has a colon. So no caller can state these.

use super::{Observation, Scalar};

/// Its observations happened before the gate was there. They count, and are not judged.
pub(crate) const HISTORY_ACTOR: &str = "gate:history";
/// It records each erasure, under a kind that no policy has to declare.
pub(crate) const ERASURE_ACTOR: &str = "gate:erasure";
/// How the token starts that takes the place of an erased id.
#[cfg(feature = "gate")]
pub(crate) const ERASED_PREFIX: &str = "erased-";

impl Observation {
    #[inline]
    pub(crate) fn is_history(&self) -> bool {
        self.actor() == Some(HISTORY_ACTOR)
    }

    pub(crate) fn is_erasure(&self) -> bool {
        self.actor() == Some(ERASURE_ACTOR)
    }

    /// Whether its actor must be printed with it, for a replay to take it the same way.
    pub(super) fn is_marked(&self) -> bool {
        self.is_history() || self.is_erasure()
    }

    #[cfg(feature = "gate")]
    pub(crate) fn set_actor(&mut self, actor: &str) {
        let extras = self.extras.get_or_insert_default();
        (extras.actor, extras.actor_fault) = (actor.into(), None);
    }
}

impl Scalar<'_> {
    /// For the value of `actor`, which a reader must then keep even if no own rule will read it.
    pub(super) fn marks_history(&self) -> bool {
        matches!(self.read("actor"), Ok(Some(HISTORY_ACTOR)))
    }
}
