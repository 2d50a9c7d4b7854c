//! Frames CSV and its kin, and splits a row into cells.
//!
//! It is stricter than the `csv` crate, which reads an unclosed quote to the end of the file without a word.

use std::borrow::Cow;

use super::{BYTE_ORDER_MARK, Step, Window};
use crate::mapping::{Mapping, Node, TableRow};
use crate::model::text::counted;
use crate::{Error, limits};

const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// How far down a header may be.
const TITLE_LINES: usize = 50;
const TITLE_BYTES: usize = 1 << 20;
/// How databases and spreadsheets write that there is no value.
const NOTHING: [&str; 3] = ["NULL", "null", "\\N"];

pub(crate) struct Table {
    /// The line as it was written.
    pub(in crate::input) header: String,
    separator: u8,
    headings: Vec<String>,
    columns: Vec<Option<Node>>,
}

pub(super) enum Header {
    Found(Table),
    /// The log is not a table.
    Json,
    NotYet,
}

/// Looks for a row that names the mapping's columns, and moves past it.
pub(super) fn find_header(window: &mut Window, mapping: &Mapping) -> Result<Header, Error> {
    let mut ahead = Window { ..*window };
    let mut titles: Vec<(u64, &[u8])> = Vec::new();
    while titles.len() < TITLE_LINES {
        let has_line = pass_blank_lines(&mut ahead);
        let end = memchr::memchr2(b'\n', b'\r', ahead.bytes).or(ahead.at_end.then_some(ahead.bytes.len()));
        let line = match (ahead.bytes.trim_ascii_start(), end) {
            ([b'{' | 0x1E, ..] | [b'[', b'{' | b'[' | b']' | ..=b' ', ..], _) => return Ok(Header::Json),
            (_, Some(end)) if has_line => &ahead.bytes[..end],
            _ if window.bytes.len() > TITLE_BYTES || (ahead.at_end && titles.is_empty()) => return Ok(Header::Json),
            _ if ahead.at_end => break,
            _ => return Ok(Header::NotYet),
        };
        ahead.advance(line.len());
        if let Some(table) = Table::headed_by(&String::from_utf8_lossy(line), mapping) {
            if let Some((number, _)) = titles.iter().find(|(_, title)| table.looks_like_row(title)) {
                window.line = *number;
                return Err(Error::syntax(format!("this row is above the header, which is on line {}", ahead.line)));
            }
            *window = ahead;
            return Ok(Header::Found(table));
        }
        titles.extend((!line.trim_ascii().is_empty()).then_some((ahead.line, line)));
    }
    Err(Error::syntax(format!(
        "not JSON, and not a table whose header has a column for {}; a log in another format needs --mapping",
        mapping.kind_path()
    )))
}

/// Whether a line follows.
fn pass_blank_lines(window: &mut Window) -> bool {
    loop {
        let (length, lines) = match window.bytes {
            [b'\r'] if !window.at_end => return false,
            [b'\r', b'\n', ..] => (2, 1),
            [b'\r' | b'\n', ..] => (1, 1),
            [0x1A, ..] => (1, 0),
            bytes if bytes.starts_with(BYTE_ORDER_MARK) => (BYTE_ORDER_MARK.len(), 0),
            bytes => return !bytes.is_empty() && !window.may_be_at_mark(),
        };
        window.advance(length);
        window.line += lines;
    }
}

impl Table {
    pub(crate) fn headed_by(line: &str, mapping: &Mapping) -> Option<Self> {
        let tables = SEPARATORS.into_iter().filter_map(|separator| {
            let headings: Vec<_> = split(line, separator).ok()?.into_iter().map(Cow::into_owned).collect();
            let columns: Vec<_> = headings.iter().map(|heading| mapping.column(heading)).collect();
            Some(Self { header: line.to_owned(), separator, headings, columns })
        });
        let known = |table: &Self| table.columns.iter().flatten().count();
        tables.filter(|table| known(table) > 1 && mapping.finds_kind_in(&table.columns)).max_by_key(known)
    }

    /// A title fills a cell or two. A line that fills more of the columns that are read may be data.
    fn looks_like_row(&self, line: &[u8]) -> bool {
        split(&String::from_utf8_lossy(line), self.separator).is_ok_and(|cells| {
            let read = cells.iter().zip(&self.columns).filter(|(cell, column)| column.is_some() && !cell.is_empty());
            cells.len() == self.columns.len() && read.count() > 2
        })
    }

    pub(super) fn step(&self, window: &mut Window) -> Step {
        if !pass_blank_lines(window) {
            return Step::Exhausted;
        }
        match self.row_length(window.bytes).or(window.at_end.then_some(window.bytes.len())) {
            Some(length) if length <= limits::RECORD_BYTES => Step::Lines(length),
            None if window.bytes.len() <= limits::RECORD_BYTES => Step::Exhausted,
            _ => Step::Fatal(Error::too_long()),
        }
    }

    /// A line break between quotes is part of its cell.
    fn row_length(&self, bytes: &[u8]) -> Option<usize> {
        let mut place = 0;
        loop {
            place += memchr::memchr3(b'"', b'\n', b'\r', &bytes[place..])?;
            if bytes[place] != b'"' {
                return Some(place);
            }
            let opens = bytes[..place].iter().rfind(|byte| **byte != b' ').is_none_or(|byte| *byte == self.separator);
            place += if opens { closing_quote(&bytes[place..])? + 1 } else { 1 };
        }
    }

    /// Hands `take` the row, unless it is empty or the header again.
    pub(crate) fn read(&self, text: &str, take: impl FnOnce(&TableRow) -> Result<(), Error>) -> Result<(), Error> {
        let mut cells = split(text, self.separator)?;
        if cells.iter().all(|cell| cell.is_empty()) || cells == self.headings {
            return Ok(());
        }
        // A separator at the end of each line adds no column.
        let named = self.headings.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);
        if cells.len() < named || cells.iter().skip(self.headings.len()).any(|cell| !cell.is_empty()) {
            let (found, expected) = (counted(cells.len(), "cell"), self.headings.len());
            let advice = if cells.len() < named {
                "it may be cut off"
            } else {
                "put quotes around a cell that holds the separator"
            };
            return Err(Error::syntax(format!("the row has {found}, but the header has {expected}; {advice}")));
        }
        cells.iter_mut().filter(|cell| NOTHING.contains(&&***cell)).for_each(|cell| *cell = Cow::Borrowed(""));
        take(&TableRow { headings: &self.headings, columns: &self.columns, cells: &cells, separator: self.separator })
    }
}

/// The place of the quote that closes the one at the front. A doubled quote is text.
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let mut place = 1;
    loop {
        place += memchr::memchr(b'"', &bytes[place..])?;
        if bytes.get(place + 1) != Some(&b'"') {
            return Some(place);
        }
        place += 2;
    }
}

/// Trimmed cells.
fn split(row: &str, separator: u8) -> Result<Vec<Cow<'_, str>>, Error> {
    let (mut cells, mut rest) = (Vec::with_capacity(16), row);
    loop {
        rest = rest.trim_start_matches(' ');
        let after = if rest.starts_with('"') {
            let end =
                closing_quote(rest.as_bytes()).ok_or_else(|| Error::syntax("a quote in this row is never closed"))?;
            let inside = rest[1..end].trim();
            cells.push(if inside.contains('"') { inside.replace("\"\"", "\"").into() } else { inside.into() });
            rest[end + 1..].trim_start_matches(' ')
        } else {
            let (cell, after) = rest.split_at(rest.bytes().position(|byte| byte == separator).unwrap_or(rest.len()));
            cells.push(cell.trim().into());
            after
        };
        rest = match after.strip_prefix(char::from(separator)) {
            Some(_) if cells.len() >= limits::COLUMNS => {
                return Err(Error::Limit { cause: format!("more cells than the limit of {}", limits::COLUMNS) });
            }
            Some(rest) => rest,
            None if after.is_empty() => return Ok(cells),
            None => {
                return Err(Error::syntax(
                    "text follows the closing quote of a cell; write a quote inside one as \"\"",
                ));
            }
        };
    }
}
