//! The made-up shop of `countersign studio --demo`: two weeks of refunds, and a token for each role.

use serde::Serialize;
use serde_json::{Value, json};

use super::store::{Location, StoreError};
use super::submission::Submission;
use super::tokens::{self, Scope};
use super::webhook::Webhook;
use super::{Writer, settings::Settings};
use crate::Policy;
use crate::model::{Span, Time};

/// The policy, and then its rule files.
pub(crate) const DEMO_FILES: [(&str, &str); 2] = [
    ("policy.ron", include_str!("../../examples/demo/policy.ron")),
    ("shop.dl", include_str!("../../examples/demo/shop.dl")),
];
const REVIEWS: &str = "approval.granted,approval.reduced,approval.rejected,approval.revoked";
const OPERATIONS: &str =
    "payout.reconciled,fraud.cleared,dispute.closed,ticket.reopened,payouts.frozen,payouts.resumed";
/// Each with their kinds, their role and what they do.
const PEOPLE: [(&str, &str, Option<&str>, &str); 4] = [
    ("manager", REVIEWS, Some("manager"), "Approves refunds over 100.00"),
    ("finance", REVIEWS, Some("finance"), "Approves refunds over 500.00, after a manager"),
    ("operator", OPERATIONS, None, "Reconciles payouts, clears flags, and can freeze payouts"),
    ("auditor", "", None, "Reads everything, and changes nothing"),
];
const COMPLAINTS: [&str; 5] = [
    "Arrived with a cracked screen; the customer sent photos",
    "The parcel was never delivered",
    "Charged twice at checkout",
    "Wrong size, and returned unworn",
    "Cancelled before it was shipped",
];
const DAYS: i64 = 14;
const ROUTINE_REFUNDS: i64 = 90;

/// Someone to sign in as.
#[derive(Serialize)]
pub(crate) struct DemoPerson {
    pub(crate) name: &'static str,
    about: &'static str,
    pub(crate) token: String,
}

struct Shop {
    random: fastrand::Rng,
    /// Minutes before now.
    minutes: i64,
    /// The number of the ticket that is being written.
    number: u32,
    amount: String,
    /// Each with its minutes before now, and its actor.
    events: Vec<(i64, &'static str, Value)>,
}

impl Shop {
    fn say(&mut self, actor: &'static str, kind: &str, payload: Value) -> &mut Self {
        self.minutes = (self.minutes - self.random.i64(1..4)).max(0);
        let id = format!("evt_{}", 1000 + self.events.len());
        self.events.push((self.minutes, actor, json!({"id": id, "kind": kind, "payload": payload})));
        self
    }

    fn on_ticket(&mut self, actor: &'static str, kind: &str, mut payload: Value) -> &mut Self {
        payload["ticket"] = format!("T-{}", self.number).into();
        self.say(actor, kind, payload)
    }

    fn order(&self) -> String {
        format!("ORD-{}", 4000 + self.number)
    }

    /// An order, and a request to refund some of it.
    fn request(&mut self, minutes: i64, customer: u32, cents: u32) -> &mut Self {
        let figure = |cents: u32| format!("{}.{:02}", cents / 100, cents % 100);
        (self.minutes, self.number, self.amount) = (minutes + 300, self.number + 1, figure(cents));
        let total = figure(cents + self.random.u32(0..3) * 2500);
        let mut terms = json!({"order": self.order(), "customer": format!("C-{customer}"), "amount": total, "currency": "USD", "method": "card"});
        self.say("shop", "order.paid", terms.clone()).minutes = minutes;
        let requester = ["support-agent", "support-agent", "chat-agent", "help-desk"][self.random.usize(..4)];
        (terms["amount"], terms["requester"]) = (self.amount.as_str().into(), requester.into());
        terms["reason"] = COMPLAINTS[self.random.usize(..COMPLAINTS.len())].into();
        self.on_ticket("shop", "refund.requested", terms)
    }

    fn review(&mut self, kind: &str, role: &'static str) -> &mut Self {
        let (reviewer, note) =
            (format!("{role}-2"), (kind == "approval.rejected").then_some("The courier has a signature"));
        let mut payload = json!({"reviewer": reviewer, "role": role, "version": 1});
        note.into_iter().for_each(|note| payload["note"] = note.into());
        self.on_ticket("chat-bot", kind, payload)
    }

    fn payout(&mut self, kind: &str) -> &mut Self {
        self.on_ticket("shop", kind, json!({"attempt": "a1"}))
    }

    fn receipt(&mut self) -> &mut Self {
        let payload = json!({"attempt": "a1", "amount": self.amount, "currency": "USD", "receipt": format!("re_{}", 7000 + self.events.len())});
        self.on_ticket("shop", "payout.succeeded", payload)
    }

    fn resolve(&mut self) -> &mut Self {
        self.on_ticket("shop", "customer.notified", json!({})).on_ticket("shop", "ticket.resolved", json!({}))
    }

    fn on_order(&mut self, kind: &str, mut payload: Value) -> &mut Self {
        payload["order"] = self.order().into();
        self.say("provider", kind, payload)
    }

    fn write_routine(&mut self) {
        for turn in (1..=ROUTINE_REFUNDS).rev() {
            let minutes = turn * (DAYS - 1) * 1440 / ROUTINE_REFUNDS + self.random.i64(0..200);
            let (customer, is_large) = (self.random.u32(10..45), self.random.u8(..4) == 0);
            let cents = if is_large { self.random.u32(10_100..42_000) } else { self.random.u32(600..9_900) };
            self.request(minutes, customer, cents);
            if is_large {
                self.payout("payout.requested").review("approval.granted", "manager");
            }
            self.payout("payout.requested").receipt().resolve();
        }
    }

    fn write_exceptions(&mut self) {
        let ask = "payout.requested";
        self.request(9000, 51, 26_000).payout(ask).review("approval.rejected", "manager").on_ticket(
            "shop",
            "ticket.rejected",
            json!({}),
        );
        self.request(7400, 52, 4_500).payout(ask).receipt().receipt().resolve();
        self.request(6100, 53, 8_900)
            .payout(ask)
            .receipt()
            .resolve()
            .on_order("dispute.opened", json!({"dispute": "dp_311"}));
        self.request(5200, 54, 31_000).payout(ask).payout("payout.shadowed").receipt().resolve();
        self.request(4400, 55, 18_500).review("approval.granted", "manager");
        self.request(3900, 56, 6_400).payout(ask).payout("payout.failed").resolve();
        self.request(3100, 57, 7_250).payout(ask).payout("payout.timed_out");
        self.request(2500, 58, 5_500)
            .say("provider", "fraud.flagged", json!({"customer": "C-58", "flag": "issfr_88"}))
            .payout(ask);
        let outside = json!({"receipt": "re_dashboard_1", "amount": "20.00", "currency": "USD", "status": "succeeded"});
        self.request(1900, 59, 3_000).payout(ask).receipt().resolve().on_order("refund.observed", outside);
        self.request(1400, 17, 74_000).payout(ask).review("approval.granted", "manager");
        self.request(620, 23, 24_900).payout(ask);
        self.request(240, 31, 61_250).payout(ask);
        self.request(35, 12, 13_999).payout(ask);
    }
}

/// Fills an empty store, and makes a token for each person.
pub(crate) fn seed_demo(
    writer: &mut Writer,
    location: &Location,
    policy: &Policy,
) -> Result<Vec<DemoPerson>, StoreError> {
    let mut shop = Shop {
        random: fastrand::Rng::with_seed(7),
        minutes: 0,
        number: 1000,
        amount: String::new(),
        events: Vec::new(),
    };
    shop.write_routine();
    shop.write_exceptions();
    shop.events.sort_by_key(|(minutes, ..)| -minutes);
    let unmappable = json!({"id": "evt_odd", "type": "refund.created", "created": 1, "data": {"object": {"id": "re_odd", "object": "refund"}}});
    writer.transact(|batch, now| {
        let before = |minutes: i64| -> Time { now.minus(Span::seconds(60 * minutes)) };
        batch.rows.extend(batch.ledger.change_policy(policy, before(DAYS * 1440)).map_err(|it| it.into_store_error())?);
        for (minutes, actor, observation) in shop.events {
            let mut submission =
                Submission::from_json(&observation.to_string(), Some(actor)).map_err(StoreError::failed)?;
            batch.add(&mut submission, None, before(minutes))?.map_err(|it| it.into_store_error())?;
        }
        let webhook = Webhook::map("stripe", &[unmappable.to_string()]).map_err(|it| it.into_store_error())?;
        webhook.deliver(batch, &mut Settings::default(), now).map(drop)
    })?;
    let person = |(name, kinds, role, about): (&'static str, &str, Option<&str>, &'static str)| {
        let scope = Scope {
            kinds: kinds.split_terminator(',').map(str::to_owned).collect(),
            reviewer: role.map(|role| format!("{role}-1")),
            role: role.map(str::to_owned),
            read: role.is_none(),
            ..Scope::default()
        };
        Ok(DemoPerson {
            name,
            about,
            token: tokens::add(location, name, &scope.checked().map_err(StoreError::Failed)?)?,
        })
    };
    PEOPLE.into_iter().map(person).collect()
}
