//! `GET /v1/observations`. It has its own thread and connection, so it does not hold up the writer.

use std::io;

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::access::Reader;
use super::parameters::{Parameters, Range};
use super::{Gate, typed};
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::store::{Location, LogReader, StoreError, Tip};
use crate::render::terminal::warn;

/// The log as it was when the request came.
pub(super) async fn log(
    State(gate): Gate,
    _: Reader,
    Parameters(Range { after }): Parameters<Range>,
) -> Result<Response, Refusal> {
    let turn = gate.turn_at_a_long_read().await?;
    let end = gate.queue.look(|ledger| ledger.tip).await?;
    if after > end.length {
        return Err(Refusal::bad_input(format_args!("after is {after}, but the log has only {} lines", end.length)));
    }
    let ((sender, mut pieces), location, runtime) = (mpsc::channel(2), gate.location.clone(), Handle::current());
    spawn_blocking(move || {
        let send = |piece| runtime.block_on(sender.send_timeout(piece, limits::ANSWER_WAIT)).is_ok();
        if let Err(error) = send_lines(&location, after, end, send) {
            warn(format_args!("{location}: cannot read the log: {error}"));
        }
        drop(turn);
    });
    // So that a store that cannot be read at all is a 503, and not a 200 that breaks off.
    let first = pieces.recv().await.ok_or_else(Refusal::store_failed)?;
    let pieces = futures_util::stream::unfold((Some(first), pieces), async |(first, mut pieces)| {
        let piece = if first.is_some() { first } else { pieces.recv().await };
        match piece {
            Some(Piece::Lines(lines)) => Some((Ok(lines), (None, pieces))),
            Some(Piece::End) => None,
            // This breaks the connection, so that no client takes a part of the log for the whole.
            None => Some((Err(io::Error::other("the log was cut short")), (None, pieces))),
        }
    });
    Ok(typed("application/x-ndjson", Body::from_stream(pieces)))
}

enum Piece {
    Lines(String),
    End,
}

/// Stops when `send` returns false.
fn send_lines(location: &Location, after: u64, end: Tip, send: impl Fn(Piece) -> bool) -> Result<(), StoreError> {
    let mut store = location.connect()?;
    let start = Tip::at(&mut *store, after)?;
    for page in LogReader::new(&mut *store, start, end) {
        if !send(Piece::Lines(page?.iter().flat_map(|row| [&row.line, "\n"]).collect())) {
            return Ok(());
        }
    }
    send(Piece::End);
    Ok(())
}
