//! `contract check` and `contract draft`.

use serde_json::json;

use crate::fixture::*;
use crate::support::{Run, Scratch};

fn folder() -> Scratch {
    let scratch = Scratch::new();
    for name in ["contract.json", "task.json", "tool-registry.json"] {
        scratch.write(name, example(name));
    }
    scratch
}

fn check(contract: impl ToString) -> Run {
    let args = ["contract", "check", "contract.json", "--task", "task.json", "--tools", "tool-registry.json"];
    folder().write("contract.json", contract.to_string()).run(&args)
}

#[track_caller]
fn edited(from: &str, to: &str) -> String {
    assert!(example("contract.json").contains(from), "{from}");
    example("contract.json").replacen(from, to, 1)
}

#[test]
fn every_shape_is_read_and_a_wrapper_leaves_the_hash_alone() {
    let second = parsed(&example("contract.json"));
    let mut first = second.clone();
    first["contractVersion"] = json!("1");
    check(&first).exits(2).complains("unknown field `limitations`");
    for requirement in first["requirements"].as_array_mut().unwrap() {
        requirement.as_object_mut().unwrap().retain(|key, _| key != "limitations" && key != "verificationCoverage");
    }
    for contract in [first, second, parsed(include_str!("gold-contract.json"))] {
        let wrapped = json!({"modelId": "any", "contract": contract});
        let [bare, wrapped] =
            [contract, wrapped].map(|shape| Case::new().with(|case| case.contract = shape).audit(&[]));
        assert_eq!((&bare["verdict"], &bare), (&json!("PASS"), &wrapped));
    }
    let stale = json!({"contractHash": "0a", "contract": parsed(&example("contract.json"))});
    check(stale).exits(0).complains("the wrapper's contractHash is 0a");
}

#[test]
fn a_fault_in_a_contract_is_named() {
    for (from, to, message) in [
        (r#""2""#, "2", "contractVersion is 2"),
        ("record_money_equals", "record_money_is", "unknown variant `record_money_is`"),
        (r#""48.00""#, r#""48""#, "is not an amount with two decimals"),
        (r#""field": "amount""#, r#""feld": "amount""#, "unknown field `feld`"),
        ("R-2", "R-1", "two requirements have the id R-1"),
        ("support_note_outcome", "refund_outcome", "two requirements have the requirementKey refund_outcome"),
        (r#""complete""#, r#""partial""#, "requirement R-1: `limitations`"),
        (r#""scope": "refund:ORD-51""#, r#""toolName": "a.b""#, "unknown field `toolName`"),
        (r#""equalsSelectedRecordId""#, r#""equals": 1, "equalsSelectedRecordId""#, "unknown field `equals`"),
        (r#""equals": "ORD-51""#, r#""equals": "ORD-52", "equals": "ORD-51""#, "is given twice"),
    ] {
        check(edited(from, to)).exits(2).complains("contract.json:").complains(message);
    }
}

#[test]
fn what_the_task_never_mentions_is_flagged() {
    check(example("contract.json")).exits(0).says("valid: 5 requirements, 6 assertions");
    check(edited(r#""48.00""#, r#""048.00""#)).exits(0);
    for (from, to, message) in [
        (r#""equals": "ORD-51""#, r#""equals": "ORD-5""#, r#"R-1: the task never mentions the id "ORD-5""#),
        (r#"["ORD-51"]"#, r#"["ORD-51", "ORD-52"]"#, r#"R-5: the task never mentions the id "ORD-52""#),
        ("refund:ORD-51", "refund:ORD-15", r#"the id "ORD-15""#),
        ("buyer@example.com", "uyer@example.com", r#"the id "uyer@example.com""#),
        ("Lamp arrived cracked", "See RF-7", r#"the id "RF-7""#),
        (r#""48.00""#, r#""8.00""#, "the amount 8.00 USD"),
        (r#""48.00""#, r#""51.00""#, "the amount 51.00 USD"),
        (r#""USD""#, r#""EUR""#, "the amount 48.00 EUR"),
        ("refund.execute", "refund.exec", r#"there is no tool "refund.exec""#),
        (r#"Matches": [{"field": "orderId""#, r#"Matches": [{"field": "order""#, r#"has no argument "order""#),
    ] {
        check(edited(from, to)).exits(1).says(message);
    }
    let plain = folder();
    plain.write("task.txt", "Give $48 back on ORD-51, and tell <buyer@example.com>.");
    plain.run(&["contract", "check", "contract.json", "--task", "task.txt"]).exits(0);
    plain.write("task.json", json!({"instruction": plain.read("task.txt"), "owner": "support"}).to_string());
    plain.run(&["contract", "check", "contract.json", "--task", "task.json"]).exits(0);
}

/// The model is a script that saves each prompt and gives these answers in turn.
#[cfg(unix)]
fn draft(answers: &[&str]) -> (Run, Vec<String>) {
    let scratch = folder();
    scratch.write("trajectory.jsonl", example("approved/trajectory.jsonl"));
    for (number, answer) in (1..).zip(answers) {
        scratch.write(&format!("answer-{number}"), answer);
    }
    let model = r#"echo >> turns; n=$(($(wc -l < turns))); cat > "prompt-$n"; cat "answer-$n""#;
    let run =
        scratch.run(&["contract", "draft", "--task", "task.json", "--tools", "tool-registry.json", "--with", model]);
    let turns = 1..=scratch.read("turns").len();
    (run, turns.map(|number| scratch.read(&format!("prompt-{number}"))).collect())
}

#[cfg(unix)]
#[test]
fn a_sound_draft_is_printed_after_one_question() {
    let contract = example("contract.json");
    let (run, prompts) = draft(&[&format!("Money is {{amount}}, as in {{\"a\": 1}}:\n```json\n{contract}```\nDone.")]);
    assert_eq!((parsed(&run.exits(0).stdout), prompts.len()), (parsed(&contract), 1));
    for wanted in ["Refund 48.00 USD on order ORD-51", "support.add_note", "mutations_limited_to"] {
        assert!(prompts[0].contains(wanted), "{wanted}");
    }
    assert!(!prompts[0].contains("RF-2") && !prompts[0].contains("APR-1"));
}

#[cfg(unix)]
#[test]
fn the_model_is_asked_once_more_with_the_errors() {
    let (good, invalid, invented) =
        (example("contract.json"), edited("R-1", "first"), edited("ORD-51\"}", "ORD-99\"}"));
    for (bad, error, code) in [
        (invalid.as_str(), "\"first\" is not a requirement id", 2),
        (&invented, "never mentions the id \"ORD-99\"", 1),
        ("I cannot.", "holds no JSON object", 2),
    ] {
        let (run, prompts) = draft(&[bad, &good]);
        assert_eq!(parsed(&run.exits(0).stdout), parsed(&good));
        assert!(prompts[1].starts_with(&prompts[0]) && prompts[1].contains(error), "{error}");
        let (run, prompts) = draft(&[bad, bad, &good]);
        assert_eq!((run.exits(code).complains(error).stdout.as_str(), prompts.len()), ("", 2));
    }
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_or_never_reads_is_handled() {
    let scratch = folder();
    scratch
        .write("long.txt", format!("{} {}", parsed(&example("task.json"))["instruction"], "Please. ".repeat(30_000)));
    let with = |command| {
        scratch.run(&["contract", "draft", "--task", "long.txt", "--tools", "tool-registry.json", "--with", command])
    };
    with("cat contract.json").exits(0);
    with("cat contract.json; echo no key >&2; exit 7").exits(2).complains("no key").complains("exit status: 7");
    with("yes").exits(2).complains("more than the limit");
}
