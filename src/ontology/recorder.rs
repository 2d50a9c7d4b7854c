//! The call that ends every compiled rule. crepe's `run` takes no context, so it lives in the thread.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::{Firing, Premise, Row, RuleId, Switches};

type Firings = BTreeMap<(Row, RuleId), Vec<Premise>>;

thread_local! {
    static OFF: Cell<Switches> = Cell::default();
    static FIRINGS: RefCell<Option<Firings>> = const { RefCell::new(None) };
}

/// Whether the rule may fire. While recording, it also notes the head and the premises.
#[inline(never)]
pub(crate) fn fires(rule: RuleId, describe: &dyn Fn() -> (Row, Vec<Premise>)) -> bool {
    if OFF.get().is_off(rule) {
        return false;
    }
    if FIRINGS.with_borrow(Option::is_some) {
        let (head, premises) = describe();
        note(rule, head, premises);
    }
    true
}

/// crepe fires in no fixed order, so of several ways to one head by one rule, the least is kept.
fn note(rule: RuleId, head: Row, premises: Vec<Premise>) {
    FIRINGS.with_borrow_mut(|firings| {
        let Some(firings) = firings else { return };
        match firings.get_mut(&(head, rule)) {
            Some(kept) if *kept <= premises => {}
            Some(kept) => *kept = premises,
            None => drop(firings.insert((head, rule), premises)),
        }
    });
}

pub(super) fn running<T>(off: &Switches, run: impl FnOnce() -> T) -> T {
    OFF.set(*off);
    run()
}

pub(super) fn recording<T>(off: &Switches, run: impl FnOnce() -> T) -> (T, Vec<Firing>) {
    FIRINGS.set(Some(Firings::new()));
    let result = running(off, run);
    let firings = FIRINGS.take().unwrap_or_default().into_iter();
    (result, firings.map(|((head, rule), premises)| Firing { head, rule, premises }).collect())
}
