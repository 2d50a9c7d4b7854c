//! Runs release 1's command lines, and checks their exit codes, their output and the files that they write.

use std::fs::{self, File};

use crate::fields::describe;
use crate::harness::{Offered, Workspace, assert_still_offered, files_under, here};

const INPUT_FLAGS: &str = "--mapping native --sort --timezone UTC --keep-going --threads 1";
const SEARCH_FLAGS: &str = "--depth 2 --states 2000 --walk-steps 200 --seed 7";

#[test]
fn every_command_line_keeps_its_exit_code_and_its_output_fields() {
    let (workspace, mut offered, mut wrong_exits) = (Workspace::new(), Offered::new(), Vec::new());
    for line in workspace.read("commands.txt").lines().filter(|line| !line.starts_with('#')) {
        let [code, label, arguments] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("bad line: {line}") };
        let arguments = arguments.replace("INPUT", INPUT_FLAGS).replace("SEARCH", SEARCH_FLAGS);
        let log = File::open(workspace.path("small/app.jsonl")).unwrap();
        let output = workspace.command(&arguments).stdin(log).output().unwrap();
        if output.status.code() != Some(code.parse().unwrap()) {
            let stderr = String::from_utf8_lossy(&output.stderr);
            wrong_exits
                .push(format!("`{arguments}` exited with {code} in release 1, and now: {}\n{stderr}", output.status));
        }
        if label != "-" {
            describe(label, &String::from_utf8(output.stdout).unwrap(), &mut offered);
        }
    }
    assert!(wrong_exits.is_empty(), "{}", wrong_exits.join("\n"));
    for file in files_under(&workspace.path("out")) {
        describe_file(&file, &workspace.read(&format!("out/{file}")), &mut offered);
    }
    for file in ["excerpt/manifest.json", "mapped-bundle/sources.jsonl", "mapped-bundle/package/package.json"] {
        describe(file, &workspace.read(file), &mut offered);
    }
    assert_still_offered("outputs.txt", &offered);
}

#[test]
fn without_takes_every_rule_reason_invariant_status_and_intent() {
    let (workspace, names) = (Workspace::new(), fs::read_to_string(here("frozen/without.txt")).unwrap());
    let is_taken = |names: &str| {
        let output = workspace.command(&format!("replay small/app.jsonl --without {names}")).output().unwrap();
        matches!(output.status.code(), Some(0 | 1))
    };
    if !is_taken(&names.lines().collect::<Vec<_>>().join(",")) {
        let refused: Vec<_> = names.lines().filter(|name| !is_taken(name)).collect();
        panic!("release 1's --without took these, and this build's does not: {refused:?}");
    }
}

fn describe_file(name: &str, text: &str, offered: &mut Offered) {
    offered.insert(format!("{name} is written"));
    if name.ends_with(".csv") {
        let columns = text.lines().next().unwrap_or_default().split(',').enumerate();
        offered.extend(columns.map(|(index, column)| format!("{name} column {}: {column}", index + 1)));
    } else if name.starts_with("bundle/") && name.contains(".json") || name.ends_with(".html") || name.ends_with(".dot")
    {
        describe(name, text, offered);
    }
}
