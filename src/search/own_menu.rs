//! What own rules add to the menu: their events, their fields, and the names, amounts and times in them.

use std::collections::BTreeMap;

use super::moves::{Method, Move, NAMED, Picks, Terms, Topic, numbered};
use super::values::{Choice, FieldChoices, ValueSource, column_of, distinct, is_money, matching_texts};
use super::world::{START, World};
use crate::Policy;
use crate::model::text::folded;
use crate::model::{Amount, Currency, Field, Kind, Money, Span, Time, Vocabulary};
use crate::own_rules::{FieldUse, Origin, OwnRules, Slot, Type, Value};

/// An event with more combinations of values than this is tried exhaustively with one field changed at a time.
const MOST_COMBINATIONS: usize = 48;
/// How many of the latest times at which something happened are waited out.
const LATEST_MOMENTS: usize = 6;
const HOUR: i64 = 3_600;
const DAY: i64 = 24 * HOUR;

/// It is empty for policies with no own rules.
#[derive(Default)]
pub(super) struct OwnMenu {
    pub(super) has_rules: bool,
    pub(super) vocabulary: Vocabulary,
    /// The kinds that only own rules give a meaning.
    pub(super) events: Vec<EventKind>,
    pub(super) request_fields: Vec<FieldChoices>,
    /// The declared fields of other built-in kinds, each with its kind, and `actor`, which every kind has.
    pub(super) settings: Vec<(Option<Kind>, FieldChoices)>,
    pub(super) quirks: Vec<Quirk>,
    /// The names that rules spell out, by the numbered name that stands for each in a move.
    pub(super) aliases: BTreeMap<String, String>,
    pub(super) named_reviewers: Vec<usize>,
    /// What amounts are compared with.
    pub(super) thresholds: Vec<Amount>,
    pub(super) counts: Vec<u32>,
    pub(super) durations: Vec<Span>,
    factors: Vec<Amount>,
    instants: Vec<Time>,
    reads_calendar: bool,
    pub(super) reads_method: bool,
    pub(super) reads_total: bool,
    pub(super) reads_payout_requests: bool,
    /// Whether a rule reads earlier refunds, so that one after another may pass a limit.
    pub(super) reads_history: bool,
}

pub(super) struct EventKind {
    pub(super) name: String,
    pub(super) fields: Vec<FieldChoices>,
}

/// One way for a request to differ from the usual.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quirk {
    Order(usize),
    Customer(Option<usize>),
    Requester(usize),
    Method(Option<Method>),
    Field { place: usize, pick: usize },
}

impl Quirk {
    pub(super) fn applied(self, terms: Terms) -> Terms {
        match self {
            Self::Order(order) => Terms { order, ..terms },
            Self::Customer(customer) => Terms { customer, ..terms },
            Self::Requester(requester) => Terms { requester, ..terms },
            Self::Method(method) => Terms { method, ..terms },
            Self::Field { place, pick } => Terms { fields: terms.fields.with(place, pick), ..terms },
        }
    }
}

impl OwnMenu {
    /// Without the declared fields, which need the rest of the menu first.
    pub(super) fn new(policies: &[&Policy]) -> Self {
        let mut menu = Self::default();
        for rules in policies.iter().filter_map(|policy| policy.rules.as_deref()) {
            menu.has_rules = true;
            menu.add_constants(rules);
            rules.fields_read().iter().for_each(|used| menu.add_built_in_field(rules, used));
        }
        if menu.has_rules {
            menu.vocabulary = Vocabulary::open_with(policies.iter().map(|policy| &**policy.vocabulary()));
        }
        let scaled = menu.thresholds.iter().flat_map(|threshold| menu.scaled(*threshold));
        menu.thresholds = distinct(menu.thresholds.iter().copied().chain(scaled));
        menu
    }

    fn add_constants(&mut self, rules: &OwnRules) {
        let constants = rules.constants();
        let counts = constants.counts.iter().filter_map(|count| u32::try_from(count.to_integer()?).ok());
        self.counts.extend(counts);
        self.durations.extend(constants.durations.iter().filter(|span| span.0 > 0));
        self.factors.extend(constants.factors.iter().filter_map(|it| it.to_amount()).filter(|it| it.0 > 0));
        self.instants.extend(constants.instants);
        self.reads_calendar |= constants.reads_calendar;
        let reads = |kind| rules.relation_of(kind).is_some_and(|relation| rules.reads(relation));
        self.reads_payout_requests |= reads(Kind::PayoutRequested);
        let history = [Kind::RefundRequested, Kind::PayoutRequested, Kind::PayoutSucceeded];
        self.reads_history |= rules.reads_refunds() || history.into_iter().any(reads);
    }

    fn add_built_in_field(&mut self, rules: &OwnRules, used: &FieldUse) {
        let column = column_of(rules, used);
        self.reads_total |= column.slot == Slot::Total;
        if is_money(column) {
            let numbers =
                used.constants.iter().filter_map(|it| if let Value::Number(it) = it { Some(it) } else { None });
            self.thresholds.extend(numbers.filter_map(|number| number.to_amount()).filter(|it| it.0 > 0));
        }
        let Slot::Field(field) = column.slot else { return };
        let prefix = match field {
            Field::Order => "ORD-",
            Field::Customer => "C-",
            Field::Requester | Field::Agent => "agent-",
            Field::Reviewer => "reviewer-",
            Field::Method => "method-",
            _ => return,
        };
        if field == Field::Method {
            self.reads_method = true;
            self.quirks.extend([None, Some(Method::Card)].map(Quirk::Method));
        }
        for name in used.constants.iter().map(|it| it.to_string().trim().to_owned()).chain(matching_texts(used)) {
            let Some(number) = self.alias(prefix, name, column.of_type) else { continue };
            match field {
                Field::Order => self.quirks.push(Quirk::Order(number)),
                Field::Customer => self.quirks.push(Quirk::Customer(Some(number))),
                Field::Method => self.quirks.push(Quirk::Method(Some(Method::Named(number)))),
                Field::Reviewer => self.named_reviewers.push(number),
                _ => self.quirks.push(Quirk::Requester(number)),
            }
        }
    }

    /// Numbers a name, unless it has a number already. One with two numbers would be two things to the monitor.
    fn alias(&mut self, prefix: &str, name: String, of_type: Type) -> Option<usize> {
        let compared = |name: &str| if of_type == Type::Text { folded(name) } else { name.to_owned() };
        let plain = compared(&name);
        let is_numbered = |prefix| plain.strip_prefix(prefix).is_some_and(|rest| rest.parse::<usize>().is_ok());
        let is_usual = is_numbered(prefix) || is_numbered("ch-") || ["card", "bank"].contains(&plain.as_str());
        let is_known = self.aliases.iter().any(|(key, known)| key.starts_with(prefix) && compared(known) == plain);
        if is_usual || is_known || name.is_empty() || Type::Id.parse(&name).is_err() {
            return None;
        }
        let number = NAMED + self.aliases.len();
        self.aliases.insert(numbered(prefix, number), name);
        Some(number)
    }

    /// `first` is what the first request of a log is about.
    pub(super) fn add_declarations(
        &mut self,
        policies: &[&Policy],
        amounts: &[Money],
        roles: &[String],
        first: &Topic,
    ) {
        let durations = self.durations.clone();
        for rules in policies.iter().filter_map(|policy| policy.rules.as_deref()) {
            let source = ValueSource { rules, read: rules.fields_read(), durations: &durations, amounts, roles };
            (0..rules.relations().len()).for_each(|relation| self.add_relation(&source, relation));
        }
        let start = self.start();
        self.request_fields.iter_mut().for_each(|field| field.pin(first, start));
        // Only the first fields can vary, so those with one value go last.
        for fields in self.events.iter_mut().map(|event| &mut event.fields).chain([&mut self.request_fields]) {
            fields.sort_by_key(|field| field.choices.len() == 1);
        }
        for (place, field) in self.request_fields.iter().enumerate().filter(|(_, field)| field.choices.len() > 1) {
            self.quirks.extend((0..field.choices.len()).map(|pick| Quirk::Field { place, pick }));
        }
        self.quirks = distinct(self.quirks.iter().copied());
    }

    fn add_relation(&mut self, source: &ValueSource, number: usize) {
        let relation = &source.rules.relations()[number];
        let is_read = source.rules.reads(number);
        let is_bare_event = matches!(relation.origin, Origin::BuiltIn(Kind::TicketOpened | Kind::CustomerNotified));
        let is_event = is_read && (relation.origin == Origin::Declared || is_bare_event);
        if is_event && self.events.iter().all(|event| event.name != relation.name) {
            let ticket = FieldChoices { name: Field::Ticket.name().to_owned(), choices: vec![Choice::Ticket(0)] };
            let fields = Vec::from_iter(is_bare_event.then_some(ticket));
            self.events.push(EventKind { name: relation.name.clone(), fields });
        }
        for (place, column) in relation.columns.iter().enumerate() {
            let is_wanted = match column.slot {
                Slot::Declared(_) => true,
                Slot::Actor => source.read.iter().any(|used| (used.relation, used.column) == (number, place)),
                _ => false,
            };
            if !is_wanted {
                continue;
            }
            let field = FieldChoices {
                name: column.name.clone(),
                choices: distinct(source.choices(number, place).into_iter()),
            };
            let event = self.events.iter_mut().find(|event| event.name == relation.name);
            match (relation.origin, event) {
                _ if column.slot == Slot::Actor => self.add_setting(None, field),
                (_, Some(event)) => add_field(&mut event.fields, field),
                (Origin::Payout | Origin::Refund | Origin::BuiltIn(Kind::RefundRequested), _) => {
                    add_field(&mut self.request_fields, field)
                }
                (Origin::BuiltIn(kind), _) => self.add_setting(Some(kind), field),
                _ => {}
            }
        }
    }

    fn add_setting(&mut self, kind: Option<Kind>, field: FieldChoices) {
        match self.settings.iter_mut().find(|(of, known)| *of == kind && known.name == field.name) {
            Some((_, known)) => merge(known, field),
            None => self.settings.push((kind, field)),
        }
    }

    /// A log starts before every time that a rule names, since time only moves forward.
    pub(super) fn start(&self) -> Time {
        let eves = self.instants.iter().map(|instant| instant.minus(Span::seconds(DAY)));
        eves.fold(START, Time::min).max(Time(0))
    }

    pub(super) fn reads_time(&self) -> bool {
        !self.durations.is_empty()
    }

    /// The amount multiplied and divided by each factor in the rules.
    pub(super) fn scaled(&self, amount: Amount) -> impl Iterator<Item = Amount> {
        let (amount, one) = (i128::from(amount.0), 10_000);
        let scale = move |factor: &Amount| [amount * i128::from(factor.0) / one, amount * one / i128::from(factor.0)];
        self.factors.iter().flat_map(scale).map(Amount::saturating)
    }

    /// Every event about this refund, and every change of a setting.
    pub(super) fn moves(&self, world: &World, topic: Topic, moves: &mut Vec<Move>) {
        for (kind, event) in self.events.iter().enumerate() {
            moves.extend(combinations(&event.fields).into_iter().map(|picks| Move::Event { kind, topic, picks }));
        }
        for (setting, (_, field)) in self.settings.iter().enumerate() {
            let others = (0..field.choices.len()).filter(|pick| *pick != world.pick_of(setting));
            moves.extend(others.map(|pick| Move::Set { setting, pick }));
        }
    }

    pub(super) fn any_event(&self, kind: usize, topic: Topic, random: &mut fastrand::Rng) -> Move {
        Move::Event { kind, topic, picks: any_picks(&self.events[kind].fields, random) }
    }

    /// The moments at which something leaves a rule's window, or that a rule names.
    pub(super) fn edges(&self, world: &World) -> impl Iterator<Item = Time> {
        let moments = world.moments.iter().rev().take(LATEST_MOMENTS);
        let lapses = moments.flat_map(|at| self.durations.iter().map(|duration| at.plus(*duration)));
        lapses.chain(self.instants.iter().copied())
    }

    /// Waits that reach each hour of the day and each day of the week, in any zone.
    pub(super) fn calendar_waits(&self) -> impl Iterator<Item = Move> {
        let seconds = (1..24).map(|hours| hours * HOUR).chain((1..7).map(|days| days * DAY));
        seconds.filter(|_| self.reads_calendar).map(|seconds| Move::Wait(Span::seconds(seconds)))
    }
}

/// The greatest amount up to this one that the currency can write.
pub(super) fn rounded_down(amount: Amount, currency: Currency) -> Money {
    Amount(amount.0 - amount.0 % currency.minor_unit().0).of(currency)
}

pub(super) fn any_picks(fields: &[FieldChoices], random: &mut fastrand::Rng) -> Picks {
    fields.iter().enumerate().fold(Picks::default(), |picks, (place, field)| {
        // An event about another order or customer seldom matters.
        let is_subject = matches!(field.choices[0], Choice::Order(_) | Choice::Customer(_) | Choice::Ticket(_));
        if is_subject && random.u8(..100) < 70 {
            return picks;
        }
        picks.with(place, random.usize(..field.choices.len()))
    })
}

fn add_field(fields: &mut Vec<FieldChoices>, field: FieldChoices) {
    match fields.iter_mut().find(|known| known.name == field.name) {
        Some(known) => merge(known, field),
        None => fields.push(field),
    }
}

/// A field is left out only if every declaration lets it be.
fn merge(known: &mut FieldChoices, other: FieldChoices) {
    let is_optional = known.choices.contains(&Choice::Absent) && other.choices.contains(&Choice::Absent);
    let all = known.choices.drain(..).chain(other.choices);
    known.choices = distinct(all.filter(|choice| is_optional || *choice != Choice::Absent));
}

fn combinations(fields: &[FieldChoices]) -> Vec<Picks> {
    let count = fields.iter().fold(1_usize, |count, field| count.saturating_mul(field.choices.len()));
    let mut all = vec![Picks::default()];
    for (place, field) in fields.iter().enumerate() {
        let bases = if count <= MOST_COMBINATIONS { all.clone() } else { vec![Picks::default()] };
        all.extend((1..field.choices.len()).flat_map(|pick| bases.iter().map(move |base| base.with(place, pick))));
    }
    all
}
