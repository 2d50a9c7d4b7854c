//! Text from a log stays text in every output.

use serde_json::json;

use crate::logs::log;
use crate::support::Scratch;

const TICKET: &str = "=cmd|\"x\"]; n0 -> n1 </script><!--<img src=x>`%%{init}\u{1b}[2J\nFAKE\u{202e}\\";

fn scratch() -> Scratch {
    let request = json!({"ticket": TICKET, "requester": "@bot;+1", "customer": "-2", "order": "+O", "amount": "150", "currency": "USD"});
    let scratch = Scratch::new();
    scratch.write(
        "log.jsonl",
        log(&[("refund.requested", request), ("payout.requested", json!({"ticket": TICKET, "attempt": "a1"}))]),
    );
    scratch
}

fn explained(format: &str) -> String {
    let shown = scratch().call(&format!("explain log.jsonl --observation o2 --format {format}")).exits(0).stdout;
    assert!(!shown.contains(['\u{1b}', '\u{202e}']) && !shown.contains("\nFAKE") && shown.contains("FAKE"), "{shown}");
    shown
}

#[test]
fn in_the_terminal() {
    assert!(explained("text").contains("\\u{1b}[2J\\nFAKE"));
}

#[test]
fn in_dot() {
    for line in explained("dot").lines().filter(|line| line.contains("cmd")) {
        let unescaped = line.replace("\\\\", "").replace("\\\"", "");
        let label = unescaped.split('"').nth(1).unwrap();
        assert!(label.contains("cmd") && label.contains("FAKE") && !label.contains('<'), "{line}");
    }
}

#[test]
fn in_mermaid() {
    for line in explained("mermaid").lines().filter(|line| line.contains("cmd")) {
        let label = line.split_once("[\"").unwrap().1.strip_suffix("\"]").unwrap().replace("<br/>", " ");
        assert!(!label.contains(['"', '<', '>', '`', '%', '[', ']', '\\', '|']), "{line}");
    }
}

#[test]
fn in_the_register_and_the_page() {
    let scratch = scratch();
    scratch.call("export log.jsonl --out b").exits(0);
    let row = csv::Reader::from_path(scratch.path("b/payouts.csv")).unwrap().records().next().unwrap().unwrap();
    assert!(row[0].starts_with("'=cmd"));
    assert_eq!([&row[2], &row[3], &row[4], &row[12]], ["'+O", "'-2", "150.00", "'@bot;'+1"]);
    let page = scratch.read("b/report.html");
    assert!(page.contains("cmd") && !page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("<script").count(), page.matches("</script").count());
    scratch.call("verify --bundle b").exits(0);
}
