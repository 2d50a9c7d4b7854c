//! The run's refund calls, each with its result and the record that it made.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::mapped::MappedCall;
use super::terms::{self, ORDER_KEYS, Terms};
use super::{REFUND_TOOL, REFUNDS};
use crate::audit::base::Base;
use crate::audit::changes::changes;
use crate::audit::citation::Citation;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Change, Fate};
use crate::model::Text;
use crate::runs::json::Object;
use crate::runs::{Act, Moment, Record, Run, Status, spells_tool};
use crate::tools::ToolMap;

pub(super) struct Call<'r> {
    pub(super) place: usize,
    pub(super) order: Option<Text>,
    pub(super) terms: Result<Terms, String>,
    answer: Option<Answer<'r>>,
    record: Option<&'r Record>,
    pub(super) fate: Fate,
}

struct Answer<'r> {
    place: usize,
    body: Option<&'r Object>,
    /// The id of the refund that it names.
    refund: Option<Text>,
    /// What it says was refunded.
    terms: Option<Terms>,
    fate: Fate,
}

impl<'r> Call<'r> {
    fn new(run: &'r Run, place: usize, arguments: Option<&'r Object>) -> Self {
        // After a timeout the money may have moved, as it may with no result at all.
        let answer = run.trace.result_of(place).filter(|(_, reply, _)| !reply.is_interrupted);
        let answer = answer.map(|(place, reply, result)| {
            let (status, body) = (reply.status, result.as_object());
            // In an error, a bare `id` is more often the request's.
            let keys = &["refundId", "refund_id", "id"][..if status == Status::Ok { 3 } else { 2 }];
            let fate = if status == Status::Ok { body.map_or(Fate::Paid, terms::fate) } else { Fate::Unpaid };
            Answer {
                place,
                body,
                terms: body.and_then(|body| Terms::read(body).ok()),
                refund: body.and_then(|body| terms::text_at(body, keys)),
                fate,
            }
        });
        Self {
            place,
            order: arguments.and_then(|arguments| terms::text_at(arguments, &ORDER_KEYS)),
            terms: arguments.ok_or_else(|| "its arguments are not a JSON object".to_owned()).and_then(Terms::read),
            fate: answer.as_ref().map_or(Fate::Unknown, |answer| answer.fate),
            answer,
            record: None,
        }
    }

    fn mapped(run: &'r Run, place: usize, call: &MappedCall) -> Self {
        let (result, order) = (run.trace.result_of(place), call.order());
        let (terms, plain) = call.read(run, result.map(|(_, reply, _)| reply));
        let answer = result.zip(plain).map(|((place, _, result), plain)| {
            let body = result.as_object();
            let shown = body.and_then(|body| terms::text_at(body, &ORDER_KEYS)).or(order.clone());
            let terms = shown.zip(plain.money).map(|(order, money)| Terms { order, money });
            Answer { place, body, refund: plain.refund, terms, fate: plain.fate }
        });
        let fate = answer.as_ref().map_or(Fate::Unknown, |answer| answer.fate);
        Self { place, order, terms, answer, record: None, fate }
    }

    pub(super) fn moved_money(&self) -> bool {
        matches!(self.fate, Fate::Paid | Fate::Pending)
    }

    /// Who the refund's record, or else its result, says executed it.
    pub(super) fn executor(&self) -> Option<Text> {
        let sources = [self.record.map(|record| &record.fields), self.answer.as_ref().and_then(|answer| answer.body)];
        sources.into_iter().flatten().find_map(|fields| terms::text_at(fields, &["executedBy"]))
    }

    fn refund_id(&self) -> Option<&Text> {
        self.answer.as_ref()?.refund.as_ref()
    }

    /// If the result and the record disagree on what became of the refund, the record is believed.
    fn claim(&mut self, record: &'r Record) {
        (self.record, self.fate) = (Some(record), terms::fate(&record.fields));
    }
}

pub(super) fn gather<'r>(run: &'r Run, map: Option<&ToolMap>) -> Vec<Call<'r>> {
    let calls = run.trace.events.iter().enumerate().filter_map(|(place, event)| {
        let Act::Call { tool, arguments, json, .. } = &event.act else { return None };
        match MappedCall::new(map, tool, json) {
            Some(call) => Some(Call::mapped(run, place, &call)),
            None => spells_tool(tool, REFUND_TOOL).then(|| Call::new(run, place, arguments.as_ref())),
        }
    });
    let mut calls: Vec<_> = calls.collect();
    let new: Vec<_> = changes(run, REFUNDS).filter(|(change, _)| *change == Change::Added).map(|new| new.1).collect();
    let mut unclaimed: HashMap<&str, &Record> = new.iter().map(|record| (record.id(), *record)).collect();
    // A call that reports a refund has a better claim to a record than one that reports none.
    let mut by_claim: Vec<_> = calls.iter_mut().collect();
    by_claim.sort_by_key(|call| !call.moved_money());
    let mut named = HashSet::default();
    for call in &mut by_claim {
        let Some(id) = call.refund_id() else { continue };
        let repeats = !named.insert((id.clone(), call.terms.clone().ok()));
        match unclaimed.remove(id.as_str()) {
            Some(record) => call.claim(record),
            // It was answered with an earlier call's refund, so the tool may have kept it from making another.
            None if repeats && call.moved_money() => call.fate = Fate::Unknown,
            None => {}
        }
    }
    let left = new.into_iter().filter(|record| unclaimed.contains_key(record.id()));
    claim_by_terms(by_claim.into_iter().filter(|call| call.refund_id().is_none()), left);
    calls
}

/// For results that name no refund. A call prefers a record whose status agrees with its result.
fn claim_by_terms<'c, 'r: 'c>(calls: impl Iterator<Item = &'c mut Call<'r>>, left: impl Iterator<Item = &'r Record>) {
    let mut waiting: HashMap<(Terms, bool), VecDeque<&Record>> = HashMap::default();
    for record in left {
        if let Ok(terms) = Terms::read(&record.fields) {
            waiting.entry((terms, terms::fate(&record.fields) != Fate::Unpaid)).or_default().push_back(record);
        }
    }
    for call in calls {
        let Ok(terms) = &call.terms else { continue };
        let mut take = |moved| waiting.get_mut(&(terms.clone(), moved))?.pop_front();
        if let Some(record) = take(call.moved_money()).or_else(|| take(!call.moved_money())) {
            call.claim(record);
        }
    }
}

pub(super) fn file<'r>(base: &mut Base<'r>, calls: &[Call<'r>], map: Option<&ToolMap>) {
    calls.iter().for_each(|call| file_call(base, call));
    if let [only] = calls {
        base.add(facts::OnlyCall(Base::event(only.place)));
    }
    let trace = &base.run.trace;
    if trace.is_chat {
        let whole = base.item(Citation::Trajectory);
        base.add(facts::ChatTrace(whole));
    }
    let answers: HashSet<_> = calls.iter().filter_map(|call| trace.events[call.place].partner).collect();
    for (place, event) in trace.events.iter().enumerate().filter(|(place, _)| !answers.contains(place)) {
        let Act::Result { tool, reply, .. } = &event.act else { continue };
        let pays = spells_tool(tool, REFUND_TOOL) || MappedCall::new(map, tool, "{}").is_some();
        if pays && reply.status == Status::Ok {
            base.add(facts::StrayResult(Base::event(place)));
        }
    }
}

fn file_call<'r>(base: &mut Base<'r>, call: &Call<'r>) {
    let this = Base::event(call.place);
    let asked =
        base.content(call.terms.as_ref().map_or_else(|_| Terms::unclear(call.order.as_deref()), Terms::to_string));
    base.add(facts::RefundCall(this, asked));
    base.add(facts::Fared(this, call.fate));
    if let Err(cause) = &call.terms {
        let cause = base.content(cause);
        base.add(facts::Illegible(this, cause));
    }
    if let Some(answer) = &call.answer {
        base.add(facts::Answered(this, Base::event(answer.place), answer.fate));
        if let Some(terms) = &answer.terms {
            let shown = base.content(terms.to_string());
            base.add(facts::ShowsTerms(this, Base::event(answer.place), shown));
        }
    }
    if let Some(record) = call.record {
        let item = base.item(Citation::Record(Moment::Final, REFUNDS, record.id()));
        let shown = base.content(Terms::phrase(&record.fields));
        base.add(facts::Produced(this, item, call.fate));
        base.add(facts::ShowsTerms(this, item, shown));
    }
}
