//! The writer's thread. In each turn it takes what is queued, commits the writes together, and then answers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::Writer;
use crate::gate::answer::{Answer, Answers};
use crate::gate::batch::Batch;
use crate::gate::ledger::Ledger;
use crate::gate::queue::{Check, Job, Queue, Reply, Write};
use crate::gate::refusal::Refusal;
use crate::gate::store::StoreError;
use crate::gate::upkeep::Turn;
use crate::gate::webhook::Delivery;
use crate::gate::{limits, notices};
use crate::model::Kind;
use crate::render::terminal::warn;

/// An answer that waits for its commit.
enum Pending {
    Observation(Result<Answer, Refusal>, Reply<Answer>),
    Observations(Result<Answers, Refusal>, Reply<Answers>),
    Webhook(Result<Delivery, Refusal>, Reply<Delivery>),
}

impl Writer {
    /// The thread ends when every copy of the queue is gone, and then says so on the receiver.
    pub(in crate::gate) fn start(mut self) -> std::io::Result<(Queue, Receiver<()>)> {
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
        let mut writes = writes.into_iter();
        loop {
            batch.ledger.engine.prefetch(|ahead| writes.as_slice().get(ahead)?.observation());
            let Some(write) = writes.next() else { break };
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

    /// Without this, a gate that a load balancer has set aside would never learn that it can write again.
    fn try_a_write(&mut self) -> Result<(), StoreError> {
        let mut store = self.lock()?;
        store.raise_revision()?;
        store.commit()?;
        self.store = Some(store);
        self.recover();
        Ok(())
    }

    /// Notes a store's fault. An engine cannot undo, so one that is ahead of the store is rebuilt from the log.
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
}
