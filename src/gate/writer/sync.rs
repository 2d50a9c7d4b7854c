//! Brings the writer up to date with a store that other gates and commands also write to.

use std::time::Instant;

use super::Writer;
use crate::gate::ledger::Ledger;
use crate::gate::limits;
use crate::gate::settings::Settings;
use crate::gate::store::{self, Head, Store, StoreError, Tip};
use crate::render::terminal::{notice, warn};

type ReadHead = fn(&mut dyn Store) -> Result<Head, StoreError>;

impl Writer {
    pub(super) fn lock(&mut self) -> Result<Box<dyn Store>, StoreError> {
        if self.store.is_none() {
            // After a fault there may be much to read, and other gates need not wait for that.
            self.refresh()?;
        }
        self.synchronize(|store| store.lock())
    }

    pub(in crate::gate) fn refresh(&mut self) -> Result<(), StoreError> {
        self.store = Some(self.synchronize(|store| store.head())?);
        self.ledger.prepare_own_rules();
        Ok(())
    }

    /// Brings the ledger, the keyring and the settings up to the store's head. The caller puts the connection back.
    pub(super) fn synchronize(&mut self, read_head: ReadHead) -> Result<Box<dyn Store>, StoreError> {
        let (mut store, head) = self.read_head_or_reconnect(read_head)?;
        self.clock.skew = head.skew;
        if head.ended_a_frozen_gate {
            warn("another gate froze while it held the store's lock, so its session was ended");
        }
        let mut is_rewritten = self.revision != Some(head.revision) && self.forget_if_rewritten(&mut *store, head)?;
        if !is_rewritten && let Err(error) = self.catch_up(&mut *store, head.tip) {
            // An erasure may have committed while the log was being read.
            is_rewritten = matches!(error, StoreError::Damaged(_))
                && store.head().and_then(|head| self.forget_if_rewritten(&mut *store, head)).unwrap_or(false);
            if !is_rewritten {
                return Err(error);
            }
        }
        if is_rewritten {
            // This frees the lock, as other gates need not wait while the whole log is read.
            drop(store);
            self.refresh()?;
            return self.synchronize(read_head);
        }
        if self.revision != Some(head.revision) {
            self.keyring.load(&mut *store, head.format == store::FORMAT)?;
            // An older store is about to be upgraded, which raises its revision.
            if head.format == store::FORMAT {
                self.settings = Settings::load(&mut *store)?;
                self.metrics.set_unprocessed(store.unprocessed_count()?);
            }
            self.revision = Some(head.revision);
        }
        Ok(store)
    }

    fn catch_up(&mut self, store: &mut dyn Store, end: Tip) -> Result<(), StoreError> {
        if self.ledger.tip == end && self.is_ledger_durable() {
            return Ok(());
        }
        let before = (self.durable.length > 0 && self.is_ledger_durable()).then(|| self.ledger.engine.policy().clone());
        // Read up to the last durable row first, to be sure that the store still holds it.
        self.ledger.catch_up(store, self.durable)?;
        let caught_up = self.ledger.catch_up(store, end);
        self.note_durable();
        caught_up?;
        if let Some(before) = before.filter(|before| !self.enforces(before)) {
            let policy = self.ledger.engine.policy();
            let (name, changes) = (policy.name(), policy.changes_from(&before).join(" "));
            warn(format_args!(
                "another gate changed the policy, or a command did; this one now follows {name:?} too: {changes}"
            ));
        }
        Ok(())
    }

    /// An erasure gives the log other checksums, so it must be read again. It also adds a line, so a log that is no
    /// longer than before has lost observations, and is still refused.
    fn forget_if_rewritten(&mut self, store: &mut dyn Store, head: Head) -> Result<bool, StoreError> {
        let erasures = if head.format == store::FORMAT { Settings::load(store)?.erasures() } else { 0 };
        if erasures <= self.erasures || head.tip.length <= self.durable.length {
            return Ok(false);
        }
        let had_read = self.durable.length > 0;
        (self.ledger, self.durable, self.erasures) = (Ledger::new(), Tip::default(), erasures);
        if had_read {
            notice("a customer was erased, so the log is being read again");
        }
        Ok(true)
    }

    /// A connection can die while idle. Nothing is written yet, so a new one is tried at once.
    fn read_head_or_reconnect(&mut self, read_head: ReadHead) -> Result<(Box<dyn Store>, Head), StoreError> {
        if let Some(mut store) = self.store.take() {
            let started = Instant::now();
            match read_head(&mut *store) {
                Ok(head) => return Ok((store, head)),
                Err(error @ StoreError::Silent(_)) => {
                    warn(format_args!("{}: {error}; connecting again", self.location));
                    self.metrics.count_store_failure();
                    self.revision = None;
                }
                Err(error) if started.elapsed() >= limits::STORE_WAIT => return Err(error),
                Err(_) => self.revision = None,
            }
        }
        let mut store = self.location.connect()?;
        read_head(&mut *store).map(|head| (store, head))
    }

    fn is_ledger_durable(&self) -> bool {
        self.ledger.tip == self.durable
    }
}
