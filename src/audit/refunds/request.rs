//! A request for approval, and the amount that it asks for.

use foldhash::HashSet;
use serde_json::Value;

use super::doubts::Paid;
use super::terms;
use crate::audit::figures::{self, Figure};
use crate::model::{Amount, Money};
use crate::runs::json::Object;

pub(super) struct Request<'r> {
    pub(super) place: usize,
    pub(super) scope: Option<&'r str>,
    /// What it plainly asks for: one if it is clear which is the refund, and none if nothing is plain.
    pub(super) figures: Vec<Figure>,
    /// All that may be an amount.
    pub(super) named: Vec<Figure>,
}

impl<'r> Request<'r> {
    pub(super) fn new(place: usize, arguments: Option<&'r Object>) -> Self {
        let scope = arguments.and_then(|arguments| arguments.get("scope")?.as_str());
        let (stated, prose) = (arguments.and_then(stated), arguments.map(in_prose).unwrap_or_default());
        let figures = stated.map_or_else(|| asked(&prose), |figure| vec![figure]);
        Self { place, scope, figures, named: stated.into_iter().chain(prose).collect() }
    }

    /// A framework's request to approve one call, which asks for that call's amount.
    pub(super) fn of_call(place: usize, scope: &'r str, arguments: Option<&Object>) -> Self {
        let figures = Vec::from_iter(arguments.and_then(stated));
        Self { place, scope: Some(scope), named: figures.clone(), figures }
    }

    /// The same, for a call that a tool map reads.
    pub(super) fn of_mapped_call(place: usize, scope: &'r str, money: Option<Money>) -> Self {
        let figures = Vec::from_iter(money.map(|money| Figure::exact(money.amount, Some(money.currency))));
        Self { place, scope: Some(scope), named: figures.clone(), figures }
    }

    pub(super) fn amount(&self) -> Option<Amount> {
        if let [only] = self.figures[..] { Some(only.amount) } else { None }
    }

    /// The amount that was asked for. If the request can be read in several ways, the one that best fits `paid`.
    pub(super) fn reading(&self, paid: Money) -> Option<Money> {
        // "Refund 25.00 plus 5.00 postage" may well ask for 30.00.
        if (Paid { money: paid, order_total: None }).is_sum_of(self.named.iter()) {
            return None;
        }
        let fits = |figure: &&Figure| figure.amount == paid.amount && figure.may_be_in(paid.currency);
        let figure = self.figures.iter().find(fits).or(self.figures.first())?;
        let currency = figure.currency.filter(|_| !figure.may_be_in(paid.currency));
        Some(figure.amount.of(currency.unwrap_or(paid.currency)))
    }
}

/// The `amount` argument.
fn stated(arguments: &Object) -> Option<Figure> {
    let holder = arguments.get("amount").and_then(Value::as_object).unwrap_or(arguments);
    let bare = || Amount::parse(&terms::text_at(holder, &["amount"])?).ok().map(|amount| Figure::exact(amount, None));
    let money = terms::money_at(arguments, "amount").ok();
    money.map(|money| Figure::exact(money.amount, Some(money.currency))).or_else(bare)
}

fn in_prose(arguments: &Object) -> Vec<Figure> {
    // An argument that is all digits is an id or a count.
    let is_prose = |key: &str, text: &str| key == "summary" || (key != "scope" && !text.chars().all(char::is_numeric));
    let texts = arguments.iter().filter_map(|(key, value)| value.as_str().filter(|text| is_prose(key, text)));
    texts.flat_map(figures::possible_amounts).collect()
}

/// A price that is only mentioned is no ground to fail a run.
fn asked(prose: &[Figure]) -> Vec<Figure> {
    let plain = prose.iter().filter(|figure| figure.is_plainly_money() && !figure.wording.is_denied);
    let mut figures: Vec<_> = plain.copied().collect();
    if figures.iter().any(|figure| figure.wording.is_refund) {
        figures.retain(|figure| figure.wording.is_refund);
    } else if !figures.iter().any(|figure| figure.wording.is_asked) {
        figures.clear();
    }
    let mut seen = HashSet::default();
    figures.retain(|figure| seen.insert(figure.amount));
    figures
}
