//! Tokens, and what stands in for them under `--no-auth`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::client::{approval, observation, payout, refund};
use crate::site::{FILE, Site, reasons};

const AGENT: &str = "support-bot --kinds refund.requested,refund.proposed,payout.requested --requester Bot";
const MANAGER: &str = "desk --kinds approval.granted,approval.revoked --reviewer manager-1 --role manager";

on_both_stores!(an_agent_cannot_approve_its_own_refund, tokens_come_and_go_on_running_gates);

fn an_agent_cannot_approve_its_own_refund(site: &Site) {
    let (agent, manager) = (site.add_token(AGENT), site.add_token(MANAGER));
    let alias = site.add_token("alias --kinds approval.granted --reviewer BOT --role manager");
    let auditor = site.add_token("auditor --read");
    let gate = site.gate(&[]);
    let (agent, manager) = (gate.bearing(&agent), gate.bearing(&manager));

    agent.record(refund("T", "O", "150"));
    agent.post(approval("T", "manager-1")).refuses(403, "may not state approval.granted");
    manager.post(refund("U", "O", "150")).refuses(403, "may not state refund.requested");
    gate.bearing(&alias).record(approval("T", "bot"));
    assert_eq!(reasons(&agent.record(payout("T", "a1"))), ["approval_not_independent"]);
    manager.record(approval("T", "manager-1"));
    assert_eq!(agent.record(payout("T", "a2"))["proceed"], true);

    let actors: Vec<_> = gate.bearing(&auditor).log().iter().map(|line| line["actor"].clone()).collect();
    assert_eq!(actors, ["gate:policy", "support-bot", "alias", "support-bot", "desk", "support-bot"]);
}

fn tokens_come_and_go_on_running_gates(site: &Site) {
    let gates = [site.gate(&[]), site.gate(&[]), site.gate(&[])];
    let token = site.add_token(&format!("{AGENT} --read"));
    let [one, two, three] = gates.each_ref().map(|gate| gate.bearing(&token));
    [&one, &two, &three].into_iter().for_each(|gate| drop(gate.record(refund("T", "O", "5"))));
    site.token("revoke support-bot").exits(0);
    one.post(payout("T", "a1")).refuses(401, "revoked");
    two.get("/v1/observations").refuses(401, "revoked");
    three.post("{").refuses(401, "revoked");

    site.token(&format!("add {}", AGENT.replace("support", "SUPPORT"))).exits(2).complains("a name is used once");
    site.token("revoke nobody").exits(2).complains("no token is named");
    site.token("list").exits(0).says("support-bot  revoked 2").says("as requester bot");
    let listed = site.token("list --format json").exits(0);
    assert_eq!(listed.json_lines()[0]["kinds"], json!(["refund.requested", "refund.proposed", "payout.requested"]));
    assert!(!listed.stdout.contains(&token[4..]) && !site.stderr().contains(&token[4..]));
}

#[test]
fn no_spelling_gets_past_a_fixed_name() {
    let site = Site::sqlite();
    let (agent, manager) = (site.add_token(AGENT), site.add_token(MANAGER));
    let gate = site.gate(&[]);
    let (agent, manager) = (gate.bearing(&agent), gate.bearing(&manager));
    let sent = |kind: &str, who: &str| {
        format!(r#"{{"id":"x",{kind},"payload":{{"ticket":"T","order":"O","amount":1,"currency":"USD",{who}}}}}"#)
    };
    let request = |who: &str| agent.post(sent(r#""kind":"refund.requested""#, who));
    for who in [r#""requester":"other""#, r#"" REQUESTER ":"other""#, r#""r\u0065quester":"other""#, r#""requester":7"#]
    {
        request(who).refuses(403, "may state only the requester \"bot\"");
    }
    for who in [r#""requester":"bot","requester":"other""#, r#""Requester":"other","requester":"bot""#] {
        request(who).refuses(400, "given twice");
    }
    agent.post(sent(r#""kind":"refund.proposed""#, r#""agent":"other""#)).refuses(403, "only the agent");
    let review = r#""requester":"bot","reviewer":"manager-1","role":"manager""#;
    agent.post(sent(r#""kind":" Approval.Granted ""#, review)).refuses(403, "may not state");
    agent.post(sent(r#""kind":"refund.requested","kind":"approval.granted""#, review)).refuses(400, "given twice");

    let grant = r#""kind":"approval.granted""#;
    manager.post(sent(grant, r#""reviewer":"manager-2","role":"manager""#)).refuses(403, "only the reviewer");
    manager.post(sent(grant, r#""reviewer":"manager-1","role":"finance""#)).refuses(403, "only the role");
    manager.post(sent(r#""kind":"approval.revoked""#, r#""reviewer":"manager-2""#)).refuses(403, "only the reviewer");
    request(r#""requester":" BOT\t""#).is(200);
}

#[test]
fn a_client_cannot_write_the_gates_stamps() {
    let site = Site::sqlite();
    let token = site.add_token("app --kinds ticket.opened --read");
    let gate = site.gate(&[]);
    let forged = r#""actor":"cfo","Actor":"cfo","\u0061ctor":"cfo","received_at":"1999"," Received_At":"1999""#;
    gate.bearing(&token).record(format!(r#"{{"id":"x","kind":"ticket.opened","payload":{{"ticket":"T"}},{forged}}}"#));
    let log = gate.bearing(&token).get("/v1/observations").body.to_lowercase();
    let line = log.lines().nth(1).unwrap();
    for key in ["\"actor\"", "\"received_at\""] {
        assert_eq!(line.matches(key).count(), 1, "{line}");
    }
    assert!(line.contains(r#""actor":"app""#) && line.contains(r#""stated_received_at":"1999""#), "{line}");
}

#[test]
fn each_route_asks_for_the_right_token() {
    let site = Site::sqlite();
    let (agent, auditor) = (site.add_token(AGENT), site.add_token("auditor --read"));
    let gate = site.gate(&[]);
    gate.post(refund("T", "O", "5")).refuses(401, "Authorization: Bearer");
    gate.bearing(&format!("{agent}0")).post(refund("T", "O", "5")).refuses(401, "unknown");
    gate.bearing(&auditor).post(refund("T", "O", "5")).refuses(403, "may not state");
    gate.bearing(&agent).record(refund("T", "O", "5"));
    gate.bearing(&agent).record(payout("T", "a1"));
    let routes = [
        ("/healthz", [200, 200, 200]),
        ("/openapi.json", [200, 200, 200]),
        ("/metrics", [401, 200, 200]),
        ("/v1/tickets/T", [401, 200, 200]),
        ("/v1/observations", [401, 403, 200]),
        ("/v1/intents", [401, 403, 200]),
        ("/v1/attempts", [401, 403, 200]),
        ("/v1/alerts", [401, 403, 200]),
        ("/v1/webhooks/unprocessed", [401, 403, 200]),
        ("/v1/observations/T%2Fa1/explanation", [401, 403, 200]),
        ("/report", [401, 403, 200]),
    ];
    for (path, expected) in routes {
        let callers = [(*gate).clone(), gate.bearing(&agent), gate.bearing(&auditor)];
        assert_eq!(callers.map(|caller| caller.get(path).status), expected, "{path}");
    }
    let browser = gate.with("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("any:{agent}"))));
    assert!(gate.get("/report").headers.contains("www-authenticate: basic"));
    browser.get("/v1/tickets/T").is(200);
    browser.post(payout("T", "a2")).is(401);

    gate.stop();
    let stored = std::fs::read(site.scratch.path(FILE)).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(&agent[4..]));
}

#[test]
fn an_unsafe_token_is_not_made() {
    let site = Site::sqlite();
    for (words, cause) in [
        ("x", "needs --kinds"),
        ("x --kinds refund.requested", "needs --requester"),
        ("x --kinds refund.proposed", "needs --agent"),
        ("x --kinds approval.granted --reviewer m", "needs --role"),
        ("x --kinds approval.revoked", "needs --reviewer"),
        ("x --kinds payout.requested --requester bot", "no effect"),
        ("x --kinds refund.proposed,approval.granted --agent a --reviewer b --role c", "cannot both"),
        ("x --kinds refund.requested,capture.observed --requester bot", "can free money"),
        ("x --kinds payout.requested,ticket.reopened --own-tickets", "can free money"),
        ("x --kinds refund.proposed,payouts.resumed --agent bot", "can free money"),
        ("x --kinds order.paid --own-tickets", "not about a ticket"),
        ("x --kinds policy.changed", "only the gate"),
        ("x --kinds payout.request", "nearest known kind is \"payout.requested\""),
        ("gate:policy --read", "letters, digits"),
    ] {
        site.token(&format!("add {words}")).exits(2).complains(cause);
    }
    site.token("list").exits(2).complains("there is no store here");
    assert!(!site.scratch.path(FILE).exists());
}

#[test]
fn no_auth_is_for_this_machine_only() {
    let site = Site::sqlite();
    // The guard comes first. So that no socket is opened even without it, the policy does not exist.
    let beyond = ["serve", "--no-auth", "--listen", "0.0.0.0:0", "--policy", "none.ron"];
    site.scratch.run(&beyond).exits(2).complains("loopback only");

    let gate = site.open_gate(&[]);
    let opened = observation("x", "ticket.opened", json!({"ticket": "T"}));
    for host in ["shop.example", "localhost.shop.example", "127.0.0.1.shop.example:80", "shop.example@localhost"] {
        gate.with("Host", host).post(&opened).refuses(403, "Host");
        gate.with("Host", host).get("/v1/observations").refuses(403, "Host");
    }
    for origin in ["https://shop.example", "null", "http://127.0.0.1:1"] {
        gate.with("Origin", origin).post(&opened).refuses(403, "Origin");
    }
    gate.with("X-Forwarded-For", "192.0.2.1").post(&opened).refuses(403, "proxy");
    assert_eq!(gate.log().len(), 1);
    gate.with("Origin", &format!("http://{}", gate.address)).record(&opened);
    ["localhost:8640", "[::1]"].into_iter().for_each(|host| drop(gate.with("Host", host).record(&opened)));
}
