//! Runs every head on a payout, and gathers what they say.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::interpreter::USUAL_FRAME;
use super::{Approval, Failure, Frame, Interpreter, Payout, RowSource, Scope, Tables};
use crate::own_rules::cell::{Cell, Pools};
use crate::own_rules::plan::HeadClause;
use crate::own_rules::syntax::{Clause, Conclusion, Node};
use crate::own_rules::{HeadKind, OwnRules, SwitchedOff, Value};

/// Each list of findings is sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Judgement {
    /// Of `block`, and of `require` where approvals are lacking.
    pub(crate) reasons: Vec<Finding>,
    /// The sentence of the reason `rule_failed`, if the payout has it.
    pub(crate) failure: Option<String>,
    pub(crate) watched: Vec<Finding>,
    /// Of `never`.
    pub(crate) broken_claims: Vec<Finding>,
    /// The `watch` and `never` rules that could not be run. They block nothing.
    pub(crate) unenforced_failures: Vec<(&'static str, Failure)>,
    /// Every clause of a head whose body held, also where a `require` was met.
    pub(crate) held_clauses: SmallVec<[usize; 4]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) name: &'static str,
    /// Its place in [`OwnRules::heads`].
    pub(crate) head: usize,
    /// The first clause that held, whose sentence this is.
    pub(crate) clause: usize,
    pub(crate) sentence: String,
    /// For `require`: how many more reviewers must approve. Otherwise it is zero.
    pub(crate) needed: usize,
}

impl Judgement {
    /// Whether no clause held or failed.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.held_clauses.is_empty() && self.failure.is_none() && self.unenforced_failures.is_empty()
    }
}

impl Tables {
    /// It fills an empty judgement, as one that is returned would be copied.
    pub(crate) fn judge_into(&self, payout: &Payout, switched_off: &SwitchedOff, judgement: &mut Judgement) {
        let mut interpreter = Interpreter::without_rows(self, payout, switched_off);
        interpreter.encode_rows();
        interpreter.judge(&self.rules, judgement);
    }

    #[cfg(test)]
    pub(in crate::own_rules) fn judge(&self, payout: &Payout, switched_off: &SwitchedOff) -> Judgement {
        let mut judgement = Judgement::default();
        self.judge_into(payout, switched_off, &mut judgement);
        judgement
    }

    /// Every row that the judgement read, with the observations that joined the orders which it compared.
    ///
    /// Any part of the history that has these gives the same judgement, if it also has what
    /// [`Tables::replaced_by`] names for each of its observations.
    /// That holds only if `breadth` is enough for every window: of a longer one, this gives the latest rows.
    pub(crate) fn evidence(&self, payout: &Payout, switched_off: &SwitchedOff, breadth: usize) -> BTreeSet<RowSource> {
        let mut interpreter = Interpreter::new(self, payout, switched_off);
        (interpreter.evidence, interpreter.noted_per_window) = (Some(BTreeSet::new()), breadth);
        interpreter.judge(&self.rules, &mut Judgement::default());
        interpreter.evidence.unwrap_or_default()
    }

    /// As [`Tables::judge_into`], with a limit that a test can reach soon.
    #[cfg(test)]
    pub(in crate::own_rules) fn judge_within(&self, payout: &Payout, work: u64) -> Judgement {
        let switched_off = SwitchedOff::default();
        let mut interpreter = Interpreter::new(self, payout, &switched_off);
        interpreter.work_left = work;
        let mut judgement = Judgement::default();
        interpreter.judge(&self.rules, &mut judgement);
        judgement
    }
}

impl Payout<'_> {
    /// One approval for each reviewer who has approved in one of the roles.
    pub(in crate::own_rules) fn approvals_in(&self, roles: &[String]) -> SmallVec<[&Approval<'_>; 4]> {
        let mut found = SmallVec::<[&Approval; 4]>::new();
        for approval in self.approvals.iter().filter(|approval| roles.iter().any(|role| role == approval.role)) {
            if found.iter().all(|other| other.reviewer != approval.reviewer) {
                found.push(approval);
            }
        }
        found
    }
}

impl Interpreter<'_> {
    fn judge(&mut self, rules: &OwnRules, judgement: &mut Judgement) {
        judgement.failure = self.lacking_term();
        let (mut frame, work) = (Frame::from_buf([Cell::ABSENT; USUAL_FRAME]), self.work_left);
        // Enforced rules go first and the others get the whole limit afresh, so those cannot change a verdict.
        for round in &self.plan.rounds {
            self.work_left = work;
            // Every clause is run, even once one of its head has held, so that their order cannot hide a failure.
            for clause in round {
                if !self.is_about_other_payouts(clause) {
                    self.judge_clause(rules, clause, &mut frame, judgement);
                }
            }
        }
    }

    fn lacking_term(&mut self) -> Option<String> {
        let mut required = self.plan.required_terms.iter().filter(|_| self.payout.scope != Scope::Outside);
        let known_texts = [&self.plan.texts, &self.contents.texts];
        let pools = Pools(&known_texts);
        let (name, ..) = required.find(|(_, of_type, slot)| {
            pools.encode(&mut self.texts, *of_type, self.payout.terms.get(*slot)) == Cell::ABSENT
        })?;
        Some(format!("the request has no `{name}` that fits the policy's rules; request the refund again with one"))
    }

    fn judge_clause(&mut self, rules: &OwnRules, planned: &HeadClause, frame: &mut Frame, judgement: &mut Judgement) {
        let (head, routine) = (&rules.heads()[planned.head], &self.plan.routines[planned.routine]);
        if !self.payout.scope.runs(&head.kind) || self.switched_off.0.contains(&routine.clause) {
            return;
        }
        if frame.len() < routine.frame_size {
            frame.resize(routine.frame_size, Cell::ABSENT);
        }
        let frame = &mut frame[..routine.frame_size];
        frame.fill(Cell::ABSENT);
        let (clause, outcome) = (&rules.program.clauses[routine.clause], self.has_match(&routine.steps, frame));
        self.recover(outcome.err());
        match outcome {
            Ok(true) => judgement.held_clauses.push(routine.clause),
            Ok(false) => return,
            Err(failure) if head.kind.is_enforced() => {
                let location = rules.program.sources.locate(clause.place);
                let sentence = || format!("the rule {} at {location} could not be run: {failure}", head.name);
                judgement.failure.get_or_insert_with(sentence);
                return;
            }
            Err(failure) => return judgement.unenforced_failures.push((head.name, failure)),
        }
        let (findings, needed) = match &head.kind {
            HeadKind::Block => (&mut judgement.reasons, None),
            HeadKind::Require { count, roles } => (&mut judgement.reasons, Some(self.needed(*count, roles))),
            HeadKind::Watch => (&mut judgement.watched, None),
            HeadKind::Never => (&mut judgement.broken_claims, None),
        };
        if needed != Some(0) && findings.last().is_none_or(|finding| finding.head != planned.head) {
            let (sentence, needed) = (self.sentence(clause, frame), needed.unwrap_or(0));
            findings.push(Finding { name: head.name, head: planned.head, clause: routine.clause, sentence, needed });
        }
    }

    fn needed(&mut self, count: usize, roles: &[String]) -> usize {
        let approvals = self.payout.approvals_in(roles);
        approvals.iter().for_each(|approval| self.note(RowSource::Observation(approval.observation)));
        count.saturating_sub(approvals.len())
    }

    fn sentence(&mut self, clause: &Clause, frame: &[Cell]) -> String {
        let Conclusion::Head { sentence: pieces, .. } = &clause.conclusion else { return String::new() };
        let mut sentence = String::new();
        for piece in pieces {
            match &piece.node {
                Node::Literal(Value::Text(words)) => sentence.push_str(words),
                Node::Variable(name) => {
                    let variable = &clause.variables[name.index];
                    let value = self.value(variable.of_type, frame[name.index], variable.is_currency);
                    sentence.push_str(&self.spoken(&value, Some(variable)));
                }
                _ => sentence.push_str(&self.payout.now.spoken()),
            }
        }
        sentence
    }
}
