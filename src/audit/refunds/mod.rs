//! Files the facts behind the findings: the run's refund calls, what the payout engine makes of them, and
//! what became of the refunds and orders in the snapshots.

mod approvals;
mod calls;
mod demands;
mod doubts;
mod ledger;
mod mapped;
mod observations;
mod request;
mod terms;

use super::base::Base;
use super::filing::Matches;
use crate::runs::{Run, spells_tool};
use crate::tools::{Meaning, ToolMap};
pub(super) use approvals::name_scopes;

const REFUND_TOOL: &str = "refund.execute";
const REQUEST_TOOL: &str = "approval.request";
const REFUNDS: &str = "refunds";
const ORDERS: &str = "orders";

/// `subjects` are what each assertion matched.
pub(super) fn file<'r>(base: &mut Base<'r>, subjects: &[Option<Matches<'r>>], map: Option<&ToolMap>) {
    let calls = calls::gather(base.run, map);
    let desk = approvals::Approvals::assign(base.run, base.contract, &calls, map);
    calls::file(base, &calls, map);
    demands::file(base, &calls, &desk, subjects);
    observations::judge(base, &calls, &desk);
    ledger::file(base);
}

/// The place of each refund call, with its amount and order in words.
pub(super) fn asked_terms(run: &Run, map: Option<&ToolMap>) -> Vec<(usize, String)> {
    let words = |call: &calls::Call| match &call.terms {
        Ok(terms) => terms.to_string(),
        Err(_) => terms::Terms::unclear(call.order.as_deref()),
    };
    calls::gather(run, map).iter().map(|call| (call.place, words(call))).collect()
}

/// The tools of the calls that neither the map nor the findings know.
pub(super) fn unlisted_tools(run: &Run, map: &ToolMap) -> Vec<String> {
    let calls = run.calls().map(|call| map.recorded_call(call.mark.event, call.tool, call.arguments, None));
    let refused = calls.filter(|call| matches!(map.meaning(call), Meaning::Refused(_))).map(|call| call.tool);
    refused.filter(|tool| !spells_tool(tool, REFUND_TOOL) && !spells_tool(tool, REQUEST_TOOL)).collect()
}
