//! Tells which format a trajectory file is in, and how many runs it holds.

use std::path::Path;

use serde_json::Value;

use super::json::Strict;
use super::source::{RUN_FILE_BYTES, Source};
use super::{Trace, chat, native};
use crate::failure::Failure;

/// Where an object that stands for a whole run keeps its messages.
const LISTS: [&str; 2] = ["messages", "traj"];

/// A value, and where it is.
type Placed = Result<(Place, Value), Failure>;

#[derive(Clone, Copy)]
struct Place {
    line: usize,
    /// Its number in an array, where the line is that of the array.
    entry: Option<usize>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Trace>, Failure> {
    let source = Source::read(path, RUN_FILE_BYTES)?;
    let mut values = values(&source).peekable();
    if !matches!(values.peek(), Some(Ok((_, first))) if is_run(first)) {
        return Ok(vec![trace(&source, values)?]);
    }
    let mut traces = Vec::new();
    for placed in values {
        let (Place { line, .. }, value) = placed?;
        let runs = match value {
            Value::Array(runs) if runs.first().is_some_and(is_run) => runs,
            run => vec![run],
        };
        for run in runs {
            let fault = || Failure::at(format_args!("{}:{line}", source.name), "a run needs an array `messages`");
            let entries = (1..).zip(entries(run).ok_or_else(fault)?);
            traces.push(trace(&source, entries.map(|(entry, value)| Ok((Place { line, entry: Some(entry) }, value))))?);
        }
    }
    Ok(traces)
}

fn is_run(value: &Value) -> bool {
    value.is_array() || LISTS.iter().any(|key| value[key].is_array())
}

fn entries(mut run: Value) -> Option<Vec<Value>> {
    let list = LISTS.iter().find(|key| run[key].is_array()).map(|key| run[key].take());
    if let Value::Array(entries) = list.unwrap_or(run) { Some(entries) } else { None }
}

/// Each top-level value, whether on a line of its own or spread over many.
fn values(source: &Source) -> impl Iterator<Item = Placed> {
    let text = source.text.as_str();
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Strict>();
    let (mut counted, mut line) = (0, 1);
    std::iter::from_fn(move || {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
        counted = start;
        Some(match stream.next()? {
            Ok(Strict(value)) => Ok((Place { line, entry: None }, value)),
            Err(error) if error.line() > line => {
                Err(Failure::new(format_args!("{}, in the value from line {line}", source.json_fault(&error))))
            }
            Err(error) => Err(source.json_fault(&error)),
        })
    })
}

fn trace(source: &Source, entries: impl Iterator<Item = Placed>) -> Result<Trace, Failure> {
    let (mut native, mut chat, mut is_chat) = (native::Reader::default(), chat::Reader::default(), None);
    for placed in entries {
        let (Place { line, entry }, value) = placed?;
        let pushed = match *is_chat.get_or_insert_with(|| !native::is_event(&value)) {
            true => chat.push(&value),
            false => native.push(value),
        };
        pushed.map_err(|cause| {
            let entry = entry.map(|entry| format!(": entry {entry}")).unwrap_or_default();
            Failure::at(format_args!("{}:{line}{entry}", source.name), cause)
        })?;
    }
    let is_chat = is_chat == Some(true);
    match if is_chat { chat.events } else { native.events } {
        events if events.is_empty() => Err(source.fault("a trajectory needs at least one event")),
        events => Ok(Trace::new(events, is_chat)),
    }
}
