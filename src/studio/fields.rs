//! The fields that an agent sent with a request. It can send others later without starting a version.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::logged::Logged;
use crate::model::Members;

/// A field's text is cut after this many characters.
const FIELD_CHARS: usize = 2000;
const DIGEST_BYTES: usize = 12;
/// A page shows these as the request's terms, and a change in one as a version.
pub(crate) const TERMS: [&str; 6] = ["ticket", "version", "customer", "order", "amount", "currency"];

#[derive(Default, Serialize)]
pub(crate) struct Fields {
    /// Of the latest request.
    #[serde(rename = "fields")]
    latest: Vec<(String, String)>,
    /// Each field that an earlier request had otherwise, with its text there. None if that request lacked it.
    #[serde(rename = "changed_fields")]
    pub(crate) changed: Vec<(String, Option<String>)>,
    /// A review that states it is for these fields only.
    #[serde(rename = "fields_digest")]
    pub(crate) digest: String,
}

impl Fields {
    /// `requests` are one ticket's, newest first.
    pub(crate) fn of<'l>(requests: impl Iterator<Item = &'l Logged>) -> Self {
        let mut requests = requests.map(sent_in);
        let Some(latest) = requests.next() else { return Self::default() };
        let (now, mut changed) = (beside_terms(&latest), std::collections::BTreeMap::new());
        for earlier in requests {
            let then = beside_terms(&earlier);
            let replaced = then.iter().filter(|field| now.binary_search(field).is_err());
            let added = now.iter().filter(|field| then.binary_search(field).is_err());
            for (name, was) in replaced.map(|it| (&it.0, Some(&it.1))).chain(added.map(|it| (&it.0, None))) {
                let known = changed.entry(name.clone()).or_insert(None);
                *known = known.take().or(was.map(|text| super::cut(text, FIELD_CHARS)));
            }
        }
        let digest = Sha256::digest(serde_json::to_string(&now).unwrap_or_default());
        Self {
            digest: hex::encode(&digest[..DIGEST_BYTES]),
            changed: changed.into_iter().collect(),
            latest: latest.into_iter().map(|(name, text)| (name, super::cut(&text, FIELD_CHARS))).collect(),
        }
    }
}

/// Sorted, since the order in which they were sent means nothing.
fn beside_terms(fields: &[(String, String)]) -> Vec<&(String, String)> {
    let mut others: Vec<_> = fields.iter().filter(|(name, _)| !TERMS.contains(&name.as_str())).collect();
    others.sort_unstable();
    others
}

fn sent_in(request: &Logged) -> Vec<(String, String)> {
    #[derive(Deserialize)]
    struct Sent<'r> {
        #[serde(borrow)]
        payload: &'r RawValue,
    }
    let normal = serde_json::to_string(&request.observation).unwrap_or_default();
    let members = |text| serde_json::from_str(serde_json::from_str::<Sent>(text).ok()?.payload.get()).ok();
    let as_sent = members(&request.record).filter(|_| request.mapped_by.is_none());
    let Some(Members(fields)) = as_sent.or_else(|| members(&normal)) else { return Vec::new() };
    let text = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
    fields.into_iter().map(|(name, value)| (name.into_owned(), text(value))).collect()
}
