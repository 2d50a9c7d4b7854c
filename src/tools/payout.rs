//! What a paying call asks for, and the observations that ask for it.

use serde_json::{Map, Value, json};

use super::{Books, Call, Pays, Tool, ToolId, ToolMap, ticket};
use crate::Error;
use crate::engine::OrderStanding;
use crate::mapping::Template;
use crate::model::text::quoted;
use crate::model::{Amount, Currency, Kind, Money, Time};

/// A paying call, read from its arguments alone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ask {
    pub(crate) tool: ToolId,
    stated: Result<Stated, String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Stated {
    order: String,
    /// As written, and whether that is in minor units.
    amount: Option<(String, bool)>,
    /// Why the call may have an amount, though none was read. An audit can still take it from the result.
    doubt: Option<String>,
    currency: Option<Currency>,
    customer: Option<String>,
    method: Option<String>,
    ticket: Option<String>,
    attempt: Option<String>,
    fields: Map<String, Value>,
}

/// One attempt to pay.
#[derive(Clone, Debug)]
pub(crate) struct Payout {
    pub(crate) tool: ToolId,
    pub(crate) ticket: String,
    pub(crate) attempt: String,
    /// An error says why the refund cannot be stated. Its ticket then has no request, so every policy blocks it.
    pub(crate) refund: Result<Refund, String>,
    call_id: String,
    pub(super) at: Option<Time>,
}

#[derive(Clone, Debug)]
pub(crate) struct Refund {
    pub(crate) order: String,
    pub(crate) money: Money,
    /// What a reviewer has lowered it to. It is not stated again then, since that would undo the reduction.
    pub(crate) reduced_to: Option<String>,
    /// The bound fields and the declared ones.
    terms: Map<String, Value>,
}

impl Ask {
    pub(crate) fn order(&self) -> Option<&str> {
        self.stated.as_ref().ok().map(|stated| stated.order.as_str())
    }

    pub(crate) fn is_for_all_that_is_left(&self) -> bool {
        self.stated.as_ref().is_ok_and(|stated| stated.amount.is_none())
    }

    pub(super) fn read(id: ToolId, tool: &Tool, pays: &Pays, record: &str) -> Self {
        Self { tool: id, stated: Stated::read(tool, pays, record).map_err(|error| error.to_string()) }
    }
}

impl Stated {
    fn read(tool: &Tool, pays: &Pays, record: &str) -> Result<Self, Error> {
        let reading = tool.read_call(record)?;
        let text = |template: Option<_>| template.map_or(Ok(None), |template: &Template| reading.text(template));
        let mut fields = Map::new();
        for (name, template) in &pays.fields {
            fields.extend(reading.text(template)?.map(|value| (name.clone(), value.into())));
        }
        let currency = text(pays.currency.as_ref())?.map(|code| Currency::parse(&code)).transpose();
        let amount = text(pays.amount.as_ref().map(|source| &source.template))?;
        let doubt = amount.is_none().then(|| pays.read_paths.check_no_amount(record).err()).flatten();
        Ok(Self {
            order: reading.text(&pays.order)?.ok_or_else(|| Error::field(&pays.order.name, "is missing"))?,
            doubt: doubt.map(|error| error.to_string()),
            amount: amount.zip(pays.amount.as_ref().map(|source| source.is_minor)),
            currency: currency.map_err(|cause| Error::field("currency", cause))?,
            customer: text(pays.customer.as_ref())?,
            method: text(pays.method.as_ref())?,
            ticket: text(pays.ticket.as_ref())?,
            attempt: text(pays.attempt.as_ref())?,
            fields,
        })
    }

    /// The call's own, else the order's, else the policy's. It is never picked from several.
    fn currency(&self, order: &OrderStanding, books: &dyn Books) -> Result<Option<Currency>, String> {
        let candidates = match self.currency {
            Some(currency) => vec![currency],
            None if order.known => order.balances.iter().filter_map(|it| Currency::parse(&it.currency).ok()).collect(),
            None => books.currencies()?,
        };
        Ok(candidates.first().copied().filter(|_| candidates.len() == 1))
    }
}

impl ToolMap {
    /// Completes what a call asks for from the books. It fails only if they cannot be read.
    pub(crate) fn payout(&self, ask: &Ask, call: &Call, books: &dyn Books) -> Result<Payout, String> {
        let unstated = |cause| Payout::unstated(ask, call, cause);
        let stated = match &ask.stated {
            Ok(stated) => stated,
            Err(cause) => return Ok(unstated(format!("its arguments cannot be read: {cause}"))),
        };
        let order = books.order(&stated.order)?.unwrap_or_default();
        let money = match self.asked_for(stated, &order, stated.currency(&order, books)?) {
            Ok(money) => money,
            Err(cause) => return Ok(unstated(cause)),
        };
        let (ticket, order_id) = match &stated.ticket {
            Some(ticket) => (ticket.clone(), stated.order.as_str()),
            None if order.more_tickets => {
                return Ok(unstated(format!("order {} has too many unresolved tickets", quoted(&stated.order))));
            }
            None => ticket::for_refund(&stated.order, &order, money, books)?,
        };
        let reduced_to = ticket::reduction(&order, &ticket, money);
        // A provider refunds whoever paid, by the way that they paid.
        let only_method = order.methods.first().filter(|_| order.methods.len() == 1);
        let bound = [
            ("order", Some(order_id.to_owned())),
            ("amount", Some(money.figure().to_string())),
            ("currency", Some(money.currency.to_string())),
            ("customer", stated.customer.clone().or(order.payer.clone())),
            ("method", stated.method.clone().or(only_method.cloned())),
        ];
        let mut terms = stated.fields.clone();
        terms.extend(bound.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
        Ok(Payout {
            ticket,
            attempt: stated.attempt.clone().unwrap_or_else(|| call.id.clone()),
            refund: Ok(Refund { order: order_id.to_owned(), money, reduced_to, terms }),
            ..unstated(String::new())
        })
    }

    fn asked_for(&self, stated: &Stated, order: &OrderStanding, currency: Option<Currency>) -> Result<Money, String> {
        if let Some(doubt) = &stated.doubt {
            return Err(format!("its amount is in doubt: {doubt}"));
        }
        let name = quoted(&stated.order);
        let unknown = || format!("it states no amount, and what is left to refund on order {name} is not known");
        let Some((written, is_minor)) = &stated.amount else {
            let currency = currency.ok_or_else(unknown)?;
            let balance = order.balances.iter().find(|it| it.currency == currency.code()).ok_or_else(unknown)?;
            // With nothing left it asks for the whole again, so that the rules block it and say why.
            let amounts = [Amount::parse(&balance.left)?, Amount::parse(&balance.total)?];
            let amount = amounts.into_iter().find(|amount| *amount > Amount::ZERO);
            return Ok(amount.ok_or_else(|| format!("nothing was paid for order {name}"))?.of(currency));
        };
        let currency =
            currency.ok_or_else(|| format!("it states no currency, and that of order {name} is in doubt"))?;
        self.money(written, *is_minor, currency)
    }
}

impl Payout {
    /// For a call whose refund cannot be stated.
    pub(crate) fn unstated(ask: &Ask, call: &Call, cause: String) -> Self {
        Self {
            tool: ask.tool,
            ticket: format!("call-{}", call.id),
            attempt: call.id.clone(),
            refund: Err(cause),
            call_id: call.id.clone(),
            at: call.at,
        }
    }

    pub(crate) fn reduced_to(&self) -> Option<&str> {
        self.refund.as_ref().ok()?.reduced_to.as_deref()
    }

    /// The `refund.requested`, which comes first.
    pub(crate) fn refund_requested(&self, requester: &str) -> Option<String> {
        let mut payload = self.refund.as_ref().ok().filter(|_| self.reduced_to().is_none())?.terms.clone();
        payload.insert("requester".to_owned(), requester.into());
        Some(self.line("request", Kind::RefundRequested, payload))
    }

    /// It repeats the terms, so that a request that another caller changes in between is not paid.
    pub(crate) fn payout_requested(&self) -> String {
        let terms = self.refund.as_ref().map(|refund| refund.terms.clone()).unwrap_or_default();
        self.line("payout", Kind::PayoutRequested, terms)
    }

    /// For a call that was blocked, and is made all the same.
    pub(crate) fn payout_shadowed(&self) -> String {
        self.line("shadow", Kind::PayoutShadowed, Map::new())
    }

    /// Frees a call that was never made. None if the call chose the attempt's id, which another may be using.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code, reason = "the proxy is its only user"))]
    pub(crate) fn withdrawal(&self) -> Option<String> {
        (self.attempt == self.call_id).then(|| self.line("withdrawn", Kind::PayoutFailed, Map::new()))
    }

    pub(super) fn line(&self, step: &str, kind: Kind, mut payload: Map<String, Value>) -> String {
        payload.insert("ticket".to_owned(), self.ticket.as_str().into());
        if kind != Kind::RefundRequested {
            payload.insert("attempt".to_owned(), self.attempt.as_str().into());
        }
        let mut line = json!({"id": format!("{}-{step}", self.call_id), "kind": kind.name(), "payload": payload});
        if let Some(at) = self.at {
            line["at"] = at.to_string().into();
        }
        line.to_string()
    }
}
