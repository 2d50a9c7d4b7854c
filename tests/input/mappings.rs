//! The mapping language, and the examples that the docs walk through.

use serde_json::json;

use crate::support::{Run, Scratch, project};
use crate::{example, lines};

fn mapping(entries: &str) -> String {
    format!("Mapping(name: \"m\", kind: \"{{event}}\", id: \"{{n}}\", entries: [\n{entries}\n])")
}

fn map(mapping: &str, log: &str) -> Run {
    Scratch::new().write("m.ron", mapping).write("log", log).run(&["map", "m.ron=log"])
}

fn replay(mapping: &str, log: &str) -> Run {
    Scratch::new().run(&["replay", "--format", "json", "--mapping", mapping, &project(&format!("examples/logs/{log}"))])
}

#[test]
fn the_examples_give_what_the_docs_say() {
    let run = replay(&project("examples/logs/helpdesk.ron"), "helpdesk.jsonl").exits(1);
    assert_eq!(run.violations(), ["4711 approval_not_independent"]);
    assert_eq!(run.summary()["ignored"], json!({"note_added": 1}));
    assert_eq!(replay("approval-workflow", "approval-workflow.jsonl").exits(0).statuses(), ["R-1 paid"]);
    assert_eq!(replay("adyen", "adyen-webhooks.jsonl").exits(0).statuses(), ["REF1 blocked", "REF2 paid"]);
    let scratch = Scratch::new();
    scratch.write("app", example("app.jsonl")).write("events", example("stripe-events.json"));
    let merged = scratch.run(&["replay", "app", "stripe=events", "--format", "json"]).exits(1);
    assert_eq!(merged.violations(), ["re_2 disputed"]);
    assert!(!merged.stderr.contains("application's log"));
    scratch.run(&["replay", "stripe=events"]).says("unauthorized_payout").says("add the application's log");
    let docs = std::fs::read_to_string(project("docs/mappings.md")).unwrap();
    assert!(docs.contains(&example("helpdesk.ron")) && docs.contains(&example("helpdesk.jsonl")));
}

#[test]
fn the_approval_workflow_binds_an_approval_to_its_version_and_loses_no_decision() {
    let log = example("approval-workflow.jsonl");
    let run =
        |log: String| Scratch::new().write("log", log).run(&["replay", "approval-workflow=log", "--format", "json"]);
    let violations = |log| run(log).exits(1).violations();
    assert_eq!(violations(log.replace("1,\"reviewer_id", "2,\"reviewer_id"))[0], "R-1 approval_missing");
    assert!(violations(log.replace("approved", "rejected")).contains(&"R-1 version_rejected".to_owned()));
    assert!(violations(log.replace("reconciliation_event", "heartbeat")).contains(&"R-1 outcome_unknown".to_owned()));
    run(log.replace("approved", "maybe")).exits(2).complains("log:2: the mapping approval-workflow refuses");
}

#[test]
fn one_record_gives_several_observations() {
    let entries = r#"(name: "batch", emit: [
        (kind: "ticket.opened", payload: {"ticket": "{cases[0].no}"}),
        (each: "cases", unless: {"state": "open"}, kind: "ticket.{state}", payload: {"ticket": "{$.shop}/{no | 'none'}"}),
        (each: "tags", id: "{$.n}-{.}", kind: "fraud.flagged", payload: {"customer": "{$.who.id}", "flag": "{.}"}),
    ])"#;
    let cases = json!([{"no": 1, "state": "resolved"}, {"no": 2, "state": "open"}, {"state": "rejected"}]);
    let record = json!({"n": 7, "shop": "s", "who.id": "C", "cases": cases, "tags": ["x"]});
    let expected = [
        json!({"id": "7", "kind": "ticket.opened", "payload": {"ticket": "1"}}),
        json!({"id": "7#2", "kind": "ticket.resolved", "payload": {"ticket": "s/1"}}),
        json!({"id": "7#3", "kind": "ticket.rejected", "payload": {"ticket": "s/none"}}),
        json!({"id": "7-x", "kind": "fraud.flagged", "payload": {"customer": "C", "flag": "x"}}),
    ];
    assert_eq!(map(&mapping(entries), &lines(&[record])).exits(0).json_lines(), expected);
}

#[test]
fn unmatched_records_are_counted_and_none_mapped_is_an_error() {
    let (text, log) = (example("helpdesk.ron"), example("helpdesk.jsonl"));
    let scratch = Scratch::new();
    scratch
        .write("m.ron", &text)
        .write("log", log.clone() + &lines(&[json!({"event": "login"}), json!({"event": "login"}), json!({})]));
    let summary = scratch.run(&["replay", "m.ron=log", "--format", "json"]).summary();
    assert_eq!(summary["unmatched"], json!({"login": 2, "(no kind)": 1}));
    scratch
        .run(&["replay", "m.ron=log"])
        .says("3 records: login (2), (no kind) (1)")
        .says("note_added: no rule reads notes");
    scratch
        .write("app", example("app.jsonl"))
        .run(&["replay", "app", "stripe=log"])
        .exits(2)
        .complains("no record maps");
    map(&text, log.lines().nth(1).unwrap()).exits(2).complains("no record maps").complains("no rule reads notes");
}

#[test]
fn a_bad_value_is_traced_to_its_entry() {
    let log = example("helpdesk.jsonl").replace("15000", "150.25");
    let run = map(&example("helpdesk.ron"), &log).exits(2);
    run.complains("log:1: field `amount`: \"150.25\" is not a whole number")
        .complains("entry \"request\", from {cents}");
}

#[test]
fn mistakes_in_a_mapping_are_found_before_any_record_is_read() {
    let emit = |kind: &str, payload: &str| format!(r#"(name: "e", emit: [(kind: "{kind}", payload: {{{payload}}})])"#);
    let cases = [
        (emit("ticket.opend", r#""ticket": "{t}""#), "nearest known kind is \"ticket.opened\""),
        (emit("ticket.opened", r#""tiket": "{t}""#), "the nearest is \"ticket\""),
        (emit("ticket.opened", r#""ticket": "case_id""#), "write \"{case_id}\""),
        (emit("ticket.opened", r#""ticket": "{t""#), "brace with no partner"),
        (emit("ticket.opened", r#""ticket": "{a..b}""#), "is not a path"),
        (emit("ticket.opened", r#""ticket": "{t}", "ticket": "{u}""#), "given twice"),
        (emit("ticket.opened", r#""ticket": "{t}", "order": "{o}""#), "has no field `order`"),
        (emit("payout.failed", r#""ticket": "{t}""#), "needs `attempt`"),
        (emit("dispute.opened", ""), "needs `order`, `ticket` or `customer`"),
        (r#"(name: "e", kinds: "x")"#.to_owned(), "exactly one of"),
        (r#"(name: "e", kind: "x", ignore: "y")"#.to_owned(), "`kind`"),
    ];
    for (entry, complaint) in cases {
        map(&mapping(&entry), "").exits(2).complains("m.ron:2: ").complains(complaint);
    }
}

#[test]
fn a_shown_mapping_works_from_a_file_as_it_does_built_in() {
    let scratch = Scratch::new();
    for (name, log, count) in [("native", "app.jsonl", 5), ("stripe", "stripe-events.json", 7)] {
        scratch.write("copy.ron", scratch.run(&["map", "--show", name]).exits(0).stdout).write("log", example(log));
        let [built_in, copy] =
            [name, "copy.ron"].map(|mapping| scratch.run(&["map", "log", "--mapping", mapping]).exits(0));
        assert_eq!((copy.ids().len(), copy.stdout), (count, built_in.stdout));
    }
}

#[test]
fn a_negative_amount_is_a_refund_only_where_the_mapping_says_so() {
    let (scratch, mapping) = (Scratch::new(), crate::example("stripe-balance.ron"));
    let map = |mapping: &str, gross: &str| {
        let row = format!("txn_1,re_1,ch_1,2026-03-03 09:00:00,usd,\"{gross}\",refund");
        let report =
            format!("balance_transaction_id,source_id,charge_id,created,currency,gross,reporting_category\n{row}");
        scratch.write("m.ron", mapping).write("log", report).run(&["map", "m.ron=log", "--timezone", "UTC"])
    };
    for gross in ["-1234.5", "-1,234.50", "(1,234.50)", "-$1234.50", "$-1234.50", "1234.50-", "\u{2212}1234.50"] {
        assert_eq!(map(&mapping, gross).exits(0).json_lines()[0]["payload"]["amount"], "1234.50", "{gross}");
    }
    for gross in ["12", "1-2", "1e-2"] {
        map(&mapping, gross).exits(2).complains("log:2").complains("is not negative");
    }
    map(&mapping, "--12").exits(2).complains("is negative");
    map(&mapping.replace("negative: true,", ""), "-12").exits(2).complains("add `negative: true`");
}

#[test]
fn an_id_is_cut_out_of_text() {
    let map = |ticket: &str| {
        let emit = format!(r#"(kind: "ticket.opened", payload: {{"ticket": "{ticket}"}})"#);
        let mapping = format!(r#"Mapping(name: "m", kind: "{{link}}", entries: [(name: "e", emit: [{emit}])])"#);
        let log = r#"{"link": "https://help.example/tickets/4711?tab=2"}"#;
        Scratch::new().write("m.ron", mapping).write("log", log).run(&["map", "m.ron=log"])
    };
    for (template, ticket) in [
        ("{link ~ '/tickets/([0-9]+)'}", "4711"),
        ("T-{link ~ '/(?:cases|tickets)/([0-9]{4})'}-{link~'tab=(.)' }", "T-4711-2"),
        ("{link ~ '/cases/([0-9]+)' | 'none'}", "none"),
    ] {
        assert_eq!(map(template).exits(0).json_lines()[0]["payload"]["ticket"], ticket);
    }
    map("{link ~ '/cases/([0-9]+)'}").exits(2).complains("log:1").complains("is missing");
    map("{link ~ '[0-9]+'}").exits(2).complains("exactly one group");
    map("{link ~ '(['}").exits(2).complains("m.ron");
}
