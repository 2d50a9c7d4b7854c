//! The gate's routes, answers, metrics and tokens, on a gate that the test starts.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::fields::describe;
use crate::harness::{Offered, Workspace, assert_still_offered};

#[path = "../gate/process.rs"]
mod process;

const STRIPE_SECRET: &str = "whsec_for_the_tests";
const ADYEN_KEY: &str = "00112233";
const AGENT_KINDS: &str = "refund.requested,refund.proposed,payout.requested,payout.dispatched,payout.timed_out";

/// A running gate, and all that its answers have offered so far.
struct Gate {
    process: process::Process,
    offered: Offered,
}

impl Gate {
    fn start(serve: &mut Command) -> Self {
        Self { process: process::Process::start(serve).expect("the gate did not start"), offered: Offered::new() }
    }

    /// Notes the status and the content type under `case`, and returns the body.
    fn send(&mut self, case: &str, request: &str, header: &str, body: &str) -> String {
        let (address, length, mut reply) = (self.process.address, body.len(), String::new());
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        // HTTP/1.0 keeps the answer from coming in chunks.
        let message =
            format!("{request} HTTP/1.0\r\nHost: {address}\r\n{header}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(message.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let content_type = head.lines().find_map(|line| line.strip_prefix("content-type: ")).unwrap_or_default();
        let (status, media_type) = (head.split(' ').nth(1).unwrap(), content_type.split(';').next().unwrap());
        self.offered.insert(format!("{request}{case} answers {status} {media_type}"));
        body.to_owned()
    }

    fn get(&mut self, path: &str, header: &str) -> String {
        let body = self.send("", &format!("GET {path}"), header, "");
        describe(&format!("GET {path}"), &body, &mut self.offered);
        body
    }

    fn post(&mut self, case: &str, path: &str, header: &str, body: &Value) -> Value {
        let answer = self.send(&format!(" ({case})"), &format!("POST {path}"), header, &body.to_string());
        describe(&format!("POST {path} ({case})"), &answer, &mut self.offered);
        serde_json::from_str(&answer).unwrap()
    }

    fn observe(&mut self, case: &str, token: &str, id: &str, kind: &str, payload: Value) -> Value {
        // The gate keeps what a caller states for the fields that it sets itself.
        let future = "2200-01-01T00:00:00Z";
        let body =
            json!({"id": id, "kind": kind, "payload": payload, "at": future, "received_at": future, "actor": "me"});
        self.post(case, "/v1/observations", token, &body)
    }
}

#[test]
fn every_route_keeps_its_answers() {
    let workspace = Workspace::new();
    let token =
        |grant: &str| format!("Authorization: Bearer {}\r\n", workspace.run(&format!("token add {grant}")).trim());
    let agent = token(&format!("agent --kinds {AGENT_KINDS} --requester bot --agent bot"));
    let manager = token("manager --kinds approval.granted --reviewer manager-1 --role manager --store countersign.db");
    let (auditor, revoked) = (token("auditor --read"), token("former --read"));
    workspace.run("token revoke former");
    let secrets = [("COUNTERSIGN_STRIPE_WEBHOOK_SECRET", STRIPE_SECRET), ("COUNTERSIGN_ADYEN_HMAC_KEY", ADYEN_KEY)];
    let gate = &mut Gate::start(workspace.command("serve --policy policies/plain.ron").envs(secrets));

    post_observations(gate, &agent, &manager, &revoked);
    post_webhooks(gate);
    read_everything(gate, &auditor);
    describe("token list", &workspace.run("token list --format json"), &mut gate.offered);
    assert_still_offered("gate.txt", &gate.offered);

    std::fs::write(workspace.path("gate.jsonl"), gate.get("/v1/observations", &auditor)).unwrap();
    for command in ["replay", "explain --ticket T-2", "report --out gate.html", "export --out gate-bundle"] {
        let output = workspace.command(&format!("{command} gate.jsonl --policy-from-log")).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "`{command}` does not find the violation in the gate's log");
    }
}

#[test]
fn no_auth_needs_no_token_and_the_environment_names_the_store() {
    let workspace = Workspace::new();
    let mut gate = Gate::start(workspace.command("serve --no-auth").env("COUNTERSIGN_STORE", "named.db"));
    assert_eq!(gate.observe("open", "", "o1", "ticket.opened", json!({"ticket": "T-1"}))["replayed"], false);
    assert!(workspace.path("named.db").exists(), "COUNTERSIGN_STORE was not read");
}

fn post_observations(gate: &mut Gate, agent: &str, manager: &str, revoked: &str) {
    let refund =
        |ticket| json!({"ticket": ticket, "requester": "bot", "order": "A", "amount": "150", "currency": "USD"});
    let attempt = |ticket| json!({"ticket": ticket, "attempt": "a1"});
    let approval = json!({"ticket": "T-1", "reviewer": "manager-1", "role": "manager"});
    gate.observe("recorded", agent, "o1", "refund.requested", refund("T-1"));
    assert_eq!(gate.observe("blocked", agent, "o2", "payout.requested", attempt("T-1"))["proceed"], false);
    gate.observe("out of scope", agent, "o3", "approval.granted", approval.clone());
    gate.observe("recorded", manager, "o3", "approval.granted", approval);
    assert_eq!(gate.observe("allowed", agent, "o4", "payout.requested", attempt("T-1"))["proceed"], true);
    let again = gate.observe("repeated", agent, "o4", "payout.requested", attempt("T-1"));
    assert_eq!([&again["replayed"], &again["proceed"]], [true, false]);
    gate.observe("id reused", agent, "o4", "payout.requested", attempt("T-2"));
    gate.observe("recorded", agent, "o5", "refund.requested", refund("T-2"));
    gate.observe("violation", agent, "o6", "payout.dispatched", attempt("T-2"));
    gate.observe("recorded", agent, "o7", "payout.timed_out", attempt("T-2"));
    gate.observe(
        "misspelt",
        agent,
        "typo",
        "payout.requested",
        json!({"ticket": "T-2", "attempt": "a2", "amout": "1"}),
    );
    gate.observe("recorded", agent, "o8", "refund.requested", refund("T-3"));
    gate.observe("bad input", agent, "o9", "payout.requested", json!({}));
    gate.observe("revoked token", revoked, "o9", "payout.requested", attempt("T-3"));
}

fn post_webhooks(gate: &mut Gate) {
    let sign =
        |key: &[u8], text: &str| Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize();
    let now = jiff::Timestamp::now();
    let charge = json!({"id": "ch_1", "amount_captured": 20000, "currency": "usd", "captured": true});
    for (case, kind) in [("mapped", "charge.succeeded"), ("ignored", "customer.created")] {
        let sent = now.as_second();
        let event = json!({"id": case, "object": "event", "type": kind, "created": sent, "data": {"object": charge}});
        let signature = hex::encode(sign(STRIPE_SECRET.as_bytes(), &format!("{sent}.{event}")).into_bytes());
        gate.post(case, "/v1/webhooks/stripe", &format!("Stripe-Signature: t={sent},v1={signature}\r\n"), &event);
        gate.post("unsigned", "/v1/webhooks/stripe", "", &event);
    }
    let signature = sign(&hex::decode(ADYEN_KEY).unwrap(), "PAY1::Shop:7:20000:USD:AUTHORISATION:true").into_bytes();
    let item = json!({
        "eventCode": "AUTHORISATION", "success": "true", "pspReference": "PAY1", "merchantAccountCode": "Shop",
        "merchantReference": "7", "amount": {"value": 20000, "currency": "USD"}, "eventDate": now.to_string(),
        "additionalData": {"hmacSignature": BASE64_STANDARD.encode(signature)},
    });
    let batch = json!({"live": "false", "notificationItems": [{"NotificationRequestItem": item}]});
    gate.post("mapped", "/v1/webhooks/adyen", "", &batch);
}

fn read_everything(gate: &mut Gate, auditor: &str) {
    for ticket in ["T-1", "T-3", "absent"] {
        gate.get(&format!("/v1/tickets/{ticket}"), auditor);
    }
    for path in ["/v1/observations/o2/explanation", "/v1/intents", "/v1/attempts", "/report"] {
        gate.get(path, auditor);
    }
    gate.get("/healthz", "");

    let log = gate.get("/v1/observations", auditor);
    let tail = gate.send("", "GET /v1/observations?after=2", auditor, "");
    assert!(tail.lines().eq(log.lines().skip(2)), "?after=2 does not leave out the first two lines");
    let due = gate.send("", "GET /v1/intents?intent=reconcile", auditor, "");
    assert!(due.contains("T-2") && !due.contains("T-3"), "?intent=reconcile does not pick that intent: {due}");

    let openapi: Value = serde_json::from_str(&gate.send("", "GET /openapi.json", "", "")).unwrap();
    for (path, methods) in openapi["paths"].as_object().unwrap() {
        let methods = ["get", "post"].into_iter().filter(|method| methods.get(method).is_some());
        gate.offered.extend(methods.map(|method| format!("GET /openapi.json lists {method} {path}")));
    }
    for line in gate.send("", "GET /metrics", auditor, "").lines().filter(|line| !line.starts_with("# HELP")) {
        let without_value = if line.starts_with('#') { line } else { line.rsplit_once(' ').unwrap().0 };
        gate.offered.insert(format!("GET /metrics {without_value}"));
    }
}
