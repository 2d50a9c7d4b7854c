//! What export and report write, and what they leave alone.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::logs::{files, items, log, payout, request, text, with_fixture};
use crate::support::{Scratch, project};

#[test]
fn the_manifest_covers_every_file_and_states_the_period_and_totals() {
    let scratch = with_fixture("escalation-path");
    scratch.call("export log.jsonl --out audit/march").exits(0).says("1 allowed, 1 blocked");
    let (mut written, manifest) = (files(&scratch.path("audit/march")), scratch.json("audit/march/manifest.json"));
    written.remove("manifest.json");
    let digests = written.iter().map(|(name, text)| (name.clone(), json!(hex::encode(Sha256::digest(text)))));
    assert_eq!(manifest["files"], serde_json::Value::Object(digests.collect()));
    assert_eq!(manifest["version"], 1);
    assert_eq!(manifest["period"], json!({"from": "2026-03-02T10:00:00Z", "to": "2026-03-02T10:09:00Z"}));
    assert_eq!(
        manifest["totals"]["USD"],
        json!({"allowed": "250.00", "blocked": "250.00", "paid": "250.00", "pending": "0.00"})
    );
    assert_eq!(manifest["sources"][0]["sha256"], hex::encode(Sha256::digest(scratch.read("log.jsonl"))));
    assert_eq!(written["package/policy.ron"], scratch.read("policy.ron"));
    assert_eq!(written["package/ontology/rules.dl"], fs::read_to_string(project("ontology/rules.dl")).unwrap());
    let row = "T-1,a1,ORD-1,C-1,250.00,USD,paid,allow,,o6,2026-03-02T10:05:00Z,2026-03-02T10:07:00Z,support-agent,manager-1 (manager),re-1,";
    assert_eq!(written["payouts.csv"].lines().skip(1).collect::<Vec<_>>(), [row]);
    let replay = "replay audit/march/observations.jsonl --policy audit/march/package/policy.ron --format json";
    assert!(scratch.call(replay).stdout.starts_with(&written["verdicts.jsonl"]));
}

#[test]
fn the_three_graphs_have_the_same_nodes_and_edges() {
    let scratch = with_fixture("approval/retry-after-timeout");
    assert!(scratch.call("export log.jsonl --out b").code < 2);
    let (graph, prov, dot) =
        (scratch.json("b/graph.json"), scratch.json("b/graph.prov.json"), scratch.read("b/graph.dot"));
    let ids: BTreeSet<_> = items(&graph["nodes"]).map(|node| text(&node["id"])).collect();
    assert_eq!(ids.len(), items(&graph["nodes"]).count());
    assert!(items(&graph["edges"]).all(|edge| ids.contains(text(&edge["from"])) && ids.contains(text(&edge["to"]))));
    let size = |sections: &[&str]| sections.iter().map(|name| prov[name].as_object().unwrap().len()).sum::<usize>();
    let sizes = (ids.len(), items(&graph["edges"]).count());
    assert_eq!((size(&["entity", "activity"]), size(&["used", "wasGeneratedBy", "wasDerivedFrom"])), sizes);
    assert_eq!((dot.matches(" [label=").count(), dot.matches(" -> ").count()), sizes);
    for link in ["used", "wasGeneratedBy"].iter().flat_map(|name| prov[name].as_object().unwrap().values()) {
        assert!(
            prov["activity"][text(&link["prov:activity"])].is_object()
                && prov["entity"][text(&link["prov:entity"])].is_object()
        );
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_from_any_folder_and_on_any_threads() {
    let (one, other) = (with_fixture("provider/app-log-with-webhooks"), with_fixture("provider/app-log-with-webhooks"));
    one.write("key", "07".repeat(32));
    other.write("key", "07".repeat(32));
    one.call("export log.jsonl --out b --sign key --redact customer --threads 1").exits(0);
    let log = other.path("log.jsonl");
    other
        .run(&[
            "export",
            log.to_str().unwrap(),
            "--out",
            "c",
            "--sign",
            "key",
            "--redact",
            "customer",
            "--threads",
            "4",
        ])
        .exits(0);
    assert_eq!(files(&one.path("b")), files(&other.path("c")));
}

#[test]
fn a_failed_export_leaves_nothing_and_overwrites_nothing() {
    let scratch = with_fixture("happy-path");
    scratch.write("taken/notes.txt", "mine").write("bad.jsonl", scratch.read("log.jsonl") + "{\n");
    let before = files(&scratch.path(""));
    scratch.call("export log.jsonl --out taken").exits(2).complains("not empty");
    scratch.call("export log.jsonl --out log.jsonl").exits(2);
    scratch.call("export bad.jsonl --out b").exits(2).complains("bad.jsonl:9");
    scratch.call("export bad.jsonl --out b --keep-going").exits(2).complains("a proof needs them all");
    scratch.call("export log.jsonl --out b --ticket T-9").exits(2).complains("no ticket \"T-9\"");
    scratch.call("export log.jsonl --out b --sign policy.ron").exits(2).complains("not an Ed25519 private key");
    scratch.call("report log.jsonl --out log.jsonl").exits(2).complains("not an HTML page");
    scratch.call("report bad.jsonl --out page.html").exits(2);
    assert_eq!(files(&scratch.path("")), before);
    assert!(!scratch.path("b").exists());
}

#[test]
fn an_empty_folder_is_filled_and_an_empty_log_makes_a_bundle() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("b")).unwrap();
    scratch.pipe(&["export", "-", "--out", "b/"], "").exits(0);
    scratch.call("verify --bundle b").exits(0).says("0 observations");
}

#[test]
fn a_tickets_bundle_holds_nothing_of_strangers() {
    let scratch = Scratch::new();
    let events = [request("T-1", "O-1", "5"), request("T-STRANGER", "O-2", "5"), payout("T-STRANGER"), payout("T-1")];
    scratch
        .write("log.jsonl", log(&events))
        .call("export log.jsonl --out b --ticket T-1")
        .exits(0)
        .says("2 observations");
    assert!(files(&scratch.path("b")).values().all(|text| !text.contains("STRANGER")));
    scratch.call("verify --bundle b").exits(0).says("1 allowed");
}

#[test]
fn a_log_with_a_violation_exits_1_and_its_bundle_checks() {
    let scratch = with_fixture("approval/dispatched-twice");
    scratch.call("export log.jsonl --out b").exits(1);
    scratch.call("verify --bundle b").exits(0);
    for _ in 0..2 {
        scratch.call("report log.jsonl --out page.html").exits(1).says("shows violations");
    }
    assert_eq!(scratch.read("page.html"), scratch.read("b/report.html"));
}

#[test]
fn a_signature_checks_with_its_own_key_alone() {
    let scratch = with_fixture("happy-path");
    let made = scratch.call("keygen mine").exits(0).stdout;
    scratch.call("keygen other").exits(0);
    scratch.call("keygen mine").exits(2).complains("never overwritten");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&scratch.path("mine").metadata().unwrap().permissions()) & 0o77,
        0
    );
    scratch.call("export log.jsonl --out signed --sign mine").exits(0);
    scratch.call("export log.jsonl --out plain").exits(0);
    scratch.call("verify --bundle signed --key mine.pub").exits(0).says("signed by");
    scratch.call(&format!("verify --bundle signed --key {}", made.split_whitespace().last().unwrap())).exits(0);
    scratch.call("verify --bundle signed").exits(0).says("give --key");
    scratch.call("verify --bundle signed --key other.pub").exits(1).says("not the key given");
    scratch.call("verify --bundle signed --key mine").exits(2).complains("public key");
    scratch.call("verify --bundle plain").exits(0).says("unsigned");
    scratch.call("verify --bundle plain --key mine.pub").exits(1).says("has no signature");
    scratch.write("signed/manifest.json", scratch.read("signed/manifest.json") + " ");
    scratch.call("verify --bundle signed").exits(1).says("manifest.sig: the signature does not fit");
    fs::remove_file(scratch.path("signed/manifest.sig")).unwrap();
    scratch.call("verify --bundle signed").exits(1).says("manifest.sig: is missing");
}

/// Never rewrite `frozen/`. If this fails, a bundle that someone has archived no longer checks.
#[test]
fn a_bundle_of_format_1_still_checks() {
    let (bundle, key) = (project("tests/proofs/frozen/format-1"), project("tests/proofs/frozen/format-1.pub"));
    Scratch::new().run(&["verify", "--bundle", &bundle, "--key", &key]).exits(0).says("every verdict follows");
}

#[test]
fn a_mapped_log_is_bundled_with_its_mapping() {
    let (scratch, events) = (Scratch::new(), project("examples/logs/stripe-events.json"));
    assert!(scratch.run(&["export", &events, "--mapping", "stripe", "--out", "b"]).code < 2);
    assert_eq!(
        scratch.read("b/package/mappings/1-stripe.ron"),
        fs::read_to_string(project("mappings/stripe.ron")).unwrap()
    );
    assert!(scratch.read("b/sources.jsonl").contains("\"mapped_by\":[\"stripe\","));
    scratch.call("verify --bundle b").exits(0);
}

#[test]
fn the_page_is_made_again_under_the_bundles_policy() {
    let scratch = with_fixture("approval/changed-amount");
    scratch.call("export log.jsonl --out b").exits(0);
    std::fs::remove_file(scratch.path("policy.ron")).unwrap();
    scratch.call("report b/observations.jsonl --policy b/package/policy.ron --out again.html").exits(0);
    for page in ["b/report.html", "again.html"] {
        assert!(scratch.read(page).contains("a refund over 0.00 USD needs approval by manager"), "{page}");
    }
}
