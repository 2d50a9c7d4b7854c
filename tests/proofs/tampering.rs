//! A changed bundle gives exit 1 and names the place, even if the digests were made to fit.

use sha2::{Digest, Sha256};

use crate::logs::{files, with_fixture};
use crate::support::{Run, Scratch};

fn exported() -> Scratch {
    let scratch = with_fixture("escalation-path");
    scratch.call("export log.jsonl --out b").exits(0);
    scratch
}

/// Edits a file. Each of `sealed` then gets the new digests of the file and of its lines in place of the old.
fn forge(scratch: &Scratch, file: &str, edit: impl Fn(&str) -> String, sealed: &[&str]) {
    let (path, digest) = (format!("b/{file}"), |text: &str| hex::encode(Sha256::digest(text)));
    let (before, after) = (scratch.read(&path), edit(&scratch.read(&path)));
    assert_ne!(before, after);
    scratch.write(&path, &after);
    for (place, seal) in sealed.iter().enumerate() {
        let pairs: Vec<_> = before.lines().zip(after.lines()).chain([(&*before, &*after)]).collect();
        let reseal = |text: &str| {
            pairs.iter().fold(text.to_owned(), |text, (old, new)| text.replace(&digest(old), &digest(new)))
        };
        if reseal(&scratch.read(&format!("b/{seal}"))) != scratch.read(&format!("b/{seal}")) {
            forge(scratch, seal, &reseal as &dyn Fn(&str) -> String, &sealed[place + 1..]);
        }
    }
}

#[track_caller]
fn refused(file: &str, edit: impl Fn(&str) -> String, sealed: &[&str]) -> Run {
    let scratch = exported();
    forge(&scratch, file, edit, sealed);
    scratch.call("verify --bundle b").exits(1)
}

fn lines(edit: impl Fn(&mut Vec<&str>)) -> impl Fn(&str) -> String {
    move |text| {
        let mut lines = text.lines().collect();
        edit(&mut lines);
        lines.join("\n") + "\n"
    }
}

#[test]
fn a_change_to_any_file_names_it() {
    let scratch = exported();
    for (name, text) in files(&scratch.path("b")) {
        scratch.write(&format!("b/{name}"), format!("x{text}"));
        scratch.call("verify --bundle b").exits(1).says(&format!("FAIL  {name}"));
        std::fs::remove_file(scratch.path(format!("b/{name}"))).unwrap();
        scratch.call("verify --bundle b").exits(1).says(&format!("{name}: is missing"));
        scratch.write(&format!("b/{name}"), text);
    }
    scratch.call("verify --bundle b").exits(0);
    scratch
        .write("b/package/extra.txt", "")
        .call("verify --bundle b")
        .exits(1)
        .says("package/extra.txt: is not listed");
}

#[test]
fn a_changed_dropped_added_or_moved_observation_is_named_by_line() {
    let (file, sealed) = ("observations.jsonl", &["manifest.json"]);
    refused(file, |text| text.replace("manager-1", "manager-2"), sealed)
        .says("observations.jsonl:5: observation \"o5\" was changed");
    refused(file, lines(|lines| _ = lines.remove(0)), sealed)
        .says("observations.jsonl:1: observation \"o1\" was dropped");
    refused(file, lines(|lines| _ = lines.pop()), sealed)
        .says("observations.jsonl:10: observation \"o10\" was dropped");
    refused(file, lines(|lines| lines.swap(8, 9)), sealed).says("observations.jsonl:9: the order was changed");
    refused(file, lines(|lines| lines.push(lines[0])), sealed)
        .says("observations.jsonl:11: observation \"o1\" was added");
}

#[test]
fn verdicts_are_derived_again_whatever_the_digests_say() {
    let sealed = &["sources.jsonl", "package/package.json", "manifest.json"];
    refused("observations.jsonl", |text| text.replace("manager-1", "support-agent"), sealed).says(
        "verdicts.jsonl:2: it states \"o6\": allow, 250.00 USD, but the observations and policy give \"o6\": block",
    );
    refused("package/policy.ron", |text| text.replace("100.00", "900.00"), sealed).says("verdicts.jsonl:1");
    refused("verdicts.jsonl", |text| text.replace("\"block\"", "\"allow\""), sealed)
        .says("verdicts.jsonl:1: it states \"o4\": allow");
    refused("verdicts.jsonl", |text| text.replace("approval_missing", "disputed"), sealed).says("verdicts.jsonl:1");
    refused("verdicts.jsonl", lines(|lines| _ = lines.remove(0)), sealed).says("verdicts.jsonl:1");
    refused("verdicts.jsonl", lines(|lines| lines.push(lines[1])), sealed).says("verdicts.jsonl:4");
    refused("payouts.csv", |text| text.replace("250.00", "25.00"), sealed).says("payouts.csv:2");
    refused("manifest.json", |text| text.replace("250.00", "25.00"), &[]).says("`totals`");
    refused("sources.jsonl", |text| text.replace("re-1", "re-2"), &["manifest.json"]).says("sources.jsonl:8");
    refused("package/policy.ron", |text| text.replace("100.00", "99.00"), &["manifest.json"])
        .says("package/policy.ron: was changed");
}

#[test]
fn the_check_reads_nothing_outside_the_bundle() {
    refused("manifest.json", |text| text.replace("\"graph.dot\"", "\"../log.jsonl\""), &[])
        .says("not a path inside the bundle");
}

#[test]
fn what_is_no_bundle_or_a_later_format_is_bad_input() {
    let scratch = exported();
    scratch.call("verify --bundle nowhere").exits(2);
    scratch.call("verify --bundle b/package").exits(2).complains("is not a bundle");
    scratch.call("verify --key k").exits(2);
    forge(&scratch, "manifest.json", |text| text.replace("\"version\": 1", "\"version\": 2"), &[]);
    scratch.call("verify --bundle b").exits(2).complains("format version 2");
}

#[test]
fn programs_get_the_place_too() {
    let scratch = exported();
    forge(&scratch, "observations.jsonl", lines(|lines| _ = lines.remove(0)), &["manifest.json"]);
    let found = scratch.call("verify --bundle b --format json").exits(1).json_lines();
    assert_eq!((&found[0]["file"], &found[0]["line"]), (&"observations.jsonl".into(), &1.into()));
    assert_eq!(found.last().unwrap()["ok"], false);
    scratch.call("verify --bundle b --format junit").exits(1).says("<failure");
}

#[test]
fn what_a_file_browser_adds_is_named_and_passed_over() {
    let scratch = exported();
    scratch.write("b/.DS_Store", "x").write("b/package/Thumbs.db", "x");
    for format in ["text", "json", "junit"] {
        let run = scratch.call(&format!("verify --bundle b --format {format}")).exits(0);
        run.says(".DS_Store was passed over").says("package/Thumbs.db was passed over");
    }
    scratch.write("b/my.DS_Store", "x").call("verify --bundle b").exits(1).says("my.DS_Store: is not listed");
}
