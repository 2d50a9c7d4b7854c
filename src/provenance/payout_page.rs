//! The report page for a log: every payout, with its timeline and its proof.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::totals::Totals;
use crate::engine::SubjectRoot;
use crate::input::Period;
use crate::model::text::counted;
use crate::model::{Kind, Money};
use crate::ontology::sorts::{NONE, Obs, Ticket};
use crate::provenance::timeline::TimelineEntry;
use crate::provenance::{BREADTH, Graph, Judgement, Node, NodeKind, SourcedObservation, Tracer};
use crate::render::page::{Event, Page, PageEntry, Proof, ProofNode, Table, Tone};
use crate::{Engine, Error, Reason, Record, TicketReport, Verdict};

const CATEGORIES: [(&str, Tone); 5] = [
    ("Allowed", Tone::Good),
    ("Blocked", Tone::Bad),
    ("Waiting", Tone::Caution),
    ("Violating", Tone::Grave),
    ("Alerts", Tone::Grave),
];
const ALLOWED: usize = 0;
const BLOCKED: usize = 1;
const WAITING: usize = 2;
const VIOLATING: usize = 3;
const ALERTED: usize = 4;

/// The statuses of a refund that was asked for, and is neither paid nor closed.
const WAITING_STATUSES: [&str; 5] = ["awaiting_approval", "payable", "blocked", "in_flight", "outcome_unknown"];

/// Give it each observation of a log in order, then call [`Report::render`].
pub(crate) struct Report {
    tracer: Tracer,
    page: PayoutPage,
    totals: Totals,
    /// The warnings of the engines that have finished.
    warnings: Vec<String>,
}

/// The page, for a caller that has the proofs already.
pub(crate) struct PayoutPage {
    page: Page,
    /// How many blocked, waiting and violating entries have each reason.
    by_reason: BTreeMap<&'static str, [u64; CATEGORIES.len()]>,
    timelines: HashMap<Ticket, usize>,
    /// How many timelines belong to earlier runs.
    filled: usize,
    /// The recorded run that entries are now from.
    run: Option<String>,
    /// The observations of declared kinds that each ticket's proofs cite.
    declared: HashMap<Ticket, Vec<Obs>>,
}

impl Report {
    /// The engine must have seen nothing.
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            tracer: Tracer::new(engine, BREADTH),
            page: PayoutPage::new(),
            totals: Totals::default(),
            warnings: Vec::new(),
        }
    }

    /// Shows only the verdicts and the money of this period, and the tickets with an observation in it.
    pub(crate) fn within(self, period: Period) -> Self {
        Self { totals: Totals::within(period), ..self }
    }

    /// Goes on with a recorded run, which has an engine of its own.
    pub(crate) fn start_run(&mut self, name: &str, engine: Engine) {
        self.finish_engine();
        self.totals.start_again();
        self.page.fill_timelines(&self.tracer);
        self.page.run = Some(name.to_owned());
        self.tracer = Tracer::new(engine, BREADTH);
    }

    pub(crate) fn observe(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        if !self.totals.covers(sourced.observation) {
            return self.tracer.observe(sourced).map(|outcome| self.totals.add(sourced, &outcome));
        }
        let (outcome, _) = self.tracer.trace(sourced, |judgement| {
            if !judgement.records().is_empty() {
                self.page.add(judgement, &judgement.proof().0);
            }
        })?;
        self.totals.add(sourced, &outcome);
        Ok(())
    }

    pub(crate) fn has_violation(&self) -> bool {
        self.totals.violations > 0
    }

    /// `source` says what was read, and `notices` are warnings about it.
    pub(crate) fn render(mut self, source: &str, notices: &[String]) -> String {
        self.finish_engine();
        self.page.render(&self.tracer, &self.totals, source, [notices, &self.warnings].concat())
    }

    fn finish_engine(&mut self) {
        let engine = &self.tracer.engine;
        for ticket in engine.view().tickets_by_id() {
            self.totals.add_ticket(engine.view(), ticket);
            if self.totals.is_about(ticket) && needs_attention(&engine.ticket_report(ticket, engine.view().now())) {
                let page = &mut self.page;
                self.tracer
                    .trace_status(ticket, |judgement, report| page.add_ticket(judgement, report, &judgement.proof().0));
            }
        }
        self.warnings.extend(engine.summary().warnings.into_iter().map(|warning| self.page.of_run(warning)));
    }
}

pub(crate) fn needs_attention(report: &TicketReport) -> bool {
    WAITING_STATUSES.contains(&report.status()) || !report.alerts().is_empty()
}

impl PayoutPage {
    pub(crate) fn new() -> Self {
        let page = Page::new("Countersign payout report", &CATEGORIES);
        Self {
            page,
            by_reason: BTreeMap::new(),
            timelines: HashMap::default(),
            filled: 0,
            run: None,
            declared: HashMap::default(),
        }
    }

    fn of_run(&self, text: String) -> String {
        match &self.run {
            Some(run) => format!("run {run} · {text}"),
            None => text,
        }
    }

    /// A decision, or an observation's violations.
    pub(crate) fn add(&mut self, judgement: &Judgement, graph: &Graph) {
        let (Some(this), Some(first)) = (judgement.this(), judgement.records().first()) else { return };
        let (category, ticket, attempt, money) = match first {
            Record::Decision(decision) => {
                let category = if decision.verdict() == Verdict::Allow { ALLOWED } else { BLOCKED };
                (category, decision.ticket(), Some(decision.attempt()), decision.money)
            }
            Record::Violation(violation) => {
                (VIOLATING, violation.ticket(), violation.attempt.as_deref(), violation.money)
            }
        };
        let reasons = judgement.records().iter().flat_map(Record::reasons);
        let observation = &judgement.log[this].observation;
        let entry = PageEntry {
            category,
            title: attempt.map_or_else(|| ticket.to_owned(), |attempt| format!("{ticket} · {attempt}")),
            summary: observation.at().map(|at| at.spoken()).unwrap_or_default(),
            keywords: format!("{} {}", observation.id(), observation.at().map(|at| at.to_string()).unwrap_or_default()),
            event: observation.id().to_owned(),
            ..PageEntry::default()
        };
        self.complete(entry, judgement, &reasons.collect::<Vec<_>>(), money, graph);
    }

    pub(crate) fn add_ticket(&mut self, judgement: &Judgement, report: &TicketReport, graph: &Graph) {
        for alert in report.alerts() {
            let (title, summary) = (report.ticket().to_owned(), alert.name().to_owned());
            let notes = vec![format!("{}: {}.", alert.name(), alert.message())];
            let entry = PageEntry { category: ALERTED, title, summary, notes, ..PageEntry::default() };
            self.complete(entry, judgement, &[], report.money, graph);
        }
        if !WAITING_STATUSES.contains(&report.status()) {
            return;
        }
        let intents = report.intents().iter().map(|intent| format!("Next: {}.", intent.replace('_', " ")));
        let entry = PageEntry {
            category: WAITING,
            title: report.ticket().to_owned(),
            summary: report.status().to_owned(),
            keywords: format!("{} {}", report.status(), report.intents().join(" ")),
            notes: intents.collect(),
            ..PageEntry::default()
        };
        self.complete(entry, judgement, &report.reasons().iter().collect::<Vec<_>>(), report.money, graph);
    }

    fn complete(
        &mut self,
        mut entry: PageEntry,
        by: &Judgement,
        reasons: &[&Reason],
        money: Option<Money>,
        graph: &Graph,
    ) {
        let mut names: Vec<_> = reasons.iter().map(|reason| reason.name()).collect();
        names.sort_unstable();
        names.dedup();
        names.iter().for_each(|name| self.by_reason.entry(name).or_default()[entry.category] += 1);
        if !names.is_empty() {
            entry.summary = names.join(", ");
        }
        entry.notes.splice(..0, reasons.iter().map(|reason| format!("{}: {}.", reason.name(), reason.message())));
        if entry.category == ALLOWED {
            entry.notes.push("No rule stands against this payout.".to_owned());
        }
        for watched in graph.nodes().filter(|node| node.kind == NodeKind::Watched) {
            entry.notes.push(format!("Watched, {}: {}.", watched.name, watched.label));
            entry.keywords += &format!(" watched {}", watched.name);
        }
        if let Some(ticket) = by.ticket.filter(|_| by.view.policy().rules.is_some()) {
            let cited = graph.nodes().filter(|node| node.kind == NodeKind::Observation);
            let cited = cited.filter_map(|node| by.view.place_of(&node.name));
            let declared = cited.filter(|place| by.log[*place].observation.kind() == Kind::Declared);
            self.declared.entry(ticket).or_default().extend(declared);
        }
        if let Some(terms) = by.ticket.and_then(|ticket| by.view.current(ticket)).map(|it| &it.terms) {
            let customer = if terms.customer.0 == NONE { String::new() } else { by.view.name(terms.customer) };
            entry.keywords += &format!(" {} {} {customer}", by.view.name(terms.order), by.view.name(terms.requester));
        }
        entry.title = self.of_run(entry.title);
        entry.figure = money.map(|money| money.to_string()).unwrap_or_default();
        entry.timeline = by.ticket.map(|it| *self.timelines.entry(it).or_insert_with(|| self.page.reserve_timeline()));
        entry.proof = Proof { nodes: graph.nodes().map(drawn).collect(), edges: graph.edges().collect() };
        self.page.add(&entry);
    }

    pub(crate) fn render(mut self, tracer: &Tracer, totals: &Totals, source: &str, notices: Vec<String>) -> String {
        self.fill_timelines(tracer);
        let period = totals.period.map(|(from, to)| format!(" · {} to {}", from.spoken(), to.spoken()));
        let (observations, policy) = (counted(totals.observations, "observation"), tracer.engine.policy().name());
        self.page.subtitle = format!("{source} · {observations}{} · policy {policy}", period.unwrap_or_default());
        self.page.notices = notices;
        let mut reasons: Vec<_> = self.by_reason.iter().collect();
        reasons.sort_by_key(|(_, counts)| std::cmp::Reverse((counts[VIOLATING], counts[BLOCKED])));
        let counted = |(name, counts): (&&str, &[u64; CATEGORIES.len()])| {
            std::iter::once(name.to_string()).chain(counts[BLOCKED..=VIOLATING].iter().map(u64::to_string)).collect()
        };
        let sums = totals.by_currency().map(|(code, sums)| {
            vec![
                code,
                sums.allowed,
                sums.blocked,
                sums.blocked_by_ticket,
                sums.paid,
                sums.paid_in_violation,
                sums.pending,
            ]
        });
        let (by_currency, by_reason) = (sums.collect(), reasons.into_iter().map(counted).collect());
        self.page.tables = vec![
            Table {
                caption: "Reason",
                columns: vec!["Blocked", "Waiting", "Violating"],
                rows: by_reason,
                searches: true,
            },
            Table {
                caption: "Currency",
                columns: vec![
                    "Allowed",
                    "Blocked, each retry",
                    "Blocked, by ticket",
                    "Paid",
                    "Paid in violation",
                    "Pending",
                ],
                rows: by_currency,
                searches: false,
            },
        ];
        self.page.render()
    }

    /// Each ticket's own observations, with the latest payments and holds of its orders and customers.
    fn fill_timelines(&mut self, Tracer { engine, log, .. }: &Tracer) {
        let view = engine.view();
        let mut timelines = vec![(Ticket(NONE), Vec::new()); self.timelines.len()];
        let mut shared: HashMap<SubjectRoot, Vec<Obs>> = HashMap::default();
        for (place, line) in log.lines() {
            match line.ticket() {
                Some(ticket) => self.timelines.get(&ticket).into_iter().for_each(|number| {
                    timelines[*number - self.filled].0 = ticket;
                    timelines[*number - self.filled].1.push(place);
                }),
                None => view
                    .subject_named_by(&line.observation)
                    .into_iter()
                    .for_each(|on| shared.entry(on).or_default().push(place)),
            }
        }
        for (ticket, mut places) in timelines {
            let around = view.subject_roots_of(ticket).filter_map(|on| shared.get(&on));
            places.extend(around.flat_map(|places| places.iter().rev().take(BREADTH)));
            places.extend(self.declared.remove(&ticket).unwrap_or_default());
            places.sort_unstable();
            places.dedup();
            let events: Vec<_> = places.into_iter().map(|place| event(TimelineEntry::of(log, place))).collect();
            self.page.fill_timeline(&events);
        }
        self.filled += std::mem::take(&mut self.timelines).len();
    }
}

fn event(moment: TimelineEntry) -> Event {
    let tone = match moment.verdict {
        Some(Verdict::Allow) => Tone::Good,
        Some(Verdict::Block) => Tone::Bad,
        None if moment.violation => Tone::Grave,
        None => Tone::Plain,
    };
    let label =
        moment.result().map_or_else(|| moment.message.clone(), |result| format!("{}: {result}", moment.message));
    Event { time: moment.time(), id: moment.observation, label, tone }
}

fn drawn(node: &Node) -> ProofNode {
    let tone = match (node.kind, node.name.as_str()) {
        (NodeKind::Violation, _) => Tone::Grave,
        (NodeKind::Reason, _) | (NodeKind::Verdict, "block") => Tone::Bad,
        (NodeKind::Guard | NodeKind::Verdict, _) => Tone::Good,
        (NodeKind::NearMiss | NodeKind::Watched | NodeKind::Status, _) => Tone::Caution,
        _ => Tone::Plain,
    };
    let (label, mut detail) = match node.kind {
        NodeKind::Rule => (node.name.clone(), format!("{}\n\n{}", node.label, node.text)),
        NodeKind::Reason => (node.label.clone(), format!("reason {}", node.name)),
        NodeKind::Watched => (node.label.clone(), format!("watch {}", node.name)),
        NodeKind::Fact | NodeKind::Derived if !node.text.is_empty() => (node.label.clone(), node.text.clone()),
        NodeKind::Fact | NodeKind::Derived => (node.label.clone(), format!("relation {}", node.name)),
        NodeKind::Absence => {
            (node.label.clone(), "This speaks of the log and the policy, not of the world.".to_owned())
        }
        _ => (node.label.clone(), node.text.clone()),
    };
    if let Some(source) = &node.source {
        detail += &format!("\n\n{}:{}", source.file, source.line);
        detail.extend(source.mapped_by.iter().map(|(mapping, entry)| format!("\nmapped by {mapping}, {entry}")));
        detail.extend(source.sha256.iter().map(|digest| format!("\nSHA-256 {digest}")));
    }
    ProofNode { kind: node.kind.name(), label, detail, tone }
}
