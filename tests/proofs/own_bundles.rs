//! Bundles of a policy with own rules.

use serde_json::{Value, json};

use crate::logs::{files, payout, request, with_rules};
use crate::own_rules::{RETURNS, approval, changing_log};
use crate::redaction::assert_hidden;
use crate::support::{Scratch, project};
use crate::tampering::forge;

fn exported() -> Scratch {
    let returned = ("return.received", json!({"order": 1001}));
    let asked = request("T-1", "1001", "300");
    let events = [asked, payout("T-1"), returned, approval("T-1", "lea"), approval("T-1", "max"), payout("T-1")];
    let scratch = with_rules(RETURNS, &events);
    scratch.call("export log.jsonl --out b").exits(0).says("1 allowed, 1 blocked");
    scratch
}

#[test]
fn a_bundle_carries_the_rules_and_what_they_read() {
    let scratch = exported();
    scratch.call("verify --bundle b").exits(0);
    assert_eq!(
        (scratch.read("b/package/shop.dl"), &scratch.json("b/manifest.json")["version"]),
        (RETURNS.into(), &json!(3))
    );
    assert!(scratch.read("b/payouts.csv").contains("lea (lead), max (lead)"));
    assert!(
        scratch.read("b/facts.jsonl").contains(r#""return.received","values":{"order":"1001"},"rule":null,"row":"o3""#)
    );
    assert!(["json", "dot", "prov.json"].iter().all(|it| scratch.read(&format!("b/graph.{it}")).contains("shop.dl")));
    scratch.call("replay b/observations.jsonl --policy b/package/policy.ron").exits(0);
}

#[test]
fn a_changed_rule_file_or_declared_field_fails_the_check() {
    let refused = |file: &str, from: &str, to: &str, sealed: &[&str]| {
        let scratch = exported();
        forge(&scratch, file, |text| text.replacen(from, to, 1), sealed);
        scratch.call("verify --bundle b").exits(1)
    };
    let sealed = ["package/package.json", "manifest.json"];
    refused("package/shop.dl", "200", "201", &[]).says("package/shop.dl: was changed");
    for (from, to) in [("> 200", "> 400"), ("2 of", "1 of"), ("< 30", "< 3000")] {
        refused("package/shop.dl", from, to, &sealed).says("verdicts.jsonl:1");
    }
    let sealed = ["sources.jsonl", "manifest.json"];
    refused("observations.jsonl", r#"{"order":"1001"}"#, r#"{"order":"7"}"#, &sealed).says("`order` is \"7\"");
    let kind = r#""kind":"return.received","#;
    refused("observations.jsonl", kind, &format!(r#"{kind}"actor":"x","#), &sealed).says("`actor` is");
    refused("manifest.json", "\"version\": 3", "\"version\": 1", &[]).says("`version` must be 2");
}

#[test]
fn a_rule_file_from_another_folder_stays_inside_the_bundle() {
    let scratch = with_rules(RETURNS, &[request("T-1", "O-1", "300"), payout("T-1")]);
    std::fs::create_dir(scratch.path("eu")).unwrap();
    scratch.write("eu/policy.ron", scratch.read("policy.ron").replace("shop.dl", "../shop.dl"));
    scratch.call("export log.jsonl --policy eu/policy.ron --out b").exits(0).says("1 blocked");
    assert_eq!(scratch.read("b/package/own-rules/1-shop.dl"), RETURNS);
    scratch.call("verify --bundle b").exits(0);
}

#[test]
fn the_policies_of_a_log_are_bundled_with_their_rules() {
    for flags in ["", " --ticket T-2", " --redact customer,email,order"] {
        let scratch = Scratch::new();
        scratch.write("log.jsonl", changing_log());
        scratch.call(&format!("export log.jsonl --policy-from-log --out b{flags}")).exits(0).says("1 blocked");
        assert_hidden(&scratch, if flags.contains("redact") { &["mail.test", "c-1"] } else { &[] });
        assert!(scratch.read("b/observations.jsonl").contains("Toys"));
        let edit = |text: &str| text.replace("n > 0", "n > 9");
        forge(&scratch, "package/policies/2/shop.dl", edit, &["package/package.json", "manifest.json"]);
        scratch.call("verify --bundle b").exits(1).says("package/policies/2/shop.dl");
    }
}

#[test]
fn declared_events_from_a_table_or_a_mapping_are_read_again() {
    let scratch = with_rules(RETURNS, &[]);
    let table = "at,id,kind,ticket,requester,customer,order,amount,currency,attempt,segment\n\
                 2026-03-02T10:00:00Z,o1,customer.segment,,,C-1,,,,,VIP\n\
                 2026-03-02T10:00:00Z,o2,refund.requested,T-1,bot,C-1,O-1,60,USD,,\n\
                 2026-03-02T10:00:00Z,o3,payout.requested,T-1,,,,,,a1,\n";
    scratch.write("log.csv", table).call("export log.csv --out b").exits(0).says("1 allowed");
    scratch.call("verify --bundle b").exits(0).says("the same 3 observations");
    scratch
        .write("crm.jsonl", r#"{"id":"e1","at":"2026-03-02T10:00:00Z","type":"tier","who":"C-1","tier":"vip"}"#)
        .write("crm.ron", MAPPING);
    scratch.call("export crm.jsonl --mapping crm.ron --out m").exits(0);
    assert!(scratch.read("m/observations.jsonl").contains(r#""segment":"vip""#));
    scratch.call("verify --bundle m").exits(0).says("the same 1 observation");
}

const MAPPING: &str = r#"Mapping(name: "crm", kind: "{type}", id: "{id}", at: "{at}", entries: [
    (name: "tier", kinds: "tier", emit: [(kind: "customer.segment", payload: {"customer": "{who}", "segment": "{tier}"})]),
])"#;

#[test]
fn redaction_keeps_joins_or_refuses() {
    let rules = r#"event card.used(holder: id, card: id, tier: text, limit: number);
        block shared "{card} is shared" <- payout(customer), card.used(holder: customer, card),
            card.used(holder: other, card), other != customer;
        watch gold "gold" <- payout(customer), card.used(holder: customer, tier: "gold");"#;
    let used = |holder: &str| ("card.used", json!({"holder": holder, "card": "fp_Zq7", "tier": "Gold", "limit": 5}));
    let scratch = with_rules(rules, &[used("C-1"), used("C-2"), request("T-1", "O-1", "5"), payout("T-1")]);
    scratch.write("log.jsonl", scratch.read("log.jsonl").replace(r#""kind":"card"#, r#""actor":"Zelda","kind":"card"#));
    let before = files(&scratch.path("."));
    scratch.call("export log.jsonl --out b --redact tier").exits(2).complains("the rule gold would judge log.jsonl:4");
    scratch.call("export log.jsonl --out b --redact limit").exits(2).complains("declares it as a number");
    assert_eq!(files(&scratch.path(".")), before);
    scratch.call("export log.jsonl --out b --redact customer,card,actor").exits(0).says("1 blocked");
    assert_hidden(&scratch, &["zq7", "c-1", "zelda"]);
    let decision: Value = scratch.read("b/verdicts.jsonl").lines().next().unwrap().parse().unwrap();
    assert_eq!(decision["reasons"][0]["message"], "value#1 is shared");
}

/// Never rewrite `frozen/`.
#[test]
fn a_bundle_of_format_2_still_checks() {
    let bundle = project("tests/proofs/frozen/format-2");
    Scratch::new().run(&["verify", "--bundle", &bundle]).exits(0).says("every verdict follows");
}
