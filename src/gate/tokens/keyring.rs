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
        let live = rows.into_iter().filter(|row| row.revoked_at.is_none()).map(Token::from_row);
        let live = live.map(|token| token.map(|token| (token.hash, Arc::new(token)))).collect::<Result<_, _>>()?;
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = live;
        Ok(())
    }
}
