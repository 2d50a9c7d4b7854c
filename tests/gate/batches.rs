//! `POST /v1/observations/batch`.

use serde_json::{Value, json};

use crate::client::{approval, payout, refund, with};
use crate::site::Site;

const ROUTE: &str = "/v1/observations/batch";

on_both_stores!(a_batch_is_taken_in_order_up_to_its_first_refusal);

fn each(answer: &Value, field: &str) -> Vec<Value> {
    answer["results"].as_array().unwrap().iter().map(|result| result[field].clone()).collect()
}

fn a_batch_is_taken_in_order_up_to_its_first_refusal(site: &Site) {
    let token = site.add_token("app --kinds refund.requested,payout.requested --requester bot --read");
    let gate = site.gate(&[]);
    let app = gate.bearing(&token);
    let batch = json!([refund("T", "O", "5"), payout("T", "a1"), payout("T", "a1")]);
    gate.post_to(ROUTE, &batch).is(401);
    let answer = app.post_to(ROUTE, &batch).is(200).json();
    assert_eq!(each(&answer, "proceed"), [false, true, false]);
    let again = app.post_to(ROUTE, format!("\u{feff}{}\r\n\r\n{}", batch[0], batch[1])).is(200).json();
    assert_eq!([each(&again, "replayed"), each(&again, "proceed")], [[true, true], [false, false]]);

    let next = refund("U", "O", "5");
    app.post_to(ROUTE, json!([next, approval("U", "me")])).refuses(403, "observation 2: token \"app\" may not");
    app.post_to(ROUTE, json!([next, {"id": "x"}])).refuses(400, "none of the batch was stored");
    app.post_to(ROUTE, format!("{next}\n{{")).refuses(400, "line 2");
    app.post_to(ROUTE, "[]").refuses(400, "no observations");
    app.post_to(ROUTE, json!(vec![&next; 1001])).refuses(413, "1000");
    assert_eq!(app.log().len(), 3);

    let clash = with(refund("T", "O", "5"), json!({"order": "other"}));
    let stopped = app.post_to(ROUTE, json!([next, clash, payout("U", "a1")]));
    assert_eq!(each(&stopped.json(), "replayed"), [false]);
    stopped.refuses(409, "observation 2");
    assert_eq!(app.log().len(), 4);
}
