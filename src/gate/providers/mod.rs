//! Checks that a webhook came from its provider, and remembers what providers have said.

mod adyen;
mod history;
mod stripe;

use std::env::{self, VarError};

pub(super) use history::{ProviderHistory, WEBHOOK_ACTOR};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::clock::system_time;
use super::refusal::Refusal;
use crate::failure::Failure;

const STRIPE_VARIABLE: &str = "COUNTERSIGN_STRIPE_WEBHOOK_SECRET";
const ADYEN_VARIABLE: &str = "COUNTERSIGN_ADYEN_HMAC_KEY";

/// The providers' signing keys. It has no `Debug`, so that they cannot reach a log.
pub(crate) struct Secrets {
    stripe: Keys,
    adyen: Keys,
}

/// There are several while a key is being rotated.
struct Keys {
    variable: &'static str,
    keys: Vec<Hmac<Sha256>>,
}

impl Secrets {
    pub(crate) fn from_environment() -> Result<Self, Failure> {
        Ok(Self {
            stripe: Keys::read(STRIPE_VARIABLE, "text", |secret| Some(secret.into()))?,
            adyen: Keys::read(ADYEN_VARIABLE, "a key in hex", |key| hex::decode(key).ok())?,
        })
    }

    /// For a gate that takes no webhooks.
    pub(crate) fn none() -> Self {
        let none = |variable| Keys { variable, keys: Vec::new() };
        Self { stripe: none(STRIPE_VARIABLE), adyen: none(ADYEN_VARIABLE) }
    }

    /// The JSON to map and to keep as evidence, if Stripe signed it.
    pub(super) fn stripe_events(&self, header: Option<&str>, body: String) -> Result<Vec<String>, Refusal> {
        stripe::verify(self.stripe.configured()?, header, &body, system_time()).map(|()| vec![body])
    }

    /// The JSON of each item, if Adyen signed them all.
    pub(super) fn adyen_events(&self, body: &str) -> Result<Vec<String>, Refusal> {
        adyen::verified_items(self.adyen.configured()?, body)
    }
}

impl Keys {
    /// A blank entry is no key: anyone could sign with it.
    fn read(variable: &'static str, form: &str, decode: fn(&str) -> Option<Vec<u8>>) -> Result<Self, Failure> {
        let malformed = || Failure::at(variable, format_args!("must be {form}, or several with commas between"));
        let text = match env::var(variable) {
            Err(VarError::NotUnicode(_)) => return Err(malformed()),
            text => text.unwrap_or_default(),
        };
        let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let keys = entries.map(|entry| Hmac::new_from_slice(&decode(entry)?).ok()).collect::<Option<_>>();
        Ok(Self { variable, keys: keys.ok_or_else(malformed)? })
    }

    fn configured(&self) -> Result<&Self, Refusal> {
        match self.keys.is_empty() {
            true => Err(Refusal::forbidden(format_args!("no signature can be checked: {} is not set", self.variable))),
            false => Ok(self),
        }
    }

    /// Compares in constant time.
    fn verify(&self, message: &[&str], signatures: &[Vec<u8>]) -> Result<(), Refusal> {
        let is_signed = self.keys.iter().any(|key| {
            let mac = message.iter().fold(key.clone(), Mac::chain_update);
            signatures.iter().any(|signature| mac.clone().verify_slice(signature).is_ok())
        });
        if is_signed { Ok(()) } else { Err(Refusal::unauthenticated("the signature does not match")) }
    }
}
