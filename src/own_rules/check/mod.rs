//! Turns a parsed tree into a program, or says what is wrong with it.

mod cycles;
mod names;
mod schema;
mod scopes;
mod types;

use super::diagnostic::{MOST_ERRORS, Problem, RuleErrors};
use super::program::Program;
use super::source::Sources;
use super::syntax;

pub(super) fn check(sources: Sources, built_in_reasons: &[&str]) -> Result<Program, RuleErrors> {
    let items = syntax::parse(&sources).map_err(|problems| RuleErrors::new(problems, &sources))?;
    let relations =
        schema::relations(items.events, &schema::FIRST_KINDS).map_err(|all| RuleErrors::new(all, &sources))?;
    let mut program = Program { relations, heads: Vec::new(), clauses: items.clauses, sources };
    let checked = names::resolve(&mut program, built_in_reasons)
        .and_then(|()| each(&mut program.clauses, scopes::resolve))
        .and_then(|()| cycles::check(&mut program))
        .and_then(|()| types::infer(&mut program))
        .and_then(|()| names::list_heads(&mut program));
    match checked {
        Ok(()) => Ok(program),
        Err(problems) => Err(RuleErrors::new(problems, &program.sources)),
    }
}

/// Checks every item, so that one reading reports several errors.
fn each<T>(
    items: impl IntoIterator<Item = T>,
    check: impl FnMut(T) -> Result<(), Problem>,
) -> Result<(), Vec<Problem>> {
    let problems: Vec<_> = items.into_iter().map(check).filter_map(Result::err).take(MOST_ERRORS).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
