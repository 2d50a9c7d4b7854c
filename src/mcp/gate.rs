//! A client of the gate's routes, over HTTP or in this process.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::engine::OrderStanding;
use crate::http_client::{Endpoint, bearer, percent_encoded};
use crate::model::Currency;
use crate::tools::Books;

const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// Each observation has an id, so it is safe to send again.
const TRIES: u32 = 2;
const PAUSE: Duration = Duration::from_millis(100);

/// Takes a path and, for a POST, a body. Gives the answer's status and body.
type Exchange = dyn Fn(&str, Option<&str>) -> Result<(u16, String), String> + Send + Sync;

pub(crate) struct Gate(Box<Exchange>);

pub(super) enum GateError {
    /// Nothing is stored, and it would be refused again.
    Refused { status: u16, cause: String },
    /// It may or may not be stored.
    Unreachable(String),
}

#[derive(Deserialize)]
pub(super) struct Answer {
    pub(super) proceed: bool,
    pub(super) replayed: bool,
    pub(super) records: Vec<Record>,
    #[serde(default)]
    pub(super) warnings: Vec<String>,
}

/// A decision, which has reasons, or a violation, which has a message.
#[derive(Deserialize)]
pub(super) struct Record {
    #[serde(default)]
    pub(super) reasons: Vec<Reason>,
    pub(super) message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Reason {
    pub(super) reason: String,
    pub(super) message: String,
}

#[derive(Deserialize)]
pub(super) struct Caller {
    pub(super) requester: Option<String>,
    /// None if there is no token, and so no limit.
    pub(super) kinds: Option<Vec<String>>,
    currencies: Vec<String>,
}

#[derive(Deserialize)]
struct Ticket {
    status: String,
}

impl Gate {
    pub(crate) fn new(
        exchange: impl Fn(&str, Option<&str>) -> Result<(u16, String), String> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(exchange))
    }

    pub(crate) fn remote(url: &Endpoint, token: Option<String>) -> Self {
        Self::new(url.exchange(token.iter().map(|token| bearer(token)).collect(), ANSWER_WAIT))
    }

    pub(super) fn state(&self, observation: &str) -> Result<Answer, GateError> {
        self.send("/v1/observations", Some(observation))
    }

    pub(super) fn caller(&self) -> Result<Caller, GateError> {
        self.send("/v1/caller", None)
    }

    fn find<T: DeserializeOwned>(&self, collection: &str, id: &str) -> Result<Option<T>, GateError> {
        match self.send(&format!("/v1/{collection}/{}", percent_encoded(id)), None) {
            Err(GateError::Refused { status: 404, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    fn send<T: DeserializeOwned>(&self, path: &str, body: Option<&str>) -> Result<T, GateError> {
        for _ in 1..TRIES {
            match self.send_once(path, body) {
                Err(GateError::Unreachable(_)) => std::thread::sleep(PAUSE),
                settled => return settled,
            }
        }
        self.send_once(path, body)
    }

    fn send_once<T: DeserializeOwned>(&self, path: &str, body: Option<&str>) -> Result<T, GateError> {
        #[derive(Deserialize)]
        struct Refusal {
            error: String,
        }
        let (status, text) = (self.0)(path, body).map_err(GateError::Unreachable)?;
        let foreign = |_| GateError::Unreachable(format!("the answer, with status {status}, is not a gate's"));
        if status == 200 {
            return serde_json::from_str(&text).map_err(foreign);
        }
        let Refusal { error: cause } = serde_json::from_str(&text).map_err(foreign)?;
        match status {
            408 | 429 | 500.. => Err(GateError::Unreachable(cause)),
            _ => Err(GateError::Refused { status, cause }),
        }
    }
}

impl Books for Gate {
    fn order(&self, id: &str) -> Result<Option<OrderStanding>, String> {
        self.find("orders", id).map_err(|error| error.to_string())
    }

    fn ticket_status(&self, id: &str) -> Result<Option<String>, String> {
        Ok(self.find("tickets", id).map_err(|error| error.to_string())?.map(|Ticket { status }| status))
    }

    fn currencies(&self) -> Result<Vec<Currency>, String> {
        self.caller().map_err(|error| error.to_string())?.currencies.iter().map(|code| Currency::parse(code)).collect()
    }
}

impl fmt::Display for GateError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { cause, .. } => write!(out, "the gate refused the request: {cause}"),
            Self::Unreachable(cause) => write!(out, "the gate cannot be reached: {cause}"),
        }
    }
}
