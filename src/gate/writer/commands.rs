//! What a command may ask of a writer whose thread has not started.

use super::Writer;
use crate::Policy;
use crate::gate::batch::Batch;
use crate::gate::refusal::Refusal;
use crate::gate::store::StoreError;
use crate::gate::webhook::PROVIDERS;
use crate::gate::{notices, standing};
use crate::mapping::ProviderMode;
use crate::model::Time;

impl Writer {
    /// None until the log has one.
    pub(crate) fn policy(&self) -> Option<&Policy> {
        (self.ledger.tip.length > 0).then(|| self.ledger.engine.policy())
    }

    pub(crate) fn enforces(&self, policy: &Policy) -> bool {
        self.policy().is_some_and(|in_force| in_force.is_same_as(policy))
    }

    pub(crate) fn observations(&self) -> u64 {
        self.ledger.tip.length
    }

    /// How many attempts `/v1/attempts` lists.
    pub(crate) fn unsettled_attempts(&self) -> usize {
        self.ledger.engine.view().tickets().map(|ticket| standing::unsettled(&self.ledger, ticket).count()).sum()
    }

    pub(crate) fn provider_mode(&self) -> Option<ProviderMode> {
        self.settings.fixed_mode()
    }

    pub(in crate::gate) fn is_live(&self) -> bool {
        PROVIDERS.into_iter().any(|it| self.settings.mode(it, &self.ledger.providers) == Some(ProviderMode::Live))
    }

    /// From now on, every gate on the store ignores events of the other mode.
    pub(crate) fn fix_provider_mode(&mut self, mode: ProviderMode) -> Result<(), StoreError> {
        let mut store = self.lock()?;
        if mode != ProviderMode::Live && self.is_live() {
            let cause = "--provider-mode test: the store is in live mode, and stays so; use another store for tests";
            return Err(StoreError::failed(cause));
        }
        self.settings.fix_mode(&mut *store, mode)?;
        store.commit()?;
        self.store = Some(store);
        Ok(())
    }

    pub(crate) fn has_tokens(&self) -> bool {
        !self.keyring.is_empty()
    }

    /// Logs `chosen` if it is not in force. With none, the log's policy stays, and an empty log gets `first`.
    pub(crate) fn settle_policy(&mut self, chosen: Option<&Policy>, first: &Policy) -> Result<(), StoreError> {
        self.transact(|batch, time| {
            if let Some(policy) = chosen.or((batch.ledger.tip.length == 0).then_some(first)) {
                batch.rows.extend(batch.ledger.change_policy(policy, time).map_err(Refusal::into_store_error)?);
            }
            Ok(())
        })
    }

    /// For a command: runs `work` under the store's lock, and commits its rows. After an error, drop the writer.
    pub(in crate::gate) fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut Batch, Time) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut store = self.lock()?;
        let time = self.clock.read().map_err(StoreError::Failed)?;
        let mut batch = Batch { ledger: &mut self.ledger, store: &mut *store, rows: Vec::new() };
        let (done, rows) = (work(&mut batch, time)?, batch.rows);
        self.commit(&mut *store, &rows)?;
        // `work` may have appended rows itself.
        self.note_durable();
        self.store = Some(store);
        Ok(done)
    }

    /// From now on it stores a notice of what changes, and a thread delivers those.
    pub(crate) fn notify(&mut self, receiver: notices::Receiver) -> Result<(), StoreError> {
        self.upkeep.announcer = Some(receiver.start(self.location.clone()).map_err(StoreError::failed)?);
        self.announce()
    }
}
