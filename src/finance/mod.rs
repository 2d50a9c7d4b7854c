//! The month's end: the register of money that left, and its comparison with the provider's own records.

mod formats;
mod matching;
mod orders;
mod provider_file;
pub(crate) mod reconcile;
pub(crate) mod reconcile_report;
pub(crate) mod register_report;

pub(crate) use provider_file::{ProviderFile, joined_ids};

use crate::Observation;
use crate::failure::Failure;
use crate::input::Replay;
use crate::ontology::sorts::Ticket;
use crate::provenance::read_whole;
use crate::provenance::results::{Detail, Results};

/// Judges the whole log, and shows `each` every observation. It returns the results and the tickets of the replay's period.
pub(crate) fn judge(
    replay: &Replay,
    detail: Detail,
    mut each: impl FnMut(&Observation),
) -> Result<(Results, Vec<Ticket>), Failure> {
    let mut results = Results::new(replay.engine(), detail, None, replay.period);
    read_whole(&replay.input, |sourced| {
        each(sourced.observation);
        Ok(results.observe(sourced, |_| ()).map(drop)?)
    })?;
    let tickets = results.end(results.now());
    Ok((results, tickets))
}
