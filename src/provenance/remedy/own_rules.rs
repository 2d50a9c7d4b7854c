//! Ways past a `block` of the policy's own: an event that it misses, or a wait.

use std::collections::BTreeSet;

use super::{Obstacle, RemedySearch};
use crate::Reason;
use crate::model::{Field, Kind, Span, Time};
use crate::own_rules::{Column, Derivation, Detail, Origin, OwnRules, ProofStep, Slot, Type, Value};

/// One rule is lifted by at most this many events.
const MOST_EVENTS: usize = 3;
/// A field that the rule leaves open is tried with this many of the constants that it is compared with.
const MOST_CONSTANTS: usize = 3;
/// The built-in kinds that a remedy may ask for. None moves money or changes the request.
const HARMLESS: [Kind; 5] =
    [Kind::OrderPaid, Kind::TicketOpened, Kind::RefundProposed, Kind::CustomerNotified, Kind::FraudCleared];
/// Every time zone starts its hours on a quarter of UTC's.
const QUARTER_HOUR: i64 = 15 * 60;
const QUARTERS_IN_A_WEEK: i64 = 7 * 24 * 4;

/// A row that might stop a rule from firing.
#[derive(PartialEq)]
struct Wanted {
    relation: usize,
    /// Each field that the rule names, with the value that it needs if that is known.
    fields: Vec<(String, Option<Value>)>,
    /// It must come no earlier, to replace a row under `latest by`.
    not_before: Time,
}

/// The rows that these clauses miss, and the switches that they find set.
fn wanted_rows(rules: &OwnRules, clauses: &[Derivation]) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    for step in clauses.iter().flat_map(Derivation::all_steps) {
        match &step.detail {
            Detail::NoRow { pattern, instead } => {
                let not_before = instead.as_ref().map_or(Time::DAWN, |row| row.at);
                wanted.push(Wanted { relation: pattern.relation, fields: pattern.fields.clone(), not_before });
            }
            // A negation can also hold because the row that it found is too old.
            Detail::Not(inner) if step.holds => wanted.extend(inner.iter().filter_map(|it| again(it, Value::clone))),
            Detail::Row(row) if rules.relations()[row.relation].latest_by.is_some() => {
                let flipped =
                    |value: &Value| if let Value::Bool(on) = value { Value::Bool(!on) } else { value.clone() };
                let is_switch = row.fields.iter().any(|(_, value)| matches!(value, Value::Bool(_)));
                wanted.extend(again(step, flipped).filter(|_| is_switch));
            }
            _ => {}
        }
    }
    wanted.dedup();
    wanted
}

/// A new row like the one that the step matched.
fn again(step: &ProofStep, change: impl Fn(&Value) -> Value) -> Option<Wanted> {
    let Detail::Row(row) = &step.detail else { return None };
    let fields = row.fields.iter().map(|(name, value)| (name.clone(), Some(change(value)))).collect();
    Some(Wanted { relation: row.relation, fields, not_before: row.at })
}

/// The wanted row with its open fields set to constants of the rules, in a few ways.
fn variants(rules: &OwnRules, wanted: &Wanted) -> Vec<Vec<(String, String)>> {
    let (columns, uses) = (&rules.relations()[wanted.relation].columns, rules.fields_read());
    let is_payload = |name: &str| {
        columns.iter().any(|it| it.name == name && matches!(it.slot, Slot::Field(_) | Slot::Declared(_) | Slot::Actor))
    };
    let constant = |name: &str, place: usize| {
        let used = uses.iter().find(|it| it.relation == wanted.relation && columns[it.column].name == name)?;
        used.constants.get(place).or(used.constants.last())
    };
    let variant = |place| {
        let fields = wanted.fields.iter().filter(|(name, _)| is_payload(name));
        let valued = fields.map(|(name, value)| (name, value.as_ref().or_else(|| constant(name, place))));
        valued.filter_map(|(name, value)| Some((name.clone(), value?.to_string()))).collect()
    };
    let mut variants: Vec<Vec<_>> = (0..MOST_CONSTANTS).map(variant).collect();
    variants.dedup();
    variants
}

fn listed(fields: &[(String, String)]) -> String {
    fields.iter().map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", ")
}

impl RemedySearch {
    pub(super) fn lift_own_block(&mut self, reason: &Reason) -> Result<(), Obstacle> {
        let stuck = || format!("{}, and no event or wait that was tried lifts {}", reason.message(), reason.name());
        let rules = self.engine.policy().rules.clone().ok_or_else(stuck)?;
        // A wait comes before several events, one of which might do nothing.
        let is_lifted = self.supply_events(&rules, reason.name(), 1)?
            || self.wait_out(&rules, reason.name())?
            || self.supply_events(&rules, reason.name(), 2)?
            || self.supply_events(&rules, reason.name(), MOST_EVENTS)?;
        if is_lifted { Ok(()) } else { Err(stuck()) }
    }

    fn holding_clauses(&mut self, name: &str) -> Result<Vec<Derivation>, Obstacle> {
        let runs = self.engine.rehearse_traced(&self.request(self.now)?).map_err(|error| error.to_string())?;
        let proofs = runs.into_iter().filter_map(|run| run.own).flat_map(|own| own.proofs);
        Ok(proofs.filter(|proof| proof.name == name).flat_map(|proof| proof.clauses).filter(|it| it.holds).collect())
    }

    fn fires_at(&mut self, name: &str, at: Time) -> Result<bool, Obstacle> {
        Ok(self.reasons_at(at)?.iter().any(|reason| reason.name() == name))
    }

    /// Plays at most `count` events that lift the rule, or else leaves all as it was.
    fn supply_events(&mut self, rules: &OwnRules, name: &str, count: usize) -> Result<bool, Obstacle> {
        for wanted in wanted_rows(rules, &self.holding_clauses(name)?) {
            for fields in variants(rules, &wanted) {
                if self.trials_left == 0 {
                    return Ok(false);
                }
                self.trials_left -= 1;
                let mut trial = self.clone();
                trial.now = trial.now.max(wanted.not_before);
                if !matches!(trial.supply(rules, &wanted, fields), Some(Ok(()))) {
                    continue;
                }
                if !trial.fires_at(name, trial.now)? || (count > 1 && trial.supply_events(rules, name, count - 1)?) {
                    *self = trial;
                    return Ok(true);
                }
                self.trials_left = trial.trials_left;
            }
        }
        Ok(false)
    }

    /// None if no observation that a remedy may ask for gives such a row.
    fn supply(
        &mut self,
        rules: &OwnRules,
        wanted: &Wanted,
        fields: Vec<(String, String)>,
    ) -> Option<Result<(), Obstacle>> {
        let (relation, terms) = (&rules.relations()[wanted.relation], self.terms()?);
        let is_named = |name: &str| wanted.fields.iter().any(|(named, _)| named == name);
        match relation.origin {
            Origin::Approval => {
                let role = fields.into_iter().find(|(name, _)| name == Field::Role.name());
                return Some(self.grant(role.map_or("reviewer".to_owned(), |(_, role)| role)));
            }
            Origin::Payout if is_named("total") => return Some(self.record_payment(&terms)),
            Origin::Declared => {}
            Origin::BuiltIn(kind) if HARMLESS.contains(&kind) => {}
            _ => return None,
        }
        let mut known = self.bound_fields(&terms);
        known.push((Field::Ticket, self.engine.view().name(self.ticket)));
        let is_lacking = |column: &&Column| {
            matches!(column.slot, Slot::Field(_) | Slot::Declared(_))
                && (!column.is_optional || is_named(&column.name))
                && fields.iter().all(|(name, _)| *name != column.name)
        };
        let fill = |column: &Column| {
            let of_payout = known.iter().find(|(field, _)| field.name() == column.name).map(|(_, text)| text.clone());
            (column.name.clone(), of_payout.unwrap_or_else(|| self.made_up(column.of_type)))
        };
        let others: Vec<_> = relation.columns.iter().filter(is_lacking).map(fill).collect();
        let mut action = format!("{} must be observed", relation.name);
        if !fields.is_empty() {
            action += &format!(", with {}", listed(&fields));
        }
        if !others.is_empty() {
            action += &format!(" (tried with {})", listed(&others));
        }
        let observation = self.observation_of(&relation.name, self.now, [fields, others].concat());
        Some(observation.and_then(|observation| self.play(action, observation)).map(drop))
    }

    /// A value for a field that an observation must have, and that nothing gives.
    pub(super) fn made_up(&self, of_type: Type) -> String {
        match of_type {
            Type::Id | Type::Order | Type::Text => "unstated".to_owned(),
            Type::Number | Type::Duration => "1".to_owned(),
            Type::Bool => "false".to_owned(),
            Type::Time => self.now.to_string(),
        }
    }

    /// Waits until a second at which the rule has just stopped firing, if one is found.
    fn wait_out(&mut self, rules: &OwnRules, name: &str) -> Result<bool, Obstacle> {
        let (start, second) = (self.now, Span::seconds(1).0);
        let at = |seconds: i64| start.plus(Span(seconds.saturating_mul(second)));
        let mut blocked = 0;
        for mut free in self.turning_points(rules, name)? {
            if self.fires_at(name, at(free)).unwrap_or(true) {
                blocked = free;
                continue;
            }
            while free - blocked > 1 {
                let middle = blocked + (free - blocked) / 2;
                *if self.fires_at(name, at(middle))? { &mut blocked } else { &mut free } = middle;
            }
            self.advise(format!("wait until {}, when {name} no longer applies", at(free).spoken()));
            self.now = at(free);
            return Ok(true);
        }
        Ok(false)
    }

    /// Seconds from now by which the rule may have changed its answer.
    fn turning_points(&mut self, rules: &OwnRules, name: &str) -> Result<BTreeSet<i64>, Obstacle> {
        let (clauses, constants) = (self.holding_clauses(name)?, rules.constants());
        let values = clauses.iter().flat_map(Derivation::all_steps).flat_map(|step| &step.variables);
        let times = values.filter_map(|(_, value)| if let Value::Time(time) = value { Some(*time) } else { None });
        let times: BTreeSet<_> = times.chain([self.now, self.engine.view().now()]).collect();
        let all = Span(constants.durations.iter().fold(0_i64, |sum, span| sum.saturating_add(span.0)));
        let spans: Vec<_> = constants.durations.into_iter().chain([Span(0), all]).collect();
        let ends = times.iter().flat_map(|time| spans.iter().map(|span| time.plus(*span)));
        let seconds = ends.filter(|end| *end > self.now).map(|end| end.since(self.now).0 / Span::seconds(1).0 + 1);
        let quarters = (1..=QUARTERS_IN_A_WEEK).filter(|_| constants.reads_calendar).map(|it| it * QUARTER_HOUR);
        Ok(seconds.chain(quarters).collect())
    }
}
