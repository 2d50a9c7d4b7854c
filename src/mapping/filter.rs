//! `when` and `unless`.

use super::file::{Choices, Pairs};
use super::paths::{Paths, Scope, Values};
use super::pattern::Patterns;
use super::template::Template;
use crate::Error;

pub(crate) struct Filter {
    when: Vec<(Template, Patterns)>,
    unless: Vec<(Template, Patterns)>,
}

impl Filter {
    pub(super) fn parse(
        when: Pairs<Choices>,
        unless: Pairs<Choices>,
        scope: Scope,
        paths: &mut Paths,
    ) -> Result<Self, String> {
        let mut tests = |pairs: Pairs<Choices>| {
            let test = |(path, choices): (String, Choices)| {
                let braced = if path.contains('{') { path } else { format!("{{{path}}}") };
                Ok((Template::parse(&braced, scope, paths)?, Patterns::new(choices.0)))
            };
            pairs.0.into_iter().map(test).collect::<Result<_, String>>()
        };
        Ok(Self { when: tests(when)?, unless: tests(unless)? })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.when.is_empty() && self.unless.is_empty()
    }

    #[inline]
    pub(super) fn passes<'t>(&'t self, values: &Values<'t>) -> Result<bool, Error> {
        for (tests, wanted) in [(&self.when, true), (&self.unless, false)] {
            for (value, patterns) in tests {
                if patterns.matches(value.fill(values).read(&value.name)?.unwrap_or_default()) != wanted {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
