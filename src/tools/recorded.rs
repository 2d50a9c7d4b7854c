//! Plays a recorded run through a map, to get the observations that a proxy in shadow mode would have made.

use foldhash::HashMap;

use super::{Ask, Call, Meaning, Payout, PayoutOutcome, ToolId, ToolMap, ToolResult};
use crate::failure::Failure;
use crate::input::{Replay, RunEntry, RunLog};
use crate::model::text::quoted;
use crate::model::{Kind, Time};
use crate::runs::{Act, Approval, Decision, Mark, Reply, Run, Status, ToolCall};
use crate::{Engine, Error, Verdict};

/// A run does not say who the agent is.
const REQUESTER: &str = "agent";

struct Player<'r> {
    map: &'r ToolMap,
    run: &'r Run,
    approver_role: &'r str,
    /// What a call asks for depends on the books, so the run is judged as it is read.
    engine: Engine,
    log: RunLog,
    /// The answers that no call has used.
    answers: Vec<(Mark<'r>, &'r Approval)>,
    /// The calls that await their results, by their places.
    open: HashMap<usize, (Call, ToolId, Option<Payout>)>,
}

enum Step<'s, 'r> {
    Answer(&'r Approval),
    Call(&'s ToolCall<'r>),
    Result(&'s ToolCall<'r>, &'r Reply),
}

impl ToolMap {
    /// The run as a world of its own, under the policy and the options of `replay`.
    pub(crate) fn play(&self, run: &Run, replay: &Replay, approver_role: &str) -> Result<Replay, Failure> {
        let calls: Vec<_> = run.calls().collect();
        let mut steps: Vec<_> = run.approvals().map(|(mark, approval)| (mark, Step::Answer(approval))).collect();
        for call in &calls {
            steps.push((call.mark, Step::Call(call)));
            steps.extend(call.result.map(|(mark, reply)| (mark, Step::Result(call, reply))));
        }
        steps.sort_by_key(|(mark, _)| mark.place);
        let mut player = Player {
            map: self,
            run,
            approver_role,
            engine: replay.engine(),
            log: RunLog { name: run.name.clone(), map: self.name.clone(), ..RunLog::default() },
            answers: Vec::new(),
            open: HashMap::default(),
        };
        for (mark, step) in steps {
            match step {
                Step::Answer(approval) => player.answers.push((mark, approval)),
                Step::Call(call) => player.call(call).map_err(|cause| Failure::in_file(&run.file, cause))?,
                Step::Result(call, reply) => player.result(call, mark, reply),
            }
        }
        Ok(Replay { input: replay.input.of_run(&run.file, player.finish()), ..replay.clone() })
    }

    /// A call as a run has it. An MCP client records the server's `TOOL` as `mcp__SERVER__TOOL`.
    pub(crate) fn recorded_call(&self, id: &str, tool: &str, arguments: &str, time: Option<Time>) -> Call {
        let is_listed = |name: &&str| self.tools.iter().any(|entry| entry.names.matches(name));
        let at_server = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).map(|(_, name)| name);
        let tool = Some(tool).filter(is_listed).or(at_server).unwrap_or(tool);
        Call { id: id.to_owned(), tool: tool.to_owned(), arguments: arguments.to_owned(), at: time.or(self.clock) }
    }

    /// After a timeout or an abort the money may have moved, whatever the error says.
    pub(crate) fn recorded_outcome(&self, payout: &Payout, call: &Call, reply: &Reply) -> PayoutOutcome {
        if reply.is_interrupted { PayoutOutcome::Unknown } else { self.outcome(payout, call, &result_of(reply)) }
    }
}

fn result_of(reply: &Reply) -> ToolResult {
    ToolResult::from_text(&reply.json, reply.status == Status::Error)
}

impl<'r> Player<'r> {
    fn call(&mut self, recorded: &ToolCall) -> Result<(), String> {
        let mark = recorded.mark;
        let call = self.map.recorded_call(mark.event, recorded.tool, recorded.arguments, mark.time);
        match self.map.meaning(&call) {
            Meaning::Pays(ask) => self.pay(recorded, call, &ask)?,
            Meaning::Informs(tool) => drop(self.open.insert(mark.place, (call, tool, None))),
            Meaning::Harmless => {}
            Meaning::Refused(cause) => {
                let count = self.log.unmatched.entry(call.tool.clone()).or_default();
                *count += 1;
                if *count == 1 {
                    self.warn(
                        mark,
                        &format!("{} was not judged, and may have moved money: {cause}", quoted(&call.tool)),
                    );
                }
            }
        }
        Ok(())
    }

    fn pay(&mut self, recorded: &ToolCall, call: Call, ask: &Ask) -> Result<(), String> {
        let mark = recorded.mark;
        let mut payout = self.map.payout(ask, &call, &self.engine)?;
        if let Some(record) = payout.refund_requested(REQUESTER) {
            // What a model wrote must not stop the replay: the call is blocked instead.
            if let (_, Some(error)) = self.observe(mark, &call, record) {
                self.log.entries.pop();
                payout = Payout::unstated(ask, &call, format!("its refund cannot be stated: {error}"));
            }
        }
        if let Some(approved) = payout.reduced_to() {
            self.warn(mark, &format!("{} asks for more than the {approved} that was approved", quoted(&call.tool)));
        }
        let mut is_rejected = false;
        match &payout.refund {
            // An answer about the higher amount must not pass for one about the ticket's current version.
            Ok(refund) if refund.reduced_to.is_some() => {}
            Ok(refund) => {
                for (given, answer) in self.take_answers(&call, ask, &refund.order) {
                    is_rejected = answer.decision == Decision::Rejected;
                    let kind = if is_rejected { Kind::ApprovalRejected } else { Kind::ApprovalGranted };
                    let payload = serde_json::json!({"ticket": payout.ticket, "reviewer": answer.approver, "role": self.approver_role});
                    let mut record = serde_json::json!({"id": given.event, "kind": kind.name(), "payload": payload});
                    if let Some(at) = given.time.or(call.at) {
                        record["at"] = at.to_string().into();
                    }
                    self.observe(given, &call, record.to_string());
                }
            }
            Err(cause) => self.warn(mark, &format!("{} is blocked, since {cause}", quoted(&call.tool))),
        }
        let (verdict, _) = self.observe(mark, &call, payout.payout_requested());
        if verdict == Some(Verdict::Block) {
            // A framework records a call that a person turned down as one that failed, though it was never made.
            let failed = |(_, reply): (Mark, &Reply)| reply.status == Status::Error && !reply.is_interrupted;
            if is_rejected && recorded.result.is_some_and(failed) {
                return Ok(());
            }
            self.observe(mark, &call, payout.payout_shadowed());
        }
        match recorded.result {
            Some(_) => drop(self.open.insert(mark.place, (call, ask.tool, Some(payout)))),
            None => self.report(mark, &call, payout.report(&PayoutOutcome::Unknown)),
        }
        Ok(())
    }

    /// An approval counts only for the very call that was asked about. A rejection may also name just the order.
    fn take_answers(&mut self, call: &Call, ask: &Ask, order: &str) -> Vec<(Mark<'r>, &'r Approval)> {
        let (map, scope) = (self.map, format!("refund:{order}"));
        let last_on_order = self.answers.iter().rfind(|(_, answer)| answer.scope == scope).map(|(mark, _)| mark.place);
        let is_about = |(mark, answer): &mut (Mark, &Approval)| match &answer.asked {
            Some(asked) => {
                let asked = map.recorded_call(&call.id, &asked.tool, &asked.arguments, None);
                matches!(map.meaning(&asked), Meaning::Pays(other) if *other == *ask)
            }
            None => answer.decision == Decision::Rejected && last_on_order == Some(mark.place),
        };
        self.answers.extract_if(.., is_about).collect()
    }

    fn result(&mut self, recorded: &ToolCall, mark: Mark, reply: &Reply) {
        let Some((mut call, tool, payout)) = self.open.remove(&recorded.mark.place) else { return };
        call.at = mark.time.or(call.at);
        if let Some(mut payout) = payout {
            payout.at = call.at;
            self.report(mark, &call, payout.report(&self.map.recorded_outcome(&payout, &call, reply)));
        }
        match self.map.observations(tool, &call, &result_of(reply)) {
            Ok(records) => self.report(mark, &call, records),
            Err(error) => self.keep(mark, &call, String::new(), Err(error)),
        }
    }

    fn report(&mut self, mark: Mark, call: &Call, records: impl IntoIterator<Item = String>) {
        for record in records {
            self.observe(mark, call, record);
        }
    }

    /// A record that is refused is kept too, so that whoever reads the log reports it with its place.
    fn observe(&mut self, mark: Mark, call: &Call, record: String) -> (Option<Verdict>, Option<Error>) {
        let observation = self.engine.policy().read_observation(&record);
        let outcome =
            observation.as_ref().map_err(Error::clone).and_then(|observation| self.engine.observe(observation));
        self.keep(mark, call, record, observation);
        match outcome {
            Ok(outcome) => (outcome.decision().map(|decision| decision.verdict()), None),
            Err(error) => (None, Some(error)),
        }
    }

    fn keep(&mut self, mark: Mark, call: &Call, record: String, observation: Result<crate::Observation, Error>) {
        self.log.entries.push(RunEntry { observation, record, tool: call.tool.clone(), line: mark.line as u64 });
    }

    fn warn(&mut self, mark: Mark, warning: &str) {
        self.log.warnings.push(format!("{}:{}: run {}: {warning}", self.run.file.display(), mark.line, self.run.name));
    }

    fn finish(mut self) -> RunLog {
        for (mark, answer) in std::mem::take(&mut self.answers) {
            if answer.decision == Decision::Approved && answer.asked.is_none() {
                self.warn(
                    mark,
                    &format!("the approval of {} does not count, since it names no call", quoted(&answer.scope)),
                );
            }
        }
        for (place, event) in self.run.trace.events.iter().enumerate() {
            if matches!(event.act, Act::Result { .. }) && event.partner.is_none() {
                self.warn(self.run.mark(place), "a result has no call, so that call was not judged");
            }
        }
        self.log
    }
}
