//! Finds the ticket of a call that names none.

use crate::Engine;
use crate::engine::OrderStanding;
use crate::model::{Currency, Money};

const RESOLVED: &str = "resolved";

/// What is known so far, at a gate or in an engine. An error says why it cannot be read.
pub(crate) trait Books {
    fn order(&self, id: &str) -> Result<Option<OrderStanding>, String>;
    fn ticket_status(&self, id: &str) -> Result<Option<String>, String>;
    /// Those of the policy in force.
    fn currencies(&self) -> Result<Vec<Currency>, String>;
}

impl Books for Engine {
    fn order(&self, id: &str) -> Result<Option<OrderStanding>, String> {
        Ok(OrderStanding::of(self.view(), id))
    }

    fn ticket_status(&self, id: &str) -> Result<Option<String>, String> {
        Ok(self.ticket(id).map(|ticket| ticket.status().to_owned()))
    }

    fn currencies(&self) -> Result<Vec<Currency>, String> {
        Ok(self.policy().currencies.clone())
    }
}

/// What a reviewer has lowered this money to on the ticket, such as `50.00 USD`.
pub(super) fn reduction(standing: &OrderStanding, ticket: &str, money: Money) -> Option<String> {
    let listed =
        standing.tickets.iter().find(|it| it.ticket == ticket.trim() && it.currency == money.currency.code())?;
    listed.reduced_from.contains(&money.figure().to_string()).then(|| format!("{} {}", listed.amount, listed.currency))
}

/// The ticket for this money on this order, and the id of the order that it goes by.
///
/// An unresolved ticket that is for this money, or was until it was reduced, is the same refund whatever its name.
pub(super) fn for_refund<'o>(
    order: &'o str,
    standing: &'o OrderStanding,
    money: Money,
    books: &dyn Books,
) -> Result<(String, &'o str), String> {
    let amount = money.figure().to_string();
    let listed = || standing.tickets.iter().filter(|it| it.currency == money.currency.code());
    let same =
        listed().find(|it| it.amount == amount).or_else(|| listed().find(|it| it.reduced_from.contains(&amount)));
    if let Some(same) = same {
        return Ok((same.ticket.clone(), &same.order));
    }
    for id in standing.ids.iter().filter(|id| *id != order) {
        if let (ticket, true) = first_unresolved(id, money, books)? {
            return Ok((ticket, id));
        }
    }
    Ok((first_unresolved(order, money, books)?.0, order))
}

/// Also says whether the ticket exists.
fn first_unresolved(order: &str, money: Money, books: &dyn Books) -> Result<(String, bool), String> {
    let first = format!("{order}-{}-{}", money.figure(), money.currency);
    let (mut ticket, mut number) = (first.clone(), 1);
    loop {
        let status = books.ticket_status(&ticket)?;
        if status.as_deref() != Some(RESOLVED) {
            return Ok((ticket, status.is_some()));
        }
        number += 1;
        ticket = format!("{first}-{number}");
    }
}
