//! The inbox and reviews, by their routes and their commands.

use serde_json::{Value, json};

use crate::client::{Client, Reply, observation, paid, payout, refund, success, with};
use crate::site::{Gate, Site, eventually};

on_both_stores!(each_role_sees_a_refund_in_its_turn, of_two_colleagues_on_two_gates_only_one_approves);

pub const REVIEWS: &str = "--kinds approval.granted,approval.reduced,approval.rejected,approval.revoked";
const TIERS: &str = r#"approvals: [(currency: "USD", over: "100", roles: ["manager"]), (currency: "USD", over: "500", roles: ["manager", "finance"])]"#;

/// A gate, and a client that is the shop's application.
pub fn shop(site: &Site, args: &[&str]) -> (Gate, Client) {
    let kinds = "order.paid,refund.requested,payout.requested,payout.succeeded,payout.timed_out,dispute.opened";
    let token = site.add_token(&format!("app --kinds {kinds} --requester bot --read"));
    let gate = site.gate(&[&["--policy", &site.policy("shop", TIERS)], args].concat());
    let app = gate.bearing(&token);
    (gate, app)
}

pub fn reviewer(site: &Site, name: &str, roles: &str) -> String {
    site.add_token(&format!("{name} {REVIEWS} --reviewer {name} --role {roles}"))
}

pub fn review(client: &Client, ticket: &str, body: Value) -> Reply {
    client.post_to(&format!("/v1/tickets/{ticket}/reviews"), body)
}

pub fn approve(version: u32) -> Value {
    json!({"action": "approve", "version": version})
}

fn inbox(client: &Client, query: &str) -> Vec<String> {
    let page = client.get(&format!("/v1/inbox{query}")).is(200).json();
    page["tickets"].as_array().unwrap().iter().map(|row| row["ticket"].as_str().unwrap().to_owned()).collect()
}

fn each_role_sees_a_refund_in_its_turn(site: &Site) {
    let (gate, app) = shop(site, &[]);
    let [manager, finance] = ["manager", "finance"].map(|role| gate.bearing(&reviewer(site, role, role)));
    app.record(paid("O", "C", "1000"));
    app.record(with(refund("small", "O", "5"), json!({"customer": "C"})));
    app.record(with(refund("large", "O", "600"), json!({"customer": "C", "complaint": "<b>broken</b>"})));
    app.record(refund("later", "P", "150"));
    assert_eq!((inbox(&manager, ""), inbox(&finance, "")), (vec!["large".to_owned(), "later".to_owned()], vec![]));
    let page = manager.get("/v1/inbox?limit=1").json();
    assert_eq!(inbox(&manager, &format!("?after={}", page["next"].as_str().unwrap())), ["later"]);
    let item = &page["tickets"][0];
    let shown = json!([item["amount"], item["customer"], item["order_paid"], item["earlier"]["customer"][0]["ticket"]]);
    assert_eq!(shown, json!(["600.00", "C", {"USD": "1000.00"}, "small"]));
    assert!(item["fields"].as_array().unwrap().contains(&json!(["complaint", "<b>broken</b>"])));

    review(&finance, "large", approve(1)).refuses(409, "not your turn: it waits for the role manager");
    assert_eq!(review(&manager, "large", approve(1)).is(200).json()["status"], "awaiting_approval");
    assert_eq!(
        [inbox(&manager, ""), inbox(&finance, ""), inbox(&manager, "?list=approved")],
        [["later"], ["large"], ["large"]]
    );
    assert_eq!(review(&finance, "large", approve(1)).is(200).json()["status"], "payable");
    assert_eq!(app.record(payout("large", "a1"))["proceed"], true);
    review(&manager, "large", json!({"action": "revoke"})).refuses(409, "too late");

    manager.get("/v1/tickets/large/story").is(200);
    for path in [
        "tickets/small/story",
        "tickets/none/story",
        "tickets",
        "overview",
        "attention",
        "observations",
        "tickets/large/explanation",
    ] {
        manager.get(&format!("/v1/{path}")).is(403);
    }
}

fn of_two_colleagues_on_two_gates_only_one_approves(site: &Site) {
    let ((one, app), other) = (shop(site, &[]), site.gate(&[]));
    let colleagues =
        [one.bearing(&reviewer(site, "first", "manager")), other.bearing(&reviewer(site, "second", "manager"))];
    for ticket in (0..10).map(|number| format!("T{number}")) {
        app.record(refund(&ticket, &ticket, "150"));
        let mut answers = std::thread::scope(|scope| {
            colleagues.each_ref().map(|it| scope.spawn(|| review(it, &ticket, approve(1)))).map(|it| it.join().unwrap())
        });
        answers.sort_by_key(|answer| answer.status);
        let [won, lost] = answers;
        won.is(200);
        lost.refuses(409, "already been approved by");
    }
    assert_eq!(app.log().iter().filter(|line| line["kind"] == "approval.granted").count(), 10);
}

#[test]
fn an_answer_is_bound_to_the_version_that_was_seen() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let [manager, colleague] = ["first", "second"].map(|name| gate.bearing(&reviewer(&site, name, "manager")));
    app.record(refund("T", "O", "150"));
    app.record(refund("T", "O", "400"));
    for action in ["approve", "reject"] {
        review(&manager, "T", json!({"action": action, "version": 1})).refuses(409, "now version 2, for 400.00 USD");
    }
    review(&manager, "T", json!({"action": "approve"})).refuses(400, "version");
    for (amount, cause) in [("400", "must be less"), ("1.001", "decimals"), ("-3", "amount")] {
        review(&manager, "T", json!({"action": "approve", "version": 2, "amount": amount})).refuses(400, cause);
    }
    let less = review(&manager, "T", json!({"action": "approve", "version": 2, "amount": 120.5})).is(200).json();
    assert_eq!(
        json!([less["version"], less["status"], app.get("/v1/tickets/T").json()["amount"]]),
        json!(["3", "payable", "120.50"])
    );
    review(&colleague, "T", json!({"action": "revoke"})).refuses(409, "no approval");
    assert_eq!(review(&manager, "T", json!({"action": "revoke"})).is(200).json()["status"], "awaiting_approval");
    review(&manager, "T", approve(3)).is(200);

    // To refuse a rejection could let the refund through.
    let rejected = review(&colleague, "T", json!({"action": "reject", "version": 3, "note": "no"})).is(200).json();
    assert!(rejected["message"].as_str().unwrap().contains("approved by first"));
    assert_eq!(app.record(payout("T", "a1"))["proceed"], false);
    let story = app.get("/v1/tickets/T/story").json();
    assert!(
        story["summary"].as_array().unwrap().contains(&json!("Rejected by second as manager, with the note “no”."))
    );

    app.record(with(refund("U", "O", "150"), json!({"version": "v"})));
    app.record(with(refund("U", "O", "450"), json!({"version": "v"})));
    review(&manager, "U", json!({"action": "approve", "version": "v"})).refuses(409, "still called");
}

fn message(reply: Reply) -> String {
    reply.is(200).json()["message"].as_str().unwrap().to_owned()
}

fn less(version: u32, amount: &str) -> Value {
    json!({"action": "approve", "version": version, "amount": amount})
}

fn dry(mut body: Value) -> Value {
    body["dry_run"] = true.into();
    body
}

#[test]
fn taking_back_tells_beforehand_whether_the_refund_can_still_be_paid() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let (manager, revoke) = (gate.bearing(&reviewer(&site, "lead", "manager")), || json!({"action": "revoke"}));
    let still = "80.00 USD can still be paid, since that does not need your approval. To stop the refund, reject it.";
    for (ticket, amount, before, after) in [
        ("T", "80", still, still),
        ("U", "120", "It will then wait for the role manager.", "It now waits for the role manager."),
    ] {
        app.record(refund(ticket, ticket, "300"));
        review(&manager, ticket, less(1, amount)).is(200);
        let log = app.log();
        assert_eq!(message(review(&manager, ticket, dry(revoke()))), before);
        assert_eq!(app.log(), log);
        assert_eq!(
            message(review(&manager, ticket, revoke())),
            format!("Took back your approval of {ticket}. {after}")
        );
    }
    assert_eq!(manager.get("/v1/tickets/T/story").json()["can_reject"], true);
    review(&manager, "T", json!({"action": "reject", "version": 2})).is(200);
    app.record(refund("T", "T", "80"));
    assert_eq!(app.record(payout("T", "a1"))["proceed"], false);
    let story = manager.get("/v1/tickets/T/story").json();
    assert!(story["summary"].to_string().contains("It is blocked now: Needs an approval"), "{story}");
    let unblock = &story["unblock"][0];
    assert_eq!(unblock, "Request the refund again with \"version\": 3, since a rejected version can never be paid.");

    app.record(refund("V", "V", "300"));
    review(&manager, "V", less(1, "80")).is(200);
    app.record(observation("d", "dispute.opened", json!({"order": "V"})));
    assert!(message(review(&manager, "V", dry(revoke()))).contains("80.00 USD may be paid without your approval"));

    app.record(refund("W", "V", "300"));
    let refused = review(&manager, "W", approve(1)).is(409).json();
    let cause = refused["error"].as_str().unwrap();
    assert!(cause.contains("has a dispute") && !cause.contains("needs an approval"), "{cause}");
}

#[test]
fn a_reduction_is_shown_to_the_next_reviewer_and_a_later_role_is_told_that_it_starts_again() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let [manager, finance] = ["manager", "finance"].map(|role| gate.bearing(&reviewer(&site, role, role)));
    app.record(refund("T", "O", "700"));
    review(&manager, "T", approve(1)).is(200);
    for (amount, told) in [
        ("80", "It can then be paid."),
        ("300", "It will then wait for the role manager."),
        ("600", "It will then wait for the role manager, and after that for finance."),
    ] {
        assert_eq!(message(review(&finance, "T", dry(less(1, amount)))), told);
    }
    assert!(message(review(&finance, "T", less(1, "600"))).ends_with("role manager, and after that for finance."));
    let story = manager.get("/v1/tickets/T/story").json();
    assert_eq!(story["reduction"], json!({"asked": "700.00", "reviewer": "finance", "role": "finance"}));
    assert_eq!(story["summary"][0], "A refund of 700.00 USD for order O was requested by bot.");
    assert_eq!(story["summary"][2], "Reduced to 600.00 USD and approved by finance as finance.");
    assert!(story["why"].to_string().contains("ahead of its turn") && !story["why"].to_string().contains("review:"));
    review(&manager, "T", approve(2)).is(200);
    assert_eq!(review(&finance, "T", approve(2)).json()["status"], "payable");
}

#[test]
fn a_reviewer_sees_the_latest_fields_and_answers_for_those() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let (manager, mut sent) = (gate.bearing(&reviewer(&site, "lead", "manager")), 0);
    let mut ask = |fields: Value| {
        let mut request = with(refund("T", "O", "150"), fields);
        sent += 1;
        request["id"] = sent.into();
        app.record(request);
        manager.get("/v1/tickets/T/story").is(200).json()
    };
    let answer = |action: &str, seen: &Value| {
        review(&manager, "T", json!({"action": action, "version": 1, "fields_digest": seen["fields_digest"]}))
    };
    let first = ask(json!({"iban": "DE11", "why": "broken"}));
    assert_eq!(first["changed_fields"], json!([]));
    let second = ask(json!({"iban": "XX99", "rush": true}));
    for action in ["approve", "reject"] {
        answer(action, &first).refuses(409, "sent again with other fields");
    }
    // Repeats neither hide the change nor spoil an answer.
    (0..12).for_each(|_| drop(ask(json!({"iban": "XX99", "rush": true}))));
    let shown = &manager.get("/v1/inbox").json()["tickets"][0];
    assert!(shown["fields"].as_array().unwrap().contains(&json!(["iban", "XX99"])));
    assert_eq!(shown["changed_fields"], json!([["iban", "DE11"], ["rush", null], ["why", "broken"]]));
    answer("approve", &second).is(200);
    ask(json!({"iban": "YY77"}));
    answer("reject", &second).is(200);
}

#[test]
fn a_reviewer_sees_the_fields_where_a_page_would_pass_the_read_limit() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let manager = gate.bearing(&reviewer(&site, "lead", "manager"));
    // Together these requests have more than 32 MiB. So have the steps of the first ticket.
    let (tickets, long) = (Vec::from_iter((0..35).map(|number| format!("T{number}"))), "x".repeat(1_000_000));
    let ask = |ticket: &str, id: &str| {
        let mut request = with(refund(ticket, "O", "150"), json!({"iban": ticket, "scan": long}));
        request["id"] = id.into();
        app.record(request);
    };
    tickets.iter().for_each(|ticket| ask(ticket, ticket));
    let approve_as_shown = |shown: &Value| {
        let ticket = shown["ticket"].as_str().unwrap();
        assert!(shown["fields"].as_array().unwrap().contains(&json!(["iban", ticket])), "{ticket}");
        assert_eq!(shown["changed_fields"], json!([]));
        review(&manager, ticket, json!({"action": "approve", "version": 1, "fields_digest": shown["fields_digest"]}))
            .is(200);
    };
    let first = manager.get("/v1/inbox").is(200).json();
    let rest = manager.get(&format!("/v1/inbox?after={}", first["next"].as_str().unwrap())).is(200).json();
    let shown: Vec<_> = [&first, &rest].into_iter().flat_map(|page| page["tickets"].as_array().unwrap()).collect();
    assert_eq!(Vec::from_iter(shown.iter().map(|it| it["ticket"].as_str().unwrap())), tickets);
    approve_as_shown(shown[34]);

    (0..34).for_each(|number| ask("T0", &format!("again{number}")));
    approve_as_shown(&manager.get("/v1/tickets/T0/story").is(200).json());
}

#[test]
fn a_reviewer_cannot_answer_on_a_ticket_that_they_may_not_read() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let manager = gate.bearing(&reviewer(&site, "lead", "manager"));
    app.record(refund("T", "O", "40"));
    for (action, version) in [("approve", 1), ("reject", 1), ("revoke", 1), ("reject", 7)] {
        let refused = review(&manager, "T", json!({"action": action, "version": version}));
        assert!(!refused.body.contains("40.00"));
        refused.refuses(409, "does not wait for an approval in your role");
    }
    manager.get("/v1/tickets/T/story").is(403);
    manager.get("/v1/tickets/T").is(200);
    let reader = gate.bearing(&reviewer(&site, "head", "manager --read"));
    review(&reader, "T", json!({"action": "reject", "version": 1})).is(200);
}

#[test]
fn where_either_role_may_approve_the_other_can_still_reject() {
    let site = Site::sqlite();
    site.scratch
        .write("shop.dl", r#"require "manager" or "finance" for large "is large" <- payout(amount), amount > 50;"#);
    let app = site.add_token("app --kinds refund.requested --requester bot");
    let gate = site.gate(&["--policy", &site.policy("shop", r#"rules: ["shop.dl"]"#)]);
    let [manager, finance] = ["manager", "finance"].map(|role| gate.bearing(&reviewer(&site, role, role)));
    gate.bearing(&app).record(refund("T", "O", "60"));
    gate.bearing(&app).get("/v1/inbox").refuses(403, "made with --role");
    review(&manager, "T", approve(1)).is(200);
    let told = message(review(&manager, "T", dry(json!({"action": "revoke"}))));
    assert_eq!(told, "It will then wait for the role finance or manager.");
    assert_eq!(review(&finance, "T", json!({"action": "reject", "version": 1})).is(200).json()["status"], "blocked");
}

#[test]
fn one_person_has_several_roles_but_approves_in_only_one() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    let (both, asker) =
        (gate.bearing(&reviewer(&site, "both", "manager,finance")), gate.bearing(&reviewer(&site, "bot", "manager")));
    app.record(refund("T", "O", "600"));
    app.record(refund("U", "O", "600"));
    review(&asker, "T", approve(1)).refuses(409, "You asked for this refund");
    review(&both, "T", approve(1)).is(200);
    review(&both, "T", approve(1)).refuses(409, "someone else must approve it as finance");
    review(&gate.bearing(&reviewer(&site, "other", "manager")), "U", approve(1)).is(200);
    assert_eq!(inbox(&both, ""), ["U"]);
    assert_eq!(review(&both, "U", approve(1)).json()["status"], "payable");
}

#[test]
fn a_bot_acts_only_for_its_reviewers_in_their_roles_and_the_log_has_both_names() {
    let site = Site::sqlite();
    let (gate, app) = shop(&site, &[]);
    site.token(&format!("add none {REVIEWS} --acts-for lead")).exits(2).complains("needs --role");
    let bot = gate.bearing(&site.add_token(&format!("chat {REVIEWS} --acts-for Lead=manager,books=finance")));
    app.record(refund("T", "O", "600"));
    let by = |name: &str| json!({"action": "approve", "version": 1, "reviewer": name});
    review(&bot, "T", approve(1)).refuses(403, "state which with --reviewer");
    review(&bot, "T", by("stranger")).refuses(403, "may not act for");
    let forged = observation("f", "approval.granted", json!({"ticket": "T", "reviewer": "books", "role": "manager"}));
    bot.post(&forged).refuses(403, "only the role");
    let proxied = bot.with("Countersign-Reviewer", "books");
    review(&proxied, "T", by("lead")).refuses(403, "may not act for");
    proxied.post(with(forged, json!({"reviewer": "lead"}))).refuses(403, "only the reviewer");
    assert!(inbox(&proxied, "").is_empty());
    review(&bot, "T", by("lead")).is(200);
    review(&proxied.with("Origin", "http://elsewhere.test"), "T", approve(1)).refuses(403, "another site");
    review(&proxied, "T", approve(1)).is(200);
    let last = app.log().pop().unwrap();
    assert_eq!(
        json!([last["actor"], last["payload"]["reviewer"], last["payload"]["role"]]),
        json!(["chat", "books", "finance"])
    );
}

#[test]
fn a_refund_comes_back_when_its_approval_expires_and_the_report_says_so_too() {
    let site = Site::sqlite();
    let gate = site.open_gate(&["--policy", &site.policy("brief", &format!("{TIERS}, approval_ttl: \"1s\""))]);
    gate.record(refund("T", "O", "150"));
    review(&gate, "T", json!({"action": "approve", "version": 1, "reviewer": "lead", "role": "manager"})).is(200);
    eventually(|| inbox(&gate, "") == ["T"]);
    let page = gate.get("/report").is(200).body;
    assert!(page.contains("\"waiting:approval_expired\"") && !page.contains("\"status\":\"payable\""));
}

#[test]
fn attention_lists_resolved_tickets_too_and_each_action_deals_with_its_item() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    let on = |ticket: &str, kind: &str| {
        observation(&format!("{ticket}/{kind}"), kind, json!({"ticket": ticket, "attempt": "a1"}))
    };
    for (ticket, outcome) in [("unknown", "payout.timed_out"), ("owed", "payout.failed")] {
        for step in
            [refund(ticket, ticket, "5"), payout(ticket, "a1"), on(ticket, outcome), on(ticket, "ticket.resolved")]
        {
            gate.record(step);
        }
    }
    gate.record(with(success("stray", "9000"), json!({"currency": "USD"})));
    gate.record(observation("f", "fraud.flagged", json!({"customer": "C", "flag": "f1"})));
    gate.record(observation("d", "dispute.opened", json!({"order": "X"})));
    gate.record(observation("z", "payouts.frozen", json!({"requester": "bot"})));
    let attention = gate.get("/v1/attention").is(200).json();
    let counts = |open: u64| json!({"freeze": open, "reconcile": open, "owed": open, "violation": 1, "alert": 0, "hold": 2 * open, "webhook": 0});
    assert_eq!(attention["counts"], counts(1));
    let first = gate.get("/v1/attention?kind=hold&limit=1").json();
    let second = gate.get(&format!("/v1/attention?kind=hold&after={}", first["next"].as_str().unwrap())).json();
    assert_eq!(
        json!([first["items"][0]["search"], second["items"][0]["search"], second["next"]]),
        json!(["X", "C", null])
    );
    let money = &gate.get("/v1/overview").json()["currencies"][0];
    assert_eq!(
        json!([money["paid"], money["paid_in_violation"], money["pending"]]),
        json!(["9000.00", "9000.00", "5.00"])
    );

    let actions = attention["items"].as_array().unwrap().iter().filter_map(|item| item["actions"].get(0));
    for (number, action) in actions.enumerate() {
        gate.record(observation(&number.to_string(), action["kind"].as_str().unwrap(), action["payload"].clone()));
    }
    assert_eq!(gate.get("/v1/attention").json()["counts"], counts(0));
}

#[test]
fn a_long_log_is_explained_from_an_excerpt_and_gets_no_report() {
    let site = Site::sqlite();
    let filler =
        (0..20_001).map(|number| observation(&format!("o{number}"), "ticket.opened", json!({"ticket": number})));
    site.write_log("log.jsonl", [refund("T", "O", "150")].into_iter().chain(filler));
    site.run("import log.jsonl").exits(0);
    let gate = site.open_gate(&[]);
    let served = gate.record(payout("T", "a1"));
    let why = gate.get("/v1/observations/T%2Fa1/explanation").is(200).json();
    assert_eq!((&why["records"], &why["served"]), (&served["records"], &served["records"]));
    let log = gate.get("/v1/observations").body;
    let whole =
        site.scratch.pipe(&["explain", "-", "--policy-from-log", "--observation", "T/a1", "--format", "json"], log);
    let whole: Value = serde_json::from_str(&whole.stdout).unwrap();
    let labels = |it: &Value| {
        it["graph"]["nodes"].as_array().unwrap().iter().map(|node| node["label"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((&why["evidence"], labels(&why)), (&whole["evidence"], labels(&whole)));
    let answer = json!({"action": "approve", "version": 1, "reviewer": "lead", "role": "manager"});
    assert_eq!(message(review(&gate, "T", dry(answer))), "It can then be paid.");
    gate.get("/report").refuses(422, "Studio");
}

#[test]
fn the_commands_list_approve_and_reject() {
    let site = Site::sqlite();
    let ((gate, app), token) = (shop(&site, &[]), reviewer(&site, "lead", "manager"));
    let run_as = |token: &str, words: &str| {
        let words = format!("{words} --gate http://{}", gate.address);
        site.scratch.run_with(&words.split(' ').collect::<Vec<_>>(), |command| command.env("COUNTERSIGN_TOKEN", token))
    };
    let run = |words: &str| run_as(&token, words);
    (0..52).for_each(|number| {
        drop(app.record(with(refund(&format!("T/{number}"), "O", "150"), json!({"why": "a\u{1b}[2J"}))))
    });
    let lines = run("inbox --format json").exits(0).json_lines();
    assert_eq!(json!([lines.len(), lines[51]["ticket"], lines[51]["version"]]), json!([52, "T/51", "1"]));
    let text = run("inbox").exits(0).stdout;
    assert!(text.contains("T/0  150.00 USD  version 1") && text.contains("why: a\\u{1b}[2J"), "{text}");
    assert!(run("approve T/0 --version 1 --amount 110").exits(0).stdout.contains("Approved T/0 for 110.00 USD"));
    run("approve T/0 --version 1").exits(1).complains("has changed");
    assert_eq!(run("reject T/1 --version 1 --note no --format json").exits(0).json_lines()[0]["status"], "blocked");
    assert_eq!(run("inbox --format json").json_lines().len(), 50);
    run("approve none --version 1").exits(2).complains("no ticket");
    run("inbox --approved").says("Reduced by lead as manager, from the 150.00 USD that was asked for.");
    run("approve T/0 --version 2 --take-back --dry-run").exits(0).says("Nothing was recorded").says("will then wait");
    run("reject T/2 --version 1").exits(0).says("Rejected T/2.");

    let mut again = with(refund("T/3", "O", "150"), json!({"why": "other"}));
    again["id"] = "again".into();
    app.record(again);
    let text = run("inbox").says("why: other").says("Changed: in an earlier request, why was a").stdout;
    let digest = lines[3]["fields_digest"].as_str().unwrap();
    assert!(text.contains(digest) && !text.contains("amount:"), "{text}");
    run(&format!("approve T/3 --version 1 --fields-digest {digest}")).exits(1).complains("other fields");
    run("approve T/3 --version 1").exits(0).says("Check what the requester changed: \"why\"");

    let fails = |words: &str, cause: &str| {
        let [line] = &run(&format!("approve {words} --version 1 --format json")).exits(2).json_lines()[..] else {
            panic!("not one line");
        };
        assert!(
            words.starts_with(line["ticket"].as_str().unwrap()) && line["error"].to_string().contains(cause),
            "{line}"
        );
    };
    fails("none", "no ticket");
    fails("T/4 --amount 900", "--amount: must be less than 150.00 USD");
    site.token("revoke lead").exits(0);
    fails("T/4", "revoked");
    run_as("", "inbox").exits(2).complains("COUNTERSIGN_TOKEN");
}
