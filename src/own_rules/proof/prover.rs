//! Builds a proof by walking a routine's steps with the frame of a match.

use super::{Derivation, Detail, HeadProof, MatchedRow, Pattern, ProofStep};
use crate::limits;
use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::plan::{Access, Action, Aggregate, Read, Routine, Step};
use crate::own_rules::review::condition_in_words;
use crate::own_rules::run::{Frame, Interpreter, Ran};
use crate::own_rules::syntax::{Atom, Clause, Condition, Expr, Variables};
use crate::own_rules::{HeadKind, OwnRules, Payout, SwitchedOff, Tables, Value};

struct Prover<'t> {
    rules: &'t OwnRules,
    interpreter: Interpreter<'t>,
    breadth: usize,
    steps_left: usize,
    depth: usize,
    /// The calls whose lack of answers is being explained. A recursive helper is not explained by itself.
    open_calls: Vec<(usize, Cells)>,
}

impl Tables {
    /// A proof for each head in the payout's scope. An aggregate lists at most `breadth` matches.
    pub(crate) fn prove(&self, payout: &Payout, switched_off: &SwitchedOff, breadth: usize) -> Vec<HeadProof> {
        let (rules, mut proofs) = (&*self.rules, Vec::new());
        for (number, head) in rules.heads().iter().enumerate().filter(|(_, head)| payout.scope.runs(&head.kind)) {
            let mut interpreter = Interpreter::new(self, payout, switched_off);
            interpreter.keeps_derivations = true;
            let mut prover = Prover { rules, interpreter, breadth, steps_left: 0, depth: 0, open_calls: Vec::new() };
            let routines = rules.plan.heads[number].iter().map(|routine| &rules.plan.routines[*routine]);
            let routines = routines.filter(|routine| !switched_off.0.contains(&routine.clause));
            let roles = if let HeadKind::Require { roles, .. } = &head.kind { &roles[..] } else { &[] };
            proofs.push(HeadProof {
                name: head.name,
                head: number,
                clauses: routines.map(|routine| prover.head_clause(routine)).collect(),
                approvals: payout.approvals_in(roles).iter().map(|approval| approval.observation).collect(),
            });
        }
        proofs
    }
}

impl<'t> Prover<'t> {
    fn head_clause(&mut self, routine: &'t Routine) -> Derivation {
        self.steps_left = limits::RULE_PROOF_STEPS.saturating_add(self.breadth.saturating_mul(8));
        (self.depth, self.open_calls) = (0, Vec::new());
        let frame = Interpreter::frame(routine);
        let holds = self.interpreter.has_match(&routine.steps, &mut frame.clone());
        let steps = holds.and_then(|_| self.search(self.clause(routine), &routine.steps, &frame));
        let failure = steps.as_ref().err().copied();
        self.interpreter.recover(failure);
        let clause = self.rules.clause(routine.clause);
        Derivation { clause, holds: holds == Ok(true), steps: steps.unwrap_or_default(), failure }
    }

    fn clause(&self, routine: &Routine) -> &'t Clause {
        &self.rules.program.clauses[routine.clause]
    }

    fn derivation(&self, routine: &Routine, steps: Vec<ProofStep>) -> Derivation {
        let holds = steps.iter().all(|step| step.holds);
        Derivation { clause: self.rules.clause(routine.clause), holds, steps, failure: None }
    }

    /// A match of the steps, or else of as many at the front as have one, followed by the step that fails.
    fn search(&mut self, clause: &'t Clause, steps: &'t [Step], frame: &[Cell]) -> Ran<Vec<ProofStep>> {
        let mut best = (0, Frame::from_slice(frame));
        for length in [steps.len()].into_iter().chain(1..steps.len()) {
            let mut found = Frame::from_slice(frame);
            let has_match = self.interpreter.has_match(&steps[..length], &mut found)?;
            if has_match {
                best = (length, found);
            }
            if has_match == (length == steps.len()) {
                break;
            }
        }
        let (length, frame) = best;
        let mut proof = self.walk(clause, &steps[..length], &frame)?;
        if let Some(failing) = steps.get(length) {
            proof.extend(self.step(clause, failing, &frame, false)?);
        }
        Ok(proof)
    }

    fn walk(&mut self, clause: &'t Clause, steps: &'t [Step], frame: &[Cell]) -> Ran<Vec<ProofStep>> {
        steps.iter().filter_map(|step| self.step(clause, step, frame, true).transpose()).collect()
    }

    fn step(&mut self, clause: &'t Clause, step: &'t Step, frame: &[Cell], holds: bool) -> Ran<Option<ProofStep>> {
        let Some(condition) = clause.conditions().into_iter().find(|one| one.place == step.place) else {
            return Ok(None);
        };
        let known = (condition.needs | condition.gives) & if holds { Variables::MAX } else { step.bound };
        let (mut variables, mut shown) = (Vec::new(), vec![None; clause.variables.len()]);
        for (index, variable) in clause.variables.iter().enumerate().filter(|(index, _)| known >> index & 1 == 1) {
            let value = self.interpreter.value(variable.of_type, frame[index], variable.is_currency);
            let is_text = variable.of_type.is_textual();
            shown[index] = Some(if is_text { value.quoted() } else { self.interpreter.spoken(&value, Some(variable)) });
            variables.push((variable.name.to_string(), value));
        }
        (self.steps_left, self.depth) = (self.steps_left.saturating_sub(1), self.depth + 1);
        let detail = self.detail(clause, condition, step, frame, holds)?;
        self.depth -= 1;
        let program = &self.rules.program;
        let (location, text) = (program.sources.locate(step.place), program.sources.text(step.place).to_owned());
        let words = condition_in_words(program, condition, step.bound, &shown);
        Ok(Some(ProofStep { location, text, words, holds, variables, detail }))
    }

    fn is_full(&self) -> bool {
        self.steps_left == 0 || self.depth >= limits::RULE_PROOF_DEPTH
    }

    fn detail(
        &mut self,
        clause: &'t Clause,
        condition: &Condition,
        step: &'t Step,
        frame: &[Cell],
        holds: bool,
    ) -> Ran<Detail> {
        match (&step.action, condition.atom()) {
            (Action::Read(read), Some(atom)) if holds => self.found(atom, read, frame[read.row_slot].index()),
            (Action::Read(read), Some(atom)) => self.missing(atom, read, step.bound, frame),
            (Action::Not(body), _) if !self.is_full() => Ok(Detail::Not(self.search(clause, body, frame)?)),
            (Action::Aggregate(aggregate), _) => self.aggregate(clause, aggregate, frame),
            (Action::Read(_) | Action::Not(_), _) => Ok(Detail::LeftOut),
            (Action::Compare(..) | Action::Assign(..) | Action::Filter(..) | Action::AmongOrders(..), _) => {
                Ok(Detail::Computed)
            }
        }
    }

    fn aggregate(&mut self, clause: &'t Clause, aggregate: &'t Aggregate, frame: &[Cell]) -> Ran<Detail> {
        let (mut frame, mut frames) = (Frame::from_slice(frame), Vec::new());
        let most = self.breadth.min(self.steps_left);
        self.interpreter.each_match(&aggregate.body, &mut frame, &mut |_, frame| {
            frames.push(Frame::from_slice(frame));
            Ok(frames.len() > most)
        })?;
        let mut matches = Vec::new();
        while matches.len() < frames.len().min(most) && !self.is_full() {
            matches.push(self.walk(clause, &aggregate.body, &frames[matches.len()])?);
        }
        Ok(Detail::Aggregate { has_more: matches.len() < frames.len(), matches })
    }

    fn found(&mut self, atom: &Atom, read: &Read, row: u32) -> Ran<Detail> {
        if !atom.is_helper() {
            return Ok(Detail::Row(self.row(atom, read, row)));
        }
        let Some((routine, mut frame)) = self.interpreter.derivation(row).filter(|_| !self.is_full()) else {
            return Ok(Detail::LeftOut);
        };
        let (routine, tuple) = (&self.rules.plan.routines[routine], self.interpreter.row(read.access, row).2);
        let columns = self.rules.program.relation(atom).columns.iter().zip(tuple);
        let values = columns.map(|(column, cell)| self.interpreter.value(column.of_type, cell, false)).collect();
        frame[routine.call_slot] = Cell::ABSENT;
        let steps = self.walk(self.clause(routine), &routine.steps, &frame)?;
        Ok(Detail::Tuple { values, derivation: Box::new(self.derivation(routine, steps)) })
    }

    fn row(&self, atom: &Atom, read: &Read, row: u32) -> MatchedRow {
        let (plan, relation) = (&self.rules.plan, atom.relation.index);
        let (source, at, cells) = self.interpreter.row(read.access, row);
        let kept = plan.table_of[relation].iter().flat_map(|table| &plan.tables[*table].columns).zip(&cells);
        let named = kept.filter(|(kept, cell)| {
            **cell != Cell::ABSENT && atom.fields.iter().any(|(field, _)| field.index == kept.column)
        });
        let fields = named.map(|(kept, cell)| {
            let column = &self.rules.relations()[relation].columns[kept.column];
            (column.name.clone(), self.interpreter.decode(column.of_type, *cell, column.is_currency()))
        });
        MatchedRow { relation, source, at, fields: fields.collect() }
    }

    fn missing(&mut self, atom: &Atom, read: &Read, bound: Variables, frame: &[Cell]) -> Ran<Detail> {
        let (program, key) = (&self.rules.program, self.interpreter.key(read, frame)?);
        let fields = atom.fields.iter().map(|(field, term)| {
            let column = program.column(atom, field);
            (column.name.clone(), self.known_value(term, bound, frame, column.is_currency()))
        });
        let pattern = Pattern { relation: atom.relation.index, fields: fields.collect() };
        let procedure = match read.access {
            Access::Call { procedure, .. } => procedure,
            Access::Latest(table) => {
                let instead = self.interpreter.latest_row(table, &key).map(|row| self.row(atom, read, row));
                return Ok(Detail::NoRow { pattern, instead });
            }
            _ => return Ok(Detail::NoRow { pattern, instead: None }),
        };
        let (call, mut clauses) = ((procedure, key.clone()), Vec::new());
        if !self.open_calls.contains(&call) {
            self.open_calls.push(call);
            for routine in self.interpreter.routines(procedure, &key) {
                let routine = &self.rules.plan.routines[routine];
                if let Some(frame) = self.interpreter.enter(routine, &key)?.filter(|_| !self.is_full()) {
                    let steps = self.search(self.clause(routine), &routine.steps, &frame)?;
                    // A clause that holds gives other tuples, as for `Same(x, x)`, and so explains nothing.
                    clauses.extend(Some(self.derivation(routine, steps)).filter(|clause| !clause.holds));
                }
            }
            self.open_calls.pop();
        }
        Ok(Detail::NoTuple { pattern, clauses })
    }

    fn known_value(&mut self, term: &Expr, bound: Variables, frame: &[Cell], is_currency: bool) -> Option<Value> {
        match term.variable() {
            Some(index) => {
                (bound >> index & 1 == 1).then(|| self.interpreter.value(term.of_type, frame[index], is_currency))
            }
            None => term.literal().cloned(),
        }
    }
}
