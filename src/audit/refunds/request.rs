//! A request for approval, and the amount that it asks for.

use foldhash::HashSet;
use serde_json::Value;

use super::terms;
use crate::audit::figures::{self, Figure};
use crate::audit::json::Object;
use crate::model::{Amount, Money};

pub(super) struct Request<'r> {
    pub(super) place: usize,
    pub(super) scope: Option<&'r str>,
    /// One if it is clear which is the refund, and none if it names no amount.
    pub(super) figures: Vec<Figure>,
}

impl<'r> Request<'r> {
    pub(super) fn new(place: usize, arguments: Option<&'r Object>) -> Self {
        let scope = arguments.and_then(|arguments| arguments.get("scope")?.as_str());
        Self { place, scope, figures: arguments.map(asked).unwrap_or_default() }
    }

    pub(super) fn amount(&self) -> Option<Amount> {
        if let [only] = self.figures[..] { Some(only.amount) } else { None }
    }

    /// What was asked, read as kindly as it can be to a refund of `paid`.
    pub(super) fn reading(&self, paid: Money) -> Option<Money> {
        let fits = |figure: &&Figure| figure.amount == paid.amount && figure.may_be_in(paid.currency);
        let figure = self.figures.iter().find(fits).or(self.figures.first())?;
        let currency = figure.currency.filter(|_| !figure.may_be_in(paid.currency));
        Some(figure.amount.of(currency.unwrap_or(paid.currency)))
    }

    /// "40.00 of the 96.00 paid" is clear, since one of its two amounts is the order's total.
    pub(super) fn is_vague(&self, paid: Amount, total: Option<Amount>) -> bool {
        let is_other = |figure: &Figure| figure.amount != paid && Some(figure.amount) != total;
        self.figures.iter().any(is_other)
    }
}

/// An `amount` argument if there is one, else what the prose says.
fn asked(arguments: &Object) -> Vec<Figure> {
    let bare =
        || Amount::parse(&terms::text_at(arguments, &["amount"])?).ok().map(|amount| Figure::exact(amount, None));
    let stated = terms::money_at(arguments, "amount").map(|money| Figure::exact(money.amount, Some(money.currency)));
    if let Some(figure) = stated.ok().or_else(bare) {
        return vec![figure];
    }
    let prose = arguments.iter().filter(|(key, _)| *key != "scope").filter_map(|(_, value)| Value::as_str(value));
    let mut figures: Vec<_> = prose.flat_map(figures::numbers).filter(Figure::is_money).collect();
    if figures.iter().any(|figure| figure.is_refund) {
        figures.retain(|figure| figure.is_refund);
    }
    let mut seen = HashSet::default();
    figures.retain(|figure| seen.insert(figure.amount));
    figures
}
