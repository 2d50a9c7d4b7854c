//! Warns of constants that no value can meet.

use crate::model::text::folded;
use crate::model::{Currency, Field, Word};
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::{PAYOUT, Program};
use crate::own_rules::source::Place;
use crate::own_rules::syntax::{Atom, Clause, ClockPart, Comparison, Condition, Expr, Form, Function, Name, Node};
use crate::own_rules::{Number, Origin, Slot, Type, Value};

const STATES: [&str; 4] = ["open", "unknown", "paid", "failed"];

/// What a body says of one variable, or of one of the payout's fields.
#[derive(Clone, Default)]
struct Limits {
    bounds: Vec<(Comparison, Value)>,
    among: Option<Vec<Value>>,
}

pub(super) fn check(program: &Program, clause: &Clause, currencies: &[Currency], problems: &mut Vec<Problem>) {
    for atom in clause.atoms() {
        atom.fields
            .iter()
            .for_each(|(field, term)| unknown_words(program, clause, (atom, field, term), currencies, problems));
    }
    let subjects = clause.variables.len() + program.relations[PAYOUT].columns.len();
    let bodies = clause.conditions().into_iter().map(Condition::inner).chain([&clause.body[..]]);
    for place in bodies.filter_map(|body| contradiction(program, body, subjects)) {
        let problem = Problem::new(place, "this can never hold together with the conditions around it");
        problems.push(
            problem.help("every condition in a body must hold; for alternatives, write two clauses with one name"),
        );
    }
}

/// Constants that are no currency of the policy's, or no state, status or outcome.
fn unknown_words(
    program: &Program,
    clause: &Clause,
    (atom, field, term): (&Atom, &Name, &Expr),
    currencies: &[Currency],
    problems: &mut Vec<Problem>,
) {
    let (what, known): (_, Vec<&str>) = match (program.column(atom, field).slot, program.relation(atom).origin) {
        (Slot::Field(Field::Currency), _) => {
            ("a currency that the policy lists", currencies.iter().map(Currency::code).collect())
        }
        (Slot::State, _) => ("a state of a refund", STATES.into()),
        (Slot::Field(Field::Status | Field::Outcome), Origin::BuiltIn(kind)) => {
            ("a value of this field", kind.words().iter().copied().map(Word::name).collect())
        }
        _ => return,
    };
    let tests =
        clause.conditions().into_iter().filter(|test| matches!(test.form, Form::Compare { .. } | Form::In { .. }));
    let compared = tests.filter(|test| test.needs & term.variables() != 0).flat_map(Condition::exprs);
    for constant in compared.chain([term]) {
        if let Some(Value::Text(text)) = constant.literal()
            && !known.iter().any(|word| word.eq_ignore_ascii_case(text))
        {
            let problem = Problem::new(constant.place, format!("{text:?} is not {what}"));
            problems.push(problem.help(format!("it can be {}", known.join(", "))));
        }
    }
}

/// The first condition at which the constants so far leave something no value.
fn contradiction(program: &Program, body: &[Condition], subjects: usize) -> Option<Place> {
    // The payout's fields come last. A variable that holds one stands for it, since there is only one payout.
    let own_field = |field: &Name| subjects - 1 - field.index;
    let mut own_fields = body
        .iter()
        .filter_map(Condition::atom)
        .filter(|atom| atom.relation.index == PAYOUT)
        .flat_map(|atom| &atom.fields);
    let held: Vec<_> =
        own_fields.by_ref().filter_map(|(field, term)| Some((term.variable()?, own_field(field)))).collect();
    let subject = |expr: &Expr| {
        let variable = expr.variable()?;
        Some(held.iter().find(|(holder, _)| *holder == variable).map_or(variable, |(_, field)| *field))
    };
    let mut limits = vec![Limits::default(); subjects];
    let mut conditions: Vec<_> = body.iter().collect();
    conditions.sort_by_key(|condition| condition.gives == 0);
    let fails = |condition: &&Condition| {
        let mut narrow =
            |subject: Option<usize>, more: Limits| subject.is_some_and(|subject| limits[subject].narrow(more));
        match &condition.form {
            Form::Atom(atom) => atom.fields.iter().any(|(field, term)| {
                let subject = if atom.relation.index == PAYOUT { Some(own_field(field)) } else { subject(term) };
                (program.column(atom, field).is_money() && narrow(subject, Limits::between(0, None)))
                    || narrow(subject, Limits::of(term))
            }),
            Form::Assign { target, value } => narrow(subject(target), Limits::of(value)),
            Form::Aggregate { target, function: Function::Count, .. } => {
                narrow(subject(target), Limits::between(0, None))
            }
            Form::Compare { left, comparison, right } => {
                [(left, *comparison, right), (right, comparison.mirrored(), left)].into_iter().any(
                    |(one, comparison, other)| {
                        let bound = Limits {
                            bounds: constant(other).map(|value| (comparison, value)).into_iter().collect(),
                            among: None,
                        };
                        Limits::of(one).narrow(bound.clone()) || narrow(subject(one), bound)
                    },
                )
            }
            Form::In { value, negated: false, list } => {
                narrow(subject(value), Limits { bounds: Vec::new(), among: list.iter().map(constant).collect() })
            }
            _ => false,
        }
    };
    conditions.into_iter().find(fails).map(|condition| condition.place)
}

/// Two ids of orders may yet be joined, so they contradict nothing.
fn constant(expr: &Expr) -> Option<Value> {
    match (expr.literal()?, expr.of_type) {
        (_, Type::Order) => None,
        (Value::Text(text), Type::Text) => Some(Value::Text(folded(text).into())),
        (value, _) => Some(value.clone()),
    }
}

impl Limits {
    fn between(least: i64, most: Option<i64>) -> Self {
        let bounds = [(Comparison::AtLeast, Some(least)), (Comparison::AtMost, most)].into_iter();
        let bounds = bounds.filter_map(|(comparison, bound)| Some((comparison, Value::Number(Number::from(bound?)))));
        Self { bounds: bounds.collect(), among: None }
    }

    fn of(expr: &Expr) -> Self {
        match &expr.node {
            Node::Clock(ClockPart::Hour, ..) => Self::between(0, Some(23)),
            Node::Clock(ClockPart::Weekday, ..) => Self::between(1, Some(7)),
            _ => Self { bounds: Vec::new(), among: constant(expr).map(|value| vec![value]) },
        }
    }

    /// Adds more limits, and says whether no value is left.
    fn narrow(&mut self, more: Self) -> bool {
        let equal = more
            .bounds
            .iter()
            .find(|(comparison, _)| *comparison == Comparison::Equal)
            .map(|(_, value)| vec![value.clone()]);
        if let Some(mut listed) = more.among.or(equal) {
            listed.sort();
            self.among.get_or_insert_with(|| listed.clone()).retain(|value| listed.binary_search(value).is_ok());
        }
        self.bounds.extend(more.bounds);
        let passes = |value: &Value, (comparison, bound): &(Comparison, Value)| comparison.accepts(value.cmp(bound));
        if let Some(among) = &self.among {
            return !among.iter().any(|value| self.bounds.iter().all(|bound| passes(value, bound)));
        }
        let lower = self
            .bounds
            .iter()
            .filter(|(comparison, _)| matches!(comparison, Comparison::Greater | Comparison::AtLeast));
        let upper =
            || self.bounds.iter().filter(|(comparison, _)| matches!(comparison, Comparison::Less | Comparison::AtMost));
        lower.into_iter().any(|low| upper().any(|high| !passes(&low.1, high) || !passes(&high.1, low)))
    }
}
