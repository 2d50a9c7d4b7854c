//! Files a contract, and what each of its assertions finds in a run, as base facts. It decides nothing.

use serde::Deserialize;
use serde_json::Value;

use super::base::Base;
use super::citation::Citation;
use super::contract::{Allowed, Assertion, Condition, Criterion, EventSelector, Subject, conjunction};
use crate::audit::changes::changes;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{self, Change, Count, Form, Item, Part, Requirement, Selector, Side};
use crate::runs::json;
use crate::runs::scalars::{Money, Text};
use crate::runs::{Moment, Record};

/// What a record selector found.
pub(super) struct Matches<'r> {
    pub(super) selector: Selector,
    pub(super) records: Vec<(Item, &'r Record)>,
}

/// One assertion as it is being filed.
struct Filing<'b, 'r> {
    base: &'b mut Base<'r>,
    this: sorts::Assertion,
}

/// Gives, for each assertion in order, what its subject matched.
pub(super) fn file_contract<'r>(base: &mut Base<'r>) -> Vec<Option<Matches<'r>>> {
    let mut subjects = Vec::new();
    for (index, requirement) in (0..).map(Requirement).zip(&base.contract.requirements) {
        base.add(facts::Demanded(index));
        if requirement.must_pass {
            base.add(facts::MustPass(index));
        }
        if !requirement.limitations.is_empty() {
            let limitations = base.content(requirement.limitations.join("; "));
            base.add(facts::PartlyCovered(index, limitations));
        }
        for (number, assertion) in (1..).zip(&requirement.assertions) {
            let this = base.assertion(index, number);
            base.add(facts::Asserts(index, this));
            base.add(facts::TakesForm(this, form(assertion)));
            subjects.push(Filing { base, this }.file(assertion));
        }
    }
    subjects
}

fn form(assertion: &Assertion) -> Form {
    match assertion {
        Assertion::RecordExists { .. } => Form::Exists,
        Assertion::RecordAbsent { .. } => Form::Absent,
        Assertion::RecordFieldEquals { .. } => Form::FieldEquals,
        Assertion::RecordMoneyEquals { .. } => Form::MoneyEquals,
        Assertion::RecordArrayContainsExact { .. } => Form::ArrayContains,
        Assertion::RecordFieldEqualsSelectedRecordId { .. } => Form::FieldNames,
        Assertion::RecordExistsMatching { .. } => Form::ExistsMatching,
        Assertion::EventOrder { .. } => Form::EventOrder,
        Assertion::NoNewRecords { .. } => Form::NoNewRecords,
        Assertion::NoUnrelatedMutations { .. } => Form::NoUnrelatedMutations,
        Assertion::MutationsLimitedTo { .. } => Form::MutationsLimited,
    }
}

/// Valid money in its normal form, and anything else as JSON.
pub(super) fn as_money(value: &Value) -> String {
    let money = Some(value).filter(|value| value.is_object()).and_then(|value| Money::deserialize(value).ok());
    money.map_or_else(|| json::canonical(value), |money| money.normalised())
}

impl<'r> Filing<'_, 'r> {
    fn file(&mut self, assertion: &'r Assertion) -> Option<Matches<'r>> {
        let Some(subject) = assertion.subject() else {
            self.file_history(assertion);
            return None;
        };
        Some(match assertion {
            Assertion::RecordFieldEquals { expected, .. } => {
                self.expect(json::canonical(expected));
                self.read(&subject, json::canonical)
            }
            Assertion::RecordMoneyEquals { expected, .. } => {
                self.expect(expected.normalised());
                self.read(&subject, as_money)
            }
            Assertion::RecordArrayContainsExact { field, element, .. } => {
                self.search_array(&subject, field, &element.0)
            }
            Assertion::RecordFieldEqualsSelectedRecordId { right_state, right_selector, .. } => {
                self.identify(Part::Target, &right_selector.subject(right_state.unwrap_or(Moment::Final)));
                self.read(&subject, json::canonical)
            }
            Assertion::RecordExistsMatching { r#where, min_count, .. } => {
                self.base.add(facts::NeedsAtLeast(self.this, Count(min_count.map_or(1, |least| least.get().into()))));
                let links = self.follow_links(&r#where.0);
                self.select(Part::Any, &subject, &links)
            }
            _ => self.select(Part::Any, &subject, &[]),
        })
    }

    /// The kinds that are about events or changes.
    fn file_history(&mut self, assertion: &'r Assertion) {
        match assertion {
            Assertion::EventOrder { earlier, later } => {
                self.scan(Side::Earlier, earlier);
                self.scan(Side::Later, later);
            }
            Assertion::NoNewRecords { collection, r#where, allowed_record_ids } => {
                self.compare(collection, allowed_record_ids);
                for (change, record) in changes(self.base.run, collection) {
                    if change == Change::Added && r#where.iter().flatten().all(|condition| condition.is_met_by(record))
                    {
                        let item = self.base.item(Citation::Record(Moment::Final, collection, record.id()));
                        self.base.add(facts::Concerns(self.this, item));
                    }
                }
            }
            Assertion::NoUnrelatedMutations { collection, allowed_record_ids } => {
                self.compare(collection, allowed_record_ids);
            }
            Assertion::MutationsLimitedTo { collection, allowed_records } => {
                self.compare(collection, &[]);
                for allowed in &allowed_records.0 {
                    match allowed {
                        Allowed::LiteralId { id } => self.allow(id),
                        Allowed::SelectedRecord { state, selector } => {
                            self.identify(Part::Link, &selector.subject(state.unwrap_or(Moment::Initial)));
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// `links` are fields that must hold an id. One with no id lets nothing match.
    fn select(&mut self, part: Part, subject: &Subject<'r>, links: &[(&str, Option<&str>)]) -> Matches<'r> {
        let Subject { moment, collection: name, conditions, .. } = subject;
        let linked = links.iter().map(|(field, id)| format!("{field} = {:?}", id.unwrap_or("?")));
        let tests = conjunction(conditions.iter().map(ToString::to_string).chain(linked));
        let selector = self.base.selector(format!("{} {name} with {tests}", moment.name()));
        let collection = self.base.collection(*moment, name);
        self.base.add(facts::UsesSelector(self.this, part, selector));
        self.base.add(facts::Searches(selector, collection));
        let fits = |record: &&Record| {
            conditions.iter().all(|condition| condition.is_met_by(record))
                && links.iter().all(|(field, id)| id.is_some() && record.at(field).and_then(Value::as_str) == *id)
        };
        let mut records = Vec::new();
        for record in self.base.run.collection(*moment, name).into_iter().flat_map(|all| &all.records).filter(fits) {
            let item = self.base.item(Citation::Record(*moment, name, record.id()));
            self.base.add(facts::Selects(selector, item));
            records.push((item, record));
        }
        records.first().into_iter().for_each(|(first, _)| self.base.add(facts::FirstMatch(selector, *first)));
        self.base.add(facts::Numbers(selector, Count(records.len() as i64)));
        Matches { selector, records }
    }

    /// The id of the record that a selector finds, if it finds exactly one.
    fn identify(&mut self, part: Part, subject: &Subject<'r>) -> Option<&'r str> {
        let [(item, record)] = self.select(part, subject, &[]).records[..] else { return None };
        let id = self.base.id(record.id());
        self.base.add(facts::Identified(item, id));
        Some(record.id())
    }

    fn follow_links(&mut self, criteria: &'r [Criterion]) -> Vec<(&'r str, Option<&'r str>)> {
        let follow = |criterion: &'r Criterion| {
            let Criterion::Linked(link) = criterion else { return None };
            let inner = &link.equals_selected_record_id;
            Some((
                &*link.field,
                self.identify(Part::Link, &inner.selector.subject(inner.state.unwrap_or(Moment::Final))),
            ))
        };
        criteria.iter().filter_map(follow).collect()
    }

    /// Files the subject's field on each match, as `written` writes it.
    fn read(&mut self, subject: &Subject<'r>, written: fn(&Value) -> String) -> Matches<'r> {
        let (matches, path) = (self.select(Part::Subject, subject, &[]), subject.field.unwrap_or_default());
        let named = self.base.content(path);
        self.base.add(facts::ReadsField(self.this, named));
        for (item, record) in &matches.records {
            let Some(value) = record.at(path) else { continue };
            // The id is no field, so the record stands for it.
            let field = Citation::Field(subject.moment, subject.collection, record.id(), path);
            let field = if path == "id" { *item } else { self.base.item(field) };
            let value = self.base.content(written(value));
            self.base.add(facts::Carries(self.this, *item, field, value));
        }
        matches
    }

    fn expect(&mut self, text: String) {
        let expected = self.base.content(text);
        self.base.add(facts::Expects(self.this, expected));
    }

    fn search_array(&mut self, subject: &Subject<'r>, path: &str, conditions: &[Condition]) -> Matches<'r> {
        self.expect(conjunction(conditions));
        let matches = self.read(subject, json::canonical);
        for (item, record) in &matches.records {
            let mut elements =
                record.at(path).and_then(Value::as_array).into_iter().flatten().flat_map(Value::as_object);
            if elements.any(|element| conditions.iter().all(|condition| condition.holds_in(element))) {
                self.base.add(facts::HoldsElement(self.this, *item));
            }
        }
        matches
    }

    fn scan(&mut self, side: Side, wanted: &EventSelector) {
        let (selector, whole) = (self.base.selector(wanted.to_string()), self.base.item(Citation::Trajectory));
        self.base.add(facts::Sequences(self.this, side, selector));
        self.base.add(facts::Scanned(selector, whole));
        let trace = &self.base.run.trace;
        let mut answers = trace.events.iter().map(|event| wanted.matches(event, trace)).enumerate();
        match answers.find(|(_, answer)| *answer != Some(false)) {
            Some((place, Some(_))) => self.base.add(facts::FirstMatch(selector, Base::event(place))),
            Some((place, None)) => self.base.add(facts::Garbled(selector, Base::event(place))),
            None => {}
        }
    }

    fn compare(&mut self, collection: &'r str, allowed: &[Text]) {
        let diff = self.base.diff(collection);
        self.base.add(facts::Compares(self.this, diff));
        allowed.iter().for_each(|id| self.allow(id));
    }

    fn allow(&mut self, id: &str) {
        let id = self.base.id(id);
        self.base.add(facts::ListsId(self.this, id));
    }
}
