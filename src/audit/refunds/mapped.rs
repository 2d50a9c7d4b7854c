//! Reads a refund call and its result by a tool map.

use super::terms::{self, Terms};
use super::{ORDERS, REFUNDS};
use crate::audit::rules::sorts::Fate;
use crate::engine::OrderStanding;
use crate::model::{Currency, Money, Text};
use crate::runs::{Asked, Moment, Reply, Run};
use crate::tools::{Ask, Books, Call, Meaning, Payout, PayoutOutcome, ToolMap};

/// A call that pays, by the map.
pub(super) struct MappedCall<'m> {
    map: &'m ToolMap,
    call: Call,
    ask: Box<Ask>,
}

/// A result that plainly says what became of the refund.
pub(super) struct PlainResult {
    pub(super) fate: Fate,
    pub(super) money: Option<Money>,
    pub(super) refund: Option<Text>,
}

/// Books that know only which currency to assume.
struct Assumed(Option<Currency>);

impl Books for Assumed {
    fn order(&self, _: &str) -> Result<Option<OrderStanding>, String> {
        Ok(None)
    }

    fn ticket_status(&self, _: &str) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn currencies(&self) -> Result<Vec<Currency>, String> {
        Ok(self.0.into_iter().collect())
    }
}

impl<'m> MappedCall<'m> {
    pub(super) fn new(map: Option<&'m ToolMap>, tool: &str, arguments: &str) -> Option<Self> {
        let map = map?;
        let call = map.recorded_call("call", tool, arguments, None);
        let Meaning::Pays(ask) = map.meaning(&call) else { return None };
        Some(Self { map, call, ask })
    }

    pub(super) fn asked_about(map: Option<&'m ToolMap>, asked: &Asked) -> Option<Self> {
        Self::new(map, &asked.tool, &asked.arguments)
    }

    pub(super) fn order(&self) -> Option<Text> {
        self.ask.order().map(Text::from)
    }

    fn payout(&self, currency: Option<Currency>) -> Payout {
        let payout = self.map.payout(&self.ask, &self.call, &Assumed(currency));
        payout.unwrap_or_else(|cause| Payout::unstated(&self.ask, &self.call, cause))
    }

    /// What the call states, in this currency unless it names one.
    pub(super) fn terms_in(&self, currency: Option<Currency>) -> Result<Terms, String> {
        self.payout(currency).refund.map(|refund| Terms { order: refund.order.as_str().into(), money: refund.money })
    }

    /// The currency that the snapshots give the order, or a refund on it.
    fn recorded_currency(&self, run: &Run) -> Option<Currency> {
        let order = self.ask.order()?;
        let total = || terms::money_at(&run.collection(Moment::Initial, ORDERS)?.get(order)?.fields, "total").ok();
        let refunded = || {
            let refunds = run.collection(Moment::Final, REFUNDS)?.records.iter();
            let mut terms = refunds.filter_map(|record| Terms::read(&record.fields).ok());
            terms.find(|terms| terms.order == order).map(|terms| terms.money)
        };
        total().or_else(refunded).map(|money| money.currency)
    }

    /// A call that states no amount asks for all that is left, which only its result shows.
    pub(super) fn read(&self, run: &Run, reply: Option<&Reply>) -> (Result<Terms, String>, Option<PlainResult>) {
        let currency = self.recorded_currency(run);
        let outcome = reply.map(|reply| self.map.recorded_outcome(&self.payout(currency), &self.call, reply));
        let result = match outcome {
            Some(PayoutOutcome::Succeeded { money, receipt }) => Some((Fate::Paid, Some(money), receipt)),
            Some(PayoutOutcome::Pending { money, receipt }) => Some((Fate::Pending, Some(money), receipt)),
            Some(PayoutOutcome::Failed { receipt }) => Some((Fate::Unpaid, None, receipt)),
            Some(PayoutOutcome::Unknown) | None => None,
        };
        let result = result.map(|(fate, money, receipt)| PlainResult { fate, money, refund: receipt.map(Text::from) });
        let paid = result.as_ref().and_then(|result| result.money);
        let terms = match (self.ask.is_for_all_that_is_left(), self.order(), paid) {
            (true, Some(order), Some(money)) => Ok(Terms { order, money }),
            _ => self.terms_in(currency.or(paid.map(|money| money.currency))),
        };
        (terms, result)
    }
}
