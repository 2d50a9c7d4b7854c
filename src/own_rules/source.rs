//! Rule files, and places in them.

use std::fmt;

/// A rule file, under the name that messages should show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RuleFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

/// A range of bytes in one of the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub(super) file: usize,
    pub(super) start: usize,
    pub(super) end: usize,
}

/// Where something starts, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

pub(super) struct Sources {
    pub(super) files: Vec<RuleFile>,
    /// Where each line of each file starts.
    lines: Vec<Vec<usize>>,
}

impl Place {
    pub(super) fn to(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }
}

impl Sources {
    pub(super) fn new(files: Vec<RuleFile>) -> Self {
        let starts =
            |file: &RuleFile| [0].into_iter().chain(file.text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { lines: files.iter().map(starts).collect(), files }
    }

    pub(super) fn text(&self, place: Place) -> &str {
        &self.files[place.file].text[place.start..place.end]
    }

    /// The number of the line on which the place starts, and all of that line.
    pub(super) fn line(&self, place: Place) -> (usize, Place) {
        let (starts, text) = (&self.lines[place.file], &self.files[place.file].text);
        let number = starts.partition_point(|start| *start <= place.start);
        let end = starts.get(number).map_or(text.len(), |next| next - 1);
        (number, Place { start: starts[number - 1], end, ..place })
    }

    pub(super) fn locate(&self, place: Place) -> Location {
        let (line, whole) = self.line(place);
        let column = self.text(Place { end: place.start, ..whole }).chars().count() + 1;
        Location { file: self.files[place.file].name.clone(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}
