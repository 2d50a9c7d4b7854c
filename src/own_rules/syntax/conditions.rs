//! Parses conditions and expressions.

use jiff::tz::TimeZoneDatabase;

use super::lexer::Class;
use super::parser::{Parsed, Parser, variable};
use super::{Atom, ClockPart, Comparison, Condition, Expr, Form, Function, Name, Node, Operator};
use crate::limits;
use crate::model::Span;
use crate::model::text::{folded, quoted};
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::{Number, Value};

impl Parser<'_> {
    pub(super) fn condition(&mut self) -> Parsed<Condition> {
        let start = self.next.place;
        (self.conditions, self.operators) = (self.conditions + 1, 0);
        if self.conditions > limits::RULE_PARTS {
            return Err(Problem::over_limit(start, limits::RULE_PARTS, "conditions in a clause"));
        }
        let form = if self.eat("!") {
            match self.next.text {
                "{" => Form::Not(self.braces()?),
                _ if self.is_at_atom() => Form::Not(vec![self.condition()?]),
                _ => return Err(self.expected("an atom or `{` after `!`").help("write it like `!{ amount > 5 }`")),
            }
        } else if self.is_at_atom() {
            Form::Atom(self.atom()?)
        } else if self.next.class == Class::Word && self.after_next().text == "=" {
            self.assignment()?
        } else {
            self.test()?
        };
        Ok(Condition { place: start.to(self.last), form, needs: 0, gives: 0 })
    }

    fn is_at_atom(&self) -> bool {
        let is_function = matches!(self.next.text, "hour" | "weekday" | "count" | "sum" | "min" | "max" | "not");
        self.next.class == Class::Word && !is_function && self.after_next().text == "("
    }

    fn braces(&mut self) -> Parsed<Vec<Condition>> {
        self.expect("{")?;
        if self.next.text == "}" {
            return Err(self.expected("a condition"));
        }
        self.nested(|parser| parser.list("}", Self::condition))
    }

    pub(super) fn atom(&mut self) -> Parsed<Atom> {
        let mut atom = Atom { relation: self.word("an atom")?, fields: Vec::new(), within: None };
        if atom.is_helper() {
            if atom.relation.text.contains('.') {
                return Err(Problem::new(self.last, "a kind is in lower case, and a helper's name has no dot"));
            }
            let terms = self.fields(Self::term)?.into_iter().enumerate();
            atom.fields =
                terms.map(|(index, term)| (Name { text: "".into(), place: term.place, index }, term)).collect();
            return Ok(atom);
        }
        atom.fields = self.fields(|parser| {
            let field = parser.field_name()?;
            let term = if parser.eat(":") { parser.term()? } else { variable(field.clone())? };
            Ok((field, term))
        })?;
        if self.eat("within") {
            let problem = self.expected("a duration").help("write a whole number and s, m, h or d, as in `30d`");
            let Node::Literal(Value::Duration(span)) = self.term()?.node else { return Err(problem) };
            atom.within = Some(span);
        }
        Ok(atom)
    }

    fn term(&mut self) -> Parsed<Expr> {
        match self.next.text {
            "_" => Ok(Expr::new(self.take().place, Node::Any)),
            "true" | "false" => self.literal(),
            _ if self.next.class == Class::Word => variable(self.word("a variable")?),
            _ => self.literal(),
        }
    }

    fn literal(&mut self) -> Parsed<Expr> {
        let start = self.next.place;
        let value = match (self.next.class, self.next.text) {
            (Class::String, _) => Value::Text(self.string("a string")?.trim().into()),
            (_, "true" | "false") => Value::Bool(self.take().text == "true"),
            (Class::Figure, _) => self.figure("")?,
            (_, "-") if self.after_next().class == Class::Figure => {
                self.take();
                self.figure("-")?
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(Expr::new(start.to(self.last), Node::Literal(value)))
    }

    fn figure(&mut self, sign: &str) -> Parsed<Value> {
        let text = format!("{sign}{}", self.take().text);
        let value = match text.ends_with(char::is_alphabetic) {
            true => Span::parse(&text).map(Value::Duration),
            false => Number::parse(&text).map(Value::Number),
        };
        value.map_err(|cause| Problem::new(self.last, cause.replace("\"45m\"", "45m")))
    }

    fn assignment(&mut self) -> Parsed<Form> {
        let target = variable(self.word("a variable")?)?;
        self.expect("=")?;
        let function = match self.next.text {
            "count" => Function::Count,
            "sum" => Function::Sum,
            "min" => Function::Min,
            "max" => Function::Max,
            _ => return Ok(Form::Assign { target, value: self.expr()? }),
        };
        self.take();
        let mut over = None;
        if function != Function::Count || self.next.text == "(" {
            self.expect("(")?;
            over = Some(variable(self.word("a variable")?)?);
            self.expect(")")?;
        }
        Ok(Form::Aggregate { target, function, over, body: self.braces()? })
    }

    fn test(&mut self) -> Parsed<Form> {
        let value = self.expr()?;
        let negated = self.eat("not");
        if self.eat("like") {
            return Ok(Form::Like { value, negated, pattern: folded(&self.string("a pattern in double quotes")?) });
        }
        if self.eat("in") {
            self.expect("[")?;
            if self.next.text == "]" {
                return Err(self.expected("a value"));
            }
            return Ok(Form::In { value, negated, list: self.list("]", Self::literal)? });
        }
        let comparison = match self.next.text {
            _ if negated => return Err(self.expected("`in` or `like`")),
            "==" => Comparison::Equal,
            "!=" => Comparison::Unequal,
            "<" | "<-" => Comparison::Less,
            "<=" => Comparison::AtMost,
            ">" => Comparison::Greater,
            ">=" => Comparison::AtLeast,
            _ => return Err(self.expected("a comparison, `in` or `like`")),
        };
        if self.next.text == "<-" {
            // In `x<-5`, the minus sign belongs to the number.
            self.next.place.end -= 1;
        }
        self.take();
        Ok(Form::Compare { left: value, comparison, right: self.expr()? })
    }

    fn expr(&mut self) -> Parsed<Expr> {
        let mut sum = self.product()?;
        while matches!(self.next.text, "+" | "-") {
            let operator = if self.take().text == "+" { Operator::Plus } else { Operator::Minus };
            sum = self.operation(sum, operator, Self::product)?;
        }
        Ok(sum)
    }

    fn product(&mut self) -> Parsed<Expr> {
        let mut product = self.factor()?;
        while self.eat("*") {
            product = self.operation(product, Operator::Times, Self::factor)?;
        }
        Ok(product)
    }

    fn operation(&mut self, left: Expr, operator: Operator, right: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        self.operators += 1;
        if self.operators > limits::RULE_PARTS {
            return Err(Problem::over_limit(self.last, limits::RULE_PARTS, "operators in a condition"));
        }
        let right = right(self)?;
        Ok(Expr::new(left.place.to(right.place), Node::Arithmetic(operator, Box::new([left, right]))))
    }

    fn factor(&mut self) -> Parsed<Expr> {
        let start = self.next.place;
        let node = match self.next.text {
            "(" => {
                self.take();
                self.nested(Self::expr)?.node
            }
            "hour" if self.after_next().text == "(" => self.clock(ClockPart::Hour)?,
            "weekday" if self.after_next().text == "(" => self.clock(ClockPart::Weekday)?,
            "now" => return Ok(Expr::new(self.take().place, Node::Now)),
            "_" => return Err(self.expected("a value").help("`_` stands only in an atom")),
            _ => return self.term(),
        };
        self.expect(")")?;
        Ok(Expr::new(start.to(self.last), node))
    }

    fn clock(&mut self, part: ClockPart) -> Parsed<Node> {
        self.take();
        self.expect("(")?;
        let time = self.nested(Self::expr)?;
        self.expect(",")?;
        let name = self.string("a time zone, such as \"Europe/Berlin\"")?;
        // The machine's own zones are not used, so that a replay gives the same verdict everywhere.
        let zones = TimeZoneDatabase::bundled();
        let zone = zones.get(&name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
            let known: Vec<_> = zones.available().map(|zone| zone.to_string()).collect();
            Problem::new(self.last, format!("unknown time zone {}", quoted(&name)))
                .help("write an IANA name, such as \"Europe/Berlin\" or \"UTC\"")
                .or_spelling(&name, known.iter().map(String::as_str))
        })?;
        Ok(Node::Clock(part, Box::new(time), zone))
    }
}
