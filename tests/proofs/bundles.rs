//! What export and report write, and what they leave alone.

use std::collections::BTreeSet;
use std::fs;

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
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
    assert_eq!(manifest["version"], 3);
    assert_eq!(manifest["period"], json!({"from": "2026-03-02T10:00:00Z", "to": "2026-03-02T10:09:00Z"}));
    assert_eq!(
        manifest["totals"]["USD"],
        json!({"allowed": "250.00", "blocked": "250.00", "blocked_by_ticket": "250.00", "paid": "250.00",
            "paid_in_violation": "0.00", "pending": "0.00"})
    );
    assert_eq!(manifest["sources"][0]["sha256"], hex::encode(Sha256::digest(scratch.read("log.jsonl"))));
    assert_eq!(written["package/policy.ron"], scratch.read("policy.ron"));
    assert_eq!(written["package/ontology/rules.dl"], fs::read_to_string(project("ontology/rules.dl")).unwrap());
    let row = "T-1,a1,ORD-1,C-1,250.00,USD,paid,allow,,o6,2026-03-02T10:05:00Z,2026-03-02T10:07:00Z,support-agent,manager-1 (manager),re-1,,,250.00 USD,paid,";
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
fn a_bundle_of_release_1_checks_by_its_own_rules_with_a_note_where_todays_differ() {
    let check = |name: &str| {
        let bundle = project(&format!("tests/proofs/frozen/release-1-{name}"));
        Scratch::new()
            .run(&["verify", "--bundle", &bundle])
            .exits(0)
            .says("note  the bundle holds the rules of release 1")
    };
    check("mismatched-failure")
        .says("2 allowed, 0 blocked, 0 violations")
        .says("they give \"o3\": receipt_mismatch")
        .says("they give \"o4\": block (outcome_unknown), 40.00 USD, where the bundle's gave \"o4\": allow");
    check("hold").says("1 allowed, 1 blocked").says("(disputed_after_refund)").says("6 times with no offset");
    let mapped =
        check("mapped").says("the source records give the same 3").says("2 observations from a table could not");
    assert!(!mapped.stdout.contains("today's rules"), "{}", mapped.stdout);
}

#[test]
fn alerts_are_counted_and_stand_in_the_register() {
    let scratch = Scratch::new();
    let paid = ("payout.succeeded", json!({"ticket": "T-1", "attempt": "a1", "amount": "5"}));
    let events = [request("T-1", "O-1", "5"), payout("T-1"), paid, ("dispute.opened", json!({"order": "O-1"}))];
    scratch.write("log.jsonl", log(&events));
    for (bundle, flags) in [("whole", ""), ("excerpt", " --ticket T-1")] {
        scratch.call(&format!("export log.jsonl --out {bundle}{flags}")).exits(0).says("0 violations, 1 alert.");
        assert_eq!(scratch.json(&format!("{bundle}/manifest.json"))["counts"]["alerts"], 1);
        let register = scratch.read(&format!("{bundle}/payouts.csv"));
        assert!(
            register.contains(",violations,alerts,") && register.ends_with(",,disputed_after_refund,5.00 USD,paid,\n"),
            "{register}"
        );
        scratch.call(&format!("verify --bundle {bundle}")).exits(0).says("1 alert");
    }
}

/// Starts an export, and stops it with SIGSTOP once it has begun to fill its hidden folder in `home`.
#[cfg(unix)]
fn export_in_mid_write(scratch: &Scratch, home: &str) -> std::process::Child {
    let ticket = |number| [request(&format!("T-{number}"), "O-1", "5"), payout(&format!("T-{number}"))];
    scratch.write("long.jsonl", log(&(0..3000).flat_map(ticket).collect::<Vec<_>>()));
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_countersign"));
    let mut export =
        command.args(["export", "long.jsonl", "--out", "b"]).current_dir(scratch.path("")).spawn().unwrap();
    while !hidden(scratch, home).iter().any(|folder| folder.join("facts.jsonl").exists()) {
        assert!(export.try_wait().unwrap().is_none(), "the export ended before it could be interrupted");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    send(&export, Signal::STOP);
    export
}

#[cfg(unix)]
fn hidden(scratch: &Scratch, home: &str) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(scratch.path(home)).unwrap().map(Result::unwrap);
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with('.')).map(|entry| entry.path()).collect()
}

#[cfg(unix)]
fn send(export: &std::process::Child, signal: Signal) {
    kill_process(Pid::from_child(export), signal).unwrap();
}

#[cfg(unix)]
#[test]
fn an_interrupted_export_leaves_no_hidden_folder() {
    for signal in [Signal::INT, Signal::TERM] {
        let scratch = Scratch::new();
        let mut export = export_in_mid_write(&scratch, "");
        send(&export, signal);
        send(&export, Signal::CONT);
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&export.wait().unwrap()), Some(signal.as_raw()));
        assert!(hidden(&scratch, "").is_empty() && !scratch.path("b").exists());
    }
}

#[cfg(unix)]
#[test]
fn the_next_export_removes_what_a_killed_one_left_and_spares_a_running_one() {
    for home in ["", "b"] {
        let scratch = with_fixture("happy-path");
        fs::create_dir_all(scratch.path(home)).unwrap();
        let mut export = export_in_mid_write(&scratch, home);
        scratch.call(if home.is_empty() { "export log.jsonl --out c" } else { "export log.jsonl --out b" });
        let while_running = hidden(&scratch, home).len();
        export.kill().and_then(|()| export.wait()).unwrap();
        scratch.write(".countersign-backup/notes.txt", "mine").call("export log.jsonl --out b").exits(0);
        assert_eq!(while_running, 1);
        assert_eq!([hidden(&scratch, ""), hidden(&scratch, "b")].concat(), [scratch.path(".countersign-backup")]);
    }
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
fn a_dispute_stage_that_names_no_order_and_comes_round_again_agrees_with_its_record() {
    let stage = |(code, payment, day)| {
        let item = json!({"eventCode": code, "success": "true", "pspReference": "D1", "originalReference": payment,
            "eventDate": format!("2026-03-0{day}T10:00:00Z"), "amount": {"currency": "USD", "value": 900}});
        format!("{}\n", json!({"notificationItems": [{"NotificationRequestItem": item}]}))
    };
    let stages = [("NOTIFICATION_OF_CHARGEBACK", "P1", 1), ("CHARGEBACK", "", 2), ("CHARGEBACK", "", 3)];
    let scratch = Scratch::new();
    scratch.write("log.jsonl", stages.map(stage).concat()).call("export adyen=log.jsonl --out b").exits(0);
    assert!(scratch.read("b/observations.jsonl").contains("@P1@2026-03-03"));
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
