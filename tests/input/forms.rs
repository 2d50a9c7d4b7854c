//! Each way of saving a log gives what the clean file gives, or an error that names the cause.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Run, Scratch};
use crate::{example, lines, opened};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn map(content: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    Scratch::new().write("log", content).run(&[&["map", "log"], flags].concat())
}

/// The example table, as clean JSON Lines.
fn clean() -> String {
    let run = map(example("refunds.csv"), &[]).exits(0);
    let payload = json!({"ticket": "T-1", "requester": "support-agent", "order": "ORD-1", "amount": "1250.50", "currency": "USD", "customer": "Zoë"});
    assert_eq!((run.json_lines().len(), &run.json_lines()[1]["payload"]), (6, &payload));
    run.stdout
}

#[test]
fn json_in_every_form() {
    let clean = clean();
    let records: Vec<Value> = clean.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pretty = |value: &Value| format!("{value:#}");
    let (marked, (first, second)) = (format!("\u{feff}{}", clean.replace('\n', "\r\n")), records.split_at(2));
    let page = |data: &[Value], more: bool| json!({"object": "list", "data": data, "has_more": more});
    let texts = [
        marked.clone(),
        format!("\n \n{}", clean.replace('\n', "\n\t\n")),
        clean.trim_end().to_owned(),
        clean.replace('\n', ""),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\u{feff}"),
        clean.replace("}}\n", "}\n}\n"),
        clean.replace("\"kind\"", "\"Kind\"").replace("\"ticket\"", "\"TICKET\"").replace("order.paid", "Order.Paid"),
        clean.replace("T10:", " 11:").replace("Z\"", ".000+01:00\""),
        json!(records).to_string(),
        pretty(&json!(records)),
        pretty(&json!(records)).replace("  ", ""),
        records.iter().map(pretty).collect(),
        lines(first) + &second.iter().map(pretty).collect::<Vec<_>>().join("\n"),
        format!(r#"{{"object": "list", "url": "/v1/events", "data": {}}}"#, json!(records)),
        pretty(&page(&records, false)),
        lines(&[page(first, true), page(second, false)]),
        json!([page(first, true), page(second, false)]).to_string(),
    ];
    let encoded = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&clean, u16::to_le_bytes),
        gzip(&utf16(&marked, u16::to_le_bytes)),
        [gzip(lines(first).as_bytes()), gzip(lines(second).as_bytes())].concat(),
    ];
    for form in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let run = map(&form, &[]);
        assert_eq!((run.code, &*run.stderr, &run.stdout), (0, "", &clean), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn tables_in_every_form() {
    let (clean, csv) = (clean(), example("refunds.csv"));
    let (header, rows) = csv.split_once('\n').unwrap();
    let quoted = |line: &str| format!("\"{}\"\r\n", line.replace(',', "\",\""));
    let forms = [
        csv.replace(',', "\t"),
        csv.replace(',', " | "),
        format!("sep=;\n{}", csv.replace(',', ";").replace("1250.50", "1.250,50")),
        csv.replace("1250.50", "\"$1,250.50\""),
        format!("\u{feff}Refunds, March 2026,,\n\n{}\n{rows},,,,,,,,,,,\n", header.to_uppercase()),
        csv.lines().map(quoted).collect(),
        csv.replace('\n', "\r"),
        csv.replace('\n', ",\n"),
        csv.replace(",,", ",NULL,"),
        format!("{csv}{header}\n"),
        format!("{header},note\n{}", rows.replace('\n', ",\"said \"\"no\"\",\nthen left\"\n")),
        csv.replace(",ticket,", ",payload.ticket,"),
    ];
    for form in forms {
        let run = map(&form, &[]);
        assert_eq!((run.code, &*run.stderr, &run.stdout), (0, "", &clean), "{form}");
    }
    let windows: Vec<_> = csv.chars().map(|letter| letter as u8).collect();
    assert_eq!(map(windows, &[]).exits(0).complains("log:2: not UTF-8, so read as Windows-1252").stdout, clean);
}

#[test]
fn a_cell_may_hold_the_payload_as_json() {
    let run = map("id,kind,payload\no1,ticket.opened,\"{\"\"ticket\"\": 7}\"\n", &[]).exits(0);
    assert_eq!(run.json_lines(), [json!({"id": "o1", "kind": "ticket.opened", "payload": {"ticket": "7"}})]);
}

#[test]
fn what_is_ambiguous_is_refused_with_its_place_and_remedy() {
    let csv = example("refunds.csv");
    let cases = [
        (csv.replace("1500.00", "\"1,500\""), "log:2: field `amount`: \"1,500\" is ambiguous"),
        (csv.replace(',', ";").replace("1500.00", "1.500"), "may mean 1500 or 1.500"),
        (csv.replace("1500.00", "1,500.00"), "log:2: field `currency`"),
        (csv.replace("manager-1", "Lee, Sam"), "log:5: the row has 13 cells, but the header has 12"),
        (csv.replace("2026-03-02T10:01:00Z", "03/04/2026"), "log:3: field `at`: \"03/04/2026\" is ambiguous"),
        (csv.replace("Z,", ","), "--timezone"),
        (csv.replace("ORD-1", "9.91314E+15"), "rounded by a spreadsheet"),
        (csv.replace("manager-1", "#N/A"), "log:5: field `reviewer`: \"#n/a\" is a formula's error"),
        (csv.replace(",role", ",ticket"), "field `ticket`: is given twice"),
        (csv.replace("manager-1", "\"manager-1"), "log:5: a quote in this row is never closed"),
        (csv[..csv.len() - 12].to_owned(), "log:7: the row has 8 cells"),
        (format!("{}\n{csv}", csv.lines().nth(1).unwrap()), "log:1: this row is above the header"),
        (csv.replace("kind", "what"), "header has a column for kind;"),
    ];
    for (content, complaint) in cases {
        map(content, &[]).exits(2).complains(complaint);
    }
}

#[test]
fn a_zone_is_given_for_times_that_lack_one() {
    let local = example("refunds.csv").replace("T10:", " 05:").replace("Z,", ",");
    assert_eq!(map(&local, &["--timezone", "-05:00"]).exits(0).stdout, clean());
    assert_eq!(map(clean().replace("Z\"", "\""), &["--timezone", "utc"]).exits(0).stdout, clean());
    map(&local, &["--timezone", "Mars/Olympus"]).exits(2).complains("not a zone");
}

#[test]
fn records_with_no_id_get_distinct_ones_on_a_shared_line() {
    let record = |ticket| json!({"kind": "ticket.opened", "payload": {"ticket": ticket}});
    let log = format!("{}\n\n{}{}\n", json!([record(1), record(2)]), record(3), record(4));
    assert_eq!(map(log, &[]).exits(0).ids(), ["log:1", "log:1.2", "log:3", "log:3.2"]);
}

#[test]
fn long_logs_give_the_same_bytes_in_any_form_on_any_number_of_threads() {
    let records: Vec<_> = (0..6000).map(|index| opened(&format!("o{index}"), index)).collect();
    let expected = map(lines(&records), &["--threads", "1"]).exits(0);
    assert_eq!(expected.ids(), (0..6000).map(|index| format!("o{index}")).collect::<Vec<_>>());
    let rows: String =
        records.iter().map(|record| format!("{},{},ticket.opened,T\r\n", record["id"], record["at"])).collect();
    let list = json!({"object": "list", "data": records});
    for form in
        [lines(&records), list.to_string(), format!("{:#}", list["data"]), format!("id,at,kind,ticket\r\n{rows}")]
    {
        assert!(map(&form, &["--threads", "5"]).exits(0).stdout == expected.stdout);
        assert!(Scratch::new().pipe(&["map", "-", "--threads", "2"], form).exits(0).stdout == expected.stdout);
    }
}
