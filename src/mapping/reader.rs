//! The mapping language's values and filters on their own, for a file format that is built on it.

use super::file::{Choices, Pairs};
use super::filter::Filter;
use super::paths::{Paths, Scope, Values};
use super::template::Template;
use crate::Error;
use crate::model::json;

/// The paths of some templates and filters, which it finds in one walk over a record.
pub(crate) struct Reader {
    paths: Paths,
    scope: Scope,
}

/// What one record has at a reader's paths. Give it only that reader's templates and filters.
pub(crate) struct Reading<'t>(Values<'t>);

impl Reader {
    pub(crate) fn new() -> Self {
        let mut paths = Paths::default();
        let record = paths.root();
        Self { paths, scope: Scope { record, item: record } }
    }

    /// `key` names the template in an error.
    pub(crate) fn template(&mut self, key: &str, text: &str) -> Result<Template, String> {
        let parse = if key == "currency" { Template::parse } else { Template::parse_braced };
        parse(text, self.scope, &mut self.paths).map_err(|cause| format!("`{key}`: {cause}"))
    }

    pub(crate) fn filter(&mut self, when: Pairs<Choices>, unless: Pairs<Choices>) -> Result<Filter, String> {
        Filter::parse(when, unless, self.scope, &mut self.paths)
    }

    /// For records that can have only these keys.
    pub(crate) fn check_paths_start_with(&self, keys: &[&str]) -> Result<(), String> {
        self.paths.check_keys(self.scope.record, keys)
    }

    pub(crate) fn read<'t>(&'t self, record: &'t str) -> Result<Reading<'t>, Error> {
        let mut values = Values::new(&self.paths, false);
        values.read_json(self.scope.record, record).ok_or_else(|| json::fault(record))?;
        Ok(Reading(values))
    }

    /// A key that is found at a path although it is spelt otherwise, as `Amount` is at `amount`.
    pub(crate) fn loosely_spelt_key(&self, record: &str) -> Option<String> {
        self.paths.loosely_spelt_key(self.scope.record, record)
    }
}

impl<'t> Reading<'t> {
    pub(crate) fn text(&self, template: &'t Template) -> Result<Option<String>, Error> {
        Ok(template.fill(&self.0).read(&template.name)?.map(str::to_owned))
    }

    pub(crate) fn passes(&self, filter: &'t Filter) -> Result<bool, Error> {
        filter.passes(&self.0)
    }
}
