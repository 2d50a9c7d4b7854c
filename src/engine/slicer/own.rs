//! Puts a payout to the policy's own rules.

use smallvec::SmallVec;

use super::{Question, Sink, Slice, Slicer};
use crate::engine::record::{Origin, Reason};
use crate::engine::state::{DeclaredTerms, TermsRow};
use crate::ontology::sorts::Step;
use crate::ontology::{self, Fact, RuleId, facts};
use crate::own_rules::{
    Approval, Finding, HeadKind, Input, Judgement, OWN_RULES, Payout, RULE_FAILED, Row, Scope, Slot, Tables, Value,
};

struct PayoutRow<'p> {
    terms: TermsRow<'p>,
    slicer: &'p Slicer<'p>,
}

impl Row for PayoutRow<'_> {
    fn get(&self, slot: Slot) -> Option<Input<'_>> {
        if slot != Slot::Total {
            return self.terms.get(slot);
        }
        let mut slice = Slice::new(None);
        self.slicer.order_total(&mut slice.rows(false));
        let total = slice.facts.first().and_then(facts::OrderTotal::of);
        total.map(|total| Input::Amount(total.1))
    }
}

impl<'s> Slicer<'s> {
    /// Own rules judge a payout with a version, but for the first dispatch of an attempt that they have passed.
    pub(in crate::engine) fn goes_to_own_rules(&self, step: Step) -> bool {
        let has_passed =
            step == Step::Dispatch && self.attempt.is_some_and(|(_, file)| file.allowed && !file.dispatched);
        self.version.is_some() && !has_passed
    }

    pub(in crate::engine) fn has_approvals(&self) -> bool {
        self.file.current_approvals().next().is_some()
    }

    /// Shows `ask` the payout as own rules see it. `counting` is the answer to the query for approvals that count.
    pub(in crate::engine) fn with_own_payout<T>(
        &self,
        scope: Scope,
        counting: &[ontology::Row],
        ask: impl FnOnce(&Payout) -> T,
    ) -> Option<T> {
        let ((version, _), state) = (self.version?, self.view.state);
        let approval = |row| {
            let facts::Counts(observation, reviewer, role) = facts::Counts::of(row)?;
            let at = self.file.approvals.iter().find(|approval| approval.observation == observation)?.at;
            let (reviewer, role) = (state.names.people.text(reviewer.0), state.names.words.text(role.0));
            Some(Approval { reviewer, role, at, observation: observation.0 })
        };
        let mut approvals = SmallVec::<[_; 4]>::new();
        counting.iter().filter_map(approval).for_each(|approval| approvals.push(approval));
        let terms = TermsRow {
            state,
            ticket: self.ticket,
            attempt: self.attempt.map(|(_, file)| file),
            terms: &version.terms,
            money: version.terms.money,
            declared: self.declared_terms(),
        };
        let (terms, left_out) = (PayoutRow { terms, slicer: self }, self.left_out().map(|(attempt, _)| attempt.0));
        Some(ask(&Payout { now: self.now, terms: &terms, approvals: &approvals, left_out, scope }))
    }

    fn declared_terms(&self) -> Option<&'s DeclaredTerms> {
        let is_outside = matches!(self.question, Question::Payout { step: Step::Outside, .. });
        self.view.state.own.declared_terms(self.file.current().filter(|_| !is_outside)?)
    }

    /// A `payload_mismatch` for each declared field that the payout states otherwise than its version.
    pub(in crate::engine) fn declared_mismatches(&self, tables: &Tables, stated: &[Option<Value>]) -> Vec<Reason> {
        let is_off = || RuleId::giving("payload_mismatch").any(|rule| self.view.switches().is_off(rule));
        let mut reasons = Vec::new();
        for (place, (field, stated)) in tables.rules().request_fields().iter().zip(stated).enumerate() {
            let Some(stated) = stated.as_ref().filter(|_| self.version.is_some()) else { continue };
            let requested = self.declared_terms().and_then(|terms| terms.values.get(place)?.as_ref());
            if requested != Some(stated) && !is_off() {
                let requested = requested.map_or("none".to_owned(), Value::to_string);
                let message = format!("it states {} {stated}, but the request has {requested}", field.name);
                let reason = Reason::new("payload_binding", "payload_mismatch", message, Origin::DeclaredField(place));
                reasons.push(Reason { about: Some(("field", field.name.clone())), ..reason });
            }
        }
        reasons
    }

    pub(in crate::engine) fn own_reasons(&self, tables: &Tables, judgement: &Judgement) -> Vec<Reason> {
        let doubt = self.declared_terms().and_then(|terms| terms.in_doubt).map(|field| {
            let field = &tables.rules().request_fields()[field].name;
            format!("the requests for this version state different values for `{field}`; request the refund again")
        });
        if judgement.is_empty() && doubt.is_none() {
            return Vec::new();
        }
        let failure = judgement.failure.clone().or(doubt);
        let failed = failure.map(|message| Reason::new(OWN_RULES, RULE_FAILED, message, Origin::RuleFailed));
        judgement.reasons.iter().map(|finding| reason_of(tables, finding)).chain(failed).collect()
    }
}

pub(in crate::engine) fn reason_of(tables: &Tables, finding: &Finding) -> Reason {
    let Finding { name, head, clause, needed, .. } = *finding;
    let kind = &tables.rules().heads()[head].kind;
    let origin = match kind {
        HeadKind::Require { roles, .. } => Origin::Require { head, clause, roles: roles.clone(), needed },
        _ => Origin::OwnRule { head, clause },
    };
    Reason::new(kind.invariant(), name, finding.sentence.clone(), origin)
}
