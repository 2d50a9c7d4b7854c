//! A browser's sign-in. The store keeps its hash, so every gate knows it, and it ends on all of them at once.

use super::{Token, TokenHash, secret};
use crate::gate::clock::system_time;
use crate::gate::limits;
use crate::gate::store::{Store, StoreError};
use crate::model::{Time, json};

/// No token starts with it, so neither can pass for the other.
pub(in crate::gate) const SESSION_PREFIX: &str = "css_";

pub(super) struct SessionRow {
    pub(super) hash: TokenHash,
    /// The name of the token that signed in.
    pub(super) token: String,
    /// For a token that acts for several.
    pub(super) reviewer: Option<String>,
    pub(super) expires_at: Time,
}

/// One that cannot be read has ended.
pub(super) fn load(store: &mut dyn Store) -> Result<Vec<SessionRow>, StoreError> {
    let rows = store.query("SELECT hash, token, reviewer, CAST(expires_at AS text) FROM countersign.sessions", &[])?;
    let read = |row: Vec<String>| {
        let [hash, token, reviewer, expires_at] = row.try_into().ok()?;
        let (reviewer, expires_at) = (serde_json::from_str(&reviewer).ok()?, Time(expires_at.parse().ok()?));
        Some(SessionRow { hash: TokenHash::from_hex(&hash)?, token, reviewer, expires_at })
    };
    Ok(rows.into_iter().filter_map(read).collect())
}

/// Returns the session's secret. A token's oldest sessions make way for it.
pub(in crate::gate) fn begin(
    store: &mut dyn Store,
    token: &Token,
    reviewer: Option<&str>,
) -> Result<String, StoreError> {
    let (secret, now) = (secret(SESSION_PREFIX)?, system_time());
    let (hash, reviewer) = (TokenHash::of(&secret).hex(), reviewer.map_or("null".to_owned(), json::string));
    let prune = format!(
        "DELETE FROM countersign.sessions WHERE expires_at <= {} OR token = $1 AND hash NOT IN
             (SELECT hash FROM countersign.sessions WHERE token = $1 ORDER BY expires_at DESC LIMIT {})",
        now.0,
        limits::SESSIONS_PER_TOKEN - 1
    );
    let insert = format!("INSERT INTO countersign.sessions VALUES ($1, $2, $3, {})", now.plus(limits::SESSION).0);
    change(store, &[(&prune, &[&token.name]), (&insert, &[&hash, &token.name, &reviewer])]).map(|()| secret)
}

pub(in crate::gate) fn end(store: &mut dyn Store, session: TokenHash) -> Result<(), StoreError> {
    change(store, &[("DELETE FROM countersign.sessions WHERE hash = $1", &[&session.hex()])])
}

fn change(store: &mut dyn Store, statements: &[(&str, &[&str])]) -> Result<(), StoreError> {
    store.lock()?;
    statements.iter().try_for_each(|(statement, values)| store.query(statement, values).map(drop))?;
    store.raise_revision()?;
    store.commit()
}
