//! Merges logs by time. Each keeps its own order, and on a tie the one named first goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indicatif::ProgressBar;

use super::joins::Joins;
use super::log::Log;
use super::modes::ModeFilter;
use super::years::YearWatch;
use super::{Input, Item, Notice, ReadReport, Stop};
use crate::failure::Failure;
use crate::mapping::{DisputeOrders, Recurrences};
use crate::model::Time;

/// What earlier observations from mappings say about later ones.
#[derive(Default)]
struct Earlier {
    disputes: DisputeOrders,
    recurrences: Recurrences,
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
    let mut modes = ModeFilter::new(input);
    let providers = input.sources.iter().filter(|source| source.is_from_provider()).count();
    let mut joins = (1..input.sources.len()).contains(&providers).then(Joins::default);
    let mut each = |item: &Item| {
        if let Some(joins) = &mut joins {
            joins.note(item.observation, input.sources[item.source].is_from_provider());
        }
        each(item)
    };
    while let Some(Reverse((_, index))) = waiting.pop() {
        let (log, rival) = (&mut logs[index], waiting.peek().map(|Reverse(head)| *head));
        while let Some(sort_time) = log.next_sort_time() {
            if rival.is_some_and(|rival| rival < (sort_time, index)) {
                waiting.push(Reverse((sort_time, index)));
                break;
            }
            if modes.admits(log, index)
                && let Err((line, stop)) = hand_over(log, index, &mut earlier, &mut each)
            {
                match stop {
                    Stop::Failed(failure) => return Err(failure),
                    Stop::Refused(error) => {
                        let failure = Failure::at(format_args!("{}:{line}", input.sources[index].place()), error);
                        if !input.options.keep_going {
                            return Err(failure);
                        }
                        tell(Notice::BadRecord(&failure));
                        bad_records += 1;
                    }
                }
            }
            log.advance();
        }
    }
    let mut report = ReadReport::new(input, logs.iter().map(|log| (&log.tally, &*log.mapping)), bad_records)?;
    report.warnings.extend(joins.and_then(|joins| joins.warning()));
    modes.report(&mut report);
    for (index, (source, log)) in input.sources.iter().zip(&logs).enumerate() {
        let others_end =
            || logs.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| other.tally.last).max();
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

/// Gives `each` the log's current entry. A fault comes with its line.
#[inline]
fn hand_over(
    log: &Log,
    source: usize,
    earlier: &mut Earlier,
    each: &mut impl FnMut(&Item) -> Result<(), Stop>,
) -> Result<(), (u64, Stop)> {
    let Some((text, entry)) = log.current() else { return Ok(()) };
    let observation = entry.observation.as_ref().map_err(|error| (entry.line, Stop::Refused((**error).clone())))?;
    let mut resolved = if log.mapping.from_provider { earlier.disputes.resolve(observation) } else { None };
    if entry.mapped_by.is_some_and(|entry| log.mapping.recurs(entry as usize)) {
        resolved = earlier.recurrences.resolve(resolved.as_ref().unwrap_or(observation)).or(resolved);
    }
    let item = Item {
        observation: resolved.as_ref().unwrap_or(observation),
        source,
        line: entry.line,
        record: &text[entry.span.clone()],
        mapped_by: entry.mapped_by.map(|entry| (log.mapping.name.as_str(), log.mapping.entry_name(entry as usize))),
        received_at: entry.received_at,
        before_wait: log.is_before_wait(),
        upcoming: log.upcoming(),
    };
    each(&item).map_err(|stop| (entry.line, stop))
}
