//! A compact bundle says what the full one does, and any bundle opens as a log.

use std::fs;
use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use crate::logs::{log, payout, request, with_fixture, with_rules};
use crate::support::{Scratch, project};
use crate::tampering::forge;

fn unpacked(scratch: &Scratch, name: &str) -> String {
    let mut text = String::new();
    GzDecoder::new(fs::File::open(scratch.path(name)).unwrap()).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_compact_bundle_has_the_full_ones_log_verdicts_and_totals_and_gives_its_page_and_register() {
    for (fixture, flags) in [
        ("escalation-path", ""),
        ("provider/app-log-with-webhooks", ""),
        ("escalation-path", " --redact customer"),
        ("escalation-path", " --ticket T-1"),
    ] {
        let scratch = with_fixture(fixture);
        scratch.write("log.jsonl", scratch.read("log.jsonl").repeat(2));
        scratch.call(&format!("export log.jsonl --out full{flags}")).exits(0);
        scratch.call(&format!("export log.jsonl --out b --compact{flags}")).exits(0);
        fs::remove_file(scratch.path("policy.ron")).unwrap();
        scratch.call("verify --bundle b").exits(0).says("every verdict follows");
        let mut names: Vec<_> = fs::read_dir(scratch.path("b")).unwrap().map(|it| it.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["manifest.json", "observations.jsonl.gz", "package", "sources.jsonl.gz", "verdicts.jsonl"]);
        assert_eq!(unpacked(&scratch, "b/observations.jsonl.gz"), scratch.read("full/observations.jsonl"));
        assert_eq!(scratch.read("b/verdicts.jsonl"), scratch.read("full/verdicts.jsonl"));
        for field in ["totals", "counts", "sources", "as_of"] {
            assert_eq!(scratch.json("b/manifest.json")[field], scratch.json("full/manifest.json")[field]);
        }
        for bundle in ["b", "full"] {
            assert_eq!(scratch.call(&format!("register {bundle}")).exits(0).stdout, scratch.read("full/payouts.csv"));
            scratch.call(&format!("report {bundle} --out {bundle}.html")).exits(0);
        }
        assert_eq!(scratch.read("b.html"), scratch.read("full.html"));
    }
}

#[test]
fn a_bundle_is_explained_by_its_own_rules_and_cites_the_original_lines() {
    let rules = r#"block large "{amount} is too much" <- payout(amount), amount > 20;"#;
    let scratch = with_rules(rules, &[request("T-1", "O-1", "30"), payout("T-1")]);
    scratch.call("export log.jsonl --out full").exits(0);
    scratch.call("export log.jsonl --out b --compact").exits(0);
    let expected = scratch.explain("--observation o2");
    scratch.write("shop.dl", "").write("other.ron", r#"Policy(name: "other", currencies: ["USD"])"#);
    for bundle in ["b", "full"] {
        assert_eq!(scratch.call(&format!("explain {bundle} --observation o2 --format json")).json_lines()[0], expected);
    }
    scratch.call("replay b --policy other.ron").exits(0).says("1 allowed");
    scratch.call("replay b log.jsonl").exits(2).complains("is read alone");
    scratch.call("export b --out again").exits(2).complains("is a bundle already");
}

#[test]
fn every_frozen_bundle_opens() {
    for name in ["format-1", "format-2", "format-3", "format-3-compact", "release-1-hold", "release-1-mapped"] {
        let (scratch, bundle) = (Scratch::new(), project(&format!("tests/proofs/frozen/{name}")));
        assert!(scratch.run(&["verify", "--bundle", &bundle]).exits(0).stdout.contains("every verdict follows"));
        let run = scratch.run(&["report", &bundle, "--out", "page.html"]);
        assert!(run.code < 2 && scratch.path("page.html").exists(), "{name}: {}", run.stderr);
    }
}

#[test]
fn a_changed_compact_bundle_neither_checks_nor_opens() {
    let exported = || {
        let scratch = Scratch::new();
        scratch.write("log.jsonl", log(&[request("T-1", "O-1", "500"), payout("T-1")]));
        scratch.call("export log.jsonl --out b --compact").exits(0);
        scratch
    };
    let (scratch, name) = (exported(), "b/observations.jsonl.gz");
    let (before, mut encoder) = (fs::read(scratch.path(name)).unwrap(), GzEncoder::new(Vec::new(), Default::default()));
    encoder.write_all(unpacked(&scratch, name).replace("500.00", "5.00").as_bytes()).unwrap();
    let after = encoder.finish().unwrap();
    scratch.write(name, &after).call("verify --bundle b").exits(1).says("observations.jsonl.gz: was changed");
    scratch.call("explain b --ticket T-1").exits(2).complains("does not check: observations.jsonl.gz");
    let [old, new] = [&before, &after].map(|bytes| hex::encode(Sha256::digest(bytes)));
    forge(&scratch, "manifest.json", |text| text.replace(&old, &new), &[]);
    scratch.call("verify --bundle b").exits(1).says("`amount` is \"5.00\"").says("verdicts.jsonl:1");
    scratch.write(name, &before[..before.len() / 2]).call("verify --bundle b").exits(1).says("cannot be read");

    let scratch = exported();
    let listed = format!("\"files\": {{\"payouts.csv\": \"{}\",", hex::encode(Sha256::digest("forged")));
    forge(scratch.write("b/payouts.csv", "forged"), "manifest.json", |text| text.replace("\"files\": {", &listed), &[]);
    scratch.call("verify --bundle b").exits(1).says("payouts.csv: is no part of a compact bundle");
}

#[test]
fn a_compact_export_that_fails_halfway_leaves_nothing() {
    let scratch = with_fixture("happy-path");
    scratch.write("log.jsonl", scratch.read("log.jsonl") + "{\n");
    scratch.call("export log.jsonl --out b --compact").exits(2).complains("log.jsonl:9");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

#[test]
fn what_would_be_too_large_gets_a_warning_first() {
    let scratch = Scratch::new();
    let line = |number| format!(r#"{{"id":"{number}","kind":"payouts.resumed","payload":{{}}}}"#) + "\n";
    scratch.write("log.jsonl", (0..50_000).map(line).collect::<String>());
    scratch.call("report log.jsonl --out page.html").exits(0).complains("choose a shorter period");
    scratch.write("log.jsonl", (0..16_000).map(line).collect::<String>());
    scratch.call("export log.jsonl --out b").exits(0).complains("add --compact");
    assert_eq!(scratch.call("export log.jsonl --out c --compact").exits(0).stderr, "");
}
