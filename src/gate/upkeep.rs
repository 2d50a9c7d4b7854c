//! Decides when the writer works out again where tickets stand. Most turns do not, so payouts seldom wait for it.

use std::time::Instant;

use super::ledger::Ledger;
use super::limits;
use super::notices::Announcer;

#[derive(Default)]
pub(super) struct Upkeep {
    pub(super) announcer: Option<Announcer>,
    /// When the last sweep was, and how long the log was then.
    swept: Option<(Instant, u64)>,
}

/// What was queued for one turn of the writer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Idle,
    Busy,
    /// Someone is about to read the standings.
    Read,
}

impl Upkeep {
    pub(super) fn take_turn(&mut self, ledger: &mut Ledger, turn: Turn) {
        let (stale, unsettled) = ledger.index.backlog();
        let is_older = |age| self.swept.is_none_or(|(at, _)| at.elapsed() >= age);
        let has_grown = self.swept.is_none_or(|(_, length)| length != ledger.tip.length);
        let sweep = match turn {
            Turn::Idle => 16 * limits::SWEEP,
            Turn::Read if is_older(limits::IDLE_LOOK / 10) || (has_grown && unsettled <= limits::SWEEP) => {
                limits::SWEEP
            }
            _ if is_older(limits::IDLE_LOOK) => limits::SWEEP,
            _ => 0,
        };
        if sweep > 0 {
            self.swept = Some((Instant::now(), ledger.tip.length));
        }
        if sweep > 0 || turn == Turn::Read || stale >= limits::TICKETS_PER_TURN || self.announcer.is_some() {
            self.refresh(ledger, sweep);
        }
    }

    pub(super) fn refresh(&mut self, ledger: &mut Ledger, sweep: usize) {
        let now = ledger.now();
        ledger.index.refresh(&ledger.engine, now, sweep, |ticket, before, after| {
            self.announcer.iter_mut().for_each(|announcer| announcer.note(ticket, before, after));
        });
    }

    /// The announcer, if it has something to write.
    pub(super) fn news(&mut self, ledger: &mut Ledger) -> Option<&mut Announcer> {
        if self.announcer.is_some() {
            self.refresh(ledger, 0);
        }
        self.announcer.as_mut().filter(|announcer| announcer.has_news(ledger))
    }
}
