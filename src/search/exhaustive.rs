//! Tries every sequence of moves up to a depth, shortest first, and merges equal states.

use foldhash::HashSet;
use rayon::prelude::*;

use super::game::{Game, Played};
use super::moves::Move;
use super::{Bounds, Covered};
use crate::Error;

/// How many states are expanded in parallel. Their results are merged in order, so threads cannot change the finding.
const BATCH: usize = 64;

/// A state one move on from another, and the payout request that does harm there, if one does.
struct NextState {
    step: Move,
    fingerprint: u64,
    finishing: Option<Move>,
}

/// The moves to a finding. A state is kept as its moves, and played again when its turn comes.
pub(super) fn search(start: &Game, bounds: Bounds, covered: &mut Covered) -> Result<Option<Vec<Move>>, Error> {
    if bounds.depth == 0 {
        return Ok(None);
    }
    let (mut seen, mut level) = (HashSet::from_iter([start.fingerprint()]), vec![Vec::new()]);
    (covered.depth, covered.states) = (1, 1);
    if let Some(last) = finishing(&mut start.clone())? {
        return Ok(Some(vec![last]));
    }
    let mut tried = 0;
    while covered.depth < bounds.depth {
        tried += count_moves(start, &level, bounds.states)?;
        if tried > bounds.states {
            break;
        }
        let mut next = Vec::new();
        for batch in level.chunks(BATCH) {
            let expanded: Result<Vec<_>, _> = batch.par_iter().map(|path| children(start, path, &seen)).collect();
            for (path, children) in batch.iter().zip(expanded?) {
                for child in children.into_iter().filter(|child| seen.insert(child.fingerprint)) {
                    covered.states += 1;
                    let path = || path.iter().copied().chain([child.step]);
                    match child.finishing {
                        Some(last) => return Ok(Some(path().chain([last]).collect())),
                        None if covered.depth + 1 < bounds.depth => next.push(path().collect()),
                        None => {}
                    }
                }
            }
        }
        (level, covered.depth) = (next, covered.depth + 1);
    }
    Ok(None)
}

fn replay(start: &Game, path: &[Move]) -> Result<Game, Error> {
    let mut game = start.clone();
    path.iter().try_for_each(|step| game.play(step).map(drop))?;
    Ok(game)
}

/// How many moves a level has, counting no further than `enough`.
fn count_moves(start: &Game, level: &[Vec<Move>], enough: usize) -> Result<usize, Error> {
    let mut count = 0;
    for path in level {
        let game = replay(start, path)?;
        count += game.menu.all(&game.world).len();
        if count > enough {
            break;
        }
    }
    Ok(count)
}

fn children(start: &Game, path: &[Move], seen: &HashSet<u64>) -> Result<Vec<NextState>, Error> {
    let (parent, mut children) = (replay(start, path)?, Vec::new());
    for step in parent.menu.all(&parent.world) {
        let mut game = parent.clone();
        match game.play(&step)? {
            Played::Done => {}
            Played::Blocked if game.blocks_count() => {}
            _ => continue,
        }
        let fingerprint = game.fingerprint();
        if !seen.contains(&fingerprint) {
            children.push(NextState { step, fingerprint, finishing: finishing(&mut game)? });
        }
    }
    Ok(children)
}

fn finishing(game: &mut Game) -> Result<Option<Move>, Error> {
    for step in game.menu.all_payouts(&game.world) {
        if let Played::Found(_) = game.preview(&step)? {
            return Ok(Some(step));
        }
    }
    Ok(None)
}
