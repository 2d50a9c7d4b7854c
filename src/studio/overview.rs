//! Money and counts over the whole log: by currency, by day, by tag and by requester.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::tags::TagSet;
use super::tally::{Day, DaySums, Sum};
use super::{Pass, Studio};
use crate::engine::ShadowTotals;
use crate::model::{Currency, Money, Text, Time};
use crate::ontology::sorts::{Sort, Ticket};
use crate::provenance::totals::Sums;
use crate::provenance::transfers::TransferStatus;

const REQUESTERS: usize = 100;

/// It can go over several engines, one after the other.
#[derive(Default)]
pub(crate) struct Overview {
    observations: u64,
    tickets: u64,
    allowed: u64,
    blocked: u64,
    violations: u64,
    period: Option<(Time, Time)>,
    currencies: BTreeMap<Currency, Sums<i128>>,
    days: BTreeMap<(Day, Currency), DaySums>,
    tags: BTreeMap<Text, (u64, ByCurrency)>,
    requesters: HashMap<Text, Requester>,
    shadow: ShadowTotals,
}

#[derive(Default)]
struct ByCurrency(BTreeMap<Currency, i128>);

#[derive(Default)]
struct Requester {
    tickets: u64,
    blocked: u64,
    violating: u64,
    asked: ByCurrency,
    paid: ByCurrency,
}

impl ByCurrency {
    fn add(&mut self, currency: Currency, amount: impl Into<i128>) {
        *self.0.entry(currency).or_default() += amount.into();
    }

    fn json(&self) -> Value {
        self.0.iter().map(|(currency, sum)| (currency.code(), currency.figure(*sum).to_string())).collect()
    }
}

impl Pass for Overview {
    fn visit(&mut self, studio: Studio, tickets: Range<u32>) {
        let (view, index, totals) = (studio.engine.view(), studio.index, &studio.index.tally.totals);
        let [blocked, violating] = ["is:blocked", "is:violating"].map(|wanted| index.tags.having(|tag| tag == wanted));
        let mut by_set: HashMap<(TagSet, Option<Currency>), Sum> = HashMap::default();
        for ticket in tickets.map(Ticket).filter(|ticket| index.lists(view, *ticket)) {
            let (entry, terms) = (index.tickets[ticket.0], view.current(ticket).map(|version| version.terms));
            let (currency, amount) = terms.map(|it| (it.money.currency, it.money.amount.0)).unzip();
            for set in [entry.past, entry.standing] {
                by_set.entry((set, currency)).or_default().add(1, amount.unwrap_or_default());
            }
            let name = terms.map(|terms| view.id(Sort::Person, terms.requester.0));
            let mut requester = name.map(|name| self.requesters.entry(name.into()).or_default());
            if let Some((requester, terms)) = requester.as_mut().zip(terms) {
                requester.tickets += 1;
                requester.blocked += u64::from(blocked.has(entry.past));
                requester.violating += u64::from(violating.has(entry.past));
                requester.asked.add(terms.money.currency, terms.money.amount.0);
            }
            totals.add_ticket_to(&mut self.currencies, view, ticket, |transfer| {
                if transfer.status == TransferStatus::Paid {
                    let Money { amount, currency } = transfer.money;
                    self.days.entry((Day::of(transfer.at), currency)).or_default().paid.add(1, amount.0);
                    requester.iter_mut().for_each(|requester| requester.paid.add(currency, amount.0));
                }
            });
            self.tickets += 1;
        }
        for ((set, currency), sum) in by_set {
            for tag in index.tags.get(set) {
                let (tickets, money) = self.tags.entry(tag.clone()).or_default();
                *tickets += sum.count;
                currency.into_iter().for_each(|currency| money.add(currency, sum.amount));
            }
        }
    }
}

impl Overview {
    /// Call this once for each engine, beside the pass over its tickets.
    pub(crate) fn add_verdicts(&mut self, studio: Studio) {
        let (tally, totals) = (&studio.index.tally, &studio.index.tally.totals);
        self.observations += totals.observations;
        self.allowed += totals.allowed;
        self.blocked += totals.blocked;
        self.violations += totals.violations;
        self.period = self.period.into_iter().chain(totals.period).reduce(|one, it| (one.0.min(it.0), one.1.max(it.1)));
        self.shadow.add(studio.engine.view().shadow_totals().clone());
        for (&(day, currency), DaySums { allowed, blocked, .. }) in &tally.days {
            let (day, sums) =
                (self.days.entry((day, currency)).or_default(), self.currencies.entry(currency).or_default());
            day.allowed.add(allowed.count, allowed.amount);
            day.blocked.add(blocked.count, blocked.amount);
            sums.allowed += allowed.amount;
            sums.blocked += blocked.amount;
        }
    }

    pub(crate) fn json(&self, now: Time, policy: &str, notices: &[String]) -> Value {
        let currencies = self.currencies.iter().map(|(currency, sums)| {
            let Sums { allowed, blocked, blocked_by_ticket, paid, paid_in_violation, pending } = sums.figures(*currency);
            json!({
                "currency": currency.code(), "allowed": allowed, "blocked": blocked, "blocked_tickets": blocked_by_ticket,
                "paid": paid, "paid_in_violation": paid_in_violation, "pending": pending,
            })
        });
        let days = self.days.iter().map(|((day, currency), sums)| {
            let [allowed, blocked, paid] = [sums.allowed, sums.blocked, sums.paid]
                .map(|sum| json!({"count": sum.count, "amount": currency.figure(sum.amount).to_string()}));
            json!({"day": day.date(), "currency": currency.code(), "allowed": allowed, "blocked": blocked, "paid": paid})
        });
        let tags = self
            .tags
            .iter()
            .map(|(tag, (tickets, money))| json!({"tag": tag, "tickets": tickets, "money": money.json()}));
        let mut requesters: Vec<_> = self.requesters.iter().collect();
        requesters.sort_unstable_by_key(|(name, requester)| (std::cmp::Reverse(requester.tickets), *name));
        let requesters = requesters.into_iter().take(REQUESTERS).map(|(name, it)| {
            json!({
                "requester": name, "tickets": it.tickets, "blocked": it.blocked, "violating": it.violating,
                "asked": it.asked.json(), "paid": it.paid.json(),
            })
        });
        let mut overview = json!({
            "now": now.to_string(), "policy": policy, "notices": notices, "observations": self.observations,
            "tickets": self.tickets, "allowed": self.allowed, "blocked": self.blocked, "violations": self.violations,
            "currencies": Value::from_iter(currencies), "days": Value::from_iter(days), "tags": Value::from_iter(tags),
            "requesters": Value::from_iter(requesters), "shadow": self.shadow,
        });
        if let Some((from, to)) = self.period {
            (overview["from"], overview["to"]) = (from.to_string().into(), to.to_string().into());
        }
        overview
    }
}
