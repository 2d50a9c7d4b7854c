//! A notice's body. It never names the customer, so that an erasure leaves nothing behind here or in a chat.

use serde::Serialize;
use serde_json::json;

use crate::http_client::percent_encoded;
use crate::model::Time;
use crate::model::text::Safe;
use crate::studio::{Row, title};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    AwaitingApproval { roles: Vec<String> },
    Payable,
    Reconcile,
    Alert { alert: String },
    Violation { observation: String, reasons: Vec<String> },
}

pub(super) struct Wording {
    /// Where people reach Studio, with no slash at its end.
    pub(super) site: String,
}

/// Slack reads these three as markup wherever they stand.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// As code, so that Slack finds no emphasis, link or emoji in it.
fn literal(text: &str) -> String {
    format!("`{}`", escaped(&Safe(text).to_string()).replace('`', "'"))
}

impl Wording {
    pub(super) fn body(&self, event: &Event, row: &Row, now: Time) -> String {
        let link = format!("{}/#/tickets/{}", self.site, percent_encoded(&row.ticket));
        let refund = match &row.request {
            Some(it) => {
                format!("Refund {} ({} {}, order {})", literal(&row.ticket), it.amount, it.currency, literal(&it.order))
            }
            None => format!("Ticket {}", literal(&row.ticket)),
        };
        let news = match event {
            Event::AwaitingApproval { roles } => {
                format!(
                    "waits for an approval by {}",
                    roles.iter().map(|role| literal(role)).collect::<Vec<_>>().join(" or ")
                )
            }
            Event::Payable => "can be paid".to_owned(),
            Event::Reconcile => "has an unknown outcome. Look it up at the provider".to_owned(),
            Event::Alert { alert } => format!("has an alert: {}", title(alert)),
            Event::Violation { reasons, .. } => {
                format!("broke a rule: {}", escaped(&reasons.iter().map(|it| title(it)).collect::<Vec<_>>().join("; ")))
            }
        };
        let mut body = json!(event);
        body["id"] = format!("ntc_{:032x}", fastrand::u128(..)).into();
        body["text"] = format!("{refund} {news}. <{}|Open in Studio>", escaped(&link)).into();
        (body["at"], body["link"]) = (now.to_string().into(), link.into());
        (body["ticket"], body["status"]) = (row.ticket.as_str().into(), row.status.into());
        if let Some(it) = &row.request {
            let terms =
                [("version", &it.version), ("amount", &it.amount), ("currency", &it.currency), ("order", &it.order)];
            terms.into_iter().for_each(|(name, text)| body[name] = text.as_str().into());
        }
        body.to_string()
    }
}
