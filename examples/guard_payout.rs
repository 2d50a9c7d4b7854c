//! Puts the engine in front of a payout call: `cargo run --example guard_payout`.
//!
//! The engine lives in memory. For state that survives a crash, run the gate instead.

use countersign::{Engine, Error, Observation, Outcome, Policy};
use serde_json::{Value, json};

const POLICY: &str = r#"Policy(
    name: "example",
    currencies: ["USD"],
    approvals: [(currency: "USD", over: "100.00", roles: ["manager"])],
    approval_ttl: "45m",
)"#;

struct Guard {
    engine: Engine,
    observed: u64,
}

impl Guard {
    fn tell(&mut self, kind: &str, payload: Value) -> Result<Outcome, Error> {
        self.observed += 1;
        let at = jiff::Timestamp::now().to_string();
        let line = json!({"id": format!("o{}", self.observed), "at": at, "kind": kind, "payload": payload});
        self.engine.observe(&Observation::from_json(&line.to_string())?)
    }

    /// Asks first, and pays only on a yes. An error pays nothing.
    fn refund(&mut self, ticket: &str, attempt: &str, amount: &str) -> Result<(), Error> {
        // Stating the amount ties the allow to what is about to be paid.
        let outcome = self.tell("payout.requested", json!({"ticket": ticket, "attempt": attempt, "amount": amount}))?;
        if !outcome.proceed() {
            for reason in outcome.decision().iter().flat_map(|decision| decision.reasons()) {
                println!("{attempt}: blocked: {}", reason.message());
            }
            return Ok(());
        }
        let receipt = call_provider(ticket, attempt);
        let paid = json!({"ticket": ticket, "attempt": attempt, "amount": amount, "receipt": receipt});
        let outcome = self.tell("payout.succeeded", paid)?;
        println!("{attempt}: paid {amount} as {receipt}, with {} violations", outcome.violations().count());
        Ok(())
    }
}

/// Where your provider's client goes. Report a failure as `payout.failed`, and no answer as `payout.timed_out`.
fn call_provider(ticket: &str, attempt: &str) -> String {
    format!("re_{ticket}_{attempt}")
}

fn main() -> Result<(), Error> {
    let mut guard = Guard { engine: Engine::new(Policy::from_ron(POLICY)?), observed: 0 };
    let request = json!({"ticket": "T-1", "requester": "agent", "order": "A-7", "amount": "250.00", "currency": "USD"});
    let _ = guard.tell("refund.requested", request)?;
    guard.refund("T-1", "a1", "250.00")?;

    let _ = guard.tell("approval.granted", json!({"ticket": "T-1", "reviewer": "manager-1", "role": "manager"}))?;
    guard.refund("T-1", "a2", "250.00")?;
    guard.refund("T-1", "a3", "250.00")
}
