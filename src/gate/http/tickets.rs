//! Ticket status, due intents and unsettled attempts, from the writer's own engine.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};

use super::access::{Reader, Viewer};
use super::{Gate, Id, JSON, Parameters, Shared, typed};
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

pub(super) async fn one(State(gate): Gate, _: Viewer, Id(id): Id) -> Result<Json<TicketStanding>, Refusal> {
    let standing = gate.queue.look(move |ledger| match ledger.engine.view().ticket_named(&id) {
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
    list(&gate, "attempts", |ledger, ticket| UnsettledAttempt::on(ledger.engine.view(), ticket).collect()).await
}

fn known_intent(name: &str) -> Result<&'static str, Refusal> {
    let intents = RELATIONS.iter().filter(|relation| matches!(relation.purpose, Purpose::Intent(_)));
    let intents: Vec<_> = intents.filter_map(|relation| relation.purpose.name()).collect();
    let unknown = || Refusal::bad_input(format_args!("intent {} is not one of {}", quoted(name), intents.join(", ")));
    intents.iter().copied().find(|known| *known == name).ok_or_else(unknown)
}

/// `{"NAME": [...]}` over every ticket, oldest first. It takes a few tickets at a time, so commits go on between.
async fn list<T: Serialize + Send + 'static>(
    gate: &Arc<Shared>,
    name: &str,
    items: impl Fn(&Ledger, Ticket) -> Vec<T> + Copy + Send + 'static,
) -> Result<Response, Refusal> {
    let _turn = gate.turn_at_a_long_read().await?;
    let existing = gate.queue.look(|ledger| (ledger.created, ledger.engine.view().tickets().collect::<Vec<_>>()));
    let (created, tickets) = existing.await?;
    let mut json = format!("{{\"{name}\":[").into_bytes();
    for tickets in tickets.chunks(limits::TICKETS_PER_TURN).map(<[_]>::to_vec) {
        let found = gate.queue.look(move |ledger| {
            // A ledger that was read again after a fault may number its tickets otherwise.
            let is_same = ledger.created == created;
            is_same.then(|| tickets.into_iter().flat_map(|ticket| items(ledger, ticket)).collect::<Vec<_>>())
        });
        for item in found.await?.ok_or_else(Refusal::store_failed)? {
            serde_json::to_writer(&mut json, &item).map_err(Refusal::unavailable)?;
            json.push(b',');
        }
    }
    json.pop_if(|last| *last == b',');
    json.extend(b"]}\n");
    Ok(typed(JSON, json))
}
