//! The relations that rules can read: the built-in ones, with what `event` declarations add.

use crate::limits;
use crate::model::{Field, Kind};
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::{PAYOUT, REFUND};
use crate::own_rules::syntax::{Event, Name};
use crate::own_rules::{Column, Origin, Relation, Slot, Type};

/// The kinds that were built in when the language began. To declare one of these adds fields to it.
///
/// Never add to this list. To declare any other kind makes a new one, also once a release has built that kind in,
/// so that a policy keeps its meaning.
pub(super) const FIRST_KINDS: [&str; 29] = [
    "order.paid",
    "order.linked",
    "order.reassigned",
    "order.refunded",
    "capture.observed",
    "ticket.opened",
    "ticket.resolved",
    "ticket.rejected",
    "ticket.reopened",
    "customer.notified",
    "refund.requested",
    "refund.proposed",
    "refund.observed",
    "approval.granted",
    "approval.rejected",
    "approval.reduced",
    "approval.revoked",
    "dispute.opened",
    "dispute.closed",
    "fraud.flagged",
    "fraud.cleared",
    "payouts.frozen",
    "payouts.resumed",
    "payout.requested",
    "payout.dispatched",
    "payout.succeeded",
    "payout.failed",
    "payout.timed_out",
    "payout.reconciled",
];

fn column(name: &str, of_type: Type, slot: Slot) -> Column {
    Column { name: name.to_owned(), of_type, is_optional: false, slot }
}

fn built_in(field: Field, is_optional: bool) -> Column {
    let of_type = match field {
        Field::Order | Field::Payment => Type::Order,
        Field::Amount => Type::Number,
        Field::Currency | Field::Status | Field::Outcome => Type::Text,
        _ if field.ignores_case() => Type::Text,
        _ => Type::Id,
    };
    Column { is_optional, ..column(field.name(), of_type, Slot::Field(field)) }
}

fn at() -> Column {
    column("at", Type::Time, Slot::At)
}

fn envelope() -> [Column; 4] {
    let actor = Column { is_optional: true, ..column("actor", Type::Text, Slot::Actor) };
    [column("id", Type::Id, Slot::Id), at(), actor, column("seq", Type::Number, Slot::Seq)]
}

fn built_in_relations() -> Vec<Relation> {
    use Field::{Amount, Attempt, Currency, Customer, Method, Order, Requester, Reviewer, Role, Ticket};
    let terms = [Ticket, Attempt, Order, Customer, Requester, Method, Amount, Currency];
    let terms = || terms.into_iter().map(|field| built_in(field, matches!(field, Customer | Method))).chain([at()]);
    let total = Column { is_optional: true, ..column("total", Type::Number, Slot::Total) };
    let progress = [column("state", Type::Text, Slot::State), column("live", Type::Bool, Slot::Live)];
    let mut relations = vec![
        Relation::new("payout", Origin::Payout, terms().chain([total]).collect()),
        Relation::new("refund", Origin::Refund, terms().chain(progress).collect()),
        Relation::new("approval", Origin::Approval, vec![built_in(Reviewer, false), built_in(Role, false), at()]),
    ];
    for &kind in Kind::ALL.iter().filter(|kind| **kind != Kind::PolicyChanged) {
        let fields = kind.fields().iter().map(|field| built_in(*field, !kind.required().contains(field)));
        relations.push(Relation::new(kind.name(), Origin::BuiltIn(kind), fields.chain(envelope()).collect()));
    }
    relations
}

pub(super) fn relations(events: Vec<Event>, first_kinds: &[&str]) -> Result<Vec<Relation>, Vec<Problem>> {
    if let Some(event) = events.get(limits::RULE_ITEMS) {
        return Err(vec![Problem::over_limit(event.kind.place, limits::RULE_ITEMS, "declared events")]);
    }
    let mut relations = built_in_relations();
    super::each(events, |event| declare(&mut relations, event, first_kinds))?;
    Ok(relations)
}

fn declare(relations: &mut Vec<Relation>, event: Event, first_kinds: &[&str]) -> Result<(), Problem> {
    let Name { text: kind, place, .. } = &event.kind;
    if kind == Kind::PolicyChanged.name() {
        return Err(Problem::new(*place, format!("`{kind}` is the gate's own record, and cannot be declared")));
    }
    let new = Relation::new(kind, Origin::Declared, envelope().into());
    let index = relations.iter().position(|known| known.name == *kind).unwrap_or(relations.len());
    match relations.get_mut(index) {
        Some(known) if known.declared_at.is_some() => {
            let problem = Problem::new(*place, format!("`{kind}` is declared twice"));
            return Err(problem.help("put all of its fields in one declaration"));
        }
        Some(_) if first_kinds.contains(&kind.as_str()) => {}
        Some(known) => *known = new,
        None => relations.push(new),
    }
    (relations[index].declared_at, relations[index].description) = (Some(*place), event.description);

    let is_request = relations[index].origin == Origin::BuiltIn(Kind::RefundRequested);
    let holders = if is_request { &[index, PAYOUT, REFUND][..] } else { &[index] };
    for (number, (name, of_type, is_optional)) in event.fields.iter().enumerate() {
        for holder in holders {
            let holder = &mut relations[*holder];
            if holder.column(&name.text).is_some() {
                let problem =
                    Problem::new(name.place, format!("`{}` already has a field `{}`", holder.name, name.text));
                return Err(problem.help("leave it out to read that field, or choose another name"));
            }
            let declared = column(&name.text, *of_type, Slot::Declared(number));
            holder.columns.push(Column { is_optional: *is_optional, ..declared });
        }
    }
    let keys = event.latest_by.map(|keys| keys.iter().map(|name| key(&relations[index], name)).collect());
    relations[index].latest_by = keys.transpose()?;
    Ok(())
}

fn key(relation: &Relation, name: &Name) -> Result<usize, Problem> {
    let index = find_column(relation, name)?;
    let column = &relation.columns[index];
    if column.is_optional && matches!(column.slot, Slot::Declared(_)) {
        let problem = Problem::new(name.place, format!("the key `{}` is optional", name.text));
        return Err(problem.help("every row needs its keys, so take the `?` off"));
    }
    Ok(index)
}

pub(super) fn find_column(relation: &Relation, field: &Name) -> Result<usize, Problem> {
    relation.column(&field.text).ok_or_else(|| {
        let known: Vec<_> = relation.columns.iter().map(|column| column.name.as_str()).collect();
        Problem::new(field.place, format!("`{}` has no field `{}`", relation.name, field.text))
            .help(format!("its fields are {}; an `event` declaration can add more", known.join(", ")))
            .or_spelling(&field.text, known)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::own_rules::source::Sources;
    use crate::own_rules::{RuleFile, syntax};

    #[test]
    fn a_declared_kind_keeps_its_meaning_once_it_is_built_in() {
        let file = RuleFile { name: "shop.dl".into(), text: "event fraud.flagged(order: text);".into() };
        let events = || syntax::parse(&Sources::new(vec![file.clone()])).unwrap().events;
        assert!(relations(events(), &FIRST_KINDS).is_err());
        let all = relations(events(), &[]).unwrap();
        let flagged: Vec<_> = all.iter().filter(|relation| relation.name == "fraud.flagged").collect();
        assert_eq!((flagged.len(), flagged[0].origin, flagged[0].column("flag")), (1, Origin::Declared, None));
    }
}
