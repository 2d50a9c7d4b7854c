//! An observation as it was sent, and the line that the log keeps of it.

use crate::model::text::folded;
use crate::model::{Draft, Kind, Members, Speller, Time, json};
use crate::{Error, Observation};

/// The envelope's fields that only the gate writes.
const STAMPS: [&str; 2] = ["received_at", "actor"];
/// Those that the rules read, in any letter case.
const READ: [&str; 4] = ["id", "at", "kind", "payload"];

pub(super) struct Submission {
    pub(super) observation: Observation,
    /// Keys that look like misspelt fields.
    pub(super) warnings: Vec<String>,
    /// The id's JSON.
    id: String,
    /// The JSON of the `at` that was sent.
    at: Option<String>,
    /// Every other member as it was written, each after a comma, and the actor.
    rest: String,
}

impl Submission {
    pub(super) fn from_json(text: &str, actor: Option<&str>) -> Result<Self, Error> {
        let draft = Draft::from_json(text)?;
        let observation = draft.finish(|| None)?;
        let warnings = Speller::default().check(&draft).iter().map(ToString::to_string).collect();
        let Members(members) =
            serde_json::from_str(text).map_err(|cause| Error::Syntax { cause: cause.to_string() })?;
        let (mut id, mut at, mut rest) = (String::new(), None, String::with_capacity(text.len() + 32));
        for (key, value) in members {
            match READ.into_iter().find(|name| name.eq_ignore_ascii_case(key.trim())).unwrap_or_default() {
                "id" => id = value.get().to_owned(),
                "at" => at = observation.at().map(|_| value.get().to_owned()),
                name @ ("kind" | "payload") => push_member(&mut rest, name, value.get()),
                // Some JSON readers ignore letter case, and would take `Actor` for the `actor` that the gate writes.
                _ if is_reserved(&key) => push_member(&mut rest, &format!("stated_{}", key.trim()), value.get()),
                _ => push_member(&mut rest, &key, value.get()),
            }
        }
        if let Some(actor) = actor {
            push_member(&mut rest, "actor", &json::string(actor));
        }
        Ok(Self { observation, warnings, id, at, rest })
    }

    /// Settles the observation's `at`, and gives its line.
    pub(super) fn stamp(&mut self, now: Time) -> String {
        let received = format!("\"{now}\"");
        let is_payout = matches!(self.observation.kind(), Kind::PayoutRequested | Kind::PayoutDispatched);
        let stands = !is_payout && self.observation.at().is_some_and(|at| at <= now);
        let (at, overruled) = match &self.at {
            Some(at) if stands => (at, None),
            sent => {
                self.observation.set_at(now);
                (&received, sent.as_ref())
            }
        };
        let (key, overruled) = overruled.map_or(("", ""), |sent| (",\"stated_at\":", sent));
        ["{\"id\":", &self.id, ",\"at\":", at, &self.rest, key, overruled, ",\"received_at\":", &received, "}"].concat()
    }
}

/// When the gate received the observation on this line.
pub(super) fn received_at(line: &str) -> Option<Time> {
    #[derive(serde::Deserialize)]
    struct Stamped<'t> {
        received_at: &'t str,
    }
    Time::parse(serde_json::from_str::<Stamped>(line).ok()?.received_at).ok()
}

fn is_reserved(key: &str) -> bool {
    let key = folded(key);
    STAMPS.iter().chain(&READ).any(|reserved| *reserved == key)
}

/// Drops the space between the value's tokens, so that it fits one line. Numbers and strings stay as written.
fn push_member(out: &mut String, key: &str, json: &str) {
    out.extend([",", &json::string(key), ":"]);
    let (mut start, mut in_string, mut escaped) = (0, false, false);
    for (place, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b' ' | b'\t' | b'\r' | b'\n' if !in_string => {
                out.push_str(&json[start..place]);
                start = place + 1;
            }
            _ => {}
        }
    }
    out.push_str(&json[start..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_judged_is_what_a_restart_reads() {
        let now = Time::parse("2026-03-02T10:00:00.000001Z").unwrap();
        let times = ["null", "\"\"", "\"2026-03-02T10:30:00+01:00\"", "\"2027-01-01T00:00:00Z\""];
        for (kind, at) in ["payout.requested", "ticket.opened"].iter().flat_map(|kind| times.map(|at| (kind, at))) {
            let payload = "{\r\n \"ticket\": \"a \\\" b\\\\\",\n \"attempt\": 1 }";
            let sent = format!(r#"{{"\u0069d": 7, " At": {at}, "KIND": "{kind}", "payload": {payload}}}"#);
            let mut submission = Submission::from_json(&sent, Some("bot")).unwrap();
            let line = submission.stamp(now);
            assert!(!line.contains(['\r', '\n']), "{line}");
            assert_eq!(Observation::from_json(&line), Ok(submission.observation), "{line}");
            assert_eq!(received_at(&line), Some(now));
        }
    }
}
