use serde_json::json;

use crate::rig::*;

#[test]
fn what_is_not_a_tool_call_passes_byte_for_byte() {
    let site = Site::new();
    let mut session = site.session(STORE);
    for message in [
        r#"{ "method" : "future/thing", "id": 12345678901234567890123, "params": {"x": 1.10, "x": "\u00e9"} }"#,
        r#"[{"id":1,"method":"ping"}, {"id":2,"method":"tools/call","params":{"name":"list_prices"}}]"#,
        r#"{"id":7,"result":{"method":"tools/call"}}"#,
        "not JSON",
    ] {
        session.forwards(message);
        session.returns(message);
    }
    session.blocks(call(3, "create_coupon", json!({})), "does not list");
}

#[test]
fn a_paying_call_in_disguise_never_reaches_the_server() {
    let site = Site::new();
    let mut session = site.session(STORE);
    let params = r#"{"name":"create_refund","arguments":{"payment_intent":"pi","amount":25000}}"#;
    let plain = format!(r#"{{"id":1,"method":"tools/call","params":{params}}}"#);
    for message in [
        plain.replace(r#""method""#, r#""method":"ping","method""#),
        plain.replace(r#","params""#, r#","method":"ping","params""#),
        plain.replace(r#""method""#, r#""Method""#),
        plain.replace("tools/call", r"tools\/c\u0061ll"),
        plain.replace(r#""params""#, r#""params":{"name":"list_prices"},"param\u017f""#),
        plain.replace(r#","arguments""#, r#","name":"list_prices","arguments""#),
        plain.replace("25000", r#"25000,"amount":1"#),
        plain.replace("25000", r#"25000,"x":NaN"#),
        plain.replace(r#""amount":25000"#, r#""Amount":1"#),
        format!("\u{feff}{plain}"),
        format!("{plain}{plain}"),
        format!("[{plain}]"),
        format!("[[{plain}]]"),
    ] {
        let answer = session.proxy.ask(&message).to_string();
        assert!(answer.contains(r#""isError":true"#) || answer.contains(r#""error""#), "{message}: {answer}");
        session.server_heard_nothing();
    }
    session.proxy.client.say(plain.replace(r#""id":1,"#, "").replace("25000", "1"));
    session.server_heard_nothing();
    session.proxy.client.say(format!("{{\"x\":\r{plain}\r}}"));
    assert_eq!(session.server.line(), format!("{{\"x\": {plain} }}"));
}

#[test]
fn each_call_of_a_batch_is_judged_and_reported() {
    let site = Site::new();
    let mut session = site.session(STORE);
    let blocked = session.proxy.ask(json!([refund(1, 4000), refund(2, 4000), request(3, "ping", json!({}))]));
    assert_eq!(blocked[0]["result"]["_meta"]["countersign"]["reasons"], json!(["in_flight"]));
    assert_eq!(session.server.hear(), json!([refund(1, 4000), request(3, "ping", json!({}))]));
    session.returns(json!([answer(3, json!({})), answer(1, refunded(4000))]));
    assert_eq!(site.status("pi-40.00-USD"), "paid");
}

#[test]
fn no_other_message_passes_for_a_paying_calls_answer() {
    let site = Site::new();
    let mut session = site.session(STORE);
    session.forwards(refund(1, 4000));
    assert_eq!(session.proxy.ask(r#"{"id":1.0,"method":"no/such"}"#)["error"]["code"], -32600);
    session.returns(request(1, "elicitation/create", json!({})));
    session.forwards(answer(1, json!({"action": "accept"})));
    assert_eq!(site.status("pi-40.00-USD"), "in_flight");
    session.returns(answer(1, refunded(4000)));
    assert_eq!(site.status("pi-40.00-USD"), "paid");
}
