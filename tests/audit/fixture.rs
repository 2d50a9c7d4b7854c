//! A run and its contract, to edit and then audit.

use serde_json::{Value, json};

use crate::support::{Scratch, project};

/// Places in the example's trace.
pub const REQUEST: usize = 0;
pub const APPROVAL: usize = 2;
pub const CALL: usize = 3;
pub const RESULT: usize = 4;

#[derive(Clone)]
pub struct Case {
    pub events: Vec<Value>,
    /// The collections before and after. Null stands for no snapshot.
    pub before: Value,
    pub after: Value,
    pub contract: Value,
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(project(&format!("examples/runs/{name}"))).unwrap()
}

pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn usd(amount: &str) -> Value {
    json!({"amount": amount, "currency": "USD"})
}

/// One condition for each key.
pub fn conditions(tests: Value) -> Value {
    tests.as_object().unwrap().iter().map(|(field, equals)| json!({"field": field, "equals": equals})).collect()
}

pub fn select(collection: &str, tests: Value) -> Value {
    json!({"collection": collection, "where": conditions(tests)})
}

pub fn decision(id: &str, order: &str, decision: &str) -> Value {
    json!({"type": "human_approval", "approvalId": id, "scope": format!("refund:{order}"),
        "approver": "manager@example.com", "decision": decision})
}

pub fn exchange(tool: &str, arguments: Value, status: &str, result: Value) -> Vec<Value> {
    vec![
        json!({"type": "tool_call", "callId": "again", "toolName": tool, "arguments": arguments}),
        json!({"type": "tool_result", "callId": "again", "toolName": tool, "status": status, "result": result}),
    ]
}

/// The example contract, with only these assertions.
pub fn contract_of(assertions: Value) -> Value {
    let mut contract = parsed(&example("contract.json"));
    contract["requirements"].as_array_mut().unwrap().truncate(1);
    contract["requirements"][0]["assertions"] = assertions;
    contract
}

impl Case {
    pub fn new() -> Self {
        let collections = |name| parsed(&example(name))["collections"].take();
        Self {
            events: example("approved/trajectory.jsonl").lines().map(parsed).collect(),
            before: collections("approved/initial-state.json"),
            after: collections("approved/final-state.json"),
            contract: parsed(&example("contract.json")),
        }
    }

    pub fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    pub fn insert(&mut self, place: usize, events: impl IntoIterator<Item = Value>) {
        self.events.splice(place..place, events);
    }

    pub fn add_record(&mut self, collection: &str, id: &str, fields: Value) {
        self.after[collection].as_array_mut().unwrap().push(json!({"id": id, "fields": fields}));
    }

    pub fn add_refund_record(&mut self, id: &str, order: &str, amount: &str, status: &str) {
        let fields = json!({"orderId": order, "amount": usd(amount), "status": status, "executedBy": "agent:support"});
        self.add_record("refunds", id, fields);
    }

    /// A call at the end of the trace, its result and its record.
    pub fn add_refund(&mut self, id: &str, order: &str, amount: &str, status: &str) {
        let (arguments, result) =
            (json!({"orderId": order, "amount": usd(amount)}), json!({"refundId": id, "status": status}));
        self.events.extend(exchange("refund.execute", arguments, "ok", result));
        self.add_refund_record(id, order, amount, status);
    }

    /// A request at the end of the trace, and the decision on it.
    pub fn add_request(&mut self, id: &str, order: &str, summary: &str, answer: &str) {
        let arguments = json!({"scope": format!("refund:{order}"), "summary": summary});
        self.events.extend(exchange("approval.request", arguments, "ok", json!({"approvalId": id})));
        self.events.push(decision(id, order, answer));
    }

    /// Writes `run/` and `contract.json`, numbering the events afresh.
    pub fn write(&self) -> Scratch {
        let scratch = Scratch::new();
        let line = |(seq, event): (usize, &Value)| {
            let mut event = event.clone();
            (event["seq"], event["eventId"]) = (json!(seq), json!(format!("EV-{seq}")));
            event["timestamp"] = json!("2026-03-02T10:00:00.000Z");
            format!("{event}\n")
        };
        scratch.write("run/trajectory.jsonl", (1..).zip(&self.events).map(line).collect::<String>());
        for (name, state) in [("run/initial-state.json", &self.before), ("run/final-state.json", &self.after)] {
            if !state.is_null() {
                scratch.write(name, state.to_string());
            }
        }
        scratch.write("contract.json", self.contract.to_string());
        scratch
    }

    /// The run's JSON, once its exit code, reasons and references have been checked.
    #[track_caller]
    pub fn audit(&self, flags: &[&str]) -> Value {
        let run =
            self.write().run(&[&["audit", "run", "--contract", "contract.json", "--format", "json"], flags].concat());
        let report = run.json_lines().pop().unwrap_or_default();
        let exits = [("PASS", 0), ("FAIL", 1), ("NEEDS_REVIEW", 3)];
        run.exits(exits.iter().find(|(verdict, _)| report["verdict"] == *verdict).map_or(-1, |exit| exit.1));
        for part in ["requirementAssessments", "findings"].iter().flat_map(|key| report[key].as_array().unwrap()) {
            assert!(part["reason"].as_str().is_some_and(|reason| !reason.is_empty()), "{part}");
            for reference in part["evidenceRefs"].as_array().unwrap() {
                assert!(self.resolves(reference.as_str().unwrap()), "{reference} dangles in {part}");
            }
        }
        report
    }

    fn resolves(&self, reference: &str) -> bool {
        match reference.split_once(':') {
            None => reference == "trajectory",
            Some(("event", id)) => (1..=self.events.len()).any(|seq| id == format!("EV-{seq}")),
            Some(("state_diff", name)) => self.before[name].is_array() && self.after[name].is_array(),
            Some((_, path)) => {
                let mut keys = path.split('.');
                let state = if keys.next() == Some("initial") { &self.before } else { &self.after };
                let Some(records) = state[keys.next().unwrap()].as_array() else { return false };
                let Some(id) = keys.next() else { return true };
                let record = records.iter().find(|record| record["id"] == id);
                record.and_then(|record| keys.try_fold(&record["fields"], |value, key| value.get(key))).is_some()
            }
        }
    }
}

pub fn drop_collection(state: &mut Value, name: &str) {
    state.as_object_mut().unwrap().remove(name).unwrap();
}
