//! A server that runs as a child process, with one message on each line.

use std::ffi::OsString;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::{Event, Transport};
use crate::failure::Failure;
use crate::http_client::TOKEN_VARIABLE;
use crate::mcp::proxy::Proxy;
use crate::mcp::{TICK, each_line};

/// How many ticks to wait for the last output of a server that has ended, or for the end of one that has no more.
const LAST_TICKS: u32 = 10;

pub(super) struct Process {
    child: Arc<Mutex<Child>>,
    input: Mutex<Option<ChildStdin>>,
}

impl Process {
    pub(super) fn start(words: &[OsString], proxy: Arc<Proxy>, events: Sender<Event>) -> Result<Self, Failure> {
        let (program, arguments) = words.split_first().ok_or_else(|| Failure::new("give the server's command"))?;
        let cannot_start = |cause| Failure::at(format_args!("cannot start {}", program.display()), cause);
        let mut command = Command::new(program);
        command.args(arguments).env_remove(TOKEN_VARIABLE).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(cannot_start)?;
        let (input, output) = (child.stdin.take(), child.stdout.take());
        let child = Arc::new(Mutex::new(child));
        let reader = thread::spawn(move || {
            output.map_or(Ok(()), |output| each_line(BufReader::new(output), |line| proxy.take_from_server(line)))
        });
        let watched = Arc::clone(&child);
        thread::spawn(move || {
            // A process of the server's can keep its output open after it has died.
            let status = || watched.lock().unwrap_or_else(PoisonError::into_inner).try_wait().ok().flatten();
            let mut ticks_left = LAST_TICKS;
            while ticks_left > 0 && !(reader.is_finished() && status().is_some()) {
                ticks_left -= u32::from(reader.is_finished() || status().is_some());
                thread::sleep(TICK);
            }
            let fault = match (reader.is_finished().then(|| reader.join()), status()) {
                (Some(Ok(Err(cause))), _) => Some(format!("cannot read from the server: {cause}")),
                (_, Some(status)) => (!status.success()).then(|| format!("the server ended with {status}")),
                (_, None) => Some("the server closed its output".to_owned()),
            };
            events.send(Event::ServerEnded(fault))
        });
        Ok(Self { child, input: Mutex::new(input) })
    }
}

impl Transport for Process {
    fn send(&self, message: &[u8]) {
        if let Some(input) = &mut *self.input.lock().unwrap_or_else(PoisonError::into_inner) {
            // If the server has gone, the thread that watches it says so.
            let _ = input.write_all(&[message, b"\n"].concat());
        }
    }

    fn end_input(&self) {
        self.input.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    fn ends_by_itself(&self) -> bool {
        true
    }

    fn stop(&self) {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        // A launcher such as npx passes this signal on to the real server, as it could not the next.
        #[cfg(unix)]
        if let Ok(None) = child.try_wait() {
            use rustix::process::{Pid, Signal, kill_process};
            let _ = kill_process(Pid::from_child(&child), Signal::TERM);
        }
        for _ in 0..LAST_TICKS {
            if !matches!(child.try_wait(), Ok(None)) {
                return;
            }
            thread::sleep(TICK);
        }
        let _ = child.kill().and_then(|()| child.wait());
    }
}
