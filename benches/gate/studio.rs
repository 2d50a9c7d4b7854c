//! How long Studio's pages take on a full store, and how much memory they leave in use.

use std::fs;
use std::time::{Duration, Instant};

use crate::process::Process;
use crate::{Bench, judge};

const REQUESTS: usize = 300;
/// Refunds that are left waiting for an approval.
const WAITING: usize = 10_000;
const TARGET: Duration = Duration::from_millis(100);

/// In MB, on Linux.
fn resident(gate: &Process) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", gate.child.id())).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? / 1000)
}

pub fn measure(bench: &Bench, gate: &Process) {
    let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let url = |path: &str| format!("http://{}/v1/{path}", gate.address);
    let [app, reviewer] = bench.tokens.each_ref().map(|token| format!("Bearer {token}"));
    let paid = bench.refunds.get();
    for first in (paid..paid + WAITING).step_by(100) {
        let steps = (first..first + 100)
            .flat_map(|number| crate::refund(number).into_iter().take(2).map(move |it| (number, it)));
        let line = |(number, (_, kind, payload))| {
            format!(r#"{{"id":"{kind}-{number}","kind":"{kind}","payload":{{{payload}}}}}"#)
        };
        client
            .post(url("observations/batch"))
            .header("authorization", &app)
            .send(steps.map(line).collect::<String>())
            .unwrap();
    }
    type Page<'p> = (&'p str, &'p dyn Fn(usize) -> String, &'p str);
    let pages: [Page; 5] = [
        ("the inbox", &|_| "inbox".to_owned(), "\"status\":\"awaiting_approval\""),
        ("a search", &|number| format!("tickets?q=C-{}", number / 4), "\"exact\":true"),
        ("a ticket's page", &|number| format!("tickets/T-{number}/story"), "has been paid"),
        (
            "an explanation",
            &|number| format!("observations/payout.requested-{number}/explanation"),
            "\"verdict\":\"allow\"",
        ),
        ("what needs attention", &|_| "attention".to_owned(), "\"counts\""),
    ];
    let (before, mut random) = (resident(gate), fastrand::Rng::with_seed(1));
    for (name, path, expected) in pages {
        let time = |_| {
            let (request, started) = (client.get(url(&path(random.usize(..paid)))), Instant::now());
            let page = request.header("authorization", &reviewer).call().unwrap().body_mut().read_to_string().unwrap();
            assert!(page.contains(expected), "{page}");
            started.elapsed()
        };
        let mut waits: Vec<_> = (0..REQUESTS).map(time).collect();
        waits.sort();
        let [median, p99] = [50, 99].map(|percent| waits[(REQUESTS - 1) * percent / 100]);
        let figure = format!("p50 {median:.2?}, p99 {p99:.2?}");
        judge(&format!("Studio, {name}"), &figure, &format!("{TARGET:?}"), p99 < TARGET);
    }
    if let Some((before, after)) = before.zip(resident(gate)) {
        println!("Studio: the gate held {before} MB before these requests, and {after} MB after them");
    }
}
