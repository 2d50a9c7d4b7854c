//! The one thread that judges and writes. All that is queued shares a commit, and is answered after it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::answer::Answer;
use super::ledger::{Judged, Ledger, is_same_policy};
use super::metrics::Metrics;
use super::queue::{Job, Queue, Write};
use super::refusal::Refusal;
use super::store::{Head, Location, LogRow, Store, StoreError, Tip};
use super::tokens::Keyring;
use super::{limits, standing};
use crate::Policy;
use crate::model::Kind;
use crate::render::terminal::{notice, warn};

pub(crate) struct Writer {
    pub(super) location: Location,
    /// Dropped at any error, which undoes its transaction.
    store: Option<Box<dyn Store>>,
    ledger: Ledger,
    /// The most of the log that is known to be durable. The store must never hold less, or anything else.
    durable: Tip,
    /// The store's revision when the keyring was last loaded.
    revision: Option<i64>,
    keyring: Arc<Keyring>,
    metrics: Arc<Metrics>,
    /// The last fault and its time, until a write works again.
    fault: Option<(String, Instant)>,
}

type ReadHead = fn(&mut dyn Store) -> Result<Head, StoreError>;

impl Writer {
    /// Reads and checks the whole log. It writes nothing.
    pub(crate) fn open(location: Location) -> Result<Self, StoreError> {
        let (keyring, metrics) = (Arc::default(), Arc::default());
        let (ledger, durable) = (Ledger::new(), Tip::default());
        let mut writer = Self { location, store: None, ledger, durable, revision: None, keyring, metrics, fault: None };
        writer.refresh()?;
        Ok(writer)
    }

    /// None until the log has one.
    pub(crate) fn policy(&self) -> Option<&Policy> {
        (self.ledger.tip.length > 0).then(|| self.ledger.engine.policy())
    }

    pub(crate) fn enforces(&self, policy: &Policy) -> bool {
        self.policy().is_some_and(|in_force| is_same_policy(in_force, policy))
    }

    pub(crate) fn observations(&self) -> u64 {
        self.ledger.tip.length
    }

    /// How many attempts are open or unknown.
    pub(crate) fn unsettled_attempts(&self) -> usize {
        let view = self.ledger.engine.view();
        view.tickets().map(|ticket| standing::unsettled(view, ticket).count()).sum()
    }

    pub(crate) fn has_tokens(&self) -> bool {
        !self.keyring.is_empty()
    }

    /// Logs `chosen` if it is not in force. With none, the log's policy stays, and an empty log gets `first`.
    pub(crate) fn settle_policy(&mut self, chosen: Option<&Policy>, first: &Policy) -> Result<(), StoreError> {
        let mut store = self.lock()?;
        let row = match chosen.or(self.policy().is_none().then_some(first)) {
            Some(policy) => self.ledger.change_policy(policy).map_err(|refusal| StoreError::Failed(refusal.cause))?,
            None => None,
        };
        self.commit(&mut *store, row.as_slice())?;
        self.store = Some(store);
        Ok(())
    }

    /// The thread ends when every copy of the queue is gone, and then says so on the receiver.
    pub(super) fn start(self) -> std::io::Result<(Queue, Receiver<()>)> {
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
                (self.store, self.ledger) = (None, Ledger::new());
            }
        }
        // The process is about to end, and freeing a large engine piece by piece takes time.
        std::mem::forget(self.ledger);
    }

    fn take_turn(&mut self, jobs: Vec<Job>) {
        let (mut writes, mut looks) = (Vec::with_capacity(jobs.len()), Vec::new());
        for job in jobs {
            match job {
                Job::Write(write) => writes.push(write),
                Job::Query(look) => looks.push(look),
            }
        }
        let may_have_recovered = self.fault.as_ref().is_some_and(|(_, at)| at.elapsed() >= limits::IDLE_LOOK);
        if writes.is_empty() && may_have_recovered {
            self.try_a_write().unwrap_or_else(|error| self.fail(&error));
        }
        let is_current =
            (!writes.is_empty() && self.answer(writes)) || self.refresh().map_err(|error| self.fail(&error)).is_ok();
        looks.into_iter().for_each(|look| look(is_current.then_some(&self.ledger)));
    }

    /// Whether the store took the writes.
    fn answer(&mut self, mut writes: Vec<Write>) -> bool {
        let answers = match self.record(&mut writes) {
            Ok(answers) => answers,
            Err(error) => {
                self.fail(&error);
                writes.into_iter().for_each(|write| drop(write.reply.send(Err(Refusal::store_failed()))));
                return false;
            }
        };
        for (write, answer) in writes.into_iter().zip(answers) {
            answer.iter().for_each(|answer| self.metrics.count_answer(answer));
            drop(write.reply.send(answer));
        }
        true
    }

    fn record(&mut self, writes: &mut [Write]) -> Result<Vec<Result<Answer, Refusal>>, StoreError> {
        let mut store = self.lock()?;
        let (mut rows, mut answers) = (Vec::with_capacity(writes.len()), Vec::with_capacity(writes.len()));
        for write in writes {
            let judged = match write.token {
                Some(token) if self.keyring.find(&token).is_none() => Err(Refusal::unknown_token()),
                // An allow that no client receives would hold its money until someone reconciles it.
                _ if write.reply.is_closed() && is_payout_request(write) => Err(Refusal::unavailable("nobody waits")),
                _ => self.ledger.judge(&mut write.submission),
            };
            answers.push(match judged {
                Ok(Judged::New(row, answer)) => {
                    rows.push(row);
                    Ok(answer)
                }
                Ok(Judged::Repeat(position)) => Ok(Answer::repeat(first_records(&mut *store, &rows, position)?)),
                Err(refusal) => Err(refusal),
            });
        }
        self.commit(&mut *store, &rows)?;
        self.store = Some(store);
        Ok(answers)
    }

    fn commit(&mut self, store: &mut dyn Store, rows: &[LogRow]) -> Result<(), StoreError> {
        if rows.is_empty() {
            return store.commit();
        }
        let started = Instant::now();
        store.append(rows, self.ledger.tip)?;
        store.commit()?;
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

    fn refresh(&mut self) -> Result<(), StoreError> {
        self.store = Some(self.synchronize(|store| store.head())?);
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

    /// Brings the ledger and the keyring up to the store's head. The caller puts the connection back.
    fn synchronize(&mut self, read_head: ReadHead) -> Result<Box<dyn Store>, StoreError> {
        let (mut store, head) = self.reach(read_head)?;
        if self.ledger.tip != head.tip || !self.is_whole() {
            let before = (self.durable.length > 0 && self.is_whole()).then(|| self.ledger.engine.policy().clone());
            // Read up to the last durable row first, to be sure that the store still holds it.
            self.ledger.catch_up(&mut *store, self.durable)?;
            let caught_up = self.ledger.catch_up(&mut *store, head.tip);
            self.note_durable();
            caught_up?;
            if before.is_some_and(|before| !self.enforces(&before)) {
                let name = self.ledger.engine.policy().name();
                warn(format_args!("another gate changed the policy; this one now follows {name:?} too"));
            }
        }
        if self.revision != Some(head.revision) {
            self.keyring.replace(store.tokens()?)?;
            self.revision = Some(head.revision);
        }
        Ok(store)
    }

    /// A connection can die while idle. Nothing is written yet, so a new one is tried at once.
    fn reach(&mut self, read_head: ReadHead) -> Result<(Box<dyn Store>, Head), StoreError> {
        if let Some(mut store) = self.store.take() {
            let started = Instant::now();
            match read_head(&mut *store) {
                Ok(head) => return Ok((store, head)),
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
    }

    /// The engine cannot undo, so one that is ahead of the store is dropped, to be read again from the log.
    fn fail(&mut self, error: &StoreError) {
        let is_ahead = u64::from(self.ledger.engine.view().next_observation().0) > self.durable.length;
        if is_ahead {
            self.ledger = Ledger::new();
        }
        self.metrics.count_store_failure();
        let fault = error.to_string();
        if self.fault.as_ref().is_none_or(|(told, _)| *told != fault) {
            warn(format_args!("{}: {fault}; answering 503", self.location));
        }
        self.fault = Some((fault, Instant::now()));
    }

    fn recover(&mut self) {
        if self.fault.take().is_some() {
            self.metrics.set_store_working();
            notice(format_args!("{}: the store takes writes again", self.location));
        }
    }
}

fn is_payout_request(write: &Write) -> bool {
    write.submission.observation.kind() == Kind::PayoutRequested
}

/// The records that were served for the row at `position`, which may be among those not yet written.
fn first_records(store: &mut dyn Store, unwritten: &[LogRow], position: u64) -> Result<String, StoreError> {
    if let Some(row) = unwritten.iter().find(|row| row.position == position) {
        return Ok(row.records.clone());
    }
    let row = store.rows(position - 1, position)?.pop();
    row.map(|row| row.records).ok_or_else(|| StoreError::damaged(format_args!("observation {position} is missing")))
}
