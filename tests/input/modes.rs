//! A provider's test events beside its live ones.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::{START, lines};

fn event(second: i64, is_live: bool) -> Value {
    json!({"id": second, "type": "review.opened", "livemode": is_live, "created": START + second, "data": {"object": {"charge": "ch_1"}}})
}

#[test]
fn test_events_count_until_the_first_live_one_unless_the_mode_is_fixed() {
    let scratch = Scratch::new();
    scratch.write("a", lines(&[event(1, false), event(3, false)])).write("b", lines(&[event(2, true)]));
    let map = |flags: &[&str]| scratch.run(&[&["map", "stripe=a", "stripe=b"], flags].concat()).exits(0);
    assert_eq!(map(&[]).complains("1 test event from stripe counted before").ids(), ["1", "2"]);
    assert_eq!(map(&["--provider-mode", "live"]).complains("2 records ignored, (test mode)").ids(), ["2"]);
    assert_eq!(map(&["--provider-mode", "test"]).complains("1 record ignored, (live mode)").ids(), ["1", "3"]);
    assert_eq!(scratch.run(&["map", "stripe=a"]).exits(0).ids(), ["1", "3"]);
    let summary = scratch.run(&["replay", "--format", "json", "stripe=a", "stripe=b"]).exits(0).summary();
    assert_eq!(summary["ignored"], json!({"(test mode)": 1}));
    scratch.run(&["map", "stripe=a", "--provider-mode", "real"]).exits(2).complains("give live or test");
}

#[test]
fn a_live_event_that_gives_nothing_sets_the_mode_and_a_bad_test_event_is_no_error() {
    let (mut ignored, mut bad) = (event(1, true), event(3, false));
    (ignored["type"], bad["created"]) = (json!("charge.failed"), json!("soon"));
    let scratch = Scratch::new();
    scratch.write("log", lines(&[ignored, event(2, false), bad, event(4, true)]));
    for flags in [&[][..], &["--sort"]] {
        assert_eq!(scratch.run(&[&["map", "stripe=log"], flags].concat()).exits(0).ids(), ["4"]);
    }
}

#[test]
fn each_provider_has_a_mode_of_its_own() {
    let scratch = Scratch::new();
    scratch.write("stripe", lines(&[event(-1, true)])).write("adyen", crate::example("adyen-webhooks.jsonl"));
    assert_eq!(scratch.run(&["map", "stripe=stripe", "adyen=adyen"]).exits(0).ids().len(), 6);
    assert_eq!(scratch.run(&["map", "stripe=stripe", "adyen=adyen", "--provider-mode", "live"]).exits(0).ids(), ["-1"]);
}
