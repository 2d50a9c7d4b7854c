//! What the store remembers beside the log, for every gate and across restarts.

use std::collections::BTreeMap;

use super::providers::ProviderHistory;
use super::store::{Store, StoreError};
use crate::mapping::ProviderMode;

/// Alone, the mode that `--provider-mode` fixed. With a provider's name after it, `live` once that sent a live event.
const PROVIDER_MODE: &str = "provider_mode";
/// How many times an erasure has rewritten the log.
const ERASURES: &str = "erasures";
/// The position up to which the log has no providers' bodies.
const BODIES_DROPPED: &str = "bodies_dropped";

#[derive(Default)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub(super) fn load(store: &mut dyn Store) -> Result<Self, StoreError> {
        store.settings().map(Self)
    }

    pub(super) fn fixed_mode(&self) -> Option<ProviderMode> {
        self.mode_named(PROVIDER_MODE)
    }

    /// The only mode whose events count, if there is one yet.
    pub(super) fn mode(&self, provider: &str, history: &ProviderHistory) -> Option<ProviderMode> {
        if history.has_live_event(provider) {
            return Some(ProviderMode::Live);
        }
        self.mode_named(&format!("{PROVIDER_MODE}:{provider}")).or(self.fixed_mode())
    }

    pub(super) fn fix_mode(&mut self, store: &mut dyn Store, mode: ProviderMode) -> Result<(), StoreError> {
        self.put(store, PROVIDER_MODE, mode.name())
    }

    pub(super) fn note_live_event(&mut self, store: &mut dyn Store, provider: &str) -> Result<(), StoreError> {
        self.put(store, &format!("{PROVIDER_MODE}:{provider}"), ProviderMode::Live.name())
    }

    pub(super) fn erasures(&self) -> u64 {
        self.number_named(ERASURES)
    }

    pub(super) fn note_erasure(&mut self, store: &mut dyn Store) -> Result<(), StoreError> {
        self.put(store, ERASURES, &(self.erasures() + 1).to_string())
    }

    pub(super) fn bodies_dropped(&self) -> u64 {
        self.number_named(BODIES_DROPPED)
    }

    pub(super) fn note_bodies_dropped(&mut self, store: &mut dyn Store, position: u64) -> Result<(), StoreError> {
        self.put(store, BODIES_DROPPED, &position.to_string())
    }

    fn number_named(&self, name: &str) -> u64 {
        self.0.get(name).and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    fn mode_named(&self, name: &str) -> Option<ProviderMode> {
        // A value that cannot be read must not let test events in.
        self.0.get(name).map(|mode| mode.parse().unwrap_or(ProviderMode::Live))
    }

    /// If the transaction then fails, load the settings again.
    fn put(&mut self, store: &mut dyn Store, name: &str, value: &str) -> Result<(), StoreError> {
        if self.0.get(name).is_some_and(|stored| stored == value) {
            return Ok(());
        }
        store.put_setting(name, value)?;
        self.0.insert(name.to_owned(), value.to_owned());
        store.raise_revision()
    }
}
