//! The one thread that judges and writes. All that is queued shares a commit, and is answered after it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::answer::{Answer, Answers};
use super::batch::Batch;
use super::clock::Clock;
use super::ledger::Ledger;
use super::metrics::Metrics;
use super::notices;
use super::providers::ProviderHistory;
use super::queue::{Check, Job, Queue, Reply, Write};
use super::refusal::Refusal;
use super::settings::Settings;
use super::store::{self, Head, Location, LogRow, Store, StoreError, Tip};
use super::tokens::Keyring;
use super::upkeep::{Turn, Upkeep};
use super::webhook::{Delivery, PROVIDERS};
use super::{limits, standing};
use crate::Policy;
use crate::mapping::ProviderMode;
use crate::model::{Kind, Time};
use crate::render::terminal::{notice, warn};

pub(crate) struct Writer {
    pub(super) location: Location,
    /// Dropped at any error, which undoes its transaction.
    store: Option<Box<dyn Store>>,
    pub(super) ledger: Ledger,
    /// The most of the log that is known to be durable. The store must never hold less, or anything else.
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

/// An answer that waits for its commit.
enum Pending {
    Observation(Result<Answer, Refusal>, Reply<Answer>),
    Observations(Result<Answers, Refusal>, Reply<Answers>),
    Webhook(Result<Delivery, Refusal>, Reply<Delivery>),
}

type ReadHead = fn(&mut dyn Store) -> Result<Head, StoreError>;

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

    pub(super) fn is_live(&self) -> bool {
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
                batch.rows.extend(batch.ledger.change_policy(policy, time).map_err(Refusal::into_failure)?);
            }
            Ok(())
        })
    }

    /// For a command: runs `work` under the store's lock, and commits its rows. After an error, drop the writer.
    pub(super) fn transact<T>(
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

    /// For what has changed with no write of this gate's: by time, or by another's write.
    fn announce(&mut self) -> Result<(), StoreError> {
        if self.upkeep.news(&mut self.ledger).is_some() {
            let mut store = self.lock()?;
            self.commit(&mut *store, &[])?;
            self.store = Some(store);
        }
        Ok(())
    }

    /// The thread ends when every copy of the queue is gone, and then says so on the receiver.
    pub(super) fn start(mut self) -> std::io::Result<(Queue, Receiver<()>)> {
        self.ledger.prepare_own_rules();
        self.upkeep.refresh(&mut self.ledger, 0);
        let (jobs, queued) = mpsc::sync_channel(limits::QUEUE);
        let queue = Queue { jobs, keyring: Arc::clone(&self.keyring), metrics: Arc::clone(&self.metrics) };
        let (say_ended, ended) = mpsc::channel();
        thread::Builder::new().name("writer".to_owned()).spawn(move || {
            self.run(&queued);
            say_ended.send(())
        })?;
        Ok((queue, ended))
    }

    fn run(mut self, queued: &Receiver<Job>) {
        loop {
            let first = match queued.recv_timeout(limits::IDLE_LOOK) {
                Err(RecvTimeoutError::Disconnected) => break,
                first => first.ok(),
            };
            let jobs = first.into_iter().chain(queued.try_iter()).take(limits::BATCH).collect();
            // The jobs of a turn that panics are dropped, which answers them with 503.
            if catch_unwind(AssertUnwindSafe(|| self.take_turn(jobs))).is_err() {
                (self.store, self.ledger, self.revision) = (None, Ledger::new(), None);
            }
        }
        self.upkeep.announcer.take().into_iter().for_each(notices::Announcer::stop);
        // The process is about to end, and freeing a large engine piece by piece takes time.
        std::mem::forget(self.ledger);
    }

    fn take_turn(&mut self, jobs: Vec<Job>) {
        let (mut writes, mut looks, mut checks) = (Vec::with_capacity(jobs.len()), Vec::new(), Vec::new());
        let mut turn = if jobs.is_empty() { Turn::Idle } else { Turn::Busy };
        for job in jobs {
            match job {
                Job::StandingsQuery(look) => {
                    turn = Turn::Read;
                    looks.push(look);
                }
                Job::Write(write) => writes.push(write),
                Job::Query(look) => looks.push(look),
                Job::Check(check) => checks.push(check),
            }
        }
        let may_have_recovered = self.fault.as_ref().is_some_and(|(_, at)| at.elapsed() >= limits::IDLE_LOOK);
        if writes.is_empty() && may_have_recovered {
            self.try_a_write().unwrap_or_else(|error| self.fail(&error));
        }
        let is_current =
            (!writes.is_empty() && self.answer(writes)) || self.refresh().map_err(|error| self.fail(&error)).is_ok();
        self.watch_the_clock();
        let is_current = is_current && {
            self.upkeep.take_turn(&mut self.ledger, turn);
            self.announce().map_err(|error| self.fail(&error)).is_ok()
        };
        looks.into_iter().for_each(|look| look(is_current.then_some(&self.ledger)));
        // A check that is dropped is answered with 503.
        if is_current && let Err(error) = checks.into_iter().try_for_each(|check| self.check(check)) {
            self.fail(&error);
        }
    }

    fn check(&mut self, Check { mut submission, token, reply }: Check) -> Result<(), StoreError> {
        let Some(mut store) = self.store.take() else { return Ok(()) };
        let mut batch = Batch { ledger: &mut self.ledger, store: &mut *store, rows: Vec::new() };
        drop(reply.send(match (token.map(|token| self.keyring.find(&token)), self.clock.read()) {
            (Some(None), _) => Err(Refusal::unknown_token()),
            (_, Err(fault)) => Err(Refusal::wrong_clock(fault)),
            (token, Ok(time)) => batch.check(&mut submission, token.flatten().as_deref(), time)?,
        }));
        self.store = Some(store);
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

    /// Whether the store took the writes. If not, they are dropped, which answers them with 503.
    fn answer(&mut self, writes: Vec<Write>) -> bool {
        let mut answers = Vec::with_capacity(writes.len());
        if let Err(error) = self.record(writes, &mut answers) {
            self.fail(&error);
            return false;
        }
        for answer in answers {
            match answer {
                Pending::Observation(answer, reply) => {
                    answer.iter().for_each(|answer| self.metrics.count_answer(answer));
                    drop(reply.send(answer));
                }
                Pending::Observations(answers, reply) => {
                    answers.iter().flat_map(|it| &it.taken).for_each(|answer| self.metrics.count_answer(answer));
                    drop(reply.send(answers));
                }
                Pending::Webhook(delivery, reply) => {
                    delivery.iter().for_each(|delivery| self.count_delivery(delivery));
                    drop(reply.send(delivery));
                }
            }
        }
        true
    }

    fn count_delivery(&self, delivery: &Delivery) {
        delivery.answers.iter().for_each(|(_, answer)| self.metrics.count_answer(answer));
        self.metrics.count_other_mode(delivery.in_other_mode);
        for item in delivery.unprocessed.iter().filter(|item| item.is_new) {
            self.metrics.count_unprocessed();
            let (provider, cause) = (item.provider, &item.cause);
            warn(format_args!("a signed item from {provider} cannot be taken: {cause}; see /v1/webhooks/unprocessed"));
        }
    }

    fn record(&mut self, writes: Vec<Write>, answers: &mut Vec<Pending>) -> Result<(), StoreError> {
        let mut store = self.lock()?;
        let mut batch = Batch { ledger: &mut self.ledger, store: &mut *store, rows: Vec::new() };
        for write in writes {
            answers.push(match (write, self.clock.read().map_err(Refusal::wrong_clock)) {
                (Write::Observation { reply, .. }, Err(refusal)) => Pending::Observation(Err(refusal), reply),
                (Write::Observations(.., reply), Err(refusal)) => Pending::Observations(Err(refusal), reply),
                (Write::Webhook(_, reply), Err(refusal)) => Pending::Webhook(Err(refusal), reply),
                (Write::Observation { mut submission, token, reply }, Ok(time)) => {
                    let is_payout_request = submission.observation.kind() == Kind::PayoutRequested;
                    let answer = match token.map(|token| self.keyring.find(&token)) {
                        Some(None) => Err(Refusal::unknown_token()),
                        // An allow that no client receives would hold its money until someone reconciles it.
                        _ if reply.is_closed() && is_payout_request => Err(Refusal::unavailable("nobody waits")),
                        token => batch.add(&mut submission, token.flatten().as_deref(), time)?,
                    };
                    Pending::Observation(answer, reply)
                }
                (Write::Observations(all, token, reply), Ok(time)) => {
                    let asks_to_pay = || all.iter().any(|it| it.observation.kind() == Kind::PayoutRequested);
                    let answers = match token.map(|token| self.keyring.find(&token)) {
                        Some(None) => Err(Refusal::unknown_token()),
                        _ if reply.is_closed() && asks_to_pay() => Err(Refusal::unavailable("nobody waits")),
                        token => Ok(batch.add_all(all, token.flatten().as_deref(), time)?),
                    };
                    Pending::Observations(answers, reply)
                }
                (Write::Webhook(webhook, reply), Ok(time)) => {
                    Pending::Webhook(Ok(webhook.deliver(&mut batch, &mut self.settings, time)?), reply)
                }
            });
        }
        let rows = batch.rows;
        self.commit(&mut *store, &rows)?;
        self.store = Some(store);
        Ok(())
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

    fn lock(&mut self) -> Result<Box<dyn Store>, StoreError> {
        if self.store.is_none() {
            // After a fault there may be much to read, and other gates need not wait for that.
            self.refresh()?;
        }
        self.synchronize(|store| store.lock())
    }

    pub(super) fn refresh(&mut self) -> Result<(), StoreError> {
        self.store = Some(self.synchronize(|store| store.head())?);
        self.ledger.prepare_own_rules();
        Ok(())
    }

    /// Without this, a gate that a load balancer has set aside would never learn that it can write again.
    fn try_a_write(&mut self) -> Result<(), StoreError> {
        let mut store = self.lock()?;
        store.raise_revision()?;
        store.commit()?;
        self.store = Some(store);
        self.recover();
        Ok(())
    }

    /// Brings the ledger, the keyring and the settings up to the store's head. The caller puts the connection back.
    fn synchronize(&mut self, read_head: ReadHead) -> Result<Box<dyn Store>, StoreError> {
        let (mut store, head) = self.reach(read_head)?;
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
        if self.ledger.tip == end && self.is_whole() {
            return Ok(());
        }
        let before = (self.durable.length > 0 && self.is_whole()).then(|| self.ledger.engine.policy().clone());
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
    fn reach(&mut self, read_head: ReadHead) -> Result<(Box<dyn Store>, Head), StoreError> {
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

    fn is_whole(&self) -> bool {
        self.ledger.tip == self.durable
    }

    fn note_durable(&mut self) {
        self.durable = self.ledger.tip;
        self.metrics.set_log_length(self.durable.length);
        self.metrics.set_watched(&self.ledger.watched);
        self.metrics.set_shadowed(self.ledger.engine.view().shadow_totals());
    }

    /// The engine cannot undo, so one that is ahead of the store is dropped, to be read again from the log.
    fn fail(&mut self, error: &StoreError) {
        let is_ahead = u64::from(self.ledger.engine.view().next_observation().0) > self.durable.length;
        if is_ahead {
            self.ledger = Ledger::new();
        }
        self.revision = None;
        self.upkeep.announcer.iter_mut().for_each(|announcer| announcer.forget());
        self.metrics.count_store_failure();
        self.metrics.set_store_working(false);
        let fault = error.to_string();
        if self.fault.as_ref().is_none_or(|(told, _)| *told != fault) {
            warn(format_args!("{}: {fault}; answering 503", self.location));
        }
        self.fault = Some((fault, Instant::now()));
    }

    fn recover(&mut self) {
        if self.fault.take().is_some() {
            self.metrics.set_store_working(true);
            notice(format_args!("{}: the store takes writes again", self.location));
        }
    }
}
