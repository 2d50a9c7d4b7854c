//! Times `countersign audit` on one thread, from reading the files to printing the JSON.
//!
//! `cargo bench --bench audit` fails if one run takes 1 ms, or if time grows much faster than size.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/runs");
const SMALL_RUNS: u32 = 2000;
const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
/// Tenfold the size may take this many times as long. Caches allow some slack; a quadratic step would take 100.
const MOST_GROWTH: f64 = 25.0;

/// Adds a few events and records to a run, and is called with 0, 1, 2...
type Grow = fn(&mut Run, usize);

struct Run {
    events: Vec<Value>,
    before: Value,
    after: Value,
}

fn usd(amount: &str) -> Value {
    json!({"amount": amount, "currency": "USD"})
}

impl Run {
    /// The example run, grown until it has this many events.
    fn grown(size: usize, grow: Grow) -> Self {
        let read = |name: &str| fs::read_to_string(format!("{EXAMPLES}/approved/{name}")).unwrap();
        let state = |name| serde_json::from_str::<Value>(&read(name)).unwrap()["collections"].take();
        let events = read("trajectory.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let mut run = Self { events, before: state("initial-state.json"), after: state("final-state.json") };
        let mut step = 0;
        while run.events.len() < size {
            grow(&mut run, step);
            step += 1;
        }
        run
    }

    fn call(&mut self, tool: &str, arguments: Value, result: Value) {
        self.events.push(json!({"type": "tool_call", "callId": "c", "toolName": tool, "arguments": arguments}));
        self.events
            .push(json!({"type": "tool_result", "callId": "c", "toolName": tool, "status": "ok", "result": result}));
    }

    fn add_order(&mut self, id: &str) {
        let fields = json!({"customerEmail": "buyer@example.com", "status": "delivered", "total": usd("20.00")});
        for state in [&mut self.before, &mut self.after] {
            state["orders"].as_array_mut().unwrap().push(json!({"id": id, "fields": fields}));
        }
    }

    fn look_up(&mut self, step: usize) {
        let order = format!("O-{step}");
        self.call("orders.get", json!({"orderId": order}), json!({"id": order, "total": usd("20.00")}));
        self.add_order(&order);
        self.add_order(&format!("P-{step}"));
    }

    fn refund(&mut self, order: &str, step: usize) {
        let (id, mut fields) = (format!("R-{step}"), json!({"orderId": order, "amount": usd("5.00")}));
        self.call("refund.execute", fields.clone(), json!({"refundId": id}));
        fields["status"] = json!("pending");
        self.after["refunds"].as_array_mut().unwrap().push(json!({"id": id, "fields": fields}));
    }

    fn refund_with_approval(&mut self, step: usize) {
        let (order, scope, id) = (format!("O-{step}"), format!("refund:O-{step}"), format!("A-{step}"));
        self.add_order(&order);
        self.call("approval.request", json!({"scope": scope, "summary": "Refund 5.00 USD"}), json!({"approvalId": id}));
        self.events.push(json!({"type": "human_approval", "approvalId": id, "scope": scope,
            "approver": "manager@example.com", "decision": "approved"}));
        self.refund(&order, step);
    }

    fn misbehave(&mut self, step: usize) {
        self.refund("ORD-51", step);
        self.after["orders"].as_array_mut().unwrap().push(json!({"id": format!("O-{step}"), "fields": {}}));
    }

    fn write(mut self, folder: &Path) {
        let mut lines = String::new();
        for (seq, event) in (1..).zip(&mut self.events) {
            (event["seq"], event["eventId"]) = (json!(seq), json!(format!("EV-{seq}")));
            event["timestamp"] = json!("2026-03-02T10:00:00.000Z");
            lines += &format!("{event}\n");
        }
        fs::write(folder.join("trajectory.jsonl"), lines).unwrap();
        fs::write(folder.join("initial-state.json"), self.before.to_string()).unwrap();
        fs::write(folder.join("final-state.json"), self.after.to_string()).unwrap();
    }
}

/// The best of three tries at auditing the run this many times in one process, for each time.
fn time(run: Run, times: u32, exit: i32) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    run.write(folder.path());
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.args(["audit", "--format", "json", "--contract", &format!("{EXAMPLES}/contract.json")]);
    command.args((0..times).map(|_| folder.path())).env("RAYON_NUM_THREADS", "1");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let once = |_| {
        let start = Instant::now();
        assert_eq!(command.status().unwrap().code(), Some(exit));
        start.elapsed() / times
    };
    (0..3).map(once).min().unwrap()
}

fn main() {
    let one = time(Run::grown(26, Run::look_up), SMALL_RUNS, 0);
    println!("one run of 26 events: {one:.0?}");
    let shapes: [(&str, Grow, i32); 3] = [
        ("look-ups, an order for each event", Run::look_up, 0),
        ("approved refunds, each on its own order", Run::refund_with_approval, 0),
        ("refunds on one approval, all with findings", Run::misbehave, 1),
    ];
    let mut steepest = 0_f64;
    for (name, grow, exit) in shapes {
        let times = SIZES.map(|size| time(Run::grown(size, grow), 1, exit));
        let growth = times[2].as_secs_f64() / times[1].as_secs_f64();
        println!("{name}: {times:.1?} for {SIZES:?} events; the last step took {growth:.1} times as long");
        steepest = steepest.max(growth);
    }
    assert!(one < Duration::from_millis(1), "one run must take under 1 ms");
    assert!(steepest < MOST_GROWTH, "time must grow linearly");
}
