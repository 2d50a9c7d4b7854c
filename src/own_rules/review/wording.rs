//! Says clauses and conditions in plain words.

use crate::own_rules::program::Program;
use crate::own_rules::syntax::{Atom, ClockPart, Comparison, Conclusion, Condition, Expr, Form, Function, Name, Node};
use crate::own_rules::syntax::{Operator, Variables};
use crate::own_rules::{HeadKind, Origin, OwnRules, Type};

struct Wording<'w> {
    program: &'w Program,
    /// The variables that the words so far have brought in.
    mentioned: Variables,
    /// In a proof: the values of the variables, by their numbers.
    values: &'w [Option<String>],
}

impl OwnRules {
    /// A clause as one sentence, without its name.
    pub(crate) fn in_words(&self, clause: usize) -> String {
        let clause = &self.program.clauses[clause];
        let mut wording = Wording { program: &self.program, mentioned: 0, values: &[] };
        let when =
            if clause.body.is_empty() { "always".to_owned() } else { format!("when {}", wording.body(&clause.body)) };
        match &clause.conclusion {
            Conclusion::Helper(atom) => format!("{} holds {when}.", wording.call(atom)),
            Conclusion::Head { kind: HeadKind::Block, .. } => format!("A payout is blocked {when}."),
            Conclusion::Head { kind: HeadKind::Watch, .. } => {
                format!("A payout is listed as watched, but not blocked, {when}.")
            }
            Conclusion::Head { kind: HeadKind::Never, .. } if clause.body.is_empty() => {
                "No payout should be allowed.".to_owned()
            }
            Conclusion::Head { kind: HeadKind::Never, .. } => {
                format!("The search checks that no payout is allowed {when}.")
            }
            Conclusion::Head { kind: HeadKind::Require { count, roles }, .. } => {
                let who = if *count == 1 {
                    "an approval".to_owned()
                } else {
                    format!("approvals by {count} different reviewers")
                };
                format!("A payout needs {who} as {} {when}.", listed(roles.clone(), "or"))
            }
        }
    }
}

pub(in crate::own_rules) fn condition_in_words(
    program: &Program,
    condition: &Condition,
    bound: Variables,
    values: &[Option<String>],
) -> String {
    Wording { program, mentioned: bound, values }.condition(condition)
}

fn listed(mut items: Vec<String>, conjunction: &str) -> String {
    let last = items.pop().unwrap_or_default();
    match items.len() {
        0 => last,
        1 if !items[0].contains(" and ") => format!("{} {conjunction} {last}", items[0]),
        _ => format!("{}, {conjunction} {last}", items.join(", ")),
    }
}

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

impl Wording<'_> {
    /// Atoms come first, since they bring in what the other conditions speak of.
    fn body(&mut self, body: &[Condition]) -> String {
        let (atoms, others): (Vec<_>, Vec<_>) = body.iter().partition(|condition| condition.atom().is_some());
        listed(atoms.into_iter().chain(others).map(|condition| self.condition(condition)).collect(), "and")
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let not = |negated: &bool| if *negated { "not " } else { "" };
        let words = match &condition.form {
            Form::Atom(atom) => self.atom(atom, true),
            Form::Not(body) => match &body[..] {
                [Condition { form: Form::Atom(atom), .. }] => self.atom(atom, false),
                _ => format!("it is not so that ({})", self.body(body)),
            },
            Form::Assign { target, value } => format!("{} is {}", self.expr(target), self.expr(value)),
            Form::Aggregate { target, function, over, body } => {
                let what = match (function, over.as_ref().map(|over| self.expr(over))) {
                    (_, None) => "the count of".to_owned(),
                    (Function::Count, Some(over)) => format!("the number of different values of {over} in"),
                    (Function::Sum, Some(over)) => format!("the sum of {over} over"),
                    (Function::Min, Some(over)) => format!("the least {over} in"),
                    (Function::Max, Some(over)) => format!("the greatest {over} in"),
                };
                format!("{} is {what} the cases where ({})", self.expr(target), self.body(body))
            }
            Form::Compare { left, comparison, right } => {
                let verb = match (comparison, left.of_type == Type::Time) {
                    (Comparison::Equal, _) => "is",
                    (Comparison::Unequal, _) => "is not",
                    (Comparison::Less, false) => "is under",
                    (Comparison::AtMost, false) => "is at most",
                    (Comparison::Greater, false) => "is over",
                    (Comparison::AtLeast, false) => "is at least",
                    (Comparison::Less, true) => "is before",
                    (Comparison::AtMost, true) => "is no later than",
                    (Comparison::Greater, true) => "is after",
                    (Comparison::AtLeast, true) => "is no earlier than",
                };
                format!("{} {verb} {}", self.expr(left), self.expr(right))
            }
            Form::In { value, negated, list } => {
                let mut members: Vec<_> = list.iter().take(12).map(|member| self.expr(member)).collect();
                members.extend((list.len() > 12).then(|| format!("one of {} more", list.len() - 12)));
                format!("{} is {}{}", self.expr(value), not(negated), listed(members, "or"))
            }
            Form::Like { value, negated, pattern } => {
                format!("{} is {}like {pattern:?}", self.expr(value), not(negated))
            }
        };
        self.mentioned |= condition.gives;
        words
    }

    fn atom(&self, atom: &Atom, holds: bool) -> String {
        if atom.is_helper() {
            return format!("{} {}", self.call(atom), if holds { "holds" } else { "does not hold" });
        }
        let relation = self.program.relation(atom);
        let fields = listed(atom.fields.iter().map(|(field, term)| self.field(field, term)).collect(), "and");
        let noun = match relation.origin {
            Origin::Payout if fields.is_empty() => {
                return format!("there is {} payout", if holds { "a" } else { "no" });
            }
            Origin::Payout => return format!("the payout {} {fields}", if holds { "has" } else { "does not have" }),
            Origin::Approval => "approval that counts".to_owned(),
            _ if relation.latest_by.is_some() => format!("latest {}", relation.name),
            _ => relation.name.clone(),
        };
        let noun = if holds { with_article(&noun) } else { format!("no {noun}") };
        let window = atom.within.map(|window| format!(" in the last {window}")).unwrap_or_default();
        format!("there is {noun}{window}{}{fields}", if fields.is_empty() { "" } else { " with " })
    }

    fn field(&self, field: &Name, term: &Expr) -> String {
        let name = &field.text;
        let noun = || with_article(if name == "at" { "time" } else { name });
        let Node::Variable(variable) = &term.node else {
            return if term.literal().is_some() { format!("{name} {}", self.expr(term)) } else { noun() };
        };
        match (self.value(variable), self.mentioned >> variable.index & 1 == 1) {
            (Some(value), _) => format!("{name} {value}"),
            (None, true) if variable.text == *name => format!("that {name}"),
            (None, true) => format!("{name} equal to {}", variable.text),
            (None, false) if variable.text == *name && name != "at" => noun(),
            (None, false) => format!("{} called {}", noun(), variable.text),
        }
    }

    fn call(&self, atom: &Atom) -> String {
        let argument = |term: &Expr| match &term.node {
            Node::Variable(variable) => self.value(variable).unwrap_or(&variable.text).to_owned(),
            _ => self.expr(term),
        };
        let arguments: Vec<_> = atom.fields.iter().map(|(_, term)| argument(term)).collect();
        format!("{}({})", atom.relation.text, arguments.join(", "))
    }

    fn value(&self, variable: &Name) -> Option<&str> {
        self.values.get(variable.index)?.as_deref()
    }

    fn expr(&self, expr: &Expr) -> String {
        match &expr.node {
            Node::Variable(variable) => match self.value(variable) {
                Some(value) => format!("{} ({value})", variable.text),
                None => variable.text.to_string(),
            },
            Node::Literal(value) => value.quoted(),
            Node::Any => "anything".to_owned(),
            Node::Now => "now".to_owned(),
            Node::Arithmetic(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| match side.node {
                    Node::Arithmetic(..) => format!("({})", self.expr(side)),
                    _ => self.expr(side),
                });
                match operator {
                    Operator::Plus => format!("{left} plus {right}"),
                    Operator::Minus => format!("{left} less {right}"),
                    Operator::Times => format!("{left} times {right}"),
                }
            }
            Node::Clock(part, time, zone) => {
                let part = if *part == ClockPart::Hour { "hour" } else { "weekday (Monday is 1)" };
                format!("the {part} of {} in {}", self.expr(time), zone.iana_name().unwrap_or("UTC"))
            }
        }
    }
}
