//! A checked program: its relations, heads and clauses.

use super::source::{Place, Sources};
use super::syntax::{Atom, Clause, Name};
use super::{HeadKind, Type};
use crate::model::{Field, Kind};

/// The numbers of the relations that every program has.
pub(super) const PAYOUT: usize = 0;
pub(super) const REFUND: usize = 1;
pub(super) const APPROVAL: usize = 2;

pub(super) struct Program {
    pub(super) relations: Vec<Relation>,
    /// In the order of their names, since the order of files and clauses plays no part.
    pub(super) heads: Vec<Head>,
    pub(super) clauses: Vec<Clause>,
    pub(super) sources: Sources,
}

/// What an atom can name.
pub(crate) struct Relation {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    pub(crate) columns: Vec<Column>,
    /// The keys of `latest by`, as places in `columns`.
    pub(crate) latest_by: Option<Vec<usize>>,
    pub(crate) description: Option<String>,
    pub(super) declared_at: Option<Place>,
    /// A helper's clauses.
    pub(super) clauses: Vec<usize>,
    /// Helpers that call each other share this number.
    pub(super) cycle: usize,
    /// Whether a helper starts from the payout or from facts, so that it is cheap to call with no arguments.
    pub(super) is_anchored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Payout,
    Refund,
    Approval,
    BuiltIn(Kind),
    /// A kind that the engine gives no meaning, even if a [`Kind`] has its name.
    Declared,
    Helper,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) of_type: Type,
    pub(crate) is_optional: bool,
    pub(crate) slot: Slot,
}

/// Which of a row's values the tables ask the engine for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Field(Field),
    /// By its place in the `event` declaration. For `payout` and `refund`, that is the one of `refund.requested`.
    Declared(usize),
    Id,
    Actor,
    Seq,
    Total,
    State,
    Live,
    /// It is never asked for, since every row comes with its time.
    At,
}

/// All the clauses with one name.
#[derive(Debug)]
pub(crate) struct Head {
    pub(crate) name: &'static str,
    pub(crate) kind: HeadKind,
    pub(crate) clauses: Vec<usize>,
}

impl Relation {
    pub(super) fn new(name: &str, origin: Origin, columns: Vec<Column>) -> Self {
        let (name, clauses) = (name.to_owned(), Vec::new());
        let (latest_by, description, declared_at) = (None, None, None);
        Self { name, origin, columns, latest_by, description, declared_at, clauses, cycle: 0, is_anchored: false }
    }

    /// The fields of its `event` declaration, in the order of [`Slot::Declared`].
    pub(crate) fn declared_fields(&self) -> impl Iterator<Item = &Column> {
        self.declared().iter()
    }

    /// Declared fields come after all others.
    #[inline]
    pub(super) fn declared(&self) -> &[Column] {
        match self.columns.last().map(|last| last.slot) {
            Some(Slot::Declared(last)) => &self.columns[self.columns.len() - 1 - last..],
            _ => &[],
        }
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

impl Column {
    pub(super) fn is_money(&self) -> bool {
        matches!(self.slot, Slot::Field(Field::Amount) | Slot::Total)
    }

    pub(super) fn is_currency(&self) -> bool {
        self.slot == Slot::Field(Field::Currency)
    }
}

impl Program {
    pub(super) fn relation(&self, atom: &Atom) -> &Relation {
        &self.relations[atom.relation.index]
    }

    pub(super) fn column(&self, atom: &Atom, field: &Name) -> &Column {
        &self.relation(atom).columns[field.index]
    }

    /// Whether the atom calls a helper that depends on the clause's own.
    pub(super) fn is_recursive(&self, clause: &Clause, atom: &Atom) -> bool {
        atom.is_helper() && clause.helper().is_some_and(|own| self.relation(own).cycle == self.relation(atom).cycle)
    }
}
