//! Ticket status, due intents, alerts and unsettled attempts, from the writer's own engine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::access::{Reader, Viewer};
use super::parameters::Parameters;
use super::{Gate, Id, JSON, Shared, typed};
use crate::gate::ledger::Ledger;
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::standing::{TicketStanding, UnsettledAttempt};
use crate::model::text::quoted;
use crate::ontology::sorts::Ticket;
use crate::ontology::{Purpose, RELATIONS};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DueFilter {
    intent: Option<String>,
}

pub(super) async fn one(State(gate): Gate, Viewer(token): Viewer, Id(id): Id) -> Result<Json<TicketStanding>, Refusal> {
    let confined = token.filter(|token| token.scope.own_tickets && !token.scope.read);
    let standing = gate.queue.look(move |ledger| match ledger.engine.view().ticket_named(&id) {
        Some(ticket) if confined.is_some_and(|token| !ledger.callers.began(&token, ticket)) => {
            Err(Refusal::forbidden("a token with --own-tickets and no --read may see only tickets that it began"))
        }
        Some(ticket) => Ok(Json(TicketStanding::of(ledger, ticket))),
        None => Err(Refusal::not_found(format_args!("no ticket is named {}", quoted(&id)))),
    });
    standing.await?
}

pub(super) async fn due(
    State(gate): Gate,
    _: Reader,
    Parameters(DueFilter { intent }): Parameters<DueFilter>,
) -> Result<Response, Refusal> {
    let intent = intent.as_deref().map(known_intent).transpose()?;
    list(&gate, "tickets", move |ledger, ticket| Vec::from_iter(TicketStanding::if_due(ledger, ticket, intent))).await
}

pub(super) async fn unsettled(State(gate): Gate, _: Reader) -> Result<Response, Refusal> {
    list(&gate, "attempts", |ledger, ticket| UnsettledAttempt::on(ledger, ticket).collect()).await
}

pub(super) async fn alerted(State(gate): Gate, _: Reader) -> Result<Response, Refusal> {
    list(&gate, "tickets", with_alerts).await
}

fn with_alerts(ledger: &Ledger, ticket: Ticket) -> Vec<TicketStanding> {
    Vec::from_iter(TicketStanding::if_alerted(ledger, ticket))
}

/// Brings the metrics' count up to date if that is quick. Otherwise it goes on, for the next reader of the metrics.
pub(super) async fn count_alerts(gate: &Arc<Shared>) {
    const WAIT: Duration = Duration::from_millis(500);
    /// A count reads every ticket, so a slow one is followed by a rest this many times as long.
    const REST: u32 = 20;
    let Ok(mut next) = Arc::clone(&gate.next_alert_count).try_lock_owned() else { return };
    if next.is_some_and(|next| Instant::now() < next) {
        return;
    }
    let gate = Arc::clone(gate);
    let count = tokio::spawn(async move {
        let started = Instant::now();
        let add = async |sum, found: Vec<TicketStanding>| {
            Ok(sum + found.iter().map(TicketStanding::alert_count).sum::<u64>())
        };
        if let Ok(alerts) = async { visit(Arc::clone(&gate), with_alerts).await?.try_fold(0, add).await }.await {
            gate.queue.metrics.set_alerts(alerts);
            *next = (started.elapsed() > WAIT).then(|| started + started.elapsed() * REST);
        }
    });
    let _ = tokio::time::timeout(WAIT, count).await;
}

fn known_intent(name: &str) -> Result<&'static str, Refusal> {
    let intents = RELATIONS.iter().filter(|relation| matches!(relation.purpose, Purpose::Intent(_)));
    let intents: Vec<_> = intents.filter_map(|relation| relation.purpose.name()).collect();
    let unknown = || Refusal::bad_input(format_args!("intent {} is not one of {}", quoted(name), intents.join(", ")));
    intents.iter().copied().find(|known| *known == name).ok_or_else(unknown)
}

/// `{"NAME": [...]}` over every ticket, oldest first. It is sent as it is made, so a long list takes no memory.
async fn list<T: Serialize + Send + 'static>(
    gate: &Arc<Shared>,
    name: &str,
    items: impl Fn(&Ledger, Ticket) -> Vec<T> + Copy + Send + 'static,
) -> Result<Response, Refusal> {
    let (turn, mut is_first) = (gate.turn_at_a_long_read().await?, true);
    let written = visit(Arc::clone(gate), items).await?.map_ok(move |found| {
        let _turn = &turn;
        let write = |item| {
            let comma = if std::mem::take(&mut is_first) { "" } else { "," };
            comma.to_owned() + &serde_json::to_string(&item).expect("a listing has only text keys")
        };
        found.into_iter().map(write).collect::<String>()
    });
    // An error breaks the connection, so that no client takes a part of the list for the whole.
    let pieces =
        stream::iter([Ok(format!("{{\"{name}\":["))]).chain(written).chain(stream::iter([Ok("]}\n".to_owned())]));
    Ok(typed(JSON, Body::from_stream(pieces.map_err(|refusal| std::io::Error::other(refusal.cause)))))
}

/// The items of every ticket. It takes a few tickets at a time, so commits go on between.
async fn visit<T: Send + 'static>(
    gate: Arc<Shared>,
    items: impl Fn(&Ledger, Ticket) -> Vec<T> + Copy + Send + 'static,
) -> Result<impl Stream<Item = Result<Vec<T>, Refusal>>, Refusal> {
    let (created, count) = gate.queue.look(|ledger| (ledger.created, ledger.studio().ticket_count())).await?;
    let some = move |start| {
        let (gate, tickets) = (Arc::clone(&gate), (start..count).take(limits::TICKETS_PER_TURN).map(Ticket));
        let look = move |ledger: &Ledger| {
            let existing = tickets.filter(|ticket| ledger.engine.view().ticket(*ticket).exists);
            // A ledger that was read again after a fault may number its tickets otherwise.
            (ledger.created == created).then(|| existing.flat_map(|ticket| items(ledger, ticket)).collect())
        };
        async move { gate.queue.look(look).await?.ok_or_else(Refusal::store_failed) }
    };
    Ok(stream::iter((0..count).step_by(limits::TICKETS_PER_TURN)).then(some))
}
