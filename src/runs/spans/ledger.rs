//! Joins the records that several spans have of one call.

use foldhash::{HashMap, HashSet};

use super::export::Span;
use crate::model::Time;
use crate::runs::{Act, Event, Reply, json};

/// What a list of messages is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Listing {
    /// A request's input, which repeats what came before.
    History,
    /// One answer of a model, whose calls are new.
    Output,
    /// The output of a span around others, which repeats theirs.
    Summary,
}

/// When something happened, how many things were noted before it, and its line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stamp(Option<Time>, usize, usize);

struct Call {
    id: String,
    tool: String,
    arguments: Option<String>,
    /// The arguments that messages show, in canonical form. A tool's span may have added defaults to them.
    listed: Option<String>,
    is_executed: bool,
    stamp: Stamp,
    reply: Option<(Stamp, Reply)>,
}

#[derive(Default)]
pub(super) struct Ledger {
    calls: Vec<Call>,
    /// Messages, and results that have no call.
    others: Vec<(Stamp, Act)>,
    strays: HashSet<(String, String)>,
    /// The call of each tool span, until a span inside it records the same call again.
    by_span: HashMap<String, usize>,
    noted: usize,
}

impl Ledger {
    pub(super) fn execute(&mut self, span: &Span, id: &str, tool: &str, arguments: Option<String>, reply: Reply) {
        let (start, end) = (self.stamp(span.start, span.line), self.stamp(span.end.or(span.start), span.line));
        // A framework, an MCP client and its server may each wrap the call in a span.
        let outer = self.by_span.get(&span.parent).copied().filter(|place| self.calls[*place].is(id, tool));
        let place = if let Some(place) = outer {
            self.by_span.remove(&span.parent);
            let call = &mut self.calls[place];
            call.arguments = call.arguments.take().or(arguments);
            place
        } else {
            let given = arguments.as_deref().and_then(canonical);
            let waits = |call: &Call| call.is(id, tool) && !call.is_executed && call.reply.is_none();
            let exact = self.calls.iter().position(|call| waits(call) && call.listed == given);
            let place =
                exact.or_else(|| self.calls.iter().position(waits)).unwrap_or_else(|| self.add(id, tool, start));
            let call = &mut self.calls[place];
            (call.is_executed, call.stamp) = (true, start);
            call.arguments = arguments.or(call.arguments.take());
            place
        };
        self.calls[place].answer(end, reply);
        if !span.id.is_empty() {
            self.by_span.insert(span.id.clone(), place);
        }
    }

    pub(super) fn list(&mut self, acts: Vec<Act>, listing: Listing, time: Option<Time>, line: usize) {
        let is_first = self.noted == 0;
        // The calls that this list has shown, and those of them that it has not answered.
        let (mut shown, mut open) = (HashSet::default(), Vec::new());
        for act in acts {
            let stamp = self.stamp(time, line);
            match act {
                Act::Call { call_id, tool, json, .. } => {
                    let listed = canonical(&json);
                    let is_same = |call: &Call| match &call.listed {
                        _ if !call.is(&call_id, &tool) => false,
                        // Only a span that began before this answer was complete can be of a new call.
                        None if listing == Listing::Output => call.id == call_id && !call_id.is_empty(),
                        None => true,
                        Some(_) if listing == Listing::Output && (call.reply.is_some() || call_id.is_empty()) => false,
                        known => listed.is_none() || *known == listed,
                    };
                    let known =
                        (0..self.calls.len()).find(|place| is_same(&self.calls[*place]) && !shown.contains(place));
                    let place = known.unwrap_or_else(|| self.add(&call_id, &tool, stamp));
                    let call = &mut self.calls[place];
                    if call.listed.is_none() && listed.is_some() {
                        call.listed = listed;
                        call.arguments.get_or_insert(json);
                    }
                    shown.insert(place);
                    open.push((call_id, place));
                }
                Act::Result { ref call_id, ref reply, .. } => {
                    let here = open.iter().position(|(id, _)| id == call_id).map(|found| open.remove(found).1);
                    match here.or_else(|| self.calls.iter().rposition(|call| call.id == *call_id)) {
                        Some(place) => self.calls[place].answer(stamp, reply.clone()),
                        None if self.strays.insert((call_id.clone(), reply.json.clone())) => {
                            self.others.push((stamp, act))
                        }
                        None => {}
                    }
                }
                _ if is_first || listing != Listing::History => self.others.push((stamp, act)),
                _ => {}
            }
        }
    }

    /// In order of time, and named `span-1`, `span-2` and so on.
    pub(super) fn events(self) -> Vec<Event> {
        let (mut acts, mut ids) = (self.others, HashSet::default());
        for (number, call) in (1..).zip(self.calls) {
            let is_own = !call.id.is_empty() && ids.insert(call.id.clone());
            let id = if is_own { call.id } else { format!("{}#{number}", call.id) };
            acts.push((call.stamp, Act::call(&id, &call.tool, call.arguments.unwrap_or_else(|| "null".to_owned()))));
            acts.extend(call.reply.map(|(stamp, reply)| (stamp.max(call.stamp), Act::result(&id, &call.tool, reply))));
        }
        acts.sort_by_key(|(stamp, _)| *stamp);
        let event = |(number, (Stamp(time, _, line), act))| Event::new(format!("span-{number}"), act, line, time);
        (1..).zip(acts).map(event).collect()
    }

    fn stamp(&mut self, time: Option<Time>, line: usize) -> Stamp {
        self.noted += 1;
        Stamp(time, self.noted, line)
    }

    fn add(&mut self, id: &str, tool: &str, stamp: Stamp) -> usize {
        let (id, tool) = (id.to_owned(), tool.to_owned());
        self.calls.push(Call { id, tool, arguments: None, listed: None, is_executed: false, stamp, reply: None });
        self.calls.len() - 1
    }
}

impl Call {
    /// Ids are optional, and a missing one fits any.
    fn is(&self, id: &str, tool: &str) -> bool {
        self.tool == tool && (self.id == id || self.id.is_empty() || id.is_empty())
    }

    /// The first record gives the time. A failure in any record counts.
    fn answer(&mut self, stamp: Stamp, reply: Reply) {
        let Some((_, known)) = &mut self.reply else {
            self.reply = Some((stamp, reply));
            return;
        };
        known.fail_with(&reply);
        if known.json == "null" {
            known.json = reply.json;
        }
    }
}

fn canonical(text: &str) -> Option<String> {
    json::parse(text).ok().filter(|value| !value.is_null()).map(|value| json::canonical(&value))
}
