//! Checks that a call in which the map finds no amount really has none.

use serde_json::Value;

use crate::Error;

const AMOUNT_WORDS: [&str; 6] = ["amount", "amt", "total", "price", "cents", "money"];

/// The paths that an entry reads in a call, in lower case and with a dot before each step.
pub(super) struct ReadPaths {
    amount: Vec<String>,
    others: Vec<String>,
}

impl ReadPaths {
    /// From templates and the keys of filters, as they are written.
    pub(super) fn new<'t>(amount: impl Iterator<Item = &'t str>, others: impl Iterator<Item = &'t str>) -> Self {
        Self { amount: amount.flat_map(paths_in).collect(), others: others.flat_map(paths_in).collect() }
    }

    /// The call is passed on as it is, so the server would pay an amount that the map overlooks.
    pub(super) fn check_no_amount(&self, record: &str) -> Result<(), Error> {
        let record: Value = serde_json::from_str(record).map_err(|it| Error::field("arguments", it.to_string()))?;
        self.check("arguments", &record["arguments"])
    }

    fn check(&self, path: &str, value: &Value) -> Result<(), Error> {
        let members: Vec<_> = match value {
            Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
            Value::Array(items) => items.iter().enumerate().map(|(place, item)| (place.to_string(), item)).collect(),
            _ => Vec::new(),
        };
        if !members.is_empty() {
            return members.into_iter().try_for_each(|(key, member)| self.check(&format!("{path}.{key}"), member));
        }
        let lower = path.to_lowercase();
        if self.amount.iter().any(|amount| is_within(amount, &lower) || is_within(&lower, amount)) {
            return Err(Error::field(path, "holds no amount; state one, or leave it out to refund all that is left"));
        }
        if may_be_an_amount(path, value) && !self.others.iter().any(|read| is_within(&lower, read)) {
            return Err(Error::field(path, "may be an amount, but the tool map does not read it"));
        }
        Ok(())
    }
}

/// A sum or a count reads its whole array.
fn paths_in(written: &str) -> impl Iterator<Item = String> {
    let pieces = written.split(['{', '}', '|', '~', '(', ')']).map(|piece| piece.trim().trim_start_matches("$."));
    let paths = pieces.filter_map(|piece| piece.split("[]").next());
    paths.map(|path| path.to_lowercase().replace('[', ".").replace(']', "")).filter(|it| it.starts_with("arguments."))
}

fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn may_be_an_amount(path: &str, value: &Value) -> bool {
    let is_figure = match value {
        Value::Number(_) => true,
        Value::String(text) => is_figure(text),
        _ => return false,
    };
    let is_an_id = [".id", "_id", "Id", "ID"].iter().any(|end| path.ends_with(end));
    !is_an_id && (is_figure || AMOUNT_WORDS.iter().any(|word| path.to_lowercase().contains(word)))
}

/// Digits, perhaps with separators and a currency's sign or code.
fn is_figure(text: &str) -> bool {
    let letters = text.chars().filter(|it| it.is_alphabetic()).count();
    let figure = text.trim_matches(|it: char| !it.is_ascii_digit());
    let is_plain = figure.chars().all(|it| it.is_ascii_digit() || ".,' ".contains(it));
    !figure.is_empty() && is_plain && letters <= 3 && !text.trim_start().trim_start_matches('-').contains(['_', '-'])
}
