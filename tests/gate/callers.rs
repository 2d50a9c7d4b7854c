//! One caller's tickets and ids against another's.

use serde_json::{Value, json};

use crate::client::{observation, payout, refund};
use crate::providers::{adyen_item, from_adyen, serve};
use crate::site::{Site, reasons};

const AGENT: &str = "--requester bot --kinds refund.requested,payout.requested,payout.dispatched,payout.succeeded,\
                     payout.timed_out,payout.reconciled,dispute.opened,payouts.frozen";
const OPERATOR: &str = "--read --kinds dispute.opened,payout.reconciled,payouts.frozen,payouts.resumed";

on_both_stores!(an_agent_is_kept_to_its_own_tickets, no_callers_id_keeps_out_anothers);

fn report(kind: &str, ticket: &str, amount: &str) -> Value {
    let payload = json!({"ticket": ticket, "attempt": "a1", "amount": amount, "outcome": "paid"});
    observation(&format!("{ticket}/{kind}"), kind, payload)
}

fn an_agent_is_kept_to_its_own_tickets(site: &Site) {
    let agent = site.add_token(&format!("agent --own-tickets {AGENT}"));
    let other = site.add_token(&format!("other {AGENT}"));
    let gate = site.gate(&[]);
    gate.bearing(&other).record(refund("theirs", "O", "5"));
    gate.bearing(&agent).record(refund("mine", "P", "5"));
    gate.bearing(&agent).record(refund("huge", "Q", "99999999"));
    assert_eq!(gate.bearing(&agent).record(payout("huge", "a1"))["proceed"], false);
    drop(gate);

    let gate = site.gate(&[]);
    let agent = gate.bearing(&agent);
    let dispute = |payload| observation("d", "dispute.opened", payload);
    for sent in [
        payout("theirs", "a1"),
        refund("theirs", "O", "6"),
        report("payout.succeeded", "theirs", "5"),
        dispute(json!({"ticket": "theirs"})),
        dispute(json!({"ticket": "not yet begun"})),
        dispute(json!({"ticket": "mine", "order": "O"})),
        dispute(json!({"customer": "C"})),
        observation("f", "payouts.frozen", json!({})),
    ] {
        agent.post(sent).refuses(403, "--own-tickets");
    }
    for kind in ["payout.succeeded", "payout.dispatched", "payout.timed_out", "payout.reconciled"] {
        agent.post(report(kind, "huge", "99999999")).refuses(403, "an attempt that was allowed");
    }
    agent.get("/v1/tickets/theirs").refuses(403, "--own-tickets");
    assert_eq!(agent.record(payout("mine", "a1"))["proceed"], true);
    agent.post(report("payout.reconciled", "mine", "99999999")).refuses(403, "the amount that was allowed");

    let successor = gate.bearing(&site.add_token(&format!("agent-2 --own-tickets {AGENT}")));
    successor.post(report("payout.succeeded", "mine", "5")).refuses(403, "--own-tickets");
    site.token("revoke agent").exits(0);
    assert_eq!(successor.record(payout("mine", "a1"))["replayed"], true);
    successor.record(report("payout.succeeded", "mine", "5"));
    assert_eq!(successor.get("/v1/tickets/mine").json()["status"], "paid");

    site.token("list").exits(0).says("lacks --own-tickets");
    let listed = site.token("list --format json").json_lines();
    let warned: Vec<_> = listed.iter().filter(|token| token["warning"].is_string()).map(|it| &it["name"]).collect();
    assert_eq!(warned, ["other"]);
}

#[test]
fn a_success_for_a_blocked_attempt_is_listed_until_it_is_reconciled() {
    let site = Site::sqlite();
    let gate = site.open_gate(&[]);
    for ticket in ["direct", "dispatched"] {
        gate.record(refund(ticket, ticket, "99999999"));
        gate.record(payout(ticket, "a1"));
        if ticket == "dispatched" {
            gate.record(report("payout.dispatched", ticket, "99999999"));
        }
        gate.record(report("payout.succeeded", ticket, "99999999"));
        let listed = site.open_gate(&[]).get("/v1/attempts").json()["attempts"][0].take();
        assert_eq!(json!([listed["ticket"], listed["state"], listed["allowed"]]), json!([ticket, "paid", false]));
        gate.record(report("payout.reconciled", ticket, "99999999"));
        assert_eq!(gate.get("/v1/attempts").json()["attempts"], json!([]));
    }
}

fn no_callers_id_keeps_out_anothers(site: &Site) {
    let agent = site.add_token(&format!("agent {AGENT}"));
    let operator = site.add_token(&format!("operator {OPERATOR}"));
    let gate = serve(site, &[]);
    let under = |id: &str, mut sent: Value| {
        sent["id"] = json!(id);
        sent
    };
    let (dispute, freeze) = (
        observation("dispute-1", "dispute.opened", json!({"order": "O"})),
        observation("freeze", "payouts.frozen", json!({"requester": "bot"})),
    );
    let chargeback = [adyen_item("CHARGEBACK", "D1", "P", 500)];
    gate.bearing(&agent).record(under("dispute-1", refund("T", "O", "5")));
    gate.bearing(&agent).record(under("CHARGEBACK:D1:open", refund("U", "P", "5")));
    gate.bearing(&agent).record(&freeze);
    gate.bearing(&operator).record(observation("resume", "payouts.resumed", json!({"requester": "bot"})));
    for sent in [&dispute, &freeze] {
        assert_eq!(gate.bearing(&operator).record(sent)["replayed"], false);
    }
    from_adyen(&gate, &chargeback).is(200);
    drop(gate);

    let gate = serve(site, &[]);
    let (agent, operator) = (gate.bearing(&agent), gate.bearing(&operator));
    let answers = [agent.record(payout("T", "a1")), agent.record(payout("U", "a1"))];
    answers.iter().for_each(|answer| assert_eq!(reasons(answer), ["disputed", "frozen"]));
    assert_eq!(site.replayed_records(&operator), answers.map(|mut answer| answer["records"][0].take()));

    let log = operator.log();
    assert_eq!(agent.record(under("dispute-1", refund("T", "O", "5")))["replayed"], true);
    assert_eq!(operator.record(&dispute)["replayed"], true);
    from_adyen(&gate, &chargeback).is(200);
    operator.post(observation("dispute-1", "dispute.opened", json!({"order": "X"}))).refuses(409, "dispute-1");
    site.token("revoke operator").exits(0);
    let successor = gate.bearing(&site.add_token(&format!("operator-2 {OPERATOR}")));
    assert_eq!(successor.record(&dispute)["replayed"], true);
    assert_eq!(successor.log(), log);

    // Nor does an id that the gate made up.
    let made_up = log.iter().find(|line| line["stated_id"] == "dispute-1").unwrap()["id"].as_str().unwrap();
    assert_eq!(successor.record(observation(made_up, "dispute.opened", json!({"order": "Y"})))["replayed"], false);
}

#[test]
fn a_ticket_named_like_a_refund_does_not_hide_that_refund() {
    let site = Site::sqlite();
    let gate = serve(&site, &["--no-auth"]);
    gate.record(refund("R1", "P", "90"));
    let receipt = from_adyen(&gate, &[adyen_item("REFUND", "R1", "P", 9000)]).is(200).json();
    assert_eq!(receipt["unprocessed"][0]["hold"]["order"], "P");
    assert_eq!(reasons(&gate.record(payout("R1", "a1"))), ["disputed"]);
}
