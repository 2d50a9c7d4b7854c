//! What Studio draws from its index must be what the whole log gives.

use fastrand::Rng;
use serde_json::{Value, json};

use super::excerpt::{Subject, WIDTHS};
use super::listing::Listing;
use super::{Book, Overview, Pass};
use crate::engine::random_logs;
use crate::input::Period;
use crate::model::{Span, Time};
use crate::ontology::sorts::Obs;
use crate::provenance::{BREADTH, SourcedObservation, Tracer};
use crate::{Engine, Policy, Record};

struct Shown {
    tracer: Tracer,
    book: Book,
    records: Vec<Vec<Record>>,
}

impl Shown {
    fn of(policy: Policy, lines: &[String]) -> Self {
        let engine = Engine::new(policy.clone());
        let (book, tracer) = (Book::new(engine.clone(), Period::ALL, None), Tracer::new(engine, BREADTH));
        let mut shown = Self { tracer, book, records: Vec::new() };
        for (line, record) in (1..).zip(lines) {
            let observation = &policy.read_observation(record).unwrap();
            let sourced = SourcedObservation::native(observation, "log", line, record);
            let outcome = shown.tracer.observe(&sourced).unwrap();
            shown.book.note(&shown.tracer, outcome.records());
            shown.records.extend((!outcome.is_redelivery()).then(|| outcome.records().to_vec()));
        }
        shown.book.close(&shown.tracer, shown.tracer.engine.view().now());
        shown
    }

    fn random(seed: u64) -> (Self, String) {
        let mut random = Rng::with_seed(seed);
        let ron = random_logs::ron(&random_logs::rules(&mut random));
        let events = random_logs::events(&mut random);
        let lines: Vec<_> = events.iter().map(|event| random_logs::line(event, &mut random)).collect();
        (Self::of(Policy::from_ron(&ron).unwrap(), &lines), format!("{ron}\n{}", lines.join("\n")))
    }

    fn explain(&self, subject: Subject, width: usize) -> Option<Value> {
        let excerpt = self.book.studio(&self.tracer).excerpt(subject, width);
        excerpt.explain(self.book.fresh.clone(), &self.book.read(&self.tracer, &excerpt.places)).map(|it| json!(it))
    }

    /// Every ticket of a list, a page at a time.
    fn list(&self, mut query: Value) -> Vec<Value> {
        let (studio, mut rows) = (self.book.studio(&self.tracer), Vec::new());
        loop {
            let mut listing = Listing::new(serde_json::from_value(query.clone()).unwrap()).unwrap();
            listing.visit(studio, 0..studio.ticket_count());
            let page = json!(listing.page(studio, |ticket, listing| listing.row(studio, ticket)));
            rows.extend(page["tickets"].as_array().unwrap().clone());
            if page["next"].is_null() {
                assert_eq!(page["total"], rows.len());
                return rows;
            }
            query["after"] = page["next"].clone();
        }
    }
}

/// Each ticket asks for 10.00, is paid, and has an order and a customer of its own.
fn paid_tickets(count: usize) -> Vec<String> {
    let start = Time::parse("2026-03-02T00:00:00Z").unwrap();
    let steps = |number: usize| {
        let (ticket, at) = (format!("T-{number}"), start.plus(Span::seconds(number as i64)).to_string());
        let request = json!({"ticket": ticket, "requester": "bot", "order": format!("O-{number}"), "customer": format!("C-{number}"), "amount": "10", "currency": "USD"});
        let attempt = json!({"ticket": ticket, "attempt": "a1"});
        let receipt = json!({"ticket": ticket, "attempt": "a1", "amount": "10", "receipt": format!("re_{number}")});
        [("refund.requested", request), ("payout.requested", attempt), ("payout.succeeded", receipt)].map(
            |(kind, payload)| {
                json!({"id": format!("{kind}-{number}"), "at": at, "kind": kind, "payload": payload}).to_string()
            },
        )
    };
    (1..=count).flat_map(steps).collect()
}

#[test]
fn an_excerpt_gives_the_records_and_statuses_of_the_whole_log() {
    let (mut explained, mut from_the_narrowest) = (0, 0);
    for seed in 0..150 {
        let (shown, story) = Shown::random(seed);
        for (place, records) in (0..).map(Obs).zip(&shown.records).filter(|(_, records)| !records.is_empty()) {
            let narrowest = shown.explain(Subject::Observation(place), 1);
            from_the_narrowest += usize::from(narrowest.is_some());
            let explanation = narrowest.or_else(|| shown.explain(Subject::Observation(place), WIDTHS[1]));
            assert_eq!(explanation.map(|it| it["records"].clone()), Some(json!(records)), "{place:?} in\n{story}");
            explained += 1;
        }
        let engine = &shown.tracer.engine;
        for ticket in engine.view().tickets() {
            let report = json!(engine.ticket_report(ticket, engine.view().now()));
            let explanation = shown.explain(Subject::Status(ticket), WIDTHS[0]).expect(&story);
            assert_eq!(
                [&explanation["status"], &explanation["intents"]],
                [&report["status"], &report["intents"]],
                "{story}"
            );
        }
    }
    assert!(explained > 1000 && from_the_narrowest * 10 > explained * 9, "{from_the_narrowest} of {explained}");
}

#[test]
fn a_budget_keeps_its_whole_sum_in_an_excerpt_that_says_it_is_abridged() {
    let policy = r#"Policy(name: "p", currencies: ["USD"], budgets: [(name: "all", per: All, window: "24h", limit: Amount("2990", "USD"))])"#;
    let shown = Shown::of(Policy::from_ron(policy).unwrap(), &paid_tickets(300));
    let subject = Subject::Observation(Obs(898));
    assert!(shown.book.studio(&shown.tracer).excerpt(subject, WIDTHS[0]).places.len() < 100);
    let explanation = shown.explain(subject, WIDTHS[0]).unwrap();
    assert_eq!(explanation["records"], json!(shown.records[898]));
    assert!(explanation["reasons"][0]["message"].as_str().unwrap().contains("3000.00"));
    assert!(explanation["abridged"].is_string() && explanation["graph"].to_string().contains("further_attempts"));
    let allowed = shown.explain(Subject::Observation(Obs(895)), WIDTHS[0]).unwrap()["graph"].to_string();
    assert!(allowed.contains("in the 895 observations before this one"), "{allowed}");
}

#[test]
fn an_own_rule_that_reads_beyond_the_excerpt_gets_a_wider_one_and_never_a_wrong_proof() {
    let rule = r#"block busy "{n} refunds" <- payout(requester), n = count { refund(requester, live: true) within 24h }, n >= 99;"#;
    let policy = Policy::from_ron_with_rules(r#"Policy(name: "p", currencies: ["USD"], rules: ["r.dl"])"#, |_| {
        Ok(rule.to_owned())
    });
    let (shown, subject) = (Shown::of(policy.unwrap(), &paid_tickets(100)), Subject::Observation(Obs(298)));
    assert_eq!(shown.explain(subject, WIDTHS[0]), None);
    assert_eq!(shown.explain(subject, WIDTHS[1]).unwrap()["reasons"][0]["message"], "99 refunds");
}

#[test]
fn each_count_in_the_overview_is_the_length_of_its_list() {
    let mut tags = std::collections::BTreeSet::new();
    for seed in 0..100 {
        let (shown, story) = Shown::random(seed);
        let (studio, mut overview) = (shown.book.studio(&shown.tracer), Overview::default());
        overview.visit(studio, 0..studio.ticket_count());
        let all = shown.list(json!({}));
        for counted in overview.json(studio.now, "", &[])["tags"].as_array().unwrap() {
            let tagged = all.iter().filter(|row| row["tags"].as_array().unwrap().contains(&counted["tag"]));
            let listed = shown.list(json!({"tag": counted["tag"], "limit": 1}));
            assert_eq!(listed, tagged.cloned().collect::<Vec<_>>(), "{story}");
            assert_eq!(counted["tickets"], listed.len(), "{counted} in\n{story}");
            tags.insert(counted["tag"].to_string());
        }
    }
    assert!(tags.len() > 50, "{tags:?}");
}

#[test]
fn a_search_ranks_and_a_long_list_is_paged_in_order() {
    let mut lines = paid_tickets(1200);
    let approval = json!({"ticket": "T-5", "reviewer": "Équipe Nord", "role": "manager"});
    lines.push(json!({"id": "a", "kind": "approval.granted", "payload": approval}).to_string());
    lines.push(json!({"id": "l", "kind": "order.linked", "payload": {"order": "O-6", "payment": "ch_6"}}).to_string());
    let shown = Shown::of(Policy::default(), &lines);
    let tickets =
        |query| shown.list(query).iter().map(|row| row["ticket"].as_str().unwrap().to_owned()).collect::<Vec<_>>();
    for (text, ticket) in
        [("c-17", "T-17"), ("RE_9", "T-9"), ("equipe nord", "T-5"), ("ch_6", "T-6"), ("payout.requested-7", "T-7")]
    {
        assert_eq!(tickets(json!({"q": text})), [ticket], "{text}");
    }
    let similar = tickets(json!({"q": "C-17", "similar": true, "sort": "ticket", "limit": 4}));
    assert_eq!((&similar[..2], similar.len()), (&["T-17".to_owned(), "T-170".to_owned()][..], 11));
    let in_order: Vec<_> = (1..=1200).map(|number| format!("T-{number}")).collect();
    assert_eq!(tickets(json!({"sort": "customer", "limit": 200})), in_order);
    assert_eq!(tickets(json!({"limit": 200})), in_order.into_iter().rev().collect::<Vec<_>>());
}
