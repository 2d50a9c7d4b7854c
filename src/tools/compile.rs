//! Checks a tool map, and compiles its values and filters.

use super::file::{OutcomeFile, TestFile, ToolFile, ToolMapFile};
use super::outcome::OutcomeRules;
use super::unread::ReadPaths;
use super::{AmountSource, Pays, Tool, ToolMap};
use crate::mapping::{Filter, Invalid, Mapping, Pairs, Patterns, Reader, Template, decimals};
use crate::model::text::quoted;
use crate::model::{Clock, Currency, Kind, Misspelling, Vocabulary};

const TERMS: [&str; 8] = ["order", "amount", "amount_minor", "currency", "customer", "method", "ticket", "attempt"];
/// Where a path can start, in a call and in its result.
const CALL: [&str; 3] = ["call", "tool", "arguments"];
const RESULT: [&str; 6] = ["call", "tool", "arguments", "result", "text", "is_error"];

pub(super) fn compile(file: ToolMapFile, text: &str, vocabulary: &Vocabulary) -> Result<ToolMap, Invalid> {
    let invalid = |cause| Invalid { line: None, cause };
    let clock = file.clock.map(|clock| Clock::default().read(&clock)).transpose();
    let clock = clock.map_err(|cause| invalid(format!("`clock`: {cause}")))?;
    let decimals: Vec<_> = file.decimals.0.into_iter().map(decimals).collect::<Result<_, _>>().map_err(invalid)?;
    let (mut tools, mut first_lines) = (Vec::new(), text.lines().zip(1..).filter(|(line, _)| line.contains("tool:")));
    for entry in file.tools {
        let name = quoted(&entry.tool.0[0]);
        let line = first_lines.next().filter(|(line, _)| line.contains(&name)).map(|(_, number)| number);
        let compiled = tool(entry, &file.name, &decimals, vocabulary);
        tools.push(compiled.map_err(|cause| Invalid { line, cause: format!("tool {name}: {cause}") })?);
    }
    Ok(ToolMap { name: file.name, clock, decimals, tools })
}

fn tool(file: ToolFile, map_name: &str, decimals: &[(Currency, u32)], vocabulary: &Vocabulary) -> Result<Tool, String> {
    let meanings = [file.pays.is_some() || file.emit.is_some(), file.harmless, file.refuse.is_some()];
    if meanings.into_iter().filter(|given| *given).count() != 1 {
        return Err("give it one of `pays`, `emit`, `harmless: true` and `refuse`; `pays` may have `emit` too".into());
    }
    let mut call_reader = Reader::new();
    let read_paths = read_paths(&file);
    let filter = call_reader.filter(file.when, file.unless)?;
    let pays = match (file.pays, file.outcome) {
        (Some(terms), Some(outcome)) => Some(pays(terms, outcome, read_paths, &mut call_reader, vocabulary)?),
        (None, None) => None,
        _ => return Err("`pays` and `outcome` go together".to_owned()),
    };
    call_reader.check_paths_start_with(&CALL)?;
    let emits = file
        .emit
        .map(|emits| Mapping::of_emits((map_name, &file.tool.0[0]), emits, decimals, vocabulary))
        .transpose()?;
    emits.iter().try_for_each(|emits| emits.check_paths_start_with(&RESULT))?;
    Ok(Tool { names: Patterns::new(file.tool.0), call_reader, filter, pays, emits, refusal: file.refuse })
}

fn read_paths(file: &ToolFile) -> ReadPaths {
    let terms = |of_amount: bool| {
        let is_amount = |name: &str| ["amount", "amount_minor"].contains(&name.trim().to_lowercase().as_str());
        let terms = file.pays.iter().flat_map(|terms| &terms.0);
        terms.filter(move |(name, _)| is_amount(name) == of_amount).map(|(_, text)| text.as_str())
    };
    let tested = file.when.0.iter().chain(&file.unless.0).map(|(path, _)| path.as_str());
    ReadPaths::new(terms(true), terms(false).chain(tested))
}

fn pays(
    terms: Pairs<String>,
    outcome: OutcomeFile,
    read_paths: ReadPaths,
    reader: &mut Reader,
    vocabulary: &Vocabulary,
) -> Result<Pays, String> {
    let mut fields = Vec::new();
    for (name, text) in terms.0 {
        let name = name.trim().to_lowercase();
        check_term(&name, vocabulary)?;
        let template = reader.template(&name, &text)?;
        fields.push((name, template));
    }
    let mut take = |name: &str| Some(fields.remove(fields.iter().position(|(given, _)| given == name)?).1);
    Ok(Pays {
        order: take("order").ok_or("`pays` needs `order`")?,
        amount: amount(take("amount"), take("amount_minor"))?,
        currency: take("currency"),
        customer: take("customer"),
        method: take("method"),
        ticket: take("ticket"),
        attempt: take("attempt"),
        fields,
        read_paths,
        outcome: outcome_rules(outcome).map_err(|cause| format!("`outcome`: {cause}"))?,
    })
}

/// Any other key is a declared field, so a misspelt `amount` must not pass for one.
fn check_term(name: &str, vocabulary: &Vocabulary) -> Result<(), String> {
    let kind = Kind::RefundRequested.name();
    if TERMS.contains(&name) || vocabulary.declares(kind, name) {
        return Ok(());
    }
    let is_reserved = ["requester", "version"].contains(&name);
    if is_reserved
        || !vocabulary.may_declare(Some(kind), name)
        || TERMS.iter().any(|term| Misspelling::of(name, term).is_some())
    {
        return Err(format!(
            "`pays` has no key {}; it has {}, and the fields that own rules declare for {kind}",
            quoted(name),
            TERMS.join(", ")
        ));
    }
    Ok(())
}

fn amount(decimal: Option<Template>, minor: Option<Template>) -> Result<Option<AmountSource>, String> {
    match (decimal, minor) {
        (Some(_), Some(_)) => Err("give `amount` or `amount_minor`, not both".to_owned()),
        (Some(template), None) => Ok(Some(AmountSource { template, is_minor: false })),
        (None, minor) => Ok(minor.map(|template| AmountSource { template, is_minor: true })),
    }
}

fn outcome_rules(file: OutcomeFile) -> Result<OutcomeRules, String> {
    let mut reader = Reader::new();
    let mut template = |key, text: Option<String>| text.map(|text| reader.template(key, &text)).transpose();
    let rules = OutcomeRules {
        receipt: template("receipt", file.receipt)?,
        amount: amount(template("amount", file.amount)?, template("amount_minor", file.amount_minor)?)?,
        currency: template("currency", file.currency)?,
        succeeded: tests(file.succeeded, &mut reader)?,
        pending: tests(file.pending, &mut reader)?,
        failed: tests(file.failed, &mut reader)?,
        reader,
    };
    rules.reader.check_paths_start_with(&RESULT)?;
    Ok(rules)
}

fn tests(tests: Vec<TestFile>, reader: &mut Reader) -> Result<Vec<Filter>, String> {
    if tests.iter().any(|test| test.when.0.is_empty()) {
        return Err("an empty `when` would match every result".to_owned());
    }
    tests.into_iter().map(|test| reader.filter(test.when, test.unless)).collect()
}
