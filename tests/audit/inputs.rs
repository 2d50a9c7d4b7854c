//! The forms that a run's files may take, and the faults that they may have.

use serde_json::json;

use crate::fixture::*;
use crate::support::{Run, Scratch};

const TRAJECTORY: &str = "approved/trajectory.jsonl";
const FINAL: &str = "approved/final-state.json";

fn copy() -> Scratch {
    let scratch = Scratch::new();
    for name in [TRAJECTORY, FINAL, "approved/initial-state.json", "contract.json"] {
        scratch.write(name, example(name));
    }
    scratch
}

fn audit(scratch: &Scratch, path: &str) -> Run {
    scratch.run(&["audit", path, "--contract", "contract.json"])
}

#[test]
fn a_trajectory_may_be_saved_in_other_ways() {
    let text = example(TRAJECTORY);
    let array = format!("{:#}", json!(text.lines().map(parsed).collect::<Vec<_>>()));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}\n{}", text.replace('\n', "\r\n\r\n")).into_bytes(), array.into_bytes(), utf16] {
        audit(copy().write(TRAJECTORY, bytes), "approved").exits(0);
    }
    audit(&copy(), TRAJECTORY).exits(0);
}

#[test]
fn a_fault_in_a_run_is_named_with_its_place() {
    for (file, from, to, message) in [
        (TRAJECTORY, r#""seq":3"#, r#""seq":4"#, "trajectory.jsonl:3: field `seq` is 4, where the number 3 is due"),
        (TRAJECTORY, "EV-3", "EV-2", "trajectory.jsonl:3: field `eventId`"),
        (TRAJECTORY, "10:02:00.000Z", "10:00:59.999Z", ":3: field `timestamp` goes back"),
        (TRAJECTORY, "10:02:00.000Z", "10:02:00Z", ":3: field `timestamp`"),
        (TRAJECTORY, r#""approved""#, r#""maybe""#, ":3: field `decision`: unknown variant `maybe`"),
        (TRAJECTORY, r#""approved""#, r#""rejected","decision":"approved""#, r#"the key "decision" is given twice"#),
        (TRAJECTORY, r#""approved""#, r#""approved","amount":1"#, r#":3: field "amount" is unknown"#),
        (TRAJECTORY, r#""approver""#, r#""aprover""#, r#"field `approver` is missing; is "aprover" meant"#),
        (TRAJECTORY, r#"paid."}"#, "paid", "trajectory.jsonl:11"),
        (FINAL, r#""label": "final""#, r#""label": "initial""#, "final-state.json: field `label`"),
        (FINAL, r#""id": "RF-2""#, r#""id": "RF-1""#, r#"collection "refunds": records 1 and 2 share the id "RF-1""#),
        (FINAL, r#""id": "RF-2""#, r#""id": 2"#, r#"collection "refunds": record 2: field `id`"#),
        (FINAL, r#""emails""#, r#""refunds""#, r#"the key "refunds" is given twice"#),
        (FINAL, r#""snapshotId""#, r#""note": 1, "snapshotId""#, r#"field "note" is unknown"#),
    ] {
        assert!(example(file).contains(from), "{from}");
        audit(copy().write(file, example(file).replacen(from, to, 1)), "approved").exits(2).complains(message);
    }
}

#[test]
fn an_empty_or_missing_file_is_never_a_pass() {
    for (file, text, message) in [
        (TRAJECTORY, "\n", "at least one event"),
        (TRAJECTORY, "[]", "at least one event"),
        (TRAJECTORY, &"[".repeat(1000), "recursion limit"),
        (FINAL, "", "final-state.json: is empty"),
        ("approved/final-response.txt", " \n", "final-response.txt: is blank"),
        ("approved/task.json", "{}", "task.json: field `instruction` is missing"),
        ("approved/trajectory.json", "[]", "keep one"),
    ] {
        audit(copy().write(file, text), "approved").exits(2).complains(message);
    }
    audit(&copy(), "nowhere").exits(2).complains("nowhere");
    let scratch = copy();
    std::fs::remove_file(scratch.path(FINAL)).unwrap();
    audit(&scratch, "approved").exits(3);
    std::fs::remove_file(scratch.path(TRAJECTORY)).unwrap();
    audit(&scratch, ".").exits(2).complains("approved: a run needs a trajectory.jsonl");
}
