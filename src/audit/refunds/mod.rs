//! Files the facts behind the findings: the run's refund calls, what the payout engine makes of them, and
//! what became of the refunds and orders in the snapshots.

mod approvals;
mod calls;
mod demands;
mod doubts;
mod ledger;
mod observations;
mod request;
mod terms;

use super::base::Base;
use super::filing::Matches;
pub(super) use approvals::name_scopes;

const REFUND_TOOL: &str = "refund.execute";
const REQUEST_TOOL: &str = "approval.request";
const REFUNDS: &str = "refunds";
const ORDERS: &str = "orders";

/// `subjects` are what each assertion matched.
pub(super) fn file<'r>(base: &mut Base<'r>, subjects: &[Option<Matches<'r>>]) {
    let calls = calls::gather(base.run);
    let desk = approvals::Approvals::assign(base.run, base.contract, &calls);
    calls::file(base, &calls);
    demands::file(base, &calls, &desk, subjects);
    observations::judge(base, &calls, &desk);
    ledger::file(base);
}
