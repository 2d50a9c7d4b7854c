//! Explains one observation or one ticket, in one pass over a log.

use super::evidence::{Cited, Search};
use super::remedy::RemedySearch;
use super::timeline::TimelineEntry;
use super::{BREADTH, Explanation, FULL_PROOFS, Judgement, SourcedObservation, Tracer};
use crate::model::text::counted;
use crate::model::{Field, Kind, Time};
use crate::ontology::sorts::Obs;
use crate::{Engine, Error, Observation, Record, Verdict};

/// What to explain, by its id.
pub(crate) enum Topic {
    Observation(String),
    Ticket(String),
}

/// Give it each observation of a log in order, then call [`Explainer::finish`].
pub(crate) struct Explainer {
    topic: Topic,
    fresh: Engine,
    tracer: Tracer,
    explanation: Explanation,
    cited: Cited,
    /// The time of a ticket's status, if that is not the log's greatest.
    now: Option<Time>,
}

impl Topic {
    /// Whether the engine would file the observation under the ticket with this id.
    pub(crate) fn is_on_ticket(engine: &mut Engine, observation: &Observation, id: &str) -> Result<bool, Error> {
        Ok(match observation.kind() {
            Kind::RefundObserved => {
                engine.ticket_of(observation)?.is_some_and(|ticket| engine.view().ticket_id(ticket) == id.trim())
            }
            kind => !kind.is_hold() && observation.text(Field::Ticket) == Some(id.trim()),
        })
    }
}

impl Explainer {
    /// The engine must have seen nothing.
    pub(crate) fn new(engine: Engine, topic: Topic) -> Self {
        let (fresh, tracer) = (engine.clone(), Tracer::new(engine, usize::MAX));
        Self { topic, fresh, tracer, explanation: Explanation::default(), cited: Cited::default(), now: None }
    }

    pub(crate) fn at(self, now: Time) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Takes an observation with the verdict that was recorded for it, and does not prove that.
    pub(crate) fn restore(&mut self, sourced: &SourcedObservation, verdict: Option<Verdict>, violates: bool) {
        self.tracer.restore(sourced, verdict, violates);
    }

    /// Says that it was given an excerpt, which left out this many. `make_up` may change the engine to allow for them.
    pub(crate) fn stand_for_longer_log<T>(&mut self, skipped: u32, make_up: impl FnOnce(&mut Engine) -> T) -> T {
        self.tracer.log.skipped = skipped;
        make_up(&mut self.tracer.engine)
    }

    /// Whether later observations can no longer change the explanation.
    pub(crate) fn is_settled(&self) -> bool {
        self.explanation.observation.is_some()
    }

    pub(crate) fn observe(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        let observation = sourced.observation;
        match &self.topic {
            // The rest of the log is still checked, but need not be kept.
            _ if self.is_settled() => self.tracer.engine.observe(observation).map(drop),
            Topic::Observation(id) if observation.id() == id.trim() => self.explain_observation(sourced),
            Topic::Ticket(id) if Topic::is_on_ticket(&mut self.tracer.engine, observation, id)? => self.follow(sourced),
            _ => self.tracer.observe(sourced).map(drop),
        }
    }

    /// None if the log has no such observation or ticket.
    pub(crate) fn finish(mut self) -> Option<Explanation> {
        let found = match &self.topic {
            Topic::Observation(_) => self.is_settled(),
            Topic::Ticket(id) => self.explain_ticket(&id.clone()).is_some(),
        };
        let view = self.fresh.view();
        let built_in = view.switches().names_off().into_iter().map(str::to_owned);
        self.explanation.without = built_in.chain(view.own_rules_off().iter().cloned()).collect();
        // Freeing a long log takes a while, and the answer need not wait for it.
        let Self { tracer, explanation, .. } = self;
        rayon::spawn(move || drop(tracer));
        found.then_some(explanation)
    }

    fn explain_observation(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        let Self { tracer, fresh, explanation, .. } = self;
        let (outcome, seen) = tracer.trace(sourced, |judgement| {
            let evidence = explanation.prove(judgement, |cited| judgement.evidence(fresh, cited));
            (evidence, judgement.this(), judgement.ticket, judgement.sums())
        })?;
        let Some((evidence, this, ticket, sums)) = seen else { return Ok(()) };
        explanation.tell(tracer, &evidence);
        explanation.timeline.extend(this.map(|this| TimelineEntry::of(&tracer.log, this)));
        explanation.observation = Some(sourced.observation.id().to_owned());
        explanation.records = outcome.records().to_vec();
        explanation.reasons = outcome.violations().map(|violation| violation.reason().clone()).collect();
        let attempt = outcome.filing.and_then(|filing| filing.attempt);
        explanation.attempt = attempt.map(|attempt| tracer.engine.view().attempt_id(attempt).to_owned());
        let Some((decision, ticket)) = outcome.decision().zip(ticket) else { return Ok(()) };
        explanation.verdict = Some(decision.verdict());
        explanation.reasons = decision.reasons().to_vec();
        explanation.watched = decision.watched().to_vec();
        if decision.verdict() == Verdict::Block {
            let search = RemedySearch::new(tracer.engine.clone(), ticket, Some(sourced.observation), decision.at, sums);
            explanation.remedy = Some(search.run());
        }
        Ok(())
    }

    /// Proves each decision and violation of the ticket as it comes.
    fn follow(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        let Self { tracer, explanation, cited, .. } = self;
        if explanation.judged.len() >= FULL_PROOFS {
            tracer.breadth = BREADTH;
        }
        let prove = |judgement: &Judgement| {
            if !judgement.records().is_empty() {
                let proved = judgement.prove(&mut explanation.graph, |_| Vec::new());
                explanation.judged.push(proved.root);
                explanation.records.extend(judgement.records().iter().map(Record::clone));
                cited.absorb(&proved.cited);
            }
        };
        tracer.trace(sourced, prove).map(drop)
    }

    fn explain_ticket(&mut self, id: &str) -> Option<()> {
        let Self { tracer, fresh, explanation, cited, now, .. } = self;
        let (ticket, now) = (tracer.engine.view().ticket_named(id)?, now.unwrap_or(tracer.engine.view().now()));
        let (evidence, sums) = tracer.trace_status_at(ticket, now, |judgement, report| {
            explanation.status = Some(report.status());
            explanation.intents = Some(report.intents().to_vec());
            explanation.alerts = report.alerts().to_vec();
            explanation.reasons = report.reasons().to_vec();
            let Judgement { view, log, .. } = *judgement;
            let story = |last: &Cited| {
                cited.absorb(last);
                Search { view, log, ticket, cited, judged: None }.story()
            };
            (explanation.prove(judgement, story), judgement.sums())
        });
        explanation.tell(tracer, &evidence);
        explanation.head_with_violations();
        if !explanation.reasons.is_empty() {
            let engine = std::mem::replace(&mut tracer.engine, fresh.clone());
            explanation.remedy = Some(RemedySearch::new(engine, ticket, None, now, sums).run());
        }
        Some(())
    }
}

impl Explanation {
    /// Takes the judgement as its conclusion, and returns the evidence that `gather` found for it.
    fn prove(&mut self, judgement: &Judgement, gather: impl FnOnce(&Cited) -> Vec<Obs>) -> Vec<Obs> {
        let mut evidence = Vec::new();
        let proved = judgement.prove(&mut self.graph, |cited| {
            evidence = gather(cited);
            evidence.clone()
        });
        (self.root, self.guards, self.near_misses) = (proved.root, proved.guards, proved.near_misses);
        self.ticket = judgement.ticket.map(|ticket| judgement.view.name(ticket));
        self.policy = judgement.view.policy().name().to_owned();
        evidence
    }

    /// A status such as `paid` would read as if all were well.
    fn head_with_violations(&mut self) {
        let broken = self.records.iter().filter_map(|record| match record {
            Record::Violation(violation) => Some(violation.reason().name()),
            Record::Decision(_) => None,
        });
        let mut names: Vec<_> = broken.collect();
        let count = counted(names.len(), "violation");
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() {
            self.graph.extend_label(self.root, &format!(", with {count}: {}", names.join(", ")));
        }
    }

    fn tell(&mut self, tracer: &Tracer, evidence: &[Obs]) {
        self.timeline = evidence.iter().map(|place| TimelineEntry::of(&tracer.log, *place)).collect();
        self.evidence = self.timeline.iter().map(|moment| moment.observation.clone()).collect();
    }
}
