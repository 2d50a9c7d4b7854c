//! The tree of a rule file. The parser builds it, and the checker fills in what each name stands for.

mod conditions;
mod items;
mod lexer;
mod parser;

use std::cmp::Ordering;

use jiff::tz::TimeZone;

pub(super) use items::parse;

use super::source::Place;
use super::{HeadKind, Type, Value};
use crate::model::{Span, Text};

/// A set of a clause's variables, with one bit for each.
pub(super) type Variables = u128;

#[derive(Default)]
pub(super) struct Items {
    pub(super) events: Vec<Event>,
    pub(super) clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub(super) struct Name {
    pub(super) text: Text,
    pub(super) place: Place,
    /// Set by the checker: the number of the variable, relation, column or head.
    pub(super) index: usize,
}

pub(super) struct Event {
    pub(super) kind: Name,
    pub(super) description: Option<String>,
    /// Each field's name and type, and whether it is optional.
    pub(super) fields: Vec<(Name, Type, bool)>,
    pub(super) latest_by: Option<Vec<Name>>,
}

pub(super) struct Clause {
    pub(super) place: Place,
    pub(super) description: Option<String>,
    pub(super) conclusion: Conclusion,
    pub(super) body: Vec<Condition>,
    /// Set by the checker.
    pub(super) variables: Vec<Variable>,
}

pub(super) enum Conclusion {
    /// The sentence is pieces of text, with variables between them.
    Head {
        name: Name,
        kind: HeadKind,
        sentence: Vec<Expr>,
    },
    Helper(Atom),
}

pub(super) struct Variable {
    pub(super) name: Text,
    pub(super) place: Place,
    pub(super) of_type: Type,
    /// Whether it holds an `amount` or a `total`, or something worked out from one.
    pub(super) is_money: bool,
    pub(super) is_currency: bool,
}

pub(super) struct Condition {
    pub(super) place: Place,
    pub(super) form: Form,
    /// Set by the checker: the variables that must have a value first, and those that this gives one.
    pub(super) needs: Variables,
    pub(super) gives: Variables,
}

pub(super) enum Form {
    Atom(Atom),
    Not(Vec<Condition>),
    Assign { target: Expr, value: Expr },
    Aggregate { target: Expr, function: Function, over: Option<Expr>, body: Vec<Condition> },
    Compare { left: Expr, comparison: Comparison, right: Expr },
    In { value: Expr, negated: bool, list: Vec<Expr> },
    Like { value: Expr, negated: bool, pattern: String },
}

/// A helper's arguments are fields too, numbered by their position.
pub(super) struct Atom {
    pub(super) relation: Name,
    pub(super) fields: Vec<(Name, Expr)>,
    pub(super) within: Option<Span>,
}

pub(super) struct Expr {
    pub(super) place: Place,
    pub(super) node: Node,
    /// Set by the checker.
    pub(super) of_type: Type,
}

pub(super) enum Node {
    Variable(Name),
    Literal(Value),
    /// `_`
    Any,
    Now,
    Arithmetic(Operator, Box<[Expr; 2]>),
    Clock(ClockPart, Box<Expr>, TimeZone),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Count,
    Sum,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Plus,
    Minus,
    Times,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClockPart {
    Hour,
    Weekday,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    pub(super) fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Unequal)
    }

    pub(super) fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }

    /// The comparison that says the same once its two sides have changed places.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            Self::Equal | Self::Unequal => self,
        }
    }
}

impl Expr {
    fn new(place: Place, node: Node) -> Self {
        Self { place, node, of_type: Type::Text }
    }

    pub(super) fn variable(&self) -> Option<usize> {
        if let Node::Variable(name) = &self.node { Some(name.index) } else { None }
    }

    pub(super) fn literal(&self) -> Option<&Value> {
        if let Node::Literal(value) = &self.node { Some(value) } else { None }
    }

    /// This and every expression inside it.
    pub(super) fn parts(&self) -> Vec<&Self> {
        let inner: &[Self] = match &self.node {
            Node::Arithmetic(_, sides) => &**sides,
            Node::Clock(_, time, _) => std::slice::from_ref(time),
            _ => &[],
        };
        [self].into_iter().chain(inner.iter().flat_map(Self::parts)).collect()
    }

    pub(super) fn each_part_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.node {
            Node::Arithmetic(_, sides) => sides.iter_mut().for_each(|side| side.each_part_mut(visit)),
            Node::Clock(_, time, _) => time.each_part_mut(visit),
            _ => {}
        }
    }

    pub(super) fn variables(&self) -> Variables {
        self.parts().into_iter().filter_map(Self::variable).fold(0, |set, variable| set | 1 << variable)
    }
}

impl Atom {
    pub(super) fn is_helper(&self) -> bool {
        self.relation.text.starts_with(char::is_uppercase)
    }
}

impl Condition {
    pub(super) fn atom(&self) -> Option<&Atom> {
        if let Form::Atom(atom) = &self.form { Some(atom) } else { None }
    }

    /// The body in its braces, if it has any.
    pub(super) fn inner(&self) -> &[Self] {
        match &self.form {
            Form::Not(body) | Form::Aggregate { body, .. } => body,
            _ => &[],
        }
    }

    /// The variable before its `=`.
    pub(super) fn target(&self) -> Option<&Expr> {
        match &self.form {
            Form::Assign { target, .. } | Form::Aggregate { target, .. } => Some(target),
            _ => None,
        }
    }

    /// The expressions outside its braces. An aggregated variable belongs to the braces.
    pub(super) fn exprs(&self) -> Vec<&Expr> {
        match &self.form {
            Form::Atom(atom) => atom.fields.iter().map(|(_, term)| term).collect(),
            Form::Not(_) => Vec::new(),
            Form::Assign { target: left, value: right } | Form::Compare { left, right, .. } => vec![left, right],
            Form::Aggregate { target: value, .. } | Form::Like { value, .. } => vec![value],
            Form::In { value, list, .. } => [value].into_iter().chain(list).collect(),
        }
    }

    /// As [`Condition::exprs`], with the aggregated variable and the body in its braces.
    pub(super) fn parts_mut(&mut self) -> (Vec<&mut Expr>, Option<&mut Expr>, &mut [Self]) {
        match &mut self.form {
            Form::Atom(atom) => (atom.fields.iter_mut().map(|(_, term)| term).collect(), None, &mut []),
            Form::Not(body) => (Vec::new(), None, body),
            Form::Assign { target: left, value: right } | Form::Compare { left, right, .. } => {
                (vec![left, right], None, &mut [])
            }
            Form::Aggregate { target, over, body, .. } => (vec![target], over.as_mut(), body),
            Form::In { value, list, .. } => ([value].into_iter().chain(list).collect(), None, &mut []),
            Form::Like { value, .. } => (vec![value], None, &mut []),
        }
    }
}

/// Every condition in a body, at any depth.
pub(super) fn all_conditions(body: &[Condition]) -> Vec<&Condition> {
    body.iter().flat_map(|condition| [condition].into_iter().chain(all_conditions(condition.inner()))).collect()
}

impl Clause {
    pub(super) fn conditions(&self) -> Vec<&Condition> {
        all_conditions(&self.body)
    }

    pub(super) fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.conditions().into_iter().filter_map(Condition::atom)
    }

    pub(super) fn helper(&self) -> Option<&Atom> {
        if let Conclusion::Helper(atom) = &self.conclusion { Some(atom) } else { None }
    }

    /// The name of its head or helper.
    pub(super) fn name(&self) -> &Name {
        match &self.conclusion {
            Conclusion::Head { name, .. } => name,
            Conclusion::Helper(atom) => &atom.relation,
        }
    }
}

impl Conclusion {
    pub(super) fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Head { sentence, .. } => sentence.iter_mut().collect(),
            Self::Helper(atom) => atom.fields.iter_mut().map(|(_, term)| term).collect(),
        }
    }
}
