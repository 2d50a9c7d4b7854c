//! 64 clients at once, through two processes on one store.

use std::sync::Barrier;
use std::thread;

use serde_json::{Value, json};

use crate::client::{observation, payout, refund};
use crate::site::{Gate, Site};

const CLIENTS: usize = 64;

on_both_stores!(one_request_proceeds_once, one_ticket_is_paid_once, an_order_total_holds, a_budget_holds);

/// The gates start at the same moment too, on a store that does not yet exist.
fn two_gates(site: &Site, policy: &str) -> [Gate; 2] {
    let args = ["--policy", &site.policy("race", policy)];
    thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| site.open_gate(&args))).map(|gate| gate.join().unwrap()))
}

/// How many clients are told to proceed. Each sends its observations in turn, and the last is the request.
fn race(site: &Site, gates: &[Gate; 2], observations: impl Fn(usize) -> Vec<Value> + Sync) -> usize {
    let start = Barrier::new(CLIENTS);
    let client = |number: usize| {
        let (gate, mut observations) = (&gates[number % 2], observations(number));
        let request = observations.pop().unwrap();
        let prepared: Vec<_> = observations.iter().map(|observation| gate.try_post(observation)).collect();
        start.wait();
        prepared.into_iter().for_each(|reply| drop(reply.unwrap().is(200)));
        gate.record(request)
    };
    let answers: Vec<_> = thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(gates[0].log(), gates[1].log());
    let replayed = site.replayed_records(&gates[0]);
    assert!(answers.iter().all(|answer| replayed.contains(&answer["records"][0])));
    answers.iter().filter(|answer| answer["proceed"] == true).count()
}

fn one_request_proceeds_once(site: &Site) {
    assert_eq!(race(site, &two_gates(site, ""), |_| vec![refund("T", "O", "30"), payout("T", "a1")]), 1);
}

fn one_ticket_is_paid_once(site: &Site) {
    let attempts = |number| vec![refund("T", "O", "30"), payout("T", &format!("a{number}"))];
    assert_eq!(race(site, &two_gates(site, ""), attempts), 1);
}

fn an_order_total_holds(site: &Site) {
    let gates = two_gates(site, "");
    gates[0].record(observation("paid", "order.paid", json!({"order": "O", "amount": "100", "currency": "USD"})));
    let tickets = |number| vec![refund(&format!("T{number}"), "O", "30"), payout(&format!("T{number}"), "a1")];
    assert_eq!(race(site, &gates, tickets), 3);
}

fn a_budget_holds(site: &Site) {
    let policy = r#"budgets: [(name: "daily", per: Requester, window: "24h", limit: Amount("500", "USD"))]"#;
    let orders = |number: usize| {
        let name = number.to_string();
        vec![refund(&name, &name, "30"), payout(&name, "a1")]
    };
    assert_eq!(race(site, &two_gates(site, policy), orders), 16);
}
