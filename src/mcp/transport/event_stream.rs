//! Reads server-sent events.

use std::io::{self, BufRead};
use std::time::Duration;

use crate::mcp::{MESSAGE_BYTES, read_line};

/// Where a stream has got to, which is all that it takes to resume it.
pub(super) struct EventStream {
    pub(super) last_id: Option<String>,
    pub(super) retry_after: Duration,
}

impl EventStream {
    pub(super) fn new() -> Self {
        Self { last_id: None, retry_after: Duration::from_secs(1) }
    }

    /// Gives `each` the data of every event, and empty data for a comment. It stops when that returns false.
    pub(super) fn read(&mut self, mut input: impl BufRead, mut each: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        let (mut line, mut data, mut id) = (Vec::new(), Vec::new(), None);
        while read_line(&mut input, &mut line)? {
            let (field, value) = line.split_at(line.iter().position(|byte| *byte == b':').unwrap_or(line.len()));
            let value = value.get(1..).unwrap_or_default().trim_ascii_start();
            let text = || String::from_utf8_lossy(value).into_owned();
            match field {
                b"" if line.is_empty() => {
                    self.last_id = id.take().or(self.last_id.take());
                    if !each(std::mem::take(&mut data).trim_ascii_end()) {
                        break;
                    }
                }
                b"data" if (data.len() + value.len()) as u64 > MESSAGE_BYTES => {
                    return Err(io::Error::other(format!(
                        "an event is longer than the limit of {MESSAGE_BYTES} bytes"
                    )));
                }
                b"data" => data.extend([value, b"\n"].concat()),
                b"id" => id = Some(text()),
                b"retry" => self.retry_after = text().parse().map_or(self.retry_after, Duration::from_millis),
                _ => {}
            }
        }
        Ok(())
    }
}
