//! Leaves out the events of a provider's other mode, and counts them.

use super::entry::ParsedRecord;
use super::log::Log;
use super::{Input, ReadReport};
use crate::mapping::{Modes, ProviderMode};
use crate::model::text::counted;

pub(super) struct ModeFilter<'i> {
    input: &'i Input,
    /// For each log, the place in `providers` that it shares with the other logs of its mapping.
    places: Vec<usize>,
    providers: Vec<Provider<'i>>,
}

struct Provider<'i> {
    name: &'i str,
    modes: Modes,
    ignored: u64,
    tests_taken: u64,
}

impl<'i> ModeFilter<'i> {
    pub(super) fn new(input: &'i Input) -> Self {
        let mut filter = Self { input, places: Vec::new(), providers: Vec::new() };
        for source in &input.sources {
            let name = source.mapping.as_ref().map_or("", |mapping| &mapping.name);
            let known = filter.providers.iter().position(|provider| provider.name == name);
            filter.places.push(known.unwrap_or(filter.providers.len()));
            if known.is_none() {
                let modes = Modes::new(input.options.provider_mode);
                filter.providers.push(Provider { name, modes, ignored: 0, tests_taken: 0 });
            }
        }
        filter
    }

    /// Whether this entry of the log counts.
    #[inline(always)]
    pub(super) fn admits(&mut self, log: &Log, source: usize, entry: &ParsedRecord) -> bool {
        entry.mode.is_none() || self.admits_event(log, source, entry)
    }

    fn admits_event(&mut self, log: &Log, source: usize, entry: &ParsedRecord) -> bool {
        let provider = &mut self.providers[self.places[source]];
        if log.tally.silent_live_line.is_some_and(|line| line <= entry.line) {
            provider.modes.admit(Some(ProviderMode::Live));
        }
        let counts = provider.modes.admit(entry.mode);
        if entry.starts_item {
            provider.ignored += u64::from(!counts);
            provider.tests_taken += u64::from(counts && entry.mode == Some(ProviderMode::Test));
        }
        counts
    }

    pub(super) fn report(&self, report: &mut ReadReport) {
        for Provider { name, modes, ignored, tests_taken } in &self.providers {
            let is_live = modes.current() == Some(ProviderMode::Live);
            if *ignored > 0 {
                let (kind, reason) = match (is_live, self.input.options.provider_mode) {
                    (true, None) => {
                        ("(test mode)", "it came after a live event, and test events never touch live money")
                    }
                    (true, Some(_)) => ("(test mode)", "--provider-mode is live"),
                    (false, _) => ("(live mode)", "--provider-mode is test"),
                };
                report.add_ignored(kind.to_owned(), reason, *ignored);
            }
            if is_live && *tests_taken > 0 {
                report.warnings.push(format!(
                    "{} from {name} counted before its first live one; add --provider-mode live to leave test events out",
                    counted(*tests_taken, "test event")
                ));
            }
        }
    }
}
