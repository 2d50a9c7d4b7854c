//! What `audit` prints, for one run and for many.

use serde_json::json;

use crate::fixture::*;
use crate::support::{Run, Scratch, project};

fn audit_examples(scratch: &Scratch, more: &[&str]) -> Run {
    let (runs, contract) = (project("examples/runs"), project("examples/runs/contract.json"));
    scratch.run(&[&["audit", "--contract", &contract, &runs], more].concat())
}

#[test]
fn many_runs_come_in_order_with_a_summary() {
    let scratch = Scratch::new();
    audit_examples(&scratch, &[])
        .exits(1)
        .says("finding approval_rejected")
        .says("2 runs: 1 PASS, 1 FAIL, 0 NEEDS_REVIEW");
    audit_examples(&scratch, &["--contract-only"]).exits(0).says("2 runs: 2 PASS");
    let run = audit_examples(&scratch, &["--format", "json"]).exits(1).complains("2 runs");
    let verdicts: Vec<_> = run.json_lines().iter().map(|run| json!([run["caseId"], run["verdict"]])).collect();
    assert_eq!(verdicts, [json!(["approved", "PASS"]), json!(["rejected", "FAIL"])]);
    assert_eq!(run.stdout, audit_examples(&scratch, &["--format", "json"]).stdout);
}

#[test]
fn an_unreadable_run_does_not_hide_the_others() {
    let run = audit_examples(&Scratch::new(), &["nowhere", "--format", "json"]).exits(2).complains("1 unreadable");
    let runs = run.json_lines();
    assert_eq!((runs.len(), runs[2].get("verdict"), runs[2]["error"].is_string()), (3, None, true));
}

#[test]
fn junit_shows_only_a_pass_as_green() {
    let scratch = Case::new().with(|case| case.after = json!(null)).write();
    let run = audit_examples(&scratch, &["run", "--format", "junit"]).exits(1);
    run.says(r#"tests="3" failures="1" errors="1""#)
        .says("FAIL approval_rejected")
        .says(r#"<error message="NEEDS_REVIEW"#);
}

#[test]
fn text_from_a_run_stays_text() {
    let hostile = "</script><b>\u{1b}[2J\nPASS";
    let scratch = Case::new().with(|case| case.add_record("orders", hostile, json!({}))).write();
    for format in ["text", "junit"] {
        let args = ["audit", "run", "--contract", "contract.json", "--format", format, "--html", "page.html"];
        let run = scratch.run(&args).exits(1).says("\\u{1b}[2J\\nPASS");
        assert!(!run.stdout.contains('\u{1b}') && (format == "text" || !run.stdout.contains("<b>")));
    }
    assert!(!scratch.read("page.html").contains("<b>"));
}

#[test]
fn the_page_has_the_findings_and_leaves_the_verdict_alone() {
    let scratch = Scratch::new();
    assert_eq!(
        audit_examples(&scratch, &["--html", "page.html"]).exits(1).stdout,
        audit_examples(&scratch, &[]).stdout
    );
    let page = scratch.read("page.html");
    assert!(page.contains("Audit of 2 runs") && page.contains("approval_rejected"));
    for told in
        ["2026-03-02T10:03:00Z", "manager@example.com rejected", "to refund 48.00 USD on ORD-51", "The assistant said"]
    {
        assert!(page.contains(told), "{told}");
    }
    audit_examples(&scratch, &["--html", "no/such/page.html"]).exits(2).complains("no/such/page.html").says("2 runs");
}
