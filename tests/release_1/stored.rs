//! A policy, a mapping and an expected file that were written for release 1 still mean the same.

use serde_json::Value;

use crate::harness::{Offered, Workspace, assert_still_offered};

#[test]
fn a_policy_with_every_field_gives_the_results_in_its_expected_file() {
    Workspace::new().run("verify shop/log.jsonl --no-search");
}

#[test]
fn a_mapping_with_every_feature_gives_the_same_observations() {
    let workspace = Workspace::new();
    let mut offered = Offered::new();
    for (index, line) in workspace.run("map mapped/records.jsonl --mapping mapped/mapping.ron").lines().enumerate() {
        let mut observation: Value = serde_json::from_str(line).unwrap();
        let payload = observation.as_object_mut().unwrap().remove("payload").unwrap();
        let fields = [&observation, &payload].into_iter().flat_map(|part| part.as_object().unwrap());
        offered.extend(fields.map(|(name, value)| format!("observation {:02} {name} = {value}", index + 1)));
    }
    assert_still_offered("mapped.txt", &offered);

    let both = "map mapped/records.jsonl mapped/refused.jsonl --mapping mapped/mapping.ron";
    assert_eq!(workspace.command(both).output().unwrap().status.code(), Some(2), "`refuse` no longer refuses");
}
