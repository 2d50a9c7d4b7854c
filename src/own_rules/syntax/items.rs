//! Parses declarations and the heads of clauses.

use super::lexer::Class;
use super::parser::{Parsed, Parser, is_snake_case, variable};
use super::{Clause, Conclusion, Event, Expr, Items, Name, Node};
use crate::limits;
use crate::model::text::folded;
use crate::own_rules::diagnostic::{MOST_ERRORS, Problem};
use crate::own_rules::source::{Place, Sources};
use crate::own_rules::{HeadKind, Type, Value};

const ITEM_WORDS: [&str; 5] = ["event", "block", "require", "watch", "never"];

pub(in crate::own_rules) fn parse(sources: &Sources) -> Result<Items, Vec<Problem>> {
    let (mut items, mut problems, mut bytes) = (Items::default(), Vec::new(), 0);
    for (file, source) in sources.files.iter().enumerate() {
        bytes += source.text.len();
        let start = Place { file, start: 0, end: 0 };
        if bytes > limits::RULE_BYTES {
            return Err(vec![Problem::over_limit(start, limits::RULE_BYTES, "bytes in a policy's rule files")]);
        }
        if file == limits::RULE_FILES {
            return Err(vec![Problem::over_limit(start, limits::RULE_FILES, "rule files")]);
        }
        let mut parser = Parser::new(file, &source.text);
        while parser.next.class != Class::End && problems.len() < MOST_ERRORS {
            if let Err(problem) = parser.item(&mut items) {
                problems.push(problem);
                while parser.next.class != Class::End && parser.take().text != ";" {}
            }
        }
    }
    if problems.is_empty() { Ok(items) } else { Err(problems) }
}

impl Parser<'_> {
    fn item(&mut self, items: &mut Items) -> Parsed<()> {
        let (start, description) = (self.next.place, self.next.description());
        self.conditions = 0;
        if self.eat("event") {
            items.events.push(self.event(description)?);
            return self.end_of_item("`latest by` or `;`");
        }
        let conclusion = self.conclusion()?;
        let mut body = Vec::new();
        if self.eat("<-") {
            body.push(self.condition()?);
            while self.eat(",") && self.next.text != ";" {
                body.push(self.condition()?);
            }
        }
        self.end_of_item(if body.is_empty() { "`<-` or `;`" } else { "`,` or `;`" })?;
        items.clauses.push(Clause { place: start.to(self.last), description, conclusion, body, variables: Vec::new() });
        Ok(())
    }

    fn end_of_item(&mut self, what: &str) -> Parsed<()> {
        if self.eat(";") {
            Ok(())
        } else if self.next.class == Class::End || ITEM_WORDS.contains(&self.next.text) {
            Err(Problem::new(self.last, "expected `;` after this").help("every declaration and clause ends with `;`"))
        } else {
            Err(self.expected(what))
        }
    }

    fn event(&mut self, description: Option<String>) -> Parsed<Event> {
        let kind = self.word("a kind, such as `return.received`")?;
        if !kind.text.contains('.') || !kind.text.split('.').all(is_snake_case) {
            let problem = Problem::new(kind.place, format!("`{}` cannot be a kind", kind.text));
            return Err(problem.help("a kind is two or more snake_case names joined by dots, as in `return.received`"));
        }
        let fields = self.fields(|parser| {
            let (name, is_optional) = (parser.field_name()?, parser.eat("?"));
            if !parser.eat(":") {
                return Err(parser.expected("`:` and a type").help(format!("write it like `{}: id`", name.text)));
            }
            Ok((name, parser.field_type()?, is_optional))
        })?;
        let mut latest_by = None;
        if self.eat("latest") {
            self.expect("by")?;
            latest_by = Some(self.fields(Self::field_name)?);
        }
        Ok(Event { kind, description, fields, latest_by })
    }

    fn field_type(&mut self) -> Parsed<Type> {
        let Name { text, place, .. } = self.word("a type")?;
        Type::DECLARABLE.into_iter().find(|known| known.name() == text).ok_or_else(|| {
            Problem::new(place, format!("unknown type `{text}`"))
                .help("the types are id, order, text, number, bool and time")
                .or_spelling(&text, Type::DECLARABLE.map(Type::name))
        })
    }

    fn conclusion(&mut self) -> Parsed<Conclusion> {
        let kind = match self.next.text {
            "block" => HeadKind::Block,
            "watch" => HeadKind::Watch,
            "never" => HeadKind::Never,
            "require" => HeadKind::Require { count: 1, roles: Vec::new() },
            word if word.starts_with(|letter: char| letter.is_ascii_uppercase()) && self.after_next().text == "(" => {
                return Ok(Conclusion::Helper(self.atom()?));
            }
            word => {
                let problem = self.expected("`event`, `block`, `require`, `watch`, `never` or a helper");
                let problem = problem.help("a helper's name starts with a capital, as in `Vip(customer)`");
                return Err(problem.or_spelling(&word.chars().take(16).collect::<String>(), ITEM_WORDS));
            }
        };
        let kind = if self.take().text == "require" { self.requirement()? } else { kind };
        let name = self.word("a name for the rule, such as `return_first`")?;
        if !is_snake_case(&name.text) {
            return Err(Problem::new(name.place, "a rule's name is in snake_case").help("write it like `return_first`"));
        }
        Ok(Conclusion::Head { name, kind, sentence: self.sentence()? })
    }

    fn requirement(&mut self) -> Parsed<HeadKind> {
        let (mut count, mut roles) = (1, Vec::new());
        if self.next.class == Class::Figure {
            let (written, most) = (self.take().text.parse().ok(), limits::FACTS_PER_TICKET);
            count = written.filter(|count| (1..=most).contains(count)).ok_or_else(|| {
                Problem::new(self.last, format!("the number of reviewers must be a whole number from 1 to {most}"))
            })?;
            self.expect("of")?;
        }
        while roles.is_empty() || self.eat("or") {
            let role = folded(&self.string("a role in double quotes")?);
            if role.is_empty() {
                return Err(Problem::new(self.last, "a role cannot be blank"));
            }
            if roles.len() == limits::RULE_PARTS {
                return Err(Problem::over_limit(self.last, limits::RULE_PARTS, "roles"));
            }
            if !roles.contains(&role) {
                roles.push(role);
            }
        }
        if !self.eat("for") {
            return Err(self.expected("`or` or `for`").help(r#"write it like `require "lead" for over_50 "why"`"#));
        }
        Ok(HeadKind::Require { count, roles })
    }

    /// Braces around anything but a name are plain text.
    fn sentence(&mut self) -> Parsed<Vec<Expr>> {
        let (token, sentence) = (self.next, self.string("a sentence in double quotes")?);
        let words = |text: &str| Expr::new(token.place, Node::Literal(Value::Text(text.into())));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (open, _) in sentence.match_indices('{') {
            let Some((name, _)) = sentence[open + 1..].split_once('}').filter(|(name, _)| is_snake_case(name)) else {
                continue;
            };
            let start = token.text.find(&format!("{{{name}}}")).map(|at| token.place.start + at + 1);
            let place = start.map_or(token.place, |start| Place { start, end: start + name.len(), ..token.place });
            pieces.push(words(&sentence[done..open]));
            pieces.push(match name {
                "now" => Expr::new(place, Node::Now),
                _ => variable(Name { text: name.into(), place, index: 0 })?,
            });
            done = open + name.len() + 2;
        }
        pieces.push(words(&sentence[done..]));
        Ok(pieces)
    }
}
