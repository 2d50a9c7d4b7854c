//! Finds the relation, field or head that each name stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::each;
use super::schema::find_column;
use crate::limits;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, Conclusion, Condition, Form, Name, Node};
use crate::own_rules::{Column, Head, HeadKind, Origin, RULE_FAILED, Relation, Slot, Type};

struct Relations<'p> {
    all: &'p mut Vec<Relation>,
    by_name: HashMap<String, usize>,
}

pub(super) fn resolve(program: &mut Program, built_in_reasons: &[&str]) -> Result<(), Vec<Problem>> {
    let mut rules = program.clauses.iter().filter(|clause| clause.helper().is_none() || !clause.body.is_empty());
    if let Some(clause) = rules.nth(limits::RULE_ITEMS) {
        return Err(vec![Problem::over_limit(clause.place, limits::RULE_ITEMS, "clauses, not counting facts")]);
    }
    let by_name = program.relations.iter().enumerate().map(|(index, known)| (known.name.clone(), index)).collect();
    let mut relations = Relations { all: &mut program.relations, by_name };
    each(program.clauses.iter_mut().enumerate(), |(number, clause)| match &mut clause.conclusion {
        Conclusion::Helper(atom) => relations.define(atom, number),
        Conclusion::Head { name, .. } if name.text == RULE_FAILED || built_in_reasons.contains(&&*name.text) => {
            let problem = Problem::new(name.place, format!("`{}` is a built-in reason", name.text));
            Err(problem.help(format!("choose another name, such as `own_{}`", name.text)))
        }
        Conclusion::Head { .. } => Ok(()),
    })?;
    each(&mut program.clauses, |clause| relations.resolve_body(&mut clause.body))
}

impl Relations<'_> {
    fn define(&mut self, atom: &mut Atom, clause: usize) -> Result<(), Problem> {
        let Name { text, place, .. } = &atom.relation;
        if let Some((_, term)) = atom.fields.iter().find(|(_, term)| matches!(term.node, Node::Any)) {
            return Err(Problem::new(term.place, "`_` gets no value in a head").help("write a variable or a constant"));
        }
        if !self.by_name.contains_key(text.as_str()) {
            if self.all.iter().filter(|known| known.origin == Origin::Helper).count() == limits::RULE_ITEMS {
                return Err(Problem::over_limit(*place, limits::RULE_ITEMS, "helpers"));
            }
            let columns = (0..atom.fields.len()).map(|number| {
                let name = format!("argument {}", number + 1);
                Column { name, of_type: Type::Text, is_optional: false, slot: Slot::Declared(number) }
            });
            self.by_name.insert(text.to_string(), self.all.len());
            self.all.push(Relation::new(text, Origin::Helper, columns.collect()));
        }
        self.resolve_atom(atom)?;
        self.all[atom.relation.index].clauses.push(clause);
        Ok(())
    }

    fn resolve_body(&self, body: &mut [Condition]) -> Result<(), Problem> {
        body.iter_mut().try_for_each(|condition| match &mut condition.form {
            Form::Atom(atom) => self.resolve_atom(atom),
            _ => self.resolve_body(condition.parts_mut().2),
        })
    }

    fn resolve_atom(&self, atom: &mut Atom) -> Result<(), Problem> {
        atom.relation.index = *self.by_name.get(atom.relation.text.as_str()).ok_or_else(|| self.unknown(atom))?;
        let relation = &self.all[atom.relation.index];
        if atom.is_helper() {
            let (has, given) = (relation.columns.len(), atom.fields.len());
            let cause = || format!("`{}` has {has} arguments in its first clause, and {given} here", relation.name);
            return if has == given { Ok(()) } else { Err(Problem::new(atom.relation.place, cause())) };
        }
        let mut named = BTreeSet::new();
        for (field, _) in &mut atom.fields {
            field.index = find_column(relation, field)?;
            if !named.insert(field.index) {
                let problem = Problem::new(field.place, format!("the field `{}` is named twice", field.text));
                return Err(problem.help("name it once, and compare its variable with `==` or `in`"));
            }
        }
        Ok(())
    }

    fn unknown(&self, atom: &Atom) -> Problem {
        let Name { text, place, .. } = &atom.relation;
        let (what, help) = if atom.is_helper() {
            ("helper", format!("define it with a clause, as in `{text}(x) <- ...;`"))
        } else if text.contains('.') {
            let guess =
                |field: &Name| format!("{}: {}", field.text, if field.text == "order" { "order" } else { "id" });
            let fields: Vec<_> = atom.fields.iter().map(|(field, _)| guess(field)).collect();
            ("kind", format!("declare it, as in `event {text}({});`", fields.join(", ")))
        } else {
            ("relation", "an atom names `payout`, `refund`, `approval`, a kind or a helper".to_owned())
        };
        let known = self.all.iter().map(|known| known.name.as_str());
        let near = known.filter(|name| strsim::osa_distance(name, text) <= 2);
        Problem::new(*place, format!("unknown {what} `{text}`")).help(help).or_spelling(text, near)
    }
}

/// Gathers the clauses of each name. This comes last, so that a file which is refused uses up no names.
pub(super) fn list_heads(program: &mut Program) -> Result<(), Vec<Problem>> {
    let mut heads = BTreeMap::<&str, (&Name, &HeadKind, Vec<usize>)>::new();
    each(program.clauses.iter().enumerate(), |(number, clause)| {
        let Conclusion::Head { name, kind, .. } = &clause.conclusion else { return Ok(()) };
        let (first, first_kind, clauses) = heads.entry(&name.text).or_insert((name, kind, Vec::new()));
        clauses.push(number);
        let Some(difference) = difference(first_kind, kind) else { return Ok(()) };
        let cause = format!("`{}` has {difference} at {}", name.text, program.sources.locate(first.place));
        Err(Problem::new(name.place, cause).help("clauses with one name give one reason, so rename one of them"))
    })?;
    each(heads.into_values(), |(name, kind, clauses)| {
        program.heads.push(Head { name: intern(name)?, kind: kind.clone(), clauses });
        Ok(())
    })?;
    for (index, head) in program.heads.iter().enumerate() {
        for clause in &head.clauses {
            if let Conclusion::Head { name, .. } = &mut program.clauses[*clause].conclusion {
                name.index = index;
            }
        }
    }
    Ok(())
}

fn difference(first: &HeadKind, other: &HeadKind) -> Option<&'static str> {
    match (first, other) {
        (HeadKind::Require { count, roles }, HeadKind::Require { count: other_count, roles: other_roles }) => {
            let is_same = count == other_count && BTreeSet::from_iter(roles) == BTreeSet::from_iter(other_roles);
            (!is_same).then_some("other roles, or another number of reviewers,")
        }
        _ => (first != other).then_some("another kind of head"),
    }
}

/// A reason's name lives as long as the process, so each is stored once and their number has a limit.
fn intern(name: &Name) -> Result<&'static str, Problem> {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name.text.as_str()) {
        return Ok(known);
    }
    if names.len() == limits::RULE_NAMES {
        return Err(Problem::over_limit(name.place, limits::RULE_NAMES, "names of rules in one process"));
    }
    let leaked: &'static str = Box::leak(name.text.as_str().into());
    names.insert(leaked);
    Ok(leaked)
}
