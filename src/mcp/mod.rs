//! A proxy for MCP servers, which asks a gate before each tool call that pays.
//!
//! The client is on standard input and output. Its messages go through `proxy` to a `transport`, and the server's
//! come back the same way. `guard` holds the talk with the `gate`, and `calls` what is still awaited.

mod calls;
mod gate;
mod guard;
mod message;
mod proxy;
mod replies;
mod transport;
mod unrecorded;

use std::io::{self, BufRead, Read};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use gate::Gate;
pub(crate) use guard::Guard;
use proxy::Proxy;
pub(crate) use transport::Upstream;
use transport::{Event, Transport};

use crate::failure::Failure;
use crate::render::terminal::warn;

/// Bytes in one message. A result can hold a whole file.
const MESSAGE_BYTES: u64 = 256 << 20;
/// How often deadlines are looked at.
const TICK: Duration = Duration::from_millis(100);
/// How long a server has to end by itself, once the client has left and nothing is awaited.
const GRACE: Duration = Duration::from_secs(2);

/// Serves until the client or the server ends. A paying call's outcome is unknown after `timeout`.
pub(crate) fn serve(guard: Guard, upstream: Upstream, timeout: Duration) -> Result<(), Failure> {
    let proxy = Arc::new(Proxy::new(guard, timeout));
    let (events, happened) = mpsc::channel();
    stop_on_signals(events.clone()).map_err(|cause| Failure::at("cannot listen for signals", cause))?;
    let transport = upstream.connect(Arc::clone(&proxy), events.clone())?;
    thread::spawn({
        let (proxy, transport) = (Arc::clone(&proxy), Arc::clone(&transport));
        move || {
            read_client(&proxy, &*transport);
            events.send(Event::ClientLeft)
        }
    });
    let (mut client_left, mut last_busy) = (None, Instant::now());
    let fault = loop {
        match happened.recv_timeout(TICK) {
            Ok(Event::ClientLeft) => client_left = Some(Instant::now()),
            Ok(Event::ServerEnded(fault)) => break fault,
            Ok(Event::Stopped) => break None,
            Err(_) => proxy.look_at_deadlines(),
        }
        if client_left.is_none() || proxy.awaits_an_answer() {
            last_busy = Instant::now();
        }
        let grace = if transport.ends_by_itself() { GRACE } else { Duration::ZERO };
        if client_left.is_some_and(|left| left.elapsed() > timeout || last_busy.elapsed() > grace) {
            break None;
        }
    };
    proxy.close();
    transport.stop();
    fault.map_or(Ok(()), |fault| Err(Failure::new(fault)))
}

fn read_client(proxy: &Proxy, transport: &dyn Transport) {
    let read = each_line(io::stdin().lock(), |line| {
        if let Some(line) = proxy.take_from_client(line) {
            transport.send(&line);
        }
    });
    if let Err(cause) = read {
        warn(format_args!("cannot read from the client: {cause}"));
    }
    transport.end_input();
}

/// Gives each line without its end.
fn each_line(mut input: impl BufRead, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut line = Vec::new();
    while read_line(&mut input, &mut line)? {
        each(&line);
    }
    Ok(())
}

/// False at the end of the input.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    let length = input.by_ref().take(MESSAGE_BYTES).read_until(b'\n', line)?;
    if line.pop_if(|last| *last == b'\n').is_none() && length as u64 == MESSAGE_BYTES {
        return Err(io::Error::other(format!("a message is longer than the limit of {MESSAGE_BYTES} bytes")));
    }
    line.pop_if(|last| *last == b'\r');
    Ok(length > 0)
}

#[cfg(unix)]
fn stop_on_signals(events: mpsc::Sender<Event>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::spawn(move || signals.forever().try_for_each(|_| events.send(Event::Stopped)));
    Ok(())
}

/// An attempt that is cut short stays in flight, which blocks its retry too.
#[cfg(not(unix))]
fn stop_on_signals(_: mpsc::Sender<Event>) -> io::Result<()> {
    Ok(())
}
