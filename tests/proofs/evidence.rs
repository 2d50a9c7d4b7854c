//! What holds for every explanation, on the fixtures and on random logs.
//!
//! `LOGS` names other folders of logs to hold to the same, as `PATH` does, and `CASES` sets how many random logs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use countersign::{Engine, Outcome, Policy};
use fastrand::Rng;
use serde_json::Value;

use crate::logs::{files, items, text};
use crate::random_logs;
use crate::support::{Scratch, cases, project};

#[derive(Default)]
struct Tally {
    explained: usize,
    remedied: usize,
    hopeless: usize,
}

struct Case<'c> {
    name: &'c str,
    policy: &'c str,
    /// The text of `rules.dl`, if the policy names it.
    rules: &'c str,
    lines: Vec<&'c str>,
    /// Logs in which everything collides can need more than the tickets that share an order or a budget.
    is_plausible: bool,
}

fn reasons(outcome: &Outcome) -> BTreeSet<&'static str> {
    let blocked = outcome.decision().into_iter().flat_map(|decision| decision.reasons());
    blocked.chain(outcome.violations().map(|violation| violation.reason())).map(|reason| reason.name()).collect()
}

fn watched(outcome: &Outcome) -> Vec<&'static str> {
    outcome.decision().into_iter().flat_map(|decision| decision.watched()).map(|rule| rule.name()).collect()
}

impl Case<'_> {
    fn check(&self, tally: &mut Tally) {
        let scratch = Scratch::new();
        scratch
            .write("log.jsonl", self.lines.join("\n"))
            .write("policy.ron", self.policy)
            .write("rules.dl", self.rules);
        let fresh = Engine::new(Policy::from_ron_with_rules(self.policy, |_| Ok(self.rules.to_owned())).unwrap());
        let log: Vec<_> = self.lines.iter().map(|line| fresh.policy().read_observation(line).unwrap()).collect();
        let mut engine = fresh.clone();
        for (place, observation) in log.iter().enumerate() {
            let outcome = engine.observe(observation).unwrap();
            if outcome.records().is_empty() {
                continue;
            }
            let explanation = scratch.explain(&format!("--threads 1 --observation {}", observation.id()));
            let story = format!("{} in {}\n{}\n{}", observation.id(), self.name, self.policy, self.lines.join("\n"));
            let evidence: BTreeSet<_> = items(&explanation["evidence"]).map(text).collect();
            let mut again = fresh.clone();
            for earlier in log[..place].iter().filter(|earlier| evidence.contains(earlier.id())) {
                let _ = again.observe(earlier).unwrap();
            }
            let replayed = again.observe(observation).unwrap();
            assert_eq!(replayed.proceed(), outcome.proceed(), "{evidence:?} for {story}");
            assert!(reasons(&replayed).is_superset(&reasons(&outcome)), "{evidence:?} for {story}");
            assert_eq!(watched(&replayed), watched(&outcome), "{evidence:?} for {story}");
            assert_eq!(explanation["records"], serde_json::to_value(outcome.records()).unwrap(), "{story}");
            check_graph(&explanation, &story);
            if self.is_plausible && self.rules.is_empty() && outcome.decision().is_some() {
                self.check_strangers(&explanation, &evidence, &story);
            }
            check_remedy(&explanation, &engine, &outcome, tally, &story);
            tally.explained += 1;
        }
    }

    /// Each ticket in the evidence shares an order or a budget with the one explained.
    fn check_strangers(&self, explanation: &Value, evidence: &BTreeSet<&str>, story: &str) {
        let records: Vec<Value> = self.lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        let field =
            |record: &Value, name: &str| record["payload"][name].to_string().trim_matches(['"', ' ']).to_owned();
        let paid = records.iter().filter(|record| record["payload"]["payment"].is_string());
        let aliases: BTreeMap<_, _> = paid.map(|record| (field(record, "payment"), field(record, "order"))).collect();
        let ties = |ticket: &str| {
            let is_request =
                |record: &&Value| record["kind"] == "refund.requested" && field(record, "ticket") == ticket;
            let mut ties = BTreeSet::new();
            for request in records.iter().filter(is_request) {
                ties.insert((
                    "Order",
                    aliases.get(&field(request, "order")).cloned().unwrap_or(field(request, "order")),
                ));
                for per in ["Customer", "Requester", "All"]
                    .into_iter()
                    .filter(|it| self.policy.contains(&format!("per: {it}")))
                {
                    ties.insert((per, field(request, &per.to_lowercase()).to_lowercase()));
                }
            }
            ties
        };
        let own = text(&explanation["ticket"]);
        for record in records.iter().filter(|record| evidence.contains(record["id"].to_string().trim_matches('"'))) {
            let ticket = field(record, "ticket");
            assert!(
                ticket == "null" || ticket == own || !ties(own).is_disjoint(&ties(&ticket)),
                "{ticket} for {story}"
            );
        }
    }
}

/// It has no cycle, every node leads to the conclusion, and its observations are the evidence.
fn check_graph(explanation: &Value, story: &str) {
    let nodes: Vec<_> = items(&explanation["graph"]["nodes"]).collect();
    let places: BTreeMap<_, _> = (0_u32..).zip(&nodes).map(|(place, node)| (text(&node["id"]), place)).collect();
    assert_eq!(places.len(), nodes.len(), "ids repeat in {story}");
    let edges =
        items(&explanation["graph"]["edges"]).map(|edge| (places[text(&edge["from"])], places[text(&edge["to"])]));
    let graph = petgraph::graph::DiGraph::<(), ()>::from_edges(edges);
    assert!(!petgraph::algo::is_cyclic_directed(&graph), "{story}");
    assert_eq!(graph.node_count(), nodes.len(), "{story}");
    assert_eq!(graph.externals(petgraph::Outgoing).map(|node| node.index()).collect::<Vec<_>>(), [0], "{story}");
    let cited = nodes.iter().filter(|node| node["kind"] == "observation").map(|node| text(&node["name"]));
    let listed = items(&explanation["evidence"]).chain([&explanation["observation"]]).map(text);
    assert_eq!(cited.collect::<BTreeSet<_>>(), listed.collect(), "{story}");
    for reason in items(&explanation["reasons"]) {
        let is_proved = |node: &&Value| node["kind"] == "reason" && node["name"] == reason["reason"];
        assert!(nodes.iter().any(is_proved), "{reason} for {story}");
    }
    let is_unworded = |label: &str| label.contains("(any ") || label.starts_with("no sign that");
    assert_eq!(nodes.iter().map(|node| text(&node["label"])).find(|label| is_unworded(label)), None, "{story}");
}

fn check_remedy(explanation: &Value, engine: &Engine, outcome: &Outcome, tally: &mut Tally, story: &str) {
    let remedy = &explanation["remedy"];
    assert_eq!(remedy.is_object(), outcome.decision().is_some() && !outcome.proceed(), "{story}");
    if remedy["possible"] == true {
        let mut engine = engine.clone();
        let steps = items(&remedy["steps"]).filter_map(|step| step.get("observation"));
        let steps: Vec<_> = steps.map(|step| engine.policy().read_observation(&step.to_string()).unwrap()).collect();
        let played: Vec<_> = steps.iter().map(|step| engine.observe(step).unwrap()).collect();
        assert!(played.last().unwrap().proceed(), "{remedy} for {story}");
        assert!(played.iter().all(|outcome| outcome.violations().next().is_none()), "{remedy} for {story}");
        tally.remedied += 1;
    } else if remedy.is_object() {
        let is_waivable = |reason: &&str| {
            reason.starts_with("approval_") || ["disputed", "no_proposal", "return_first", "split"].contains(reason)
        };
        assert!(!reasons(outcome).iter().all(is_waivable), "{remedy} for {story}");
        tally.hopeless += 1;
    }
}

pub fn random_case(seed: u64) -> (String, Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let policy = random_logs::ron(&random_logs::rules(&mut random));
    (policy, random_logs::events(&mut random).iter().map(|event| random_logs::line(event, &mut random)).collect())
}

const DECLARATIONS: &str = r#"event return.received(order: order);
    event customer.segment(customer: id, segment: text) latest by (customer);
    event refund.requested(category?: text);
    Vip(customer) <- customer.segment(customer, segment: "vip");
    Near(order) <- payout(order);
    Near(other) <- Near(order), refund(order, customer), refund(order: other, customer);
"#;

const CLAUSES: [&str; 6] = [
    r#"block return_first "{order}" <- payout(order, amount), amount > 40, !return.received(order);"#,
    r#"require 2 of "manager" or "cfo" for split "{all}" <- payout(order, amount), !{ payout(customer), Vip(customer) },
        before = sum(a) { refund(order, amount: a, live: true) }, all = before + amount, all > 100;"#,
    r#"block busy "{n}" <- payout(requester), n = count { payout.requested() within 10m }, n > 3, requester != "x";"#,
    r#"block toys "{n}" <- payout(category), n = count { refund(category) within 30m }, n > 0;"#,
    r#"block near "{n}" <- n = count(order) { Near(order), !return.received(order) }, n > 1;"#,
    r#"watch vip "{customer}" <- payout(customer), Vip(customer), !approval(role: "cfo");"#,
];

/// A random case, with some own rules and with declared events and fields among its observations.
pub fn random_case_with_rules(seed: u64) -> (String, String, Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let policy = random_logs::ron(&random_logs::rules(&mut random)).replacen('(', "(rules: [\"rules.dl\"], ", 1);
    let clauses: Vec<_> = CLAUSES.into_iter().filter(|_| random.bool()).collect();
    let mut lines = Vec::new();
    for (place, mut event) in random_logs::events(&mut random).into_iter().enumerate() {
        // A redelivery must say the same, so the id settles the category.
        if event.kind == "refund.requested" && !event.id.ends_with(['0', '3', '7']) {
            event.fields.push(("category", "toys".to_owned()));
        }
        lines.push(random_logs::line(&event, &mut random));
        let kind = random.u8(..8);
        let mut one_of = |names: [&str; 2]| names[random.usize(..2)].to_owned();
        let (kind, fields) = match kind {
            0 => ("return.received", vec![("order", one_of(["O2", "P1"]))]),
            1 => ("customer.segment", vec![("customer", one_of(["C1", "C2"])), ("segment", one_of(["VIP", "plain"]))]),
            _ => continue,
        };
        let declared = random_logs::Event { id: format!("d{place}"), at: event.at, kind, fields };
        lines.push(random_logs::line(&declared, &mut random));
    }
    (policy, DECLARATIONS.to_owned() + &clauses.join("\n"), lines)
}

#[test]
fn evidence_and_remedies_hold_on_random_logs_with_own_rules() {
    let mut tally = Tally::default();
    for seed in 0..cases(15) {
        let ((policy, rules, lines), name) = (random_case_with_rules(seed), format!("seed {seed}"));
        let lines = lines.iter().map(String::as_str).collect();
        Case { name: &name, policy: &policy, rules: &rules, lines, is_plausible: false }.check(&mut tally);
    }
    println!("{} explained, {} remedied, {} hopeless", tally.explained, tally.remedied, tally.hopeless);
    assert!(tally.remedied > 10);
}

#[test]
fn evidence_and_remedies_hold_on_the_fixtures() {
    let mut tally = Tally::default();
    for folder in std::env::split_paths(&std::env::var("LOGS").unwrap_or_else(|_| project("fixtures"))) {
        let (all, remedied_before) = (files(&folder), tally.remedied);
        for (name, log) in all.iter().filter(|(name, _)| name.ends_with(".jsonl")) {
            let beside = |file| all.get(Path::new(name).with_file_name(file).to_str().unwrap());
            let (policy, rules) = (beside("policy.ron").unwrap(), beside("rules.dl").map_or("", String::as_str));
            Case { name, policy, rules, lines: log.lines().collect(), is_plausible: true }.check(&mut tally);
        }
        assert!(tally.remedied > remedied_before + 20, "{}", folder.display());
    }
    println!("{} explained, {} remedied, {} hopeless", tally.explained, tally.remedied, tally.hopeless);
    assert!(tally.explained > 100 && tally.remedied > 30 && tally.hopeless > 5);
}

#[test]
fn evidence_and_remedies_hold_on_random_logs() {
    let mut tally = Tally::default();
    for seed in 0..cases(15) {
        let ((policy, lines), name) = (random_case(seed), format!("seed {seed}"));
        let lines = lines.iter().map(String::as_str).collect();
        Case { name: &name, policy: &policy, rules: "", lines, is_plausible: false }.check(&mut tally);
    }
    println!("{} explained, {} remedied, {} hopeless", tally.explained, tally.remedied, tally.hopeless);
    assert!(tally.remedied > 10 && tally.hopeless > 0);
}

#[test]
fn a_tickets_bundle_has_the_verdicts_of_the_whole_log_and_checks_when_redacted() {
    let plain =
        (0..cases(8)).map(|seed| (seed, random_case(seed))).map(|(seed, it)| (seed, (it.0, String::new(), it.1)));
    for (seed, (policy, rules, lines)) in plain.chain((0..cases(8)).map(|seed| (seed, random_case_with_rules(seed)))) {
        let scratch = Scratch::new();
        scratch.write("log.jsonl", lines.join("\n")).write("policy.ron", policy).write("rules.dl", rules);
        let replayed = scratch.call("replay log.jsonl --format json").json_lines();
        let ticket = text(&replayed.iter().find(|line| line["type"] == "ticket").unwrap()["ticket"]);
        assert!(scratch.call(&format!("export log.jsonl --out one --ticket {ticket}")).code < 2, "seed {seed}");
        let bundled: Vec<Value> = scratch.read("one/verdicts.jsonl").lines().map(|it| it.parse().unwrap()).collect();
        let expected: Vec<_> = replayed.iter().filter(|line| line["ticket"] == ticket).cloned().collect();
        assert_eq!(bundled, expected, "seed {seed}");
        scratch.call("verify --bundle one").exits(0);
        assert_eq!(scratch.explain(&format!("--ticket {ticket}"))["status"], expected.last().unwrap()["status"]);

        let fields = [
            "reviewer,receipt,payment,dispute,category",
            "id,ticket,attempt,order,customer,requester,agent,method,flag",
        ];
        let run = scratch.call(&format!("export log.jsonl --out all --redact {}", fields[seed as usize % 2]));
        assert!(run.code < 2, "seed {seed}: {}", run.stderr);
        scratch.call("verify --bundle all").exits(0);
        let (counts, summary) = (&scratch.json("all/manifest.json")["counts"], replayed.last().unwrap());
        for count in ["observations", "allowed", "blocked", "violations"] {
            assert_eq!(counts[count], summary[count], "{count}, seed {seed}");
        }
    }
}
