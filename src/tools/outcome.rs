//! What a paying call's result says became of the money.

use serde_json::{Map, Value};

use super::{AmountSource, Call, Payout, ToolMap, ToolResult};
use crate::mapping::{Filter, Reader, Template};
use crate::model::{Currency, Kind, Money, Word};

pub(super) struct OutcomeRules {
    pub(super) reader: Reader,
    pub(super) succeeded: Vec<Filter>,
    pub(super) pending: Vec<Filter>,
    pub(super) failed: Vec<Filter>,
    pub(super) receipt: Option<Template>,
    pub(super) amount: Option<AmountSource>,
    pub(super) currency: Option<Template>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PayoutOutcome {
    Succeeded {
        money: Money,
        receipt: Option<String>,
    },
    /// The provider has taken it on, and tells the outcome later.
    Pending {
        money: Money,
        receipt: Option<String>,
    },
    Failed {
        receipt: Option<String>,
    },
    Unknown,
}

impl ToolMap {
    /// Unknown unless the result is plainly one of the others.
    pub(crate) fn outcome(&self, payout: &Payout, call: &Call, result: &ToolResult) -> PayoutOutcome {
        let rules = self.tools[payout.tool.0].pays.as_ref().map(|pays| &pays.outcome);
        rules.and_then(|rules| self.plain_outcome(rules, payout, call, result)).unwrap_or(PayoutOutcome::Unknown)
    }

    fn plain_outcome(
        &self,
        rules: &OutcomeRules,
        payout: &Payout,
        call: &Call,
        result: &ToolResult,
    ) -> Option<PayoutOutcome> {
        let record = call.record(Some(result));
        let reading = rules.reader.read(&record).ok()?;
        let text = |template: Option<_>| template.map_or(Ok(None), |template: &Template| reading.text(template)).ok();
        let mut fits = [false; 3];
        for (fit, tests) in fits.iter_mut().zip([&rules.succeeded, &rules.pending, &rules.failed]) {
            for test in tests {
                *fit |= reading.passes(test).ok()?;
            }
        }
        let receipt = text(rules.receipt.as_ref())?;
        let money = || {
            let asked = payout.refund.as_ref().ok().map(|refund| refund.money);
            let currency = match text(rules.currency.as_ref())? {
                Some(code) => Currency::parse(&code).ok()?,
                None => asked?.currency,
            };
            match (text(rules.amount.as_ref().map(|source| &source.template))?, &rules.amount) {
                (Some(written), Some(source)) => self.money(&written, source.is_minor, currency).ok(),
                _ => Some(asked?.amount.of(currency)),
            }
        };
        match (fits, result.is_error) {
            ([true, false, false], false) => Some(PayoutOutcome::Succeeded { money: money()?, receipt }),
            ([false, true, false], false) => Some(PayoutOutcome::Pending { money: money()?, receipt }),
            ([false, false, true], _) => Some(PayoutOutcome::Failed { receipt }),
            _ => None,
        }
    }
}

impl Payout {
    /// The observation that reports the outcome. A pending refund with no receipt id has none: it stays in flight.
    pub(crate) fn report(&self, outcome: &PayoutOutcome) -> Option<String> {
        let (kind, money, receipt) = match outcome {
            PayoutOutcome::Succeeded { money, receipt } => (Kind::PayoutSucceeded, Some(money), receipt.as_ref()),
            PayoutOutcome::Pending { money, receipt } => (Kind::RefundObserved, Some(money), Some(receipt.as_ref()?)),
            PayoutOutcome::Failed { receipt } => (Kind::PayoutFailed, None, receipt.as_ref()),
            // It has an id of its own, since a late result can follow it.
            PayoutOutcome::Unknown => return Some(self.line("unknown", Kind::PayoutTimedOut, Map::new())),
        };
        let mut fields = vec![
            ("amount", money.map(|money| money.figure().to_string())),
            ("currency", money.map(|money| money.currency.to_string())),
            ("receipt", receipt.cloned()),
        ];
        if kind == Kind::RefundObserved {
            fields.push(("order", Some(self.refund.as_ref().ok()?.order.clone())));
            fields.push(("status", Some(Word::Pending.name().to_owned())));
        }
        let payload = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), Value::from(value?))));
        Some(self.line("outcome", kind, payload.collect()))
    }
}
