//! The gate's routes.

mod access;
mod body;
#[cfg(feature = "mcp")]
mod embedded;
mod export;
mod lobby;
mod observations;
mod orders;
mod parameters;
mod report;
mod server;
mod studio;
mod tickets;
mod webhooks;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

pub(crate) use access::Access;
use access::{Caller, Reader};
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
#[cfg(feature = "mcp")]
pub(crate) use embedded::Embedded;
pub(crate) use server::Server;
use studio::Source;
pub(crate) use studio::{Logs, Snapshot};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::demo::DemoPerson;
use super::limits;
use super::providers::Secrets;
use super::queue::Queue;
use super::refusal::Refusal;
use super::store::{Location, Store, StoreError};
use super::writer::Writer;
use crate::engine::ShadowTotals;
use crate::render::terminal::warn;

const JSON: &str = "application/json";

/// What every route shares.
struct Shared {
    queue: Queue,
    access: Access,
    secrets: Secrets,
    /// For reads of the log, which have connections of their own.
    location: Location,
    long_reads: Arc<Semaphore>,
    page_reads: Arc<Semaphore>,
    /// A large log's overview, and until when it is given again.
    overview: Mutex<Option<(Instant, serde_json::Value)>>,
    /// Empty but under `studio --demo`.
    demo: Vec<DemoPerson>,
    /// When the alerts may be counted again. It is locked while they are.
    next_alert_count: Arc<Mutex<Option<Instant>>>,
}

type Gate = State<Arc<Shared>>;

/// The id in a route's path.
struct Id(String);

fn routes(shared: Arc<Shared>) -> Router {
    let routes = Router::new()
        .route("/v1/observations", post(observations::record).get(export::log))
        .route("/v1/observations/batch", post(observations::record_all))
        .route("/v1/checks", post(observations::check))
        .route("/v1/webhooks/stripe", post(webhooks::stripe))
        .route("/v1/webhooks/adyen", post(webhooks::adyen))
        .route("/v1/webhooks/unprocessed", get(webhooks::unprocessed))
        .route("/v1/alerts", get(tickets::alerted))
        .route("/v1/tickets/{id}", get(tickets::one))
        .route("/v1/orders/{id}", get(orders::one))
        .route("/v1/caller", get(orders::caller))
        .route("/v1/shadowed", get(shadowed))
        .route("/v1/intents", get(tickets::due))
        .route("/v1/attempts", get(tickets::unsettled))
        .route("/report", get(report::page))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(async || typed(JSON, include_str!("openapi.json"))))
        .with_state(Arc::clone(&shared));
    with_fallbacks(routes.merge(studio::routes(Source::Gate(shared))))
}

fn with_fallbacks(routes: Router) -> Router {
    routes.fallback(async || Refusal::not_found("no such route; /openapi.json lists them")).method_not_allowed_fallback(
        async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method; see /openapi.json"),
    )
}

fn typed(content_type: &'static str, body: impl IntoResponse) -> Response {
    ([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))], body).into_response()
}

async fn health(State(gate): Gate) -> Result<Response, Refusal> {
    gate.queue.look(|_| ()).await?;
    if let Some(fault) = gate.queue.metrics.clock_fault() {
        return Err(Refusal::wrong_clock(fault));
    }
    match gate.queue.metrics.store_is_working() {
        true => Ok(typed(JSON, r#"{"status":"ok"}"#)),
        false => Err(Refusal::store_failed()),
    }
}

/// It does not wait long for the store: the figures matter most when that is down.
async fn metrics(State(gate): Gate, _: Caller) -> Response {
    tickets::count_alerts(&gate).await;
    typed("text/plain; version=0.0.4; charset=utf-8", gate.queue.metrics.to_string())
}

async fn shadowed(State(gate): Gate, _: Reader) -> Result<Json<ShadowTotals>, Refusal> {
    gate.queue.look(|ledger| Json(ledger.engine.view().shadow_totals().clone())).await
}

impl Shared {
    /// Starts the writer. The receiver hears when that has ended.
    fn start(writer: Writer, access: Access, secrets: Secrets) -> io::Result<(Self, Receiver<()>)> {
        let location = writer.location.clone();
        let (queue, writer_ended) = writer.start()?;
        let [long_reads, page_reads] = [limits::LONG_READS, limits::PAGE_READS].map(|it| Arc::new(Semaphore::new(it)));
        let (overview, demo, next_alert_count) = Default::default();
        Ok((
            Self { queue, access, secrets, location, long_reads, page_reads, overview, demo, next_alert_count },
            writer_ended,
        ))
    }

    async fn turn_at_a_long_read(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        turn_at(&self.long_reads).await
    }

    /// Runs `work` on a thread and a connection of its own, apart from the writer.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, location) = (turn_at(&self.page_reads).await?, self.location.clone());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            location
                .connect()
                .and_then(|mut store| work(&mut *store))
                .map_err(|error| warn(format_args!("{location}: {error}")))
        });
        done.await.ok().and_then(Result::ok).ok_or_else(Refusal::store_failed)
    }
}

async fn turn_at(reads: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Refusal> {
    let turn = tokio::time::timeout(limits::ANSWER_WAIT, Arc::clone(reads).acquire_owned()).await;
    turn.ok().and_then(Result::ok).ok_or_else(|| Refusal::unavailable("other long reads are under way"))
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let Path(id) = Path::<String>::from_request_parts(parts, state).await.map_err(Refusal::bad_input)?;
        Ok(Self(id.trim().to_owned()))
    }
}
