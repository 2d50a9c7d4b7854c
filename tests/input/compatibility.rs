//! What release 1 read is still read the same. The files in `release-1/` are frozen.

use std::fs;

use serde_json::{Value, json};

use crate::support::{self, Scratch};
use crate::{lines, native};

fn frozen(name: &str) -> String {
    fs::read_to_string(support::project(&format!("tests/input/release-1/{name}"))).unwrap()
}

#[test]
fn every_currency_keeps_its_decimals() {
    let listed = frozen("currencies.txt") + "ANG2 BYR0 CNH2 CSD2 EEK2 LTL2 LVL2 MRO2 STD2 VEF2 ZMK2";
    let (mut log, mut amounts) = (Vec::new(), Vec::new());
    for (code, decimals) in listed.split_whitespace().map(|entry| entry.split_at(3)) {
        log.push(native(code, 0, "order.paid", json!({"order": 1, "amount": 1, "currency": code})));
        amounts.push(format!("{:.*}", decimals.parse().unwrap(), 1.0));
    }
    let read = Scratch::new().write("log", lines(&log)).run(&["map", "log"]).exits(0).json_lines();
    assert_eq!(read.iter().map(|line| line["payload"]["amount"].as_str().unwrap()).collect::<Vec<_>>(), amounts);
}

#[test]
fn its_mappings_give_what_they_gave_and_todays_never_give_their_ids_other_values() {
    for provider in ["stripe", "adyen"] {
        let scratch = Scratch::new();
        scratch.write("old.ron", frozen(&format!("{provider}.ron")));
        scratch.write("log", frozen(&format!("{provider}-events.jsonl")));
        let then = scratch.run(&["map", "old.ron=log"]).exits(0).json_lines();
        assert_eq!(
            lines(&then),
            lines(
                &frozen(&format!("{provider}-observations.jsonl"))
                    .lines()
                    .map(|line| serde_json::from_str(line).unwrap())
                    .collect::<Vec<Value>>()
            )
        );
        let now = scratch.run(&["map", &format!("{provider}=log")]).exits(0).json_lines();
        for old in then.iter().filter(|old| old["kind"] != "order.paid") {
            assert!(now.iter().any(|new| new["id"] == old["id"] && new["payload"] == old["payload"]), "{old}");
        }
        let replay = |log: &[Value]| scratch.pipe(&["replay", "--format", "json", "-"], lines(log));
        let (before, after) = (replay(&then), replay(&[then, now].concat()));
        assert_eq!(after.violations(), before.violations());
        assert_eq!(after.summary()["outside_refunds"], before.summary()["outside_refunds"]);
    }
}
