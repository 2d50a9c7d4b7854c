//! Runs the rules on a question's slices, and turns what they derive into records.

use smallvec::SmallVec;

use super::record::{Alert, Decision, Origin, Reason, Record, TicketReport, Verdict, Violation};
use super::slicer::{Derivation, OwnRun, Question, Sink, Slice, Slicer, reason_of};
use super::state::{Admitted, Effect, Stated, Version};
use super::view::View;
use crate::Observation;
use crate::model::{Field, Seldom, Time};
use crate::ontology::sorts::{Attempt, Label, NONE, Refusal, Report, Step, Ticket};
use crate::ontology::{Fact, Inputs, Outputs, Program, Purpose, Row, Shaper, facts, gather, programs, recall};
use crate::own_rules::{Judgement, Scope, Tables, Value};

/// The status of a ticket for which the rule that gives one is switched off.
const UNDETERMINED: &str = "undetermined";

/// How programs are run. Every mode gives the same records.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Memoised,
    #[cfg(test)]
    Unmemoised,
    /// Keeps each run for a proof, which shows at most this many like facts.
    Traced {
        breadth: usize,
    },
}

pub(super) struct Judge<'j> {
    view: View<'j>,
    mode: Mode,
    derivations: Seldom<Vec<Derivation>>,
    /// What the built-in rules have derived. Each run adds to it.
    rows: Outputs,
    /// Which own rules judge a request.
    request_scope: Scope,
    /// What own rules said of the last payout.
    own: Seldom<OwnVerdict>,
}

struct OwnVerdict {
    reasons: Vec<Reason>,
    watched: Vec<Reason>,
    judgement: Judgement,
}

/// Runs a program on the inputs that it declares.
macro_rules! run {
    ($judge:expr, $program:ident, $slicer:expr) => {{
        const NUMBER: usize = gather!($program, number);
        struct Asked<'a>(&'a Slicer<'a>);
        impl Inputs<NUMBER> for Asked<'_> {
            #[inline(always)]
            fn policy_key(&self) -> (u64, u32) {
                self.0.policy().key()
            }
            #[inline(always)]
            fn gather_policy(&self, shaper: &mut Shaper<NUMBER>) {
                gather!($program, policy, self.0, shaper)
            }
            #[inline(always)]
            fn gather_rest(&self, shaper: &mut Shaper<NUMBER>) {
                // The compiler knows that no write to the facts changes a copy.
                let slicer = *self.0;
                gather!($program, rest, slicer, shaper)
            }
        }
        $judge.run(&programs::$program, &Asked($slicer), &|slice| gather!($program, all, $slicer, slice))
    }};
}

impl<'j> Judge<'j> {
    #[inline]
    pub(super) fn new(view: View<'j>, mode: Mode) -> Self {
        Self {
            view,
            mode,
            derivations: Seldom::default(),
            rows: Outputs::new(),
            request_scope: Scope::Watched,
            own: Seldom::default(),
        }
    }

    pub(super) fn into_derivations(mut self) -> Vec<Derivation> {
        self.derivations.take().map(|it| *it).unwrap_or_default()
    }

    /// The decision or the violations that an observation gives.
    pub(super) fn records(&mut self, observation: &Observation, admitted: &Admitted) -> Vec<Record> {
        let mut records = Vec::new();
        self.add_records(observation, admitted, &mut records);
        records
    }

    #[inline(always)]
    pub(super) fn add_records(&mut self, observation: &Observation, admitted: &Admitted, records: &mut Vec<Record>) {
        if !admitted.is_judged() {
            return;
        }
        self.object(admitted);
        match (&admitted.effect, admitted.ticket) {
            (Effect::Payout { step: Step::Request, attempt, .. }, _) => {
                records.reserve_exact(1);
                records.push(Record::Decision(self.decision(observation, admitted.at, *attempt)));
            }
            (_, Some(ticket)) if self.has_objection() => {
                records.extend(self.violations(observation.id(), admitted, ticket));
            }
            _ => {}
        }
    }

    /// Whether no rule, built in or own, stands against a payout.
    pub(super) fn allows(&mut self, admitted: &Admitted) -> bool {
        self.object(admitted);
        !self.has_objection()
    }

    /// Whether a request is allowed, and what all own rules make of it, `never` rules too.
    pub(super) fn judge_with_never_rules(mut self, admitted: &Admitted) -> (bool, Judgement) {
        self.request_scope = Scope::Claimed;
        (self.allows(admitted), self.own.take().map(|own| own.judgement).unwrap_or_default())
    }

    #[inline]
    fn has_objection(&self) -> bool {
        !self.rows.is_empty() || !self.own_reasons().is_empty()
    }

    #[inline]
    fn own_reasons(&self) -> &[Reason] {
        self.own.as_ref().map_or(&[], |own| &own.reasons)
    }

    /// Derives the reasons against an observation: those of the built-in rules in `rows`, and the others in `own`.
    #[inline(always)]
    pub(super) fn object(&mut self, admitted: &Admitted) {
        let (view, Some(ticket)) = (self.view, admitted.ticket) else { return };
        let question = match &admitted.effect {
            Effect::Payout { step, attempt, stated } => {
                let scope = if *step == Step::Request { self.request_scope } else { Scope::Enforced };
                let question = Question::Payout { step: *step, attempt: Some(*attempt), stated };
                let slicer = &mut Slicer::new(view, question, admitted.at, ticket, view.current(ticket));
                return self.payout(*step, slicer, scope, admitted.declared.as_ref().map_or(&[], |it| it));
            }
            Effect::Outside(terms, reported) if reported.report != Report::Failed => {
                let version = Version { label: Label(NONE), terms: *terms, started: view.next_observation() };
                let (step, stated) = (Step::Outside, &Stated::default());
                let question = Question::Payout { step, attempt: Some(reported.attempt), stated };
                let slicer = &mut Slicer::new(view, question, admitted.at, ticket, Some(&version));
                return self.payout(step, slicer, Scope::Outside, &[]);
            }
            Effect::Reported(reported) => Question::Report(reported),
            Effect::Ended(_, end) => Question::Ending(*end),
            _ => return,
        };
        self.outcome(&Slicer::new(view, question, admitted.at, ticket, view.current(ticket)))
    }

    pub(super) fn ticket_report(&mut self, ticket: Ticket, now: Time) -> TicketReport {
        TicketReport { ticket: self.view.ticket_id(ticket).into(), ..self.nameless_report(ticket, now) }
    }

    pub(super) fn nameless_report(&mut self, ticket: Ticket, now: Time) -> TicketReport {
        let (view, version) = (self.view, self.view.current(ticket));
        let slicer = |question| Slicer::new(view, question, now, ticket, version);
        let (stated, refusals): (_, Vec<_>);
        let mut reasons = Vec::new();
        self.status(&slicer(Question::Status(None)));
        if self.rows.iter().any(|row| facts::ToJudge::of(row).is_some()) {
            stated = Stated::default();
            let fresh = Question::Payout { step: Step::Request, attempt: None, stated: &stated };
            self.rows.clear();
            self.payout(Step::Request, &mut slicer(fresh), Scope::Enforced, &[]);
            let built_in = self.rows.iter().map(|row| row.relation.get().purpose.awaits_approval());
            refusals = built_in.chain(self.own_reasons().iter().map(Reason::awaits_approval)).map(refusal).collect();
            reasons = self.reasons();
            self.rows.clear();
            self.status(&slicer(Question::Status(Some(&refusals))));
        }
        let (mut status, mut intents, mut alerts) = (UNDETERMINED, SmallVec::new(), Vec::new());
        // Of several rows for one alert the last is told, as for a reason.
        for row in self.rows.chunk_by(|one, other| one.relation == other.relation).filter_map(<[Row]>::last) {
            match row.relation.get().purpose {
                Purpose::Status(name) => status = name,
                Purpose::Intent(name) => intents.push(name),
                Purpose::Alert(name) if !view.rulebook.is_release_1 => {
                    alerts.push(Alert { name, message: view.sentence(row) })
                }
                _ => {}
            }
        }
        intents.sort_unstable();
        TicketReport {
            ticket: "".into(),
            status,
            intents,
            alerts,
            reasons,
            money: version.map(|version| version.terms.money),
        }
    }

    /// Each pair of roles of which the first must approve the ticket before the second.
    pub(super) fn role_order(&mut self, ticket: Ticket) -> Vec<(String, String)> {
        let fresh = Question::Payout { step: Step::Request, attempt: None, stated: &Stated::default() };
        let slicer = Slicer::new(self.view, fresh, self.view.now(), ticket, self.view.current(ticket));
        run!(self, ROLE_ORDER, &slicer);
        let pairs = self.rows.iter().filter_map(facts::Precedes::of);
        pairs.map(|facts::Precedes(earlier, later)| (self.view.name(earlier), self.view.name(later))).collect()
    }

    fn payout(&mut self, step: Step, slicer: &mut Slicer, scope: Scope, declared: &[Option<Value>]) {
        if slicer.attempt_is_on_file() {
            // The payout program derives LeftOut too, so a proof has no need of this run.
            let mut query = self.untraced();
            run!(query, LEFT_OUT, slicer);
            if !query.rows.is_empty() {
                slicer.leave_out_the_attempt();
            }
        }
        run!(self, PAYOUT, slicer);
        if let Some(tables) = self.view.own_tables().filter(|_| slicer.goes_to_own_rules(step) || !declared.is_empty())
        {
            self.ask_own_rules(tables, step, slicer, scope, declared);
        }
        if step != Step::Request {
            self.outcome(slicer);
        }
    }

    #[inline(never)]
    fn ask_own_rules(
        &mut self,
        tables: &Tables,
        step: Step,
        slicer: &Slicer,
        scope: Scope,
        declared: &[Option<Value>],
    ) {
        let mut reasons = if declared.is_empty() { Vec::new() } else { slicer.declared_mismatches(tables, declared) };
        let mut judgement = Judgement::default();
        if slicer.goes_to_own_rules(step) {
            // The payout program derives Counts too, so a proof has no need of this run.
            let mut counting = self.untraced();
            if tables.rules().reads_approvals() && slicer.has_approvals() {
                run!(counting, COUNTING_APPROVALS, slicer);
            }
            let off = &self.view.rulebook.own_off;
            slicer.with_own_payout(scope, &counting.rows, |payout| {
                tables.judge_into(payout, off, &mut judgement);
                if let (Mode::Traced { breadth }, Some(run)) =
                    (self.mode, self.derivations.as_mut().and_then(|runs| runs.last_mut()))
                {
                    let (proofs, evidence) =
                        (tables.prove(payout, off, breadth), tables.evidence(payout, off, breadth));
                    run.own = Some(Box::new(OwnRun { judgement: judgement.clone(), proofs, evidence }));
                }
            });
            reasons.append(&mut slicer.own_reasons(tables, &judgement));
        }
        if !reasons.is_empty() || !judgement.is_empty() {
            let watched = judgement.watched.iter().map(|finding| reason_of(tables, finding)).collect();
            self.own = Some(OwnVerdict { reasons, watched, judgement }).into();
        }
    }

    #[inline(never)]
    fn outcome(&mut self, slicer: &Slicer) {
        run!(self, OUTCOME, slicer)
    }

    fn status(&mut self, slicer: &Slicer) {
        run!(self, STATUS, slicer)
    }

    #[inline]
    fn untraced(&self) -> Self {
        Self::new(self.view, if matches!(self.mode, Mode::Traced { .. }) { Mode::Memoised } else { self.mode })
    }

    #[inline(always)]
    fn run<const NUMBER: usize>(
        &mut self,
        program: &'static Program,
        inputs: &impl Inputs<NUMBER>,
        gather: &dyn Fn(&mut Slice),
    ) {
        if !matches!(self.mode, Mode::Memoised)
            || recall(program, inputs, self.view.switches(), &mut self.rows).is_none()
        {
            self.run_afresh(program, gather);
        }
    }

    #[cold]
    #[inline(never)]
    fn run_afresh(&mut self, program: &'static Program, gather: &dyn Fn(&mut Slice)) {
        let breadth = if let Mode::Traced { breadth } = self.mode { Some(breadth) } else { None };
        let (mut slice, off) = (Slice::new(breadth), self.view.switches());
        gather(&mut slice);
        if breadth.is_none() {
            return self.rows.extend(program.run_afresh(&slice.facts, off));
        }
        let (outputs, firings) = program.trace(&slice.facts, off);
        self.rows.extend_from_slice(&outputs);
        let facts = slice.facts.into_iter().zip(slice.bases).collect();
        self.derivations.get_or_insert_default().push(Derivation {
            program: program.name,
            facts,
            firings,
            outputs,
            own: None,
        });
    }

    #[inline(always)]
    fn decision(&self, request: &Observation, at: Time, attempt: Attempt) -> Decision {
        let (view, ticket) = (self.view, self.view.attempt(attempt).ticket);
        Decision {
            observation: request.id().into(),
            ticket: request.text(Field::Ticket).unwrap_or_else(|| view.ticket_id(ticket)).into(),
            attempt: view.attempt_id(attempt).into(),
            verdict: if self.has_objection() { Verdict::Block } else { Verdict::Allow },
            reasons: self.reasons(),
            watched: self.own.as_ref().map_or_else(Vec::new, |own| own.watched.clone()),
            at,
            money: view.current(ticket).map(|version| version.terms.money),
        }
    }

    /// One violation for each reason name, in the order of the names.
    #[cold]
    fn violations(&self, id: &str, admitted: &Admitted, ticket: Ticket) -> Vec<Record> {
        let (view, mut reasons) = (self.view, self.reasons());
        reasons.sort_by_key(|reason| reason.name);
        reasons.dedup_by(|later, first| {
            let repeats = later.name == first.name;
            if repeats {
                first.message = format!("{}; {}", first.message, later.message);
            }
            repeats
        });
        let terms = match &admitted.effect {
            Effect::Outside(terms, _) => Some(terms),
            Effect::Reported(reported) => {
                view.state.version_for(view.attempt(reported.attempt)).map(|version| &view.version(version).terms)
            }
            _ => view.current(ticket).map(|version| &version.terms),
        };
        let violation = |reason| Violation {
            observation: id.into(),
            ticket: view.ticket_id(ticket).into(),
            attempt: admitted.attempt().map(|attempt| view.attempt_id(attempt).into()),
            reason,
            at: admitted.at,
            money: terms.map(|terms| terms.money),
        };
        reasons.into_iter().map(|reason| Record::Violation(Box::new(violation(reason)))).collect()
    }

    #[inline]
    fn reasons(&self) -> Vec<Reason> {
        if self.has_objection() { self.told_reasons() } else { Vec::new() }
    }

    /// Of several rows for one reason the last is told: the latest approval, hold or attempt.
    #[inline(never)]
    fn told_reasons(&self) -> Vec<Reason> {
        let mut told = SmallVec::<[(&Row, &'static str, &'static str, Option<usize>); 4]>::new();
        for row in &self.rows {
            let Purpose::Reason { invariant, name, each, .. } = row.relation.get().purpose else { continue };
            let key = |row: &Row, each: Option<usize>| each.map(|column| row.values[column]);
            match told.iter_mut().find(|(known, _, other, by)| *other == name && key(known, *by) == key(row, each)) {
                Some(known) => known.0 = row,
                None => told.push((row, invariant, name, each)),
            }
        }
        let reason = |(row, invariant, name, each): (&Row, _, _, Option<usize>)| {
            let (columns, sorts) = (row.relation.get().columns, row.relation.sorts());
            let about = each.map(|at| (columns[at], self.view.show(sorts[at], row.values[at])));
            Reason { invariant, name, about, message: self.view.sentence(row), origin: Origin::BuiltIn(*row) }
        };
        let mut reasons = Vec::with_capacity(told.len() + self.own_reasons().len());
        told.iter().for_each(|told| reasons.push(reason(*told)));
        reasons.extend_from_slice(self.own_reasons());
        reasons
    }
}

fn refusal(awaits_approval: bool) -> Refusal {
    if awaits_approval { Refusal::Approval } else { Refusal::Other }
}
