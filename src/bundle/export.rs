//! Reads a log to its end, then writes its bundle.

use std::io;
use std::path::Path;

use ed25519_dalek::SigningKey;

use super::contents::Contents;
use super::excerpt::Excerpt;
use super::manifest::{self, Counts, Manifest, Period, Source};
use super::original::Original;
use super::policies::Policies;
use super::redact::{Redacted, Redaction};
use super::results::Results;
use super::staging::{Staging, digest_file};
use super::{MANIFEST, SIGNATURE, keys, package};
use crate::failure::Failure;
use crate::input::{PolicyOrigin, Replay};
use crate::model::text::quoted;
use crate::ontology::sorts::Obs;
use crate::provenance::{BREADTH, SourcedObservation, Tracer};
use crate::{Error, Record};

/// Give it each observation of a log in order, then call [`Export::write`].
pub(crate) struct Export<'e> {
    replay: &'e Replay,
    ticket: Option<&'e str>,
    log: Log,
}

enum Log {
    Whole(Box<Tracer>),
    ForTicket(Box<Excerpt>),
}

impl<'e> Export<'e> {
    pub(crate) fn new(replay: &'e Replay, ticket: Option<&'e str>) -> Self {
        let ticket = ticket.map(str::trim);
        let log = match ticket {
            Some(ticket) => Log::ForTicket(Box::new(Excerpt::new(replay.engine(), ticket))),
            None => Log::Whole(Box::new(Tracer::new(replay.engine(), BREADTH))),
        };
        Self { replay, ticket, log }
    }

    pub(crate) fn observe(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        match &mut self.log {
            Log::Whole(tracer) => tracer.observe(sourced).map(drop),
            Log::ForTicket(excerpt) => excerpt.observe(sourced),
        }
    }

    /// Returns the manifest, and warnings for whoever asked.
    pub(crate) fn write(
        mut self,
        target: &Path,
        mut redaction: Redaction,
        key: Option<&SigningKey>,
    ) -> Result<(Manifest, Vec<String>), Failure> {
        let picked: Vec<_> = match &mut self.log {
            Log::Whole(tracer) => tracer.log.lines().map(|(place, _)| place).collect(),
            Log::ForTicket(excerpt) => excerpt.pick(&self.replay.engine()).ok_or_else(|| {
                Failure::at(
                    "--ticket",
                    format_args!("the log has no ticket {}", quoted(self.ticket.unwrap_or_default())),
                )
            })?,
        };
        let log = &self.tracer().log;
        let policies = match self.replay.origin {
            PolicyOrigin::Log => Policies::set_by(picked.iter().map(|place| &log[*place].observation)),
            _ => Policies::given(self.replay.policy.clone()),
        };
        let warnings = redaction.learn(log, self.replay, &policies).map_err(|cause| Failure::at("--redact", cause))?;
        let written = Staging::new(target).and_then(|mut staging| {
            let mut manifest = self.stage(&mut staging, &picked, &policies, &mut redaction)?;
            manifest.public_key = key.map(|key| hex::encode(key.verifying_key()));
            let text = manifest::pretty(&manifest)?;
            staging.put(MANIFEST, &text)?;
            key.iter().try_for_each(|key| staging.put(SIGNATURE, keys::sign(key, text.as_bytes())).map(drop))?;
            staging.publish().map(|()| manifest)
        });
        let fault = |cause| Failure::in_file(target, format_args!("no bundle was written: {cause}"));
        Ok((written.map_err(fault)?, warnings))
    }

    fn tracer(&self) -> &Tracer {
        match &self.log {
            Log::Whole(tracer) => tracer,
            Log::ForTicket(excerpt) => &excerpt.results.tracer,
        }
    }

    fn stage(
        &self,
        staging: &mut Staging,
        picked: &[Obs],
        policies: &Policies,
        redaction: &mut Redaction,
    ) -> io::Result<Manifest> {
        let Tracer { engine, log, .. } = self.tracer();
        let ticket = self.ticket.map(|ticket| redaction.ticket(ticket));
        let mut sources = self.sources(redaction)?;
        let mut contents = Contents::new(staging, Results::new(self.replay.engine(), ticket.as_deref()))?;
        let only = self.ticket.and_then(|ticket| engine.view().ticket_named(ticket));
        let is_redacted = !redaction.fields().is_empty();
        let mut original = policies.has_own_rules().then(|| Original::new(self.replay.engine(), is_redacted));
        for place in picked {
            let (line, zone) = (&log[*place], self.replay.input.options.zone.as_ref());
            let observation = &policies.reveal(line.observation.clone());
            let as_read = SourcedObservation { observation, ..log.sourced(*place) };
            let redacted = redaction.apply(&as_read, zone, policies).map_err(io::Error::other)?;
            let sourced = redacted.as_ref().map_or(as_read, |redacted| Redacted::sourced(redacted, &as_read));
            sources.iter_mut().filter(|it| it.file == sourced.file).take(1).for_each(|it| it.observations += 1);
            let (records, is_bundled) = (contents.add(&sourced, policies)?, only.is_none() || only == line.ticket());
            if let Some(original) = &mut original {
                original.compare(&as_read, is_bundled.then_some(&records))?;
            }
            let found = match records.first() {
                Some(Record::Decision(decision)) => (Some(decision.verdict()), false),
                first => (None, first.is_some()),
            };
            if is_bundled && found != (line.verdict, line.violates) {
                let cause =
                    format!("{}:{} would get another verdict in it than in the log", sourced.file, sourced.line);
                return Err(io::Error::other(cause));
            }
        }
        let mut notices = match &ticket {
            Some(ticket) => vec![format!("This is an excerpt: ticket {ticket}, and what its verdicts rest on.")],
            None => contents.warnings(),
        };
        let redacted = redaction.fields();
        notices.extend((!redacted.is_empty()).then(|| format!("Redacted: {}.", redacted.join(", "))));
        let names: Vec<_> = sources.iter().map(|source| source.file.as_str()).collect();
        let results = contents.finish(staging, engine.view().now(), &names.join(", "), notices)?;
        if let Some(original) = original {
            original.compare_tickets(&results.tracer.engine, self.ticket, engine.view().now())?;
        }
        package::write(staging, self.replay, policies, &results.tracer.log)?;
        Ok(Manifest {
            format: manifest::FORMAT.to_owned(),
            version: manifest::VERSION,
            ticket,
            redacted,
            sources,
            period: Period::of(&results.totals),
            as_of: engine.view().now().to_string(),
            counts: Counts::of(&results.totals, results.alerts),
            totals: results.totals.by_currency().collect(),
            public_key: None,
            files: staging.digests.clone(),
        })
    }

    /// A digest of the original would let someone test guesses at what was redacted.
    fn sources(&self, redaction: &mut Redaction) -> io::Result<Vec<Source>> {
        let describe = |source: &crate::input::Source| {
            let on_disk = source.path.as_deref().filter(|path| path.is_file() && redaction.fields().is_empty());
            let sha256 = on_disk.map(digest_file).transpose()?;
            let header = source.header.get().filter(|_| redaction.fields().is_empty()).cloned();
            Ok(Source { file: redaction.file(&source.name), observations: 0, sha256, header })
        };
        self.replay.input.sources.iter().map(describe).collect()
    }
}
