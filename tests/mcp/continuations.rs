use serde_json::json;

use crate::rig::*;

#[test]
fn a_call_that_goes_on_after_input_is_one_attempt_and_goes_on_once() {
    let site = Site::new();
    let mut session = site.session(STORE);
    let again = |id, cents, state| stateless(with(refund(id, cents), "requestState", json!(state)));
    session.forwards(stateless(refund(1, 4000)));
    session.returns(answer(1, json!({"resultType": "input_required", "requestState": "s1"})));
    session.blocks(again(2, 25000, "s1"), "approval_missing");
    session.blocks(again(2, 4000, "other"), "in_flight");
    session.blocks(refund(2, 4000), "in_flight");
    session.forwards(again(3, 4000, "s1"));
    session.blocks(again(4, 4000, "s1"), "in_flight");
    session.returns(answer(3, refunded(4000)));
    session.blocks(again(5, 4000, "s1"), "already_paid");
    assert_eq!(site.count("payout.succeeded"), 1);
}

#[test]
fn a_task_is_one_attempt_in_either_revision() {
    let site = Site::new();
    let mut session = site.session(STORE);
    session.forwards(with(refund(1, 4000), "task", json!({})));
    session.returns(answer(1, json!({"task": {"taskId": "t1", "status": "working"}})));
    assert_eq!(site.status("pi-40.00-USD"), "in_flight");
    session.forwards(request(2, "tasks/result", json!({"taskId": "t1"})));
    session.returns(answer(2, refunded(4000)));
    assert_eq!(site.status("pi-40.00-USD"), "paid");

    session.forwards(stateless(refund(3, 5000)));
    session.returns(answer(3, json!({"resultType": "task", "taskId": "t2", "status": "working"})));
    session.forwards(request(4, "tasks/get", json!({"taskId": "t2"})));
    session.returns(answer(4, json!({"taskId": "t2", "status": "completed", "result": refunded(5000)})));
    assert_eq!(site.status("pi-50.00-USD"), "paid");

    let block = session.blocks(with(refund(5, 5000), "task", json!({})), "already_paid");
    let task = json!({"taskId": block["result"]["task"]["taskId"]});
    session.blocks(request(6, "tasks/result", task), "already_paid");

    session.forwards(stateless(refund(7, 6000)));
    session.returns(answer(7, json!({"resultType": "task", "taskId": "t3", "status": "working"})));
    session.forwards(request(8, "tasks/cancel", json!({"taskId": "t3"})));
    assert_eq!(site.status("pi-60.00-USD"), "outcome_unknown");
}

#[test]
fn a_cancellation_or_a_timeout_is_unknown_until_a_late_result() {
    for is_cancelled in [true, false] {
        let site = Site::new();
        let mut session = site.session(&format!("{STORE} --timeout {}", if is_cancelled { "1h" } else { "1s" }));
        session.forwards(refund(1, 4000));
        if is_cancelled {
            session.forwards(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
        }
        for _ in (0..600).take_while(|_| site.count("payout.timed_out") == 0) {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        if !is_cancelled {
            let told = session.proxy.client.hear();
            assert!(told["id"] == 1 && told["result"]["isError"] == true, "{told}");
            assert!(told.to_string().contains("the outcome is unknown"), "{told}");
        }
        session.blocks(refund(2, 4000), "outcome_unknown");
        if is_cancelled {
            session.returns(answer(1, refunded(4000)));
        } else {
            // The client has its answer, so the next thing that it hears is the marker.
            session.server.say(answer(1, refunded(4000)));
            session.returns(json!({"jsonrpc": "2.0", "method": "notifications/marker"}));
        }
        assert_eq!(site.status("pi-40.00-USD"), "paid");
    }
}
