//! `GET /report`: Studio as one file. It holds the whole log in memory, so only a short log gets one.

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

use super::Gate;
use super::access::Reader;
use super::studio::LOG_NAME;
use crate::gate::ledger::{empty_engine, unreadable};
use crate::gate::refusal::Refusal;
use crate::gate::store::{LogReader, Store, StoreError, Tip};
use crate::gate::{limits, submission};
use crate::input::Period;
use crate::model::Time;
use crate::provenance::SourcedObservation;
use crate::studio::report::Report;

pub(super) async fn page(State(gate): Gate, reader: Result<Reader, Refusal>) -> Result<Response, Refusal> {
    if let Err(refusal) = reader {
        let mut response = refusal.into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            let ask_for_a_password = HeaderValue::from_static("Basic realm=\"Countersign\"");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, ask_for_a_password);
        }
        return Ok(response);
    }
    let turn = gate.turn_at_a_long_read().await?;
    let (end, now) = gate.queue.look(|ledger| (ledger.tip, ledger.now())).await?;
    let page = gate.with_store(move |store| render(store, end, now).inspect(|_| drop(turn))).await?;
    let cause =
        "the log is too long for one page; open Studio at /, or export the log and run `countersign report --month`";
    page.map(|page| Html(page).into_response()).ok_or_else(|| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause))
}

/// None if the log is too long.
fn render(store: &mut dyn Store, end: Tip, now: Time) -> Result<Option<String>, StoreError> {
    let (mut report, mut bytes) = (Report::new(empty_engine(), Period::ALL), 0);
    for page in LogReader::new(store, Tip::default(), end) {
        for row in page? {
            bytes += row.line.len();
            if end.length > limits::REPORT_ROWS || bytes > limits::READ_BYTES {
                return Ok(None);
            }
            let (file, line, record) = (LOG_NAME, row.position, row.line.as_str());
            let observation = &submission::read(record).map_err(|cause| unreadable(line, cause))?;
            let sourced = SourcedObservation::native(observation, file, line, record);
            report.observe(&sourced).map_err(|cause| unreadable(line, cause))?;
        }
    }
    Ok(Some(report.render(Some(now), "the gate's log", &[])))
}
