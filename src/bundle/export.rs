//! Reads a log to its end, and writes its bundle.

use std::collections::BTreeMap;
use std::path::Path;
use std::{io, panic, thread};

use ed25519_dalek::SigningKey;
use foldhash::HashMap;

use super::contents::Contents;
use super::excerpt::Excerpt;
use super::manifest::{self, Counts, Manifest, Source, TimeRange};
use super::original::Original;
use super::policies::Policies;
use super::redact::{Redacted, Redaction};
use super::staging::{Staging, digest_file};
use super::{MANIFEST, SIGNATURE, keys, package, period_excerpt};
use crate::Record;
use crate::failure::Failure;
use crate::input::{Notice, Period, PolicyOrigin, Replay, Stop};
use crate::model::Time;
use crate::model::text::{counted, quoted};
use crate::ontology::sorts::Obs;
use crate::provenance::results::{Detail, Results};
use crate::provenance::totals::Totals;
use crate::provenance::{BREADTH, SourcedObservation, Tracer, read_whole};

/// About how much a full bundle takes for each observation, as measured on a shop's log.
const BYTES_EACH: u64 = 6_650;
/// A full bundle above this size gets a warning.
const TOO_LARGE: u64 = 100_000_000;

pub(crate) struct Export<'e> {
    /// Its period is the bundle's.
    pub(crate) replay: &'e Replay,
    pub(crate) ticket: Option<&'e str>,
    pub(crate) is_compact: bool,
    pub(crate) redaction: Redaction,
    pub(crate) key: Option<&'e SigningKey>,
    pub(crate) target: &'e Path,
}

/// A bundle whose observations have all been written.
struct Filled {
    staging: Staging,
    results: Results,
    policies: Policies,
    sources: Vec<Source>,
    now: Time,
}

impl Export<'_> {
    pub(crate) fn write(mut self) -> Result<Manifest, Failure> {
        self.ticket = self.ticket.map(str::trim);
        let needs_whole_log = self.ticket.is_some()
            || self.replay.period != Period::ALL
            || self.replay.origin == PolicyOrigin::Log
            || !self.redaction.fields().is_empty();
        let filled = if self.is_compact && !needs_whole_log { self.as_it_is_read()? } else { self.once_it_is_read()? };
        self.seal(filled).map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::in_file(self.target, format_args!("no bundle was written: {cause}"))
    }

    fn warn(&self, warning: &str) {
        (self.replay.input.options.tell)(Notice::Warning(warning));
    }

    fn start(&mut self) -> io::Result<(Staging, Contents)> {
        let detail = if self.is_compact { Detail::Totals } else { Detail::Proofs };
        let (staging, ticket) = (Staging::new(self.target)?, self.ticket.map(|ticket| self.redaction.ticket(ticket)));
        let results = Results::new(self.replay.engine(), detail, ticket.as_deref(), self.replay.period);
        Contents::new(&staging, results, self.is_compact).map(|contents| (staging, contents))
    }

    /// In one pass, with no more memory than a replay.
    fn as_it_is_read(&mut self) -> Result<Filled, Failure> {
        let policies = Policies::given(self.replay.policy.clone());
        let (mut staging, mut contents) = self.start().map_err(|cause| self.failure(cause))?;
        read_whole(&self.replay.input, |sourced| {
            let revealed = policies.has_own_rules().then(|| policies.reveal(sourced.observation.clone()));
            let observation = revealed.as_ref().unwrap_or(sourced.observation);
            match contents.add(&SourcedObservation { observation, ..*sourced }, None) {
                Ok(added) => Ok(added.map(drop)?),
                Err(cause) => Err(Stop::Failed(self.failure(cause))),
            }
        })?;
        let (now, by_file) = (contents.results.now(), contents.by_file.clone());
        // Each of the two keeps a core busy.
        let (sources, results) = thread::scope(|scope| {
            let sources = scope.spawn(|| self.sources(by_file));
            let results = contents.finish(&mut staging, now, "", Vec::new());
            (sources.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), results)
        });
        let (sources, results) =
            sources.and_then(|sources| Ok((sources, results?))).map_err(|cause| self.failure(cause))?;
        Ok(Filled { staging, results, policies, sources, now })
    }

    fn once_it_is_read(&mut self) -> Result<Filled, Failure> {
        let (replay, fresh) = (self.replay, self.replay.engine());
        let policies_of = |tracer: &Tracer, places: &[Obs]| match replay.origin {
            PolicyOrigin::Log => Policies::set_by(places.iter().map(|place| &tracer.log[*place].observation)),
            _ => Policies::given(replay.policy.clone()),
        };
        let mut of_whole_log = Totals::within(replay.period);
        let (tracer, picked) = if let Some(ticket) = self.ticket {
            let mut excerpt = Excerpt::new(fresh.clone(), ticket);
            read_whole(&replay.input, |sourced| Ok(excerpt.observe(sourced)?))?;
            let missing = || Failure::at("--ticket", format_args!("the log has no ticket {}", quoted(ticket)));
            let picked = excerpt.pick(&fresh).ok_or_else(missing)?;
            (excerpt.results.tracer, picked)
        } else {
            let mut tracer = Tracer::new(fresh.clone(), BREADTH);
            read_whole(&replay.input, |sourced| {
                let outcome = tracer.observe(sourced)?;
                if replay.period != Period::ALL {
                    of_whole_log.add(sourced, &outcome);
                }
                Ok(())
            })?;
            let policies = policies_of(&tracer, tracer.log.policy_changes());
            let picked = period_excerpt::pick(&tracer.log, &fresh, &policies, replay.period);
            (tracer, picked)
        };
        let policies = policies_of(&tracer, &picked);
        let learnt = self.redaction.learn(&tracer.log, replay, &policies);
        learnt.map_err(|cause| Failure::at("--redact", cause))?.iter().for_each(|warning| self.warn(warning));
        self.warn_of_size(&tracer, &picked);
        let filled = self.fill(&tracer, &picked, policies).map_err(|cause| self.failure(cause))?;
        if replay.period != Period::ALL {
            tracer.engine.view().tickets().for_each(|ticket| of_whole_log.add_ticket(tracer.engine.view(), ticket));
            self.warn_of_later_news(&filled.results.totals, &of_whole_log);
        }
        Ok(filled)
    }

    /// A period's bundle ends with the period, and a refund can fail after that.
    fn warn_of_later_news(&self, bundled: &Totals, of_whole_log: &Totals) {
        let mut paid = BTreeMap::<_, [i128; 2]>::new();
        for (side, totals) in [bundled, of_whole_log].into_iter().enumerate() {
            totals.sums().for_each(|(currency, sums)| paid.entry(currency).or_default()[side] = sums.paid);
        }
        for (currency, [then, now]) in paid.into_iter().filter(|(_, [then, now])| then != now) {
            let (then, now) = (currency.figure(then), currency.figure(now));
            self.warn(&format!(
                "the bundle ends with its period, and gives {then} {currency} as paid; by what the log learnt later, it \
                 is {now}, which `countersign register` shows"
            ));
        }
    }

    fn warn_of_size(&self, tracer: &Tracer, picked: &[Obs]) {
        let times = picked.iter().map(|place| tracer.log[*place].observation.at());
        let proved = times.filter(|at| at.is_none_or(|at| self.replay.period.contains(at))).count() as u64;
        if !self.is_compact && proved * BYTES_EACH > TOO_LARGE {
            self.warn(&format!(
                "a full bundle of {} takes about {} MB, which is hard to send or open; add --compact, or choose a \
                 shorter period with --month, --from or --to",
                counted(proved, "observation"),
                proved * BYTES_EACH / 1_000_000
            ));
        }
        if picked.is_empty() && self.replay.period != Period::ALL {
            self.warn(&self.replay.period.is_empty_in_words());
        }
    }

    fn fill(&mut self, Tracer { engine, log, .. }: &Tracer, picked: &[Obs], policies: Policies) -> io::Result<Filled> {
        let (replay, (mut staging, mut contents)) = (self.replay, self.start()?);
        let only = self.ticket.and_then(|ticket| engine.view().ticket_named(ticket));
        let redacted = self.redaction.fields();
        let may_differ = policies.has_own_rules() && (!redacted.is_empty() || replay.origin == PolicyOrigin::Log);
        let mut original = may_differ.then(|| Original::new(replay.engine(), !redacted.is_empty()));
        let progress = replay.input.options.progress_of_writing(picked.len());
        for place in progress.wrap_iter(picked.iter()) {
            let (line, zone) = (&log[*place], replay.input.options.zone.as_ref());
            let observation = &policies.reveal(line.observation.clone());
            let as_read = SourcedObservation { observation, ..log.sourced(*place) };
            let redacted = self.redaction.apply(&as_read, zone, &policies).map_err(io::Error::other)?;
            let sourced = redacted.as_ref().map_or(as_read, |redacted| Redacted::sourced(redacted, &as_read));
            let is_bundled = (only.is_none() || only == line.ticket()) && contents.results.totals.covers(observation);
            let fault = |cause: String| io::Error::other(format!("{}:{}{cause}", sourced.file, sourced.line));
            let outcome = contents.add(&sourced, Some(&policies))?.map_err(|error| fault(format!(": {error}")))?;
            if let Some(original) = &mut original {
                original.compare(&as_read, is_bundled.then_some(outcome.records()))?;
            }
            let found = match outcome.records().first() {
                Some(Record::Decision(decision)) => (Some(decision.verdict()), false),
                first => (None, first.is_some()),
            };
            if is_bundled && found != (line.verdict, line.violates) {
                return Err(fault(" would get another verdict in it than in the log".to_owned()));
            }
        }
        let mut notices = match (self.ticket.map(|ticket| self.redaction.ticket(ticket)), replay.period.if_bounded()) {
            (Some(ticket), _) => vec![format!("This is an excerpt: ticket {ticket}, and what its verdicts rest on.")],
            (_, Some(period)) => vec![format!("This is an excerpt: the verdicts {period}, and what they rest on.")],
            _ => contents.results.tracer.engine.summary().warnings,
        };
        notices.extend((!redacted.is_empty()).then(|| format!("Redacted: {}.", redacted.join(", "))));
        let sources = self.sources(contents.by_file.clone())?;
        let names: Vec<_> = sources.iter().map(|source| source.file.as_str()).collect();
        let now = if self.ticket.is_some() { engine.view().now() } else { contents.results.now() };
        let results = contents.finish(&mut staging, now, &names.join(", "), notices)?;
        if let Some(original) = original {
            original.compare_tickets(&results.tracer.engine, self.ticket, now)?;
        }
        Ok(Filled { staging, results, policies, sources, now })
    }

    /// A digest of the original would let someone test guesses at what was redacted.
    fn sources(&mut self, mut counts: HashMap<String, u64>) -> io::Result<Vec<Source>> {
        let is_plain = self.redaction.fields().is_empty();
        let describe = |source: &crate::input::Source| {
            let on_disk = source.path.as_deref().filter(|path| path.is_file() && is_plain);
            let (file, sha256) = (self.redaction.file(&source.name), on_disk.map(digest_file).transpose()?);
            let header = source.header.get().filter(|_| is_plain).cloned();
            Ok(Source { observations: counts.remove(&file).unwrap_or(0), file, sha256, header })
        };
        self.replay.input.sources.iter().map(describe).collect()
    }

    fn seal(&mut self, Filled { mut staging, results, policies, sources, now }: Filled) -> io::Result<Manifest> {
        package::write(&mut staging, self.replay, &policies)?;
        let manifest = Manifest {
            format: manifest::FORMAT.to_owned(),
            version: manifest::VERSION,
            compact: self.is_compact,
            ticket: self.ticket.map(|ticket| self.redaction.ticket(ticket)),
            bounds: self.replay.period.if_bounded(),
            redacted: self.redaction.fields(),
            sources,
            period: TimeRange::of(&results.totals),
            as_of: now.to_string(),
            counts: Counts::of(&results),
            totals: results.totals.by_currency().collect(),
            public_key: self.key.map(|key| hex::encode(key.verifying_key())),
            files: staging.digests.clone(),
        };
        let text = manifest::pretty(&manifest)?;
        staging.put(MANIFEST, &text)?;
        self.key.iter().try_for_each(|key| staging.put(SIGNATURE, keys::sign(key, text.as_bytes())).map(drop))?;
        // The process is about to end, and freeing a large engine piece by piece takes time.
        std::mem::forget(results);
        staging.publish().map(|()| manifest)
    }
}
