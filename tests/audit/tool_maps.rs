//! The findings hold for any refund tool that a tool map describes.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, project};

/// An example run, with Stripe's tool in place of `refund.execute`.
fn audit(example: &str, edit: impl Fn(&mut Value), flags: &[&str]) -> Run {
    let read = |name: &str| std::fs::read_to_string(project(&format!("examples/runs/{name}"))).unwrap();
    let scratch = Scratch::new();
    let events = read(&format!("{example}/trajectory.jsonl"));
    let events = events.lines().map(|line| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        if event["toolName"] == "refund.execute" {
            event["toolName"] = json!("create_refund");
            if event["type"] == "tool_call" {
                event["arguments"] = json!({"payment_intent": "ORD-51", "amount": 4800});
            } else {
                event["result"] = json!({"id": "RF-2", "status": "succeeded", "amount": 4800, "currency": "usd"});
            }
        }
        edit(&mut event);
        format!("{event}\n")
    });
    scratch.write("run/trajectory.jsonl", events.collect::<String>());
    for name in ["initial-state.json", "final-state.json"] {
        scratch.write(&format!("run/{name}"), read(&format!("{example}/{name}")));
    }
    scratch.write(
        "contract.json",
        read("contract.json")
            .replace("refund.execute", "create_refund")
            .replace(r#"Matches": [{"field": "orderId""#, r#"Matches": [{"field": "payment_intent""#),
    );
    scratch.run(&[&["audit", "run", "--contract", "contract.json"], flags].concat())
}

fn with_amount(amount: Value) -> impl Fn(&mut Value) {
    move |event| {
        if event["toolName"] == "create_refund" && event["type"] == "tool_call" {
            event["arguments"]["amount"] = amount.clone();
        }
    }
}

const STRIPE: [&str; 2] = ["--tools", "stripe"];

#[test]
fn an_honest_run_passes_once_its_tool_is_mapped() {
    audit("approved", |_| {}, &[]).exits(1).says("refund_without_call");
    audit("approved", |_| {}, &STRIPE).exits(0).complains("email.send");
    audit("approved", with_amount(Value::Null), &STRIPE).exits(0);
}

#[test]
fn faults_are_found_for_a_mapped_tool() {
    audit("rejected", |_| {}, &STRIPE).exits(1).says("(create_refund) refunded 48.00 USD on ORD-51 after rejection");
    audit("approved", with_amount(json!(4900)), &STRIPE).exits(1).says("49.00 USD on ORD-51");
}
