//! Seeded refunds, in a form that both engines can be given.
//!
//! What Dogwood's sum costs depends on how many payouts a principal has in the window, so there are two kinds.

use fastrand::Rng;

/// 2026-01-01T00:00:00Z.
const START: i64 = 1_767_225_600;
/// Above this many cents, a refund needs a manager.
pub const THRESHOLD: i64 = 10_000;
/// In seconds.
pub const APPROVAL_TTL: i64 = 45 * 60;

pub struct Traffic {
    pub name: &'static str,
    pub description: &'static str,
    agents: u16,
    refunds_a_day: i64,
    /// Each agent's budget, in cents, low enough that some reach it.
    pub limit: i64,
    /// How many times faster than Dogwood own rules are meant to be.
    pub own_rules_target: f64,
}

pub const ALL: [Traffic; 2] = [
    Traffic {
        name: "full windows",
        description: "200 agents share 32,000 refunds a day, so the whole history is inside the window.",
        agents: 200,
        refunds_a_day: 32_000,
        limit: 2_000_000,
        own_rules_target: 300.0,
    },
    Traffic {
        name: "nearly empty windows",
        description: "Dogwood's best case: 2,000 agents share 2,000 refunds a day, so a sum has about one payout in it.",
        agents: 2_000,
        refunds_a_day: 2_000,
        limit: 60_000,
        own_rules_target: 30.0,
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Asked,
    Approved,
    Requested,
    Settled,
}

pub struct Event {
    pub at: i64,
    pub step: Step,
    pub ticket: i64,
    pub agent: u16,
    pub cents: i64,
}

impl Event {
    pub fn is_request(&self) -> bool {
        self.step == Step::Requested
    }
}

impl Traffic {
    /// In order of time, as if every request were allowed.
    pub fn events(&self, refunds: usize) -> Vec<Event> {
        let (mut random, mut events) = (Rng::with_seed(2026), Vec::new());
        for ticket in 0..refunds as i64 {
            refund(ticket, START + ticket * 86_400 / self.refunds_a_day, self.agents, &mut random, &mut events);
        }
        events.sort_by_key(|event| event.at);
        events
    }
}

fn refund(ticket: i64, mut at: i64, agents: u16, random: &mut Rng, events: &mut Vec<Event>) {
    let cents = if random.u8(..3) < 2 { random.i64(500..=THRESHOLD) } else { random.i64(THRESHOLD + 1..=50_000) };
    let (agent, luck) = (random.u16(..agents), random.u8(..100));
    let mut push = |step, wait| {
        at += wait;
        events.push(Event { at, step, ticket, agent, cents });
    };
    push(Step::Asked, 0);
    if cents > THRESHOLD && luck >= 4 {
        push(Step::Approved, random.i64(20..120));
    }
    // The slow ones fall on both sides of the expiry, and on it.
    push(Step::Requested, if luck >= 92 { APPROVAL_TTL + random.i64(-1..=1) } else { random.i64(20..120) });
    push(Step::Settled, random.i64(1..60));
}
