//! Asks the gate before a paying call, and tells it what results show.

use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::gate::{Answer, Caller, Gate, GateError, Reason};
use super::replies::Block;
use super::unrecorded::Unrecorded;
use crate::model::Kind;
use crate::model::text::quoted;
use crate::render::terminal::{notice, warn};
use crate::tools::{Ask, Books, Call, Payout, PayoutOutcome, ToolId, ToolMap, ToolResult};

/// How long to leave an unreachable gate alone, unless a payout needs it.
const RETRY_AFTER: Duration = Duration::from_secs(2);

pub(crate) struct Guard {
    pub(super) map: ToolMap,
    gate: Gate,
    /// For a token that fixes none.
    requester: String,
    pub(super) is_shadow: bool,
    caller: OnceLock<Caller>,
    backlog: Mutex<Backlog>,
}

/// Observations that the gate has not taken yet, oldest first. No payout is asked for before it has.
#[derive(Default)]
struct Backlog {
    observations: VecDeque<String>,
    last_failure: Option<Instant>,
    refused: Unrecorded,
}

impl Guard {
    pub(crate) fn new(map: ToolMap, gate: Gate, requester: String, is_shadow: bool) -> Self {
        Self { map, gate, requester, is_shadow, caller: OnceLock::new(), backlog: Mutex::default() }
    }

    /// Gives the attempt if the call may be made. In shadow mode that includes a block that was recorded.
    pub(super) fn ask(&self, ask: &Ask, call: &Call) -> Result<Payout, Block> {
        self.deliver([], true).map_err(Block::unjudged)?;
        let requester = self.caller().map_err(Block::unjudged)?.requester.as_ref().unwrap_or(&self.requester);
        match self.check_nothing_is_unrecorded(ask) {
            Err(block) if self.is_shadow => {
                warn(format_args!("shadow mode does not total this block: {}", block.cause))
            }
            checked => checked?,
        }
        let payout = self.map.payout(ask, call, &self.gate).map_err(Block::unjudged)?;
        if let Some(request) = payout.refund_requested(requester) {
            self.gate.state(&request).map_err(Block::by_gate)?.warnings.iter().for_each(warn);
        }
        let reasons = match self.gate.state(&payout.payout_requested()) {
            Ok(Answer { proceed: true, .. }) if payout.refund.is_ok() && payout.reduced_to().is_none() => {
                return Ok(payout);
            }
            Ok(answer) if answer.records.iter().any(|record| !record.reasons.is_empty()) => reasons(answer),
            Err(refusal @ GateError::Refused { .. }) => return Err(Block::by_gate(refusal)),
            // The gate may have reserved money for an allow that was lost on its way.
            lost => {
                if !self.is_shadow {
                    self.tell(payout.withdrawal());
                }
                if payout.reduced_to().is_some() {
                    return Err(Block::judged(&payout, Vec::new(), false));
                }
                return Err(Block::unjudged(match lost {
                    Ok(Answer { replayed: true, .. }) => "the gate's first answer was lost".to_owned(),
                    Ok(_) => "the gate gave no verdict on it".to_owned(),
                    Err(error) => error.to_string(),
                }));
            }
        };
        let status = self.gate.ticket_status(&payout.ticket).unwrap_or_default();
        let block = Block::judged(&payout, reasons, status.as_deref() == Some("awaiting_approval"));
        if !self.is_shadow {
            return Err(block);
        }
        self.gate.state(&payout.payout_shadowed()).map_err(Block::unjudged)?;
        notice(format_args!("shadow mode passes on a call that would be blocked: {}", block.cause));
        Ok(payout)
    }

    /// The gate would judge such a refund as if nothing were known of its order.
    fn check_nothing_is_unrecorded(&self, ask: &Ask) -> Result<(), Block> {
        let backlog = || self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(order) = ask.order().filter(|order| backlog().refused.has(order)) else { return Ok(()) };
        let is_payment_known = self.gate.order(order).map_err(Block::unjudged)?.is_some_and(|order| order.known);
        let Some((kind, cause)) = backlog().refused.gap(order, is_payment_known).cloned() else { return Ok(()) };
        Err(Block::refused(format_args!(
            "the gate refused to record the {kind} that was seen for order {}, so it cannot judge the refund: {cause}",
            quoted(order)
        )))
    }

    pub(super) fn report(&self, payout: &Payout, outcome: &PayoutOutcome) {
        // Without that kind the attempt stays in flight too, and the provider's webhook finds it by its amount.
        if matches!(outcome, PayoutOutcome::Pending { .. }) && !self.may_state(Kind::RefundObserved) {
            return;
        }
        self.tell(payout.report(outcome));
    }

    pub(super) fn learn(&self, tool: ToolId, call: &Call, result: &ToolResult) {
        match self.map.observations(tool, call, result) {
            Ok(observations) => self.tell(observations),
            Err(error) => warn(format_args!("the result of {} gave no observation: {error}", call.tool)),
        }
    }

    pub(super) fn retry_backlog(&self) {
        let _ = self.deliver([], false);
    }

    /// The last try. What is left is printed, so that a person can send it.
    pub(super) fn close(&self) {
        if let Err(error) = self.deliver([], true) {
            let backlog = self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
            backlog.observations.iter().for_each(|line| warn(format_args!("{error}, so send it this: {line}")));
        }
    }

    fn tell(&self, observations: impl IntoIterator<Item = String>) {
        if let Err(error) = self.deliver(observations, false) {
            warn(format_args!("{error}; what it has missed will be sent again"));
        }
    }

    fn deliver(&self, observations: impl IntoIterator<Item = String>, is_urgent: bool) -> Result<(), GateError> {
        let mut backlog = self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
        backlog.observations.extend(observations);
        if !is_urgent && backlog.last_failure.is_some_and(|failure| failure.elapsed() < RETRY_AFTER) {
            return Ok(());
        }
        while let Some(line) = backlog.observations.front().cloned() {
            match self.gate.state(&line) {
                Ok(Answer { records, warnings, .. }) => {
                    warnings.into_iter().chain(records.into_iter().filter_map(|record| record.message)).for_each(warn);
                }
                Err(GateError::Refused { cause, .. }) => {
                    warn(format_args!("the gate refused an observation: {cause}; it was {line}"));
                    backlog.refused.note(&line, &cause);
                }
                Err(error) => {
                    backlog.last_failure = Some(Instant::now());
                    return Err(error);
                }
            }
            backlog.observations.pop_front();
        }
        backlog.last_failure = None;
        Ok(())
    }

    /// A token's scope never changes, so the gate is asked once.
    fn caller(&self) -> Result<&Caller, GateError> {
        if let Some(caller) = self.caller.get() {
            return Ok(caller);
        }
        let caller = self.gate.caller()?;
        Ok(self.caller.get_or_init(|| caller))
    }

    fn may_state(&self, kind: Kind) -> bool {
        let kinds = self.caller.get().and_then(|caller| caller.kinds.as_ref());
        kinds.is_none_or(|kinds| kinds.iter().any(|granted| granted == kind.name()))
    }
}

fn reasons(answer: Answer) -> Vec<Reason> {
    answer.records.into_iter().flat_map(|record| record.reasons).collect()
}
