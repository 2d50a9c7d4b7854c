//! Turns a batch of records into observations. Batches are independent, so any thread can do it.

use std::ops::Range;
use std::sync::{Arc, OnceLock, mpsc};

use jiff::tz::TimeZone;

use super::cut::{Batch, Frame, Table};
use super::entry::ParsedRecord;
use super::times::Times;
use crate::mapping::{MappedObservation, Mapping, MappingOutput, ProviderMode, RecordContext, RecordOutput, Remark};
use crate::model::json::Cursor;
use crate::model::{Clock, Draft, Field, PlainReader, Speller, Time, Vocabulary, prefetch_room};
use crate::{Error, Observation, limits};

/// What Windows-1252 has where Latin-1 has control characters.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

pub(super) struct Parser {
    /// The FILE of `FILE:LINE` ids.
    pub(super) name: String,
    pub(super) mapping: Arc<Mapping>,
    /// Where to leave the header, if the log is a table.
    pub(super) header: Arc<OnceLock<String>>,
    /// Whether JSON goes through the mapping too, and not only rows.
    pub(super) maps_json: bool,
    pub(super) is_from_provider: bool,
    pub(super) zone: Option<TimeZone>,
    pub(super) vocabulary: Arc<Vocabulary>,
    /// Whether `received_at` decides the order, and so must be sound.
    pub(super) needs_order: bool,
}

#[derive(Default)]
pub(super) struct Chunk {
    pub(super) text: Arc<String>,
    pub(super) entries: Vec<ParsedRecord>,
    /// Each with its line.
    pub(super) remarks: Vec<(u64, Remark)>,
    /// The first line that was read as Windows-1252.
    pub(super) guessed_encoding: Option<u64>,
    /// The first line with a live event that gave no observation.
    pub(super) silent_live_line: Option<u64>,
    pub(super) is_listed: bool,
    pub(super) has_more: bool,
    pub(super) times: Times,
    /// Whether a provider reports on an attempt by name.
    pub(super) names_attempts: bool,
    pub(super) maker: Option<mpsc::Sender<Vec<ParsedRecord>>>,
}

/// To free another thread's memory is slow, so the entries go back to the thread that made them.
impl Drop for Chunk {
    fn drop(&mut self) {
        if let Some(maker) = self.maker.take() {
            let _ = maker.send(std::mem::take(&mut self.entries));
        }
    }
}

struct Record<'t> {
    text: &'t str,
    span: Range<usize>,
    line: u64,
    earlier_on_line: u32,
}

/// The state of one batch's parsing.
struct BatchParser<'p> {
    parser: &'p Parser,
    plain: PlainReader,
    table: Option<&'p Table>,
    speller: Speller,
    output: RecordOutput,
    chunk: Chunk,
}

impl Parser {
    pub(super) fn parse(&self, batch: Batch) -> Chunk {
        let Batch { bytes, mut frames, table, is_listed, has_more } = batch;
        if let Some(table) = &table {
            self.header.get_or_init(|| table.header.clone());
        }
        let mut chunk = Chunk::default();
        (chunk.entries, chunk.is_listed, chunk.has_more) = (Vec::with_capacity(frames.len()), is_listed, has_more);
        let text = Arc::new(
            String::from_utf8(bytes)
                .unwrap_or_else(|error| salvage(error.as_bytes(), &mut frames, table.is_some(), &mut chunk)),
        );
        let mut work = BatchParser {
            parser: self,
            plain: PlainReader::of_many_lines(
                Arc::clone(&text),
                if self.maps_json || table.is_some() { 0 } else { frames.len() },
            ),
            table: table.as_deref(),
            speller: Speller::default(),
            output: RecordOutput::default(),
            chunk,
        };
        for Frame { line, earlier_on_line, span } in frames {
            work.output.mode = None;
            let read = span.and_then(|span| {
                let record = Record { text: &text[span.clone()], span, line, earlier_on_line };
                let read = work.read(&record).or_else(|error| work.read_each_on_line(&record, error));
                read.map_err(|error| Box::new(record.placed(error)))
            });
            if let Err(error) = read {
                work.chunk
                    .entries
                    .push(ParsedRecord { mode: work.output.mode, ..ParsedRecord::new(line, 0..0, Err(error)) });
            }
        }
        let mut chunk = work.chunk;
        chunk.text = text;
        chunk.times = Times::of(&mut chunk.entries, self.is_from_provider);
        let names_attempt = |it: &Observation| it.text(Field::Ticket).is_some() && it.text(Field::Attempt).is_some();
        chunk.names_attempts =
            self.is_from_provider && chunk.entries.iter().flat_map(|entry| &entry.observation).any(names_attempt);
        chunk
    }

    fn clock(&self) -> Clock<'_> {
        Clock { zone: self.zone.as_ref(), unit: None }
    }

    /// `FILE:LINE`, or `FILE:LINE.2` for the second record on a line.
    fn place(&self, record: &Record) -> String {
        let mut place = [&self.name, ":", itoa::Buffer::new().format(record.line)].concat();
        if record.earlier_on_line > 0 {
            place.extend([".", itoa::Buffer::new().format(u64::from(record.earlier_on_line) + 1)]);
        }
        place
    }
}

impl BatchParser<'_> {
    #[inline(always)]
    fn read(&mut self, record: &Record) -> Result<(), Error> {
        if self.table.is_some() || self.parser.maps_json {
            return self.read_mapped(record);
        }
        let parser = self.parser;
        let (span, place, entries) = (record.span.clone(), || parser.place(record), &mut self.chunk.entries);
        // Its span is set after. To copy it here would wait for every earlier write, and so would a run of zeros.
        let blank = || ParsedRecord::new(record.line, span.start..span.start, Ok(self.plain.blank()));
        prefetch_room(entries);
        entries.extend(std::iter::once_with(blank));
        if let Some(ParsedRecord { observation: Ok(blank), received_at, span: own_span, .. }) = entries.last_mut()
            && let Some(read) = match parser.vocabulary.is_built_in() {
                true => self.plain.read(span, &mut self.speller, place, blank),
                false => {
                    self.plain.read_under((&parser.vocabulary, parser.clock()), span, &mut self.speller, place, blank)
                }
            }
        {
            (*own_span, *received_at) = (record.span.clone(), read);
            return Ok(());
        }
        entries.pop();
        self.read_native(record)
    }

    #[inline(never)]
    fn read_native(&mut self, record: &Record) -> Result<(), Error> {
        let (mut draft, clock, vocabulary) =
            (Draft::from_json(record.text)?, self.parser.clock(), &self.parser.vocabulary);
        let observation = draft.finish_under(vocabulary, clock, || Some(self.parser.place(record)))?;
        let received_at = self.needed(draft.received_at.read_time("received_at", clock))?;
        draft.strays.retain(|key| !vocabulary.declares(observation.kind_name(), key));
        let of_declared = draft.strays.iter().filter_map(|key| vocabulary.misspelling(&observation, key));
        let misspellings = self.speller.check(&draft).into_iter().chain(of_declared);
        self.chunk.remarks.extend(misspellings.map(|misspelling| (record.line, Remark::Misspelt(misspelling))));
        let entry = ParsedRecord::new(record.line, record.span.clone(), Ok(observation));
        self.chunk.entries.push(ParsedRecord { received_at, ..entry });
        Ok(())
    }

    /// A record gives all of its observations or none.
    #[inline(never)]
    fn read_mapped(&mut self, record: &Record) -> Result<(), Error> {
        let (parser, output) = (self.parser, &mut self.output);
        let place = || Some(parser.place(record));
        let setting = RecordContext { zone: parser.zone.as_ref(), place: &place, needs_order: parser.needs_order };
        output.products.clear();
        output.mode = None;
        match self.table {
            Some(table) => table.read(record.text, |row| parser.mapping.map_row(row, setting, output))?,
            None => parser.mapping.map_json(record.text, setting, output)?,
        }
        let (mode, entries_before) = (output.mode, self.chunk.entries.len());
        for product in output.products.drain(..) {
            match product {
                MappingOutput::MappedObservation(MappedObservation {
                    observation,
                    received_at,
                    entry,
                    reported_at,
                    starts_item,
                }) => {
                    self.chunk.entries.push(ParsedRecord {
                        received_at,
                        mapped_by: Some(entry as u32),
                        mode,
                        starts_item,
                        sort_time: reported_at.unwrap_or(Time::DAWN),
                        ..ParsedRecord::new(record.line, record.span.clone(), Ok(observation))
                    });
                }
                MappingOutput::Remark(remark) => self.chunk.remarks.push((record.line, remark)),
            }
        }
        if mode == Some(ProviderMode::Live) && self.chunk.entries.len() == entries_before {
            self.chunk.silent_live_line.get_or_insert(record.line);
        }
        Ok(())
    }

    /// A line that was taken for one object may be several, as when files with no last newline are joined.
    #[cold]
    fn read_each_on_line(&mut self, line: &Record, error: Error) -> Result<(), Error> {
        let (mut json, mut spans) = (Cursor::new(line.text), Vec::new());
        while self.table.is_none() && json.peek() == Some(b'{') {
            let Some(object) = json.value() else { return Err(error) };
            spans.push(json.place() - object.len()..json.place());
            json.take(b',');
            if spans.len() > limits::OBSERVATIONS_PER_RECORD {
                return Err(Error::too_many());
            }
        }
        if spans.len() < 2 || json.peek().is_some() {
            return Err(error);
        }
        for (earlier_on_line, span) in (line.earlier_on_line..).zip(spans) {
            let (text, span) = (&line.text[span.clone()], line.span.start + span.start..line.span.start + span.end);
            self.read(&Record { text, span, line: line.line, earlier_on_line })?;
        }
        Ok(())
    }

    fn needed(&self, received_at: Result<Option<Time>, Error>) -> Result<Option<Time>, Error> {
        if self.parser.needs_order { received_at } else { Ok(received_at.unwrap_or_default()) }
    }
}

impl Record<'_> {
    /// A column counts from the start of its record, which need not be the line's first.
    #[cold]
    fn placed(&self, error: Error) -> Error {
        match error {
            Error::Syntax { cause } if self.earlier_on_line > 0 => {
                Error::syntax(format!("after record {} of the line: {cause}", self.earlier_on_line))
            }
            other => other,
        }
    }
}

/// The text of a batch that is not all UTF-8. JSON must be, but Excel saves CSV in Windows-1252.
#[cold]
fn salvage(bytes: &[u8], frames: &mut [Frame], is_table: bool, chunk: &mut Chunk) -> String {
    let mut text = String::with_capacity(bytes.len());
    let character = |byte: &u8| match byte {
        0x80..0xA0 => WINDOWS_1252.chars().nth(usize::from(byte - 0x80)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::from(*byte),
    };
    for frame in frames {
        let Ok(span) = frame.span.clone() else { continue };
        let (record, start) = (&bytes[span], text.len());
        match str::from_utf8(record) {
            Ok(record) => text.push_str(record),
            Err(_) if is_table => {
                chunk.guessed_encoding.get_or_insert(frame.line);
                text.extend(record.iter().map(character));
            }
            Err(_) => frame.span = Err(Box::new(Error::syntax("not UTF-8 text; save the log as UTF-8"))),
        }
        frame.span.iter_mut().for_each(|span| *span = start..text.len());
    }
    text
}
