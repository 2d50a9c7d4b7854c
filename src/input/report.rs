//! What a reader counts on its way, and what it has to say at the end.

use std::collections::BTreeMap;

use super::chunk::Chunk;
use super::times::Times;
use super::{Input, Source};
use crate::failure::Failure;
use crate::mapping::{Mapping, Remark};
use crate::model::Time;
use crate::model::text::counted;

/// How many distinct remarks on one log are kept. Further kinds are counted together.
const DISTINCT: usize = 500;
/// How many kinds a sentence names.
const NAMED: usize = 20;

/// What the reader has to say once it is done. It serializes into replay's summary.
#[derive(Default, serde::Serialize)]
pub(crate) struct ReadReport {
    /// Whether bad records were passed over, which makes the exit code 2.
    pub(crate) incomplete: bool,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) bad_records: u64,
    /// Records that no entry of their mapping matches, by kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unmatched: BTreeMap<String, u64>,
    /// Records that their mapping passes over on purpose, by kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) ignored: BTreeMap<String, u64>,
    /// The same, by kind and reason.
    #[serde(skip)]
    reasons: BTreeMap<(String, String), u64>,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

/// The counts of one log.
pub(super) struct Tally {
    from_provider: bool,
    pub(super) times: Times,
    /// Each with its first line, and how often it was made.
    remarks: BTreeMap<Remark, (u64, u64)>,
    guessed_encoding: Option<u64>,
    has_more: bool,
    /// The first line with a live event that gave no observation.
    pub(super) silent_live_line: Option<u64>,
    /// Whether a provider reports on an attempt by name.
    names_attempts: bool,
    pub(super) is_sorted: bool,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tally {
    pub(super) fn new(from_provider: bool) -> Self {
        Self {
            from_provider,
            times: Times::default(),
            remarks: BTreeMap::new(),
            guessed_encoding: None,
            has_more: false,
            silent_live_line: None,
            names_attempts: false,
            is_sorted: false,
        }
    }

    /// Counts the next chunk, and settles its entries' sort times.
    pub(super) fn add(&mut self, chunk: &mut Chunk) {
        self.times.extend(&chunk.times, &mut chunk.entries);
        self.names_attempts |= chunk.names_attempts;
        for (line, remark) in chunk.remarks.drain(..) {
            let remark = match remark {
                _ if self.remarks.len() < DISTINCT || self.remarks.contains_key(&remark) => remark,
                Remark::Ignored { entry, .. } => Remark::Ignored { kind: "(others)".into(), entry },
                Remark::Unmatched { .. } => Remark::Unmatched { kind: "(others)".into() },
                Remark::Misspelt(_) if self.remarks.len() < 2 * DISTINCT => remark,
                Remark::Misspelt(_) => continue,
            };
            self.remarks.entry(remark).or_insert((line, 0)).1 += 1;
        }
        self.guessed_encoding = self.guessed_encoding.or(chunk.guessed_encoding);
        self.silent_live_line = self.silent_live_line.or(chunk.silent_live_line);
        self.has_more |= chunk.has_more;
    }

    fn has_unmatched(&self) -> bool {
        self.remarks.keys().any(|remark| matches!(remark, Remark::Unmatched { .. }))
    }

    /// Whether the mapping found no kind in any record, as when the log needs another mapping.
    fn is_foreign(&self) -> bool {
        let has_no_kind = |remark: &Remark| matches!(remark, Remark::Unmatched { kind } if kind.is_empty());
        self.times.observations == 0 && self.has_unmatched() && self.remarks.keys().all(has_no_kind)
    }

    fn order_warning(&self, input: &Input) -> Option<String> {
        let (trend, is_asked) = (&self.times, input.options.sort);
        Some(match (trend.is_newest_first(), self.is_sorted) {
            (true, false) => "runs newest first, but is taken in the order of the file; add --sort".to_owned(),
            (true, true) if !is_asked => "runs newest first, so it was sorted by time, as --sort does".to_owned(),
            (true, true) if trend.level > 0 && !self.from_provider => {
                "runs newest first, and --sort leaves records of equal time in the order of the file".to_owned()
            }
            (false, false) if trend.back > 0 && self.from_provider => {
                format!(
                    "goes back in time at {}, but is taken in the order of the file; add --sort",
                    counted(trend.back, "place")
                )
            }
            _ => return None,
        })
    }
}

impl ReadReport {
    /// Adds the report on another run.
    pub(crate) fn add_run(&mut self, run: Self) {
        self.incomplete |= run.incomplete;
        self.bad_records += run.bad_records;
        run.unmatched.into_iter().for_each(|(tool, count)| *self.unmatched.entry(tool).or_default() += count);
        self.warnings.extend(run.warnings);
    }

    /// Fails if a mapping made nothing of the logs that it was given.
    pub(super) fn new<'l>(
        input: &Input,
        logs: impl Iterator<Item = (&'l Tally, &'l Mapping)>,
        bad_records: u64,
    ) -> Result<Self, Failure> {
        let logs: Vec<_> = input.sources.iter().zip(logs).collect();
        let mut report = Self { incomplete: bad_records > 0, bad_records, ..Self::default() };
        let has_times = logs.iter().any(|(_, (tally, _))| tally.times.last != Time::DAWN);
        for (source, (tally, mapping)) in &logs {
            report.add_remarks(source, tally, mapping);
            let warnings = [
                tally.order_warning(input).filter(|_| input.is_judged),
                (tally.times.starts_untimed && has_times && logs.len() > 1)
                    .then(|| "starts with records that have no time, which go before all others".to_owned()),
                (tally.names_attempts && input.is_judged && input.sources.iter().all(Source::is_from_provider)).then(|| {
                    "has refunds with `ticket` and `attempt` metadata; add the application's log, or they count as unauthorized".to_owned()
                }),
                tally.has_more.then(|| "ends with \"has_more\": true, so further pages are missing".to_owned()),
                (tally.times.observations == 0 && tally.remarks.is_empty() && bad_records == 0 && input.is_judged)
                    .then(|| "is empty: it has no records to judge".to_owned()),
            ];
            report
                .warnings
                .extend(warnings.into_iter().flatten().map(|warning| format!("{} {warning}", source.place())));
        }
        let has_any = !input.is_judged || logs.iter().any(|(_, (tally, _))| tally.times.observations > 0);
        for (source, (tally, mapping)) in logs.iter().filter(|(source, _)| source.mapping.is_some()) {
            let maps_any =
                || logs.iter().any(|(_, (tally, other))| tally.times.observations > 0 && other.name == mapping.name);
            if bad_records == 0 && (!has_any || (tally.has_unmatched() && !maps_any()) || tally.is_foreign()) {
                return Err(Failure::at(source.place(), report.nothing_maps(mapping)));
            }
        }
        report.warnings.extend(report.unmatched_sentence());
        Ok(report)
    }

    pub(super) fn add_ignored(&mut self, kind: String, reason: &str, count: u64) {
        *self.ignored.entry(kind.clone()).or_default() += count;
        *self.reasons.entry((kind, reason.to_owned())).or_default() += count;
    }

    /// A sentence for each kind of record that a mapping ignored.
    pub(crate) fn ignored_sentences(&self) -> impl Iterator<Item = String> {
        self.reasons
            .iter()
            .map(|((kind, reason), count)| format!("{} ignored, {kind}: {reason}", counted(*count, "record")))
    }

    fn add_remarks(&mut self, source: &Source, tally: &Tally, mapping: &Mapping) {
        let label = |kind: &str| if kind.is_empty() { "(no kind)".to_owned() } else { kind.to_owned() };
        for (remark, (line, count)) in &tally.remarks {
            match remark {
                Remark::Unmatched { kind } => *self.unmatched.entry(label(kind)).or_default() += count,
                Remark::Ignored { kind, entry } => self.add_ignored(label(kind), mapping.reason(*entry), *count),
                Remark::Misspelt(misspelling) => {
                    let more = if *count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
                    self.warnings.push(format!("{}:{line}{more}: {misspelling}", source.place()));
                }
            }
        }
        if let Some(line) = tally.guessed_encoding {
            let place = source.place();
            self.warnings
                .push(format!("{place}:{line}: not UTF-8, so read as Windows-1252; if it is not, save it as UTF-8"));
        }
    }

    fn unmatched_sentence(&self) -> Option<String> {
        let mut kinds: Vec<_> = self.unmatched.iter().collect();
        kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let named: Vec<_> = kinds.iter().take(NAMED).map(|(kind, count)| format!("{kind} ({count})")).collect();
        let (total, more) = (self.unmatched.values().sum::<u64>(), if kinds.len() > NAMED { ", ..." } else { "" });
        (total > 0)
            .then(|| format!("no mapping entry matches {}: {}{more}", counted(total, "record"), named.join(", ")))
    }

    fn nothing_maps(&self, mapping: &Mapping) -> String {
        let causes: Vec<_> =
            self.unmatched_sentence().into_iter().chain(self.ignored_sentences().take(NAMED)).collect();
        let causes = if causes.is_empty() { "the log is empty".to_owned() } else { causes.join("; ") };
        format!(
            "no record maps with the mapping {}, which reads kinds from {}; {causes}",
            mapping.name,
            mapping.kind_path()
        )
    }
}
