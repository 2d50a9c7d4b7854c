//! An observation as it was sent, and the line that the log keeps of it.

use std::sync::{Arc, LazyLock};

use memchr::memmem::FinderRev;

use super::limits;
use crate::model::text::{folded, trimmed};
use crate::model::{Clock, Draft, HISTORY_ACTOR, Kind, PlainReader, Scalar, Speller, Time, Vocabulary, json};
use crate::ontology::sorts::Obs;
use crate::{Error, Observation};

/// The actor of what is imported and judged. No token's name has a colon.
pub(super) const IMPORT_ACTOR: &str = "gate:import";
/// The envelope's fields that only the gate writes.
const STAMPS: [&str; 2] = ["received_at", "actor"];
/// Those that the rules read, in any letter case.
const READ: [&str; 4] = ["id", "at", "kind", "payload"];

pub(super) struct Submission {
    pub(super) observation: Observation,
    /// Keys that look like misspelt fields.
    pub(super) warnings: Vec<String>,
    /// Who sent it. Empty for a caller with no token.
    pub(super) actor: String,
    /// For a review: its ticket's last step when it was checked. It is refused if another has come since.
    pub(super) follows: Option<Obs>,
    text: SentText,
}

/// A submission's JSON, in the parts that the gate treats apart.
#[derive(Clone)]
pub(super) struct SentText {
    /// The id's JSON and, if the gate changed the id, the member `stated_id`.
    id: String,
    /// The JSON of the `at` that was sent.
    at: Option<String>,
    /// Every other member as it was written, each after a comma, and the actor.
    rest: String,
}

impl SentText {
    /// `observation` is what was read from `text`. It gives the id and the time that the text lacks, or has with no zone.
    pub(super) fn of(text: &str, observation: &Observation, actor: Option<&str>) -> Result<Self, Error> {
        let (mut id, mut at, mut rest) = (None, None, String::with_capacity(text.len()));
        let read = json::Cursor::new(text).decoded_object(|json, key| {
            let value = json.value()?;
            let scalar = || Scalar::from_json_text(value);
            match READ.into_iter().find(|name| name.eq_ignore_ascii_case(trimmed(&key))).unwrap_or_default() {
                "id" => id = matches!(scalar().read("id"), Ok(Some(_))).then_some(value),
                "at" => at = matches!(scalar().read_time("at", Clock::default()), Ok(Some(_))).then_some(value),
                name @ ("kind" | "payload") => push_member(&mut rest, name, value),
                // In a log that is imported, another gate wrote it, and it still means the same.
                _ if key == "stated_at" && actor.is_some_and(is_importer) => push_member(&mut rest, &key, value),
                // Some JSON readers ignore letter case, and would take `Actor` for the `actor` that the gate writes.
                _ if is_reserved(&key) => push_member(&mut rest, &format!("stated_{}", key.trim()), value),
                _ => push_member(&mut rest, &key, value),
            }
            Some(())
        });
        read.ok_or_else(|| json::fault(text))?;
        // No actor's name has a character that JSON escapes.
        rest.extend(actor.into_iter().flat_map(|actor| [",\"actor\":\"", actor, "\""]));
        let id = id.map_or_else(|| json::string(observation.id()), str::to_owned);
        let at = observation.at().map(|time| at.map_or_else(|| format!("\"{time}\""), str::to_owned));
        Ok(Self { id, at, rest })
    }

    pub(super) fn len(&self) -> usize {
        self.id.len() + self.rest.len()
    }

    /// The observation that it holds, under the id with this JSON.
    fn read_as(&self, id: &str, speller: &mut Speller) -> Result<Observation, Error> {
        let (key, at) = self.at.as_ref().map_or(("", ""), |at| (",\"at\":", at));
        read_quickly(["{\"id\":", id, key, at, &self.rest, "}"].concat(), speller)
    }
}

impl Submission {
    /// For a text that was made with this actor.
    pub(super) fn from_text(text: SentText, actor: &str, speller: &mut Speller) -> Result<Self, Error> {
        let observation = text.read_as(&text.id, speller)?;
        Ok(Self { observation, warnings: Vec::new(), actor: actor.to_owned(), follows: None, text })
    }

    pub(super) fn from_json(text: &str, actor: Option<&str>) -> Result<Self, Error> {
        // Own rules can read the actor, so it is never the one that was sent.
        let (observation, warnings) = match read_plain(&Arc::new(text.to_owned()), &mut Speller::default()) {
            Some(mut observation) if observation.actor().is_none() && observation.actor_fault().is_none() => {
                actor.into_iter().for_each(|actor| observation.set_actor(actor));
                (observation, Vec::new())
            }
            _ => {
                let mut draft = Draft::from_json(text)?;
                draft.actor = actor.map_or(Scalar::Absent, Scalar::text);
                let observation = draft.finish_under(Vocabulary::OPEN, Clock::default(), || None)?;
                (observation, Speller::default().check(&draft).iter().map(ToString::to_string).collect())
            }
        };
        let text = SentText::of(text, &observation, actor)?;
        Ok(Self { observation, warnings, actor: actor.unwrap_or_default().to_owned(), follows: None, text })
    }

    /// Whether `countersign import` brings it.
    pub(super) fn is_imported(&self) -> bool {
        is_importer(&self.actor)
    }

    /// The same observation under another id.
    pub(super) fn with_id(&self, id: &str) -> Result<Observation, Error> {
        self.text.read_as(&json::string(id), &mut Speller::default())
    }

    /// The log will keep it under this id, with the one that was sent as `stated_id`.
    pub(super) fn rename(&mut self, id: &str) -> Result<(), Error> {
        self.text.id = format!("{},\"stated_id\":{}", json::string(id), json::string(self.observation.id()));
        self.observation = self.with_id(id)?;
        Ok(())
    }

    /// Settles the observation's `at`, and gives its line.
    pub(super) fn stamp(&mut self, now: Time) -> String {
        let received = format!("\"{now}\"");
        // A payout that is imported was made in the past. Any other is judged now, whatever its caller says.
        let is_payout =
            matches!(self.observation.kind(), Kind::PayoutRequested | Kind::PayoutDispatched) && !self.is_imported();
        let stands = !is_payout && self.observation.at().is_some_and(|at| at <= now);
        if let Some(at) = self.observation.at().filter(|at| !is_payout && at.since(now) > limits::STORE_LEAD) {
            self.warnings.push(format!("`at` is {at}, in the future, so the gate's time was used; check your clock"));
        }
        let (at, overruled) = match &self.text.at {
            Some(at) if stands => (at, None),
            sent => {
                self.observation.set_at(now);
                (&received, sent.as_ref())
            }
        };
        let (key, overruled) = overruled.map_or(("", ""), |sent| (",\"stated_at\":", sent));
        let SentText { id, rest, .. } = &self.text;
        ["{\"id\":", id, ",\"at\":", at, rest, key, overruled, ",\"received_at\":", &received, "}"].concat()
    }
}

/// The observation on a line of the log, with every field that some policy might declare.
/// The engine refuses what the policy in force does not allow.
pub(super) fn read(line: &str) -> Result<Observation, Error> {
    Observation::from_json_under(line, Vocabulary::OPEN)
}

/// As [`read`], and faster for an ordinary line.
pub(super) fn read_quickly(line: String, speller: &mut Speller) -> Result<Observation, Error> {
    let line = Arc::new(line);
    read_plain(&line, speller).map_or_else(|| read(&line), Ok)
}

/// None unless the line is ordinary, and has no key that may be misspelt.
fn read_plain(line: &Arc<String>, speller: &mut Speller) -> Option<Observation> {
    let (mut reader, reading) = (PlainReader::of_one_line(Arc::clone(line)), (Vocabulary::OPEN, Clock::default()));
    let mut observation = reader.blank();
    reader.read_under(reading, 0..line.trim_ascii_end().len(), speller, String::new, &mut observation)?;
    (!observation.id().is_empty()).then_some(observation)
}

pub(super) fn is_importer(actor: &str) -> bool {
    actor == IMPORT_ACTOR || actor == HISTORY_ACTOR
}

/// When the gate received the observation on this line.
pub(super) fn received_at(line: &str) -> Option<Time> {
    #[derive(serde::Deserialize)]
    struct Stamped<'t> {
        received_at: &'t str,
    }
    Time::parse(serde_json::from_str::<Stamped>(line).ok()?.received_at).ok()
}

/// Who sent the observation on this line. Empty for a caller with no token.
///
/// A start reads every line, so this looks only at its end, where nothing but times follows the gate's `actor`.
pub(super) fn actor(line: &str) -> &str {
    static KEY: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(",\"actor\":\""));
    let tail = KEY.rfind(line).and_then(|start| line[start + KEY.needle().len()..].split_once('"'));
    let is_the_gates = |rest: &str| rest.strip_suffix('}').is_some_and(|times| !times.contains('}'));
    tail.filter(|(_, rest)| is_the_gates(rest)).map_or("", |(actor, _)| actor)
}

/// The id that was sent, if the log keeps the observation on this line under another.
pub(super) fn stated_id(line: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Renamed {
        stated_id: String,
    }
    if !line.contains("\"stated_id\"") {
        return None;
    }
    serde_json::from_str(line).ok().map(|Renamed { stated_id }| stated_id)
}

/// The observation on this line, under `id`, and with the time that was stated if the gate replaced that.
pub(super) fn as_sent(line: &str, id: &str) -> Result<Observation, Error> {
    #[derive(serde::Deserialize)]
    struct Overruled {
        stated_at: String,
    }
    let mut observation = Submission::from_json(line, None)?.with_id(id)?;
    if let Some(at) = serde_json::from_str(line).ok().and_then(|Overruled { stated_at }| Time::parse(&stated_at).ok()) {
        observation.set_at(at);
    }
    Ok(observation)
}

/// The names that renaming gives are reserved too, so that no two keys end up with one name.
fn is_reserved(key: &str) -> bool {
    let key = folded(key);
    STAMPS.iter().chain(&READ).any(|reserved| *reserved == key.trim_start_matches("stated_"))
}

/// Drops the space between the value's tokens, so that it fits one line. Numbers and strings stay as written.
fn push_member(out: &mut String, key: &str, json: &str) {
    match READ.contains(&key) {
        true => out.extend([",\"", key, "\":"]),
        false => out.extend([",", &json::string(key), ":"]),
    }
    // Most JSON has no space at all, and this loop is compiled to read many bytes at a time.
    if json.bytes().fold(true, |is_dense, byte| is_dense & (byte > b' ')) {
        return out.push_str(json);
    }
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
            assert_eq!(read(&line), Ok(submission.observation), "{line}");
            assert_eq!(received_at(&line), Some(now));
            assert_eq!(actor(&line), "bot");
        }
    }

    #[test]
    fn a_caller_cannot_write_what_the_gate_keeps_as_stated() {
        let keys = ["actor", "stated_actor", "stated_stated_actor", "received_at", "stated_received_at", "stated_at"];
        let members = keys.map(|key| format!(r#""{key}":"2020-01-01T00:00:00Z""#)).join(",");
        let sent =
            format!(r#"{{"id":"o1","at":1772445600,"kind":"ticket.opened","payload":{{"ticket":"T"}},{members}}}"#);
        // The time that was sent is in the future, and then in the past.
        for now in [Time(0), Time::parse("2027-01-01T00:00:00Z").unwrap()] {
            let line = Submission::from_json(&sent, Some("bot")).unwrap().stamp(now);
            for key in keys {
                assert_eq!(line.matches(&format!(r#""stated_{key}":"2020"#)).count(), 1, "{key} in {line}");
            }
            assert!(!line.contains(r#""stated_at":"2020"#), "{line}");
        }
        let imported = Submission::from_json(&sent, Some(IMPORT_ACTOR)).unwrap().stamp(Time::NEVER);
        assert!(imported.contains(r#""stated_at":"2020"#), "{imported}");
    }

    #[test]
    fn an_actor_inside_the_payload_is_not_the_sender() {
        let sent = r#"{"id":"o1","kind":"ticket.opened","payload":{"ticket":"T","actor":"cfo"}}"#;
        assert_eq!(actor(&Submission::from_json(sent, None).unwrap().stamp(Time(0))), "");
    }
}
