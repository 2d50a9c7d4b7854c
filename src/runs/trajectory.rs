//! Tells which format a trajectory file is in, and how many runs it holds.

use std::path::Path;

use serde_json::Value;

use super::json::Strict;
use super::node::Node;
use super::source::{RUN_FILE_BYTES, Source};
use super::spans::export::{self, Span};
use super::{Event, Trace, chat, native, spans};
use crate::failure::Failure;

/// Where an object that stands for a whole run keeps its messages.
const LISTS: [&str; 2] = ["messages", "traj"];
const NO_EVENTS: &str = "a trajectory needs at least one event";

/// A run's trace, and the name that the file gives it, if any.
pub(super) type Named = (Option<String>, Trace);

struct File {
    source: Source,
    /// Where each line feed is.
    line_ends: Vec<usize>,
}

/// One trace as it is read. Its first entry settles the format.
#[derive(Default)]
struct Reader {
    native: native::Reader,
    chat: chat::Reader,
    is_chat: Option<bool>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Named>, Failure> {
    let source = Source::read(path, RUN_FILE_BYTES)?;
    let file = File { line_ends: memchr::memchr_iter(b'\n', source.text.as_bytes()).collect(), source };
    let mut values = file.values().peekable();
    // Events can be very many, and are read one at a time.
    if matches!(values.peek(), Some(Ok((_, first))) if native::is_event(first)) {
        let mut reader = native::Reader::default();
        for placed in values {
            let (raw, value) = placed?;
            reader.push(value, raw, file.line(raw)).map_err(|cause| file.fault(raw, None, cause))?;
        }
        return Ok(vec![(None, file.trace(reader.events, false)?)]);
    }
    let nodes = values.map(|placed| Node::of_checked(placed?.0).map_err(|error| file.source.json_fault(&error)));
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
    let mut wholes = Vec::new();
    for node in &nodes {
        match node.as_list() {
            Some(items) if items.first().is_some_and(export::is_export) || are_runs(items) => wholes.extend(items),
            _ => wholes.push(node),
        }
    }
    if wholes.first().is_some_and(|first| export::is_export(first) && !is_run(first)) {
        return file.spans(&wholes);
    }
    if !are_runs(&nodes) {
        return Ok(vec![(None, file.entries(nodes.iter().map(|node| (None, node)))?)]);
    }
    wholes.chunk_by(|earlier, later| continues(earlier, later)).map(|parts| file.run(parts)).collect()
}

fn is_run(value: &Node) -> bool {
    value.as_list().is_some() || LISTS.iter().any(|key| value[key].as_list().is_some()) || is_response(value)
}

/// A response among loose items is a part of their run.
fn are_runs(values: &[Node]) -> bool {
    values.first().is_some_and(|first| if is_response(first) { values.iter().all(is_run) } else { is_run(first) })
}

/// A response of OpenAI's Responses API, a request to it, or both in one object.
fn is_response(value: &Node) -> bool {
    value.any(&["type", "role", "messages", "traj", "eventId"]).is_null()
        && ["input", "output"].iter().any(|key| value[key].as_list().is_some())
}

fn continues(earlier: &Node, later: &Node) -> bool {
    later["previous_response_id"].as_str().is_some_and(|id| earlier["id"].as_str() == Some(id))
}

fn response_items<'n, 't>(response: &'n Node<'t>) -> Result<impl Iterator<Item = &'n Node<'t>>, String> {
    let input = if response["input"].as_str().is_some() { &[] } else { response.list("input")? };
    Ok(input.iter().chain(response.list("output")?))
}

/// Benchmarks name a run by its task and trial.
fn name(run: &Node) -> Option<String> {
    match (run["task_id"].word(), run["trial"].word()) {
        ("", _) => Some(run["id"].word()).filter(|id| !id.is_empty()).map(str::to_owned),
        (task, "") => Some(task.to_owned()),
        (task, trial) => Some(format!("{task}/{trial}")),
    }
}

impl File {
    /// Each top-level value with its text, whether on a line of its own or spread over many.
    fn values(&self) -> impl Iterator<Item = Result<(&str, Value), Failure>> {
        let text = self.source.text.as_str();
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Strict>();
        std::iter::from_fn(move || {
            let rest = text[stream.byte_offset()..].trim_start();
            Some(match stream.next()? {
                Ok(Strict(value)) => Ok((&text[text.len() - rest.len()..stream.byte_offset()], value)),
                Err(error) if error.line() > self.line(rest) => {
                    let (fault, line) = (self.source.json_fault(&error), self.line(rest));
                    Err(Failure::new(format_args!("{fault}, in the value from line {line}")))
                }
                Err(error) => Err(self.source.json_fault(&error)),
            })
        })
    }

    /// The line on which a slice of this file's text starts.
    fn line(&self, slice: &str) -> usize {
        let offset = slice.as_ptr().addr().saturating_sub(self.source.text.as_ptr().addr());
        1 + self.line_ends.partition_point(|end| *end < offset)
    }

    fn fault(&self, slice: &str, entry: Option<usize>, cause: String) -> Failure {
        let entry = entry.map(|entry| format!(": entry {entry}")).unwrap_or_default();
        Failure::at(format_args!("{}:{}{entry}", self.source.name, self.line(slice)), cause)
    }

    /// One object or array, or responses of which each continues the one before.
    fn run(&self, parts: &[&Node]) -> Result<Named, Failure> {
        let mut entries = Vec::new();
        for part in parts {
            match LISTS.iter().find_map(|key| part[key].as_list()).or(part.as_list()) {
                Some(list) => entries.extend((1..).map(Some).zip(list)),
                None if is_response(part) => entries.push((None, *part)),
                None => return Err(self.fault(part.raw, None, "a run needs an array `messages`".to_owned())),
            }
        }
        Ok((name(parts[0]), self.entries(entries.into_iter())?))
    }

    fn entries<'n>(&self, entries: impl Iterator<Item = (Option<usize>, &'n Node<'n>)>) -> Result<Trace, Failure> {
        let mut reader = Reader::default();
        for (number, entry) in entries {
            if !is_response(entry) {
                self.push(&mut reader, number, entry)?;
                continue;
            }
            let items = response_items(entry).map_err(|cause| self.fault(entry.raw, number, cause))?;
            for (number, item) in (1..).zip(items) {
                self.push(&mut reader, Some(number), item)?;
            }
        }
        match reader.is_chat {
            Some(true) => self.trace(reader.chat.finish(), true),
            _ => self.trace(reader.native.events, false),
        }
    }

    fn push(&self, reader: &mut Reader, number: Option<usize>, entry: &Node) -> Result<(), Failure> {
        let line = self.line(entry.raw);
        let pushed = if *reader.is_chat.get_or_insert_with(|| entry.any(&native::MARKS).is_null()) {
            reader.chat.push(entry, line)
        } else {
            let value = serde_json::from_str(entry.raw).map_err(|error| error.to_string());
            value.and_then(|value| reader.native.push(value, entry.raw, line))
        };
        pushed.map_err(|cause| self.fault(entry.raw, number, cause))
    }

    fn spans(&self, exports: &[&Node]) -> Result<Vec<Named>, Failure> {
        let mut all = Vec::new();
        for value in exports {
            if !export::is_export(value) {
                return Err(self.fault(value.raw, None, "the file starts with spans, but this is not one".to_owned()));
            }
            for record in export::records(value).map_err(|cause| self.fault(value.raw, None, cause))? {
                all.push(
                    Span::read(record, self.line(record.raw)).map_err(|cause| self.fault(record.raw, None, cause))?,
                );
            }
        }
        let runs = spans::runs(&all)
            .map_err(|(line, cause)| Failure::at(format_args!("{}:{line}", self.source.name), cause))?;
        if runs.is_empty() {
            return Err(self.source.fault(format_args!("{NO_EVENTS}, and no span here has a tool call or a message")));
        }
        Ok(runs
            .into_iter()
            .map(|(name, events)| ((!name.is_empty()).then_some(name), Trace::new(events, true)))
            .collect())
    }

    fn trace(&self, events: Vec<Event>, is_chat: bool) -> Result<Trace, Failure> {
        if events.is_empty() { Err(self.source.fault(NO_EVENTS)) } else { Ok(Trace::new(events, is_chat)) }
    }
}
