//! Posts the stored notices, oldest first, and removes each once the receiver has taken it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Announcer;
use super::wording::Wording;
use crate::gate::clock::system_time;
use crate::gate::store::{Location, Store, StoreError};
use crate::gate::{limits, tokens};
use crate::http_client::Endpoint;
use crate::model::{Span, Time};
use crate::render::terminal::{notice, warn};

const SECRET: &str = "notify_secret";
/// How many notices one gate claims at a time.
const ROUND: usize = 32;
/// Other gates leave claimed notices alone for this long. A gate starts no post once half of it has passed.
const LEASE: Span = Span::seconds(60);
const POST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE_SECONDS: i64 = 300;

/// Where notices go.
pub(crate) struct Receiver {
    pub(crate) url: Endpoint,
    pub(crate) secret: String,
    /// Where people reach Studio, for the links.
    pub(crate) site: String,
}

struct Courier {
    receiver: Receiver,
    client: ureq::Agent,
    location: Location,
    /// Dropped at any error.
    store: Option<Box<dyn Store>>,
    /// After a restart, the gate does not wait for earlier pauses and leases to end.
    has_begun: bool,
    /// While the receiver is down, no notice overtakes the one that failed.
    paused_until: Time,
    /// The last fault, until a post works again.
    fault: Option<String>,
}

pub(crate) const SECRET_VARIABLE: &str = "COUNTERSIGN_NOTIFY_SECRET";

pub(crate) fn given_secret() -> Option<String> {
    std::env::var(SECRET_VARIABLE).ok().filter(|secret| !secret.is_empty())
}

/// The key that signs notices when the operator gives none. The first call makes it.
pub(crate) fn stored_secret(location: &Location) -> Result<String, StoreError> {
    let mut store = location.connect()?;
    store.lock()?;
    if let Some(secret) = store.settings()?.remove(SECRET) {
        return Ok(secret);
    }
    let secret = tokens::secret("csn_")?;
    store.put_setting(SECRET, &secret)?;
    store.commit().map(|()| secret)
}

impl Receiver {
    /// Starts the thread that delivers. It ends when the announcer is dropped.
    pub(in crate::gate) fn start(self, location: Location) -> io::Result<Announcer> {
        let ((wake, woken), site) = (mpsc::sync_channel(1), self.site.trim_end_matches('/').to_owned());
        let (running, ended) = mpsc::channel();
        let client = self.url.client(Some(POST_WAIT));
        let mut courier = Courier {
            receiver: self,
            client,
            location,
            store: None,
            has_begun: false,
            paused_until: Time::DAWN,
            fault: None,
        };
        thread::Builder::new().name("notices".to_owned()).spawn(move || {
            loop {
                // The writer tells the operator when the store fails.
                let has_more = courier.round().unwrap_or(false);
                let pause = if has_more { Duration::ZERO } else { limits::IDLE_LOOK / 4 };
                if woken.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
                    break;
                }
            }
            drop((courier, running));
        })?;
        Ok(Announcer {
            wording: Wording { site },
            changed: Vec::new(),
            compared: None,
            wake,
            ended,
            has_written: false,
        })
    }
}

impl Courier {
    /// Returns whether any notice was due.
    fn round(&mut self) -> Result<bool, StoreError> {
        let (now, started) = (system_time(), Instant::now());
        if now < self.paused_until {
            return Ok(false);
        }
        let mut store = self.store.take().map_or_else(|| self.location.connect(), Ok)?;
        if !self.has_begun {
            store.lock()?;
            store.query("UPDATE countersign.notices SET due = 0, tries = 0", &[])?;
            store.commit()?;
            self.has_begun = true;
        }
        let due =
            format!("SELECT number FROM countersign.notices WHERE due <= {} ORDER BY number LIMIT {ROUND}", now.0);
        if store.query(&format!("SELECT CAST(number AS text) FROM ({due}) AS due"), &[])?.is_empty() {
            self.store = Some(store);
            return Ok(false);
        }
        store.lock()?;
        let take = format!(
            "UPDATE countersign.notices SET due = {} WHERE number IN ({due})
             RETURNING CAST(number AS text), CAST(tries AS text), body",
            now.plus(LEASE).0
        );
        let read = |row: Vec<String>| {
            let [number, tries, body] = row.try_into().ok()?;
            Some((number.parse::<i64>().ok()?, tries.parse::<u32>().ok()?, body))
        };
        let mut taken: Vec<_> = store.query(&take, &[])?.into_iter().filter_map(read).collect();
        store.commit()?;
        taken.sort_unstable();

        let mut statements = Vec::new();
        for (number, tries, body) in taken {
            let may_post = self.paused_until <= now && started.elapsed().as_nanos() < LEASE.0 as u128 / 2;
            let change = match may_post.then(|| self.try_to_post(&body, tries)) {
                Some(Ok(())) => "DELETE FROM countersign.notices".to_owned(),
                Some(Err(retry)) => format!("UPDATE countersign.notices SET tries = tries + 1, due = {}", retry.0),
                None => "UPDATE countersign.notices SET due = 0".to_owned(),
            };
            statements.push(format!("{change} WHERE number = {number}"));
        }
        store.lock()?;
        statements.iter().try_for_each(|statement| store.query(statement, &[]).map(drop))?;
        store.commit()?;
        self.store = Some(store);
        Ok(true)
    }

    /// The error is when to try again.
    fn try_to_post(&mut self, body: &str, tries: u32) -> Result<(), Time> {
        let answer = self.post(body);
        let fault = match &answer {
            Ok(200..=299) => None,
            Ok(status) => Some(format!("the receiver answered {status}")),
            Err(cause) => Some(cause.clone()),
        };
        match (std::mem::replace(&mut self.fault, fault.clone()), &fault) {
            (Some(_), None) => notice("--notify: notices are delivered again"),
            (None, Some(fault)) => warn(format_args!("--notify: {fault}; the notice is kept, and will be sent again")),
            _ => {}
        }
        let Some(_) = fault else { return Ok(()) };
        let retry = system_time().plus(Span::seconds(LONGEST_PAUSE_SECONDS.min(1 << tries.min(16))));
        // A receiver that objects to one body must still get the others.
        if !matches!(answer, Ok(400 | 413 | 422)) {
            self.paused_until = retry;
        }
        Err(retry)
    }

    /// The error does not quote the URL, which is a secret for Slack.
    fn post(&self, body: &str) -> Result<u16, String> {
        let sent = (system_time().0 / 1_000_000_000).to_string();
        let key = Hmac::<Sha256>::new_from_slice(self.receiver.secret.as_bytes()).map_err(|cause| cause.to_string())?;
        let signature =
            hex::encode(key.chain_update(&sent).chain_update(".").chain_update(body).finalize().into_bytes());
        let request = self.client.post(self.receiver.url.uri()).content_type("application/json");
        match request.header("Countersign-Signature", format!("t={sent},v1={signature}")).send(body) {
            Ok(answer) => Ok(answer.status().as_u16()),
            Err(ureq::Error::Io(cause)) => Err(format!("the receiver cannot be reached: {cause}")),
            Err(ureq::Error::Timeout(_)) => Err("the receiver did not answer in time".to_owned()),
            Err(_) => Err("the receiver cannot be reached".to_owned()),
        }
    }
}
