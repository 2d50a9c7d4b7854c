//! Studio as one file: every ticket's page, with the proof of each verdict.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::json;

use super::attention::{Item, Query};
use super::excerpt::{Subject, WIDTHS};
use super::{Book, Overview, Pass, Reviewer, Row, Session};
use crate::input::Period;
use crate::model::Time;
use crate::ontology::sorts::{Obs, Ticket};
use crate::provenance::{BREADTH, Graph, Judgement, SourcedObservation, Tracer};
use crate::render::app::AppFile;
use crate::{Engine, Error, Record};

/// Give it each observation of a log in order, then call [`Report::render`].
pub(crate) struct Report {
    tracer: Tracer,
    page: PayoutPage,
    has_violation: bool,
    /// The warnings of the engines that have finished.
    warnings: Vec<String>,
}

/// The page, for a caller that has a tracer and makes the proofs already.
pub(crate) struct PayoutPage {
    file: AppFile,
    book: Book,
    period: Period,
    /// The number in the file of each verdict's proof.
    proofs: HashMap<Obs, usize>,
    /// The recorded run that the book follows.
    run: Option<String>,
    overview: Overview,
    attention: Vec<Item>,
    tickets: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    row: Row,
    story: usize,
    /// What a search finds it by.
    terms: BTreeSet<(&'static str, String)>,
}

impl Report {
    /// The engine must have seen nothing. It shows only the verdicts and the money of the period.
    pub(crate) fn new(engine: Engine, period: Period) -> Self {
        let page = PayoutPage::new(engine.clone(), period, None);
        Self { tracer: Tracer::new(engine, BREADTH), page, has_violation: false, warnings: Vec::new() }
    }

    /// Goes on with a recorded run, which has an engine of its own.
    pub(crate) fn start_run(&mut self, name: &str, engine: Engine) {
        self.note_warnings();
        self.page.add_tickets(&self.tracer, self.tracer.engine.view().now());
        (self.page.book, self.page.run) = (Book::new(engine.clone(), self.page.period, None), Some(name.to_owned()));
        self.tracer = Tracer::new(engine, BREADTH);
    }

    pub(crate) fn observe(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        let is_shown = self.page.book.covers(sourced.observation);
        let prove = |judgement: &Judgement| {
            if !judgement.records().is_empty() {
                self.page.add_proof(judgement, &judgement.proof().0);
            }
        };
        let outcome = if is_shown { self.tracer.trace(sourced, prove)?.0 } else { self.tracer.observe(sourced)? };
        self.has_violation |= is_shown && outcome.violations().next().is_some();
        self.page.note(&self.tracer, outcome.records());
        Ok(())
    }

    pub(crate) fn has_violation(&self) -> bool {
        self.has_violation
    }

    /// `source` says what was read, and `notices` are warnings about it. With no `now`, that is the log's last time.
    pub(crate) fn render(mut self, now: Option<Time>, source: &str, notices: &[String]) -> String {
        self.note_warnings();
        let now = now.unwrap_or(self.tracer.engine.view().now());
        self.page.render(&self.tracer, now, source, &[notices, &self.warnings].concat())
    }

    fn note_warnings(&mut self) {
        self.warnings.extend(self.tracer.engine.summary().warnings.into_iter().map(|it| self.page.of_run(&it)));
    }
}

impl PayoutPage {
    /// As [`Book::new`]. `fresh` is like the tracer's engine, and has seen nothing.
    pub(crate) fn new(fresh: Engine, period: Period, only: Option<String>) -> Self {
        Self {
            file: AppFile::default(),
            book: Book::new(fresh, period, only),
            period,
            proofs: HashMap::default(),
            run: None,
            overview: Overview::default(),
            attention: Vec::new(),
            tickets: Vec::new(),
        }
    }

    /// Of a decision, or of an observation's violations.
    pub(crate) fn add_proof(&mut self, judgement: &Judgement, graph: &Graph) {
        if let Some(this) = judgement.this().filter(|_| !judgement.records().is_empty()) {
            self.proofs.insert(this, put_proof(&mut self.file, graph));
        }
    }

    /// As [`Book::note`].
    pub(crate) fn note(&mut self, tracer: &Tracer, records: &[Record]) {
        self.book.note(tracer, records);
    }

    pub(crate) fn render(mut self, tracer: &Tracer, now: Time, source: &str, notices: &[String]) -> String {
        self.add_tickets(tracer, now);
        let head = json!({
            "type": "payouts",
            "session": Session::reading(source),
            "overview": self.overview.json(now, tracer.engine.policy().name(), notices),
            "attention": self.attention,
            "tickets": self.tickets,
        });
        self.file.render("Countersign payout report", &head)
    }

    fn of_run(&self, text: &str) -> String {
        self.run.as_ref().map_or_else(|| text.to_owned(), |run| format!("run {run} · {text}"))
    }

    fn add_tickets(&mut self, tracer: &Tracer, now: Time) {
        self.book.close(tracer, now);
        let studio = self.book.studio(tracer);
        self.overview.add_verdicts(studio);
        self.overview.visit(studio, 0..studio.ticket_count());
        let attention = studio.attention(Query::EVERYTHING, usize::MAX);
        let mut sources = attention.sources();
        sources.sort_unstable();
        for mut item in attention.read(&self.book.read(tracer, &sources)).items {
            item.ticket.iter_mut().for_each(|row| row.ticket = self.of_run(&row.ticket));
            self.attention.push(item);
        }
        let view = studio.engine.view();
        let tickets: Vec<_> = view.tickets().filter(|ticket| studio.index.lists(view, *ticket)).collect();
        tickets.into_iter().for_each(|ticket| self.add_ticket(tracer, ticket));
        self.proofs.clear();
    }

    fn add_ticket(&mut self, tracer: &Tracer, ticket: Ticket) {
        let (studio, read) = (self.book.studio(tracer), |places: &[Obs]| self.book.read(tracer, places));
        let mut story = studio.story(ticket, &Reviewer::default());
        if story.needs_remedy() {
            let excerpt = studio.excerpt(Subject::Status(ticket), WIDTHS[0]);
            story.read_remedy(excerpt.explain(self.book.fresh.clone(), &read(&excerpt.places)));
        }
        let logged = read(&story.places);
        let mut story = story.read(&logged);
        let mut terms = BTreeSet::new();
        studio.each_term(ticket, |field, id| _ = terms.insert((field, id.to_owned())));
        for step in &mut story.timeline {
            step.proof = self.proofs.get(&step.place).copied();
            step.has_proof = step.proof.is_some();
            terms.extend(
                (studio.index.ticket_of(step.place) == Some(ticket)).then(|| ("observation", step.observation.clone())),
            );
        }
        if story.review.row.tags.iter().any(|tag| ["is:waiting", "is:alerted"].contains(&tag.as_str())) {
            let graph = tracer.trace_status_at(ticket, studio.now, |judgement, _| judgement.proof().0);
            story.proof = Some(put_proof(&mut self.file, &graph));
        }
        story.review.rows_mut().for_each(|row| row.ticket = self.of_run(&row.ticket));
        let number = self.file.put(&story);
        self.tickets.push(Listed { row: story.review.row, story: number, terms });
    }
}

fn put_proof(file: &mut AppFile, graph: &Graph) -> usize {
    let nodes = graph
        .nodes()
        .map(|it| json!({"kind": it.kind, "name": it.name, "label": it.label, "text": it.text, "source": it.source}));
    file.put(&json!({"nodes": nodes.collect::<Vec<_>>(), "edges": graph.edges().collect::<Vec<_>>()}))
}
