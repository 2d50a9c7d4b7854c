//! What a caller must know to ask for a refund: where the order stands, and who the caller is.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::access::Viewer;
use super::{Gate, Id};
use crate::engine::OrderStanding;
use crate::gate::refusal::Refusal;
use crate::gate::tokens::Token;
use crate::model::Kind;
use crate::model::text::quoted;

pub(super) async fn one(State(gate): Gate, Viewer(token): Viewer, Id(id): Id) -> Result<Json<OrderStanding>, Refusal> {
    if !token.as_deref().is_none_or(may_see_orders) {
        return Err(Refusal::forbidden("only a token that asks for refunds or has --read may see an order"));
    }
    let unknown = Refusal::not_found(format_args!("no order is named {}", quoted(&id)));
    gate.queue.look(move |ledger| OrderStanding::of(ledger.engine.view(), &id)).await?.map(Json).ok_or(unknown)
}

fn may_see_orders(Token { scope, .. }: &Token) -> bool {
    let asks = |kind: &String| [Kind::RefundRequested, Kind::PayoutRequested].iter().any(|ask| ask.name() == kind);
    scope.read || scope.kinds.iter().any(asks)
}

pub(super) async fn caller(State(gate): Gate, Viewer(token): Viewer) -> Result<Json<Value>, Refusal> {
    let currencies = gate.queue.look(|ledger| ledger.engine.policy().currencies.clone()).await?;
    let scope = token.as_ref().map(|token| &token.scope);
    Ok(Json(json!({
        "token": token.as_ref().map(|token| &token.name),
        "requester": scope.and_then(|scope| scope.requester.as_ref()),
        "kinds": scope.map(|scope| &scope.kinds),
        "currencies": currencies.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })))
}
