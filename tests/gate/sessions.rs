//! Signing in to Studio, and Studio over logs.

use std::process::Command;

use serde_json::json;

use crate::client::{Client, refund};
use crate::reviews::{approve, review, reviewer, shop};
use crate::site::{Site, eventually};

on_both_stores!(a_session_ends_on_sign_out_expiry_or_revocation_on_every_gate);

/// The cookie, and what must go with it to change anything.
fn sign_in(gate: &Client, token: &str) -> (String, String) {
    let reply = gate.post_to("/v1/session", json!({"token": token})).is(200);
    let cookie = reply.headers.lines().find_map(|line| line.strip_prefix("set-cookie: ")).unwrap();
    assert!(cookie.contains("httponly") && cookie.contains("samesite=strict") && !cookie.contains(token));
    (cookie.split(';').next().unwrap().to_owned(), reply.json()["csrf"].as_str().unwrap().to_owned())
}

fn a_session_ends_on_sign_out_expiry_or_revocation_on_every_gate(site: &Site) {
    let token = reviewer(site, "lead", "manager");
    let (one, other) = (site.gate(&[]), site.gate(&[]));
    let ends: [&dyn Fn(&Client); 3] = [
        &|browser| drop(browser.send("DELETE", "/v1/session", b"").unwrap().is(200)),
        &|_| site.sql("UPDATE sessions SET expires_at = 1; UPDATE head SET revision = revision + 1"),
        &|_| drop(site.token("revoke lead").exits(0)),
    ];
    for end in ends {
        let (cookie, csrf) = sign_in(&one, &token);
        other.with("Cookie", &format!("theme=dark; {cookie}")).get("/v1/inbox").is(200);
        other.bearing(cookie.split_once('=').unwrap().1).get("/v1/inbox").is(401);
        end(&one.with("Cookie", &cookie).with("X-CSRF-Token", &csrf));
        other.with("Cookie", &cookie).get("/v1/inbox").is(401);
    }
    one.post_to("/v1/session", json!({"token": token})).is(401);
}

#[test]
fn another_site_cannot_use_a_session() {
    let site = Site::sqlite();
    let ((gate, app), token) = (shop(&site, &[]), reviewer(&site, "lead", "manager"));
    app.record(refund("T", "O", "150"));
    assert!(gate.get("/").is(200).headers.contains("frame-ancestors 'none'"));
    gate.get("/v1/demo").is(404);
    let ((cookie, csrf), (_, other_csrf)) = (sign_in(&gate, &token), sign_in(&gate, &token));
    let browser = gate.with("Cookie", &cookie);
    review(&browser, "T", approve(1)).refuses(403, "X-CSRF-Token");
    browser.post(crate::client::approval("T", "lead")).refuses(403, "X-CSRF-Token");
    review(&browser.with("X-CSRF-Token", &other_csrf), "T", approve(1)).refuses(403, "X-CSRF-Token");
    let page = browser.with("X-CSRF-Token", &csrf);
    for (name, value) in [("Origin", "http://elsewhere.test"), ("Origin", "null"), ("Sec-Fetch-Site", "same-site")] {
        review(&page.with(name, value), "T", approve(1)).refuses(403, "another site");
        gate.with(name, value).post_to("/v1/session", json!({"token": token})).refuses(403, "another site");
    }
    review(&page.with("Origin", &format!("http://{}", gate.address)), "T", approve(1)).is(200);
    let behind_tls = gate.with("X-Forwarded-Proto", "https").post_to("/v1/session", json!({"token": token}));
    assert!(behind_tls.headers.contains("; secure"));
}

fn studio(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_countersign"));
    command.arg("studio").args(args);
    command
}

#[test]
fn studio_shows_a_log_as_it_grows_and_changes_nothing() {
    let site = Site::sqlite();
    site.write_log("log.jsonl", [refund("T", "O", "150")]);
    site.scratch.run(&["studio", "log.jsonl", "--listen", "0.0.0.0:0"]).exits(2).complains("loopback only");
    let shown = site.start(&mut studio(&["log.jsonl"]));
    assert_eq!(shown.get("/v1/session").json()["read_only"], true);
    assert_eq!(shown.get("/v1/tickets/T/story").json()["timeline"][0]["file"], "log.jsonl");
    review(&shown, "T", approve(1)).is(403);
    shown.post(refund("U", "O", "5")).is(404);
    shown.with("Host", "elsewhere.test").get("/v1/tickets").is(403);
    let before = shown.get("/v1/changes").body;
    site.write_log("log.jsonl", [refund("T", "O", "150"), refund("U", "O", "5")]);
    eventually(|| shown.get("/v1/tickets").json()["total"] == 2);
    assert_ne!(shown.get("/v1/changes").body, before);
}

#[test]
fn the_demo_has_work_for_each_role() {
    let site = Site::sqlite();
    let demo = site.start(&mut studio(&["--demo"]));
    demo.with("Host", "elsewhere.test").get("/v1/demo").is(403);
    let people = demo.get("/v1/demo").is(200).json();
    let [manager, finance, operator, auditor] =
        [0, 1, 2, 3].map(|at| demo.bearing(people["people"][at]["token"].as_str().unwrap()));
    assert_eq!([manager, finance].map(|it| it.get("/v1/inbox").json()["total"].clone()), [4, 1]);
    let counts = operator.get("/v1/attention").json()["counts"].clone();
    assert!(counts.as_object().unwrap().iter().all(|(kind, count)| kind == "freeze" || count != 0), "{counts}");
    assert_ne!(auditor.get("/v1/tickets?tag=is:watched").json()["total"], 0);
    demo.stop();
}
