//! Explanations and the report. Each replays the log on its own thread and connection, apart from the writer.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::access::Reader;
use super::{Gate, Id, Shared};
use crate::Error;
use crate::gate::ledger::{empty_engine, unreadable};
use crate::gate::refusal::Refusal;
use crate::gate::store::{Location, LogReader, LogRow, StoreError, Tip};
use crate::gate::submission;
use crate::model::text::quoted;
use crate::provenance::payout_page::Report;
use crate::provenance::{Explainer, Explanation, SourcedObservation, Topic};
use crate::render::terminal::warn;

/// How proofs name the log. A line of it is a line of `GET /v1/observations`.
const LOG_NAME: &str = "log";

#[derive(Serialize)]
pub(super) struct Explained {
    #[serde(flatten)]
    explanation: Explanation,
    /// The records that were served. The explanation is worked out again, by this release's rules.
    served: Box<RawValue>,
}

/// The log up to some position, and whether the client is still waiting for the answer.
struct History<'h> {
    location: &'h Location,
    end: Tip,
    is_abandoned: &'h dyn Fn() -> bool,
}

pub(super) async fn explanation(State(gate): Gate, _: Reader, Id(id): Id) -> Result<Json<Explained>, Refusal> {
    let (unknown, wanted) = (Refusal::not_found(format_args!("no observation has the id {}", quoted(&id))), id.clone());
    let place = gate.queue.look(move |ledger| ledger.engine.view().place_of(&wanted)).await?.ok_or(unknown)?;
    let position = u64::from(place.0) + 1;
    let explain = move |history: History| {
        let mut explainer = Explainer::new(empty_engine(), Topic::Observation(id));
        let row = history.replay(position, |sourced| explainer.observe(sourced))?;
        let (row, explanation) = row.zip(explainer.finish()).ok_or_else(|| unreadable(position, "it is missing"))?;
        let served = RawValue::from_string(row.records).map_err(|cause| unreadable(position, cause))?;
        Ok(Json(Explained { explanation, served }))
    };
    in_the_background(&gate, explain).await
}

pub(super) async fn report(State(gate): Gate, reader: Result<Reader, Refusal>) -> Result<Response, Refusal> {
    if let Err(refusal) = reader {
        let mut response = refusal.into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            let ask_for_a_password = HeaderValue::from_static("Basic realm=\"Countersign\"");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, ask_for_a_password);
        }
        return Ok(response);
    }
    let render = |history: History| {
        let mut report = Report::new(empty_engine());
        history.replay(history.end.length, |sourced| report.observe(sourced))?;
        Ok(Html(report.render("the gate's log", &[])).into_response())
    };
    in_the_background(&gate, render).await
}

async fn in_the_background<T: Send + 'static>(
    gate: &Arc<Shared>,
    work: impl FnOnce(History) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Refusal> {
    let turn = gate.turn_at_a_long_read().await?;
    let (end, location) = (gate.queue.look(|ledger| ledger.tip).await?, gate.location.clone());
    let (reply, made) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        match work(History { location: &location, end, is_abandoned: &|| reply.is_closed() }) {
            Ok(made) => drop(reply.send(made)),
            Err(_) if reply.is_closed() => {}
            Err(error) => warn(format_args!("{location}: cannot read the log: {error}")),
        }
        drop(turn);
    });
    made.await.map_err(|_| Refusal::store_failed())
}

impl History<'_> {
    /// Shows `each` the rows up to the position `last`, and returns that row.
    fn replay(
        &self,
        last: u64,
        mut each: impl FnMut(&SourcedObservation) -> Result<(), Error>,
    ) -> Result<Option<LogRow>, StoreError> {
        let mut store = self.location.connect()?;
        for page in LogReader::new(&mut *store, Tip::default(), self.end) {
            if (self.is_abandoned)() {
                return Err(StoreError::failed("the client has gone"));
            }
            for row in page? {
                let (line, record) = (row.position, row.line.as_str());
                submission::read(record)
                    .and_then(|observation| {
                        each(&SourcedObservation {
                            observation: &observation,
                            file: LOG_NAME,
                            line,
                            record,
                            mapped_by: None,
                        })
                    })
                    .map_err(|cause| unreadable(line, cause))?;
                if line == last {
                    return Ok(Some(row));
                }
            }
        }
        Ok(None)
    }
}
