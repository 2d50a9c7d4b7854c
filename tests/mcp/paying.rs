use serde_json::json;

use crate::rig::*;
use crate::support::Scratch;

#[test]
fn a_refund_is_blocked_approved_paid_once_and_paid_again_only_when_resolved() {
    for is_embedded in [true, false] {
        let site = Site::new();
        let mut session = site.session(&if is_embedded { STORE.to_owned() } else { format!("--gate {}", site.url) });
        let block = session.blocks(stateless(refund(1, 25000)), "Ask a person to approve");
        let ticket = "pi-250.00-USD";
        assert_eq!(block["result"]["_meta"]["countersign"], json!({"ticket": ticket, "reasons": ["approval_missing"]}));
        assert_eq!(block["result"]["resultType"], "complete");
        site.state("approval.granted", json!({"ticket": ticket, "reviewer": "manager-1", "role": "manager"}));
        session.pays(1, 25000);
        assert_eq!(site.status(ticket), "paid");
        session.blocks(refund(1, 25000), "already_paid");
        site.state("ticket.resolved", json!({"ticket": ticket}));
        session.blocks(refund(2, 25000), "pi-250.00-USD-2");
    }
}

#[test]
fn a_listed_payment_says_what_a_call_with_no_amount_asks_for() {
    let site = Site::new();
    let mut session = site.session(STORE);
    let everything = call(1, "create_refund", json!({"payment_intent": "pi"}));
    session.blocks(&everything, "is not known");
    assert!(site.get("/v1/orders/pi")["error"].is_string());
    session.forwards(call(2, "list_payment_intents", json!({})));
    let intent =
        json!({"id": "pi", "status": "succeeded", "amount_received": 9000, "currency": "usd", "latest_charge": "ch"});
    session.returns(answer(2, text(json!([intent]))));
    site.state("order.reassigned", json!({"order": "ch", "customer": "c-1"}));
    session.pays(3, 3000);
    let balances = json!([{"currency": "USD", "total": "90.00", "left": "60.00"}]);
    let ticket =
        json!({"ticket": "pi-30.00-USD", "order": "pi", "amount": "30.00", "currency": "USD", "reduced_from": []});
    let order = json!({"order": "ch", "known": true, "balances": balances, "payer": "c-1", "methods": [], "ids": ["pi"],
        "tickets": [ticket], "more_tickets": false});
    assert_eq!(site.get("/v1/orders/ch"), order);
    session.forwards(&everything);
    session.returns(answer(1, refunded(6000)));
    assert_eq!(site.status("pi-60.00-USD"), "paid");
    session.blocks(&everything, "exceeds_order_total");
}

#[test]
fn only_a_plain_failure_lets_a_retry_through() {
    let error = |code: i32, message| json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}});
    for (reply, status) in [
        (answer(1, text(json!({"id": "re", "status": "failed"}))), "payable"),
        (error(-32602, "Unknown tool"), "payable"),
        (error(-32602, "Invalid structured content"), "outcome_unknown"),
        (error(-32603, "Internal error"), "outcome_unknown"),
        (answer(1, text(json!("Failed to create refund"))), "outcome_unknown"),
        (answer(1, json!({"resultType": "later"})), "outcome_unknown"),
        (answer(1, text(json!({"id": "re", "status": "pending"}))), "in_flight"),
    ] {
        let site = Site::new();
        let mut session = site.session(STORE);
        session.forwards(refund(1, 4000));
        session.returns(&reply);
        assert_eq!(site.status("pi-40.00-USD"), status, "{reply}");
        if status == "payable" {
            session.pays(2, 4000);
        } else {
            session.blocks(refund(2, 4000), status);
        }
    }
}

#[test]
fn with_no_gate_nothing_pays_and_a_missed_outcome_is_sent_later() {
    let mut site = Site::new();
    let mut session = site.session(&format!("--gate {}", site.url));
    session.forwards(refund(1, 4000));
    site.stop_gate();
    session.returns(answer(1, refunded(4000)));
    session.blocks(refund(2, 1000), "cannot be reached");
    session.forwards(call(3, "list_customers", json!({})));
    site.restart_gate();
    session.blocks(refund(4, 4000), "already_paid");
}

#[test]
fn the_requester_is_the_tokens_and_the_server_does_not_get_the_token() {
    let folder = Scratch::new();
    let token = |words: &str| folder.run(&words.split(' ').collect::<Vec<_>>()).exits(0).stdout.trim().to_owned();
    let kinds = "--own-tickets --kinds refund.requested,payout.requested,payout.succeeded";
    let agent = token(&format!("token add bot --requester support {kinds},payout.shadowed"));
    let strict = token(&format!("token add strict --requester other {kinds}"));
    let (reader, opener) = (token("token add reader --read"), token("token add opener --kinds ticket.opened"));
    let site = Site::serving(folder, "serve --listen 127.0.0.1:0");
    let words = format!("--gate {} --requester ignored", site.url);
    site.session(&words).blocks(refund(1, 4000), "Authorization");
    site.session_with_token(&format!("{words} --shadow"), &agent).pays(1, 25000);
    assert!(site.folder.read("server.info").ends_with(" none\n"));
    assert!(site.get_as("/v1/tickets/pi-250.00-USD", &reader).contains(r#""status":"paid""#));
    assert!(site.get_as("/v1/observations", &reader).contains(r#""requester":"support""#));
    site.session_with_token(&format!("{words} --shadow"), &strict).pays(1, 26000);
    assert!(site.get_as("/v1/shadowed", &reader).contains(r#""count":1"#));
    assert!(site.get_as("/v1/orders/pi", &opener).contains("may see an order"));
}

#[test]
fn bad_usage_is_refused_before_the_server_starts() {
    for (words, cause) in [
        ("--tools stripe -- true", "--gate"),
        ("--tools stripe --store a.db", "--upstream"),
        ("--tools strype --store a.db -- true", "no built-in tool map"),
        ("--tools stripe --gate localhost -- true", "http://"),
        ("--tools stripe --store a.db -- ./missing", "cannot start ./missing"),
    ] {
        Scratch::new().run(&format!("mcp {words}").split(' ').collect::<Vec<_>>()).exits(2).complains(cause);
    }
}

#[test]
fn a_reduced_refund_is_paid_once_at_the_lower_amount() {
    for (amount, cents) in [("50.00", 5000), ("150.00", 15000)] {
        let site = Site::new();
        let mut session = site.session(&format!("--gate {}", site.url));
        session.blocks(refund(1, 25000), "approval_missing");
        let ticket = "pi-250.00-USD";
        site.state("approval.reduced", json!({"ticket": ticket, "amount": amount, "reviewer": "m", "role": "manager"}));
        session.blocks(refund(2, 25000), &format!("only {amount} USD was approved. Make the call again with exactly"));
        session.pays(3, cents);
        assert_eq!(site.status(ticket), "paid");
        session.blocks(refund(4, cents), "already_paid");
        session.blocks(refund(5, 25000), "do not make it again");
    }
}

#[test]
fn a_payment_that_the_gate_refused_to_record_blocks_its_order_until_the_gate_knows_it() {
    let folder = Scratch::new();
    let token = |words: &str| folder.run(&words.split(' ').collect::<Vec<_>>()).exits(0).stdout.trim().to_owned();
    let kinds = "--kinds refund.requested,payout.requested,payout.succeeded";
    let narrow = token(&format!("token add narrow --requester a --own-tickets {kinds}"));
    let wide = token(&format!("token add wide --requester b {kinds},order.paid"));
    let site = Site::serving(folder, "serve --listen 127.0.0.1:0");
    let listing = |token: &str| {
        let mut session = site.session_with_token(&format!("--gate {}", site.url), token);
        session.forwards(call(1, "list_payment_intents", json!({})));
        let intent = json!({"id": "pi", "status": "succeeded", "amount_received": 8000, "currency": "usd", "latest_charge": "ch"});
        session.returns(answer(1, text(json!([intent]))));
        session
    };
    let mut session = listing(&narrow);
    session.blocks(refund(2, 9000), "refused to record the order.paid");
    session.blocks(call(3, "create_refund", json!({"payment_intent": "ch"})), "a person must do it");
    listing(&wide).blocks(refund(2, 9500), "exceeds_order_total");
    session.blocks(refund(4, 9000), "exceeds_order_total");
    session.pays(5, 8000);
}
