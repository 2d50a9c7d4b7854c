//! A changed bundle gives exit 1 and names the place, even if the digests were made to fit.

use sha2::{Digest, Sha256};

use crate::logs::{files, with_fixture};
use crate::support::{Run, Scratch, project};

fn exported() -> Scratch {
    let scratch = with_fixture("escalation-path");
    scratch.call("export log.jsonl --out b").exits(0);
    scratch
}

/// Edits a file. Each of `sealed` then gets the new digests of the file and of its lines in place of the old.
pub fn forge(scratch: &Scratch, file: &str, edit: impl Fn(&str) -> String, sealed: &[&str]) {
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
    forge(&scratch, "manifest.json", |text| text.replace("\"version\": 3", "\"version\": 4"), &[]);
    scratch.call("verify --bundle b").exits(2).complains("format version 4");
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

const SEALS: &[&str] = &["sources.jsonl", "package/package.json", "manifest.json"];

/// A scratch folder with a copy of a frozen bundle as `b`.
fn thawed(name: &str) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in files(project(&format!("tests/proofs/frozen/{name}")).as_ref()) {
        scratch.write(&format!("b/{name}"), text);
    }
    scratch
}

#[test]
fn an_observation_must_be_what_its_source_record_says() {
    let (stripe, adyen) = (project("examples/logs/stripe-events.json"), project("examples/logs/adyen-webhooks.jsonl"));
    for input in [
        &["log.jsonl"][..],
        &["log.jsonl", "--redact", "customer,reviewer,id"],
        &["local.jsonl", "--timezone", "+01:00"],
        &[&project("examples/logs/refunds.csv")],
        &[&stripe, "--mapping", "stripe"],
        &[&stripe, "--mapping", "stripe", "--redact", "order"],
        &[&adyen, "--mapping", "adyen"],
    ] {
        for (from, to, field) in
            [("\"amount\":\"", "\"amount\":\"1", "`amount`"), ("Z\",\"kind", ".5Z\",\"kind", "`at`")]
        {
            let scratch = with_fixture("escalation-path");
            scratch.write("local.jsonl", scratch.read("log.jsonl").replace("Z\"", "\"").replace("\"id\"", "\"seq\""));
            assert!(scratch.run(&[&["export", "--out", "b"], input].concat()).code < 2);
            assert!(!scratch.call("verify --bundle b").exits(0).stdout.contains("be compared"), "{input:?}");
            // Only the observation's own digest is renewed, although its record may have the same one.
            let (before, digest) =
                (scratch.read("b/observations.jsonl"), |line: &str| hex::encode(Sha256::digest(line)));
            let line = before.lines().find(|line| line.contains(from)).unwrap();
            let changed = line.replace(from, to);
            let seal = |line: &str| format!("\"observation_sha256\":\"{}", digest(line));
            forge(&scratch, "observations.jsonl", |text| text.replace(line, &changed), &["manifest.json"]);
            forge(&scratch, "sources.jsonl", |text| text.replace(&seal(line), &seal(&changed)), &["manifest.json"]);
            scratch
                .call("verify --bundle b")
                .exits(1)
                .says(&format!("differs from its record in sources.jsonl: {field}"));
        }
    }
}

#[test]
fn records_are_read_by_the_bundles_own_mapping() {
    let scratch = thawed("release-1-mapped");
    forge(&scratch, "package/mappings/1-adyen.ron", |text| text.replace("amount.value", "amount.other"), SEALS);
    scratch.call("verify --bundle b").exits(1).says("observations.jsonl:1").says("differs from its record");
}

#[test]
fn a_key_given_twice_is_refused_in_any_json_file() {
    let names = files(&exported().path("b")).into_keys().filter(|name| name.contains(".json"));
    for name in names {
        let sealed = if name == "manifest.json" { &[][..] } else { &["manifest.json"] };
        let run = refused(&name, |text| text.replacen('{', r#"{"x":[{"key":1,"k\u0065y":2}],"#, 1), sealed);
        run.says(&format!("FAIL  {name}")).says("the key \"key\" is given twice");
    }
    refused(
        "verdicts.jsonl",
        |text| text.replace(r#""verdict":"block""#, r#""verdict":"allow","verdict":"block""#),
        SEALS,
    )
    .says("verdicts.jsonl:1: cannot be read: the key \"verdict\" is given twice");
}

#[test]
fn an_endless_line_is_refused_in_each_file_that_is_read() {
    for name in
        ["manifest.json", "package/policy.ron", "observations.jsonl", "sources.jsonl", "verdicts.jsonl", "payouts.csv"]
    {
        let scratch = exported();
        let file = std::fs::File::create(scratch.path(format!("b/{name}"))).unwrap();
        file.set_len(if name == "sources.jsonl" { 113 << 20 } else { 17 << 20 }).unwrap();
        let run = scratch.call("verify --bundle b").exits(1);
        assert!(
            run.stdout.lines().any(|line| line.contains(name) && line.contains("longer than the limit")),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn an_old_bundle_may_differ_in_wording_and_in_nothing_else() {
    let scratch = thawed("release-1-hold");
    forge(&scratch, "verdicts.jsonl", |text| text.replace("\"message\":\"", "\"message\":\"In other words, "), SEALS);
    scratch.call("verify --bundle b").exits(0);
    forge(&scratch, "verdicts.jsonl", |text| text.replace("\"block\"", "\"allow\""), SEALS);
    scratch.call("verify --bundle b").exits(1).says("verdicts.jsonl:2");
}

#[test]
fn only_release_1s_own_rule_files_and_kinds_get_its_verdicts() {
    let scratch = thawed("release-1-mismatched-failure");
    forge(&scratch, "package/ontology/rules.dl", |text| format!("{text}\n"), SEALS);
    scratch.call("verify --bundle b").exits(1).says("differ from this release's").says("receipt_mismatch");
    let scratch = thawed("release-1-mismatched-failure");
    let frozen = "{\"id\":\"o5\",\"kind\":\"payouts.frozen\",\"payload\":{}}\n";
    forge(&scratch, "observations.jsonl", |text| format!("{text}{frozen}"), SEALS);
    scratch.call("verify --bundle b").exits(1).says("which did not read payouts.frozen");
}
