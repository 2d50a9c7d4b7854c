//! Bearer tokens. The store keeps only their hashes.

mod keyring;
mod scope;
pub(super) mod sessions;

pub(super) use keyring::Keyring;
pub(crate) use scope::{Scope, unknown_kind};
use sha2::{Digest, Sha256};

use super::clock::system_time;
use super::store::{Location, LogReader, Store, StoreError, Tip, TokenRow, upgrade};
use crate::model::Time;
use crate::model::text::quoted;

/// So that a secret scanner, and the gate, can tell a token from other text.
pub(super) const PREFIX: &str = "csg_";
const NAME_BYTES: usize = 64;

/// A token is 256 random bits, so a fast hash is enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TokenHash([u8; 32]);

/// A session counts as a token of its own, with the name and the scope of the one that signed in.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Token {
    pub(crate) name: String,
    #[serde(skip)]
    pub(super) hash: TokenHash,
    #[serde(flatten)]
    pub(crate) scope: Scope,
    pub(crate) created_at: String,
    pub(crate) revoked_at: Option<String>,
    /// The names of the revoked tokens that asked for refunds under the same name as this one, or like it under none.
    #[serde(skip)]
    predecessors: Vec<String>,
    /// Only a session has one.
    #[serde(skip)]
    pub(super) expires_at: Option<Time>,
}

impl TokenHash {
    pub(super) fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).into())
    }

    fn from_hex(text: &str) -> Option<Self> {
        hex::decode(text).ok()?.try_into().ok().map(Self)
    }

    fn hex(self) -> String {
        hex::encode(self.0)
    }

    /// What a page must send beside its session's cookie. Another site cannot read it or work it out.
    pub(super) fn against_forgery(self) -> String {
        Self::of(&format!("csrf:{}", self.hex())).hex()
    }
}

impl Token {
    fn from_row(row: TokenRow) -> Result<Self, StoreError> {
        let unreadable = || StoreError::damaged(format_args!("token {} cannot be read", quoted(&row.name)));
        let hash = TokenHash::from_hex(&row.hash).ok_or_else(unreadable)?;
        let scope = serde_json::from_str(&row.scope).map_err(|_| unreadable())?;
        Ok(Self {
            name: row.name,
            hash,
            scope,
            created_at: row.created_at,
            revoked_at: row.revoked_at,
            predecessors: Vec::new(),
            expires_at: None,
        })
    }

    /// The same token, able to act only for this one of its reviewers.
    pub(super) fn acting_for(&self, reviewer: &str) -> Result<Self, String> {
        Ok(Self { scope: self.scope.acting_for(Some(reviewer))?, ..self.clone() })
    }

    /// Whether this token may have taken the place of the one with that name.
    pub(super) fn succeeds(&self, name: &str) -> bool {
        self.predecessors.iter().any(|predecessor| predecessor == name)
    }
}

/// A name has no colon, so it cannot pass for the gate or a webhook in the log. No error quotes it,
/// as it could be a token given by mistake.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte));
    match is_plain && (1..=NAME_BYTES).contains(&name.len()) {
        true => Ok(()),
        false => Err(format!("a token's name is 1 to {NAME_BYTES} letters, digits and the signs . _ - @")),
    }
}

/// 256 random bits, after the prefix.
pub(super) fn secret(prefix: &str) -> Result<String, StoreError> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|cause| StoreError::failed(format_args!("no random numbers: {cause}")))?;
    Ok(format!("{prefix}{}", hex::encode(random)))
}

/// Returns the token, which cannot be had again.
pub(crate) fn add(location: &Location, name: &str, scope: &Scope) -> Result<String, StoreError> {
    let secret = secret(PREFIX)?;
    let mut store = location.connect()?;
    let tip = store.head()?.tip;
    LogReader::new(&mut *store, Tip::default(), tip).try_for_each(|page| page.map(drop))?;
    upgrade(&mut *store)?;
    store.lock()?;
    if let Some(taken) = named(&mut *store, name)? {
        let cause = "exists or was revoked; a name is used once, so that each actor in the log is one token";
        return Err(StoreError::failed(format_args!("token {} {cause}", quoted(&taken.name))));
    }
    let row = TokenRow {
        name: name.to_owned(),
        hash: TokenHash::of(&secret).hex(),
        scope: serde_json::to_string(scope).map_err(StoreError::failed)?,
        created_at: system_time().to_string(),
        revoked_at: None,
    };
    save(&mut *store, &row).map(|()| secret)
}

pub(crate) fn list(location: &Location) -> Result<Vec<Token>, StoreError> {
    location.connect()?.tokens()?.into_iter().map(Token::from_row).collect()
}

/// Once this returns, no gate on the store records another observation from the token.
/// It does not check the log: damage there must not stand in the way of a revocation.
pub(crate) fn revoke(location: &Location, name: &str) -> Result<(), StoreError> {
    let mut store = location.connect()?;
    store.lock()?;
    let unknown = || StoreError::failed(format_args!("no token is named {}; see `token list`", quoted(name)));
    let mut row = named(&mut *store, name)?.ok_or_else(unknown)?;
    row.revoked_at.get_or_insert_with(|| system_time().to_string());
    save(&mut *store, &row)
}

fn named(store: &mut dyn Store, name: &str) -> Result<Option<TokenRow>, StoreError> {
    Ok(store.tokens()?.into_iter().find(|row| row.name.eq_ignore_ascii_case(name)))
}

fn save(store: &mut dyn Store, row: &TokenRow) -> Result<(), StoreError> {
    store.put_token(row)?;
    store.raise_revision()?;
    store.commit()
}
