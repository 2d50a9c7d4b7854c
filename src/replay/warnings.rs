//! The engine's warnings about single observations, each with its file and line.

use crate::Outcome;
use crate::input::{Input, Item};
use crate::model::Kind;
use crate::model::text::counted;
use crate::ontology::sorts::Obs;

/// A log that has one such fault often has thousands.
const MOST_NAMED: usize = 20;

#[derive(Default)]
pub(crate) struct LineWarnings {
    named: Vec<(Obs, String)>,
    unnamed: u64,
    /// The source and line of each approval, since a later payout can show that its date is wrong.
    approvals: Vec<(Obs, u32, u64)>,
}

impl LineWarnings {
    #[inline(always)]
    pub(crate) fn add(&mut self, input: &Input, item: &Item, outcome: &Outcome) {
        let Some(filing) = outcome.filing else { return };
        if matches!(item.observation.kind(), Kind::ApprovalGranted | Kind::ApprovalReduced) {
            self.approvals.push((filing.observation, item.source as u32, item.line));
        }
        if outcome.warning.is_some() {
            self.add_warning(input, (item.source, item.line), outcome);
        }
    }

    /// If it took the item, every item would have to be written to memory.
    #[cold]
    fn add_warning(&mut self, input: &Input, own_place: (usize, u64), outcome: &Outcome) {
        let Some(warning) = &*outcome.warning else { return };
        if self.named.iter().any(|(about, _)| *about == warning.about) {
            return;
        }
        if self.named.len() == MOST_NAMED {
            self.unnamed += 1;
            return;
        }
        let approval = self.approvals.binary_search_by_key(&warning.about, |(observation, ..)| *observation);
        let (source, line) = match approval.map(|place| self.approvals[place]) {
            Ok((_, source, line)) => (source as usize, line),
            Err(_) => own_place,
        };
        self.named.push((warning.about, format!("{}:{line}: {}", input.sources[source].name, warning.message)));
    }

    pub(crate) fn into_sentences(self) -> impl Iterator<Item = String> {
        let rest = (self.unnamed > 0).then(|| format!("and {} like these", counted(self.unnamed, "more warning")));
        self.named.into_iter().map(|(_, sentence)| sentence).chain(rest)
    }
}
