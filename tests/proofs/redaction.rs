//! A redacted value is in no file, and the bundle still checks.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::logs::{files, text};
use crate::support::Scratch;

const LOG: &str = r#"{"id":"o1","actor":"Zelda Quist","kind":"ticket.opened","payload":{"ticket":"T-1","customer":"cus_Wx81","contact":{"Email":"zq@mail.test"},"channel":"chat","weight":1.10}}
{"id":"cus_Wx81-2","kind":"refund.requested","payload":{"ticket":"T-1","requester":" ZELDA QUIST ","customer":"cus_Wx81","order":"O-1","amount":150.00,"currency":"USD","note":"write to ZQ@mail.test"}}
{"id":"o3","kind":"approval.granted","payload":{"ticket":"T-1","Reviewer":"\u005aelda Quist","role":"manager","seen":{"zq@mail.test":["cus_Wx81"]}}}
{"id":"o4","kind":"fraud.flagged","payload":{"order":"O-7","customer":"cus_Other9"}}
{"id":"o5","kind":"refund.proposed","payload":{"ticket":"T-1","agent":"person#1","amount":"150","currency":"USD"}}
{"id":"o6","kind":"payout.requested","payload":{"ticket":"T-1","attempt":"a1"}}
"#;

pub fn assert_hidden(scratch: &Scratch, secrets: &[&str]) {
    for (name, text) in files(&scratch.path("b")) {
        for secret in secrets {
            assert!(!text.to_lowercase().contains(secret), "{secret} is in {name}");
        }
    }
    scratch.call("verify --bundle b").exits(0);
}

#[test]
fn no_file_holds_a_redacted_value_under_any_field_or_spelling() {
    let scratch = Scratch::new();
    scratch
        .write("cus_Wx81.jsonl", LOG)
        .call("export cus_Wx81.jsonl --out b --redact reviewer,customer,email")
        .exits(0);
    let digests: Vec<_> = LOG.lines().take(4).chain([LOG]).map(|text| hex::encode(Sha256::digest(text))).collect();
    let secrets =
        ["elda", "quist", "wx81", "other9", "mail.test"].into_iter().chain(digests.iter().map(String::as_str));
    assert_hidden(&scratch, &secrets.collect::<Vec<_>>());

    // Two spellings of one person are one token, and no token is a name that the log has.
    assert!(scratch.read("b/verdicts.jsonl").contains("does not count, because person#2 asked for this refund"));
    let first: Value = scratch.read("b/sources.jsonl").lines().next().unwrap().parse().unwrap();
    let record = r#"{"id":"o1","actor":"[redacted]","kind":"ticket.opened","payload":{"ticket":"T-1","customer":"customer#1","contact":{"Email":"[redacted]"},"channel":"chat","weight":1.10}}"#;
    assert_eq!((text(&first["record"]), text(&first["sha256"])), (record, &*hex::encode(Sha256::digest(record))));
    assert_eq!(scratch.json("b/manifest.json")["redacted"], json!(["customer", "email", "reviewer"]));
}

#[test]
fn a_redacted_ticket_can_be_the_one_exported() {
    let scratch = Scratch::new();
    scratch
        .write("log.jsonl", LOG.replace("T-1", "case-Jx5"))
        .call("export log.jsonl --out b --ticket case-Jx5 --redact ticket")
        .exits(0);
    assert_hidden(&scratch, &["jx5"]);
    assert_eq!(scratch.json("b/manifest.json")["ticket"], "ticket#1");
}

#[test]
fn what_the_rules_need_is_refused_and_an_absent_field_is_told() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", LOG);
    for field in
        ["amount", "Currency", "role", "version", "outcome", "status", "at", "kind", "payload", "payload.amount"]
    {
        scratch
            .call(&format!("export log.jsonl --out b --redact customer,{field}"))
            .exits(2)
            .complains("cannot be redacted");
    }
    assert!(!scratch.path("b").exists());
    scratch.call("export log.jsonl --out b --redact phone").exits(0).complains("has a field \"phone\"");
}

#[test]
fn a_misspelt_field_is_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.write("log.jsonl", LOG);
    scratch.write(
        "log.csv",
        "id,kind,ticket,requester,customer,order,amount,currency\no1,refund.requested,T-1,bot,C-1,O-1,2,USD\n",
    );
    let before = files(&scratch.path("."));
    for (log, slip, meant) in [
        ("log.jsonl", "customers", "customer"),
        ("log.jsonl", "Customer_ID", "customer"),
        ("log.jsonl", "contact.emial", "email"),
        ("log.jsonl", "e-mail", "email"),
        ("log.jsonl", "ids", "id"),
        ("log.csv", "custmer", "customer"),
    ] {
        let run = scratch.call(&format!("export {log} --out b --redact requester,{slip}"));
        run.exits(2).complains(&format!("did you mean \"{meant}\"?"));
        assert!(!scratch.path("b").exists() && files(&scratch.path(".")) == before, "{slip}");
    }
}

#[test]
fn a_record_that_is_not_native_json_is_kept_whole_or_left_out_whole() {
    let scratch = Scratch::new();
    let csv = "id,kind,ticket,requester,customer,order,amount,currency,attempt,email\n\
               o1,refund.requested,T-1,bot,cus_Wx81,O-1,20.00,USD,,zq@mail.test\n\
               o2,payout.requested,T-1,,,,,,a1,\n";
    scratch.write("log.csv", csv).call("export log.csv --out whole").exits(0).says("1 allowed");
    assert!(scratch.read("whole/sources.jsonl").contains("zq@mail.test"));
    scratch.call("verify --bundle whole").exits(0);
    scratch.call("export log.csv --out b --redact customer,email").exits(0).says("1 allowed");
    assert_hidden(&scratch, &["wx81", "mail.test"]);
}

#[test]
fn a_capture_can_be_redacted_and_an_absent_value_stays_absent() {
    let scratch = Scratch::new();
    let log = r#"{"id":"o1","kind":"capture.observed","payload":{"order":"O-1","capture":"cap_Zr4","amount":"5","currency":"USD","status":"succeeded"}}
{"id":"o2","kind":"order.paid","payload":{"order":"O-1","amount":"5","currency":"USD","customer":null,"note":"kept"}}
{"id":"o3","kind":"order.paid","payload":{"order":"O-1","amount":"5","currency":"USD","customer":" "}}"#;
    scratch.write("log.jsonl", log).call("export log.jsonl --out b --redact capture,customer").exits(0);
    assert_hidden(&scratch, &["zr4"]);
    assert!(scratch.read("b/sources.jsonl").contains("kept"));
}
