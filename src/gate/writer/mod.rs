//! The one thread that judges and writes. All that is queued shares a commit, and is answered after it.

mod commands;
mod sync;
mod turns;

use std::sync::Arc;
use std::time::Instant;

use super::clock::Clock;
use super::ledger::Ledger;
use super::limits;
use super::metrics::Metrics;
use super::providers::ProviderHistory;
use super::settings::Settings;
use super::store::{self, Location, LogRow, Store, StoreError, Tip};
use super::tokens::Keyring;
use super::upkeep::Upkeep;
use super::webhook::PROVIDERS;
use crate::render::terminal::{notice, warn};

pub(crate) struct Writer {
    pub(super) location: Location,
    /// Dropped at any error, which undoes its transaction.
    store: Option<Box<dyn Store>>,
    pub(super) ledger: Ledger,
    /// How far the log is known to be durable. A store that no longer has those rows is refused.
    durable: Tip,
    /// How many erasures had rewritten the log when the ledger began to read it.
    erasures: u64,
    /// The store's revision when the keyring and the settings were last loaded.
    revision: Option<i64>,
    keyring: Arc<Keyring>,
    settings: Settings,
    clock: Clock,
    upkeep: Upkeep,
    metrics: Arc<Metrics>,
    /// The last fault and its time, until a write works again.
    fault: Option<(String, Instant)>,
}

impl Writer {
    /// Reads and checks the whole log and the clock, and only then brings the store to this release's format.
    pub(crate) fn open(location: Location) -> Result<Self, StoreError> {
        let mut writer = Self {
            location,
            store: None,
            ledger: Ledger::new(),
            durable: Tip::default(),
            erasures: 0,
            revision: None,
            keyring: Arc::default(),
            settings: Settings::default(),
            clock: Clock::default(),
            upkeep: Upkeep::default(),
            metrics: Arc::default(),
            fault: None,
        };
        let mut store = writer.synchronize(|store| store.head())?;
        let time = writer.clock.read().map_err(StoreError::Failed)?;
        // With no second clock, a long pause cannot be told from a clock that is fast.
        if writer.clock.skew.is_none() && writer.ledger.idle_time(time) > Some(limits::LONG_PAUSE) {
            let (time, pause) = (time.spoken(), limits::LONG_PAUSE);
            warn(format_args!(
                "the clock says {time}, over {pause} after the last write; if that is wrong, stop the gate"
            ));
        }
        store::upgrade(&mut *store)?;
        writer.store = Some(store);
        writer.refresh()?;
        writer.remember_live_providers()?;
        writer.watch_the_clock();
        Ok(writer)
    }

    /// In a store from format 1, only the providers' bodies say that it is live, and those may be dropped.
    fn remember_live_providers(&mut self) -> Result<(), StoreError> {
        for provider in PROVIDERS {
            let noted = self.settings.mode(provider, &ProviderHistory::default());
            if noted != self.settings.mode(provider, &self.ledger.providers) {
                let mut store = self.lock()?;
                self.settings.note_live_event(&mut *store, provider)?;
                store.commit()?;
                self.store = Some(store);
            }
        }
        Ok(())
    }

    /// Stores the notices that no write of this gate caused: time has passed, or another gate has written.
    fn announce(&mut self) -> Result<(), StoreError> {
        if self.upkeep.news(&mut self.ledger).is_some() {
            let mut store = self.lock()?;
            self.commit(&mut *store, &[])?;
            self.store = Some(store);
        }
        Ok(())
    }

    /// Tells the operator and the metrics when the time stops being sound, and when it is sound again.
    fn watch_the_clock(&mut self) {
        let time = self.clock.read();
        time.iter().for_each(|time| self.metrics.set_store_lead(self.ledger.lead(*time)));
        let fault = time.and_then(|time| self.ledger.check_lead(time)).err();
        match (self.metrics.replace_clock_fault(fault.clone()), fault) {
            (None, Some(fault)) => warn(fault),
            (Some(_), None) => notice("the gate's clock is sound again"),
            _ => {}
        }
    }

    fn commit(&mut self, store: &mut dyn Store, rows: &[LogRow]) -> Result<(), StoreError> {
        let started = Instant::now();
        if let Some(announcer) = self.upkeep.news(&mut self.ledger) {
            announcer.write(store, &self.ledger, rows)?;
        }
        if !rows.is_empty() {
            store.append(rows, self.ledger.tip)?;
        }
        store.commit()?;
        self.upkeep.announcer.iter_mut().for_each(|announcer| announcer.deliver());
        if rows.is_empty() {
            return Ok(());
        }
        self.metrics.count_commit(started.elapsed());
        self.note_durable();
        self.recover();
        Ok(())
    }

    fn note_durable(&mut self) {
        self.durable = self.ledger.tip;
        self.metrics.set_log_length(self.durable.length);
        self.metrics.set_watched(&self.ledger.watched);
        self.metrics.set_shadowed(self.ledger.engine.view().shadow_totals());
    }

    fn recover(&mut self) {
        if self.fault.take().is_some() {
            self.metrics.set_store_working(true);
            notice(format_args!("{}: the store takes writes again", self.location));
        }
    }
}
