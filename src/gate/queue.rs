//! How requests reach the writer, and what comes back.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError};

use tokio::sync::oneshot;

use super::answer::{Answer, Answers};
use super::ledger::Ledger;
use super::limits;
use super::metrics::Metrics;
use super::refusal::Refusal;
use super::submission::Submission;
use super::tokens::{Keyring, TokenHash};
use super::webhook::{Delivery, Webhook};
use crate::Observation;

pub(super) enum Job {
    Write(Write),
    Query(Query),
    /// The standings are brought up to date before it runs.
    StandingsQuery(Query),
    Check(Check),
}

/// An observation to judge, and not to store.
pub(super) struct Check {
    pub(super) submission: Box<Submission>,
    pub(super) token: Option<TokenHash>,
    pub(super) reply: Reply<Answer>,
}

pub(super) enum Write {
    Observation {
        submission: Box<Submission>,
        /// Checked again under the store's lock, so that a revocation that has returned is final.
        token: Option<TokenHash>,
        reply: Reply<Answer>,
    },
    Observations(Vec<Submission>, Option<TokenHash>, Reply<Answers>),
    Webhook(Webhook, Reply<Delivery>),
}

impl Write {
    /// If it has only one.
    pub(super) fn observation(&self) -> Option<&Observation> {
        if let Self::Observation { submission, .. } = self { Some(&submission.observation) } else { None }
    }
}

pub(super) type Reply<T> = oneshot::Sender<Result<T, Refusal>>;

/// Runs between commits, on a ledger that holds all that is durable and nothing else. None if the store failed.
pub(super) type Query = Box<dyn FnOnce(Option<&Ledger>) + Send>;

/// The writer, as the threads that serve requests see it.
#[derive(Clone)]
pub(super) struct Queue {
    pub(super) jobs: SyncSender<Job>,
    pub(super) keyring: Arc<Keyring>,
    pub(super) metrics: Arc<Metrics>,
}

impl Queue {
    /// Returns once the observation and its records are durable.
    pub(super) async fn write(&self, submission: Submission, token: Option<TokenHash>) -> Result<Answer, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.wait(Job::Write(Write::Observation { submission: Box::new(submission), token, reply }), answer).await
    }

    /// Returns once all that were taken are durable. They share one commit.
    pub(super) async fn write_all(&self, all: Vec<Submission>, token: Option<TokenHash>) -> Result<Answers, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.wait(Job::Write(Write::Observations(all, token, reply)), answer).await
    }

    pub(super) async fn check(&self, submission: Submission, token: Option<TokenHash>) -> Result<Answer, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.wait(Job::Check(Check { submission: Box::new(submission), token, reply }), answer).await
    }

    /// Returns once all of the webhook is durable.
    pub(super) async fn deliver(&self, webhook: Webhook) -> Result<Delivery, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.wait(Job::Write(Write::Webhook(webhook, reply)), answer).await
    }

    /// `look` holds up the writer, so it must be brief.
    pub(super) async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Ledger) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.query(Job::Query, look).await
    }

    /// As [`Queue::look`], after the tickets' standings have been brought up to date.
    pub(super) async fn look_at_standings<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Ledger) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.query(Job::StandingsQuery, look).await
    }

    async fn query<T: Send + 'static>(
        &self,
        job: fn(Query) -> Job,
        look: impl FnOnce(&Ledger) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        let look = move |ledger: Option<&Ledger>| drop(reply.send(ledger.map(look).ok_or_else(Refusal::store_failed)));
        self.wait(job(Box::new(look)), answer).await
    }

    async fn wait<T>(&self, job: Job, answer: oneshot::Receiver<Result<T, Refusal>>) -> Result<T, Refusal> {
        self.jobs.try_send(job).map_err(|error| match error {
            TrySendError::Full(_) => Refusal::unavailable("the gate's queue is full"),
            TrySendError::Disconnected(_) => Refusal::unavailable("the gate is stopping"),
        })?;
        match tokio::time::timeout(limits::ANSWER_WAIT, answer).await {
            Ok(answer) => answer.unwrap_or_else(|_| Err(Refusal::store_failed())),
            Err(_) => Err(Refusal::unavailable("the store did not answer in time")),
        }
    }
}
