//! Runs the examples in `docs/own-rules.md`.
//!
//! A block marked `file=NAME` is saved under that name. One marked `case=NAME` takes the place of that fixture's rules.
//! In a `console` block, each command must succeed and print the lines that follow it.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Scratch, project};

/// Each fenced block's first line and its text.
fn blocks() -> Vec<(String, String)> {
    let page = fs::read_to_string(project("docs/own-rules.md")).unwrap();
    let fenced = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(marks, text)| (marks.to_owned(), text.to_owned())).collect()
}

fn mark<'m>(marks: &'m str, key: &str) -> Option<&'m str> {
    marks.split(' ').find_map(|mark| mark.strip_prefix(key))
}

#[test]
fn each_case_has_a_recipe_that_gives_its_results() {
    let (scratch, mut covered) = (Scratch::new(), BTreeSet::new());
    for (marks, rules) in blocks().iter().filter(|(marks, _)| marks.starts_with("datalog")) {
        let case = mark(marks, "case=").expect(rules);
        for file in ["policy.ron", "log.jsonl", "log.expected.json"] {
            let path = format!("fixtures/own-rules/{case}/{file}");
            scratch.write(&path, fs::read(project(&path)).unwrap());
        }
        scratch.write(&format!("fixtures/own-rules/{case}/rules.dl"), rules);
        covered.insert(case.into());
    }
    scratch.run(&["verify", "--no-search"]).exits(0);
    let cases = fs::read_dir(project("fixtures/own-rules")).unwrap().map(|case| case.unwrap().file_name());
    assert_eq!(covered, cases.collect());
}

#[test]
#[cfg(feature = "gate")]
fn the_commands_print_what_the_page_shows() {
    let (scratch, mut commands) = (Scratch::new(), 0);
    for (marks, text) in blocks() {
        if let Some(name) = mark(&marks, "file=") {
            scratch.write(name, &text);
        }
        for example in text.split("$ countersign ").skip(1).filter(|_| marks == "console") {
            let (command, shown) = example.split_once('\n').unwrap();
            let run = scratch.run(&Vec::from_iter(command.split(' '))).exits(0);
            let printed = run.stdout + &run.stderr;
            assert!(shown.lines().all(|line| printed.contains(line)), "{command} printed:\n{printed}");
            commands += 1;
        }
    }
    assert!(commands > 0);
}
