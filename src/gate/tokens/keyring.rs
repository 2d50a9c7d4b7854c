//! The tokens that a running gate accepts.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::{Token, TokenHash};
use crate::gate::store::{StoreError, TokenRow};

/// A lookup by hash shows nothing of a token by its timing.
#[derive(Default)]
pub(in crate::gate) struct Keyring(RwLock<HashMap<TokenHash, Arc<Token>>>);

impl Keyring {
    pub(in crate::gate) fn find(&self, hash: &TokenHash) -> Option<Arc<Token>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(hash).cloned()
    }

    pub(in crate::gate) fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub(in crate::gate) fn replace(&self, rows: Vec<TokenRow>) -> Result<(), StoreError> {
        let (mut live, mut revoked) = (Vec::new(), Vec::new());
        for row in rows {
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
        let live = live.into_iter().map(|token| (token.hash, Arc::new(token))).collect();
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = live;
        Ok(())
    }
}
