//! Works out formulas, and turns cells back into values for people.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Failure, Interpreter, Ran, RowSource};
use crate::model::Field;
use crate::own_rules::cell::{Cell, Pools};
use crate::own_rules::plan::Formula;
use crate::own_rules::slice_set::SliceSet;
use crate::own_rules::syntax::{ClockPart, Operator, Variable};
use crate::own_rules::{Input, Number, Slot, Type, Value};

impl Interpreter<'_> {
    /// Nearly every formula is a variable or a constant, so those cost no call.
    #[inline(always)]
    pub(in crate::own_rules) fn evaluate(&mut self, formula: &Formula, frame: &[Cell]) -> Ran<Cell> {
        match formula {
            Formula::Variable(variable) => Ok(frame[*variable]),
            Formula::Constant(cell) => Ok(*cell),
            Formula::Order(id) => Ok(self.order_root(*id)),
            Formula::Now => Ok(self.payout.now.into()),
            Formula::Arithmetic(operator, sides) => self.calculate(*operator, sides, frame),
            Formula::Clock(part, time, zone) => self.read_clock(*part, time, zone, frame),
        }
    }

    fn calculate(&mut self, operator: Operator, [left, right]: &[Formula; 2], frame: &[Cell]) -> Ran<Cell> {
        let (left, right) = (self.evaluate(left, frame)?.number(), self.evaluate(right, frame)?.number());
        let result = match operator {
            Operator::Plus => left.plus(right),
            Operator::Minus => left.minus(right),
            Operator::Times => left.times(right),
        };
        result.map(Cell::from).ok_or(Failure::Overflow)
    }

    fn read_clock(&mut self, part: ClockPart, time: &Formula, zone: &TimeZone, frame: &[Cell]) -> Ran<Cell> {
        let nanoseconds = self.evaluate(time, frame)?.number().to_integer();
        let stamp = nanoseconds.and_then(|nanoseconds| Timestamp::from_nanosecond(nanoseconds.into()).ok());
        let local = zone.to_datetime(stamp.ok_or(Failure::Overflow)?);
        let number = match part {
            ClockPart::Hour => local.hour(),
            ClockPart::Weekday => local.weekday().to_monday_one_offset(),
        };
        Ok(Number::from(i64::from(number)).into())
    }

    /// A variable of type `order` always holds a root, so that one order is one value.
    pub(super) fn order_root(&mut self, id: Cell) -> Cell {
        if let Some(evidence) = &mut self.evidence {
            evidence.extend(self.contents.orders.joins(id).map(RowSource::Observation));
        }
        self.contents.orders.root(id)
    }

    pub(super) fn pools(&self) -> [&SliceSet<u8>; 3] {
        [&self.plan.texts, &self.contents.texts, &self.texts]
    }

    pub(in crate::own_rules) fn decode(&self, of_type: Type, cell: Cell, is_currency: bool) -> Value {
        match Pools(&self.pools()).decode(of_type, cell) {
            Value::Text(code) if is_currency => Value::Text(code.to_uppercase()),
            value => value,
        }
    }

    /// As [`Interpreter::decode`], but the payout's own order goes by the id that the payout has for it.
    pub(in crate::own_rules) fn value(&mut self, of_type: Type, mut cell: Cell, is_currency: bool) -> Value {
        if of_type == Type::Order {
            let written = self.payout.terms.get(Slot::Field(Field::Order));
            let own = Pools(&[&self.plan.texts, &self.contents.texts]).encode(&mut self.texts, of_type, written);
            if self.contents.orders.root(own) == cell {
                cell = own;
            }
        }
        self.decode(of_type, cell, is_currency)
    }

    /// For a sentence. Money has at least the decimals of the payout's currency.
    pub(in crate::own_rules) fn spoken(&self, value: &Value, variable: Option<&Variable>) -> String {
        match (value, self.payout.terms.get(Slot::Field(Field::Currency))) {
            (Value::Number(amount), Some(Input::Currency(currency))) if variable.is_some_and(|one| one.is_money) => {
                format!("{amount:.0$}", currency.decimals() as usize)
            }
            (Value::Time(time), _) => time.spoken(),
            _ => value.to_string(),
        }
    }
}
