//! The ways to reach a server.

mod event_stream;
mod headers;
mod http;
mod stdio;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use super::proxy::Proxy;
use crate::failure::Failure;
use crate::http_client::Endpoint;

pub(crate) enum Upstream {
    /// A program and its arguments.
    Command(Vec<OsString>),
    /// Streamable HTTP. Each header is written as `NAME: VALUE`.
    Http { url: Endpoint, headers: Vec<String> },
}

pub(super) enum Event {
    ClientLeft,
    /// With the fault, unless it ended well.
    ServerEnded(Option<String>),
    #[cfg_attr(not(unix), allow(dead_code, reason = "only a signal gives it"))]
    Stopped,
}

/// It gives the proxy all that the server sends.
pub(super) trait Transport: Send + Sync {
    fn send(&self, message: &[u8]);
    /// The client will send no more.
    fn end_input(&self) {}
    fn ends_by_itself(&self) -> bool;
    fn stop(&self);
}

impl Upstream {
    pub(super) fn connect(self, proxy: Arc<Proxy>, events: Sender<Event>) -> Result<Arc<dyn Transport>, Failure> {
        Ok(match self {
            Self::Command(words) => Arc::new(stdio::Process::start(&words, proxy, events)?),
            Self::Http { url, headers } => Arc::new(http::Connection::new(url, &headers, proxy, events)?),
        })
    }
}
