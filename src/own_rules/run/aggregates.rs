//! Counts, sums and extremes, from a ledger where there is one and else match by match.

use foldhash::HashSet;

use super::index::Figures;
use super::{Failure, Interpreter, Ran};
use crate::own_rules::Number;
use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::plan::{Access, Action, Aggregate, Read};
use crate::own_rules::syntax::Function;

impl<'t> Interpreter<'t> {
    /// It is `None` for the `min` or `max` of nothing.
    pub(in crate::own_rules) fn aggregate(
        &mut self,
        aggregate: &'t Aggregate,
        frame: &mut [Cell],
    ) -> Ran<Option<Cell>> {
        let figures = match aggregate.body.first().map(|step| &step.action) {
            Some(Action::Read(read @ Read { access: Access::Index(index), .. })) if aggregate.is_ledger => {
                self.look_up(read, *index, frame)?
            }
            _ => self.add_up(aggregate, frame)?,
        };
        let result = match aggregate.function {
            Function::Count => Some(Number::from(i64::from(figures.count))),
            Function::Sum => Some(figures.sum.result().ok_or(Failure::Overflow)?),
            Function::Min => figures.extremes.0.map(|(least, _)| least),
            Function::Max => figures.extremes.0.map(|(_, greatest)| greatest),
        };
        Ok(result.map(Cell::from))
    }

    fn look_up(&mut self, read: &Read, index: usize, frame: &[Cell]) -> Ran<Figures> {
        self.spend(1)?;
        let (mut key, start, left_out) = (Cells::new(), self.start(read), self.left_out(read.access));
        self.fill_key(read, frame, &mut key)?;
        let needs_noting = self.evidence.is_some() && self.noted_windows.insert((index, key.clone(), start));
        let (plan, index) = (&self.plan.indexes[index], &self.contents.indexes[index]);
        let ledger = index.ledger(plan, &key);
        if needs_noting {
            let rows = index.rows(ledger, start).filter(|row| left_out.is_none_or(|(_, own)| own != *row));
            for row in rows.take(self.noted_per_window) {
                self.note(self.row(read.access, row).0);
            }
        }
        Ok(index.figures(ledger, start, left_out))
    }

    fn add_up(&mut self, aggregate: &'t Aggregate, frame: &mut [Cell]) -> Ran<Figures> {
        let (mut figures, mut different) = (Figures::default(), HashSet::default());
        self.each_match(&aggregate.body, frame, &mut |interpreter, frame| {
            match (aggregate.function, aggregate.over.map(|variable| frame[variable])) {
                (_, None) => figures.count += 1,
                (Function::Count, Some(value)) => {
                    if different.insert(value) {
                        interpreter.hold(1)?;
                        figures.count += 1;
                    }
                }
                (Function::Sum, Some(value)) => figures.sum = figures.sum + value.number().into(),
                (Function::Min | Function::Max, Some(value)) => {
                    figures.extremes = figures.extremes + value.number().into()
                }
            }
            Ok(false)
        })?;
        self.held_values -= different.len();
        Ok(figures)
    }
}
