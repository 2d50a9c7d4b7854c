//! Seeded tests that feed the readers damaged input.

use std::io::{self, Read};
use std::sync::Arc;

use fastrand::Rng;

use super::chunk::Parser;
use super::cut::Cutter;
use super::decode;
use crate::Observation;
use crate::mapping::Mapping;
use crate::model::json::{Cursor, plain_until};
use crate::model::{Clock, Draft, PlainReader, Scalar, Speller, Vocabulary};

const APP: &str = include_str!("../../examples/logs/app.jsonl");
const STRIPE: &str = include_str!("../../examples/logs/stripe-events.json");
const LOGS: [(&str, &str); 5] = [
    ("native", APP),
    ("native", include_str!("../../examples/logs/refunds.csv")),
    ("stripe", STRIPE),
    ("adyen", include_str!("../../examples/logs/adyen-webhooks.jsonl")),
    ("approval-workflow", include_str!("../../examples/logs/approval-workflow.jsonl")),
];
const SPLINTERS: &str = concat!(
    "\"~\\~\\u0041~\\ud800~{~}~[~]~,~:~\n~\r~ ~\t~\0~é~\u{a0}~\u{feff}~-~.~0~e9~E~null~true~\"\"~[{}]~",
    r#""ticket":7,~"order":1.5,~"amount":12.50,~"Version":"2",~"custmer":"C",~"note":{"a":[-1e3]},~"id":"x",~"#,
    r#""received_at":1772445600,~"payload":{},~"method":" Card",~"at":null,~"status":"failed","receipt":"r","#,
);

fn damaged(text: &str, random: &mut Rng) -> Vec<u8> {
    let (mut bytes, splinters) = (text.as_bytes().to_vec(), SPLINTERS.split('~').collect::<Vec<_>>());
    for _ in 0..random.choice([1, 1, 1, 2, 3]).unwrap() {
        let mut place = random.usize(..=bytes.len());
        // Damage between members more often leaves the JSON sound.
        if random.bool() {
            place += bytes[place..].iter().position(|byte| b"{,".contains(byte)).map_or(0, |found| found + 1);
        }
        let end = (place + random.usize(..12)).min(bytes.len());
        match random.u8(..12) {
            0 => bytes.truncate(place),
            1 => drop(bytes.drain(place..end)),
            2 => bytes.insert(place, random.u8(..)),
            3 => bytes[place..end].make_ascii_uppercase(),
            _ => drop(bytes.splice(place..place, splinters[random.usize(..splinters.len())].bytes())),
        }
    }
    bytes
}

/// Gives a few bytes at a time.
struct Dribble(io::Cursor<Vec<u8>>, usize);

impl Read for Dribble {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.1);
        self.0.read(&mut buffer[..count])
    }
}

/// Each entry, with its line.
fn read(bytes: &[u8], mapping: &str, at_a_time: usize) -> Vec<(u64, Result<Observation, String>)> {
    let Ok(reader) = decode::decoded(Box::new(Dribble(io::Cursor::new(bytes.to_vec()), at_a_time))) else {
        return Vec::new();
    };
    let (maps_json, mapping) = (mapping != "native", Mapping::built_in(mapping).unwrap());
    let parser = Parser {
        name: "log".to_owned(),
        mapping: Arc::clone(&mapping),
        header: Arc::default(),
        maps_json,
        is_from_provider: false,
        zone: None,
        vocabulary: Arc::default(),
        needs_order: true,
    };
    let entries = Cutter::new(reader, mapping, true).flat_map(|batch| std::mem::take(&mut parser.parse(batch).entries));
    entries.map(|entry| (entry.line, entry.observation.map_err(|error| error.to_string()))).collect()
}

#[test]
fn damaged_logs_never_panic_and_read_the_same_however_their_bytes_arrive() {
    let (mut random, mut faults) = (Rng::with_seed(1), 0);
    let spread = format!("{:#}", serde_json::from_str::<serde_json::Value>(STRIPE).unwrap());
    for round in 0..1200 {
        let (mapping, log) = LOGS.get(round % 6).copied().unwrap_or(("stripe", &spread));
        let bytes = damaged(log, &mut random);
        let whole = read(&bytes, mapping, usize::MAX);
        assert_eq!(whole, read(&bytes, mapping, random.usize(1..60)), "{}", String::from_utf8_lossy(&bytes));
        faults += usize::from(whole.iter().any(|(_, entry)| entry.is_err()));
    }
    assert!((500..1150).contains(&faults), "{faults}");
}

#[test]
fn a_list_that_is_cut_anywhere_gives_a_fault() {
    for length in 1..STRIPE.trim_end().len() {
        let entries = read(&STRIPE.as_bytes()[..length], "stripe", usize::MAX);
        assert!(entries.iter().any(|(_, entry)| entry.is_err()), "{}", &STRIPE[..length]);
    }
}

/// Whether the fast path takes the line, which it must read as the general one does.
fn is_read_fast(line: &str, following: &str, speller: &mut Speller) -> bool {
    let mut reader = PlainReader::of_many_lines(Arc::new(format!("é\n{line}\n{following}")), 1);
    let (span, id, whole) = (3..3 + line.len(), || "log:1".to_owned(), (Vocabulary::OPEN, Clock::default()));
    let (mut one, mut other) = (reader.blank(), reader.blank());
    let built_in = reader.read(span.clone(), speller, id, &mut one).map(|at| (one, at));
    let open = reader.read_under(whole, span, speller, id, &mut other).map(|at| (other, at));
    let is_taken = built_in.is_some();
    for (read, vocabulary) in [(built_in, Vocabulary::BUILT_IN), (open, Vocabulary::OPEN)] {
        let Some((mut fast, received_at)) = read else { continue };
        let draft = Draft::from_json(line).expect(line);
        let mut general = draft.finish_under(vocabulary, Clock::default(), || Some(id())).expect(line);
        [&mut fast, &mut general].into_iter().for_each(Observation::show_every_extra);
        assert_eq!(
            (&general, general.actor(), general.fingerprint()),
            (&fast, fast.actor(), fast.fingerprint()),
            "{line}"
        );
        assert_eq!(fast.clone(), general, "{line}");
        assert_eq!(draft.received_at.read_time("received_at", Clock::default()), Ok(received_at), "{line}");
        assert_eq!(speller.check(&draft), [], "{line}");
    }
    is_taken
}

#[test]
fn a_line_that_differs_in_one_byte_from_a_known_one_is_read_as_the_general_path_reads_it() {
    let lines = [
        r#"{"id":107,"at":"2028-02-29T10:05:00Z","actor":"gate:historx","kind":"order.paid","payload":{"order":"O é1","amount":10.05,"currency":"USD","method":"card","note":"n!","n":10e10,"b":true}}"#,
        r#"{"id": "a", "kind": "payout.reconciled", "x": "\u0041", "payload": {"ticket": "T", "attempt": "T", "outcome": "paid"}}"#,
    ];
    for line in lines {
        let (mut speller, mut taken) = (Speller::default(), 0);
        assert!(is_read_fast(line, "", &mut speller));
        for place in (0..line.len()).filter(|place| line.as_bytes()[*place].is_ascii()) {
            // A new thread knows no layout, so the line's own is sure to be learnt.
            let changed = |byte: u8| format!("{}{}{}", &line[..place], char::from(byte), &line[place + 1..]);
            let read = || {
                let lines = std::iter::once(line.to_owned()).chain((0..128).map(changed));
                lines.filter(|line| is_read_fast(line, "", &mut speller)).count()
            };
            taken += std::thread::scope(|scope| scope.spawn(read).join().unwrap());
        }
        assert!(taken > 4 * line.len(), "{taken}");
    }
}

#[test]
fn the_fast_path_gives_what_the_general_one_gives() {
    let (mut random, mut speller, mut taken) = (Rng::with_seed(2), Speller::default(), 0);
    let outcomes = [
        r#"{"kind":"payout.reconciled","payload":{"ticket":1,"attempt":"A","outcome":"paid","amount":1.5}}"#,
        r#"{"at":1772445600,"kind":"refund.observed","payload":{"receipt":"r","order":"O","amount":"5","currency":"jpy","status":"pending"}}"#,
        r#"{"id":9,"kind":"dispute.closed","payload":{"order":"O","customer":"C","outcome":"won"}}"#,
    ];
    let lines: Vec<_> = APP.lines().chain(outcomes).collect();
    for round in 0..40_000 {
        let line = String::from_utf8_lossy(&damaged(lines[round % lines.len()], &mut random)).into_owned();
        taken += usize::from(is_read_fast(&line, ["", "}}", "\"}}", APP][random.usize(..4)], &mut speller));
    }
    assert!(taken > 2000, "{taken}");
}

#[test]
fn the_cursor_accepts_what_serde_json_accepts() {
    let (mut random, mut sound) = (Rng::with_seed(3), 0);
    let text =
        r#" {"a": [1, -0.5e+3, 0, true, false, null, {}, []], "b\n": {"c": "é\u00e9\"\\ a longer text"}, "d": 10} "#;
    for _ in 0..30_000 {
        let text = String::from_utf8_lossy(&damaged(text, &mut random)).into_owned();
        let mut json = Cursor::new(&text);
        let value = json.value().filter(|_| json.peek().is_none());
        let expected = serde_json::from_str::<&serde_json::value::RawValue>(&text).ok();
        assert_eq!(value.map(Scalar::from_json_text), expected.map(Scalar::from_json), "{text}");
        sound += usize::from(value.is_some());
    }
    assert!(sound > 2000, "{sound}");
}

#[test]
fn damaged_mappings_never_panic() {
    let (mut random, mut loaded) = (Rng::with_seed(4), 0);
    for round in 0..150 {
        let (name, log) = LOGS[2 + round % 3];
        let text = damaged(&Mapping::built_in(name).unwrap().text, &mut random);
        if let Ok(mapping) = Mapping::from_ron(&String::from_utf8_lossy(&text)) {
            log.lines().for_each(|line| drop(mapping.apply(line.trim_end_matches(','))));
            loaded += 1;
        }
    }
    assert!((10..140).contains(&loaded), "{loaded}");
}

#[test]
fn plain_text_ends_at_the_first_quote_backslash_or_control_character() {
    for (length, mark) in (0..50).flat_map(|length| [b'"', b'\\', 0, 0x1F].map(|mark| (length, mark))) {
        for (start, place) in (0..=length).flat_map(|start| (0..=length).map(move |place| (start, place))) {
            let mut bytes: Vec<_> = b" a\x7F\x80\xFF!".iter().copied().cycle().take(length).collect();
            bytes.get_mut(place).into_iter().for_each(|byte| *byte = mark);
            assert_eq!(plain_until(&bytes, start), if place < start { length } else { place });
        }
    }
}
