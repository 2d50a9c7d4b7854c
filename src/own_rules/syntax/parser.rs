//! Steps through tokens, and says what was expected where they go wrong.

use super::lexer::{Class, Token, token_at};
use super::{Expr, Name, Node};
use crate::limits;
use crate::model::text::quoted;
use crate::own_rules::diagnostic::Problem;
use crate::own_rules::source::Place;

const NEVER_VARIABLES: [&str; 10] = ["now", "true", "false", "not", "count", "sum", "min", "max", "hour", "weekday"];

pub(super) type Parsed<T> = Result<T, Problem>;

pub(super) struct Parser<'s> {
    source: &'s str,
    pub(super) next: Token<'s>,
    /// The token that was taken last.
    pub(super) last: Place,
    pub(super) depth: usize,
    /// How many conditions this clause has, and how many operators this condition has, so far.
    pub(super) conditions: usize,
    pub(super) operators: usize,
}

impl<'s> Parser<'s> {
    pub(super) fn new(file: usize, source: &'s str) -> Self {
        let next = token_at(file, source, 0);
        Self { source, next, last: next.place, depth: 0, conditions: 0, operators: 0 }
    }

    pub(super) fn after_next(&self) -> Token<'s> {
        token_at(self.last.file, self.source, self.next.place.end)
    }

    pub(super) fn take(&mut self) -> Token<'s> {
        let taken = self.next;
        (self.last, self.next) = (taken.place, self.after_next());
        taken
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.next.text == text;
        if is_next {
            self.take();
        }
        is_next
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Problem {
        let Token { class, text, place, .. } = self.next;
        let found = match class {
            Class::End => return Problem::new(self.last, format!("expected {what} after this, but the file ends")),
            Class::Stray if text.starts_with('"') => {
                return Problem::new(place, "this string has no end").help("close it with `\"` on the same line");
            }
            Class::String => "a string".to_owned(),
            _ => format!("`{}`", quoted(text).trim_matches('"')),
        };
        let problem = Problem::new(place, format!("expected {what}, found {found}"));
        match text {
            "/" | "%" => problem.help("there is no division; multiply the other side, as in `amount * 2 > total`"),
            "&" | "and" => problem.help("put a comma between conditions that must all hold"),
            "|" | "or" => problem.help("for alternatives, write two clauses with the same name, or use `in [...]`"),
            "'" | "“" | "”" => problem.help("strings take plain double quotes"),
            "#" => problem.help("a comment starts with `//`"),
            ":" if self.after_next().text == "-" => problem.help("a body starts with `<-`"),
            "=" => problem.help("to compare, write `==`"),
            "not" => problem.help("to say that there is no such row, write `!` before the atom"),
            "within" => problem.help("`within` follows an atom of `refund`, `approval` or a kind, inside any braces"),
            _ => problem,
        }
    }

    /// Items between commas, up to and including `close`.
    pub(super) fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.next.text != close {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// A list of fields or arguments in brackets.
    pub(super) fn fields<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let (open, fields) = (self.last, self.list(")", item)?);
        if fields.len() > limits::RULE_PARTS {
            return Err(Problem::over_limit(open, limits::RULE_PARTS, "fields"));
        }
        Ok(fields)
    }

    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::RULE_NESTING {
            return Err(Problem::over_limit(self.last, limits::RULE_NESTING, "levels of nesting"));
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn word(&mut self, what: &str) -> Parsed<Name> {
        if self.next.class != Class::Word {
            return Err(self.expected(what));
        }
        let Token { text, place, .. } = self.take();
        if text.len() > limits::RULE_NAME_BYTES {
            return Err(Problem::over_limit(place, limits::RULE_NAME_BYTES, "bytes in a name"));
        }
        Ok(Name { text: text.into(), place, index: 0 })
    }

    pub(super) fn field_name(&mut self) -> Parsed<Name> {
        if self.next.text.contains('.') { Err(self.expected("a field's name")) } else { self.word("a field's name") }
    }

    pub(super) fn string(&mut self, what: &str) -> Parsed<String> {
        if self.next.class != Class::String {
            return Err(self.expected(what));
        }
        let Token { text, place, .. } = self.take();
        let string: String = serde_json::from_str(text).map_err(|_| {
            Problem::new(place, "this string has a bad escape or a control character")
                .help(r#"strings have JSON's escapes, such as \", \\, \t and \u00e9"#)
        })?;
        if string.len() > limits::ID_BYTES {
            return Err(Problem::over_limit(place, limits::ID_BYTES, "bytes in a string"));
        }
        Ok(string)
    }
}

pub(super) fn is_snake_case(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_lowercase() || letter == '_';
    text != "_"
        && text.starts_with(is_letter)
        && text.chars().all(|letter| is_letter(letter) || letter.is_ascii_digit())
}

pub(super) fn variable(name: Name) -> Parsed<Expr> {
    let Name { text, place, .. } = &name;
    if NEVER_VARIABLES.contains(&text.as_str()) {
        let help = match text.as_str() {
            "count" | "sum" | "min" | "max" => format!("write `n = {text}(x) {{ ... }}`, or for a field `{text}: n`"),
            "not" => "to say that there is no such row, write `!` before the atom".to_owned(),
            _ => format!("choose another name; for a field, write `{text}: x`"),
        };
        return Err(Problem::new(*place, format!("`{text}` cannot be a variable")).help(help));
    }
    if !is_snake_case(text) {
        let problem = Problem::new(*place, format!("`{text}` cannot be a variable"));
        return Err(problem.help("variables are in snake_case, and text goes in double quotes"));
    }
    Ok(Expr::new(*place, Node::Variable(name)))
}
