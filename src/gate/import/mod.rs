//! Brings logs into a store, beside the gates that run on it.
//!
//! All of the input is first tried on a copy of the engine, so that bad input stores nothing. It is then committed a
//! few thousand lines at a time, so that gates get their turns. What the store has already is passed over by its id.

mod storing;

use std::sync::Arc;

use foldhash::HashSet;

use super::ledger::Ledger;
use super::limits;
use super::submission::{self, IMPORT_ACTOR, SentText, Submission};
use super::writer::Writer;
use crate::failure::Failure;
use crate::input::{Input, Item, ReadReport};
use crate::mapping::ProviderMode;
use crate::model::text::{counted, quoted};
use crate::model::{HISTORY_ACTOR, Kind, Speller, Time, Vocabulary};
use crate::ontology::sorts::{AttemptState, Obs, Ticket};
use crate::{Engine, Error, Observation, Outcome, Policy, Verdict};

/// How many warnings and violations are told one by one.
const TOLD: usize = 20;

/// Input that has passed its dry run, and is not in the store yet.
pub(crate) struct Import {
    actor: &'static str,
    /// How errors name each log.
    places: Vec<String>,
    waiting: Vec<Waiting>,
    /// What storing it would come to, if nothing else is written first.
    pub(crate) expected: ImportCounts,
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct ImportCounts {
    pub(crate) imported: u64,
    /// Those that the store had, or that the input has twice.
    pub(crate) repeated: u64,
    pub(crate) allowed: u64,
    pub(crate) blocked: u64,
    pub(crate) violations: u64,
}

struct Waiting {
    text: SentText,
    source: usize,
    line: u64,
}

/// The reading of the input, on a copy of the engine.
struct DryRun<'t> {
    import: Import,
    ledger: &'t mut Ledger,
    engine: Engine,
    input: &'t Input,
    speller: Speller,
    now: Time,
    last_at: Option<Time>,
    dated_ahead: u64,
    /// How many warnings and violations there were.
    remarks: usize,
    /// The tickets that have a payout request in history.
    asked: HashSet<Ticket>,
    /// Those that history reports a payout on.
    reported: HashSet<Ticket>,
}

impl ImportCounts {
    fn add(&mut self, verdict: Option<Verdict>, violations: u64) {
        self.imported += 1;
        self.allowed += u64::from(verdict == Some(Verdict::Allow));
        self.blocked += u64::from(verdict == Some(Verdict::Block));
        self.violations += violations;
    }
}

impl Import {
    /// Reads all of the input, and writes nothing. `first` is the policy that an empty log will get.
    pub(crate) fn try_out(
        writer: &mut Writer,
        first: &Policy,
        mut input: Input,
        as_history: bool,
    ) -> Result<(Self, ReadReport), Failure> {
        let engine = if writer.policy().is_some() { writer.ledger.engine.clone() } else { Engine::new(first.clone()) };
        input.vocabulary = Arc::new(Vocabulary::open_with([&**engine.policy().vocabulary()]));
        input.options.provider_mode = match (input.options.provider_mode, writer.is_live()) {
            (Some(ProviderMode::Test), true) => {
                return Err(Failure::at("--provider-mode test", "the store is in live mode, and takes no test events"));
            }
            (_, true) => Some(ProviderMode::Live),
            (asked, false) => asked.or(writer.provider_mode()),
        };
        let import = Self {
            actor: if as_history { HISTORY_ACTOR } else { IMPORT_ACTOR },
            places: input.sources.iter().map(|source| source.place()).collect(),
            waiting: Vec::new(),
            expected: ImportCounts::default(),
            warnings: Vec::new(),
        };
        let (now, ledger, input, asked) = (writer.ledger.now(), &mut writer.ledger, &input, HashSet::default());
        let mut dry_run = DryRun {
            import,
            ledger,
            engine,
            input,
            speller: Speller::default(),
            now,
            last_at: None,
            dated_ahead: 0,
            remarks: 0,
            asked,
            reported: HashSet::default(),
        };
        let read = input.read(|item| Ok(dry_run.take(item).map_err(|error| dry_run.explained(error))?))?;
        Ok((dry_run.finish(), read))
    }
}

impl DryRun<'_> {
    fn take(&mut self, item: &Item) -> Result<(), Error> {
        item.upcoming.prefetch(&mut self.engine);
        let (mut observation, actor) = (item.observation.clone(), self.import.actor);
        if self.is_exported_from_here(item)? || self.is_the_policy_in_force(&observation)? {
            self.import.expected.repeated += 1;
            return Ok(());
        }
        // As in a replay, a missing time repeats the one before. Where a rule reads times, the engine refuses it.
        if let Some(at) = self.last_at.filter(|_| observation.at().is_none() && !self.engine.policy().needs_time()) {
            observation.set_at(at);
        }
        self.last_at = observation.at();
        let text = self.text_of(item, &observation)?;
        observation.set_actor(actor);
        // The engine tells a repeat from a conflict, unless another caller was first with the id.
        let (view, id) = (self.ledger.engine.view(), observation.id());
        let is_an_imports =
            |first: Obs| self.ledger.callers.position_of(view, id, actor) == Some(u64::from(first.0) + 1);
        if view.place_of(id).is_some_and(|first| !is_an_imports(first)) {
            let mut submission = Submission::from_text(text.clone(), actor, &mut self.speller)?;
            if self.ledger.callers.place(&mut self.ledger.engine, &mut submission, None)?.is_some() {
                self.import.expected.repeated += 1;
                return Ok(());
            }
            observation = submission.observation;
        }
        let outcome = self.engine.observe(&observation)?;
        if outcome.is_redelivery() {
            self.import.expected.repeated += 1;
        } else {
            self.note(item, &observation, &outcome);
            self.import.waiting.push(Waiting { text, source: item.source, line: item.line });
        }
        Ok(())
    }

    /// Whether it is a line of a gate's export that this store has, as a backup has the start of a later export.
    fn is_exported_from_here(&mut self, item: &Item) -> Result<bool, Error> {
        #[derive(serde::Deserialize)]
        struct Stamped {
            #[serde(default)]
            actor: String,
        }
        let Some(place) = self.ledger.engine.view().place_of(item.observation.id()) else { return Ok(false) };
        let is_by_its_sender = |Stamped { actor }| actor == self.ledger.callers.sender_of(place);
        let is_exported = item.mapped_by.is_none() && submission::received_at(item.record()).is_some();
        if !is_exported || !serde_json::from_str(item.record()).is_ok_and(is_by_its_sender) {
            return Ok(false);
        }
        // The engine refuses an id that it knows only if the values differ.
        self.ledger.engine.ticket_of(&submission::read(item.record())?).map(|_| true)
    }

    /// It refuses any other change of policy.
    fn is_the_policy_in_force(&self, observation: &Observation) -> Result<bool, Error> {
        if observation.kind() != Kind::PolicyChanged {
            return Ok(false);
        }
        if Policy::from_change(observation).is_ok_and(|policy| policy.is_same_as(self.engine.policy())) {
            return Ok(true);
        }
        let cause = "an import cannot change the policy; import the lines before this one, put its policy in force \
                     with `countersign policy apply`, and then import the rest";
        Err(Error::field("kind", cause))
    }

    /// The usual advice for a repeated id, to choose another, would undo an erasure.
    fn explained(&self, error: Error) -> Error {
        match error {
            Error::Conflict { id }
                if self.ledger.callers.has_seen_an_erasure() && self.ledger.engine.view().place_of(&id).is_some() =>
            {
                let advice = "If it is about a customer who was erased, take it out of the file or add --keep-going: \
                              under another id it would bring them back";
                Error::field("id", format!("{} is in the store with other values. {advice}", quoted(&id)))
            }
            other => other,
        }
    }

    /// A native record is kept as it was written. Of any other, the log keeps the observation and where it came from.
    fn text_of(&self, item: &Item, observation: &Observation) -> Result<SentText, Error> {
        #[derive(serde::Serialize)]
        struct Mapped {
            #[serde(flatten)]
            observation: Observation,
            imported_from: String,
        }
        // A gate knows no zone when it reads its log.
        let needs_the_zone = self.input.options.zone.is_some()
            && self.input.vocabulary.fields_of(observation.kind_name()).any(|field| field.is_time);
        let actor = Some(self.import.actor);
        let text = if item.mapped_by.is_none() && !needs_the_zone {
            SentText::of(item.record(), observation, actor)?
        } else {
            let imported_from = format!("{}:{}", self.input.sources[item.source].name, item.line);
            let mut mapped = Mapped { observation: observation.clone(), imported_from };
            mapped.observation.show_every_extra();
            let json = serde_json::to_string(&mapped).map_err(|cause| Error::syntax(cause.to_string()))?;
            SentText::of(&json, observation, actor)?
        };
        match text.len() <= limits::BODY_BYTES {
            true => Ok(text),
            false => {
                Err(Error::Limit { cause: format!("a store takes at most {} bytes in a line", limits::BODY_BYTES) })
            }
        }
    }

    fn note(&mut self, item: &Item, observation: &Observation, outcome: &Outcome) {
        self.import.expected.add(outcome.decision().map(|it| it.verdict()), outcome.violations().count() as u64);
        self.dated_ahead += u64::from(observation.at().is_some_and(|at| at.since(self.now) > limits::STORE_LEAD));
        let ticket = outcome.filing.and_then(|filing| filing.ticket).filter(|_| observation.is_history());
        match observation.kind() {
            Kind::PayoutRequested => self.asked.extend(ticket),
            Kind::PayoutSucceeded | Kind::PayoutReconciled | Kind::RefundObserved => self.reported.extend(ticket),
            _ => {}
        }
        let violations = outcome.violations().map(|it| format!("{} [{}]", it.reason().message(), it.reason().name()));
        for remark in outcome.warnings().map(str::to_owned).chain(violations) {
            self.remarks += 1;
            if self.remarks <= TOLD {
                self.import.warnings.push(format!("{}:{}: {remark}", self.import.places[item.source], item.line));
            }
        }
    }

    fn finish(mut self) -> Import {
        let (view, warnings) = (self.engine.view(), &mut self.import.warnings);
        if self.remarks > TOLD {
            warnings.push(format!("and {} more such warnings and violations", self.remarks - TOLD));
        }
        if self.dated_ahead > 0 {
            let ahead = counted(self.dated_ahead, "observation");
            warnings.push(format!("`at` is in the future for {ahead}, so the time of the import takes its place"));
        }
        let is_unanswered = |ticket: &&Ticket| {
            view.ticket(**ticket).attempts.iter().all(|(_, attempt)| view.attempt(*attempt).state == AttemptState::None)
        };
        let unanswered: Vec<_> = self.asked.iter().filter(is_unanswered).map(|it| view.ticket_id(*it)).collect();
        if let Some(first) = unanswered.iter().min() {
            warnings.push(format!(
                "history has a payout request but no dispatch or outcome on {}, such as {first}, so no money is \
                 reserved there; import a payout.dispatched for each that was sent, or it can be paid again",
                counted(unanswered.len(), "ticket")
            ));
        }
        let is_untold = |it: &&Ticket| self.engine.ticket_report(**it, self.now).intents().contains(&"notify_customer");
        let untold: Vec<_> = self.reported.iter().filter(is_untold).map(|it| view.ticket_id(*it)).collect();
        if let Some(first) = untold.iter().min() {
            warnings.push(format!(
                "history has a paid refund but no customer.notified on {}, such as {first}, so /v1/intents lists \
                 notify_customer there; import a customer.notified for each, or those customers may be told again",
                counted(untold.len(), "ticket")
            ));
        }
        self.import
    }
}
