//! Warns of an atom that visits more rows the longer the history grows.

use crate::model::Field;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::plan::{Access, Action, Formula, KeyPart, Plan, Read, Step};
use crate::own_rules::program::Program;
use crate::own_rules::{Slot, Type};

pub(super) fn check(program: &Program, plan: &Plan, problems: &mut Vec<Problem>) {
    let mut bodies: Vec<&[Step]> = plan.routines.iter().map(|routine| &routine.steps[..]).collect();
    while let Some(steps) = bodies.pop() {
        for step in steps {
            match &step.action {
                Action::Not(body) => bodies.push(body),
                Action::Aggregate(aggregate) if !aggregate.is_ledger => bodies.push(&aggregate.body),
                Action::Read(read) => {
                    let Some(relation) = scanned_relation(plan, read) else { continue };
                    let name = &program.relations[relation].name;
                    let cause =
                        format!("the cost of this grows with the whole history of `{name}`, until the rule fails");
                    let help = "tie it to the payout by an id such as `customer` or `order`, or add a window such as `within 30d`";
                    problems.push(Problem::new(step.place, cause).help(help));
                }
                _ => {}
            }
        }
    }
}

fn scanned_relation(plan: &Plan, read: &Read) -> Option<usize> {
    let Access::Index(index) = read.access else { return None };
    let (index, table) = (&plan.indexes[index], &plan.tables[plan.indexes[index].table]);
    // A requester, a currency or a label is shared by a part of the whole history. A customer or an order is not.
    let narrows = |(KeyPart { position, .. }, value): (&KeyPart, &Formula)| {
        let column = &table.columns[*position];
        match column.slot {
            Slot::Field(Field::Attempt | Field::Version) => false,
            Slot::Declared(_) if column.of_type == Type::Text => matches!(value, Formula::Variable(_)),
            _ => column.slot == Slot::Seq || matches!(column.of_type, Type::Id | Type::Order | Type::Time),
        }
    };
    let is_bounded = read.within.is_some() || read.stops_at_first || index.keys.iter().zip(&read.key).any(narrows);
    (!is_bounded).then_some(table.relation)
}
