//! Past a limit, input is refused and nothing is allowed.

use serde_json::{Value, json};

use crate::support::{Run, Scratch};
use crate::{lines, native, opened};

fn replay(content: &str, flags: &[&str]) -> Run {
    Scratch::new().write("log", content).run(&[&["replay", "log", "--format", "json"], flags].concat())
}

fn request(id: &str, amount: &str) -> Value {
    let payload = json!({"ticket": "T", "requester": "agent", "order": "O", "amount": amount, "currency": "USD"});
    native(id, 0, "refund.requested", payload)
}

#[test]
fn a_long_line_is_refused_and_the_next_is_still_found() {
    let log = format!("{{\"note\":\"{}\"}}\n{}\n", "x".repeat(17 << 20), opened("o2", 0));
    let run = replay(&log, &["--keep-going"]).exits(2).complains("log:1: longer than the limit of 16777216 bytes");
    assert_eq!(json!([run.summary()["bad_records"], run.summary()["observations"]]), json!([1, 1]));
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_limit_on_address_space_no_room_is_spent_on_a_guess() {
    let (scratch, dense) = (Scratch::new(), (0..20_000).map(|number| opened(&format!("o{number}"), 0)));
    scratch.write("log", lines(&dense.collect::<Vec<_>>()) + "{}\n{}\n");
    // The rest is a hole, which is never reached.
    std::fs::File::options().write(true).open(scratch.path("log")).unwrap().set_len(8 << 30).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -v 400000 && exec "$0" replay --threads 1 "$1""#, env!("CARGO_BIN_EXE_countersign")]);
    let output = shell.arg(scratch.path("log")).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && complaint.contains("log:20001"), "{complaint}");
}

#[test]
fn nesting_stops_at_64_levels() {
    let nested =
        |levels: usize, rest: &str| format!("{{\"note\":{}{},{rest}}}", "[".repeat(levels - 1), "]".repeat(levels - 1));
    let native = r#""kind":"ticket.opened","payload":{"ticket":"T"}"#;
    let flat = r#""type":"timeout","request_id":"T","attempt_id":"a""#;
    for (rest, mapping) in [(native, "native"), (flat, "approval-workflow")] {
        assert_eq!(replay(&nested(64, rest), &["--mapping", mapping]).summary()["observations"], 1);
        for levels in [65, 100_000] {
            replay(&nested(levels, rest), &["--mapping", mapping]).exits(2).complains("limit of 64 levels");
        }
    }
    replay(&"[".repeat(100_000), &[]).exits(2).complains("limit of 64 levels");
}

#[test]
fn one_record_has_a_largest_number_of_items() {
    let body = format!(r#"{{"notificationItems": [{}0]}}"#, "0,".repeat(100_000));
    replay(&body, &["--mapping", "adyen"]).exits(2).complains("limit of 100000");
    replay(&"{}".repeat(100_001), &["--mapping", "stripe"]).exits(2).complains("limit of 100000");
}

#[test]
fn ids_and_amounts_have_a_largest_size() {
    replay(&lines(&[request(&"i".repeat(1024), "99999999999999.99")]), &[]).exits(0);
    replay(&lines(&[request(&"i".repeat(1025), "1")]), &[]).exits(2).complains("limit of 1024 bytes");
    for amount in ["100000000000000", "1e400"] {
        replay(&lines(&[request("o1", amount)]), &[]).exits(2).complains("too large");
    }
}

#[test]
fn a_full_ticket_refuses_more_and_blocks_its_payouts() {
    let payout = native("pay", 0, "payout.requested", json!({"ticket": "T", "attempt": "a1"}));
    let facts: [fn(usize) -> Value; 3] = [
        |index| request(&format!("f{index}"), ["1", "2"][index % 2]),
        |index| {
            native(
                &format!("f{index}"),
                0,
                "approval.granted",
                json!({"ticket": "T", "reviewer": index, "role": "manager"}),
            )
        },
        |index| {
            native(
                &format!("f{index}"),
                0,
                "refund.proposed",
                json!({"ticket": "T", "agent": index, "amount": 5, "currency": "USD"}),
            )
        },
    ];
    for fact in facts {
        let log = |count| {
            lines(&[vec![request("first", "5")], (0..count).map(fact).collect(), vec![payout.clone()]].concat())
        };
        assert_eq!(replay(&log(1000), &[]).exits(0).summary()["allowed"], 1);
        assert_eq!(replay(&log(1025), &[]).exits(2).complains("reached the limit of 1024").stdout, "");
        assert_eq!(replay(&log(1025), &["--keep-going"]).exits(2).says("ticket_closed").summary()["allowed"], 0);
    }
}
