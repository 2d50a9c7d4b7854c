//! The tokens and sessions that a running gate accepts.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::sessions::{self, SessionRow};
use super::{Token, TokenHash};
use crate::gate::clock::system_time;
use crate::gate::store::{Store, StoreError};

/// A lookup by hash shows nothing of a token by its timing.
#[derive(Default)]
pub(in crate::gate) struct Keyring(RwLock<HashMap<TokenHash, Arc<Token>>>);

impl Keyring {
    pub(in crate::gate) fn find(&self, hash: &TokenHash) -> Option<Arc<Token>> {
        let token = self.0.read().unwrap_or_else(PoisonError::into_inner).get(hash).cloned();
        token.filter(|token| token.expires_at.is_none_or(|end| system_time() < end))
    }

    pub(in crate::gate) fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub(in crate::gate) fn load(&self, store: &mut dyn Store, has_sessions: bool) -> Result<(), StoreError> {
        let (mut live, mut revoked) = (Vec::new(), Vec::new());
        for row in store.tokens()? {
            match row.revoked_at {
                None => live.push(Token::from_row(row)?),
                // To revoke a token that cannot be read must get the gate going again.
                Some(_) => revoked.extend(Token::from_row(row).ok()),
            }
        }
        for token in &mut live {
            let alike = revoked.iter().filter(|old| old.scope.asks_as() == token.scope.asks_as());
            token.predecessors = alike.map(|old| old.name.clone()).collect();
        }
        let signed_in = |session: SessionRow| {
            let token = live.iter().find(|token| token.name == session.token)?;
            let token = session.reviewer.map_or_else(|| Some(token.clone()), |name| token.acting_for(&name).ok())?;
            Some(Token { hash: session.hash, expires_at: Some(session.expires_at), ..token })
        };
        let sessions = if has_sessions { sessions::load(store)? } else { Vec::new() };
        let sessions: Vec<_> = sessions.into_iter().filter_map(signed_in).collect();
        let live = live.into_iter().chain(sessions).map(|token| (token.hash, Arc::new(token))).collect();
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = live;
        Ok(())
    }
}
