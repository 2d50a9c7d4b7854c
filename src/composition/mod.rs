//! Which reasons each kind of observation can raise and lift, and what that lets one caller do.
//!
//! It follows the signs along the rules' dependencies, so it can name an effect that no log brings about.
//! It leaves none out.

mod callers;
mod feeds;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use callers::{Caller, Powers};
use feeds::{Feed, IMPOSSIBLE};
use serde::Serialize;
pub(crate) use text::write_text;

use crate::Policy;
use crate::model::Kind;
use crate::ontology::{Atom, Purpose, RelationId, RuleId};
use crate::own_rules::HeadKind;
use crate::own_rules::influence::Sign;

type Reasons = BTreeSet<&'static str>;

/// What one more observation of a kind can do to the reasons against a later payout.
#[derive(Default, Serialize)]
pub(crate) struct Effects {
    raises: Reasons,
    lifts: Reasons,
    /// Those of `lifts` whose own rules name the kind.
    #[serde(skip)]
    lifts_by_name: Reasons,
}

pub(crate) struct Composition {
    /// Every kind that a caller can state.
    kinds: BTreeMap<String, Effects>,
    /// The declared fields of `refund.requested`.
    declared_terms: Vec<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "kind")]
pub(crate) struct KindRecord<'c> {
    kind: &'c str,
    #[serde(flatten)]
    effects: &'c Effects,
}

impl Composition {
    pub(crate) fn of(policy: &Policy) -> Self {
        let mut kinds: BTreeMap<_, _> = Kind::ALL.iter().map(|it| (it.name().to_owned(), Effects::default())).collect();
        for ((kind, reason), sign) in built_in_signs() {
            kinds.entry(kind.to_owned()).or_default().add(reason, sign);
        }
        let mut declared_terms = Vec::new();
        if let Some(rules) = &policy.rules {
            for (_, declaration) in rules.declarations() {
                kinds.entry(declaration.name.to_string()).or_default();
            }
            let enforced = rules.heads().iter().filter(|head| !matches!(head.kind, HeadKind::Watch | HeadKind::Never));
            let reasons: Reasons = enforced.map(|head| head.name).collect();
            for influence in rules.influences().into_iter().filter(|influence| reasons.contains(influence.head)) {
                let effects = kinds.entry(influence.kind).or_default();
                effects.add(influence.head, Sign { raises: influence.can_raise, lifts: influence.can_lift });
                effects.lifts_by_name.extend(influence.lifts_by_name.then_some(influence.head));
            }
            declared_terms.extend(rules.request_fields().iter().map(|field| field.name.to_string()));
        }
        kinds.remove(Kind::PolicyChanged.name());
        Self { kinds, declared_terms }
    }

    /// By name.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = KindRecord<'_>> {
        self.kinds.iter().map(|(kind, effects)| KindRecord { kind, effects })
    }
}

impl Effects {
    fn add(&mut self, reason: &'static str, sign: Sign) {
        self.raises.extend(sign.raises.then_some(reason));
        self.lifts.extend(sign.lifts.then_some(reason));
    }
}

/// By kind and reason.
fn built_in_signs() -> BTreeMap<(&'static str, &'static str), Sign> {
    let (feeds, mut signs) = (feeds::feeds(), BTreeMap::<_, Sign>::new());
    for rule in RuleId::all().map(RuleId::get).filter(|rule| rule.program == "payout") {
        let Purpose::Reason { name: reason, .. } = rule.head.get().purpose else { continue };
        for read in reads_behind(rule.head) {
            let fed_by = feeds.iter().filter(|feed| read.takes(feed)).flat_map(|feed| feed.kinds);
            for (kind, sign) in fed_by.flat_map(|(kinds, sign)| kinds.iter().map(move |kind| (*kind, *sign))) {
                let known = signs.entry((kind, reason)).or_default();
                *known = known.or(read.sign.times(sign));
            }
        }
    }
    for (kind, reason, impossible) in IMPOSSIBLE {
        let sign = signs.entry((kind, reason)).or_default();
        *sign = Sign { raises: sign.raises && !impossible.raises, lifts: sign.lifts && !impossible.lifts };
    }
    signs
}

/// A relation that a reason depends on, with what more rows of it do to the reason.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Read {
    relation: RelationId,
    sign: Sign,
    /// The columns, by name, in which only one value matters.
    constants: BTreeMap<&'static str, i64>,
}

impl Read {
    fn takes(&self, feed: &Feed) -> bool {
        let fits = |(column, value)| self.constants.get(column).is_none_or(|wanted| *wanted == value);
        feed.fact == self.relation && feed.only.is_none_or(fits)
    }

    /// The rules pass a column on under its own name, so a constant goes down to the column of that name.
    fn through(&self, atom: &Atom) -> Self {
        let columns = atom.relation.get().columns.iter().zip(atom.constants);
        let constants = columns.filter_map(|(name, own)| Some((*name, own.or(self.constants.get(name).copied())?)));
        let sign = if atom.negated { self.sign.times(Sign::DOWN) } else { self.sign };
        Self { relation: atom.relation, sign, constants: constants.collect() }
    }
}

fn reads_behind(reason: RelationId) -> BTreeSet<Read> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![Read { relation: reason, sign: Sign::UP, constants: BTreeMap::new() }];
    while let Some(read) = waiting.pop() {
        if reached.insert(read.clone()) {
            let rules = RuleId::all().map(RuleId::get).filter(|rule| rule.head == read.relation);
            waiting.extend(rules.flat_map(|rule| rule.body).map(|atom| read.through(atom)));
        }
    }
    reached
}
