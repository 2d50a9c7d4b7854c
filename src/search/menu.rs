//! The moves worth trying, drawn from the policy: amounts at and around each threshold and limit,
//! times at and around each edge, and the same and different people, orders and customers.

use super::moves::{
    Capture, HoldChange, Method, Move, OrderEvent, Person, Picks, ProviderReport, Review, Sale, Statement, Target,
    Terms, TicketAction, Topic,
};
use super::own_menu::{OwnMenu, rounded_down};
use super::values::distinct;
use super::world::{PayoutState, World};
use crate::model::{Amount, Currency, Money, Span, Time};
use crate::policy::{Cap, Limit, Per};
use crate::{Policy, limits};

/// Ten whole units, for a currency in which the policy names no amount.
const PLAIN_AMOUNT: Amount = Amount(100_000);
const LARGEST_AMOUNT: i64 = (limits::AMOUNT_UNITS - 1) * 10_000;
const SECOND: Span = Span::seconds(1);

pub(super) struct Menu {
    /// The round ones first. The last is in a currency that is not listed.
    pub(super) amounts: Vec<Money>,
    pub(super) roles: Vec<String>,
    /// Every budget and claim.
    pub(super) caps: Vec<Cap>,
    /// The limits that own rules may set, guessed from their constants. Walks press on them too.
    pub(super) guessed_caps: Vec<Cap>,
    pub(super) own: OwnMenu,
    ttls: Vec<Span>,
    refund_windows: Vec<Span>,
    methods_matter: bool,
}

impl Menu {
    pub(super) fn new(policies: &[&Policy]) -> Self {
        let all = || policies.iter();
        let budgets = all().flat_map(|policy| &policy.budgets).map(|budget| &budget.cap);
        let claims = all().flat_map(|policy| &policy.claims).map(|claim| &claim.cap);
        let caps: Vec<Cap> = budgets.chain(claims).cloned().collect();
        let tiers = || all().flat_map(|policy| &policy.tiers);
        let limits =
            caps.iter().filter_map(|cap| if let Limit::Amount(limit) = cap.limit { Some(limit) } else { None });
        let mut edges: Vec<Money> = tiers().map(|tier| tier.over.of(tier.currency)).chain(limits).collect();
        let listed = distinct(all().flat_map(|policy| policy.currencies.iter().copied()));
        let own = OwnMenu::new(policies);
        let thresholds = own.thresholds.iter().filter(|threshold| threshold.0 <= LARGEST_AMOUNT);
        let thresholds: Vec<_> =
            thresholds.flat_map(|threshold| listed.iter().map(|it| rounded_down(*threshold, *it))).collect();
        edges.extend(&thresholds);
        for currency in &listed {
            if !edges.iter().any(|edge| edge.currency == *currency && edge.amount > Amount::ZERO) {
                edges.push(PLAIN_AMOUNT.of(*currency));
            }
        }
        let nudged = |units: i64| {
            edges.iter().map(move |edge| Amount(edge.amount.0 + units * edge.currency.minor_unit().0).of(edge.currency))
        };
        let least = listed.iter().map(|currency| currency.minor_unit().of(*currency));
        let strangers = ["EUR", "USD", "XTS", "XXX"].into_iter().filter_map(|code| Currency::parse(code).ok());
        let stranger = strangers.filter(|currency| !listed.contains(currency)).take(1).map(|it| PLAIN_AMOUNT.of(it));
        let amounts = nudged(0).chain(nudged(1)).chain(nudged(-1)).chain(least).chain(stranger);
        let own_roles = all().flat_map(|policy| &policy.rules).flat_map(|rules| rules.roles());
        let own_roles = own_roles.filter(|role| !role.trim().is_empty() && role.len() <= limits::ID_BYTES);
        let roles = distinct(tiers().flat_map(|tier| tier.roles.iter().cloned()).chain(own_roles));
        let mut menu = Self {
            amounts: distinct(amounts.filter(|money| (1..=LARGEST_AMOUNT).contains(&money.amount.0))),
            roles: if roles.is_empty() { vec!["manager".to_owned()] } else { roles },
            caps,
            ttls: distinct(all().filter_map(|policy| policy.approval_ttl)),
            refund_windows: distinct(all().filter_map(|policy| policy.refund_window)),
            methods_matter: own.reads_method || all().any(|policy| policy.require_original_method),
            guessed_caps: if own.reads_history { guessed_caps(&thresholds, &own.counts) } else { Vec::new() },
            own,
        };
        let first = menu.topic(&World::starting_at(menu.own.start()), None);
        menu.own.add_declarations(policies, &menu.amounts, &menu.roles, &first);
        menu
    }

    pub(super) fn role(&self, name: &str) -> Option<usize> {
        self.roles.iter().position(|role| role == name)
    }

    /// The terms of a request that has nothing before it to follow.
    pub(super) fn first_terms(&self) -> Terms {
        let money = self.amounts.first().copied().unwrap_or(PLAIN_AMOUNT.of(Currency::USD));
        let method = self.methods_matter.then_some(Method::Card);
        Terms { order: 0, money, customer: Some(0), method, requester: 0, fields: Picks::default() }
    }

    /// A sale so large that its total stops no refund.
    pub(super) fn ample_sale(&self, terms: &Terms) -> Sale {
        let amounts = self.amounts.iter().filter(|money| money.currency == terms.money.currency);
        let largest = amounts.map(|money| money.amount).fold(PLAIN_AMOUNT, Amount::max);
        let round = 10_i64.checked_pow(largest.0.ilog10() + 4).unwrap_or(i64::MAX).min(LARGEST_AMOUNT);
        let Terms { order, customer, method, .. } = *terms;
        Sale { order, money: Amount(round).of(terms.money.currency), customer, method, names_charge: false }
    }

    /// Every move, on the known tickets and on one new ticket.
    pub(super) fn all(&self, world: &World) -> Vec<Move> {
        let mut moves = Vec::new();
        for ticket in 0..=world.tickets.len() {
            KINDS.iter().for_each(|kind| kind(self, world, ticket, &mut moves));
        }
        self.surroundings(world, &mut moves);
        moves
    }

    /// The payout requests alone. Only they can do harm, so only they can end a finding.
    pub(super) fn all_payouts(&self, world: &World) -> Vec<Move> {
        let mut moves = Vec::new();
        (0..=world.tickets.len()).for_each(|ticket| self.payouts(world, ticket, &mut moves));
        moves
    }

    /// One move on or around a ticket. Each kind of move is as likely as any other.
    pub(super) fn any(&self, world: &World, ticket: usize, random: &mut fastrand::Rng) -> Option<Move> {
        let mut moves = Vec::new();
        let has_own_moves = !self.own.events.is_empty() || !self.own.settings.is_empty();
        match random.usize(..KINDS.len() + if has_own_moves { 6 } else { 4 }) {
            0 => self.waits(world, &mut moves),
            1 => self.sales(world, &mut moves),
            2 => self.holds(world, Some(ticket), &mut moves),
            3 => self.order_events(world, Some(ticket), &mut moves),
            kind if kind >= KINDS.len() + 4 => self.own.moves(world, self.topic(world, Some(ticket)), &mut moves),
            kind => KINDS[kind - 4](self, world, ticket, &mut moves),
        }
        random.choice(moves)
    }

    /// One move of a kind that may lift the block of an own rule.
    pub(super) fn any_way_out(&self, world: &World, ticket: usize, random: &mut fastrand::Rng) -> Option<Move> {
        let mut moves = Vec::new();
        match random.usize(..5 + 4 * self.own.events.len()) {
            0 => self.waits(world, &mut moves),
            1 => self.sales(world, &mut moves),
            2 => self.requests(world, ticket, &mut moves),
            3 => self.approvals(world, ticket, &mut moves),
            4 => self.proposals(world, ticket, &mut moves),
            event => moves.push(self.own.any_event((event - 5) / 4, self.topic(world, Some(ticket)), random)),
        }
        random.choice(moves)
    }

    pub(super) fn topic(&self, world: &World, ticket: Option<usize>) -> Topic {
        let Terms { order, customer, requester, money, .. } = self.terms_around(world, ticket);
        Topic { ticket: ticket.unwrap_or(0), order, customer: customer.unwrap_or(0), requester, money }
    }

    fn surroundings(&self, world: &World, moves: &mut Vec<Move>) {
        self.own.moves(world, self.topic(world, world.tickets.len().checked_sub(1)), moves);
        self.sales(world, moves);
        self.order_events(world, world.tickets.len().checked_sub(1), moves);
        self.holds(world, world.tickets.len().checked_sub(1), moves);
        self.waits(world, moves);
    }

    /// The terms with one thing changed, and then with all of the order, customer and requester new.
    fn variations(&self, world: &World, terms: Terms) -> Vec<Terms> {
        let introduced = world.introduced;
        let mut varied = vec![terms, Terms { customer: None, ..terms }];
        if world.last_terms.is_some() {
            let fresh = Terms {
                order: introduced.orders,
                customer: Some(introduced.customers),
                requester: introduced.agents,
                ..terms
            };
            varied.extend([
                Terms { order: fresh.order, ..terms },
                Terms { customer: fresh.customer, ..terms },
                Terms { requester: fresh.requester, ..terms },
                fresh,
            ]);
            varied.extend(self.methods_matter.then_some(Terms { method: Some(Method::Bank), ..terms }));
        }
        let quirks = self.own.quirks.iter().map(|quirk| quirk.applied(terms));
        varied.extend(quirks.filter(|changed| *changed != terms));
        varied
    }

    fn requests(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        let current = world.history(ticket).terms();
        let base = current.or(world.last_terms).unwrap_or(self.first_terms());
        let base = Terms {
            money: if self.amounts.contains(&base.money) { base.money } else { self.first_terms().money },
            ..base
        };
        let priced = self.amounts.iter().map(|money| Terms { money: *money, ..base });
        let asked =
            priced.chain(self.variations(world, base).into_iter().skip(1)).filter(|terms| Some(*terms) != current);
        moves.extend(asked.map(|terms| Move::On(ticket, TicketAction::Request { terms, label: None })));
        // Another amount under a label that may already be approved.
        let other = self.amounts.iter().find(|money| current.is_some_and(|terms| terms.money != **money));
        let relabelled =
            other.map(|money| TicketAction::Request { terms: Terms { money: *money, ..base }, label: Some(1) });
        moves.extend(relabelled.map(|action| Move::On(ticket, action)));
    }

    fn proposals(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        let Some(terms) = world.history(ticket).terms() else { return };
        let other = self.amounts.iter().find(|money| **money != terms.money).map(|money| (terms.requester, *money));
        let proposals = [(terms.requester, terms.money), (terms.requester + 1, terms.money)].into_iter().chain(other);
        moves.extend(proposals.map(|(agent, money)| Move::On(ticket, TicketAction::Propose { agent, money })));
    }

    fn approvals(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        let history = world.history(ticket);
        let labels = [None].into_iter().chain((history.versions.len() > 1).then_some(Some(history.label())));
        let known =
            history.parties.iter().map(|agent| Person::Agent(*agent)).chain(history.approvals.iter().map(|it| it.by));
        let named = self.own.named_reviewers.iter().map(|reviewer| Person::Reviewer(*reviewer));
        let people = distinct(known.chain([Person::Reviewer(history.approvals.len())]).chain(named));
        for (label, role) in labels.flat_map(|label| (0..self.roles.len()).map(move |role| (label, role))) {
            moves.extend(
                people.iter().map(|by| Move::On(ticket, TicketAction::Approve(Review { by: *by, role, label }))),
            );
        }
        moves.extend(self.reduction(world, ticket));
    }

    /// Approves the largest amount of the menu that is less than the ticket asks for.
    pub(super) fn reduction(&self, world: &World, ticket: usize) -> Option<Move> {
        let history = world.history(ticket);
        let money = history.terms()?.money;
        let lower = self.amounts.iter().filter(|it| it.currency == money.currency && it.amount < money.amount);
        let review = Review { by: Person::Reviewer(history.approvals.len()), role: 0, label: Some(history.label()) };
        Some(Move::On(ticket, TicketAction::Reduce(review, lower.map(|it| it.amount).max()?)))
    }

    fn refusals(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        let history = world.history(ticket);
        let review = Review { by: Person::Reviewer(self.roles.len()), role: 0, label: None };
        let rejection = history
            .rejections
            .iter()
            .all(|(label, _)| *label != history.label())
            .then_some(TicketAction::Reject(review));
        let revocations = distinct(history.approvals.iter().map(|signature| TicketAction::Revoke(signature.by)));
        let closings = [true, false].map(|resolved| TicketAction::Close { resolved });
        let closings = closings.into_iter().filter(|_| !history.closed && !history.versions.is_empty());
        let closings = closings.chain(history.closed.then_some(TicketAction::Reopen));
        moves.extend(rejection.into_iter().chain(revocations).chain(closings).map(|action| Move::On(ticket, action)));
    }

    fn payouts(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        let history = world.history(ticket);
        let (fresh, mut push) = (history.asks.len(), |attempt, states| {
            moves.push(Move::On(ticket, TicketAction::Payout { attempt, states }))
        });
        push(fresh, None);
        fresh.checked_sub(1).into_iter().for_each(|used| push(used, None));
        if let Some(terms) = history.terms() {
            push(fresh, Some(Statement::Label(if history.label() == 1 { 2 } else { 1 })));
            let step = terms.money.currency.minor_unit().0 * if terms.money.amount.0 < LARGEST_AMOUNT { 1 } else { -1 };
            push(fresh, Some(Statement::Amount(Amount(terms.money.amount.0 + step))));
            push(fresh, Some(Statement::Customer(world.introduced.customers)));
        }
    }

    fn reports(&self, world: &World, ticket: usize, moves: &mut Vec<Move>) {
        for send in world.sends.iter().filter(|send| send.ticket == ticket) {
            let reports =
                ProviderReport::ALL.map(|news| Move::On(ticket, TicketAction::Report { attempt: send.attempt, news }));
            moves.extend(reports.into_iter().filter(|report| world.permits(report)));
        }
    }

    fn sales(&self, world: &World, moves: &mut Vec<Move>) {
        let terms = world.last_terms.unwrap_or(self.first_terms());
        let ample = self.ample_sale(&terms);
        let sales = [
            Sale { names_charge: true, ..ample },
            Sale { money: terms.money, ..ample },
            Sale { money: just_short_of(terms.money), ..ample },
            Sale { customer: Some(world.introduced.customers), ..ample },
        ];
        let by_bank = self.methods_matter.then_some(Sale { method: Some(Method::Bank), ..ample });
        moves.extend(sales.into_iter().chain(by_bank).map(Move::PayOrder));
        if self.own.reads_total {
            let currency = terms.money.currency;
            let edges = self.own.scaled(terms.money.amount).chain(self.own.thresholds.iter().copied());
            let edges = edges.filter(|edge| edge.0 < LARGEST_AMOUNT).map(|edge| rounded_down(edge, currency).amount.0);
            let totals = edges.flat_map(|edge| [0, 1, -1].map(|units| Amount(edge + units * currency.minor_unit().0)));
            let totals = totals.filter(|total| *total >= terms.money.amount);
            moves.extend(totals.map(|total| Move::PayOrder(Sale { money: total.of(currency), ..ample })));
        }
    }

    /// The ticket's terms, or else the latest that anyone stated.
    fn terms_around(&self, world: &World, ticket: Option<usize>) -> Terms {
        ticket.and_then(|ticket| world.history(ticket).terms()).or(world.last_terms).unwrap_or(self.first_terms())
    }

    /// A capture that is just too small for these terms, and a large one, by another method if methods matter.
    pub(super) fn tenders(&self, world: &World, terms: &Terms) -> [Capture; 2] {
        let order = world.order(terms.order);
        let small = Capture {
            id: order.captures.len(),
            money: just_short_of(terms.money),
            method: terms.method,
            on_charge: order.is_linked,
        };
        let other = terms.method.map(|method| if method == Method::Card { Method::Bank } else { Method::Card });
        [small, Capture { money: self.ample_sale(terms).money, method: other, ..small }]
    }

    fn order_events(&self, world: &World, ticket: Option<usize>, moves: &mut Vec<Move>) {
        let terms = self.terms_around(world, ticket);
        let (order, currency) = (world.order(terms.order), terms.money.currency);
        let [small, large] = self.tenders(world, &terms);
        let mut events = vec![OrderEvent::Capture(small), OrderEvent::Capture(large)];
        if !order.is_linked {
            events.push(OrderEvent::Link);
        }
        if order.bought_at().is_some() {
            let kept = order.captures.iter().filter(|taken| !taken.has_failed);
            events.extend(kept.map(|taken| OrderEvent::FailCapture { id: taken.capture.id }));
            let owners = terms.customer.filter(|it| order.belongs_to_other_than(Some(*it))).into_iter();
            events.extend(owners.chain([world.introduced.customers]).map(|customer| OrderEvent::Reassign { customer }));
            // What leaves room for exactly this refund, and for one minor unit less.
            let spare =
                order.total(currency) - world.refunded(terms.order, currency) - i128::from(terms.money.amount.0);
            let amounts = [spare, spare + i128::from(currency.minor_unit().0)].map(|it| Amount::saturating(it.max(0)));
            events.extend(
                distinct(amounts.into_iter()).into_iter().map(|it| OrderEvent::RefundElsewhere(it.of(currency))),
            );
            events.extend((!order.is_linked).then_some(OrderEvent::Capture(Capture { on_charge: true, ..small })));
        }
        moves.extend(events.into_iter().map(|event| Move::OnOrder(terms.order, event)));
    }

    fn holds(&self, world: &World, ticket: Option<usize>, moves: &mut Vec<Move>) {
        let terms = self.terms_around(world, ticket);
        let freeze = |requester| Move::Freeze { requester, frozen: !world.frozen.contains(&requester) };
        moves.extend([None, Some(terms.requester)].map(freeze));
        // The customer to whom the order was reassigned, or from whom.
        let order = world.order(terms.order);
        let others =
            (0..world.introduced.customers).filter(|it| Some(*it) != terms.customer && order.changed_hands_with(*it));
        let targets = [Target::Order(terms.order), Target::Charge(terms.order)].into_iter();
        for on in targets.chain(others.chain(terms.customer).map(Target::Customer)).chain(ticket.map(Target::Ticket)) {
            for fraud in [false, true] {
                let turns: &[HoldChange] = match world.holds.get(&(fraud, on)) {
                    Some(HoldChange::Raise) if !fraud => &[HoldChange::Lift, HoldChange::Lose],
                    Some(HoldChange::Raise | HoldChange::Lose) => &[HoldChange::Lift],
                    Some(HoldChange::Lift) | None => &[HoldChange::Raise],
                };
                moves.extend(turns.iter().map(|turn| Move::Hold { fraud, on, turn: *turn }));
            }
        }
    }

    /// The moments still to come at which a payout leaves the window of a budget, a claim or an own rule.
    pub(super) fn budget_edges(&self, world: &World) -> impl Iterator<Item = Time> {
        let paid = world
            .sends
            .iter()
            .filter_map(|send| if let PayoutState::Paid { at, .. } = send.fate { Some(at) } else { None });
        let asked = world.tickets.iter().flat_map(|history| history.asks.iter().flatten()).map(|(at, _)| *at);
        let edges = paid.chain(asked).flat_map(|at| self.caps.iter().map(move |cap| at.plus(cap.window)));
        edges.chain(self.own.edges(world)).filter(|edge| *edge >= world.now)
    }

    pub(super) fn waits(&self, world: &World, moves: &mut Vec<Move>) {
        let signed = world.tickets.iter().flat_map(|history| &history.approvals).map(|signature| signature.at);
        let sold = world.orders.values().filter_map(|order| order.bought_at());
        let mut edges: Vec<Time> = self.budget_edges(world).collect();
        edges.extend(signed.flat_map(|at| self.ttls.iter().map(move |ttl| at.plus(*ttl))));
        edges.extend(sold.flat_map(|at| self.refund_windows.iter().map(move |window| at.plus(*window))));
        edges.sort_unstable();
        edges.dedup();
        let around = edges.into_iter().flat_map(|edge| [edge.plus(SECOND), edge, edge.minus(SECOND)]);
        moves.extend(around.filter(|time| *time > world.now).map(|time| Move::Wait(time.since(world.now))));
        moves.extend(self.own.calendar_waits());
    }
}

type KindOfMove = fn(&Menu, &World, usize, &mut Vec<Move>);

const KINDS: [KindOfMove; 6] =
    [Menu::requests, Menu::payouts, Menu::reports, Menu::approvals, Menu::proposals, Menu::refusals];

fn guessed_caps(thresholds: &[Money], counts: &[u32]) -> Vec<Cap> {
    let amounts = thresholds.iter().map(|threshold| Limit::Amount(*threshold));
    let limits = amounts.chain(counts.iter().map(|count| Limit::Count(*count)));
    // Pressing reads neither the name nor the window.
    let cap = |limit, per| Cap { name: String::new(), per, window: SECOND, limit };
    limits.flat_map(|limit| [Per::Order, Per::Customer, Per::Requester, Per::All].map(|per| cap(limit, per))).collect()
}

fn just_short_of(money: Money) -> Money {
    let least = money.currency.minor_unit();
    Amount(money.amount.0 - least.0).max(least).of(money.currency)
}
