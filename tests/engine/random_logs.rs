//! Seeded policies and logs over so few names, amounts and times that everything collides.

use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Event {
    pub id: String,
    pub at: i64,
    pub kind: &'static str,
    pub fields: Vec<(&'static str, String)>,
}

pub struct Rules {
    pub currencies: Vec<&'static str>,
    pub tiers: Vec<(&'static str, i64, Vec<&'static str>)>,
    pub ttl: Option<i64>,
    pub refund_window: Option<i64>,
    pub reconcile_after: i64,
    pub require_proposal: bool,
    pub require_order: bool,
    pub require_original_method: bool,
    pub require_gate: bool,
    pub fraud_blocks: bool,
    pub budgets: Vec<Budget>,
}

pub struct Budget {
    pub per: &'static str,
    pub window: i64,
    /// In USD. With none, the limit is `count`.
    pub amount: Option<i64>,
    pub count: i64,
    pub counts: &'static str,
}

impl Event {
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.iter().find(|(name, _)| *name == field).map(|(_, value)| value.as_str())
    }
}

const MINUTE: i64 = 60;
const AMOUNTS: [i64; 5] = [40, 40, 100, 101, 600];

pub fn rules(random: &mut Rng) -> Rules {
    let tiers = match random.u8(..5) {
        0 | 1 => vec![],
        2 => vec![("USD", 100, vec!["manager"])],
        3 => vec![("USD", 0, vec!["manager"]), ("USD", 100, vec!["manager", "finance"])],
        _ => vec![("USD", 40, vec!["finance", "manager", "cfo"]), ("USD", 500, vec![])],
    };
    let budget = |random: &mut Rng| Budget {
        per: pick(random, &["Customer", "Requester", "Order", "All"]),
        window: pick(random, &[10, 30, 600]) * MINUTE,
        amount: random.bool().then(|| pick(random, &[80, 140, 700])),
        count: random.i64(1..4),
        counts: pick(random, &["Committed", "Settled", "Requested"]),
    };
    Rules {
        currencies: if tiers.is_empty() { vec!["USD", "EUR"] } else { vec!["USD"] },
        tiers,
        ttl: random.bool().then_some(20 * MINUTE),
        refund_window: (random.u8(..4) == 0).then_some(40 * MINUTE),
        reconcile_after: 30 * MINUTE,
        require_proposal: random.u8(..6) == 0,
        require_order: random.u8(..6) == 0,
        require_original_method: random.u8(..3) == 0,
        require_gate: random.bool(),
        fraud_blocks: random.bool(),
        budgets: (0..random.u8(..3)).map(|_| budget(random)).collect(),
    }
}

pub fn ron(rules: &Rules) -> String {
    let span = |name: &str, seconds: Option<i64>| seconds.map(|it| format!("{name}: \"{it}s\",")).unwrap_or_default();
    let tiers = rules
        .tiers
        .iter()
        .map(|(code, over, roles)| format!("(currency: {code:?}, over: \"{over}\", roles: {roles:?}),"));
    let budgets = rules.budgets.iter().enumerate().map(|(n, Budget { per, window, amount, count, counts })| {
        let limit = amount.map_or(format!("Count({count})"), |amount| format!("Amount(\"{amount}\", \"USD\")"));
        format!("(name: \"b{n}\", per: {per}, window: \"{window}s\", limit: {limit}, counts: {counts}),")
    });
    format!(
        "Policy(name: \"random\", currencies: {:?}, approvals: [{}], budgets: [{}], {} {} {} require_proposal: {}, \
         require_order: {}, require_original_method: {}, require_gate: {}, fraud_blocks: {})",
        rules.currencies,
        tiers.collect::<String>(),
        budgets.collect::<String>(),
        span("approval_ttl", rules.ttl),
        span("refund_window", rules.refund_window),
        span("reconcile_after", Some(rules.reconcile_after)),
        rules.require_proposal,
        rules.require_order,
        rules.require_original_method,
        rules.require_gate,
        rules.fraud_blocks,
    )
}

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// Each kind with its weight and its fields. A `?` marks a field that is often left out.
const KINDS: [(&str, u32, &str); 29] = [
    ("order.paid", 5, "order amount currency customer? method? payment?"),
    ("order.linked", 2, "order payment"),
    ("order.reassigned", 2, "order customer"),
    ("order.refunded", 4, "order amount currency"),
    ("capture.observed", 6, "order capture amount currency status method?"),
    ("payouts.frozen", 1, "requester?"),
    ("payouts.resumed", 2, "requester?"),
    ("ticket.reopened", 2, "ticket"),
    ("approval.reduced", 4, "ticket reviewer role amount version?"),
    ("ticket.opened", 1, "ticket"),
    ("ticket.resolved", 1, "ticket"),
    ("ticket.rejected", 1, "ticket"),
    ("customer.notified", 1, "ticket"),
    ("refund.requested", 9, "ticket requester order amount currency customer? method? version?"),
    ("refund.proposed", 3, "ticket agent amount currency"),
    ("approval.granted", 12, "ticket reviewer role version?"),
    ("approval.rejected", 1, "ticket reviewer role version?"),
    ("approval.revoked", 1, "ticket reviewer"),
    ("dispute.opened", 1, "subject dispute?"),
    ("dispute.closed", 2, "subject dispute? outcome"),
    ("fraud.flagged", 1, "subject flag?"),
    ("fraud.cleared", 2, "subject flag?"),
    ("payout.requested", 16, "ticket attempt stated"),
    ("payout.dispatched", 6, "ticket attempt stated"),
    ("payout.succeeded", 5, "ticket attempt amount currency? receipt?"),
    ("payout.failed", 5, "ticket attempt receipt?"),
    ("payout.timed_out", 2, "ticket attempt"),
    ("payout.reconciled", 3, "ticket attempt outcome amount?"),
    ("refund.observed", 8, "receipt order amount currency status ticket? attempt?"),
];

pub fn events(random: &mut Rng) -> Vec<Event> {
    // Each log leaves some kinds out and narrows its names, so that rare states are reached too.
    let weights = KINDS.map(|(_, weight, _)| if weight < 10 && random.u8(..5) < 3 { 0 } else { weight });
    let (narrow, requests) = (random.usize(1..=5), random.usize(..8));
    let (mut events, mut clock) = (Vec::<Event>::new(), 0);
    for number in 0..random.usize(5..70) {
        clock += pick(random, &[0, 0, 5, 10]) * MINUTE;
        let at = clock - pick(random, &[0, 0, 0, 0, 0, 0, 1, -1, 10 * MINUTE, 45 * MINUTE]);
        if !events.is_empty() && random.u8(..15) == 0 {
            events.push(Event { at: at + 999 * MINUTE, ..events[random.usize(..events.len())].clone() });
            continue;
        }
        let mut draw = random.u32(..weights.iter().sum::<u32>());
        let chosen = weights.iter().position(|weight| draw.checked_sub(*weight).map(|rest| draw = rest).is_none());
        let opening = KINDS.iter().position(|(kind, ..)| *kind == "refund.requested").filter(|_| number < requests);
        let (kind, _, fields) = KINDS[opening.or(chosen).unwrap()];
        let mut event = Event { id: format!("o{number}"), at, kind, fields: Vec::new() };
        for field in fields.split(' ') {
            let chosen = match field {
                "subject" => vec![pick(random, &["order", "order", "ticket", "customer"]), "customer"],
                "stated" if random.u8(..5) > 0 => vec![],
                "stated" => vec![pick(random, &["version", "customer", "order", "amount", "currency", "method"])],
                _ if field.ends_with('?') && random.bool() => vec![],
                _ => vec![field.trim_end_matches('?')],
            };
            for field in chosen {
                if event.get(field).is_none() {
                    event.fields.push((field, value(random, kind, field, narrow)));
                }
            }
        }
        let sequel = match (kind, random.u8(..18)) {
            ("refund.requested", 0..3) => reviews(random, &event),
            ("refund.requested", 3..7) => scene(random, &event, narrow),
            _ => Vec::new(),
        };
        events.push(event);
        events.extend(sequel);
    }
    events
}

/// Approvals in the order of a tier, which chance alone seldom gives.
fn reviews(random: &mut Rng, request: &Event) -> Vec<Event> {
    let roles = pick(random, &[&["manager", "finance"][..], &["finance", "manager", "cfo"]]);
    let review = |(reviewer, role): (&str, &&str)| {
        let fields = [("ticket", request.get("ticket").unwrap()), ("reviewer", reviewer), ("role", role)];
        let fields = fields.map(|(field, value)| (field, value.to_owned())).to_vec();
        Event { id: format!("{}-{role}", request.id), at: request.at, kind: "approval.granted", fields }
    };
    ["r2", "r3", "r4"].into_iter().zip(roles).map(review).collect()
}

/// Steps that chance alone seldom puts in this order. A field with no value takes the request's, or else any.
const SCENES: [&str; 7] = [
    "capture.observed order capture=c1 amount=80 currency status=succeeded method; \
     capture.observed order capture=c2 amount=700 currency status=succeeded method=gift; payout.requested ticket attempt",
    "order.paid order amount=140 currency; payout.requested ticket attempt=a; order.refunded order amount=140 currency; \
     payout.failed ticket attempt=a receipt; payout.requested ticket attempt=b; payout.requested ticket attempt=c",
    "order.paid order amount=140 currency customer=C2; order.reassigned order customer; dispute.opened customer=C2; \
     payout.requested ticket attempt",
    "approval.granted ticket reviewer=r2 role=manager; ticket.resolved ticket; ticket.reopened ticket; \
     payout.requested ticket attempt",
    "approval.reduced ticket reviewer=r2 role amount=39; payout.requested ticket attempt; \
     refund.requested ticket requester order amount currency; payout.requested ticket attempt",
    "approval.reduced ticket reviewer=r2 role=finance amount=39; \
     approval.reduced ticket reviewer=r3 role=manager amount=20 version=2; \
     refund.requested ticket requester order amount currency; approval.granted ticket reviewer=r4 role version=4; \
     payout.requested ticket attempt",
    "payout.dispatched ticket attempt=a; payout.succeeded ticket attempt=a amount receipt=R1; \
     refund.observed receipt=R2 order amount currency status; dispute.opened order",
];

fn scene(random: &mut Rng, request: &Event, narrow: usize) -> Vec<Event> {
    let (mut events, mut at) = (Vec::new(), request.at);
    for (number, step) in pick(random, &SCENES).split("; ").enumerate() {
        let (kind, fields) = step.split_once(' ').unwrap();
        at += pick(random, &[0, 0, 1, 1, -1, 10 * MINUTE]);
        let fields = fields.split(' ').map(|field| match (field.split_once('='), request.get(field)) {
            (Some((field, value)), _) => (field, value.to_owned()),
            (None, Some(value)) => (field, value.to_owned()),
            (None, None) => (field, value(random, kind, field, narrow)),
        });
        events.push(Event { id: format!("{}-{number}", request.id), at, kind, fields: fields.collect() });
    }
    events
}

fn value(random: &mut Rng, kind: &str, field: &str, narrow: usize) -> String {
    let few = |random: &mut Rng, names: &[&str]| pick(random, &names[..narrow.min(names.len())]).to_owned();
    match (kind, field) {
        (_, "ticket") => pick(random, &["1", "T2", "T3", "T4"][..(6 - narrow).min(4)]).to_owned(),
        (_, "attempt") => pick(random, &["a", "a", "b", "c"]).to_owned(),
        (_, "order") => few(random, &["O1", "O2", "P1", "P2"]),
        (_, "payment") => pick(random, &["P1", "P2", "O2"]).to_owned(),
        (_, "customer") => few(random, &["C1", "C1", "C2", "C3"]),
        ("order.paid" | "capture.observed", "amount") => pick(random, &[80, 140, 700]).to_string(),
        ("order.refunded", "amount") => pick(random, &[0, 40, 100, 140, 660]).to_string(),
        ("approval.reduced", "amount") => pick(random, &[20, 40, 40, 100, 101]).to_string(),
        ("capture.observed", "status") => pick(random, &["succeeded", "succeeded", "failed"]).to_owned(),
        (_, "capture") => pick(random, &["c1", "c2", "c3"]).to_owned(),
        (_, "amount") => pick(random, &AMOUNTS[..narrow]).to_string(),
        (_, "currency") => if narrow > 3 && random.u8(..5) == 0 { "EUR" } else { "USD" }.to_owned(),
        (_, "method") => pick(random, &["card", "card", "bank"]).to_owned(),
        (_, "version") => few(random, &["1", "1", "2", "x"]),
        (_, "requester" | "agent") => pick(random, &["bot", "bot", "bot", "r1"]).to_owned(),
        (_, "reviewer") => pick(random, &["r1", "r2", "r3", "r4", "bot"]).to_owned(),
        (_, "role") => pick(random, &["manager", "manager", "finance", "finance", "cfo"]).to_owned(),
        (_, "dispute" | "flag") => pick(random, &["h1", "h2"]).to_owned(),
        (_, "receipt") => pick(random, &["R1", "R2", "R3", "R4", "R5"]).to_owned(),
        ("dispute.closed", _) => pick(random, &["won", "won", "lost"]).to_owned(),
        ("payout.reconciled", _) => pick(random, &["paid", "not_paid"]).to_owned(),
        _ => pick(random, &["pending", "succeeded", "failed"]).to_owned(),
    }
}

/// The event as a line, with each value in one of the spellings that mean the same.
pub fn line(event: &Event, random: &mut Rng) -> String {
    let spell = |(field, value): &(&str, String)| {
        let spelt = match (*field, random.u8(..6), value.parse::<u64>()) {
            (_, 0, Ok(number)) => json!(number),
            ("amount", 1, _) => json!(format!("{value}.00")),
            ("requester" | "agent" | "reviewer" | "role" | "method", 1, _) => json!(value.to_uppercase()),
            ("currency", 1, _) => json!(value.to_lowercase()),
            (_, 2, _) => json!(format!(" {value} ")),
            _ => json!(value),
        };
        ((*field).to_owned(), spelt)
    };
    let payload = Value::Object(event.fields.iter().map(spell).collect());
    let at = jiff::Timestamp::from_second(1_772_445_600 + event.at).unwrap().to_string();
    json!({"id": event.id, "at": at, "kind": event.kind, "payload": payload}).to_string()
}
