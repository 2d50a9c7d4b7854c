//! Tool maps: RON files that say what an agent's tool calls mean.
//!
//! A [`ToolMap`] turns a call and its result into observations in the native format. It does no I/O of its own,
//! so the proxy and a recorded run share it, and differ only in the [`Books`] that they give it.

mod call;
mod compile;
mod file;
mod outcome;
mod payout;
mod recorded;
#[cfg(test)]
mod tests;
mod ticket;
mod unread;

use std::path::Path;

pub(crate) use call::{Call, ToolResult};
pub(crate) use outcome::PayoutOutcome;
pub(crate) use payout::{Ask, Payout};
pub(crate) use ticket::Books;

use crate::failure::Failure;
use crate::input::read_text;
use crate::mapping::{Filter, Invalid, Mapping, Patterns, Reader, Reading, Template, from_minor, read_ron};
use crate::model::text::quoted;
use crate::model::{Amount, Currency, Money, Time, Vocabulary};
use crate::{Error, limits};

const BUILT_IN: [(&str, &str); 4] = [
    ("stripe", include_str!("../../tool-maps/stripe.ron")),
    ("paypal", include_str!("../../tool-maps/paypal.ron")),
    ("adyen", include_str!("../../tool-maps/adyen.ron")),
    ("square", include_str!("../../tool-maps/square.ron")),
];

pub(crate) struct ToolMap {
    pub(crate) name: String,
    /// The time of a recorded call that has none.
    clock: Option<Time>,
    decimals: Vec<(Currency, u32)>,
    tools: Vec<Tool>,
}

struct Tool {
    names: Patterns,
    /// For the filter and the payment's terms.
    call_reader: Reader,
    filter: Filter,
    pays: Option<Pays>,
    emits: Option<Mapping>,
    refusal: Option<String>,
}

struct Pays {
    order: Template,
    amount: Option<AmountSource>,
    currency: Option<Template>,
    customer: Option<Template>,
    method: Option<Template>,
    ticket: Option<Template>,
    attempt: Option<Template>,
    /// Declared fields of the `refund.requested`.
    fields: Vec<(String, Template)>,
    read_paths: unread::ReadPaths,
    outcome: outcome::OutcomeRules,
}

struct AmountSource {
    template: Template,
    is_minor: bool,
}

/// An entry of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ToolId(usize);

/// What a call is, by the map.
#[derive(Debug, PartialEq)]
pub(crate) enum Meaning {
    Pays(Box<Ask>),
    /// It pays nothing, and its result may give observations.
    Informs(ToolId),
    Harmless,
    /// The map refuses it or does not list it. It may move money.
    Refused(String),
}

impl ToolMap {
    /// The map that `--tools` names: a built-in one, or else a file. `vocabulary` has what own rules declare.
    pub(crate) fn load(name: &Path, vocabulary: &Vocabulary) -> Result<Self, Failure> {
        let text = match BUILT_IN.iter().find(|(known, _)| name.as_os_str().eq_ignore_ascii_case(known)) {
            Some((_, text)) => (*text).to_owned(),
            None if name.exists() => read_text(name, limits::POLICY_BYTES)?,
            None => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                return Err(Failure::in_file(name, format_args!("is no file, and no built-in tool map ({names})")));
            }
        };
        Self::from_ron(&text, vocabulary).map_err(|Invalid { line, cause }| match line {
            Some(line) => Failure::at(format_args!("{}:{line}", name.display()), cause),
            None => Failure::in_file(name, cause),
        })
    }

    fn from_ron(text: &str, vocabulary: &Vocabulary) -> Result<Self, Invalid> {
        compile::compile(read_ron(text)?, text, vocabulary)
    }

    /// By the first entry that matches.
    pub(crate) fn meaning(&self, call: &Call) -> Meaning {
        let record = call.record(None);
        for (place, tool) in self.tools.iter().enumerate().filter(|(_, tool)| tool.names.matches(&call.tool)) {
            match tool.matches(&record) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(cause) => return Meaning::Refused(format!("its arguments cannot be read: {cause}")),
            }
            return match (&tool.refusal, &tool.pays, &tool.emits) {
                (Some(reason), ..) => Meaning::Refused(reason.clone()),
                (_, Some(pays), _) => Meaning::Pays(Box::new(Ask::read(ToolId(place), tool, pays, &record))),
                (_, _, Some(_)) => Meaning::Informs(ToolId(place)),
                _ => Meaning::Harmless,
            };
        }
        Meaning::Refused(format!("the tool map {} does not list this call of {}", self.name, quoted(&call.tool)))
    }

    /// What a result tells by its entry's `emit`, as lines in the native format. An error tells nothing.
    pub(crate) fn observations(&self, tool: ToolId, call: &Call, result: &ToolResult) -> Result<Vec<String>, Error> {
        let Some(emits) = self.tools[tool.0].emits.as_ref().filter(|_| !result.is_error) else { return Ok(Vec::new()) };
        let mut observations = emits.observations_of(&call.record(Some(result)), &format!("{}-result", call.id))?;
        for observation in &mut observations {
            observation.show_every_extra();
            if let Some(at) = observation.at().or(call.at) {
                observation.set_at(at);
            }
        }
        Ok(observations.iter().map(|observation| serde_json::json!(observation).to_string()).collect())
    }

    /// An amount as a call or a result writes it.
    fn money(&self, written: &str, is_minor: bool, currency: Currency) -> Result<Money, String> {
        let stated = self.decimals.iter().find(|(listed, _)| *listed == currency);
        let amount = match is_minor {
            true => Amount::parse(&from_minor(written, stated.map_or(currency.decimals(), |(_, count)| *count))?)?,
            false => Amount::parse(written)?,
        };
        if amount == Amount::ZERO {
            return Err("the amount must be above zero".to_owned());
        }
        Money::new(amount, currency)
    }
}

impl Tool {
    fn matches(&self, record: &str) -> Result<bool, Error> {
        if self.filter.is_empty() {
            return Ok(true);
        }
        self.read_call(record)?.passes(&self.filter)
    }

    /// A server that overlooks `Amount` refunds everything, so a key must be spelt as the map has it.
    fn read_call<'t>(&'t self, record: &'t str) -> Result<Reading<'t>, Error> {
        let reading = self.call_reader.read(record)?;
        match self.call_reader.loosely_spelt_key(record) {
            Some(key) => Err(Error::field(&key, "is not spelt as the tool expects, so the server may overlook it")),
            None => Ok(reading),
        }
    }
}
