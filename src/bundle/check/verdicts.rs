//! Derives every verdict, status, total and row of the register again, and compares them.

use serde::Serialize;
use serde_json::Value;

use super::gist::{MOST_TOLD, compared_parts, gist, only};
use super::release::Release;
use super::second_opinion::SecondOpinion;
use super::{Bundle, Checked, Fault, Folder, by_attempt, observation_on, parse};
use crate::bundle::contents::states_statuses;
use crate::bundle::manifest::{Counts, Manifest, Origin, SumsByCurrency, TimeRange};
use crate::bundle::package::Package;
use crate::bundle::policies::Policies;
use crate::bundle::{MANIFEST, OBSERVATIONS, REGISTER, SOURCES, VERDICTS};
use crate::model::text::{counted, sha256};
use crate::model::{Kind, Time};
use crate::provenance::SourcedObservation;
use crate::provenance::results::{Detail, Results};
use crate::{Engine, Policy};

/// Reads `verdicts.jsonl` in step with what is derived.
struct Comparison<L> {
    stated: L,
    count: usize,
    faults: Vec<Fault>,
    /// After a line too many or too few, every later one would differ.
    is_out_of_step: bool,
}

#[derive(serde::Deserialize)]
struct Marked {
    #[serde(default)]
    context: bool,
}

pub(super) fn derive_again(bundle: Bundle, checked: &mut Checked) -> Result<Option<String>, Fault> {
    let Bundle { folder, manifest, package, policies, release } = bundle;
    let (mut engine, ticket, mut today) = (engine(package, policies), manifest.ticket.as_deref(), None);
    if release == Release::First {
        today = Some(SecondOpinion::new(engine.clone(), ticket));
        engine = engine.by_rules_of_release_1();
    }
    let (detail, period) =
        (if manifest.compact { Detail::Totals } else { Detail::Register }, manifest.bounds.unwrap_or_default());
    let mut results = Results::new(engine, detail, ticket, period);
    let mut comparison =
        Comparison { stated: folder.lines(VERDICTS)?, count: 0, faults: Vec::new(), is_out_of_step: false };
    let mut history = 0_u64;
    let mut sources = folder.lines(SOURCES).into_iter().flatten();
    for line in folder.lines(OBSERVATIONS)? {
        let (number, text) = line?;
        let refused = |error: crate::Error| Fault::new(OBSERVATIONS, error.to_string()).at(number);
        let observation = &observation_on(number, &text, policies)?;
        if !release.reads(observation) {
            let cause =
                format!("the bundle holds the rules of release 1, which did not read {}", observation.kind_name());
            return Err(Fault::new(OBSERVATIONS, cause).at(number));
        }
        // Only a reconciliation's record says more than its observation. A fault in it is told with the sources.
        let source = sources.next().and_then(Result::ok).filter(|_| observation.kind() == Kind::PayoutReconciled);
        let origin = source.and_then(|(_, text)| parse::<Origin<'static>>(SOURCES, &text).ok());
        let record = origin.as_ref().map_or("", |origin| &origin.record);
        let sourced = SourcedObservation::native(observation, OBSERVATIONS, number as u64, record);
        if parse::<Marked>(OBSERVATIONS, &text).map_err(|fault| fault.at(number))?.context
            == results.totals.covers(observation)
        {
            let cause = "an observation must be marked as `context` if it is outside the period, and only then";
            return Err(Fault::new(OBSERVATIONS, cause).at(number));
        }
        history += u64::from(observation.is_history());
        let outcome = results.observe(&sourced, |_| ()).map_err(refused)?;
        outcome.records().iter().try_for_each(|record| comparison.next(record))?;
        today.iter_mut().for_each(|today| today.observe(observation, outcome.records()));
    }
    let now = Time::parse(&manifest.as_of).map_err(|cause| Fault::new(MANIFEST, format!("as_of: {cause}")))?;
    let tickets = results.end(now);
    let engine = &results.tracer.engine;
    for report in tickets.iter().filter(|_| states_statuses(period)).map(|ticket| engine.ticket_report(*ticket, now)) {
        comparison.next(&report)?;
        today.iter_mut().for_each(|today| today.ticket(&report, now));
    }
    checked.notes.extend(today.into_iter().flat_map(SecondOpinion::into_notes));
    comparison.end()?;
    checked.faults.append(&mut comparison.faults);
    let (sums, rows) = match manifest.version {
        1 | 2 => by_attempt::sums_and_register(&results, &tickets, release, checked)?,
        _ => {
            let mut rows = Vec::new();
            let listed = if manifest.compact { &[][..] } else { &tickets };
            results.write_register(&mut rows, listed).map_err(|cause| Fault::unreadable(REGISTER, &cause))?;
            (results.totals.by_currency().collect(), rows)
        }
    };
    checked.faults.extend(figures(manifest, &results, &sums, now));
    if !manifest.compact {
        checked.faults.extend(register(folder, &rows)?);
    }
    let mut logged = policies.logged();
    if let Some((name, _)) = logged.find(|(name, text)| package.policies.get(name) != Some(&sha256(text))) {
        checked.faults.push(Fault::new(&name, "is not the policy that the observations set"));
    }
    if history > 0 {
        checked
            .notes
            .push(format!("it marks {} as history, which counts and is not judged", counted(history, "observation")));
    }
    checked.notes.extend(manifest.bounds.map(|period| {
        let context = counted(manifest.counts.context, "observation");
        format!("the verdicts are those {period}; {context} of other times came along, since they rest on those")
    }));
    let Counts { allowed, blocked, violations, .. } = manifest.counts;
    let (violations, tickets) = (counted(violations, "violation"), counted(tickets.len(), "ticket"));
    let alerts = manifest.counts.alerts_in_words();
    Ok(Some(format!("every verdict follows: {allowed} allowed, {blocked} blocked, {violations}{alerts}, on {tickets}")))
}

fn engine(package: &Package, policies: &Policies) -> Engine {
    match policies.all.first().filter(|_| !package.policy_from_log) {
        Some(policy) => Engine::new(policy.clone()),
        None => Engine::new(Policy::closed()).following_policy_changes(true),
    }
}

fn figures(
    manifest: &Manifest,
    results: &Results,
    sums: &SumsByCurrency,
    now: Time,
) -> impl Iterator<Item = Fault> + use<> {
    let totals = &results.totals;
    let is_now =
        if manifest.ticket.is_some() { now >= results.now() || totals.period.is_none() } else { now == results.now() };
    let fields = [
        ("counts", manifest.counts == Counts::of(results)),
        ("period", manifest.period == TimeRange::of(totals)),
        ("totals", manifest.totals == *sums),
        ("as_of", is_now),
        ("ticket", manifest.ticket.as_ref().is_none_or(|id| results.tracer.engine.view().ticket_named(id).is_some())),
    ];
    let wrong = fields.into_iter().filter(|(_, is_right)| !is_right);
    wrong.map(|(field, _)| Fault::new(MANIFEST, format!("`{field}` is not what the observations give")))
}

fn register(folder: &Folder, derived: &[u8]) -> Result<Option<Fault>, Fault> {
    let differs = |number| Some(Fault::new(REGISTER, "is not the row that the observations give").at(number));
    let (mut rows, mut count) = (derived.trim_ascii_end().split(|byte| *byte == b'\n'), 0);
    for line in folder.lines(REGISTER)? {
        let (number, text) = line?;
        if rows.next() != Some(&text) {
            return Ok(differs(number));
        }
        count = number;
    }
    Ok(rows.next().and_then(|_| differs(count + 1)))
}

impl<L: Iterator<Item = Result<(usize, Vec<u8>), Fault>>> Comparison<L> {
    fn next(&mut self, derived: &impl Serialize) -> Result<(), Fault> {
        if self.is_out_of_step || self.faults.len() >= MOST_TOLD {
            return Ok(());
        }
        let derived = serde_json::to_value(derived).unwrap_or_default();
        self.count += 1;
        let message = match self.stated()? {
            Some(stated) if compared_parts(&stated) == compared_parts(&derived) => return Ok(()),
            Some(stated) => {
                let subject = |line: &Value| only(line, &["type", "observation", "ticket"]);
                self.is_out_of_step = subject(&stated) != subject(&derived);
                let (stated, derived) = (gist(&stated), gist(&derived));
                match stated == derived {
                    true => format!("its details are not those that the observations and policy give for {derived}"),
                    false => format!("it states {stated}, but the observations and policy give {derived}"),
                }
            }
            None => {
                self.is_out_of_step = true;
                format!("it ends, but the observations and policy give {}", gist(&derived))
            }
        };
        self.faults.push(Fault::new(VERDICTS, message).at(self.count));
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        if self.faults.is_empty()
            && let Some(stated) = self.stated()?
        {
            let message = format!("it states {}, which the observations do not give", gist(&stated));
            self.faults.push(Fault::new(VERDICTS, message).at(self.count + 1));
        }
        Ok(())
    }

    fn stated(&mut self) -> Result<Option<Value>, Fault> {
        let Some((number, text)) = self.stated.next().transpose()? else { return Ok(None) };
        parse(VERDICTS, &text).map(Some).map_err(|fault| fault.at(number))
    }
}
