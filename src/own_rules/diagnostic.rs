//! Errors and warnings about rule files, each with its line and a caret.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::source::{Location, Place, Sources};
use crate::Error;
use crate::model::text::{self, Safe};

/// More errors than this are seldom read, and often follow from the first.
pub(super) const MOST_ERRORS: usize = 10;

/// An error or a warning that has yet to be laid out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Problem {
    place: Place,
    cause: String,
    help: Option<String>,
}

/// An error or a warning. It prints as a compiler's does, on several lines that are safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Diagnostic {
    pub(crate) location: Location,
    pub(crate) cause: String,
    pub(crate) help: Option<String>,
    printed: String,
}

/// Why rule files were refused: one error or more, in the order of the files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RuleErrors(pub(crate) Vec<Diagnostic>);

impl Problem {
    pub(super) fn new(place: Place, cause: impl Into<String>) -> Self {
        Self { place, cause: cause.into(), help: None }
    }

    pub(super) fn over_limit(place: Place, limit: usize, what: &str) -> Self {
        Self::new(place, format!("this passes the limit of {limit} {what}"))
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the known name that `written` may be a slip for, in place of any other help.
    pub(super) fn or_spelling<'k>(self, written: &str, known: impl IntoIterator<Item = &'k str>) -> Self {
        let (known, lower): (Vec<_>, _) =
            (known.into_iter().filter(|name| *name != written).collect(), text::folded(written));
        let slips = |name: &str| strsim::osa_distance(&lower, &text::folded(name));
        match known.into_iter().min_by_key(|name| slips(name)).filter(|name| slips(name) <= written.len() / 3) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub(super) fn into_warning(self, sources: &Sources) -> Diagnostic {
        self.lay_out(Level::WARNING, sources)
    }

    fn lay_out(self, level: Level, sources: &Sources) -> Diagnostic {
        let Self { place, cause, help } = self;
        let (location, (_, line)) = (sources.locate(place), sources.line(place));
        let shown = |end: usize| Safe(sources.text(Place { end, ..line }).replace(['\t', '\r'], " ")).to_string();
        let span = shown(place.start).len()..shown(place.end.min(line.end)).len();
        let snippet = Snippet::source(shown(line.end))
            .line_start(location.line)
            .path(Safe(&location.file).to_string())
            .annotation(AnnotationKind::Primary.span(span));
        let advice = help.iter().map(|help| Level::HELP.message(Safe(help).to_string()));
        let report = level.primary_title(Safe(&cause).to_string()).element(snippet).elements(advice);
        Diagnostic { printed: Renderer::plain().render(&[report]), location, cause, help }
    }
}

impl RuleErrors {
    pub(super) fn new(mut problems: Vec<Problem>, sources: &Sources) -> Self {
        problems.sort();
        problems.dedup();
        Self(problems.into_iter().take(MOST_ERRORS).map(|problem| problem.lay_out(Level::ERROR, sources)).collect())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.printed)
    }
}

impl fmt::Display for RuleErrors {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.iter().map(|error| error.printed.as_str()).collect::<Vec<_>>().join("\n\n"))
    }
}

/// The cause leaves out the first "error: ", which whoever prints an error adds.
impl From<RuleErrors> for Error {
    fn from(errors: RuleErrors) -> Self {
        Self::Policy { line: None, cause: errors.to_string().trim_start_matches("error: ").to_owned() }
    }
}
