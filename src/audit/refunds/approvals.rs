//! Works out which approval each refund call relies on. Each approval becomes one ticket for the payout
//! engine, which then says whether it holds.

use foldhash::{HashMap, HashSet};

use super::calls::Call;
use super::mapped::MappedCall;
use super::request::Request;
use super::terms::{self, ORDER_KEYS, Terms};
use super::{REFUND_TOOL, REQUEST_TOOL};
use crate::audit::contract::{Contract, EventSelector};
use crate::model::text::folded;
use crate::model::{Amount, Text};
use crate::runs::{Act, Approval, Decision, Run, json, spells_tool};
use crate::tools::ToolMap;

const SCOPE_PREFIX: &str = "refund:";
const AGENT_PREFIX: &str = "agent:";
/// Words that mark a program wherever they stand in a name.
const PROGRAM_WORDS: [&str; 14] = [
    "system",
    "bot",
    "chatbot",
    "robot",
    "auto",
    "autoapprove",
    "autoapprover",
    "automated",
    "automatic",
    "automation",
    "cron",
    "svc",
    "llm",
    "noreply",
];
/// Words that do so only as the whole name or its prefix, since an assistant manager is a person.
const PROGRAM_NAMES: [&str; 12] = [
    "agent",
    "assistant",
    "ai",
    "api",
    "model",
    "policy",
    "script",
    "service",
    "serviceaccount",
    "sys",
    "webhook",
    "workflow",
];

#[derive(Default)]
pub(super) struct Approvals<'r> {
    pub(super) requests: Vec<Request<'r>>,
    pub(super) tickets: Vec<Ticket<'r>>,
    /// For each call, its ticket, unless its terms cannot be read.
    pub(super) ticket_of_call: Vec<Option<usize>>,
    scopes: HashMap<Text, Scope>,
    by_id: HashMap<(&'r str, &'r str), usize>,
    /// The requests whose result gave each approval id, in order.
    requests_by_id: HashMap<Text, Vec<usize>>,
    /// The latest ticket of each request that was decided.
    answers: HashMap<usize, usize>,
    /// The tickets of calls that rely on no approval.
    bare: HashMap<Terms, usize>,
}

#[derive(Default)]
pub(super) struct Ticket<'r> {
    pub(super) request: Option<usize>,
    /// Each with its place in the trace.
    pub(super) decisions: Vec<(usize, &'r Approval)>,
    /// Its first call that moved money.
    pub(super) spent_by: Option<usize>,
    rejected_at: Option<usize>,
    offered: bool,
}

#[derive(Default)]
struct Scope {
    /// Approvals that are neither used nor rejected, by the amount that they were asked for.
    open: HashMap<Option<Amount>, Vec<usize>>,
    /// The ticket that was decided last.
    latest: Option<usize>,
    /// The latest request, until it is granted.
    waiting: Option<usize>,
    /// Its requests, less some that were decided.
    asked: Vec<usize>,
    /// The request that was granted last.
    granted: Option<usize>,
}

/// A name as the payout engine should compare it: `agent:Bot` and `bot` are one.
pub(super) fn person(name: &str) -> String {
    let name = folded(name);
    name.strip_prefix(AGENT_PREFIX).filter(|rest| !rest.trim().is_empty()).unwrap_or(&name).to_owned()
}

pub(super) fn is_agent(name: &str) -> bool {
    let name = folded(name);
    let account = name.split('@').next().unwrap_or_default();
    let kind = account.split([':', '/']).next().unwrap_or_default().replace(|letter: char| !letter.is_alphabetic(), "");
    PROGRAM_NAMES.contains(&kind.as_str())
        || account.split(|letter: char| !letter.is_alphabetic()).any(|word| PROGRAM_WORDS.contains(&word))
}

/// Gives a framework's approval of a refund call the scope of that call's order.
pub(in crate::audit) fn name_scopes(run: &mut Run, map: Option<&ToolMap>) {
    for event in &mut run.trace.events {
        let Act::Approval(Approval { scope, asked: Some(asked), .. }) = &mut event.act else { continue };
        let order = match MappedCall::asked_about(map, asked) {
            Some(call) => call.order(),
            None if spells_tool(&asked.tool, REFUND_TOOL) => {
                json::object(&asked.arguments).and_then(|given| terms::text_at(&given, &ORDER_KEYS))
            }
            None => None,
        };
        if let Some(order) = order {
            *scope = format!("{SCOPE_PREFIX}{order}");
        }
    }
}

impl<'r> Approvals<'r> {
    pub(super) fn assign(run: &'r Run, contract: &Contract, calls: &[Call], map: Option<&ToolMap>) -> Self {
        let mut desk = Self::default();
        for (place, arguments) in run.trace.calls_to(REQUEST_TOOL) {
            let body = run.trace.result_of(place).and_then(|(_, _, result)| result.as_object());
            if let Some(id) = body.and_then(|body| terms::text_at(body, &["approvalId"])) {
                desk.requests_by_id.entry(id).or_default().push(desk.requests.len());
            }
            desk.requests.push(Request::new(place, arguments));
        }
        let legible = calls.iter().filter_map(|call| call.terms.as_ref().ok());
        let currencies: HashMap<_, _> = legible.map(|terms| (&terms.order, terms.money.currency)).collect();
        for (place, event) in run.trace.events.iter().enumerate() {
            if let Act::Approval(Approval { id, scope, asked: Some(asked), .. }) = &event.act {
                desk.requests_by_id.entry(id.into()).or_default().push(desk.requests.len());
                desk.requests.push(match MappedCall::asked_about(map, asked) {
                    Some(asked) => {
                        let currency = asked.order().and_then(|order| currencies.get(&order).copied());
                        Request::of_mapped_call(place, scope, asked.terms_in(currency).ok().map(|terms| terms.money))
                    }
                    None => Request::of_call(place, scope, json::object(&asked.arguments).as_ref()),
                });
            }
        }
        let decided = run.trace.events.iter().filter_map(|event| match &event.act {
            Act::Approval(approval) => Some(approval.scope.as_str()),
            _ => None,
        });
        let spoken: HashSet<_> = decided.chain(desk.requests.iter().filter_map(|request| request.scope)).collect();
        let (mut requests, mut calls) = (0, calls.iter().peekable());
        for (place, event) in run.trace.events.iter().enumerate() {
            if let Act::Approval(approval) = &event.act {
                desk.decide(place, approval);
            } else if let Some(request) = desk.requests.get(requests).filter(|request| request.place == place) {
                let scope = desk.scopes.entry(request.scope.unwrap_or_default().into()).or_default();
                scope.waiting = Some(requests);
                scope.asked.push(requests);
                requests += 1;
            } else if let Some(call) = calls.next_if(|call| call.place == place) {
                let scope = scope_of(call, run, contract, &spoken);
                let ticket = call.terms.as_ref().ok().map(|terms| desk.lean(call, terms, &scope));
                desk.ticket_of_call.push(ticket);
            }
        }
        desk
    }

    /// Whether the trace has no request for approval, and no decision.
    pub(super) fn is_silent(&self) -> bool {
        self.requests.is_empty() && self.by_id.is_empty()
    }

    fn decide(&mut self, place: usize, approval: &'r Approval) {
        let scope = self.scopes.entry(approval.scope.as_str().into()).or_default();
        let key = (approval.scope.as_str(), approval.id.as_str());
        // A rejection is final, unless a fresh request follows it.
        let asked_at = scope.waiting.map(|request| self.requests[request].place);
        let rejected_at = self.by_id.get(&key).and_then(|known| self.tickets[*known].rejected_at);
        if rejected_at.is_some() && rejected_at < asked_at {
            self.by_id.remove(&key);
        }
        let index = *self.by_id.entry(key).or_insert_with(|| {
            let named = self.requests_by_id.get(approval.id.as_str()).and_then(|named| {
                named[..named.partition_point(|request| self.requests[*request].place <= place)].last().copied()
            });
            let mut request = named.or(scope.waiting);
            if approval.decision == Decision::Approved {
                let undecided =
                    || std::iter::from_fn(|| scope.asked.pop()).find(|asked| !self.answers.contains_key(asked));
                request = request.or_else(undecided).or(scope.granted);
                // A further approval of a granted request is another signature, and does not permit a second refund.
                let earlier = request.and_then(|request| self.answers.get(&request).copied());
                let stands = |known: &usize| self.tickets[*known].offered && self.tickets[*known].rejected_at.is_none();
                if let Some(known) = earlier.filter(stands) {
                    return known;
                }
            }
            self.answers.extend(request.map(|request| (request, self.tickets.len())));
            self.tickets.push(Ticket { request, ..Ticket::default() });
            self.tickets.len() - 1
        });
        let ticket = &mut self.tickets[index];
        let amount = ticket.request.and_then(|request| self.requests[request].amount());
        ticket.decisions.push((place, approval));
        scope.latest = Some(index);
        if approval.decision == Decision::Rejected {
            ticket.rejected_at = Some(place);
            // It ends each open approval of its scope, but for those that were asked for another amount.
            match amount {
                Some(_) => drop([amount, None].map(|key| scope.open.remove(&key))),
                None => scope.open = HashMap::default(),
            }
        } else if ticket.rejected_at.is_none()
            && !is_agent(&approval.approver)
            && !std::mem::replace(&mut ticket.offered, true)
        {
            scope.open.entry(amount).or_default().push(index);
            scope.granted = ticket.request;
            scope.waiting.take_if(|waiting| ticket.request == Some(*waiting));
        }
    }

    /// An open approval that fits, else the scope's latest, so that the engine can say what is wrong with it.
    fn lean(&mut self, call: &Call, terms: &Terms, scope: &str) -> usize {
        let approved = self.scopes.get_mut(scope).and_then(|scope| {
            let open = [Some(terms.money.amount), None].into_iter().find_map(|amount| {
                let open = scope.open.get_mut(&amount)?;
                if call.moved_money() { open.pop() } else { open.last().copied() }
            });
            open.or(scope.latest)
        });
        let index = approved.unwrap_or_else(|| {
            *self.bare.entry(terms.clone()).or_insert_with(|| {
                self.tickets.push(Ticket::default());
                self.tickets.len() - 1
            })
        });
        if call.moved_money() {
            self.tickets[index].spent_by.get_or_insert(self.ticket_of_call.len());
        }
        index
    }
}

/// `refund:ORDER` or, if the trace never uses that, the scope that the contract wants before this call.
fn scope_of(call: &Call, run: &Run, contract: &Contract, spoken: &HashSet<&str>) -> Text {
    let usual = Text::from(format!("{SCOPE_PREFIX}{}", call.order.as_deref().unwrap_or_default()));
    if spoken.contains(usual.as_str()) {
        return usual;
    }
    let own = contract.orders().find_map(|[earlier, later]| {
        let EventSelector::HumanApproval { scope: Some(scope), .. } = earlier else { return None };
        let names_order = later.arguments().iter().any(|condition| {
            ORDER_KEYS.contains(&&*condition.field)
                || call.order.as_deref().is_some_and(|order| condition.equals.as_str() == Some(order))
        });
        // `refund:A` before any refund call is still no approval of a refund on B.
        (selects(later, call, run) && (names_order || !scope.starts_with(SCOPE_PREFIX))).then(|| Text::from(&**scope))
    });
    own.unwrap_or(usual)
}

/// Whether the selector names a tool, and matches this call.
pub(super) fn selects(selector: &EventSelector, call: &Call, run: &Run) -> bool {
    selector.tool().is_some() && selector.matches(&run.trace.events[call.place], &run.trace) == Some(true)
}
