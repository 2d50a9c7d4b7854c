use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::rig::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    ProxyKilled,
    ProxyTerminated,
    ServerKilled,
    ClientLeft,
}

fn end(site: &Site, session: &mut Session, end: End) {
    let proxy = Pid::from_child(&session.proxy.process);
    let server = site.folder.read("server.info").split(' ').next().unwrap().parse().unwrap();
    match end {
        End::ProxyKilled => kill_process(proxy, Signal::KILL).unwrap(),
        End::ProxyTerminated => kill_process(proxy, Signal::TERM).unwrap(),
        End::ServerKilled => kill_process(Pid::from_raw(server).unwrap(), Signal::KILL).unwrap(),
        End::ClientLeft => session.proxy.client.hang_up(),
    }
    session.server.hang_up();
    session.proxy.process.wait().unwrap();
}

#[test]
fn whatever_ends_once_the_server_has_the_call_a_retry_is_blocked() {
    let stages = [
        None,
        Some(json!({"resultType": "input_required", "requestState": "s"})),
        Some(json!({"resultType": "task", "taskId": "t", "status": "working"})),
        Some(refunded(4000)),
    ];
    for how in [End::ProxyKilled, End::ProxyTerminated, End::ServerKilled, End::ClientLeft] {
        for stage in &stages {
            let site = Site::new();
            let mut session = site.session(STORE);
            session.forwards(refund(1, 4000));
            stage.iter().for_each(|result| session.returns(answer(1, result.clone())));
            end(&site, &mut session, how);
            if (how, stage) == (End::ServerKilled, &None) {
                assert_eq!(session.proxy.client.hear()["error"]["code"], -32603);
            }
            let reason = match how {
                _ if *stage == Some(refunded(4000)) => "already_paid",
                End::ProxyKilled => "in_flight",
                _ => "outcome_unknown",
            };
            let mut session = site.session(STORE);
            session.blocks(refund(1, 4000), reason);
            session.blocks(with(refund(2, 4000), "requestState", json!("s")), reason);
        }
    }
}

#[test]
fn a_proxy_that_is_killed_while_it_asks_never_lets_a_refund_through_twice() {
    let site = Site::new();
    let mut forwarded = Vec::new();
    for cents in 1..=30 {
        let mut session = site.session(STORE);
        session.server_heard_nothing();
        session.proxy.client.say(refund(1, cents));
        std::thread::sleep(Duration::from_micros(u64::from(cents * cents) * 20));
        end(&site, &mut session, End::ProxyKilled);
        forwarded.extend(session.server.rest());
    }
    let mut session = site.session(STORE);
    (1..=30).for_each(|cents| session.proxy.client.say(refund(cents, cents)));
    session.proxy.client.hang_up();
    forwarded.extend(session.server.rest());
    let amounts = forwarded.iter().map(|line| line.split("\"amount\":").nth(1).unwrap().split(',').next().unwrap());
    assert_eq!(amounts.collect::<std::collections::HashSet<_>>().len(), forwarded.len());
    assert!(!forwarded.is_empty());
}
