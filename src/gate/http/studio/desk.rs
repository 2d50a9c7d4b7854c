//! Gives a request access to the engine, its index and the log, whether those are a gate's or were read from files.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::Engine;
use crate::gate::http::Shared;
use crate::gate::http::access::{Viewer, check_may_read};
use crate::gate::ledger::{empty_engine, recorded};
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::store::{Store, StoreError, rows_at};
use crate::gate::tokens::Token;
use crate::model::Speller;
use crate::model::text::quoted;
use crate::ontology::sorts::Obs;
use crate::provenance::Tracer;
use crate::studio::{Book, Logged, Pass, Reviewer, Studio};

/// How proofs name a gate's log. A line of it is a line of `GET /v1/observations`.
pub(in crate::gate::http) const LOG_NAME: &str = "log";

#[derive(Clone)]
pub(in crate::gate::http) enum Source {
    Gate(Arc<Shared>),
    Logs(Arc<Logs>),
}

/// The logs that `countersign studio` shows, as they were last read.
pub(crate) struct Logs(RwLock<Arc<Snapshot>>);

pub(crate) struct Snapshot {
    pub(crate) tracer: Tracer,
    pub(crate) book: Book,
    pub(crate) source: String,
    pub(crate) notices: Vec<String>,
    pub(crate) read_at: Instant,
}

pub(super) struct Desk {
    pub(super) books: Books,
    /// None if access is open.
    pub(super) token: Option<Arc<Token>>,
}

/// A request keeps to one ledger or snapshot, as another may number its tickets otherwise.
#[derive(Clone)]
pub(super) enum Books {
    Gate(Arc<Shared>, Instant),
    Logs(Arc<Snapshot>),
}

/// Observations that were read, and whether all of their records fitted in [`limits::READ_BYTES`].
pub(super) struct Read {
    pub(super) logged: Vec<Logged>,
    pub(super) is_whole: bool,
    /// The records that a gate served for the last of them.
    pub(super) served: Option<String>,
}

impl Logs {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        Self(RwLock::new(Arc::new(snapshot)))
    }

    pub(crate) fn replace(&self, snapshot: Snapshot) {
        // It is freed once the lock is free again.
        let _old = std::mem::replace(&mut *self.0.write().unwrap_or_else(PoisonError::into_inner), Arc::new(snapshot));
    }
}

impl FromRequestParts<Source> for Desk {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, source: &Source) -> Result<Self, Refusal> {
        match source {
            Source::Gate(gate) => {
                let Viewer(token) = Viewer::from_request_parts(request, gate).await?;
                Ok(Self {
                    books: Books::Gate(Arc::clone(gate), gate.queue.look(|ledger| ledger.created).await?),
                    token,
                })
            }
            Source::Logs(logs) => {
                let snapshot = Arc::clone(&logs.0.read().unwrap_or_else(PoisonError::into_inner));
                Ok(Self { books: Books::Logs(snapshot), token: None })
            }
        }
    }
}

impl Desk {
    pub(super) fn check_may_read(&self) -> Result<(), Refusal> {
        check_may_read(self.token.as_deref())
    }

    /// Who is looking, and whether they may read everything. A token that can neither read nor review is refused.
    pub(super) fn reviewer(&self) -> Result<(Reviewer, bool), Refusal> {
        let Some(token) = &self.token else {
            return Ok((
                Reviewer { has_every_role: matches!(self.books, Books::Gate(..)), ..Reviewer::default() },
                true,
            ));
        };
        let reviewer =
            Reviewer { name: token.scope.reviewer.clone(), roles: token.scope.all_roles(), has_every_role: false };
        if reviewer.roles.is_empty() && !token.scope.read {
            let cause =
                "has no role and may not read the log; use a reviewer's token, made with --role, or one with --read";
            return Err(Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name))));
        }
        Ok((reviewer, token.scope.read))
    }

    /// `look` holds up a gate's writer, so it must be brief.
    pub(super) async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(Studio) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        match self.books.clone() {
            Books::Gate(gate, created) => {
                let looked = gate
                    .queue
                    .look_at_standings(move |ledger| (ledger.created == created).then(|| look(ledger.studio())));
                looked.await?.ok_or_else(Refusal::store_failed)
            }
            Books::Logs(logs) => on_own_thread(move || look(logs.book.studio(&logs.tracer))).await,
        }
    }

    pub(super) async fn pass<P: Pass + Send + 'static>(&self, mut pass: P) -> Result<P, Refusal> {
        let mut next = Some(0);
        while let Some(start) = next {
            let step = move |studio: Studio| {
                let end = studio.ticket_count().min(start + limits::TICKETS_PER_PASS);
                pass.visit(studio, start..end);
                (pass, (end < studio.ticket_count()).then_some(end))
            };
            (pass, next) = self.look(step).await?;
        }
        Ok(pass)
    }

    /// Reads these observations on a thread of its own, and gives them to `then` with an engine that has seen nothing.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        mut places: Vec<Obs>,
        then: impl FnOnce(Read, Engine) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        places.sort_unstable();
        places.dedup();
        match self.books.clone() {
            Books::Gate(gate, _) => {
                gate.with_store(move |store| Ok(then(read_rows(store, &places)?, empty_engine()))).await
            }
            Books::Logs(logs) => {
                let read = move |logs: &Snapshot| Read {
                    logged: logs.book.read(&logs.tracer, &places),
                    is_whole: true,
                    served: None,
                };
                on_own_thread(move || then(read(&logs), logs.book.fresh.clone())).await
            }
        }
    }
}

async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Refusal::unavailable("the page could not be made"))
}

/// Past a limit on bytes, an observation keeps only the fields that the rules read.
fn read_rows(store: &mut dyn Store, places: &[Obs]) -> Result<Read, StoreError> {
    let mut read = Read { logged: Vec::with_capacity(places.len()), is_whole: true, served: None };
    let (mut speller, mut bytes) = (Speller::default(), 0);
    for places in places.chunks(limits::SCATTERED_ROWS) {
        let positions: Vec<_> = places.iter().map(|place| u64::from(place.0) + 1).collect();
        for (row, place) in rows_at(store, &positions)?.into_iter().zip(places) {
            let (observation, findings) = recorded(&row, &mut speller)?;
            bytes += row.line.len();
            let is_kept = bytes <= limits::READ_BYTES;
            let record =
                if is_kept { row.line } else { serde_json::to_string(&observation).map_err(StoreError::failed)? };
            let (file, line) = (LOG_NAME.to_owned(), row.position);
            read.logged.push(Logged { place: *place, observation, file, line, record, mapped_by: None, findings });
            (read.is_whole, read.served) = (is_kept, Some(row.records));
        }
    }
    Ok(read)
}
