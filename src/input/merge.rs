//! Merges logs by time. Each keeps its own order, and on a tie the one named first goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indicatif::ProgressBar;

use super::joins::Joins;
use super::log::Log;
use super::modes::ModeFilter;
use super::stages::Stages;
use super::years::YearWatch;
use super::{Input, Item, Notice, ReadReport, Stop, Upcoming};
use crate::Observation;
use crate::failure::Failure;
use crate::mapping::{DisputeOrders, Mapping, Recurrences};
use crate::model::{Seldom, Time};

/// What earlier observations say about later ones.
#[derive(Default)]
struct Earlier {
    disputes: DisputeOrders,
    recurrences: Recurrences,
    joins: Option<Joins>,
}

pub(super) fn read(
    input: &Input,
    progress: &ProgressBar,
    tell: &dyn Fn(Notice),
    mut each: impl FnMut(&Item) -> Result<(), Stop>,
) -> Result<ReadReport, Failure> {
    let logs = input.sources.iter().map(|source| Log::open(source, input, progress));
    let mut logs = logs.collect::<Result<Vec<_>, _>>()?;
    watch_years(&mut logs);
    let heads = logs.iter_mut().enumerate().filter_map(|(index, log)| Some(Reverse((log.next_sort_time()?, index))));
    let (mut waiting, mut earlier, mut bad_records) = (heads.collect::<BinaryHeap<_>>(), Earlier::default(), 0);
    let (mut modes, mut stages) = (ModeFilter::new(input), Stages::new(&input.sources));
    let providers = input.sources.iter().filter(|source| source.is_from_provider()).count();
    earlier.joins = (1..input.sources.len()).contains(&providers).then(Joins::default);
    while let Some(Reverse((_, index))) = waiting.pop() {
        let (log, rival) = (&mut logs[index], waiting.peek().map(|Reverse(head)| *head));
        while let Some(sort_time) = log.next_sort_time() {
            if rival.is_some_and(|rival| rival < (sort_time, index)) {
                waiting.push(Reverse((sort_time, index)));
                break;
            }
            let growth = stages.after(std::mem::take(&mut log.passed));
            let (stretch, is_from_provider) = (log.stretch(rival.is_none()), input.sources[index].is_from_provider());
            for (place, entry) in stretch.entries.iter().enumerate().filter(|(_, it)| modes.admits(log, index, it)) {
                let item = |observation| Item {
                    observation,
                    source: index,
                    line: entry.line,
                    record: (stretch.text, entry.span.clone()),
                    mapped_by: entry.mapped_by.map(|it| (&*log.mapping.name, log.mapping.entry_name(it as usize))),
                    received_at: entry.received_at,
                    before_wait: stretch.ends_before_wait && place + 1 == stretch.entries.len(),
                    upcoming: Upcoming {
                        text: stretch.text,
                        entries: &stretch.rest[place + 1..],
                        growth: growth.filter(|_| place == 0),
                    },
                };
                let resolved;
                let taken = match &entry.observation {
                    Ok(observation) => {
                        resolved = entry
                            .mapped_by
                            .map_or_else(Seldom::default, |by| earlier.resolve(&log.mapping, by, observation));
                        let observation = resolved.as_deref().unwrap_or(observation);
                        earlier.joins.iter_mut().for_each(|joins| joins.note(observation, is_from_provider));
                        each(&item(observation))
                    }
                    Err(error) => Err(Stop::Refused((**error).clone())),
                };
                if let Err(stop) = taken {
                    pass_over(stop, input, (index, entry.line), tell)?;
                    bad_records += 1;
                }
            }
            log.advance(stretch.entries.len());
        }
    }
    let mut report = ReadReport::new(input, logs.iter().map(|log| (&log.tally, &*log.mapping)), bad_records)?;
    report.warnings.extend(earlier.joins.and_then(|joins| joins.warning()));
    modes.report(&mut report);
    for (index, (source, log)) in input.sources.iter().zip(&logs).enumerate() {
        let others_end = || {
            logs.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| other.tally.times.last).max()
        };
        report.warnings.extend(log.years.iter().flat_map(|years| years.warnings(&source.place(), others_end)));
    }
    Ok(report)
}

/// In a merge, one time that is far ahead would hold back the rest of its log.
fn watch_years(logs: &mut [Log]) {
    let start = logs.iter_mut().filter_map(Log::next_sort_time).filter(|time| *time != Time::DAWN).min();
    if logs.len() > 1 {
        for log in logs.iter_mut().filter(|log| !log.tally.is_sorted) {
            log.years = Some(YearWatch::new(start.unwrap_or(Time::DAWN)));
        }
    }
}

/// Tells of a bad record, if the options say to keep going. Anything else ends the reading.
#[cold]
fn pass_over(stop: Stop, input: &Input, (source, line): (usize, u64), tell: &dyn Fn(Notice)) -> Result<(), Failure> {
    let failure = match stop {
        Stop::Failed(failure) => return Err(failure),
        Stop::Refused(error) => Failure::at(format_args!("{}:{line}", input.sources[source].place()), error),
    };
    if !input.options.keep_going {
        return Err(failure);
    }
    tell(Notice::BadRecord(&failure));
    Ok(())
}

impl Earlier {
    /// The observation that this entry of a mapping made, if earlier ones change it.
    fn resolve(&mut self, mapping: &Mapping, entry: u32, observation: &Observation) -> Seldom<Observation> {
        let resolved = if mapping.from_provider { self.disputes.resolve(observation) } else { None };
        let recurs = mapping.recurs(entry as usize);
        let recurring = recurs.then(|| self.recurrences.resolve(resolved.as_ref().unwrap_or(observation)));
        recurring.flatten().or(resolved).into()
    }
}
