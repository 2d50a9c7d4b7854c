//! The connections that have shown no token or signature. They give way when the gate runs out of places.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::oneshot;

use crate::gate::limits;

/// By arrival, each with the means to close it.
type Waiting = BTreeMap<(Instant, u64), oneshot::Sender<()>>;

#[derive(Clone, Default)]
pub(super) struct Lobby(Arc<Mutex<Waiting>>);

/// One connection's entry. Each of its requests carries a copy.
#[derive(Clone)]
pub(super) struct Visitor {
    lobby: Lobby,
    arrival: (Instant, u64),
}

impl Lobby {
    /// The receiver gets a message if the connection must close. No two connections have one `number`.
    pub(super) fn enter(&self, number: u64) -> (Visitor, oneshot::Receiver<()>) {
        let ((evict, evicted), arrival) = (oneshot::channel(), (Instant::now(), number));
        self.waiting().insert(arrival, evict);
        (Visitor { lobby: self.clone(), arrival }, evicted)
    }

    /// Closes the connection that has waited longest, if it has had its time.
    pub(super) fn evict_oldest(&self) {
        if let Some(oldest) = self.waiting().first_entry()
            && oldest.key().0.elapsed() >= limits::ANONYMOUS_GRACE
        {
            let _ = oldest.remove().send(());
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Visitor {
    /// From now on the connection is not closed to make room.
    pub(super) fn leave_lobby(&self) {
        self.lobby.waiting().remove(&self.arrival);
    }
}
