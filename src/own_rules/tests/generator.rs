//! Seeded random programs that are valid, and histories for them.

use fastrand::Rng;

use super::{Entry, Request};
use crate::own_rules::Type::{self, Bool, Id, Number, Order, Text, Time};

const EVENTS: &str = "event card.used(customer: id, card: id, score?: number);
event parcel.moved(order: order, stage: text, score: number) latest by (order);
event customer.rated(customer: id, stage?: text) latest by (customer);\n";

/// Helpers whose names start with the same two letters may call each other. They come last, in order.
const RELATIONS: [(&str, &[(&str, Type)]); 10] = [
    ("payout", &[("order", Order), ("customer", Id), ("amount", Number)]),
    (
        "refund",
        &[("order", Order), ("customer", Id), ("amount", Number), ("live", Bool), ("method", Text), ("at", Time)],
    ),
    ("approval", &[("reviewer", Text), ("role", Text)]),
    ("card.used", &[("customer", Id), ("card", Id), ("score", Number), ("at", Time)]),
    ("parcel.moved", &[("order", Order), ("stage", Text), ("score", Number)]),
    ("customer.rated", &[("customer", Id), ("stage", Text)]),
    ("H1a", &[("", Id), ("", Id)]),
    ("H1b", &[("", Id), ("", Id)]),
    ("H2a", &[("", Order), ("", Number)]),
    ("H2b", &[("", Id), ("", Order)]),
];

pub(super) struct Generator {
    random: Rng,
    variables: usize,
}

type Scope = Vec<(String, Type)>;

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), variables: 0 }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self, of_type: Type) -> &'static str {
        match of_type {
            Id => self.pick(&["a", "A", "b", "an-id-too-long-for-a-cell"]),
            Order => self.pick(&["o1", "o2", "o3", "o4", "a-charge-with-a-long-id"]),
            Text => self.pick(&["lead", "LEAD", "late", "A-Label-Too-Long-For-A-Cell"]),
            Bool => self.pick(&["true", "true", "false"]),
            _ => self.pick(&["0", "1", "2", "2.50", "-1", "3", "0.25"]),
        }
    }

    fn literal(&mut self, of_type: Type) -> String {
        if of_type.is_textual() { format!("{:?}", self.value(of_type)) } else { self.value(of_type).to_owned() }
    }

    fn known(&mut self, scope: &[(String, Type)], of_type: Type) -> Option<String> {
        let fitting: Vec<_> = scope.iter().filter(|(_, known)| *known == of_type).collect();
        self.random.choice(fitting).map(|(name, _)| name.clone())
    }

    fn fresh(&mut self, scope: &mut Scope, of_type: Type) -> String {
        self.variables += 1;
        scope.push((format!("v{}_", self.variables), of_type));
        format!("v{}_", self.variables)
    }

    fn atom(&mut self, scope: &mut Scope, among: usize) -> String {
        let (name, columns) = self.pick(&RELATIONS[..among]);
        let (is_helper, mut fields) = (name.starts_with('H'), Vec::new());
        for &(field, of_type) in columns {
            let term = match (self.random.u8(..10), self.known(scope, of_type)) {
                (0..4, _) if !is_helper => continue,
                (4, _) if of_type != Time => self.literal(of_type),
                (0 | 5 | 6, Some(known)) => known,
                _ => self.fresh(scope, of_type),
            };
            fields.push(if is_helper { term } else { format!("{field}: {term}") });
        }
        let window = if is_helper { "" } else { self.pick(&["", "", " within 3h"]) };
        format!("{name}({}){window}", fields.join(", "))
    }

    fn test(&mut self, (name, of_type): &(String, Type), scope: &Scope) -> String {
        let (ordered, equal) = (self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.pick(&["==", "!=", "!="]));
        let (not, literal) = (self.pick(&["", "not "]), self.literal(*of_type));
        let other = self.known(scope, *of_type).filter(|other| other != name).unwrap_or(literal.clone());
        match (of_type, self.random.u8(..4)) {
            (Time, _) => format!("now - {name} {ordered} 2h"),
            (_, 0) => format!("{name} {not}in [{literal}, {}]", self.literal(*of_type)),
            (Number, 1) => format!("{literal} {ordered} {name}"),
            (Number, _) => format!("{name} {ordered} {other}"),
            (Id | Text, 1) => format!("{name} {not}like {:?}", self.pick(&["a*", "*A*e*", "l*d", "a*a"])),
            _ => format!("{name} {equal} {other}"),
        }
    }

    /// Its atoms name the first `positive` relations, and those in braces the first `enclosed`.
    fn body(&mut self, scope: &mut Scope, (positive, enclosed): (usize, usize), depth: usize) -> String {
        let outer = scope.len();
        let mut conditions: Vec<_> = (0..self.pick(&[1, 1, 2])).map(|_| self.atom(scope, positive)).collect();
        let may_assign = positive == enclosed;
        for _ in 0..self.pick(if depth == 0 { &[1, 1, 2] } else { &[0, 0, 1] }) {
            let mut inner = scope.clone();
            match self.random.u8(..7) {
                0 | 1 if depth < 2 && (may_assign || depth == 0) => {
                    let body = if may_assign {
                        self.body(&mut inner, (enclosed, enclosed), depth + 1)
                    } else {
                        self.atom(&mut inner, enclosed)
                    };
                    conditions.push(format!("!{{ {body} }}"));
                }
                2..5 if depth < 2 && may_assign => {
                    let body = self.body(&mut inner, (enclosed, enclosed), depth + 1);
                    let (function, of_type) = match (self.random.choice(&inner[scope.len()..]), self.random.u8(..4)) {
                        (Some((over, Number)), 0..3) => (format!("sum({over})"), Number),
                        (Some((over, of_type @ (Number | Time))), _) => {
                            (format!("{}({over})", self.pick(&["min", "max"])), *of_type)
                        }
                        (Some((over, _)), 0) => (format!("count({over})"), Number),
                        _ => ("count".to_owned(), Number),
                    };
                    let target = self.fresh(scope, of_type);
                    conditions.push(format!(
                        "{target} = {function} {{ {body} }}, {}",
                        self.test(&(target.clone(), of_type), scope)
                    ));
                }
                5 if may_assign => {
                    let (left, operator) =
                        (self.known(scope, Number).unwrap_or("2".into()), self.pick(&["+", "-", "*"]));
                    let target = self.fresh(scope, Number);
                    conditions.push(format!(
                        "{target} = {left} {operator} 1.5, {}",
                        self.test(&(target.clone(), Number), scope)
                    ));
                }
                _ => conditions.extend(self.random.choice(&inner[outer..]).map(|variable| self.test(variable, scope))),
            }
        }
        conditions.join(", ")
    }

    pub(super) fn program(&mut self) -> String {
        let mut text = format!("{EVENTS}H1a(x, y) <- card.used(customer: x, card: y);\nH1b(\"a\", \"b\");\n");
        text += "H2a(x, y) <- refund(order: x, amount: y);\nH2b(x, y) <- payout(customer: x, order: y);\n";
        text += self.pick(&[
            "H1b(x, z) <- H1b(x, y), H1a(y, z);\n",
            "H1a(x, z) <- H1a(x, y), H1a(y, z);\n",
            "H1b(x, z) <- H1a(x, y), H1b(y, z);\n",
        ]);
        for (number, (name, columns)) in RELATIONS.into_iter().enumerate().skip(6) {
            let (mut scope, below) = (Scope::new(), number & !1);
            let positive = self.pick(&[below, below + 2]);
            let body = self.body(&mut scope, (positive, below), 0);
            let terms: Vec<_> = columns
                .iter()
                .map(|(_, of_type)| self.known(&scope, *of_type).unwrap_or(self.literal(*of_type)))
                .collect();
            text += &format!("{name}({}) <- {body};\n", terms.join(", "));
        }
        for number in 0..6 {
            let mut scope = Scope::new();
            let (payout, body) =
                (self.atom(&mut scope, 1), self.body(&mut scope, (RELATIONS.len(), RELATIONS.len()), 0));
            text += &format!("{} r{number} \"r\" <- {payout}, {body};\n", self.pick(&["block", "watch"]));
        }
        let lone: Vec<_> = (1..=self.variables)
            .map(|number| format!("v{number}_"))
            .filter(|name| text.matches(name).count() == 1)
            .collect();
        lone.iter().fold(text, |text, name| text.replace(name, "_"))
    }

    /// Some fields are left out, and some numbers are none, as in a history from before a declaration.
    fn fields(&mut self, relation: usize) -> String {
        let fields = RELATIONS[relation].1.iter().filter(|(_, of_type)| *of_type != Time);
        let written = fields.map(|(name, of_type)| match self.random.u8(..14) {
            0 => String::new(),
            1 if *of_type == Number => format!("{name}=many"),
            _ => format!("{name}={}", self.value(*of_type)),
        });
        written.collect::<Vec<_>>().join(" ")
    }

    pub(super) fn entry(&mut self) -> Entry {
        let hour = self.random.i64(0..8);
        match self.pick(&[0, 1, 1, 1, 1, 3, 3, 4, 4, 5]) {
            0 => Entry::Join(self.value(Order).into(), self.value(Order).into()),
            1 => Entry::Refund(self.random.u32(..6), hour, self.fields(1)),
            relation => Entry::Event(RELATIONS[relation].0, hour, self.fields(relation)),
        }
    }

    pub(super) fn request(&mut self) -> Request {
        let approvals =
            (0..self.random.u8(..3)).map(|_| (self.pick(&["late", "lead"]), self.pick(&["late", "lead"]))).collect();
        Request { hour: self.random.i64(2..9), terms: self.fields(0), approvals, left_out: self.random.choice(0..9) }
    }
}
