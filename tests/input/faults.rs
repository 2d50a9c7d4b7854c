//! Bad, cut-off and empty logs never pass for clean ones.

use serde_json::json;

use crate::forms::gzip;
use crate::support::{Run, Scratch};
use crate::{example, lines, native, opened};

fn replay(content: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    Scratch::new().write("log", content).run(&[&["replay", "log", "--format", "json"], flags].concat())
}

#[test]
fn a_log_that_is_cut_off_is_an_error() {
    let records = [opened("o1", 0), opened("o2", 1)];
    let (array, packed) = (json!(records).to_string(), gzip(lines(&records).as_bytes()));
    let cases = [
        (&array.as_bytes()[..array.len() - 1], "cut off"),
        (&array.as_bytes()[..array.len() - 9], "EOF"),
        (&packed[..packed.len() - 3], "gzip data is cut off"),
        (&packed[..12], "gzip data is cut off"),
        (br#"{"object": "list", "data": [], "has_mo"#, "cut off"),
        (b"PK\x03\x04....", "save the sheet as CSV"),
    ];
    for (content, complaint) in cases {
        assert_eq!(replay(content, &[]).exits(2).complains(complaint).stdout, "");
        let run = replay(content, &["--keep-going"]).exits(2).complains(complaint);
        assert!(run.stdout.is_empty() || run.summary()["incomplete"] == true);
    }
}

#[test]
fn an_empty_log_and_a_missing_page_get_a_warning() {
    for content in ["", "\n\n", "[]", "\u{feff}", "id,kind,ticket\n", r#"{"object":"list","data":[]}"#] {
        replay(content, &[]).exits(0).says("log is empty").complains("log is empty");
        replay(content, &["--mapping", "stripe"]).exits(2);
    }
    let page = json!({"object": "list", "has_more": true, "data": [opened("o1", 0)]});
    replay(page.to_string(), &[]).exits(0).says("further pages are missing");
}

#[test]
fn keep_going_lists_every_bad_line_once() {
    let log = [
        b"garbage".to_vec(),
        opened("o2", 0).to_string().into(),
        br#"{"id":"o3","kind":"ticket.opened","payload":"#.into(),
        opened("o4", 0).to_string().into(),
        br#"{"id":"o5","kind":"ticket.op"#.into(),
        b"{\"id\":\"\xFF\"}".into(),
        br#"{"id":"o7","at":"#.into(),
        b"[INFO] started".into(),
        native("o2", 0, "ticket.resolved", json!({"ticket": "T"})).to_string().into(),
        native("o10", 0, "ticket.opend", json!({"ticket": "T"})).to_string().into(),
        opened("o11", 0).to_string().into(),
    ];
    let log = log.join(&b'\n');
    let run = replay(&log, &["--keep-going"]).exits(2);
    let places: Vec<_> = run.stderr.lines().map(|line| line.split(':').nth(2).unwrap()).collect();
    assert_eq!(places, ["1", "3", "5", "6", "7", "8", "9", "10"], "{}", run.stderr);
    let summary = run.summary();
    assert_eq!(json!([summary["incomplete"], summary["bad_records"], summary["observations"]]), json!([true, 8, 3]));
    assert_eq!(replay(&log, &[]).exits(2).stderr.lines().count(), 1);
    Scratch::new().write("log", &log).run(&["replay", "log", "--keep-going"]).exits(2).says("INCOMPLETE");
    assert_eq!(replay(example("app.jsonl"), &["--keep-going"]).exits(0).summary()["incomplete"], false);
}

#[test]
fn a_key_given_twice_is_an_error_only_where_it_is_read() {
    let log = example("app.jsonl");
    for twice in [r#""amount":"1","#, r#""Amount":"1","#, r#""\u0061mount":null,"#] {
        let log = log.replace("\"amount\"", &format!("{twice}\"amount\""));
        replay(log, &[]).exits(2).complains("log:1: field `amount`: is given twice");
    }
    replay(log.replace("\"amount\"", r#""note":1,"note":2,"amount""#), &[]).exits(0);
    let events = example("stripe-events.json");
    for (key, twice) in [("\"status\"", "\"status\": \"won\", "), ("\"data\": {", "\"data\": null, ")] {
        replay(events.replace(key, &format!("{twice}{key}")), &["--mapping", "stripe"])
            .exits(2)
            .complains("is given twice");
    }
}

#[test]
fn a_misspelt_optional_field_gets_a_warning() {
    let log = example("app.jsonl");
    for key in ["custmer", "customerId", "cutsomer"] {
        let warning = format!("log:1 (and 1 more): no rule reads \"{key}\"; if it means `customer`");
        replay(log.replace("customer", key), &[]).exits(0).complains(&warning).says(key);
    }
    replay(log.replace("\"customer\":\"C-1\",", "").replace("\"kind\"", "\"customer\":1,\"kind\""), &[])
        .complains("outside `payload`");
    replay(example("refunds.csv").replace("customer", "custmer"), &[]).exits(0).complains("\"custmer\"");
    let flat = example("approval-workflow.jsonl").replace("customer_id", "custmer_id");
    replay(flat, &["--mapping", "approval-workflow"]).exits(0).complains("if it means `customer_id`");
    let harmless = log.replace("\"customer\"", r#""customer_id":9,"note":"x","actor":"y","id":3,"customer""#);
    assert_eq!(replay(harmless, &[]).exits(0).stderr, "");
}

#[test]
fn a_providers_log_with_no_mapping_names_the_flag() {
    replay(example("stripe-events.json"), &[]).exits(2).complains("--mapping stripe");
    replay(example("adyen-webhooks.jsonl"), &[]).exits(2).complains("--mapping adyen");
}

#[test]
fn a_fault_after_the_first_record_of_a_line_says_where_its_column_counts_from() {
    let record = opened("o1", 0);
    replay(format!("{record}x\n"), &[]).exits(2).complains("log:1: after record 1 of the line: ");
    assert!(!replay(format!("{record}\nx\n"), &[]).exits(2).complains("log:2: ").stderr.contains("after record"));
}

#[test]
fn a_bad_value_is_an_error_if_an_own_rule_reads_it() {
    let actors = [r#""risk","actor":"app""#, r#"{"name":"risk"}"#, "true", &format!("\"{}\"", "r".repeat(5000))];
    for value in actors {
        let cases = [
            ("actor", "ticket.opened", format!(r#""actor":{value},"payload":{{"ticket":"T"}}"#)),
            ("actor", "kyc.failed", format!(r#""actor":{value},"payload":{{"ticket":"T"}}"#)),
            (
                "customer",
                "dispute.opened",
                format!(r#""payload":{{"order":"O","customer":{}}}"#, value.replace("actor", "customer")),
            ),
        ];
        for (field, kind, members) in cases {
            let run = |read: &str| {
                let rules =
                    format!(r#"event kyc.failed(ticket: id); block held "held" <- payout(), {kind}({read}: "risk");"#);
                let scratch = Scratch::new();
                scratch.write("log", format!(r#"{{"id":"o1","kind":"{kind}",{members}}}"#)).write("own.dl", rules);
                scratch.write("policy.ron", r#"Policy(name: "p", currencies: ["USD"], rules: ["own.dl"])"#);
                scratch.run(&["replay", "log"])
            };
            run(field).exits(2).complains(&format!("log:1: field `{field}`: "));
            run("id").exits(0);
        }
    }
}
