//! A user's own rules: Datalog files that a policy names, which are read and interpreted at run time.
//!
//! `syntax` parses them, `check` makes them one program, and `plan` orders each body and chooses indexes.
//! `run` keeps the [`Tables`] and judges a payout, and `proof` says why. `review` reads a program without running it.

mod cell;
mod check;
mod declared;
mod diagnostic;
mod head_kind;
mod number;
mod plan;
mod program;
mod proof;
mod review;
mod run;
mod slice_set;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeSet;
use std::fmt;

pub(crate) use declared::{ObservationRow, RequestValues};
pub(crate) use diagnostic::{Diagnostic, RuleErrors};
pub(crate) use head_kind::HeadKind;
pub(crate) use number::Number;
pub(crate) use program::{Column, Head, Origin, Relation, Slot};
pub(crate) use proof::{Derivation, Detail, HeadProof, MatchedRow, ProofStep};
pub(crate) use review::{FieldUse, influence};
pub(crate) use run::{Approval, Failure, Finding, Judgement, Payout, Row, RowSource, Scope, Tables};
pub(crate) use source::{Location, RuleFile};
pub(crate) use value::{Input, Type, Value};

use crate::model::text::folded;
use crate::model::{Field, Kind};

/// The reason that a payout has if an enforced rule could not be run.
pub(crate) const RULE_FAILED: &str = "rule_failed";
/// The invariant of every `block` and `watch` rule, and of [`RULE_FAILED`].
pub(crate) const OWN_RULES: &str = "own_rules";
/// The invariant of every `require` rule.
pub(crate) const REQUIRES_APPROVAL: &str = "requires_approval";

/// A policy's rule files, checked and planned. It never changes.
pub(crate) struct OwnRules {
    program: program::Program,
    plan: plan::Plan,
    /// The relation of each built-in kind.
    built_in_kinds: Vec<Option<usize>>,
    /// Whether each kind can have fields to check. Most have none, and every observation asks.
    kinds_with_fields: Vec<bool>,
    /// The relation of each new kind, by its name.
    new_kinds: foldhash::HashMap<String, usize>,
}

/// A clause as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClauseText {
    /// Its place among all the clauses of all the files.
    pub(crate) number: usize,
    /// The name of its head or helper.
    pub(crate) name: String,
    pub(crate) location: Location,
    pub(crate) text: String,
    pub(crate) description: Option<String>,
}

/// The numbers of the clauses that are left out of a judgement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SwitchedOff(pub(crate) BTreeSet<usize>);

impl OwnRules {
    /// Reads the files as one program. No head may be named like one of `built_in_reasons`.
    pub(crate) fn load(files: Vec<RuleFile>, built_in_reasons: &[&str]) -> Result<Self, RuleErrors> {
        let program = check::check(source::Sources::new(files), built_in_reasons)?;
        let plan = plan::plan(&program).map_err(|problem| RuleErrors::new(vec![problem], &program.sources))?;
        let relation = |kind: &Kind| program.relations.iter().position(|known| known.origin == Origin::BuiltIn(*kind));
        let new = program.relations.iter().enumerate().filter(|(_, known)| known.origin == Origin::Declared);
        let new_kinds = new.map(|(number, known)| (known.name.clone(), number)).collect();
        let built_in_kinds = Kind::ALL.iter().map(relation).collect();
        let mut rules = Self { built_in_kinds, kinds_with_fields: Vec::new(), new_kinds, program, plan };
        rules.kinds_with_fields = Kind::ALL.iter().map(|kind| rules.has_fields_to_check(*kind)).collect();
        Ok(rules)
    }

    pub(crate) fn files(&self) -> &[RuleFile] {
        &self.program.sources.files
    }

    /// Sorted by name.
    pub(crate) fn heads(&self) -> &[Head] {
        &self.program.heads
    }

    pub(crate) fn clause_count(&self) -> usize {
        self.program.clauses.len()
    }

    pub(crate) fn clause(&self, number: usize) -> ClauseText {
        let (clause, sources) = (&self.program.clauses[number], &self.program.sources);
        ClauseText {
            number,
            name: clause.name().text.to_string(),
            location: sources.locate(clause.place),
            text: sources.text(clause.place).to_owned(),
            description: clause.description.clone(),
        }
    }

    /// The numbers of the clauses of a head or a helper.
    pub(crate) fn clauses_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.clause_count()).filter(move |number| self.program.clauses[*number].name().text == name)
    }

    /// The clauses that `--without` means by a name: a head, a helper, an invariant or a clause's `FILE:LINE:COLUMN`.
    pub(crate) fn clauses_meant_by(&self, name: &str) -> Vec<usize> {
        let heads = self.heads().iter().filter(|head| head.kind.invariant() == name);
        let is_there =
            |clause: &usize| self.program.sources.locate(self.program.clauses[*clause].place).to_string() == name;
        let placed = (0..self.clause_count()).filter(|_| name.contains(':')).filter(is_there);
        heads.flat_map(|head| head.clauses.iter().copied()).chain(self.clauses_named(name)).chain(placed).collect()
    }

    /// The head of a clause. A helper's has none.
    pub(crate) fn head_of(&self, clause: usize) -> Option<&Head> {
        self.heads().iter().find(|head| head.clauses.contains(&clause))
    }

    /// Every role that a `require` or an `approval` atom names, with its letter case folded.
    pub(crate) fn roles(&self) -> BTreeSet<String> {
        let mut roles = BTreeSet::new();
        for head in self.heads() {
            if let HeadKind::Require { roles: required, .. } = &head.kind {
                roles.extend(required.iter().cloned());
            }
        }
        for used in self.fields_read() {
            if self.relations()[used.relation].columns[used.column].slot == Slot::Field(Field::Role) {
                roles.extend(used.constants.iter().map(|role| folded(&role.to_string())));
            }
        }
        roles
    }

    /// Everything that an atom can name. A relation's number is its place here.
    pub(crate) fn relations(&self) -> &[Relation] {
        &self.program.relations
    }

    /// The kinds that have an `event` declaration, each with its number.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = (usize, &Relation)> {
        self.relations().iter().enumerate().filter(|(_, relation)| relation.declared_at.is_some())
    }

    /// The relation of a built-in kind.
    #[inline]
    pub(crate) fn relation_of(&self, kind: Kind) -> Option<usize> {
        *self.built_in_kinds.get(kind as usize)?
    }

    pub(crate) fn reads(&self, relation: usize) -> bool {
        self.plan.table_of[relation].is_some()
    }

    pub(crate) fn reads_refunds(&self) -> bool {
        self.reads(program::REFUND)
    }

    /// If not, rules cannot tell an open refund from an unknown or a paid one.
    pub(crate) fn reads_refund_states(&self) -> bool {
        let table = self.plan.table_of[program::REFUND].map(|table| &self.plan.tables[table]);
        table.is_some_and(|table| table.columns.iter().any(|column| column.slot == Slot::State))
    }

    /// If not, a [`Payout`] need not list its approvals.
    pub(crate) fn reads_approvals(&self) -> bool {
        self.reads(program::APPROVAL) || self.heads().iter().any(|head| matches!(head.kind, HeadKind::Require { .. }))
    }

    /// If so, every observation needs its `at`.
    pub(crate) fn reads_time(&self) -> bool {
        self.plan.reads_time
    }
}

/// Rules are the same if their files are.
impl PartialEq for OwnRules {
    fn eq(&self, other: &Self) -> bool {
        self.files() == other.files()
    }
}

impl Eq for OwnRules {}

impl fmt::Debug for OwnRules {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("OwnRules").field(&self.files()).finish()
    }
}
