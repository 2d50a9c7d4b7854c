//! Seeded logs: an ordinary shop, and the shapes that are hard for an engine.

use std::collections::{HashMap, HashSet};

use countersign::{Engine, Observation, Policy};
use fastrand::Rng;

/// 2026-01-01T00:00:00Z.
pub const START: i64 = 1_767_225_600;
/// Seconds between one ticket and the next, on average.
pub const PACE: i64 = 50;

const POLICY: &str = r#"Policy(
    name: "shop",
    currencies: ["USD"],
    approvals: [
        (currency: "USD", over: "100.00", roles: ["manager"]),
        (currency: "USD", over: "500.00", roles: ["manager", "finance"]),
    ],
    approval_ttl: "45m",
    budgets: [(name: "daily", per: Customer, window: "24h", limit: Amount("1500.00", "USD"))],
)
"#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Shop,
    OneCustomer,
    OneBudget,
    OneOrder,
    OneTicket,
    RandomTimes,
}

struct Event {
    at: i64,
    kind: &'static str,
    payload: String,
    /// The attempt that it asks for, or that must have been allowed for it to happen.
    attempt: Option<(u32, u32)>,
}

struct Story<'s> {
    events: &'s mut Vec<Event>,
    ticket: u32,
    at: i64,
}

impl Shape {
    pub const HARD: [Self; 5] =
        [Self::OneCustomer, Self::OneBudget, Self::OneOrder, Self::OneTicket, Self::RandomTimes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Shop => "the shop",
            Self::OneCustomer => "one customer, everything in the window",
            Self::OneBudget => "one `All` budget, everything in the window",
            Self::OneOrder => "one order for every ticket",
            Self::OneTicket => "one ticket, retried",
            Self::RandomTimes => "times in random order",
        }
    }

    /// The hard shapes get limits that are never reached, so that every payout stays in the sums.
    pub fn policy(self) -> String {
        let endless = POLICY.replace("24h", "36500d").replace("1500.00", "90000000000.00");
        match self {
            Self::Shop => POLICY.to_owned(),
            Self::OneBudget => endless.replace("Customer", "All"),
            Self::RandomTimes => endless.replace("Customer", "All").replace("36500d", "7d").replace("45m", "36500d"),
            Self::OneCustomer | Self::OneOrder | Self::OneTicket => endless,
        }
    }

    /// JSON Lines for this many tickets or, for one ticket, retries.
    pub fn log(self, size: u32) -> String {
        let (mut random, mut events) = (Rng::with_seed(2026), Vec::new());
        match self {
            Self::OneTicket => retries(&mut Story { events: &mut events, ticket: 0, at: START }, size),
            _ => (0..size).for_each(|ticket| {
                let at = START + i64::from(ticket) * PACE + random.i64(0..PACE);
                self.refund(&mut Story { events: &mut events, ticket, at }, size, &mut random);
            }),
        }
        events.sort_by_key(|event| event.at);
        if self == Self::RandomTimes {
            events.iter_mut().for_each(|event| event.at = START + random.i64(0..i64::from(size) * PACE));
        }
        honest_lines(&events, &self.policy())
    }

    fn refund(self, story: &mut Story, size: u32, random: &mut Rng) {
        let cents = match random.u8(..100) {
            0..66 => random.u32(500..=10_000),
            66..93 => random.u32(10_001..=50_000),
            _ => random.u32(50_001..=120_000),
        };
        let money = |cents: u32| format!(r#""amount":"{}.{:02}","currency":"USD""#, cents / 100, cents % 100);
        let customer = random.u32(..size.div_ceil(4));
        let (order, customer, total) = match self {
            Self::OneOrder => (0, 0, r#""amount":"90000000000.00","currency":"USD""#.to_owned()),
            Self::OneCustomer => (story.ticket, 0, money(cents + random.u32(..5_000))),
            _ => (story.ticket, customer, money(cents + random.u32(..5_000))),
        };
        let sale = format!(r#""order":"ORD-{order}","customer":"C-{customer}""#);
        story.other("order.paid", format!(r#"{sale},{total},"method":"card""#));
        let requester = random.u8(..20);
        story.on_ticket("refund.requested", format!(r#","requester":"agent-{requester}",{sale},{}"#, money(cents)));
        // What goes wrong, in a hundred refunds. On one order, a dispute or a timeout would block all the rest.
        let luck = random.u8(if self == Self::OneOrder { 4..100 } else { 0..100 });
        if luck < 2 {
            story.other("dispute.opened", format!(r#""order":"ORD-{order}","dispute":"dp-{order}""#));
        }
        for (over, role) in [(10_000, "manager"), (50_000, "finance")] {
            if cents > over && !(4..8).contains(&luck) {
                story.on_ticket(
                    "approval.granted",
                    format!(r#","reviewer":"{role}-{}","role":"{role}""#, random.u8(..5)),
                );
            }
        }
        story.at += if (8..12).contains(&luck) { 3_600 } else { 0 };
        story.pay(1);
        let mut last = 1;
        match luck {
            2..4 => {
                story.on_attempt("payout.timed_out", 1, "");
                return story.pay(2);
            }
            12..16 => {
                story.on_attempt("payout.failed", 1, "");
                story.pay(2);
                last = 2;
            }
            16..18 => story.pay(2),
            _ => {}
        }
        story.on_attempt("payout.succeeded", last, &format!(r#",{},"receipt":"re-{}""#, money(cents), story.ticket));
        if luck == 18 {
            story.pay(2);
        }
        let resolution = format!(r#""ticket":"T-{}""#, story.ticket);
        story.push("ticket.resolved", resolution, Some(last));
    }
}

impl Story<'_> {
    fn push(&mut self, kind: &'static str, payload: String, attempt: Option<u32>) {
        self.at += 20 + (payload.len() as i64 * 7) % 100;
        self.events.push(Event { at: self.at, kind, payload, attempt: attempt.map(|attempt| (self.ticket, attempt)) });
    }

    fn other(&mut self, kind: &'static str, payload: String) {
        self.push(kind, payload, None);
    }

    fn on_ticket(&mut self, kind: &'static str, more: String) {
        self.other(kind, format!(r#""ticket":"T-{}"{more}"#, self.ticket));
    }

    fn on_attempt(&mut self, kind: &'static str, attempt: u32, more: &str) {
        self.push(kind, format!(r#""ticket":"T-{}","attempt":"a{attempt}"{more}"#, self.ticket), Some(attempt));
    }

    fn pay(&mut self, attempt: u32) {
        self.on_attempt("payout.requested", attempt, "");
        self.on_attempt("payout.dispatched", attempt, "");
    }
}

fn retries(story: &mut Story, count: u32) {
    let terms = r#""order":"ORD-0","customer":"C-0","amount":"40.00","currency":"USD""#;
    story.other("order.paid", terms.to_owned());
    story.on_ticket("refund.requested", format!(r#","requester":"agent-0",{terms}"#));
    for attempt in 1..=count {
        story.pay(attempt);
        story.on_attempt("payout.failed", attempt, &format!(r#","receipt":"re-{attempt}""#));
    }
}

/// The same log with a random UUID for each observation, ticket, order, customer, receipt and dispute.
pub fn with_uuids(log: &str) -> String {
    let (mut random, mut uuids) = (Rng::with_seed(4122), HashMap::new());
    let mut uuid = || {
        let digits = format!("{:032x}", random.u128(..));
        [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
    };
    let is_id = |text: &str| {
        let number = ["o", "T-", "ORD-", "C-", "re-", "dp-"].iter().find_map(|prefix| text.strip_prefix(prefix));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let mut changed = String::with_capacity(2 * log.len());
    for text in log.split('"') {
        changed += if is_id(text) { uuids.entry(text).or_insert_with(&mut uuid) } else { text };
        changed.push('"');
    }
    changed.pop();
    changed
}

/// The executor is honest: what follows a blocked request never happens.
fn honest_lines(events: &[Event], policy: &str) -> String {
    let mut engine = Engine::new(Policy::from_ron(policy).expect("the policy is valid"));
    let (mut log, mut allowed, mut count) = (String::new(), HashSet::new(), 0);
    for Event { at, kind, payload, attempt } in events {
        if *kind != "payout.requested" && attempt.is_some_and(|attempt| !allowed.contains(&attempt)) {
            continue;
        }
        count += 1;
        let at = jiff::Timestamp::from_second(*at).expect("the time is in range");
        let line = format!(r#"{{"id":"o{count}","at":"{at}","kind":"{kind}","payload":{{{payload}}}}}"#);
        let observation = Observation::from_json(&line).expect("the line is valid");
        if engine.observe(&observation).expect("the line is accepted").proceed() {
            allowed.extend(*attempt);
        }
        log += &line;
        log.push('\n');
    }
    log
}
