//! A server on streamable HTTP. Each message is one POST, which is never sent twice.

use std::io::{BufReader, ErrorKind};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use foldhash::HashSet;
use ureq::http::{HeaderName, HeaderValue, Request, Response};
use ureq::{Agent, Body};

use super::event_stream::EventStream;
use super::headers::{Headers, SESSION};
use super::{Event, Transport};
use crate::failure::Failure;
use crate::http_client::Endpoint;
use crate::mcp::message::{Id, Object, messages};
use crate::mcp::proxy::Proxy;
use crate::mcp::replies::{self, INTERNAL_ERROR, INVALID_REQUEST};
use crate::mcp::{GRACE, MESSAGE_BYTES};
use crate::render::terminal::warn;

/// Statuses with which a request is turned away before any tool runs.
const TURNED_AWAY: [u16; 7] = [400, 401, 403, 404, 405, 406, 415];
/// How many times in a row a stream is resumed without bringing anything.
const RESUMPTIONS: u32 = 3;

#[derive(Clone)]
pub(super) struct Connection(Arc<Shared>);

struct Shared {
    url: Endpoint,
    client: Agent,
    own_headers: Vec<(HeaderName, HeaderValue)>,
    headers: Mutex<Headers>,
    /// The keys of requests whose streams should be closed, which is how revision 2026-07-28 cancels.
    cancelled: Mutex<HashSet<String>>,
    proxy: Arc<Proxy>,
    events: Sender<Event>,
}

/// The requests of one POST that have no answer yet, each with its method.
type Unanswered = Vec<(Id, String)>;

impl Connection {
    pub(super) fn new(
        url: Endpoint,
        headers: &[String],
        proxy: Arc<Proxy>,
        events: Sender<Event>,
    ) -> Result<Self, Failure> {
        let header = |text: &String| {
            let (name, value) = text.split_once(':')?;
            Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        // The text is not echoed, as it may hold a key.
        let own_headers = headers.iter().map(header).collect::<Option<_>>();
        let own_headers = own_headers.ok_or_else(|| Failure::at("--header", "write it as NAME: VALUE, on one line"))?;
        let (client, headers, cancelled) = (url.client(None), Mutex::default(), Mutex::default());
        Ok(Self(Arc::new(Shared { url, client, own_headers, headers, cancelled, proxy, events })))
    }
}

impl Transport for Connection {
    fn send(&self, message: &[u8]) {
        let text = str::from_utf8(message).unwrap_or_default();
        if message.trim_ascii().is_empty() {
            return;
        }
        let requests = messages(text).filter_map(|it| it.id("id").zip(it.text("method"))).collect::<Unanswered>();
        let single = Object::parse(text);
        let headers = match &single {
            Some(message) => self.0.headers().for_message(message),
            None => self.0.headers().of_session(),
        };
        let (shared, body) = (Arc::clone(&self.0), message.to_vec());
        let method = single.as_ref().and_then(|message| message.text("method")).unwrap_or_default();
        // Later messages need the session, and must not overtake a notification.
        if requests.is_empty() || method == "initialize" {
            shared.post(&body, headers, requests);
        } else {
            thread::spawn(move || shared.post(&body, headers, requests));
        }
        if method == "notifications/initialized" {
            let shared = Arc::clone(&self.0);
            thread::spawn(move || shared.follow(EventStream::new(), None));
        } else if method == "notifications/cancelled" {
            let id = single.and_then(|message| message.object("params").id("requestId"));
            self.0.cancelled().extend(id.map(|id| id.key()));
        }
    }

    fn ends_by_itself(&self) -> bool {
        false
    }

    fn stop(&self) {
        let (shared, headers) = (&self.0, self.0.headers().of_session());
        if headers.iter().any(|(name, _)| name == SESSION) {
            // The server ends an idle session by itself too.
            let _ = shared.request("DELETE", headers).body(()).map(|it| shared.url.client(Some(GRACE)).run(it));
        }
    }
}

impl Shared {
    fn headers(&self) -> MutexGuard<'_, Headers> {
        self.headers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cancelled(&self) -> MutexGuard<'_, HashSet<String>> {
        self.cancelled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request(&self, method: &str, headers: Vec<(String, String)>) -> ureq::http::request::Builder {
        let request = Request::builder().method(method).uri(self.url.uri());
        let request = request.header("accept", "application/json, text/event-stream");
        let request = self.own_headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn post(&self, body: &[u8], headers: Vec<(String, String)>, mut unanswered: Unanswered) {
        let has_session = headers.iter().any(|(name, _)| name == SESSION);
        let request = self.request("POST", headers).header("content-type", "application/json").body(body);
        let response = request.map_err(ureq::Error::from).and_then(|request| self.client.run(request));
        let status = response.as_ref().ok().map(|response| response.status().as_u16());
        let (never_ran, cause) = match response {
            Ok(response) => {
                let said = self.read_answer(response, &mut unanswered);
                let status = status.unwrap_or_default();
                (TURNED_AWAY.contains(&status), format!("the server gave status {status} and no answer {said}"))
            }
            Err(error) => (was_never_sent(&error), format!("the server cannot be reached: {error}")),
        };
        if !unanswered.is_empty() || status.is_none_or(|status| status >= 300) {
            warn(cause.trim_end());
        }
        let code = if never_ran { INVALID_REQUEST } else { INTERNAL_ERROR };
        for (id, _) in unanswered.iter().filter(|(id, _)| !self.cancelled().remove(&id.key())) {
            self.proxy.take_from_server(replies::error(Some(id), code, cause.trim_end()).as_bytes());
        }
        // A client on stdio begins a new session only with a new process.
        if has_session && status == Some(404) {
            let _ = self.events.send(Event::ServerEnded(Some("the server has ended the session".to_owned())));
        }
    }

    /// Gives the start of a body that is no answer.
    fn read_answer(&self, response: Response<Body>, unanswered: &mut Unanswered) -> String {
        let session = response.headers().get(SESSION).and_then(|value| value.to_str().ok());
        if unanswered.iter().any(|(_, method)| method == "initialize") {
            self.headers().session = session.map(str::to_owned);
        }
        if is_event_stream(&response) {
            let mut stream = EventStream::new();
            self.read_events(response, &mut stream, Some(unanswered));
            if stream.last_id.is_some() && self.headers().has_handshake() && self.wants_more(unanswered) {
                thread::sleep(stream.retry_after);
                self.follow(stream, Some(unanswered));
            }
            return String::new();
        }
        let body = response.into_body().into_with_config().limit(MESSAGE_BYTES).read_to_string().unwrap_or_default();
        if messages(&body).any(|message| message.json("jsonrpc").is_some() && message.json("id").is_some()) {
            self.deliver(body.as_bytes(), unanswered);
            return String::new();
        }
        body.chars().take(200).collect()
    }

    /// Listens with GET: for these answers, or else for what the server says unasked.
    fn follow(&self, mut stream: EventStream, mut unanswered: Option<&mut Unanswered>) {
        let mut fruitless = 0;
        loop {
            let (mut headers, last_id) = (self.headers().of_session(), stream.last_id.clone());
            headers.extend(last_id.clone().map(|id| ("last-event-id".to_owned(), id)));
            match self.request("GET", headers).body(()).map(|request| self.client.run(request)) {
                Ok(Ok(response)) if is_event_stream(&response) => {
                    self.read_events(response, &mut stream, unanswered.as_deref_mut());
                    let has_news = unanswered.is_none() || stream.last_id != last_id;
                    fruitless = if has_news { 0 } else { fruitless + 1 };
                }
                // The server offers no such stream.
                Ok(Ok(_)) => return,
                _ => fruitless += 1,
            }
            if fruitless == RESUMPTIONS || unanswered.as_deref().is_some_and(|it| !self.wants_more(it)) {
                return;
            }
            thread::sleep(stream.retry_after);
        }
    }

    fn read_events(&self, response: Response<Body>, stream: &mut EventStream, mut unanswered: Option<&mut Unanswered>) {
        let read = stream.read(BufReader::new(response.into_body().into_reader()), |data| {
            self.deliver(data, unanswered.as_deref_mut().unwrap_or(&mut Vec::new()));
            unanswered.as_deref().is_none_or(|unanswered| self.wants_more(unanswered))
        });
        if let Err(cause) = read {
            warn(format_args!("the server's stream broke off: {cause}"));
        }
    }

    fn wants_more(&self, unanswered: &Unanswered) -> bool {
        unanswered.iter().any(|(id, _)| !self.cancelled().contains(&id.key()))
    }

    fn deliver(&self, data: &[u8], unanswered: &mut Unanswered) {
        if data.is_empty() {
            return;
        }
        for answer in messages(str::from_utf8(data).unwrap_or_default()).filter(|it| it.json("method").is_none()) {
            let key = answer.id("id").map(|id| id.key());
            for (_, method) in unanswered.extract_if(.., |(id, _)| Some(id.key()) == key) {
                self.headers().note_result(&method, &answer.object("result"));
            }
        }
        // On stdio a message is one line. In JSON a line end can only be space between tokens.
        let line: Vec<_> = data.iter().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte }).collect();
        self.proxy.take_from_server(&line);
    }
}

fn is_event_stream(response: &Response<Body>) -> bool {
    response.status().is_success()
        && response.body().mime_type().is_some_and(|it| it.eq_ignore_ascii_case("text/event-stream"))
}

fn was_never_sent(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(cause) => cause.kind() == ErrorKind::ConnectionRefused,
        ureq::Error::Timeout(phase) => matches!(phase, ureq::Timeout::Resolve | ureq::Timeout::Connect),
        other => matches!(other, ureq::Error::HostNotFound | ureq::Error::ConnectionFailed | ureq::Error::Http(_)),
    }
}
