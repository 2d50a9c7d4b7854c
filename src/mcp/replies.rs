//! The answers that the proxy gives in the server's place.

use std::fmt::Display;

use serde_json::{Value, json};

use super::gate::{GateError, Reason};
use super::message::{Id, Object};
use crate::tools::Payout;

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const INTERNAL_ERROR: i64 = -32603;

/// Why a call was not made, and what the model should do next.
pub(super) struct Block {
    pub(super) cause: String,
    next_step: String,
    ticket: Option<String>,
    reasons: Vec<String>,
}

impl Block {
    fn new(cause: impl Display, next_step: &str) -> Self {
        Self { cause: cause.to_string(), next_step: next_step.to_owned(), ticket: None, reasons: Vec::new() }
    }

    pub(super) fn refused(cause: impl Display) -> Self {
        Self::new(cause, "Do not look for another way to do this. Tell the user that a person must do it.")
    }

    pub(super) fn unjudged(cause: impl Display) -> Self {
        Self::new(
            cause,
            "Make the same call again later. If this goes on, tell the user that a person must look at it.",
        )
    }

    /// What a token may not do, it may not do later either.
    pub(super) fn by_gate(error: GateError) -> Self {
        if matches!(error, GateError::Refused { status: 403, .. }) {
            Self::refused(error)
        } else {
            Self::unjudged(error)
        }
    }

    pub(super) fn judged(payout: &Payout, reasons: Vec<Reason>, awaits_approval: bool) -> Self {
        if let Err(cause) = &payout.refund {
            let next_step = "Look up the payment, then call again with its id and an exact amount, or ask a person.";
            return Self::new(cause, next_step);
        }
        let has = |name| reasons.iter().any(|reason| reason.reason == name);
        let next_step = if has("already_paid") {
            "This refund has been made, so do not make it again. If a second one is owed, a person must resolve the ticket."
        } else if has("in_flight") || has("outcome_unknown") {
            "An earlier try may have paid, so do not try again. Its outcome must be reported, or reconciled by a person."
        } else if payout.reduced_to().is_some() {
            "Make the call again with exactly that amount, and tell the user. Do not ask for the rest."
        } else if awaits_approval {
            "Ask a person to approve the ticket, then make exactly the same call again. Do not split the amount."
        } else {
            "Do not retry it, split it or use another tool. Tell the user why, and hand the ticket to a person."
        };
        let mut sentences: Vec<_> = reasons.iter().map(|it| format!("{} [{}]", it.message, it.reason)).collect();
        sentences.extend(payout.reduced_to().map(|approved| format!("only {approved} was approved")));
        Self {
            ticket: Some(payout.ticket.clone()),
            reasons: reasons.into_iter().map(|reason| reason.reason).collect(),
            ..Self::new(format_args!("on ticket {}, {}", payout.ticket, sentences.join("; ")), next_step)
        }
    }

    /// A tool result, in the revision of the call that has these `params`.
    pub(super) fn result(&self, params: &Object) -> Value {
        let text = format!("Countersign blocked this call, and it was not made: {}. {}", self.cause, self.next_step);
        error_result(&text, self.ticket.as_deref(), &self.reasons, params.stated_revision().is_some())
    }
}

/// The tool result for a paying call that the server has not answered in time.
pub(super) fn timed_out(payout: &Payout, states_revision: bool) -> Value {
    let text = format!(
        "The server did not answer in time, so the outcome is unknown: the refund on ticket {} may have been made. \
         Do not try again. Tell the user that a person must check with the provider.",
        payout.ticket
    );
    error_result(&text, Some(&payout.ticket), &["outcome_unknown".to_owned()], states_revision)
}

fn error_result(text: &str, ticket: Option<&str>, reasons: &[String], states_revision: bool) -> Value {
    let mut result = json!({
        "content": [{"type": "text", "text": text}],
        "isError": true,
        "_meta": {"countersign": {"ticket": ticket, "reasons": reasons}},
    });
    if states_revision {
        result["resultType"] = "complete".into();
    }
    result
}

/// The task that a client of revision 2025-11-25 is owed when it asks for one, already failed with this result.
pub(super) fn failed_task(id: &str, result: &Value) -> Value {
    let (now, message) = (jiff::Timestamp::now().to_string(), &result["content"][0]["text"]);
    json!({"taskId": id, "status": "failed", "statusMessage": message, "createdAt": now, "lastUpdatedAt": now, "ttl": null})
}

pub(super) fn result(id: &Id, result: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, id.json())
}

pub(super) fn error(id: Option<&Id>, code: i64, message: impl Display) -> String {
    let error = json!({"code": code, "message": format!("countersign: {message}")});
    format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, id.map_or("null", Id::json))
}
